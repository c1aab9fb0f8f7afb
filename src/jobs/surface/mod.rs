//! `surface`: a fine map of the likelihood over one or two parameters.

mod axes;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use self::axes::{Layout, layouts};
use super::fit::impossible;
use super::params::stored::Stored;
use super::params::{Given, Params};
use super::setup::Setup;
use super::study::{Run, distinct};
use crate::data::Subject;
use crate::data::read::Table;
use crate::engine::{Case, Engine, Load, Monitor, Point, Precision, Score};
use crate::error::within;
use crate::model::{Spec, Vector};
use crate::search::Search;
use crate::stats::influence::Influence;
use crate::stats::profile::{DROP, JOINT_DROP, Survey, profile, profile_map};
use crate::sweep::{Axis, Chunks, Grid, Summary};

#[derive(clap::Args, Clone, Debug, Default, Serialize)]
pub struct SurfaceOptions {
    /// The parameter along the horizontal axis
    #[arg(long, value_name = "NAME")]
    pub x: String,
    /// The parameter along the vertical axis; without it the result is a curve
    #[arg(long, value_name = "NAME")]
    pub y: Option<String>,
    /// Fit the other parameters again at every point, instead of holding them
    #[arg(long)]
    pub profile: bool,
    /// Slice through these parameters instead of fitting first: a fits.csv, or any table with a column for each
    #[arg(long, value_name = "FILE")]
    pub params: Option<PathBuf>,
    /// The values of an axis: NAME=LO:HI:N, NAME=LO:HI:N:log or NAME=V1,V2 [default: its bounds, or for a linear
    /// parameter the neighbourhood of the optimum]
    #[arg(long, value_name = "NAME=LO:HI:N[:log]")]
    pub grid: Vec<String>,
    /// Values on each axis that has no --grid [default: 256; with --profile, 64 for a curve and 24 for a surface]
    #[arg(long, value_name = "N")]
    pub points: Option<u16>,
    #[command(flatten)]
    #[serde(flatten)]
    pub setup: Setup,
}

pub struct Surfaces {
    pub run: Run,
    pub subjects: Vec<Subject>,
    pub is_profiled: bool,
    /// Whether the maps' centres came from `--params`, and were not fitted.
    pub is_given: bool,
    /// By subject, then by model.
    pub maps: Vec<Map>,
}

/// One model's likelihood for one subject.
pub struct Map {
    /// Index into [`Surfaces::subjects`].
    pub subject: usize,
    pub spec: Spec,
    /// The x axis, and any y axis.
    pub axes: Vec<Axis>,
    /// The optimum or the given parameters, scored exactly.
    pub centre: Score,
    /// The centre, or the best cell if that is better, scored exactly.
    pub best: Score,
    /// How far under `best` the 95% contour lies, and the factor for serial dependence that this includes.
    pub drop: f64,
    pub widening: f64,
    /// For each cell, with x running fastest.
    pub logliks: Vec<f64>,
    /// Each cell's best parameters; empty for a slice.
    pub vectors: Vec<Vector>,
}

pub fn surface(options: &SurfaceOptions, monitor: Arc<dyn Monitor>) -> Result<Surfaces> {
    surface_table(options, options.params.as_ref().map(Table::open).transpose()?.as_ref(), monitor)
}

