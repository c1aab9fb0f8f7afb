//! Scores model files: groups vectors by subject and kernel, picks f32 or f64, and checks the one against the other.

mod explain;
mod lanes;

use std::sync::Arc;

use anyhow::Result;
pub use explain::FileRows;
use rayon::prelude::*;

use super::scorer::{List, Scorer, Wanted};
use super::tile::{Filtering, Source};
use super::{Case, Cross, Engine, Explanation, Folded, Lattice, Point, Precision, Score, first_largest, tolerance};
use crate::language::{Kernel, Records};
use crate::math::normal::SquaredErrors;
use crate::model::file::filters;
use crate::model::{Compiled, Evidence, Resolution, Spec, Vector};

/// The deviation at which a model is scored whose best deviation is wanted. The squared errors then outweigh all else.
const PROBE_SCALE: f64 = 1e-9;
/// One f32 score in this many is checked against f64, within these limits for a batch.
const CHECKED_ONE_IN: usize = 256;
const CHECKED: [usize; 2] = [24, 256];

/// Vectors of one subject for one kernel.
#[derive(Clone)]
pub struct Batch<'a> {
    pub case: &'a Case,
    pub compiled: &'a Compiled,
    pub kernel: Arc<Kernel>,
    pub records: Arc<Records>,
    pub vectors: Vec<&'a [f64]>,
}

/// The traces that some vectors of a batch take from the hand-tuned filters.
pub struct Filtered {
    /// For each pair of options, the distinct traces.
    pub sources: Vec<Vec<Source>>,
    /// For each vector and then each call, its place among those; `None` where the settings are not valid.
    pub places: Vec<Option<usize>>,
}

impl<'a> Batch<'a> {
    fn new(case: &'a Case, compiled: &'a Compiled, at_defaults: u128, vectors: Vec<&'a [f64]>) -> Result<Self> {
        let kernel = compiled.kernel(at_defaults);
        Ok(Self { records: case.records(compiled, &kernel)?, case, compiled, kernel, vectors })
    }

    fn with(&self, indices: &[usize]) -> Self {
        let (kernel, records) = (self.kernel.clone(), self.records.clone());
        Self { vectors: indices.iter().map(|&index| self.vectors[index]).collect(), kernel, records, ..*self }
    }

    /// The numbers in the traces that one vector takes.
    pub fn trace_len(&self) -> usize {
        let program = &self.kernel.program;
        program.filters.len() * program.options.div_ceil(2) * 3 * self.records.rows
    }
}

pub(super) struct FileScorer;

fn compiled(spec: &Spec) -> &Compiled {
    spec.model.file().expect("this scorer is given only model files")
}

impl Scorer for FileScorer {
    fn score(&self, engine: &Engine, points: &[&Point], precision: Precision) -> Result<Vec<Score>> {
        let model = |point: &Point<'_>| std::ptr::from_ref(compiled(point.spec)).addr();
        let solved = |point: &Point| compiled(point.spec).scale.filter(|&slot| point.solve && point.spec.is_free(slot));
        let start = |point: &&Point| {
            let mut vector = point.vector.clone();
            solved(point).into_iter().for_each(|slot| vector[slot] = PROBE_SCALE);
            let at_defaults = compiled(point.spec).at_defaults(&point.spec.bounds, &vector);
            (Score { loglik: 0.0, vector, converged: true }, at_defaults)
        };
        let (mut scores, at_defaults): (Vec<Score>, Vec<u128>) =
            points.par_iter().with_min_len(1024).map(start).unzip();
        // The lanes are filled best where a subject's models do not take turns.
        let key =
            |index: usize| (std::ptr::from_ref(points[index].case).addr(), model(points[index]), at_defaults[index]);
        let mut order: Vec<usize> = (0..points.len()).collect();
        order.sort_by_key(|&index| key(index));
        let groups: Vec<&[usize]> = order.chunk_by(|&one, &next| key(one) == key(next)).collect();
        let batches = groups.par_iter().map(|group| {
            let (Point { case, spec, .. }, vectors) =
                (points[group[0]], group.iter().map(|&index| &scores[index].vector[..]));
            Batch::new(case, compiled(spec), at_defaults[group[0]], vectors.collect())
        });
        let batches = batches.collect::<Result<Vec<_>>>()?;
        let logliks = engine.logliks(&batches, precision)?;
        let counts: Vec<usize> = batches.into_iter().map(|batch| batch.records.responses).collect();
        for ((group, logliks), count) in groups.into_iter().zip(logliks).zip(counts) {
            for (&index, loglik) in group.iter().zip(logliks) {
                scores[index].loglik = loglik;
                if let (Some(slot), score) = (solved(points[index]), &mut scores[index]) {
                    (score.loglik, score.vector[slot]) = best_scale(loglik, points[index].spec.bounds[slot], count);
                }
            }
        }
        Ok(scores)
    }

