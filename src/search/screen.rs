//! Picks the candidates from which optimisers start.

use anyhow::Result;
use rayon::prelude::*;

use super::multistart::Multistart;
use super::plan::{Intake, Plan, Screening};
use crate::engine::{Engine, Point, Precision, Score};

/// Only the order of candidates matters, so the rule's solution may be out by this predicted gain.
const TOLERANCE: f64 = 5.0;
/// With this, the solution is Newton's first step. From 0 that is a linear regression, which takes no exponentials.
const ONE_STEP: f64 = 1e12;

/// Starts optimisers at the best of each search's candidates, which are a list for each of its `intakes`.
pub fn recruit<'a>(
    engine: &Engine,
    precision: Precision,
    searches: &mut [Multistart<'a>],
    mut lists: Vec<Vec<Point<'a>>>,
    intakes: fn(&Plan) -> &[Intake],
) -> Result<()> {
    let kinds = lists.len() / searches.len();
    let (plan, mut scores) = (|list: usize| &searches[list / kinds].plan, vec![Vec::new(); lists.len()]);
    let is_linearised = |list: usize| plan(list).screening == Screening::Shortlist { is_linearised: true };
    let has_shortlist = |list: usize| plan(list).screening != Screening::Once;
    // Scores the lists that are due, and leaves them empty.
    let score = |lists: &mut [Vec<Point>], is_due: &dyn Fn(usize) -> bool, tolerance, scores: &mut [Vec<Score>]| {
        let due = Vec::from_iter((0..lists.len()).filter(|&list| is_due(list)).map(|list| (list, lists[list].len())));
        let points = Vec::from_iter(due.iter().flat_map(|&(list, _)| std::mem::take(&mut lists[list])));
        let mut found = engine.score(&points, Precision { tolerance, ..precision })?.into_iter();
        due.into_iter().for_each(|(list, count)| scores[list] = found.by_ref().take(count).collect());
        anyhow::Ok(())
    };
    lists.par_iter_mut().enumerate().filter(|(list, _)| is_linearised(*list)).for_each(|(_, list)| {
        let Some(&Point { spec, .. }) = list.first() else { return };
        let (solved, origin) = (spec.tuned().rule_slots(), spec.origin());
        list.iter_mut().for_each(|point| point.vector[solved.clone()].copy_from_slice(&origin[solved.clone()]));
    });
    score(&mut lists, &is_linearised, ONE_STEP, &mut scores)?;
    score(&mut lists, &|list| !is_linearised(list), TOLERANCE, &mut scores)?;

    lists.par_iter_mut().enumerate().filter(|(list, _)| has_shortlist(*list)).for_each(|(list, points)| {
        *points = searches[list / kinds].shortlist(&scores[list], intakes(plan(list))[list % kinds]);
    });
    score(&mut lists, &has_shortlist, TOLERANCE, &mut scores)?;

    searches.par_iter_mut().zip(scores.par_chunks(kinds)).for_each(|(search, lists)| {
        let plan = search.plan;
        lists.iter().zip(intakes(&plan)).for_each(|(scores, &intake)| search.recruit(scores, intake));
    });
    Ok(())
}
