//! `--subject-table`: what is known of each subject beside its rows.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;

use super::layout::candidates;
use super::summary::{listed, quoted};
use super::table::Format;
use super::time::Stamp;
use super::{Column, Input, ReadOptions, Row, Table, files, header_key};

pub struct SubjectTable {
    pub input: Input,
    pub gives_groups: bool,
    pub gives_phases: bool,
    header: Vec<String>,
    listings: HashMap<String, Listing>,
}

pub struct Listing {
    /// The file and line, for messages.
    pub place: String,
    pub group: String,
    pub phase2_session: Option<String>,
    /// Seconds into that session, or a date.
    pub phase2_time: Option<Stamp>,
    pub target: String,
    pub cells: Vec<String>,
}

impl SubjectTable {
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        let (name, bytes) = match &options.subject_table_in_memory {
            Some(file) => (file.name.clone(), file.bytes.to_vec()),
            None => (path.display().to_string(), files::read_bytes(path)?),
        };
        let known = ["phase2session", "phase2time", "target"].map(String::from).to_vec();
        let table = Table::single(&name, &bytes, &Format { known, ..Format::new(options) })?;
        let subject = match candidates(&table, Column::Subject, &[])[..] {
            [column] => column,
            _ => table.require("subject")?,
        };
        let group = candidates(&table, Column::Group, &[]).first().copied();
        let (session, time) = (table.column("phase2_session")?, table.column("phase2_time")?);
        let target = table.column("target")?;

        let mut listings = HashMap::new();
        let mut rows = table.rows();
        while let Some(row) = rows.next_row()? {
            let given = |column: Option<usize>| column.filter(|&column| !row.is_missing(column));
            let text = |column| given(column).map(|column| row.text(column).to_owned());
            let listing = Listing {
                place: format!("{}, line {}", table.name, row.line),
                group: text(group).unwrap_or_default(),
                phase2_session: text(session),
                phase2_time: given(time).map(|column| moment(&row, column)).transpose()?,
                target: text(target).unwrap_or_default(),
                cells: (0..table.header.len()).map(|column| row.text(column).into()).collect(),
            };
            if listing.group.contains(char::REPLACEMENT_CHARACTER) {
                return Err(row.error("the group is not UTF-8. Save the file as CSV UTF-8"));
            }
            if listings.insert(row.text(subject).to_owned(), listing).is_some() {
                return Err(row.cell_error(subject, "is listed twice. Keep one row a subject"));
            }
        }
        Ok(Self {
            input: Input::new(&name, &bytes),
            gives_groups: group.is_some(),
            gives_phases: session.is_some() || time.is_some(),
            header: table.header.iter().map(|name| header_key(name)).collect(),
            listings,
        })
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.header.iter().position(|key| *key == header_key(name))
    }

    /// The listing of the subject on `row`.
    pub fn listing(&self, subject: &str, row: &Row) -> Result<&Listing> {
        self.listings.get(subject).ok_or_else(|| {
            let mut names: Vec<_> = self.listings.keys().map(|name| quoted(name)).collect();
            names.sort();
            row.error(format_args!(
                "subject {} is not in {}, which lists {}. Add it in the same spelling, or choose subjects with --subject",
                quoted(subject),
                self.input.path,
                listed(names, 8)
            ))
        })
    }
}

fn moment(row: &Row, column: usize) -> Result<Stamp> {
    let stamp = match row.try_number(column)? {
        Some(seconds) => Some(Stamp::Clock(seconds)),
        None => row.try_stamp(column)?,
    };
    stamp.ok_or_else(|| row.cell_error(column, "is not a time. Write seconds into the session, or a date with a time"))
}
