//! Random subjects, written in each form by code that shares nothing with the readers, must read back unchanged.

use std::io::{Cursor, Write};

use mbefit::data::{Response, Role, Step, Subject, Task};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{attempt, tidy};

const CASES: u64 = 200;
const NAMES: [&str; 3] = ["006", "=1+1", "Zoë, \"B\"; 2"];

/// A press, with its time in hundredths of a second.
#[derive(Clone, Copy)]
struct Press {
    subject: usize,
    session: usize,
    ticks: u32,
    side: usize,
    paid: bool,
}

impl Press {
    fn seconds(&self) -> f64 {
        f64::from(self.ticks) / 100.0
    }
}

/// Each subject opens with a rewarded press of either side, so that every label occurs.
fn random_presses(random: &mut ChaCha8Rng) -> Vec<Press> {
    let mut presses = Vec::new();
    for subject in 0..random.random_range(1..=3) {
        for session in 0..random.random_range(1..=3) {
            let mut ticks = 0;
            for index in 0..random.random_range(2..20) {
                ticks += random.random_range(1..20_000);
                let (side, paid) = if index < 2 { (index, true) } else { (random.random_range(0..2), random.random()) };
                presses.push(Press { subject, session, ticks, side, paid });
            }
        }
    }
    presses
}

fn steps(presses: &[Press]) -> Vec<Step> {
    let step = |(index, press): (usize, &Press)| Step {
        dt: presses[..index]
            .last()
            .filter(|last| last.session == press.session)
            .map_or(0.0, |last| press.seconds() - last.seconds()),
        time: press.seconds(),
        session: press.session as u32,
        reset: index == 0,
        choice: Some(press.side as u8),
        reward: Some(press.paid),
        ..Step::default()
    };
    presses.iter().enumerate().map(step).collect()
}

/// Checks that the file and flags which `write` makes give the presses back.
fn check(write: impl Fn(&[Press], &mut ChaCha8Rng) -> (Vec<u8>, String)) {
    for seed in 0..CASES {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let presses = random_presses(&mut random);
        let (bytes, flags) = write(&presses, &mut random);
        let found = attempt(&bytes, &flags).unwrap_or_else(|error| panic!("seed {seed}: {error}")).subjects;
        let expected: Vec<_> = presses.chunk_by(|a, b| a.subject == b.subject).collect();
        assert_eq!(found.len(), expected.len(), "seed {seed}");
        for presses in expected {
            let subject = found.iter().find(|subject| subject.name == NAMES[presses[0].subject]).unwrap();
            assert_eq!(subject.steps, steps(presses), "seed {seed}");
        }
    }
}

/// The header and rows of a table in some lab's words, with subjects interleaved and sessions in reverse.
fn cells(presses: &[Press], random: &mut ChaCha8Rng, decimal: &str) -> Vec<Vec<String>> {
    let headers =
        [["subject", "session", "time", "choice", "reward"], ["subjID", "SESSION", "Time (s)", "Response", "outcome"]];
    let sides = [["L", "R"], ["left", "RIGHT"], ["0", "1"], ["1", "2"]].choose(random).unwrap();
    let rewards = [["0", "1"], ["FALSE", "true"], ["-25", "25"]].choose(random).unwrap();
    let as_clock = random.random_bool(0.3);
    let mut presses = presses.to_vec();
    if random.random() {
        presses.sort_by_key(|press| (std::cmp::Reverse(press.session), press.ticks));
    }
    let row = |press: &Press| {
        let ticks = press.ticks;
        let clock = format!("{}:{:02}:{:02}.{:02}", ticks / 360_000, ticks / 6000 % 60, ticks / 100 % 60, ticks % 100);
        let time = if as_clock { clock } else { press.seconds().to_string() }.replace('.', decimal);
        let session = (press.session + 9).to_string();
        [NAMES[press.subject], &session, &time, sides[press.side], rewards[usize::from(press.paid)]]
            .map(String::from)
            .to_vec()
    };
    [headers.choose(random).unwrap().map(String::from).to_vec()].into_iter().chain(presses.iter().map(row)).collect()
}

