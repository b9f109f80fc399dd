//! Reading HCL's native syntax.
//!
//! Rust's HCL libraries refuse files that the engines accept, misread empty heredocs, and have limits that ordinary
//! code meets. So this is a recursive-descent reader of its own, with one file for each part of the grammar.

mod body;
mod escape;
mod legacy;
mod operators;
mod reader;
mod template;
mod term;
mod traversal;

use operators::LineBreak;
use reader::{Dialect, Outline, Reader};

use super::lexer::{Delimiter, Lexer};
use super::{Document, Expr, SyntaxError, Values, limits};
use crate::source::Span;

type Parsed<T> = Result<T, SyntaxError>;

pub(super) fn parse_file(text: &str, values: Values) -> Parsed<Document> {
    limits::check_size(text)?;
    let mut current = Reader::new(Lexer::of_file(text), Dialect::Current);
    current.outline = (values == Values::OutsideResources).then(Outline::default);
    let error = match current.body(None) {
        Ok(body) => return Ok(Document { body, legacy_syntax: None }),
        Err(error) if current.met_limit => return Err(error),
        Err(error) => error,
    };
    let mut legacy = Reader::new(Lexer::of_file(text), Dialect::Legacy);
    match legacy.legacy_body(None, "") {
        Ok(body) => Ok(Document { body, legacy_syntax: Some(error.span) }),
        // The dialect that read further is the one that the file is written in.
        Err(later) if !legacy.met_newer_syntax && later.span.start() > error.span.end() && legacy.is_past(&error) => {
            Err(later)
        }
        Err(_) => Err(error),
    }
}

/// Reads all of `text` as one expression.
pub(super) fn parse_expression(text: &str) -> Parsed<Expr> {
    let mut reader = Reader::new(Lexer { text, at: 0 }, Dialect::Current);
    let expr = reader.expression(LineBreak::IsSpace)?;
    match reader.next {
        None => Ok(expr),
        Some(_) => Err(reader.expected("the end of the expression")),
    }
}

/// Reads all of `text` as a template with no quotes around it.
pub(super) fn parse_template(text: &str) -> Parsed<Expr> {
    let mut reader = Reader::new(Lexer { text, at: 0 }, Dialect::Current);
    reader.lexer.at = 0;
    reader.template_until(Delimiter::EndOfText, Span::at(0))
}
