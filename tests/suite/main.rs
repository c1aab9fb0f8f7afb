//! The tests that every machine can run, in one binary so that it is linked once.

mod reading;
