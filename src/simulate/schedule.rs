//! When a simulated subject responds and what it is shown, where no real subject says so.

use anyhow::Result;
use rand::RngExt;
use rand::seq::IndexedRandom;
use serde::Serialize;

use super::TaskName::{self, *};
use crate::data::read::MOST_SUBJECT_STEPS;
use crate::data::{LEFT, MOST_OPTIONS, Response, Step, Subject, Task};
use crate::error::within;
use crate::math::random::Stream;
use crate::refuse;

/// In alphabetical order, which is the order that reading gives to labels.
const COLOURS: [&str; MOST_OPTIONS] = ["blue", "green", "red", "silver", "tan", "violet", "white", "yellow"];

#[derive(clap::Args, Clone, Debug, Default, Serialize)]
#[command(next_help_heading = "Schedule, without DATA")]
pub struct ScheduleOptions {
    /// Presses of each subject, shared evenly among its sessions [default: 2500]
    #[arg(long, value_name = "N")]
    pub presses: Option<usize>,
    /// Sessions in phase 1, and in phase 2 if there is one [default: 6,2 for vi, otherwise 1]
    #[arg(long, value_name = "N[,N]", value_delimiter = ',')]
    pub sessions: Vec<usize>,
    /// Mean seconds between presses, which are a Poisson process except in bandit [default: 5 for vi, otherwise 1]
    #[arg(long, value_name = "S")]
    pub gap: Option<f64>,
    /// beads, ponds: blocks of draws [default: 10]
    #[arg(long, value_name = "N")]
    pub blocks: Option<usize>,
    /// beads, ponds: draws in a block [default: 15]
    #[arg(long, value_name = "N")]
    pub draws: Option<usize>,
    /// beads, ponds: the share of a source's own colour; blocks take several values in turn [default: 0.8]
    #[arg(long, value_name = "P[,P]", value_delimiter = ',')]
    pub ratio: Vec<f64>,
    /// beads: report the probability of the first jar after each draw, in place of choosing one
    #[arg(long)]
    pub estimates: bool,
    /// ponds: the number of ponds, and of colours [default: 3]
    #[arg(long, value_name = "K")]
    pub ponds: Option<u8>,
    /// beads, ponds: changes of source in a block, one of these at random [default: 1,2 for ponds, otherwise 0]
    #[arg(long, value_name = "N[,N]", value_delimiter = ',')]
    pub reversals: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Schedule {
    Presses { presses: usize, sessions: [usize; 2], gap: f64, is_regular: bool, session_gap: f64 },
    Draws { task: Task, blocks: usize, draws: usize, ratios: Vec<f64>, shows_ratio: bool, reversals: Vec<usize> },
}

/// A subject whose responses and rewards are stand-ins.
pub struct Frame {
    pub subject: Subject,
    /// The true source of each draw, where it is known.
    pub sources: Vec<u8>,
}

impl ScheduleOptions {
    fn flags(&self) -> [(&'static str, bool, &'static [TaskName]); 9] {
        const PRESSING: &[TaskName] = &[Vi, Diffusion, Changepoint, JumpDiffusion, Bandit];
        [
            ("--presses", self.presses.is_some(), PRESSING),
            ("--sessions", !self.sessions.is_empty(), PRESSING),
            ("--gap", self.gap.is_some(), PRESSING),
            ("--blocks", self.blocks.is_some(), &[Beads, Ponds]),
            ("--draws", self.draws.is_some(), &[Beads, Ponds]),
            ("--ratio", !self.ratio.is_empty(), &[Beads, Ponds]),
            ("--estimates", self.estimates, &[Beads]),
            ("--ponds", self.ponds.is_some(), &[Ponds]),
            ("--reversals", !self.reversals.is_empty(), &[Beads, Ponds]),
        ]
    }

    /// Refuses any of these flags, for a job whose frames are real subjects.
    pub fn check_unused(&self) -> Result<()> {
        if let Some((flag, ..)) = self.flags().iter().find(|(_, given, _)| *given) {
            refuse!("with DATA, simulated subjects keep the real subjects' times and draws: leave out {flag}, or DATA");
        }
        Ok(())
    }

