//! Finds a table's separator and its header row.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use csv::{Reader, ReaderBuilder, StringRecord};

use super::number::parse_either;
use super::{Column, header_key};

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
    [b'\t', b';', b'|', b',', b' ']
        .into_iter()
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
