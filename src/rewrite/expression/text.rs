//! An expression's text, fit for the place that it goes to.

use crate::config::{ConfigFile, Format, Written};
use crate::edit::Edit;
use crate::rewrite::draft::hcl;
use crate::source::{Source, Span};
use crate::syntax::{self, Expr, ExprKind, Step};

/// The place that replacement text goes into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Whole,
    Operand,
    /// Steps follow it.
    Base,
    /// The key of an object's member.
    Key,
}

impl Slot {
    /// Of the child at `position` among `parent`'s [`Expr::children`].
    pub fn of_child(parent: &Expr, position: usize) -> Self {
        match &parent.kind {
            ExprKind::Object(_) if position.is_multiple_of(2) => Self::Key,
            ExprKind::Traversal(..) if position == 0 => Self::Base,
            ExprKind::Call(call) if call.expands => Self::Operand,
            ExprKind::Unary(..) | ExprKind::Binary(..) | ExprKind::Conditional(_) | ExprKind::For(_) => Self::Operand,
            _ => Self::Whole,
        }
    }
}

/// On one line, without comments.
pub fn printed(expr: &Expr) -> String {
    syntax::print(expr, &mut |_| None)
}

/// As it is written, unless that is JSON.
pub fn as_hcl(written: Written<'_>) -> String {
    if written.file.format == Format::Json { printed(written.expr) } else { written.text().to_owned() }
}

/// JSON has a type constraint as a string that holds its HCL.
pub fn type_as_hcl(written: Written<'_>) -> String {
    match (written.file.format, written.expr.as_str()) {
        (Format::Json, Some(text)) => text.to_owned(),
        _ => as_hcl(written),
    }
}

/// The value of an argument as HCL, where `text` is that value in a file of this format.
pub fn value_as_hcl(format: Format, text: String) -> String {
    if format == Format::Hcl {
        return text;
    }
    let document = syntax::parse_json(&format!("{{\"locals\": {{\"value\": {text}}}}}")).unwrap_or_default();
    let value = document.body.blocks.first().and_then(|locals| locals.body.value("value"));
    value.map_or(text, printed)
}

/// A piece of an expression as a file of this format holds it. In JSON that is inside a string.
pub fn escaped_for(format: Format, piece: &str) -> String {
    let quoted = quoted_for(format, piece);
    match format {
        Format::Hcl => quoted,
        Format::Json => quoted[1..quoted.len() - 1].to_owned(),
    }
}

/// An address, as in `from` or `depends_on`: bare in HCL, and a string in JSON.
pub fn quoted_for(format: Format, address: &str) -> String {
    match format {
        Format::Hcl => address.to_owned(),
        Format::Json => serde_json::Value::from(address).to_string(),
    }
}

/// Puts `value` in the place of a whole value, which in JSON is a template in a string.
pub fn replace_value(file: &ConfigFile, span: Span, value: &str) -> Edit {
    match file.format {
        Format::Hcl => Edit::replace(span, value),
        Format::Json => Edit::replace(span, hcl::json_value(value)),
    }
}

/// Puts `piece` in the place of a part of an expression, which in JSON is inside a string.
pub fn replace_piece(file: &ConfigFile, span: Span, piece: &str) -> Edit {
    Edit::replace(span, escaped_for(file.format, piece))
}

/// Changes the name that `span` ends in, and leaves its dots, quotes and brackets.
pub fn respell(source: &Source, span: Span, old: &str, new: &str) -> Edit {
    match source[span].rfind(old) {
        Some(offset) => Edit::replace(Span::new(span.start() + offset, span.start() + offset + old.len()), new),
        // It is written with escapes. The proof finds the name that is left behind.
        None => Edit::insert(span.end(), ""),
    }
}

pub fn marked_sensitive(value: &str) -> String {
    // A heredoc ends with its line.
    if value.starts_with("<<") { format!("sensitive({value}\n)") } else { format!("sensitive({value})") }
}

/// Whether `expr` would bind differently in `slot`.
pub(super) fn needs_parentheses(expr: &Expr, slot: Slot) -> bool {
    match (&expr.kind, slot) {
        (_, Slot::Whole) | (ExprKind::Parens(_), _) | (ExprKind::String(_) | ExprKind::Template(_), Slot::Key) => false,
        (ExprKind::Unary(..) | ExprKind::Binary(..) | ExprKind::Conditional(_), _) | (_, Slot::Key) => true,
        (ExprKind::Number(digits), _) => slot == Slot::Base || digits.starts_with('-'),
        (ExprKind::Traversal(_, steps), Slot::Base) => steps.iter().any(Step::is_splat),
        _ => false,
    }
}

/// `text`, which reads as `expr`, as it can stand in `slot`.
pub fn fitted(text: String, expr: &Expr, slot: Slot) -> String {
    if needs_parentheses(expr, slot) { format!("({text})") } else { text }
}

/// HCL that is whole by itself: no JSON, no heredoc, no line break outside brackets.
pub fn standalone(written: Written<'_>) -> String {
    if written.file.format == Format::Json || written.text().contains("<<") {
        return printed(written.expr);
    }
    whole(written.text(), written.expr)
}

pub(super) fn whole(text: &str, expr: &Expr) -> String {
    let text = text.replace("\r\n", "\n");
    let is_bracketed = matches!(
        expr.kind,
        ExprKind::Tuple(_) | ExprKind::Object(_) | ExprKind::Call(_) | ExprKind::For(_) | ExprKind::Parens(_)
    );
    if text.contains('\n') && !is_bracketed { format!("({text})") } else { text }
}
