//! Profile intervals, and the statuses and checks that go with them.

use std::sync::Arc;

use mbefit::data::{Step, Subject, write_tidy};
use mbefit::engine::{Case, Point, Precision, Score, Silent};
use mbefit::jobs::fit::{FitOptions, Intervals, fit};
use mbefit::jobs::study::{Status, Study};
use mbefit::math::sigmoid;
use mbefit::model::{Spec, Variant};
use mbefit::search::Search;
use mbefit::stats::profile::{DROP, JOINT_DROP, Survey, profile};
use rand::RngExt;
use statrs::distribution::{ChiSquared, ContinuousCDF};

use crate::common::{cpu, golden, landscapes, read_records, spec, subjects, succeed, vector};

/// A subject whose choices ignore reward: they follow the last choice, and a preference that wanders this far,
/// and forgets itself in about ten choices.
fn heedless(seed: u64, stickiness: f64, wander: f64) -> Subject {
    let mut random = mbefit::math::random::stream(seed, "heedless subject", 0);
    let (mut previous, mut preference) = (0.0, 0.0);
    let step = |index: usize| {
        preference = 0.9 * preference + wander * random.random_range(-0.75..0.75);
        let left = random.random_bool(sigmoid(0.3 + preference + stickiness * previous));
        previous = if left { 1.0 } else { -1.0 };
        let reward = Some(random.random_bool(if left { 0.4 } else { 0.15 }));
        Step { dt: 1.0, time: index as f64, choice: Some(u8::from(!left)), reward, ..Step::default() }
    };
    Subject::from_presses(&format!("s{seed}"), (0..800).map(step).collect())
}

fn study(subjects: &[Subject], model: &str, change: impl FnOnce(&mut FitOptions)) -> Study {
    let (file, mut options) = (tempfile::NamedTempFile::with_suffix(".csv").unwrap(), FitOptions::default());
    write_tidy(subjects, &file).unwrap();
    options.setup.read.data = vec![file.path().into()];
    options.setup.model = vec![model.into()];
    options.setup.hardware.device = mbefit::engine::Device::Cpu;
    change(&mut options);
    fit(&options, Arc::new(Silent)).unwrap()
}

#[test]
fn intervals_match_dense_profiles() {
    landscapes::intervals_match_dense_profiles("cpu");
}

#[test]
fn widened_intervals_cover_a_wandering_preference_and_plain_ones_would_not() {
    let covered = |wander: f64| {
        let subjects: Vec<_> = (0..200).map(|seed| heedless(seed, 0.0, wander)).collect();
        let lefts = subjects.iter().flat_map(|subject| &subject.steps).filter(|step| step.choice == Some(0)).count();
        let truth = mbefit::math::logit(lefts as f64 / (200.0 * 800.0)) / 2.0;
        let (mut widened, mut plain, mut named) = (0, 0, 0);
        for subject in study(&subjects, "bias", |_| {}).subjects {
            let (interval, estimate) = (&subject.fits[0].intervals[0], subject.fits[0].parameters["bias"]);
            widened += usize::from((interval.low.unwrap()..interval.high.unwrap()).contains(&truth));
            // Wald's interval for half the log-odds of 800 independent choices.
            let error = 0.5 / (800.0 * sigmoid(2.0 * estimate) * sigmoid(-2.0 * estimate)).sqrt();
            plain += usize::from((estimate - truth).abs() < 1.96 * error);
            named += usize::from(interval.method.contains("serial dependence"));
            let half_width = (interval.high.unwrap() - interval.low.unwrap()) / 2.0;
            assert!((half_width / error / (2.0 * interval.drop).sqrt() - 1.0).abs() < 0.03, "{interval:?}");
        }
        (widened, plain, named)
    };
    let (steady, wandering) = (covered(0.0), covered(1.0));
    assert!(steady.0 >= 182 && steady.2 <= 10, "{steady:?}");
    assert!(wandering.0 >= 180 && wandering.1 <= 150 && wandering.2 >= 195, "{wandering:?}");
}

#[test]
fn a_true_model_is_seldom_called_dependent_however_rare_a_choice_or_uneven_the_evidence() {
    let folder = tempfile::tempdir().unwrap();
    // Over the whole range of the parameters, many subjects all but keep to one side.
    succeed("simulate --task bandit --model delta --draw --presses 600 --count 300 --out {}", &[folder.path()]);
    let all = subjects(&folder.path().join("data.csv"));
    let fits = study(&all, "delta", |options| options.intervals = Intervals::None).subjects;
    let flagged =
        Vec::from_iter(fits.iter().filter_map(|one| one.fits[0].checks.dependence).filter(|one| one.dependent));
    assert!(flagged.len() <= 6 && flagged.iter().all(|one| one.variance_ratio < 5.0), "{flagged:?}");
}

