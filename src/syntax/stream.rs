//! A whole file's tokens, for code that works on text without parsing it.

use super::lexer::{Delimiter, Lexer, Stop, Token, TokenKind};
use crate::source::Span;

/// Every token, those inside interpolations too. There `${` and `%{` are `Open`, and literal text is `Other`.
pub(super) struct Pieces<'a> {
    lexer: Lexer<'a>,
    /// The open templates, each with the braces open in it. With none, the lexer is in its literal text.
    templates: Vec<(Delimiter<'a>, usize)>,
    /// A heredoc has been met that only Terraform 0.11 finds the end of.
    loose: bool,
}

impl<'a> Pieces<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { lexer: Lexer::of_file(text), templates: Vec::new(), loose: false }
    }

    /// Follows 0.11 wherever later engines would find no end.
    fn delimiter(&mut self, opening: Token) -> Delimiter<'a> {
        match self.lexer.delimiter(opening) {
            Delimiter::Quote if !self.templates.is_empty() => Delimiter::InnerQuote,
            Delimiter::Heredoc(word) if self.templates.is_empty() => {
                self.loose = self.loose || !self.lexer.text[self.lexer.at..].lines().any(|line| line.trim() == word);
                if self.loose { Delimiter::LooseHeredoc(word) } else { Delimiter::Heredoc(word) }
            }
            delimiter => delimiter,
        }
    }
}

impl Iterator for Pieces<'_> {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        if let Some((delimiter, braces @ 0)) = self.templates.last_mut() {
            let (text, stop) = self.lexer.literal(*delimiter, true);
            let kind = if stop == Stop::Marker { TokenKind::Open } else { TokenKind::Other };
            match stop {
                Stop::Marker => *braces = 1,
                Stop::Line => {}
                Stop::Closed | Stop::Unclosed => drop(self.templates.pop()),
            }
            return Some(Token { kind, span: Span::new(text.start(), self.lexer.at) });
        }
        let token = self.lexer.token()?;
        match (token.kind, self.lexer.byte(token.span.end() - 1), self.templates.last_mut()) {
            (TokenKind::Quoted | TokenKind::Heredoc, ..) => {
                let delimiter = self.delimiter(token);
                self.templates.push((delimiter, 0));
            }
            (TokenKind::Open, b'{', Some((_, braces))) => *braces += 1,
            (TokenKind::Close, b'}', Some((_, braces))) => *braces -= 1,
            _ => {}
        }
        Some(token)
    }
}

/// The tokens of a file, which need not be valid. Spaces and the byte-order mark are not tokens.
pub fn tokens(text: &str) -> impl Iterator<Item = Token> {
    let mut pieces = Pieces::new(text);
    std::iter::from_fn(move || {
        let mut token = pieces.next()?;
        while !pieces.templates.is_empty()
            && let Some(inner) = pieces.next()
        {
            token.span = token.span.to(inner.span);
        }
        Some(token)
    })
}
