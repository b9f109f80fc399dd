//! What the names in a module stand for: variables, locals, paths, resources, data sources and calls.

use std::rc::Rc;

use super::expr::Scope;
use super::operators::{self, failure, is_named};
use super::{Expansion, Module, Object, WORKSPACE, call_named, text, types};
use crate::addr::{Address, InstanceKey, Mode, ModuleInstance, Name, ResourceAddr};
use crate::config::{Repetition, Variable};
use crate::eval::concrete::{Form, Operator, Value};
use crate::model::relative;
use crate::syntax::{Step, StepKind};

impl<'p> Scope<'_, 'p> {
    /// The value of the start of a reference, and how many of its steps that took.
    pub(super) fn named(&mut self, root: &str, steps: &[Step]) -> (Value, usize) {
        let (expansion, module) = (self.expansion, self.module);
        let Some(name) = steps.first().and_then(Step::name) else { return (Value::input(root), 0) };
        let value = match (root, name, self.instance) {
            ("local", ..) => expansion.local(module, name),
            ("var", ..) => expansion.variable(module, name),
            ("each", "key", Some(instance)) | ("count", "index", Some(instance)) => instance.key.clone(),
            ("each", "value", Some(instance)) => instance.value.clone(),
            ("terraform" | "tofu", "workspace" | "env", _) => {
                expansion.given.workspace.as_ref().map_or_else(|| Value::input(WORKSPACE), Value::string)
            }
            ("path", "module", _) => Value::string(relative(&module.node.module().dir, &expansion.top.module().dir)),
            ("path", "root", _) => Value::string("."),
            ("path", "cwd", _) => expansion.absolute(".").unwrap_or_else(|| Value::input("path.cwd")),
            ("path" | "terraform" | "tofu" | "self" | "each" | "count", ..) => Value::input(format!("{root}.{name}")),
            ("module", ..) => return self.call_outputs(name, &steps[1..]),
            ("data" | "ephemeral", ..) => {
                let (Some(mode), Some(own)) = (Mode::of_keyword(root), steps.get(1).and_then(Step::name)) else {
                    return (failure(), 0);
                };
                return (expansion.resource(module, ResourceAddr { mode, kind: name.into(), name: own.into() }), 2);
            }
            _ => expansion.resource(module, ResourceAddr { mode: Mode::Managed, kind: root.into(), name: name.into() }),
        };
        (value, 1)
    }

    /// `module.NAME`, with only the instance and the output that `steps` go on to. The others may refer back to here.
    fn call_outputs(&mut self, name: &str, steps: &[Step]) -> (Value, usize) {
        let (expansion, module) = (self.expansion, self.module);
        let block = call_named(name);
        let Some((merged, _)) = module.block(&block) else { return (failure(), 1) };
        let repetition = Repetition::of(merged);
        let wanted = steps.get(usize::from(repetition != Repetition::Once)).and_then(Step::name);
        let outputs = |call: &Object<'p>| expansion.outputs(call, wanted);
        if let (Some(StepKind::Index(key)), Repetition::Count | Repetition::ForEach) =
            (steps.first().map(|step| &step.kind), repetition)
            && let Some(key) = key_of(&self.value(key), repetition)
        {
            let instance = expansion.instances(module, merged).get(&Some(key.clone()));
            let call = instance.and_then(|instance| module.object(&block, Some(key), instance));
            return (call.as_ref().map_or_else(failure, outputs), 2);
        }
        let whole = || expansion.of_instances(module, &block, outputs);
        (expansion.remembered(module, "module", &format!("{name}.{}", wanted.unwrap_or_default()), whole), 1)
    }
}

fn key_of(value: &Value, repetition: Repetition) -> Option<InstanceKey> {
    match repetition {
        Repetition::Count => Some(InstanceKey::Index(value.number().ok()?.to_i64()?.try_into().ok()?)),
        _ => Some(InstanceKey::Name(value.text().ok()?)),
    }
}

impl<'p> Expansion<'p> {
    pub(super) fn remembered(
        &self,
        module: &Module<'p>,
        kind: &'static str,
        name: &str,
        work_out: impl FnOnce() -> Value,
    ) -> Value {
        let key = (kind, Name::from(name));
        if let Some(value) = module.named.borrow().get(&key) {
            return value.clone();
        }
        // A value that refers to itself finds this.
        module.named.borrow_mut().insert(key.clone(), Value::input("cycle"));
        let value = self.bounded(work_out());
        module.named.borrow_mut().insert(key, value.clone());
        value
    }

    /// What `abspath` gives. Where the repository is checked out is not known, nor where Terragrunt runs the engine.
    pub(super) fn absolute(&self, path: &str) -> Option<Value> {
        let path = path_clean::clean(self.top.module().dir.join(path));
        let home = self.top.project.paths.home();
        let is_known = self.top.root().units.is_empty() && path.starts_with(home) && path != home;
        is_known
            .then(|| text::joined(&[Value::input("repository"), Value::string(format!("/{}", relative(&path, home)))]))
    }

    fn local(&self, module: &Rc<Module<'p>>, name: &str) -> Value {
        let Some(local) = module.node.module().local(name) else { return Value::input(format!("local.{name}")) };
        self.remembered(module, "local", name, || Scope::of_module(self, module).value(local.expr))
    }

