//! Several copies become one block, over a map of what differs.

use std::collections::BTreeSet;

use super::differences::{self, Table};
use super::{Subject, join, readers};
use crate::addr::Name;
use crate::config::{Declared, Merged};
use crate::diagnostic::{Code, Diagnostic, count};
use crate::model::{Role, Symbol, references};
use crate::rewrite::expression::Expression;
use crate::rewrite::expression::respell;
use crate::rewrite::{Job, Stop};
use crate::syntax::{self, TokenKind};

pub fn merge(job: &mut Job<'_>, copies: &[Subject<'_>], merged: &Symbol, given: &[Name]) -> Result<(), Stop> {
    let keys: Vec<Name> = match given.len() {
        0 => copies.iter().map(|copy| copy.symbol.name().into()).collect(),
        length if length == copies.len() => given.to_vec(),
        length => {
            return Err(Stop::Usage(format!(
                "--keys names {} for {}",
                count(length, "key"),
                count(copies.len(), "block")
            )));
        }
    };
    let symbols = copies.iter().map(|copy| copy.symbol).collect();
    for &copy in copies {
        check(copy, &symbols, merged)?;
    }
    let first = copies[0];
    if let Some(block) = with_for_each(first, merged) {
        return join::join(job, copies, Subject { symbol: merged, block, ..first }, &keys);
    }
    let folder = first.node.folder_id();
    let details = copies.iter().map(|copy| copy.symbol.to_string()).collect();
    let title = format!("Merge {} into {merged}, with a for_each", count(copies.len(), "block"));
    job.begin(title, details, Some(first.block.location()));

    let (edits, table) = differences::unify(copies, &keys)?;
    job.edit(|draft, step| {
        let kept = first.block.base();
        draft.edit(step, &kept.file, edits);
        draft.edit(step, &kept.file, [respell(&kept.file.source, kept.name_span, first.symbol.name(), merged.name())]);
        for other in copies[1..].iter().map(|copy| copy.block.base()) {
            draft.remove_block(step, &other.file, other.span);
        }
        Ok(())
    })?;
    job.edit(|draft, step| {
        let block = Subject::find(draft.project, folder, merged)?.block.base();
        draft.add_for_each(step, block, &collection(copies, &keys, &table));
        Ok(())
    })?;
    for (copy, key) in copies.iter().zip(&keys) {
        job.moves.push((folder, copy.relocation(None, merged, key)));
    }
    job.edit(|draft, step| {
        let keys = copies.iter().zip(&keys).map(|(copy, key)| (copy.symbol, key.as_str()));
        readers::of_single(draft, step, folder, &keys.collect(), merged);
        Ok(())
    })
}

/// The block of `merged`, if it is beside `copy` and has a `for_each`.
fn with_for_each<'p>(copy: Subject<'p>, merged: &Symbol) -> Option<&'p Merged> {
    merged.block_in(copy.node.module()).filter(|block| block.value("for_each").is_some())
}

fn check(copy: Subject<'_>, all: &BTreeSet<&Symbol>, merged: &Symbol) -> Result<(), Stop> {
    let Subject { node, symbol, block } = copy;
    if symbol.named(merged.name()) != *merged {
        return Err(Stop::Usage(format!("{symbol} cannot become {merged}: they are of different types")));
    }
    if merged.is_declared_in(node.module()) && !all.contains(merged) && with_for_each(copy, merged).is_none() {
        let blocker = Diagnostic::new(Code::NameTaken, format!("{merged} exists already"))
            .maybe_at(merged.location_in(node.module()))
            .why("Two things cannot have one name, so nothing was merged.")
            .next("Choose another name with --as.");
        return Err(blocker.into());
    }
    let uses = references::in_block(&block.base().file, block.base());
    let is_of_copy = |found: &&crate::model::Use<'_>| all.contains(&found.symbol);
    let blocker = if let Some(found) = uses.iter().filter(|found| found.role != Role::Past).find(is_of_copy) {
        copy.blocker(&format!("refers to {}, which is another of the copies", found.symbol))
            .at(found.location())
            .why("One instance of a block cannot wait for another.")
            .next("Leave one of the two out.")
    } else if block.value("count").is_some() {
        copy.blocker("has a count").why("A block cannot have both count and for_each.").next("Leave it out.")
    } else if block.sole_hcl_block().is_none() {
        copy.blocker("is written in JSON, or has an override")
            .why("Only blocks that are written once, in HCL, are merged.")
            .next("Write it as one block in a .tf file, then run this again.")
    } else {
        return Ok(());
    };
    Err(blocker.into())
}

/// A set of the keys if only they differ, else a map of objects.
fn collection(copies: &[Subject<'_>], keys: &[Name], table: &Table) -> String {
    let comments: Vec<String> = (0..copies.len()).map(|row| lost_comments(copies, table, row)).collect();
    if table.is_empty() && comments.iter().all(String::is_empty) {
        return Expression::call("toset", vec![Expression::strings(keys)]).text;
    }
    let mut entries = String::new();
    for (row, key) in keys.iter().enumerate() {
        entries += &comments[row];
        entries += &match table.is_empty() {
            true => format!("{},\n", syntax::quote(key)),
            false => format!("{} = {{\n{}}}\n", syntax::member_name(key), table.row(row)),
        };
    }
    if table.is_empty() { format!("toset([\n{entries}])") } else { format!("{{\n{entries}}}") }
}

/// The comments of a copy that are in neither the block that stays nor its row, each on a line.
fn lost_comments(copies: &[Subject<'_>], table: &Table, row: usize) -> String {
    let in_block = comments(copies[0].block.base());
    let in_row = table.row(row);
    let mut lost = comments(copies[row].block.base());
    lost.retain(|comment| !in_block.contains(comment) && !in_row.contains(comment.trim_end()));
    lost.concat()
}

/// Those above the block and those inside it.
pub(super) fn comments(block: &Declared) -> Vec<String> {
    let source = &block.file.source;
    let text = &source[syntax::with_comments(source, block.span)];
    let comments = syntax::tokens(text).filter(|token| token.kind == TokenKind::Comment);
    comments.map(|token| format!("{}\n", text[token.span.range()].trim_end().replace("\r\n", "\n"))).collect()
}
