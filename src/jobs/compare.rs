//! `compare`: one study from the result folders of earlier fits, which may add models, subjects or both.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use super::study::{Fit, ModelInfo, Run, Settings, Study, SubjectFits, distinct, is_reordering};
use crate::data::Task;
use crate::engine::Monitor;
use crate::refuse;

/// Fits of one model to one subject that are further apart than this were not fits of the same thing.
const SAME_FIT: f64 = 0.05;
/// And this many Monte Carlo standard errors more.
const SAME_SAMPLED_FIT: f64 = 4.0;

#[derive(clap::Args, Clone, Debug, Default, Serialize)]
pub struct CompareOptions {
    /// Folders that `fit --out` wrote
    #[arg(value_name = "DIR", required = true)]
    pub folders: Vec<PathBuf>,
    /// Keep only these models, and the baselines
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub model: Vec<String>,
    /// Keep only these subjects
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub subject: Vec<String>,
    /// Seeds the bootstrap and the permutation tests [default: that of the first fit]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

pub fn compare(options: &CompareOptions, monitor: Arc<dyn Monitor>) -> Result<Study> {
    compare_with(options, |folder| Study::read(folder), &*monitor)
}

/// As [`compare`], where `read` gives each folder's study.
pub fn compare_with(
    options: &CompareOptions,
    read: impl Fn(&PathBuf) -> Result<Study>,
    monitor: &dyn Monitor,
) -> Result<Study> {
    let named = |folder: &PathBuf| Ok((folder.display().to_string(), read(folder)?));
    combine(distinct(&options.folders).into_iter().map(named).collect::<Result<_>>()?, options, monitor)
}

/// Combines studies that are already in memory, each under the name by which messages should call it.
pub fn combine(mut studies: Vec<(String, Study)>, options: &CompareOptions, monitor: &dyn Monitor) -> Result<Study> {
    keep_named(&mut studies, options)?;
    let with_rests =
        |wanted| studies.iter().find(|(_, study)| study.subjects.iter().any(|each| each.has_rests() == wanted));
    if let (Some((timed, _)), Some((plain, _))) = (with_rests(true), with_rests(false)) {
        refuse!(
            "{timed} was fitted with --timing and {plain} without. A timing model also scores every second without a \
             press, so their likelihoods cannot be compared. Fit both with --timing, or neither."
        );
    }
    require_same_parts(&studies)?;
    require_same_sides(&studies)?;
    tell_variants_apart(&mut studies);
    let (mut models, mut runs) = (Vec::<ModelInfo>::new(), Vec::new());
    let (mut subjects, mut origins) = (Vec::<SubjectFits>::new(), Vec::<String>::new());
    let mut places = HashMap::new();
    for (origin, study) in studies {
        for model in study.models {
            if models.iter().all(|known| known.name != model.name) {
                models.push(model);
            }
        }
        for subject in study.subjects {
            let place = *places.entry((subject.name.clone(), subject.by.clone())).or_insert(subjects.len());
            if let Some(known) = subjects.get_mut(place) {
                absorb(known, subject, [&origins[place], &origin], monitor)?;
            } else {
                subjects.push(subject);
                origins.push(origin.clone());
            }
        }
        runs.extend(if study.run.sources.is_empty() { vec![study.run] } else { study.run.sources });
    }
    if subjects.is_empty() {
        refuse!("there are no fits to compare: name a folder that `mbefit fit --out` has written");
    }
    models.sort_by_key(|model| model.baseline);
    require_common_ground(&mut models, &mut subjects, &origins, monitor)?;

    let hashes: String = subjects.iter().map(|subject| subject.responses.as_str()).collect();
    let same_data = runs.iter().all(|run| run.responses == runs[0].responses) && options.subject.is_empty();
    let run = Run {
        seed: options.seed.unwrap_or(runs[0].seed),
        device: distinct(runs.iter().map(|run| run.device.as_str())).join("; "),
        approximations: distinct(runs.iter().flat_map(|run| run.approximations.clone())),
        methods: distinct(runs.iter().flat_map(|run| run.methods.clone())),
        inputs: distinct(runs.iter().flat_map(|run| run.inputs.clone())),
        responses: if same_data { runs[0].responses.clone() } else { blake3::hash(hashes.as_bytes()).to_string() },
        sources: runs,
        ..Run::new("compare", serde_json::to_value(options)?, &[])
    };
    Ok(Study::new(run, models, subjects))
}

fn keep_named(studies: &mut [(String, Study)], options: &CompareOptions) -> Result<()> {
    let models = distinct(studies.iter().flat_map(|(_, study)| &study.models).map(|model| model.name.as_str()));
    if let Some(unknown) = options.model.iter().find(|name| !models.contains(&name.as_str())) {
        refuse!("no folder holds a fit of '{unknown}': give --model some of {}", models.join(", "));
    }
    let is_known = |name: &String| studies.iter().flat_map(|(_, study)| &study.subjects).any(|each| each.name == *name);
    if let Some(unknown) = options.subject.iter().find(|name| !is_known(name)) {
        refuse!("no folder holds the subject '{unknown}': give --subject names from fits.csv");
    }
    let is_wanted = |names: &[String], name: &String| names.is_empty() || names.contains(name);
    for (_, study) in studies {
        study.models.retain(|model| model.baseline || is_wanted(&options.model, &model.name));
        study.subjects.retain(|subject| is_wanted(&options.subject, &subject.name));
    }
    Ok(())
}

/// A subject that is cut up in two ways would count twice.
fn require_same_parts(studies: &[(String, Study)]) -> Result<()> {
    let mut cuts = studies.iter().filter_map(|(origin, study)| {
        let columns: Vec<_> = study.subjects.first()?.by.iter().map(|(column, _)| column.as_str()).collect();
        Some((
            origin,
            if columns.is_empty() { "without --by".into() } else { format!("with --by {}", columns.join(",")) },
        ))
    });
    if let Some((first, cut)) = cuts.next()
        && let Some((second, other)) = cuts.find(|(_, other)| *other != cut)
    {
        refuse!(
            "{first} was fitted {cut} and {second} {other}, so their fits cover different parts of a subject and \
             cannot be added up. Fit both with the same --by, or neither."
        );
    }
    Ok(())
}

/// The bias is towards the first option, so its sign would differ between folders that order them differently.
fn require_same_sides(studies: &[(String, Study)]) -> Result<()> {
    let presses = studies.iter().flat_map(|(origin, study)| {
        let subjects = study.subjects.iter().filter(|subject| subject.task == Task::Presses);
        subjects.map(move |subject| (origin, subject.labels.get(..2).unwrap_or_default()))
    });
    let orders = distinct(presses);
    for (index, (first, one)) in orders.iter().enumerate() {
        if let Some((second, other)) = orders[index..].iter().find(|(_, other)| is_reordering(one, other)) {
            refuse!(
                "{first} has the options in the order {} and {second} in the order {}, so a bias means opposite things \
                 in them. Fit both with the same --options.",
                one.join(","),
                other.join(",")
            );
        }
    }
    Ok(())
}

/// Where one name stands for different models, as after `--free stickiness`, adds the folder to it.
fn tell_variants_apart(studies: &mut [(String, Study)]) {
    let mut renamed = Vec::new();
    for (_, study) in studies.iter() {
        let new_name = |model: &ModelInfo| {
            let namesakes = || studies.iter().filter(|(_, other)| other.model(&model.name).is_some());
            let is_same = |(_, other): &&(String, Study)| same_model(study, other, model);
            let (origin, _) = namesakes().find(is_same).filter(|_| !namesakes().all(|other| is_same(&other)))?;
            Some((model.name.clone(), format!("{} ({origin})", model.name)))
        };
        renamed.push(study.models.iter().filter_map(new_name).collect::<HashMap<_, _>>());
    }
    for ((_, study), renamed) in studies.iter_mut().zip(renamed) {
        let of_models = study.models.iter_mut().flat_map(|model| model.lesion_of.iter_mut().chain([&mut model.name]));
        let of_fits = study.subjects.iter_mut().flat_map(|subject| &mut subject.fits).map(|fit| &mut fit.model);
        for name in of_models.chain(of_fits) {
            if let Some(new_name) = renamed.get(name) {
                name.clone_from(new_name);
            }
        }
    }
}

fn same_model(one: &Study, other: &Study, model: &ModelInfo) -> bool {
    fn fits<'a>(study: &'a Study, model: &str) -> HashMap<(String, &'a str), &'a Fit> {
        study.subjects.iter().filter_map(|each| Some(((each.title(), &*each.responses), each.fit(model)?))).collect()
    }
    let [ours, theirs] = [one, other].map(|study| fits(study, &model.name));
    let settings =
        [one, other].map(|study| study.subjects.iter().find_map(|each| each.fit(&model.name)?.settings.as_ref()));
    let same_meaning = settings[0].zip(settings[1]).is_none_or(|(ours, theirs)| {
        let unit = |settings: &Settings| settings.read.time_unit.unwrap_or(1.0);
        // Other files may count time in other ticks, but one file cannot.
        let share_data =
            one.run.inputs.first().is_some_and(|ours| other.run.inputs.iter().any(|their| their.blake3 == ours.blake3));
        // Only a prior ties the parameters of a draw task to the order of its sources.
        let has_order = ours.prior.as_ref().is_some_and(|prior| !prior.is_empty());
        ours.conflicts(theirs).iter().all(|conflict| conflict.0 == "--options" && !has_order)
            && (!share_data || unit(ours) == unit(theirs))
    });
    let agree = |ours: &Fit, theirs: &Fit| {
        (ours.loglik - theirs.loglik).abs()
            <= SAME_FIT + SAME_SAMPLED_FIT * ours.loglik_error().hypot(theirs.loglik_error())
    };
    other.model(&model.name) == Some(model)
        && (model.baseline || same_meaning)
        && ours.iter().all(|(key, ours)| theirs.get(key).is_none_or(|theirs| agree(ours, theirs)))
}

/// Adds a second folder's fits of a subject to the first's.
fn absorb(known: &mut SubjectFits, more: SubjectFits, origins: [&str; 2], monitor: &dyn Monitor) -> Result<()> {
    let (title, [first, second]) = (known.title(), origins);
    if known.responses != more.responses {
        refuse!(
            "the fits of {title} scored different responses in {first} ({}) and in {second} ({}), so their likelihoods \
             cannot be compared. Fit both to the same data, with the same --where, --score-where, --holdout, --options \
             and --timing.",
            known.n,
            more.n
        );
    }
    if known.group.is_empty() {
        known.group = more.group;
    } else if !more.group.is_empty() && known.group != more.group {
        refuse!(
            "{title} is in group '{}' in {first} and in '{}' in {second}. Fit both with the same groups.",
            known.group,
            more.group
        );
    }
    let same_bins = known.bins == more.bins;
    if !same_bins {
        monitor.note(&format!("{title} has other times or rows in {second}, whose curves are left out."));
    }
    known.rival = known.rival.take().or(more.rival);
    known.target = known.target.or(more.target);
    known.covariates.extend(more.covariates);
    known.failure = known.failure.take().or(more.failure);
    for mut fit in more.fits {
        if !same_bins {
            (fit.predicted, fit.free_running, fit.weight) = Default::default();
        }
        match known.fits.iter_mut().find(|old| old.model == fit.model) {
            Some(old) if old.profiles.is_empty() && !fit.profiles.is_empty() && same_bins => *old = fit,
            Some(_) => {}
            None => known.fits.push(fit),
        }
    }
    Ok(())
}

/// Sums over a group mean something only if every model was fitted to every subject.
fn require_common_ground(
    models: &mut Vec<ModelInfo>,
    subjects: &mut [SubjectFits],
    origins: &[String],
    monitor: &dyn Monitor,
) -> Result<()> {
    if let Some(other) = subjects.iter().position(|subject| subject.task != subjects[0].task) {
        refuse!("{} and {} hold different kinds of task. Compare each by itself.", origins[0], origins[other]);
    }
    for model in std::mem::take(models) {
        match subjects.iter().position(|subject| subject.failure.is_none() && subject.fit(&model.name).is_none()) {
            None => models.push(model),
            Some(_) if model.baseline => {
                monitor.note(&format!("The baseline {} is left out: not every subject has it.", model.name));
            }
            Some(lacking) => refuse!(
                "{} was not fitted to {} of {}, so the models scored different responses. Fit every model to every \
                 subject with the same settings, or keep what the folders share with --model or --subject.",
                model.name,
                subjects[lacking].title(),
                origins[lacking]
            ),
        }
    }
    for subject in subjects {
        subject.fits.retain(|fit| models.iter().any(|model| model.name == fit.model));
        subject.failure.take_if(|_| subject.fits.len() == models.len());
    }
    Ok(())
}
