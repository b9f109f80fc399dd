//! Changes Terraform code and state together, and proves offline that nothing real changes.
//!
//! ```
//! let project = tfmigrate::load("examples/quickstart", &tfmigrate::Options::default())?;
//! let plan = project.plan()?;
//! assert!(plan.has_changes() && !plan.is_blocked());
//!
//! let mut patch = Vec::new();
//! plan.render(tfmigrate::Format::Diff, &mut patch)?;
//! assert!(patch.starts_with(b"diff --git"));
//! # Ok::<(), tfmigrate::Error>(())
//! ```

mod addr;
mod api;
mod apply;
mod backend;
mod catalogue;
mod check;
mod cli;
mod config;
mod diagnostic;
mod edit;
mod engine;
mod eval;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
mod load;
mod migration_file;
mod model;
mod plan;
mod platform;
mod progress;
mod proof;
mod refactor;
mod report;
mod rewrite;
mod source;
mod state;
mod syntax;
mod threads;

pub use addr::Target;
pub use api::{Error, Plan, Project, load};
pub use plan::Options;
pub use report::Format;
pub use rewrite::Migration;

#[doc(hidden)]
pub use api::serve_stand_ins;
#[doc(hidden)]
pub use cli::main as run_cli;
