//! The steps after a term: attributes, indexes and splats.

use super::Parsed;
use super::operators::LineBreak;
use super::reader::{Dialect, Reader};
use crate::source::{Name, Span};
use crate::syntax::lexer::{Token, TokenKind, in_word};
use crate::syntax::{Expr, ExprKind, Step, StepKind, SyntaxError};

impl Reader<'_> {
    /// Makes the term `expr` a traversal, if any steps follow it.
    pub fn add_steps(&mut self, expr: &mut Expr, line_break: LineBreak) -> Parsed<()> {
        let mut steps = Vec::new();
        let mut span = expr.span;
        loop {
            self.skip_space(line_break);
            let step = if let Some(dot) = self.eat(".") {
                self.skip_space(line_break);
                self.after_dot(dot)?
            } else if let Some(opening) = self.eat("[") {
                self.nested(opening, |reader| reader.in_brackets(opening))?
            } else {
                break;
            };
            span = span.to(step.span);
            if self.builds {
                // Most references have one step or two.
                if steps.is_empty() {
                    steps.reserve_exact(2);
                }
                steps.push(step);
            }
        }
        if span != expr.span {
            self.wrap(expr, span, |base| ExprKind::Traversal(Box::new(base), steps));
        }
        Ok(())
    }

    fn after_dot(&mut self, dot: Span) -> Parsed<Step> {
        if let Some(star) = self.eat("*") {
            return Ok(Step { span: dot.to(star), kind: StepKind::AttributeSplat });
        }
        let Some(Token { kind: kind @ (TokenKind::Word | TokenKind::Number), mut span }) = self.next else {
            return Err(self.expected("a name, an index or `*` after the dot"));
        };
        // In 0.11 a name can start with a digit, and `.0.1` is two indexes.
        if self.dialect == Dialect::Legacy {
            span = Span::new(span.start(), self.lexer.skip(span.start(), in_word));
        }
        let written = self.text(span);
        let kind = if written.bytes().all(|byte| byte.is_ascii_digit()) {
            StepKind::Index(Expr { span, kind: ExprKind::Number(written.into()) })
        } else if self.dialect == Dialect::Legacy {
            StepKind::Attribute(self.legacy_name_at(span)?)
        } else if kind == TokenKind::Word {
            let name = self.name_at(span)?;
            StepKind::Attribute(if self.builds { name.into() } else { Name::default() })
        } else {
            return Err(SyntaxError::new(span, "an index after a dot must be one whole number: write `[0][1]`"));
        };
        self.resume_at(span.end());
        Ok(Step { span: dot.to(span), kind })
    }

    fn in_brackets(&mut self, opening: Span) -> Parsed<Step> {
        self.skip_newlines();
        let kind = match self.eat("*") {
            Some(_) => StepKind::FullSplat,
            None => StepKind::Index(self.expression(LineBreak::IsSpace)?),
        };
        self.skip_newlines();
        Ok(Step { span: opening.to(self.require("]")?), kind })
    }
}
