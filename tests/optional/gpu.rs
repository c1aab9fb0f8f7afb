//! The shaders, on whatever adapter there is. With `MBEFIT_REQUIRE_GPU` set, having none is a failure.

use std::sync::{Arc, LazyLock};

use libtest_mimic::Trial;
use mbefit::engine::gpu::{Adapter, Faults, Gpu, adapters};
use mbefit::engine::{Case, Device, Engine, Point, Precision, Score, SelfTest, Silent};
use mbefit::jobs::likelihood::Likelihood;
use mbefit::jobs::setup::Setup;
use mbefit::jobs::verify::{Check, VerifyOptions, verify_on};
use mbefit::model::Variant;

use crate::common::{checks, spec, succeed, untidy_subject, vector};

static ADAPTER: LazyLock<Option<Adapter>> = LazyLock::new(|| adapters().into_iter().next());

/// Whether tests that need an adapter run.
pub fn available() -> bool {
    ADAPTER.is_some() || std::env::var_os("MBEFIT_REQUIRE_GPU").is_some()
}

pub fn is_hardware() -> bool {
    ADAPTER.as_ref().is_some_and(|adapter| !adapter.is_software())
}

pub fn open(faults: Faults) -> Arc<Gpu> {
    Arc::new(Gpu::with_faults(ADAPTER.clone().expect("a GPU adapter is required"), faults).unwrap())
}

pub fn engine_with(faults: Faults) -> Engine {
    Engine::gpu(open(faults), Arc::new(Silent))
}

/// The shaders alone, with no score made again by the CPU.
pub fn engine() -> Engine {
    engine_with(Faults { always_f32: true, ..Faults::default() })
}

pub fn trials() -> Vec<Trial> {
    let tests: [(&str, fn()); 16] = [
        ("golden_short", || checks::golden_logliks(&engine(), Precision::EXACT, "short", "vectors.csv")),
        ("golden_rat", || checks::golden_logliks(&engine(), Precision::EXACT, "rat", "vectors.csv")),
        ("golden_tails", || checks::golden_logliks(&engine(), Precision::EXACT, "tails", "tails-vectors.csv")),
        ("golden_tails_on_nodes", || checks::golden_logliks(&engine(), Precision::GRID, "tails", "tails-vectors.csv")),
        ("random_subjects_agree_with_the_cpu", random_subjects_agree_with_the_cpu),
        ("sweeps_equal_their_points", || checks::sweeps_equal_their_points(&engine())),
        ("tabulated_planes_equal_exact_ones", || checks::tabulated_planes_equal_exact_ones(&engine())),
        ("verify_passes", || assert!(succeed("verify --count 4", &[]).contains("agrees with the CPU"))),
        ("verify_fails_for_a_broken_shader", verify_fails_for_a_broken_shader),
        ("short_dispatches_and_little_memory_change_no_number", short_dispatches_and_little_memory_change_no_number),
        ("a_kernel_that_is_cut_short_is_an_error", a_kernel_that_is_cut_short_is_an_error),
        ("threads_can_share_a_likelihood", threads_can_share_a_likelihood),
        ("waves_side_by_side_change_no_fit", waves_side_by_side_change_no_fit),
        ("a_lost_device_is_an_error", a_lost_device_is_an_error),
        ("the_cpu_can_finish_for_a_lost_device", the_cpu_can_finish_for_a_lost_device),
        (
            "the_self_test_catches_a_wrong_shader_and_is_remembered",
            the_self_test_catches_a_wrong_shader_and_is_remembered,
        ),
    ];
    tests.into_iter().map(|(name, test)| crate::trial(&format!("gpu::{name}"), available(), test)).collect()
}

fn random_subjects_agree_with_the_cpu() {
    let engine = engine();
    checks::random_subjects_agree(&engine, Precision::EXACT, 100..112);
    checks::random_subjects_agree(&engine, Precision::GRID, 112..124);
    checks::random_subjects_agree(&engine, Precision::SCATTERED, 124..127);
}

fn verify_fails_for_a_broken_shader() {
    let mut options = VerifyOptions { count: 3, ..Default::default() };
    options.setup.model = vec!["mbe".into()];
    options.setup.read.data = vec![crate::common::golden("short.csv")];
    let passes = |edit| {
        verify_on(&engine_with(Faults { edit, ..Default::default() }), &options)
            .unwrap()
            .checks
            .iter()
            .all(Check::passed)
    };
    assert!(passes(None));
    for edit in [
        ("job.parameters.x * cell_number", "1.1 * job.parameters.x * cell_number"),
        ("odds.change * fresh / evidence", "odds.change * fresh"),
        ("vec4f(item.forgetting)", "vec4f(0.5)"),
        ("lead_after(leads.w, adds.w, forgets.w)", "leads.w"),
        ("other < member % ROW", "other <= member % ROW"),
        ("born = odds.y / evidence", "born = odds.y"),
        ("share * small_exp(peak - top)", "share"),
        ("share + 2.0", "share + 3.0"),
        ("low + high * odds.z", "low + high * odds.y"),
    ] {
        assert!(!passes(Some(edit)), "{edit:?} went unnoticed");
    }
}

