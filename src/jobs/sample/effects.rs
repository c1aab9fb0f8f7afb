//! The posteriors of what groups, conditions and covariates do to each parameter: `effects.csv`.

use std::collections::HashMap;

use super::{ModelPlan, Posteriors, SubjectInfo};
use crate::data::read::label_order;
use crate::jobs::study::distinct;
use crate::jobs::study::effects::{Contrast, GROUP, Level, MOST_IN_PAIRS, MOST_INTERACTING, MOST_LEVELS, contrasts};
use crate::model::split_condition;
use crate::sample::diagnostics::{Summariser, Summary, mean};
use crate::sample::{CHAINS, Posterior, Sampled};

/// A row of `effects.csv`, named and scaled as those of `fit` are.
pub struct Effect<'a> {
    pub model: &'a str,
    pub parameter: &'a str,
    pub name: String,
    pub scale: &'static str,
    pub summary: Summary,
    pub probability_positive: f64,
}

/// One quantity at each combination of levels that occurs. Its numbers are laid out by a [`Layout`].
#[derive(Default)]
struct Factorial<'a>(Vec<(Vec<Level<'a>>, Vec<f64>)>);

/// The model takes a subject's conditions for independent, which makes a mean over them too sure. So residuals go
/// through the same sums as the draws, and show by how much: the draws; each individual's residual; and for each
/// combination of levels, the root of its residuals' sum of squares.
struct Layout {
    draws: usize,
    /// Each subject's individual, which its `--by` parts share.
    individuals: Vec<usize>,
    combinations: usize,
}

impl Layout {
    fn join(&self, mut draws: Vec<f64>, combination: usize, residuals: impl Iterator<Item = (usize, f64)>) -> Vec<f64> {
        let roots = self.draws + self.individuals.len();
        draws.resize(roots + self.combinations, 0.0);
        residuals.for_each(|(subject, residual)| draws[self.draws + self.individuals[subject]] = residual);
        draws[roots + combination] = draws[self.draws..roots].iter().map(|own| own * own).sum::<f64>().sqrt();
        draws
    }

    /// The draws, widened by the ratio of the variance that is clustered by individual to the plain one.
    fn widened(&self, numbers: &[f64]) -> Vec<f64> {
        let (draws, rest) = numbers.split_at(self.draws);
        let [clustered, plain] = <[_; 2]>::from(rest.split_at(self.individuals.len()))
            .map(|own| own.iter().map(|one| one * one).sum::<f64>());
        let (middle, factor) = (mean(draws), (clustered / plain).max(1.0).sqrt());
        draws.iter().map(|draw| middle + factor * (draw - middle)).collect()
    }
}

impl<'a> Factorial<'a> {
    /// The mean over the combinations.
    fn mean(&self) -> Option<Vec<f64>> {
        let at = |draw: usize| self.0.iter().map(|(_, draws)| draws[draw]).sum::<f64>() / self.0.len() as f64;
        Some((0..self.0.first()?.1.len()).map(at).collect())
    }

    /// The part at one level, without that factor.
    fn at(&self, level: Level) -> Self {
        let own = self.0.iter().filter(|(levels, _)| levels.contains(&level));
        Self(
            own.map(|(levels, draws)| (levels.iter().copied().filter(|&one| one != level).collect(), draws.clone()))
                .collect(),
        )
    }

    /// The second level less the first, wherever all else is equal; or, if it nowhere is, on average.
    fn difference(&self, levels: [Level; 2]) -> Self {
        let [first, second] = levels.map(|level| self.at(level));
        let less = |to: &[f64], from: &[f64]| to.iter().zip(from).map(|(to, from)| to - from).collect();
        let matched = first.0.iter().filter_map(|(others, from)| {
            Some((others.clone(), less(&second.0.iter().find(|(own, _)| own == others)?.1, from)))
        });
        let matched: Vec<_> = matched.collect();
        let apart = || Some((Vec::new(), less(&second.mean()?, &first.mean()?)));
        Self(if matched.is_empty() { Vec::from_iter(apart()) } else { matched })
    }

    fn levels(&self, factor: &str) -> Vec<Level<'a>> {
        let mut levels = distinct(self.0.iter().flat_map(|(levels, _)| levels.iter().copied()));
        levels.retain(|level| level.0 == factor && !level.1.is_empty());
        if factor != GROUP {
            levels.sort_by(|one, other| label_order(one.1, other.1));
        }
        levels
    }

    /// The named pairs of levels of each factor that has at most `most`.
    fn contrasts(&self, most: usize) -> Vec<Contrast<'a>> {
        let factors = distinct(self.0.iter().flat_map(|(levels, _)| levels).map(|level| level.0));
        factors.into_iter().flat_map(|factor| contrasts(&self.levels(factor), most)).collect()
    }

    /// Each factor's effects, those of conditions within each group, and the interactions of two.
    fn effects(&self) -> Vec<(String, Self)> {
        let (mut effects, groups) = (Vec::new(), self.levels(GROUP));
        for (name, levels) in self.contrasts(MOST_LEVELS) {
            effects.push((name.clone(), self.difference(levels)));
            if levels[0].0 != GROUP && (2..=MOST_IN_PAIRS).contains(&groups.len()) {
                effects.extend(
                    groups.iter().map(|&one| (format!("{name} in {}", one.1), self.at(one).difference(levels))),
                );
            }
        }
        let contrasts = self.contrasts(MOST_INTERACTING);
        for (place, (name, levels)) in contrasts.iter().enumerate() {
            for (other, others) in contrasts[..place].iter().filter(|other| other.1[0].0 != levels[0].0) {
                effects.push((format!("{other} x {name}"), self.difference(*levels).difference(*others)));
            }
        }
        effects
    }
}

