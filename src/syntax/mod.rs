//! Reading HCL and its JSON form into one owned tree.

mod ast;
mod hcl;
mod json;
mod lexer;
mod limits;
mod print;
mod stream;
mod tidy;

pub use ast::*;

pub use json::{json_edit, parse_json, parse_json_values};
pub use lexer::{Token, TokenKind};
pub use limits::{MAX_EXPRESSION_DEPTH, MAX_FILE_BYTES, MAX_NESTING, MAX_OPERATORS};
pub use print::{is_identifier, print, quote};
pub use stream::tokens;
pub use tidy::tidy;

/// Reads a file that any engine from Terraform 0.11 on accepts under a name such as `.tf` or `.tfvars`.
pub fn parse_hcl(text: &str) -> Result<Document, SyntaxError> {
    let content = text[lexer::content_start(text)..].trim_start();
    // Terraform 0.11 tells JSON by its first character, whatever the file is called.
    if content.starts_with('{') {
        let brace = text.len() - content.len();
        return Ok(Document { legacy_syntax: Some((brace..brace + 1).into()), ..parse_json(text)? });
    }
    hcl::parse_file(text)
}

#[cfg(test)]
mod tests;
