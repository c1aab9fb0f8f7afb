//! Smoothed curves of one subject or of a group: `curves.csv` and Figure 2.

use super::{Fit, Study, SubjectFits};
use crate::data::Task;
use crate::stats::curves::{Average, Clock, Curve, Series, average};

/// Shares of the target option, and mixture weights, on one grid of positions.
#[derive(Clone, Debug, PartialEq)]
pub struct Curves {
    pub subjects: usize,
    pub clock: Clock,
    /// Whether position 0 is the reversal.
    pub aligned: bool,
    /// The target's label, unless it differs between the subjects.
    pub target: Option<String>,
    pub observed: Vec<Average>,
    /// One for each of the study's models.
    pub models: Vec<ModelCurves>,
}

/// Each is empty where the fits have no such curve.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelCurves {
    pub predicted: Vec<Average>,
    pub free_running: Vec<Average>,
    pub weight: Vec<Average>,
}

impl SubjectFits {
    /// The option that curves show. With counterbalanced levers, a mean of P(left) would hide the reversal.
    pub fn plotted_option(&self) -> u8 {
        self.target.or(self.newly_richer).filter(|_| self.options() == 2).unwrap_or(0)
    }

    fn options(&self) -> u8 {
        if let Task::Draws { sources, .. } = self.task { sources } else { 2 }
    }
}

impl Study {
    /// The mean curves of a group. Subjects that lack a fit are left out, so that all curves cover the same subjects,
    /// and so are those without a reversal where others have one.
    pub fn group_curves(&self, group: &str) -> Option<Curves> {
        let in_group = |subject: &&SubjectFits| subject.group == group && subject.fits.len() == self.models.len();
        let mut members: Vec<&SubjectFits> = self.subjects.iter().filter(in_group).collect();
        let timeline = |subject: &SubjectFits| (subject.bins.aligned, subject.bins.clock == Clock::Seconds);
        let fullest = members.iter().map(|member| timeline(member)).max()?;
        members.retain(|member| timeline(member) == fullest);
        Some(self.mean_curves(&members))
    }

    pub fn subject_curves(&self, subject: &SubjectFits) -> Curves {
        self.mean_curves(&[subject])
    }

    fn mean_curves(&self, members: &[&SubjectFits]) -> Curves {
        let width = members.iter().map(|member| member.bins.width).fold(1.0, f64::max);
        let mean = |of_target: bool, series: &dyn Fn(&SubjectFits) -> Option<&Series>| {
            let smoothed = |member: &&SubjectFits| {
                let mut curve = member.bins.smooth(series(member)?, width);
                if of_target && member.plotted_option() == 1 {
                    curve.iter_mut().for_each(|point| point.1 = 1.0 - point.1);
                }
                Some(curve)
            };
            average(&members.iter().map(|member| smoothed(member).unwrap_or_default()).collect::<Vec<Curve>>())
        };
        let models = self.models.iter().map(|model| {
            let of_fits =
                |of_target, series: fn(&Fit) -> &Series| mean(of_target, &|member| member.fit(&model.name).map(series));
            ModelCurves {
                predicted: of_fits(true, |fit| &fit.predicted),
                free_running: of_fits(true, |fit| &fit.free_running),
                weight: of_fits(false, |fit| &fit.weight),
            }
        });
        let label = |member: &SubjectFits| member.labels.get(usize::from(member.plotted_option())).cloned();
        Curves {
            subjects: members.len(),
            clock: members[0].bins.clock,
            aligned: members[0].bins.aligned,
            target: label(members[0]).filter(|first| members.iter().all(|each| label(each).as_ref() == Some(first))),
            observed: mean(true, &|member| Some(&member.observed)),
            models: models.collect(),
        }
    }
}
