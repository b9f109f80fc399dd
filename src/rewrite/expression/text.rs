//! An expression's text with its replacements made, fit for the place that it goes to.

use crate::config::{Format, Written};
use crate::edit::{self, Edit};
use crate::source::Span;
use crate::syntax::{self, Expr, ExprKind, Part, Step};

/// New text for subexpressions, none of which is inside another.
pub type Replacements = Vec<(Span, String)>;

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

pub fn marked_sensitive(value: &str) -> String {
    // A heredoc ends with its line.
    if value.starts_with("<<") { format!("sensitive({value}\n)") } else { format!("sensitive({value})") }
}

/// `text`, which reads as `expr`, in parentheses if it would bind differently in `slot`.
pub fn fitted(text: String, expr: &Expr, slot: Slot) -> String {
    let needs_parentheses = match (&expr.kind, slot) {
        (_, Slot::Whole) | (ExprKind::Parens(_), _) | (ExprKind::String(_) | ExprKind::Template(_), Slot::Key) => false,
        (ExprKind::Unary(..) | ExprKind::Binary(..) | ExprKind::Conditional(_), _) | (_, Slot::Key) => true,
        (ExprKind::Number(digits), _) => slot == Slot::Base || digits.starts_with('-'),
        (ExprKind::Traversal(_, steps), Slot::Base) => steps.iter().any(Step::is_splat),
        _ => false,
    };
    if needs_parentheses { format!("({text})") } else { text }
}

/// The expression's own text with `replacements` made.
pub fn replaced(written: Written<'_>, replacements: &[(Span, String)]) -> String {
    let edits: Vec<Edit> = replacements.iter().map(|(span, text)| Edit::replace(*span, text)).collect();
    // The replacements are of separate subexpressions. Were they not, the proof would refuse the unchanged text.
    let text = edit::splice(&written.file.source.text, written.expr.span, &edits)
        .unwrap_or_else(|_| written.text().to_owned());
    if edits.is_empty() { text } else { flattened(text) }
}

/// As [`replaced`], but HCL that is whole by itself: no JSON, no heredoc, no line break outside brackets.
pub fn standalone(written: Written<'_>, replacements: &[(Span, String)]) -> String {
    if written.file.format == Format::Json || written.text().contains("<<") {
        let mut replace =
            |expr: &Expr| replacements.iter().find(|(span, _)| *span == expr.span).map(|(_, text)| text.clone());
        return flattened(syntax::print(written.expr, &mut replace));
    }
    let text = replaced(written, replacements).replace("\r\n", "\n");
    let is_bracketed = matches!(
        written.expr.kind,
        ExprKind::Tuple(_) | ExprKind::Object(_) | ExprKind::Call(_) | ExprKind::For(_) | ExprKind::Parens(_)
    );
    if text.contains('\n') && !is_bracketed { format!("({text})") } else { text }
}

/// Whether `content` is still plain text in place of an interpolation that follows `before`: it makes no `${` or `%{`.
pub fn stays_text(before: &str, content: &str) -> bool {
    !before.ends_with(['$', '%']) && !content.ends_with(['$', '%']) && !content.starts_with('{')
}

/// What the literal `expr`, which is `written` so, puts into a template.
pub fn template_content<'t>(expr: &Expr, written: &'t str) -> Option<&'t str> {
    match expr.kind {
        ExprKind::String(_) | ExprKind::Template(_) => written.strip_prefix('"')?.strip_suffix('"'),
        ExprKind::Number(_) if written.parse::<u64>().is_ok_and(|number| number.to_string() == written) => {
            Some(written)
        }
        _ => None,
    }
}

/// Turns `"a-${"b"}"` into `"a-b"`, wherever that is safe.
fn flattened(text: String) -> String {
    if !text.contains("${") {
        return text;
    }
    let Some(expr) = syntax::parse_expression(&text) else { return text };
    let whole = format!("{}{text}", syntax::EXPRESSION_PREFIX);
    let mut edits: Vec<Edit> = Vec::new();
    expr.walk(&mut |template| {
        let ExprKind::Template(parts) = &template.kind else { return };
        let written = &whole[template.span.range()];
        if parts.len() < 2 || !written.starts_with('"') || written.contains('~') {
            return;
        }
        for part in parts {
            let Part::Interpolation(span, inner) = part else { continue };
            let Some(content) = template_content(inner, &whole[inner.span.range()]) else { continue };
            if stays_text(&whole[..span.start()], content) && edits.iter().all(|outer| !outer.span.contains(*span)) {
                edits.push(Edit::replace(*span, content));
            }
        }
    });
    edit::splice(&whole, expr.span, &edits).unwrap_or(text)
}
