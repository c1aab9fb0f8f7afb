//! Each subject's estimates with their intervals, and the groups' medians.

use super::{group_label, sample};
use crate::jobs::study::{Interval, ModelInfo, ParameterByGroup, ParameterInfo, Study, SubjectFits};
use crate::output::Table;
use crate::output::fit::tables;
use crate::output::page::Block;
use crate::output::plot::{Axis, BLACK, Figure, PAGE_WIDTH, Panel, Pen, Shape};
use crate::output::text::significant;
use crate::row;

/// Up to this many subjects get a named row each; more are stacked within their group's row.
const MOST_NAMED: usize = 12;
const MOST_POINTS: usize = 300;

pub fn blocks(study: &Study, by_group: &[ParameterByGroup]) -> Vec<Block> {
    let rows = Rows::new(study);
    let mut blocks = Vec::new();
    for (index, model) in study.candidates().enumerate().filter(|(_, model)| model.free_parameters().count() > 0) {
        let medians: Vec<_> = by_group.iter().filter(|each| each.model == model.name).collect();
        let mut caption = format!(
            "Parameters of {}, with 95% profile intervals where they were computed. A dotted interval reaches a \
             bound. A hollow point is on a bound or flat, or its fit does not clearly beat a baseline.",
            model.name
        );
        if !rows.named {
            caption += " Each point is a subject; black marks the group's median and its 95% bootstrap interval.";
        }
        if rows.places.len() < study.subjects.len() {
            caption += &format!(" The points are the first of each group, {} in all.", rows.places.len());
        }
        let name = format!("parameters-{}-{}", index + 1, model.name);
        blocks.push(Block::figure(&name, &caption, &rows.figure(model, &medians)));
        blocks.extend((study.individuals().len() > 1).then(|| median_table(study, model, &medians)));
    }
    if rows.named {
        let hidden =
            |name: &str| name.starts_with("loglik_") || matches!(name, "n" | "aic" | "bic" | "group" | "status");
        let table =
            Block::table("From fits.csv. The intervals are in intervals.csv.", &tables::fits(study).without(hidden));
        blocks.extend(Block::folded(vec![table], 0, "The estimates as numbers"));
    }
    blocks
}

/// Where each subject lies on the vertical axis.
struct Rows<'a> {
    groups: Vec<&'a str>,
    named: bool,
    names: Vec<String>,
    /// A subject, the index of its group, and its position.
    places: Vec<(&'a SubjectFits, usize, f64)>,
}

impl<'a> Rows<'a> {
    fn new(study: &'a Study) -> Self {
        let subjects = sample(study, MOST_POINTS);
        let named = subjects.len() <= MOST_NAMED;
        let mut rows = Self { groups: Vec::new(), named, names: Vec::new(), places: Vec::new() };
        for (group, members) in subjects.chunk_by(|a, b| a.group == b.group).enumerate() {
            rows.groups.push(&members[0].group);
            for (rank, &member) in members.iter().enumerate() {
                let stacked = group as f64 - 0.42 + 0.64 * (rank as f64 + 0.5) / members.len() as f64;
                rows.places.push((member, group, if named { rows.places.len() as f64 } else { stacked }));
            }
        }
        rows.names = match named {
            true => subjects.iter().map(|subject| subject.title()).collect(),
            false => rows.groups.iter().map(|group| group_label(study, group).into()).collect(),
        };
        rows
    }

    fn figure(&self, model: &ModelInfo, medians: &[&ParameterByGroup]) -> Figure {
        let columns = model.free_parameters().count().clamp(2, 3);
        let mut figure = Figure::new(&format!("Parameters of {}", model.name), columns);
        if self.named && self.groups.len() > 1 {
            for (index, &group) in self.groups.iter().enumerate() {
                figure.key_point(if group.is_empty() { "no group" } else { group }, Pen::nth(index));
            }
        }
        let rows = self.names.len() as f64;
        let height = if self.named { (16.0 * rows).max(64.0) } else { (2.0 * self.places.len() as f64).min(220.0) };
        let size = [PAGE_WIDTH / columns as f64, 64.0 + height.max(if self.named { 0.0 } else { 44.0 * rows })];
        for (parameter, medians) in model.free_parameters().zip(medians) {
            figure.push(self.panel(model, parameter, medians, size));
        }
        figure
    }

