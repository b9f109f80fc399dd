//! The arguments of an object, and the settings of the provider configuration that manages it.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::expr::Scope;
use super::instances::{Instance, Instances};
use super::operators::conditional;
use super::{Expansion, Found, Object};
use crate::addr::{Address, InstanceKey, Name, ProviderRef};
use crate::catalogue::attributes::is_an_id;
use crate::catalogue::settings;
use crate::config::{Call, Merged, Provider};
use crate::eval::concrete::{Form, Members, Operator, Value};
use crate::model::Binding;
use crate::syntax::{Attribute, Block, Expr, ExprKind, Step};

impl<'p> Expansion<'p> {
    /// What the provider or the module gets. Nested blocks of one type are a tuple of objects. Nulls are left out.
    pub fn arguments(&self, object: &Object<'p>) -> Rc<Members> {
        if let Some(known) = self.arguments.borrow().get(&object.address) {
            return Rc::clone(known);
        }
        let is_argument = |name: &str| match object.call {
            Some(_) => Call::is_input(name) && name != "lifecycle",
            None => !is_meta_argument(name),
        };
        let members = Rc::new(Scope::of_object(self, object).merged_body(object.block, is_argument));
        self.arguments.borrow_mut().insert(object.address.clone(), Rc::clone(&members));
        members
    }

    /// A data source's arguments. One that has none may repeat settings of its provider.
    pub(super) fn what_is_read(&self, object: &Object<'p>) -> Value {
        let arguments = self.arguments(object);
        let repeated = settings::repeated_by(object.kind().unwrap_or_default());
        if !arguments.is_empty() || repeated.is_empty() {
            return Value::Object(arguments);
        }
        let settings = self.own_settings(object);
        let setting = |path: &[&str]| {
            let mut value = settings.as_ref()?;
            for name in path {
                value = value.as_sequence().and_then(<[_]>::first).unwrap_or(value).member(name)?;
            }
            Some(value.clone())
        };
        Value::object(repeated.iter().filter_map(|(attribute, path)| Some((attribute, setting(path)?))))
    }

    /// The settings of the configuration that a resource or a data source uses.
    pub fn own_settings(&self, object: &Object<'p>) -> Option<Value> {
        let (binding, key) = self.provider_of(object, &object.block.summary()?.uses());
        self.settings(object, &binding, key.as_ref())
    }

    /// The value of an expression in the object's block.
    pub fn value_in(&self, object: &Object<'p>, expr: &Expr) -> Value {
        Scope::of_object(self, object).value(expr)
    }

    /// The objects that an entry of `replace_triggered_by` names, and the attribute if it names one.
    pub fn referred_to(&self, object: &Object<'p>, entry: &Expr) -> (Vec<Address>, Option<Name>) {
        let Some((kind, steps)) = entry.unwrapped().as_reference() else { return (Vec::new(), None) };
        let keyed = usize::from(steps.get(1).is_some_and(|step| step.key().is_some()));
        let (to_object, rest) = steps.split_at(steps.len().min(1 + keyed));
        let value = Scope::of_object(self, object).reference(kind, to_object);
        let objects = [&value].into_iter().chain(value.parts()).filter_map(Value::as_object).cloned().collect();
        (objects, rest.first().and_then(Step::name).map(Name::from))
    }

    /// `object.name`, as another block reads it.
    pub fn attribute(&self, address: &Address, name: &str) -> Value {
        self.select(&Value::symbol(Form::Object(address.clone())), &Value::string(name))
    }

    /// The attribute of a resource, if its block decides that.
    pub(super) fn configured(&self, address: &Address, name: &str) -> Option<Value> {
        if address.resource.is_none() || is_an_id(name) || is_meta_argument(name) {
            return None;
        }
        let Found::Declared(object) = self.find(address) else { return None };
        let argument = object.block.value(name)?;
        if object.ignored_changes().iter().any(|path| path.first().is_none_or(|first| first == name)) {
            return None;
        }
        let id = format!("{}.{name}", address.below(address.module.0.len()));
        let value = self.remembered(&object.module, "argument", &id, || self.value_in(&object, argument.expr));
        (!value.is_null()).then_some(value)
    }

    /// The configuration that `object` gets for `reference`, and which instance of it.
    pub fn provider_of(&self, object: &Object<'p>, reference: &ProviderRef) -> (Binding<'p>, Option<Value>) {
        let node = object.node();
        let named = match object.call {
            Some(call) => call.passes(reference).map(|passed| &passed.parent),
            None => object.block.summary().and_then(|resource| resource.provider.as_deref()),
        };
        let binding = match named {
            Some(named) => node.resolve(&named.reference),
            None if reference.is_default() => node.resolve(reference),
            None => Binding::Missing,
        };
        let key = match (named.and_then(|named| named.key.as_ref()), &binding) {
            (Some(key), _) => Some(self.value_in(object, key)),
            (None, Binding::Block { key: Some((callee, key)), .. }) => {
                let call = object.lineage().find(|it| it.node().id() == callee.id()).and_then(|it| it.lineage().nth(1));
                call.map(|call| self.value_in(call, key))
            }
            _ => None,
        };
        (binding, key)
    }

