//! What `bench` prints and draws.

use std::path::Path;

use anyhow::Result;

use super::plot::{Axis, Figure, Panel, Pen, Scale};
use super::{Cell, Files, Folder, Table};
use crate::jobs::bench::{Batch, Bench};
use crate::row;

pub fn summary(bench: &Bench) -> String {
    let mut table =
        Table::new(["work", "kind", "unit", "cpu/s", "gpu/s", "gpu/cpu", "largest gap, nats", "gpu wins from"]);
    for row in &bench.rows {
        let wins = match row.gpu_wins_from {
            Some(size) => Cell::Integer(size as i64),
            None => row.ratio.map(|_| "never").into(),
        };
        let kind = if row.is_whole_job { "job" } else { "stage" };
        table.push(row![
            row.work,
            kind,
            row.unit,
            row.cpu_per_second,
            row.gpu_per_second,
            row.ratio,
            row.largest_disagreement,
            wins
        ]);
    }
    let gpu = bench.gpu.as_deref().unwrap_or("not used");
    let (presses, threads, table) = (bench.presses, bench.cpu_threads, table.without(|_| false).aligned());
    format!("A simulated rat of {presses} presses. CPU: {threads} threads. GPU: {gpu}.\n\n{table}")
}

/// Throughput against the size of the batch, for each kind of work.
fn figure(bench: &Bench) -> Figure {
    let mut figure = Figure::new("Throughput by batch size", 3);
    figure.key_line(&format!("CPU, {} threads", bench.cpu_threads), Pen::nth(0));
    bench.gpu.iter().for_each(|gpu| figure.key_line(gpu, Pen::nth(1)));
    for row in &bench.rows {
        let all = || row.cpu_batches.iter().chain(&row.gpu_batches);
        let x = Axis::spanning(&format!("{} in a batch", row.unit), Scale::Log, all().map(|batch| batch.size as f64));
        let y = Axis::spanning(&format!("{} per second", row.unit), Scale::Log, all().map(Batch::per_second));
        let mut panel = Panel::new(row.work, x, y, [280.0, 210.0]);
        for (device, batches) in [&row.cpu_batches, &row.gpu_batches].into_iter().enumerate() {
            let points = || batches.iter().map(|batch| (batch.size as f64, batch.per_second()));
            panel.line(points(), Pen::nth(device));
            panel.points(points(), Pen::nth(device));
        }
        figure.push(panel);
    }
    figure
}

pub fn write(bench: &Bench, path: &Path) -> Result<()> {
    let mut folder = Folder::stage(path, "bench")?;
    folder.json("bench.json", bench)?;
    folder.text("bench.svg", &figure(bench).svg())?;
    folder.commit()
}
