//! Conditionals and operators. Chains of either are read in a loop, so that a long flat one counts as no nesting.

use smallvec::SmallVec;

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
        let mut parsed = self.term(line_break);
        if let Ok(expr) = &mut parsed {
            self.add_steps(expr, line_break)?;
            if self.at(TokenKind::Other) {
                self.add_operators(expr, 0, line_break)?;
                self.add_arms(expr, line_break)?;
            }
            self.grow(expr.span)?;
            self.height = self.height.max(height_beside);
        }
        parsed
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

    /// Makes `expr` the first condition of `a ? b : c ? d : e`, if a `?` follows.
    fn add_arms(&mut self, expr: &mut Expr, line_break: LineBreak) -> Parsed<()> {
        let mut arms = SmallVec::<[_; 1]>::new();
        while let Some(mark) = self.eat("?") {
            let then = self.nested(mark, |reader| reader.expression(line_break))?;
            self.require(":")?;
            let condition = std::mem::replace(expr, self.binary(0, line_break)?);
            arms.push((condition, then));
        }
        for (condition, then) in arms.into_iter().rev() {
            let span = condition.span.to(expr.span);
            self.grow(span)?;
            self.wrap(expr, span, |last| ExprKind::Conditional(Box::new([condition, then, last])));
        }
        Ok(())
    }

    /// Operands joined by operators of at least the level `lowest`.
    fn binary(&mut self, lowest: usize, line_break: LineBreak) -> Parsed<Expr> {
        let mut expr = self.operand(line_break)?;
        self.add_operators(&mut expr, lowest, line_break)?;
        Ok(expr)
    }

    fn add_operators(&mut self, expr: &mut Expr, lowest: usize, line_break: LineBreak) -> Parsed<()> {
        while let Some((level, operator)) = self.binary_operator()
            && level >= lowest
        {
            self.advance();
            let right = self.binary(level + 1, line_break)?;
            let span = expr.span.to(right.span);
            self.grow(span)?;
            self.wrap(expr, span, |left| ExprKind::Binary(operator, Box::new([left, right])));
        }
        Ok(())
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

    fn operand(&mut self, line_break: LineBreak) -> Parsed<Expr> {
        let mut expr = self.term(line_break)?;
        self.add_steps(&mut expr, line_break)?;
        Ok(expr)
    }

    /// From the sign in hand. The operand takes every step that follows.
    pub fn signed(&mut self, operator: &'static str, line_break: LineBreak) -> Parsed<Expr> {
        let sign = self.next_span();
        self.advance();
        let operand = self.nested(sign, |reader| reader.operand(line_break))?;
        let span = sign.to(operand.span);
        let kind = match &operand.kind {
            ExprKind::Number(digits) if operator == "-" && !digits.starts_with('-') => {
                ExprKind::Number(compact_str::format_compact!("-{digits}"))
            }
            _ => return Ok(self.build(span, || ExprKind::Unary(operator, Box::new(operand)))),
        };
        Ok(Expr { span, kind })
    }
}
