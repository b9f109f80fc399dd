//! Colours, and text that is safe to put between them.

use std::borrow::Cow;

use anstyle::{AnsiColor, Style};

use crate::source::stray_byte;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const ADDED: Style = AnsiColor::Green.on_default();
pub const REMOVED: Style = AnsiColor::Red.on_default();
pub const PLACE: Style = AnsiColor::Cyan.on_default();
pub const WARNED: Style = AnsiColor::Yellow.on_default();

/// Users' text on one line, with a visible stand-in for each character that a terminal would obey.
pub fn printable(text: &str) -> Cow<'_, str> {
    replace_controls(text, |c| c == '\t')
}

/// [`printable`], for text of several lines.
pub fn printable_lines(text: &str) -> Cow<'_, str> {
    replace_controls(text, |c| matches!(c, '\t' | '\n'))
}

fn replace_controls(text: &str, is_kept: impl Fn(char) -> bool) -> Cow<'_, str> {
    let stand_in = |c: char| match c {
        _ if is_kept(c) => None,
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(c)),
        // The last two ranges reorder the text around them.
        '\x7f'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => Some(char::REPLACEMENT_CHARACTER),
        _ => stray_byte(c).map(|_| char::REPLACEMENT_CHARACTER),
    };
    match text.contains(|c| stand_in(c).is_some()) {
        true => text.chars().map(|c| stand_in(c).unwrap_or(c)).collect(),
        false => Cow::Borrowed(text),
    }
}
