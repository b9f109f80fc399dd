//! Reading HCL and its JSON form into one owned tree.

mod ast;
mod attributes;
mod characters;
mod comments;
mod hcl;
mod json;
mod lexer;
mod limits;
mod print;
mod spacing;
mod stream;
mod tidy;
mod walk;

pub use ast::*;

pub use attributes::Attributes;
pub use comments::{comment_after, comments_above, comments_in, comments_of, is_ruled, with_comments};
pub use json::{json_edit, parse_json, parse_json_values};
pub use lexer::{Token, TokenKind};
pub use limits::{MAX_EXPRESSION_DEPTH, MAX_FILE_BYTES, MAX_NESTING, check_size};
pub use print::{is_identifier, member_name, print, quote};
pub use spacing::spaced;
pub use stream::tokens;
pub use tidy::tidy;
pub use walk::Reference;

/// Reads a file that any engine from Terraform 0.11 on accepts under a name such as `.tf` or `.tfvars`.
pub fn parse_hcl(text: &str) -> Result<Document, SyntaxError> {
    parse_hcl_with(text, Values::All)
}

/// Which values a tree has. The syntax of the others is checked all the same.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Values {
    All,
    /// In resources and data sources, any but `provider` may be read as `null`. That begins at the first value that
    /// starts with a name, since until then the values tell whether the file is written for Terraform 0.11.
    OutsideResources,
}

pub fn parse_hcl_with(text: &str, values: Values) -> Result<Document, SyntaxError> {
    let content = text[lexer::content_start(text)..].trim_start();
    if let Some(error) = characters::stand_in(text) {
        return Err(error);
    }
    // Terraform 0.11 tells JSON by its first character, whatever the file is called.
    if content.starts_with('{') {
        let brace = text.len() - content.len();
        return Ok(Document { legacy_syntax: Some((brace..brace + 1).into()), ..parse_json(text)? });
    }
    hcl::parse_file(text, values)
}

#[cfg(test)]
mod tests;

/// What [`parse_expression`] puts before the text. The spans in its result count these bytes.
pub const EXPRESSION_PREFIX: &str = "x = ";

/// Reads text that tfmigrate itself made of a user's expression.
pub fn parse_expression(text: &str) -> Option<Expr> {
    let mut body = parse_hcl(&format!("{EXPRESSION_PREFIX}{text}\n")).ok()?.body;
    body.attributes.pop().filter(|_| body.attributes.is_empty()).map(|attribute| attribute.value)
}

/// Reads the text of a template file.
pub fn parse_template(text: &str) -> Option<Expr> {
    hcl::parse_template(text).ok()
}
