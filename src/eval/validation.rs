//! The engine validates what a plan never evaluates, and then it knows locals and no variables. So under `count = 0`,
//! `var.zone.id` passes where `local.zone.id` fails for a null, and `name = var.name` passes where `name = null` does not.

use std::fmt;

use super::concrete::{self, Budget, Environment, Found, Modules, NoValue, Outcome, Selector, Value};
use super::schema::Schema;
use super::{Evaluator, TooDeep};
use crate::addr::{Address, Name};
use crate::config::{Call, Merged, Type, Variable, Written};
use crate::model::{Node, Symbol};
use crate::syntax::{Attribute, Block, Expr, ExprKind, Part};

/// The nested blocks that a plan can pass over, even in a resource that has an instance.
const SOMETIMES_READ: [&str; 4] = ["dynamic", "lifecycle", "provisioner", "connection"];

/// An argument that a plan can pass over, and that is not known to pass validation.
pub struct Doubt<'p> {
    pub block: Symbol,
    pub argument: &'p str,
    pub value: Written<'p>,
    pub reason: Reason,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Error,
    /// It is null or empty, which is what a module has for a block that it expects to be off.
    Placeholder,
    /// It is a constant for a variable that has a validation, or that may not be null.
    Validated,
    /// It calls this function, which tfmigrate does not evaluate, on constants.
    Function(Name),
}

impl fmt::Display for Doubt<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { block, argument, .. } = self;
        match &self.reason {
            Reason::Error => write!(f, "the value of {argument} is an error"),
            Reason::Placeholder => write!(f, "{argument} is null or empty, and {block} is validated while it is off"),
            Reason::Validated => write!(f, "{block} checks {argument} even while it is off"),
            Reason::Function(name) => write!(f, "{name}() may fail in {block}, which is validated while it is off"),
        }
    }
}

/// `is_deployed` tells the blocks that are known to be on. A plan has accepted their values.
pub fn doubts<'p>(node: Node<'p>, is_deployed: &dyn Fn(&Symbol) -> bool) -> Vec<Doubt<'p>> {
    let mut validator = Validator { node, known: Modules::validating(), found: Vec::new() };
    let mut evaluator = Evaluator::default();
    let is_in_optional_call = node.lineage().filter_map(Node::caller).any(|(_, call)| has_switch(&call.block));
    for symbol in Symbol::all_in(node.module()).into_iter().filter(|symbol| symbol.address().is_some()) {
        let Some(block) = symbol.block_in(node.module()) else { continue };
        let first = validator.found.len();
        validator.block(&symbol, block, is_in_optional_call || has_switch(block));
        if validator.found.len() > first
            && (is_deployed(&symbol) || is_always_on(&mut evaluator, node, block) == Ok(true))
        {
            let errors = validator.found.drain(first..).filter(|doubt| doubt.reason == Reason::Error);
            let errors: Vec<_> = errors.collect();
            validator.found.extend(errors);
        }
    }
    if is_in_optional_call {
        validator.named_values();
    }
    validator.found
}

/// Whether each state of the root `top` was read, and has an object of `block`.
pub fn is_deployed(top: Node<'_>, block: &Address) -> bool {
    let objects = top.objects_of(block);
    let states = &top.root().states;
    let has_one = |state: &std::sync::Arc<_>| objects.iter().any(|(own, _)| std::ptr::eq(*own, &**state));
    top.root().has_read_every_state() && !states.is_empty() && states.iter().all(has_one)
}

fn has_switch(block: &Merged) -> bool {
    block.repetition().is_some() || block.enabled().is_some()
}

