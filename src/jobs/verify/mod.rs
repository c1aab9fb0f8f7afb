//! `verify`: a GPU against the CPU reference.

mod examples;

use std::sync::Arc;

use anyhow::Result;
use rand::RngExt;
use serde::Serialize;

use super::setup::Setup;
use crate::data::Subject;
pub use crate::engine::tolerance;
use crate::engine::{Case, Device, Engine, Hardware, Load, Monitor, Point, Precision, Score};
use crate::error::within;
use crate::math::random::stream;
use crate::model::{Evidence, Scale, Spec, Tuned, Variant, Vector};
use crate::sweep::{Chunks, Grid};

#[derive(clap::Args, Clone, Debug, Serialize)]
pub struct VerifyOptions {
    /// Parameter vectors for each model and subject: corners of the bounds, and random ones between
    #[arg(long, value_name = "N", default_value_t = Self::default().count)]
    pub count: u32,
    #[command(flatten)]
    #[serde(flatten)]
    pub setup: Setup,
}

impl Default for VerifyOptions {
    fn default() -> Self {
        Self { count: 12, setup: Setup::default() }
    }
}

impl VerifyOptions {
    fn check(&self) -> Result<()> {
        within("--count", self.count, &(2..=100_000))?;
        self.setup.variant.check()
    }
}

/// How one kind of work on one model came out, over all subjects.
#[derive(Clone, Debug)]
pub struct Check {
    pub model: String,
    pub work: &'static str,
    pub scores: usize,
    /// The largest difference, as a share of its tolerance, and the subject that gave it.
    pub worst: f64,
    pub subject: String,
}

pub struct Verification {
    pub device: String,
    pub checks: Vec<Check>,
}

impl Check {
    pub fn passed(&self) -> bool {
        self.worst <= 1.0
    }
}

pub fn verify(options: &VerifyOptions, monitor: Arc<dyn Monitor>) -> Result<Verification> {
    options.check()?;
    let hardware = &options.setup.hardware;
    let device = match hardware.device {
        Device::Cpu => crate::refuse!("verify compares a GPU with the CPU: leave out --device, or name a GPU"),
        Device::Auto => Device::Gpu(0),
        gpu @ Device::Gpu(_) => gpu,
    };
    hardware.run(|| verify_on(&Hardware { device, ..hardware.clone() }.engine(Load::ENDLESS, monitor)?, options))
}

/// As [`verify`], on an engine that is already open.
pub fn verify_on(engine: &Engine, options: &VerifyOptions) -> Result<Verification> {
    options.check()?;
    let setup = &options.setup;
    let subjects = if setup.read.names_data() {
        setup.read(&*engine.monitor)?.subjects
    } else {
        examples::subjects(setup.variant.seed)
    };
    let (catalogue, names, mut pairs) = (setup.catalogue()?, setup.names(), Vec::new());
    for subject in &subjects {
        let data = std::slice::from_ref(subject);
        let wanted = if names.is_empty() { catalogue.suited(data) } else { names.iter().map(String::as_str).collect() };
        let variant = Variant { timing: subject.has_rests(), ..setup.variant.clone() };
        let models =
            wanted.into_iter().filter_map(|name| variant.form(&catalogue.find(name, data).ok()?, subject).ok());
        pairs.push((subject, models.filter(|model| model.responses(subject).is_ok()).collect::<Vec<_>>()));
    }
    for name in &names {
        if !pairs.iter().flat_map(|(_, models)| models).any(|model| model.name == *name) {
            setup.variant.form(&catalogue.find(name, &subjects)?, &subjects[0])?.responses(&subjects[0])?;
        }
    }
    let mut checks: Vec<Check> = Vec::new();
    let mut take_in =
        |check: Check| match checks.iter_mut().find(|known| (&known.model, known.work) == (&check.model, check.work)) {
            Some(known) if known.worst >= check.worst => known.scores += check.scores,
            Some(known) => *known = Check { scores: known.scores + check.scores, ..check },
            None => checks.push(check),
        };
    let long = (!setup.read.names_data()).then(|| examples::long(setup.variant.seed));
    for (index, (subject, models)) in pairs.iter().enumerate().filter(|(_, (_, models))| !models.is_empty()) {
        let specs = Spec::constrained(models, &setup.constraints)?;
        compare(engine, subject, &specs, options)?.into_iter().for_each(&mut take_in);
        // The long subject takes the first one's models, and only the check that needs its length.
        if let Some(long) = long.as_ref().filter(|_| index == 0) {
            let has_shader = |spec: &&Spec| matches!(spec.model.tuned().map(|tuned| tuned.experts), Some([expert]) if !expert.shaders().is_empty());
            let comparison = Comparison::new(engine, long, &setup.variant);
            for spec in specs.iter().filter(has_shader) {
                comparison.steep(spec)?.into_iter().for_each(&mut take_in);
            }
        }
        engine.monitor.progress((index + 1) as f64 / pairs.len() as f64);
    }
    Ok(Verification { device: engine.name(), checks })
}

