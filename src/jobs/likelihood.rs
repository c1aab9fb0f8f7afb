//! One subject's log-likelihood under one model, kept warm for optimisers and samplers.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::setup::Setup;
use crate::data::Subject;
use crate::engine::{Case, Device, Engine, Load, Monitor, Point, Precision};
use crate::model::{Parameter, Spec, Vector};
use crate::refuse;

/// Vectors times steps from which `auto` gives a call to a GPU. Smaller calls stay in f64 on the CPU, since
/// optimisers take finite differences of them.
const LARGE_CALL: usize = 2_500_000;
/// Vectors that are scored between two reports of progress.
const VECTORS_AT_ONCE: usize = 1 << 15;

/// Maps parameter vectors to log-likelihoods, and keeps the device and the shared traces between calls.
///
/// ```
/// use std::sync::Arc;
///
/// use mbefit::data::read::{InMemory, ReadOptions};
/// use mbefit::engine::Silent;
/// use mbefit::jobs::{likelihood::Likelihood, setup::Setup};
///
/// let presses = InMemory::new("rat.csv", "time,choice,reward\n1.5,L,1\n3.0,L,0\n4.2,R,1\n7.9,R,1\n");
/// let read = ReadOptions { in_memory: vec![presses], ..Default::default() };
/// let setup = Setup { model: vec!["diffusion".into()], read, ..Default::default() };
/// let likelihood = Likelihood::new(&setup, Arc::new(Silent))?;
/// assert_eq!(likelihood.parameters().map(|(one, _)| one.name).collect::<Vec<_>>(), ["phi", "bias", "sigma"]);
///
/// // With phi and bias at 0 each press is a coin toss, and no sigma is negative.
/// let logliks = likelihood.logliks(&[0.0, 0.0, 0.1, 5.0, 0.0, -0.1], Arc::new(Silent))?;
/// assert!((logliks[0] - 4.0 * 0.5f64.ln()).abs() < 1e-12);
/// assert_eq!(logliks[1], f64::NEG_INFINITY);
/// # anyhow::Ok(())
/// ```
pub struct Likelihood {
    pub subject: Subject,
    pub spec: Spec,
    /// How many are scored.
    pub responses: usize,
    setup: Setup,
    threads: ThreadPool,
    case: Case,
    usual: Engine,
    /// What `auto` picked at the first large call. Its lock makes calls take turns: within the pool, a thread that
    /// holds the GPU could take up another call, and wait for itself.
    for_large_calls: Mutex<Option<Engine>>,
}

impl Likelihood {
    /// Reads the data, which must hold one subject, and opens a GPU if `setup` names one.
    pub fn new(setup: &Setup, monitor: Arc<dyn Monitor>) -> Result<Self> {
        let mut subjects = setup.read(&*monitor)?.subjects;
        let mut specs = setup.specs(&subjects, &*monitor)?;
        if let [first, second, ..] = &subjects[..] {
            let [first, second] = [first, second].map(|subject| subject.title().escape_debug().to_string());
            refuse!(
                "a likelihood is of one subject, and the data hold {}, such as '{first}' and '{second}': choose one \
                 with --subject or --where",
                subjects.len()
            );
        }
        if specs.len() > 1 {
            refuse!("a likelihood is of one model: give --model one name");
        }
        let (subject, spec) = (subjects.remove(0), specs.remove(0));
        if spec.free_slots().next().is_none() {
            refuse!("the model {} has no free parameter here: leave one out of --fix, or use score", spec.model.name);
        }
        let threads = ThreadPoolBuilder::new().num_threads(setup.hardware.threads()?.unwrap_or(0)).build()?;
        let usual = match setup.hardware.device {
            Device::Auto => Engine::cpu(monitor),
            _ => threads.install(|| setup.hardware.engine(Load::ENDLESS, monitor))?,
        };
        let case = Case::new(&subject, &setup.variant);
        let responses = spec.model.responses(&subject)?.scored;
        Ok(Self {
            subject,
            spec,
            responses,
            setup: setup.clone(),
            threads,
            case,
            usual,
            for_large_calls: Mutex::default(),
        })
    }

    /// The free parameters in the order of a vector, each with the bounds within which `fit` would search.
    pub fn parameters(&self) -> impl Iterator<Item = (Parameter, [f64; 2])> {
        self.spec.free_slots().map(|slot| (self.spec.parameter(slot).clone(), self.spec.bounds[slot]))
    }

    /// The log-likelihood of each vector in `values`, where they lie one after another.
    ///
    /// Bounds do not apply. A vector outside the valid range has the log-likelihood −∞, which samplers reject, but
    /// NaN is refused, since it means that the caller's arithmetic has failed.
    pub fn logliks(&self, values: &[f64], monitor: Arc<dyn Monitor>) -> Result<Vec<f64>> {
        let names: Vec<_> = self.parameters().map(|(parameter, _)| parameter.name).collect();
        if !values.len().is_multiple_of(names.len()) {
            refuse!("{} values make no whole number of vectors: give each {}", values.len(), names.join(", "));
        }
        if let Some(at) = values.iter().position(|value| value.is_nan()) {
            refuse!("{} is NaN in vector {}: give a number", names[at % names.len()], at / names.len() + 1);
        }
        let for_large_calls = &mut *self.for_large_calls.lock().expect("scoring does not panic");
        self.threads.install(|| {
            let count = values.len() / names.len();
            let mut engine = self.engine(for_large_calls, count, &monitor)?;
            engine.monitor = monitor;
            let mut logliks = Vec::with_capacity(count);
            for part in values.chunks(VECTORS_AT_ONCE * names.len()) {
                let vectors: Vec<_> = part.chunks(names.len()).map(|free| self.valid_vector(free)).collect();
                let point = |vector: &Vector| Point {
                    case: &self.case,
                    spec: &self.spec,
                    vector: vector.clone(),
                    solve: false,
                };
                let points: Vec<_> = vectors.iter().flatten().map(point).collect();
                let mut scores = engine.score(&points, Precision::SCATTERED.unless(self.setup.exact))?.into_iter();
                let scores = vectors.iter().map(|vector| vector.as_ref().and_then(|_| scores.next()));
                logliks.extend(scores.map(|score| score.map_or(f64::NEG_INFINITY, |score| score.loglik)));
                engine.monitor.progress(logliks.len() as f64 / count as f64);
            }
            Ok(logliks)
        })
    }

    fn valid_vector(&self, free: &[f64]) -> Option<Vector> {
        let mut vector = self.spec.origin();
        for (slot, &value) in self.spec.free_slots().zip(free) {
            // A sampler may come nearer to 0 than a user may type.
            let value = if value.abs() < 1e-100 { 0.0 } else { value };
            vector[slot] = self.spec.parameter(slot).check(value).ok()?;
        }
        Some(vector)
    }

    fn engine(&self, picked: &mut Option<Engine>, vectors: usize, monitor: &Arc<dyn Monitor>) -> Result<Engine> {
        if self.setup.hardware.device != Device::Auto || vectors * self.subject.steps.len() < LARGE_CALL {
            return Ok(self.usual.clone());
        }
        if let Some(engine) = picked {
            return Ok(engine.clone());
        }
        // The calls to come share the cost of opening a GPU.
        let engine =
            self.setup.hardware.engine(Load::new(f64::INFINITY, std::slice::from_ref(&self.spec)), monitor.clone())?;
        Ok(picked.insert(engine).clone())
    }
}
