//! Makes up the values that only a cloud or a user could give. What the files do with a name shows the shape to give it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};

use crate::catalogue::{self, ValueType};
use crate::config::{Module, Type};
use crate::model::Node;
use crate::syntax::{Block, Expr, ExprKind, Step, StepKind};

/// The seed of the values of variables.
pub const FOR_INPUTS: u64 = u64::MAX;

/// Names can lead to each other in a circle.
const DEEPEST: usize = 4;
/// As many as a region has zones, which is what lists are mostly indexed by.
const LIST_LENGTH: u64 = 3;

#[rustfmt::skip]
const LIST_FUNCTIONS: &[&str] = &[
    "chunklist", "coalescelist", "compact", "concat", "distinct", "element", "flatten", "one", "slice", "sort", "tolist", "toset",
];
const MAP_FUNCTIONS: &[&str] = &["keys", "lookup", "merge", "tomap", "values"];

/// What the files do with the variables, outputs and attributes of each name, whoever has them.
#[derive(Default)]
pub struct Reads(BTreeMap<String, Read>);

#[derive(Default)]
struct Read {
    /// The names that are selected from it, or from its elements.
    members: BTreeSet<String>,
    /// The names that are selected from each element by a `for` or a `for_each`.
    iterated: BTreeSet<String>,
    is_list: bool,
    is_map: bool,
    /// It is decoded, and `members` are selected from the result.
    is_json: bool,
    /// A key of a map that it indexes, or one of the values that it is required to have.
    choice: Option<String>,
}

pub fn seed(parts: &[&[u8]]) -> u64 {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(part).update(&[0]);
    }
    hasher.finalize().as_bytes()[..8].iter().fold(0, |number, byte| number << 8 | u64::from(*byte))
}

fn mixed(outer: u64, name: &str) -> u64 {
    seed(&[&outer.to_le_bytes(), name.as_bytes()])
}

