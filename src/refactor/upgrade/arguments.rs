//! Renames an argument, rewrites its value, or drops it. Entries of `ignore_changes` follow.

use super::rule::{Obstacle, Subject};
use super::values::Texts;
use crate::catalogue::rules::{Argument, Change};
use crate::config::{Declared, Format, Merged};
use crate::edit::Edit;
use crate::model::Node;
use crate::rewrite::draft::{Draft, Entries, StepId, hcl};
use crate::rewrite::expression::respell;
use crate::rewrite::expression::{Expression, Inference, replace_value};
use crate::source::{Location, Span};
use crate::syntax::{self, Attribute, Body, Expr, ExprKind};

/// The bodies in `body` that hold the last name of `path`.
pub fn bodies<'b>(body: &'b Body, path: &[&str]) -> Vec<&'b Body> {
    let [kind, _, ..] = path else { return vec![body] };
    let mut found = Vec::new();
    for block in body.blocks.iter().filter(|block| block.yields() == *kind) {
        found.extend(bodies(&block.content().body, &path[1..]));
    }
    found
}

fn split(argument: &Argument) -> (Vec<&str>, &str) {
    (argument.from.split('.').collect(), argument.from.rsplit('.').next().unwrap_or_default())
}

/// Each with the body that it is in.
fn written<'b>(part: &'b Declared, argument: &Argument) -> Vec<(&'b Body, &'b Attribute)> {
    let (path, name) = split(argument);
    bodies(&part.body, &path).into_iter().filter_map(|body| Some((body, body.attribute(name)?))).collect()
}

pub fn ignored_entries(body: &Body) -> Vec<&Expr> {
    let lists = body.blocks_of("lifecycle").filter_map(|lifecycle| lifecycle.body.value("ignore_changes"));
    lists.filter(|list| matches!(list.kind, ExprKind::Tuple(_))).flat_map(Expr::children).map(|(it, _)| it).collect()
}

/// The names in an entry of `ignore_changes`, each with the text up to it. Older files quote the whole entry.
fn names_of_entry(entry: &Expr) -> Vec<(String, Span)> {
    let unquoted = entry.unquoted();
    let Some((root, steps)) = unquoted.as_reference() else { return Vec::new() };
    let start = entry.span.start();
    let up_to = |end: usize| if entry.as_str().is_some() { entry.span } else { Span::new(start, end) };
    let mut names = vec![(root.to_owned(), up_to(steps.first().map_or(entry.span.end(), |step| step.span.start())))];
    let attributes = steps.iter().filter(|step| step.key().is_none());
    names.extend(attributes.filter_map(|step| Some((step.name()?.to_owned(), up_to(step.span.end())))));
    names
}

/// Each entry that starts with the argument, and the text up to its name.
fn ignored<'b>(part: &'b Declared, argument: &Argument) -> Vec<(&'b Expr, Span)> {
    let (path, _) = split(argument);
    let starts_with_it = |entry: &'b Expr| {
        let names = names_of_entry(entry);
        let start = names.get(..path.len())?;
        start.iter().map(|(name, _)| name).eq(&path).then(|| (entry, start[path.len() - 1].1))
    };
    ignored_entries(&part.body).into_iter().filter_map(starts_with_it).collect()
}

/// In JSON a nested block is a value like any other, so an argument inside one shows only by its name.
fn inside_json(part: &Declared, argument: &Argument) -> Option<Span> {
    let (path, name) = split(argument);
    let outer = part.body.attribute(path[0]).filter(|_| path.len() > 1 && part.file.format == Format::Json)?;
    part.file.source[outer.value.span].contains(&format!("\"{name}\"")).then_some(outer.name_span)
}

pub fn places(block: &Merged, change: &Change) -> Vec<Location> {
    let mut found = Vec::new();
    for (part, argument) in block.parts().iter().flat_map(|part| change.arguments.iter().map(move |it| (part, it))) {
        let names = written(part, argument).into_iter().map(|(_, attribute)| attribute.name_span);
        let entries = ignored(part, argument).into_iter().map(|(entry, _)| entry.span);
        found.extend(names.chain(entries).chain(inside_json(part, argument)).map(|span| part.file.at(span)));
    }
    found
}

