//! The indentation and alignment that `terraform fmt` gives.

use unicode_segmentation::UnicodeSegmentation;

use super::lexer::{Token, TokenKind, content_start};
use super::stream::Pieces;
use crate::source::Span;

/// Room for this many spaces saves most lines from growing when they are aligned.
const USUAL_PADDING: usize = 16;

/// A line as the formatter sees it: a line break in a heredoc or a block comment does not end one.
#[derive(Default)]
struct Line<'a> {
    /// With its indentation. Padding is added as the later cells are aligned.
    text: String,
    /// From the `=` on, if it is one that gets aligned.
    value: Option<&'a str>,
    comment: Option<&'a str>,
    ending: &'a str,
}

/// Indents by one `indent` a level, and aligns `=` and trailing comments. Nothing else changes.
pub fn tidy(text: &str, indent: &str) -> String {
    let mut pieces: Vec<Token> = Vec::with_capacity(text.len() / 3);
    pieces.extend(Pieces::new(text));
    let mut levels = Levels::default();
    let mut lines: Vec<Line> = pieces
        .split_inclusive(|token| token.kind == TokenKind::Newline)
        .map(|tokens| split_line(text, tokens, indent, &mut levels))
        .collect();
    align(&mut lines, |line| line.value);
    align(&mut lines, |line| line.comment);
    let mut result = String::with_capacity(text.len());
    result.push_str(&text[..content_start(text)]);
    for line in &lines {
        result.push_str(&line.text);
        result.push_str(line.ending);
    }
    // Spaces after the last line break indent nothing, and `terraform fmt` keeps them.
    if let Some(Token { kind: TokenKind::Newline, span }) = pieces.last() {
        result.push_str(&text[span.end()..]);
    }
    result
}

fn split_line<'a>(text: &'a str, mut tokens: &[Token], indent: &str, levels: &mut Levels) -> Line<'a> {
    let written = |tokens: &[Token]| match (tokens.first(), tokens.last()) {
        (Some(first), Some(last)) => &text[first.span.to(last.span).range()],
        _ => "",
    };
    let mut line = Line::default();
    if let [rest @ .., Token { kind: TokenKind::Newline, span }] = tokens {
        (tokens, line.ending) = (rest, &text[span.range()]);
    }
    let Some(last) = tokens.last() else { return line };
    if let [rest @ .., _, Token { kind: TokenKind::Comment, span }] = tokens
        && !text[span.range()].starts_with("/*")
    {
        (tokens, line.comment) = (&tokens[..=rest.len()], Some(&text[span.range()]));
    }
    let equals = tokens.iter().skip(1).position(|token| token.kind == TokenKind::Equals).map(|index| index + 1);
    let (name, value) = tokens.split_at(equals.unwrap_or(tokens.len()));
    let aligned = !value.is_empty() && net_brackets(value) == 0;
    // What a heredoc's interpolations leave open does not indent.
    let counted = if aligned { name } else { tokens };
    let before_heredoc = counted.split(|token| token.kind == TokenKind::Heredoc).next().unwrap_or_default();
    let level = levels.of_line(net_brackets(before_heredoc));
    line.text.reserve(level * indent.len() + written(tokens).len() + USUAL_PADDING);
    line.text.extend(std::iter::repeat_n(indent, level));
    line.text.push_str(written(name));
    if aligned {
        line.value = Some(written(value));
    } else if !value.is_empty() {
        line.text.push(' ');
        line.text.push_str(written(value));
    }
    // Trailing spaces are neither indentation nor alignment, so they stay.
    let trailing = text[last.span.end()..].bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    line.ending = &text[Span::new(last.span.end(), last.span.end() + trailing + line.ending.len()).range()];
    line
}

fn net_brackets(tokens: &[Token]) -> isize {
    tokens
        .iter()
        .map(|token| isize::from(token.kind == TokenKind::Open) - isize::from(token.kind == TokenKind::Close))
        .sum()
}

/// For each level of indentation, how many of the brackets that started it are still open.
#[derive(Default)]
struct Levels(Vec<usize>);

impl Levels {
    /// The level of a line that opens `net` more brackets than it closes. A line adds one level at most.
    fn of_line(&mut self, net: isize) -> usize {
        if net > 0 {
            self.0.push(net.unsigned_abs());
            return self.0.len() - 1;
        }
        let mut closing = net.unsigned_abs();
        while let Some(open) = self.0.last_mut() {
            if *open > closing {
                *open -= closing;
                break;
            }
            closing -= *open;
            self.0.pop();
        }
        self.0.len()
    }
}

fn width(line: &Line) -> usize {
    let is_plain = line.text.is_ascii() && !line.text.contains('\r');
    if is_plain { line.text.len() } else { line.text.graphemes(true).count() }
}

/// Adds a cell to each line that has it, in one column for each run of such lines.
fn align<'a>(lines: &mut [Line<'a>], cell: impl Fn(&Line<'a>) -> Option<&'a str>) {
    for run in lines.chunk_by_mut(|above, below| cell(above).is_some() && cell(below).is_some()) {
        let column = run.iter().filter(|line| cell(line).is_some()).map(width).max().unwrap_or(0);
        for line in run {
            if let Some(text) = cell(line) {
                line.text.extend(std::iter::repeat_n(' ', column - width(line) + 1));
                line.text.push_str(text);
            }
        }
    }
}
