//! Gives one instance of a `for_each` another key, where the keys are written out.

use std::collections::{BTreeMap, BTreeSet};

use super::Pair;
use crate::addr::{InstanceKey, Relocation};
use crate::config::{Merged, Module, Written};
use crate::diagnostic::{Code, Diagnostic};
use crate::edit::Edit;
use crate::eval::concrete;
use crate::model::locator::Locator;
use crate::model::{FolderId, Node, Project, Referent, Role, Symbol, references};
use crate::refactor::lookup;
use crate::rewrite::draft::{Draft, StepId};
use crate::rewrite::expression::escaped_for;
use crate::rewrite::{Job, Stop};
use crate::syntax::{self, ExprKind};

/// How many locals and functions a key is looked for through.
const MAX_DEPTH: usize = 32;

/// The instances of `block` whose keys the files fix.
pub fn instances(start: Node<'_>, block: &Locator) -> Vec<Locator> {
    let Some(node) = start.find(&block.module.path()) else { return Vec::new() };
    let known = block.symbol.block_in(node.module()).and_then(|merged| merged.value("for_each"));
    let known = known.and_then(|collection| concrete::Instances::of_for_each(&concrete::value(node, collection.expr)));
    let keys = known.into_iter().flat_map(|instances| instances.keys);
    keys.map(|key| Locator { key: Some(key), ..block.clone() }).collect()
}

pub fn exists(start: Node<'_>, instance: &Locator) -> bool {
    instances(start, instance).contains(instance)
}

pub(super) fn rename(job: &mut Job<'_>, folder: FolderId, pairs: &[Pair]) -> Result<(), Stop> {
    let project = job.project();
    let node = lookup::start(&project, folder)?;
    let mut renames = Vec::new();
    let mut known: BTreeSet<_> = job.moves.iter().cloned().collect();
    let mut followers = BTreeMap::new();
    for pair in pairs {
        let (old, new) = keys(pair)?;
        let symbol = &pair.from.symbol;
        let written = find(node, &pair.from)?;
        if let Ok(other) = find(node, &pair.to) {
            return Err(super::taken(&pair.to.to_string()).at(other.location()).into());
        }
        for symbol in with_followers(&project, folder, symbol, written) {
            let Some(block) = symbol.address() else { continue };
            let instance = |key| block.clone().with_last_key(Some(InstanceKey::string(key)));
            let relocation = (folder, Relocation { from: instance(old), to: instance(new) });
            if known.insert(relocation.clone()) {
                job.moves.push(relocation);
                renames.push((written, new));
                followers.insert((symbol, old), new);
            }
        }
    }
    job.edit(|draft, step| {
        for (written, new) in renames {
            draft.edit(step, written.file, [Edit::replace(written.expr.span, key_like(written, new))]);
        }
        selections(draft, step, folder, &followers);
        Ok(())
    })
}

fn keys(pair: &Pair) -> Result<(&str, &str), Stop> {
    let names = [&pair.from, &pair.to].map(|end| end.key.as_ref().and_then(InstanceKey::as_name));
    names[0].zip(names[1]).ok_or_else(|| Stop::Usage("only a key of a for_each, in quotes, can be renamed".into()))
}

/// Where the key of `instance`, which `node` declares, is written.
pub fn find<'p>(node: Node<'p>, instance: &Locator) -> Result<Written<'p>, Stop> {
    let module = node.module();
    let Some(collection) = instance.symbol.block_in(module).and_then(|block| block.value("for_each")) else {
        return Err(Stop::Usage(format!("{} has no for_each", instance.symbol)));
    };
    let mut keys = Vec::new();
    let is_complete = written_keys(module, collection, 0, &mut keys);
    let wanted = instance.key.as_ref().and_then(InstanceKey::as_name);
    match keys.iter().find(|key| wanted.is_some() && key.expr.as_str() == wanted) {
        Some(written) => Ok(*written),
        None if is_complete => {
            let named = |key| Locator { key: Some(InstanceKey::string(key)), ..instance.clone() }.to_string();
            let names = keys.iter().filter_map(|key| key.expr.as_str()).map(named);
            Err(lookup::not_among(node, &instance.to_string(), names))
        }
        None => {
            let blocker = Diagnostic::new(Code::CannotMove, format!("the key of {instance} is not written out"))
                .at(collection.location())
                .why("It comes from a variable or is computed, so there is no one place to change it.")
                .next("Write the keys in the for_each or in a local, then run this again.");
            Err(blocker.into())
        }
    }
}

