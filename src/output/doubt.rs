//! A reason to distrust a result, for the terminal and the report alike.

use super::page::Block;
use super::text::{printable, significant, wrapped};
use crate::jobs::study::WEAK_LEAD;

/// A reason for doubt, and a sentence for each subject to whom it applies.
pub struct Doubt {
    pub title: &'static str,
    pub meaning: &'static str,
    pub cases: Vec<String>,
    /// The file that has them all.
    pub file: &'static str,
}

impl Doubt {
    /// From each model's log-likelihood of the held-out responses.
    pub fn of_held_out(scores: &[(&str, f64)], leader: &str) -> Self {
        let case = |(rival, score): &(&str, f64)| {
            let gain = score - scores.iter().find(|(model, _)| *model == leader)?.1;
            (gain > WEAK_LEAD)
                .then(|| format!("{rival} predicts them {} nats better than {leader}.", significant(gain, 3)))
        };
        Self {
            title: "The best model predicts held-out responses worse than another",
            meaning: "It has fitted noise, or behaviour changed between the fitted and the held-out rows.",
            cases: scores.iter().filter_map(case).collect(),
            file: "comparison.csv",
        }
    }

    /// At most `most` cases, and then the number of the rest.
    fn first_cases(&self, most: usize) -> Vec<String> {
        let rest =
            (self.cases.len() > most).then(|| format!("And {} more; see {}.", self.cases.len() - most, self.file));
        self.cases.iter().take(most).map(|case| printable(case)).chain(rest).collect()
    }

    /// For a terminal.
    pub fn text(&self, most: usize) -> String {
        let cases: String = self.first_cases(most).iter().map(|case| wrapped(case, "  ")).collect();
        wrapped(&format!("{}. {}", self.title, self.meaning), "") + &cases
    }

    /// The title and the first case, for a terminal.
    pub fn brief(&self) -> String {
        let count = if self.cases.len() > 1 { format!(" ({} cases)", self.cases.len()) } else { String::new() };
        wrapped(&format!("{}{count}. {}", self.title, self.cases[0]), "")
    }

    /// For a page.
    pub fn block(&self, most: usize) -> Block {
        Block::Warning { title: self.title.into(), text: self.meaning.into(), cases: self.first_cases(most) }
    }
}
