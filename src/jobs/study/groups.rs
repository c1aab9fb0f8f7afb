//! Each parameter by group: `groups.csv`.

use rayon::prelude::*;

use super::{Individual, Status, Study};
use crate::math::random::stream;
use crate::stats::groups::{median, median_interval, permutation_test};

/// One free parameter of one model, in every group that has an estimate of it.
#[derive(Clone, Debug, PartialEq)]
pub struct ParameterByGroup {
    pub model: String,
    pub parameter: String,
    pub groups: Vec<GroupMedian>,
    /// From a permutation test of all the groups at once.
    pub p_value: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GroupMedian {
    pub group: String,
    pub subjects: usize,
    /// The subjects whose estimate is flat or on a bound.
    pub flagged: usize,
    pub median: f64,
    pub interval: Option<[f64; 2]>,
}

impl Study {
    /// Baselines are left out. An individual with several `--by` parts counts once, with their median.
    pub fn parameters_by_group(&self) -> Vec<ParameterByGroup> {
        let (individuals, groups) = (self.individuals(), self.groups());
        let summarise = |&(model, parameter): &(&String, &String)| {
            let mut random = stream(self.run.seed, &format!("groups of {model} {parameter}"), 0);
            let (mut medians, mut samples) = (Vec::new(), Vec::new());
            for &group in &groups {
                let members = individuals.iter().filter(|individual| individual.group == group);
                let (mut values, flags): (Vec<f64>, Vec<bool>) =
                    members.filter_map(|member| estimate(member, model, parameter)).unzip();
                if values.is_empty() {
                    continue;
                }
                medians.push(GroupMedian {
                    group: group.into(),
                    subjects: values.len(),
                    flagged: flags.iter().filter(|&&flagged| flagged).count(),
                    median: median(&mut values),
                    interval: median_interval(&values, &mut random),
                });
                samples.push(values);
            }
            let p_value = permutation_test(&samples, &mut random);
            ParameterByGroup { model: model.clone(), parameter: parameter.clone(), groups: medians, p_value }
        };
        let free = self.candidates().flat_map(|model| model.free_parameters().map(|free| (&model.name, &free.name)));
        free.collect::<Vec<_>>().par_iter().map(summarise).collect()
    }
}

/// The individual's value, and whether a status casts doubt on it.
fn estimate(individual: &Individual, model: &str, parameter: &str) -> Option<(f64, bool)> {
    let fits = || individual.parts.iter().filter_map(|part| part.fit(model));
    let mut values: Vec<f64> = fits().filter_map(|fit| fit.parameters.get(parameter).copied()).collect();
    let doubts = |status: &Status| status.concerns(parameter);
    (!values.is_empty()).then(|| (median(&mut values), fits().flat_map(|fit| &fit.statuses).any(doubts)))
}
