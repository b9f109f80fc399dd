//! The instances of a block, each with what has to hold for it to exist.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::expr::Scope;
use super::operators::{and, any_element, any_key, conditional, not, or, select};
use super::{Expansion, Module};
use crate::addr::InstanceKey;
use crate::config::{Merged, Repetition};
use crate::eval::concrete::{self, Operator, Value};
use crate::syntax::Expr;

/// Every index of a `count` that is not known.
pub const ANY_INDEX: InstanceKey = InstanceKey::Unknown(0);
/// Every key of a `for_each` that is not known.
pub const ANY_NAME: InstanceKey = InstanceKey::Unknown(1);

pub fn repetition_of(key: &Option<InstanceKey>) -> Repetition {
    match key {
        None => Repetition::Once,
        Some(InstanceKey::Index(_)) | Some(ANY_INDEX) => Repetition::Count,
        Some(_) => Repetition::ForEach,
    }
}

#[derive(Clone)]
pub(super) struct Instance {
    /// `each.key` or `count.index`.
    pub key: Value,
    /// `each.value`.
    pub value: Value,
    pub condition: Value,
}

#[derive(Default)]
pub(super) struct Instances {
    by_key: BTreeMap<Option<InstanceKey>, Instance>,
    /// The value of `for_each`.
    collection: Option<Value>,
}

impl Instances {
    pub fn iter(&self) -> impl Iterator<Item = (&Option<InstanceKey>, &Instance)> {
        self.by_key.iter()
    }

    /// The instance that stands for those whose keys are not known.
    pub fn open(&self) -> Option<(&Option<InstanceKey>, &Instance)> {
        self.by_key.last_key_value().filter(|(key, _)| matches!(key, Some(InstanceKey::Unknown(_))))
    }

    /// Where the keys are not known, any key may be one of them.
    pub fn get(&self, key: &Option<InstanceKey>) -> Option<Instance> {
        if let Some(instance) = self.by_key.get(key) {
            return Some(instance.clone());
        }
        let own = match key.as_ref()? {
            InstanceKey::Index(index) => Value::count(*index as usize),
            InstanceKey::Name(name) => Value::string(name),
            InstanceKey::Unknown(_) => return self.any_of_the_known(),
        };
        let (_, open) = self.open()?;
        let value = match &self.collection {
            Some(collection) if open.value != open.key => select(collection, &own),
            _ => own.clone(),
        };
        Some(Instance { key: own, value, condition: open.condition.clone() })
    }

    fn any_of_the_known(&self) -> Option<Instance> {
        let keys = Value::tuple(self.by_key.values().map(|instance| instance.key.clone()));
        let value = self.collection.as_ref().map_or_else(|| any_key(0), |collection| any_element(collection, 0));
        let condition = Value::result_of("keys", [keys]);
        (!self.by_key.is_empty()).then(|| Instance { key: any_key(0), value, condition })
    }

    fn add(&mut self, key: Option<InstanceKey>, mut instance: Instance) {
        if instance.condition == Value::Bool(false) {
            return;
        }
        if let Some(other) = self.by_key.get(&key) {
            instance.value = conditional(&other.condition, &other.value, &instance.value);
            instance.condition = or(&other.condition, &instance.condition);
        }
        self.by_key.insert(key, instance);
    }

    fn add_count(&mut self, count: &Value, condition: &Value) {
        if let Some((Operator::Conditional, [choice, then, otherwise])) = count.as_operation() {
            self.add_count(then, &and(condition, choice));
            self.add_count(otherwise, &and(condition, &not(choice)));
        } else if let Some(known) = concrete::Instances::of_count(count) {
            for (index, key) in known.keys.into_iter().enumerate() {
                let index = Value::count(index);
                self.add(Some(key), Instance { key: index.clone(), value: index, condition: condition.clone() });
            }
        } else {
            let keys = match count.as_call() {
                Some(("length", [collection])) => keys_of(collection),
                _ => count.clone(),
            };
            let condition = and(condition, &Value::result_of("count", [keys]));
            self.add(Some(ANY_INDEX), Instance { key: any_key(0), value: any_key(0), condition });
        }
    }

