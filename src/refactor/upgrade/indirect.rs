//! Where an attribute may be read from a resource that was handed on whole, as in `var.db.id` or `for db in ... : db.id`.
//!
//! It follows the value through locals, variables and outputs, and takes any step of the right name for such a read.

use std::collections::BTreeSet;

use super::reads::Read;
use crate::catalogue::KnownType;
use crate::config::Call;
use crate::model::{FolderId, Node, Referent, Role, Symbol, Use, references};
use crate::source::{Location, Span};
use crate::syntax::{Expr, ExprKind, Step};

/// Functions whose result depends on every attribute of an object, or that hand it to a template.
const TAKE_ALL: &[&str] = &["format", "formatlist", "jsonencode", "templatefile", "templatestring", "yamlencode"];

/// `uses` are those of one resource of `node`'s module.
pub fn reads<'p>(node: Node<'p>, uses: &[Use<'p>], names: &[&str]) -> Vec<Location> {
    let mut found = Vec::new();
    if !names.is_empty() {
        follow(node, uses, &mut |node, carrier, value| {
            found.extend(suspects(node, carrier, value, names).into_iter().map(|span| carrier.file.at(span)));
        });
    }
    found
}

/// Where the whole object, with whatever attributes it has, may become part of a text or of a resource's argument.
pub fn taken_whole<'p>(node: Node<'p>, uses: &[Use<'p>], known: KnownType) -> Vec<Location> {
    let is_attribute = |name: &str| known.releases().any(|it| it.schema().fields.contains_key(name));
    let mut found = Vec::new();
    follow(node, uses, &mut |_, carrier, value| {
        let is_argument =
            matches!(carrier.owner(), Some(Symbol::Resource(_))) && !matches!(carrier.argument, "count" | "for_each");
        if !carrier.rest.iter().filter_map(Step::name).any(is_attribute)
            && is_taken_whole(value, carrier.expr, is_argument)
        {
            found.push(carrier.location());
        }
    });
    found
}

/// `is_taken` says whether all of `outer` is.
fn is_taken_whole(outer: &Expr, object: &Expr, is_taken: bool) -> bool {
    let children_are_taken = match &outer.kind {
        _ if outer.span == object.span => return is_taken,
        ExprKind::Call(call) if matches!(call.name.as_str(), "length" | "keys" | "can" | "lookup") => false,
        ExprKind::Call(call) => is_taken || TAKE_ALL.contains(&call.name.as_str()),
        ExprKind::For(_) | ExprKind::Traversal(..) | ExprKind::Binary(..) => false,
        _ => is_taken,
    };
    outer
        .children()
        .into_iter()
        .any(|(child, _)| child.span.contains(object.span) && is_taken_whole(child, object, children_are_taken))
}

/// Calls `visit` for each use that may carry the object, with each argument that it reaches.
fn follow<'p>(node: Node<'p>, uses: &[Use<'p>], visit: &mut dyn FnMut(Node<'p>, &Use<'p>, &'p Expr)) {
    let is_whole = |found: &&Use<'_>| {
        let block = found.symbol.block_in(node.module());
        found.role == Role::Value && block.is_some_and(|block| Read::of(found, block).is_none())
    };
    let mut waiting: Vec<(Node<'p>, Use<'p>)> = uses.iter().filter(is_whole).map(|it| (node, it.clone())).collect();
    let mut seen = BTreeSet::new();
    while let Some((node, carrier)) = waiting.pop() {
        let arguments = arguments_reached(&carrier);
        for (_, value) in &arguments {
            visit(node, &carrier, value);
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
