//! `bench`: this machine's CPU against its GPU.

pub mod workloads;

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use serde::Serialize;

use self::workloads::{WORKLOADS, Workload, rat};
use crate::data::Subject;
use crate::engine::{Engine, Hardware, Load, Monitor};
use crate::error::within;

/// The version of the JSON.
const FORMAT: u32 = 1;
/// Each batch is this many times the last.
const GROWTH: usize = 4;

#[derive(clap::Args, Clone, Debug, Serialize)]
pub struct BenchOptions {
    /// Presses of the simulated rat
    #[arg(long, value_name = "N", default_value_t = Self::default().presses)]
    pub presses: u32,
    /// Batches grow until one takes this many milliseconds
    #[arg(long, value_name = "MS", default_value_t = Self::default().longest)]
    pub longest: u32,
    #[command(flatten)]
    #[serde(skip)]
    pub hardware: Hardware,
}

impl Default for BenchOptions {
    fn default() -> Self {
        Self { presses: 2500, longest: 400, hardware: Hardware::default() }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Bench {
    pub format: u32,
    pub version: &'static str,
    pub presses: u32,
    pub cpu_threads: usize,
    /// A software adapter says so in its name: its times are no GPU's.
    pub gpu: Option<String>,
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub work: &'static str,
    pub unit: &'static str,
    pub is_whole_job: bool,
    /// The best rate of any batch.
    pub cpu_per_second: f64,
    pub gpu_per_second: Option<f64>,
    pub ratio: Option<f64>,
    /// In nats, over the batches that both devices ran.
    pub largest_disagreement: Option<f64>,
    /// The smallest batch from which the GPU was always the faster.
    pub gpu_wins_from: Option<u64>,
    pub cpu_batches: Vec<Batch>,
    pub gpu_batches: Vec<Batch>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Batch {
    pub size: u64,
    pub seconds: f64,
    #[serde(skip)]
    logliks: Vec<f64>,
}

impl Batch {
    pub fn per_second(&self) -> f64 {
        self.size as f64 / self.seconds
    }
}

pub fn bench(options: &BenchOptions, monitor: Arc<dyn Monitor>) -> Result<Bench> {
    within("--presses", options.presses, &(8..=100_000))?;
    within("--longest", options.longest, &(0..=10_000))?;
    options.hardware.run(|| {
        let engine = options.hardware.engine(Load::ENDLESS, monitor.clone())?;
        let (rat, longest) = (rat(options.presses as usize)?, f64::from(options.longest) / 1e3);
        let mut rows = Vec::new();
        for workload in &WORKLOADS {
            let cpu = batches(workload, &engine.reference(), &rat, longest)?;
            let gpu = if engine.is_gpu() { batches(workload, &engine, &rat, longest)? } else { Vec::new() };
            rows.push(Row::new(workload, cpu, gpu));
            monitor.progress(rows.len() as f64 / WORKLOADS.len() as f64);
        }
        let (gpu, cpu_threads) = (engine.is_gpu().then(|| engine.name()), rayon::current_num_threads());
        Ok(Bench {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION"),
            presses: options.presses,
            cpu_threads,
            gpu,
            rows,
        })
    })
}

/// Times ever larger batches, until one takes `longest` seconds.
fn batches(workload: &Workload, engine: &Engine, rat: &Subject, longest: f64) -> Result<Vec<Batch>> {
    // The stages, which come first, compile every shader, and that is not what is timed.
    if engine.is_gpu() && !workload.is_whole_job {
        (workload.run)(engine, rat, workload.least)?;
    }
    let (mut batches, mut wanted) = (Vec::<Batch>::new(), workload.least);
    loop {
        let started = Instant::now();
        let (size, logliks) = (workload.run)(engine, rat, wanted)?;
        let seconds = started.elapsed().as_secs_f64();
        // A job's fixed cost may fill the time by itself, and hide its rate.
        let shows_its_rate =
            batches.first().is_none_or(|first| seconds > 3.0 * first.seconds || seconds > 4.0 * longest);
        batches.push(Batch { size, seconds, logliks });
        if seconds >= longest && shows_its_rate && (batches.len() > 1 || seconds > 2.0 * longest) {
            return Ok(batches);
        }
        wanted *= GROWTH;
    }
}

impl Row {
    fn new(workload: &Workload, cpu: Vec<Batch>, gpu: Vec<Batch>) -> Self {
        let best = |batches: &[Batch]| batches.iter().map(Batch::per_second).reduce(f64::max);
        let cpu_per_second = best(&cpu).expect("there is always one batch");
        let pairs = cpu.iter().zip(&gpu).flat_map(|(cpu, gpu)| cpu.logliks.iter().zip(&gpu.logliks));
        // Past its last batch, the CPU is taken to keep its best rate.
        let wins = |(index, batch): &(usize, &Batch)| {
            batch.per_second() > cpu.get(*index).map_or(cpu_per_second, Batch::per_second)
        };
        Self {
            work: workload.name,
            unit: workload.unit,
            is_whole_job: workload.is_whole_job,
            cpu_per_second,
            gpu_per_second: best(&gpu),
            ratio: best(&gpu).map(|rate| rate / cpu_per_second),
            largest_disagreement: pairs.map(|(cpu, gpu)| (cpu - gpu).abs()).reduce(f64::max),
            gpu_wins_from: gpu.iter().enumerate().rev().take_while(wins).last().map(|(_, batch)| batch.size),
            cpu_batches: cpu,
            gpu_batches: gpu,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gpu_wins_from_where_it_stays_ahead() {
        let batches = |seconds: &[f64], loglik: f64| -> Vec<Batch> {
            (0..)
                .zip(seconds)
                .map(|(power, &seconds)| Batch { size: 4u64.pow(power), seconds, logliks: vec![loglik] })
                .collect()
        };
        let row = Row::new(&WORKLOADS[0], batches(&[1.0, 2.0, 8.0], -5.0), batches(&[0.5, 3.0, 3.0, 4.0], -5.25));
        assert_eq!((row.gpu_wins_from, row.ratio, row.largest_disagreement), (Some(16), Some(8.0), Some(0.25)));
        assert_eq!(Row::new(&WORKLOADS[0], batches(&[1.0], 0.0), batches(&[2.0], 0.0)).gpu_wins_from, None);
    }
}
