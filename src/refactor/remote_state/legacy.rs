//! `map()`, `list()` and quoted variable types. Only punctuation is edited, so nested calls and comments stay.

use super::between;
use crate::config::{ConfigFile, Format};
use crate::edit::Edit;
use crate::source::Span;
use crate::syntax::{Call, Expr, ExprKind, TokenKind};

pub(super) fn edits(file: &ConfigFile) -> Vec<Edit> {
    let mut edits = Vec::new();
    for block in &file.document().body.blocks {
        let own_type =
            if matches!(block.kind.as_str(), "variable" | "output") { block.body.value("type") } else { None };
        if block.kind == "variable" && file.format == Format::Hcl {
            edits.extend(own_type.and_then(unquoted_type));
        }
        block.arguments(&mut Vec::new(), &mut |_, value, _| {
            // In a type, `map(string)` is no call.
            if own_type.is_none_or(|kind| !std::ptr::eq(kind, value)) {
                value.walk(&mut |expr| edits.extend(call(file, expr).into_iter().flatten()));
            }
        });
    }
    edits
}

/// Up to 0.14 a quoted `"map"` or `"list"` takes elements of any type.
fn unquoted_type(kind: &Expr) -> Option<Edit> {
    match kind.as_str()? {
        "string" => Some(Edit::replace(kind.span, "string")),
        collection @ ("map" | "list") => Some(Edit::replace(kind.span, format!("{collection}(any)"))),
        _ => None,
    }
}

fn call(file: &ConfigFile, expr: &Expr) -> Option<Vec<Edit>> {
    let ExprKind::Call(call) = &expr.kind else { return None };
    let text = file.source.text.get(expr.span.range()).filter(|text| text.starts_with(call.name.as_str()))?;
    let opening = Span::new(expr.span.start(), expr.span.start() + text.find('(')? + 1);
    let closing = Span::new(expr.span.end() - 1, expr.span.end());
    match (call.name.as_str(), &call.arguments[..]) {
        ("list", [.., last]) if call.expands => {
            let dots = last.span.end() + file.source.text[last.span.end()..].find("...")?;
            let dots = Span::new(dots, dots + 3);
            Some(match call.arguments.len() {
                1 => vec![Edit::replace(opening, "tolist("), Edit::delete(dots)],
                _ => vec![
                    Edit::replace(opening, "tolist(concat(["),
                    Edit::insert(last.span.start(), "], "),
                    Edit::replace(dots, ")"),
                ],
            })
        }
        ("list", _) => Some(vec![Edit::replace(opening, "tolist(["), Edit::replace(closing, "])")]),
        ("map", []) => Some(vec![Edit::replace(opening, "tomap({"), Edit::replace(closing, "})")]),
        ("map", [first, .., last]) if !call.expands && call.arguments.len().is_multiple_of(2) => {
            let pad = |is_tight: bool| if is_tight { " " } else { "" };
            let mut edits =
                vec![Edit::replace(opening, format!("tomap({{{}", pad(first.span.start() == opening.end())))];
            members(file, call, closing, &mut edits)?;
            edits.push(Edit::replace(closing, format!("{}}})", pad(last.span.end() == closing.start()))));
            Some(edits)
        }
        _ => None,
    }
}

/// Between braces a line break ends a member, which it does not between a call's parentheses.
fn members(file: &ConfigFile, call: &Call, closing: Span, edits: &mut Vec<Edit>) -> Option<()> {
    for (index, pair) in call.arguments.chunks(2).enumerate() {
        let [key, value] = pair else { return None };
        let gap = Span::new(key.span.end(), value.span.start());
        let is_computed = !matches!(key.kind, ExprKind::String(_) | ExprKind::Template(_) | ExprKind::Parens(_));
        let has_comment = between(file, gap, TokenKind::Comment).is_some();
        let is_open = matches!(value.kind, ExprKind::Binary(..) | ExprKind::Conditional(_) | ExprKind::Traversal(..));
        let wraps = has_comment || (is_open && file.source[value.span].contains('\n'));
        let equals = format!("{} = {}", if is_computed { ")" } else { "" }, if wraps { "(" } else { "" });
        edits.extend(is_computed.then(|| Edit::insert(key.span.start(), "(")));
        if has_comment {
            edits.push(Edit::insert(gap.start(), equals));
            edits.push(Edit::delete(between(file, gap, TokenKind::Comma)?));
        } else {
            edits.push(Edit::replace(gap, equals));
        }
        edits.extend(wraps.then(|| Edit::insert(value.span.end(), ")")));
        let next = call.arguments.get(2 * index + 2).map_or(closing.start(), |next| next.span.start());
        let comma = between(file, Span::new(value.span.end(), next), TokenKind::Comma);
        let starts_line = |comma: &Span| file.source.text[value.span.end()..comma.start()].contains('\n');
        edits.extend(comma.filter(starts_line).map(Edit::delete));
    }
    Some(())
}
