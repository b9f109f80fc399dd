//! Replaces references in an argument, in HCL or in JSON.

use super::text::{Replacements, Slot, fitted, replaced, standalone};
use crate::config::{Format, Written};
use crate::edit::Edit;
use crate::rewrite::draft::hcl;
use crate::syntax::{self, ExprKind, Reference, Step, StepKind};

/// The text for a reference's root and for how many of its steps. It gets parentheses where it needs them.
pub type Rule<'r> = dyn FnMut(Reference<'_>) -> Option<(String, usize)> + 'r;

/// `bound` holds the iterators of the `dynamic` blocks around the argument.
pub fn edits(value: Written<'_>, bound: &[&str], rule: &mut Rule<'_>) -> Vec<Edit> {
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
    visit(value, Slot::Whole, bound, rule, &mut found);
    let text = match &found[..] {
        [] => return Vec::new(),
        [(span, text)] if is_json && *span == value.expr.span => hcl::json_value(text),
        _ if is_json => hcl::json_value(&standalone(value.with(value.expr.unwrapped()), &found)),
        _ => replaced(value, &found),
    };
    vec![Edit::replace(value.expr.span, text)]
}

/// An expression as text that steps can follow.
pub fn as_base(written: Written<'_>) -> String {
    let written = written.with(written.expr.unwrapped());
    fitted(standalone(written, &[]), written.expr, Slot::Base)
}

/// An expression with the rule applied, as HCL that is whole by itself.
pub fn text(value: Written<'_>, bound: &[&str], rule: &mut Rule<'_>) -> String {
    let mut found = Vec::new();
    visit(value, Slot::Whole, bound, rule, &mut found);
    standalone(value, &found)
}

fn visit(written: Written<'_>, slot: Slot, bound: &[&str], rule: &mut Rule<'_>, found: &mut Replacements) {
    let inner = written.expr.unwrapped();
    let Some((root, steps)) = inner.as_reference() else {
        for (position, (child, names)) in written.expr.children().into_iter().enumerate() {
            visit(written.with(child), Slot::of_child(written.expr, position), &[bound, &names].concat(), rule, found);
        }
        return;
    };
    let start = if bound.contains(&root) { None } else { rule(Reference { expr: inner, root, steps }) };
    let Some((mut text, used)) = start else {
        for key in steps.iter().filter_map(Step::key) {
            visit(written.with(key), Slot::Whole, bound, rule, found);
        }
        return;
    };
    let parsed = syntax::parse_expression(&text);
    // A string needs neither the parentheses nor the `"${...}"` that were around the reference.
    if used == steps.len() && parsed.as_ref().is_some_and(|expr| expr.as_str().is_some()) {
        found.push((written.expr.span, text));
        return;
    }
    let is_wrapped = inner.span != written.expr.span;
    let slot = if used < steps.len() {
        Slot::Base
    } else if is_wrapped {
        Slot::Whole
    } else {
        slot
    };
    if let Some(parsed) = parsed {
        text = fitted(text, &parsed, slot);
    }
    for step in &steps[used..] {
        text += &step_text(written, step, bound, rule);
    }
    found.push((inner.span, text));
}

fn step_text(written: Written<'_>, step: &Step, bound: &[&str], rule: &mut Rule<'_>) -> String {
    match &step.kind {
        StepKind::Attribute(name) => format!(".{name}"),
        StepKind::AttributeSplat => ".*".into(),
        StepKind::FullSplat => "[*]".into(),
        StepKind::Index(_) if written.file.source[step.span].starts_with('.') => written.file.source[step.span].into(),
        StepKind::Index(key) => format!("[{}]", text(written.with(key), bound, rule)),
    }
}
