//! Makes subjects of the collected rows: settles the labels, orders the sessions and works out the steps.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;

use super::collect::Collector;
use super::history::{History, Record, Run};
use super::labels::{self, Options};
use super::layout::Kind;
use super::order::session_order;
use super::summary::{listed, quoted};
use super::{DateOrder, Start, Summary};
use crate::data::{Response, Step, Subject, Task};
use crate::{bad_input, refuse};

/// What the indices in records stand for.
struct Meanings {
    task: Task,
    options: Options,
    choices: Vec<u8>,
    draws: Vec<u8>,
    rewards: Vec<Option<bool>>,
}

pub fn finish(mut collector: Collector) -> Result<(Vec<Subject>, Summary)> {
    let plan = collector.plan;
    if plan.is_event_log() {
        collector.events.report(plan, &mut collector.summary)?;
    }
    let histories = std::mem::take(&mut collector.histories);
    check_names(&histories, &mut collector)?;
    let nothing = |summary: &Summary| {
        let cause = format!("no response is left to score in {}", listed(&collector.tables, 3));
        let dropped = Some(summary.dropped_list()).filter(|list| !list.is_empty());
        let dropped = dropped.map_or(String::new(), |list| format!(" (rows dropped: {list})"));
        bad_input!("{cause}{dropped}. Check the response column and any --missing, --where, --score-where or --holdout")
    };
    let nothing = nothing(&collector.summary);
    if histories.iter().all(|history| history.parts.iter().all(|part| part.steps == 0)) {
        return Err(nothing);
    }
    let meanings = meanings(&mut collector)?;
    let mut subjects = Vec::new();
    for mut history in histories.into_iter().filter(|history| history.is_selected) {
        history.runs.retain(|run| !run.records.is_empty());
        if history.runs.is_empty() {
            collector.summary.warn_of("subjects left out, with no row kept", history.name);
            continue;
        }
        if meanings.task == Task::Presses {
            check_sessions(&history, &mut collector)?;
            order_sessions(&mut history, &mut collector)?;
        }
        if let Some(listing) =
            history.listing.filter(|listing| listing.phase2_session.is_some() && !history.places_reversal)
        {
            let sessions = listed(history.runs.iter().map(|run| quoted(&run.label)), 8);
            refuse!(
                "{}: phase2_session is not a session of {}. Write one of {sessions}",
                listing.place,
                quoted(&history.name)
            );
        }
        label_repeats(&mut history, &mut collector.summary);
        for subject in parts(history, &meanings, &collector)? {
            if subject.scored() > 0 {
                subjects.push(subject);
            } else {
                collector.summary.warn_of("subjects left out, with no response to score", subject.title());
            }
        }
    }
    if subjects.is_empty() {
        return Err(nothing);
    }
    if meanings.task != Task::Presses {
        check_draws(&subjects, &mut collector)?;
    }
    collector.summary.count(&subjects);
    Ok((subjects, collector.summary))
}

fn meanings(collector: &mut Collector) -> Result<Meanings> {
    let (plan, choices, draws) = (collector.plan, &collector.choices, &collector.draws);
    let (task, options) = match collector.kind {
        Some(Kind::Draws(response)) => {
            let only_two = collector.has_jars || response == Response::Estimate;
            let options = labels::colours(draws, choices, plan, &collector.written_sources, only_two)?;
            (Task::Draws { sources: options.sources as u8, colours: options.labels.len() as u8, response }, options)
        }
        _ => (Task::Presses, labels::sides(choices, plan)?),
    };
    let draws = options.indices(draws, options.labels.len(), "draw")?;
    let (choices, rewards) = match plan.is_event_log() {
        true => (vec![0, 1], vec![Some(false), Some(true)]),
        false => (
            options.indices(choices, options.sources, "choice")?,
            labels::rewards(&collector.rewards, plan, &mut collector.summary)?,
        ),
    };
    Ok(Meanings { task, options, choices, draws, rewards })
}

fn check_names(histories: &[History], collector: &mut Collector) -> Result<()> {
    let names = || histories.iter().map(|history| &history.name);
    if let Some(absent) = collector.plan.options.subject.iter().find(|&wanted| !names().any(|name| name == wanted)) {
        refuse!(
            "the data have no subject '{absent}'. Give --subject some of {}",
            listed(names().map(|name| quoted(name)), 12)
        );
    }
    let mut spellings = HashMap::new();
    for name in names() {
        if let Some(other) = spellings.insert(name.to_lowercase().trim_start_matches('0').to_owned(), name) {
            let topic = "subjects differ only in case or leading zeros, and are fitted apart";
            collector.summary.warn_of(topic, format!("{other} and {name}"));
        }
    }
    if histories.iter().any(|history| history.is_timed != histories[0].is_timed) {
        collector.summary.warn("only some files have a time column; in the others, presses count as 1 s apart".into());
    }
    Ok(())
}