/// One subject on an engine and on the reference.
struct Comparison<'a> {
    engine: &'a Engine,
    subject: &'a Subject,
    case: Case,
}

impl<'a> Comparison<'a> {
    fn new(engine: &'a Engine, subject: &'a Subject, variant: &Variant) -> Self {
        Self { engine, subject, case: Case::new(subject, variant) }
    }

    /// From each score, its exact value and its phi.
    fn check(&self, spec: &Spec, work: &'static str, scores: &[(f64, f64, f64)]) -> Check {
        let (scored, evidence) = (self.subject.scored(), self.case.series.variant.evidence);
        let shares = scores
            .iter()
            .filter(|(got, exact, _)| got != exact)
            .map(|&(got, exact, phi)| (got - exact).abs() / tolerance(exact, phi, scored, evidence));
        let worst = shares.fold(0.0, |worst, share| if share.is_nan() { f64::INFINITY } else { share.max(worst) });
        Check { model: spec.model.name.clone(), work, scores: scores.len(), worst, subject: self.subject.title() }
    }

    fn scores(&self, points: &[Point], precision: Precision) -> Result<Vec<(f64, f64, f64)>> {
        let (engine, reference) = (self.engine.unchecked(), self.engine.reference().unchecked());
        let (got, exact) = (engine.score(points, precision)?, reference.score(points, Precision::EXACT)?);
        let files = Vec::from_iter(points.iter().filter(|point| point.spec.model.file().is_some()).cloned());
        let mut in_f32 = reference.score(&files, Precision { allows_f32: true, ..precision })?.into_iter();
        let each = points.iter().zip(got).zip(exact).map(|((point, got), Score { loglik, vector, .. })| {
            // A model file that f32 cannot hold on the CPU either says nothing about the device.
            let allowed = tolerance(loglik, 0.0, 0, Evidence::Average) / 16.0;
            let is_beyond_f32 = point
                .spec
                .model
                .file()
                .and_then(|_| in_f32.next())
                .is_some_and(|own| !(own.loglik - loglik).abs().le(&allowed));
            (if is_beyond_f32 { loglik } else { got.loglik }, loglik, vector.first().copied().unwrap_or(0.0))
        });
        Ok(each.collect())
    }

    /// Slow learning under ever larger phi, on both sides of where the engine gives up f32.
    fn steep(&self, spec: &Spec) -> Result<Option<Check>> {
        if !(has_plane(spec) && spec.is_free(0)) {
            return Ok(None);
        }
        let mut points = Vec::new();
        for share in [0.0, 0.5] {
            let mut vector = spec.origin();
            for slot in spec.searched_slots() {
                vector[slot] = spec.scale(slot).value(share * spec.scale(slot).length());
            }
            for phi in [12.0, 25.0, 50.0, 100.0, 200.0, 1e4] {
                vector[0] = phi;
                points.push(Point { case: &self.case, spec, vector: vector.clone(), solve: false });
            }
        }
        Ok(Some(self.check(spec, "steep", &self.scores(&points, Precision::GRID)?)))
    }
}

