//! Sampling as a list of pieces: one for each model, or without pooling one for each model and subject.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{ModelPosterior, ParameterPrior, Pool, Posteriors, Sampling};
use crate::data::{Subject, title};
use crate::engine::Monitor;
use crate::jobs::behaviour::FreeRunning;
use crate::jobs::chunked::{Finishing, Plan, Work};
use crate::jobs::setup::covariates;
use crate::jobs::study::{ModelInfo, distinct};
use crate::model::Model;
use crate::refuse;
use crate::sample::diagnostics::mean;
use crate::sample::{CHAINS, kept_draws};

/// The draws of all models may take 8 GiB.
const MOST_NUMBERS: usize = 1 << 31;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelPlan {
    pub info: ModelInfo,
    /// Of its free parameters.
    pub priors: Vec<ParameterPrior>,
    /// Each subject and parameter, where that is for a condition which the subject never met.
    pub unmet: BTreeSet<(usize, usize)>,
}

/// Subjects that share a centre: a group, at one value of each `--by` column. So no one is in a cell twice.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Cell {
    pub group: String,
    pub by: Vec<(String, String)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SubjectInfo {
    pub name: String,
    pub cell: Cell,
    /// Its scored responses.
    pub n: usize,
    /// For each slope, how far it lies from its cell's mean, in standard deviations. 0 where it has no score.
    pub scores: Vec<f64>,
}

/// A covariate, at one value of each `--by` column. So no one counts twice towards one slope.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Slope {
    pub covariate: String,
    pub by: Vec<(String, String)>,
    /// The scores' standard deviation within cells.
    pub deviation: f64,
}

impl Cell {
    pub fn title(&self) -> String {
        title(&self.group, &self.by).trim_start().into()
    }
}

