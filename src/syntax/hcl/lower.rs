//! Turns hcl-edit's tree of a masked expression into ours.

use std::vec::Drain;

use hcl_edit::expr::{BinaryOperator, Expression, ForExpr, FuncCall, Traversal, TraversalOperator, UnaryOperator};

use super::Parsed;
use crate::source::Name;
use crate::source::Span;
use crate::syntax::lexer::{Lexer, in_word};
use crate::syntax::{Call, Expr, ExprKind, For, Step, StepKind, SyntaxError};

pub struct Lowering<'a> {
    text: &'a str,
    /// Where in `text` the masked expression starts.
    start: usize,
    /// What the stand-ins stand for. Children are lowered in the order they are written, which is this order too.
    terms: Drain<'a, Expr>,
    depth: usize,
    /// The greatest depth reached.
    pub height: usize,
}

impl<'a> Lowering<'a> {
    pub fn new(text: &'a str, start: usize, terms: Drain<'a, Expr>) -> Self {
        Self { text, start, terms, depth: 0, height: 0 }
    }

    fn span(&self, node: &impl hcl_edit::Span) -> Span {
        let range = node.span().unwrap_or_default();
        Span::new(self.start + range.start, self.start + range.end)
    }

    pub fn expr(&mut self, expression: &Expression) -> Parsed<Expr> {
        let span = self.span(expression);
        self.depth += 1;
        self.height = self.height.max(self.depth);
        let kind = self.kind(expression, span)?;
        self.depth -= 1;
        Ok(Expr { span, kind })
    }

