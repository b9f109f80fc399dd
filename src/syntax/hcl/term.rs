//! What an operator works on: literals, names, calls, and whatever is in brackets.

use super::Parsed;
use super::operators::LineBreak;
use super::reader::{Dialect, Reader};
use crate::source::{Name, Span};
use crate::syntax::lexer::{Token, TokenKind};
use crate::syntax::{Call, Expr, ExprKind, For, Member};

impl Reader<'_> {
    pub fn term(&mut self, line_break: LineBreak) -> Parsed<Expr> {
        self.skip_space(line_break);
        let Some(token @ Token { span, .. }) = self.next else { return Err(self.expected("an expression")) };
        if self.dialect == Dialect::Legacy && self.is_newer_than_0_11(token) {
            self.met_newer_syntax = true;
            return Err(self.expected("an expression"));
        }
        match (token.kind, self.text(span)) {
            (TokenKind::Quoted | TokenKind::Heredoc, _) => self.template(token),
            (TokenKind::Word, _) => self.word(line_break),
            (TokenKind::Number, digits) => {
                self.advance();
                Ok(self.build(span, || ExprKind::Number(digits.into())))
            }
            (TokenKind::Open, "(") => self.nested(span, |reader| reader.parentheses(span)),
            (TokenKind::Open, _) if self.lexer.is_before_for() => self.nested(span, |reader| reader.each(span)),
            (TokenKind::Open, "[") => self.nested(span, |reader| reader.tuple(span)),
            (TokenKind::Open, _) => self.nested(span, |reader| reader.object(span)),
            (TokenKind::Other, "!") => self.signed("!", line_break),
            (TokenKind::Other, "-") => self.signed("-", line_break),
            _ => Err(self.expected("an expression")),
        }
    }

    /// 0.11's interpolations have no objects, no `for` and no heredocs.
    fn is_newer_than_0_11(&self, token: Token) -> bool {
        token.kind == TokenKind::Heredoc || self.is_at("{") || (self.is_at("[") && self.lexer.is_before_for())
    }

    /// A keyword, a variable or a call.
    fn word(&mut self, line_break: LineBreak) -> Parsed<Expr> {
        let (name, span) = self.name("a name")?;
        self.skip_space(line_break);
        if self.is_at("(") || self.is_at("::") {
            return self.nested(span, |reader| reader.call(name.into(), span, line_break));
        }
        Ok(self.build(span, || match name {
            "null" => ExprKind::Null,
            "true" => ExprKind::Bool(true),
            "false" => ExprKind::Bool(false),
            _ => ExprKind::Variable(name.into()),
        }))
    }

    fn call(&mut self, mut name: Name, start: Span, line_break: LineBreak) -> Parsed<Expr> {
        while self.eat("::").is_some() {
            self.skip_space(line_break);
            name.push_str("::");
            name.push_str(self.name("the name of a function")?.0);
            self.skip_space(line_break);
        }
        if !self.is_at("(") {
            return Err(self.expected("`(`"));
        }
        let arguments = self.elements()?;
        let expands = self.eat("...").is_some();
        self.skip_newlines();
        let closing = self.eat(")").ok_or_else(|| self.expected("`,` or `)`"))?;
        Ok(self.build(start.to(closing), || ExprKind::Call(Box::new(Call { name, arguments, expands }))))
    }

    fn parentheses(&mut self, opening: Span) -> Parsed<Expr> {
        self.advance();
        let inner = self.expression(LineBreak::IsSpace)?;
        let closing = self.require(")")?;
        Ok(self.build(opening.to(closing), || ExprKind::Parens(Box::new(inner))))
    }

    /// Reads from the bracket in hand up to whatever follows the last element.
    fn elements(&mut self) -> Parsed<Vec<Expr>> {
        let opening = self.next_span();
        let mut elements = Vec::new();
        loop {
            self.advance();
            self.skip_newlines();
            match self.next {
                None => return Err(self.never_closed(opening)),
                Some(Token { kind: TokenKind::Close, .. }) => return Ok(elements),
                Some(_) => {
                    let element = self.expression(LineBreak::IsSpace)?;
                    if self.builds {
                        elements.push(element);
                    }
                }
            }
            if !self.at(TokenKind::Comma) {
                return Ok(elements);
            }
        }
    }

    fn tuple(&mut self, opening: Span) -> Parsed<Expr> {
        let kind = ExprKind::Tuple(self.elements()?);
        let closing = self.eat("]").ok_or_else(|| self.expected("`,` or `]`"))?;
        Ok(self.build(opening.to(closing), || kind))
    }

    fn object(&mut self, opening: Span) -> Parsed<Expr> {
        self.advance();
        let mut members = Vec::new();
        loop {
            self.skip_newlines();
            if let Some(closing) = self.eat("}") {
                return Ok(self.build(opening.to(closing), || ExprKind::Object(members)));
            }
            if self.next.is_none() {
                return Err(self.never_closed(opening));
            }
            let mut key = self.expression(LineBreak::Ends)?;
            if self.builds && matches!(key.kind, ExprKind::Variable(_) | ExprKind::Null | ExprKind::Bool(_)) {
                key.kind = ExprKind::String(self.text(key.span).into());
            }
            self.eat("=").or_else(|| self.eat(":")).ok_or_else(|| self.expected("`=` after the key"))?;
            let value = self.expression(LineBreak::Ends)?;
            if self.builds {
                members.push(Member { key, value });
            }
            match self.next.map(|token| token.kind) {
                Some(TokenKind::Comma | TokenKind::Newline) => self.advance(),
                Some(TokenKind::Close) | None => {}
                Some(_) => return Err(self.expected("`,`, `}` or a new line")),
            }
        }
    }

    /// A `for` expression, in either kind of brackets.
    fn each(&mut self, opening: Span) -> Parsed<Expr> {
        let is_object = self.text(opening) == "{";
        self.advance();
        self.skip_newlines();
        self.require("for")?;
        let (key_name, value_name, collection) = self.loop_header()?;
        self.require(":")?;
        let mut key = None;
        if is_object {
            key = Some(self.expression(LineBreak::IsSpace)?);
            self.require("=>")?;
        }
        let value = self.expression(LineBreak::IsSpace)?;
        let groups = is_object && self.eat("...").is_some();
        self.skip_newlines();
        let mut condition = None;
        if self.eat("if").is_some() {
            condition = Some(self.expression(LineBreak::IsSpace)?);
        }
        let closing = self.require(if is_object { "}" } else { "]" })?;
        let each = For { key_name, value_name, collection, key, value, groups, condition };
        Ok(self.build(opening.to(closing), || ExprKind::For(Box::new(each))))
    }

    /// What follows `for`: the names of the key and of the value, and the collection.
    pub fn loop_header(&mut self) -> Parsed<(Option<Name>, Name, Expr)> {
        let first = self.loop_name()?;
        let (key_name, value_name) = match self.eat(",") {
            Some(_) => (Some(first), self.loop_name()?),
            None => (None, first),
        };
        self.require("in")?;
        Ok((key_name, value_name, self.expression(LineBreak::IsSpace)?))
    }

    fn loop_name(&mut self) -> Parsed<Name> {
        self.skip_newlines();
        let (name, _) = self.name("a name after `for`")?;
        self.skip_newlines();
        Ok(name.into())
    }
}