/// Looks for sessions that were saved twice, and for times that a spreadsheet has spoiled.
fn check_sessions(history: &History, collector: &mut Collector) -> Result<()> {
    /// Shorter sessions may be alike by chance.
    const TELLING_LENGTH: usize = 20;
    let mut contents = HashMap::new();
    for run in &history.runs {
        let (records, table) = (&run.records, &collector.tables[run.table]);
        let (start, end) = (records[0].time, records[records.len() - 1].time);
        let is_day_number =
            (20_000.0..80_000.0).contains(&start) && end > start && (end - start) < 0.02 * records.len() as f64;
        if is_day_number && collector.plan.options.time_unit.is_none() {
            refuse!(
                "{table}, line {}: the time {start} looks like a spreadsheet's date, in days. If so, pass --time-unit \
                 86400; if it is in seconds, pass --time-unit 1",
                run.first_line
            );
        }
        if run.resumed {
            let topic = "repeated sessions whose rows lie apart are joined";
            collector.summary.warn_of(topic, format!("{} session {}", history.name, run.label));
        }
        if records.len() < TELLING_LENGTH {
            continue;
        }
        if 2 * records.windows(2).filter(|pair| pair[0].time == pair[1].time).count() > records.len() {
            let topic = "most presses share a time stamp, as when a spreadsheet has cut off the seconds";
            collector.summary.warn_of(topic, format!("{} session {}", history.name, run.label));
        }
        if history.files > 1 {
            let mut hasher = DefaultHasher::new();
            records.iter().for_each(|record| (record.time.to_bits(), record.choice, record.reward).hash(&mut hasher));
            if let Some(other) = contents.insert(hasher.finish(), table).filter(|&other| other != table) {
                collector
                    .summary
                    .warn_of("repeated sessions with the same rows count twice", format!("{other} and {table}"));
            }
        }
    }
    Ok(())
}

/// Sorts sessions by their labels where those are distinct numbers or dates, or else by the dates of their rows.
/// Otherwise they stay as they came.
fn order_sessions(history: &mut History, collector: &mut Collector) -> Result<()> {
    let runs = &history.runs;
    let labels: Vec<_> = runs.iter().map(|run| run.label.as_str()).collect();
    let are_distinct = labels.iter().collect::<HashSet<_>>().len() == labels.len();
    let by_label = |default| {
        let order = collector.plan.options.date_order.unwrap_or(default);
        session_order(&labels, order).filter(|_| are_distinct && history.has_session_column)
    };
    let by_date = runs.iter().map(|run| run.origin).collect::<Option<Vec<_>>>().map(|origins| {
        let mut order: Vec<_> = (0..runs.len()).collect();
        order.sort_by(|&a, &b| origins[a].total_cmp(&origins[b]));
        order
    });
    let order = match (by_label(DateOrder::Mdy), by_label(DateOrder::Dmy)) {
        (Some(month_first), Some(day_first)) if month_first != day_first => Some(by_date.ok_or_else(|| {
            bad_input!(
                "{}, line {}: the order of the sessions of {} depends on whether dates such as {} have the month or \
                 the day first. Pass --date-order mdy or dmy",
                collector.tables[runs[0].table],
                runs[0].first_line,
                quoted(&history.name),
                quoted(labels[0])
            )
        })?),
        (month_first, day_first) => month_first.or(day_first).or(by_date),
    };
    let Some(order) = order else {
        if history.files > 1 && history.has_session_column && are_distinct {
            let detail = format!("{} ({})", history.name, listed(&labels, 4));
            collector.summary.warn_of("session labels imply no order, so they follow the names of their files", detail);
        }
        return Ok(());
    };
    if order.is_sorted() {
        return Ok(());
    }
    collector.summary.warn_of("sessions were out of order, and are sorted", history.name.clone());
    history.runs = order.iter().map(|&index| std::mem::take(&mut history.runs[index])).collect();
    if !history.has_session_column {
        if collector.refers_to_sessions || history.listing.is_some_and(|listing| listing.phase2_session.is_some()) {
            refuse!(
                "the files of {} are in one order by name and another by date, so a session's number is ambiguous. \
                 Take it from the names with --name, or rename the files",
                quoted(&history.name)
            );
        }
        (1..).zip(&mut history.runs).for_each(|(number, run): (usize, _)| run.label = number.to_string());
    }
    Ok(())
}

