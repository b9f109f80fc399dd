//! A list of secret names will always miss one. So where a report gets published, a provider block in a message shows
//! a literal only if its argument is known to be harmless.

use crate::catalogue::settings::is_public;
use crate::config::secrets::has_literal;
use crate::source::Span;
use crate::syntax::{self, Token, TokenKind};

/// The blocks that a message can show whole. They hold no provider settings.
const WIRING: &[&str] = &["import", "module", "moved", "removed", "terraform"];

/// `message` with the literals and the comments of its provider blocks hidden.
pub fn without_settings(message: &str) -> String {
    let has_block = |line: &str| line.trim_start().starts_with("provider ") || line.contains("{\"provider\":");
    if !message.lines().any(has_block) {
        return message.to_owned();
    }
    let mut shown = String::new();
    let mut end = 0;
    for (span, stand_in) in hidden(message) {
        shown += &message[end..span.start()];
        shown += stand_in;
        end = span.end();
    }
    shown + &message[end..]
}

fn hidden(message: &str) -> Vec<(Span, &'static str)> {
    let tokens: Vec<Token> = syntax::tokens(message).collect();
    let text = |index: usize| tokens.get(index).map_or("", |token| &message[token.span.range()]);
    let mut hidden = Vec::new();
    // The argument in hand inside each open brace.
    let mut arguments: Vec<&str> = Vec::new();
    let mut is_wiring = false;
    for (index, token) in tokens.iter().enumerate() {
        let before = index.checked_sub(1).map_or("\n", text);
        if arguments.is_empty() && before == "\n" {
            is_wiring = WIRING.contains(&text(index));
        }
        let is_key = text(index + 1) == "=" || (text(index + 1) == ":" && matches!(before, "{" | "," | "\n"));
        let is_setting = !is_wiring && arguments.last().is_some_and(|argument| !is_public(argument));
        match token.kind {
            TokenKind::Open if text(index) == "{" => arguments.push(""),
            TokenKind::Close if text(index) == "}" => _ = arguments.pop(),
            TokenKind::Comment if !is_wiring => hidden.push((token.span, "# ***")),
            _ if is_key => {
                if let Some(argument) = arguments.last_mut() {
                    *argument = text(index).trim_matches('"');
                }
            }
            // It is a label.
            TokenKind::Quoted if text(index + 1) == "{" => {}
            TokenKind::Quoted if is_setting && has_literal(text(index)) => hidden.push((token.span, "\"***\"")),
            TokenKind::Heredoc | TokenKind::Number if is_setting => hidden.push((token.span, "\"***\"")),
            _ => {}
        }
    }
    hidden
}
