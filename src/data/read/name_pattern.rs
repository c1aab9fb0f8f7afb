//! `--name`: columns taken from a file's path.

use std::path::Path;

use anyhow::Result;
use regex_lite::Regex;

use super::text::keys::header_key;
use crate::{bad_input, refuse};

pub struct NamePattern {
    columns: Vec<String>,
    /// The first takes only digits as a session, so that `{subject}s{session}` splits `mouse1s2` at its last s. It is
    /// the only one where nothing but those digits tells where a column ends.
    readings: Vec<Regex>,
}

/// Whether the rest of a pattern begins with the session.
fn is_session(rest: &str) -> bool {
    rest.split_once('}').is_some_and(|(first, _)| first.eq_ignore_ascii_case("{session"))
}

impl NamePattern {
    pub fn new(pattern: &str) -> Result<Self> {
        let mut columns: Vec<String> = Vec::new();
        let mut readings = [(); 2].map(|()| String::from("(?i)(?:^|/)"));
        let (mut rest, mut needs_digits) = (pattern, false);
        while let Some(letter) = rest.chars().next() {
            let (length, piece) = match (letter, rest.find('}')) {
                ('{', Some(end)) if end > 1 && !rest[1..end].contains('{') => {
                    let column = &rest[1..end];
                    if columns.iter().any(|other| header_key(other) == header_key(column)) {
                        refuse!("--name '{pattern}' has {{{column}}} twice. Write * for one of them");
                    }
                    let next = rest[end + 1..].trim_start_matches('?');
                    let is_open = next.starts_with('*') || (next.starts_with('{') && header_key(column) == "subject");
                    if is_open && !is_session(rest) && !is_session(next) {
                        refuse!(
                            "--name '{pattern}' does not say where {{{column}}} ends: in s1_a, that could be after s, \
                             s1 or s1_a. Write what follows it, as in '{{{column}}}_*', or nothing if it ends the name"
                        );
                    }
                    needs_digits |= is_open;
                    columns.push(column.into());
                    (end + 1, "([^/]+?)".into())
                }
                ('{' | '}', _) => {
                    refuse!("--name '{pattern}' has a stray brace. Write it like '{{subject}}_s{{session}}_*'")
                }
                ('*', _) => (1, "[^/]*?".into()),
                ('?', _) => (1, "[^/]".into()),
                _ => (letter.len_utf8(), regex_lite::escape(&letter.to_string())),
            };
            readings[0] += if is_session(rest) { r"(\d+)" } else { &piece };
            readings[1] += &piece;
            rest = &rest[length..];
        }
        let readings = readings.into_iter().take(if needs_digits { 1 } else { 2 }).map(|reading| {
            Regex::new(&(reading + "$")).map_err(|error| bad_input!("--name '{pattern}': {error}. Shorten it"))
        });
        Ok(Self { columns, readings: readings.collect::<Result<_>>()? })
    }

    /// Each column's value, if the end of `path` matches with or without its extension.
    pub fn fields(&self, path: &str) -> Option<Vec<(String, String)>> {
        let whole = std::path::absolute(path).unwrap_or_else(|_| Path::new(path).into());
        let has_extension = whole
            .extension()
            .and_then(|extension| extension.to_str())
            .is_some_and(|extension| extension.len() <= 4 && extension.bytes().all(|byte| byte.is_ascii_alphabetic()));
        let bare = if has_extension { whole.with_extension("") } else { whole.clone() };
        [bare, whole].iter().find_map(|path| {
            let path = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
            let found = self.readings.iter().find_map(|reading| reading.captures(&path))?;
            let values = found.iter().skip(1).flatten().map(|value| value.as_str().trim().to_owned());
            Some(self.columns.iter().cloned().zip(values).collect())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_split_where_a_person_would_split_them() {
        for (pattern, path, expected) in [
            ("{subject}s{session}.csv", "a/mouse1s2.CSV", Some("mouse1 2")),
            ("{subject}_{session}", "r_01_12.csv", Some("r_01 12")),
            ("{subject}_{session}", "r01_pre.csv", Some("r01 pre")),
            ("{group}_{subject}_Bandit*", "KO_005_17_Bandit80_1.csv", Some("KO 005_17")),
            ("{subject}/day{session}", "lab/r(1)/day3.txt", Some("r(1) 3")),
            ("{subject}_s{session}", "r01_s2/notes.txt", None),
            ("{subject}_s{session}*", "r01_s12b.csv", Some("r01 12")),
            ("{subject}_{session}*", "r01_pre.csv", None),
            ("{subject}{session}", "ann12.csv", Some("ann 12")),
            ("{subject}{session}", "annpre.csv", None),
            ("{group}{subject}?", "K01a.csv", Some("K 01")),
        ] {
            let fields = NamePattern::new(pattern).unwrap().fields(path);
            let values = fields.map(|fields| fields.into_iter().map(|(_, value)| value).collect::<Vec<_>>().join(" "));
            assert_eq!(values.as_deref(), expected, "{pattern} on {path}");
        }
    }
}
