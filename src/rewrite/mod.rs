//! What every operation needs: steps, drafts of edits, and the rules on which modules may change.

pub mod attempt;
pub mod change;
pub mod downloads;
pub mod draft;
pub mod expression;
pub mod in_state;
pub mod inputs;
mod job;
pub mod moves;
pub mod names;
pub mod protection;
mod restrictions;
mod shortcut;
mod step;
pub mod targets;
pub mod test_providers;
pub mod unused;

pub use attempt::{Attempt, Stopped};
pub use draft::Doubted;
pub use draft::Draft;
pub use job::{Job, Stop};
pub use restrictions::{Refusal, Restrictions};
pub use shortcut::{Position, Shortcut, Shortcuts};
pub use step::{FileEdit, Migration, Step};
