//! The cursor that the parts of the HCL reader share.

use super::Parsed;
use crate::source::Span;
use crate::syntax::lexer::{Lexer, Token, TokenKind};
use crate::syntax::{Expr, ExprKind, MAX_NESTING, SyntaxError, characters, is_identifier, limits};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// Terraform 0.12 and later, and OpenTofu.
    Current,
    /// Terraform 0.11.
    Legacy,
}

pub struct Reader<'a> {
    /// Stands just after `next`.
    pub lexer: Lexer<'a>,
    /// Never a comment.
    pub next: Option<Token>,
    pub dialect: Dialect,
    /// No name in such a text needs a closer look.
    is_ascii: bool,
    /// The legacy dialect failed on something that only the current one has.
    pub met_newer_syntax: bool,
    /// Where the last argument that the legacy dialect read whole ends.
    pub read_up_to: usize,
    pub in_interpolation: bool,
    pub nesting: usize,
    /// The depth of the deepest tree read inside the expression in hand.
    pub height: usize,
    /// It stopped at a limit, and not at a fault of the text.
    pub met_limit: bool,
    pub outline: Option<Outline>,
    /// False while it only checks a value. Each expression is then a `null` of the right span.
    pub builds: bool,
}

/// Where a reader is that leaves out the values of resources.
#[derive(Clone, Copy, Default)]
pub struct Outline {
    pub is_in_resource: bool,
    /// Some value has started with a name, so the file is not in the style of Terraform 0.11.
    pub met_name: bool,
}

impl<'a> Reader<'a> {
    pub fn new(lexer: Lexer<'a>, dialect: Dialect) -> Self {
        let mut reader = Self {
            lexer,
            next: None,
            dialect,
            is_ascii: lexer.text.is_ascii(),
            met_newer_syntax: false,
            read_up_to: 0,
            in_interpolation: false,
            nesting: 0,
            height: 0,
            met_limit: false,
            outline: None,
            builds: true,
        };
        reader.advance();
        reader
    }

    /// Whether what the other dialect refused was read whole in this one.
    pub fn is_past(&self, error: &SyntaxError) -> bool {
        self.read_up_to > error.span.start()
    }

    #[inline(never)]
    pub fn advance(&mut self) {
        loop {
            self.next = self.lexer.token();
            if !self.at(TokenKind::Comment) {
                return;
            }
        }
    }

    pub fn resume_at(&mut self, offset: usize) {
        self.lexer.at = offset;
        self.advance();
    }

    pub fn at(&self, kind: TokenKind) -> bool {
        self.next.is_some_and(|token| token.kind == kind)
    }

    pub fn skip_newlines(&mut self) {
        while self.at(TokenKind::Newline) {
            self.advance();
        }
    }

    pub fn text(&self, span: Span) -> &'a str {
        &self.lexer.text[span.range()]
    }

    pub fn next_span(&self) -> Span {
        self.next.map_or(Span::at(self.lexer.text.len()), |token| token.span)
    }

    #[inline]
    pub fn is_at(&self, text: &str) -> bool {
        self.next.is_some_and(|token| self.lexer.text.as_bytes()[token.span.range()] == *text.as_bytes())
    }

    /// Takes the next token if it is `text`.
    #[inline]
    pub fn eat(&mut self, text: &str) -> Option<Span> {
        if !self.is_at(text) {
            return None;
        }
        let span = self.next_span();
        self.advance();
        Some(span)
    }

    pub fn require(&mut self, text: &str) -> Parsed<Span> {
        self.eat(text).ok_or_else(|| self.expected(&format!("`{text}`")))
    }

    #[inline(always)]
    pub fn name_at(&self, span: Span) -> Parsed<&'a str> {
        let name = self.text(span);
        if self.is_ascii || name.is_ascii() || is_identifier(name) { Ok(name) } else { Err(self.misnamed(span)) }
    }

    #[cold]
    fn misnamed(&self, span: Span) -> SyntaxError {
        let unnamed = || SyntaxError::new(span, "this has a character that cannot be in a name");
        characters::misplaced(self.lexer.text, span).unwrap_or_else(unnamed)
    }

    #[inline(always)]
    pub fn name(&mut self, what: &str) -> Parsed<(&'a str, Span)> {
        let Some(Token { kind: TokenKind::Word, span }) = self.next else { return Err(self.expected(what)) };
        self.advance();
        Ok((self.name_at(span)?, span))
    }

    #[inline(always)]
    pub fn build(&self, span: Span, kind: impl FnOnce() -> ExprKind) -> Expr {
        Expr { span, kind: if self.builds { kind() } else { ExprKind::Null } }
    }

    /// Makes `expr` a part of a larger expression. Growing a tree in place is far quicker than handing it up by value.
    #[inline(always)]
    pub fn wrap(&self, expr: &mut Expr, span: Span, around: impl FnOnce(Expr) -> ExprKind) {
        if self.builds {
            let inner = std::mem::replace(expr, Expr { span, kind: ExprKind::Null });
            expr.kind = around(inner);
        }
        expr.span = span;
    }

    /// Reads something one level further in.
    pub fn nested<T>(&mut self, opening: Span, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting >= MAX_NESTING {
            self.met_limit = true;
            return Err(limits::too_nested(opening));
        }
        self.nesting += 1;
        let result = read(self);
        self.nesting -= 1;
        result
    }

    /// It quotes no word of the file, which could be a secret that lacks its quotes.
    #[cold]
    pub fn expected(&self, what: &str) -> SyntaxError {
        let Some(Token { kind, span }) = self.next else {
            return SyntaxError::new(self.next_span(), format!("expected {what}, but the text ends"));
        };
        if self.text(span).starts_with("/*") {
            return SyntaxError::new(Span::new(span.start(), span.start() + 2), "this comment is never closed");
        }
        if let Some(error) = characters::misplaced(self.lexer.text, span) {
            return error;
        }
        let found = match (kind, self.text(span)) {
            (TokenKind::Newline, _) => "the end of the line".into(),
            (TokenKind::Quoted, _) => "a string".into(),
            (TokenKind::Heredoc, _) => "a heredoc".into(),
            (TokenKind::Word, _) => "a name".into(),
            (TokenKind::Number, _) => "a number".into(),
            (_, "'") => "`'` (strings take double quotes)".into(),
            (_, sign) => format!("`{}`", sign.escape_debug()),
        };
        SyntaxError::new(span, format!("expected {what}, found {found}"))
    }

    #[cold]
    pub fn never_closed(&self, opening: Span) -> SyntaxError {
        SyntaxError::new(opening, format!("this `{}` is never closed", self.text(opening).trim_end()))
    }
}