    fn score_lists(&self, engine: &Engine, spec: &Spec, lists: &[List], precision: Precision) -> Result<Vec<Vec<f64>>> {
        let (width, at_defaults) = (spec.bounds.len(), compiled(spec).at_defaults(&spec.bounds, &spec.origin()));
        let batches =
            lists.iter().map(|(case, own)| Batch::new(case, compiled(spec), at_defaults, own.chunks(width).collect()));
        engine.logliks(&batches.collect::<Result<Vec<_>>>()?, precision)
    }

    /// Each of the three lists gives the slots in which its vectors differ from the spec's origin.
    fn cross(&self, engine: &Engine, cross: &Cross, precision: Precision) -> Result<Folded> {
        let (compiled, origin, [outer, middle, inner]) = (compiled(cross.spec), cross.spec.origin(), &cross.lists);
        let (width, count) = (origin.len().max(1), outer.len() * middle.len() * inner.len());
        let changes = |list: &[Vector]| {
            Vec::from_iter((0..origin.len()).filter(|&slot| list.iter().any(|one| one[slot] != origin[slot])))
        };
        let (from_middle, from_inner) = (changes(middle), changes(inner));
        let mut numbers = vec![0.0; count * width];
        numbers.par_chunks_mut(inner.len() * width).enumerate().for_each(|(index, run)| {
            let mut shared = outer[index / middle.len()].clone();
            from_middle.iter().for_each(|&slot| shared[slot] = middle[index % middle.len()][slot]);
            for (vector, own) in run.chunks_exact_mut(width).zip(inner) {
                vector[..shared.len()].copy_from_slice(&shared);
                from_inner.iter().for_each(|&slot| vector[slot] = own[slot]);
            }
        });
        let swept =
            [changes(outer), from_middle, from_inner].concat().into_iter().fold(0, |bits, slot| bits | 1u128 << slot);
        let solved = compiled.scale.filter(|&slot| cross.spec.is_free(slot));
        solved
            .into_iter()
            .for_each(|slot| numbers.chunks_exact_mut(width).for_each(|vector| vector[slot] = PROBE_SCALE));
        let at_defaults = compiled.at_defaults(&cross.spec.bounds, &origin) & !swept;
        let batch = Batch::new(cross.case, compiled, at_defaults, numbers.chunks_exact(width).collect())?;
        let precision = Precision { allows_f32: precision.resolution != Resolution::Exact, ..precision };
        let (responses, mut scores) = (batch.records.responses, engine.logliks(&[batch], precision)?.remove(0));
        for (loglik, slot) in scores.iter_mut().zip(solved.into_iter().cycle()) {
            *loglik = best_scale(*loglik, cross.spec.bounds[slot], responses).0;
        }
        Ok(Folded::of([outer.len(), middle.len(), inner.len(), 1, 1], scores, cross.keep_all))
    }

    fn explain<'a>(&self, case: &'a Case, spec: &Spec, vector: &Vector, wanted: Wanted) -> Explanation<'a> {
        Explanation::of_rows(
            case,
            vector,
            FileRows::new(case, compiled(spec), vector, Resolution::Exact, wanted.values),
        )
    }
}