impl SubjectInfo {
    pub fn title(&self) -> String {
        title(&self.name, &self.cell.by)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SamplePlan {
    pub models: Vec<ModelPlan>,
    pub subjects: Vec<SubjectInfo>,
    /// Empty without pooling.
    pub cells: Vec<Cell>,
    pub slopes: Vec<Slope>,
    /// Each parameter of `--vary`, and its column.
    pub varied: Vec<(String, String)>,
}

impl SamplePlan {
    /// All the models score the same responses as `first`.
    pub(in crate::jobs) fn new(
        models: Vec<ModelPlan>,
        first: &Model,
        subjects: &[Subject],
        pool: Pool,
    ) -> Result<Self> {
        let cell = |subject: &Subject| Cell { group: subject.group.clone(), by: subject.by.clone() };
        let info = |one: &Subject| {
            let n = first.responses(one)?.scored;
            Ok(SubjectInfo { name: one.name.clone(), cell: cell(one), n, scores: Vec::new() })
        };
        let subjects = subjects.iter().map(info).collect::<Result<Vec<_>>>()?;
        let mut cells = distinct(subjects.iter().map(|subject| subject.cell.clone()));
        // Only subjects that share a centre say anything of the spread.
        if pool == Pool::None || cells.len() == subjects.len() {
            cells.clear();
        }
        Ok(Self { models, subjects, cells, slopes: Vec::new(), varied: Vec::new() })
    }

    /// Scores are taken from their cell's mean, so that a difference between groups cannot pass for a slope.
    pub(super) fn add_slopes(&mut self, subjects: &[Subject], names: &[String], monitor: &dyn Monitor) -> Result<()> {
        if self.cells.is_empty() && !names.is_empty() {
            refuse!("--covariate is a slope in the population, and these subjects are not pooled: test it with fit");
        }
        let values = subjects.iter().map(|subject| covariates(subject, names)).collect::<Result<Vec<_>>>()?;
        let places = self.places();
        for covariate in distinct(names) {
            let lacking = subjects.iter().zip(&values).filter(|(_, own)| !own.contains_key(covariate));
            if let [first, rest @ ..] = &distinct(lacking.map(|(subject, _)| &subject.name))[..] {
                let others = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
                let first = first.escape_debug();
                monitor.note(&format!(
                    "{covariate} is missing for subject {first}{others}, so the group's mean stands in"
                ));
            }
            for by in distinct(self.cells.iter().map(|cell| &cell.by)) {
                let score = |index: usize| values[index].get(covariate).filter(|_| subjects[index].by == *by);
                let mut cells = vec![Vec::new(); self.cells.len()];
                places.iter().enumerate().for_each(|(index, &place)| cells[place].extend(score(index)));
                let means: Vec<f64> = cells.iter().map(|scores| mean(scores)).collect();
                let offset = |index: usize| score(index).map_or(0.0, |score| score - means[places[index]]);
                let squares: f64 = (0..subjects.len()).map(|index| offset(index).powi(2)).sum();
                if cells.iter().all(|scores| scores.iter().all(|score| *score == scores[0])) {
                    refuse!(
                        "--covariate {covariate}: no two subjects of one group{} differ in it, so it has no slope. \
                         Leave it out",
                        title("", by)
                    );
                }
                let deviation = (squares / cells.concat().len() as f64).sqrt();
                if !deviation.is_normal() {
                    refuse!("--covariate {covariate}: its values are too large or too small. Give it in other units");
                }
                self.subjects.iter_mut().enumerate().for_each(|(at, one)| one.scores.push(offset(at) / deviation));
                self.slopes.push(Slope { covariate: covariate.clone(), by: by.clone(), deviation });
            }
        }
        Ok(())
    }

    /// Each subject's place in `cells`, if there are any.
    pub fn places(&self) -> Vec<usize> {
        self.subjects.iter().filter_map(|subject| self.cells.iter().position(|cell| *cell == subject.cell)).collect()
    }

    /// What to call a cell, which may have no name.
    pub fn label_of(&self, cell: &Cell) -> String {
        let is_alone = self.subjects.iter().all(|subject| subject.cell == *cell);
        let nameless = if is_alone { "all subjects" } else { "no group" };
        Some(cell.title()).filter(|title| !title.is_empty()).unwrap_or(nameless.into())
    }

    pub fn label(&self, cell: usize) -> String {
        self.label_of(&self.cells[cell])
    }

    pub fn slope_label(&self, slope: usize) -> String {
        title(&self.slopes[slope].covariate, &self.slopes[slope].by)
    }

    /// The cells, even without pooling.
    pub fn strata(&self) -> Vec<&Cell> {
        distinct(self.subjects.iter().map(|subject| &subject.cell))
    }

    pub(super) fn check_size(&self, ess: u32) -> Result<()> {
        let parameters: usize = self.models.iter().map(|model| model.priors.len()).sum();
        if parameters * self.subjects.len() * CHAINS * kept_draws(ess as usize) > MOST_NUMBERS {
            refuse!("the draws would take more than 8 GiB: sample fewer models or subjects in one run, or lower --ess");
        }
        Ok(())
    }

    fn pieces_of_a_model(&self) -> usize {
        if self.cells.is_empty() { self.subjects.len() } else { 1 }
    }

    pub(super) fn pieces(&self) -> usize {
        self.models.len() * self.pieces_of_a_model()
    }

    /// A piece's model and subjects.
    pub(super) fn piece(&self, number: usize) -> (usize, Range<usize>) {
        let (model, subject) = (number / self.pieces_of_a_model(), number % self.pieces_of_a_model());
        (model, if self.cells.is_empty() { subject..subject + 1 } else { 0..self.subjects.len() })
    }

    pub(super) fn compute(
        &self,
        (sampling, task): (&Sampling, &FreeRunning),
        subjects: &[Subject],
        work: &Work<Self>,
        numbers: &[usize],
    ) -> Result<Vec<ModelPosterior>> {
        let mut pieces = Vec::new();
        for own in numbers.chunk_by(|&one, &next| self.piece(one).0 == self.piece(next).0) {
            let (model, before) = (self.piece(own[0]).0, pieces.len() as f64);
            let progress = |share: f64| (work.progress)((before + share * own.len() as f64) / numbers.len() as f64);
            let subjects: Cow<[Subject]> = match *own {
                [number] => subjects[self.piece(number).1].into(),
                _ => own.iter().flat_map(|&number| &subjects[self.piece(number).1]).cloned().collect(),
            };
            let (variance_ratios, sampled) =
                sampling.run(work.engine, model, (&subjects, self), work.state(own[0]), &progress)?;
            let predictions = sampling.predict(work.engine, model, &subjects, &sampled.posterior, task)?;
            if self.cells.is_empty() {
                let apart = variance_ratios.into_iter().zip(predictions).zip(sampled.apart());
                pieces.extend(apart.map(|((ratio, prediction), sampled)| ModelPosterior {
                    variance_ratios: vec![ratio],
                    predictions: vec![prediction],
                    sampled,
                }));
            } else {
                pieces.push(ModelPosterior { variance_ratios, predictions, sampled });
            }
        }
        Ok(pieces)
    }
}

impl Plan for SamplePlan {
    type Piece = ModelPosterior;
    type Output = Posteriors;

    fn models(&self) -> Vec<&str> {
        self.models.iter().map(|model| &*model.info.name).collect()
    }

    fn finish(&self, finishing: Finishing, pieces: impl Iterator<Item = Result<ModelPosterior>>) -> Result<Posteriors> {
        let mut models: Vec<ModelPosterior> = Vec::new();
        for (number, piece) in pieces.enumerate() {
            let piece = piece?;
            match models.get_mut(self.piece(number).0) {
                Some(model) => {
                    model.variance_ratios.extend(piece.variance_ratios);
                    model.predictions.extend(piece.predictions);
                    model.sampled.append(piece.sampled);
                }
                None => models.push(piece),
            }
        }
        Ok(Posteriors { run: finishing.run, plan: self.clone(), models })
    }
}
