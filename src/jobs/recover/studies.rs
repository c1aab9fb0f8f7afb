//! A recovery by `sample`, as a list of simulated studies, each of which is pooled by itself.

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::confusion::USUAL_GROUP;
use super::{Design, Recovery, Refit, Replicate, Units};
use crate::data::Subject;
use crate::engine::{Load, Monitor};
use crate::jobs::chunked::{Finishing, Job, Outcome, Plan, Saving, Size, Work};
use crate::jobs::cohort::Member;
use crate::jobs::fit::{FitOptions, Intervals};
use crate::jobs::sample::{ModelPlan, Pool, SamplePlan, Sampling};
use crate::jobs::study::{Interval, Run, Status};
use crate::refuse;
use crate::sample::Sampled;

/// An interval that spans more than this share of the prior counts as flat.
const FLAT: f64 = 0.5;

#[derive(Serialize, Deserialize)]
pub struct Studies(pub(super) Design);

impl Plan for Studies {
    /// A study's subjects, each with its number.
    type Piece = Vec<(usize, Replicate)>;
    type Output = Recovery;

    fn models(&self) -> Vec<&str> {
        self.0.models()
    }

    fn finish(&self, finishing: Finishing, pieces: impl Iterator<Item = Result<Self::Piece>>) -> Result<Recovery> {
        let mut all = pieces.collect::<Result<Vec<_>>>()?.concat();
        all.sort_by_key(|&(number, _)| number);
        let replicates = all.into_iter().map(|(_, replicate)| replicate).collect();
        Ok(Recovery { run: finishing.run, design: self.0.clone(), replicates })
    }
}

impl Units<'_> {
    pub(super) fn sample(&self, saving: &Saving, monitor: Arc<dyn Monitor>) -> Result<Outcome<Recovery>> {
        let FitOptions { intervals, effort, .. } = self.options.fit;
        let setup = &self.cohort.setup;
        if intervals != Intervals::default() || effort != 1 {
            refuse!("--intervals and --effort are flags of fit: leave them out with --refit sample");
        }
        let (sampling, studies) = (Sampling::new(&self.specs, setup, &self.options.posterior)?, self.studies());
        let cost = |model: usize, numbers: &[usize]| -> f64 {
            numbers.iter().map(|&number| sampling.cost(model, self.cohort.example(number))).sum()
        };
        let size = |study: &Vec<usize>| Size {
            seconds: (0..self.specs.len()).map(|model| cost(model, study)).sum(),
            attached: 0,
        };
        let sizes: Vec<_> = studies.iter().map(size).collect();
        let pooled = self.options.posterior.pool == Pool::Groups && studies[0].len() > self.cohort.true_models().len();
        let mut methods = sampling.methods(pooled, false);
        let each = format!(
            "Subjects were pooled in studies of {}, with a centre for each group and true model.",
            studies[0].len()
        );
        methods.extend(pooled.then_some(each));
        let job = Job {
            plan: &Studies(self.design()),
            run: Run {
                approximations: sampling.approximations(),
                methods,
                ..self.cohort.record("recover", self.options)?
            },
            content: self.cohort.content()?,
            hardware: &self.options.fit.setup.hardware,
            load: sampling.load(Load::new(sizes[0].seconds, &self.specs)),
            sizes,
            seconds_at_once: |_| 0.0,
            compute: &|work, indices| {
                let study = |(done, &index): (usize, &usize)| {
                    let progress = |share: f64| (work.progress)((done as f64 + share) / indices.len() as f64);
                    self.sample_study(&sampling, work, (index, &studies[index]), &progress)
                };
                indices.iter().enumerate().map(study).collect()
            },
        };
        job.run(saving, monitor)
    }

    /// The units of each study: one for each real subject or row of parameters, or else a group for each true model.
    fn studies(&self) -> Vec<Vec<usize>> {
        let count = self.options.cohort.count.unwrap_or(1) as usize;
        let origins = self.cohort.size() / count;
        let usual = if origins > self.cohort.true_models().len() { 1 } else { USUAL_GROUP };
        let turns = self.options.group_size.filter(|_| usual > 1).map_or(usual, |size| size as usize);
        let study = |first: usize| {
            let own = |origin: usize| origin * count + first..origin * count + count.min(first + turns);
            (0..origins).flat_map(own).collect()
        };
        (0..count).step_by(turns).map(study).collect()
    }

    /// Simulates and samples the study with this `index`. Subjects share a centre if they share a group and a true model.
    fn sample_study(
        &self,
        sampling: &Sampling,
        work: &Work<Studies>,
        (index, numbers): (usize, &[usize]),
        progress: &dyn Fn(f64),
    ) -> Result<Vec<(usize, Replicate)>> {
        let members: Vec<Member> =
            numbers.par_iter().map(|&number| self.cohort.member(number)).collect::<Result<_>>()?;
        let subject = |(member, number): (&Member, &usize)| {
            let (subject, model) = (member.simulated.subject.clone(), &member.spec.model.name);
            Subject {
                name: format!("simulated {}", number + 1),
                group: format!("{model}\n{}", subject.group),
                ..subject
            }
        };
        let subjects: Vec<Subject> = members.iter().zip(numbers).map(subject).collect();
        let design = SamplePlan::new(Vec::new(), &self.specs[0].model, &subjects, self.options.posterior.pool)?;
        let (mut refits, models) = (vec![Vec::new(); members.len()], sampling.models.len());
        for (model, plan) in sampling.models.iter().enumerate() {
            let progress = |share: f64| progress((model as f64 + share) / models as f64);
            let state = work.state(index * models + model);
            let sampled = sampling.run(work.engine, model, (&subjects, &design), state, &progress)?.1;
            refits.iter_mut().enumerate().for_each(|(subject, own)| own.push(refit(plan, &sampled, subject)));
        }
        let replicate = |((member, refits), &number): ((Member, _), &usize)| {
            let scored = member.spec.model.responses(&member.simulated.subject)?.scored;
            Ok((number, self.replicate(member, scored, refits)))
        };
        members.into_iter().zip(refits).zip(numbers).map(replicate).collect()
    }
}

/// With the posterior's medians as the estimates.
fn refit(model: &ModelPlan, sampled: &Sampled, subject: usize) -> Refit {
    let each = || model.priors.iter().zip(&sampled.summaries.subjects[subject]);
    let fixed = model.info.parameters.iter().filter_map(|parameter| Some((parameter.name.clone(), parameter.fixed?)));
    let flat = each().filter(|(prior, own)| prior.share_below(own.high) - prior.share_below(own.low) > FLAT);
    let has_converged = sampled.population_has_converged() && sampled.has_converged(subject);
    let intervals = each().map(|(prior, own)| Interval {
        parameter: prior.name.clone(),
        low: Some(own.low),
        high: Some(own.high),
        drop: 0.0,
        method: "posterior".into(),
    });
    Refit {
        k: model.priors.len(),
        loglik: f64::NAN,
        loglik_error: Some(sampled.evidence[subject].error),
        log_evidence: Some(sampled.evidence[subject].estimate),
        parameters: each().map(|(prior, own)| (prior.name.clone(), own.median)).chain(fixed).collect(),
        statuses: flat
            .map(|(prior, _)| Status::Flat(prior.name.clone()))
            .chain((!has_converged).then_some(Status::NotConverged))
            .collect(),
        intervals: intervals.collect(),
    }
}
