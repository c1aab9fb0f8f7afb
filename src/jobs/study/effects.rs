//! What conditions, groups and covariates do to each parameter: `effects.csv`.

use rayon::prelude::*;

use super::{Individual, ModelInfo, ParameterInfo, Study, distinct};
use crate::data::read::{header_key, label_order};
use crate::math::random::{Stream, stream};
use crate::model::split_condition;
use crate::stats::ranks::{self, Test};

/// Up to this many levels are compared in every pair, and up to the next number each with the first.
pub const MOST_IN_PAIRS: usize = 6;
pub const MOST_LEVELS: usize = 24;
/// Interactions multiply pairs, so they are tested only among this many levels.
pub const MOST_INTERACTING: usize = 4;

/// A row of `effects.csv`.
#[derive(Clone, Debug, PartialEq)]
pub struct Effect {
    pub model: String,
    /// Without any condition.
    pub parameter: String,
    /// Such as `drug: high - low`.
    pub name: String,
    /// See [`ParameterInfo::scale_name`].
    pub scale: &'static str,
    pub test: Test,
    /// By Holm's method, over all of the model's tests.
    pub p_corrected: f64,
}

/// The factor whose levels are the groups.
pub const GROUP: &str = "group";

/// A factor, which is the group or a condition, and one of its levels.
pub type Level<'a> = (&'a str, &'a str);
/// Its name, and two levels of one factor, of which the second is taken less the first.
pub type Contrast<'a> = (String, [Level<'a>; 2]);

/// An individual's estimates of one parameter, on its scale of search.
struct Member<'a> {
    individual: &'a Individual<'a>,
    values: Vec<(Vec<Level<'a>>, f64)>,
}

/// One parameter's tests, as they are gathered.
struct Design<'a> {
    members: Vec<Member<'a>>,
    groups: Vec<&'a str>,
    /// Each condition's levels.
    conditions: Vec<Vec<Level<'a>>>,
    random: Stream,
    tests: Vec<(String, Test)>,
}

impl Study {
    pub fn effects(&self) -> Vec<Effect> {
        let individuals = self.individuals();
        let of_model = |model: &ModelInfo| {
            let names = distinct(model.free_parameters().map(|parameter| split_condition(&parameter.name).0));
            let of_parameter = |name: &&str| {
                let own: Vec<_> = model.free_parameters().filter(|own| split_condition(&own.name).0 == *name).collect();
                let random = stream(self.run.seed, &format!("effects of {} {name}", model.name), 0);
                let effect = |(effect, test)| Effect {
                    model: model.name.clone(),
                    parameter: name.to_string(),
                    name: effect,
                    scale: own[0].scale_name(),
                    test,
                    p_corrected: 1.0,
                };
                Vec::from_iter(Design::new(&individuals, model, &own, random).tests().into_iter().map(effect))
            };
            let mut effects: Vec<Effect> = names.par_iter().flat_map_iter(of_parameter).collect();
            let corrected = ranks::holm(&Vec::from_iter(effects.iter().map(|effect| effect.test.p_value)));
            effects.iter_mut().zip(corrected).for_each(|(effect, corrected)| effect.p_corrected = corrected);
            effects
        };
        self.candidates().flat_map(of_model).collect()
    }
}

/// The places of the levels to compare: the later is taken less the earlier.
fn pairs(levels: usize, most: usize) -> Vec<[usize; 2]> {
    let firsts = if levels > most {
        0
    } else if levels > MOST_IN_PAIRS {
        1
    } else {
        levels
    };
    (0..firsts).flat_map(|first| (first + 1..levels).map(move |second| [first, second])).collect()
}

/// Those among one factor's levels, if it has at most `most`.
pub fn contrasts<'a>(levels: &[Level<'a>], most: usize) -> Vec<Contrast<'a>> {
    let named = |[first, second]: [Level<'a>; 2]| (format!("{}: {} - {}", first.0, second.1, first.1), [first, second]);
    pairs(levels.len(), most).into_iter().map(|pair| named(pair.map(|at| levels[at]))).collect()
}

impl Member<'_> {
    /// The mean of its estimates that have all these levels.
    fn mean(&self, levels: &[Level]) -> Option<f64> {
        let own = self.values.iter().filter(|(own, _)| levels.iter().all(|level| own.contains(level)));
        let (count, sum) = own.fold((0.0, 0.0), |(count, sum), (_, value)| (count + 1.0, sum + value));
        (count > 0.0).then(|| sum / count)
    }

    fn difference(&self, [first, second]: [Level; 2], within: &[Level]) -> Option<f64> {
        Some(self.mean(&[within, &[second]].concat())? - self.mean(&[within, &[first]].concat())?)
    }
}

