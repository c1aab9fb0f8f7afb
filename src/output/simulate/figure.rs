//! True reward rates, and each expert's estimate of them: the paper's Figure 1.

use crate::jobs::simulate::Simulation;
use crate::output::plot::{Axis, BLACK, Figure, GREY, PAGE_WIDTH, Panel, Pen, Scale};

/// About one point for every two pixels.
const MOST_POINTS: usize = 200;

/// A panel for each lever of one subject of a press task. Long histories are shown as means of short stretches.
pub fn rates(simulation: &Simulation, index: usize) -> Figure {
    let (subject, truth, tracked) =
        (&simulation.subjects[index], &simulation.truths[index], simulation.tracking(index));
    let clock = subject.steps.iter().scan(0.0, |clock, step| {
        *clock += step.dt;
        Some(*clock)
    });
    let times: Vec<f64> = clock.collect();
    let means = |values: &[f64]| -> Vec<f64> {
        let stretches = values.chunks(times.len().div_ceil(MOST_POINTS));
        stretches.map(|stretch| stretch.iter().sum::<f64>() / stretch.len() as f64).collect()
    };
    let curve = |values: &[f64]| means(&times).into_iter().zip(means(values));

    let mut figure = Figure::new(&format!("Reward rates of the simulated subject {}", subject.title()), 2);
    figure.key_line("true rate (simulated)", BLACK);
    for (nth, expert) in tracked.iter().enumerate() {
        figure.key_line(&format!("{} expert", expert.expert), Pen::nth(nth));
    }
    for (lever, title) in ["Left lever", "Right lever"].into_iter().enumerate() {
        let x = Axis::between("time in the task (s)", Scale::Linear, 0.0, times[times.len() - 1]);
        let y = Axis::spanning("reward probability", Scale::Linear, [0.0, 1.0]);
        let mut panel = Panel::new(title, x, y, [PAGE_WIDTH / 2.0, 230.0]);
        if let Some(reversal) = subject.steps.iter().position(|step| step.phase != subject.steps[0].phase) {
            panel.vertical(times[reversal], GREY);
        }
        panel.line(curve(&truth.rates.iter().map(|rates| rates[lever]).collect::<Vec<_>>()), BLACK);
        for (nth, expert) in tracked.iter().enumerate() {
            panel.line(curve(&expert.values[lever]), Pen::nth(nth));
        }
        figure.push(panel);
    }
    figure
}
