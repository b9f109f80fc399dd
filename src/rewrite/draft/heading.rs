//! A heading is a comment that belongs to no one block: a banner, or a title with a blank line below it.

use crate::config::{ConfigFile, Format};
use crate::source::Span;
use crate::syntax;

/// A title is no longer than this. More is prose, which may be about anything.
const MAX_TITLE_WORDS: usize = 8;

/// A heading, and the top-level blocks up to the next one.
pub struct Section<'f> {
    pub heading: Span,
    /// Never empty.
    pub blocks: &'f [Span],
    /// From inside the heading to inside the last block.
    pub whole: Span,
}

/// The sections of a file whose blocks all leave.
pub fn emptied(file: &ConfigFile, leaves: impl Fn(Span) -> bool) -> Vec<Section<'_>> {
    if file.format != Format::Hcl {
        return Vec::new();
    }
    let starts: Vec<(usize, Span)> =
        (0..file.outline.len()).filter_map(|position| Some((position, loose_comments(file, position)?))).collect();
    let mut sections = Vec::new();
    for (number, &(start, heading)) in starts.iter().enumerate() {
        let next = starts[number + 1..].iter().find(|(_, comments)| is_heading(&file.source[*comments]));
        let blocks = &file.outline[start..next.map_or(file.outline.len(), |(end, _)| *end)];
        if is_heading(&file.source[heading]) && blocks.iter().all(|block| leaves(*block)) {
            let whole = Span::new(heading.start() + 1, blocks[blocks.len() - 1].end() - 1);
            sections.push(Section { heading, blocks, whole });
        }
    }
    sections
}

impl Section<'_> {
    /// The heading with the space between it and its first block.
    pub fn text<'f>(&self, file: &'f ConfigFile) -> &'f str {
        &file.source.text[self.heading.start()..syntax::with_comments(&file.source, self.blocks[0]).start()]
    }
}

/// The last paragraph of the comments before the block at `position` that are not its own.
fn loose_comments(file: &ConfigFile, position: usize) -> Option<Span> {
    let source = &file.source;
    let end = syntax::with_comments(source, file.outline[position]).start();
    let start = position.checked_sub(1).map_or(0, |above| syntax::comment_after(source, file.outline[above].end()));
    let gap = source.text.get(start..end)?;
    let comments = syntax::tokens(gap).filter(|token| token.kind == syntax::TokenKind::Comment);
    let mut paragraph: Option<Span> = None;
    for comment in comments.map(|token| token.span) {
        let is_next_line = |above: &Span| gap[above.end()..comment.start()].matches('\n').count() <= 1;
        paragraph = Some(paragraph.filter(is_next_line).map_or(comment, |above| above.to(comment)));
    }
    let paragraph = paragraph?;
    let length = gap[paragraph.range()].trim_end().len();
    Some(Span::new(start + paragraph.start(), start + paragraph.start() + length))
}

/// Not a licence, a directive, a reminder, or code that is commented out.
fn is_heading(comments: &str) -> bool {
    const OTHER: [&str; 8] = ["copyright", "licen", "spdx", "todo", "fixme", "ignore", "{", "}"];
    let lower = comments.to_lowercase();
    let words = lower.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty()).count();
    !OTHER.iter().any(|word| lower.contains(word)) && (words <= MAX_TITLE_WORDS || syntax::is_ruled(comments))
}
