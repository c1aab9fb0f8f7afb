//! Responses of the subjects whose fits fall in one band of a parameter: the lecture's phenotypes.

use super::key_parameter;
use super::sequence::{colour_pens, panel};
use crate::jobs::study::{Beliefs, Draw, Draws, LONGEST_RUN, ModelInfo, Study, SubjectFits};
use crate::output::page::Block;
use crate::output::plot::{Axis, BLACK, Figure, PAGE_WIDTH, Panel, Pen, Scale};
use crate::output::text::significant;
use crate::stats::curves::Series;

#[derive(Clone, Copy)]
struct Member<'a> {
    value: f64,
    subject: &'a SubjectFits,
    draws: &'a Draws,
    beliefs: &'a Beliefs,
}

/// A range of the parameter in words, and the subjects within it.
type Band<'a> = (String, Vec<Member<'a>>);

pub fn blocks(study: &Study, model: &ModelInfo) -> Vec<Block> {
    let Some(parameter) = key_parameter(model) else { return Vec::new() };
    let members = study.subjects.iter().filter_map(|subject| {
        let fit = subject.fit(&model.name)?;
        let (value, draws, beliefs) = (*fit.parameters.get(parameter)?, subject.draws.as_ref()?, fit.beliefs.as_ref()?);
        Some(Member { value, subject, draws, beliefs })
    });
    let mut members: Vec<Member> = members.collect();
    members.sort_by(|one, other| other.value.total_cmp(&one.value));
    let (name, bands) = (&model.name, bands(parameter, &members));
    if bands.is_empty() {
        return Vec::new();
    }
    let caption = format!(
        "{name}, by band of {parameter}: how far responses go to the source of the colour just drawn, as that colour \
         repeats. Points are means over subjects, and lines the model's predictions."
    );
    let mut blocks = vec![Block::figure(&format!("bands-{name}"), &caption, &after_runs(parameter, &bands))];
    if let Some(model_member) = most_shared_block(&members) {
        let caption = format!(
            "{name}, by band of {parameter}, over the first block of the subjects who saw the same one (along the top). \
             Points are the share of choices or the mean report, and lines the mean belief in each source."
        );
        blocks.push(Block::figure(
            &format!("shared-block-{name}"),
            &caption,
            &in_block(parameter, &bands, model_member),
        ));
    }
    blocks
}

/// Tenths of a reliability, as in the lecture, or thirds of the subjects for a parameter without such a scale.
fn bands<'a>(parameter: &str, sorted: &[Member<'a>]) -> Vec<Band<'a>> {
    if parameter == "reliability" {
        let tenth = |member: &Member| (member.value * 10.0).floor();
        let name = |tenth: f64| format!("{} to {}", tenth / 10.0, (tenth + 1.0) / 10.0);
        return sorted
            .chunk_by(|one, next| tenth(one) == tenth(next))
            .map(|band| (name(tenth(&band[0])), band.into()))
            .collect();
    }
    let name = |band: &[Member]| match [band[band.len() - 1], band[0]].map(|member| significant(member.value, 2)) {
        [low, high] if low == high => low,
        [low, high] => format!("{low} to {high}"),
    };
    sorted.chunks(sorted.len().div_ceil(3).max(1)).map(|band| (name(band), band.into())).collect()
}

/// The mean at each position from 1, of the subjects that have a value there.
fn means(members: &[Member], length: usize, value: impl Fn(&Member, usize) -> Option<f32>) -> Vec<(f64, f64)> {
    let at = |index: usize| {
        let values: Vec<f64> = members.iter().filter_map(|member| value(member, index)).map(f64::from).collect();
        (index as f64 + 1.0, values.iter().sum::<f64>() / values.len() as f64)
    };
    (0..length).map(at).collect()
}

fn after_runs(parameter: &str, bands: &[Band]) -> Figure {
    let runs: Vec<String> =
        (1..=LONGEST_RUN).map(|run| format!("{run}{}", if run == LONGEST_RUN { "+" } else { "" })).collect();
    let y = Axis::between("share given to that colour's source", Scale::Linear, -0.02, 1.02);
    let mut panel =
        Panel::new("", Axis::categories("draws of one colour in a row", &runs), y, [0.7 * PAGE_WIDTH, 320.0]);
    let mut figure = Figure::new(&format!("Responses after runs, by band of {parameter}"), 1);
    for (index, (name, members)) in bands.iter().enumerate() {
        let curve = |series: for<'a> fn(&Member<'a>) -> &'a Series| {
            means(members, LONGEST_RUN, |member, run| *series(member).get(run)?)
                .into_iter()
                .map(|(run, mean)| (run - 1.0, mean))
        };
        figure.key_point(&format!("{name} (n = {})", members.len()), Pen::nth(index));
        panel.line(curve(|member| &member.beliefs.following), Pen::nth(index));
        panel.points(curve(|member| &member.draws.following), Pen::nth(index));
    }
    figure.push(panel);
    figure
}

impl<'a> Member<'a> {
    fn first_block(&self) -> &'a [Draw] {
        self.draws.first.chunk_by(|one, next| one.block == next.block).next().unwrap_or_default()
    }

    fn seen(&self) -> (&'a [String], Vec<u8>) {
        (&self.subject.labels, self.first_block().iter().map(|draw| draw.colour).collect())
    }
}

/// One of the subjects who share their first block, if they are several and at least half of all.
fn most_shared_block<'a>(members: &[Member<'a>]) -> Option<Member<'a>> {
    let mut sorted: Vec<_> = members.iter().map(|member| (member.seen(), *member)).collect();
    sorted.sort_by(|one, other| one.0.cmp(&other.0));
    let most = sorted.chunk_by(|one, next| one.0 == next.0).max_by_key(|alike| alike.len())?;
    (most.len() > 1 && 2 * most.len() >= members.len()).then_some(most[0].1)
}

fn in_block(parameter: &str, bands: &[Band], example: Member) -> Figure {
    let (block, pens) = (example.first_block(), colour_pens(&example.subject.labels));
    let mut figure = Figure::new(&format!("Responses in one block, by band of {parameter}"), 2);
    example.subject.labels.iter().zip(&pens).for_each(|(label, &pen)| figure.key_point(label, pen));
    figure.key_line("belief", BLACK);
    for (name, members) in bands {
        let alike: Vec<Member> = members.iter().filter(|member| member.seen() == example.seen()).copied().collect();
        if alike.is_empty() {
            continue;
        }
        let title = format!("{parameter} {name} (n = {})", alike.len());
        let mut panel = panel(&title, block, &pens, "share or belief", [PAGE_WIDTH / 2.0, 220.0]);
        for (source, &pen) in pens.iter().enumerate().take(example.beliefs.first.len()) {
            let response = |member: &Member, index: usize| {
                let Draw { choice, estimate, .. } = member.draws.first[index];
                let reported = estimate.map(|estimate| if source == 0 { estimate } else { 1.0 - estimate });
                reported.or(choice.map(|choice| f32::from(usize::from(choice) == source)))
            };
            panel.line(
                means(&alike, block.len(), |member, index| member.beliefs.first.get(source)?.get(index).copied()),
                pen,
            );
            panel.points(means(&alike, block.len(), response), pen.hollow());
        }
        figure.push(panel);
    }
    figure
}
