//! The work that is timed: each stage by itself, and whole jobs, on a simulated rat.

use anyhow::Result;
use rand::RngExt;

use crate::data::{Subject, Task};
use crate::engine::{Case, Engine, Point, Precision};
use crate::jobs::fit::{Fitter, Intervals};
use crate::jobs::sample::{Dependence, Pool, PosteriorOptions, SamplePlan, Sampling};
use crate::jobs::setup::Setup;
use crate::math::random::stream;
use crate::model::{Catalogue, Scale, Spec, Variant, Vector, catalogue};
use crate::search::Search;
use crate::simulate::{Key, Player, Rewards, ScheduleOptions, TaskName, play};
use crate::sweep::{Chunks, Grid, Summary};

/// Does about `size` units of work. Returns how many it did, and log-likelihoods by which to compare devices.
type Run = fn(&Engine, &Subject, usize) -> Result<(u64, Vec<f64>)>;

pub struct Workload {
    pub name: &'static str,
    /// What is counted, in the plural.
    pub unit: &'static str,
    pub is_whole_job: bool,
    /// The smallest size worth timing.
    pub least: usize,
    pub run: Run,
}

const fn stage(name: &'static str, unit: &'static str, least: usize, run: Run) -> Workload {
    Workload { name, unit, is_whole_job: false, least, run }
}

const fn job(name: &'static str, unit: &'static str, least: usize, run: Run) -> Workload {
    Workload { is_whole_job: true, ..stage(name, unit, least, run) }
}

pub static WORKLOADS: [Workload; 11] = [
    stage("diffusion", "traces", 1, |engine, rat, size| scatter(engine, rat, "diffusion", Precision::EXACT, size)),
    stage("changepoint, run lengths", "traces", 1, |engine, rat, size| {
        scatter(engine, rat, "changepoint", Precision::EXACT, size)
    }),
    stage("changepoint, quadrature", "traces", 1, |engine, rat, size| {
        scatter(engine, rat, "changepoint", Precision::GRID, size)
    }),
    stage("mixture, phi and bias solved", "points", 16, |engine, rat, size| sweep(engine, rat, &mixtures(size))),
    stage("mixture, phi and bias on a grid", "points", 16 << 10, |engine, rat, size| {
        sweep(engine, rat, &[&mixtures(size >> 10)[..], &[("phi", 32), ("bias", 32)]].concat())
    }),
    job("score", "vectors", 1024, |engine, rat, size| scatter(engine, rat, "mbe", Precision::SCATTERED, size)),
    job("score --exact", "vectors", 1, |engine, rat, size| scatter(engine, rat, "mbe", Precision::EXACT, size)),
    job("score, a model file", "vectors", 256, |engine, rat, size| {
        scatter(engine, rat, "kalman", Precision::SCATTERED, size)
    }),
    job("sweep, 7 axes", "points", 4usize.pow(7), |engine, rat, size| {
        let values = (size as f64).powf(1.0 / 7.0).round() as usize;
        sweep(engine, rat, &RANGES.map(|(name, _)| (name, values)))
    }),
    job("fit, 3 models", "subjects", 1, fit),
    job("sample, a model file", "effective samples", 100, sample),
];

/// The ranges in which fits of rats usually lie.
const RANGES: [(&str, [f64; 2]); 7] = [
    ("phi", [1.0, 10.0]),
    ("bias", [-1.0, 1.0]),
    ("sigma", [1e-3, 0.5]),
    ("lambda", [1e-6, 0.1]),
    ("alpha", [0.1, 30.0]),
    ("beta", [0.1, 30.0]),
    ("gamma", [0.5, 0.999]),
];

fn spec(model: &str) -> Result<Spec> {
    let mut spec = Spec::new(catalogue::find(model, Task::Presses)?);
    for (name, range) in RANGES {
        if let Some(slot) = spec.model.slot(name) {
            spec.bounds[slot] = range;
        }
    }
    Ok(spec)
}

/// The vector that lies at `share` of each free parameter's range.
fn vector(spec: &Spec, mut share: impl FnMut() -> f64) -> Vector {
    let (mut vector, at) = (spec.origin(), |scale: Scale, share: f64| scale.value(share * scale.length()));
    spec.free_slots().for_each(|slot| vector[slot] = at(spec.scale(slot), share()));
    vector
}

