//! Values that literals and locals fix in every workspace. A root's variable is never one, whatever its default.

mod functions;
mod instances;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use instances::{Instances, Key, instances};

use crate::addr::Name;
use crate::config::{Call, Type};
use crate::model::Node;
use crate::model::relative;
use crate::syntax::{Expr, ExprKind, For, Part, Step, StepKind};

/// Past these a value counts as unknown, so that locals which double at each step cost little.
const MAX_STEPS: usize = 200_000;
const MAX_DEPTH: usize = 200;
const MAX_SIZE: usize = 10_000;

/// A collection can be known while its elements are not.
#[derive(Clone, Debug)]
pub enum Value {
    Unknown,
    Null,
    Bool(bool),
    Number(i64),
    Text(Name),
    List(Rc<Vec<Value>>),
    Set(Rc<BTreeSet<Name>>),
    Map(Rc<BTreeMap<Name, Value>>),
}

pub fn value(node: Node<'_>, expr: &Expr) -> Value {
    Folding::default().expr(node, &[], expr)
}

pub fn text(node: Node<'_>, expr: &Expr) -> Option<Name> {
    value(node, expr).text()
}

impl Value {
    /// As a template would write it.
    pub fn text(&self) -> Option<Name> {
        match self {
            Self::Text(text) => Some(text.clone()),
            Self::Number(number) => Some(number.to_string().into()),
            Self::Bool(flag) => Some(flag.to_string().into()),
            _ => None,
        }
    }

    pub fn number(&self) -> Option<i64> {
        self.text()?.parse().ok()
    }

    fn flag(&self) -> Option<bool> {
        self.text()?.parse().ok()
    }

    pub fn member(&self, name: &str) -> Option<&Self> {
        if let Self::Map(members) = self { members.get(name) } else { None }
    }

    fn list(items: Vec<Self>) -> Option<Self> {
        (items.len() <= MAX_SIZE).then(|| Self::List(Rc::new(items)))
    }

    /// Each key and element, in the order that `for` takes them.
    fn entries(&self) -> Option<Vec<(Self, Self)>> {
        Some(match self {
            Self::List(items) => (0..).map(Self::Number).zip(items.iter().cloned()).collect(),
            Self::Set(items) => items.iter().map(|item| (Self::Text(item.clone()), Self::Text(item.clone()))).collect(),
            Self::Map(members) => members.iter().map(|(key, value)| (Self::Text(key.clone()), value.clone())).collect(),
            _ => return None,
        })
    }

    fn elements(&self) -> Option<Vec<Self>> {
        Some(self.entries()?.into_iter().map(|(_, element)| element).collect())
    }

    fn select(&self, key: &Self) -> Option<Self> {
        match self {
            Self::List(items) => items.get(usize::try_from(key.number()?).ok()?).cloned(),
            _ => self.member(&key.text()?).cloned(),
        }
    }

    fn equals(&self, other: &Self) -> Option<bool> {
        let is_simple = |value: &Self| matches!(value, Self::Null) || value.text().is_some();
        match (self, other) {
            (Self::Unknown, _) | (_, Self::Unknown) => None,
            _ if !is_simple(self) && !is_simple(other) => None,
            _ => Some(std::mem::discriminant(self) == std::mem::discriminant(other) && self.text() == other.text()),
        }
    }