fn quote(cell: &str) -> String {
    format!("\"{}\"", cell.replace('"', "\"\""))
}

#[test]
fn the_tidy_table() {
    check(|presses, _| {
        let by_subject = presses.chunk_by(|a, b| a.subject == b.subject);
        let subjects: Vec<_> = by_subject.map(|own| Subject::from_presses(NAMES[own[0].subject], steps(own))).collect();
        let text = tidy(&subjects);
        assert!(text.starts_with("subject,group,session,phase,time,choice,reward\n") && !text.contains("\n="));
        (text.into(), String::new())
    });
}

#[test]
fn delimited_tables() {
    check(|presses, random| {
        let (separator, decimal) =
            *[(",", "."), (",", ","), (";", ","), (";", "."), ("\t", ","), ("|", ".")].choose(random).unwrap();
        let (end, padding) = (*["\n", "\r\n", "\r"].choose(random).unwrap(), *["", " "].choose(random).unwrap());
        let mut text = ["", "Reversal study, cohort 2\n\n", "sep=;\n"].choose(random).unwrap().replace('\n', end);
        for row in cells(presses, random, decimal) {
            let cell = |cell: &String| {
                if cell.contains(separator) || cell.contains('"') {
                    quote(cell)
                } else {
                    format!("{padding}{cell}{padding}")
                }
            };
            text += &(row.iter().map(cell).collect::<Vec<_>>().join(separator) + end);
            if random.random_bool(0.05) {
                text += &(separator.repeat(random.random_range(0..5)) + end);
            }
        }
        let marked = format!("\u{feff}{text}");
        let bytes = match random.random_range(0..4) {
            0 => text.into(),
            1 => marked.into(),
            2 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            _ => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        };
        (bytes, String::new())
    });
}

