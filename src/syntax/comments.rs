//! Which comments belong to a block or an argument.

use super::{TokenKind, tokens};
use crate::source::{Source, Span};

/// `span` with the comment lines directly above it and the comment after it on its last line.
///
/// A blank line ends the comments above. A licence at the top of the file belongs to the file, and a banner to the
/// section that it opens.
pub fn with_comments(source: &Source, span: Span) -> Span {
    let above = Span::new(comments_above(source, span.start()), span.start());
    Span::new(after_banner(source, above), comment_after(source, span.end()))
}

/// The comments that [`with_comments`] adds to `span`.
pub fn comments_of(source: &Source, span: Span) -> Vec<String> {
    let whole = with_comments(source, span);
    let around = [Span::new(whole.start(), span.start()), Span::new(span.end(), whole.end())];
    around.into_iter().flat_map(|part| comments_in(source, part)).collect()
}

pub fn comments_in(source: &Source, span: Span) -> Vec<String> {
    let text = &source[span];
    let found = tokens(text).filter(|token| token.kind == TokenKind::Comment);
    found.map(|token| text[token.span.range()].replace("\r\n", "\n")).collect()
}

/// Where `comments` go on after their last ruled line. A single rule with a title below it is a banner as a whole.
fn after_banner(source: &Source, comments: Span) -> usize {
    let text = &source[comments];
    let lines: Vec<Span> =
        tokens(text).filter(|token| token.kind == TokenKind::Comment).map(|token| token.span).collect();
    let Some(last) = lines.iter().rposition(|line| is_ruled(&text[line.range()])) else { return comments.start() };
    let is_only_a_rule = last == 0 && !text[lines[0].range()].contains(char::is_alphanumeric);
    let next = last + if is_only_a_rule { 2 } else { 1 };
    let own =
        lines.iter().enumerate().find(|(index, line)| *index >= next || text[line.range()].contains("tfmigrate:"));
    own.map_or(comments.end(), |(_, line)| comments.start() + line.start())
}

/// Whether a line of the comment has one sign four times at either end, or three times at both: `# --- DNS ---`.
pub fn is_ruled(comment: &str) -> bool {
    const SIGNS: [&str; 9] = ["-", "=", "#", "*", "/", "~", "_", "─", "+"];
    for line in comment.lines().map(str::trim_end) {
        let starts = [line.trim_start_matches('/'), line.trim_start_matches(['#', '/', '*', ' '])];
        let starts_with = |rule: &str| starts.iter().any(|start| start.starts_with(rule));
        for sign in SIGNS {
            let long = sign.repeat(4);
            let short = sign.repeat(3);
            if starts_with(&long) || line.ends_with(&long) || (starts_with(&short) && line.ends_with(&short)) {
                return true;
            }
        }
    }
    false
}

/// Where the comments above `offset` start.
pub fn comments_above(source: &Source, offset: usize) -> usize {
    let code = code_before(source, offset);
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

/// The last place before `offset` where the code of a line starts, or 0. Tokens can be read from there on.
fn code_before(source: &Source, offset: usize) -> usize {
    let starts = source.code_starts.get_or_init(|| code_starts(&source.text));
    starts[..starts.partition_point(|&start| start < offset)].last().copied().unwrap_or(0)
}

fn code_starts(text: &str) -> Vec<usize> {
    let mut starts = Vec::new();
    let mut line_has_code = false;
    for token in tokens(text).filter(|token| token.kind != TokenKind::Comment) {
        let is_code = token.kind != TokenKind::Newline;
        if is_code && !line_has_code {
            starts.push(token.span.start());
        }
        line_has_code = is_code;
    }
    starts
}

/// Where any comment that follows `offset` on its line ends.
pub fn comment_after(source: &Source, offset: usize) -> usize {
    let comments = tokens(&source.text[offset..]).take_while(|token| token.kind == TokenKind::Comment);
    offset + comments.last().map_or(0, |token| token.span.end())
}