impl Posteriors {
    pub fn effects(&self) -> Vec<Effect<'_>> {
        let (plan, mut effects, mut places) = (&self.plan, Vec::new(), HashMap::new());
        let place = |(index, one): (usize, &'_ SubjectInfo)| {
            *places.entry((one.cell.group.clone(), one.name.clone())).or_insert(index)
        };
        let individuals = Vec::from_iter(plan.subjects.iter().enumerate().map(place));
        let cells = plan.places();
        for (model, Sampled { posterior, .. }) in self.each().filter(|_| !plan.cells.is_empty()) {
            let (summariser, combinations) =
                (Summariser::new(CHAINS, posterior.draws), plan.cells.len() * model.priors.len());
            let layout = Layout { draws: CHAINS * posterior.draws, individuals: individuals.clone(), combinations };
            for parameter in distinct(model.priors.iter().map(|prior| split_condition(&prior.name).0)) {
                let (scale, all) = self.effects_on(model, (posterior, &layout), &cells, parameter);
                effects.extend(all.into_iter().filter_map(|(name, own)| {
                    let draws = layout.widened(&own.mean()?);
                    let positive = draws.iter().filter(|&&draw| draw > 0.0).count();
                    let (summary, probability_positive) =
                        (summariser.summary(&draws), positive as f64 / draws.len() as f64);
                    Some(Effect { model: &model.info.name, parameter, name, scale, summary, probability_positive })
                }));
            }
        }
        effects
    }

    /// The name of a parameter's scale, and the effects on it. `cells` has each subject's place among the cells.
    fn effects_on<'a>(
        &'a self,
        model: &'a ModelPlan,
        (posterior, layout): (&Posterior, &Layout),
        cells: &[usize],
        parameter: &str,
    ) -> (&'static str, Vec<(String, Factorial<'a>)>) {
        let (plan, mut scale, mut centres) = (&self.plan, "", Factorial::default());
        let covariates = distinct(plan.slopes.iter().map(|slope| &slope.covariate));
        let mut slopes = Vec::from_iter(covariates.iter().map(|_| Factorial::default()));
        let column = plan.varied.iter().find(|(name, _)| name == parameter).map(|(_, column)| &**column);
        for (place, (prior, info)) in model.priors.iter().zip(model.info.free_parameters()).enumerate() {
            let (name, label) = split_condition(&prior.name);
            if name != parameter {
                continue;
            }
            scale = info.scale_name();
            let on_scale = |z: f64| info.on_scale(prior.value(z));
            let levels = |by: &'a [(String, String)]| {
                by.iter().map(|(column, level)| (&**column, &**level)).chain(column.zip(label))
            };
            let means = Vec::from_iter((0..plan.cells.len()).map(|cell| mean(&posterior.centre(cell, place))));
            let rises = Vec::from_iter((0..plan.slopes.len()).map(|slope| mean(&posterior.slope(slope, place))));
            // Of those who met the condition. Where none did, a centre or a slope is its prior, and is left out.
            let met = (0..cells.len()).filter(|&subject| !model.unmet.contains(&(subject, place)));
            let residuals = Vec::from_iter(met.map(|subject| {
                let offset: f64 =
                    rises.iter().zip(&plan.subjects[subject].scores).map(|(rise, score)| rise * score).sum();
                (subject, mean(&posterior.subject(subject, place)) - means[cells[subject]] - offset)
            }));
            let of_cell = |cell: usize| residuals.iter().copied().filter(move |own| cells[own.0] == cell);
            let met = Vec::from_iter((0..plan.cells.len()).filter(|&cell| of_cell(cell).next().is_some()));
            for (index, cell) in met.iter().map(|&index| (index, &plan.cells[index])) {
                let numbers = layout.join(
                    posterior.centre(index, place).into_iter().map(on_scale).collect(),
                    centres.0.len(),
                    of_cell(index),
                );
                centres.0.push(([(GROUP, &*cell.group)].into_iter().chain(levels(&cell.by)).collect(), numbers));
            }
            for (index, slope) in plan.slopes.iter().enumerate() {
                let own = || met.iter().copied().filter(|&cell| plan.cells[cell].by == slope.by);
                let Some(typical) =
                    Factorial(own().map(|cell| (Vec::new(), posterior.centre(cell, place))).collect()).mean()
                else {
                    continue;
                };
                // From half a deviation under the typical subject to half above, since z has another scale.
                let rise = |(at, by): (f64, f64)| (on_scale(at + by / 2.0) - on_scale(at - by / 2.0)) / slope.deviation;
                let draws = typical.into_iter().zip(posterior.slope(index, place)).map(rise).collect();
                let pulls =
                    own().flat_map(of_cell).map(|(subject, own)| (subject, own * plan.subjects[subject].scores[index]));
                let all = &mut slopes[index / (plan.slopes.len() / covariates.len())].0;
                all.push((levels(&slope.by).collect(), layout.join(draws, all.len(), pulls)));
            }
        }
        let mut effects = centres.effects();
        for (covariate, slope) in covariates.into_iter().zip(slopes) {
            let contrasts = slope.contrasts(MOST_INTERACTING).into_iter();
            let changes: Vec<_> = contrasts
                .map(|(name, levels)| (format!("slope: {covariate} x {name}"), slope.difference(levels)))
                .collect();
            effects.extend([(format!("slope: {covariate}"), slope)].into_iter().chain(changes));
        }
        (scale, effects)
    }
}
