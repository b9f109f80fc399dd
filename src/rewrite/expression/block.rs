//! A whole block as text for another file.

use super::text::printed;
use crate::config::{ConfigFile, Format};
use crate::edit::{self, Edit};
use crate::rewrite::draft::hcl;
use crate::source::Span;
use crate::syntax::{self, Block, quote};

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
