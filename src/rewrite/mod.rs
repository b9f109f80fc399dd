//! What every operation needs: steps, drafts of edits, and the rules on which modules may change.

pub mod change;
pub mod draft;
mod gate;
mod step;

pub use draft::Draft;
pub use gate::{Gate, Refusal};
pub use step::{FileEdit, Migration, Step};
