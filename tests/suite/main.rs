//! The tests that every machine can run, in one binary so that it is linked once.

mod commands;
#[path = "../common/mod.rs"]
mod common;
mod effects;
mod engine;
mod given;
mod intervals;
mod landscapes;
mod language;
mod limits;
mod long;
mod models;
mod reading;
mod results;
mod sample;
mod search;
mod settings;
mod shaders;
mod simulate;
mod statistics;
mod trace;
