//! The data's behaviour beside that of the fitted models.

use super::Table;
use super::doubt::Doubt;
use super::page::Block;
use super::plot::{Axis, BLACK, Figure, GREY, PAGE_WIDTH, Panel, Pen, Scale, Shape};
use super::report::{MOST_STRATA, numbered};
use super::table::by_cells;
use super::text::{list, printable};
use crate::jobs::study::BehaviourCheck;
use crate::row;
use crate::stats::behaviour::{LAGS, Measure};

const DATA: Pen = Pen { shape: Shape::Cross, width: 2.0, ..BLACK };

/// A panel's title, its axes' labels, and where a measure lies along the first.
type Kind = (&'static str, &'static str, &'static str, fn(Measure) -> Option<f64>);

const KINDS: [Kind; 4] = [
    ("After an outcome", "", "share of choices", |measure| match measure {
        Measure::WinStay | Measure::Stay => Some(0.0),
        Measure::LoseShift => Some(1.0),
        _ => None,
    }),
    ("Past choices", "trials back", "weight", |measure| {
        if let Measure::Choice(lag) = measure { Some(lag as f64 - 1.0) } else { None }
    }),
    ("Past rewards", "trials back", "weight", |measure| {
        if let Measure::Reward(lag) = measure { Some(lag as f64 - 1.0) } else { None }
    }),
    ("Around a reversal", "trials from the reversal", "P(choose the newly best)", |measure| {
        if let Measure::Reversal(trial) = measure { Some(trial as f64) } else { None }
    }),
];

/// A group, at one value of each `--by` column.
pub struct Place<'a> {
    pub group: &'a str,
    pub by: &'a [(String, String)],
    pub label: String,
    /// The group's best model.
    pub leader: Option<&'a str>,
}

/// What `fit` and `sample` alike know of behaviour.
pub struct Behaviours<'a> {
    pub checks: &'a [BehaviourCheck],
    pub strata: Vec<Place<'a>>,
    /// The best model over all subjects, and whether it did the task by itself.
    pub leader: Option<&'a str>,
    pub runs_free: bool,
}

impl Behaviours<'_> {
    /// `behaviour.csv`, with any `--by` columns after `group`.
    pub fn table(&self) -> Table {
        let by = Vec::from_iter(self.strata.iter().take(1).flat_map(|place| place.by).map(|(column, _)| &**column));
        let columns = ["model", "measure", "observed", "predicted", "low", "high"];
        let mut table = Table::split_by(&["group"], by.clone(), columns);
        for each in self.checks {
            let (place, [low, high]) = (&self.strata[each.stratum], each.band);
            let rest = row![&each.model, each.measure.name(), each.observed, each.predicted, low, high];
            table.push([row![place.group], by_cells(place.by, &by), rest].concat());
        }
        table
    }

    fn manner(&self) -> &'static str {
        if self.runs_free { "Doing the task by itself" } else { "Responding to each subject's own history" }
    }

    pub fn sentence(&self) -> Option<String> {
        let (how, leader) = (self.manner(), self.leader?);
        let own = || self.checks.iter().filter(|check| check.model == leader);
        let mut missed: Vec<_> = own().filter(|check| check.is_misfit()).map(|check| check.measure).collect();
        missed.sort();
        missed.dedup();
        let names: Vec<String> = missed.iter().map(|measure| measure.name()).collect();
        own().next().map(|_| match names[..] {
            [] => format!("{how}, {leader} gives every measure of behaviour within its band."),
            _ => format!("{how}, {leader} misses the data's {}.", list(&names, 4)),
        })
    }

    /// The measures that their group's leader does not reproduce.
    pub fn doubt(&self) -> Doubt {
        let case = |check: &BehaviourCheck| {
            let (Place { label, leader, .. }, [low, high]) = (&self.strata[check.stratum], check.band);
            let (measure, BehaviourCheck { model, observed, predicted, .. }) = (check.measure.name(), check);
            (check.is_misfit() && *leader == Some(model)).then(|| {
                format!(
                    "{label}: {measure} is {observed:.2}, and {model} gives {predicted:.2} ({low:.2} to {high:.2})."
                )
            })
        };
        Doubt {
            title: "The best model does not behave as the subjects did",
            meaning: "It misses these measures. A missing habit shows in win-stay, lose-shift and the weights of past \
                choices: try --free stickiness, or a model that treats wins and losses apart.",
            cases: self.checks.iter().filter_map(case).collect(),
            file: "behaviour.csv",
        }
    }

    pub fn blocks(&self, models: &[(&str, Pen)]) -> Vec<Block> {
        let of_stratum = |checks: &[BehaviourCheck]| {
            let (index, has) =
                (checks[0].stratum, |kind: &&Kind| checks.iter().any(|check| kind.3(check.measure).is_some()));
            let kinds: Vec<&Kind> = KINDS.iter().filter(has).collect();
            let (columns, label) = (if kinds.len() == 3 { 3 } else { 2 }, printable(&self.strata[index].label));
            let mut figure = Figure::new(&format!("Behaviour of {label}"), columns);
            figure.key_point("data", DATA);
            models.iter().for_each(|&(name, pen)| figure.key_point(name, pen));
            let size = [PAGE_WIDTH / columns as f64, 220.0];
            kinds.into_iter().for_each(|kind| figure.push(panel(kind, checks, models, size)));
            Block::figure(&numbered("behaviour", index), &format!("Behaviour of {label}."), &figure)
        };
        let strata = self.checks.chunk_by(|one, next| one.stratum == next.stratum).take(MOST_STRATA);
        let figures = Block::folded(strata.map(of_stratum).collect(), 3, "The other groups");
        let introduction = format!(
            "{}, each fitted model gives these measures. If it is right, the data lie within all of its bands in 95% of \
             studies. Win-stay is the share of wins after which the choice is repeated, and lose-shift the share of \
             losses after which it is not. The weight of a past choice is what it adds to the chance of the same choice \
             now, and that of a past reward is how much more it adds after a win than after a loss. The numbers are in \
             behaviour.csv.",
            self.manner()
        );
        (!figures.is_empty()).then_some(Block::Paragraph(introduction)).into_iter().chain(figures).collect()
    }
}