    fn panel(&self, model: &ModelInfo, parameter: &ParameterInfo, medians: &ParameterByGroup, size: [f64; 2]) -> Panel {
        let name = &parameter.name;
        let estimate = |&(subject, group, y): &(&'a SubjectFits, usize, f64)| {
            let fit = subject.fit(&model.name)?;
            Some((fit, *fit.parameters.get(name)?, group, y))
        };
        let estimates: Vec<_> = self.places.iter().filter_map(estimate).collect();
        let [lowest, highest] = parameter.bounds.unwrap_or([f64::NEG_INFINITY, f64::INFINITY]);
        let ends = |each: &Interval| [each.low.unwrap_or(lowest), each.high.unwrap_or(highest)];
        let ends = estimates.iter().filter_map(|(fit, ..)| fit.interval(name)).flat_map(ends);
        let values = estimates.iter().map(|estimate| estimate.1).chain(ends);
        let title = if model.free_parameters().next() == Some(parameter) { &model.name } else { "" };
        let x = Axis::spanning(&parameter.label(), parameter.spacing.into(), values);
        let mut panel = Panel::new(title, x, Axis::categories("", &self.names).reversed(), size);
        for (fit, value, group, y) in estimates {
            let pen = Pen::nth(group).width(if self.named { 1.5 } else { 0.75 });
            let line = if self.named { pen } else { pen.faint() };
            let ends = fit.interval(name).into_iter().flat_map(|each| [(each.low, lowest), (each.high, highest)]);
            for (end, bound) in ends {
                panel.line([(value, y), (end.unwrap_or(bound), y)], if end.is_some() { line } else { line.dotted() });
            }
            let doubtful = fit.statuses.iter().any(|status| status.concerns(name) || status.is_about_baselines());
            panel.points([(value, y)], if doubtful { pen.hollow() } else { pen });
        }
        for median in medians.groups.iter().filter(|_| !self.named) {
            let Some(group) = self.groups.iter().position(|&group| group == median.group) else { continue };
            let y = group as f64 + 0.34;
            panel.segments(median.interval.map(|ends| ends.map(|end| (end, y))), BLACK.width(2.0));
            panel.points([(median.median, y)], BLACK.shape(Shape::Diamond));
        }
        panel
    }
}

/// A row for each parameter and a column for each group.
fn median_table(study: &Study, model: &ModelInfo, medians: &[&ParameterByGroup]) -> Block {
    let groups = study.groups();
    let labels = groups.iter().map(|group| group_label(study, group));
    let mut table = Table::new(["parameter"].into_iter().chain(labels).chain(["p"]));
    for (parameter, medians) in model.free_parameters().zip(medians) {
        let cell = |group: &&str| {
            let found = medians.groups.iter().find(|median| median.group == *group)?;
            let [low, high] = found.interval.unwrap_or_default().map(|end| significant(end, 4));
            let interval = if found.interval.is_some() { format!(" [{low}, {high}]") } else { String::new() };
            let mark = if 2 * found.flagged >= found.subjects { " †" } else { "" };
            Some(format!("{}{interval}{mark}", significant(found.median, 4)))
        };
        let cells = groups.iter().map(|group| cell(group).into()).collect();
        table.push([row![parameter.label()], cells, row![medians.p_value.map(|p| significant(p, 2))]].concat());
    }
    let mut caption = format!(
        "Medians of {}, with 95% bootstrap intervals for three subjects or more. † At least half of the estimates are \
         flat or on a bound.",
        model.name
    );
    if groups.len() > 1 {
        caption += " p is from a permutation test of all groups, and is not corrected for the number of tests.";
    }
    Block::table(&(caption + " The numbers are in groups.csv."), &table.without(|_| false))
}
