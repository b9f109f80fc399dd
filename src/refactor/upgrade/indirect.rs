//! Where an attribute may be read from a resource that was handed on whole, as in `var.db.id` or `for db in ... : db.id`.
//!
//! It follows the value through locals, variables and outputs, and takes any step of the right name for such a read.

use std::collections::BTreeSet;

use super::reads::Read;
use crate::config::Call;
use crate::model::{FolderId, Node, Referent, Role, Symbol, Use, references};
use crate::source::{Location, Span};
use crate::syntax::{Expr, ExprKind, Step};

/// `uses` are those of one resource of `node`'s module.
pub fn reads<'p>(node: Node<'p>, uses: &[Use<'p>], names: &[&str]) -> Vec<Location> {
    let is_whole = |found: &&Use<'_>| {
        let block = found.symbol.block_in(node.module());
        found.role == Role::Value && block.is_some_and(|block| Read::of(found, block).is_none())
    };
    let mut waiting: Vec<(Node<'p>, Use<'p>)> = uses.iter().filter(is_whole).map(|it| (node, it.clone())).collect();
    let mut seen = BTreeSet::new();
    let mut found = Vec::new();
    while let Some((node, carrier)) = waiting.pop().filter(|_| !names.is_empty()) {
        let arguments = arguments_reached(&carrier);
        for (_, value) in &arguments {
            found.extend(suspects(node, &carrier, value, names).into_iter().map(|span| carrier.file.at(span)));
        }
        for (folder, symbol, output) in handed_to(node, &carrier, &arguments) {
            if !seen.insert((folder, symbol.clone(), output.clone())) {
                continue;
            }
            let Some(user) = node.project.first_use(folder) else { continue };
            let call = user.module().call(symbol.name()).filter(|_| output.is_some());
            let may_read_it = |it: &Use<'_>| {
                let selected = call.and_then(|call| it.output(call)).and_then(Step::name);
                it.role == Role::Value && (selected.is_none() || selected == output.as_deref())
            };
            let users = references::to(node.project, folder, &symbol).into_iter().filter(may_read_it);
            waiting.extend(users.map(|it| (user, it)));
        }
    }
    found
}

/// The argument that the use is in. In a `for_each` it reaches the block's other arguments too.
fn arguments_reached<'p>(carrier: &Use<'p>) -> Vec<(&'p str, &'p Expr)> {
    let mut all = Vec::new();
    carrier.block.arguments(&mut Vec::new(), &mut |name, value, _| all.push((name, value)));
    all.retain(|(_, value)| carrier.argument == "for_each" || value.span.contains(carrier.span));
    all
}

/// Each with the output by which it gets there, if it is a call.
fn handed_to(
    node: Node<'_>,
    carrier: &Use<'_>,
    arguments: &[(&str, &Expr)],
) -> Vec<(FolderId, Symbol, Option<String>)> {
    let mut found = Vec::new();
    match carrier.owner() {
        Some(local @ Symbol::Local(_)) => found.push((node.folder_id(), local, None)),
        Some(Symbol::Output(name)) => {
            for (parent, call) in node.project.instances(node.folder_id()).filter_map(Node::caller) {
                found.push((parent.folder_id(), Symbol::Call(call.name.clone()), Some(name.to_string())));
            }
        }
        Some(Symbol::Call(name)) => {
            let Some((_, Some(child))) = node.call(&name) else { return found };
            let inputs = arguments.iter().filter(|(name, _)| Call::is_input(name));
            found.extend(inputs.map(|(name, _)| (child.folder_id(), Symbol::Variable((*name).into()), None)));
        }
        _ => {}
    }
    found
}

/// The steps and the `lookup` calls in `value` that select one of `names` from something other than a known block.
fn suspects(node: Node<'_>, carrier: &Use<'_>, value: &Expr, names: &[&str]) -> Vec<Span> {
    let mut found = Vec::new();
    value.walk(&mut |expr| {
        let steps = match (expr.as_reference().and_then(|(root, steps)| Referent::of(root, steps)), &expr.kind) {
            (Some((Referent::Symbol(symbol @ Symbol::Resource(_)), _)), _) if symbol.is_declared_in(node.module()) => {
                &[][..]
            }
            (Some((Referent::Symbol(Symbol::Resource(_)), _)) | None, ExprKind::Traversal(_, steps)) => steps,
            (Some((Referent::Symbol(_), _)), _) if expr.span != carrier.expr.span => &[],
            (Some((Referent::Symbol(Symbol::Call(name)), rest)), _) => {
                let output = node.module().call(&name).and_then(|call| references::output_step(call, rest));
                &rest[rest.iter().position(|step| Some(step) == output).map_or(0, |position| position + 1)..]
            }
            (Some((Referent::Own, _)), _) => &[],
            (Some((_, rest)), _) => rest,
            _ => &[],
        };
        let key = expr.as_call("lookup").and_then(|arguments| arguments.get(1)?.as_str());
        if steps.iter().filter_map(Step::name).chain(key).any(|name| names.contains(&name)) {
            found.push(expr.span);
        }
    });
    found
}
