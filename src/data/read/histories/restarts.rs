//! Trial numbers that start again within a session, as they do where several people or blocks were taken for one.

use anyhow::Result;

use super::trials::{Trial, most_uses};
use crate::data::read::columns::Column;
use crate::data::read::formats::table::Table;
use crate::data::read::mapping::field::{Content, Field};
use crate::data::read::mapping::layout::Layout;
use crate::data::read::refusal::{column_flag, guessing, one_flag};
use crate::data::read::summary::Summary;
use crate::data::read::text::keys::mentions;
use crate::data::read::text::wording::quoted;

/// Refuses them, and names any unused column that changes as they do. Where times give the order and no column
/// changes, it only warns.
pub fn check_restarts(
    trials: &[Trial],
    subject: &str,
    table: &Table,
    layout: &Layout,
    summary: &mut Summary,
) -> Result<()> {
    let most_pieces = (2 * most_uses(trials)).min(trials.len() / 2).max(2);
    let restart = trials.array_windows().find(|[one, next]| next.number < one.number).map_or(0, |[_, next]| next.row);
    // Each column's last value, and the trials at which it took a new one.
    let mut columns = vec![(String::new(), Vec::new()); table.header.len()];
    let (mut rows, mut count, mut line) = (table.rows(), 0, 0);
    for (index, trial) in trials.iter().enumerate() {
        while count + 1 < trial.row && rows.next_row()?.is_some() {
            count += 1;
        }
        let Some(row) = rows.next_row()? else { break };
        count += 1;
        line = if count == restart { row.line } else { line };
        for (column, (last, starts)) in columns.iter_mut().enumerate() {
            if starts.len() <= most_pieces && (index == 0 || last != row.text(column)) {
                *last = row.text(column).into();
                starts.push(index);
            }
        }
    }
    let explains = |column: &usize| {
        let starts = &columns[*column].1;
        let ends = starts.iter().skip(1).copied().chain([trials.len()]);
        starts.len() <= most_pieces && starts.iter().zip(ends).all(|(&start, end)| most_uses(&trials[start..end]) <= 1)
    };
    let mut causes: Vec<_> =
        (0..columns.len()).filter(|&column| !table.header[column].is_empty()).filter(explains).collect();
    // A model that reads the column knows of the change.
    if layout.variables.iter().any(|(content, field)| {
        !matches!(content, Content::Chance { .. }) && causes.iter().any(|&column| *field == Field::Cell(column))
    }) {
        return Ok(());
    }
    let used = layout.cells();
    causes.retain(|column| !used.contains(column));
    causes
        .sort_by_key(|&column| (!mentions(&table.header[column], &["id", "block", "result"]), columns[column].1.len()));

    let cause = format!("{}, line {line}: the trial numbers of {} start again", table.name, quoted(subject));
    let Some(header) = causes.first().map(|&column| &table.header[column]) else {
        if layout.role(Column::Time).is_some() {
            summary.warn_of("trial numbers start again within a session, which follows its times", subject.into());
            return Ok(());
        }
        crate::refuse!(
            "{cause}, and no column tells why. Add a subject, session or block column or, if the rows are in the right \
             order, pass --column trial=none"
        );
    };
    let roles = [Column::Subject, Column::Session].into_iter().filter(|&role| layout.role(role).is_none());
    let resets = layout.reset_on.is_none().then(|| one_flag("reset-on", header));
    Err(guessing(
        format_args!(
            "{cause} where the unused column {} changes. Say whether it is the subject, the session or a block, or \
             pass --column trial=none",
            causes.iter().take(3).map(|&column| quoted(&table.header[column])).collect::<Vec<_>>().join(" or ")
        ),
        roles.map(|role| column_flag(role, header)).chain(resets),
    ))
}
