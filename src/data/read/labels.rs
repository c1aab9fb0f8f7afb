//! Choice, colour and reward labels. They are gathered from all files first, so that their meaning never depends on
//! which came first.

use std::cmp::Reverse;
use std::collections::HashMap;

use anyhow::Result;

use super::number::parse_either;
use super::order::label_order;
use super::plan::Plan;
use super::summary::{listed, quoted};
use super::{Row, Summary};
use crate::{bad_input, refuse};

/// Far more than a sound column has, and few enough to search in order.
const MOST_SPELLINGS: usize = 64;

/// What spellings of one label share: `Left` and `LEFT`, or `1` and `1.0`.
pub fn label_key(text: &str) -> String {
    // Adding zero turns −0 into 0.
    parse_either(text).map_or_else(|| text.to_lowercase(), |number| (number + 0.0).to_string())
}

/// As [`label_key`], with `left` the same as `L`.
pub fn side_key(text: &str) -> String {
    let key = label_key(text);
    if key == "left" || key == "right" { key[..1].into() } else { key }
}

#[derive(Clone)]
pub struct Label {
    pub text: String,
    pub count: usize,
    /// The file and line of its first use.
    pub place: String,
}

/// The spellings found in a column.
#[derive(Default)]
pub struct Vocabulary {
    pub spellings: Vec<Label>,
}

impl Vocabulary {
    /// Counts one use of `text`, and gives its index.
    pub fn note(&mut self, text: &str, row: &Row, role: &str) -> Result<u8> {
        if let Some(index) = self.spellings.iter().position(|label| label.text == text) {
            self.spellings[index].count += 1;
            return Ok(index as u8);
        } else if text.contains(char::REPLACEMENT_CHARACTER) {
            return Err(row.error(format_args!("the {role} {} is not UTF-8. Save the file as CSV UTF-8", quoted(text))));
        } else if self.spellings.len() == MOST_SPELLINGS {
            let values = listed(self.spellings.iter().map(|label| quoted(&label.text)), 6);
            return Err(row.error(format_args!(
                "the {role} column has too many values to be one: {values}. Name the right one with --column {role}=NAME"
            )));
        }
        self.spellings.push(Label {
            text: text.into(),
            count: 1,
            place: format!("{}, line {}", row.table.name, row.line),
        });
        Ok(self.spellings.len() as u8 - 1)
    }

    /// One label a key, the commonest first.
    pub fn merged(&self, key: impl Fn(&str) -> String) -> Vec<Label> {
        let (mut labels, mut indices) = (Vec::<Label>::new(), HashMap::new());
        for label in &self.spellings {
            let index = *indices.entry(key(&label.text)).or_insert_with(|| {
                labels.push(Label { count: 0, ..label.clone() });
                labels.len() - 1
            });
            labels[index].count += label.count;
        }
        labels.sort_by_key(|label| Reverse(label.count));
        labels
    }
}

/// The options of a data set, in order.
pub struct Options {
    pub labels: Vec<String>,
    /// How many of them can be chosen.
    pub sources: usize,
    pub key: fn(&str) -> String,
}

impl Options {
    pub fn index(&self, text: &str) -> Option<u8> {
        self.labels.iter().position(|label| (self.key)(label) == (self.key)(text)).map(|index| index as u8)
    }

    /// The option behind each spelling, all of which must be among the first `allowed`.
    pub fn indices(&self, vocabulary: &Vocabulary, allowed: usize, role: &str) -> Result<Vec<u8>> {
        let index = |label: &Label| {
            self.index(&label.text).filter(|&index| usize::from(index) < allowed).ok_or_else(|| {
                let (value, known) =
                    (quoted(&label.text), listed(self.labels[..allowed].iter().map(|label| quoted(label)), 8));
                let remedy = match role {
                    "choice" => format!("If it means no choice, pass --missing {value}. Otherwise correct it"),
                    _ => {
                        "If 1 stands for the majority colour, pass --column majority=NAME. Otherwise correct it".into()
                    }
                };
                bad_input!(
                    "{}: the {role} {value} is none of {known}. {remedy}, or name the labels with --options",
                    label.place
                )
            })
        };
        vocabulary.spellings.iter().map(index).collect()
    }
}

/// Left and right: as given, or else the two commonest labels, the lower or earlier in the alphabet on the left.
pub fn sides(choices: &Vocabulary, plan: &Plan) -> Result<Options> {
    let mut labels = plan.options.options.clone();
    let found = choices.merged(side_key);
    if labels.is_empty() {
        labels = found.iter().take(2).map(|label| label.text.clone()).collect();
        if let [only] = &found[..] {
            labels.push(match side_key(&only.text).as_str() {
                "l" => "R".into(),
                "r" => "L".into(),
                "0" | "2" | "-1" => "1".into(),
                _ => refuse!(
                    "{}: every choice is {}, which may be the left option or the right. Pass --options LEFT,RIGHT",
                    only.place,
                    quoted(&only.text)
                ),
            });
        }
        let side = |label: &str| (side_key(label) != "l", side_key(label) == "r");
        labels.sort_by(|a, b| side(a).cmp(&side(b)).then_with(|| label_order(&label_key(a), &label_key(b))));
    }
    let are_distinct = labels.len() < 2 || side_key(&labels[0]) != side_key(&labels[1]);
    Ok(Options { labels, sources: 2, key: if are_distinct { side_key } else { label_key } })
}

/// Whether each spelling is a reward, or nothing if it is missing. There may be one value above zero and one other.
pub fn rewards(vocabulary: &Vocabulary, plan: &Plan, summary: &mut Summary) -> Result<Vec<Option<bool>>> {
    let key = |text: &str| match label_key(text).as_str() {
        "true" | "yes" | "win" => "1".into(),
        "false" | "no" | "loss" | "lose" => "0".into(),
        other => other.to_owned(),
    };
    let is_listed = |label: &Label| plan.missing.contains(&label_key(&label.text));
    let mut found = vocabulary.merged(key);
    found.sort_by_key(is_listed);
    // The value of no reward, and that of a reward.
    let mut meanings: [Option<&Label>; 2] = [None, None];
    for label in &found {
        let amount = parse_either(&key(&label.text));
        let slot = amount.map(|amount| usize::from(amount > 0.0));
        match (slot, is_listed(label)) {
            (Some(slot), false) if meanings[slot].is_none() => meanings[slot] = Some(label),
            // `--missing 0`, meant for the choices, must not turn every unrewarded press into an unknown one.
            (Some(0), true) if meanings[0].is_none() && matches!(amount, Some(0.0 | -1.0)) => {
                summary.warn(format!(
                    "--missing {} is not applied to rewards, where it is the only value for none",
                    label.text
                ));
                meanings[0] = Some(label);
            }
            (_, true) => {}
            (_, false) => {
                let (value, others) = (
                    quoted(&label.text),
                    listed(
                        meanings.iter().flatten().map(|label| format!("{} ({})", quoted(&label.text), label.place)),
                        2,
                    ),
                );
                let beside = if others.is_empty() { others } else { format!(" beside {others}") };
                refuse!(
                    "{}: the reward {value} has no meaning{beside}: rewards are 0/1, true/false or ±x. If it means \
                     unknown, pass --missing {value}. Otherwise correct it, or name another column with --column reward=NAME",
                    label.place
                );
            }
        }
    }
    let meaning = |label: &Label| {
        meanings.iter().position(|other| other.is_some_and(|other| key(&other.text) == key(&label.text)))
    };
    Ok(vocabulary.spellings.iter().map(|label| meaning(label).map(|slot| slot == 1)).collect())
}
