//! What the files do with each name, which shows the shape of the value that they expect under it.

use std::collections::{BTreeMap, BTreeSet};

use super::text::Form;
use crate::catalogue::ValueType;
use crate::config::Type;
use crate::model::Node;
use crate::syntax::{Block, Call, Expr, ExprKind, Step, StepKind};

#[rustfmt::skip]
const LIST_FUNCTIONS: &[&str] = &[
    "chunklist", "coalescelist", "compact", "concat", "distinct", "element", "flatten", "one", "slice", "sort", "tolist", "toset",
];
const MAP_FUNCTIONS: &[&str] = &["keys", "lookup", "merge", "tomap", "values"];

/// A value is followed through this many locals and module arguments.
const LONGEST_CHAIN: usize = 3;

/// What the files do with the variables, outputs and attributes of each name, whoever has them.
#[derive(Default)]
pub struct Reads(BTreeMap<String, Read>);

#[derive(Clone, Default)]
pub(super) struct Read {
    /// The names that are selected from it, or from its elements.
    pub members: BTreeSet<String>,
    /// The names that are selected from each element by a `for` or a `for_each`.
    pub iterated: BTreeSet<String>,
    pub is_list: bool,
    pub is_map: bool,
    /// It is decoded, and `members` are selected from the result.
    pub is_json: bool,
    pub form: Option<Form>,
    /// The type of an argument that it is the whole value of.
    pub passed_as: Option<ValueType>,
}

