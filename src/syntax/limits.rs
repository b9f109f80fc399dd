//! Bounds on the work, the memory and the stack that one file can ask for.

use super::SyntaxError;
use super::stream::Pieces;
use crate::source::Span;

/// The largest file that is read.
pub const MAX_FILE_BYTES: usize = 64 << 20;

/// A tree takes up to about 64 bytes for each token, so this is what bounds the memory.
pub const MAX_FILE_TOKENS: usize = 4_000_000;

/// How deep blocks, brackets and templates can nest.
pub const MAX_NESTING: usize = 256;

/// How deep an expression's tree can be, operators and nesting together. Code that walks a tree can recurse this far.
pub const MAX_EXPRESSION_DEPTH: usize = 1000;

pub fn check_size(text: &str) -> Result<(), SyntaxError> {
    let message = if text.len() > MAX_FILE_BYTES {
        format!("the file is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)
    } else if text.len() > MAX_FILE_TOKENS && Pieces::new(text).nth(MAX_FILE_TOKENS).is_some() {
        let millions = MAX_FILE_TOKENS / 1_000_000;
        format!("the file has more than the limit of {millions} million tokens (names, values, signs and line ends)")
    } else {
        return Ok(());
    };
    Err(SyntaxError::new(Span::at(0), format!("{message}: split it, or move its data to a file that `file()` reads")))
}

pub(super) fn too_nested(span: Span) -> SyntaxError {
    SyntaxError::new(span, format!("this is nested deeper than the limit of {MAX_NESTING} levels"))
}

pub(super) fn too_deep(span: Span) -> SyntaxError {
    let message = format!("this expression has more than the limit of {MAX_EXPRESSION_DEPTH} operators in a chain");
    SyntaxError::new(span, message)
}