    /// The settings of a configuration at or above `object`. `None` if it has no such instance.
    pub fn settings(&self, object: &Object<'p>, binding: &Binding<'p>, key: Option<&Value>) -> Option<Value> {
        let (node, provider) = match binding {
            Binding::Block { node, provider, .. } => (node, provider),
            Binding::Expected { alias, .. } => return Some(Value::object([("alias", Value::input(alias.clone()))])),
            Binding::Implicit { .. } => return Some(Value::Object(Rc::default())),
            Binding::Missing => return None,
        };
        let module = &object.lineage().find(|it| it.node().id() == node.id())?.module;
        let instance = match key {
            Some(key) => Some(provider_instance(&self.instances(module, &provider.block), key)?),
            None => None,
        };
        let id = format!("{}{:?}", provider.reference, key.map(|key| key.text().ok()));
        Some(self.remembered(module, "provider", &id, || {
            let mut scope = Scope { instance: instance.as_ref(), ..Scope::of_module(self, module) };
            Value::Object(Rc::new(scope.merged_body(&provider.block, Provider::is_setting)))
        }))
    }

    /// Whether a configuration of the root, which has `for_each`, surely lacks this key.
    pub fn lacks_instance(&self, provider: &'p Provider, key: &Value) -> bool {
        provider_instance(&self.instances(&self.root(), &provider.block), key).is_none()
    }
}

fn provider_instance(instances: &Instances, key: &Value) -> Option<Instance> {
    instances.get(&Some(key.text().map_or(super::ANY_NAME, InstanceKey::Name)))
}

fn is_meta_argument(name: &str) -> bool {
    matches!(
        name,
        "count" | "for_each" | "provider" | "depends_on" | "lifecycle" | "provisioner" | "connection" | "timeouts"
    )
}

impl<'p> Object<'p> {
    /// An argument of its `lifecycle` block.
    pub fn lifecycle(&self, name: &str) -> Option<&'p Expr> {
        let parts = self.block.parts().iter().rev().filter(|part| part.text().contains(name));
        parts.flat_map(|part| part.body.blocks_of("lifecycle")).find_map(|lifecycle| lifecycle.body.value(name))
    }

    /// Each path in `ignore_changes`, with an index as its digits. The empty path is `all`.
    pub fn ignored_changes(&self) -> Vec<Vec<Name>> {
        let Some(written) = self.lifecycle("ignore_changes") else { return Vec::new() };
        let ExprKind::Tuple(entries) = &written.unwrapped().kind else { return vec![Vec::new()] };
        entries.iter().filter_map(ignored_path).collect()
    }
}

fn ignored_path(entry: &Expr) -> Option<Vec<Name>> {
    match entry.as_str() {
        Some("*") => return Some(Vec::new()),
        Some(quoted) => return ignored_path(&crate::syntax::parse_expression(quoted)?),
        None => {}
    }
    let (root, steps) = entry.unwrapped().as_reference()?;
    let name = |step: &Step| match step.key() {
        Some(key) => crate::eval::concrete::constant(key).text().ok(),
        None => step.name().map(Name::from),
    };
    [Some(root.into())].into_iter().chain(steps.iter().map(name)).collect()
}

impl Scope<'_, '_> {
    fn merged_body(&mut self, block: &Merged, is_wanted: impl Fn(&str) -> bool) -> Members {
        let attributes = block.attributes().map(|(_, it)| it).filter(|it| is_wanted(&it.name));
        self.body(attributes.collect(), block.blocks().map(|(_, it)| it).filter(|it| is_wanted(it.yields())).collect())
    }

    fn body(&mut self, attributes: Vec<&Attribute>, blocks: Vec<&Block>) -> Members {
        let mut members: Members = attributes.iter().map(|it| (it.name.clone(), self.value(&it.value))).collect();
        members.retain(|_, value| !value.is_null());
        let mut by_type: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
        for block in blocks {
            let made = if block.kind == "dynamic" { self.dynamic(block) } else { Value::tuple([self.nested(block)]) };
            by_type.entry(block.yields()).or_default().push(made);
        }
        for (name, lists) in by_type {
            let all = if lists.len() == 1 { lists[0].clone() } else { super::functions::call("concat", &lists) };
            if all.as_sequence().is_none_or(|blocks| !blocks.is_empty()) {
                members.insert(name.into(), all);
            }
        }
        members
    }

    fn nested(&mut self, block: &Block) -> Value {
        let body = &block.body;
        Value::Object(Rc::new(self.body(body.attributes.iter().collect(), body.blocks.iter().collect())))
    }

    fn dynamic(&mut self, block: &Block) -> Value {
        let collection = block.body.value("for_each").map_or(Value::NULL, |it| self.value(it));
        self.blocks_over(block, &collection)
    }

    fn blocks_over(&mut self, block: &Block, collection: &Value) -> Value {
        if let Some((Operator::Conditional, [condition, then, otherwise])) = collection.as_operation()
            && (!then.is_unknown() || !otherwise.is_unknown())
        {
            return conditional(condition, &self.blocks_over(block, then), &self.blocks_over(block, otherwise));
        }
        let mut made = Vec::new();
        for (key, value) in self.entries(collection) {
            let iterator = Value::object([("key", key), ("value", value)]);
            self.bound.push((block.iterator().unwrap_or_default().into(), iterator));
            made.extend(block.body.blocks_of("content").map(|content| self.nested(content)).collect::<Vec<_>>());
            self.bound.pop();
        }
        match made.pop() {
            Some(any) if collection.is_unknown() => {
                Value::operation(Operator::For, [collection.clone(), Value::Bool(true), Value::NULL, any])
            }
            last => Value::tuple(made.into_iter().chain(last)),
        }
    }
}
