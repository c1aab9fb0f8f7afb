//! Folders, names, workbooks, subject tables and recipes.

use std::any::TypeId;
use std::fs;

use clap::Args;
use mbefit::data::read::{Dataset, ReadOptions, read};

use super::{assert_refused, assert_says, attempt, options, sample, subjects, tidy};

const ROWS: &str = "time,choice,reward\n1,L,1\n5,R,0\n";

/// Reads a new folder of these files. In `flags`, `@` stands for it.
fn folder(files: &[(&str, &str)], flags: &str) -> anyhow::Result<Dataset> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    read(&options(&flags.replace('@', &folder.path().display().to_string())))
}

fn names(dataset: &Dataset) -> Vec<&str> {
    dataset.subjects.iter().map(|subject| subject.name.as_str()).collect()
}

#[test]
fn a_folder_may_hold_more_than_data() {
    let files = [
        ("s100.csv", ROWS),
        ("s9.csv", ROWS),
        ("s10.csv", ROWS),
        ("restarted.csv", "time,choice,reward\n"),
        ("notes.txt", "Rat 9 was ill, and skipped Monday.\nAsk \"why\n"),
        ("recipe.toml", "version = 1"),
        ("fits.csv", "subject,model,loglik\ns9,mbe,-1\n"),
        ("results/run.json", "{}"),
        ("results/trace.csv", ROWS),
        ("excluded/s11.csv", ROWS),
        ("._s9.csv", ROWS),
    ];
    let traced = [("rats/s9.csv", ROWS), ("traced/trace-run.json", "{}"), ("traced/trace.csv", ROWS)];
    assert_eq!(names(&folder(&traced, "@").unwrap()), ["s9"]);
    let dataset = folder(&files, "@").unwrap();
    assert_eq!(names(&dataset), ["s9", "s10", "s100"]);
    assert_eq!((dataset.inputs.len(), dataset.summary.skipped.len()), (3, 6));
    assert_eq!(dataset.inputs[0].blake3, blake3::hash(ROWS.as_bytes()).to_hex().as_str());
    assert_refused(folder(&files, "@/s9.csv @/notes.txt"), &["notes.txt", "no choice column"]);
    assert_refused(folder(&[files[0], ("b.csv", "time,choice\n1,L\n")], "@"), &["b.csv", "no reward column"]);
}

