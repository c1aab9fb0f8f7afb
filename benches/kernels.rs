//! Each stage's kernel, on the CPU and on any hardware GPU.

use std::sync::Arc;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use mbefit::engine::gpu::{Gpu, adapters};
use mbefit::engine::{Engine, Silent};
use mbefit::jobs::bench::workloads::{WORKLOADS, rat};

fn kernels(criterion: &mut Criterion) {
    let rat = rat(2500).expect("the schedule is valid");
    // Each device with a batch, in units of the workload's smallest, that keeps it busy.
    let mut devices = vec![("cpu", Engine::cpu(Arc::new(Silent)), 64)];
    if let Some(adapter) = adapters().into_iter().find(|adapter| !adapter.is_software()) {
        let gpu = Gpu::open(adapter).expect("the GPU opens");
        devices.push(("gpu", Engine::gpu(Arc::new(gpu), Arc::new(Silent)), 4096));
    }
    for workload in WORKLOADS.iter().filter(|workload| !workload.is_whole_job) {
        let mut group = criterion.benchmark_group(workload.name);
        for (name, engine, batch) in &devices {
            let run = || (workload.run)(engine, &rat, batch * workload.least).expect("the work succeeds");
            group.sample_size(10).throughput(Throughput::Elements(run().0));
            group.bench_function(*name, |bencher| bencher.iter(run));
        }
    }
}

criterion_group!(benches, kernels);
criterion_main!(benches);