/// Gives a repeated session or block a label of its own, so that it stays apart in the tidy table.
fn label_repeats(history: &mut History, summary: &mut Summary) {
    let mut uses = HashMap::new();
    for run in &mut history.runs {
        let count = uses.entry((run.label.clone(), run.records[0].part)).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            summary.warn_of(
                "repeated sessions or blocks each count as a new one",
                format!("{} {}", history.name, run.label),
            );
            run.label = format!("{} ({count})", run.label);
        }
    }
}

/// One subject for each part of a history that has steps.
fn parts(history: History, meanings: &Meanings, collector: &Collector) -> Result<Vec<Subject>> {
    let options = &collector.plan.options;
    let mut subjects = Vec::new();
    for part in history.parts {
        let target = part.target.map(|(label, place)| {
            let side = || ["l", "r"].iter().position(|side| *side == labels::side_key(&label)).map(|side| side as u8);
            meanings.options.index(&label).or_else(side).ok_or_else(|| {
                let known = listed(&meanings.options.labels, 8);
                bad_input!("{place}: the target {} is not an option. Write one of {known}", quoted(&label))
            })
        });
        subjects.push(Subject {
            name: history.name.clone(),
            group: part.group,
            by: options.by.iter().cloned().zip(part.by).collect(),
            task: meanings.task,
            labels: meanings.options.labels.clone(),
            target: target.transpose()?,
            sessions: Vec::new(),
            steps: Vec::with_capacity(part.steps),
        });
    }
    // Each part's last run and record.
    let mut previous: Vec<Option<(usize, Record)>> = vec![None; subjects.len()];
    for (index, Run { label, records, .. }) in history.runs.into_iter().enumerate() {
        for record in records {
            let subject = &mut subjects[record.part as usize];
            let last = previous[record.part as usize].replace((index, record));
            let last_time = last.filter(|&(run, _)| run == index).map(|(_, last)| last.time);
            if last_time.is_none() {
                subject.sessions.push(label.clone());
            }
            let mut step = Step {
                dt: last_time.map_or(options.session_gap.unwrap_or(0.0), |last| record.time - last),
                time: record.time,
                session: subject.sessions.len() as u32 - 1,
                phase: record.phase,
                reset: record.reset || last.is_none_or(|(_, last)| last.reset_key != record.reset_key),
                draw: record.draw.map(|draw| meanings.draws[usize::from(draw)] ^ u8::from(record.is_minority)),
                ratio: record.ratio,
                choice: record.choice.map(|choice| meanings.choices[usize::from(choice)]),
                estimate: record.has_estimate.then_some(record.estimate),
                reward: record.reward.and_then(|reward| meanings.rewards[usize::from(reward)]),
                role: record.role,
            };
            if meanings.task != Task::Presses {
                step.reset |= last_time.is_none();
                step.dt = f64::from(step.draw.is_some());
                step.time =
                    step.dt + subject.steps.last().filter(|_| last_time.is_some()).map_or(0.0, |last| last.time);
            }
            subject.steps.push(step);
        }
    }
    subjects.retain(|subject| !subject.steps.is_empty());
    Ok(subjects)
}

fn check_draws(subjects: &[Subject], collector: &mut Collector) -> Result<()> {
    let (options, labels) = (&collector.plan.options, &subjects[0].labels);
    let steps = || subjects.iter().flat_map(|subject| &subject.steps);
    if options.start == Some(Start::Reported) {
        let unreported = steps().filter(|step| step.reset && step.draw.is_some()).count();
        if steps().all(|step| step.draw.is_some()) {
            refuse!("no block has an estimate before its first draw, which --start reported needs. Leave the flag out");
        } else if unreported > 0 {
            collector.summary.warn(format!(
                "{unreported} blocks have no estimate before their first draw, and start from the prior"
            ));
        }
    }
    if !options.options.is_empty() || !collector.written_sources.is_empty() {
        return Ok(());
    }
    let leanings = steps().filter_map(|step| Some((step.estimate? - 0.5) * if step.draw? == 0 { 1.0 } else { -1.0 }));
    let (sum, squares) =
        leanings.fold((0.0, 0.0), |(sum, squares), leaning| (sum + leaning, squares + leaning * leaning));
    if sum < -4.0 * f64::sqrt(squares) {
        let (first, second) = (&labels[0], &labels[1]);
        refuse!(
            "the estimates run against the draws if they are the probability of '{first}'. If they are that of \
             '{second}', pass --options {second},{first}; otherwise pass --options {first},{second}"
        );
    }
    let chosen: HashSet<_> = steps().filter_map(|step| step.choice).collect();
    if !chosen.is_empty() && chosen.len() < labels.len() && labels.len() > 2 {
        collector
            .summary
            .warn("a colour is never chosen and still counts as a source; --options names the sources".into());
    }
    Ok(())
}
