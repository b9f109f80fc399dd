//! Reads a module's expression backwards: which arguments make its conditional, its `merge` or its `try` give this?

use super::side::{Side, made};
use super::solver::{Solver, keys, symbol_of};
use crate::model::Symbol;
use crate::syntax::{Expr, ExprKind, Member, Step, StepKind};

/// What the caller gives to these comes out as it is, if it has the right form already.
const PASS_THROUGH: [&str; 11] =
    ["lower", "upper", "trimspace", "toset", "tolist", "tomap", "tostring", "tonumber", "compact", "distinct", "sort"];

pub fn applies_to(theirs: &Expr, ours: &Expr) -> bool {
    match &theirs.kind {
        ExprKind::Conditional(_) => true,
        ExprKind::Unary(..) | ExprKind::Binary(..) => matches!(ours.kind, ExprKind::Bool(_)),
        ExprKind::For(_) => is_empty(ours),
        ExprKind::Call(call) => {
            let name = call.name.as_str();
            PASS_THROUGH.contains(&name) || matches!(name, "merge" | "try" | "lookup" | "coalesce" | "length")
        }
        _ => false,
    }
}

fn is_empty(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Tuple(_) | ExprKind::Object(_)) && expr.children().is_empty()
}

pub fn nothing() -> Expr {
    made(ExprKind::Tuple(Vec::new()))
}

impl Solver<'_, '_> {
    /// False if no arguments were found.
    pub fn invert(&mut self, theirs: Side<'_>, ours: Side<'_>) -> bool {
        let same = |part: &Expr| self.guess(|it| it.unify(theirs.with(part), ours));
        let guesses = match (&theirs.expr.kind, &ours.expr.kind) {
            (ExprKind::Conditional(operands), _) => {
                let [condition, then, otherwise] = &**operands;
                let branch = |holds: bool, result: &Expr| {
                    self.guess(|it| {
                        it.assume(theirs.with(condition), holds);
                        it.unify(theirs.with(result), ours);
                    })
                };
                vec![branch(true, then), branch(false, otherwise)]
            }
            (ExprKind::Unary("!", operand), ExprKind::Bool(holds)) => {
                vec![self.guess(|it| it.assume(theirs.with(operand), !holds))]
            }
            (ExprKind::Binary(operator, operands), ExprKind::Bool(holds)) => {
                self.condition(operator, operands.each_ref().map(|it| theirs.with(it)), *holds)
            }
            (ExprKind::For(each), _) => vec![same(&each.collection)],
            (ExprKind::Call(call), _) if !call.expands => self.call(theirs, &call.name, &call.arguments, ours),
            _ => Vec::new(),
        };
        self.take_best(guesses)
    }

    fn assume(&mut self, condition: Side<'_>, holds: bool) {
        self.unify(condition, Side::made(&made(ExprKind::Bool(holds))));
    }

    fn condition(&self, operator: &str, [left, right]: [Side<'_>; 2], holds: bool) -> Vec<Option<Self>> {
        let is_zero = matches!(&right.expr.kind, ExprKind::Number(digits) if digits == "0");
        match operator {
            "&&" | "||" if (operator == "&&") == holds => vec![self.guess(|it| {
                it.assume(left, holds);
                it.assume(right, holds);
            })],
            // Among equals the last goes, since a switch for the whole module is usually written first.
            "&&" | "||" => [right, left].map(|operand| self.guess(|it| it.assume(operand, holds))).into(),
            "==" | "!=" | ">" if right.expr.references().is_empty() && (operator != ">" || is_zero) => {
                let equal = self.guess(|it| it.unify(left, Side::made(right.expr)));
                if (operator == "==") == holds {
                    return vec![equal];
                }
                // A variable that is still open gets its value where it is read.
                let is_equal_already = equal.is_some_and(|it| it.values.len() == self.values.len());
                vec![(!is_equal_already).then(|| self.clone())]
            }
            _ => Vec::new(),
        }
    }

    fn call(&self, theirs: Side<'_>, function: &str, arguments: &[Expr], ours: Side<'_>) -> Vec<Option<Self>> {
        let same = |part: &Expr| self.guess(|it| it.unify(theirs.with(part), ours));
        match (function, arguments) {
            ("merge", _) => vec![self.guess(|it| it.merge(theirs, arguments, ours))],
            ("try", _) => arguments.iter().map(same).collect(),
            ("lookup", [map, key, fallback]) => {
                let step = Step { span: key.span, kind: StepKind::Index(key.clone()) };
                vec![self.guess(|it| theirs.with(map).select(&[step], |member| it.unify(member, ours))), same(fallback)]
            }
            ("coalesce", [first, second]) => {
                let unset = self.guess(|it| {
                    it.unify(theirs.with(first), Side::made(&made(ExprKind::Null)));
                    it.unify(theirs.with(second), ours);
                });
                vec![same(first), unset]
            }
            ("length", [collection]) if self.normal(ours.expr) == "0" => {
                vec![self.guess(|it| it.unify(theirs.with(collection), Side::made(&nothing())))]
            }
            (_, [only]) if PASS_THROUGH.contains(&function) => vec![same(only)],
            _ => Vec::new(),
        }
    }

    /// The maps that the module writes out take their own keys. The first of the others takes what is left.
    fn merge(&mut self, theirs: Side<'_>, maps: &[Expr], ours: Side<'_>) {
        let resolved = |map| match symbol_of(map) {
            Some((Symbol::Local(name), [])) => {
                self.module().local(&name).map_or(theirs.with(map), Side::from).unwrapped()
            }
            _ => theirs.with(map),
        };
        let (written, open): (Vec<Side<'_>>, Vec<_>) =
            maps.iter().map(resolved).partition(|map| keys(map.expr).is_some());
        let mut rest = ours.expr.clone();
        if !written.is_empty() {
            let ExprKind::Object(members) = &mut rest.kind else {
                if !self.through_local(ours, |solver, value| solver.unify(theirs, value)) {
                    self.fail(theirs, ours);
                }
                return;
            };
            for map in written.iter().rev() {
                for name in keys(map.expr).unwrap_or_default() {
                    match map.expr.member(name).zip(ours.expr.member(name)) {
                        Some((a, b)) if members.iter().any(|it| it.key == b.key) => {
                            self.unify(map.with(&a.value), ours.with(&b.value))
                        }
                        Some(_) => {}
                        None => _ = self.fail(theirs, ours),
                    }
                    members.retain(|member: &Member| member.key.as_str() != Some(name));
                }
            }
        }
        let empty = made(ExprKind::Object(Vec::new()));
        let mut shares = [if written.is_empty() { ours } else { Side::made(&rest) }].into_iter();
        for map in open {
            self.unify(map, shares.next().unwrap_or(Side::made(&empty)));
        }
        if shares.any(|left_over| !is_empty(left_over.expr)) {
            self.fail(theirs, ours);
        }
    }
}
