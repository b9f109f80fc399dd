//! The names of a module tree: variables, locals, paths, the outputs of calls, and with a state its resources.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::expr::Walk;
use super::instances::{Shape, among};
use super::recorded::{Gap, Record};
use super::{
    Budget, Environment, Found, Instances, Marks, Members, NoValue, Outcome, Selector, Value, constant, convert,
    evaluate,
};
use crate::addr::{InstanceKey, Mode, ModuleInstance, Name, ResourceAddr};
use crate::config::{Call, Merged, Type, Variable};
use crate::model::{Node, NodeId, relative};
use crate::syntax::Expr;

/// Evaluates expressions in a module tree, and remembers its named values. By default only the files count.
#[derive(Default)]
pub struct Modules<'a> {
    inputs: Option<&'a Members>,
    record: Option<&'a Record<'a>>,
    workspace: Option<&'a str>,
    /// No variable is known, not even one that a call sets.
    is_validating: bool,
    budget: Budget,
    named: RefCell<FxHashMap<Named, Value>>,
}

/// A local, a variable, an output or a call's `for_each`, in one instance of a module.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Named {
    node: NodeId,
    instance: ModuleInstance,
    kind: &'static str,
    name: Name,
}

impl<'a> Modules<'a> {
    /// For one run of the engine: the root's variables have these values, or else their defaults.
    pub fn with_inputs(self, inputs: &'a Members) -> Self {
        Self { inputs: Some(inputs), ..self }
    }

    pub fn in_workspace(self, workspace: &'a str) -> Self {
        Self { workspace: Some(workspace), ..self }
    }

    /// What the engine knows while it validates, as it does before each plan: literals and locals.
    pub fn validating() -> Self {
        Self { is_validating: true, ..Self::default() }
    }

    /// Whether every engine fails on `expr`.
    pub fn fails(&self, node: Node<'_>, expr: &Expr) -> bool {
        Walk::new(&self.place(node, any_instance(node))).expr(expr) == Err(NoValue::Error)
    }

    pub(super) fn with_record(self, record: &'a Record<'a>) -> Self {
        Self { record: Some(record), ..self }
    }

    /// The value that `expr` has in every instance of `node`.
    pub fn value(&self, node: Node<'_>, expr: &Expr) -> Value {
        self.value_in(node, &any_instance(node), expr)
    }

    /// The value of `expr` in one instance of `node`.
    pub fn value_in(&self, node: Node<'_>, instance: &ModuleInstance, expr: &Expr) -> Value {
        evaluate(expr, &self.place(node, instance.clone()))
    }

    fn place<'p>(&self, node: Node<'p>, instance: ModuleInstance) -> Place<'_, 'p> {
        Place { modules: self, node, instance, inside: None }
    }
}

fn any_instance(node: Node<'_>) -> ModuleInstance {
    let calls = node.lineage().filter_map(Node::caller);
    let mut steps: Vec<_> =
        calls.map(|(_, call)| (call.name.clone(), call.repetition().map(|_| InstanceKey::Unknown(0)))).collect();
    steps.reverse();
    ModuleInstance(steps)
}

/// One instance of a module.
struct Place<'m, 'p> {
    modules: &'m Modules<'m>,
    node: Node<'p>,
    instance: ModuleInstance,
    /// The instance of a call whose arguments are evaluated, which gives `each` and `count`.
    inside: Option<(&'p Call, InstanceKey)>,
}

impl Environment for Place<'_, '_> {
    fn find(&self, root: &str, path: &[Selector]) -> Outcome<Found> {
        let name = path.first().and_then(Selector::name).ok_or(NoValue::Unknown)?;
        let value = match root {
            "local" => self.local(name),
            "var" | "module" if self.modules.is_validating => None,
            "terraform" | "tofu" if name == "workspace" => self.modules.workspace.map(Value::string),
            "var" => self.variable(name),
            "path" => self.path(name),
            "each" | "count" => self.repeated(root, name),
            "module" => return self.module(name, &path[1..]),
            "data" => return Ok(self.resource(Mode::Data, name, &path[1..])?.after(1)),
            "terraform" | "tofu" | "ephemeral" | "self" => None,
            kind => return self.resource(Mode::Managed, kind, path),
        };
        Ok(Found { value: value.ok_or(NoValue::Unknown)?, used: 1 })
    }