/// Takes `key` out of its list, or out of its map with its value.
pub fn remove(draft: &mut Draft<'_>, step: StepId, key: Written<'_>) {
    let mut item = key.expr.span;
    key.file.document().body.walk(&mut |expr| {
        let ExprKind::Object(members) = &expr.kind else { return };
        if let Some(member) = members.iter().find(|member| member.key.span == key.expr.span) {
            item = member.span();
        }
    });
    draft.remove_commented(step, key.file, item);
}

/// Collects the keys of a map or a set. Returns whether those are all.
fn written_keys<'p>(module: &'p Module, collection: Written<'p>, depth: usize, keys: &mut Vec<Written<'p>>) -> bool {
    let expr = collection.expr.unwrapped();
    let parts: Vec<Written<'p>> = match &expr.kind {
        _ if depth > MAX_DEPTH => return false,
        ExprKind::Object(members) => {
            keys.extend(members.iter().map(|member| collection.with(&member.key)));
            return members.iter().all(|member| member.key.as_str().is_some());
        }
        ExprKind::Tuple(items) => {
            keys.extend(items.iter().map(|item| collection.with(item)));
            return items.iter().all(|item| item.as_str().is_some());
        }
        ExprKind::Call(call) if matches!(call.name.as_str(), "toset" | "tomap" | "merge" | "concat" | "keys") => {
            call.arguments.iter().map(|argument| collection.with(argument)).collect()
        }
        _ => match expr.as_reference().and_then(|(root, steps)| Referent::of(root, steps)) {
            Some((Referent::Symbol(Symbol::Local(name)), [])) => Vec::from_iter(module.local(&name)),
            Some((Referent::Symbol(symbol), [])) => {
                Vec::from_iter(symbol.block_in(module).and_then(|block| block.value("for_each")))
            }
            _ => return false,
        },
    };
    let mut is_complete = !parts.is_empty();
    for part in parts {
        is_complete &= written_keys(module, part, depth + 1, keys);
    }
    is_complete
}

/// `symbol`, and the other blocks that get their keys from the same text.
fn with_followers(project: &Project, folder: FolderId, symbol: &Symbol, key: Written<'_>) -> Vec<Symbol> {
    let module = &project.folder(folder).module;
    let has_key = |block: &Merged| {
        let mut keys = Vec::new();
        if let Some(collection) = block.value("for_each") {
            written_keys(module, collection, 0, &mut keys);
        }
        keys.iter().any(|other| std::ptr::eq(other.expr, key.expr))
    };
    let mut all = Symbol::all_in(module);
    all.retain(|other| other == symbol || (other.address().is_some() && other.block_in(module).is_some_and(has_key)));
    all
}

/// `key` in the form that `written` has.
fn key_like(written: Written<'_>, key: &str) -> String {
    let text = written.text();
    if text.starts_with('\\') {
        // It is a string of an expression, which is inside a JSON string.
        escaped_for(written.file.format, &syntax::quote(key))
    } else if text.starts_with('"') {
        syntax::quote(key)
    } else {
        syntax::member_name(key)
    }
}

/// `a.b["old"]` and `a.b.old`, wherever they are read. `new_keys` is by the block and the old key.
fn selections(draft: &mut Draft<'_>, step: StepId, folder: FolderId, new_keys: &BTreeMap<(Symbol, &str), &str>) {
    for found in references::with_tests(draft.project, folder) {
        let Some(first) = found.rest.first() else { continue };
        let Some(&new) = first.name().and_then(|old| new_keys.get(&(found.symbol.clone(), old))) else { continue };
        let edit = match first.key() {
            _ if matches!(found.role, Role::Past | Role::Target) => continue,
            Some(key) => Edit::replace(key.span, key_like(Written { file: found.file, expr: key }, new)),
            None if syntax::is_identifier(new) => Edit::replace(first.span, format!(".{new}")),
            None => Edit::replace(first.span, InstanceKey::string(new).to_string()),
        };
        draft.edit(step, found.file, [edit]);
    }
}
