//! The names that read otherwise in the new version of a type, for reads that cannot be followed step by step.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Schemas;
use crate::catalogue::{Field, Nesting, Schema, ValueType};

impl Schemas {
    /// The names, at any depth, that are gone or give another kind of value. With an `attribute`, only those inside it.
    pub fn changed_names(&self, attribute: Option<&str>) -> BTreeSet<String> {
        let mut changed = Changed { takes_valid_reads: self.is_changing(), ..Changed::default() };
        for old in &self.older {
            match attribute.map(|name| (old.schema().fields.get(name), self.new.schema().fields.get(name))) {
                None => changed.schema(old.schema(), self.new.schema()),
                Some((Some(old), Some(new))) => changed.inside(old, new),
                Some(_) => {}
            }
        }
        if attribute.is_none() {
            changed.names.extend(self.coming_breaks().flat_map(|breaks| breaks.reads.keys().cloned()));
        }
        changed.names
    }

    /// Whether the whole object has other attributes than it had.
    pub fn has_other_attributes(&self) -> bool {
        self.older.iter().any(|old| !old.schema().fields.keys().eq(self.new.schema().fields.keys()))
    }
}

#[derive(Default)]
struct Changed {
    names: BTreeSet<String>,
    /// Whether a name counts that can still be read, with another result.
    takes_valid_reads: bool,
    /// Some types repeat one block in tens of thousands of places.
    compared: BTreeSet<(*const Schema, *const Schema)>,
}

impl Changed {
    fn schema(&mut self, old: &Arc<Schema>, new: &Arc<Schema>) {
        if !self.compared.insert((Arc::as_ptr(old), Arc::as_ptr(new))) {
            return;
        }
        for (name, was) in &old.fields {
            let Some(now) = new.fields.get(name) else {
                self.names.insert(name.clone());
                continue;
            };
            let differs = outline(was) != outline(now) || (now.flags.sensitive && !was.flags.sensitive);
            if differs && self.takes_valid_reads {
                self.names.insert(name.clone());
            }
            self.inside(was, now);
        }
    }

    fn inside(&mut self, old: &Field, new: &Field) {
        match old.nested().zip(new.nested()) {
            Some((old, new)) => self.schema(&old.schema, &new.schema),
            None => self.members(&old.value_type(), &new.value_type()),
        }
    }

    fn members(&mut self, old: &ValueType, new: &ValueType) {
        let Some((old, new)) = members_of(old).zip(members_of(new)) else { return };
        for (name, was) in old {
            let now = new.get(name);
            if now.is_none_or(|now| self.takes_valid_reads && without_members(was) != without_members(now)) {
                self.names.insert(name.clone());
            }
            if let Some(now) = now {
                self.members(was, now);
            }
        }
    }
}

/// Those of the object that it is, or that it holds.
fn members_of(kind: &ValueType) -> Option<&BTreeMap<String, ValueType>> {
    match kind {
        ValueType::Object(members) => Some(members),
        other => members_of(other.element()?),
    }
}

/// Whether the member at the end of `names` is in both types, with another outline.
pub fn member_differs(old: &ValueType, new: &ValueType, names: &[&str]) -> bool {
    let Some((name, rest)) = names.split_first() else { return without_members(old) != without_members(new) };
    let [old, new] = [old, new].map(|kind| members_of(kind)?.get(*name));
    old.zip(new).is_some_and(|(old, new)| member_differs(old, new, rest))
}

/// A field's type, with every object in it emptied: a list of objects, a set of strings, a number.
pub fn outline(field: &Field) -> ValueType {
    let object = ValueType::Object(BTreeMap::new());
    match field.nested().map(|nested| nested.nesting) {
        None => without_members(&field.value_type()),
        Some(Nesting::Single | Nesting::Group) => object,
        Some(Nesting::List) => ValueType::List(Box::new(object)),
        Some(Nesting::Set) => ValueType::Set(Box::new(object)),
        Some(Nesting::Map) => ValueType::Map(Box::new(object)),
    }
}

fn without_members(kind: &ValueType) -> ValueType {
    match kind {
        ValueType::Object(_) => ValueType::Object(BTreeMap::new()),
        ValueType::List(element) => ValueType::List(Box::new(without_members(element))),
        ValueType::Set(element) => ValueType::Set(Box::new(without_members(element))),
        ValueType::Map(element) => ValueType::Map(Box::new(without_members(element))),
        other => other.clone(),
    }
}
