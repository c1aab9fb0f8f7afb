//! The numbered subjects that `simulate` and `recover` make. Each depends on its number and the seed alone.

mod truth;

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use self::truth::Truths;
use super::params::stored::Stored;
use super::setup::{Setup, check, model_names};
use super::study::{Run, Values, distinct};
use crate::data::read::{Dataset, Input, Table, header_key};
use crate::data::{Subject, Variable};
use crate::engine::Monitor;
use crate::error::within;
use crate::model::{Model, Spec, Vector, timing};
use crate::refuse;
use crate::simulate::{
    Frame, Impossible, Key, Player, Rewards, Schedule, ScheduleOptions, Simulated, TaskName, TaskOptions, play,
};

pub(super) const MOST_MEMBERS: usize = 1_000_000;
const MOST_ATTEMPTS: usize = 200;

#[derive(clap::Args, Clone, Debug, Default, Serialize)]
#[command(next_help_heading = "Simulated subjects")]
pub struct CohortOptions {
    /// The true parameters: a fits.csv, or any table with a column for each
    #[arg(long, value_name = "FILE")]
    pub params: Option<PathBuf>,
    /// A parameter's true value, or the range from which each subject's is drawn
    #[arg(long, value_name = "NAME=V|LO:HI", value_delimiter = ',')]
    pub truth: Vec<String>,
    /// Draw each subject's other free parameters from their priors, or else evenly on the scale of the search
    #[arg(long)]
    pub draw: bool,
    /// Subjects to simulate for each model, row of --params and real subject [default: 1]
    #[arg(long, value_name = "N")]
    pub count: Option<u32>,
    #[command(flatten)]
    #[serde(flatten)]
    pub schedule: ScheduleOptions,
}

/// Which models make the subjects.
pub struct TrueModels<'a> {
    pub named: &'a [String],
    /// Whether every default model serves where neither `named` nor the table names any, and not only the first.
    pub every_default: bool,
}

/// One model with one row of parameters, at one real subject's times if there are real subjects.
#[derive(Serialize)]
struct Origin {
    spec: usize,
    vector: Vector,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    stand_ins: Vec<usize>,
    real: Option<usize>,
    /// Empty where neither the table nor the data name a subject.
    name: String,
    group: String,
    /// How many earlier origins have the same subject and model.
    earlier: usize,
}

pub struct Cohort {
    pub task: TaskName,
    /// What subjects are like: the real ones, or else one frame of the schedule.
    pub examples: Vec<Subject>,
    /// The user's, with any settings of the table of parameters.
    pub setup: Setup,
    inputs: Vec<Input>,
    schedule: Option<Schedule>,
    rewards: Rewards,
    truths: Truths,
    origins: Vec<Origin>,
    count: usize,
}

/// A simulated subject, which has the name of the subject that it imitates, if any.
pub struct Member {
    pub spec: Spec,
    pub vector: Vector,
    /// The slots that have no true value, since the subject does not learn.
    pub stand_ins: Vec<usize>,
    /// Counted from 1, among those of one subject and model.
    pub replicate: usize,
    pub simulated: Simulated,
    /// The true source of each draw, where it is known.
    pub sources: Vec<u8>,
}