fn is_always_on(evaluator: &mut Evaluator<'_>, node: Node<'_>, block: &Merged) -> Result<bool, TooDeep> {
    let callers = node.lineage().filter_map(Node::caller).map(|(parent, call)| (parent, &call.block));
    for (node, block) in callers.chain([(node, block)]) {
        let place = evaluator.any_place(node);
        let instances = evaluator.instances(&place, block)?;
        if instances.keys.is_empty() || instances.decided_by.is_some() || evaluator.enabled(&place, block)?.is_some() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether each condition of the variable `name` is known to hold for `given`.
fn passes_validation(variable: Variable<'_>, name: &Name, given: &Value) -> bool {
    let Ok(value) = concrete::convert(given, &variable.kind()) else { return false };
    let only = OneVariable { variables: Value::object([(name, value)]), budget: Budget::default() };
    let mut conditions = variable.0.blocks().filter_map(|(_, validation)| validation.body.value("condition"));
    conditions.all(|condition| concrete::evaluate(condition, &only).flag() == Ok(true))
}

struct OneVariable {
    variables: Value,
    budget: Budget,
}

impl Environment for OneVariable {
    fn find(&self, root: &str, path: &[Selector]) -> Outcome<Found> {
        let name = path.first().and_then(Selector::name).filter(|_| root == "var");
        let value = name.and_then(|name| self.variables.member(name)).ok_or(NoValue::Unknown)?;
        Ok(Found { value: value.clone(), used: 1 })
    }

    fn budget(&self) -> &Budget {
        &self.budget
    }
}

struct Validator<'p> {
    node: Node<'p>,
    known: Modules<'p>,
    found: Vec<Doubt<'p>>,
}

impl<'p> Validator<'p> {
    fn block(&mut self, symbol: &Symbol, block: &'p Merged, may_be_off: bool) {
        let schema = match symbol {
            Symbol::Resource(addr) if may_be_off => Some(Schema::of_resource(self.node, addr)),
            _ => None,
        };
        // These hold addresses, and no values.
        let is_value =
            |argument: &Attribute| !matches!(argument.name.as_str(), "depends_on" | "provider" | "providers");
        for (part, argument) in block.attributes().filter(|(_, argument)| may_be_off && is_value(argument)) {
            let is_meta = matches!(argument.name.as_str(), "count" | "for_each");
            self.argument(symbol, argument, part.written(&argument.value), schema.as_ref().filter(|_| !is_meta));
        }
        if let Symbol::Call(name) = symbol
            && may_be_off
        {
            self.inputs(symbol, name);
        }
        for (part, nested) in block.blocks() {
            if may_be_off || SOMETIMES_READ.contains(&nested.kind.as_str()) {
                self.nested(symbol, &|value| part.written(value), nested, schema.as_ref());
            }
        }
    }

    /// A module that was not read may check any argument.
    fn inputs(&mut self, symbol: &Symbol, call: &str) {
        let Some((call, child)) = self.node.call(call) else { return };
        for (part, argument) in call.block.attributes().filter(|(_, it)| Call::is_input(&it.name)) {
            let value = self.known.value(self.node, &argument.value);
            let variable = child.and_then(|child| child.module().variable(&argument.name));
            let is_checked = variable.map_or(value.is_null() || value.as_str() == Some(""), |variable| {
                let needs_a_value = variable.0.flag("nullable") == Some(false) && variable.default().is_none();
                (needs_a_value && value.is_null())
                    || (!value.is_unknown() && !passes_validation(variable, &argument.name, &value))
            });
            if is_checked {
                let value = part.written(&argument.value);
                self.found.push(Doubt {
                    block: symbol.clone(),
                    argument: &argument.name,
                    value,
                    reason: Reason::Validated,
                });
            }
        }
    }

    /// The locals and outputs of a module that has no instances are validated too.
    fn named_values(&mut self) {
        let module = self.node.module();
        let locals = module.local_names().filter_map(|name| Some((Symbol::Local(name.clone()), module.local(name)?)));
        let outputs =
            module.outputs.keys().filter_map(|name| Some((Symbol::Output(name.clone()), module.output(name)?)));
        for (block, value) in locals.chain(outputs).filter(|(_, value)| self.known.fails(self.node, value.expr)) {
            self.found.push(Doubt { block, argument: "a local or an output", value, reason: Reason::Error });
        }
    }

    /// `outer` is the schema of the block around it, if a provider validates that. A `dynamic` block over nothing has no
    /// arguments.
    fn nested(
        &mut self,
        symbol: &Symbol,
        written: &dyn Fn(&'p Expr) -> Written<'p>,
        block: &'p Block,
        outer: Option<&Schema>,
    ) {
        if let Some(collection) = block.iterator().and(block.body.value("for_each"))
            && self.known.value(self.node, collection).entries().is_ok_and(|entries| entries.is_empty())
        {
            return;
        }
        let schema = outer.filter(|_| !SOMETIMES_READ.contains(&block.kind.as_str())).map(|it| it.nested(&block.kind));
        for argument in &block.body.attributes {
            self.argument(symbol, argument, written(&argument.value), schema.as_ref());
        }
        for nested in &block.body.blocks {
            self.nested(symbol, written, nested, schema.as_ref());
        }
    }

    fn argument(&mut self, symbol: &Symbol, argument: &'p Attribute, value: Written<'p>, schema: Option<&Schema>) {
        let reason = match schema {
            _ if self.known.fails(self.node, value.expr) => Some(Reason::Error),
            Some(schema) if self.is_placeholder(schema, argument) => Some(Reason::Placeholder),
            Some(_) => self.unevaluated_function(value.expr).map(Reason::Function),
            None => None,
        };
        if let Some(reason) = reason {
            self.found.push(Doubt { block: symbol.clone(), argument: &argument.name, value, reason });
        }
    }

    /// To leave an optional argument null or without elements is as if it were not there.
    fn is_placeholder(&self, schema: &Schema, argument: &Attribute) -> bool {
        let value = self.known.value(self.node, &argument.value);
        let is_unset = value.is_null() || value.entries().is_ok_and(|entries| entries.is_empty());
        match schema.attribute(&argument.name) {
            Some(attribute) if attribute.is_optional && (is_unset || attribute.kind == Type::Any) => false,
            _ => is_unset || value.as_str() == Some(""),
        }
    }

    /// A function that validation calls, and whose result tfmigrate does not have.
    fn unevaluated_function(&self, expr: &Expr) -> Option<Name> {
        let value = |expr| self.known.value(self.node, expr);
        let parts = match &expr.kind {
            ExprKind::Call(call) if matches!(call.name.as_str(), "try" | "can") => return None,
            ExprKind::Call(call) if !call.arguments.is_empty() && value(expr).is_unknown() => {
                if call.arguments.iter().map(value).all(|argument: Value| !argument.is_unknown()) {
                    let is_sure = call.name.starts_with("to") || call.name.ends_with("encode");
                    return (!is_sure && value(&call.arguments[0]).is_known()).then(|| call.name.clone());
                }
                call.arguments.iter().collect()
            }
            ExprKind::Conditional(operands) => match value(&operands[0]).flag() {
                Ok(holds) => vec![&operands[if holds { 1 } else { 2 }]],
                Err(_) => vec![&operands[0]],
            },
            ExprKind::For(each) => vec![&each.collection],
            ExprKind::Template(parts)
                if parts.iter().any(|part| matches!(part, Part::If { .. } | Part::For { .. })) =>
            {
                Vec::new()
            }
            _ => expr.children().into_iter().map(|(child, _)| child).collect(),
        };
        parts.into_iter().find_map(|part| self.unevaluated_function(part))
    }
}
