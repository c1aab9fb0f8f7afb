//! `trace`: what a model believes and predicts at each step, as regressors.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use super::params::stored::Stored;
use super::params::{Given, Params};
use super::setup::{Setup, waves};
use super::study::{Run, distinct};
use crate::data::read::{Need, Table, header_key};
use crate::data::{REST, Step, Subject};
use crate::engine::{Case, Engine, Explanation, Monitor};
use crate::model::{Expert, Model, Trace};
use crate::refuse;

/// The columns of the data that a trace shows where they exist, and those that it adds to them.
const SHOWN: [&str; 8] = ["subject", "session", "phase", "time", "draw", "choice", "reward", "estimate"];
const OWN: [&str; 5] = ["model", "step", "scored", "source_file", "source_line"];
/// The numbers in the traces that are in memory together.
const WAVE_NUMBERS: usize = 2_000_000;

#[derive(clap::Args, Clone, Debug, Default, Serialize)]
pub struct TraceOptions {
    /// A fits.csv, or any table with a column for each parameter
    #[arg(long, value_name = "FILE")]
    pub params: PathBuf,
    /// Copy these columns of the data, and give a row for every row of theirs, with its file and line
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keep: Vec<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub setup: Setup,
}

/// Traces are far larger than their data, so they are worked out as [`Traces::for_each`] hands them over.
pub struct Traces {
    pub run: Run,
    pub subjects: Vec<Subject>,
    /// The name of each quantity that any of the models has.
    pub columns: Vec<String>,
    /// Whether the rows are to be joined back to the user's own, so that missed trials have theirs too.
    pub keeps_rows: bool,
    /// For each model, what it has in each column.
    quantities: Vec<Vec<Option<Quantity>>>,
    params: Params,
    setup: Setup,
    monitor: Arc<dyn Monitor>,
}

/// Something that a model knows at each step. States, values and chances are from before the response.
#[derive(Clone, Copy)]
enum Quantity {
    /// A lever's value to an expert, or else to the choice rule.
    Value(Option<usize>, usize),
    /// One of an expert's [details](crate::model::Expert::details) of a lever.
    Detail {
        expert: usize,
        detail: usize,
        lever: usize,
    },
    /// The weight of a mixture's first expert.
    Weight,
    /// The reward, less the chosen lever's value.
    Error(Option<usize>),
    Chance(usize),
    /// A model file's state or named value.
    Named(usize),
    /// One of the numbers that a model file expected of one of its responses.
    Expected(usize, usize),
    /// The log-probability of the response.
    Loglik,
}

/// One model's way through one subject's steps.
pub struct Traced<'a> {
    pub subject: &'a Subject,
    pub model: &'a Model,
    pub explanation: Explanation<'a>,
    /// By expert, step and lever.
    details: Vec<Vec<[[f64; 2]; 2]>>,
    given: &'a Given,
    quantities: &'a [Option<Quantity>],
}

pub fn trace(options: &TraceOptions, monitor: Arc<dyn Monitor>) -> Result<Traces> {
    trace_table(options, &Table::open(&options.params)?, monitor)
}

