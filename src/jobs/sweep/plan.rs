//! A sweep as a list of pieces, each of which is a run of boxes of one subject's grid.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{KeptScores, Sweep, Swept};
use crate::bad_input;
use crate::data::Subject;
use crate::engine::{Case, Engine, Precision};
use crate::jobs::chunked::{Finishing, Plan, Size, Work, chunk_seconds};
use crate::math::log_sum_exp::LogSumExp;
use crate::model::file::library_text;
use crate::model::{Catalogue, Model, ModelText, Series, Spec, Variant};
use crate::sweep::{Chunks, Grid, Summary};

/// What the summaries of all pieces may take on the disk, unless that leaves a grid fewer than `FEWEST_PIECES`.
const MOST_SAVED_BYTES: usize = 1 << 30;
const FEWEST_PIECES: usize = 8;

#[derive(Serialize, Deserialize)]
pub struct SweepPlan {
    subjects: Vec<Subject>,
    variant: Variant,
    grids: Vec<SavedGrid>,
    /// By subject, then by model.
    cuts: Vec<Cut>,
}

#[derive(Serialize, Deserialize)]
struct SavedGrid {
    model: String,
    /// That of a user's own model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    /// Each parameter's name and bounds.
    parameters: Vec<(String, [f64; 2])>,
    axes: Vec<(usize, Vec<f64>)>,
}

/// How one grid of one subject is cut.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Cut {
    sides: Vec<usize>,
    boxes_per_piece: usize,
    pieces: Range<usize>,
}

impl Cut {
    pub fn boxes<'a>(&self, grid: &'a Grid) -> Chunks<'a> {
        Chunks::with_sides(grid, self.sides.clone())
    }

    pub fn boxes_of(&self, piece: usize, boxes: &Chunks) -> Range<usize> {
        let first = (piece - self.pieces.start) * self.boxes_per_piece;
        first..boxes.count().min(first + self.boxes_per_piece)
    }

    pub fn piece_of(&self, number: usize) -> usize {
        self.pieces.start + number / self.boxes_per_piece
    }
}

impl SweepPlan {
    pub(super) fn new(
        subjects: Vec<Subject>,
        variant: &Variant,
        grids: &[Grid],
        precision: Precision,
        keep_all: bool,
    ) -> (Self, Vec<Size>) {
        let all_series = || subjects.iter().map(|subject| Series::new(subject, variant));
        let seconds = |series: &Series, grid: &Grid| grid.seconds(series, precision.resolution);
        let total = all_series().map(|series| grids.iter().map(|grid| seconds(&series, grid)).sum::<f64>()).sum();
        let (mut cuts, mut sizes) = (Vec::new(), Vec::new());
        for series in all_series() {
            for grid in grids {
                let (seconds, bytes) = (seconds(&series, grid), Summary::cells(grid) * size_of::<LogSumExp>());
                let most = (MOST_SAVED_BYTES / (subjects.len() * grids.len()) / bytes.max(1)).max(FEWEST_PIECES);
                let wanted = ((seconds / chunk_seconds(total)).ceil() as usize).clamp(1, most);
                let boxes = Chunks::about(grid, &series, wanted, keep_all);
                let boxes_per_piece = boxes.count().div_ceil(wanted);
                let pieces = sizes.len()..sizes.len() + boxes.count().div_ceil(boxes_per_piece);
                let cut = Cut { sides: boxes.sides().into(), boxes_per_piece, pieces };
                sizes.extend(cut.pieces.clone().map(|piece| {
                    let points = boxes.points(cut.boxes_of(piece, &boxes));
                    let attached = if keep_all { points * size_of::<f64>() as u64 } else { 0 };
                    Size { seconds: seconds * points as f64 / grid.points() as f64, attached }
                }));
                cuts.push(cut);
            }
        }
        (Self { subjects, variant: variant.clone(), grids: grids.iter().map(SavedGrid::new).collect(), cuts }, sizes)
    }

    fn restore_grids(&self) -> Result<Vec<Grid>> {
        self.grids.iter().map(|grid| grid.restore(grid.model(self)?)).collect()
    }
}

/// Computes the pieces of a plan.
pub(super) struct Sweeper {
    /// The plan's, once they are needed.
    pub grids: OnceCell<Vec<Grid>>,
    pub precision: Precision,
    pub keep_all: bool,
    /// The latest subject, whose held traces its next piece may use again.
    pub latest: RefCell<Option<(usize, Case)>>,
}

impl Sweeper {
    pub fn summaries(&self, work: &Work<SweepPlan>, pieces: &[usize]) -> Result<Vec<Summary>> {
        let summary = |(done, &piece): (usize, &usize)| {
            self.summary(work, piece, &|share| (work.progress)((done as f64 + share) / pieces.len() as f64))
        };
        pieces.iter().enumerate().map(summary).collect()
    }