#[test]
fn subjects_who_ignore_reward_are_not_ok() {
    let habits = [(0.0, 0.0), (0.7, 0.0), (-0.7, 0.0), (0.0, 0.5)].into_iter().cycle();
    let subjects: Vec<_> = (0..16).zip(habits).map(|(seed, habit)| heedless(seed, habit.0, habit.1)).collect();
    for subject in study(&subjects, "mbe", |options| options.intervals = Intervals::None).subjects {
        let fit = &subject.fits[0];
        assert!(fit.status().contains("baseline"), "{}: {}", subject.name, fit.status());
        assert!(fit.intervals.is_empty() && fit.profiles.is_empty() && !fit.status().contains("flat"));
    }
}

#[test]
fn the_sticky_check_equals_a_fit_of_the_rule_with_stickiness_free() {
    let subjects = [heedless(1, 0.7, 0.0)];
    let fixed = |options: &mut FitOptions| options.setup.constraints.fix = vec!["sigma=0.1".into()];
    let freed = study(&subjects, "diffusion", |options| {
        fixed(options);
        options.setup.constraints.free = vec!["stickiness".into()];
    });
    for (fit, freed) in study(&subjects, "diffusion", fixed).subjects[0].fits.iter().zip(&freed.subjects[0].fits) {
        let (sticky, dependence) = (fit.checks.sticky.unwrap(), fit.checks.dependence.unwrap());
        assert!((sticky.loglik - freed.loglik).abs() < 1e-6 && (sticky.stickiness - 0.7).abs() < 0.2, "{sticky:?}");
        assert!(dependence.dependent && dependence.autocorrelation > 0.2, "{dependence:?}");
        assert!(freed.checks.sticky.is_none() && !freed.checks.dependence.unwrap().dependent);
    }
}

/// A lesion from the first press on leaves the other expert and the mixture nothing to do.
fn lesioned_throughout() -> Subject {
    let mut rat = subjects(&golden("rat.csv")).remove(0);
    rat.steps.truncate(1000);
    rat.steps[1..].iter_mut().for_each(|step| step.phase = 1);
    rat
}

#[test]
fn a_parameter_without_effect_is_flat() {
    let fit = &study(&[lesioned_throughout()], "mbe-diffusion", |_| {}).subjects[0].fits[0];
    for name in ["phi", "bias", "sigma", "lambda", "alpha", "beta", "gamma"] {
        let (is_idle, interval) = (!["phi", "bias", "sigma"].contains(&name), fit.interval(name).unwrap());
        assert_eq!(fit.statuses.contains(&Status::Flat(name.into())), is_idle, "{name}: {}", fit.status());
        assert_eq!(interval.low.is_none() && interval.high.is_none(), is_idle, "{interval:?}");
    }
}

#[test]
fn a_subject_s_results_do_not_depend_on_its_company() {
    let all: Vec<_> = (0..3).map(|seed| heedless(seed, 0.3, 0.5)).collect();
    assert_eq!(study(&all, "mbe", |_| {}).subjects[1], study(&all[1..2], "mbe", |_| {}).subjects[0]);
}

/// Profiles the rat as if a search had found only these points.
fn profiled<'a>(case: &'a Case, spec: &'a Spec, found: &[&[(&str, f64)]]) -> Survey<'a> {
    let point = |named: &&[(&str, f64)]| Point { case, spec, vector: vector(spec, named.iter().copied()), solve: true };
    let optima: Vec<Score> = cpu().score(&found.iter().map(point).collect::<Vec<_>>(), Precision::EXACT).unwrap();
    let search = Search { exact: false, effort: 1 };
    let mut surveys = [Survey::new(case, spec, optima, &search)];
    profile(&cpu(), &mut surveys, &search, &|_| {}).unwrap();
    let [survey] = surveys;
    survey
}

