//! Bounds on the work and the stack that one file can ask for.

use super::SyntaxError;
use crate::source::Span;

/// The largest file that is read.
pub const MAX_FILE_BYTES: usize = 64 << 20;

/// How deep blocks, brackets, templates and conditionals can nest. It is also hcl-edit's own limit.
pub const MAX_NESTING: usize = 64;

/// How many binary operators one expression can chain. It is hcl-edit's own limit.
pub const MAX_OPERATORS: usize = 128;

/// How deep an expression's tree can be, operators and nesting together. Code that walks a tree can recurse this far.
pub const MAX_EXPRESSION_DEPTH: usize = 512;

pub(super) fn check_size(text: &str) -> Result<(), SyntaxError> {
    if text.len() <= MAX_FILE_BYTES {
        return Ok(());
    }
    Err(SyntaxError::new(Span::at(0), format!("the file is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)))
}

pub(super) fn too_nested(span: Span) -> SyntaxError {
    SyntaxError::new(span, format!("this is nested deeper than the limit of {MAX_NESTING} levels"))
}

pub(super) fn too_many_operators(span: Span) -> SyntaxError {
    SyntaxError::new(span, format!("this expression chains more than the limit of {MAX_OPERATORS} operators"))
}

pub(super) fn too_deep(span: Span) -> SyntaxError {
    let message = format!("this expression is deeper than the limit of {MAX_EXPRESSION_DEPTH} operators and brackets");
    SyntaxError::new(span, message)
}
