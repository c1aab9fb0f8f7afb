//! Raw Med-PC files: sessions of `Name: value` lines and lettered arrays, one of which holds TIME.CODE.

use std::collections::BTreeMap;

use anyhow::Result;

use super::advice::Advice;
use super::files::Source;
use super::plan::Plan;
use super::summary::{listed, quoted};
use super::table::Format;
use super::time::{self, DateOrder, Stamp};
use super::{Summary, Table};
use crate::{bad_input, refuse};

/// What a program writes after an array's last value.
const END_OF_ARRAY: &str = "-987.987";
const DETAILS: [&str; 4] = ["Box", "Experiment", "MSN", "Start Date"];

/// One box's session.
#[derive(Default)]
struct Session<'a> {
    line: u32,
    details: Vec<(&'a str, &'a str)>,
    /// Each value as text, with its line.
    arrays: BTreeMap<&'a str, Vec<(&'a str, u32)>>,
}

impl<'a> Session<'a> {
    fn detail(&self, name: &str) -> &'a str {
        self.details.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map_or("", |(_, value)| value)
    }

    /// The date and time of the `Start` or the `End`. Med-PC writes the month first unless it was set otherwise.
    fn moment(&self, which: &str, order: Option<DateOrder>) -> Option<f64> {
        let text = format!("{} {}", self.detail(&format!("{which} Date")), self.detail(&format!("{which} Time")));
        time::parse(&text, order.or(time::evident_order(&text)).or(Some(DateOrder::Mdy))).ok().map(Stamp::seconds)
    }

    /// The power of ten that best fits the array's last time into the session's length, and that length in ticks.
    fn likely_unit(&self, array: &str, order: Option<DateOrder>) -> Option<f64> {
        let length = Some(self.moment("End", order)? - self.moment("Start", order)?).filter(|&length| length > 0.0)?;
        let ticks = events(self.arrays.get(array)?).filter_map(|(value, _)| value.parse().ok()).fold(0.0, f64::max);
        (ticks > 0.0).then(|| format!("1e{}", (2.0 * length / ticks).log10().floor()).parse().ok())?
    }
}

pub fn is_medpc(text: &str) -> bool {
    let head = || text.lines().take(200).map(str::trim);
    let starts_array = |line: &str| line.len() == 2 && line.ends_with(':');
    head().any(|line| line.starts_with("Start Date:"))
        && head().any(|line| line.starts_with("MSN:") || starts_array(line))
}

fn sessions<'a>(name: &str, text: &'a str) -> Result<Vec<Session<'a>>> {
    let mut sessions: Vec<Session> = Vec::new();
    let mut array = None;
    for (line, content) in (1..).zip(text.lines().map(str::trim)) {
        if content.starts_with("Start Date:") {
            sessions.push(Session { line, ..Session::default() });
        }
        let Some(session) = sessions.last_mut().filter(|_| !content.is_empty() && !content.starts_with('\\')) else {
            continue;
        };
        let damaged = |cause: &str| bad_input!("{name}, line {line}: {cause}. Restore the file as Med-PC wrote it");
        let Some((key, value)) = content.split_once(':') else {
            if content.starts_with(|letter: char| letter.is_ascii_digit()) {
                return Err(damaged("a row of an array has no index"));
            }
            continue;
        };
        if let Ok(index) = key.parse::<usize>() {
            let values = array
                .and_then(|array| session.arrays.get_mut(array))
                .ok_or_else(|| damaged("values outside an array"))?;
            if index != values.len() {
                return Err(damaged(&format!(
                    "this row starts at element {index}, and {} came before it",
                    values.len()
                )));
            }
            values.extend(value.split_whitespace().map(|value| (value, line)));
        } else if key.len() == 1 && value.is_empty() {
            if session.arrays.insert(key, Vec::new()).is_some() {
                return Err(damaged(&format!("array {key} appears twice in one session")));
            }
            array = Some(key);
        } else {
            session.details.push((key, value.trim()));
            array = None;
        }
    }
    Ok(sessions)
}

/// An array's values without the zeros that pad it.
fn events<'a>(values: &[(&'a str, u32)]) -> impl Iterator<Item = (&'a str, u32)> {
    let values = values.iter().copied().take_while(|&(value, _)| value != END_OF_ARRAY);
    values.filter(|(value, _)| !value.bytes().all(|byte| matches!(byte, b'0' | b'.')))
}

