//! What follows from posteriors, worked out once for the tables, the report and the terminal.

use super::doubts;
use crate::jobs::sample::{Effect, Posteriors, Standing};
use crate::jobs::study::{BehaviourCheck, WEAK_LEAD, distinct};
use crate::output::behaviour::{Behaviours, Place};
use crate::output::doubt::Doubt;
use crate::output::text::{count, list, significant};
use crate::sample::diagnostics::mean;
use crate::stats::criteria::ERRORS_APART;

const MOST_EFFECTS: usize = 4;

pub struct Findings<'a> {
    pub posteriors: &'a Posteriors,
    pub standings: Vec<Standing<'a>>,
    pub effects: Vec<Effect<'a>>,
    behaviour: Vec<BehaviourCheck>,
}

/// The probability that an effect has the sign which is the less likely.
fn doubt_of_sign(effect: &Effect) -> f64 {
    effect.probability_positive.min(1.0 - effect.probability_positive)
}

impl<'a> Findings<'a> {
    pub fn new(posteriors: &'a Posteriors) -> Self {
        let (standings, effects) = rayon::join(|| posteriors.comparison(), || posteriors.effects());
        Self { posteriors, standings, effects, behaviour: posteriors.behaviour() }
    }

    /// The standings in a group, or over all subjects, best first.
    pub fn ranked(&self, group: Option<&str>) -> Vec<&Standing<'a>> {
        let mut groups = self.standings.chunks(self.posteriors.models.len());
        let mut own =
            Vec::from_iter(groups.rfind(|own| group.is_none_or(|group| own[0].group == group)).unwrap_or(&[]));
        own.sort_by(|one, other| one.behind.total_cmp(&other.behind));
        own
    }

    /// The place of the model with the highest evidence, which is a baseline only if all are.
    pub fn leader(&self, group: Option<&str>) -> usize {
        let models = &self.posteriors.plan.models;
        let places =
            self.ranked(group).into_iter().filter_map(|own| models.iter().position(|one| one.info.name == own.model));
        places.min_by_key(|&place| models[place].info.baseline).unwrap_or(0)
    }

    fn name(&self, model: usize) -> &'a str {
        &self.posteriors.plan.models[model].info.name
    }

    /// The overall leader's effects, the surest first.
    pub fn effects_of_leader(&self) -> Vec<&Effect<'a>> {
        let leader = self.name(self.leader(None));
        let mut effects = Vec::from_iter(self.effects.iter().filter(|effect| effect.model == leader));
        effects.sort_by(|one, other| doubt_of_sign(one).total_cmp(&doubt_of_sign(other)));
        effects
    }

    pub fn behaviours(&self) -> Behaviours<'_> {
        let (plan, leader) = (&self.posteriors.plan, self.leader(None));
        let strata = plan.strata().into_iter().map(|cell| Place {
            group: &cell.group,
            by: &cell.by,
            label: plan.label_of(cell),
            leader: Some(self.name(self.leader(Some(&cell.group)))),
        });
        let runs_free = self.posteriors.models[leader].predictions.iter().any(|own| own.behaviour.runs_free);
        Behaviours { checks: &self.behaviour, strata: strata.collect(), leader: Some(self.name(leader)), runs_free }
    }

    /// Those that apply, gravest first.
    pub fn doubts(&self) -> Vec<Doubt> {
        let mut all = doubts::doubts(self.posteriors);
        let leader = self.name(self.leader(None));
        let held_out =
            Vec::from_iter(self.ranked(None).into_iter().filter_map(|own| Some((own.model, own.holdout_loglik?))));
        all.splice(1..1, [Doubt::of_held_out(&held_out, leader), self.behaviours().doubt()]);
        all.retain(|doubt| !doubt.cases.is_empty());
        all
    }

    pub fn sentences(&self) -> Vec<String> {
        let found = [self.comparison(), self.by_group(), self.clear_effects(), self.behaviours().sentence()];
        [doubts::convergence(self.posteriors)].into_iter().chain(found.into_iter().flatten()).collect()
    }

    fn comparison(&self) -> Option<String> {
        let [best, next, ..] = self.ranked(None)[..] else { return None };
        if best.model != self.name(self.leader(None)) {
            return Some(format!("No model that learns has more evidence than {}, which learns nothing.", best.model));
        }
        let over = match (best.subjects, best.wins) {
            (all @ 2.., Some(wins)) => format!(" summed over {all} subjects, and is the best in {wins} of them"),
            _ => String::new(),
        };
        // Serial dependence inflates differences of evidence.
        let ratio = mean(&self.posteriors.models[self.leader(None)].variance_ratios);
        let is_weak = next.behind < WEAK_LEAD * ratio + ERRORS_APART * best.error.hypot(next.error);
        Some(format!(
            "{} has the highest evidence, {:.1} nats ahead of {}{over}.{}",
            best.model,
            next.behind,
            next.model,
            if is_weak { " That is too little to tell the two apart." } else { "" }
        ))
    }

    /// Only where some group has another leader than all together do.
    fn by_group(&self) -> Option<String> {
        let groups = distinct(self.posteriors.plan.subjects.iter().map(|subject| &*subject.cell.group));
        let differs = groups.iter().any(|group| self.leader(Some(group)) != self.leader(None));
        let name = |group: &&str| {
            format!("{} in {}", self.name(self.leader(Some(group))), if group.is_empty() { "no group" } else { group })
        };
        differs
            .then(|| format!("By group, the highest is that of {}.", list(&Vec::from_iter(groups.iter().map(name)), 5)))
    }

    fn clear_effects(&self) -> Option<String> {
        let all = self.effects_of_leader();
        let (model, tried) = (all.first()?.model, count(all.len(), "effect"));
        let describe = |Effect { parameter, name, scale, summary, .. }: &Effect| {
            let [mean, low, high] = [summary.mean, summary.low, summary.high].map(|value| significant(value, 2));
            format!("{parameter} ({name}; {mean} on its {scale} scale, {low} to {high})")
        };
        // Bonferroni's method, so that many effects do not make one clear by chance.
        let clear = all.iter().filter(|effect| doubt_of_sign(effect) < 0.025 / all.len() as f64);
        Some(match &Vec::from_iter(clear.map(|effect| describe(effect)))[..] {
            [] => {
                format!("Allowing for {tried}, {model} shows no clear one. The surest is on {}.", describe(all[0]))
            }
            clear => format!("Allowing for {tried}, {model} shows clear ones on {}.", list(clear, MOST_EFFECTS)),
        })
    }
}