pub fn obstacle(block: &Merged, change: &Change) -> Option<Obstacle> {
    for (part, argument) in block.parts().iter().flat_map(|part| change.arguments.iter().map(move |it| (part, it))) {
        if let Some(span) = inside_json(part, argument) {
            return Some((part.file.at(span), "this nested block is written in JSON".into()));
        }
        for (body, attribute) in written(part, argument) {
            let at = part.file.at(attribute.name_span);
            let Some(to) = &argument.to else { continue };
            if body.attribute(to).is_some() || (!argument.from.contains('.') && block.value(to).is_some()) {
                return Some((at, format!("it sets {to} too")));
            }
            if argument.block && block.sole_hcl_block().is_none() {
                return Some((at, "it is written in JSON, or overridden".into()));
            }
        }
    }
    None
}

pub fn edit(draft: &mut Draft<'_>, step: StepId, node: Node<'_>, subjects: &[Subject]) {
    let facts = Inference::new(node);
    for subject in subjects {
        let Some(block) = subject.block_in(node) else { continue };
        for part in block.parts() {
            let mut dropped = Vec::new();
            for argument in &subject.change.arguments {
                for (_, attribute) in written(part, argument) {
                    match edits(part, attribute, argument, &facts, block.parts().len() > 1) {
                        Some(edits) => draft.edit(step, &part.file, edits),
                        None => dropped.push(attribute.span()),
                    }
                }
            }
            draft.remove_uncommented(step, &part.file, dropped);
            edit_ignored(draft, step, part, subject.change);
        }
    }
}

/// `None` if the argument goes. A null stays where it may be hiding the value of another file.
fn edits(
    part: &Declared,
    attribute: &Attribute,
    argument: &Argument,
    facts: &Inference<'_>,
    is_merged: bool,
) -> Option<Vec<Edit>> {
    let to = argument.to.as_deref()?;
    let texts = Texts { file: &part.file, renames: &[] };
    let rename = respell(&part.file.source, attribute.name_span, &attribute.name, to);
    let value = match &argument.value {
        _ if argument.strings => texts.as_strings(&attribute.value, "null", facts),
        Some(template) => texts.filled(template, &attribute.value, facts),
        None => return Some(vec![rename]),
    };
    if argument.block {
        let object = Expression::read(&value)?;
        let ExprKind::Object(members) = &object.tree.kind else { return None };
        let line =
            |it: &syntax::Member| format!("{} = {}\n", it.key.as_str().unwrap_or_default(), object.part(&it.value));
        let text = format!("{to} {{\n{}}}", String::from_iter(members.iter().map(line)));
        // A block on one line can hold no other.
        if !part.file.source[part.braces].contains('\n') {
            let opened = hcl::nested(&part.file.source, part.span.start(), &format!("{{\n{text}\n}}"));
            return Some(vec![Edit::replace(part.braces, opened)]);
        }
        let text = hcl::nested(&part.file.source, attribute.name_span.start(), &text);
        return Some(vec![Edit::replace(attribute.span(), text)]);
    }
    (value != "null" || is_merged).then(|| vec![rename, replace_value(&part.file, attribute.value.span, &value)])
}

fn edit_ignored(draft: &mut Draft<'_>, step: StepId, part: &Declared, change: &Change) {
    let mut dropped = Vec::new();
    for argument in &change.arguments {
        for (entry, name) in ignored(part, argument) {
            match &argument.to {
                Some(to) => draft.edit(step, &part.file, [respell(&part.file.source, name, split(argument).1, to)]),
                None => dropped.push(entry.span),
            }
        }
    }
    let entries = ignored_entries(&part.body).into_iter().map(|entry| (entry.span, dropped.contains(&entry.span)));
    draft.remove_entries(step, &part.file, &Entries::new(entries));
}
