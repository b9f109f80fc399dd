//! Follows variables, locals and outputs to their origin, so that settings can be compared across modules.

mod unrolled;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::paths::relative;
use super::resolve::Binding;
use super::term::{CHOOSE, Term, TermId, Terms};
use super::tree::Node;
use crate::addr::{Name, ProviderSource};
use crate::config::{Call, Field, Provider, Type, functions};
use crate::syntax::{self, Attribute, Block, Expr, ExprKind, Part, Step, StepKind};

/// A value refers to itself, or is defined through more steps than any real one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooDeep;

impl TooDeep {
    pub const LIMIT: usize = 400;
}

type Evaluated = Result<TermId, TooDeep>;

/// A provider configuration's settings. Comparable only with others from the same [`Evaluator`] and root.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Settings {
    source: ProviderSource,
    body: TermId,
}

impl Settings {
    /// Whether the two are the same but for the provider's source.
    pub fn has_values_of(&self, other: &Self) -> bool {
        self.body == other.body
    }
}

/// Something that settings are made of, and that can stand for a value outside the configuration.
#[derive(Clone, Copy)]
pub enum Input<'t> {
    /// A variable of the root.
    Variable(&'t str),
    /// The path of a file that a function reads.
    File(&'t str),
    /// Any literal, which the provider may take as a path.
    Text(&'t str),
}

#[derive(Clone)]
struct Scope<'p, 'e> {
    node: Node<'p>,
    /// What `each.key` (or `count.index`) and `each.value` are.
    instance: Option<(TermId, TermId)>,
    bound: Vec<&'e str>,
}

impl<'p, 'e> Scope<'p, 'e> {
    fn of(node: Node<'p>) -> Self {
        Self { node, instance: None, bound: Vec::new() }
    }

    fn binding(&self, key: Option<&'e Name>, value: &'e str) -> Self {
        Self { bound: [&self.bound[..], &[key.map_or("", |key| key.as_str()), value]].concat(), ..self.clone() }
    }
}

#[derive(Default)]
pub struct Evaluator {
    terms: Terms,
    named: FxHashMap<((usize, usize), &'static str, Name), TermId>,
    depth: usize,
    minds_order: bool,
    awaited: Awaited,
    awaited_by_name: FxHashMap<((usize, usize), &'static str, Name), Awaited>,
}

/// The objects that an engine has to evaluate first. It waits for the whole of a variable, a local or an output, even
/// where only one attribute is read.
pub type Awaited = BTreeSet<TermId>;

impl Evaluator {
    /// One for which an output behind `depends_on` differs from its value. A configuration that reads such an output
    /// cannot stand in for one that does not: it could be waiting for a resource that needs it.
    pub fn minding_order() -> Self {
        Self { minds_order: true, ..Self::default() }
    }

    /// What the settings evaluated since the last call wait for, if order is minded.
    pub fn take_awaited(&mut self) -> Awaited {
        std::mem::take(&mut self.awaited)
    }

    /// `None` for a configuration that is missing.
    pub fn settings(&mut self, binding: &Binding<'_>) -> Result<Option<Settings>, TooDeep> {
        let body = match binding {
            Binding::Block { node, provider, key } => {
                let mut scope = Scope::of(*node);
                if let Some((collection, (child, key))) = provider.block.value("for_each").zip(*key) {
                    let (collection, key) = (self.expr(&scope, collection.expr)?, self.argument(child, key)?);
                    scope.instance = Some((key, self.element(collection, key)));
                }
                let attributes = provider.block.attributes().map(|(_, attribute)| attribute);
                let settings = attributes.filter(|attribute| Provider::is_setting(&attribute.name));
                self.body(&scope, settings.collect(), provider.block.blocks().map(|(_, block)| block).collect())?
            }
            Binding::Implicit { .. } => self.terms.object([]),
            Binding::Expected { alias, .. } => self.terms.intern(Term::Origin(format!("provider.{alias}"))),
            Binding::Missing => return Ok(None),
        };
        Ok(binding.source().map(|source| Settings { source, body }))
    }

    /// A setting's value, where literals alone fix it. `path` goes through nested blocks by their type.
    pub fn known(&self, settings: &Settings, path: &[&str]) -> Option<String> {
        let found = path.iter().try_fold(settings.body, |id, name| {
            // Of repeated blocks, such as a chain of roles, the last decides.
            let id = if let Term::Tuple(blocks) = &self.terms[id] { *blocks.last()? } else { id };
            let Term::Object(members) = &self.terms[id] else { return None };
            members.iter().find(|(other, _)| other == name).map(|(_, member)| *member)
        })?;
        let found =
            if let Term::Tuple(only) = &self.terms[found] { *only.first().filter(|_| only.len() == 1)? } else { found };
        self.terms.as_text(found).map(str::to_owned)
    }

    pub fn inputs(&self, settings: &Settings) -> Vec<Input<'_>> {
        let (mut inputs, mut waiting, mut seen) = (Vec::new(), vec![settings.body], rustc_hash::FxHashSet::default());
        while let Some(id) = waiting.pop() {
            match &self.terms[id] {
                _ if !seen.insert(id) => {}
                Term::Text(text) => inputs.push(Input::Text(text)),
                Term::Origin(address) => inputs.extend(address.strip_prefix("var.").map(Input::Variable)),
                Term::Tuple(items) => waiting.extend(items),
                Term::Object(members) => waiting.extend(members.iter().map(|(_, member)| member)),
                Term::Convert(_, inner) => waiting.push(*inner),
                Term::Apply(name, arguments) => {
                    let path = arguments.first().filter(|_| functions::reads_path(name) && name != "fileexists");
                    inputs.extend(path.and_then(|path| self.terms.as_text(*path)).map(Input::File));
                    waiting.extend(arguments);
                }
                _ => {}
            }
        }
        inputs
    }

    fn body<'e>(&mut self, scope: &Scope<'_, 'e>, attributes: Vec<&'e Attribute>, blocks: Vec<&'e Block>) -> Evaluated {
        let mut members = Vec::new();
        for attribute in attributes {
            let value = self.expr(scope, &attribute.value)?;
            // To a provider, null is the same as no argument.
            if self.terms[value] != Term::Null {
                members.push((attribute.name.clone(), self.terms.loosen(value)));
            }
        }
        for kind in blocks.iter().map(|block| block.yields()).collect::<BTreeSet<_>>() {
            let all = blocks.iter().filter(|block| block.yields() == kind).map(|block| self.block(scope, block));
            let mut all: Vec<_> = all.collect::<Result<_, _>>()?;
            all.retain(|&block| self.terms[block] != Term::Null);
            if !all.is_empty() {
                members.push((kind.into(), self.terms.intern(Term::Tuple(all))));
            }
        }
        Ok(self.terms.object(members))
    }

    /// Null for a `dynamic` block with nothing to repeat.
    fn block<'e>(&mut self, scope: &Scope<'_, 'e>, block: &'e Block) -> Evaluated {
        let (attributes, blocks) = (block.body.attributes.iter(), block.body.blocks.iter().collect());
        let Some((iterator, collection)) = block.iterator().zip(block.body.value("for_each")) else {
            let body = self.body(scope, attributes.collect(), blocks)?;
            let labels: Vec<_> = block.labels.iter().map(|label| self.terms.text(label)).collect();
            return Ok(if labels.is_empty() {
                body
            } else {
                self.terms.apply("{labels}", [labels, vec![body]].concat())
            });
        };
        let attributes = attributes.filter(|attribute| !matches!(attribute.name.as_str(), "for_each" | "iterator"));
        // It differs from the collection only where that is an error.
        let collection = match collection.as_call("try") {
            Some([value, Expr { kind: ExprKind::Tuple(none), .. }]) if none.is_empty() => value,
            _ => collection,
        };
        let collection = self.expr(scope, collection)?;
        let body = self.body(&scope.binding(None, iterator), attributes.collect(), blocks)?;
        Ok(match self.terms.is_empty(collection) {
            true => self.terms.intern(Term::Null),
            false => self.terms.apply("{dynamic}", vec![collection, body]),
        })
    }

    fn all<'e>(
        &mut self,
        scope: &Scope<'_, 'e>,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<Vec<TermId>, TooDeep> {
        exprs.into_iter().map(|expr| self.expr(scope, expr)).collect()
    }

    fn expr<'e>(&mut self, scope: &Scope<'_, 'e>, expr: &'e Expr) -> Evaluated {
        if self.depth >= TooDeep::LIMIT {
            return Err(TooDeep);
        }
        self.depth += 1;
        let term = self.unguarded(scope, expr.unwrapped());
        self.depth -= 1;
        term
    }

    fn unguarded<'e>(&mut self, scope: &Scope<'_, 'e>, expr: &'e Expr) -> Evaluated {
        let term = match &expr.kind {
            ExprKind::Null => Term::Null,
            ExprKind::Bool(flag) => Term::Bool(*flag),
            ExprKind::Number(digits) => Term::Number(digits.clone()),
            ExprKind::String(text) => Term::Text(text.clone()),
            ExprKind::Template(parts) => return self.template(scope, parts),
            ExprKind::Tuple(items) => Term::Tuple(self.all(scope, items)?),
            ExprKind::Object(members) => {
                let flat = self.all(scope, members.iter().flat_map(|member| [&member.key, &member.value]))?;
                let named = flat.chunks(2).map(|pair| Some((Name::from(self.terms.as_text(pair[0])?), pair[1])));
                match named.collect::<Option<Vec<_>>>() {
                    Some(members) => return Ok(self.terms.object(members)),
                    None => Term::Apply("{}".into(), flat),
                }
            }
            ExprKind::Variable(name) => return self.reference(scope, name, &[]),
            ExprKind::Traversal(base, steps) => {
                if let ExprKind::Variable(name) = &base.kind {
                    return self.reference(scope, name, steps);
                }
                let base = self.expr(scope, base)?;
                return self.steps(scope, base, steps);
            }
            ExprKind::Call(call) => {
                // An optional module's output: while the module is off, nothing uses what takes its place.
                if let Some([value, Expr { kind: ExprKind::Tuple(none), .. }]) = expr.as_call("try")
                    && let Some(("module", [_, index, _])) = value.as_reference()
                    && index.key().is_some()
                    && none.is_empty()
                {
                    return self.expr(scope, value);
                }
                let arguments = self.all(scope, &call.arguments)?;
                if !call.expands {
                    return Ok(self.function(&call.name, arguments));
                }
                Term::Apply(format!("{}...", call.name).into(), arguments)
            }
            ExprKind::Parens(inner) => return self.expr(scope, inner),
            ExprKind::Unary(operator, inner) => return self.operation(scope, operator, std::slice::from_ref(&**inner)),
            ExprKind::Binary(operator, operands) => return self.operation(scope, operator, &operands[..]),
            ExprKind::Conditional(operands) => return self.operation(scope, CHOOSE, &operands[..]),
            ExprKind::For(each) => {
                let inner = scope.binding(each.key_name.as_ref(), &each.value_name);
                let mut parts = self.all(scope, [&each.collection])?;
                parts.extend(self.all(&inner, each.key.iter().chain([&each.value]).chain(&each.condition))?);
                Term::Apply(format!("[for {} {}]", each.key.is_some(), each.groups).into(), parts)
            }
        };
        Ok(self.terms.intern(term))
    }

    fn operation<'e>(&mut self, scope: &Scope<'_, 'e>, operator: &str, operands: &'e [Expr]) -> Evaluated {
        let operands = self.all(scope, operands)?;
        Ok(self.terms.operate(operator, operands))
    }

    fn template<'e>(&mut self, scope: &Scope<'_, 'e>, parts: &'e [Part]) -> Evaluated {
        let mut pieces = Vec::new();
        for part in parts {
            pieces.push(match part {
                Part::Text(text) => self.terms.text(text),
                Part::Interpolation(_, expr) => self.expr(scope, expr)?,
                Part::If { condition, then, otherwise } => {
                    let parts = vec![
                        self.expr(scope, condition)?,
                        self.template(scope, then)?,
                        self.template(scope, otherwise)?,
                    ];
                    self.terms.apply(CHOOSE, parts)
                }
                Part::For { key_name, value_name, collection, body } => {
                    let parts = vec![
                        self.expr(scope, collection)?,
                        self.template(&scope.binding(key_name.as_ref(), value_name), body)?,
                    ];
                    self.terms.apply("%{for}", parts)
                }
            });
        }
        Ok(self.terms.join(pieces))
    }

    fn function(&mut self, name: &str, mut arguments: Vec<TermId>) -> TermId {
        let any = || Box::new(Type::Any);
        let kind = match (name, &arguments[..]) {
            ("tostring", [_]) => Type::String,
            ("tonumber", [_]) => Type::Number,
            ("tobool", [_]) => Type::Bool,
            ("tolist", [_]) => Type::List(any()),
            ("toset", [_]) => Type::Set(any()),
            ("tomap", [_]) => Type::Map(any()),
            // Providers never see the mark.
            ("sensitive", [value]) => return *value,
            // It differs from the value only where that is an error.
            ("try", [value, fallback]) if self.terms[*fallback] == Term::Null => return *value,
            _ => {
                for (position, argument) in arguments.iter_mut().enumerate() {
                    let is_path = position == 0 && functions::reads_path(name);
                    if is_path || functions::reads_loosely(name) {
                        *argument = self.terms.loosen(*argument);
                    }
                    if is_path {
                        *argument = self.terms.as_path(*argument);
                    }
                }
                return self.terms.apply(name, arguments);
            }
        };
        self.terms.convert(&kind, arguments[0])
    }

    fn steps<'e>(&mut self, scope: &Scope<'_, 'e>, mut value: TermId, steps: &'e [Step]) -> Evaluated {
        for (position, step) in steps.iter().enumerate() {
            let key = match &step.kind {
                StepKind::Attribute(name) => self.terms.text(name),
                StepKind::Index(key) => self.expr(scope, key)?,
                // The steps after a splat belong to it: `a[*].b[0]` is not `(a[*].b)[0]`.
                StepKind::AttributeSplat | StepKind::FullSplat => {
                    let element = self.terms.apply("*", Vec::new());
                    let each = self.steps(scope, element, &steps[position + 1..])?;
                    return Ok(self
                        .terms
                        .apply(if step.kind == StepKind::FullSplat { "[*]" } else { ".*" }, vec![value, each]));
                }
            };
            value = self.select(scope, value, key)?;
        }
        Ok(value)
    }

    /// Selects before converting wherever that gives the same, so that it does not matter which was done first.
    fn select(&mut self, scope: &Scope<'_, '_>, base: TermId, key: TermId) -> Evaluated {
        let Term::Convert(kind, inner) = self.terms[base].clone() else { return Ok(self.terms.select(base, key)) };
        let field = self.terms.as_text(key).and_then(|name| kind.field(name));
        let given = self.terms.type_of(inner);
        let (kind, value) = match (&kind, field) {
            (Type::Map(element), _) if element.is_exact_object() => (&**element, self.select(scope, inner, key)?),
            (_, Some(field)) if field.default.is_none() => (&field.kind, self.select(scope, inner, key)?),
            (_, Some(field)) if matches!(given, Type::Object(_)) => {
                let given = given.field(&field.name).is_some().then(|| self.select(scope, inner, key)).transpose()?;
                (&field.kind, self.attribute(scope, field, given)?)
            }
            _ => return Ok(self.terms.select(base, key)),
        };
        self.receive(scope, kind, value)
    }

    /// An object's attribute with its `optional()` default.
    fn attribute(&mut self, scope: &Scope<'_, '_>, field: &Field, given: Option<TermId>) -> Evaluated {
        let value = given.unwrap_or_else(|| self.terms.intern(Term::Null));
        let default = field.default.as_deref().filter(|_| field.has_fallback()).and_then(syntax::parse_expression);
        let Some(default) = default else { return Ok(value) };
        let default = self.expr(&Scope::of(scope.node), &default)?;
        Ok(self.or_else(value, default))
    }

    fn reference<'e>(&mut self, scope: &Scope<'_, 'e>, root: &str, steps: &'e [Step]) -> Evaluated {
        let node = scope.node;
        if let Some(distance) = scope.bound.iter().rev().position(|name| *name == root) {
            let bound = self.terms.intern(Term::Bound(distance));
            return self.steps(scope, bound, steps);
        }
        let (value, used) = match (root, steps.first().and_then(Step::name), scope.instance) {
            ("var", Some(name), _) => (self.named(node, "var", name, |this| this.variable(node, name))?, 1),
            ("local", Some(name), _) => {
                (self.definition(node, "local", name, node.module().local(name).map(|local| local.expr))?, 1)
            }
            ("each", Some("key"), Some((key, _))) | ("count", Some("index"), Some((key, _))) => (key, 1),
            ("each", Some("value"), Some((_, value))) => (value, 1),
            ("module", Some(name), _) if self.named.contains_key(&(node.id(), "module", name.into())) => {
                (self.definition(node, "module", name, None)?, 1)
            }
            ("path", Some("module"), _) => (self.folder(node), 1),
            ("path", Some("root"), _) => (self.folder(node.top()), 1),
            ("path" | "terraform" | "tofu", Some(name), _) => (self.string_origin(format!("{root}.{name}")), 1),
            (_, name, _) => match name
                .filter(|_| root == "module")
                .and_then(|name| self.output(node, name, &steps[1..]))
            {
                Some((child, output, used)) => (
                    self.definition(child, "output", output, child.module().output(output).map(|output| output.expr))?,
                    used + 1,
                ),
                None => {
                    if self.minds_order {
                        let length = if matches!(root, "data" | "ephemeral" | "module") { 2 } else { 1 };
                        let names: Vec<_> =
                            [root].into_iter().chain(steps.iter().filter_map(Step::name).take(length)).collect();
                        self.awaited.insert(self.terms.intern(Term::Origin(node.path().qualify(names.join(".")))));
                    }
                    (self.terms.intern(Term::Origin(node.path().qualify(root))), 0)
                }
            },
        };
        self.steps(scope, value, &steps[used..])
    }

    /// The module and the output that `steps` select from a call with one instance, and how many steps that takes.
    fn output<'p, 'e>(&self, node: Node<'p>, call: &str, steps: &'e [Step]) -> Option<(Node<'p>, &'e str, usize)> {
        let (call, child) = node.call(call)?;
        let is_first = |step: &Step| step.key().is_some_and(|key| key.kind == ExprKind::Number("0".into()));
        let (child, (output, used)) = child.zip(match steps {
            [output, ..] if call.repetition().is_none() => Some((output.name()?, 1)),
            [index, output, ..] if call.is_optional() && is_first(index) => Some((output.name()?, 2)),
            _ => None,
        })?;
        let mut blocks = child.module().outputs.get(output).into_iter().chain([&call.block]);
        let waits = self.minds_order && blocks.any(|block| block.value("depends_on").is_some());
        (!waits).then_some((child, output, used))
    }

    /// `path.module`: relative to the root from 0.12 on, and absolute before.
    fn folder(&mut self, node: Node<'_>) -> TermId {
        let path = relative(&node.module().dir, &node.top().module().dir);
        if node.target().has_expressions() {
            return self.terms.text(&path);
        }
        let below = if path == "." { String::new() } else { format!("/{path}") };
        let parts = vec![self.string_origin("path.root".into()), self.terms.text(&below)];
        self.terms.join(parts)
    }

    fn string_origin(&mut self, address: String) -> TermId {
        let origin = self.terms.intern(Term::Origin(address));
        self.terms.convert(&Type::String, origin)
    }

    fn named(
        &mut self,
        node: Node<'_>,
        kind: &'static str,
        name: &str,
        evaluate: impl FnOnce(&mut Self) -> Evaluated,
    ) -> Evaluated {
        let key = (node.id(), kind, Name::from(name));
        if let Some(&known) = self.named.get(&key) {
            self.awaited.extend(self.awaited_by_name.get(&key).into_iter().flatten());
            return Ok(known);
        }
        let outer = self.take_awaited();
        let value = evaluate(self)?;
        if !self.awaited.is_empty() {
            self.awaited_by_name.insert(key.clone(), self.awaited.clone());
        }
        self.awaited.extend(outer);
        self.named.insert(key, value);
        Ok(value)
    }

    fn definition(&mut self, node: Node<'_>, kind: &'static str, name: &str, value: Option<&Expr>) -> Evaluated {
        self.named(node, kind, name, |this| match value {
            Some(value) => this.expr(&Scope::of(node), value),
            None => Ok(this.undeclared(node, kind, name)),
        })
    }

    fn undeclared(&mut self, node: Node<'_>, kind: &str, name: &str) -> TermId {
        self.terms.intern(Term::Origin(format!("undeclared {}", node.path().qualify(format!("{kind}.{name}")))))
    }

    fn variable(&mut self, node: Node<'_>, name: &str) -> Evaluated {
        let Some(variable) = node.module().variable(name) else { return Ok(self.undeclared(node, "var", name)) };
        let scope = Scope::of(node);
        let Some((_, call)) = node.caller() else {
            // Each workspace can set it, so its default proves nothing.
            let input = self.terms.intern(Term::Origin(format!("var.{name}")));
            return Ok(self.terms.convert(&variable.kind(), input));
        };
        let value = match (call.block.value(name).filter(|_| Call::is_input(name)), variable.default()) {
            (Some(argument), _) => self.argument(node, argument.expr)?,
            (None, Some(default)) => self.expr(&scope, default.expr)?,
            (None, None) => self.undeclared(node, "argument", name),
        };
        let fallback = variable.fallback().map(|fallback| self.expr(&scope, fallback.expr)).transpose()?;
        let value = fallback.map_or(value, |fallback| self.or_else(value, fallback));
        // 0.11 checks types, and converts nothing.
        if node.target().has_expressions() { self.receive(&scope, &variable.kind(), value) } else { Ok(value) }
    }

    fn or_else(&mut self, value: TermId, fallback: TermId) -> TermId {
        match self.terms[value] {
            Term::Null => fallback,
            _ if self.terms.never_null(value) => value,
            _ => {
                let null = self.terms.intern(Term::Null);
                let is_set = self.terms.apply("!=", vec![value, null]);
                self.terms.apply(CHOOSE, vec![is_set, value, fallback])
            }
        }
    }

    /// Converts `value`. An object that is written out gets its `optional()` defaults and loses what is not asked for.
    fn receive(&mut self, scope: &Scope<'_, '_>, kind: &Type, value: TermId) -> Evaluated {
        let value = match (kind, self.terms[value].clone()) {
            (Type::Object(fields), Term::Object(members)) => {
                let mut received = Vec::new();
                for field in fields {
                    let given = members.iter().find(|(other, _)| *other == field.name).map(|(_, member)| *member);
                    let value = self.attribute(scope, field, given)?;
                    received.push((field.name.clone(), self.receive(scope, &field.kind, value)?));
                }
                return Ok(self.terms.object(received));
            }
            (Type::List(element), Term::Tuple(items)) if matches!(**element, Type::Object(_)) => {
                let items =
                    items.into_iter().map(|item| self.receive(scope, element, item)).collect::<Result<_, _>>()?;
                let items = self.terms.intern(Term::Tuple(items));
                return Ok(self.terms.convert(&Type::List(Box::new(Type::Any)), items));
            }
            _ => value,
        };
        Ok(self.terms.convert(kind, value))
    }

    /// An expression in the call of `child`, for whichever instance `child` stands for.
    fn argument(&mut self, child: Node<'_>, expr: &Expr) -> Evaluated {
        let Some((parent, call)) = child.caller() else { return self.expr(&Scope::of(child), expr) };
        let mut scope = Scope::of(parent);
        if let Some(repetition) = call.repetition() {
            let key = match call.block.value("for_each") {
                Some(_) => self.string_origin(child.path().qualify("each.key")),
                None if call.is_optional() => self.terms.intern(Term::Number("0".into())),
                None => self.terms.intern(Term::Origin(child.path().qualify("count.index"))),
            };
            let collection = self.expr(&scope, repetition.expr)?;
            scope.instance = Some((key, self.element(collection, key)));
        }
        self.expr(&scope, expr)
    }

    /// `each.value` for `key`.
    fn element(&mut self, collection: TermId, key: TermId) -> TermId {
        self.terms.apply("each.value", vec![collection, key])
    }
}
