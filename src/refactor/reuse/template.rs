//! Fills the interpolations of a module's template from the caller's string: `"${var.env}-jobs"` is `"prod-jobs"`.

use super::side::{Side, made};
use super::solver::{Solver, symbol_of};
use crate::config::Module;
use crate::model::Symbol;
use crate::source::Span;
use crate::syntax::{Expr, ExprKind, Part};

/// Locals are followed this deep, which ends a cycle of them.
const MAX_DEPTH: usize = 16;

/// One character of a string, or one interpolation.
#[derive(Clone, Copy)]
enum Piece<'e> {
    Character(char),
    Value(Side<'e>),
}

/// With `locals`, those of them that are strings are written out. `None` for a template with a directive.
fn pieces<'e>(side: Side<'e>, locals: Option<&'e Module>, depth: usize) -> Option<Vec<Piece<'e>>> {
    let side = side.unwrapped();
    match &side.expr.kind {
        ExprKind::String(text) => Some(text.chars().map(Piece::Character).collect()),
        ExprKind::Number(digits) if digits.parse::<u64>().is_ok() => {
            Some(digits.chars().map(Piece::Character).collect())
        }
        ExprKind::Template(parts) => {
            let mut all = Vec::new();
            for part in parts {
                match part {
                    Part::Text(text) => all.extend(text.chars().map(Piece::Character)),
                    Part::Interpolation(_, inner) => all.extend(pieces(side.with(inner), locals, depth)?),
                    Part::If { .. } | Part::For { .. } => return None,
                }
            }
            Some(all)
        }
        _ => {
            let local = match symbol_of(side.expr) {
                Some((Symbol::Local(name), [])) if depth < MAX_DEPTH => locals.and_then(|module| module.local(&name)),
                _ => None,
            };
            local.and_then(|value| pieces(value.into(), locals, depth + 1)).or_else(|| Some(vec![Piece::Value(side)]))
        }
    }
}

fn joined(pieces: &[Piece<'_>]) -> Expr {
    let mut parts = Vec::new();
    for piece in pieces {
        match (piece, parts.last_mut()) {
            (Piece::Character(next), Some(Part::Text(text))) => text.push(*next),
            (Piece::Character(next), _) => parts.push(Part::Text(next.to_string().into())),
            (Piece::Value(value), _) => parts.push(Part::Interpolation(Span::default(), value.expr.clone())),
        }
    }
    match &parts[..] {
        [] => made(ExprKind::String("".into())),
        [Part::Text(text)] => made(ExprKind::String(text.clone())),
        [Part::Interpolation(_, only)] => only.clone(),
        _ => made(ExprKind::Template(parts)),
    }
}

/// The template with the strings in it, and those in the locals that it reads, written out.
pub fn flattened(template: &Expr, module: &Module) -> Option<Expr> {
    pieces(Side::made(template), Some(module), 0).map(|pieces| joined(&pieces))
}

/// Whether only the expressions in the two templates can differ.
pub fn have_one_shape(a: &[Part], b: &[Part]) -> bool {
    a.len() == b.len()
        && a.iter().zip(b).all(|pair| match pair {
            (Part::Text(a), Part::Text(b)) => a == b,
            (Part::Interpolation(..), Part::Interpolation(..)) => true,
            (Part::If { then: a, otherwise: x, .. }, Part::If { then: b, otherwise: y, .. }) => {
                have_one_shape(a, b) && have_one_shape(x, y)
            }
            (Part::For { body: a, .. }, Part::For { body: b, .. }) => have_one_shape(a, b),
            _ => false,
        })
}

impl Solver<'_, '_> {
    /// The caller's locals keep their names in the arguments, unless only their text fits.
    pub fn template(&mut self, theirs: Side<'_>, ours: Side<'_>) -> bool {
        let Some(pattern) = pieces(theirs, Some(self.module()), 0) else { return false };
        let mut texts = [None, Some(self.caller())].into_iter().filter_map(|locals| pieces(ours, locals, 0));
        let filled = texts.find_map(|text| self.fill(&pattern, &text));
        self.take_best([filled])
    }

    /// Each interpolation takes as little as it can, and nothing only as a last resort.
    fn fill(&self, pattern: &[Piece<'_>], text: &[Piece<'_>]) -> Option<Self> {
        let same = pattern.iter().zip(text).take_while(|pair| is_same_character(pair.0, pair.1)).count();
        let (pattern, text) = (&pattern[same..], &text[same..]);
        let (hole, after) = match pattern.split_first() {
            None => return text.is_empty().then(|| self.clone()),
            Some((Piece::Character(_), _)) => return None,
            Some((Piece::Value(hole), after)) => (*hole, after),
        };
        let may_end = |length: &usize| match after.first() {
            None => *length == text.len(),
            Some(Piece::Value(_)) => true,
            Some(next) => text.get(*length).is_some_and(|piece| is_same_character(next, piece)),
        };
        (1..=text.len()).chain([0]).filter(may_end).find_map(|length| {
            let guess = self.guess(|it| match &text[..length] {
                [Piece::Value(only)] => it.unify(hole, *only),
                several => it.unify(hole, Side::made(&joined(several))),
            });
            guess?.fill(after, &text[length..])
        })
    }
}

fn is_same_character(a: &Piece<'_>, b: &Piece<'_>) -> bool {
    matches!((a, b), (Piece::Character(a), Piece::Character(b)) if a == b)
}
