//! What to distrust in posteriors, for the terminal and the report alike.

use crate::jobs::sample::{ModelPlan, Posteriors, SamplePlan};
use crate::output::doubt::Doubt;
use crate::output::text::{count, list};
use crate::sample::Sampled;
use crate::sample::diagnostics::Summary;

/// A posterior whose 95% interval spans more than this share of the prior is mostly the prior.
const WIDE: f64 = 0.75;
/// The z beyond which a centre, or a subject alone, lies where its prior hardly reaches: 1 in 160, and 1 in 740.
const FAR: [f64; 2] = [2.5, 3.0];
/// An error of the log evidence, in nats, that could change a ranking.
const ROUGH: f64 = 0.5;

/// Something that was sampled.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quantity {
    Subject(usize),
    Centre(usize),
    Slope(usize),
    Spread,
}

pub(super) struct Checked<'a> {
    pub quantity: Quantity,
    pub parameter: usize,
    pub summary: &'a Summary,
    /// Above 1 where it has not converged.
    pub shortfall: f64,
}

impl Checked<'_> {
    pub fn name(&self, plan: &SamplePlan, model: &ModelPlan) -> String {
        let parameter = &model.priors[self.parameter].name;
        match self.quantity {
            Quantity::Subject(subject) => format!("{parameter} of subject {}", plan.subjects[subject].title()),
            Quantity::Centre(_) if plan.cells.len() == 1 => format!("centre of {parameter}"),
            Quantity::Centre(cell) => format!("centre of {parameter} in {}", plan.label(cell)),
            Quantity::Slope(slope) => format!("slope of {parameter} on {}", plan.slope_label(slope)),
            Quantity::Spread => format!("spread of {parameter}"),
        }
    }
}

/// Every quantity of a model, the furthest from convergence first.
pub(super) fn checked(Sampled { settings, summaries, .. }: &Sampled) -> Vec<Checked<'_>> {
    let centres = summaries.centres.iter().enumerate().map(|(cell, own)| (Quantity::Centre(cell), own));
    let slopes = summaries.slopes.iter().enumerate().map(|(slope, own)| (Quantity::Slope(slope), own));
    let above = centres
        .chain(slopes)
        .chain([(Quantity::Spread, &summaries.spreads)])
        .map(|each| (each, settings.for_population()));
    let subjects = summaries.subjects.iter().enumerate();
    let below = subjects.map(|(subject, own)| ((Quantity::Subject(subject), own), settings.for_subjects()));
    let mut all = Vec::new();
    for ((quantity, own), standard) in above.chain(below) {
        let check =
            |(parameter, summary)| Checked { quantity, parameter, summary, shortfall: standard.shortfall(summary) };
        all.extend(own.iter().enumerate().map(check));
    }
    all.sort_by(|one, other| other.shortfall.total_cmp(&one.shortfall));
    all
}

/// Which models converged, and which did not.
pub(super) fn convergence(posteriors: &Posteriors) -> String {
    let (done, short): (Vec<_>, Vec<_>) = posteriors.each().partition(|(_, own)| checked(own)[0].shortfall <= 1.0);
    let sentence = |(verdict, models): (&str, Vec<(&ModelPlan, &Sampled)>)| {
        let names = models.iter().map(|(model, own)| format!("{} in {} iterations", model.info.name, own.iterations));
        (!models.is_empty()).then(|| format!("{verdict}: {}.", list(&Vec::from_iter(names), 6)))
    };
    Vec::from_iter([("NOT CONVERGED", short), ("Converged", done)].into_iter().filter_map(sentence)).join(" ")
}

type Cases = fn(&Posteriors, usize) -> Vec<String>;

