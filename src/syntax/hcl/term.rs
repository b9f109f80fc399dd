//! The terms of an expression that are read without hcl-edit: templates, objects, tuples, calls and dotted references.

use super::Parsed;
use super::reader::{Dialect, Reader};
use crate::source::Span;
use crate::syntax::lexer::{Token, TokenKind, in_word, starts_word};
use crate::syntax::{Call, Expr, ExprKind, Member, Step, StepKind};

impl Reader<'_> {
    /// Reads the term that starts at `token`, if it is one of these. Where an `operand` is not due, `[` is an index.
    #[inline]
    pub fn term(&mut self, token: Token, operand: bool) -> Parsed<Option<Expr>> {
        match token.kind {
            TokenKind::Quoted | TokenKind::Heredoc => self.template(token).map(Some),
            TokenKind::Word if self.step_at(token.span.end()).is_some() => self.reference(token.span).map(Some),
            TokenKind::Open if self.lexer.byte(token.span.start()) == b'{' && !self.lexer.is_before_for() => {
                self.nested(token.span, |reader| reader.object(token.span)).map(Some)
            }
            TokenKind::Open
                if operand && self.lexer.byte(token.span.start()) == b'[' && !self.lexer.is_before_for() =>
            {
                self.nested(token.span, |reader| reader.tuple(token.span)).map(Some)
            }
            TokenKind::Word
                if self.lexer.byte(token.span.end()) == b'(' && !matches!(self.text(token.span), "in" | "if") =>
            {
                self.nested(token.span, |reader| reader.call(token.span)).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// The value of a word or a number that stands alone.
    pub fn atom(&self, token: Token) -> Parsed<Expr> {
        let kind = match (token.kind, self.text(token.span)) {
            (TokenKind::Number, digits) => ExprKind::Number(digits.into()),
            (_, "null") => ExprKind::Null,
            (_, "true") => ExprKind::Bool(true),
            (_, "false") => ExprKind::Bool(false),
            _ => ExprKind::Variable(self.name_at(token.span)?),
        };
        Ok(Expr { span: token.span, kind })
    }

    /// The name in a `.name` at `dot`. In 0.11 a name can also be `*`, or start with a digit.
    fn step_at(&self, dot: usize) -> Option<Span> {
        if self.lexer.byte(dot) != b'.' {
            return None;
        }
        let (first, legacy) = (self.lexer.byte(dot + 1), self.dialect == Dialect::Legacy);
        if starts_word(first) || (legacy && first.is_ascii_digit()) {
            return Some(Span::new(dot + 1, self.lexer.skip(dot + 1, in_word)));
        }
        (legacy && first == b'*').then(|| Span::new(dot + 1, dot + 2))
    }

    fn reference(&mut self, word: Span) -> Parsed<Expr> {
        let base = self.atom(Token { kind: TokenKind::Word, span: word })?;
        let (mut steps, mut end) = (Vec::with_capacity(2), word.end());
        while let Some(span) = self.step_at(end) {
            let kind = match (self.dialect, self.text(span)) {
                (Dialect::Current, _) => StepKind::Attribute(self.name_at(span)?),
                (Dialect::Legacy, "*") => StepKind::AttributeSplat,
                (Dialect::Legacy, digits) if digits.bytes().all(|byte| byte.is_ascii_digit()) => {
                    StepKind::Index(Expr { span, kind: ExprKind::Number(digits.into()) })
                }
                (Dialect::Legacy, _) => StepKind::Attribute(self.legacy_name_at(span)?),
            };
            steps.push(Step { span: Span::new(end, span.end()), kind });
            end = span.end();
        }
        self.resume_at(end);
        Ok(Expr { span: Span::new(word.start(), end), kind: ExprKind::Traversal(Box::new(base), steps) })
    }

    /// Reads from the bracket in hand up to whatever follows the last element.
    fn elements(&mut self) -> Parsed<Vec<Expr>> {
        let (opening, mut elements) = (self.next_span(), Vec::new());
        loop {
            self.advance();
            self.skip_newlines();
            match self.next {
                None => return Err(self.never_closed(opening)),
                Some(Token { kind: TokenKind::Close, .. }) => return Ok(elements),
                Some(_) => elements.push(self.expression(true)?),
            }
            if !self.at(TokenKind::Comma) {
                return Ok(elements);
            }
        }
    }

    fn tuple(&mut self, opening: Span) -> Parsed<Expr> {
        let kind = ExprKind::Tuple(self.elements()?);
        let closing = self.eat("]").ok_or_else(|| self.expected("`,` or `]`"))?;
        Ok(Expr { span: opening.to(closing), kind })
    }

    fn call(&mut self, word: Span) -> Parsed<Expr> {
        let (name, _) = self.name("a function")?;
        let arguments = self.elements()?;
        let expands = self.eat("...").is_some();
        self.skip_newlines();
        let closing = self.eat(")").ok_or_else(|| self.expected("`,` or `)`"))?;
        Ok(Expr { span: word.to(closing), kind: ExprKind::Call(Box::new(Call { name, arguments, expands })) })
    }

    fn object(&mut self, opening: Span) -> Parsed<Expr> {
        self.advance();
        let mut members = Vec::new();
        loop {
            self.skip_newlines();
            if let Some(closing) = self.eat("}") {
                return Ok(Expr { span: opening.to(closing), kind: ExprKind::Object(members) });
            }
            if self.next.is_none() {
                return Err(self.never_closed(opening));
            }
            let mut key = self.expression(false)?;
            if matches!(key.kind, ExprKind::Variable(_) | ExprKind::Null | ExprKind::Bool(_)) {
                key.kind = ExprKind::String(self.text(key.span).into());
            }
            self.eat("=").or_else(|| self.eat(":")).ok_or_else(|| self.expected("`=` after the key"))?;
            members.push(Member { key, value: self.expression(false)? });
            match self.next.map(|token| token.kind) {
                Some(TokenKind::Comma | TokenKind::Newline) => self.advance(),
                Some(TokenKind::Close) | None => {}
                Some(_) => return Err(self.expected("`,`, `}` or a new line")),
            }
        }
    }
}
