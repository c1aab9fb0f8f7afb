//! Turns results into tables, figures, pages and text.

pub mod catalogue;
pub mod fit;
mod folder;
pub mod inspect;
mod landscape;
pub mod machine;
pub mod page;
pub mod plot;
pub mod recover;
pub mod score;
pub mod simulate;
pub mod surface;
pub mod sweep;
mod table;
pub mod text;
pub mod trace;

pub use folder::{Folder, check_writable};
pub use table::{Cell, Table};
