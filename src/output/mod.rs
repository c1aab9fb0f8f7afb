//! Turns results into tables, figures, pages and text.

pub mod bench;
pub mod catalogue;
mod files;
pub mod fit;
mod folder;
pub mod inspect;
mod kept;
mod landscape;
pub mod machine;
pub mod merged;
mod npy;
pub mod page;
pub mod plot;
mod recorded;
pub mod recover;
pub mod report;
pub mod score;
pub mod simulate;
pub mod surface;
pub mod sweep;
mod table;
pub mod text;
pub mod trace;

pub use files::{Files, TakePart, write_parts};
pub use folder::{Folder, check_writable};
pub use recorded::Recorded;
pub use table::{Cell, Table};
