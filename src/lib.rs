//! A batch fitter for Bayesian learning models, on the GPU and on the CPU.
//!
//! Each module imports only those listed before it.

pub mod error;

pub mod math;

pub mod data;

pub mod model;

pub mod engine;

pub mod search;

pub mod sweep;

pub mod simulate;

pub mod stats;

pub mod jobs;

pub mod output;

pub mod cli;
