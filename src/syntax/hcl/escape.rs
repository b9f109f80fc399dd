//! The value of a template's literal text.

use std::borrow::Cow;

use super::Parsed;
use super::reader::{Dialect, Reader};
use crate::source::Span;
use crate::syntax::SyntaxError;
use crate::syntax::lexer::Delimiter;

impl<'a> Reader<'a> {
    /// Backslashes count only between quotes. A heredoc's line ends are part of its value, `\r\n` too.
    pub fn unescape(&self, span: Span, delimiter: Delimiter) -> Parsed<Cow<'a, str>> {
        let written = self.text(span);
        if !written.bytes().any(|byte| matches!(byte, b'\\' | b'{')) {
            return Ok(Cow::Borrowed(written));
        }
        let (mut value, mut rest) = (String::with_capacity(written.len()), written);
        while let Some(first) = rest.chars().next() {
            let (character, length) = match rest.as_bytes() {
                [b'$', b'$', b'{', ..] => ('$', 2),
                [b'%', b'%', b'{', ..] if self.dialect == Dialect::Current => ('%', 2),
                [b'\\', ..] if delimiter.is_quote() => backslash(rest, self.dialect).ok_or_else(|| {
                    let (start, length) =
                        (span.end() - rest.len(), rest.chars().take(2).map(char::len_utf8).sum::<usize>());
                    SyntaxError::new(
                        Span::new(start, start + length),
                        r"this is not a valid escape: a backslash is `\\`",
                    )
                })?,
                _ => (first, first.len_utf8()),
            };
            value.push(character);
            rest = &rest[length..];
        }
        Ok(Cow::Owned(value))
    }
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn backslash(text: &str, dialect: Dialect) -> Option<(char, usize)> {
    let coded = |start: usize, end: usize, radix: u32| {
        let digits = text.get(start..end).filter(|digits| digits.chars().all(|digit| digit.is_digit(radix)))?;
        Some((char::from_u32(u32::from_str_radix(digits, radix).ok()?)?, end))
    };
    match (text.as_bytes().get(1)?, dialect) {
        (b'n', _) => Some(('\n', 2)),
        (b'r', _) => Some(('\r', 2)),
        (b't', _) => Some(('\t', 2)),
        (b'"', _) => Some(('"', 2)),
        (b'\\', _) => Some(('\\', 2)),
        (b'u', _) => coded(2, 6, 16),
        (b'U', _) => coded(2, 10, 16),
        (b'a', Dialect::Legacy) => Some(('\x07', 2)),
        (b'b', Dialect::Legacy) => Some(('\x08', 2)),
        (b'f', Dialect::Legacy) => Some(('\x0c', 2)),
        (b'v', Dialect::Legacy) => Some(('\x0b', 2)),
        (b'x', Dialect::Legacy) => coded(2, 4, 16),
        (b'0'..=b'3', Dialect::Legacy) => coded(1, 4, 8),
        _ => None,
    }
}
