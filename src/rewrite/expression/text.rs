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

/// Turns `"a-${"b"}"` into `"a-b"`, wherever that cannot make a new `${` or `%{`.
fn flattened(text: String) -> String {
    let Some(expr) = text.contains("${").then(|| syntax::parse_expression(&text)).flatten() else { return text };
    let whole = format!("{}{text}", syntax::EXPRESSION_PREFIX);
    let mut edits: Vec<Edit> = Vec::new();
    expr.walk(&mut |template| {
        let ExprKind::Template(parts) = &template.kind else { return };
        for part in parts.iter().filter(|_| parts.len() > 1 && whole[template.span.range()].starts_with('"')) {
            let Part::Interpolation(span, inner) = part else { continue };
            let written = &whole[inner.span.range()];
            let content = match inner.kind {
                ExprKind::String(_) | ExprKind::Template(_) if written.starts_with('"') => {
                    &written[1..written.len() - 1]
                }
                ExprKind::Number(_) if written.parse::<u64>().is_ok_and(|number| number.to_string() == written) => {
                    written
                }
                _ => continue,
            };
            let is_safe = !whole[template.span.range()].contains('~')
                && !whole[..span.start()].ends_with(['$', '%'])
                && !content.ends_with(['$', '%'])
                && !content.starts_with('{');
            if is_safe && edits.iter().all(|outer| !outer.span.contains(*span)) {
                edits.push(Edit::replace(*span, content));
            }
        }
    });
    edit::splice(&whole, expr.span, &edits).unwrap_or(text)
}
