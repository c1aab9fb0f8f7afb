//! Turns results into tables, figures, pages and text.

mod behaviour;
pub mod bench;
pub mod catalogue;
pub mod doubt;
mod files;
pub mod fit;
mod folder;
mod guard;
pub mod inspect;
mod kept;
mod landscape;
pub mod machine;
pub mod merged;
mod npy;
pub mod page;
pub mod plot;
pub mod recover;
pub mod report;
pub mod sample;
pub mod score;
pub mod simulate;
pub mod surface;
pub mod sweep;
mod table;
pub mod text;
pub mod trace;

pub use files::{Files, TakePart, write_parts};
pub use folder::Folder;
pub use guard::Guard;
pub use table::{Cell, Table};
