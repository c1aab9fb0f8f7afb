//! Heat maps, their colour bars, and contours.

use super::{Axis, BLACK, Panel, Pen, Shape, text, upright_text};

/// Colours are rounded to this many, so that a fine map is a few long runs a row.
const LEVELS: usize = 48;
/// Evenly spaced colours of viridis, whose lightness rises steadily for every kind of colour vision.
const RAMP: [[f64; 3]; 5] =
    [[68.0, 1.0, 84.0], [59.0, 82.0, 139.0], [33.0, 145.0, 140.0], [94.0, 201.0, 98.0], [253.0, 231.0, 37.0]];

/// Values on a grid: `values[row * x.len() + column]` belongs to `(x[column], y[row])`. NaN is left blank.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub x: &'a [f64],
    pub y: &'a [f64],
    pub values: &'a [f64],
}

impl Panel {
    /// Makes room for a bar that explains `colours`. Call it before drawing anything.
    pub fn with_colour_bar(mut self, colours: &Axis) -> Self {
        self.inner[0] -= 62.0;
        self.margin_marks += &colour_bar(colours, self.inner[0] + 10.0, self.inner[1]);
        self
    }

    /// Colours each cell by its place on `colours`: dark at the start of that axis, and bright at its end.
    pub fn heat_map(&mut self, field: Field, colours: &Axis) {
        assert_eq!(field.values.len(), field.x.len() * field.y.len(), "a field has a value at every point");
        let columns = edges(field.x.iter().map(|&x| self.x.share(x)).collect(), self.inner[0]);
        let rows = edges(field.y.iter().map(|&y| 1.0 - self.y.share(y)).collect(), self.inner[1]);
        let level =
            |&value: &f64| (!value.is_nan()).then(|| ((colours.share(value) * LEVELS as f64) as usize).min(LEVELS - 1));
        let mut paths = vec![String::new(); LEVELS];
        for (values, span) in field.values.chunks(field.x.len().max(1)).zip(rows.windows(2)) {
            let mut start = 0;
            for run in values.iter().map(level).collect::<Vec<_>>().chunk_by(PartialEq::eq) {
                let (from, to) = (columns[start], columns[start + run.len()]);
                if let Some(level) = run[0] {
                    paths[level] += &format!("M{from:.1} {:.1}H{to:.1}V{:.1}H{from:.1}z", span[0], span[1]);
                }
                start += run.len();
            }
        }
        self.marks += &filled(paths);
    }

    /// The line on which the field equals `level`, by marching squares.
    pub fn contour(&mut self, field: Field, level: f64, pen: Pen) {
        let mut path = String::new();
        let corner = |(column, row): (usize, usize)| {
            Some((self.pixel((field.x[column], field.y[row]))?, field.values[row * field.x.len() + column] - level))
        };
        for (column, row) in (1..field.x.len()).flat_map(|column| (1..field.y.len()).map(move |row| (column, row))) {
            let corners = [(column - 1, row - 1), (column, row - 1), (column, row), (column - 1, row)].map(corner);
            let crossing = |side: usize| {
                let ((from, before), (to, after)) = (corners[side]?, corners[(side + 1) % 4]?);
                let share = if before.is_infinite() { 1.0 } else { before / (before - after) };
                let point = (from.0 + share * (to.0 - from.0), from.1 + share * (to.1 - from.1));
                ((before >= 0.0) != (after >= 0.0) && !(before + after).is_nan()).then_some(point)
            };
            for [from, to] in (0..4).filter_map(crossing).collect::<Vec<_>>().as_chunks().0 {
                path += &format!("M{:.1} {:.1} {:.1} {:.1}", from.0, from.1, to.0, to.1);
            }
        }
        self.marks += &format!("<g stroke-linecap=\"round\">{}</g>", pen.stroke(&path));
    }

    /// A cross that shows on any colour, and whole even on the frame, where optima often lie.
    pub fn optimum(&mut self, at: (f64, f64)) {
        let is_inside =
            [self.x.share(at.0), self.y.share(at.1)].iter().all(|share| (-1e-6..1.0 + 1e-6).contains(share));
        for pen in [Pen { colour: "#fff", ..BLACK }.width(3.5), BLACK.width(1.75)] {
            self.margin_marks += &pen.shape(Shape::Cross).markers(self.pixel(at).filter(|_| is_inside));
        }
    }
}

/// A bar that explains `colours`. With its labels it is 62 pixels wide.
pub(super) fn colour_bar(colours: &Axis, left: f64, height: f64) -> String {
    let step = height / LEVELS as f64;
    let swatch = |level| format!("M{left:.1} {:.2}h10v{step:.2}h-10z", height - (level + 1) as f64 * step);
    let mut bar = filled((0..LEVELS).map(swatch));
    for (share, label) in colours.ticks((height / 28.0) as usize) {
        bar += &text((left + 13.0, (1.0 - share) * height + 3.5), " font-size=\"10\"", &label);
    }
    bar + &upright_text((left + 60.0, height / 2.0), &colours.label)
}

/// The borders in pixels of the cells about `centres`, which are shares of `length`.
fn edges(centres: Vec<f64>, length: f64) -> Vec<f64> {
    let [first, .., last] = centres[..] else { return vec![0.0, length] };
    let between: Vec<f64> = centres.array_windows().map(|&[one, next]| (one + next) / 2.0).collect();
    let (start, end) = (2.0 * first - between[0], 2.0 * last - between[between.len() - 1]);
    [start].into_iter().chain(between).chain([end]).map(|share| share * length).collect()
}

/// Fills one path for each level.
fn filled(paths: impl IntoIterator<Item = String>) -> String {
    let fill = |(level, path): (usize, String)| {
        let place = (level as f64 + 0.5) / LEVELS as f64 * (RAMP.len() - 1) as f64;
        let (low, high) = (RAMP[place as usize], RAMP[place as usize + 1]);
        let [red, green, blue] = [0, 1, 2].map(|part| (low[part] + place.fract() * (high[part] - low[part])) as u8);
        format!("<path d=\"{path}\" fill=\"#{red:02x}{green:02x}{blue:02x}\"/>")
    };
    let paths: String = paths.into_iter().enumerate().filter(|(_, path)| !path.is_empty()).map(fill).collect();
    format!("<g shape-rendering=\"crispEdges\">{paths}</g>")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::plot::Scale;

    #[test]
    fn the_contour_of_a_bowl_is_its_circle() {
        let grid: Vec<f64> = (0..=40).map(|index| f64::from(index) / 20.0 - 1.0).collect();
        let values: Vec<f64> = grid.iter().flat_map(|y| grid.iter().map(move |x| -(x * x + y * y))).collect();
        let axis = Axis::between("", Scale::Linear, -1.0, 1.0);
        let mut panel = Panel::new("", axis.clone(), axis, [500.0, 500.0]);
        panel.contour(Field { x: &grid, y: &grid, values: &values }, -0.3, BLACK);
        let path = panel.marks.split("d=\"M").nth(1).unwrap().split('"').next().unwrap();
        let numbers: Vec<f64> = path.split(['M', ' ']).map(|number| number.parse().unwrap()).collect();
        assert!(numbers.len() > 200);
        for pixel in numbers.chunks(2) {
            let [x, y] = [0, 1].map(|side| 2.0 * pixel[side] / panel.inner[side] - 1.0);
            assert!((x.hypot(y) - 0.3f64.sqrt()).abs() < 2e-3);
        }
    }
}