    fn budget(&self) -> &Budget {
        &self.modules.budget
    }

    fn is_validating(&self) -> bool {
        self.modules.is_validating
    }

    fn is_legacy(&self) -> bool {
        !self.node.target().has_expressions()
    }
}

impl<'p> Place<'_, 'p> {
    fn remembered(&self, kind: &'static str, name: &str, work_out: impl FnOnce() -> Value) -> Value {
        let key = Named { node: self.node.id(), instance: self.instance.clone(), kind, name: name.into() };
        if let Some(value) = self.modules.named.borrow().get(&key) {
            return value.clone();
        }
        // A value that refers to itself finds this.
        self.modules.named.borrow_mut().insert(key.clone(), Value::UNKNOWN);
        let value = work_out();
        self.modules.named.borrow_mut().insert(key, value.clone());
        value
    }

    fn evaluate(&self, expr: &Expr) -> Value {
        self.modules.value_in(self.node, &self.instance, expr)
    }

    fn local(&self, name: &str) -> Option<Value> {
        let local = self.node.module().local(name)?;
        Some(self.remembered("local", name, || self.evaluate(local.expr)))
    }

    fn variable(&self, name: &str) -> Option<Value> {
        let variable = self.node.module().variable(name)?;
        Some(self.remembered("var", name, || {
            let received = self.given(name, variable).and_then(|given| received(variable, given));
            self.with_declared_marks(received.unwrap_or(Value::UNKNOWN), variable.0, || format!("var.{name}"))
        }))
    }

    /// What the caller passes, or else the default.
    fn given(&self, name: &str, variable: Variable<'_>) -> Option<Value> {
        let default = || variable.default().map(|default| constant(default.expr));
        let Some((parent, call)) = self.node.caller() else {
            return match self.modules.inputs {
                Some(inputs) => inputs.get(name).cloned().or_else(default),
                None => Some(Value::UNKNOWN),
            };
        };
        let Some(argument) = call.input(name) else { return default() };
        let ((_, key), above) = self.instance.0.split_last()?;
        let inside = key.clone().map(|key| (call, key));
        let caller = Place { modules: self.modules, node: parent, instance: ModuleInstance(above.to_vec()), inside };
        Some(evaluate(argument.expr, &caller))
    }

    /// Terraform 0.11 gives absolute paths, and a downloaded module's folder can be moved with `TF_DATA_DIR`.
    fn path(&self, name: &str) -> Option<Value> {
        match name {
            _ if self.is_legacy() => None,
            "module" if !self.node.is_downloaded() => {
                Some(Value::string(relative(&self.node.module().dir, &self.node.top().module().dir)))
            }
            "root" => Some(Value::string(".")),
            _ => None,
        }
    }

    fn repeated(&self, root: &str, name: &str) -> Option<Value> {
        let (call, key) = self.inside.as_ref()?;
        match (root, name, key) {
            ("count", "index", InstanceKey::Index(index)) => Some(Value::count(*index as usize)),
            ("each", "key", InstanceKey::Name(key)) => Some(Value::string(key)),
            ("each", "value", InstanceKey::Name(key)) => match self.repetition(call)? {
                Value::Set(..) => Some(Value::string(key)),
                collection => collection.member(key).cloned(),
            },
            _ => None,
        }
    }

    fn repetition(&self, call: &Call) -> Option<Value> {
        let written = call.repetition()?;
        Some(self.remembered("repetition", &call.name, || self.evaluate(written.expr)))
    }

    /// `module.NAME`, followed by `path`. Only the instances and the output that `path` asks for are worked out.
    fn module(&self, name: &str, path: &[Selector]) -> Outcome<Found> {
        let Some((call, Some(callee))) = self.node.call(name) else { return Err(NoValue::Unknown) };
        let Some(repetition) = self.repetition(call) else {
            return Ok(Found { value: self.child(call, callee, None).outputs(path.first()), used: 1 });
        };
        let (shape, instances) = match call.block.value("for_each") {
            Some(_) => (Shape::Keyed, Instances::of_for_each(&repetition)),
            None => (Shape::Counted, Instances::of_count(&repetition)),
        };
        let is_fixed = instances.is_some();
        let keys = match (instances, self.modules.record) {
            (Some(instances), _) => instances.keys,
            (None, Some(record)) => record.keys(&self.instance, name),
            (None, None) => return Err(NoValue::Unknown),
        };
        let found = self.outputs_among(&keys, call, callee, shape, path);
        // An instance that has no objects leaves no trace in a state, so other keys may exist.
        let has_picked_one = matches!(found, Ok(Found { used: 2, .. }));
        if is_fixed || has_picked_one || has_fixed_resource(callee) { found } else { Err(NoValue::Unknown) }
    }

