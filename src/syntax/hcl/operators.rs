//! Conditionals and operators. Chains of either are read in a loop, so that a long flat one counts as no nesting.

use super::Parsed;
use super::reader::Reader;
use crate::source::Span;
use crate::syntax::lexer::TokenKind;
use crate::syntax::{Expr, ExprKind, MAX_EXPRESSION_DEPTH, limits};

/// The binary operators, from those that bind least to those that bind most. All group to the left.
const PRECEDENCE: [&[&str]; 6] =
    [&["||"], &["&&"], &["==", "!="], &["<", "<=", ">", ">="], &["+", "-"], &["*", "/", "%"]];

/// What a line break does to an expression.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LineBreak {
    /// As after `name =`.
    Ends,
    /// As inside brackets.
    IsSpace,
}

impl Reader<'_> {
    /// Reads an expression up to the first token that cannot be in it.
    pub fn expression(&mut self, line_break: LineBreak) -> Parsed<Expr> {
        let height_beside = std::mem::take(&mut self.height);
        let first = self.binary(0, line_break)?;
        let expr = if self.is_at("?") { self.conditional(first, line_break)? } else { first };
        self.grow(expr.span)?;
        self.height = self.height.max(height_beside);
        Ok(expr)
    }

    /// Counts one more level of the tree in hand.
    fn grow(&mut self, span: Span) -> Parsed<()> {
        self.height += 1;
        if self.height <= MAX_EXPRESSION_DEPTH {
            return Ok(());
        }
        self.met_limit = true;
        Err(limits::too_deep(Span::at(span.start())))
    }

    pub fn skip_space(&mut self, line_break: LineBreak) {
        if line_break == LineBreak::IsSpace {
            self.skip_newlines();
        }
    }

    /// `a ? b : c ? d : e`, from after its `first` condition.
    fn conditional(&mut self, first: Expr, line_break: LineBreak) -> Parsed<Expr> {
        let mut arms = Vec::new();
        let mut last = first;
        while let Some(mark) = self.eat("?") {
            let then = self.nested(mark, |reader| reader.expression(line_break))?;
            self.require(":")?;
            arms.push((last, then));
            last = self.binary(0, line_break)?;
        }
        for (condition, then) in arms.into_iter().rev() {
            let span = condition.span.to(last.span);
            self.grow(span)?;
            last = Expr { span, kind: ExprKind::Conditional(Box::new([condition, then, last])) };
        }
        Ok(last)
    }

    /// Operands joined by operators of at least the level `lowest`.
    fn binary(&mut self, lowest: usize, line_break: LineBreak) -> Parsed<Expr> {
        let mut left = self.unary(line_break)?;
        while let Some((level, operator)) = self.binary_operator()
            && level >= lowest
        {
            self.advance();
            let right = self.binary(level + 1, line_break)?;
            let span = left.span.to(right.span);
            self.grow(span)?;
            left = Expr { span, kind: ExprKind::Binary(operator, Box::new([left, right])) };
        }
        Ok(left)
    }

    /// The operator in hand, with its level.
    fn binary_operator(&self) -> Option<(usize, &'static str)> {
        if !self.at(TokenKind::Other) {
            return None;
        }
        let written = self.text(self.next_span());
        for (level, operators) in PRECEDENCE.iter().enumerate() {
            if let Some(operator) = operators.iter().find(|operator| **operator == written) {
                return Some((level, operator));
            }
        }
        None
    }

    fn unary(&mut self, line_break: LineBreak) -> Parsed<Expr> {
        self.skip_space(line_break);
        if self.is_at("!") {
            self.signed("!", line_break)
        } else if self.is_at("-") {
            self.signed("-", line_break)
        } else {
            self.traversal(line_break)
        }
    }

    fn signed(&mut self, operator: &'static str, line_break: LineBreak) -> Parsed<Expr> {
        let sign = self.next_span();
        self.advance();
        let operand = self.nested(sign, |reader| reader.unary(line_break))?;
        let span = sign.to(operand.span);
        let kind = match &operand.kind {
            ExprKind::Number(digits) if operator == "-" && !digits.starts_with('-') => {
                ExprKind::Number(compact_str::format_compact!("-{digits}"))
            }
            _ => ExprKind::Unary(operator, Box::new(operand)),
        };
        Ok(Expr { span, kind })
    }
}
