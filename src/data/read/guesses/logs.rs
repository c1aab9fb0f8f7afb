//! Which events of a log might be its choices and its rewards.

use std::cmp::Reverse;

use super::hints::unused_clock;
use crate::data::read::columns::Column;
use crate::data::read::formats::table::Table;
use crate::data::read::mapping::headers::candidates;
use crate::data::read::mapping::plan::Plan;
use crate::data::read::options::ReadOptions;
use crate::data::read::refusal::{Flags, Refusal};
use crate::data::read::text::keys::{header_key, label_key, mentions};
use crate::data::read::text::order::label_order;
use crate::data::read::text::wording::{listed, quoted};

/// The reason for skipping a log.
pub const EVENT_LOG: &str = "an event log, which needs --rewards";
const SAMPLED_ROWS: usize = 50_000;
const MOST_NAMES: usize = 200;
/// Among more events whose names tell nothing, too many would fit by chance.
const MOST_UNNAMED: usize = 6;
/// The share of rewards that must find a choice, for a rule to fit.
const FITTING_SHARE: f64 = 0.95;
const CHOICE_WORDS: [&str; 7] = ["resp", "press", "poke", "peck", "lever", "choice", "lick"];
const REWARD_WORDS: [&str; 10] =
    ["pellet", "reward", "feeder", "reinf", "food", "water", "sucrose", "juice", "dipper", "pump"];
const NOT_REWARDS: [&str; 10] =
    ["withpellet", "norew", "nonrew", "unrew", "nopellet", "omi", "off", "entry", "exit", "retriev"];

pub fn event_column(table: &Table, plan: &Plan) -> Option<usize> {
    let mapped = plan.mapping(Column::Event).and_then(|name| table.column(name).ok()?);
    mapped.or(candidates(table, Column::Event, &[]).first().copied())
}

/// Lists the events of a log.
pub fn event_log(table: &Table, plan: &Plan, cause: &str) -> Refusal {
    let own = plan.mapping(Column::Time).is_some() || !candidates(table, Column::Time, &[]).is_empty();
    let clock = if own { None } else { unused_clock(table, plan) };
    let header = clock.as_ref().map(|(header, _)| header.as_str()).or(plan.mapping(Column::Time));
    let time =
        header.map_or_else(|| candidates(table, Column::Time, &[]).first().copied(), |name| table.column(name).ok()?);
    let event = event_column(table, plan).or_else(|| table.column(plan.mapping(Column::Choice)?).ok()?);
    let log = event.map(|event| Log::of(table, event, time)).unwrap_or_default();
    let mut counts: Vec<_> = log.names.iter().zip(&log.counts).collect();
    counts.sort_by_key(|&(name, count)| (Reverse(count), name));
    let message = format!(
        "{}: {cause}. Name the events with --options LEFT,RIGHT --rewards EVENT[,EVENT], and pass --reward-at same-time or after.\n  Columns: {}\n  \
         Events, with their counts: {}",
        table.header_place(),
        table.column_list(),
        listed(counts.iter().map(|(name, count)| format!("{} ({count})", quoted(name))), 40),
    );
    let clock = clock.map(|(_, flags)| flags).unwrap_or_default();
    let is_fed3 = table.header.iter().any(|name| header_key(name) == "pelletcount");
    let readings = if is_fed3 { vec![Reading::of_fed3()] } else { log.readings(&plan.options) };
    let guesses = readings.iter().map(|reading| [clock.clone(), reading.flags(&plan.options)].concat()).collect();
    Refusal { guesses, ..Refusal::new(EVENT_LOG, message) }
}

struct Reading {
    options: Vec<String>,
    rewards: Vec<String>,
    rule: &'static str,
}

impl Reading {
    /// The device's other events, such as `LeftWithPellet` and `LeftinTimeout`, are pokes that could earn nothing.
    fn of_fed3() -> Self {
        Self { options: vec!["Left".into(), "Right".into()], rewards: vec!["Pellet".into()], rule: "after" }
    }

    /// Those that are not given yet.
    fn flags(&self, given: &ReadOptions) -> Flags {
        let flags = [
            ("options", self.options.join(","), given.options.is_empty()),
            ("rewards", self.rewards.join(","), given.rewards.is_empty()),
            ("reward-at", self.rule.into(), given.reward_at.is_none()),
        ];
        flags.into_iter().filter_map(|(name, value, is_wanted)| is_wanted.then_some((name, value))).collect()
    }
}

/// The first events of a table.
#[derive(Default)]
struct Log {
    names: Vec<String>,
    counts: Vec<usize>,
    /// An index into `names`, and a number that events of one time share.
    events: Vec<(usize, usize)>,
}

impl Log {
    fn of(table: &Table, event: usize, time: Option<usize>) -> Self {
        let (mut log, mut rows, mut moment, mut stamp) = (Self::default(), table.rows(), 0, String::new());
        while let (true, Ok(Some(row))) = (log.events.len() < SAMPLED_ROWS, rows.next_row()) {
            let name = row.text(event);
            let index = log.names.iter().position(|other| other == name).unwrap_or(log.names.len());
            if index == MOST_NAMES || name.is_empty() {
                continue;
            } else if index == log.names.len() {
                log.names.push(name.into());
                log.counts.push(0);
            }
            if time.is_none_or(|time| row.text(time) != stamp) {
                (moment, stamp) = (moment + 1, time.map_or("", |time| row.text(time)).into());
            }
            log.counts[index] += 1;
            log.events.push((index, moment));
        }
        log
    }