    fn outputs_among(
        &self,
        keys: &[InstanceKey],
        call: &Call,
        callee: Node<'p>,
        shape: Shape,
        path: &[Selector],
    ) -> Outcome<Found> {
        let read =
            |key: &InstanceKey, rest: &[Selector]| self.child(call, callee, Some(key.clone())).outputs(rest.first());
        Ok(among(keys, shape, path, read)?.after(1))
    }

    /// `KIND.NAME`, followed by the rest of `path`.
    fn resource(&self, mode: Mode, kind: &str, path: &[Selector]) -> Outcome<Found> {
        let record = self.modules.record.ok_or(NoValue::Unknown)?;
        let name = path.first().and_then(Selector::name).ok_or(NoValue::Unknown)?;
        let addr = ResourceAddr { mode, kind: kind.into(), name: name.into() };
        Ok(record.resource(self.node, &self.instance, &addr, &path[1..])?.after(1))
    }

    /// `value` with the marks that its variable or output declares.
    fn with_declared_marks(&self, value: Value, block: &Merged, what: impl FnOnce() -> String) -> Value {
        let is_set = |flag| block.flag(flag) == Some(true);
        let marks = Marks { sensitive: is_set("sensitive"), ephemeral: is_set("ephemeral") };
        if marks.sensitive
            && let Some(record) = self.modules.record
        {
            record.note(Gap::Sensitive(what()));
        }
        value.marked(marks)
    }

    fn child(&self, call: &Call, node: Node<'p>, key: Option<InstanceKey>) -> Self {
        Self { modules: self.modules, node, instance: self.instance.child(&call.name, key), inside: None }
    }

    /// An object of the output that `wanted` names, or of all of them.
    fn outputs(&self, wanted: Option<&Selector>) -> Value {
        let outputs = &self.node.module().outputs;
        match wanted.and_then(Selector::name).and_then(|name| outputs.get_key_value(name)) {
            Some((name, output)) => Value::object([(name, self.output(name, output))]),
            None => Value::object(outputs.iter().map(|(name, output)| (name, self.output(name, output)))),
        }
    }

    fn output(&self, name: &str, output: &Merged) -> Value {
        self.remembered("output", name, || {
            let value = output.value("value").map_or(Value::UNKNOWN, |value| self.evaluate(value.expr));
            let kind = output.value("type").map_or(Type::Any, |kind| Type::read(kind.expr));
            let value = convert(&value, &kind).unwrap_or(Value::UNKNOWN);
            self.with_declared_marks(value, output, || format!("output \"{name}\""))
        })
    }
}

/// What a variable holds when it is given `given`.
fn received(variable: Variable<'_>, given: Value) -> Option<Value> {
    let value = match variable.fallback() {
        Some(fallback) if given.is_null() => constant(fallback.expr),
        _ => given,
    };
    convert(&value, &variable.kind()).ok()
}

/// Whether every instance of the module has an object in the state.
fn has_fixed_resource(node: Node<'_>) -> bool {
    let module = node.module();
    let managed = module.resources().filter(|(_, resource)| resource.addr.mode == Mode::Managed);
    managed.filter_map(|(_, resource)| module.resource(&resource.addr)).any(always_has_an_object)
}

/// It has no `count` or `for_each`, and not OpenTofu's `enabled` either.
fn always_has_an_object(block: &Merged) -> bool {
    let mut lifecycles = block.parts().iter().flat_map(|part| part.body.blocks_of("lifecycle"));
    block.repetition().is_none() && lifecycles.all(|lifecycle| lifecycle.body.value("enabled").is_none())
}
