//! Draws in their order, with the beliefs and responses that followed each.

use crate::data::{Response, Task};
use crate::jobs::study::{Draw, Study, SubjectFits};
use crate::output::page::Block;
use crate::output::plot::{Axis, BLACK, Figure, GREY, PAGE_WIDTH, Panel, Pen, Scale, Shape};
use crate::output::report::{numbered, subject_label};

const PANELS_A_FIGURE: usize = 6;
/// The heights of the rows of draws and of choices, above the probabilities.
const DRAW_ROW: f64 = 1.24;
const CHOICE_ROW: f64 = 1.11;

/// A pen for each colour. One that is named for a colour is drawn in it, since a "red" bead in blue would mislead.
pub fn colour_pens(labels: &[String]) -> Vec<Pen> {
    let named = [("blue", 0), ("red", 1), ("green", 2), ("pink", 3), ("purple", 3), ("yellow", 4), ("orange", 4)];
    let own = |label: &String| named.iter().find(|(name, _)| label.eq_ignore_ascii_case(name)).map(|&(_, pen)| pen);
    let mut taken: Vec<Option<usize>> = Vec::new();
    labels.iter().for_each(|label| taken.push(own(label).filter(|&pen| !taken.contains(&Some(pen)))));
    let mut spare = (0..).filter(|&pen| !taken.contains(&Some(pen)));
    taken.iter().filter_map(|pen| pen.or_else(|| spare.next())).map(Pen::nth).collect()
}

/// A panel with a row of draws along its top, and a line between blocks.
pub fn panel(title: &str, draws: &[Draw], pens: &[Pen], y_label: &str, size: [f64; 2]) -> Panel {
    let x = Axis::between("draw", Scale::Linear, 0.5, draws.len() as f64 + 0.5);
    let mut panel = Panel::new(title, x, Axis::between(y_label, Scale::Linear, -0.04, 1.32), size);
    for (index, _) in draws.windows(2).enumerate().filter(|(_, pair)| pair[0].block != pair[1].block) {
        panel.vertical(index as f64 + 1.5, GREY.width(0.7));
    }
    for (colour, &pen) in (0..).zip(pens) {
        panel.points(places(draws, |draw| (draw.colour == colour).then_some(DRAW_ROW)), pen);
    }
    panel
}

fn places(draws: &[Draw], height: impl Fn(&Draw) -> Option<f64>) -> Vec<(f64, f64)> {
    (1..).zip(draws).filter_map(|(number, draw)| Some((f64::from(number), height(draw)?))).collect()
}

pub fn blocks(study: &Study, shown: &[&SubjectFits]) -> Vec<Block> {
    let reports = matches!(study.subjects[0].task, Task::Draws { response: Response::Estimate, .. });
    let caption = format!(
        "Each subject's first draws (filled marks, along the top), {}, and the beliefs of its best model (lines). \
         Vertical lines part the blocks.",
        if reports { "its reports (crosses)" } else { "its choices (hollow marks, below them)" }
    );
    let block =
        |(index, subjects)| Block::figure(&numbered("draws", index), &caption, &figure(study, subjects, reports));
    Block::folded(shown.chunks(PANELS_A_FIGURE).enumerate().map(block).collect(), 1, "The other subjects")
}

fn figure(study: &Study, subjects: &[&SubjectFits], reports: bool) -> Figure {
    let longest = subjects.iter().filter_map(|subject| subject.draws.as_ref()).map(|draws| draws.first.len()).max();
    let columns = if longest > Some(20) { 1 } else { 2 };
    let (mut figure, cross) =
        (Figure::new("Beliefs and responses after each draw", columns), BLACK.shape(Shape::Cross));
    let mut keyed = Vec::new();
    for subject in subjects {
        let Some(draws) = subject.draws.as_ref().map(|draws| &draws.first) else { continue };
        let pens = colour_pens(&subject.labels);
        for key in subject.labels.iter().zip(pens.clone()) {
            if !keyed.contains(&key) {
                figure.key_point(key.0, key.1);
                keyed.push(key);
            }
        }
        let fits = study.candidates().filter_map(|model| subject.fit(&model.name));
        let best = fits.min_by(|one, other| one.aic().total_cmp(&other.aic()));
        let title = subject_label(subject) + &best.map_or(String::new(), |best| format!(": {}", best.model));
        let y_label = if reports { format!("P({})", subject.labels[0]) } else { "belief".into() };
        let mut panel = panel(&title, draws, &pens, &y_label, [PAGE_WIDTH / columns as f64, 200.0]);
        let beliefs = best.and_then(|best| best.beliefs.as_ref()).map_or(&[][..], |beliefs| &beliefs.first);
        for (beliefs, &pen) in beliefs.iter().zip(&pens).take(if reports { 1 } else { usize::MAX }) {
            let points: Vec<_> = (1..)
                .zip(draws)
                .zip(beliefs)
                .map(|((at, draw), &belief)| (draw.block, (f64::from(at), belief.into())))
                .collect();
            for block in points.chunk_by(|one, next| one.0 == next.0) {
                let points = block.iter().map(|point| point.1);
                if block.len() == 1 { panel.points(points, pen.width(0.5)) } else { panel.line(points, pen) }
            }
        }
        for (source, &pen) in (0..).zip(&pens) {
            panel.points(places(draws, |draw| (draw.choice == Some(source)).then_some(CHOICE_ROW)), pen.hollow());
        }
        panel.points(places(draws, |draw| draw.estimate.map(f64::from)), cross);
        figure.push(panel);
    }
    if reports {
        figure.key_point("reported", cross);
    }
    figure
}