impl<'a> Design<'a> {
    fn new(individuals: &'a [Individual<'a>], model: &ModelInfo, own: &[&'a ParameterInfo], random: Stream) -> Self {
        let member = |individual: &'a Individual| {
            let mut values = Vec::new();
            for (part, fit) in individual.parts.iter().filter_map(|&part| Some((part, part.fit(&model.name)?))) {
                let conditions = part.conditions();
                let by =
                    part.by.iter().filter(|by| conditions.contains(by)).map(|(column, level)| (&**column, &**level));
                for (parameter, value) in own.iter().filter_map(|own| Some((own, *fit.parameters.get(&own.name)?))) {
                    let (name, label) = split_condition(&parameter.name);
                    let column = fit.settings.iter().flat_map(|settings| &settings.vary).find_map(|text| {
                        text.split_once('=')
                            .filter(|(varied, _)| varied.trim() == name)
                            .map(|(_, column)| column.trim())
                    });
                    values.push((by.clone().chain(column.zip(label)).collect(), parameter.on_scale(value)));
                }
            }
            Member { individual, values }
        };
        let members: Vec<Member> = individuals.iter().map(member).collect();
        let mut levels =
            distinct(members.iter().flat_map(|member| &member.values).flat_map(|(levels, _)| levels.clone()));
        // An empty cell is no condition, and groups have their own tests.
        levels.retain(|(condition, level)| !level.is_empty() && header_key(condition) != GROUP);
        levels.sort_by(|one, other| label_order(one.1, other.1));
        let of_condition = |name| levels.iter().copied().filter(|level| level.0 == name).collect();
        let conditions = distinct(levels.iter().map(|level| level.0)).into_iter().map(of_condition).collect();
        let groups = distinct(individuals.iter().map(|individual| individual.group).filter(|group| !group.is_empty()));
        Self { members, groups, conditions, random, tests: Vec::new() }
    }

    fn tests(mut self) -> Vec<(String, Test)> {
        // Means over conditions are compared among those who have them all, unless most do not.
        let fullest = self.members.iter().map(|member| member.values.len()).max().unwrap_or(0);
        let complete = self.members.iter().filter(|member| member.values.len() == fullest).count();
        let least = if 2 * complete >= self.members.len() { fullest } else { 0 };
        let overall = |member: &Member| member.mean(&[]).filter(|_| member.values.len() >= least);
        let contrasts = self.contrasts(MOST_LEVELS);
        for (name, levels) in &contrasts {
            self.of_condition(name, *levels);
        }
        self.between_groups("", MOST_LEVELS, overall);
        let contrasts = self.contrasts(MOST_INTERACTING);
        for (place, (name, levels)) in contrasts.iter().enumerate() {
            self.between_groups(&format!(" x {name}"), MOST_INTERACTING, |member| member.difference(*levels, &[]));
            for (other, [first, second]) in contrasts[..place].iter().filter(|other| other.1[0].0 != levels[0].0) {
                let change = |member: &Member| {
                    Some(member.difference(*levels, &[*second])? - member.difference(*levels, &[*first])?)
                };
                let test = ranks::paired(&self.sample(None, change), &mut self.random);
                self.add(format!("{other} x {name}"), test);
            }
        }
        let scores = distinct(self.members.iter().flat_map(|member| member.individual.parts[0].covariates.keys()));
        for score in scores {
            self.on_covariate(score, "", overall);
            for (name, levels) in &contrasts {
                self.on_covariate(score, &format!(" x {name}"), |member| member.difference(*levels, &[]));
            }
        }
        self.tests
    }

    fn contrasts(&self, most: usize) -> Vec<Contrast<'a>> {
        self.conditions.iter().flat_map(|levels| contrasts(levels, most)).collect()
    }

    fn add(&mut self, name: String, test: Option<Test>) {
        self.tests.extend(test.map(|test| (name, test)));
    }

    /// What each member of a group, or of any, gives.
    fn sample<T>(&self, group: Option<&str>, value: impl Fn(&Member) -> Option<T>) -> Vec<T> {
        self.members
            .iter()
            .filter(|member| group.is_none_or(|group| member.individual.group == group))
            .filter_map(value)
            .collect()
    }

    /// Within subjects, over all and in each group; or between them, if those who have one level outweigh those with both.
    fn of_condition(&mut self, name: &str, levels: [Level; 2]) {
        let difference = |member: &Member| member.difference(levels, &[]);
        let only = |level| self.sample(None, |member| member.mean(&[level]).filter(|_| difference(member).is_none()));
        let [first, second] = levels.map(only);
        if 2 * first.len().min(second.len()) > self.sample(None, difference).len() {
            let test = ranks::shift(&first, &second, &mut self.random);
            return self.add(name.into(), test);
        }
        let apart = self.groups.clone().into_iter().filter(|_| (2..=MOST_IN_PAIRS).contains(&self.groups.len()));
        for group in Vec::from_iter([None].into_iter().chain(apart.map(Some))) {
            let test = ranks::paired(&self.sample(group, difference), &mut self.random);
            self.add(group.map_or(name.into(), |group| format!("{name} in {group}")), test);
        }
    }

    fn between_groups(&mut self, suffix: &str, most: usize, value: impl Fn(&Member) -> Option<f64>) {
        let samples: Vec<_> = self.groups.iter().map(|group| self.sample(Some(group), &value)).collect();
        let test = ranks::any_shift(&samples, &mut self.random);
        self.add(format!("{GROUP}{suffix}"), test);
        let names = contrasts(&Vec::from_iter(self.groups.iter().map(|&group| (GROUP, group))), most);
        for ([first, second], (name, _)) in pairs(samples.len(), most).into_iter().zip(names) {
            let test = ranks::shift(&samples[first], &samples[second], &mut self.random);
            self.add(name + suffix, test);
        }
    }

    /// Within groups, so that a difference between them cannot pass for a slope.
    fn on_covariate(&mut self, score: &str, suffix: &str, value: impl Fn(&Member) -> Option<f64>) {
        let point = |member: &Member| Some((*member.individual.parts[0].covariates.get(score)?, value(member)?));
        let strata: Vec<_> = self.groups.iter().chain(&[""]).map(|group| self.sample(Some(group), point)).collect();
        let test = ranks::slope(&strata, &mut self.random);
        self.add(format!("slope: {score}{suffix}"), test);
    }
}
