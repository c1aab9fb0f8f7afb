//! `mbefit inspect`.

use std::process::{Command, Output, Stdio};

use super::{assert_says, sample};

fn inspect(arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_mbefit")).arg("inspect").args(arguments).output().unwrap()
}

#[test]
fn counts_go_to_standard_output() {
    let output = inspect(&["data/samples/tidy.csv"]);
    let words = String::from_utf8_lossy(&output.stdout).split_whitespace().collect::<Vec<_>>().join(" ");
    assert_says(words, &["Read 80 rows from 1 file", "left 'L': 49 choices, 29 rewards", "r02 lesion 2"]);
}

#[test]
fn the_tidy_table_has_standard_output_to_itself() {
    let output = inspect(&["data/samples/workbook.xlsx", "--sheet", "r01", "--tidy"]);
    assert!(output.stdout.starts_with(b"subject,group,session,phase,time,choice,reward\nworkbook,,1,1,2.75,L,1\n"));
    assert_says(String::from_utf8_lossy(&output.stderr), &["Read 40 rows"]);
    let rows = |bytes: &[u8]| bytes.iter().filter(|&&byte| byte == b'\n').count() - 1;
    assert_eq!(2 * rows(&output.stdout), rows(&sample("tidy.csv")));
}

#[test]
fn a_file_that_needs_flags_exits_with_2() {
    let output = inspect(&["data/samples/medpc.txt"]);
    assert_eq!(output.status.code(), Some(2));
    assert_says(String::from_utf8_lossy(&output.stderr), &["Likely flags: --medpc A"]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = Command::new(env!("CARGO_BIN_EXE_mbefit"));
    command.args(["inspect", "tests/golden/rat.csv", "--tidy"]).stdout(writer).stderr(Stdio::null());
    assert!(command.status().unwrap().success());
}
