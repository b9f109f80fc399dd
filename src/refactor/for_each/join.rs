//! Blocks become more instances of a block that has a `for_each` already, with its keys written out.
//!
//! The new entry has what each block writes where the other reads `each.value`. The prover confirms that this is enough.

use std::collections::BTreeMap;

use super::{Subject, copies, readers};
use crate::addr::Name;
use crate::config::{Format, Module, Written};
use crate::diagnostic::count;
use crate::model::{Referent, Symbol};
use crate::rewrite::draft::hcl;
use crate::rewrite::{Job, Stop};
use crate::syntax::{self, Block, Expr, ExprKind};

/// How many locals the keys are looked for through.
const MAX_DEPTH: usize = 32;

pub fn join(job: &mut Job<'_>, blocks: &[Subject<'_>], target: Subject<'_>, keys: &[Name]) -> Result<(), Stop> {
    let folder = target.node.folder_id();
    let collection = target.block.value("for_each").and_then(|it| written_out(target.node.module(), it));
    let Some(collection) = collection.filter(|it| it.file.format == Format::Hcl) else {
        let blocker = target
            .blocker("does not have its keys written out")
            .why("They come from a variable or are computed, so there is no one place for another key.")
            .next("Write the keys in the for_each or in a local, then run this again.");
        return Err(blocker.into());
    };
    let (source, span) = (&collection.file.source, collection.expr.span);
    let has_room_for_comments = matches!(collection.expr.kind, ExprKind::Object(_)) && source[span].contains('\n');
    let (taken, edits) = match &collection.expr.kind {
        ExprKind::Object(members) => {
            let entry = |(block, key): (&Subject<'_>, &Name)| {
                let value = value_for(*block, target);
                let mut comments = copies::comments(block.block.base());
                comments.retain(|comment| has_room_for_comments && !value.contains(comment.trim_end()));
                format!("{}{} = {value}", comments.concat(), syntax::member_name(key))
            };
            let entries: Vec<String> = blocks.iter().zip(keys).map(entry).collect();
            let edits = hcl::add_members(source, span, members.last().map(|last| last.span()), &entries);
            (members.iter().map(|member| &member.key).collect(), edits)
        }
        ExprKind::Tuple(elements) => {
            let quoted: Vec<String> = keys.iter().map(|key| syntax::quote(key)).collect();
            let edit = hcl::add_elements(source, span, elements.last().map(|last| last.span), &quoted);
            (elements.iter().collect(), vec![edit])
        }
        _ => (Vec::new(), Vec::new()),
    };
    if let Some(key) = taken.iter().filter_map(|it: &&Expr| it.as_str()).find(|it| keys.iter().any(|key| key == it)) {
        return Err(Stop::Usage(format!(
            "{} has the key {} already; give another with --keys",
            target.symbol,
            syntax::quote(key)
        )));
    }

    let details = blocks.iter().map(|block| block.symbol.to_string()).collect();
    let title = format!("Add {} to the for_each of {}", count(blocks.len(), "block"), target.symbol);
    job.begin(title, details, Some(target.block.location()));
    job.edit(|draft, step| {
        draft.edit(step, collection.file, edits);
        if !has_room_for_comments {
            let comments = blocks.iter().flat_map(|block| copies::comments(block.block.base()));
            let comments: Vec<String> = comments.map(|comment| comment.trim_end().to_owned()).collect();
            let kept = target.block.base();
            draft.edit(step, &kept.file, hcl::add_comments(&kept.file.source, kept.span, &comments));
        }
        for block in blocks.iter().map(|block| block.block.base()) {
            draft.remove_block(step, &block.file, block.span);
        }
        Ok(())
    })?;
    for (block, key) in blocks.iter().zip(keys) {
        job.moves.push((folder, block.relocation(None, target.symbol, key)));
    }
    job.edit(|draft, step| {
        let keys = blocks.iter().zip(keys).map(|(block, key)| (block.symbol, key.as_str()));
        readers::of_single(draft, step, folder, &keys.collect(), target.symbol);
        Ok(())
    })
}

/// The list or the map behind `toset`, `tomap` and locals.
fn written_out<'p>(module: &'p Module, mut collection: Written<'p>) -> Option<Written<'p>> {
    for _ in 0..MAX_DEPTH {
        let expr = collection.expr.unwrapped();
        collection = match (&expr.kind, expr.as_reference().and_then(|(root, steps)| Referent::of(root, steps))) {
            (ExprKind::Object(_) | ExprKind::Tuple(_), _) => return Some(collection.with(expr)),
            (ExprKind::Call(call), _) if matches!(call.name.as_str(), "toset" | "tomap") => {
                collection.with(call.arguments.first()?)
            }
            (_, Some((Referent::Symbol(Symbol::Local(name)), []))) => module.local(&name)?,
            _ => return None,
        };
    }
    None
}

/// What `block` has for `each.value`, under the empty name, and for each of its attributes.
type Found<'a> = BTreeMap<&'a str, &'a Expr>;

fn value_for(block: Subject<'_>, target: Subject<'_>) -> String {
    let (own, mut found) = (block.block.base(), Found::new());
    match_blocks(target.block.base(), own, &mut found);
    let text = |expr: &Expr| own.written(expr).text().to_owned();
    if let Some(whole) = found.get("") {
        return text(whole);
    }
    // An attribute that the block does not set is null. They are in the order in which the target reads them.
    let mut names: Vec<&str> = Vec::new();
    target.block.base().body.walk(&mut |expr| names.extend(attribute_of_each(expr).filter(|it| !names.contains(it))));
    let line = |name: &&str| format!("{name} = {}\n", found.get(name).map_or("null".to_owned(), |it| text(it)));
    if names.is_empty() { "{}".to_owned() } else { format!("{{\n{}}}", names.iter().map(line).collect::<String>()) }
}

/// `NAME` of `each.value.NAME`, and the empty name for `each.value`.
fn attribute_of_each(expr: &Expr) -> Option<&str> {
    match expr.as_reference()? {
        ("each", [value]) if value.name() == Some("value") => Some(""),
        ("each", [value, attribute]) if value.name() == Some("value") => attribute.name(),
        _ => None,
    }
}

fn match_blocks<'a>(pattern: &'a Block, own: &'a Block, found: &mut Found<'a>) {
    for attribute in &pattern.body.attributes {
        if let Some(value) = own.body.value(&attribute.name) {
            match_values(&attribute.value, value, found);
        }
    }
    for (position, nested) in pattern.body.blocks.iter().enumerate() {
        let earlier = pattern.body.blocks[..position].iter().filter(|it| it.kind == nested.kind).count();
        if let Some(same) = own.body.blocks.iter().filter(|it| it.kind == nested.kind).nth(earlier) {
            match_blocks(nested, same, found);
        }
    }
}

fn match_values<'a>(pattern: &'a Expr, own: &'a Expr, found: &mut Found<'a>) {
    if let Some(name) = attribute_of_each(pattern.unwrapped()) {
        found.entry(name).or_insert(own);
        return;
    }
    let (parts, own_parts) = (pattern.children(), own.children());
    if parts.len() == own_parts.len() {
        for ((part, _), (own_part, _)) in parts.into_iter().zip(own_parts) {
            match_values(part, own_part, found);
        }
    }
}