/// Splits as text: through a float, 1241.120 may become 1241.119.
fn split(value: &str) -> (&str, &str) {
    value.split_once('.').unwrap_or((value, ""))
}

/// The events of every session, as a table with the sessions' details for further columns.
pub fn table(source: &Source, text: &str, array: &str, plan: &Plan, summary: &mut Summary) -> Result<Table> {
    let (name, array, order) = (&source.name, array.trim().to_uppercase(), plan.options.date_order);
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(["time", "event", "subject", "session", "group"].iter().chain(&DETAILS))?;
    let mut lines = vec![1];
    for (number, session) in (1..).zip(sessions(name, text)?) {
        let Some(values) = session.arrays.get(array.as_str()) else {
            let (line, arrays) = (session.line, listed(session.arrays.keys(), 26));
            refuse!("{name}, line {line}: this session has no array {array}. Give --medpc one of its arrays: {arrays}");
        };
        if let Some(unit) =
            session.likely_unit(&array, order).filter(|&unit| unit < 1.0 && plan.options.time_unit.is_none())
        {
            refuse!(
                "{name}, line {}: in seconds, the times of array {array} would outlast the session. Give the seconds \
                 per tick, probably --time-unit {unit}",
                session.line
            );
        }
        // Med-PC writes 0 where nothing was typed.
        let typed = |detail| Some(session.detail(detail)).filter(|value| !matches!(*value, "" | "0"));
        let subject =
            typed("Subject").map_or_else(|| format!("{}-box{}", source.stem(), session.detail("Box")), Into::into);
        let start =
            session.moment("Start", order).and_then(|seconds| jiff::Timestamp::from_second(seconds as i64).ok());
        let label = start.map_or_else(|| format!("{number}"), |start| start.strftime("%F %T").to_string());
        let details = DETAILS.map(|detail| session.detail(detail));
        let digits = events(values).map(|(value, _)| split(value).1.len()).max().unwrap_or(0).min(16);
        let before = lines.len();
        for (value, line) in events(values) {
            let (ticks, code) = split(value);
            if ticks.is_empty() || !ticks.bytes().chain(code.bytes()).all(|byte| byte.is_ascii_digit()) {
                refuse!(
                    "{name}, line {line}: {} is not TIME.CODE. Check that --medpc names the right array",
                    quoted(value)
                );
            }
            let cells = [ticks, &format!("{code:0<digits$}"), &subject, &label, typed("Group").unwrap_or("")];
            writer.write_record(cells.iter().chain(&details))?;
            lines.push(line);
        }
        summary.drop_rows("padding in Med-PC arrays", values.len() - (lines.len() - before));
    }
    let mut table = Table::separated(name, String::from_utf8(writer.into_inner()?)?, b',', &Format::new(&plan.options));
    table.lines = lines;
    Ok(table)
}

/// The arrays of a file that was given without `--medpc`, and the codes of the likeliest.
pub fn advice(name: &str, text: &str) -> Result<Advice> {
    let sessions = sessions(name, text)?;
    let mut message = format!("{name} is a raw Med-PC file, which needs --medpc.");
    let mut flags = String::from("--medpc ARRAY");
    if let Some(session) = sessions.iter().max_by_key(|session| session.arrays.values().map(Vec::len).sum::<usize>()) {
        let sizes = session.arrays.iter().map(|(array, values)| format!("{array} ({})", events(values).count()));
        message += &format!("\n  Arrays, with their lengths: {}", listed(sizes, 26));
        let coded = |values| {
            events(values).map(|(value, _)| split(value).1).filter(|code| code.bytes().any(|byte| byte != b'0'))
        };
        if let Some((array, values)) = session.arrays.iter().max_by_key(|(_, values)| coded(values).count()) {
            let mut codes = BTreeMap::new();
            coded(values).for_each(|code| *codes.entry(code).or_insert(0) += 1);
            let codes = listed(codes.iter().map(|(code, count)| format!("{code} ({count})")), 40);
            message += &format!("\n  Event codes in {array}, with their counts: {codes}");
            let unit = session.likely_unit(array, None).map_or("S".into(), |unit| unit.to_string());
            flags = format!("--medpc {array} --time-unit {unit}");
        }
    }
    message +=
        &format!("\n  Likely flags: {flags} --options LEFT,RIGHT --rewards CODE[,CODE] --reward-at same-time|after");
    Ok(Advice { reason: "Med-PC, which needs --medpc", message, worth: usize::MAX })
}