fn some_scores(engine: &Engine, presses: usize, count: u32) -> anyhow::Result<Vec<Score>> {
    let (case, spec) = (Case::new(&untidy_subject(1, presses), &Variant::default()), spec("mbe"));
    let values =
        |index| [("sigma", 0.01), ("lambda", 0.001 * f64::from(index)), ("alpha", 1.0), ("beta", 2.0), ("gamma", 0.9)];
    let points: Vec<_> = (1..=count)
        .map(|index| Point { case: &case, spec: &spec, vector: vector(&spec, values(index)), solve: true })
        .collect();
    engine.score(&points, Precision::GRID)
}

fn short_dispatches_and_little_memory_change_no_number() {
    let scores = |faults| some_scores(&engine_with(faults), 500, 40);
    let usual = scores(Faults::default()).unwrap();
    assert_eq!(scores(Faults { budget: Some(1), ..Default::default() }).unwrap(), usual);
    assert_eq!(scores(Faults { memory: Some(100_000), ..Default::default() }).unwrap(), usual);
    let error = scores(Faults { memory: Some(5_000), ..Default::default() }).unwrap_err();
    assert!(error.to_string().contains("too little free memory"), "{error}");
}

fn a_kernel_that_is_cut_short_is_an_error() {
    // What a watchdog does: some threads never reach their end.
    let killed = Faults {
        edit: Some(("if point >= launch.end_job", "if point >= launch.end_job || point == 2u")),
        ..Default::default()
    };
    assert!(
        some_scores(&engine_with(killed), 100, 4).unwrap_err().to_string().contains("cut the logistic kernel short")
    );
    // Without a budget, an old lavapipe really does end the loops. Any other driver must give the right numbers.
    match some_scores(&engine_with(Faults { budget: Some(u32::MAX), ..Default::default() }), 4000, 1) {
        Ok(scores) => assert_eq!(scores, some_scores(&engine_with(Faults::default()), 4000, 1).unwrap()),
        Err(error) => assert!(error.to_string().contains("kernel short"), "{error}"),
    }
}

fn a_lost_device_is_an_error() {
    let gpu = open(Faults::default());
    let engine = Engine::gpu(gpu.clone(), Arc::new(Silent));
    some_scores(&engine, 100, 4).unwrap();
    gpu.lose_device();
    for _ in 0..2 {
        let error = format!("{:#}", some_scores(&engine, 100, 4).unwrap_err());
        assert!(error.contains("the GPU failed") && error.contains("--device cpu"), "{error}");
    }
}

fn threads_can_share_a_likelihood() {
    let mut setup = Setup { model: vec!["changepoint".into()], ..Default::default() };
    setup.read.data = vec![crate::common::golden("short.csv")];
    (setup.hardware.device, setup.hardware.threads) = (Device::Gpu(0), Some(3));
    let likelihood = Likelihood::new(&setup, Arc::new(Silent)).unwrap();
    let vectors: Vec<f64> = (1..600).flat_map(|index| [3.0, 0.0, 1e-4 * f64::from(index), 1.0, 2.0]).collect();
    let call = || likelihood.logliks(&vectors, Arc::new(Silent)).unwrap();
    let alone = call();
    std::thread::scope(|scope| {
        (0..4).for_each(|_| _ = scope.spawn(|| (0..10).for_each(|_| assert_eq!(call(), alone))))
    });
}

fn waves_side_by_side_change_no_fit() {
    // Three waves, of fits that need no search.
    let command = "recover --task bandit --model delta --draw --fix rate=0.3 --presses 20 --count 1300 \
                   --intervals none --device gpu";
    assert_eq!(succeed(&format!("{command} --threads 6"), &[]), succeed(&format!("{command} --threads 1"), &[]));
}

fn the_cpu_can_finish_for_a_lost_device() {
    let (gpu, spec, case) =
        (open(Faults::default()), spec("mbe"), Case::new(&untidy_subject(1, 100), &Variant::default()));
    let values = [("phi", 3.0), ("sigma", 0.1), ("lambda", 0.01), ("alpha", 1.0), ("beta", 2.0), ("gamma", 0.8)];
    let points = [Point { case: &case, spec: &spec, vector: vector(&spec, values), solve: false }];
    let engine = Engine::gpu(gpu.clone(), Arc::new(Silent)).falling_back();
    let score = |engine: &Engine| engine.score(&points, Precision::EXACT).unwrap()[0].loglik;
    let exact = score(&engine.reference());
    assert!(score(&engine) != exact && !engine.name().ends_with("cpu"));
    gpu.lose_device();
    assert!(score(&engine.fork()) == exact && score(&engine) == exact && engine.name().ends_with(" and cpu"));
}

fn the_self_test_catches_a_wrong_shader_and_is_remembered() {
    let folder = tempfile::tempdir().unwrap();
    let sound = SelfTest::of(&open(Faults::default()), Some(folder.path())).unwrap();
    let edit = Some(("fn log_sigmoid(", "fn log_sigmoid(x: f32) -> f32 { return 1.001 * sound(x); }\nfn sound("));
    let wrong = open(Faults { edit, ..Faults::default() });
    assert!(sound.passed && !SelfTest::of(&wrong, None).unwrap().passed);
    assert_eq!(SelfTest::of(&wrong, Some(folder.path())).unwrap(), sound);
}