    /// Goes by the events' names where those tell, and otherwise by which events follow which.
    fn readings(&self, given: &ReadOptions) -> Vec<Reading> {
        let mut names = self.names.clone();
        names.sort_by(|a, b| label_order(a, b));
        let few = if names.len() <= MOST_UNNAMED { &names[..] } else { &[] };
        let pairs =
            || few.iter().flat_map(|a| few.iter().filter(move |b| a != *b).map(move |b| vec![a.clone(), b.clone()]));
        let or_named = |given: &[String], named| if given.is_empty() { named } else { vec![given.to_vec()] };
        let (mut choices, mut rewards) =
            (or_named(&given.options, named_choices(&names)), or_named(&given.rewards, named_rewards(&names)));
        let goes_by_order = choices.is_empty() || rewards.is_empty();
        if choices.is_empty() {
            choices = pairs().filter(|pair| label_order(&pair[0], &pair[1]).is_lt()).collect();
        }
        if rewards.is_empty() {
            rewards = pairs().chain(few.iter().map(|name| vec![name.clone()])).collect();
        }
        let mut readings: Vec<Reading> = Vec::new();
        for (options, rewards) in
            choices.iter().flat_map(|options| rewards.iter().map(move |rewards| (options, rewards)))
        {
            let is_half = |other: &Reading| {
                other.options == *options
                    && rewards.len() == 1
                    && other.rewards.len() == 2
                    && other.rewards.contains(&rewards[0])
            };
            if rewards.iter().any(|reward| options.contains(reward)) || readings.iter().any(is_half) {
                continue;
            }
            let rules: &[_] = match self.shares(options, rewards) {
                [same_time, _] if same_time >= FITTING_SHARE => &["same-time"],
                [_, after] if goes_by_order && after < FITTING_SHARE => &[],
                [same_time, _] if same_time >= 0.5 => &["after", "same-time"],
                _ => &["after"],
            };
            readings.extend(rules.iter().map(|rule| Reading {
                options: options.clone(),
                rewards: rewards.clone(),
                rule,
            }));
        }
        // Only the first few are shown, so those that leave the fewest events unused come first.
        readings.sort_by_key(|reading| {
            let is_used = |name: &String| reading.options.contains(name) || reading.rewards.contains(name);
            let unused = self.names.iter().zip(&self.counts).filter(|(name, _)| goes_by_order && !is_used(name));
            unused.map(|(_, count)| count).sum::<usize>()
        });
        readings
    }

    /// The share of rewards that have a choice of their option at the same time, and the share that follow one.
    fn shares(&self, options: &[String], rewards: &[String]) -> [f64; 2] {
        // For each name, whether it is a reward, and which reward event it goes with.
        let meaning = |name: &String| {
            let among = |names: &[String]| names.iter().position(|other| label_key(other) == label_key(name));
            among(options)
                .map(|option| (false, option.min(rewards.len() - 1)))
                .or(among(rewards).map(|kind| (true, kind)))
        };
        let meanings: Vec<_> = self.names.iter().map(meaning).collect();
        let events: Vec<_> = self.events.iter().filter_map(|&(name, moment)| Some((meanings[name]?, moment))).collect();
        let pairs_at = |moment: &[((bool, usize), usize)]| -> usize {
            let count = |meaning| moment.iter().filter(|event| event.0 == meaning).count();
            (0..rewards.len()).map(|kind| count((true, kind)).min(count((false, kind)))).sum()
        };
        let same_time = events.chunk_by(|a, b| a.1 == b.1).map(pairs_at).sum();
        let after = events.array_windows().filter(|[one, next]| next.0.0 && one.0 == (false, next.0.1)).count();
        let total = events.iter().filter(|((is_reward, _), _)| *is_reward).count().max(1);
        [same_time, after].map(|matched: usize| matched as f64 / total as f64)
    }
}

/// Each name with `left` in it beside its twin with `right`.
fn twins<'a>(names: impl Iterator<Item = &'a String> + Clone) -> Vec<Vec<String>> {
    let twin = |left: &String| {
        let key = Some(header_key(left)).filter(|key| key.contains("left"))?.replace("left", "right");
        Some(vec![left.clone(), names.clone().find(|name| header_key(name) == key)?.clone()])
    };
    names.clone().filter_map(twin).collect()
}

fn named_choices(names: &[String]) -> Vec<Vec<String>> {
    let plain = twins(names.iter().filter(|name| ["left", "right"].contains(&header_key(name).as_str())));
    let is_choice = |name: &&String| mentions(name, &CHOICE_WORDS) && !mentions(name, &REWARD_WORDS);
    if plain.is_empty() { twins(names.iter().filter(is_choice)) } else { plain }
}

fn named_rewards(names: &[String]) -> Vec<Vec<String>> {
    let rewards = names.iter().filter(|name| mentions(name, &REWARD_WORDS) && !mentions(name, &NOT_REWARDS));
    twins(rewards.clone()).into_iter().chain(rewards.map(|name| vec![name.clone()])).collect()
}
