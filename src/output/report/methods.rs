//! A methods paragraph that is true of this run, and the settings behind it.

use serde_json::Value;

use super::subject_count;
use crate::data::Task;
use crate::jobs::study::{Findings, ModelInfo, ParameterInfo, Run, Scoring, Study, distinct};
use crate::model::Spacing;
use crate::output::Table;
use crate::output::page::Block;
use crate::output::text::{count, list, printable, significant};
use crate::row;
use crate::stats::groups::{PERMUTATIONS, RESAMPLES};
use crate::stats::ranks::MOST_PERMUTED;

const MOST_INPUTS: usize = 20;

pub fn blocks(findings: &Findings) -> Vec<Block> {
    let (study, run) = (findings.study, &findings.study.run);
    let runs: Vec<&Run> = run.sources.iter().chain([run]).collect();
    let mut settings = Table::new(["command", "settings"]);
    for run in runs {
        settings.push(row![&run.command, flags("", &run.settings).join("; ")]);
    }
    let mut inputs = Table::new(["file", "BLAKE3 hash begins"]);
    for input in run.inputs.iter().take(MOST_INPUTS) {
        inputs.push(row![&input.path, input.blake3.chars().take(16).collect::<String>()]);
    }
    let mut blocks = vec![
        Block::Paragraph(printable(&paragraph(findings))),
        Block::table("The parameters, and the ranges that were searched.", &parameters(study)),
        Block::table("The settings. Those that were off or empty are left out.", &settings),
    ];
    let caption =
        format!("The input: {}. Every file and its whole hash is in run.json.", count(run.inputs.len(), "file"));
    blocks.extend((!run.inputs.is_empty()).then(|| Block::table(&caption, &inputs)));
    blocks
}

fn paragraph(findings: &Findings) -> String {
    let (study, run) = (findings.study, &findings.study.run);
    let described = |baseline: bool| {
        let describe = |model: &ModelInfo| {
            format!("{} ({}; {})", model.name, model.summary, count(model.free_parameters().count(), "free parameter"))
        };
        list(
            &study.models.iter().filter(|model| model.baseline == baseline).map(describe).collect::<Vec<_>>(),
            usize::MAX,
        )
    };
    let sizes = || study.subjects.iter().map(|subject| subject.n);
    let (fewest, most) = (sizes().min().unwrap_or(0), sizes().max().unwrap_or(0));
    let range = if fewest == most { most.to_string() } else { format!("{fewest} to {most}") };
    let by = study.by_columns();
    let apart = if by.is_empty() { String::new() } else { format!(", separately for each {}", list(&by, usize::MAX)) };
    let versions = distinct(run.sources.iter().chain([run]).map(|run| &run.version));
    let mut sentences = vec![format!(
        "Models were fitted with mbefit {} to {}{apart}, with {range} scored responses in a fit.",
        list(&versions, usize::MAX),
        count(subject_count(study), "subject")
    )];
    for (kind, models) in [("Models", described(false)), ("Baselines", described(true))] {
        sentences.extend((!models.is_empty()).then(|| format!("{kind}: {models}.")));
    }
    sentences.extend(distinct(run.sources.iter().chain([run]).flat_map(|run| conventions(study, run))));
    sentences.extend(run.methods.iter().cloned());
    sentences.push(format!("The search ran on {}.", run.device));
    if !run.approximations.is_empty() {
        sentences.push(format!("Approximations: {}.", run.approximations.join("; ")));
    }
    sentences.push(
        "Models were compared by AIC, summed within each group, and by random-effects model selection on −BIC/2 \
         (Stephan et al. 2009), reported as protected exceedance probabilities (Rigoux et al. 2014). The prior counts \
         were 1/K for K models, as in the VBA toolbox."
            .into(),
    );
    if subject_count(study) > 1 {
        sentences.push(format!(
            "Parameters were summarised by medians, with percentile intervals from {RESAMPLES} bootstrap samples (seed {}).",
            run.seed
        ));
    }
    if !findings.effects.is_empty() {
        sentences.push(format!(
            "Effects were tested on each parameter's scale of search, by Wilcoxon's signed-rank test within subjects, \
             the Mann-Whitney and Kruskal-Wallis tests between them, and rank regression on covariates, with \
             {PERMUTATIONS} permutations for up to {MOST_PERMUTED} subjects. Estimates and 95% intervals are those of \
             Hodges and Lehmann, and p-values were corrected within each model by Holm's method."
        ));
    }
    sentences.join(" ")
}

/// The choices that a reader needs in order to get the same likelihoods.
fn conventions(study: &Study, run: &Run) -> Vec<String> {
    let (scoring, mut sentences) = (run.scoring(), Vec::new());
    if let Some(scoring) = scoring.as_ref().filter(|_| study.models.iter().any(|model| model.first_expert.is_some())) {
        let kind = scoring.variant.evidence.name();
        sentences.push(format!("Mixture weights followed the discounted {kind} of the evidence."));
    }
    if let Some(Scoring { read, .. }) = scoring.filter(|_| study.subjects.iter().all(|each| each.task == Task::Presses))
    {
        let restart =
            read.reset_on.map_or(String::new(), |column| format!(", except that they restarted with each {column}"));
        let gap = read.session_gap.unwrap_or(0.0);
        sentences.push(format!("Beliefs carried across sessions{restart}, and {gap} s were counted between sessions."));
    }
    if study.subjects[0].has_rests() {
        sentences.push("Each whole second of a session without a press was scored as a choice to rest.".into());
    }
    sentences
}

fn parameters(study: &Study) -> Table {
    let range = |parameter: &ParameterInfo| match (parameter.fixed, parameter.bounds) {
        (Some(value), _) => format!("fixed at {}", significant(value, 12)),
        (None, None) => "free".into(),
        (None, Some([low, high])) => {
            let spacing = match parameter.spacing {
                Spacing::Linear => "",
                Spacing::Log => ", log scale",
                Spacing::LogComplement => ", log scale of 1 − value",
            };
            format!("{} to {}{spacing}", significant(low, 12), significant(high, 12))
        }
    };
    let mut table = Table::new(["parameter", "meaning", "range", "models"]);
    let uses = || study.models.iter().flat_map(|model| model.parameters.iter().map(move |each| (model, each)));
    let key = |parameter: &ParameterInfo| (parameter.label(), parameter.meaning.clone(), range(parameter));
    for row in distinct(uses().map(|(_, parameter)| key(parameter))) {
        let models: Vec<&str> = uses().filter(|(_, each)| key(each) == row).map(|(model, _)| &*model.name).collect();
        table.push(row![row.0, row.1, row.2, models.join(", ")]);
    }
    table
}

/// Such as "evidence: average", for every setting within `value` that says something.
fn flags(name: &str, value: &Value) -> Vec<String> {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    let shown = match value {
        Value::Object(members) => return members.iter().flat_map(|(name, value)| flags(name, value)).collect(),
        Value::Null | Value::Bool(false) => String::new(),
        Value::Array(items) => list(&items.iter().map(plain).collect::<Vec<_>>(), MOST_INPUTS),
        _ => plain(value),
    };
    if shown.is_empty() { Vec::new() } else { vec![format!("{}: {shown}", name.replace('_', "-"))] }
}
