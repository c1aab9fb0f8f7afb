//! Reads the data with each guess at flags, and advises only those that work, with the counts that they give.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::columns::Column;
use super::dataset::{Dataset, read_once};
use super::guesses::logs::EVENT_LOG;
use super::options::ReadOptions;
use super::refusal::{Flags, Hint, Refusal};
use super::text::wording::quoted;
use crate::bad_input;

const MOST_ATTEMPTS: usize = 80;
const MOST_READINGS: usize = 8;
/// Guesses build on each other, as a Med-PC file needs its array, then its unit, then its events.
const MOST_GUESSES_IN_TURN: usize = 8;
/// No attempt starts after this, so that large data are still refused promptly.
const PATIENCE: Duration = Duration::from_secs(20);
/// Larger data are not read again to check a hint.
const MOST_ROWS_FOR_HINTS: usize = 500_000;

/// Flags as a shell takes them.
fn typed(flags: &Flags) -> String {
    let word = |(name, value): &(&str, String)| match value {
        _ if value.is_empty() => format!("--{name}"),
        _ if value.chars().all(|letter| letter.is_alphanumeric() || "=,._-".contains(letter)) => {
            format!("--{name} {value}")
        }
        _ => format!("--{name} '{}'", value.replace(char::is_control, " ").replace('\'', r"'\''")),
    };
    flags.iter().map(word).collect::<Vec<_>>().join(" ")
}

/// Reads as if `flags` were typed after the others.
fn attempt(options: &ReadOptions, flags: &Flags) -> Result<Dataset> {
    let mut words = BTreeMap::<_, Vec<_>>::new();
    for (name, value) in flags {
        words.entry(*name).or_default().extend((!value.is_empty()).then(|| value.clone()));
    }
    let added = ReadOptions::from_words(words).map_err(|(_, mistake)| mistake)?;
    let derive = [&options.derive[..], &added.derive].concat();
    let missing = [&added.missing[..], &options.missing].concat();
    read_once(&ReadOptions { derive, missing, ..added.or(options.clone()) })
}

/// What a reading gives, to check against the lab's own counts.
fn outcome(dataset: &Dataset, flags: &Flags) -> String {
    let mut text = dataset.summary.in_brief();
    if flags.iter().any(|(name, _)| *name == "time-unit") {
        let times = dataset.subjects.iter().flat_map(|subject| &subject.steps).map(|step| step.time);
        text += &format!("; the latest at {} s", times.fold(0.0, f64::max));
    }
    dataset.summary.warnings().take(2).fold(text, |text, warning| format!("{text}\n    warning: {warning}"))
}

struct Search<'a> {
    options: &'a ReadOptions,
    started: Instant,
    attempts: usize,
    is_cut_short: bool,
    /// The flags that work, and what they give.
    readings: Vec<(Flags, String)>,
    /// The first flags that led to an error without a guess, and that error.
    dead_end: Option<(Flags, String)>,
    /// Whether that error is a list of events, which only the user can name.
    is_open: bool,
}

impl Search<'_> {
    fn follow(&mut self, so_far: &Flags, guesses: &[Flags], depth: usize) {
        let is_new = |flag: &(&str, String)| {
            let may_repeat = ["column", "derive", "missing"].contains(&flag.0);
            so_far.iter().all(|other| other != flag && (may_repeat || other.0 != flag.0))
        };
        for guess in guesses.iter().filter(|guess| !guess.is_empty() && guess.iter().all(is_new)) {
            let is_spent = self.attempts >= MOST_ATTEMPTS || self.started.elapsed() > PATIENCE;
            if is_spent || self.readings.len() >= MOST_READINGS || depth == MOST_GUESSES_IN_TURN {
                self.is_cut_short = true;
                return;
            }
            self.attempts += 1;
            let flags = [&so_far[..], guess].concat();
            match attempt(self.options, &flags) {
                Ok(dataset) => self.accept(flags, dataset),
                Err(error) => match error.downcast_ref::<Refusal>() {
                    Some(next) if !next.guesses.is_empty() => self.follow(&flags, &next.guesses, depth + 1),
                    _ if self.dead_end.is_some() => {}
                    next => {
                        self.is_open = self.readings.is_empty() && next.is_some_and(|next| next.reason == EVENT_LOG);
                        self.dead_end = Some((flags, error.to_string()));
                    }
                },
            }
        }
    }

    /// Keeps a reading, with the clock if that works, and beside it one with subjects if that finds more of them.
    fn accept(&mut self, mut flags: Flags, mut dataset: Dataset) {
        for hint in std::mem::take(&mut dataset.summary.hints) {
            let hinted = [&flags[..], &hint.flags].concat();
            let Some(better) = improved(self.options, &dataset, &hint, &hinted) else { continue };
            if hint.role == Column::Subject {
                self.readings.push((hinted.clone(), outcome(&better, &hinted)));
            } else {
                (flags, dataset) = (hinted, better);
            }
        }
        self.readings.push((flags.clone(), outcome(&dataset, &flags)));
    }
}

/// The data as `flags` read them, if that does what the hint promises.
fn improved(options: &ReadOptions, dataset: &Dataset, hint: &Hint, flags: &Flags) -> Option<Dataset> {
    let better = attempt(options, flags).ok()?;
    (hint.role != Column::Subject || better.subjects.len() > dataset.subjects.len()).then_some(better)
}

/// The refusal as an error, with each set of flags that gets past it.
pub fn with_advice(refusal: &Refusal, options: &ReadOptions) -> anyhow::Error {
    let mut search = Search {
        options,
        started: Instant::now(),
        attempts: 0,
        is_cut_short: false,
        readings: Vec::new(),
        dead_end: None,
        is_open: false,
    };
    search.follow(&Vec::new(), &refusal.guesses, 0);
    let mut message = refusal.message.clone();
    if let Some((flags, error)) = search.dead_end.filter(|_| search.is_open || search.readings.is_empty()) {
        message += &format!("\n  With {}, reading stops here:\n  {error}", typed(&flags));
    }
    match &search.readings[..] {
        [] => {}
        [(flags, outcome)] if !search.is_cut_short && !search.is_open => {
            message += &format!("\n  Likely flags: {}\n    counts: {outcome}", typed(flags));
        }
        readings => {
            let more = if search.is_cut_short { ", and more than are shown" } else { "" };
            message += &format!("\n  Several readings are possible{more}. Choose by the counts that you know.");
            for (flags, outcome) in readings {
                message += &format!("\n  Possible flags: {}\n    counts: {outcome}", typed(flags));
            }
        }
    }
    bad_input!("{message}")
}

/// Warns of columns that went unused, where the data read with them too.
pub fn warn_of_hints(dataset: &mut Dataset, options: &ReadOptions) {
    for hint in std::mem::take(&mut dataset.summary.hints) {
        let (header, flags) = (quoted(&hint.header), typed(&hint.flags));
        let remedy = if dataset.summary.rows > MOST_ROWS_FOR_HINTS {
            "name it with --column".into()
        } else if let Some(better) = improved(options, dataset, &hint, &hint.flags) {
            format!("pass {flags}, which gives {}", better.summary.in_brief())
        } else {
            continue;
        };
        dataset.summary.warn(match hint.role {
            Column::Subject => format!("each file is one subject; if {header} names subjects, {remedy}"),
            _ => format!("choices count as 1 s apart; if {header} holds their times, {remedy}"),
        });
    }
}
