//! Expressions, as terms.

use std::collections::BTreeMap;

use super::laws::Law;
use super::reader::Reader;
use super::term::{CHOOSE, FOR, SPLAT, Term, TermId};
use super::{Evaluated, Evaluator, Loop, Scope, TooDeep};
use crate::addr::Name;
use crate::config::Type;
use crate::syntax::{self, Expr, ExprKind, For, Part, Step, StepKind};

/// How many elements one `for`, with those inside it, is written out for.
pub(super) const MAX_UNROLLED: usize = 20_000;

impl Evaluator<'_> {
    pub(super) fn all<'e>(
        &mut self,
        scope: &Scope<'_, 'e>,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<Vec<TermId>, TooDeep> {
        exprs.into_iter().map(|expr| self.expr(scope, expr)).collect()
    }

    pub(super) fn expr<'e>(&mut self, scope: &Scope<'_, 'e>, expr: &'e Expr) -> Evaluated {
        if self.depth >= TooDeep::LIMIT {
            return Err(TooDeep);
        }
        self.depth += 1;
        let term = self.minding(scope.marks, |this| this.dispatch(scope, expr.unwrapped()));
        self.depth -= 1;
        term
    }

    fn dispatch<'e>(&mut self, scope: &Scope<'_, 'e>, expr: &'e Expr) -> Evaluated {
        match &expr.kind {
            ExprKind::Null => Ok(self.terms.null()),
            ExprKind::Bool(flag) => Ok(self.terms.intern(Term::Bool(*flag))),
            ExprKind::Number(_) | ExprKind::String(_) => Ok(self.terms.literal(expr)),
            ExprKind::Template(parts) => self.template(scope, parts),
            ExprKind::Tuple(items) => {
                let items = self.all(scope, items)?;
                Ok(self.terms.tuple(items))
            }
            ExprKind::Object(members) => {
                let flat = self.all(scope, members.iter().flat_map(|member| [&member.key, &member.value]))?;
                Ok(self.terms.pairs(&flat))
            }
            ExprKind::Variable(name) => self.reference(scope, name, &[]),
            ExprKind::Traversal(base, steps) => {
                if let ExprKind::Variable(name) = &base.kind {
                    return self.reference(scope, name, steps);
                }
                let base = self.expr(scope, base)?;
                self.steps(scope, base, steps)
            }
            ExprKind::Call(call) => self.call(scope, call),
            ExprKind::Parens(inner) => self.expr(scope, inner),
            ExprKind::Unary(operator, inner) => self.operation(scope, operator, std::slice::from_ref(&**inner)),
            ExprKind::Binary(operator, operands) => self.operation(scope, operator, &operands[..]),
            ExprKind::Conditional(operands) => self.conditional(scope, expr, operands),
            ExprKind::For(each) => self.each(scope, each),
        }
    }

    fn operation<'e>(&mut self, scope: &Scope<'_, 'e>, operator: &str, operands: &'e [Expr]) -> Evaluated {
        let operands = self.all(scope, operands)?;
        Ok(self.terms.operate(operator, operands))
    }

    fn conditional<'e>(&mut self, scope: &Scope<'_, 'e>, whole: &'e Expr, operands: &'e [Expr; 3]) -> Evaluated {
        let operands = self.all(scope, operands)?;
        // That form stands for a conversion, which is compared like any other.
        if self.terms.collection_of_strings(operands[2]).is_none() || self.terms[operands[0]] != Term::Bool(true) {
            self.note_conditional(scope, [operands[1], operands[2]], || syntax::print(whole, &mut |_| None));
        }
        Ok(self.terms.operate(CHOOSE, operands))
    }

    fn template<'e>(&mut self, scope: &Scope<'_, 'e>, parts: &'e [Part]) -> Evaluated {
        let mut pieces = Vec::new();
        for part in parts {
            pieces.push(self.part(scope, part)?);
        }
        Ok(self.terms.join(pieces))
    }

    fn part<'e>(&mut self, scope: &Scope<'_, 'e>, part: &'e Part) -> Evaluated {
        match part {
            Part::Text(text) => Ok(self.terms.text(text)),
            Part::Interpolation(_, expr) => self.expr(scope, expr),
            Part::If { condition, then, otherwise } => {
                let condition = self.expr(scope, condition)?;
                let operands = vec![condition, self.template(scope, then)?, self.template(scope, otherwise)?];
                Ok(self.terms.operate(CHOOSE, operands))
            }
            Part::For { key_name, value_name, collection, body } => {
                let collection = self.expr(scope, collection)?;
                let body = self.template(&scope.binding(key_name.as_ref(), value_name, None), body)?;
                let body = self.terms.intern(Term::Binder(body));
                Ok(self.terms.apply("%{for}", vec![collection, body]))
            }
        }
    }

    fn each<'e>(&mut self, scope: &Scope<'_, 'e>, each: &'e For) -> Evaluated {
        let mut collection = self.expr(scope, &each.collection)?;
        if let Some(written_out) = self.written_out(scope, each, collection)? {
            return Ok(self.terms.by(Law::WrittenOutLoop, written_out));
        }
        let mut inner = scope.binding(each.key_name.as_ref(), &each.value_name, None);
        if let Some(walk) = self.terms.walk_instances(collection, &format!("for {}", scope.bound.len())) {
            collection = walk.keys;
            inner.bound.push((&each.value_name, Some(walk.element)));
        } else if self.terms.is_closed(collection) {
            let minds_keys = each.key_name.is_some();
            inner.loops.push(Loop { position: inner.bound.len() - 1, collection, minds_keys });
            collection = self.terms.without_elements(collection, minds_keys);
        }
        let parts = self.all(&inner, each.key.iter().chain([&each.value]).chain(&each.condition))?;
        let parts = self.terms.tuple(parts);
        let body = self.terms.intern(Term::Binder(parts));
        Ok(self.terms.apply(&format!("{FOR}{} {}]", each.key.is_some(), each.groups), vec![collection, body]))
    }

    /// The result of a `for` element by element, where literals fix its keys and its condition.
    fn written_out<'e>(
        &mut self,
        scope: &Scope<'_, 'e>,
        each: &'e For,
        collection: TermId,
    ) -> Result<Option<TermId>, TooDeep> {
        let Some(entries) = self.terms.entries(collection) else { return Ok(None) };
        let rounds = scope.rounds.saturating_mul(entries.len());
        if rounds > MAX_UNROLLED || !self.terms.is_closed(collection) {
            return Ok(None);
        }
        let mut items = Vec::new();
        let mut groups: BTreeMap<Name, Vec<TermId>> = BTreeMap::new();
        for entry in entries {
            let inner = Scope { rounds, ..scope.binding(each.key_name.as_ref(), &each.value_name, Some(entry)) };
            if let Some(condition) = &each.condition {
                let condition = self.expr(&inner, condition)?;
                match self.terms[condition] {
                    Term::Bool(true) => {}
                    Term::Bool(false) => continue,
                    _ => return Ok(None),
                }
            }
            let value = self.expr(&inner, &each.value)?;
            let Some(key) = &each.key else {
                items.push(value);
                continue;
            };
            let key = self.expr(&inner, key)?;
            let key = self.terms.as_read(key, &Reader::TEXT);
            let Some(name) = self.terms.as_text(key) else { return Ok(None) };
            groups.entry(name.into()).or_default().push(value);
        }
        Ok(if each.key.is_some() { self.grouped(each, groups) } else { Some(self.terms.tuple(items)) })
    }

    /// `None` for a repeated key, which is an error unless the values are grouped.
    fn grouped(&mut self, each: &For, groups: BTreeMap<Name, Vec<TermId>>) -> Option<TermId> {
        let mut members = Vec::new();
        for (name, values) in groups {
            match values[..] {
                _ if each.groups => members.push((name, self.terms.tuple(values))),
                [only] => members.push((name, only)),
                _ => return None,
            }
        }
        Some(self.terms.object(members))
    }

    pub(super) fn steps<'e>(&mut self, scope: &Scope<'_, 'e>, mut value: TermId, steps: &'e [Step]) -> Evaluated {
        for (position, step) in steps.iter().enumerate() {
            if let Some(upgraded) = self.upgraded_read(scope, value, &steps[position..])? {
                return Ok(upgraded);
            }
            let key = match &step.kind {
                StepKind::Attribute(name) => self.terms.text(name),
                StepKind::Index(key) => self.expr(scope, key)?,
                StepKind::AttributeSplat | StepKind::FullSplat => {
                    let rest = &steps[position + 1..];
                    let (inside, after) = rest.split_at(step.reach(rest));
                    let value = self.splat(scope, value, inside)?;
                    return self.steps(scope, value, after);
                }
            };
            value = self.select(scope, value, key)?;
        }
        Ok(value)
    }

    fn splat<'e>(&mut self, scope: &Scope<'_, 'e>, value: TermId, steps: &'e [Step]) -> Evaluated {
        if let Some(items) = self.terms.splatted(value) {
            let items = items.into_iter().map(|item| self.steps(scope, item, steps)).collect::<Result<_, _>>()?;
            let items = self.terms.tuple(items);
            return Ok(self.terms.by(Law::WrittenOutLoop, items));
        }
        // A list gives a list. Its elements have one type, and so has one attribute of each.
        if let ([only], Term::Convert(Type::List(_), inner)) = (steps, self.terms[value].clone())
            && only.name().is_some()
            && let Term::Tuple(items) = self.terms[inner].clone()
            && !items.is_empty()
        {
            let mut attributes = Vec::new();
            for position in 0..items.len() {
                let index = self.terms.number(position);
                let item = self.select(scope, value, index)?;
                attributes.push(self.steps(scope, item, steps)?);
            }
            let attributes = self.terms.tuple(attributes);
            let list = self.terms.convert(&Type::List(Box::new(Type::Any)), attributes);
            return Ok(self.terms.by(Law::WrittenOutLoop, list));
        }
        if let [only] = steps
            && let Some(name) = only.name().filter(|_| !self.terms.is_by_name(value))
            && let name = self.terms.text(name)
            && let Some(outputs) = self.terms.output_of_each(value, name)
        {
            return Ok(outputs);
        }
        let (list, element) = match self.terms.walk_instances(value, "splat") {
            Some(walk) if !self.terms.is_by_name(value) => (walk.keys, walk.element),
            _ => (value, self.terms.origin("each element")),
        };
        let each = self.steps(scope, element, steps)?;
        Ok(self.terms.apply(SPLAT, vec![list, each]))
    }

    /// Selects before converting wherever that gives the same, so that it does not matter which was done first.
    pub(super) fn select(&mut self, scope: &Scope<'_, '_>, base: TermId, key: TermId) -> Evaluated {
        let Term::Convert(ref kind, inner) = self.terms[base] else { return Ok(self.terms.select(base, key)) };
        let kind = kind.clone();
        let field = self.terms.as_text(key).and_then(|name| kind.field(name));
        let given = self.terms.type_of(inner);
        let (kind, value) = match (&kind, field) {
            (Type::Map(element), _) if element.is_exact_object() && !self.terms.is_uniform(inner) => {
                (&**element, self.select(scope, inner, key)?)
            }
            (_, Some(field)) if field.default.is_none() => (&field.kind, self.select(scope, inner, key)?),
            (_, Some(field)) if matches!(given, Type::Object(_)) => {
                let given = given.field(&field.name).is_some().then(|| self.select(scope, inner, key)).transpose()?;
                return self.attribute(scope, field, given);
            }
            _ => return Ok(self.terms.select(base, key)),
        };
        let received = self.receive(scope, kind, value)?;
        Ok(self.terms.by(Law::SelectBeforeConverting, received))
    }
}
