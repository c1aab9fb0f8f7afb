//! Each task pays, or draws, as it is defined to.

use mbefit::data::{LEFT, Step};
use mbefit::math::logit;

use super::{assert_calibrated, simulated};

const COIN: &str = "--model bias --fix bias=0";

#[test]
fn variable_interval_waits_are_uniform_and_swap_in_phase_2() {
    // Each lever is tried about every 0.2 s, so the time between its rewards is nearly the wait itself.
    let simulation = simulated(&format!("--task vi {COIN} --gap 0.1 --presses 600000 --sessions 1,1"));
    for (phase, lever, longest) in [(0, 0, 20.0), (0, 1, 80.0), (1, 0, 80.0), (1, 1, 20.0)] {
        let paid = |step: &&Step| step.phase == phase && step.outcome() == Some((lever, true));
        let times: Vec<f64> = simulation.subjects[0].steps.iter().filter(paid).map(|step| step.time).collect();
        let mut waits: Vec<f64> = times.windows(2).map(|pair| (pair[1] - pair[0] - 0.2) / longest).collect();
        waits.sort_by(f64::total_cmp);
        let count = waits.len() as f64;
        let gaps = waits.iter().enumerate().map(|(rank, wait)| (wait - (rank as f64 + 0.5) / count).abs());
        // Kolmogorov and Smirnov's test, at the level 0.001.
        let statistic = gaps.fold(0.0, f64::max) * count.sqrt();
        assert!(count > 600.0 && statistic < 1.95, "phase {phase}, lever {lever}: {statistic} from {count} waits");
    }
}

#[test]
fn presses_are_a_poisson_process_in_even_sessions() {
    let subject = &simulated(&format!("--task vi {COIN} --presses 16000")).subjects[0];
    let sessions: Vec<_> = subject.steps.chunk_by(|one, next| one.session == next.session).collect();
    let shapes: Vec<_> = sessions.iter().map(|steps| (steps.len(), steps[0].phase, steps[0].dt)).collect();
    assert_eq!(shapes, [0, 0, 0, 0, 0, 0, 1, 1].map(|phase| (2000, phase, 0.0)));
    for limit in [1.05, 5.05, 15.05] {
        let gaps = sessions.iter().flat_map(|steps| &steps[1..]).map(|step| step.dt);
        assert_calibrated(gaps.map(|gap| (gap > limit, f64::exp(-limit / 5.0))));
    }
}

#[test]
fn levers_pay_at_the_rates_that_are_reported() {
    for task in ["vi", "diffusion", "changepoint", "jump-diffusion", "bandit"] {
        let simulation = simulated(&format!("--task {task} {COIN} --count 10"));
        let presses = simulation.subjects.iter().zip(&simulation.truths).flat_map(|(subject, truth)| {
            let outcomes = subject.steps.iter().filter_map(Step::outcome);
            outcomes.zip(&truth.rates).map(|((lever, paid), rates)| (paid, rates[lever]))
        });
        let (high, low): (Vec<_>, Vec<_>) = presses.partition(|&(_, rate)| rate > 0.4);
        assert_calibrated(high);
        assert_calibrated(low);
    }
}

#[test]
fn rates_drift_and_jump_as_the_equations_say() {
    let moves = |flags: &str| {
        let simulation = simulated(&format!("{flags} {COIN} --presses 20000 --gap 2"));
        let rates = simulation.truths[0].rates.windows(2).zip(&simulation.subjects[0].steps[1..]);
        rates.map(|(pair, step)| (pair[0][1], pair[1][1], step.dt)).filter(|one| one.2 > 0.0).collect::<Vec<_>>()
    };
    let within_one_deviation =
        |&(before, after, dt): &(f64, f64, f64)| ((logit(after) - logit(before)).abs() < 0.01 * dt.sqrt(), 0.682_689);
    assert_calibrated(moves("--task diffusion --drift 0.01").iter().map(within_one_deviation));

    let jumping = moves("--task changepoint --jump-rate 0.05 --jump-prior 2,1");
    assert_calibrated(jumping.iter().map(|&(before, after, dt)| (before != after, 1.0 - (-0.05 * dt).exp())));
    assert_calibrated(jumping.iter().filter(|one| one.0 != one.1).map(|one| (one.1 < 0.5, 0.25)));

    let both = moves("--task jump-diffusion --drift 1e-6 --jump-rate 0.05");
    assert!(both.iter().all(|one| one.0 != one.1));
    assert_calibrated(both.iter().map(|one| ((one.0 - one.1).abs() > 1e-4, 1.0 - (-0.05 * one.2).exp())));
}

