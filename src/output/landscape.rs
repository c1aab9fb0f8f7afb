//! What pictures of a likelihood share: axes from grids, and heights as nats under the best.

use super::page::file_stem;
use super::plot::{Axis, BLACK, Field, Figure, Panel, Pen, Scale, Shape};
use crate::data::Subject;
use crate::sweep;

const FALL: &str = "nats below the best";
/// The least and the most nats that a scale spans. Anything lower is far outside any interval.
const DEPTHS: [f64; 2] = [10.0, 1000.0];

/// The scale on which the values are most evenly spread, from the first to the last.
pub fn axis(axis: &sweep::Axis) -> Axis {
    let (values, parameter) = (&axis.values, &axis.parameter);
    let unevenness = |place: fn(f64) -> f64| {
        let steps = || values.array_windows().map(|&[one, next]| place(next) - place(one));
        let ratio = steps().fold(0.0, f64::max) / steps().fold(f64::INFINITY, f64::min);
        if steps().all(f64::is_finite) { ratio } else { f64::INFINITY }
    };
    let scales = [
        (Scale::Linear, unevenness(|value| value)),
        (Scale::Log, unevenness(f64::ln)),
        (Scale::LogComplement, unevenness(|value| -(1.0 - value).ln())),
    ];
    let (scale, _) = scales.into_iter().min_by(|one, other| one.1.total_cmp(&other.1)).expect("there are three");
    let unit = if parameter.unit.is_empty() { String::new() } else { format!(" ({})", parameter.unit) };
    Axis::between(&format!("{}{unit}", parameter.name), scale, values[0], values[values.len() - 1])
}

/// How far each log-likelihood lies under `top`.
pub fn falls(top: f64, logliks: impl IntoIterator<Item = f64>) -> Vec<f64> {
    logliks.into_iter().map(|loglik| (top - loglik).max(0.0)).collect()
}

/// An axis of height or colour that rises to the best, and shows the first few nats largest.
pub fn fall_axis(falls: impl IntoIterator<Item = f64>, drop: f64, headroom: f64) -> Axis {
    let deepest = falls.into_iter().fold(0.0, f64::max).clamp(DEPTHS[0], DEPTHS[1]).max(1.5 * drop);
    Axis::between(FALL, Scale::Compressed(1.0), deepest, -headroom)
}

pub const CONTOUR: Pen = Pen { colour: "#d55e00", ..BLACK };

/// Draws falls on a plane, with the line where they reach `drop`.
pub fn draw_plane(panel: &mut Panel, falls: Field, colours: &Axis, drop: f64) {
    panel.heat_map(falls, colours);
    panel.contour(falls, drop, Pen { colour: "#fff", ..BLACK }.width(3.0));
    panel.contour(falls, drop, CONTOUR);
}

pub fn key_optimum(figure: &mut Figure, label: &str) {
    figure.key_point(label, BLACK.shape(Shape::Cross).width(1.75));
}

/// The file of the `index`th of `count` pictures. The number keeps apart names that are alike once made safe.
pub fn file_name(kind: &str, (index, count): (usize, usize), subject: &Subject, model: &str) -> String {
    if count == 1 {
        return format!("{kind}.svg");
    }
    let (digits, name) = (count.to_string().len(), file_stem(&format!("{} {model}", subject.title())));
    format!("{kind}/{:0digits$}-{name}.svg", index + 1)
}