/// A simulated rat on the paper's task.
pub fn rat(presses: usize) -> Result<Subject> {
    let (spec, key) = (spec("mbe")?, Key { seed: 0, series: "bench".into(), replicate: 0 });
    let schedule = ScheduleOptions { presses: Some(presses), ..Default::default() }.schedule(TaskName::Vi, 0.0)?;
    let player = Player { model: &spec.model, vector: &vector(&spec, || 0.5), variant: &Variant::default() };
    let rewards = Rewards::Intervals { longest_waits: [20.0, 80.0] };
    Ok(play(&schedule.frame(&mut key.stream("times")).subject, &rewards, player, &key)?.subject)
}

fn scatter(engine: &Engine, rat: &Subject, model: &str, precision: Precision, size: usize) -> Result<(u64, Vec<f64>)> {
    let (case, spec, mut random) = (Case::new(rat, &Variant::default()), spec(model)?, stream(0, "bench", 0));
    let point = |_| Point { case: &case, spec: &spec, vector: vector(&spec, || random.random()), solve: false };
    let scores = engine.score(&(0..size).map(point).collect::<Vec<_>>(), precision)?;
    Ok((size as u64, scores.iter().map(|score| score.loglik).collect()))
}

/// Axes that give about `count` mixtures from few traces.
fn mixtures(count: usize) -> [(&'static str, usize); 5] {
    let lambdas = count.div_ceil(1 << 12);
    [("sigma", 2), ("lambda", 2 * lambdas), ("alpha", 1), ("beta", 1), ("gamma", (count / lambdas / 4).max(1))]
}

fn sweep(engine: &Engine, rat: &Subject, axes: &[(&str, usize)]) -> Result<(u64, Vec<f64>)> {
    let (case, spec) = (Case::new(rat, &Variant::default()), spec("mbe")?);
    let axis =
        |&(name, count): &(&str, usize)| spec.model.slot(name).map(|slot| (slot, spec.scale(slot).values(count)));
    let grid = Grid::new(&spec, axes.iter().filter_map(axis).collect())?;
    let (chunks, mut summary) = (Chunks::new(&grid, &case.series), Summary::empty(&grid));
    for chunk in 0..chunks.count() {
        summary.merge(&chunks.score(engine, &case, chunk, Precision::GRID, false)?.0);
    }
    Ok((grid.points(), summary.tables.concat().iter().map(|cell| cell.peak).collect()))
}

fn fit(engine: &Engine, rat: &Subject, size: usize) -> Result<(u64, Vec<f64>)> {
    let specs: Vec<Spec> =
        Catalogue::default().defaults(std::slice::from_ref(rat))?.into_iter().map(Spec::new).collect();
    let (search, variant) = (Search { exact: false, effort: 1 }, &Variant::default());
    let fitter = Fitter { specs: &specs, variant, search, intervals: Intervals::None, free_running: None };
    let subjects = fitter.fit(engine, &vec![rat.clone(); size], &|_| {})?;
    Ok((size as u64, subjects.iter().flat_map(|subject| &subject.fits).map(|fit| fit.loglik).collect()))
}

/// Pools ten parts of the rat, until the population has an ESS of `size` or the chains reach their cap.
fn sample(engine: &Engine, rat: &Subject, size: usize) -> Result<(u64, Vec<f64>)> {
    let parts = rat.steps.chunks(rat.steps.len().div_ceil(10)).map(|steps| Subject::from_presses("part", steps.into()));
    let (subjects, specs, setup) = (Vec::from_iter(parts), [spec("delta-gain-loss")?], Setup::default());
    let (ess, dependence) = (size as u32, Dependence::Ignore);
    let options = PosteriorOptions { ess, dependence, max_iterations: 480.max(ess), ..Default::default() };
    let plan = SamplePlan::new(Vec::new(), &specs[0].model, &subjects, Pool::Groups)?;
    let (_, sampled) = Sampling::new(&specs, &setup, &options)?.run(engine, 0, (&subjects, &plan), None, &|_| {})?;
    let reached = sampled.summaries.of_population().map(|summary| summary.ess()).reduce(f64::min);
    Ok((reached.unwrap_or(0.0) as u64, Vec::new()))
}
