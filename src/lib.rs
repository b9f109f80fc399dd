//! Lifts provider blocks out of Terraform modules and rebinds the state, with a proof that no resource moves.

mod addr;
mod apply;
mod backend;
mod change;
mod cli;
mod config;
mod diagnostic;
mod edit;
mod engine;
mod migration;
mod options;
mod plan;
mod platform;
mod project;
mod providers;
mod report;
mod source;
mod state;
mod syntax;
mod threads;

#[doc(hidden)]
pub use cli::main as run_cli;
