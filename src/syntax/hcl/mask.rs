//! Hands expressions to hcl-edit. All that works around it is here.
//!
//! hcl-edit parses a copy of the expression that has the same length, so its spans are true to the file. In the copy:
//!
//! - Each template and object literal is already read, and stands as `{   }`. hcl-edit misreads empty heredocs and
//!   lines that start with the terminator, takes exponential time over malformed `"${`, refuses repeated keys and takes
//!   quadratic time over many. Tuples, calls and dotted references stand the same way, to save time.
//! - Comments and line breaks are spaces. It refuses line breaks in parts of `for` expressions and conditionals.
//! - Numbers are zeros and ones. It refuses `1.e3`, `1e400` and `.00`, and rounds the rest.
//!
//! It never sees a whole file, since it refuses a byte-order mark and 0.11's outline, and gives `b {}` no span.

use std::cell::RefCell;
use std::rc::Rc;

use hcl_edit::expr::Expression;
use rustc_hash::FxHashMap;

use super::Parsed;
use super::lower::Lowering;
use super::reader::{Dialect, Reader};
use crate::source::Span;
use crate::syntax::lexer::{Token, TokenKind};
use crate::syntax::{Expr, MAX_EXPRESSION_DEPTH, SyntaxError, limits};

/// One expression's share of the reader's `mask` and `terms`.
#[derive(Clone, Copy)]
struct Masked {
    /// In the file.
    start: usize,
    mask_start: usize,
    first_term: usize,
}

impl Reader<'_> {
    /// Reads an expression up to the first token that cannot be in it. A line break is one, unless `multiline`.
    pub fn expression(&mut self, multiline: bool) -> Parsed<Expr> {
        if multiline {
            self.skip_newlines();
        }
        let Some(first) = self.next.filter(|_| !self.ends_expression(multiline)) else {
            return Err(self.expected("an expression"));
        };
        let height_beside = std::mem::take(&mut self.height);
        let mut ahead = self.lexer;
        let expr = match self.allowed_term(first, true)? {
            Some(term) if self.ends_expression(multiline) => term,
            None if matches!(first.kind, TokenKind::Word | TokenKind::Number)
                && ahead.token().is_none_or(|after| always_ends(after.kind, multiline)) =>
            {
                self.advance();
                self.atom(first)?
            }
            term => self.compound(first.span.start(), term, multiline)?,
        };
        if self.height >= MAX_EXPRESSION_DEPTH {
            return Err(limits::too_deep(first.span));
        }
        self.height = height_beside.max(self.height + 1);
        Ok(expr)
    }

    fn ends_expression(&self, multiline: bool) -> bool {
        self.next.is_none_or(|token| {
            always_ends(token.kind, multiline)
                || (token.kind == TokenKind::Other && matches!(self.text(token.span), ":" | "..."))
        })
    }

    /// 0.11's interpolations have no objects, no `for` and no heredocs.
    #[inline]
    fn allowed_term(&mut self, token: Token, operand: bool) -> Parsed<Option<Expr>> {
        if self.dialect == Dialect::Legacy
            && (token.kind == TokenKind::Heredoc
                || self.text(token.span) == "{"
                || (self.text(token.span) == "[" && self.lexer.is_before_for()))
        {
            self.met_newer_syntax = true;
            return Err(self.expected("an expression"));
        }
        self.term(token, operand)
    }

    fn compound(&mut self, start: usize, first: Option<Expr>, multiline: bool) -> Parsed<Expr> {
        let masked = Masked { start, mask_start: self.mask.len(), first_term: self.terms.len() };
        if let Some(term) = first {
            self.stand_in(masked, term);
        }
        let result = self.mask_tokens(masked, multiline).and_then(|()| self.parse_masked(masked));
        self.mask.truncate(masked.mask_start);
        self.terms.truncate(masked.first_term);
        result
    }

    fn mask_tokens(&mut self, masked: Masked, multiline: bool) -> Parsed<()> {
        let (mut brackets, mut conditionals, mut before) = (0_usize, 0_usize, "");
        let mut operand = self.terms.len() == masked.first_term;
        while let Some(token) = self.next {
            let text = self.text(token.span);
            match token.kind {
                TokenKind::Newline if multiline || brackets > 0 => {
                    self.advance();
                    continue;
                }
                TokenKind::Other if brackets == 0 && text == "?" => conditionals += 1,
                TokenKind::Other if brackets == 0 && text == ":" && conditionals > 0 => conditionals -= 1,
                TokenKind::Equals => break,
                _ if brackets == 0 && self.ends_expression(multiline) => break,
                TokenKind::Other if !is_operator(text) => return Err(self.expected("an expression or an operator")),
                TokenKind::Close => brackets -= 1,
                TokenKind::Word if matches!(before, "." | "::") => {}
                _ => match self.allowed_term(token, operand)? {
                    Some(term) => {
                        self.stand_in(masked, term);
                        (before, operand) = ("", false);
                        continue;
                    }
                    None if token.kind == TokenKind::Open => {
                        brackets += 1;
                        if self.nesting + brackets > limits::MAX_NESTING {
                            return Err(limits::too_nested(token.span));
                        }
                    }
                    None => {}
                },
            }
            self.pad_to(masked, token.span.start());
            match token.kind {
                TokenKind::Number => self.mask_number(token.span, before == ".")?,
                _ => self.mask.push_str(text),
            }
            operand = match token.kind {
                TokenKind::Word => !operand && matches!(text, "in" | "if"),
                TokenKind::Number | TokenKind::Close => false,
                _ => before != ".",
            };
            before = text;
            self.advance();
        }
        Ok(())
    }

    fn mask_number(&mut self, span: Span, is_index: bool) -> Parsed<()> {
        if is_index && !self.text(span).bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(SyntaxError::new(span, "an index after a dot must be one whole number: write `[0][1]`"));
        }
        self.mask.extend(std::iter::repeat_n(if is_index { '1' } else { '0' }, span.range().len()));
        Ok(())
    }

    fn pad_to(&mut self, masked: Masked, offset: usize) {
        const SPACES: &str = "                                                                ";
        let length = masked.mask_start + offset - masked.start;
        while self.mask.len() < length {
            self.mask.push_str(&SPACES[..SPACES.len().min(length - self.mask.len())]);
        }
    }

    /// Every term is at least two bytes long.
    fn stand_in(&mut self, masked: Masked, term: Expr) {
        self.pad_to(masked, term.span.start());
        self.mask.push('{');
        self.pad_to(masked, term.span.end() - 1);
        self.mask.push('}');
        self.terms.push(term);
    }

    fn parse_masked(&mut self, masked: Masked) -> Parsed<Expr> {
        let Some(tree) = tree_of(&self.mask[masked.mask_start..]) else {
            return Err(self.explain(masked));
        };
        let mut lowering = Lowering::new(self.lexer.text, masked.start, self.terms.drain(masked.first_term..));
        let expr = lowering.expr(&tree)?;
        self.height += lowering.height;
        Ok(expr)
    }

    /// hcl-edit cannot point past the end of its input, so the token that ended the expression is marked too.
    #[cold]
    fn explain(&mut self, masked: Masked) -> SyntaxError {
        self.pad_to(masked, self.next_span().start());
        self.mask.push_str(";;");
        let Err(error) = hcl_edit::parser::parse_expr(&self.mask[masked.mask_start..]) else {
            return self.expected("an expression");
        };
        let mut offset = (masked.start + error.location().offset()).min(self.next_span().start());
        while !self.lexer.text.is_char_boundary(offset) {
            offset -= 1;
        }
        match error.message() {
            message if message.contains("nested levels") => limits::too_nested(Span::at(offset)),
            message if message.contains("chained binary operators") => limits::too_many_operators(Span::at(offset)),
            message if message.starts_with("invalid expression") => self.expected_at(offset, "an expression"),
            message => match message.split_once("expected ").filter(|_| !message.contains("unexpected")) {
                Some((_, wanted)) => self.expected_at(offset, wanted.trim_end_matches(" or expression")),
                None => self.expected_at(offset, "an operator or the end of the expression"),
            },
        }
    }
}

