//! A whole block as text for another file.

use super::text::printed;
use crate::config::{ConfigFile, Declared, Format};
use crate::edit::{self, Edit};
use crate::rewrite::draft::hcl::{self, Position};
use crate::source::Span;
use crate::syntax::{self, Block, json_edit, quote};

/// A block as HCL, with its comments, with some values replaced and some items left out.
pub fn copied(file: &ConfigFile, block: &Block, replacements: &[(Span, String)], left_out: &[Span]) -> String {
    if file.format == Format::Json {
        return from_json(block, replacements, left_out);
    }
    let source = &file.source;
    let mut edits: Vec<Edit> = replacements.iter().map(|(span, text)| Edit::replace(*span, text)).collect();
    edits.extend(left_out.iter().map(|span| hcl::remove_item(source, syntax::with_comments(source, *span))));
    let whole = syntax::with_comments(source, block.span);
    edit::splice(&source.text, whole, &edits).unwrap_or_else(|_| source[whole].to_owned())
}

fn from_json(block: &Block, replacements: &[(Span, String)], left_out: &[Span]) -> String {
    let mut items = String::new();
    for attribute in block.body.attributes.iter().filter(|it| !left_out.contains(&it.span())) {
        let value = match replacements.iter().find(|(span, _)| *span == attribute.value.span) {
            Some((_, text)) => text.clone(),
            None => printed(attribute.value.unwrapped()),
        };
        items += &format!("{} = {value}\n", attribute.name);
    }
    for nested in block.body.blocks.iter().filter(|nested| !left_out.contains(&nested.span)) {
        items += &format!("{}\n", from_json(nested, &[], &[]));
    }
    let labels: String = block.labels.iter().map(|label| format!(" {}", quote(label))).collect();
    format!("{}{labels} {{\n{items}}}", block.kind)
}

/// What changes in a block with one label on its way to another module.
pub struct Adaptation<'a> {
    pub label: &'a str,
    pub edits: Vec<Edit>,
    /// The arguments that go first, with their values in HCL.
    pub added: Vec<(&'a str, String)>,
    /// An argument.
    pub removed: Option<Span>,
    /// Only HCL shows which items are nested blocks.
    pub removed_blocks: Vec<Span>,
}

impl Adaptation<'_> {
    /// In HCL the block with its comments, and in JSON its body.
    pub fn of(mut self, block: &Declared) -> String {
        let source = &block.file.source;
        if block.file.format == Format::Json {
            let member =
                |(name, value): &(&str, String)| (block.braces, vec![(*name).to_owned()], hcl::json_value(value));
            let added: Vec<_> = self.added.iter().map(member).collect();
            self.edits.extend(json_edit::change(&source.text, self.removed.as_slice(), &added));
            return spliced(block, block.braces, &self.edits);
        }
        self.edits.push(hcl::relabel(block, self.label));
        self.edits.extend(self.removed.map(|item| hcl::remove_item(source, syntax::with_comments(source, item))));
        let text = spliced(block, syntax::with_comments(source, block.span), &self.edits);
        let goes: Vec<bool> = block.body.blocks.iter().map(|it| self.removed_blocks.contains(&it.span)).collect();
        let lines: Vec<String> = self.added.iter().map(|(name, value)| format!("{name} = {value}")).collect();
        with_first(without(text, &goes), &lines)
    }
}

/// A file that holds only one block, and the end of its name. `text` is as [`Adaptation::of`] gives it.
pub fn as_file(format: Format, kind: &str, label: &str, text: &str) -> (String, &'static str) {
    match format {
        Format::Hcl => (format!("{text}\n"), "tf"),
        Format::Json => (format!("{{{}: {{{}: {text}}}}}", quote(kind), quote(label)), "tf.json"),
    }
}

/// Edits that overlap leave the text as it was, and the proof then refuses it.
pub fn spliced(part: &Declared, within: Span, edits: &[Edit]) -> String {
    edit::splice(&part.file.source.text, within, edits).unwrap_or_else(|_| part.file.source[within].to_owned())
}

/// The block `text` without the nested blocks at the positions that `goes` marks.
fn without(mut text: String, goes: &[bool]) -> String {
    for position in (0..goes.len()).rev().filter(|&position| goes[position]) {
        let document = syntax::parse_hcl(&text).ok();
        let span = document.and_then(|document| Some(document.body.blocks.first()?.body.blocks.get(position)?.span));
        let source = crate::source::Source::new("", text.clone());
        let edits: Vec<Edit> =
            span.map(|span| hcl::remove_item(&source, syntax::with_comments(&source, span))).into_iter().collect();
        text = edit::apply(&text, &edits).unwrap_or(text);
    }
    text
}

/// The block `text` with `lines` as its first arguments.
fn with_first(text: String, lines: &[String]) -> String {
    let braces = syntax::parse_hcl(&text).ok().and_then(|document| Some(document.body.blocks.first()?.braces));
    let Some(braces) = braces.filter(|_| !lines.is_empty()) else { return text };
    let source = crate::source::Source::new("", text);
    let first =
        source.text[source.line_end(braces.start()).min(braces.end())..].lines().next().unwrap_or_default().trim();
    let is_set_apart = (first.ends_with('{') && !first.contains('=')) || first.starts_with(['#', '/']);
    let lines = lines.join("\n") + if is_set_apart { "\n" } else { "" };
    edit::apply(&source.text, &hcl::add_items(&source, braces, Position::First, &lines))
        .unwrap_or_else(|_| source.text.clone())
}