    fn add_for_each(&mut self, collection: &Value, condition: &Value) {
        match (collection.as_operation(), collection.as_members(), collection.as_sequence()) {
            (Some((Operator::Conditional, [choice, then, otherwise])), ..) => {
                self.add_for_each(then, &and(condition, choice));
                self.add_for_each(otherwise, &and(condition, &not(choice)));
            }
            (Some((Operator::Filtered, [entries])), ..) if entries.as_members().is_some() => {
                for (name, entry) in entries.as_members().into_iter().flatten() {
                    if let Some([filter, value]) = entry.as_sequence() {
                        self.add_name(name, value, and(condition, filter));
                    }
                }
            }
            // The strings among its elements are keys, whatever the unknown ones hold.
            (Some((Operator::Call(name), [elements])), ..) if name == "flatten" && !elements.is_unknown() => {
                self.add_for_each(elements, condition);
            }
            (_, Some(members), _) => {
                for (name, value) in members {
                    self.add_name(name, value, condition.clone());
                }
            }
            (.., Some(elements)) => {
                for element in elements {
                    if let Ok(name) = element.text() {
                        self.add_name(&name, element, condition.clone());
                    }
                }
                let unknown: Vec<Value> = elements.iter().filter(|it| it.text().is_err()).cloned().collect();
                if !unknown.is_empty() {
                    self.add_open(&Value::result_of("toset", [Value::tuple(unknown)]), condition);
                }
            }
            _ => self.add_open(collection, condition),
        }
    }

    fn add_name(&mut self, name: &str, value: &Value, condition: Value) {
        let instance = Instance { key: Value::string(name), value: value.clone(), condition };
        self.add(Some(InstanceKey::string(name)), instance);
    }

    fn add_open(&mut self, collection: &Value, condition: &Value) {
        let condition = and(condition, &Value::result_of("keys", [keys_of(collection)]));
        self.add(Some(ANY_NAME), Instance { key: any_key(0), value: any_element(collection, 0), condition });
    }
}

/// As much of a collection as decides its keys. So an edit to one of its values shows as no edit to them.
fn keys_of(collection: &Value) -> Value {
    if let Some(members) = collection.as_members() {
        return Value::tuple(members.keys().map(Value::string));
    }
    match (collection.as_operation(), collection.as_call()) {
        (_, Some(("merge", arguments))) => {
            Value::result_of("concat", arguments.iter().map(keys_of).collect::<Vec<_>>())
        }
        (_, Some(("toset" | "keys" | "distinct", [inner]))) => keys_of(inner),
        (Some((Operator::For, [source, condition, key, _])), _) if !key.is_null() => {
            let is_whole = *condition == Value::Bool(true);
            let keeps_keys = matches!(key.as_operation(), Some((Operator::AnyKey(_), _)));
            if is_whole && keeps_keys {
                return keys_of(source);
            }
            let source = match source.as_operation() {
                // What the key and the condition take from an inner `for` is written out in them.
                Some((Operator::For, [inner, filter, inner_key, _])) => {
                    Value::tuple([inner.clone(), filter.clone(), inner_key.clone()])
                }
                _ => source.clone(),
            };
            Value::operation(Operator::For, [source, condition.clone(), Value::NULL, key.clone()])
        }
        (Some((Operator::Conditional, [choice, then, otherwise])), _) => {
            conditional(choice, &keys_of(then), &keys_of(otherwise))
        }
        (Some((Operator::Select, [choices, key])), _) if choices.as_members().is_some() => {
            let members = choices.as_members().into_iter().flatten();
            select(&Value::object(members.map(|(name, choice)| (name, keys_of(choice)))), key)
        }
        _ => collection.clone(),
    }
}

impl<'p> Expansion<'p> {
    pub(super) fn instances(&self, module: &Rc<Module<'p>>, block: &'p Merged) -> Rc<Instances> {
        let id = std::ptr::from_ref(block);
        if let Some(known) = module.instances.borrow().get(&id) {
            return Rc::clone(known);
        }
        // A `count` that refers to its own block finds this.
        module.instances.borrow_mut().insert(id, Rc::default());
        let instances = Rc::new(self.expand(module, block));
        module.instances.borrow_mut().insert(id, Rc::clone(&instances));
        instances
    }

    fn expand(&self, module: &Rc<Module<'p>>, block: &'p Merged) -> Instances {
        let mut scope = Scope::of_module(self, module);
        let mut instances = Instances::default();
        let always = Value::Bool(true);
        // To ask for an argument parses the block, and most blocks have none of these.
        let is_repeated = block.summary().is_none() || block.summaries().any(|it| it.repetition != Repetition::Once);
        if is_repeated && let Some(collection) = block.value("for_each") {
            let collection = scope.value(collection.expr);
            instances.add_for_each(&collection, &always);
            instances.collection = Some(collection);
        } else if is_repeated && let Some(count) = block.value("count") {
            instances.add_count(&scope.value(count.expr), &always);
        } else {
            let condition = enabled(block).map_or(always, |enabled| and(&Value::Bool(true), &scope.value(enabled)));
            instances.add(None, Instance { key: Value::NULL, value: Value::NULL, condition });
        }
        instances
    }
}

fn enabled(block: &Merged) -> Option<&Expr> {
    let is_mentioned = block.parts().iter().any(|part| part.text().contains("lifecycle"));
    Some(is_mentioned.then(|| block.enabled())??.expr)
}
