//! Values that differ only by their copy's key, as `"shop-dev-assets"` and `"shop-prod-assets"` do.

use crate::addr::Name;
use crate::config::Written;
use crate::edit::{self, Edit};
use crate::source::Span;
use crate::syntax::{Expr, ExprKind, Part};

/// The one expression with `each.key` that gives each of `values` under its key.
pub fn common(values: &[Written<'_>], keys: &[Name]) -> Option<String> {
    // The `dev` in "device" is a key only if nothing else will do.
    [true, false].into_iter().find_map(|is_whole_word| {
        let mut texts = values.iter().zip(keys).map(|(value, key)| with_each_key(*value, key, is_whole_word));
        let first = texts.next()??;
        texts.all(|text| text.as_ref() == Some(&first)).then_some(first)
    })
}

fn with_each_key(value: Written<'_>, key: &str, is_whole_word: bool) -> Option<String> {
    // Any other key is written with escapes, or could be part of one.
    if key.is_empty() || !key.chars().all(|it| it.is_alphanumeric() || "-_.".contains(it)) {
        return None;
    }
    let source = &value.file.source;
    let mut edits = Vec::new();
    let mut object_keys = Vec::new();
    value.expr.walk(&mut |expr| {
        if let ExprKind::Object(members) = &expr.kind {
            object_keys.extend(members.iter().map(|member| member.key.span));
        }
        if object_keys.contains(&expr.span) {
            return;
        }
        if expr.as_str() == Some(key) && source[expr.span].starts_with('"') {
            edits.push(Edit::replace(expr.span, "each.key"));
            return;
        }
        for span in literal_text(expr, &source[expr.span]) {
            for (offset, _) in source[span].match_indices(key) {
                let found = Span::new(span.start() + offset, span.start() + offset + key.len());
                let (before, after) = (&source.text[..found.start()], &source.text[found.end()..]);
                let is_in_word = before.ends_with(char::is_alphanumeric) || after.starts_with(char::is_alphanumeric);
                let is_escaped = before.ends_with(['$', '\\']);
                if !(is_escaped || (is_whole_word && is_in_word)) {
                    edits.push(Edit::replace(found, "${each.key}"));
                }
            }
        }
    });
    edit::splice(&source.text, value.expr.span, &edits).ok()
}

/// The stretches of a string, which is `written` so, that are neither its quotes nor an interpolation.
fn literal_text(expr: &Expr, written: &str) -> Vec<Span> {
    let parts = match &expr.kind {
        ExprKind::String(_) => &[][..],
        ExprKind::Template(parts) => parts,
        _ => return Vec::new(),
    };
    let inside = if written.starts_with('"') {
        Some((0, written.len() - 1))
    } else {
        written.find('\n').zip(written.rfind('\n'))
    };
    let Some((opening, closing)) = inside.filter(|(opening, closing)| opening < closing && !written.contains("\\u"))
    else {
        return Vec::new();
    };
    let mut start = expr.span.start() + opening + 1;
    let mut spans = Vec::new();
    for part in parts {
        match part {
            Part::Text(_) => {}
            Part::Interpolation(span, _) => {
                spans.push(Span::new(start, span.start()));
                start = span.end();
            }
            Part::If { .. } | Part::For { .. } => return Vec::new(),
        }
    }
    spans.push(Span::new(start, expr.span.start() + closing));
    spans
}