impl Cohort {
    /// `params` stands for the file that the options name.
    pub fn new(
        options: &CohortOptions,
        task: &TaskOptions,
        params: Option<&Table>,
        setup: &Setup,
        models: TrueModels,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let count = within("--count", options.count.unwrap_or(1) as usize, &(1..=MOST_MEMBERS))?;
        if options.draw && params.is_some() {
            refuse!("--draw and --params both give the true parameters: keep one of them");
        }
        let (task, rewards) = (task.name(), task.rewards()?);
        let mut setup = setup.mentioning(&options.truth);
        setup.implied.models.extend_from_slice(models.named);
        setup.implied.simulates = true;
        let (setup, named) = (&setup, model_names(models.named));
        let stored = Stored::new(params, &named, setup)?;
        let (setup, schedule, examples, mut inputs) = if setup.read.names_data() {
            options.schedule.check_unused()?;
            let (setup, Dataset { subjects, inputs, .. }) = stored.read(setup, monitor)?;
            task.check_data(subjects[0].task)?;
            (setup, None, subjects, inputs)
        } else {
            let setup = stored.without_data(setup)?;
            let is_session = |column: &&String| ["session", "block"].contains(&&*header_key(column));
            if let Some(column) = setup.read.reset_on.as_ref().filter(|column| !is_session(column)) {
                refuse!("these parameters go with --reset-on {column}, which only DATA can hold: name the DATA");
            }
            let schedule = options.schedule.schedule(task, setup.read.session_gap.unwrap_or(0.0))?;
            let mut examples = vec![schedule.frame(&mut crate::math::random::stream(0, "example", 0)).subject];
            // A response that the task does not have, such as a time, is drawn over a stand-in.
            let values = vec![1.0; examples[0].steps.len()];
            let stand_in = |name| Variable { name, labels: Vec::new(), values: values.clone() };
            examples[0].variables = distinct(setup.catalogue()?.made_inputs()?).into_iter().map(stand_in).collect();
            if setup.variant.timing {
                timing::add_rests(&mut examples)?;
            }
            let inputs = setup.model_inputs()?;
            (setup, Some(schedule), examples, inputs)
        };
        inputs.extend(params.and_then(|table| table.input.clone()));
        let defaults = if models.every_default { usize::MAX } else { 1 };
        let truths = Truths::new(options, params, &setup, &named, defaults, &examples)?;
        truths.specs.chunks(1).try_for_each(|spec| check(spec, &examples, monitor))?;
        let origins = origins(&truths, if schedule.is_some() { &[] } else { &examples }, &setup.read.subject)?;
        if origins.len().saturating_mul(count) > MOST_MEMBERS {
            refuse!("this would make {} subjects, and the limit is 1 million: lower --count", origins.len() * count);
        }
        if truths.models().any(|model| model.tuned().is_some_and(|tuned| tuned.lesion.is_some()))
            && !examples.iter().any(Subject::has_two_phases)
        {
            monitor.note("Without a phase 2, a lesion model acts as the intact one. --sessions 1,1 makes two phases.");
        }
        Ok(Self { task, examples, setup, inputs, schedule, rewards, truths, origins, count })
    }

    pub fn size(&self) -> usize {
        self.origins.len() * self.count
    }

    pub fn true_models(&self) -> Vec<Model> {
        self.truths.models().collect()
    }

    pub fn has_real_subjects(&self) -> bool {
        self.schedule.is_none()
    }

    /// A subject with as many steps as this member.
    pub fn example(&self, number: usize) -> &Subject {
        &self.examples[self.example_index(number)]
    }

    pub fn example_index(&self, number: usize) -> usize {
        self.origins[number / self.count].real.unwrap_or(0)
    }

