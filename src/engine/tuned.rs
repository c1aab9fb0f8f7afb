//! Scores the hand-tuned models, and scores again with more precision what might miss the tolerance.

use anyhow::Result;

use super::scorer::{List, Scorer, Wanted};
use super::tile::Filtering;
use super::{Case, Cross, Engine, Explanation, Folded, Point, Precision, Score};
use crate::model::{Resolution, Spec, Vector};

pub(super) struct TunedScorer;

impl Scorer for TunedScorer {
    fn score(&self, engine: &Engine, points: &[&Point], precision: Precision) -> Result<Vec<Score>> {
        let mut scores = engine.score_in_tiles(points, precision)?;
        let Some((precise, finer)) = engine.more_precise(precision) else { return Ok(scores) };
        let imprecise = engine.imprecise(points, &scores, precision);
        if !imprecise.is_empty() {
            engine.note_f64();
            let again = self.score(&precise, &Vec::from_iter(imprecise.iter().map(|&index| points[index])), finer)?;
            imprecise.into_iter().zip(again).for_each(|(index, score)| scores[index] = score);
        }
        Ok(scores)
    }

    fn score_lists(&self, engine: &Engine, spec: &Spec, lists: &[List], precision: Precision) -> Result<Vec<Vec<f64>>> {
        let width = spec.bounds.len();
        let points = lists.iter().flat_map(|&(case, ref own)| {
            own.chunks(width).map(move |vector| Point { case, spec, vector: Vector::from(vector), solve: false })
        });
        let mut scores = engine.score(&Vec::from_iter(points), precision)?.into_iter().map(|score| score.loglik);
        Ok(lists.iter().map(|(_, own)| scores.by_ref().take(own.len() / width).collect()).collect())
    }

    fn cross(&self, engine: &Engine, cross: &Cross, precision: Precision) -> Result<Folded> {
        engine.cross_in_a_tile(cross, precision)
    }

    fn explain<'a>(&self, case: &'a Case, spec: &Spec, vector: &Vector, wanted: Wanted) -> Explanation<'a> {
        let trace = |expert| {
            let filtering = Filtering::of(spec, expert, vector)?;
            filtering.expert.traces(&case.series, &[filtering.parameters()], Resolution::Exact).pop()
        };
        let experts = <[_; 2]>::from(rayon::join(|| trace(0), || trace(1))).into_iter().flatten().collect();
        Explanation::of_traces(case, spec, vector, wanted.solution, experts)
    }
}
