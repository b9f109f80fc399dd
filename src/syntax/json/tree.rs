//! JSON values with their places in the file. Repeated keys and their order are kept.

use std::borrow::Cow;

use crate::source::Span;
use crate::syntax::lexer::{Lexer, content_start};
use crate::syntax::{MAX_NESTING, SyntaxError, characters, limits};

pub struct Node {
    pub span: Span,
    pub shape: Shape,
    /// The members of an object or the elements of an array.
    pub entries: Vec<Entry>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Object,
    Array,
    String,
    Null,
    /// A number, `true` or `false`.
    Word,
}

pub struct Entry {
    /// With its quotes. An array's elements have none.
    pub key: Option<Span>,
    pub value: Node,
}

impl Entry {
    pub fn span(&self) -> Span {
        self.key.unwrap_or(self.value.span).to(self.value.span)
    }

    pub fn name<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.key.map(|key| decode(text, key).value).unwrap_or_default()
    }
}

/// serde_json judges the syntax. Finding the spans in text that is known to be valid then takes one pass, where
/// nested `RawValue`s would take one for each level.
pub fn parse(text: &str) -> Result<Node, SyntaxError> {
    limits::check_size(text)?;
    match serde_json::from_str::<serde::de::IgnoredAny>(&text[content_start(text)..]) {
        Ok(_) => node(&mut Lexer::of_file(text), 0),
        Err(error) => Err(locate(text, &error)),
    }
}

fn locate(text: &str, error: &serde_json::Error) -> SyntaxError {
    let start = content_start(text);
    let lines_before = text[start..].split_inclusive('\n').take(error.line().saturating_sub(1));
    let mut offset =
        (start + lines_before.map(str::len).sum::<usize>() + error.column().saturating_sub(1)).min(text.len());
    while !text.is_char_boundary(offset) {
        offset -= 1;
    }
    let length = text[offset..].chars().next().map_or(0, char::len_utf8);
    let span = Span::new(offset, offset + length);
    if let Some(error) = characters::misplaced(text, span) {
        return error;
    }
    if let Some(before) = text[..offset].trim_end().strip_suffix(',')
        && text[offset..].starts_with(['}', ']'])
    {
        let comma = Span::new(before.len(), before.len() + 1);
        return SyntaxError::new(comma, "this is a trailing comma, which JSON does not allow: delete it");
    }
    let message = error.to_string();
    let reason = message.rsplit_once(" at line ").map_or(&*message, |(reason, _)| reason);
    SyntaxError::new(span, format!("this is not valid JSON: {reason}"))
}

fn skip_punctuation(cursor: &mut Lexer) -> u8 {
    cursor.at = cursor.skip(cursor.at, |byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b',' | b':'));
    cursor.byte(cursor.at)
}

fn node(cursor: &mut Lexer, depth: usize) -> Result<Node, SyntaxError> {
    let first = skip_punctuation(cursor);
    let (start, mut entries) = (cursor.at, Vec::new());
    cursor.at += 1;
    let shape = match first {
        b'{' | b'[' if depth >= MAX_NESTING => return Err(limits::too_nested(Span::new(start, cursor.at))),
        b'{' | b'[' => {
            while !matches!(skip_punctuation(cursor), b'}' | b']' | 0) {
                let key = if first == b'{' { Some(node(cursor, depth)?.span) } else { None };
                entries.push(Entry { key, value: node(cursor, depth + 1)? });
            }
            cursor.at += 1;
            if first == b'{' { Shape::Object } else { Shape::Array }
        }
        b'"' => loop {
            cursor.at = cursor.skip(cursor.at, |byte| !matches!(byte, b'"' | b'\\')) + 1;
            if cursor.byte(cursor.at - 1) != b'\\' {
                break Shape::String;
            }
            cursor.at += 1;
        },
        _ => {
            cursor.at =
                cursor.skip(cursor.at, |byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'+' | b'-'));
            if first == b'n' { Shape::Null } else { Shape::Word }
        }
    };
    Ok(Node { span: Span::new(start, cursor.at), shape, entries })
}

/// A string's value, and the way back from it to the file.
pub struct Decoded<'a> {
    pub value: Cow<'a, str>,
    start: usize,
    /// Where each escape ends, in the value and in the file.
    escapes: Vec<(usize, usize)>,
}

impl Decoded<'_> {
    pub fn in_file(&self, span: Span) -> Span {
        let place = |offset: usize| {
            let before = &self.escapes[..self.escapes.partition_point(|&(end, _)| end <= offset)];
            let (in_value, in_file) = before.last().copied().unwrap_or((0, self.start));
            in_file + offset - in_value
        };
        Span::new(place(span.start()), place(span.end()))
    }
}

/// Decodes the valid JSON string at `span`. Half of a surrogate pair is U+FFFD, as it is for the engines.
pub fn decode(text: &str, span: Span) -> Decoded<'_> {
    let (start, end) = (span.start() + 1, span.end() - 1);
    let (mut rest, mut value, mut escapes) = (&text[start..end], String::new(), Vec::new());
    while let Some(plain) = rest.find('\\') {
        value.push_str(&rest[..plain]);
        rest = &rest[plain..];
        let lengths: &[usize] = if rest.starts_with("\\u") { &[6, 12] } else { &[2] };
        let read =
            |&length: &usize| Some((serde_json::from_str(&format!("\"{}\"", rest.get(..length)?)).ok()?, length));
        let (character, length) = lengths.iter().find_map(read).unwrap_or((char::REPLACEMENT_CHARACTER, lengths[0]));
        value.push(character);
        rest = &rest[length..];
        escapes.push((value.len(), end - rest.len()));
    }
    let value = if escapes.is_empty() { Cow::Borrowed(rest) } else { Cow::Owned(value + rest) };
    Decoded { value, start, escapes }
}