/// As [`trace`], with the parameters already open.
pub fn trace_table(options: &TraceOptions, table: &Table, monitor: Arc<dyn Monitor>) -> Result<Traces> {
    // The threads start only once rows are asked for, which is too late for a refusal.
    options.setup.hardware.threads()?;
    let (mut setup, keeps_rows) = (options.setup.clone(), !options.keep.is_empty());
    let kept = options.keep.iter().filter(|name| !SHOWN.contains(&&*header_key(name)));
    setup.implied.columns.extend(kept.map(|name| Need { name: name.clone(), is_label: true, is_optional: false }));
    setup.implied.needs_all_rows = keeps_rows;
    let (setup, mut dataset) = Stored::new(Some(table), &setup.names(), &setup)?.read(&setup, &*monitor)?;
    if keeps_rows && setup.variant.timing {
        refuse!("with --timing a trace has rows that the data lack, so --keep cannot serve: join on session and time");
    }
    dataset.inputs.extend(table.input.clone());
    let params = Params::for_data(table, &setup, &dataset.subjects, &*monitor)?;
    dataset.subjects.iter().try_for_each(|subject| params.one_each(subject).map(drop))?;
    let run = setup.record("trace", options, &dataset, &Engine::cpu(monitor.clone()))?;
    let named: Vec<_> = params.specs.iter().map(|spec| quantities(&spec.model, &dataset.subjects[0])).collect();
    let mut columns: Vec<(usize, &String)> =
        named.iter().flatten().map(|(name, quantity)| (quantity.rank(), name)).collect();
    columns.sort_by_key(|(rank, _)| *rank);
    let columns: Vec<String> = distinct(columns.into_iter().map(|(_, name)| name.clone()));
    if let Some(name) = options.keep.iter().find(|name| columns.contains(name) || OWN.contains(&name.as_str())) {
        refuse!(
            "--keep {name}: a trace has a column of that name. Copy it under another, with --derive 'my_{name} = {name}'"
        );
    }
    let quantities = named.iter().map(|own| {
        let own: HashMap<&String, Quantity> = own.iter().map(|(name, quantity)| (name, *quantity)).collect();
        columns.iter().map(|column| own.get(column).copied()).collect()
    });
    Ok(Traces {
        run,
        subjects: dataset.subjects,
        quantities: quantities.collect(),
        columns,
        keeps_rows,
        params,
        setup,
        monitor,
    })
}

impl Quantity {
    /// Columns of one sort stand together.
    fn rank(self) -> usize {
        match self {
            Self::Value(Some(_), _) => 0,
            Self::Weight => 1,
            Self::Value(None, _) | Self::Named(_) => 2,
            Self::Error(Some(_)) => 3,
            Self::Error(None) => 4,
            Self::Chance(_) | Self::Expected(..) => 5,
            Self::Loglik => 6,
            Self::Detail { .. } => 7,
        }
    }
}

/// Each thing that a model knows, and its column.
fn quantities(model: &Model, subject: &Subject) -> Vec<(String, Quantity)> {
    let mut all = vec![("loglik".to_owned(), Quantity::Loglik)];
    let levers = |prefix: &str| [0, 1].map(|lever| (format!("{prefix}_{}", ["left", "right"][lever]), lever));
    let Some(compiled) = model.file() else {
        let experts = model.experts().enumerate().map(|(index, expert)| (Some(index), expert.name()));
        for (expert, name) in experts.chain([(None, "value")]) {
            all.extend(levers(name).map(|(column, lever)| (column, Quantity::Value(expert, lever))));
            all.push((
                expert.map_or("prediction_error".into(), |_| format!("{name}_prediction_error")),
                Quantity::Error(expert),
            ));
        }
        all.extend(
            (model.filters.len() == 2).then(|| (format!("{}_weight", model.filters[0].0.name()), Quantity::Weight)),
        );
        for (expert, own) in model.experts().enumerate() {
            for (detail, name) in own.details().iter().enumerate() {
                let columns = levers(&format!("{}_{name}", own.name()));
                all.extend(columns.map(|(column, lever)| (column, Quantity::Detail { expert, detail, lever })));
            }
        }
        all.extend(levers("p").map(|(column, lever)| (column, Quantity::Chance(lever))));
        all.extend(subject.has_rests().then(|| ("p_rest".into(), Quantity::Chance(REST.into()))));
        return all;
    };
    for (response, names) in compiled.expectation_names(subject).into_iter().enumerate() {
        all.extend(
            names
                .into_iter()
                .enumerate()
                .filter_map(|(value, name)| Some((name?, Quantity::Expected(response, value)))),
        );
    }
    let leading = SHOWN.into_iter().chain(OWN).chain(["block"]).map(String::from);
    let mut taken: HashSet<String> = leading.chain(all.iter().map(|(name, _)| name.clone())).collect();
    taken.extend(
        subject
            .by
            .iter()
            .map(|(column, _)| column.clone())
            .chain(subject.variables.iter().map(|variable| variable.name.clone())),
    );
    for (place, mut name) in compiled.value_names(subject).into_iter().enumerate().filter(|_| !model.is_baseline()) {
        while !taken.insert(name.clone()) {
            name.push('_');
        }
        all.push((name, Quantity::Named(place)));
    }
    all
}