    /// What a variable of type `kind` holds when it is given this.
    fn converted(&self, kind: &Type) -> Option<Self> {
        let each = |value: &Self, kind| value.converted(kind).unwrap_or(Self::Unknown);
        match (kind, self) {
            (Type::Any, _) | (_, Self::Null) => Some(self.clone()),
            (Type::String, _) => self.text().map(Self::Text),
            (Type::Number, _) => self.number().map(Self::Number),
            (Type::Bool, _) => self.flag().map(Self::Bool),
            (Type::List(kind), _) => Self::list(unified(self.elements()?.iter().map(|it| each(it, kind)).collect())),
            (Type::Set(kind), _) => {
                let items = unified(self.elements()?.iter().map(|it| each(it, kind)).collect());
                let texts = items.iter().map(|item| item.text().filter(|_| matches!(item, Self::Text(_))));
                Some(Self::Set(Rc::new(texts.collect::<Option<_>>()?)))
            }
            (Type::Map(kind), Self::Map(members)) => {
                let values = unified(members.values().map(|it| each(it, kind)).collect());
                Some(Self::Map(Rc::new(members.keys().cloned().zip(values).collect())))
            }
            (Type::Object(fields), Self::Map(members)) => {
                let fields = fields.iter().map(|field| {
                    let given = members.get(&field.name).filter(|given| !matches!(given, Self::Null));
                    (field.name.clone(), given.map_or(Self::Unknown, |given| each(given, &field.kind)))
                });
                Some(Self::Map(Rc::new(fields.collect())))
            }
            _ => None,
        }
    }
}

/// Engines convert a collection's elements to one type. Strings stay as they are; the rest only among their like.
fn unified(values: Vec<Value>) -> Vec<Value> {
    let is_mixed = values.windows(2).any(|pair| std::mem::discriminant(&pair[0]) != std::mem::discriminant(&pair[1]));
    values
        .into_iter()
        .map(|value| if is_mixed && !matches!(value, Value::Text(_)) { Value::Unknown } else { value })
        .collect()
}

type Bound<'e> = [(&'e str, Value)];

#[derive(Default)]
struct Folding {
    locals: FxHashMap<((usize, usize), Name), Value>,
    steps: usize,
    depth: usize,
}

