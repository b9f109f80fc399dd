//! Lifts provider blocks out of Terraform modules and rebinds the state.

pub mod addr;
pub mod apply;
pub mod backend;
pub mod change;
pub mod edit;
pub mod engine;
pub mod platform;
pub mod source;
pub mod state;
pub mod syntax;
