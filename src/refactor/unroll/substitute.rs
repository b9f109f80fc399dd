//! Replaces references in an argument, in HCL or in JSON.

use crate::config::{Format, Written};
use crate::edit::Edit;
use crate::refactor::lift::{replaced, standalone};
use crate::rewrite::draft::hcl;
use crate::source::Span;
use crate::syntax::{self, Expr, ExprKind, Reference, StepKind};

/// The text for a reference's root and for how many of its steps. Steps must be able to follow that text.
pub(super) type Rule<'r> = dyn FnMut(Reference<'_>) -> Option<(String, usize)> + 'r;

/// `bound` holds the iterators of the `dynamic` blocks around the argument.
pub(super) fn edits(value: Written<'_>, bound: &[&str], rule: &mut Rule<'_>) -> Vec<Edit> {
    let is_json = value.file.format == Format::Json;
    if is_json && matches!(value.expr.kind, ExprKind::Tuple(_) | ExprKind::Object(_)) {
        return value
            .expr
            .children()
            .into_iter()
            .flat_map(|(child, _)| edits(value.with(child), bound, rule))
            .collect();
    }
    let mut found = Vec::new();
    visit(value, bound, rule, &mut found);
    let text = match &found[..] {
        [] => return Vec::new(),
        [(span, text)] if is_json && *span == value.expr.span => hcl::json_value(text),
        _ if is_json => hcl::json_value(&standalone(value.with(value.expr.unwrapped()), &found)),
        _ => replaced(value, &found),
    };
    vec![Edit::replace(value.expr.span, text)]
}

/// An expression as text that steps can follow.
pub(super) fn as_base(written: Written<'_>) -> String {
    let written = written.with(written.expr.unwrapped());
    let text = standalone(written, &[]);
    match &written.expr.kind {
        ExprKind::Unary(..) | ExprKind::Binary(..) | ExprKind::Conditional(_) => format!("({text})"),
        ExprKind::Traversal(_, steps) if steps.iter().any(syntax::Step::is_splat) => format!("({text})"),
        _ => text,
    }
}

fn visit(written: Written<'_>, bound: &[&str], rule: &mut Rule<'_>, found: &mut Vec<(Span, String)>) {
    let inner: &Expr = written.expr.unwrapped();
    let Some((root, steps)) = inner.as_reference() else {
        for (child, names) in written.expr.children() {
            visit(written.with(child), &[bound, &names].concat(), rule, found);
        }
        return;
    };
    let reference = Some(Reference { expr: inner, root, steps }).filter(|_| !bound.contains(&root));
    let Some((mut text, used)) = reference.and_then(&mut *rule) else {
        return steps.iter().filter_map(syntax::Step::key).for_each(|key| visit(written.with(key), bound, rule, found));
    };
    for step in &steps[used..] {
        text += &match &step.kind {
            StepKind::Attribute(name) => format!(".{name}"),
            StepKind::AttributeSplat => ".*".into(),
            StepKind::FullSplat => "[*]".into(),
            StepKind::Index(_) if written.file.source[step.span].starts_with('.') => {
                written.file.source[step.span].into()
            }
            StepKind::Index(key) => {
                let mut nested = Vec::new();
                visit(written.with(key), bound, rule, &mut nested);
                format!("[{}]", standalone(written.with(key), &nested))
            }
        };
    }
    // A string needs neither the parentheses nor the `"${...}"` that were around the reference.
    let is_string = syntax::parse_expression(&text).is_some_and(|expr| expr.as_str().is_some());
    found.push((if is_string { written.expr.span } else { inner.span }, text));
}