/// The least that an .xlsx file holds, around the rows of its one sheet.
pub fn workbook(rows: &str, is_1904: bool) -> Vec<u8> {
    let relation = |kind, target| {
        let kind = format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        format!(r#"<Relationships><Relationship Id="r1" Type="{kind}" Target="{target}"/></Relationships>"#)
    };
    let sheets = r#"<sheets><sheet name="Data" sheetId="1" r:id="r1"/></sheets>"#;
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in [
        ("_rels/.rels", relation("officeDocument", "xl/workbook.xml")),
        ("xl/_rels/workbook.xml.rels", relation("worksheet", "worksheets/sheet1.xml")),
        ("xl/workbook.xml", format!(r#"<workbook><workbookPr date1904="{}"/>{sheets}</workbook>"#, u8::from(is_1904))),
        (
            "xl/styles.xml",
            r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/><xf numFmtId="21"/></cellXfs></styleSheet>"#
                .into(),
        ),
        ("xl/worksheets/sheet1.xml", format!("<worksheet><sheetData>{rows}</sheetData></worksheet>")),
    ] {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn sheet_row(cells: &[String]) -> String {
    let cell = |(column, cell): (usize, &String)| match cell.parse::<f64>() {
        Ok(number) if column > 0 => format!("<c><v>{number}</v></c>"),
        _ if cell.starts_with("<c") => cell.clone(),
        _ => format!(r#"<c t="inlineStr"><is><t>{cell}</t></is></c>"#),
    };
    format!("<row>{}</row>", cells.iter().enumerate().map(cell).collect::<String>())
}

#[test]
fn workbooks() {
    check(|presses, random| {
        let rows: String = cells(presses, random, ".").iter().map(|row| sheet_row(row)).collect();
        (workbook(&rows, false), String::new())
    });
}

#[test]
fn dates_and_clock_times_in_workbooks() {
    for (style, start, is_1904) in [(1, 45_000.0 + 86_399.0 / 86_400.0, false), (1, 43_000.5, true), (2, 0.0, false)] {
        let row = |seconds: f64| {
            let time = format!(r#"<c s="{style}"><v>{}</v></c>"#, start + seconds / 86_400.0);
            sheet_row(&[time, "L".into(), "1".into()])
        };
        let rows = sheet_row(&["time", "choice", "reward"].map(String::from)) + &[0.0, 1.0, 61.25].map(row).concat();
        let found = attempt(workbook(&rows, is_1904), "").unwrap().subjects;
        assert_eq!(found[0].steps.iter().map(|step| step.time).collect::<Vec<_>>(), [0.0, 1.0, 61.25]);
    }
}

#[test]
fn event_logs() {
    check(|presses, random| {
        let (rule, place) = *[("after", 1), ("same-time", 0), ("same-time", 1)].choose(random).unwrap();
        let mut text = String::from("subject,session,time,event\n");
        for press in presses {
            let delay = if rule == "after" { 5 } else { 0 };
            let mut events = vec![(["Left", "Right"][press.side], 0)];
            events.extend(random.random_bool(0.3).then_some(("LeftinTimeout", delay)));
            if press.paid {
                events.insert(place * events.len(), ("Pellet", delay));
            }
            for (event, delay) in events {
                text += &format!(
                    "{},{},{},{event}\n",
                    quote(NAMES[press.subject]),
                    press.session,
                    press.ticks * 10 + delay
                );
            }
        }
        (text.into(), format!("--options Left,Right --rewards Pellet --reward-at {rule} --time-unit 0.001"))
    });
}

#[test]
fn medpc() {
    check(|presses, random| {
        let mut text = String::from("File: C:\\DATA\\simulated\r\n");
        let mut sessions: Vec<_> = presses.chunk_by(|a, b| (a.subject, a.session) == (b.subject, b.session)).collect();
        sessions.rotate_left(random.random_range(0..2));
        for own in sessions {
            let (day, name) = (["12/30/24", "01/02/25", "02/01/25"][own[0].session], NAMES[own[0].subject]);
            text += &format!(
                "\r\n\r\nStart Date: {day}\r\nSubject: {name}\r\nStart Time:  9:00:00\r\nMSN: x\r\nB: 1.000\r\nE:\r\n"
            );
            let mut values = vec!["0.010".to_owned()];
            for press in own {
                values.extend(press.paid.then(|| format!("{}.{}", press.ticks, ["050", "640"][press.side])));
                values.push(format!("{}.{}", press.ticks, ["100", "130"][press.side]));
            }
            values.extend(vec!["0.000".to_owned(); random.random_range(0..12)]);
            for (index, row) in values.chunks(5).enumerate() {
                text += &format!("{:6}:   {}\r\n", index * 5, row.join("   "));
            }
            text += "F:\r\n     0:   7.100\r\n\\ a comment: fed late\r\n";
        }
        (text.into(), "--medpc e --time-unit 0.01 --options .100,130 --rewards 50,640 --reward-at same-time".into())
    });
}

#[test]
fn draw_tables() {
    for seed in 0..CASES {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let is_beads = random.random();
        let colours: u8 = if is_beads { 2 } else { random.random_range(2..=4) };
        let sources = random.random_range(2..=colours);
        let mut labels = ["blue", "green", "red", "yellow"][..colours.into()].to_vec();
        labels.rotate_left(random.random_range(0..2));
        let length = random.random_range(1..12);
        let step = |index: u32| {
            let responds = index == 0 || random.random_bool(0.8);
            Step {
                dt: 1.0,
                time: f64::from(index % length + 1),
                session: index / length,
                reset: index.is_multiple_of(length),
                draw: Some(random.random_range(0..colours)),
                ratio: if is_beads { 0.85 } else { 0.0 },
                choice: (responds && !is_beads).then(|| random.random_range(0..sources)),
                estimate: (responds && is_beads).then(|| random.random()),
                role: if index % 7 == 6 { Role::HeldOut } else { Role::Scored },
                ..Step::default()
            }
        };
        let subject = Subject {
            task: Task::Draws {
                sources,
                colours,
                response: if is_beads { Response::Estimate } else { Response::Choice },
            },
            labels: labels.into_iter().map(String::from).collect(),
            ..Subject::from_presses("001", (0..3 * length).map(step).collect())
        };
        let found =
            attempt(tidy(std::slice::from_ref(&subject)), "").unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert_eq!(found.subjects, [subject], "seed {seed}");
    }
}