    fn summary(&self, work: &Work<SweepPlan>, piece: usize, progress: &dyn Fn(f64)) -> Result<Summary> {
        let plan = work.plan;
        let grids = match self.grids.get() {
            Some(grids) => grids,
            None => plan.restore_grids().map(|grids| self.grids.get_or_init(|| grids))?,
        };
        let pair = plan.cuts.partition_point(|cut| cut.pieces.end <= piece);
        let (subject, cut) = (pair / grids.len(), &plan.cuts[pair]);
        let mut latest = self.latest.borrow_mut();
        latest.take_if(|(latest, _)| *latest != subject);
        let (_, case) = latest.get_or_insert_with(|| (subject, Case::new(&plan.subjects[subject], &plan.variant)));

        let boxes = cut.boxes(&grids[pair % grids.len()]);
        let numbers = cut.boxes_of(piece, &boxes);
        let mut summary = Summary::empty_over(boxes.hull(numbers.clone()));
        let mut score_all = |kept: &mut dyn std::io::Write| {
            for (done, number) in numbers.clone().enumerate() {
                let (part, scores) = boxes.score(work.engine, case, number, self.precision, self.keep_all)?;
                summary.merge(&part);
                kept.write_all(bytemuck::cast_slice(&scores))?;
                progress((done + 1) as f64 / numbers.len() as f64);
            }
            Ok(())
        };
        if self.keep_all { work.attach(piece, score_all) } else { score_all(&mut std::io::sink()) }?;
        Ok(summary)
    }
}

impl Plan for SweepPlan {
    type Piece = Summary;
    type Output = Sweep;

    const IS_SELF_CONTAINED: bool = true;

    fn models(&self) -> Vec<&str> {
        self.grids.iter().map(|grid| &*grid.model).collect()
    }

    fn finish(&self, finishing: Finishing, mut pieces: impl Iterator<Item = Result<Summary>>) -> Result<Sweep> {
        let Finishing { run, attachments, monitor } = finishing;
        let grids = self.restore_grids()?;
        let mut summaries = Vec::new();
        for (cut, grid) in self.cuts.iter().zip(grids.iter().cycle()) {
            let mut summary = Summary::empty(grid);
            for piece in pieces.by_ref().take(cut.pieces.len()) {
                summary.merge(&piece?);
            }
            summaries.push(summary);
        }
        let (engine, exact) = (Engine::cpu(monitor.clone()), run.scoring().is_some_and(|scoring| scoring.exact));
        let swept = summaries.into_par_iter().enumerate().map(|(pair, summary)| {
            let case = Case::new(&self.subjects[pair / grids.len()], &self.variant);
            let grid = &grids[pair % grids.len()];
            let marginal = grid.marginal(&engine, &case, &summary, exact)?;
            Ok(Swept { best: grid.rescore(&engine, &case, &summary.best)?, marginal, summary })
        });
        let swept = swept.collect::<Result<_>>()?;
        let kept = attachments.map(|attachments| KeptScores { attachments, cuts: self.cuts.clone(), monitor });
        Ok(Sweep { run, subjects: self.subjects.clone(), grids, swept, kept })
    }
}

impl SavedGrid {
    fn new(grid: &Grid) -> Self {
        let axes = grid.axes.iter().map(|axis| (axis.slot, axis.values.clone())).collect();
        let names = grid.spec.model.parameters().map(|parameter| parameter.name.to_string());
        let (model, text) = (grid.spec.model.name.clone(), grid.spec.model.own_text().map(String::from));
        Self { model, text, parameters: names.zip(grid.spec.bounds.clone()).collect(), axes }
    }

    fn model(&self, SweepPlan { subjects, variant, grids, .. }: &SweepPlan) -> Result<Model> {
        let is_solved = |slot: usize| {
            self.parameters[slot].1[0] < self.parameters[slot].1[1] && self.axes.iter().all(|axis| axis.0 != slot)
        };
        // Where the first release solved the noise of beads, that model was least squares.
        let is_least_squares =
            self.model == "beads" && self.parameters[0].0 == "noise" && is_solved(0) && self.text.is_none();
        let text = if is_least_squares { library_text("beads-least-squares") } else { self.text.as_deref() };
        let others = grids.iter().filter_map(|grid| Some(ModelText::new(&grid.model, grid.text.as_deref()?)));
        let texts: Vec<_> = text.map(|text| ModelText::new(&self.model, text)).into_iter().chain(others).collect();
        let mentioned = self.parameters.iter().map(|(name, _)| (self.model.clone(), name.clone())).collect();
        let catalogue =
            Catalogue::new(grids.iter().map(|grid| grid.model.clone()).collect(), &texts, mentioned, variant)?;
        variant.form(&catalogue.find(&self.model, subjects)?, &subjects[0])
    }

    /// Parameters are found by name, since another version may have had them in another order, or fewer.
    fn restore(&self, model: Model) -> Result<Grid> {
        let changed = || {
            bad_input!(
                "this mbefit's {} has other parameters than the job began with. Finish it with the mbefit that began \
                 it, or delete its checkpoints and run it again.",
                self.model
            )
        };
        let slots = self.parameters.iter().map(|(name, _)| model.slot(name).ok_or_else(changed));
        let (slots, mut spec) = (slots.collect::<Result<Vec<_>>>()?, Spec::new(model));
        slots.iter().zip(&self.parameters).for_each(|(&slot, (_, bounds))| spec.bounds[slot] = *bounds);
        let axes = || self.axes.iter().map(|(slot, values)| (slots[*slot], values.clone()));
        let grid = Grid::in_order(&spec, axes().collect())?;
        // Saved summaries have their axes in the saved order.
        let is_same = grid.axes.iter().map(|axis| axis.slot).eq(axes().map(|(slot, _)| slot));
        if is_same && spec.searched_slots().iter().all(|slot| slots.contains(slot)) { Ok(grid) } else { Err(changed()) }
    }
}
