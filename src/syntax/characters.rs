//! Names the characters that an editor or a web page slips in, and that look right or cannot be seen.

use super::SyntaxError;
use crate::source::{Span, stray_byte};

/// An error for the first such character in `span`, which is code and not the text of a string.
pub(super) fn misplaced(text: &str, span: Span) -> Option<SyntaxError> {
    text[span.range()].char_indices().find_map(|(offset, character)| {
        let start = span.start() + offset;
        Some(SyntaxError::new(Span::new(start, start + character.len_utf8()), describe(character)?))
    })
}

/// An error if the whole file is what a tool keeps in git in place of the text.
pub(super) fn stand_in(text: &str) -> Option<SyntaxError> {
    let message = if text.starts_with("\0GITCRYPT") {
        "the file is encrypted by git-crypt: run `git-crypt unlock`"
    } else if text.starts_with("version https://git-lfs.") {
        "the file is a Git LFS pointer: run `git lfs pull`"
    } else {
        return None;
    };
    Some(SyntaxError::new(Span::at(0), message.to_owned()))
}

pub(super) fn is_curly_quote(character: char) -> bool {
    matches!(character, '\u{2018}'..='\u{201f}' | '«' | '»')
}

fn describe(character: char) -> Option<String> {
    const ENCODING: &str = "engines read only UTF-8, so save the file as that and not as UTF-16 or a code page";
    if let Some(byte) = stray_byte(character) {
        return Some(format!("the byte 0x{byte:02X} is not valid UTF-8: {ENCODING}"));
    }
    let (name, advice) = match character {
        '\0' => ("a NUL byte", ENCODING),
        '\u{a0}' | '\u{2007}' | '\u{202f}' => ("a no-break space", "write an ordinary space"),
        '\u{feff}' => ("a byte-order mark in the middle of the file", "delete it"),
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' => ("an invisible character", "delete it"),
        '\u{2010}'..='\u{2015}' | '\u{2212}' => ("a typographic dash", "write `-`"),
        _ if is_curly_quote(character) => ("a curly quote", "write a straight `\"`"),
        _ if character.is_whitespace() && !character.is_ascii() => ("a typographic space", "write an ordinary space"),
        _ => return None,
    };
    Some(format!("this is {name} (U+{:04X}): {advice}", u32::from(character)))
}
