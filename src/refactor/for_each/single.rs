//! One plain block becomes a `for_each` with one key.

use super::{Subject, readers};
use crate::config::Declared;
use crate::rewrite::expression::replace_value;
use crate::rewrite::{Job, Stop};
use crate::source::Span;
use crate::syntax::{self, Expr, ExprKind};

/// The arguments that the engine reads before it knows any instance.
const STATIC: [&str; 6] = ["source", "version", "provider", "providers", "depends_on", "ignore_changes"];

pub fn convert(job: &mut Job<'_>, subject: Subject<'_>, key: &str) -> Result<(), Stop> {
    let Subject { node, symbol, block } = subject;
    let quoted = syntax::quote(key);
    job.begin(format!("Give {symbol} a for_each, with the key {quoted}"), Vec::new(), Some(block.location()));
    job.moves.push((node.folder_id(), subject.relocation(None, symbol, key)));
    job.edit(|draft, step| {
        for part in block.parts() {
            let edits = literals(part, key).into_iter().map(|span| replace_value(&part.file, span, "each.key"));
            draft.edit(step, &part.file, edits);
        }
        readers::of_single(draft, step, node.folder_id(), &[(symbol, key)].into(), symbol);
        Ok(())
    })?;
    job.edit(|draft, step| {
        let edited = Subject::find(draft.project, node.folder_id(), symbol)?;
        draft.add_for_each(step, edited.block.base(), &format!("toset([{quoted}])"));
        Ok(())
    })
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
