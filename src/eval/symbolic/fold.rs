//! Whatever literals alone decide is worked out by the concrete evaluator, so that it has one term.

use super::laws::Law;
use super::term::{CHOOSE, Term, TermId, Terms};
use crate::config::Type;
use crate::eval::concrete::{self, Number, Value};
use crate::syntax::Expr;

impl Terms {
    /// Past this size a constant stays as it is written, or locals that double at each step would fill the memory.
    pub(super) const MAX_FOLDED: u32 = 20_000;

    /// A smaller constant is quicker to build again than to look up.
    const LEAST_REMEMBERED: u32 = 16;

    /// A number or a string, in the one spelling that the engine gives it.
    pub fn literal(&mut self, expr: &Expr) -> TermId {
        match expr.as_str() {
            Some(text) if text.is_ascii() => self.text(text),
            _ => self
                .of_value(&concrete::constant(expr))
                .unwrap_or_else(|| self.origin(crate::syntax::print(expr, &mut |_| None))),
        }
    }

    /// An operator or a function of constants.
    pub fn fold(&mut self, name: &str, operands: &[TermId]) -> Option<TermId> {
        let values = self.values(operands)?;
        let result = match &values[..] {
            [condition, then, otherwise] if name == CHOOSE => concrete::conditional(condition, then, otherwise),
            _ if name.starts_with(char::is_alphabetic) => concrete::call(name, &values),
            [operand] => concrete::unary(name, operand),
            [left, right] => concrete::binary(name, left, right),
            _ => return None,
        };
        let folded = self.of_value(&result.ok()?);
        self.by(Law::Constant, folded)
    }

    pub fn fold_conversion(&mut self, kind: &Type, value: TermId) -> Option<TermId> {
        if *kind == Type::Any {
            return Some(value);
        }
        let value = self.values(&[value])?.pop()?;
        self.of_value(&concrete::convert(&value, kind).ok()?)
    }

    fn values(&self, ids: &[TermId]) -> Option<Vec<Value>> {
        if !ids.iter().all(|&id| self.is_constant(id) && self.size(id) < Self::MAX_FOLDED) {
            return None;
        }
        ids.iter().map(|&id| self.value(id)).collect()
    }

    pub fn value(&self, id: TermId) -> Option<Value> {
        if self.size(id) < Self::LEAST_REMEMBERED {
            return self.fresh_value(id);
        }
        if let Some(known) = self.memo.values.borrow().get(&id) {
            return known.clone();
        }
        let value = self.fresh_value(id);
        self.memo.values.borrow_mut().insert(id, value.clone());
        value
    }

    fn fresh_value(&self, id: TermId) -> Option<Value> {
        Some(match &self[id] {
            Term::Null => Value::Null(Type::Any),
            Term::Bool(flag) => Value::Bool(*flag),
            Term::Number(digits) => Value::Number(Number::parse(digits)?),
            Term::Text(text) => Value::string(text),
            Term::Tuple(items) => Value::tuple(self.values(items)?),
            Term::Object(members) => {
                let values = self.values(&self[id].children())?;
                Value::object(members.iter().map(|(name, _)| name).zip(values))
            }
            Term::Convert(kind, inner) => concrete::convert(&self.value(*inner)?, kind).ok()?,
            _ => return None,
        })
    }

    /// `None` unless all of `value` is known and unmarked.
    pub fn of_value(&mut self, value: &Value) -> Option<TermId> {
        let term = match value {
            Value::Null(Type::Any) => Term::Null,
            Value::Null(kind) => Term::Convert(kind.clone(), self.null()),
            Value::Bool(flag) => Term::Bool(*flag),
            Value::Number(_) => Term::Number(value.text().ok()?),
            Value::String(text) => Term::Text(text.clone()),
            Value::Tuple(_) | Value::Object(_) => self.written_out(value)?,
            Value::List(..) | Value::Set(..) | Value::Map(..) => {
                let members = self.written_out(value)?;
                let kind =
                    if members.children().is_empty() { value.kind() } else { value.kind().of_element(Type::Any) };
                Term::Convert(kind, self.intern(members))
            }
            Value::Unknown(_) | Value::Sketch(_) | Value::Symbol(_) | Value::Marked(..) => return None,
        };
        Some(self.intern(term))
    }

    /// A collection's members as a tuple or an object.
    fn written_out(&mut self, collection: &Value) -> Option<Term> {
        if let Some(members) = collection.as_members() {
            let members = members.iter().map(|(name, member)| Some((name.clone(), self.of_value(member)?)));
            return Some(Term::Object(members.collect::<Option<_>>()?));
        }
        let items = collection.entries().ok()?.into_iter().map(|(_, item)| self.of_value(&item));
        Some(Term::Tuple(items.collect::<Option<_>>()?))
    }
}
