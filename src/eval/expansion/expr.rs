//! The walk over an expression.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::instances::Instance;
use super::operators::{self, any_element, any_key, conditional, failure, failure_on, is_failure};
use super::{Expansion, Module, Object, WORKSPACE, functions, text};
use crate::addr::Name;
use crate::eval::concrete::{self, Form, Operator, Value};
use crate::syntax::{Call, Expr, ExprKind, For, Member, Part, Step, StepKind};

/// Where an expression is evaluated.
pub(super) struct Scope<'e, 'p> {
    pub expansion: &'e Expansion<'p>,
    pub module: &'e Rc<Module<'p>>,
    /// What gives `each` and `count`.
    pub instance: Option<&'e Instance>,
    /// The names that `for` and `dynamic` bind. The last of a name is in effect.
    pub bound: Vec<(Name, Value)>,
    pub is_in_a_template_file: bool,
}

/// The names that a loop gives to the key and to the element.
type LoopNames<'a> = (Option<&'a Name>, &'a Name);

impl<'e, 'p> Scope<'e, 'p> {
    pub fn of_module(expansion: &'e Expansion<'p>, module: &'e Rc<Module<'p>>) -> Self {
        Self { expansion, module, instance: None, bound: Vec::new(), is_in_a_template_file: false }
    }

    pub fn of_object(expansion: &'e Expansion<'p>, object: &'e Object<'p>) -> Self {
        Self { instance: Some(&object.instance), ..Self::of_module(expansion, &object.module) }
    }

    pub fn value(&mut self, expr: &Expr) -> Value {
        let expansion = self.expansion;
        expansion.nested(|| self.dispatch(expr.unwrapped()))
    }

    fn dispatch(&mut self, expr: &Expr) -> Value {
        match &expr.kind {
            ExprKind::Null => Value::NULL,
            ExprKind::Bool(flag) => Value::Bool(*flag),
            ExprKind::Number(digits) => concrete::Number::parse(digits).map_or(Value::string(digits), Value::Number),
            ExprKind::String(text) => Value::string(text),
            ExprKind::Parens(inner) => self.value(inner),
            ExprKind::Variable(root) => self.reference(root, &[]),
            ExprKind::Traversal(base, steps) => match &base.kind {
                ExprKind::Variable(root) => self.reference(root, steps),
                _ => {
                    let base = self.value(base);
                    self.traverse(base, steps)
                }
            },
            ExprKind::Unary(operator, operand) => operators::unary(operator, &self.value(operand)),
            ExprKind::Binary(operator, operands) => self.binary(operator, operands),
            ExprKind::Conditional(operands) => self.conditional(operands),
            ExprKind::Template(parts) => self.template(parts),
            ExprKind::Tuple(elements) => Value::tuple(self.all(elements)),
            ExprKind::Object(members) => self.object(members),
            ExprKind::Call(call) => self.call(call),
            ExprKind::For(each) => self.for_expr(each),
        }
    }

    fn all(&mut self, exprs: &[Expr]) -> Vec<Value> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    fn object(&mut self, members: &[Member]) -> Value {
        let entries: Vec<_> = members.iter().map(|it| (self.value(&it.key), self.value(&it.value))).collect();
        object_of(entries)
    }

    fn binary(&mut self, operator: &str, [left, right]: &[Expr; 2]) -> Value {
        let (left, right) = (self.value(left), self.value(right));
        if matches!(operator, "==" | "!=") && (is_the_workspace(&left) || is_the_workspace(&right)) {
            let names = [&left, &right].into_iter().filter_map(Value::as_str);
            self.expansion.workspaces.borrow_mut().compared.extend(names.map(Name::from));
        }
        operators::binary(operator, &left, &right)
    }

    fn conditional(&mut self, [condition, then, otherwise]: &[Expr; 3]) -> Value {
        let condition = self.value(condition);
        match condition.flag() {
            Ok(flag) => self.value(if flag { then } else { otherwise }),
            Err(_) => conditional(&condition, &self.value(then), &self.value(otherwise)),
        }
    }

    pub(super) fn reference(&mut self, root: &str, steps: &[Step]) -> Value {
        let (value, used) = match self.bound.iter().rfind(|(name, _)| name == root) {
            Some((_, value)) => (value.clone(), 0),
            None => self.named(root, steps),
        };
        self.traverse(value, &steps[used..])
    }

    fn traverse(&mut self, mut value: Value, mut steps: &[Step]) -> Value {
        while let Some((step, rest)) = steps.split_first() {
            steps = rest;
            value = match &step.kind {
                StepKind::Attribute(name) => self.select(&value, &Value::string(name)),
                StepKind::Index(key) => {
                    let key = self.value(key);
                    self.select(&value, &key)
                }
                StepKind::AttributeSplat | StepKind::FullSplat => {
                    let (of_each, after) = rest.split_at(step.reach(rest));
                    steps = after;
                    self.splat(value, of_each)
                }
            };
        }
        value
    }

