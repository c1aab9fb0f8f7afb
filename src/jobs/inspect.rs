//! `inspect`: how the files were read.

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use crate::data::Subject;
use crate::data::read::{self, Dataset, ReadOptions};

#[derive(Args, Clone, Debug, Default, Serialize)]
pub struct InspectOptions {
    /// Print the data as the tidy table, which every command reads without flags
    #[arg(long)]
    pub tidy: bool,
    #[command(flatten)]
    pub read: ReadOptions,
}

pub struct Inspection {
    pub dataset: Dataset,
    /// One for each of the data set's subjects.
    pub tallies: Vec<Tally>,
}

/// One subject's counts, to check against the lab's own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tally {
    /// Of each option.
    pub choices: Vec<usize>,
    /// Of each option.
    pub rewards: Vec<usize>,
    pub draws: usize,
    pub scored: usize,
    pub in_phase2: usize,
}

pub fn inspect(options: &InspectOptions) -> Result<Inspection> {
    let dataset = read::read(&options.read)?;
    Ok(Inspection { tallies: dataset.subjects.iter().map(tally).collect(), dataset })
}

fn tally(subject: &Subject) -> Tally {
    let zeros = vec![0; subject.options()];
    let mut tally = Tally { choices: zeros.clone(), rewards: zeros, draws: 0, scored: subject.scored(), in_phase2: 0 };
    for step in &subject.steps {
        if let Some(choice) = step.choice.map(usize::from) {
            tally.choices[choice] += 1;
            tally.rewards[choice] += usize::from(step.reward == Some(true));
        }
        tally.draws += usize::from(step.draw.is_some());
        tally.in_phase2 += usize::from(step.phase == 1);
    }
    tally
}