/// With its terms masked, most of what people write has one of a few shapes, so each thread keeps those it has seen.
fn tree_of(mask: &str) -> Option<Rc<Expression>> {
    const MAX_SHAPES: usize = 1024;
    const MAX_SHAPE_BYTES: usize = 256;
    thread_local! {
        static SHAPES: RefCell<FxHashMap<Box<str>, Rc<Expression>>> = RefCell::default();
    }
    SHAPES.with_borrow_mut(|shapes| {
        if let Some(tree) = shapes.get(mask) {
            return Some(Rc::clone(tree));
        }
        let tree = Rc::new(hcl_edit::parser::parse_expr(mask).ok()?);
        if shapes.len() < MAX_SHAPES && mask.len() <= MAX_SHAPE_BYTES {
            shapes.insert(mask.into(), Rc::clone(&tree));
        }
        Some(tree)
    })
}

fn always_ends(kind: TokenKind, multiline: bool) -> bool {
    matches!(kind, TokenKind::Close | TokenKind::Comma | TokenKind::Equals)
        || (kind == TokenKind::Newline && !multiline)
}

/// `&&` and `||` come as two tokens each.
fn is_operator(text: &str) -> bool {
    matches!(
        text.as_bytes(),
        [b'+' | b'-' | b'*' | b'/' | b'%' | b'!' | b'<' | b'>' | b'&' | b'|' | b'?' | b':' | b'.']
            | b"=="
            | b"!="
            | b"<="
            | b">="
            | b"=>"
            | b"::"
            | b"..."
    )
}