const DOUBTS: [(&str, &str, Cases); 5] = [
    (
        "The chains have NOT CONVERGED",
        "They stopped at the cap, short of the ESS or of an R-hat of 1.01 (1.05 for subjects). These numbers may be wrong, \
         and with a centre or spread so may all of the model's. Raise --max-iterations, or fix a parameter that the data do not determine.",
        not_converged,
    ),
    (
        "Residuals are serially dependent",
        "The model misses something that lasts over many responses, such as a habit or a drifting preference. These \
         posteriors were widened for it, but evidence cannot be, so its differences are too large. In a \
         model of choice, try --free stickiness.",
        |posteriors, model| {
            let ratios = posteriors.plan.subjects.iter().zip(&posteriors.models[model].variance_ratios);
            let mut found: Vec<_> = ratios.filter(|(_, ratio)| **ratio > 1.0).collect();
            found.sort_by(|one, other| other.1.total_cmp(one.1));
            found
                .iter()
                .map(|(subject, ratio)| format!("subject {} has a variance ratio of {ratio:.2}.", subject.title()))
                .collect()
        },
    ),
    (
        "The data say little",
        "The 95% interval spans most of the prior, so the estimate is the prior's more than the data's.",
        |posteriors, model| among_the_highest(posteriors, model, |[low, _, high], _| high - low > WIDE),
    ),
    (
        "The posterior lies at the edge of the prior",
        "The data may want a value that the prior or the bounds hardly allow. See whether the result holds with a \
         wider --prior-of or --bounds.",
        |posteriors, model| {
            among_the_highest(posteriors, model, |[_, median, _], pooled| {
                median.min(1.0 - median) < crate::math::prior::normal_cdf(-FAR[usize::from(!pooled)])
            })
        },
    ),
    (
        "Some evidence is only roughly known",
        "This befalls a subject that is unlike the rest, whose evidence then tends to be too high, or one whose \
         posterior was much widened.",
        |posteriors, model| {
            let each = posteriors.plan.subjects.iter().zip(&posteriors.models[model].sampled.evidence);
            let rough = each.filter(|(_, evidence)| evidence.error > ROUGH);
            rough
                .map(|(subject, own)| format!("subject {} has an error of {:.1} nats.", subject.title(), own.error))
                .collect()
        },
    ),
];

/// With those that have no cases.
pub(super) fn doubts(posteriors: &Posteriors) -> Vec<Doubt> {
    let doubt = |(title, meaning, cases): (_, _, Cases)| {
        let of_model = |(index, model): (usize, &ModelPlan)| {
            Vec::from_iter(cases(posteriors, index).iter().map(|case| format!("{}: {case}", model.info.name)))
        };
        let lists: Vec<_> = posteriors.plan.models.iter().enumerate().map(of_model).collect();
        // The models take turns, so that each is among the first few.
        let turns = 0..lists.iter().map(Vec::len).max().unwrap_or(0);
        let cases = turns.flat_map(|turn| lists.iter().filter_map(move |list| list.get(turn).cloned())).collect();
        Doubt { title, meaning, cases, file: "checks.csv" }
    };
    DOUBTS.into_iter().map(doubt).collect()
}

fn not_converged(posteriors: &Posteriors, model: usize) -> Vec<String> {
    let (plan, sampled) = (&posteriors.plan, &posteriors.models[model].sampled);
    let case = |one: &Checked| {
        let (name, Summary { rhat, .. }, ess) =
            (one.name(plan, &plan.models[model]), one.summary, one.summary.ess().floor());
        format!(
            "{name} has R-hat {} and ESS {ess:.0} after {} iterations.",
            (rhat * 1e3).ceil() / 1e3,
            sampled.iterations
        )
    };
    checked(sampled).iter().take_while(|one| one.shortfall > 1.0).map(case).collect()
}

/// The parameters for which `holds` of some centres, or without pooling of some subjects. It is given the prior's
/// shares below the posterior's low end, median and high end, and whether there is pooling.
fn among_the_highest(posteriors: &Posteriors, model: usize, holds: fn([f64; 3], bool) -> bool) -> Vec<String> {
    let (plan, summaries) = (&posteriors.plan, &posteriors.models[model].sampled.summaries);
    let (pooled, mut cases) = (!plan.cells.is_empty(), Vec::new());
    let all = if pooled { &summaries.centres } else { &summaries.subjects };
    for (parameter, prior) in plan.models[model].priors.iter().enumerate() {
        let shares = |own: &Summary| [own.low, own.median, own.high].map(|value| prior.share_below(value));
        let found = (0..all.len()).filter(|&index| holds(shares(&all[index][parameter]), pooled));
        let names: Vec<_> =
            found.map(|index| if pooled { plan.label(index) } else { plan.subjects[index].title() }).collect();
        let whose = if pooled { "the centre of".into() } else { format!("{}:", count(names.len(), "subject")) };
        cases.extend((!names.is_empty()).then(|| format!("{}, in {whose} {}.", prior.name, list(&names, 4))));
    }
    cases
}