#[test]
fn json_in_a_folder_is_data_unless_tables_are_beside_it() {
    let json = r#"[{"choice": "L", "reward": 1}, {"choice": "R", "reward": 0}]"#;
    assert_eq!(names(&folder(&[("a.json", json), ("about.json", r#"{"v": 1}"#)], "@").unwrap()), ["a"]);
    assert_eq!(names(&folder(&[("a.json", json), ("b.csv", ROWS)], "@").unwrap()), ["b"]);
}

#[test]
fn a_subject_table_takes_mapped_headers_and_names_in_any_case() {
    let table = ("rats.txt", "Tag,Genotype,Switch\nRAT1,KO,2\n");
    let flags = "@ --name {subject}_{session} --subject-table @/rats.txt --column subject=Tag --column group=Genotype \
        --column phase2_session=Switch";
    let rat = &folder(&[table, ("rat1_1.csv", ROWS), ("rat1_2.csv", ROWS)], flags).unwrap().subjects[0];
    assert_eq!((&*rat.name, &*rat.group, rat.has_two_phases()), ("rat1", "KO", true));
    assert_refused(folder(&[table, ("rat1_1.csv", ROWS), ("Rat1_2.csv", ROWS)], flags), &["'rat1'", "'Rat1'"]);
}

#[test]
fn a_recipe_derives_columns_and_names_phases() {
    let recipe = "data = 'a.csv'\nphases = ['pre', 'post']\n[derive]\nreward = 'choice == winner'\n";
    let files = [("r.toml", recipe), ("a.csv", "phase,choice,winner\nPre,L,L\npost,R,L\n")];
    let steps = |flags| {
        folder(&files, flags).unwrap().subjects[0]
            .steps
            .iter()
            .map(|step| (step.phase, step.reward))
            .collect::<Vec<_>>()
    };
    assert_eq!(steps("--recipe @/r.toml"), [(0, Some(true)), (1, Some(false))]);
    assert_eq!(steps("--recipe @/r.toml --derive 'reward = choice != winner'"), [(0, Some(false)), (1, Some(true))]);
}

#[test]
fn files_of_one_name_in_different_folders_need_a_pattern() {
    let files = [("a/trials.csv", ROWS), ("b/trials.csv", ROWS)];
    assert_refused(folder(&files, "@"), &["same name", "{subject}/*"]);
    assert_eq!(names(&folder(&files, "@ --name {subject}/*").unwrap()), ["a", "b"]);
}

#[test]
fn a_pattern_must_say_where_a_subject_ends() {
    let files = [("s1_a.csv", ROWS), ("s2_a.csv", ROWS), ("s3_a.csv", ROWS)];
    for pattern in ["{subject}*", "{subject}*.csv", "{subject}?*", "{subject}*_a", "{subject}{day}"] {
        assert_refused(folder(&files, &format!("@ --name {pattern}")), &["where {subject} ends", "'{subject}_*'"]);
    }
    assert_eq!(names(&folder(&files, "@ --name {subject}_*").unwrap()), ["s1", "s2", "s3"]);
}

#[test]
fn each_file_is_a_session_in_the_order_of_its_dates() {
    let day = |date, choice| format!("time,choice,reward\n{date} 10:00:00,{choice},1\n");
    let files = [("m_010225.csv", &*day("2025-01-02", "R")), ("m_123024.csv", &*day("2024-12-30", "L"))];
    let mouse = &folder(&files, "@ --name {subject}_*").unwrap().subjects[0];
    assert_eq!(
        mouse.steps.iter().map(|step| (step.session, step.choice)).collect::<Vec<_>>(),
        [(0, Some(0)), (1, Some(1))]
    );
    assert_refused(folder(&files, "@ --name {subject}_* --where session==1"), &["ambiguous"]);
}

#[test]
fn a_repeated_session_is_warned_of() {
    let dataset = folder(&[("a_s1_x.csv", ROWS), ("a_s1_y.csv", ROWS)], "@ --name {subject}_s{session}_*").unwrap();
    assert_says(dataset.summary, &["warning: repeated sessions", "a 1"]);
}

#[test]
fn the_subject_table_gives_groups_phases_targets_and_columns_to_filter_by() {
    let table = "Subject;Group;Phase2 session;Phase2 time;Target;Sex\na;KO;2;4,5;R;f\nb;WT;;;;m\n";
    let files = [("a_1.csv", ROWS), ("a_2.csv", ROWS), ("a_10.csv", ROWS), ("b_1.csv", ROWS), ("rats.csv", table)];
    let flags = "@ --name {subject}_{session} --subject-table @/rats.csv";
    let rats = folder(&files, flags).unwrap().subjects;
    assert_eq!(rats[0].steps.iter().map(|step| step.phase).collect::<Vec<_>>(), [0, 0, 0, 1, 1, 1]);
    assert_eq!((&*rats[0].group, rats[0].target, rats[1].has_two_phases()), ("KO", Some(1), false));
    assert_eq!(subjects(tidy(&rats), ""), rats);
    assert_eq!(folder(&files, &format!("{flags} --where phase==2")).unwrap().subjects[0].steps.len(), 3);
    assert_eq!(names(&folder(&files, &format!("{flags} --where sex==m")).unwrap()), ["b"]);
    assert_refused(folder(&[files[4], ("c_1.csv", ROWS)], flags), &["'c' is not in", "rats.csv"]);
    assert_refused(folder(&[files[4], ("a_pre.csv", ROWS)], flags), &["rats.csv, line 2", "'pre'"]);
}

#[test]
fn a_recipe_stands_for_its_flags_and_the_command_line_wins() {
    let recipe = "--recipe data/samples/folder/recipe.toml";
    let found = read(&options(recipe)).unwrap();
    for (found, expected) in found.subjects.iter().zip(subjects(sample("tidy.csv"), "")) {
        assert_eq!((&found.group, &found.steps), (&expected.group, &expected.steps));
    }
    assert_eq!((found.subjects.len(), found.inputs.len()), (2, 6));
    assert_eq!(read(&options(&format!("{recipe} --time-unit 1"))).unwrap().subjects[0].steps[0].time, 2750.0);
    for (text, part) in [
        ("version = 2", "version 2"),
        ("version = '1'\ncolour = 1", "line 2: 'colour'"),
        ("a b", "TOML"),
        ("sheet = 'a'\ncolour = 1", "line 2: 'colour' is not a reading flag. The keys are version, data, subject,"),
        ("recipe = 'other.toml'", "line 1: 'recipe' is not a reading flag"),
        ("in-memory = 'x'", "line 1: 'in-memory' is not a reading flag"),
        ("# Beads.\n\nstart = 3\nby = 'a'", "line 3: 'start' cannot be '3'. Write prior or reported"),
        ("time-unit = 'ms'", "line 1: 'time-unit' cannot be 'ms'. Write a number"),
        ("no_header = 1", "line 1: 'no_header' cannot be '1'. Write true or false"),
        ("sheet = ['a', 'b']", "line 1: 'sheet' takes one value"),
        ("time-unit = 1\ntime_unit = 2", "line 2: 'time_unit' is also given"),
    ] {
        assert_refused(folder(&[("r.toml", text)], "@ --recipe @/r.toml"), &["r.toml", part]);
    }
}

#[test]
fn every_reading_flag_means_the_same_in_a_recipe() {
    let folder = tempfile::tempdir().unwrap();
    let (recipe, command) = (folder.path().join("r.toml"), ReadOptions::augment_args(clap::Command::new("read")));
    for flag in command.get_arguments() {
        let Some(name) = flag.get_long().filter(|&name| name != "recipe") else { continue };
        let (value, typed) = match flag.get_possible_values().last() {
            _ if !flag.get_action().takes_values() => ("true".into(), String::new()),
            Some(choice) => (format!("'{}'", choice.get_name()), choice.get_name().into()),
            None if flag.get_value_parser().type_id() == TypeId::of::<f64>() => ("2".into(), "2".into()),
            None => ("'/a,b'".into(), "/a,b".into()),
        };
        let expected = ReadOptions { recipe: Some(recipe.clone()), ..options(&format!("--{name} {typed}")) };
        for line in [format!("{name} = {value}"), format!("{} = [{value}]", name.replace('-', "_"))] {
            fs::write(&recipe, &line).unwrap();
            let found = ReadOptions { recipe: Some(recipe.clone()), ..Default::default() }.with_recipe();
            assert_eq!(found.unwrap(), expected, "{line}");
        }
    }
}

#[test]
fn sheets_are_read_together_or_one_at_a_time() {
    let expected = subjects(sample("tidy.csv"), "--column phase=none");
    let found = subjects(sample("workbook.xlsx"), "--column subject=sheet");
    assert_eq!([&found[0].steps, &found[1].steps], [&expected[0].steps, &expected[1].steps]);
    assert_eq!(subjects(sample("workbook.xlsx"), "--sheet R02")[0].steps, expected[1].steps);
    assert_refused(attempt(sample("workbook.xlsx"), "--sheet r03"), &["'Notes', 'r01', 'r02'"]);
}
