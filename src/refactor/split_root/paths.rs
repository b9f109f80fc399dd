//! Paths that would change when the engine runs one folder further down.

use std::collections::BTreeSet;

use super::blockers::cannot_split;
use super::history;
use crate::config::functions;
use crate::diagnostic::Diagnostic;
use crate::model::references::definition;
use crate::model::{Node, NodeId};
use crate::refactor::to_root::is_relative;
use crate::source::Span;
use crate::syntax::{Block, Expr, ExprKind, Part, Reference};

pub(super) fn blockers(top: Node<'_>) -> Vec<Diagnostic> {
    // An example that shows no sign of a deployment has no objects that a new spelling of a path could replace.
    let has_variables = top.folder().others.iter().any(|name| name.contains(".tfvars"));
    let is_deployed = history::may_have_state(top) || top.module().backend().is_some() || has_variables;
    let mut found = Vec::new();
    for node in top.all() {
        for file in node.module().files() {
            for block in &file.document().body.blocks {
                found.extend(misled(node, block).into_iter().map(|span| {
                    cannot_split(top, "a path would lead somewhere else")
                        .label(file.at(span), "this starts at the folder where the engine runs")
                        .why("The engine would run in standalone/, so it would name another file.")
                        .next("Start it with `${path.module}/`, or make it absolute; then plan again.")
                }));
                if is_deployed
                    && block.kind == "resource"
                    && let Some(span) = respelled(node, block)
                {
                    let blocker = cannot_split(top, "a resource argument holds a path that would change")
                        .label(file.at(span), "this has the text of path.module in it")
                        .why("path.module is relative to the root, so the engine would update or replace the resource.")
                        .next("Use the file's content or `abspath(path.module)` here, apply that, then plan again.");
                    found.push(blocker);
                }
            }
        }
    }
    found
}

/// What starts at the working folder: `path.root`, `path.cwd` and relative paths.
fn misled(node: Node<'_>, block: &Block) -> Vec<Span> {
    if matches!(block.kind.as_str(), "terraform" | "moved" | "removed") {
        return Vec::new();
    }
    let mut has_own_folder = false;
    block.arguments(&mut Vec::new(), &mut |name, _, _| has_own_folder |= name == "working_dir");
    let mut found = Vec::new();
    block.arguments(&mut Vec::new(), &mut |name, value, _| {
        let is_no_local_path = matches!(name, "description" | "error_message" | "inline" | "destination")
            || (block.kind == "module" && name == "source");
        if is_no_local_path {
            return;
        }
        let references = value.references();
        let rooted = references.iter().filter(|it| it.is("path", "root") || it.is("path", "cwd"));
        found.extend(rooted.map(|reference| reference.expr.span));
        found.extend(relative_reads(node, value));
        if !(is_command(name) && has_own_folder) {
            found.extend(relative_literals(node, block, name, value));
        }
    });
    found.dedup();
    found
}

fn is_command(argument: &str) -> bool {
    matches!(argument, "command" | "program")
}

/// The relative paths that `value` gives to functions such as `file`.
fn relative_reads(node: Node<'_>, value: &Expr) -> Vec<Span> {
    let mut found = Vec::new();
    value.walk(&mut |expr| {
        if let ExprKind::Call(call) = &expr.kind
            && functions::reads_path(&call.name)
            && let Some(path) = call.arguments.first()
            && start(node, path, 0).is_some_and(is_relative)
        {
            found.push(path.span);
        }
    });
    found
}