impl Reads {
    pub fn of(modules: &[Node<'_>]) -> Self {
        let mut reads = Self::default();
        for node in modules {
            reads.add_module(node.module());
        }
        reads
    }

    fn add_module(&mut self, module: &Module) {
        let types: BTreeSet<&str> = module.resources().map(|(_, resource)| resource.addr.kind.as_str()).collect();
        for file in module.files() {
            let body = &file.document().body;
            body.walk(&mut |expr| self.add_expression(expr, &types));
            for block in &body.blocks {
                self.add_block(block);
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
                self.0.entry(name.to_owned()).or_default();
            }
        }
        for nested in &block.body.blocks {
            self.add_block(nested);
        }
    }

    fn add_expression(&mut self, expr: &Expr, types: &BTreeSet<&str>) {
        match &expr.kind {
            ExprKind::Traversal(base, steps) => {
                let labels = match &base.kind {
                    ExprKind::Variable(root) if root == "data" || root == "ephemeral" => 2,
                    ExprKind::Variable(root) if root == "module" || root == "each" || types.contains(root.as_str()) => {
                        1
                    }
                    _ => 0,
                };
                if let (ExprKind::Object(members), Some(key)) = (&base.unwrapped().kind, steps[0].key()) {
                    self.add_choice(key, members.first().map(|member| &member.key));
                }
                if let Some([text]) = base.as_call("jsondecode")
                    && let Some(read) = self.of_last_name(text)
                {
                    read.add_steps(steps);
                }
                for (position, step) in steps.iter().enumerate().skip(labels) {
                    if let Some(name) = step.name() {
                        self.0.entry(name.to_owned()).or_default().add_steps(&steps[position + 1..]);
                    }
                }
            }
            ExprKind::Call(call) => {
                let name = call.name.as_str();
                if let ("contains", [Expr { kind: ExprKind::Tuple(choices), .. }, value]) = (name, &call.arguments[..])
                {
                    self.add_choice(value, choices.first());
                }
                let collection = if name == "join" { call.arguments.last() } else { call.arguments.first() };
                if let Some(read) = collection.and_then(|argument| self.of_last_name(argument)) {
                    read.is_list |= name == "join" || LIST_FUNCTIONS.contains(&name);
                    read.is_map |= MAP_FUNCTIONS.contains(&name);
                    read.is_json |= name == "jsondecode";
                }
            }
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

    /// Only a variable gets one. An attribute would have the same value in every object.
    fn add_choice(&mut self, value: &Expr, choice: Option<&Expr>) {
        if value.as_reference().is_some_and(|(root, _)| root == "var")
            && let (Some(read), Some(choice)) = (self.of_last_name(value), choice.and_then(Expr::as_str))
        {
            read.choice.get_or_insert_with(|| choice.to_owned());
        }
    }

    fn of_last_name(&mut self, expr: &Expr) -> Option<&mut Read> {
        let (_, steps) = expr.unwrapped().as_reference()?;
        let name = steps.last()?.name().filter(|_| !steps.iter().any(Step::is_splat))?;
        Some(self.0.entry(name.to_owned()).or_default())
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

    /// A type for something of this name that has none declared.
    pub fn likely_type(&self, name: &str) -> ValueType {
        self.type_within(name, DEEPEST)
    }

    fn type_within(&self, name: &str, depth: usize) -> ValueType {
        let by_name = catalogue::made_up_type(name);
        let Some(read) = self.0.get(name).filter(|_| depth > 0) else { return by_name };
        let names = if read.iterated.is_empty() || read.is_list {
            &read.members | &read.iterated
        } else {
            read.iterated.clone()
        };
        let members = names.iter().map(|member| (member.clone(), self.type_within(member, depth - 1)));
        let element = if names.is_empty() { ValueType::String } else { ValueType::Object(members.collect()) };
        match read {
            Read { is_json: true, .. } => ValueType::String,
            Read { is_list: true, .. } => ValueType::List(Box::new(element)),
            _ if !read.members.is_empty() && read.iterated.is_empty() => element,
            Read { is_map: true, .. } => ValueType::Map(Box::new(element)),
            _ => by_name,
        }
    }

    /// A value of a type that has no dynamic part. One that it has all the same is null.
    pub fn value(&self, name: &str, value_type: &ValueType, seed: u64) -> Json {
        let choice = self.0.get(name).and_then(|read| read.choice.as_ref()).filter(|_| seed == FOR_INPUTS);
        let outer = seed;
        let seed = mixed(outer, name);
        match value_type {
            ValueType::Dynamic => Json::Null,
            ValueType::Bool => json!(true),
            // Small, in case it is a `count`.
            ValueType::Number => json!(2),
            ValueType::String if self.0.get(name).is_some_and(|read| read.is_json && !read.members.is_empty()) => {
                let member =
                    |member: &String| (member.clone(), self.value(member, &catalogue::made_up_type(member), seed));
                Json::Object(self.members(name).filter(|member| *member != name).map(member).collect())
                    .to_string()
                    .into()
            }
            ValueType::String => choice.cloned().unwrap_or_else(|| catalogue::made_up_text(name, seed)).into(),
            ValueType::List(element) | ValueType::Set(element) => {
                let length = if **element == ValueType::String { LIST_LENGTH } else { 1 };
                (0..length).map(|index| self.value(name, element, seed ^ index)).collect()
            }
            ValueType::Map(element) => {
                let keys = self.members(name).map(String::as_str).chain(["key"]);
                let value = |key| self.value(if key == "key" { name } else { key }, element, seed);
                Json::Object(keys.map(|key| (key.to_owned(), value(key))).collect())
            }
            ValueType::Tuple(items) => items.iter().map(|item| self.value(name, item, seed)).collect(),
            ValueType::Object(members) => {
                let members_seed = if outer == FOR_INPUTS { FOR_INPUTS } else { seed };
                Json::Object(
                    members.iter().map(|(name, it)| (name.clone(), self.value(name, it, members_seed))).collect(),
                )
            }
        }
    }

    /// The type to make up a variable's value of. With `fills_nulls` it has the optional attributes that have no default.
    pub fn type_of_variable(&self, name: &str, declared: &Type, fills_nulls: bool) -> ValueType {
        let element = |element: &Type| {
            Box::new(if *element == Type::Any {
                ValueType::String
            } else {
                self.type_of_variable(name, element, fills_nulls)
            })
        };
        match declared {
            Type::Any | Type::Other(_) => self.likely_type(name),
            Type::String => ValueType::String,
            Type::Number => ValueType::Number,
            Type::Bool => ValueType::Bool,
            Type::List(inner) | Type::Set(inner) => ValueType::List(element(inner)),
            Type::Map(inner) => ValueType::Map(element(inner)),
            Type::Tuple(items) => ValueType::Tuple(items.iter().map(|item| *element(item)).collect()),
            Type::Object(fields) => {
                let required =
                    fields.iter().filter(|field| field.default.is_none() || (fills_nulls && !field.has_fallback()));
                ValueType::Object(
                    required
                        .map(|it| (it.name.to_string(), self.type_of_variable(&it.name, &it.kind, fills_nulls)))
                        .collect(),
                )
            }
        }
    }
}

impl Read {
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
