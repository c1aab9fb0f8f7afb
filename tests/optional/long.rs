//! Long jobs on a GPU, and under Slurm.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use libtest_mimic::Trial;
use mbefit::engine::gpu::Gpu;
use mbefit::engine::{Device, Hardware, Monitor};
use mbefit::jobs::chunked::Saving;
use mbefit::jobs::fit::{FitOptions, fit_saving};
use mbefit::jobs::sweep::{SweepOptions, sweep_saving};
use tempfile::TempDir;

use crate::common::long::{assert_same_results, chunks, in_shards, notes, options};
use crate::common::succeed;

const SWEEP: &str = "sweep data/samples/tidy.csv --model diffusion,changepoint";

pub fn trials() -> Vec<Trial> {
    let on_gpu = |name: &str, test: fn()| crate::trial(&format!("long::{name}"), crate::gpu::available(), test);
    vec![
        on_gpu("gpu_shards_give_the_unbroken_result", gpu_shards_give_the_unbroken_result),
        on_gpu("a_lost_gpu_keeps_what_was_finished", a_lost_gpu_keeps_what_was_finished),
        on_gpu("a_lost_gpu_is_no_subjects_fault", a_lost_gpu_is_no_subjects_fault),
        on_gpu("devices_are_mixed_only_on_request", devices_are_mixed_only_on_request),
        crate::trial("long::the_example_script_runs_under_slurm", can_start_slurm(), example_runs_under_slurm),
    ]
}

fn gpu_shards_give_the_unbroken_result() {
    for command in [SWEEP, "fit data/samples/tidy.csv --model diffusion --intervals none"] {
        let (command, whole) = (format!("{command} --device gpu"), TempDir::new().unwrap());
        succeed(&format!("{command} --out {{}}"), &[whole.path()]);
        assert_same_results(in_shards(&command, 3).path(), whole.path());
    }
}

/// Resets the device once more than this share of the job is done.
struct Reset(Arc<Gpu>, f64);

impl Monitor for Reset {
    fn progress(&self, done: f64) {
        if done > self.1 {
            self.0.lose_device();
        }
    }
}

fn failing_after(share: f64, hardware: &mut Hardware) -> Arc<Reset> {
    let gpu = crate::gpu::open(Default::default());
    (hardware.device, hardware.opened) = (Device::Gpu(0), Some(gpu.clone()));
    Arc::new(Reset(gpu, share))
}

fn saving(out: &TempDir) -> Saving {
    Saving { out: Some(out.path().into()), ..Saving::default() }
}

fn a_lost_gpu_keeps_what_was_finished() {
    let ([out, whole], mut options) = ([(); 2].map(|()| TempDir::new().unwrap()), options::<SweepOptions>(SWEEP));
    let monitor = failing_after(0.25, &mut options.setup.hardware);
    let error = format!("{:#}", sweep_saving(&options, &saving(&out), monitor).err().unwrap());
    assert!(error.contains("the GPU failed") && error.contains("again to resume"), "{error}");
    assert!((1..4).contains(&chunks(out.path()).len()) && !out.path().join("best.csv").exists());

    // Left to itself, `auto` would take the CPU for so short a job.
    assert!(notes(&format!("{SWEEP} --out {{}}"), &[out.path()], 0).contains("Resuming"));
    succeed(&format!("{SWEEP} --device gpu --out {{}}"), &[whole.path()]);
    assert_same_results(out.path(), whole.path());
}

fn a_lost_gpu_is_no_subjects_fault() {
    let (out, mut options) = (TempDir::new().unwrap(), options::<FitOptions>("fit data/samples/tidy.csv --model mbe"));
    let monitor = failing_after(0.0, &mut options.setup.hardware);
    let error = format!("{:#}", fit_saving(&options, &saving(&out), monitor).err().unwrap());
    assert!(error.contains("the GPU failed") && chunks(out.path()).is_empty(), "{error}");
}

fn devices_are_mixed_only_on_request() {
    let out = TempDir::new().unwrap();
    let run = |flags: &str| notes(&format!("{SWEEP} --out {{}} {flags}"), &[out.path()], 0);
    let device = || {
        let run: serde_json::Value = serde_json::from_slice(&fs::read(out.path().join("run.json")).unwrap()).unwrap();
        run["device"].as_str().unwrap().to_owned()
    };
    run("--device gpu --shard 0/2");
    assert!(run("--device cpu --shard 1/2").contains("This job began on"));
    assert!(notes("merge {}", &[out.path()], 0).contains("last digits may differ"));
    assert!(device().contains("cpu") && device().contains(" and "));
    assert!(!run("--device cpu --overwrite").contains("Resuming"));
    assert_eq!(device(), "cpu");
    assert!(run("--device gpu").contains("computed on cpu"));
}

/// With `MBEFIT_REQUIRE_SLURM` set, lacking it is a failure.
fn can_start_slurm() -> bool {
    let check = "PATH=$PATH:/usr/sbin; type munged slurmctld slurmd sbatch && unshare --uts --pid -f --mount-proc true";
    Command::new("bash").args(["-c", check]).output().is_ok_and(|output| output.status.success())
        || std::env::var_os("MBEFIT_REQUIRE_SLURM").is_some()
}

fn example_runs_under_slurm() {
    let (root, here, whole) = (Path::new(env!("CARGO_MANIFEST_DIR")), TempDir::new().unwrap(), TempDir::new().unwrap());
    let (data, out) = (root.join("data/rats.csv"), "my 'results' $HOME");
    let flags = "--subject r01,r02,r03,r04 --model diffusion --device cpu";
    let programs = Path::new(env!("CARGO_BIN_EXE_mbefit")).parent().unwrap();
    let output = Command::new("bash")
        .arg(root.join("tests/slurm/one-node.sh"))
        .args(["sbatch", "--array=1-3"])
        .arg(root.join("examples/slurm.sh"))
        .args([out, "sweep"])
        .arg(&data)
        .args(flags.split(' '))
        .env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()))
        .current_dir(here.path())
        .output()
        .unwrap();
    let logs = fs::read_dir(here.path()).unwrap().filter_map(|entry| fs::read_to_string(entry.unwrap().path()).ok());
    let (queue, logs) = (String::from_utf8_lossy(&output.stdout), logs.collect::<String>());
    assert!(output.status.success(), "{}\n{logs}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(queue.matches("mbefit COMPLETED").count(), 3, "{queue}\n{logs}");
    assert_eq!(queue.matches("mbefit-merge COMPLETED").count(), 1, "{queue}\n{logs}");
    succeed(&format!("sweep {{}} {flags} --out {{}}"), &[&data, whole.path()]);
    assert_same_results(&here.path().join(out), whole.path());
}
