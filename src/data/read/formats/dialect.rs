//! Finds a table's separator and its header row, and deals with its quotes.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use csv::{Reader, ReaderBuilder, StringRecord};

use crate::data::original_text;
use crate::data::read::columns::Column;
use crate::data::read::text::keys::header_key;
use crate::data::read::text::number::parse_either;

const SAMPLE_ROWS: usize = 200;
const SAMPLE_BYTES: usize = 1 << 20;

pub fn reader(text: &[u8], separator: u8) -> Reader<&[u8]> {
    ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text)
}

/// The first rows, each with the offset of its end.
pub fn sample(text: &str, separator: u8) -> Vec<(StringRecord, usize)> {
    let mut reader = reader(&text.as_bytes()[..text.len().min(SAMPLE_BYTES)], separator);
    let mut rows = Vec::new();
    let mut record = StringRecord::new();
    while rows.len() < SAMPLE_ROWS && reader.read_record(&mut record).unwrap_or(false) {
        rows.push((record.clone(), reader.position().byte() as usize));
    }
    rows
}

/// The separator that gives most rows the same width. Commas lose ties, since they may be decimal marks, and spaces
/// must win clearly, since they may be padding.
pub fn separator(text: &str) -> u8 {
    let start = String::from_utf8_lossy(&text.as_bytes()[..text.len().min(SAMPLE_BYTES)]);
    let head = start.lines().take(SAMPLE_ROWS).collect::<Vec<_>>().join("\n");
    let agreement = |separator| {
        let mut widths = HashMap::new();
        let text = if separator == b' ' { &single_spaced(&head) } else { &head };
        for (record, _) in sample(text, separator).iter().filter(|(record, _)| record.len() > 1) {
            *widths.entry(record.len()).or_insert(0) += 1;
        }
        widths.into_values().max().unwrap_or(0) * if separator == b' ' { 1 } else { 3 }
    };
    b"\t;|, "
        .iter()
        .copied()
        .filter(|&separator| head.contains(char::from(separator)))
        .min_by_key(|&separator| Reverse(agreement(separator)))
        .unwrap_or(b',')
}

pub fn single_spaced(text: &str) -> String {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
}

/// The first of the rows with most known column names, or failing that with most words. Titles and export details
/// have fewer, and so have the data.
pub fn header_row(sample: &[(StringRecord, usize)], known: &[String]) -> Option<usize> {
    let (mut best, mut best_merit) = (None, (0, 0));
    for (index, (record, _)) in sample.iter().enumerate() {
        let words = || record.iter().map(str::trim).filter(|cell| !cell.is_empty() && parse_either(cell).is_none());
        let count = words().count();
        if best.is_some() && count <= best_merit.0 {
            continue;
        }
        let is_known =
            |key: &String| known.contains(key) || Column::ALL.iter().any(|role| role.closeness(key).is_some());
        let names = words().map(header_key).filter(is_known).collect::<HashSet<_>>().len();
        let merit = (if names >= 2 { names } else { 0 }, count);
        if best.is_none() || merit > best_merit {
            (best, best_merit) = (Some(index), merit);
        }
    }
    best
}

#[inline]
pub fn clean(cell: &str) -> &str {
    let is_plain = |end: Option<&u8>| end.is_none_or(u8::is_ascii_alphanumeric);
    if is_plain(cell.as_bytes().first()) && is_plain(cell.as_bytes().last()) { cell } else { unwrapped(cell) }
}

fn unwrapped(cell: &str) -> &str {
    let cell = cell.trim();
    // The CSV reader leaves the quotes on a cell that is padded before them.
    original_text(cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).map_or(cell, str::trim))
}

/// Text as a cell on one line.
pub fn in_quotes(text: &str) -> String {
    format!("\"{}\"", text.replace(['\r', '\n'], " ").replace('"', "\"\""))
}

/// Whether each row starts with a name of its own that has no header, as R writes them.
pub fn has_row_names(header: &StringRecord, rows: &[(StringRecord, usize)], separator: u8, is_quoted: bool) -> bool {
    // The sample may end within its last row.
    let rows = &rows[..rows.len() - usize::from(rows.len() > 20)];
    let distinct = |column| rows.iter().filter_map(|(row, _)| row.get(column)).collect::<HashSet<_>>().len();
    let is_wider = rows.iter().all(|(row, _)| row.len() == header.len() + 1)
        && rows.iter().any(|(row, _)| !row[header.len()].trim().is_empty());
    // Bare numbers may instead be trials or times, in rows with a last cell too many or a decimal comma.
    let counts_up = [Column::Trial, Column::Time].iter().any(|role| role.closeness(&header_key(&header[0])).is_some());
    let are_row_numbers = rows.iter().all(|(row, _)| row[0].parse::<usize>().is_ok())
        && (!counts_up || 2 * distinct(1) > rows.len())
        && (separator != b',' || (rows.len() >= 10 && header.len() > 1));
    let are_names = is_quoted && rows.iter().all(|(row, _)| !row[0].contains('"'));
    is_wider && distinct(0) == rows.len() && (are_names || are_row_numbers)
}

/// Whether a quoted cell has a quotation mark inside it that is not doubled.
pub fn has_bare_quote(row: &[u8], separator: u8) -> bool {
    let (mut is_inside, mut is_at_start, mut bytes) = (false, true, row.iter().copied().peekable());
    while let Some(byte) = bytes.next() {
        if byte == b'"' && !is_inside {
            is_inside = is_at_start;
        } else if byte == b'"' && bytes.next_if_eq(&b'"').is_none() {
            while bytes.next_if(|&next| next == b' ' && next != separator).is_some() {}
            if bytes.peek().is_some_and(|&next| next != separator) {
                return true;
            }
            is_inside = false;
        }
        is_at_start = byte == separator;
    }
    false
}
