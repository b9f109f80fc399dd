//! Cuts HCL into tokens. Any text at all can be cut, and every cut is on a character boundary.

use memchr::{memchr, memmem};

use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum TokenKind {
    /// Without its line break.
    Comment,
    /// `\n` or `\r\n`.
    Newline,
    Word,
    Number,
    /// A quoted template, interpolations included.
    Quoted,
    /// From `<<` through the terminator word.
    Heredoc,
    Open,
    Close,
    /// A lone `=`.
    Equals,
    Comma,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    pub span: Span,
}

/// What ends a template.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Delimiter<'a> {
    Quote,
    /// In Terraform 0.11 a string inside an interpolation can run over several lines.
    InnerQuote,
    Heredoc(&'a str),
    /// In Terraform 0.11 any line that ends in the terminator ends the heredoc.
    LooseHeredoc(&'a str),
    /// The template is the whole text, as in a JSON string.
    EndOfText,
}

impl Delimiter<'_> {
    pub fn is_quote(self) -> bool {
        matches!(self, Self::Quote | Self::InnerQuote)
    }
}

/// What follows a run of literal text in a template.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stop {
    /// `${` or `%{`, with any `~`.
    Marker,
    /// More text: outside quotes, each line is a run of its own.
    Line,
    Closed,
    Unclosed,
}

/// A place in a text. It does not know whether it is in code or in a template: the caller does.
#[derive(Clone, Copy)]
pub(super) struct Lexer<'a> {
    pub text: &'a str,
    pub at: usize,
}

/// Bytes that can be in a name. Which other scripts' characters really can is checked later, being rare.
const IN_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut index = 0;
    while index < 256 {
        let byte = index as u8;
        table[index] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | 0x80..);
        index += 1;
    }
    table
};

pub(super) fn in_word(byte: u8) -> bool {
    IN_WORD[usize::from(byte)]
}

/// Where a file's content starts, after any byte-order mark.
pub(super) fn content_start(text: &str) -> usize {
    if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 }
}

impl<'a> Lexer<'a> {
    pub fn of_file(text: &'a str) -> Self {
        Self { text, at: content_start(text) }
    }

    /// Zero past the end.
    pub fn byte(&self, offset: usize) -> u8 {
        self.text.as_bytes().get(offset).copied().unwrap_or(0)
    }

    pub fn skip(&self, mut offset: usize, wanted: impl Fn(u8) -> bool) -> usize {
        while self.text.as_bytes().get(offset).is_some_and(|&byte| wanted(byte)) {
            offset += 1;
        }
        offset
    }

    /// The next token of code. For a template it is only the opening: the quote, or the heredoc's first line.
    #[inline(always)]
    pub fn token(&mut self) -> Option<Token> {
        let start = self.skip(self.at, |byte| matches!(byte, b' ' | b'\t'));
        self.at = start;
        let first = *self.text.as_bytes().get(start)?;
        let (kind, end) = match (first, self.byte(start + 1)) {
            (b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80.., _) => (TokenKind::Word, self.skip(start + 1, in_word)),
            (b'\n', _) => (TokenKind::Newline, start + 1),
            (b'\r', b'\n') => (TokenKind::Newline, start + 2),
            (b'"', _) => (TokenKind::Quoted, start + 1),
            (b'{' | b'[' | b'(', _) => (TokenKind::Open, start + 1),
            (b'}' | b']' | b')', _) => (TokenKind::Close, start + 1),
            (b'~', b'}') => (TokenKind::Close, start + 2),
            (b',', _) => (TokenKind::Comma, start + 1),
            (b'=' | b'!' | b'<' | b'>', b'=') | (b'=', b'>') | (b':', b':') | (b'&', b'&') | (b'|', b'|') => {
                (TokenKind::Other, start + 2)
            }
            (b'=', _) => (TokenKind::Equals, start + 1),
            (b'0'..=b'9', _) => (TokenKind::Number, self.number_end(start)),
            (b'#', _) | (b'/', b'/') => (TokenKind::Comment, self.line_end(start)),
            (b'/', b'*') => self.block_comment(start),
            (b'.', b'.') if self.byte(start + 2) == b'.' => (TokenKind::Other, start + 3),
            (b'<', b'<') => {
                self.heredoc_body(start).map_or((TokenKind::Other, start + 2), |end| (TokenKind::Heredoc, end))
            }
            _ => (TokenKind::Other, start + 1),
        };
        self.at = end;
        Some(Token { kind, span: Span::new(start, end) })
    }

    /// Whether the next word is `for`, past any line breaks and comments.
    pub fn is_before_for(mut self) -> bool {
        let next = std::iter::from_fn(|| self.token())
            .find(|token| !matches!(token.kind, TokenKind::Newline | TokenKind::Comment));
        next.is_some_and(|token| &self.text[token.span.range()] == "for")
    }