/// As [`surface`], with any parameters already open.
pub fn surface_table(options: &SurfaceOptions, table: Option<&Table>, monitor: Arc<dyn Monitor>) -> Result<Surfaces> {
    options.points.map(|points| within("--points", points, &(2..=u16::MAX))).transpose()?;
    let setup = &options.setup.mentioning([&options.x].into_iter().chain(&options.y));
    setup.hardware.run(|| {
        let (setup, mut dataset) = Stored::new(table, &setup.names(), setup)?.read(setup, &*monitor)?;
        let setup = &setup;
        dataset.inputs.extend(table.and_then(|table| table.input.clone()));
        let params = table.map(|table| Params::for_data(table, setup, &dataset.subjects, &*monitor)).transpose()?;
        let specs = params
            .as_ref()
            .map_or_else(|| setup.specs(&dataset.subjects, &*monitor), |params| Ok(params.specs.clone()))?;
        let layouts = layouts(&specs, options)?;
        let search = Search { exact: setup.exact, effort: 1 };

        // Each subject's models, with any given centres. All are found before the work starts.
        let (mut plans, mut seconds) = (Vec::new(), 0.0);
        for subject in &dataset.subjects {
            let centres: Vec<(usize, Option<&Given>)> = match &params {
                Some(params) => params.one_each(subject)?.into_iter().map(|given| (given.spec, Some(given))).collect(),
                None => (0..specs.len()).map(|spec| (spec, None)).collect(),
            };
            let plan: Vec<_> =
                centres.into_iter().filter_map(|(spec, centre)| Some((layouts[spec].as_ref()?, centre))).collect();
            let case = Case::new(subject, &setup.variant);
            for (layout, _) in &plan {
                let searches = if options.profile { 10.0 + layout.cells() as f64 / 50.0 } else { 3.0 };
                seconds += searches * search.cost(&case, std::slice::from_ref(&layout.spec))
                    + 2e-9 * (layout.cells() * subject.steps.len()) as f64;
            }
            plans.push(plan);
        }
        let engine = setup.hardware.engine(Load::new(seconds, &specs), monitor.clone())?;

        let (mut maps, total) = (Vec::new(), plans.iter().map(Vec::len).sum::<usize>() as f64);
        let mut has_warned = false;
        for (subject, plan) in plans.into_iter().enumerate() {
            let usual = Case::new(&dataset.subjects[subject], &setup.variant);
            for (layout, given) in plan {
                let sampled = given.filter(|_| layout.spec.model.is_sampled());
                let own = sampled.map(|given| Case::new(&dataset.subjects[subject], &given.variant(setup)));
                let case = own.as_ref().unwrap_or(&usual);
                let mapper = Mapper { engine: &engine, search, case, subject, is_profiled: options.profile };
                let (done, centre) = (maps.len() as f64, given.map(|given| given.vector.clone()));
                let map = mapper.map(layout, centre, &|share| monitor.progress((done + 0.99 * share) / total))?;
                let warning = given.and_then(|given| params.as_ref()?.disagreement(given, map.centre.loglik));
                if let Some(warning) = warning.filter(|_| !has_warned) {
                    monitor.note(&warning);
                    has_warned = true;
                }
                if map.axes.iter().all(|axis| map.spec.is_idle(&map.centre.vector, axis.slot)) && !options.profile {
                    let (title, model) = (dataset.subjects[subject].title(), &map.spec.model.name);
                    monitor.note(&format!(
                        "{} shows no learning under {model}, so its slice is flat",
                        title.escape_debug()
                    ));
                }
                maps.push(map);
            }
        }
        monitor.progress(1.0);
        let precision = if options.profile { Precision::SCATTERED } else { Precision::GRID }.unless(setup.exact);
        let used = distinct(maps.iter().flat_map(|map| precision.approximations(std::slice::from_ref(&map.spec))));
        let run = Run { approximations: used, ..setup.record("surface", options, &dataset, &engine)? };
        Ok(Surfaces { run, subjects: dataset.subjects, is_profiled: options.profile, is_given: table.is_some(), maps })
    })
}

/// Maps one subject.
struct Mapper<'a> {
    engine: &'a Engine,
    search: Search,
    case: &'a Case,
    subject: usize,
    is_profiled: bool,
}