impl Engine {
    /// No one can promise f32's accuracy for every model, so f64 has the last word wherever a sample casts doubt.
    fn logliks(&self, batches: &[Batch], precision: Precision) -> Result<Vec<Vec<f64>>> {
        let mut logliks = match &self.gpu {
            Some(gpu) if batches.iter().all(super::gpu::can_run) => gpu.logliks(self, batches, precision)?,
            _ if precision.allows_f32 => self.in_lanes::<f32>(batches, precision)?,
            _ => return self.in_lanes::<f64>(batches, precision),
        };
        if !self.checks_f32 {
            return Ok(logliks);
        }
        let reference = self.reference();
        // A search's optima are scored again anyway.
        let is_checked = !precision.resolution.is_for_search();
        let doubted = |own: &Vec<f64>| {
            let apart = own.len().div_ceil((own.len() / CHECKED_ONE_IN).clamp(CHECKED[0], CHECKED[1])) | 1;
            let best = first_largest(own.iter().copied());
            // What is impossible in f32 may only have left its range.
            Vec::from_iter(
                (0..own.len())
                    .filter(|&at| !own[at].is_finite() || (is_checked && (at == best || at % apart == apart / 2))),
            )
        };
        if !is_checked && logliks.iter().flatten().all(|loglik| loglik.is_finite()) {
            return Ok(logliks);
        }
        let doubted: Vec<Vec<usize>> = logliks.par_iter().map(doubted).collect();
        let samples: Vec<Batch> = batches.iter().zip(&doubted).map(|(batch, indices)| batch.with(indices)).collect();
        let exact = reference.in_lanes::<f64>(&samples, precision)?;
        for (((batch, own), indices), exact) in batches.iter().zip(&mut logliks).zip(doubted).zip(exact) {
            let mut misses = false;
            for (index, exact) in indices.into_iter().zip(exact) {
                if own[index].is_finite() {
                    // Half, since others will be further out than those of the sample.
                    misses |= !exact.is_finite()
                        || (own[index] - exact).abs() > tolerance(exact, 0.0, 0, Evidence::Average) / 2.0;
                } else {
                    own[index] = exact;
                }
            }
            if misses {
                batch.compiled.f64_noted.call_once(|| {
                    let name = &batch.compiled.source.name;
                    self.monitor
                        .note(&format!("Precision: the CPU scores {name} in f64 where f32 would miss the tolerance"));
                });
                *own = reference.in_lanes::<f64>(std::slice::from_ref(batch), precision)?.remove(0);
            }
        }
        Ok(logliks)
    }

    /// Each distinct trace that these vectors of a batch need, given what was hoisted for them.
    pub(super) fn filtered(
        &self,
        batch: &Batch,
        vectors: &[&[f64]],
        hoisted: &[f64],
        precision: Precision,
    ) -> Result<Filtered> {
        let (calls, mut known, mut wanted) =
            (&batch.kernel.program.filters, rustc_hash::FxHashMap::default(), Vec::new());
        let mut places = Vec::with_capacity(vectors.len() * calls.len());
        for (lane, vector) in vectors.iter().enumerate() {
            // How much a model makes of a value's error is unknown, so its largest parameter is taken for a phi.
            let largest = vector.iter().fold(256f64, |largest, value| largest.max(value.abs()));
            let sensitivity = if precision.lattice == Lattice::Checked { largest.log2().ceil().exp2() } else { 0.0 };
            for (call, expert) in calls.iter().map(|call| filters::expert(call.name)).enumerate() {
                let settings =
                    filters::settings(expert, batch.kernel.filter_settings(call, hoisted, lane, vectors.len()));
                places.push(settings.map(|settings| Filtering::new(expert, &settings)).map(|filtering| {
                    *known.entry((filtering.key(), sensitivity.to_bits())).or_insert_with(|| {
                        wanted.push((filtering, sensitivity));
                        wanted.len() - 1
                    })
                }));
            }
        }
        let pairs = if calls.is_empty() { &[][..] } else { batch.case.pairs() };
        let sources = pairs.iter().map(|pair| self.sources(pair, &wanted, precision));
        Ok(Filtered { sources: sources.collect::<Result<_>>()?, places })
    }
}

/// The best log-likelihood and deviation of a normal response, from the log-likelihood at [`PROBE_SCALE`].
fn best_scale(probed: f64, [low, high]: [f64; 2], responses: usize) -> (f64, f64) {
    let errors = SquaredErrors::new(probed, PROBE_SCALE, responses);
    let scale = errors.root_mean().clamp(low, high).max(1e-100);
    (errors.loglik(scale), scale)
}
