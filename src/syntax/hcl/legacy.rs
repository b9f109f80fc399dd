//! The outline of a Terraform 0.11 file. Line breaks mean nothing, commas are optional, blocks and maps are the same
//! thing, and outside `${ }` every value is a literal.

use compact_str::format_compact;

use super::Parsed;
use super::reader::Reader;
use crate::source::Name;
use crate::source::Span;
use crate::syntax::lexer::{Token, TokenKind, in_word};
use crate::syntax::{Attribute, Block, Body, Expr, ExprKind, MAX_NESTING, Member, SyntaxError, limits, tokens};

impl Reader<'_> {
    /// Reads up to the brace that closes `opening`, or else to the end of the file. `owner` is the block's type.
    pub fn legacy_body(&mut self, opening: Option<Span>, owner: &str) -> Parsed<Body> {
        let mut body = Body::default();
        while self.has_item(opening)? {
            let first = self.legacy_key()?;
            let (name, name_span) = (self.key_name(&first), first.span);
            if self.eat("=").is_some() {
                self.skip_newlines();
                let prose = name == "description" && matches!(owner, "variable" | "output");
                let value = if prose { self.legacy_prose()? } else { self.legacy_value()? };
                self.read_up_to = value.span.end();
                body.attributes.push(Attribute { name, name_span, value });
            } else {
                let (keys, opening) = self.keys_before_brace()?;
                let labels = keys.iter().map(|key| self.key_name(key)).collect();
                let inner = self.nested(opening, |reader| reader.legacy_body(Some(opening), &name))?;
                let closing = self.eat("}").ok_or_else(|| self.expected("`}`"))?;
                let (span, braces) = (name_span.to(closing), opening.to(closing));
                let name_span = keys.last().map_or(name_span, |key| key.span);
                body.blocks.push(Block { kind: name, labels, name_span, span, braces, body: inner });
            }
            self.skip_newlines();
            self.eat(",");
        }
        Ok(body)
    }

    fn has_item(&mut self, opening: Option<Span>) -> Parsed<bool> {
        self.skip_newlines();
        match (self.next, opening) {
            (None, Some(opening)) => Err(self.never_closed(opening)),
            (None, None) | (Some(Token { kind: TokenKind::Close, .. }), Some(_)) => Ok(false),
            _ => Ok(true),
        }
    }

    fn legacy_key(&mut self) -> Parsed<Expr> {
        let key = match self.next {
            Some(token @ Token { kind: TokenKind::Quoted, .. }) => self.template(token)?,
            Some(Token { kind: TokenKind::Word, span }) => {
                let span = Span::new(span.start(), self.lexer.skip(span.end(), |byte| in_word(byte) || byte == b'.'));
                self.resume_at(span.end());
                Expr { span, kind: ExprKind::String(self.legacy_name_at(span)?) }
            }
            _ => return Err(self.failure("the name of an argument or block")),
        };
        self.skip_newlines();
        Ok(key)
    }

    /// Names can hold dots, and after a dot they can start with a digit.
    pub fn legacy_name_at(&self, span: Span) -> Parsed<Name> {
        let name = self.text(span);
        let allowed = |character: char| character.is_ascii() || character.is_alphanumeric();
        if name.chars().all(allowed) { Ok(name.into()) } else { self.name_at(span).map(Name::from) }
    }

    /// A key with an interpolation in it is named by its text.
    fn key_name(&self, key: &Expr) -> Name {
        key.as_str().unwrap_or_else(|| self.text(key.span).trim_matches('"')).into()
    }

    fn keys_before_brace(&mut self) -> Parsed<(Vec<Expr>, Span)> {
        let mut keys = Vec::new();
        loop {
            if let Some(opening) = self.eat("{") {
                return Ok((keys, opening));
            }
            if !self.at(TokenKind::Word) && !self.at(TokenKind::Quoted) {
                return Err(self.failure(if keys.is_empty() { "`=` or `{`" } else { "`{`" }));
            }
            keys.push(self.legacy_key()?);
        }
    }

    fn legacy_value(&mut self) -> Parsed<Expr> {
        let Some(token) = self.next else { return Err(self.expected("a value")) };
        let span = token.span;
        match (token.kind, self.text(span)) {
            (TokenKind::Quoted | TokenKind::Heredoc, _) => self.template(token),
            (TokenKind::Number, _) | (_, "-" | ".") => self.legacy_number(span.start()),
            (_, word @ ("true" | "false")) => {
                self.advance();
                Ok(Expr { span, kind: ExprKind::Bool(word == "true") })
            }
            (_, bracket @ ("{" | "[")) => {
                self.advance();
                self.nested(
                    span,
                    |reader| if bracket == "{" { reader.legacy_map(span) } else { reader.legacy_list(span) },
                )
            }
            _ => Err(self.failure("a value")),
        }
    }

    /// 0.11 never looks inside a description, so it can hold any `${ }` whose braces balance.
    fn legacy_prose(&mut self) -> Parsed<Expr> {
        let start = self.next_span().start();
        self.legacy_value().or_else(|error| {
            let rest = &self.lexer.text[start..];
            let whole = tokens(rest).next().map_or("", |token| &rest[token.span.range()]);
            let prose = match whole.strip_prefix('"') {
                Some(quoted) => quoted.strip_suffix('"'),
                None => whole.split_once('\n').and_then(|(_, lines)| lines.rfind('\n').map(|end| &lines[..=end])),
            };
            let closed = whole.len() < rest.len();
            let in_interpolation = whole.find("${").is_some_and(|marker| start + marker <= error.span.start());
            let kind = ExprKind::String(prose.filter(|_| closed && in_interpolation).ok_or(error)?.into());
            self.resume_at(start + whole.len());
            Ok(Expr { span: Span::new(start, start + whole.len()), kind })
        })
    }

    fn legacy_number(&mut self, start: usize) -> Parsed<Expr> {
        let digits = start + usize::from(self.lexer.byte(start) == b'-');
        let end = self.lexer.skip(digits, |byte| byte.is_ascii_hexdigit() || b".xX+-".contains(&byte));
        let (sign, written) = (&self.lexer.text[start..digits], &self.lexer.text[digits..end]);
        let number = match written.strip_prefix("0x").or_else(|| written.strip_prefix("0X")) {
            Some(hex) => u64::from_str_radix(hex, 16).ok().map(|value| format_compact!("{sign}{value}")),
            None if written.starts_with(['+', '-']) || written.parse::<f64>().is_err() => None,
            None if written.starts_with('.') => Some(format_compact!("{sign}0{written}")),
            None => Some(format_compact!("{sign}{}", written.trim_end_matches('.'))),
        };
        let kind = ExprKind::Number(number.ok_or_else(|| self.failure("a value"))?);
        self.resume_at(end);
        Ok(Expr { span: Span::new(start, end), kind })
    }

    fn legacy_list(&mut self, opening: Span) -> Parsed<Expr> {
        let mut elements = Vec::new();
        while self.has_item(Some(opening))? {
            if self.eat(",").is_none() {
                elements.push(self.legacy_value()?);
                if self.has_item(Some(opening))? && !self.at(TokenKind::Comma) {
                    return Err(self.failure("`,` or `]`"));
                }
            }
        }
        let closing = self.eat("]").ok_or_else(|| self.expected("`]`"))?;
        Ok(Expr { span: opening.to(closing), kind: ExprKind::Tuple(elements) })
    }

    fn legacy_map(&mut self, opening: Span) -> Parsed<Expr> {
        let mut members = Vec::new();
        while self.has_item(Some(opening))? {
            let key = self.legacy_key()?;
            let value = if self.eat("=").is_some() {
                self.skip_newlines();
                self.legacy_value()?
            } else {
                self.labelled_map()?
            };
            self.read_up_to = value.span.end();
            members.push(Member { key, value });
            self.skip_newlines();
            self.eat(",");
        }
        let closing = self.eat("}").ok_or_else(|| self.expected("`}`"))?;
        Ok(Expr { span: opening.to(closing), kind: ExprKind::Object(members) })
    }

    /// In a map, `a "b" { }` means `a = { b = { } }`.
    fn labelled_map(&mut self) -> Parsed<Expr> {
        let (keys, opening) = self.keys_before_brace()?;
        if self.nesting + keys.len() > MAX_NESTING {
            return Err(limits::too_nested(opening));
        }
        self.nesting += keys.len();
        let innermost = self.nested(opening, |reader| reader.legacy_map(opening))?;
        self.nesting -= keys.len();
        Ok(keys.into_iter().rev().fold(innermost, |value, key| Expr {
            span: key.span.to(value.span),
            kind: ExprKind::Object(vec![Member { key, value }]),
        }))
    }

    /// Names, operators and brackets where 0.11 has no place for them are signs of a newer file.
    fn failure(&mut self, what: &str) -> SyntaxError {
        self.met_newer_syntax |= self.at(TokenKind::Word) || self.at(TokenKind::Other) || self.at(TokenKind::Open);
        self.expected(what)
    }
}