    fn variable(&self, module: &Rc<Module<'p>>, name: &str) -> Value {
        let unknown = || Value::input(format!("var.{name}"));
        let Some(variable) = module.node.module().variable(name) else { return unknown() };
        self.remembered(module, "var", name, || {
            let given = match &module.caller {
                Some(caller) => {
                    let argument = caller.call.and_then(|call| call.input(name));
                    argument.map(|argument| Scope::of_object(self, caller).value(argument.expr))
                }
                None => self.given.variables.get(name).map(|value| with_names(value, &format!("var.{name}"))),
            };
            let given = given.filter(|value| !value.is_null() || variable.fallback().is_none());
            let value = given.or_else(|| self.default_of(module, variable)).unwrap_or_else(unknown);
            types::convert(&value, &variable.kind())
        })
    }

    fn default_of(&self, module: &Rc<Module<'p>>, variable: Variable<'_>) -> Option<Value> {
        let default = variable.default()?;
        if module.caller.is_none() {
            self.has_used_a_default.set(true);
        }
        Some(Scope::of_module(self, module).value(default.expr))
    }

    fn resource(&self, module: &Rc<Module<'p>>, addr: ResourceAddr) -> Value {
        let name = addr.to_string();
        let (mode, kind) = (addr.mode, addr.kind.clone());
        let block = Address::of_resource(ModuleInstance::default(), addr, None);
        if module.block(&block).is_none() {
            return Value::input(name);
        }
        self.remembered(module, "resource", &name, || {
            self.of_instances(module, &block, |object| match mode {
                Mode::Managed => Value::symbol(Form::Object(object.address.clone())),
                _ => self.data_source(object, &kind),
            })
        })
    }

    /// What is read does not hang on the name of the block that reads it.
    fn data_source(&self, object: &Object<'p>, kind: &Name) -> Value {
        let value = Value::operation(Operator::Data(kind.clone()), [self.what_is_read(object)]);
        if let Some(addr) = object.address.resource.as_ref().filter(|addr| addr.is_remote_state())
            && let Some(known) = self.given.remote_outputs.get(&(object.node().module().dir.clone(), addr.clone()))
        {
            let outputs = operators::select(&value, &Value::string("outputs"));
            self.remote_outputs.borrow_mut().insert(outputs, known.clone());
        }
        value
    }

    /// What a reference to a whole block gives. An instance that may exist is taken to.
    fn of_instances(&self, module: &Rc<Module<'p>>, block: &Address, value: impl Fn(&Object<'p>) -> Value) -> Value {
        let Some((merged, _)) = module.block(block) else { return failure() };
        let objects = self.objects_of(module, block);
        match (Repetition::of(merged), objects.last()) {
            (Repetition::Once, only) => only.map_or(Value::NULL, value),
            (_, Some(any)) if matches!(any.address.last_key(), Some(InstanceKey::Unknown(_))) => {
                Value::operation(Operator::Instances, [value(any)])
            }
            (Repetition::Count, _) => Value::tuple(objects.iter().map(value)),
            (Repetition::ForEach, _) => {
                Value::object(objects.iter().filter_map(|it| Some((it.address.last_key()?.as_name()?, value(it)))))
            }
        }
    }

    /// An object of the output that is `wanted`, or of all.
    fn outputs(&self, call: &Object<'p>, wanted: Option<&str>) -> Value {
        let Some(module) = self.called_by(call) else { return Value::symbol(Form::Object(call.address.clone())) };
        let names = module.node.module().outputs.keys().filter(|name| wanted.is_none_or(|wanted| wanted == *name));
        Value::object(names.map(|name| (name, self.output(&module, name))))
    }

    fn output(&self, module: &Rc<Module<'p>>, name: &str) -> Value {
        let Some(output) = module.node.module().output(name) else { return failure() };
        self.remembered(module, "output", name, || Scope::of_module(self, module).value(output.expr))
    }

    pub fn root_outputs(&self) -> Vec<(&'p Name, Value)> {
        self.top.module().outputs.keys().map(|name| (name, self.output(&self.root(), name))).collect()
    }

    /// As [`operators::select`]. An attribute that a resource's block sets has the value that it is set to.
    pub(super) fn select(&self, collection: &Value, key: &Value) -> Value {
        if let Some((Operator::Instances, [any])) = collection.as_operation() {
            let Some(address) = any.as_object() else { return any.clone() };
            let picked = key_of(key, super::repetition_of(&address.last_key().cloned()));
            let picked = picked.map(|key| Value::symbol(Form::Object(address.clone().with_last_key(Some(key)))));
            return picked.unwrap_or_else(|| any.clone());
        }
        if let (Some(address), Some(name)) = (collection.as_object(), key.as_str())
            && let Some(value) = self.configured(address, name)
        {
            return value;
        }
        if let (Value::Symbol(_), Some(name)) = (collection, key.as_str())
            && let Some(value) = self.remote_outputs.borrow().get(collection).and_then(|known| known(name))
        {
            return value;
        }
        operators::select(collection, key)
    }
}

/// `value`, with an input of its own for each part that is not known.
fn with_names(value: &Value, name: &str) -> Value {
    match (value.as_sequence(), value.as_members()) {
        _ if is_named(value) => value.clone(),
        (Some(elements), _) => {
            Value::tuple(elements.iter().enumerate().map(|(index, it)| with_names(it, &format!("{name}[{index}]"))))
        }
        (_, Some(members)) => {
            Value::object(members.iter().map(|(key, it)| (key, with_names(it, &format!("{name}.{key}")))))
        }
        _ => Value::input(name),
    }
}