    #[cold]
    fn block_comment(&self, start: usize) -> (TokenKind, usize) {
        match memmem::find(&self.text.as_bytes()[start + 2..], b"*/") {
            Some(length) => (TokenKind::Comment, start + length + 4),
            None => (TokenKind::Other, self.text.len()),
        }
    }

    /// Before the line break.
    #[inline(never)]
    fn line_end(&self, from: usize) -> usize {
        match memchr(b'\n', &self.text.as_bytes()[from..]) {
            Some(length) if length > 0 && self.byte(from + length - 1) == b'\r' => from + length - 1,
            Some(length) => from + length,
            None => self.text.len(),
        }
    }

    #[inline(never)]
    fn number_end(&self, start: usize) -> usize {
        let digits = |from| self.skip(from, |byte| byte.is_ascii_digit());
        let whole = digits(start);
        let fraction = if self.byte(whole) == b'.' { digits(whole + 1) } else { whole };
        let exponent = fraction + 1 + usize::from(matches!(self.byte(fraction + 1), b'+' | b'-'));
        if matches!(self.byte(fraction), b'e' | b'E') && self.byte(exponent).is_ascii_digit() {
            digits(exponent)
        } else if fraction > whole + 1 {
            fraction
        } else {
            whole
        }
    }

    #[cold]
    fn heredoc_body(&self, start: usize) -> Option<usize> {
        let word = start + 2 + usize::from(self.byte(start + 2) == b'-');
        let end = self.skip(word, in_word);
        let newline = end + usize::from(self.byte(end) == b'\r');
        (end > word && self.byte(newline) == b'\n').then_some(newline + 1)
    }

    /// What ends the template that `opening` starts.
    pub fn delimiter(&self, opening: Token) -> Delimiter<'a> {
        match self.text[opening.span.range()].strip_prefix("<<") {
            Some(rest) => Delimiter::Heredoc(rest.strip_prefix('-').unwrap_or(rest).trim_end_matches(['\r', '\n'])),
            None => Delimiter::Quote,
        }
    }

    /// Reads a template's literal text, and moves past what stops it. `%{` is text unless `directives`.
    pub fn literal(&mut self, delimiter: Delimiter, directives: bool) -> (Span, Stop) {
        let start = self.at;
        if let Delimiter::Heredoc(word) = delimiter
            && self.byte(start.wrapping_sub(1)) == b'\n'
        {
            let line = &self.text[start..self.line_end(start)];
            if line.trim() == word {
                self.at = start + line.trim_end().len();
                return (Span::at(start), Stop::Closed);
            }
        }
        if let Delimiter::LooseHeredoc(word) = delimiter {
            return self.loose_literal(word, directives);
        }
        let quoted = delimiter.is_quote();
        let mut offset = start;
        let (end, resume, stop) = loop {
            offset = self.skip(offset, |byte| !matches!(byte, b'"' | b'\\' | b'\n' | b'{'));
            match self.text.as_bytes().get(offset) {
                None if delimiter == Delimiter::EndOfText => break (offset, offset, Stop::Closed),
                None => break (offset, offset, Stop::Unclosed),
                Some(b'\n') if delimiter == Delimiter::Quote => {
                    let end = offset - usize::from(offset > start && self.byte(offset - 1) == b'\r');
                    break (end, end, Stop::Unclosed);
                }
                Some(b'\n') => break (offset + 1, offset + 1, Stop::Line),
                Some(b'"') if quoted => break (offset, offset + 1, Stop::Closed),
                Some(b'\\') if quoted && matches!(self.byte(offset + 1), b'"' | b'\\') => offset += 1,
                Some(b'{') if offset > start => {
                    let sign = self.byte(offset - 1);
                    let doubled = offset > start + 1 && self.byte(offset - 2) == sign;
                    if (sign == b'$' || (sign == b'%' && directives)) && !doubled {
                        break (offset - 1, offset + 1 + usize::from(self.byte(offset + 1) == b'~'), Stop::Marker);
                    }
                }
                Some(_) => {}
            }
            offset += 1;
        };
        self.at = resume;
        (Span::new(start, end), stop)
    }

    fn loose_literal(&mut self, word: &str, directives: bool) -> (Span, Stop) {
        let (span, stop) = self.literal(Delimiter::EndOfText, directives);
        let line = self.text[span.range()].trim_end();
        match (stop, line.strip_suffix(word)) {
            (Stop::Line | Stop::Closed, Some(before)) => {
                self.at = span.start() + line.len();
                let kept =
                    if before.trim().is_empty() && self.byte(span.start() - 1) == b'\n' { 0 } else { before.len() };
                (Span::new(span.start(), span.start() + kept), Stop::Closed)
            }
            (Stop::Closed, None) => (span, Stop::Unclosed),
            _ => (span, stop),
        }
    }
}