impl Mapper<'_> {
    fn map(&self, layout: &Layout, given: Option<Vector>, progress: &dyn Fn(f64)) -> Result<Map> {
        let spec = &given.as_ref().map_or_else(|| layout.spec.clone(), |given| layout.held_at(given));
        let survey = (given.is_none() || self.is_profiled).then(|| self.survey(spec, given.clone())).transpose()?;
        let optima = survey.iter().flat_map(|survey| &survey.optima).map(|optimum| optimum.vector.clone());
        let known: Vec<Vector> = given.clone().into_iter().chain(optima).collect();
        let centre = self.exactly(spec, known[0].clone(), given.is_none())?;
        impossible::check(self.case, spec, &centre)?;
        let varied = if self.is_profiled { spec.clone() } else { layout.slice(&centre.vector) };
        let influence = Influence::new(self.case, &varied, &centre.vector, self.search.precision().resolution);
        let axes = layout.axes(&centre.vector, &influence);

        let (logliks, vectors): (Vec<f64>, Vec<Vector>) = if self.is_profiled {
            let scores = profile_map(self.engine, &self.search, (self.case, spec), &axes, &known, progress)?;
            scores.into_iter().map(|score| (score.loglik, score.vector)).unzip()
        } else {
            (self.slice(&varied, &axes, progress)?, Vec::new())
        };
        let widening = axes.iter().map(|axis| influence.widening(axis.slot)).sum::<f64>() / axes.len() as f64;
        let (held, plain) = (Vec::from_iter(axes.iter().map(|axis| axis.slot)), [DROP, JOINT_DROP][axes.len() - 1]);
        let drop = widening * survey.filter(|_| self.is_profiled).map_or(plain, |survey| survey.drop(&held));
        let (subject, spec) = (self.subject, spec.clone());
        let mut map = Map { subject, spec, axes, best: centre.clone(), centre, drop, widening, logliks, vectors };
        let highest = (0..map.logliks.len()).max_by(|&one, &other| map.logliks[one].total_cmp(&map.logliks[other]));
        let highest = self.exactly(&map.spec, map.vector(highest.expect("axes have values")), false)?;
        if highest.loglik > map.centre.loglik + 1e-3 {
            map.best = highest;
        }
        Ok(map)
    }

    /// The optima and profiles that `fit` would find for this model alone, or that lead on from a given vector.
    fn survey<'a>(&'a self, spec: &'a Spec, given: Option<Vector>) -> Result<Survey<'a>> {
        let (cases, specs) = (std::slice::from_ref(self.case), std::slice::from_ref(spec));
        let optima = match given {
            Some(vector) => vec![self.exactly(spec, spec.clamp(vector), false)?],
            None => self.search.run(self.engine, cases, specs, &|_| {})?.remove(0).remove(0),
        };
        impossible::check(self.case, spec, &optima[0])?;
        let mut surveys = [Survey::new(self.case, spec, optima, &self.search)];
        profile(self.engine, &mut surveys, &self.search, &|_| {})?;
        let [survey] = surveys;
        Ok(survey)
    }

    fn exactly(&self, spec: &Spec, vector: Vector, solve: bool) -> Result<Score> {
        Ok(self
            .engine
            .reference()
            .score(&[Point { case: self.case, spec, vector, solve }], Precision::EXACT)?
            .remove(0))
    }

    fn slice(&self, spec: &Spec, axes: &[Axis], progress: &dyn Fn(f64)) -> Result<Vec<f64>> {
        let grid = Grid::new(spec, axes.iter().map(|axis| (axis.slot, axis.values.clone())).collect())?;
        let (chunks, mut summary) = (Chunks::new(&grid, &self.case.series), Summary::empty(&grid));
        for chunk in 0..chunks.count() {
            let precision = Precision::GRID.unless(self.search.exact);
            summary.merge(&chunks.score(self.engine, self.case, chunk, precision, false)?.0);
            progress((chunk + 1) as f64 / chunks.count() as f64);
        }
        // The grid has its own order of axes, whose last runs fastest.
        let (cells, width) = (summary.table(0, axes.len() - 1), axes[0].values.len());
        let is_transposed = grid.axes[0].slot == axes[0].slot;
        let place =
            |cell: usize| if is_transposed { cell % width * (cells.len() / width) + cell / width } else { cell };
        Ok((0..cells.len()).map(|cell| cells[place(cell)].peak).collect())
    }
}

impl Map {
    /// All the parameters at a cell.
    pub fn vector(&self, cell: usize) -> Vector {
        let (mut vector, width) =
            (self.vectors.get(cell).unwrap_or(&self.centre.vector).clone(), self.axes[0].values.len());
        for (axis, index) in self.axes.iter().zip([cell % width, cell / width]) {
            vector[axis.slot] = axis.values[index];
        }
        vector
    }
}