#[test]
fn a_profile_that_ends_within_rounding_of_its_bound_is_still_flat() {
    let (case, spec) = (Case::new(&lesioned_throughout(), &Variant::default()), spec("mbe-diffusion"));
    let survey = profiled(&case, &spec, &[&[("sigma", 0.0172), ("lambda", 1.0 - 3e-8)]]);
    let curve = survey.curves().into_iter().find(|curve| Some(curve.slot) == spec.model.slot("lambda")).unwrap();
    assert!(curve.is_flat, "{:?}", curve.points);
}

#[test]
fn a_better_point_becomes_the_optimum() {
    let (rat, spec) = (subjects(&golden("rat.csv")), spec("diffusion"));
    let case = Case::new(&rat[0], &Variant::default());
    let found = profiled(&case, &spec, &[&[("sigma", 0.3)]]).optima.remove(0);
    let best = study(&rat, "diffusion", |_| {}).subjects[0].fits[0].loglik;
    assert!((found.loglik - best).abs() < 0.01, "{found:?} for {best}");
}

#[test]
fn a_runner_up_within_the_drop_lies_in_every_interval() {
    let (case, spec) = (Case::new(&subjects(&golden("rat.csv"))[0], &Variant::default()), spec("mbe"));
    let best = [("sigma", 0.0161), ("lambda", 0.173), ("alpha", 45.95), ("beta", 0.153), ("gamma", 0.9951)];
    let second = [("sigma", 0.01864), ("lambda", 1.0), ("alpha", 4.005), ("beta", 3.958), ("gamma", 0.9765)];
    let survey = profiled(&case, &spec, &[&best, &second]);
    let runner_up = survey.optima.last().unwrap();
    assert!((0.5..DROP).contains(&(survey.optima[0].loglik - runner_up.loglik)));
    for curve in survey.curves() {
        let value = runner_up.vector[curve.slot];
        assert!(curve.ends[0].is_none_or(|low| low < value) && curve.ends[1].is_none_or(|high| value < high));
    }
}

#[test]
fn undetermined_parameters_widen_the_others_and_idle_ones_do_not() {
    let rat = subjects(&golden("rat.csv"));
    let fitted = |rat: &[Subject], model: &str| study(rat, model, |_| {}).subjects.remove(0).fits.remove(0);
    let (mixture, alone) = (fitted(&rat, "mbe"), fitted(&rat, "diffusion"));
    assert!(alone.intervals.iter().all(|one| one.drop == DROP && one.method == "profile"), "{:?}", alone.intervals);
    let phi = mixture.interval("phi").unwrap();
    let chance = |freedom| ChiSquared::new(freedom).unwrap().cdf(2.0 * phi.drop);
    assert!([2.0, 3.0, 4.0].into_iter().any(|freedom| (chance(freedom) - 0.95).abs() < 1e-9), "{phi:?}");
    assert!(phi.method.contains("undetermined"), "{phi:?}");

    let mut lesioned = rat;
    lesioned[0].steps[1..].iter_mut().for_each(|step| step.phase = 1);
    assert_eq!(fitted(&lesioned, "mbe-diffusion").interval("phi").unwrap().drop, DROP);
}

#[test]
fn a_strong_prior_widens_the_changepoint_filters_parameters_alone() {
    let rat = subjects(&golden("rat.csv"));
    let drops = |alpha: &str| {
        let fix = ["sigma=0.016", "gamma=0.99", "beta=2", alpha].map(String::from).into();
        let fit = study(&rat, "mbe", |options| options.setup.constraints.fix = fix).subjects.remove(0).fits.remove(0);
        ["phi", "lambda"].map(|name| fit.interval(name).unwrap().clone())
    };
    let ([phi, strong], [_, weak]) = (drops("alpha=9"), drops("alpha=7"));
    assert!(strong.method.contains("narrow peaks") && !phi.method.contains("narrow peaks"), "{strong:?} {phi:?}");
    assert_eq!((strong.drop, weak.drop), (JOINT_DROP, DROP));
}

#[test]
fn intervals_cover_in_rats_of_the_papers_size() {
    let out = tempfile::tempdir().unwrap();
    let truth = "phi=6,bias=0,sigma=0.005,lambda=0.002,alpha=1,beta=2,gamma=0.95";
    succeed(
        &format!("recover --task vi --model mbe --truth {truth} --count 30 --device cpu --out {{}}"),
        &[out.path()],
    );
    let rows = read_records(out.path().join("coverage.csv"));
    // Plain profiles hold the truth 84% of the time.
    let covered = rows.iter().filter(|row| row["covered"] == "1").count();
    assert!(rows.len() == 210 && covered >= 193, "{covered} of {}", rows.len());
}