fn panel(
    &(title, x_label, y_label, place): &Kind,
    checks: &[BehaviourCheck],
    models: &[(&str, Pen)],
    size: [f64; 2],
) -> Panel {
    let of_model = |name: &str| {
        Vec::from_iter(
            checks.iter().filter(|check| check.model == name).filter_map(|check| Some((place(check.measure)?, check))),
        )
    };
    let all: Vec<_> = models.iter().map(|(name, _)| of_model(name)).collect();
    let own = all.iter().max_by_key(|own| own.len()).cloned().unwrap_or_default();
    let is_curve = own.iter().any(|(_, check)| matches!(check.measure, Measure::Reversal(_)));
    let is_share = own.iter().all(|(_, check)| check.measure.is_share());
    let x = match (is_curve, is_share) {
        (true, _) => Axis::spanning(x_label, Scale::Linear, own.iter().map(|point| point.0)),
        (_, true) if own.iter().any(|(_, check)| check.measure == Measure::Stay) => Axis::categories("", &["stay"]),
        (_, true) => Axis::categories("", &["win-stay", "lose-shift"]),
        _ => Axis::categories(x_label, &Vec::from_iter((1..=LAGS).map(|lag| lag.to_string()))),
    };
    let values =
        all.iter().flatten().flat_map(|(_, check)| [check.observed, check.band[0].max(-1.0), check.band[1].min(1.0)]);
    let y = Axis::spanning(y_label, Scale::Linear, values.chain([0.0, f64::from(is_share)]));
    let mut panel = Panel::new(title, x, y, size);
    match (is_curve, is_share) {
        (true, _) => panel.vertical(-0.5, GREY.width(1.0)),
        (_, false) => panel.horizontal(0.0, GREY.width(0.5)),
        _ => {}
    }
    // Side by side, with the data on the left.
    let shift =
        |turn: usize| if is_curve { 0.0 } else { 0.7 * ((turn as f64 + 0.5) / (models.len() + 1) as f64 - 0.5) };
    for (turn, (points, &(_, pen))) in all.iter().zip(models).enumerate() {
        let predicted = points.iter().map(|(x, check)| (x + shift(turn + 1), check.predicted));
        if is_curve {
            panel.band(&Vec::from_iter(points.iter().map(|(x, check)| (*x, check.band[0], check.band[1]))), pen);
            panel.line(predicted, pen);
        } else {
            panel.segments(points.iter().map(|(x, check)| check.band.map(|end| (x + shift(turn + 1), end))), pen);
            panel.points(predicted, pen);
        }
    }
    panel.points(own.iter().map(|(x, check)| (x + shift(0), check.observed)), DATA);
    panel
}
