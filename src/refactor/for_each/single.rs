//! One plain block becomes a `for_each` with one key.

use crate::config::Declared;
use crate::edit::Edit;
use crate::rewrite::expression::replace_value;
use crate::source::Span;
use crate::syntax::{Expr, ExprKind};

/// The arguments that the engine reads before it knows any instance.
const STATIC: [&str; 6] = ["source", "version", "provider", "providers", "depends_on", "ignore_changes"];

/// `each.key` in place of the key, wherever the block has that as a literal.
pub fn own_edits(block: &Declared, key: &str) -> Vec<Edit> {
    literals(block, key).into_iter().map(|span| replace_value(&block.file, span, "each.key")).collect()
}

/// Each argument, and each member of an object or a list that is written out, that is exactly `key`.
fn literals(block: &Declared, key: &str) -> Vec<Span> {
    let mut found = Vec::new();
    let mut values = Vec::new();
    values.extend(block.body.attributes.iter().filter(|it| !STATIC.contains(&it.name.as_str())).map(|it| &it.value));
    for nested in block.body.blocks.iter().filter(|nested| nested.kind != "lifecycle") {
        nested.arguments(&mut Vec::new(), &mut |name, value, _| {
            if !matches!(name, "when" | "on_failure" | "labels") {
                values.push(value);
            }
        });
    }
    while let Some(Expr { span, kind }) = values.pop() {
        match kind {
            ExprKind::String(text) if text == key => found.push(*span),
            ExprKind::Object(members) => values.extend(members.iter().map(|member| &member.value)),
            ExprKind::Tuple(items) => values.extend(items),
            _ => {}
        }
    }
    found
}
