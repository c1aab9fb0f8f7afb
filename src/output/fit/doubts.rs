//! Puts into words what should not be trusted, for the terminal and the report alike.

use std::collections::BTreeMap;

use crate::jobs::study::{Findings, Fit, Status, Study, Verdict};
use crate::output::doubt::Doubt;
use crate::output::text::{list, significant};

/// A code for `checks.csv`, a title, a meaning, and the sentence that follows the name of a subject who fails.
type Check = (&'static str, &'static str, &'static str, fn(&Verdict) -> Option<String>);

const CHECKS: [Check; 9] = [
    (
        "below-baseline",
        "A model that learns nothing fits better",
        "These fits are no evidence of learning, and their parameters should not be interpreted.",
        |verdict| {
            let lead = verdict.lost_to_baseline()?;
            let (baseline, best, gap) = (&lead.rival.model, &verdict.best.model, -2.0 * lead.nats);
            Some(format!("loses to {baseline}: even its best model, {best}, is {gap:.1} worse in AIC."))
        },
    ),
    (
        "simple-rival",
        "A simple rival fits about as well, or better",
        "These choices do not single out the best model's way of learning. To see the rivals in full, fit again with \
         rivals among the names in --model.",
        |verdict| {
            let (rival, nats) = verdict.matched_by_rival()?;
            let side = if nats < 0.0 { "better" } else { "worse" };
            Some(format!("has {} {:.1} {side} in AIC than {}.", rival.model, 2.0 * nats.abs(), verdict.best.model))
        },
    ),
    (
        "pooled-ratios",
        "One fit pools several bead ratios",
        "People often weigh a draw quite differently at different ratios, and one fit gives a value that may hold at \
         none of them. Fit each apart with --by ratio.",
        |verdict| {
            let ratios = verdict.subject.draws.as_ref().map(|draws| &draws.ratios).filter(|ratios| ratios.len() > 1)?;
            let ratios: Vec<_> = ratios.iter().map(|ratio| significant(100.0 * ratio, 4) + "%").collect();
            Some(format!("has ratios of {}.", list(&ratios, 6)))
        },
    ),
    (
        "lapses",
        "A looser choice rule fits clearly better",
        "Where choices do not match beliefs, a model without lapses mistakes that for the weight of the evidence. \
         Fit again with these parameters named in --free.",
        |verdict| {
            let loose = verdict.best.checks.loosened.as_ref().filter(|loose| loose.aic_gain >= 6.0)?;
            let (best, freed) = (&verdict.best.model, list(&loose.freed, 2));
            Some(format!("gains {:.1} in AIC under {best} with {freed} free.", loose.aic_gain))
        },
    ),
    (
        "stickiness",
        "The win does not survive stickiness",
        "Each choice rule was solved again with a tendency to repeat the last choice. A win that then vanishes \
         reflects that tendency, and not a way of learning. Fit again with --free stickiness.",
        |verdict| {
            let (lead, before, best) = (verdict.undone_by_stickiness()?, verdict.lead?.nats, &verdict.best.model);
            let (fate, after) = if lead.nats < 0.0 {
                ("is reversed", format!("becomes one of {:.1} for {}", -lead.nats, lead.rival.model))
            } else {
                ("nearly vanishes", format!("falls to {:.1}", lead.nats))
            };
            Some(format!("has a win for {best} that {fate} with stickiness: a lead of {before:.1} nats {after}."))
        },
    ),
    (
        "sticky-baseline",
        "With stickiness, a model that learns nothing fits better",
        "Repeating the last choice explains these subjects at least as well as learning does.",
        |verdict| {
            let lead = verdict.lost_to_sticky_baseline()?;
            Some(format!("then loses to {} by {:.1} in AIC.", lead.rival.model, -2.0 * lead.nats))
        },
    ),
    (
        "phase1-only",
        "A lesion model wins only through phase 1",
        "The lesion models differ only in phase 2, so a lead that is earned before it says nothing about the lesion.",
        |verdict| {
            let (lead, best) = (verdict.won_only_through_phase1()?, verdict.best);
            let in_phase1 = best.loglik - lead.rival.loglik - lead.nats;
            Some(format!(
                "is fitted best by {}, whose lead over {} is {in_phase1:.1} nats in phase 1 and {:.1} in phase 2.",
                best.model, lead.rival.model, lead.nats
            ))
        },
    ),
    (
        "weak-win",
        "Taken alone, a subject has no clear winner",
        "A difference of less than 6 in AIC is weak evidence for one model over another. It takes more where residuals \
         are serially dependent, or a likelihood has Monte Carlo error.",
        |verdict| {
            let lead = verdict.weak_win().filter(|_| verdict.lost_to_baseline().is_none())?;
            let (best, needed) = (&verdict.best.model, 2.0 * verdict.best.clear_lead_over(lead.rival));
            let (ahead, rival) = (2.0 * lead.nats, &lead.rival.model);
            Some(format!("has {best} only {ahead:.1} ahead of {rival} in AIC, where {needed:.0} would be clear."))
        },
    ),
    (
        "dependence",
        "Residuals are serially dependent",
        "Successive responses depend on one another more than the best model allows. Where that makes plain profile \
         intervals too narrow they are widened, and a clear win takes a larger difference in AIC.",
        |verdict| {
            let found = verdict.best.checks.dependence.filter(|found| found.dependent)?;
            let (best, ratio) = (&verdict.best.model, significant(found.variance_ratio, 2));
            Some(format!(
                "has, under {best}, {ratio} times the score variance of independent responses, averaged over the \
                 parameters; neighbouring residuals correlate by {}.",
                significant(found.autocorrelation, 2)
            ))
        },
    ),
];

/// The doubts about a model as a whole.
fn of_models(findings: &Findings) -> [Doubt; 3] {
    let study = findings.study;
    let held_out =
        Vec::from_iter(findings.overall().into_iter().filter_map(|own| Some((&*own.model, own.holdout_loglik?))));
    let exact = study.subjects.iter().filter(|subject| subject.is_fitted_exactly());
    [
        Doubt::of_held_out(&held_out, findings.leader(None).unwrap_or_default()),
        super::behaviours(findings).doubt(),
        Doubt {
            title: "Some reports are fitted almost exactly",
            meaning: "With a noise under 0.005 the likelihood has no useful limit, so the comparison leaves them out.",
            cases: if study.is_all_exact() { Vec::new() } else { exact.map(|subject| subject.title()).collect() },
            file: "fits.csv",
        },
    ]
}

/// The doubts that apply, gravest first.
pub fn doubts(findings: &Findings) -> Vec<Doubt> {
    let study = findings.study;
    let failures =
        study.subjects.iter().filter_map(|each| Some(format!("{}: {}", each.title(), each.failure.as_ref()?)));
    let failed = Doubt {
        title: "Some subjects could not be fitted",
        meaning: "They are left out of the group results.",
        cases: failures.collect(),
        file: "fits.csv",
    };
    let verdicts = study.verdicts();
    // A bare number would read as a count.
    let named = |title: String| if title.starts_with(char::is_numeric) { format!("Subject {title}") } else { title };
    let checked = CHECKS.map(|(_, title, meaning, check)| {
        let case = |verdict: &Verdict| check(verdict).map(|rest| format!("{} {rest}", named(verdict.subject.title())));
        Doubt { title, meaning, cases: verdicts.iter().filter_map(case).collect(), file: "checks.csv" }
    });
    let impossible = study.subjects.iter().flat_map(|subject| {
        let case = |fit: &Fit| {
            Some(format!(
                "{}: {:.0}% of the range of {}.",
                subject.title(),
                (100.0 * fit.checks.impossible?).max(1.0),
                fit.model
            ))
        };
        subject.fits.iter().filter_map(case)
    });
    let impossible = Doubt {
        title: "Part of a model's range is impossible",
        meaning: "There a requirement fails, or a response has no probability. A fit or an interval may end at that edge.",
        cases: impossible.collect(),
        file: "fits.csv",
    };
    [failed]
        .into_iter()
        .chain(of_models(findings))
        .chain(checked)
        .chain([impossible])
        .filter(|doubt| !doubt.cases.is_empty())
        .collect()
}

/// The checks that a subject fails, as a list such as `stickiness;dependence`.
pub fn codes(verdict: &Verdict) -> String {
    CHECKS.iter().filter(|check| check.3(verdict).is_some()).map(|check| check.0).collect::<Vec<_>>().join(";")
}

/// Each status that occurs, and the fits that have it.
pub fn statuses(study: &Study) -> BTreeMap<&Status, Vec<String>> {
    let mut statuses = BTreeMap::<_, Vec<_>>::new();
    for subject in &study.subjects {
        for (fit, status) in subject.fits.iter().flat_map(|fit| fit.statuses.iter().map(move |status| (fit, status))) {
            statuses.entry(status).or_default().push(format!("{} ({})", subject.title(), fit.model));
        }
    }
    statuses
}
