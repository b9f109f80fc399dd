//! Hands the comments of a block that goes to the configuration that is reused in its place.

use crate::config::{Declared, Provider};
use crate::edit::Edit;
use crate::source::{Source, Span};
use crate::syntax::{self, Block};

/// Edits that put each comment of `from` above the same block or argument of `to`, unless that has it already.
pub(super) fn handed_over(from: &Declared, source: &Source, to: &Block) -> Vec<Edit> {
    let present = &source[syntax::with_comments(source, to.span)];
    let mut edits = Vec::new();
    for (own, other) in counterparts(from, to) {
        let mut comments = syntax::comments_of(&from.file.source, own);
        comments.retain(|comment| !present.contains(comment.as_str()));
        edits.extend(crate::rewrite::draft::hcl::add_comments(source, other, &comments));
    }
    edits
}

/// The spans of both blocks, and of the settings and nested blocks that both have.
fn counterparts(from: &Block, to: &Block) -> Vec<(Span, Span)> {
    let mut pairs = vec![(from.span, to.span)];
    for attribute in from.body.attributes.iter().filter(|attribute| Provider::is_setting(&attribute.name)) {
        pairs.extend(to.body.attribute(&attribute.name).map(|other| (attribute.span(), other.span())));
    }
    for block in &from.body.blocks {
        if let Some(other) = to.body.blocks.iter().find(|other| other.yields() == block.yields()) {
            pairs.extend(counterparts(block, other));
        }
    }
    pairs
}
