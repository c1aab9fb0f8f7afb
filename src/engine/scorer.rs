//! What the engine is asked, and the one interface through which either kind of model answers.

use anyhow::Result;

use super::files::FileScorer;
use super::tuned::TunedScorer;
use super::{Case, Cross, Engine, Explanation, Folded, Precision};
use crate::model::{Form, Spec, Vector};

#[derive(Clone)]
pub struct Point<'a> {
    pub case: &'a Case,
    pub spec: &'a Spec,
    pub vector: Vector,
    /// Whether the rule finds its own free parameters, starting from the vector's.
    pub solve: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Score {
    pub loglik: f64,
    /// The point's vector, with what was solved.
    pub vector: Vector,
    pub converged: bool,
}

/// Some vectors of one subject, one after another.
pub type List<'a> = (&'a Case, Vec<f64>);

/// No answer may depend on what else is asked with it.
pub(super) trait Scorer: Sync {
    fn score(&self, engine: &Engine, points: &[&Point], precision: Precision) -> Result<Vec<Score>>;

    fn score_lists(&self, engine: &Engine, spec: &Spec, lists: &[List], precision: Precision) -> Result<Vec<Vec<f64>>>;

    fn cross(&self, engine: &Engine, cross: &Cross, precision: Precision) -> Result<Folded>;

    fn explain<'a>(&self, case: &'a Case, spec: &Spec, vector: &Vector, wanted: Wanted) -> Explanation<'a>;
}

/// What an explanation may leave out.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub solution: bool,
    pub values: bool,
}

const SCORERS: [&dyn Scorer; 2] = [&TunedScorer, &FileScorer];

fn kind(spec: &Spec) -> usize {
    match spec.model.form {
        Form::Tuned(_) => 0,
        Form::File(_) => 1,
    }
}

impl Engine {
    /// Scores points of any subjects and models. Points of one subject should be next to each other.
    pub fn score(&self, points: &[Point], precision: Precision) -> Result<Vec<Score>> {
        let mut kinds = Vec::new();
        for (own, scorer) in SCORERS.into_iter().enumerate() {
            let own = Vec::from_iter(points.iter().filter(|point| kind(point.spec) == own));
            let scores = self.or_on_cpu(|engine| scorer.score(engine, &own, precision))?;
            if own.len() == points.len() {
                return Ok(scores);
            }
            kinds.push(scores.into_iter());
        }
        Ok(points.iter().filter_map(|point| kinds[kind(point.spec)].next()).collect())
    }

    /// The log-likelihoods of vectors that keep the spec's fixed values. It is for a caller that asks for so few at a
    /// time that points would cost as much again.
    pub fn score_lists(&self, spec: &Spec, lists: &[List], precision: Precision) -> Result<Vec<Vec<f64>>> {
        self.or_on_cpu(|engine| SCORERS[kind(spec)].score_lists(engine, spec, lists, precision))
    }

    /// Scores a block. No trace is interpolated, since a grid repeats each value many times.
    pub fn cross(&self, cross: &Cross, precision: Precision) -> Result<Folded> {
        self.or_on_cpu(|engine| SCORERS[kind(cross.spec)].cross(engine, cross, precision))
    }
}

impl<'a> Explanation<'a> {
    /// Without approximation. With `solve`, a tuned rule's free parameters are first moved to their best values.
    pub fn new(case: &'a Case, spec: &Spec, vector: &Vector, solve: bool) -> Self {
        SCORERS[kind(spec)].explain(case, spec, vector, Wanted { solution: solve, values: false })
    }

    /// As [`Explanation::new`], with a model file's states and named values too.
    pub fn with_values(case: &'a Case, spec: &Spec, vector: &Vector) -> Self {
        SCORERS[kind(spec)].explain(case, spec, vector, Wanted { solution: false, values: true })
    }
}
