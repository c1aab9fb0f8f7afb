//! All of a grid's profiles and marginals in one picture.

use super::surfaces::Part;
use crate::output::landscape::{self, CONTOUR};
use crate::output::plot::{Field, Figure, Panel, Pen};
use crate::stats::profile::{DROP, JOINT_DROP};

const PROFILE: usize = 0;
const MARGINAL: usize = 1;
const KINDS: [&str; 2] = ["profile", "marginal"];

/// Each axis alone on the diagonal, profiles of pairs below it and marginals above. Each is drawn against its own best.
pub fn figure(part: &Part) -> Figure {
    let axes = &part.grid.axes;
    let shown: Vec<usize> = (0..axes.len()).filter(|&axis| axes[axis].values.len() > 1).collect();
    let falls = |first: usize, second: usize, kind: usize| {
        let logs = || part.cells(first, second).map(|cell| cell[kind]);
        landscape::falls(logs().fold(f64::NEG_INFINITY, f64::max), logs())
    };
    let deepest = shown.iter().flat_map(|&axis| falls(axis, axis, MARGINAL)).fold(0.0, f64::max);
    let [colours, heights] = [0.0, 0.25].map(|headroom| landscape::fall_axis([deepest], JOINT_DROP, headroom));
    let size = if shown.len() > 2 { [250.0, 225.0] } else { [380.0, 330.0] };
    let best = |axis: usize| part.swept.best.vector[axes[axis].slot];

    let title = format!("{}, {}", part.subject.title(), part.grid.spec.model.name);
    let mut figure = Figure::new(&title, shown.len());
    for (row, column) in shown.iter().flat_map(|&row| shown.iter().map(move |&column| (row, column))) {
        let (x, y) = (&axes[column], &axes[row]);
        if row == column {
            let mut panel =
                Panel::new(if row == shown[0] { &title } else { "" }, landscape::axis(x), heights.clone(), size);
            panel.horizontal(DROP, CONTOUR);
            for (kind, pen) in [(PROFILE, Pen::nth(0)), (MARGINAL, Pen::nth(2).dashed())] {
                panel.line(x.values.iter().copied().zip(falls(row, row, kind)), pen);
            }
            panel.optimum((best(row), 0.0));
            figure.push(panel);
            continue;
        }
        let kind = if row > column { PROFILE } else { MARGINAL };
        let mut values = falls(row.min(column), row.max(column), kind);
        if row > column {
            let (width, height) = (x.values.len(), y.values.len());
            values = (0..values.len()).map(|cell| values[cell % width * height + cell / width]).collect();
        }
        let mut panel = Panel::new(KINDS[kind], landscape::axis(x), landscape::axis(y), size);
        landscape::draw_plane(&mut panel, Field { x: &x.values, y: &y.values, values: &values }, &colours, JOINT_DROP);
        panel.optimum((best(column), best(row)));
        figure.push(panel);
    }
    figure.key_line(KINDS[PROFILE], Pen::nth(0));
    figure.key_line(KINDS[MARGINAL], Pen::nth(2).dashed());
    landscape::key_optimum(&mut figure, "best grid point");
    figure.key_line("95% of a profile, if residuals are independent", CONTOUR);
    if shown.len() > 1 {
        figure.key_colours(&colours, size[1]);
    }
    figure
}
