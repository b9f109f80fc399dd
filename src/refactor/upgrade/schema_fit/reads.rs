//! The attributes that a reference selects, and those that `ignore_changes` names.

use super::differences::outline;
use super::{Fault, Fitting, Misfit, Schemas};
use crate::catalogue::{Field, Nesting, Schema, ValueType};
use crate::refactor::upgrade::reads::Read;
use crate::source::Location;
use crate::syntax::{Expr, ExprKind, Step, StepKind};

pub fn of_read(read: &Read<'_>, schemas: &Schemas) -> Vec<Misfit> {
    let mut fitting = Fitting::new(schemas);
    fitting.read(read.steps, schemas.new.schema(), &read.file.at(read.expr.span), read.is_value);
    fitting.found
}

impl Fitting<'_> {
    /// Older files quote the whole entry.
    pub(super) fn ignored(&mut self, entry: &Expr, at: Location) {
        let unquoted = entry.unquoted();
        let Some((root, rest)) = unquoted.as_reference() else { return };
        let first = Step { span: entry.span, kind: StepKind::Attribute(root.into()) };
        self.read(&[&[first], rest].concat(), self.schemas.new.schema(), &at, false);
        self.found.retain(|misfit| misfit.fault != Fault::Deprecated || misfit.at.span != at.span);
    }

    /// `steps` start with a name of `schema`.
    fn read(&mut self, steps: &[Step], schema: &Schema, at: &Location, is_value: bool) {
        let Some((name, rest)) = steps.split_first().and_then(|(first, rest)| Some((first.name()?, rest))) else {
            return;
        };
        let Some(field) = schema.fields.get(name) else { return self.report(name, Fault::Missing, at.clone()) };
        if field.flags.deprecated && !field.flags.required {
            self.report(name, Fault::Deprecated, at.clone());
        }
        if is_value && let Some(fault) = self.other_meaning(name, field, rest) {
            return self.report(name, fault, at.clone());
        }
        let Some(nested) = field.nested() else {
            if !selects(&field.value_type(), rest) {
                self.report(name, Fault::Type, at.clone());
            }
            return;
        };
        let Some((step, after)) = rest.split_first() else { return };
        let inner = match nested.nesting {
            _ if step.is_splat() => &after[..step.reach(after)],
            Nesting::Map => after,
            Nesting::List if step.name().is_none() => after,
            Nesting::Single | Nesting::Group if !is_position(step) => rest,
            _ => return self.report(name, Fault::Type, at.clone()),
        };
        self.inside(name, |this| this.read(inner, &nested.schema, at, is_value));
    }

    /// How a read that is still valid gives another value than it did.
    fn other_meaning(&self, name: &str, field: &Field, rest: &[Step]) -> Option<Fault> {
        if !self.schemas.is_changing() {
            return None;
        }
        for breaks in self.schemas.coming_breaks() {
            if let Some(words) = breaks.reads.get(&self.path_to(name).join(".")) {
                return Some(Fault::Meaning(words));
            }
        }
        let older = self.older(name);
        if field.flags.sensitive && older.iter().any(|old| !old.flags.sensitive) {
            return Some(Fault::Sensitive);
        }
        if rest.is_empty() {
            return older.iter().any(|old| outline(old) != outline(field)).then_some(Fault::Type);
        }
        // A member of an attribute that holds objects.
        let new = field.nested().is_none().then(|| field.value_type())?;
        let names = Vec::from_iter(rest.iter().filter_map(Step::name));
        let is_another = |old: &&Field| super::differences::member_differs(&old.value_type(), &new, &names);
        (rest.last()?.name().is_some() && older.iter().any(is_another)).then_some(Fault::Type)
    }
}

fn is_position(step: &Step) -> bool {
    step.key().is_some_and(|key| matches!(key.kind, ExprKind::Number(_)))
}

/// Whether a value of `kind` has what `steps` select.
fn selects(kind: &ValueType, steps: &[Step]) -> bool {
    let Some((step, rest)) = steps.split_first() else { return true };
    match (kind, step.name()) {
        (ValueType::Dynamic | ValueType::Tuple(_), _) => true,
        (ValueType::List(element) | ValueType::Set(element), _) if step.is_splat() => {
            selects(element, &rest[..step.reach(rest)])
        }
        // A splat makes a list of any other value.
        _ if step.is_splat() => selects(kind, &rest[..step.reach(rest)]),
        (ValueType::Object(members), Some(name)) => members.get(name).is_some_and(|member| selects(member, rest)),
        (ValueType::Object(_), None) => !is_position(step),
        (ValueType::Map(element), _) | (ValueType::List(element), None) => selects(element, rest),
        _ => false,
    }
}