impl Reads {
    pub fn of(modules: &[Node<'_>]) -> Self {
        let mut reads = Self::default();
        for node in modules {
            reads.add_module(*node);
        }
        for node in modules {
            reads.add_argument_types(*node);
        }
        let passed_on: BTreeSet<_> = modules.iter().flat_map(|node| passed_on(*node)).collect();
        for _ in 0..LONGEST_CHAIN {
            for (name, origin) in &passed_on {
                let Some(read) = reads.get(name).cloned() else { continue };
                reads.of_name(origin).add(read);
            }
        }
        reads
    }

    fn add_module(&mut self, node: Node<'_>) {
        let module = node.module();
        let types: BTreeSet<&str> = module.resources().map(|(_, resource)| resource.addr.kind.as_str()).collect();
        for file in module.files() {
            let body = &file.document().body;
            body.walk(&mut |expr| self.add_expression(expr, &types));
            for block in &body.blocks {
                self.add_block(block);
            }
        }
    }

    fn add_argument_types(&mut self, node: Node<'_>) {
        let module = node.module();
        for (file, resource) in module.resources() {
            for argument in &file.block_of(resource).body.attributes {
                let Some(name) = input_name(&argument.value) else { continue };
                let known = node.known_type(&resource.addr).value_type(&[argument.name.as_str()]);
                let read = self.of_name(name);
                read.passed_as = read.passed_as.take().or(known.filter(|it| *it != ValueType::Dynamic));
            }
        }
        for (call, child) in node.calls() {
            for (_, argument) in call.block.attributes() {
                let variable = child.and_then(|child| child.module().variable(&argument.name));
                let (Some(name), Some(variable)) = (input_name(&argument.value), variable) else { continue };
                if variable.kind() != Type::Any {
                    let declared = self.type_of_variable(name, &variable.kind(), false);
                    self.of_name(name).passed_as.get_or_insert(declared);
                }
            }
        }
    }

    fn add_block(&mut self, block: &Block) {
        if let Some(read) = block.body.value("for_each").and_then(|expr| self.of_last_name(expr)) {
            read.is_map = true;
            let iterator = block.iterator().unwrap_or("each");
            block.body.walk(&mut |expr| match expr.as_reference() {
                Some((root, [value, member, ..])) if root == iterator && value.name() == Some("value") => {
                    read.iterated.extend(member.name().map(str::to_owned));
                }
                _ => {}
            });
        }
        for ignored in block.body.value("ignore_changes").iter().flat_map(|list| list.references()) {
            for name in [ignored.root].into_iter().chain(ignored.steps.iter().filter_map(Step::name)) {
                self.of_name(name);
            }
        }
        for nested in &block.body.blocks {
            self.add_block(nested);
        }
    }

    fn add_expression(&mut self, expr: &Expr, types: &BTreeSet<&str>) {
        match &expr.kind {
            ExprKind::Traversal(base, steps) => self.add_traversal(base, steps, types),
            ExprKind::Call(call) => self.add_call(call),
            ExprKind::For(each) => {
                if let Some(read) = self.of_last_name(&each.collection) {
                    read.is_map = true;
                    expr.walk(&mut |inner| match inner.as_reference() {
                        Some((root, [member, ..])) if root == each.value_name => {
                            read.iterated.extend(member.name().map(str::to_owned));
                        }
                        _ => {}
                    });
                }
            }
            _ => {}
        }
    }

    fn add_traversal(&mut self, base: &Expr, steps: &[Step], types: &BTreeSet<&str>) {
        // The steps that belong to an address, as `a.b` does in `data.a.b.id`, or to an iterator.
        let labels = match &base.kind {
            ExprKind::Variable(root) if root == "data" || root == "ephemeral" => 2,
            ExprKind::Variable(root) if root == "module" || root == "each" || types.contains(root.as_str()) => 1,
            ExprKind::Variable(root) if root != "var" && root != "local" && steps[0].name() == Some("value") => 1,
            _ => 0,
        };
        if let (ExprKind::Object(members), Some(key)) = (&base.unwrapped().kind, steps[0].key()) {
            self.add_form(key, members.first().map(|member| &member.key), Form::OneOf);
        }
        if let Some([text]) = base.as_call("jsondecode")
            && let Some(read) = self.of_last_name(text)
        {
            read.add_steps(steps);
        }
        if let Some((_, function)) = provider_function(base) {
            self.of_name(function).add_steps(steps);
        }
        for (position, step) in steps.iter().enumerate().skip(labels) {
            if let Some(name) = step.name() {
                self.of_name(name).add_steps(&steps[position + 1..]);
            }
        }
    }

    fn add_call(&mut self, call: &Call) {
        let name = call.name.as_str();
        match (name, &call.arguments[..]) {
            ("contains", [Expr { kind: ExprKind::Tuple(choices), .. }, value]) => {
                self.add_form(value, choices.first(), Form::OneOf)
            }
            ("regex", [pattern, value]) => self.add_form(value, Some(pattern), Form::Matches),
            ("split", [separator, value]) => self.add_form(value, Some(separator), Form::SplitBy),
            _ => {}
        }
        let collection = if name == "join" { call.arguments.last() } else { call.arguments.first() };
        if let Some(read) = collection.and_then(|argument| self.of_last_name(argument)) {
            read.is_list |= name == "join" || LIST_FUNCTIONS.contains(&name);
            read.is_map |= MAP_FUNCTIONS.contains(&name);
            read.is_json |= name == "jsondecode";
        }
    }

    fn add_form(&mut self, value: &Expr, literal: Option<&Expr>, form: fn(String) -> Form) {
        if let (Some(name), Some(text)) = (input_name(value), literal.and_then(Expr::as_str)) {
            self.of_name(name).form.get_or_insert_with(|| form(text.to_owned()));
        }
    }

    fn of_name(&mut self, name: &str) -> &mut Read {
        self.0.entry(name.to_owned()).or_default()
    }

    fn of_last_name(&mut self, expr: &Expr) -> Option<&mut Read> {
        Some(self.of_name(last_name(expr)?))
    }

    pub(super) fn get(&self, name: &str) -> Option<&Read> {
        self.0.get(name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub fn members(&self, name: &str) -> impl Iterator<Item = &String> {
        self.0.get(name).into_iter().flat_map(|read| &read.members)
    }
}

/// `("p", "f")` for `provider::p::f(...)`.
pub fn provider_function(expr: &Expr) -> Option<(&str, &str)> {
    let ExprKind::Call(call) = &expr.kind else { return None };
    let name = call.name.strip_prefix("provider::")?;
    // OpenTofu can have an alias in between.
    Some((name.split_once("::")?.0, name.rsplit_once("::")?.1))
}

fn last_name(expr: &Expr) -> Option<&str> {
    if let Some((_, function)) = provider_function(expr.unwrapped()) {
        return Some(function);
    }
    let (_, steps) = expr.unwrapped().as_reference()?;
    steps.last()?.name().filter(|_| !steps.iter().any(Step::is_splat))
}

/// The last name, unless it is that of an object's attribute. Those are too common to stand for one value.
fn input_name(expr: &Expr) -> Option<&str> {
    let is_input = expr.unwrapped().as_reference().is_none_or(|(root, steps)| {
        matches!(root, "var" | "local" | "module") || steps.iter().any(|step| step.name() == Some("outputs"))
    });
    last_name(expr).filter(|_| is_input)
}

/// Each local and each module argument that only passes on an input, with the name of that input.
fn passed_on<'p>(node: Node<'p>) -> Vec<(&'p str, &'p str)> {
    let module = node.module();
    let blocks = module.blocks_of("locals").chain(module.blocks_of("module"));
    let attributes = blocks.flat_map(|(_, block)| &block.body.attributes);
    attributes.filter_map(|it| Some((it.name.as_str(), input_name(&it.value)?))).collect()
}

impl Read {
    fn add(&mut self, other: Self) {
        self.members.extend(other.members);
        self.iterated.extend(other.iterated);
        self.is_list |= other.is_list;
        self.is_map |= other.is_map;
        self.is_json |= other.is_json;
        self.form = self.form.take().or(other.form);
        self.passed_as = self.passed_as.take().or(other.passed_as);
    }

    /// `steps` are those that follow the name.
    fn add_steps(&mut self, steps: &[Step]) {
        let Some((first, rest)) = steps.split_first() else { return };
        if let Some(member) = first.name() {
            self.members.insert(member.to_owned());
            return;
        }
        let is_position = |key: &Expr| {
            matches!(key.kind, ExprKind::Number(_)) || key.references().iter().any(|it| it.root == "count")
        };
        match &first.kind {
            StepKind::Index(key) if !is_position(key) => self.is_map = true,
            _ => {
                self.is_list = true;
                self.members.extend(rest.first().and_then(Step::name).map(str::to_owned));
            }
        }
    }
}