impl Folding {
    fn expr<'e>(&mut self, node: Node<'_>, bound: &Bound<'e>, expr: &'e Expr) -> Value {
        if self.steps > MAX_STEPS || self.depth > MAX_DEPTH {
            return Value::Unknown;
        }
        (self.steps, self.depth) = (self.steps + 1, self.depth + 1);
        let value = self.known(node, bound, expr.unwrapped());
        self.depth -= 1;
        value.unwrap_or(Value::Unknown)
    }

    fn known<'e>(&mut self, node: Node<'_>, bound: &Bound<'e>, expr: &'e Expr) -> Option<Value> {
        if let Some((root, steps)) = expr.as_reference() {
            if let Some((_, value)) = bound.iter().rfind(|(name, _)| *name == root) {
                return self.steps(node, bound, value.clone(), steps);
            }
            let value = self.named(node, root, steps.first()?.name()?)?;
            return self.steps(node, bound, value, &steps[1..]);
        }
        let mut fold = |inner: &'e Expr| self.expr(node, bound, inner);
        match &expr.kind {
            ExprKind::Null => Some(Value::Null),
            ExprKind::Bool(flag) => Some(Value::Bool(*flag)),
            ExprKind::Number(digits) => digits.parse().ok().map(Value::Number),
            ExprKind::String(text) => Some(Value::Text(text.clone())),
            ExprKind::Template(parts) => {
                let pieces = parts.iter().map(|part| match part {
                    Part::Text(text) => Some(text.to_string()),
                    Part::Interpolation(_, inner) => fold(inner).text().map(String::from),
                    Part::If { .. } | Part::For { .. } => None,
                });
                pieces
                    .collect::<Option<String>>()
                    .filter(|text| text.len() <= MAX_SIZE)
                    .map(|it| Value::Text(it.into()))
            }
            ExprKind::Tuple(items) => Value::list(items.iter().map(fold).collect()),
            ExprKind::Object(members) => {
                let members = members.iter().map(|member| Some((fold(&member.key).text()?, fold(&member.value))));
                Some(Value::Map(Rc::new(members.collect::<Option<_>>()?)))
            }
            ExprKind::Traversal(base, steps) => {
                let base = fold(base);
                self.steps(node, bound, base, steps)
            }
            ExprKind::Call(call) => {
                let mut arguments: Vec<Value> = call.arguments.iter().map(fold).collect();
                if call.expands {
                    let last = arguments.pop()?;
                    arguments.extend(last.elements()?);
                }
                functions::call(&call.name, &arguments)
            }
            ExprKind::Unary("!", inner) => Some(Value::Bool(!fold(inner).flag()?)),
            ExprKind::Unary(_, inner) => fold(inner).number()?.checked_neg().map(Value::Number),
            ExprKind::Binary(operator, operands) => {
                functions::operate(operator, &fold(&operands[0]), &fold(&operands[1]))
            }
            ExprKind::Conditional(operands) => {
                let chosen = usize::from(!fold(&operands[0]).flag()?);
                let results = [fold(&operands[1]), fold(&operands[2])];
                // The other result's type can turn a number or a bool into a string.
                let is_convertible = matches!(results[chosen], Value::Number(_) | Value::Bool(_));
                Some(if is_convertible {
                    unified(results.to_vec()).swap_remove(chosen)
                } else {
                    results[chosen].clone()
                })
            }
            ExprKind::For(each) => self.each(node, bound, each),
            ExprKind::Variable(_) | ExprKind::Parens(_) => None,
        }
    }

    fn named(&mut self, node: Node<'_>, root: &str, name: &str) -> Option<Value> {
        match (root, name) {
            ("local", _) => {
                let key = (node.id(), Name::from(name));
                if !self.locals.contains_key(&key) {
                    let value = self.expr(node, &[], node.module().local(name)?.expr);
                    self.locals.insert(key.clone(), value);
                }
                self.locals.get(&key).cloned()
            }
            ("var", _) => {
                let ((parent, call), variable) = (node.caller()?, node.module().variable(name)?);
                let given = match call.block.value(name).filter(|_| Call::is_input(name)) {
                    Some(argument) => self.expr(parent, &[], argument.expr),
                    None => self.expr(node, &[], variable.default()?.expr),
                };
                let is_replaced = matches!(given, Value::Null) && variable.fallback().is_some();
                given.converted(&variable.kind()).filter(|_| !is_replaced)
            }
            ("path", "module") => Some(Value::Text(relative(&node.module().dir, &node.top().module().dir).into())),
            ("path", "root") => Some(Value::Text(".".into())),
            _ => None,
        }
    }

    fn steps<'e>(&mut self, node: Node<'_>, bound: &Bound<'e>, value: Value, steps: &'e [Step]) -> Option<Value> {
        let Some((step, rest)) = steps.split_first() else { return Some(value) };
        let key = match &step.kind {
            StepKind::Attribute(name) => Value::Text(name.clone()),
            StepKind::Index(key) => self.expr(node, bound, key),
            StepKind::FullSplat if matches!(value, Value::List(_)) => {
                let each = value.elements()?.into_iter().map(|element| self.steps(node, bound, element, rest));
                return Value::list(each.map(|element| element.unwrap_or(Value::Unknown)).collect());
            }
            StepKind::FullSplat | StepKind::AttributeSplat => return None,
        };
        self.steps(node, bound, value.select(&key)?, rest)
    }

    fn each<'e>(&mut self, node: Node<'_>, bound: &Bound<'e>, each: &'e For) -> Option<Value> {
        let (mut items, mut groups) = (Vec::new(), BTreeMap::<Name, Vec<Value>>::new());
        for (key, element) in self.expr(node, bound, &each.collection).entries()? {
            let names = [(each.key_name.as_deref().unwrap_or_default(), key), (each.value_name.as_str(), element)];
            let bound = [bound, &names].concat();
            if each.condition.as_ref().map_or(Some(true), |condition| self.expr(node, &bound, condition).flag())? {
                let value = self.expr(node, &bound, &each.value);
                match &each.key {
                    Some(key) => groups.entry(self.expr(node, &bound, key).text()?).or_default().push(value),
                    None => items.push(value),
                }
            }
        }
        if each.key.is_none() {
            return Value::list(items);
        }
        let members = groups.into_iter().map(|(key, mut values)| {
            Some((key, if each.groups { Value::list(values)? } else { values.pop().filter(|_| values.is_empty())? }))
        });
        Some(Value::Map(Rc::new(members.collect::<Option<_>>()?)))
    }
}
