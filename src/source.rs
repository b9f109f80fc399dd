//! The text of a file, and places in it.

use std::borrow::Cow;
use std::ops::{Index, Range};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

/// An identifier or a block label.
pub type Name = compact_str::CompactString;

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    start: u32,
    end: u32,
}

impl Span {
    /// Sources are far smaller than 4 GiB: the parser refuses larger ones.
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub fn at(offset: usize) -> Self {
        Self::new(offset, offset)
    }

    pub fn start(self) -> usize {
        self.start as usize
    }

    pub fn end(self) -> usize {
        self.end as usize
    }

    pub fn range(self) -> Range<usize> {
        self.start()..self.end()
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    pub fn contains(self, other: Span) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    /// From the start of `self` to the end of `other`.
    pub fn to(self, other: Span) -> Span {
        Span { start: self.start, end: other.end }
    }
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Self {
        Self::new(range.start, range.end)
    }
}

/// Engines accept stray bytes in comments. Each is held as the private-use character at this base plus the byte.
const STRAY_BYTE_BASE: u32 = 0x10_FF00;

/// The byte that `character` stands in for, if it is one that is not UTF-8.
pub fn stray_byte(character: char) -> Option<u8> {
    let byte = u8::try_from(u32::from(character).checked_sub(STRAY_BYTE_BASE)?).ok()?;
    (!byte.is_ascii()).then_some(byte)
}

/// Whether `text` can hold a stand-in: all of them start with this byte in UTF-8.
fn may_hold_stand_in(text: &str) -> bool {
    memchr::memchr(0xF4, text.as_bytes()).is_some()
}

/// The bytes that `text` stands for on disk.
pub fn encode(text: &str) -> Cow<'_, [u8]> {
    if !may_hold_stand_in(text) {
        return Cow::Borrowed(text.as_bytes());
    }
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match stray_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    Cow::Owned(bytes)
}

/// The inverse of [`encode`], for any bytes at all.
pub fn decode(bytes: Vec<u8>) -> String {
    let bytes = match String::from_utf8(bytes) {
        Ok(text) if !may_hold_stand_in(&text) => return text,
        Ok(text) => text.into_bytes(),
        Err(error) => error.into_bytes(),
    };
    let stand_in = |byte: u8| char::from_u32(STRAY_BYTE_BASE + u32::from(byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match stray_byte(character) {
                Some(_) => text.extend(character.encode_utf8(&mut [0; 4]).bytes().filter_map(stand_in)),
                None => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().copied().filter_map(stand_in));
    }
    text
}

/// A file's text, byte-order mark and line ends included.
#[derive(Debug)]
pub struct Source {
    /// Absolute, with links resolved.
    pub path: PathBuf,
    pub text: String,
    /// Its permissions, if it was read from the disk.
    pub mode: Option<u32>,
    /// The offset of each line break. Made for the first message.
    line_breaks: OnceLock<Vec<usize>>,
    /// The offset of the first code on each line. Made for the first search for comments.
    pub code_starts: OnceLock<Vec<usize>>,
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text && self.path == other.path
    }
}

impl Eq for Source {}

impl Source {
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Arc<Self> {
        Self::with_mode(path, text, None)
    }

    pub fn with_mode(path: impl Into<PathBuf>, text: impl Into<String>, mode: Option<u32>) -> Arc<Self> {
        Arc::new(Self {
            path: path.into(),
            text: text.into(),
            mode,
            line_breaks: OnceLock::new(),
            code_starts: OnceLock::new(),
        })
    }

    pub fn bytes(&self) -> Cow<'_, [u8]> {
        encode(&self.text)
    }

    pub fn at(self: &Arc<Self>, span: Span) -> Location {
        Location { source: Arc::clone(self), span }
    }

    /// Where the line that holds `offset` starts, after any byte-order mark.
    pub fn line_start(&self, offset: usize) -> usize {
        match memchr::memrchr(b'\n', &self.text.as_bytes()[..offset]) {
            Some(newline) => newline + 1,
            None if self.text.starts_with('\u{feff}') => '\u{feff}'.len_utf8().min(offset),
            None => 0,
        }
    }

    /// Where the line above the one that starts at `start` starts. That is `start` itself for the first line.
    pub fn line_above(&self, start: usize) -> usize {
        if self.text[..start].ends_with('\n') { self.line_start(start - 1) } else { start }
    }

    /// Where the line that holds `offset` ends, after its line break.
    pub fn line_end(&self, offset: usize) -> usize {
        memchr::memchr(b'\n', &self.text.as_bytes()[offset..]).map_or(self.text.len(), |newline| offset + newline + 1)
    }

    /// The line and the column (in characters) of `offset`, both from 1.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        let line_breaks = self.line_breaks.get_or_init(|| memchr::memchr_iter(b'\n', self.text.as_bytes()).collect());
        let line = line_breaks.partition_point(|&line_break| line_break < offset) + 1;
        (line, self.text[self.line_start(offset)..offset].chars().count() + 1)
    }
}

impl Index<Span> for Source {
    type Output = str;

    fn index(&self, span: Span) -> &str {
        &self.text[span.range()]
    }
}

/// A span together with the text it is in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub source: Arc<Source>,
    pub span: Span,
}

impl Location {
    pub fn line(&self) -> usize {
        self.source.position(self.span.start()).0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_survive_decoding() {
        for bytes in [&b"# Z\xfcrich\n"[..], "# Zürich \u{10FF80} \u{10FF41}".as_bytes(), b"\xf4\x8f\xbe"] {
            assert_eq!(encode(&decode(bytes.to_vec())), bytes);
        }
    }

    #[test]
    fn positions_count_characters_and_skip_the_byte_order_mark() {
        let source = Source::new("main.tf", "\u{feff}é = 1\r\nb = 2");
        assert_eq!(source.position(6), (1, 3));
        assert_eq!(source.position(11), (2, 1));
    }
}
