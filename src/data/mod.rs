//! Subjects and their steps, and the readers that make them from lab files.

pub mod read;
mod subject;

pub use subject::{LEFT, MOST_OPTIONS, RIGHT, Response, Role, Step, Subject, Task};