    fn all<'e>(&mut self, count: usize, expressions: impl IntoIterator<Item = &'e Expression>) -> Parsed<Vec<Expr>> {
        let mut lowered = Vec::with_capacity(count);
        for expression in expressions {
            lowered.push(self.expr(expression)?);
        }
        Ok(lowered)
    }

    fn kind(&mut self, expression: &Expression, span: Span) -> Parsed<ExprKind> {
        Ok(match expression {
            Expression::Null(_) => ExprKind::Null,
            Expression::Bool(value) => ExprKind::Bool(**value),
            Expression::Number(_) => ExprKind::Number(self.number(span)),
            Expression::Variable(name) => ExprKind::Variable(name.as_str().into()),
            Expression::Array(_) if self.opens_for(span) => {
                return Err(SyntaxError::new(span, "expected a name after `for`"));
            }
            Expression::Array(elements) => ExprKind::Tuple(self.all(elements.len(), elements)?),
            Expression::Parenthesis(inner) => ExprKind::Parens(Box::new(self.expr(inner.inner())?)),
            Expression::Traversal(traversal) => self.traversal(traversal)?,
            Expression::FuncCall(call) => ExprKind::Call(Box::new(self.call(call)?)),
            Expression::ForExpr(source) => ExprKind::For(Box::new(self.for_expr(source)?)),
            Expression::UnaryOp(unary) => {
                let operator = if *unary.operator == UnaryOperator::Not { "!" } else { "-" };
                ExprKind::Unary(operator, Box::new(self.expr(&unary.expr)?))
            }
            Expression::BinaryOp(binary) => ExprKind::Binary(
                symbol(*binary.operator),
                Box::new([self.expr(&binary.lhs_expr)?, self.expr(&binary.rhs_expr)?]),
            ),
            Expression::Conditional(choice) => ExprKind::Conditional(Box::new([
                self.expr(&choice.cond_expr)?,
                self.expr(&choice.true_expr)?,
                self.expr(&choice.false_expr)?,
            ])),
            Expression::Object(_)
            | Expression::String(_)
            | Expression::StringTemplate(_)
            | Expression::HeredocTemplate(_) => match self.terms.next() {
                Some(term) if term.span == span => term.kind,
                _ => return Err(SyntaxError::new(span, "expected a `for` expression")),
            },
        })
    }

    /// For the engines `[for` always starts a `for` expression, whatever follows.
    fn opens_for(&self, tuple: Span) -> bool {
        Lexer { text: self.text, at: tuple.start() + 1 }.is_before_for()
    }

    /// Spaces and comments can stand between a minus and its digits.
    fn number(&self, span: Span) -> Name {
        let written = &self.text[span.range()];
        match written.strip_prefix('-').and_then(|rest| Some(&rest[crate::syntax::tokens(rest).last()?.span.range()])) {
            Some(digits) => compact_str::format_compact!("-{digits}"),
            None => written.into(),
        }
    }

    fn traversal(&mut self, traversal: &Traversal) -> Parsed<ExprKind> {
        let (base, mut steps) = match self.expr(&traversal.expr)? {
            Expr { kind: ExprKind::Traversal(base, steps), .. } => (base, steps),
            base => (Box::new(base), Vec::new()),
        };
        for operator in &traversal.operators {
            let span = self.span(operator);
            let kind = match operator.value() {
                TraversalOperator::GetAttr(name) => StepKind::Attribute(name.as_str().into()),
                TraversalOperator::Index(key) => StepKind::Index(self.expr(key)?),
                TraversalOperator::AttrSplat(_) => StepKind::AttributeSplat,
                TraversalOperator::FullSplat(_) => StepKind::FullSplat,
                TraversalOperator::LegacyIndex(_) => {
                    let before = self.text[span.range()].trim_end_matches(|digit: char| digit.is_ascii_digit());
                    let span = Span::new(span.start() + before.len(), span.end());
                    StepKind::Index(Expr { span, kind: ExprKind::Number(self.text[span.range()].into()) })
                }
            };
            steps.push(Step { span, kind });
        }
        Ok(ExprKind::Traversal(base, steps))
    }

    fn call(&mut self, call: &FuncCall) -> Parsed<Call> {
        let mut name = Name::default();
        for namespace in &call.name.namespace {
            name.push_str(namespace.as_str());
            name.push_str("::");
        }
        name.push_str(call.name.name.as_str());
        Ok(Call { name, expands: call.args.expand_final(), arguments: self.all(call.args.len(), &call.args)? })
    }

    fn for_expr(&mut self, source: &ForExpr) -> Parsed<For> {
        Ok(For {
            key_name: source.intro.key_var.as_ref().map(|name| name.as_str().into()),
            value_name: source.intro.value_var.as_str().into(),
            collection: self.after_keyword(&source.intro.collection_expr)?,
            key: source.key_expr.as_ref().map(|key| self.expr(key)).transpose()?,
            value: self.expr(&source.value_expr)?,
            groups: source.grouping,
            condition: source.cond.as_ref().map(|condition| self.after_keyword(&condition.expr)).transpose()?,
        })
    }

    /// The engines read `inputs` as one word, never as `in puts`.
    fn after_keyword(&mut self, expression: &Expression) -> Parsed<Expr> {
        let expr = self.expr(expression)?;
        match self.text.as_bytes().get(expr.span.start().saturating_sub(1)..=expr.span.start()) {
            Some(&[last, first]) if in_word(last) && in_word(first) => {
                Err(SyntaxError::new(expr.span, "expected a space after `in` or `if`"))
            }
            _ => Ok(expr),
        }
    }
}

fn symbol(operator: BinaryOperator) -> &'static str {
    match operator {
        BinaryOperator::Eq => "==",
        BinaryOperator::NotEq => "!=",
        BinaryOperator::LessEq => "<=",
        BinaryOperator::GreaterEq => ">=",
        BinaryOperator::Less => "<",
        BinaryOperator::Greater => ">",
        BinaryOperator::Plus => "+",
        BinaryOperator::Minus => "-",
        BinaryOperator::Mul => "*",
        BinaryOperator::Div => "/",
        BinaryOperator::Mod => "%",
        BinaryOperator::And => "&&",
        BinaryOperator::Or => "||",
    }
}
