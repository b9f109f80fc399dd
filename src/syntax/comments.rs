//! Which comments belong to a block or an argument.

use super::{TokenKind, tokens};
use crate::source::{Source, Span};

/// `span` with the comment lines directly above it and the comment after it on its last line.
///
/// A blank line ends the comments above. A licence at the top of the file belongs to the file.
pub fn with_comments(source: &Source, span: Span) -> Span {
    Span::new(comments_above(source, 0, span.start()), comment_after(source, span.end()))
}

/// Where the comments above `offset` start. Only the text from `code` on is read: 0, or the start of earlier code.
pub fn comments_above(source: &Source, code: usize, offset: usize) -> usize {
    let (mut start, mut breaks, mut line_has_code, mut is_first) = (None, 0, false, true);
    for token in tokens(&source.text[code..offset]) {
        match token.kind {
            TokenKind::Newline => {
                (breaks, line_has_code) = (breaks + 1, false);
                if breaks > 1 {
                    is_first &= start.is_none();
                    start = None;
                }
            }
            TokenKind::Comment => {
                (start, breaks) = (start.or((!line_has_code).then_some(code + token.span.start())), 0)
            }
            _ => (start, breaks, line_has_code, is_first) = (None, 0, true, false),
        }
    }
    let is_licence = |start: &usize| {
        let text = source.text[*start..offset].to_lowercase();
        is_first && ["copyright", "license", "licence"].iter().any(|word| text.contains(word))
    };
    start.filter(|start| !is_licence(start)).unwrap_or(offset)
}

/// Where any comment that follows `offset` on its line ends.
pub fn comment_after(source: &Source, offset: usize) -> usize {
    let comments = tokens(&source.text[offset..]).take_while(|token| token.kind == TokenKind::Comment);
    offset + comments.last().map_or(0, |token| token.span.end())
}
