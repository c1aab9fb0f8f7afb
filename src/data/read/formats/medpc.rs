//! Raw Med-PC files: sessions of `Name: value` lines and lettered arrays of events.

use std::collections::BTreeMap;

use anyhow::Result;

use super::table::{Format, Table};
use crate::data::read::files::Source;
use crate::data::read::options::ReadOptions;
use crate::data::read::refusal::{guessing, one_flag};
use crate::data::read::summary::Summary;
use crate::data::read::text::keys::label_key;
use crate::data::read::text::number::{Decimal, plain_number};
use crate::data::read::text::time::{self, DateOrder, Stamp, to_microseconds};
use crate::data::read::text::wording::{listed, quoted};
use crate::{bad_input, refuse};

/// What a program writes after an array's last value.
const END_OF_ARRAY: &str = "-987.987";
const DETAILS: [&str; 4] = ["Box", "Experiment", "MSN", "Start Date"];

/// One box's session.
#[derive(Default)]
pub struct Session<'a> {
    line: u32,
    details: Vec<(&'a str, &'a str)>,
    /// Each value as text, with its line.
    pub arrays: BTreeMap<&'a str, Vec<(&'a str, u32)>>,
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
}

pub fn is_medpc(text: &str) -> bool {
    let head = || text.lines().take(200).map(str::trim);
    let starts_array = |line: &str| line.len() == 2 && line.ends_with(':');
    head().any(is_compact_header)
        || (head().any(|line| line.starts_with("Start Date:"))
            && head().any(|line| line.starts_with("MSN:") || starts_array(line)))
}

fn is_compact_header(line: &str) -> bool {
    line.starts_with("BOX:") && line.contains("SUBJECT:")
}

/// The details on either line of the compact header, under the names that the long one gives them.
fn compact_details(line: &str) -> Vec<(&str, &str)> {
    let (mut details, mut rest) = (Vec::new(), line);
    for key in ["END:", "START:", "MSN:", "GROUP:", "EXPERIMENT:", "SUBJECT:", "BOX:"] {
        let Some((before, value)) = rest.rsplit_once(key) else { continue };
        let (date, time) = value.trim().split_once(' ').unwrap_or((value.trim(), ""));
        match key {
            "START:" => details.extend([("Start Date", date), ("Start Time", time.trim())]),
            "END:" => details.extend([("End Date", date), ("End Time", time.trim())]),
            _ => details.push((key.trim_end_matches(':'), value.trim())),
        }
        rest = before;
    }
    details
}

pub fn sessions<'a>(name: &str, text: &'a str) -> Result<Vec<Session<'a>>> {
    let mut sessions: Vec<Session> = Vec::new();
    let mut array = None;
    for (line, content) in (1..).zip(text.lines().map(str::trim)) {
        if content.starts_with("Start Date:") || is_compact_header(content) {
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
        } else if is_compact_header(content) || key == "START" {
            session.details.extend(compact_details(content));
            array = None;
        } else {
            session.details.push((key, value.trim()));
            array = None;
        }
    }
    Ok(sessions)
}

/// An array's values without the zeros that pad it.
pub fn unpadded<'a>(values: &[(&'a str, u32)]) -> impl Iterator<Item = (&'a str, u32)> {
    let values = values.iter().copied().take_while(|&(value, _)| value != END_OF_ARRAY);
    values.filter(|(value, _)| !is_zero(value))
}

fn is_zero(value: &str) -> bool {
    value.bytes().all(|byte| matches!(byte, b'0' | b'.'))
}

/// Splits as text: through a float, 1241.120 may become 1241.119.
pub fn time_and_code(value: &str) -> (&str, &str) {
    value.split_once('.').unwrap_or((value, ""))
}

/// One of a session's events.
struct Entry {
    ticks: f64,
    code: String,
    line: u32,
}

/// The events of a session, in whichever form the flags give: TIME.CODE in one array, times beside an array of codes,
/// or an array of times for each event.
fn entries(name: &str, session: &Session, arrays: &[String], options: &ReadOptions) -> Result<Vec<Entry>> {
    let find = |array: &str| {
        session.arrays.get(array.trim().to_uppercase().as_str()).ok_or_else(|| {
            let (line, arrays) = (session.line, listed(session.arrays.keys(), 26));
            bad_input!(
                "{name}, line {line}: this session has no array {array}. Give --medpc some of its arrays: {arrays}"
            )
        })
    };
    let entry = |time: &str, code: String, line: u32| match plain_number(time).filter(|ticks| *ticks >= 0.0) {
        Some(ticks) => Ok(Entry { ticks, code, line }),
        None => {
            refuse!("{name}, line {line}: {} is not a time. Check that --medpc names the right array", quoted(time))
        }
    };
    let mut all = Vec::new();
    for array in arrays {
        let values = find(array)?;
        let mut own: Vec<Entry> = if let Some(codes) = &options.medpc_codes {
            let codes = find(codes)?;
            if let Some((_, line)) = unpadded(codes).nth(values.len()).or(unpadded(values).nth(codes.len())) {
                refuse!("{name}, line {line}: the arrays of times and codes differ in length. Check --medpc-codes");
            }
            let pairs =
                values.iter().zip(codes).take_while(|((time, _), (code, _))| ![*time, *code].contains(&END_OF_ARRAY));
            let pairs = pairs.filter(|((time, _), (code, _))| !(is_zero(time) && is_zero(code)));
            pairs.map(|(&(time, line), (code, _))| entry(time, label_key(code), line)).collect::<Result<_>>()?
        } else if arrays.len() > 1 {
            unpadded(values).map(|(time, line)| entry(time, array.clone(), line)).collect::<Result<_>>()?
        } else {
            let digits = unpadded(values).map(|(value, _)| time_and_code(value).1.len()).max().unwrap_or(0).min(16);
            let coded = unpadded(values).map(|(value, line)| match time_and_code(value) {
                (time, code) if code.bytes().all(|byte| byte.is_ascii_digit()) => {
                    entry(time, format!("{code:0<digits$}"), line)
                }
                _ => refuse!(
                    "{name}, line {line}: {} is not TIME.CODE. Check that --medpc names the right array",
                    quoted(value)
                ),
            });
            coded.collect::<Result<_>>()?
        };
        let falls = own.array_windows().filter(|[one, next]| next.ticks < one.ticks).count();
        if options.medpc_intervals {
            let mut elapsed = 0.0;
            for entry in &mut own {
                elapsed += entry.ticks;
                entry.ticks = to_microseconds(elapsed);
            }
        } else if (falls > 2 && 5 * falls > own.len()) || (falls > 0 && arrays.len() > 1) {
            let message = format!(
                "{name}, line {}: the times of array {array} rise and fall, so they are not elapsed times. Check \
                 --medpc, or pass --medpc-intervals if each is the time since the one before",
                session.line
            );
            return Err(guessing(message, [one_flag("medpc-intervals", "")]));
        }
        all.append(&mut own);
    }
    if arrays.len() > 1 {
        all.sort_by(|a, b| a.ticks.total_cmp(&b.ticks));
    }
    Ok(all)
}

