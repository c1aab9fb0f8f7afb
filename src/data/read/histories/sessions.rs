//! Checks a subject's sessions, and puts them in order.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;

use super::collect::Collector;
use super::history::History;
use crate::data::read::summary::Summary;
use crate::data::read::text::order::session_order;
use crate::data::read::text::time::DateOrder;
use crate::data::read::text::wording::{listed, quoted};
use crate::{bad_input, refuse};

/// Looks for sessions that were saved twice, and for times that a spreadsheet has spoiled.
pub fn check_sessions(history: &History, collector: &mut Collector) -> Result<()> {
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
        let most_gaps = |test: fn(f64) -> bool| {
            2 * records.array_windows().filter(|[one, next]| test(next.time - one.time)).count() > records.len()
        };
        if most_gaps(|gap| gap == 0.0) {
            let topic = "most presses share a time stamp, as when a spreadsheet has cut off the seconds";
            collector.summary.warn_of(topic, format!("{} session {}", history.name, run.label));
        }
        let is_slow = most_gaps(|gap| gap > 300.0) && run.origin.is_none_or(|origin| origin > 1e11);
        if is_slow
            && collector.plan.options.time_unit.is_none()
            && records.iter().all(|record| record.time.fract() == 0.0)
        {
            collector.summary.warn(
                "most presses are over 5 minutes apart; if times are in milliseconds, pass --time-unit 0.001".into(),
            );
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

/// Without a session column, flags number a subject's files by name. That must then be their order by date too.
pub fn check_numbering(history: &History, collector: &Collector) -> Result<()> {
    let is_used =
        collector.refers_to_sessions || history.listing.is_some_and(|listing| listing.phase2_session.is_some());
    if is_used && !history.has_session_column && !history.runs.iter().filter_map(|run| run.origin).is_sorted() {
        refuse!(
            "the files of {} are in one order by name and another by date, so a session's number is ambiguous. Take \
             it from the names with --name, or rename the files",
            quoted(&history.name)
        );
    }
    Ok(())
}

/// Sorts sessions by their labels where those are distinct numbers or dates, or else by the dates of their rows.
/// Otherwise they stay as they came.
pub fn order_sessions(history: &mut History, collector: &mut Collector) -> Result<()> {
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
    // The tidy table lists one part of `--by` after another, each in its own order.
    let mut latest = HashMap::new();
    let are_parts_in_order = order.iter().all(|&index| {
        runs[index]
            .records
            .chunk_by(|a, b| a.part == b.part)
            .all(|rows| latest.insert(rows[0].part, index) <= Some(index))
    });
    if !(are_parts_in_order && history.has_session_column) {
        collector.summary.warn_of("sessions were out of order, and are sorted", history.name.clone());
    }
    history.runs = order.iter().map(|&index| std::mem::take(&mut history.runs[index])).collect();
    if !history.has_session_column {
        (1..).zip(&mut history.runs).for_each(|(number, run): (usize, _)| run.label = number.to_string());
    }
    Ok(())
}

/// Gives a repeated session or block a label of its own, so that it stays apart in the tidy table.
pub fn label_repeats(history: &mut History, summary: &mut Summary) {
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
