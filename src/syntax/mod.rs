//! Reading HCL and its JSON form into one owned tree.

mod ast;

pub use ast::*;
