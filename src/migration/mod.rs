//! The migrations. Each takes a [`Draft`] of one version of the project, and adds steps and blockers to it.

pub mod as_module;
pub mod declare;
mod draft;
mod gate;
pub mod lift;
pub mod rebind;
pub mod remote_state;
pub mod remove;
pub mod sources;
pub mod split_root;
mod step;
pub mod unquote;
pub mod unroll;
pub mod versions;

pub use draft::Draft;
pub use gate::{Gate, Refusal};
pub use step::{FileEdit, Migration, Step};