    /// Checks the settings, and fills in their defaults. `session_gap` is that with which the table will be read.
    pub fn schedule(&self, name: TaskName, session_gap: f64) -> Result<Schedule> {
        if name == Own {
            refuse!(
                "name a task with --task (vi, diffusion, changepoint, jump-diffusion, bandit, beads or ponds), or \
                 give DATA whose subjects to imitate"
            );
        }
        name.check_flags(&self.flags())?;
        if matches!(name, Beads | Ponds) {
            return self.draws(name == Ponds);
        }
        let presses = within("--presses", self.presses.unwrap_or(2500), &(1..=MOST_SUBJECT_STEPS))?;
        let sessions = match self.sessions[..] {
            [] if name == Vi => [6, 2],
            [] => [1, 0],
            [first] => [first, 0],
            [first, second] => [first, second],
            _ => refuse!("--sessions takes one number for each of at most two phases, such as 6,2"),
        };
        if sessions[0] == 0 || sessions[0].saturating_add(sessions[1]) > presses {
            refuse!(
                "{presses} presses cannot fill {} sessions in phase 1 and {} in phase 2: phase 1 needs a session, and \
                 each session a press. Change --sessions or --presses",
                sessions[0],
                sessions[1]
            );
        }
        let gap = within("--gap", self.gap.unwrap_or(if name == Vi { 5.0 } else { 1.0 }), &(0.001..=1e5))?;
        let session_gap = within("--session-gap", session_gap, &(0.0..=1e9))?;
        Ok(Schedule::Presses { presses, sessions, gap, is_regular: name == Bandit, session_gap })
    }

    fn draws(&self, is_ponds: bool) -> Result<Schedule> {
        let sources = within("--ponds", self.ponds.unwrap_or(if is_ponds { 3 } else { 2 }), &(2..=MOST_OPTIONS as u8))?;
        let draws = within("--draws", self.draws.unwrap_or(15), &(1..=MOST_SUBJECT_STEPS))?;
        let blocks = within("--blocks", self.blocks.unwrap_or(10), &(1..=MOST_SUBJECT_STEPS / draws))?;
        let ratios = if self.ratio.is_empty() { vec![0.8] } else { self.ratio.clone() };
        for &ratio in &ratios {
            within("--ratio", ratio, &(1.0 / f64::from(sources)..=0.999))?;
        }
        let usual = if is_ponds { vec![1, 2] } else { vec![0] };
        let reversals = if self.reversals.is_empty() { usual } else { self.reversals.clone() };
        if let Some(count) = reversals.iter().find(|&&count| count >= draws) {
            refuse!("a block of {draws} draws has no room for {count} reversals: raise --draws or lower --reversals");
        }
        let response = if self.estimates { Response::Estimate } else { Response::Choice };
        let task = Task::Draws { sources, colours: sources, response };
        Ok(Schedule::Draws { task, blocks, draws, ratios, shows_ratio: !is_ponds, reversals })
    }
}

impl Schedule {
    pub fn frame(&self, stream: &mut Stream) -> Frame {
        let (mut steps, mut true_sources) = (Vec::new(), Vec::new());
        match *self {
            Self::Presses { presses, sessions, gap, is_regular, session_gap } => {
                // As a real box does, the clock counts ticks. It keeps files small, and makes some ties.
                let ticks = 10f64.powf((50.0 / gap).log10().ceil().max(0.0));
                let count = sessions[0] + sessions[1];
                for session in 0..count {
                    let (mut clock, mut last) = (0.0, None);
                    for _ in session * presses / count..(session + 1) * presses / count {
                        clock += gap * if is_regular { 1.0 } else { stream.sample(rand_distr::Exp1) };
                        let time = (clock * ticks).round() / ticks;
                        steps.push(Step {
                            dt: last.replace(time).map_or(session_gap, |last| time - last),
                            time,
                            session: session as u32,
                            phase: u8::from(session >= sessions[0]),
                            choice: Some(LEFT),
                            reward: Some(false),
                            ..Step::default()
                        });
                    }
                }
                Frame { subject: Subject::from_presses("", steps), sources: true_sources }
            }
            Self::Draws { task, blocks, draws, ref ratios, shows_ratio, ref reversals } => {
                let Task::Draws { sources, response, .. } = task else { unreachable!("a draw schedule has draws") };
                let another = |than: u8, stream: &mut Stream| (than + stream.random_range(1..sources)) % sources;
                for (block, &ratio) in (0..blocks).zip(ratios.iter().cycle()) {
                    let mut changes = vec![false; draws];
                    let count = *reversals.choose(stream).expect("there is a default");
                    rand::seq::index::sample(stream, draws - 1, count).iter().for_each(|at| changes[at + 1] = true);
                    let mut source = stream.random_range(0..sources);
                    for (position, changes) in changes.into_iter().enumerate() {
                        source = if changes { another(source, stream) } else { source };
                        true_sources.push(source);
                        steps.push(Step {
                            dt: 1.0,
                            time: position as f64 + 1.0,
                            session: block as u32,
                            reset: position == 0,
                            draw: Some(if stream.random_bool(ratio) { source } else { another(source, stream) }),
                            ratio: if shows_ratio { ratio } else { 0.0 },
                            choice: (response == Response::Choice).then_some(0),
                            estimate: (response == Response::Estimate).then_some(0.5),
                            ..Step::default()
                        });
                    }
                }
                let labels = COLOURS[..sources.into()].iter().map(|&colour| colour.into()).collect();
                Frame { subject: Subject { task, labels, ..Subject::from_presses("", steps) }, sources: true_sources }
            }
        }
    }
}
