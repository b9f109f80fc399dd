//! Writes nested blocks as the argument that has taken their place: an object, or a list of objects.

use super::arguments::bodies;
use super::rule::{Obstacle, Subject};
use super::values::{self, Texts};
use crate::catalogue::rules::{BlocksAsValue, Change};
use crate::config::{Declared, Format, Merged};
use crate::edit::Edit;
use crate::model::Node;
use crate::rewrite::draft::{Draft, StepId, hcl};
use crate::rewrite::expression::{self, Slot};
use crate::rewrite::names::first_free;
use crate::source::{Location, Span};
use crate::syntax::{self, Block, Body};

fn written<'b>(part: &'b Declared, change: &'b Change) -> Vec<(&'b Block, &'b BlocksAsValue)> {
    let mut found = Vec::new();
    for blocks in &change.blocks {
        let path: Vec<&str> = blocks.from.split('.').collect();
        let all = bodies(&part.body, &path).into_iter().flat_map(|body| &body.blocks);
        found.extend(all.filter(|block| Some(&block.yields()) == path.last()).map(|block| (block, blocks)));
    }
    found
}

pub fn places(block: &Merged, change: &Change) -> Vec<Location> {
    let in_part = |part| written(part, change).into_iter().map(move |(nested, _)| part.file.at(nested.header()));
    block.parts().iter().flat_map(in_part).collect()
}

pub fn obstacle(block: &Merged, change: &Change) -> Option<Obstacle> {
    for part in block.parts() {
        for (nested, _) in written(part, change) {
            let at = part.file.at(nested.header());
            let is_whole_iterator = |(_, it): &(&str, syntax::Reference<'_>)| {
                Some(it.root) == nested.iterator() && !matches!(it.name(0), Some("key" | "value"))
            };
            if part.file.format == Format::Json {
                return Some((at, "this dynamic block is written in JSON".into()));
            }
            if nested.kind == "dynamic" && nested.content().references().iter().any(is_whole_iterator) {
                return Some((at, "this dynamic block uses its iterator as a whole".into()));
            }
        }
    }
    None
}

pub fn edit(draft: &mut Draft<'_>, step: StepId, node: Node<'_>, subjects: &[Subject]) {
    for subject in subjects.iter().filter(|subject| !subject.change.blocks.is_empty()) {
        for part in subject.block_in(node).map_or(&[][..], Merged::parts) {
            let texts = Texts { file: &part.file, renames: &[] };
            let edits = edits(texts, &part.body, "", &subject.change.blocks);
            if !edits.is_empty() {
                draft.edit(step, &part.file, edits);
            }
        }
    }
}

/// The argument stands where the first block of its kind did. `outer` is the path to `body`, with its last dot.
fn edits(texts: Texts<'_>, body: &Body, outer: &str, changes: &[BlocksAsValue]) -> Vec<Edit> {
    let source = &texts.file.source;
    let mut edits = Vec::new();
    let mut items: Vec<Span> =
        body.attributes.iter().map(|it| it.span()).chain(body.blocks.iter().map(|it| it.span)).collect();
    items.sort();
    for change in changes {
        let Some(kind) = change.from.strip_prefix(outer).filter(|rest| !rest.contains('.')) else { continue };
        let blocks: Vec<&Block> = body.blocks.iter().filter(|block| block.yields() == kind).collect();
        let Some(first) = blocks.first() else { continue };
        let value = value(texts, &blocks, change, changes);
        let text = hcl::Style::of(source).blocks(&format!("{} = {value}", change.to.as_deref().unwrap_or(kind)));
        edits.push(Edit::replace(first.span, hcl::nested(source, first.span.start(), &text.replace("\r\n", "\n"))));
        // Each later block goes with its comments, and with the space after the item before it.
        for block in &blocks[1..] {
            let previous = items[items.partition_point(|item| item.start() < block.span.start()) - 1];
            let start = syntax::with_comments(source, block.span).start();
            let gap = source.text[previous.end()..start].trim_end().len();
            edits.push(Edit::delete(Span::new(previous.end() + gap, block.span.end())));
        }
    }
    edits
}

fn value(texts: Texts<'_>, blocks: &[&Block], change: &BlocksAsValue, changes: &[BlocksAsValue]) -> String {
    let inner = format!("{}.", change.from);
    if let ([only], true) = (blocks, change.single)
        && only.kind != "dynamic"
    {
        return object(texts, only, &inner, changes);
    }
    let comments = |block: &Block| {
        let source = &texts.file.source;
        let is_first = std::ptr::eq(block, blocks[0]);
        let start = if is_first { block.span.start() } else { syntax::with_comments(source, block.span).start() };
        source.text[start..block.span.start()].to_owned()
    };
    let mut lists = Vec::new();
    for run in blocks.chunk_by(|a, b| a.kind != "dynamic" && b.kind != "dynamic") {
        lists.push(if run[0].kind == "dynamic" {
            comments(run[0]) + &repeated(texts, run[0], &inner, changes)
        } else {
            let item = |block: &&Block| format!("{}{},\n", comments(block), object(texts, block, &inner, changes));
            format!("[\n{}]", String::from_iter(run.iter().map(item)))
        });
    }
    let list = if lists.len() == 1 { lists.remove(0) } else { format!("concat(\n{},\n)", lists.join(",\n")) };
    if change.single { format!("one({list})") } else { list }
}

/// A block's body reads as an object, once its own blocks are arguments.
fn object(texts: Texts<'_>, block: &Block, inner: &str, changes: &[BlocksAsValue]) -> String {
    texts.spliced(block.braces, edits(texts, &block.body, inner, changes))
}

fn repeated(texts: Texts<'_>, dynamic: &Block, inner: &str, changes: &[BlocksAsValue]) -> String {
    let (Some(iterator), Some(collection)) = (dynamic.iterator(), dynamic.body.value("for_each")) else {
        return "[]".to_owned();
    };
    let references = dynamic.content().references();
    let all = || references.iter().map(|(_, reference)| *reference);
    let is_free = |name: &str| {
        name != iterator
            && !texts.file.source[dynamic.span].contains(&format!("for {name}"))
            && all().all(|it| it.root != name)
    };
    let key = first_free(&["key".to_owned(), format!("{iterator}_key")], is_free);
    let of_key = values::renames(all(), (iterator, "key"), &key);
    let names = if of_key.is_empty() { iterator.to_owned() } else { format!("{key}, {iterator}") };
    let renames = [texts.renames, &of_key, &values::renames(all(), (iterator, "value"), iterator)].concat();
    let object = object(Texts { renames: &renames, ..texts }, dynamic.content(), inner, changes);
    let comments = texts.comments(dynamic.braces, &[collection.span, dynamic.content().braces]);
    let start = if comments.is_empty() { String::new() } else { format!("\n{comments}") };
    let collection = expression::fitted(texts.of(collection), collection, Slot::Operand);
    format!("[{start}for {names} in {collection} : {object}]")
}