/// Runs the filters of a hand-tuned model once more, for what their traces do not hold.
fn details(model: &Model, vector: &[f64], case: &Case) -> Vec<Vec<[[f64; 2]; 2]>> {
    let Some(tuned) = model.tuned() else { return Vec::new() };
    let of_expert = |(index, expert): (usize, &&dyn Expert)| {
        let mut filter = expert.filter(&vector[tuned.expert_slots(index)], &case.series);
        let of_step = |step: &Step| {
            if step.reset {
                filter.reset();
            }
            filter.predict(step, &mut [0.0; 2]);
            let details = [0, 1].map(|lever| filter.details(step, lever));
            filter.learn(step);
            details
        };
        case.subject.steps.iter().filter(|_| !expert.details().is_empty()).map(of_step).collect()
    };
    tuned.experts.iter().enumerate().map(of_expert).collect()
}

impl Traces {
    /// Hands over each subject's traces in order.
    pub fn for_each(&self, mut visit: impl FnMut(&Traced) -> Result<()>) -> Result<()> {
        let (mut done, mut has_warned) = (0, false);
        for wave in waves(&self.subjects, WAVE_NUMBERS / self.columns.len().max(20)) {
            self.monitor.check()?;
            let mut wanted = Vec::new();
            for subject in wave {
                wanted.extend(self.params.one_each(subject)?.into_iter().map(|given| (subject, given)));
            }
            let cases: Vec<Case> =
                wanted.iter().map(|(subject, given)| Case::new(subject, &given.variant(&self.setup))).collect();
            let all = wanted.into_par_iter().zip(&cases).map(|((subject, given), case)| {
                let spec = &self.params.specs[given.spec];
                let explanation = Explanation::with_values(case, spec, &given.vector);
                let details = details(&spec.model, &given.vector, case);
                Traced {
                    subject,
                    model: &spec.model,
                    given,
                    explanation,
                    details,
                    quantities: &self.quantities[given.spec],
                }
            });
            for traced in self.setup.hardware.run(|| Ok(all.collect::<Vec<_>>()))? {
                let found = traced.explanation.score.loglik;
                if let Some(warning) = self.params.disagreement(traced.given, found).filter(|_| !has_warned) {
                    self.monitor.note(&warning);
                    has_warned = true;
                }
                visit(&traced)?;
            }
            done += wave.len();
            self.monitor.progress(done as f64 / self.subjects.len() as f64);
        }
        Ok(())
    }
}

impl Traced<'_> {
    /// What is in each column at one of the explanation's rows; `None` where the model or the row has no such thing.
    pub fn cells(&self, row: usize) -> impl Iterator<Item = Option<f64>> {
        self.quantities.iter().map(move |quantity| self.get((*quantity)?, row).filter(|value| !value.is_nan()))
    }

    fn get(&self, quantity: Quantity, row: usize) -> Option<f64> {
        let explanation = &self.explanation;
        match quantity {
            Quantity::Value(expert, lever) => Some(self.values(expert)?.get(row, lever)),
            Quantity::Detail { expert, detail, lever } => {
                self.values(None).map(|_| self.details[expert][row][lever][detail])
            }
            Quantity::Weight => self.values(None).and(explanation.tuned()?.weight(row)),
            Quantity::Error(expert) => {
                let (lever, reward) = explanation.rows()[row].outcome()?;
                Some(f64::from(reward) - self.values(expert)?.get(row, lever))
            }
            Quantity::Chance(option) => Some(explanation.expected(row)[option]),
            Quantity::Named(place) => Some(explanation.file()?.value(row, place)),
            Quantity::Expected(response, value) => Some(explanation.file()?.predictions[response].expected(row)[value]),
            Quantity::Loglik => explanation.log_probability(row),
        }
    }

    fn values(&self, expert: Option<usize>) -> Option<&Trace> {
        let steps =
            self.explanation.tuned().filter(|_| !self.model.is_baseline() && self.given.stand_ins.is_empty())?;
        Some(expert.map_or(&steps.values, |expert| &steps.experts[expert]))
    }
}