    pub(super) fn select(&self, collection: &Value, key: &Value) -> Value {
        self.note_workspaces(collection, key, false);
        self.expansion.select(collection, key)
    }

    fn splat(&mut self, source: Value, steps: &[Step]) -> Value {
        match source.as_sequence() {
            Some(elements) => Value::tuple(elements.iter().map(|it| self.traverse(it.clone(), steps))),
            None if source.is_null() => Value::tuple([]),
            None if source.is_unknown() && source.as_object().is_none() => {
                let element = self.any_element(&source, self.loops());
                let selected = self.traverse(element, steps);
                Value::operation(Operator::For, [source, Value::Bool(true), Value::NULL, selected])
            }
            None => Value::tuple([self.traverse(source, steps)]),
        }
    }

    fn note_workspaces(&self, map: &Value, key: &Value, has_fallback: bool) {
        if let Some(members) = map.as_members().filter(|_| is_the_workspace(key)) {
            let mut names = self.expansion.workspaces.borrow_mut();
            names.keys.extend(members.keys().cloned());
            names.has_fallback |= has_fallback;
        }
    }

    fn call(&mut self, call: &Call) -> Value {
        let name = call.name.strip_prefix("core::").unwrap_or(&call.name);
        if name == "try" && !call.expands {
            return self.first_that_works(&call.arguments);
        }
        if let ("index" | "contains", [list, wanted], false) = (name, &call.arguments[..], call.expands)
            && let Some(list) = self.searched_list(list)
        {
            let wanted = self.value(wanted);
            if is_the_workspace(&wanted) {
                let names = list.value.children().filter_map(Value::as_str);
                self.expansion.workspaces.borrow_mut().compared.extend(names.map(Name::from));
            }
            return list.search(name, &wanted).unwrap_or_else(|| functions::call(name, &[list.value.clone(), wanted]));
        }
        let mut arguments = self.all(&call.arguments);
        if call.expands {
            let Some(elements) = arguments.last().and_then(Value::as_sequence).map(<[Value]>::to_vec) else {
                return Value::result_of(&format!("{name}..."), arguments);
            };
            arguments.pop();
            arguments.extend(elements);
        }
        match (name, &arguments[..]) {
            ("can", [value]) if has_failed(value) => return Value::Bool(false),
            ("can", [value]) if !may_fail(value) => return Value::Bool(true),
            ("abspath", [path]) => {
                if let Some(absolute) = path.as_str().and_then(|path| self.expansion.absolute(path)) {
                    return absolute;
                }
            }
            ("lookup", [map, key, ..]) if map.as_object().is_some() => return self.select(map, key),
            ("lookup", [map, key, default @ ..]) => self.note_workspaces(map, key, !default.is_empty()),
            _ => {}
        }
        let result = self.read_files(name, &arguments).unwrap_or_else(|| functions::call(name, &arguments));
        if matches!(name, "lookup" | "element") { result } else { self.expansion.bounded(result) }
    }

    fn first_that_works(&mut self, arguments: &[Expr]) -> Value {
        let mut possible = Vec::new();
        for argument in arguments {
            let value = self.value(argument);
            if has_failed(&value) {
                continue;
            }
            possible.push(value);
            if !possible.last().is_some_and(may_fail) {
                break;
            }
        }
        match possible.len() {
            0 => failure(),
            1 => possible.remove(0),
            _ => Value::result_of("try", possible),
        }
    }

    /// Tells the key of a loop from those of the loops around it, and from the block's own, which is 0.
    pub(super) fn loops(&self) -> usize {
        self.bound.len() + 1
    }

    fn any_element(&self, collection: &Value, loops: usize) -> Value {
        match collection.as_operation() {
            Some((Operator::Instances, [any])) => any.clone(),
            _ => any_element(collection, loops),
        }
    }

    /// The keys and elements to loop over. An unknown collection has one, which stands for all.
    pub(super) fn entries(&self, collection: &Value) -> Vec<(Value, Value)> {
        let any = || vec![(any_key(self.loops()), self.any_element(collection, self.loops()))];
        if collection.is_unknown() { any() } else { collection.entries().unwrap_or_default() }
    }

    fn with_entry<T>(&mut self, names: LoopNames<'_>, entry: (Value, Value), body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.bound.len();
        self.bound.extend(names.0.map(|name| (name.clone(), entry.0)));
        self.bound.push((names.1.clone(), entry.1));
        let result = body(self);
        self.bound.truncate(outer);
        result
    }

