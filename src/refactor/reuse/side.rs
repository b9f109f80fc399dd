//! An expression on one side of the comparison. It is in a file, or was put together from pieces of one.

use std::sync::Arc;

use crate::config::{ConfigFile, Written};
use crate::rewrite::expression::Expression;
use crate::source::Span;
use crate::syntax::{Expr, ExprKind, Step};

#[derive(Clone, Copy)]
pub struct Side<'e> {
    pub expr: &'e Expr,
    pub file: Option<&'e Arc<ConfigFile>>,
}

impl<'e> From<Written<'e>> for Side<'e> {
    fn from(written: Written<'e>) -> Self {
        Self { expr: written.expr, file: Some(written.file) }
    }
}

impl<'e> Side<'e> {
    pub fn made(expr: &'e Expr) -> Self {
        Self { expr, file: None }
    }

    /// `expr` is a part of it.
    pub fn with(self, expr: &'e Expr) -> Self {
        Self { expr, ..self }
    }

    pub fn unwrapped(self) -> Self {
        self.with(self.expr.unwrapped())
    }

    /// As the value of an argument, in the user's own layout where it has one.
    pub fn expression(self) -> Expression {
        match (self.file, &self.expr.kind) {
            (Some(file), _) if file.source[self.expr.span].starts_with("<<") => {
                Expression::verbatim(Written { file, expr: self.expr })
            }
            (Some(file), _) => Expression::of(Written { file, expr: self.expr }),
            (None, ExprKind::Object(members)) if members.iter().all(|member| member.key.as_str().is_some()) => {
                let value = |expr| Side::made(expr).expression();
                Expression::object(
                    members.iter().map(|it| (it.key.as_str().unwrap_or_default(), value(&it.value))).collect(),
                )
            }
            (None, _) => Expression::of_tree(self.expr),
        }
    }

    /// Calls `visit` with what `steps` select from it: a member that is written out, or else a longer traversal.
    pub fn select<T>(self, steps: &[Step], visit: impl FnOnce(Side<'_>) -> T) -> T {
        let side = self.unwrapped();
        let Some((first, rest)) = steps.split_first() else { return visit(side) };
        if let Some(member) = first.name().and_then(|name| side.expr.member(name)) {
            return side.with(&member.value).select(rest, visit);
        }
        let kind = match &side.expr.kind {
            ExprKind::Traversal(base, own) => ExprKind::Traversal(base.clone(), [own, steps].concat()),
            _ => ExprKind::Traversal(Box::new(side.expr.clone()), steps.to_vec()),
        };
        visit(Side::made(&made(kind)))
    }
}

pub fn made(kind: ExprKind) -> Expr {
    Expr { span: Span::default(), kind }
}

/// `a.b` and `[0].c` for `a.b[0].c` and 2.
pub fn split_last_steps(expr: &Expr, count: usize) -> Option<(Expr, &[Step])> {
    let ExprKind::Traversal(base, steps) = &expr.unwrapped().kind else { return None };
    let (first, last) = steps.split_at(steps.len().checked_sub(count)?);
    let start =
        if first.is_empty() { (**base).clone() } else { made(ExprKind::Traversal(base.clone(), first.to_vec())) };
    Some((start, last))
}
