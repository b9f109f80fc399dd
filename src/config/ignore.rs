//! `# tfmigrate:ignore ID`, with which a user accepts one kind of message at one place.
//!
//! The comment goes above, inside or after a top-level block, and covers that block. In a file that does not parse, or
//! that has no blocks, it covers the whole file. JSON has it in a `"//"` key. Several ids are separated by commas, and
//! any words after them are the user's reason. With an address after the ids, it covers that address in its whole
//! module, and not the block beside it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::file::Format;
use crate::addr::Address;
use crate::diagnostic::{Code, Diagnostic};
use crate::source::{Location, Source, Span};
use crate::syntax::{self, TokenKind};

const MARKER: &str = "tfmigrate:ignore";

/// What the comments of one file cover, each with the message that it accepts.
#[derive(Default)]
struct Accepted {
    /// In the order of the file.
    blocks: Vec<(Span, Code)>,
    addresses: Vec<(Address, Code)>,
}

/// Answers which messages are accepted. It reads each file's comments once.
#[derive(Default)]
pub struct Ignores {
    /// The source is kept so that its address stays its own.
    by_file: FxHashMap<usize, (Arc<Source>, Accepted)>,
}

impl Ignores {
    /// Whether a comment accepts the message at any of the places that it shows.
    pub fn accepts(&mut self, message: &Diagnostic) -> bool {
        message.labels.iter().any(|(location, _)| self.accepts_at(location, message.code))
    }

    pub fn accepts_at(&mut self, location: &Location, code: Code) -> bool {
        let (blocks, start) = (&self.of(&location.source).blocks, location.span.start());
        let later = &blocks[blocks.partition_point(|(span, _)| span.end() < start)..];
        later.iter().take_while(|(span, _)| span.start() <= start).any(|(_, other)| *other == code)
    }

    /// Whether a comment in the file names `address`, or its whole block, or a call around it.
    pub fn names(&mut self, source: &Arc<Source>, code: Code, address: &Address) -> bool {
        let covers = |named: &Address| {
            named.contains(address) || (*named == named.without_keys() && named.contains(&address.without_keys()))
        };
        self.of(source).addresses.iter().any(|(named, other)| *other == code && covers(named))
    }

    fn of(&mut self, source: &Arc<Source>) -> &Accepted {
        let entry = self.by_file.entry(Arc::as_ptr(source) as usize);
        &entry.or_insert_with(|| (Arc::clone(source), accepted(source))).1
    }
}

/// Whether `block` has the comment with no id, which asks that the block be left alone.
pub(super) fn is_left_alone(source: &Source, block: Span) -> bool {
    source.text.contains(MARKER) && remarks(source, covered(source, block)).iter().any(|it| codes(it).is_empty())
}

/// Each accepted kind of message, with the text that it is accepted in.
fn accepted(source: &Source) -> Accepted {
    if !source.text.contains(MARKER) {
        return Accepted::default();
    }
    let format = Format::of(&source.path);
    let mut parts = Vec::new();
    for block in format.parse(&source.text).unwrap_or_default().body.blocks {
        parts.push(match format {
            Format::Json => block.span,
            // The first block also takes the file's opening comments, which generators sign.
            Format::Hcl if parts.is_empty() => Span::new(0, syntax::comment_after(source, block.span.end())),
            Format::Hcl => Span::new(
                syntax::comments_above(source, block.span.start()),
                syntax::comment_after(source, block.span.end()),
            ),
        });
    }
    if parts.is_empty() {
        parts.push(Span::new(0, source.text.len()));
    }
    parts.sort();
    let mut accepted = Accepted::default();
    for part in parts {
        let of_block = remarks(source, part).into_iter().filter(|remark| address(remark).is_none());
        accepted.blocks.extend(of_block.flat_map(codes).map(|code| (part, code)));
    }
    for remark in remarks(source, Span::new(0, source.text.len())) {
        if let Some(address) = address(remark) {
            accepted.addresses.extend(codes(remark).into_iter().map(|code| (address.clone(), code)));
        }
    }
    accepted
}

/// The address that follows the ids. A key can have spaces in it, and a reason can follow.
fn address(remark: &str) -> Option<Address> {
    let rest = remark.split_once(codes(remark).last()?.id())?.1.trim_start();
    let ends = rest.match_indices([' ', '\t', ':', ',', '*', '\r']).map(|(end, _)| end).chain([rest.len()]);
    let address: Address = ends.into_iter().find_map(|end| rest[..end].parse().ok())?;
    // A reason can start with the name of a file or a host.
    address.resource.as_ref().is_none_or(|addr| addr.kind.contains('_')).then_some(address)
}

fn covered(source: &Source, block: Span) -> Span {
    match Format::of(&source.path) {
        Format::Hcl => syntax::with_comments(source, block),
        Format::Json => block,
    }
}

/// What follows each marker in `part`, up to the end of its line.
fn remarks(source: &Source, part: Span) -> Vec<&str> {
    let text = &source[part];
    let comments: Vec<&str> = match Format::of(&source.path) {
        Format::Hcl => {
            let comments = syntax::tokens(text).filter(|token| token.kind == TokenKind::Comment);
            comments.map(|token| &text[token.span.range()]).collect()
        }
        Format::Json => text.split('"').collect(),
    };
    comments.into_iter().flat_map(str::lines).filter_map(|line| Some(line.split_once(MARKER)?.1)).collect()
}

fn codes(remark: &str) -> Vec<Code> {
    let words = remark.split(|c: char| c.is_whitespace() || ",:*".contains(c)).filter(|word| !word.is_empty());
    words.map_while(|word| Code::ALL.iter().copied().find(|code| code.id() == word)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn accepts(name: &str, text: &str, code: Code) -> bool {
        let start = text.find("HERE").unwrap();
        Ignores::default().accepts_at(&Source::new(name, text).at(Span::new(start, start + 4)), code)
    }

    #[test]
    fn a_comment_covers_its_own_block_and_its_own_ids() {
        for (text, expected) in [
            ("locals {}\r\n# tfmigrate:ignore limit\r\nmodule \"HERE\" {}", true),
            ("module \"HERE\" {\n  // tfmigrate:ignore linked-file, limit: we know\n}", true),
            ("module \"HERE\" {} /* tfmigrate:ignore limit */", true),
            ("# tfmigrate:ignore limit\nx = \"HERE\"", true),
            ("# tfmigrate:ignore limit\nlocals {}\nmodule \"HERE\" {", true),
            ("# tfmigrate:ignore limit\nlocals {}\nmodule \"HERE\" {}", false),
            ("locals {} # tfmigrate:ignore limit\nmodule \"HERE\" {}", false),
            ("# tfmigrate:ignore linked-file for its limit\nmodule \"HERE\" {}", false),
            ("# tfmigrate:ignore\nmodule \"HERE\" {}", false),
            ("module \"HERE\" {\n  a = \"# tfmigrate:ignore limit\"\n}", false),
        ] {
            assert_eq!(accepts("main.tf", text, Code::Limit), expected, "{text}");
        }
        let json = r#"{"module": {"a": {"//": "tfmigrate:ignore limit"}, "b": {}}}"#;
        assert!(accepts("main.tf.json", &json.replace("\"a\"", "\"HERE\""), Code::Limit));
        assert!(!accepts("main.tf.json", &json.replace("\"b\"", "\"HERE\""), Code::Limit));
    }
}
