//! Lifts provider blocks out of Terraform modules and rebinds the state.

pub mod addr;
pub mod change;
pub mod edit;
pub mod source;
pub mod state;
pub mod syntax;
