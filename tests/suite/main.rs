//! The tests that every machine can run, in one binary so that it is linked once.

#[path = "../common/mod.rs"]
mod common;
mod commands;
mod engine;
mod reading;
mod shaders;