    fn for_expr(&mut self, each: &For) -> Value {
        let collection = self.value(&each.collection);
        self.for_over(each, &collection)
    }

    fn for_over(&mut self, each: &For, collection: &Value) -> Value {
        if is_failure(collection) || collection.is_null() {
            return failure_on(std::slice::from_ref(collection));
        }
        if let Some((Operator::Conditional, [condition, then, otherwise])) = collection.as_operation()
            && (!then.is_unknown() || !otherwise.is_unknown())
        {
            return conditional(condition, &self.for_over(each, then), &self.for_over(each, otherwise));
        }
        let mut results = Vec::new();
        for entry in self.entries(collection) {
            results.extend(self.with_entry((each.key_name.as_ref(), &each.value_name), entry, |scope| {
                let condition = each.condition.as_ref().map_or(Value::Bool(true), |it| scope.value(it));
                if condition.flag() == Ok(false) {
                    return None;
                }
                let key = each.key.as_ref().map_or(Value::NULL, |key| scope.value(key));
                Some([operators::and(&Value::Bool(true), &condition), key, scope.value(&each.value)])
            }));
        }
        match results.pop() {
            Some([condition, key, value]) if collection.is_unknown() => {
                let value = if each.groups { Value::result_of("...", [value]) } else { value };
                Value::operation(Operator::For, [collection.clone(), condition, key, value])
            }
            last => gather(each, results.into_iter().chain(last).collect()),
        }
    }

    fn template(&mut self, parts: &[Part]) -> Value {
        let mut values = Vec::new();
        for part in parts {
            values.push(match part {
                Part::Text(text) => Value::string(text),
                Part::Interpolation(_, expr) => self.value(expr),
                Part::If { condition, then, otherwise } => {
                    let condition = self.value(condition);
                    conditional(&condition, &self.template(then), &self.template(otherwise))
                }
                Part::For { key_name, value_name, collection, body } => {
                    let collection = self.value(collection);
                    let names = (key_name.as_ref(), value_name);
                    let entries = self.entries(&collection).into_iter();
                    let texts: Vec<_> = entries.map(|it| self.with_entry(names, it, |it| it.template(body))).collect();
                    let text = self.expansion.bounded(text::joined(&texts));
                    if collection.is_unknown() { Value::result_of("%{for}", [collection, text]) } else { text }
                }
            });
        }
        self.expansion.bounded(text::joined(&values))
    }
}

fn is_the_workspace(value: &Value) -> bool {
    matches!(value.form(), Some(Form::Input(name)) if name == WORKSPACE)
}

/// An object, or a merge of its known members and of those whose keys are not known.
fn object_of(entries: Vec<(Value, Value)>) -> Value {
    let mut known = Vec::new();
    let mut unknown = Vec::new();
    for (key, value) in entries {
        match key.text() {
            Ok(name) => known.push((name, value)),
            Err(_) => unknown.push(Value::operation(Operator::For, [Value::NULL, Value::Bool(true), key, value])),
        }
    }
    if unknown.is_empty() {
        return Value::object(known);
    }
    unknown.insert(0, Value::object(known));
    Value::result_of("merge", unknown)
}

/// What a `for` over a known collection makes of its `[condition, key, value]`s.
fn gather(each: &For, results: Vec<[Value; 3]>) -> Value {
    let is_filtered = results.iter().any(|[condition, ..]| condition.is_unknown());
    let mut entries = Vec::new();
    for [condition, key, value] in results {
        entries.push((key, if is_filtered { Value::tuple([condition, value]) } else { value }));
    }
    let gathered = if each.key.is_none() {
        Value::tuple(entries.into_iter().map(|(_, value)| value))
    } else if each.groups && entries.iter().all(|(key, _)| key.text().is_ok()) {
        let mut groups: BTreeMap<Name, Vec<Value>> = BTreeMap::new();
        for (key, value) in entries {
            groups.entry(key.text().unwrap_or_default()).or_default().push(value);
        }
        let groups = Value::object(groups.into_iter().map(|(name, values)| (name, Value::tuple(values))));
        return if is_filtered { Value::result_of("...", [groups]) } else { groups };
    } else {
        object_of(entries)
    };
    if is_filtered { Value::operation(Operator::Filtered, [gathered]) } else { gathered }
}

/// The engine fails on a whole tuple or object where it fails on a part.
fn has_failed(value: &Value) -> bool {
    is_failure(value) || value.children().any(is_failure)
}

/// Whether it takes something from a value whose shape is not known.
fn may_fail(value: &Value) -> bool {
    match value.as_operation() {
        Some((Operator::Select, [collection, _])) => collection.as_object().is_none(),
        Some((Operator::Text | Operator::AnyKey(_) | Operator::Data(_) | Operator::Instances, _)) | None => false,
        Some(_) => true,
    }
}