/// The strings in the argument `name` that look like relative paths. In a command, any word can be one.
fn relative_literals(node: Node<'_>, block: &Block, name: &str, value: &Expr) -> Vec<Span> {
    let names_a_file =
        is_command(name) || ["file", "path", "dir", "source", "chart", "script"].iter().any(|word| name.contains(word));
    let writes_a_file =
        matches!(name, "filename" | "output_path") && block.kind != "module" && block.body.value(name).is_some();
    let is_relative_path = |word: &str| {
        let is_dotted = word.starts_with("./") || word.starts_with("../");
        let exists = word.contains(['.', '/']) && node.top().folder().has(word.split('/').next().unwrap_or(word));
        is_dotted || (writes_a_file && is_relative(word)) || (names_a_file && exists)
    };
    let words = if is_command(name) { usize::MAX } else { 1 };
    let mut found = Vec::new();
    for literal in literals(value) {
        if start(node, literal, 0).unwrap_or_default().split_whitespace().take(words).any(is_relative_path) {
            found.push(literal.span);
        }
    }
    found
}

/// The strings that are a value, or elements of it, as they stand.
fn literals(value: &Expr) -> Vec<&Expr> {
    match &value.unwrapped().kind {
        ExprKind::String(_) => vec![value],
        ExprKind::Template(parts) if matches!(parts.first(), Some(Part::Text(_))) => vec![value],
        ExprKind::Tuple(items) => items.iter().flat_map(literals).collect(),
        ExprKind::Object(members) => members.iter().flat_map(|member| literals(&member.value)).collect(),
        ExprKind::Conditional(operands) => operands[1..].iter().flat_map(literals).collect(),
        _ => Vec::new(),
    }
}

/// The literal text that a string starts with, as far as locals, arguments and defaults show.
fn start<'p>(node: Node<'p>, expr: &'p Expr, depth: usize) -> Option<&'p str> {
    match &expr.unwrapped().kind {
        _ if depth > 64 => None,
        ExprKind::String(text) => Some(text.as_str()).filter(|text| !text.is_empty()),
        ExprKind::Template(parts) => match parts.first()? {
            Part::Text(text) => Some(text),
            Part::Interpolation(_, inner) => start(node, inner, depth + 1),
            _ => None,
        },
        _ => {
            let (root, steps) = expr.unwrapped().as_reference().filter(|(_, steps)| steps.len() == 1)?;
            let (node, definition) = definition(node, Reference { expr, root, steps })?;
            start(node, definition.expr, depth + 1)
        }
    }
}

/// The first stored argument of a resource that has the text of `path.module` in it.
fn respelled(node: Node<'_>, block: &Block) -> Option<Span> {
    let mut values = block.body.attributes.iter().map(|attribute| &attribute.value);
    let own = values.find(|value| holds_path(node, value, &mut BTreeSet::new())).map(|value| value.span);
    let is_stored = |nested: &&Block| !matches!(nested.kind.as_str(), "provisioner" | "connection" | "lifecycle");
    own.or_else(|| block.body.blocks.iter().filter(is_stored).find_map(|nested| respelled(node, nested)))
}

fn holds_path(node: Node<'_>, expr: &Expr, seen: &mut BTreeSet<(NodeId, String)>) -> bool {
    if let Some((root, steps)) = expr.as_reference() {
        let reference = Reference { expr, root, steps };
        let names: Vec<&str> = [root].into_iter().chain(steps.iter().filter_map(|step| step.name())).collect();
        // The bound also keeps an endless chain of locals off the stack.
        if reference.is("path", "module") || seen.len() > 2000 {
            return true;
        }
        if !seen.insert((node.id(), names.join("."))) {
            return false;
        }
        // A data source gives back its own arguments, as `archive_file` does its `output_path`.
        if let ["data", kind, name, attribute, ..] = names[..] {
            return node.module().files().filter(|file| file.mentions("path.") && file.mentions(kind)).any(|file| {
                let document = file.document();
                let block = document.body.blocks_of("data").find(|it| it.label(0) == kind && it.label(1) == name);
                block.and_then(|block| block.body.value(attribute)).is_some_and(|value| holds_path(node, value, seen))
            });
        }
        return definition(node, reference).is_some_and(|(node, value)| holds_path(node, value.expr, seen));
    }
    let is_read = matches!(&expr.kind, ExprKind::Call(call) if functions::reads_path(&call.name));
    expr.children().into_iter().skip(usize::from(is_read)).any(|(child, _)| holds_path(node, child, seen))
}
