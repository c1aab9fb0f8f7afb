//! Colours, dashes and markers.

/// Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
const COLOURS: [&str; 6] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];
const SHAPES: [Shape; 4] = [Shape::Circle, Shape::Square, Shape::Triangle, Shape::Diamond];

pub const BLACK: Pen =
    Pen { colour: "#000", width: 1.5, dashes: "", opacity: 1.0, shape: Shape::Circle, hollow: false };
pub const GREY: Pen = Pen { colour: "#808080", ..BLACK };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Circle,
    Square,
    Triangle,
    Diamond,
    Cross,
}

/// How a line or a point is drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pen {
    pub colour: &'static str,
    /// Of lines; markers grow with it.
    pub width: f64,
    pub dashes: &'static str,
    pub opacity: f64,
    pub shape: Shape,
    pub hollow: bool,
}

impl Pen {
    /// The pen of the `index`th series. Markers differ as well as colours, and dashes once the colours run out.
    pub fn nth(index: usize) -> Self {
        let dashes = ["", "8 2 2 2", "1 2"][index / COLOURS.len() % 3];
        Self { colour: COLOURS[index % COLOURS.len()], shape: SHAPES[index % SHAPES.len()], dashes, ..BLACK }
    }

    pub fn width(self, width: f64) -> Self {
        Self { width, ..self }
    }

    pub fn dashed(self) -> Self {
        Self { dashes: "5 3", ..self }
    }

    pub fn dotted(self) -> Self {
        Self { dashes: "1.5 2.5", ..self }
    }

    pub fn faint(self) -> Self {
        Self { opacity: 0.4, ..self }
    }

    pub fn shape(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }

    pub fn hollow(self) -> Self {
        Self { hollow: true, ..self }
    }

    pub(super) fn stroke(&self, path: &str) -> String {
        self.path(path, "none")
    }

    pub(super) fn markers(&self, centres: impl IntoIterator<Item = (f64, f64)>) -> String {
        let r = 1.5 + self.width;
        let (across, corner) = (2.0 * r, 1.2 * r);
        let outline = match self.shape {
            Shape::Circle => format!("m-{r} 0a{r} {r} 0 1 0 {across} 0a{r} {r} 0 1 0-{across} 0"),
            Shape::Square => format!("m-{0:.1}-{0:.1}h{1:.1}v{1:.1}h-{1:.1}z", 0.9 * r, 1.8 * r),
            Shape::Triangle => format!("m0-{corner:.1}l{r} {across}h-{across}z"),
            Shape::Diamond => format!("m0-{0:.1}l{0:.1} {0:.1}-{0:.1} {0:.1}-{0:.1}-{0:.1}z", corner),
            Shape::Cross => format!("m-{r}-{r}l{across} {across}m0-{across}l-{across} {across}"),
        };
        let path: String = centres.into_iter().map(|(x, y)| format!("M{x:.1} {y:.1}{outline}")).collect();
        let width = if self.shape == Shape::Cross { self.width } else { 1.0 };
        Self { dashes: "", width, ..*self }.path(&path, if self.hollow { "none" } else { self.colour })
    }

    fn path(&self, path: &str, fill: &str) -> String {
        if path.is_empty() {
            return String::new();
        }
        let Self { colour, width, dashes, opacity, .. } = *self;
        let dashes = if dashes.is_empty() { String::new() } else { format!(" stroke-dasharray=\"{dashes}\"") };
        let opacity = if opacity < 1.0 { format!(" opacity=\"{opacity}\"") } else { String::new() };
        format!("<path d=\"{path}\" fill=\"{fill}\" stroke=\"{colour}\" stroke-width=\"{width}\"{dashes}{opacity}/>")
    }
}
