//! What every command checks before it does any work for `--out`.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use mbefit::output::Guard;
use tempfile::TempDir;

use super::{SMALL, finished};
use crate::common::long::{notes, results};
use crate::common::succeed;

const SIMULATE: &str = "simulate --task bandit --model delta --presses 30 --draw";
const FIT: &str = "fit data/samples/tidy.csv --model diffusion --intervals none --device cpu";
const SURFACE: &str = "surface data/samples/tidy.csv --model diffusion --x sigma --points 3 --device cpu";
/// Each command with a result of its own kind, and both forms of those whose figures go in a subfolder if several.
const COMMANDS: [&str; 10] = [
    "fit data/samples/tidy.csv --model diffusion,mbe --device cpu",
    "fit data/samples/beads.csv --column majority=Jar --column block=Trial --options blue,green --intervals none --device cpu",
    "recover --task vi --model diffusion,delta --draw --count 2 --presses 40 --device cpu",
    "sweep data/samples/tidy.csv --model diffusion --keep-all --device cpu",
    "sweep tests/golden/short.csv --model diffusion --device cpu",
    "score tests/golden/short.csv --vectors tests/golden/vectors.csv --device cpu",
    "surface tests/golden/short.csv --model diffusion --x sigma --points 3 --device cpu",
    "trace data/samples/tidy.csv --params data/rats-truth.csv",
    SURFACE,
    SIMULATE,
];

/// Runs a command that must be refused with no note before the error, and so before it has read its data.
fn refused_at_once(command: &str, out: &Path) -> String {
    let before = results(out);
    let error = notes(&format!("{command} --out {{}}"), &[out], 2);
    assert!(error.starts_with("error: "), "{command}: {error}");
    assert!(results(out) == before, "{command}");
    error
}

#[test]
fn every_file_of_every_result_is_checked_before_the_work() {
    for command in COMMANDS {
        let out = finished(command);
        let names = results(out.path()).into_keys().filter(|name| !name.to_string_lossy().starts_with('.'));
        let (names, fresh) = (Vec::from_iter(names), TempDir::new().unwrap());
        // As the user's own files, and as a result that the user has saved over.
        for folder in [fresh.path(), out.path()] {
            for name in &names {
                fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
                fs::write(folder.join(name), "mine").unwrap();
            }
            let error = refused_at_once(&format!("{command} --overwrite"), folder);
            for name in &names {
                assert!(error.contains(&folder.join(name).display().to_string()), "{command} {name:?}: {error}");
            }
        }
    }
}

#[test]
fn no_command_enters_a_folder_where_another_is_at_work() {
    let (out, stored) = (TempDir::new().unwrap(), "compare tests/formats/1/fit");
    for (is_shard, who) in [(false, "`mbefit fit`"), (true, "a shard")] {
        let _guard = Guard::take(out.path(), "fit", Default::default(), is_shard).unwrap();
        for command in COMMANDS.into_iter().chain([stored]) {
            let error = refused_at_once(&format!("{command} --overwrite"), out.path());
            assert!(error.contains(&format!("{who} is still at work")), "{error}");
        }
        assert!(refused_at_once("bench", out.path()).contains("still at work"));
        notes(&format!("{SMALL} --shard 0/2 --out {{}}"), &[out.path()], if is_shard { 0 } else { 2 });
    }
}

#[test]
fn no_command_enters_a_folder_of_unmerged_shards() {
    let out = finished(SIMULATE);
    let empty = TempDir::new().unwrap();
    for folder in [out.path(), empty.path()] {
        succeed(&format!("{SMALL} --shard 0/1 --overwrite --out {{}}"), &[folder]);
        for command in COMMANDS[5..].iter().chain(&["compare tests/formats/1/fit", "bench"]) {
            assert!(refused_at_once(command, folder).contains("unmerged"));
        }
        assert!(notes(&format!("{FIT} --out {{}}"), &[folder], 2).contains("made by `mbefit sweep`"));
        succeed("merge {}", &[folder]);
        succeed(&format!("{SURFACE} --out {{}}"), &[folder]);
    }
}

#[test]
fn another_jobs_result_is_found_before_the_work() {
    let (out, files) = (finished(SURFACE), TempDir::new().unwrap());
    assert!(refused_at_once(&format!("{SURFACE} --profile"), out.path()).contains("--profile was not given"));
    let text = fs::read_to_string("data/samples/tidy.csv").unwrap();
    fs::write(files.path().join("a.csv"), &text).unwrap();
    let moved = SURFACE.replace("data/samples/tidy.csv", &files.path().display().to_string());
    succeed(&format!("{moved} --out {{}}"), &[out.path()]);
    fs::write(files.path().join("a.csv"), text.trim_end().rsplit_once('\n').unwrap().0).unwrap();
    assert!(refused_at_once(&moved, out.path()).contains("a.csv have changed"));
}

