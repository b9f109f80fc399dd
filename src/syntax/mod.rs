//! Reading HCL and its JSON form into one owned tree.

mod ast;
mod hcl;
mod json;
mod lexer;
mod limits;
mod print;
mod tidy;

pub use ast::*;
pub use hcl::parse_hcl;
pub use json::{json_edit, parse_json, parse_json_values};
pub use lexer::{Token, TokenKind, tokens};
pub use limits::{MAX_EXPRESSION_DEPTH, MAX_FILE_BYTES, MAX_NESTING, MAX_OPERATORS};
pub use print::{is_identifier, print, quote};
pub use tidy::tidy;
