//! Runs the rules' kernels on traces that are on the device.

use anyhow::{Result, ensure};

use super::arena::Arena;
use super::layout::{FOLD_STATE, Item, Launch, PLANE_STATE, RULE_RESULTS, RULE_STATE};
use super::runner::{Runner, Slot};
use crate::engine::tile::{CrossTile, Tile};
use crate::engine::{Folded, Monitor};
use crate::math::mass::Mass;
use crate::math::newton::Solution;
use crate::model::rules::plane::{self, Plane};
use crate::model::{Resolution, Shader};
use crate::shader;

pub static FOLD: Shader = shader!("fold", 1, "common/fold.wgsl");

const NOT_FINITE: &str = "the GPU returned a score that is not a number: run `mbefit verify`, or use --device cpu";

pub fn score(
    runner: &mut Runner,
    tiles: &[Tile],
    resolution: Resolution,
    monitor: &dyn Monitor,
) -> Result<Vec<Solution>> {
    let sources: Vec<_> =
        tiles.iter().flat_map(|tile| tile.sources.iter().map(|source| (tile.series, source))).collect();
    let arena = Arena::fill(runner, &sources, &[], resolution, monitor)?;
    // Each rule's items, with their places among all items.
    let mut by_rule: Vec<(&'static Shader, Vec<Item>, Vec<usize>)> = Vec::new();
    let (mut places, mut count) = (&arena.places[..], 0);
    for tile in tiles {
        for item in &tile.items {
            let shader = item.setting.rule.shader();
            let rule = by_rule.iter().position(|(known, ..)| known.name == shader.name).unwrap_or_else(|| {
                by_rule.push((shader, Vec::new(), Vec::new()));
                by_rule.len() - 1
            });
            by_rule[rule].1.push(Item::new(
                tile.series,
                places[0].0,
                &item.setting,
                item.sources.map(|source| places[source].1),
            ));
            by_rule[rule].2.push(count);
            count += 1;
        }
        places = &places[tile.sources.len()..];
    }
    let mut solutions = vec![Solution::default(); count];
    for (shader, items, indices) in by_rule {
        runner.write(Slot::Jobs, &items)?;
        for (index, solution) in
            indices.into_iter().zip(solve(runner, shader, items.len(), Launch::default(), monitor)?)
        {
            solutions[index] = solution;
        }
    }
    Ok(solutions)
}

fn solve(
    runner: &mut Runner,
    shader: &'static Shader,
    points: usize,
    launch: Launch,
    monitor: &dyn Monitor,
) -> Result<Vec<Solution>> {
    runner.clear(Slot::State, points * RULE_STATE)?;
    runner.reserve(Slot::Results, 4 * points * RULE_RESULTS)?;
    runner.run(shader, points, launch, monitor)?;
    let solution = |results: [f32; RULE_RESULTS]| {
        let [whole, fraction, first, second, third, converged] = results.map(f64::from);
        ensure!((whole + fraction).is_finite(), NOT_FINITE);
        Ok(Solution { value: whole + fraction, at: [first, second, third], converged: converged == 1.0 })
    };
    runner.read(Slot::Results, points)?.into_iter().map(solution).collect()
}

/// Threads that share one point's plane.
fn patches(plane: &Plane) -> usize {
    plane.phis.len().div_ceil(4) * plane.biases.len().div_ceil(8)
}

pub fn state_per_streamed(tile: &CrossTile) -> usize {
    let [_, held, settings, _] = tile.shape();
    held * settings * tile.plane.map_or(RULE_STATE, |plane| patches(plane) * PLANE_STATE)
}

pub fn cross(runner: &mut Runner, tile: CrossTile, resolution: Resolution, monitor: &dyn Monitor) -> Result<Folded> {
    let odds = |plane: &Plane| plane.biases.iter().map(|bias| (2.0 * bias).exp()).collect::<Vec<_>>();
    let constants = tile.plane.iter().flat_map(|plane| [plane.phis.clone(), odds(plane)]).flatten();
    let constants: Vec<f32> = constants.map(|value| value as f32).collect();
    let sources: Vec<_> = tile.streamed.iter().chain(tile.held).map(|source| (tile.series, source)).collect();
    let arena = Arena::fill(runner, &sources, &constants, resolution, monitor)?;
    let traces = arena.places.iter().map(|&(_, trace)| Item { first: trace, second: trace, ..Item::default() });
    let settings = tile.settings.iter().map(|setting| Item::new(tile.series, 0, setting, [0; 2]));
    runner.write(Slot::Jobs, &traces.chain(settings).collect::<Vec<_>>())?;

    let [streamed, held, settings, points] = tile.shape();
    let outer = streamed * held * settings;
    let mut launch =
        Launch { shape: [streamed, tile.held.len(), settings, 0].map(|length| length as u32), ..Launch::default() };
    let Some(plane) = tile.plane else {
        let solutions = solve(runner, tile.settings[0].rule.shader(), outer, launch, monitor)?;
        return Ok(Folded::of(&tile, solutions.into_iter().map(|solution| solution.value).collect()));
    };
    launch.plane = [plane.phis.len(), plane.biases.len(), 0, plane.phis.len()].map(|number| number as u32);
    runner.clear(Slot::State, outer * patches(plane) * PLANE_STATE)?;
    runner.reserve(Slot::Results, 4 * outer * points)?;
    runner.run(&plane::SHADER, outer * patches(plane), launch, monitor)?;
    let all: Vec<f32> = if tile.keep_all { runner.read(Slot::Results, outer * points)? } else { Vec::new() };
    let mut fold = |shape| fold(runner, shape, monitor);
    Ok(Folded {
        outer: fold([1, outer, points, 1])?,
        planes: [
            fold([1, streamed, held * settings, points])?,
            fold([streamed, held, settings, points])?,
            fold([streamed * held, settings, 1, points])?,
        ],
        all: all.into_iter().map(f64::from).collect(),
    })
}

/// Folds the scores, seen as a tensor of this shape, over its first and third axes.
fn fold(runner: &mut Runner, shape: [usize; 4], monitor: &dyn Monitor) -> Result<Vec<Mass>> {
    let cells = shape[1] * shape[3];
    runner.clear(Slot::State, cells * FOLD_STATE)?;
    runner.run(&FOLD, cells, Launch { shape: shape.map(|length| length as u32), ..Launch::default() }, monitor)?;
    let mass = |[_, peak, share]: [f32; FOLD_STATE]| {
        ensure!(peak.is_finite() && share >= 1.0, NOT_FINITE);
        Ok(Mass { peak: peak.into(), share: share.into() })
    };
    runner.read(Slot::State, cells)?.into_iter().map(mass).collect()
}