#[test]
fn a_file_that_the_user_has_changed_is_not_removed_with_its_result() {
    let out = finished(SIMULATE);
    fs::write(out.path().join("data.csv"), "mine").unwrap();
    assert!(refused_at_once(SIMULATE, out.path()).contains("data.csv, which has changed"));
    succeed(&format!("{SMALL} --overwrite --out {{}}"), &[out.path()]);
    assert_eq!(fs::read_to_string(out.path().join("data.csv")).unwrap(), "mine");
    assert!(!out.path().join("truth.csv").exists());
}

#[test]
fn a_file_that_is_newer_than_a_list_without_hashes_is_the_users() {
    let out = TempDir::new().unwrap();
    for (name, bytes) in results("tests/formats/1/fit".as_ref()) {
        fs::write(out.path().join(name), bytes).unwrap();
    }
    let file = fs::File::options().write(true).open(out.path().join("fits.csv")).unwrap();
    file.set_modified(SystemTime::now() + Duration::from_secs(60)).unwrap();
    let error = refused_at_once(&format!("{FIT} --overwrite"), out.path());
    assert!(error.contains("fits.csv") && !error.contains("study.json"), "{error}");
}

#[test]
fn no_command_replaces_what_it_reads() {
    let (fit, simulated) = (finished(FIT), finished(SIMULATE));
    let [fitted, data] = [&fit, &simulated].map(|folder| folder.path().display());
    for (command, out) in [
        (format!("compare tests/formats/1/fit {fitted}/."), &fit),
        (format!("simulate {data} --task bandit --model delta --draw"), &simulated),
        (format!("score data/samples/tidy.csv --vectors {fitted}/fits.csv"), &fit),
    ] {
        assert!(refused_at_once(&format!("{command} --overwrite"), out.path()).contains("is an input"));
    }
}

#[test]
fn another_programs_checkpoints_are_left_alone() {
    let out = TempDir::new().unwrap();
    let theirs = out.path().join("checkpoints/job.json");
    fs::create_dir(theirs.parent().unwrap()).unwrap();
    fs::write(&theirs, "{\"epoch\": 3}").unwrap();
    assert!(notes(&format!("{SMALL} --overwrite --out {{}}"), &[out.path()], 2).contains("job.json was not written"));
    assert_eq!(fs::read_to_string(theirs).unwrap(), "{\"epoch\": 3}");
}

#[test]
fn a_refused_command_leaves_no_folder_behind() {
    let here = TempDir::new().unwrap();
    notes("fit absent.csv --out {}", &[&here.path().join("new/results")], 2);
    assert_eq!(fs::read_dir(here.path()).unwrap().count(), 0);
    fs::write(here.path().join("file"), "").unwrap();
    assert!(notes(&format!("{SIMULATE} --out {{}}"), &[&here.path().join("file/results")], 2).contains("not a folder"));
}

#[test]
fn a_command_that_takes_a_fits_settings_can_be_run_again() {
    let fit = finished(&format!("{FIT} --evidence sum --session-gap 9"));
    for _ in 0..2 {
        succeed("trace data/samples/tidy.csv --params {} --out {}", &[&fit.path().join("fits.csv"), fit.path()]);
    }
}

#[test]
fn results_among_the_data_are_never_read_as_data() {
    for (command, place) in [
        ("fit {} --model diffusion --intervals none --device cpu", ""),
        ("fit {} --model diffusion --intervals none --device cpu", "r01"),
        ("fit {} --model diffusion --intervals none --device cpu", "results"),
        ("sweep {} --model diffusion --keep-all --device cpu", ""),
        ("simulate {} --task bandit --model delta --draw", ""),
    ] {
        let data = TempDir::new().unwrap();
        let out = data.path().join(place);
        for rat in ["r01", "r02"] {
            fs::create_dir(data.path().join(rat)).unwrap();
            let text = format!("choice,reward\n{}", "L,1\nL,0\nR,1\nR,1\nR,0\n".repeat(9));
            fs::write(data.path().join(rat).join(format!("{rat}.csv")), text).unwrap();
        }
        let run = || (succeed(&format!("{command} --out {{}}"), &[data.path(), &out]), results(data.path()));
        assert!(run() == run(), "{command} into {place:?}");
    }
    assert!(succeed("inspect {}", &[finished(SIMULATE).path()]).contains("30 rows from 1 file"));
}