fn compare(engine: &Engine, subject: &Subject, specs: &[Spec], options: &VerifyOptions) -> Result<Vec<Check>> {
    let variant: &Variant = &options.setup.variant;
    let comparison = Comparison::new(engine, subject, variant);
    let (case, count, reference) = (&comparison.case, options.count as usize, engine.reference());
    let mut checks = Vec::new();
    // A lattice over all of sigma's range is dozens of filters, so one vector stands for it.
    let works = [
        ("exact", Precision::EXACT, false, count),
        ("solved", Precision::GRID, true, count),
        ("interpolated", Precision::SCATTERED, false, 1),
    ];
    for (work, precision, solve, count) in works {
        let vectors =
            |spec| (0..count).map(move |index| vector(spec, variant.seed, (index + 2) % options.count as usize));
        let points: Vec<_> =
            specs.iter().flat_map(|spec| vectors(spec).map(|vector| Point { case, spec, vector, solve })).collect();
        let scores = comparison.scores(&points, precision)?;
        checks.extend(specs.iter().zip(scores.chunks(count)).map(|(spec, own)| comparison.check(spec, work, own)));
    }
    for spec in specs {
        checks.extend(comparison.steep(spec)?);
    }
    for (spec, work, grid) in
        specs.iter().flat_map(|spec| grids(spec, subject).map(move |(work, axes)| (spec, work, axes)))
    {
        let grid = Grid::new(spec, grid)?;
        let chunks = Chunks::new(&grid, &case.series);
        let (got, exact) = (
            chunks.score(engine, case, 0, Precision::GRID, true)?,
            chunks.score(&reference, case, 0, Precision::EXACT, true)?,
        );
        let numbers = |(summary, all): (crate::sweep::Summary, Vec<f64>)| {
            summary
                .tables
                .concat()
                .into_iter()
                .flat_map(|cell| [cell.peak, cell.log_sum()])
                .chain(all)
                .collect::<Vec<_>>()
        };
        let phi = spec.bounds.first().map_or(0.0, |bounds| bounds[1]);
        let scores = numbers(got).into_iter().zip(numbers(exact)).map(|(got, exact)| (got, exact, phi));
        checks.push(comparison.check(spec, work, &scores.collect::<Vec<_>>()));
    }
    Ok(checks)
}

/// Up to this phi, grids stay in f32.
const GENTLE_PHI: f64 = 12.0;

fn has_plane(spec: &Spec) -> bool {
    spec.model.tuned().is_some_and(|tuned| tuned.rule.has_plane())
}

type Axes = Vec<(usize, Vec<f64>)>;

/// A small grid for each way in which a GPU scores one.
fn grids(spec: &Spec, subject: &Subject) -> impl Iterator<Item = (&'static str, Axes)> + use<> {
    let (rule, inner) = (spec.model.tuned().map_or(0..0, Tuned::rule_slots), |slot: usize| {
        (slot, spec.scale(slot).values(5)[1..3].to_vec())
    });
    // A model file may have too many parameters for two values of each.
    let few =
        |(axis, (slot, values)): (usize, (usize, Vec<f64>))| (slot, values[..if axis < 6 { 2 } else { 1 }].to_vec());
    let experts: Axes = spec.free_slots().filter(|slot| !rule.contains(slot)).map(inner).enumerate().map(few).collect();
    let spread = |slot: usize, bounds: [f64; 2], count| (slot, Scale::new(spec.parameter(slot), bounds).values(count));
    let across = |slot: usize, count| spread(slot, spec.parameter(slot).bounds, count);
    let with = |own: Axes| {
        let others = experts.iter().filter(|(slot, _)| own.iter().all(|(known, _)| known != slot)).cloned();
        [others.collect(), own.clone()].concat()
    };
    let free_rule = spec.free_slots().filter(|slot| rule.contains(slot));
    let mut grids = vec![("grid", with(free_rule.map(|slot| spread(slot, spec.bounds[slot], 5)).collect()))];
    let sharing_traces = spec.model.tuned().and_then(Tuned::gamma_slot).or(rule.clone().last());
    grids.extend(sharing_traces.map(|slot| ("shared grid", with(vec![across(slot, 16)]))));
    if has_plane(spec) {
        // Where phi reaches its bound, the engine may give the whole grid to the CPU.
        grids.push(("gentle grid", with(vec![spread(0, [0.0, GENTLE_PHI], 5), across(1, 5)])));
        // A table is used only where it has fewer nodes than the subject has steps.
        let steepest = (subject.steps.len() as f64 / 10.0).min(GENTLE_PHI);
        grids.push(("tabulated grid", with(vec![spread(0, [0.0, steepest], 5), across(1, 7)])));
    }
    grids.into_iter()
}

/// The low corner, the high corner, then random vectors. A parameter takes the same values in every model.
fn vector(spec: &Spec, seed: u64, index: usize) -> Vector {
    let mut vector = spec.origin();
    for slot in spec.free_slots() {
        let share =
            if index < 2 { index as f64 } else { stream(seed, &spec.parameter(slot).name, index as u64).random() };
        vector[slot] = spec.scale(slot).value(share * spec.scale(slot).length());
    }
    // Parameters that are fixed by default, such as lapse, have branches of their own in the shaders.
    for (slot, parameter) in spec.model.parameters().enumerate().filter(|_| index > 2 && index % 2 == 1) {
        if parameter.fixed_at == Some(vector[slot]) && !parameter.is_whole() {
            let scale = Scale::new(parameter, parameter.bounds);
            vector[slot] = scale.value(stream(seed, &parameter.name, index as u64).random::<f64>() * scale.length());
        }
    }
    vector
}
