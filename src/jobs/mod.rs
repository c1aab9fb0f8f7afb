//! One typed function per command: the library's API.

pub mod inspect;