#[test]
fn each_expert_predicts_rewards_best_in_its_own_environment() {
    let agent = "--model mbe --fix phi=0,bias=0,sigma=0.05,lambda=0.005,alpha=1,beta=1,gamma=0.9";
    for (own, task) in ["diffusion", "changepoint"].into_iter().enumerate() {
        let simulation = simulated(&format!("--task {task} {agent} --count 40"));
        let wins = |&index: &usize| {
            let experts = simulation.tracking(index);
            experts[own].expert == task && experts[own].reward_loglik > experts[1 - own].reward_loglik
        };
        // Chance would give 32 of 40 once in ten thousand times.
        assert!((0..40).filter(wins).count() >= 32, "{task}");
    }
}

#[test]
fn a_bandit_reverses_on_time() {
    let rates = |flags: &str| {
        let simulation = simulated(&format!("--task bandit {COIN} --chances 1,0.25 --presses 6 {flags}"));
        simulation.truths[0].rates.iter().map(|rates| rates[usize::from(LEFT)]).collect::<Vec<_>>()
    };
    assert_eq!(rates("--reverse-every 2"), [1.0, 1.0, 0.25, 0.25, 1.0, 1.0]);
    assert_eq!(rates("--reverse-every 0 --sessions 1,1"), [1.0, 1.0, 1.0, 0.25, 0.25, 0.25]);
}

#[test]
fn draws_come_from_sources_that_reverse_as_asked() {
    for (flags, sources, reversals) in
        [("beads", 2, vec![0]), ("ponds", 3, vec![1, 2]), ("ponds --ponds 5", 5, vec![1, 2])]
    {
        let simulation = simulated(&format!("--task {flags} --draw --blocks 400 --ratio 0.8,0.5"));
        let (steps, truth) = (&simulation.subjects[0].steps, &simulation.truths[0].sources);
        let mut changes: Vec<_> = truth.chunks(15).map(|block| block.chunk_by(PartialEq::eq).count() - 1).collect();
        changes.sort_unstable();
        changes.dedup();
        assert_eq!((changes, steps.len()), (reversals, 6000));
        for (turn, ratio) in [(0, 0.8), (1, 0.5)] {
            let draws = || steps.iter().zip(truth).filter(|(step, _)| step.session % 2 == turn);
            assert_calibrated(draws().map(|(step, &source)| (step.draw == Some(source), ratio)));
            let other = (1.0 - ratio) / f64::from(sources - 1);
            assert_calibrated(draws().map(|(step, &source)| (step.draw == Some((source + 1) % sources), other)));
        }
    }
}

#[test]
fn real_subjects_lend_their_times_their_richer_lever_and_their_rates() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("real.csv");
    let real = simulated(&format!("--task bandit {COIN} --chances 0,1 --reverse-every 0 --sessions 2,1 --presses 300"));
    mbefit::data::write_tidy(&real.subjects, std::fs::File::create(&path).unwrap()).unwrap();
    let clock = |steps: &[Step]| steps.iter().map(|step| (step.dt, step.time, step.phase)).collect::<Vec<_>>();
    for task in ["", "--task bandit --chances 1,0 --reverse-every 0"] {
        let copy = simulated(&format!("{} {task} {COIN} --seed 5", path.display()));
        assert_eq!(clock(&copy.subjects[0].steps), clock(&real.subjects[0].steps));
        assert_eq!(copy.truths[0].rates, real.truths[0].rates, "{task}");
        assert_ne!(copy.subjects[0].steps, real.subjects[0].steps);
    }
}
