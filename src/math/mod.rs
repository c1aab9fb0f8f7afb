//! Special functions, vector arithmetic and keyed random streams.

pub mod random;