    pub fn member(&self, number: usize) -> Result<Member> {
        let (place, turn) = (number / self.count, number % self.count);
        let origin = &self.origins[place];
        let key = Key { seed: self.setup.variant.seed, series: format!("origin {place}"), replicate: turn as u64 };
        let (frame, rewards) = match &self.schedule {
            Some(schedule) => {
                let mut frame = schedule.frame(&mut key.stream("schedule"));
                if self.setup.read.reset_on.is_some() {
                    let sessions = frame.subject.steps.chunk_by_mut(|step, next| step.session == next.session);
                    sessions.for_each(|steps| steps[0].reset = true);
                }
                frame.subject.variables.clone_from(&self.examples[0].variables);
                (frame, self.rewards)
            }
            None => {
                let real = self.example(number);
                (Frame { subject: real.clone(), sources: Vec::new() }, self.rewards.as_met_by(real))
            }
        };
        let subject = if self.setup.variant.timing { timing::every_second(&frame.subject) } else { frame.subject };
        let frame =
            Frame { subject: Subject { name: origin.name.clone(), group: origin.group.clone(), ..subject }, ..frame };
        let spec = self.truths.specs[origin.spec].clone();
        let (mut stream, mut attempts) = (key.stream("parameters"), 0..MOST_ATTEMPTS);
        let (vector, simulated) = loop {
            let vector = self.truths.drawn(origin.spec, origin.vector.clone(), &mut stream);
            let player = Player { model: &spec.model, vector: &vector, variant: &self.setup.variant };
            match play(&frame.subject, &rewards, player, &key) {
                // Parameters that are drawn come from the part of their range that is possible.
                Err(error) if error.is::<Impossible>() && vector != origin.vector && attempts.next().is_some() => {}
                simulated => break (vector, simulated?),
            }
        };
        let (stand_ins, replicate) = (origin.stand_ins.clone(), origin.earlier * self.count + turn + 1);
        Ok(Member { spec, vector, stand_ins, replicate, simulated, sources: frame.sources })
    }

    /// A digest of what files have given: the real subjects, and the true parameters with their settings.
    pub fn content(&self) -> Result<String> {
        let models: Vec<_> = self.truths.models().map(|model| model.name.clone()).collect();
        let Setup { variant, read, .. } = &self.setup;
        let settings = (variant.evidence, variant.timing, &variant.prior, read.session_gap, &read.reset_on);
        // A made-up example follows from the flags, and the last digits of its times from the processor.
        let real = if self.has_real_subjects() { &self.examples[..] } else { &[] };
        let gaps = (self.setup.read.session_gap, &self.setup.read.reset_on);
        super::chunked::digest(&(real, gaps, models, &self.origins, settings))
    }

    /// The record of a job with these `options`.
    pub fn record(&self, command: &str, options: &impl Serialize) -> Result<Run> {
        let real = if self.has_real_subjects() { &self.examples[..] } else { &[] };
        let run = Run::new(command, serde_json::to_value(options)?, real);
        Ok(Run {
            seed: self.setup.variant.seed,
            device: "cpu".into(),
            inputs: self.inputs.clone(),
            models: self.setup.catalogue()?.texts(),
            ..run
        })
    }
}

impl Member {
    pub fn parameters(&self) -> Values {
        let known = self.spec.model.parameters().enumerate().filter(|(slot, _)| !self.stand_ins.contains(slot));
        known.map(|(slot, parameter)| (parameter.name.to_string(), self.vector[slot])).collect()
    }
}

/// Without `real` subjects, `wanted` picks among those that the table names.
fn origins(truths: &Truths, real: &[Subject], wanted: &[String]) -> Result<Vec<Origin>> {
    let mut origins = Vec::new();
    let mut counts = HashMap::new();
    let frames: Vec<_> = if real.is_empty() { vec![None] } else { (0..real.len()).map(Some).collect() };
    for frame in frames {
        let subject = frame.map(|index| &real[index]);
        for row in truths.rows(subject)? {
            if subject.is_none() && !wanted.is_empty() && !wanted.iter().any(|name| name == row.subject) {
                continue;
            }
            let name = subject.map_or(row.subject, |subject| &subject.name).to_owned();
            let group = subject.map(|subject| &*subject.group).filter(|group| !group.is_empty()).unwrap_or(row.group);
            let count = counts.entry((frame, name.clone(), row.spec)).or_insert(0);
            let (spec, vector, stand_ins) = (row.spec, row.vector, row.stand_ins.to_vec());
            origins.push(Origin { spec, vector, stand_ins, real: frame, name, group: group.into(), earlier: *count });
            *count += 1;
        }
    }
    if let Some(absent) = wanted.iter().find(|&name| real.is_empty() && origins.iter().all(|one| one.name != *name)) {
        refuse!("--subject {absent}: without DATA, a subject must have a row in --params. Add one, or leave it out");
    }
    Ok(origins)
}
