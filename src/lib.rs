//! Lifts provider blocks out of Terraform modules and rebinds the state.

pub mod addr;
pub mod edit;
pub mod source;
pub mod syntax;