/// Compares the unit with each session's length by the header. `spans` holds its line, last tick and seconds.
fn check_unit(name: &str, spans: &[(u32, f64, f64)], given: Option<f64>, summary: &mut Summary) -> Result<()> {
    /// What programs count in. Med-PC's own timer ticks every 10, 2 or 1 ms, as it was installed.
    const UNITS: [f64; 5] = [1.0, 0.1, 0.01, 0.002, 0.001];
    let outlasted =
        |unit: f64, slack: f64| spans.iter().find(|(_, ticks, length)| ticks * unit > 1.05 * length + slack);
    let filled = |unit: f64| spans.iter().map(|(_, ticks, length)| ticks * unit / length).fold(0.0, f64::max);
    let (unit, best) = (given.unwrap_or(1.0), UNITS.into_iter().find(|&unit| outlasted(unit, 2.0).is_none()));
    if let Some((line, ticks, length)) = outlasted(unit, 60.0) {
        let message = format!(
            "{name}, line {line}: at {unit} s a tick, {ticks} ticks would outlast the session's {length} s. Give the \
             seconds per tick with --time-unit"
        );
        // Ticks of 1 ms look like those of 2 where every subject stopped halfway.
        let finer = (best == Some(0.002) && filled(0.002) < 0.9).then_some(0.001);
        return Err(guessing(message, best.into_iter().chain(finer).map(|unit| one_flag("time-unit", unit))));
    } else if let Some(best) = best.filter(|&best| best > unit && filled(best) > 0.9 && filled(unit) < 0.55) {
        let topic =
            format!("at {unit} s a tick, events stop long before their sessions end; at {best} s they fill them");
        summary.warn_of(&topic, name.into());
    }
    Ok(())
}

/// The events of every session, as a table with the sessions' details for further columns.
pub fn table(source: &Source, text: &str, options: &ReadOptions, summary: &mut Summary) -> Result<Table> {
    let (name, order) = (&source.name, options.date_order);
    let mut arrays: Vec<_> =
        options.medpc.iter().flat_map(|list| list.split(',')).map(|array| array.trim().to_uppercase()).collect();
    // On one tick, a reward comes after its choice.
    arrays.sort_by_key(|array| options.rewards.iter().any(|reward| reward.eq_ignore_ascii_case(array)));
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(["time", "event", "subject", "session", "group"].iter().chain(&DETAILS))?;
    let (mut lines, mut spans) = (vec![1], Vec::new());
    for (number, session) in (1..).zip(sessions(name, text)?) {
        let entries = entries(name, &session, &arrays, options)?;
        let (start, end) = (session.moment("Start", order), session.moment("End", order));
        let length = start.zip(end).map(|(start, end)| end - start).filter(|&length| length > 0.0);
        let last = entries.iter().map(|entry| entry.ticks).fold(0.0, f64::max);
        spans.extend(length.map(|length| (session.line, last, length)));
        if length.is_none() && options.time_unit.is_none() {
            summary.warn("a Med-PC header gives no length, so ticks count as seconds; see --time-unit".into());
        }
        // Med-PC writes 0 where nothing was typed.
        let typed = |detail| Some(session.detail(detail)).filter(|value| !matches!(*value, "" | "0"));
        let subject =
            typed("Subject").map_or_else(|| format!("{}-box{}", source.stem(), session.detail("Box")), Into::into);
        let start = start.and_then(|seconds| jiff::Timestamp::from_second(seconds as i64).ok());
        let label = start.map_or_else(|| format!("{number}"), |start| start.strftime("%F %T").to_string());
        let details = DETAILS.map(|detail| session.detail(detail));
        for Entry { ticks, code, line } in &entries {
            let cells = [&ticks.to_string(), code, &subject, &label, typed("Group").unwrap_or("")];
            writer.write_record(cells.iter().chain(&details))?;
            lines.push(*line);
        }
        let values: usize = arrays.iter().map(|array| session.arrays[array.as_str()].len()).sum();
        summary.drop_rows("padding in Med-PC arrays", values - entries.len());
    }
    check_unit(name, &spans, options.time_unit, summary)?;
    let format = Format { decimal: Some(Decimal::Point), ..Format::new(options) };
    Ok(Table { lines, ..Table::separated(name, String::from_utf8(writer.into_inner()?)?, b',', &format) })
}
