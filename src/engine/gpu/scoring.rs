//! Scores scattered points on the device.

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::Session;
use super::arena::Part;
use super::layout::{Item, Launch, RULE_RESULTS, RULE_STATE};
use super::runner::Slot;
use crate::engine::Monitor;
use crate::engine::tile::{Setting, Tile};
use crate::math::newton::Solution;
use crate::model::{Resolution, RuleShaders, Shader};

pub const NOT_FINITE: &str = "the GPU returned a score that is not a number: run `mbefit verify`, or use --device cpu";

/// Tiles that one thread lays out.
const TILES_A_PART: usize = 32;

/// The rule's shaders, if it has any and f32 can hold its parameters, their squares and their sums over a subject.
pub fn shaders_for(setting: &Setting) -> Option<&'static RuleShaders> {
    let fits = |&value: &f64| value == 0.0 || (1e-12..1e12).contains(&value.abs());
    setting.rule.shaders().filter(|_| setting.limits.low.iter().chain(&setting.limits.high).all(fits))
}

impl Session {
    /// A solution for each item of each tile in turn, unless it has no shader.
    pub fn score(
        &mut self,
        tiles: &[Tile],
        resolution: Resolution,
        monitor: &dyn Monitor,
    ) -> Result<Vec<Option<Solution>>> {
        let subjects = tiles.chunk_by(|one, next| std::ptr::eq(one.series, next.series));
        let runs: Vec<&[Tile]> = subjects.flat_map(|tiles| tiles.chunks(TILES_A_PART)).collect();
        let parts = runs.par_iter().map(|tiles| Part {
            series: tiles[0].series,
            sources: tiles.iter().flat_map(|tile| tile.sources.iter().copied()).collect(),
        });
        let shaders = tiles.par_iter().flat_map_iter(|tile| &tile.items);
        let shaders: Vec<Option<&Shader>> = shaders.map(|item| Some(&shaders_for(&item.setting)?.together)).collect();
        let mut distinct: Vec<&Shader> = Vec::new();
        for &shader in shaders.iter().flatten() {
            distinct.extend(distinct.iter().all(|&known| !std::ptr::eq(known, shader)).then_some(shader));
        }
        let places = self.fill(&parts.collect::<Vec<_>>(), &distinct, resolution, monitor)?;

        let mut items = Vec::from_par_iter(rayon::iter::repeat_n(Item::default(), shaders.len()));
        let mut rest = &mut items[..];
        let counts = runs.iter().map(|tiles| tiles.iter().map(|tile| tile.items.len()).sum());
        let parts: Vec<_> = counts.filter_map(|count: usize| rest.split_off_mut(..count)).collect();
        parts.into_par_iter().zip(&runs).zip(&places).for_each(|((items, tiles), places)| {
            let (mut traces, mut items) = (&places.traces[..], items.iter_mut());
            for tile in *tiles {
                for (item, laid_out) in tile.items.iter().zip(&mut items) {
                    *laid_out = Item::new(
                        tile.series,
                        places.subject,
                        &item.setting,
                        item.sources.map(|source| traces[source]),
                    );
                }
                traces = &traces[tile.sources.len()..];
            }
        });
        let mut solutions = vec![None; shaders.len()];
        for shader in distinct {
            let is_own = |used: &Option<&Shader>| used.is_some_and(|used| std::ptr::eq(used, shader));
            let own = match shaders.iter().all(is_own) {
                true => std::mem::take(&mut items),
                false => items.iter().zip(&shaders).filter(|pair| is_own(pair.1)).map(|pair| *pair.0).collect(),
            };
            self.runner.write(Slot::Jobs, &own)?;
            self.runner.clear(Slot::State, own.len() * RULE_STATE)?;
            self.runner.reserve(Slot::Results, 4 * own.len() * RULE_RESULTS)?;
            self.runner.run(shader, own.len(), Launch::default(), monitor)?;
            let places = solutions.iter_mut().zip(&shaders).filter(|pair| is_own(pair.1));
            for ((place, _), results) in places.zip(self.runner.read(Slot::Results, 0..own.len())?) {
                *place = Some(solution(results)?);
            }
        }
        Ok(solutions)
    }
}

fn solution(results: [f32; RULE_RESULTS]) -> Result<Solution> {
    let [whole, fraction, first, second, third, converged] = results.map(f64::from);
    ensure!((whole + fraction).is_finite(), NOT_FINITE);
    Ok(Solution { value: whole + fraction, at: [first, second, third], converged: converged == 1.0 })
}
