//! The last value of a module's output. A state holds no child outputs, so it is worked out from resource attributes.

use std::fmt;

use serde_json::Value;

use super::PublicAttributes;
use crate::addr::{InstanceKey, Mode, ModuleInstance, ResourceAddr};
use crate::model::Node;
use crate::state::State;
use crate::syntax::{self, Expr, ExprKind, Part, Step, StepKind};

/// Attributes that are no secret in any provider.
const IDENTIFIERS: [&str; 3] = ["id", "arn", "name"];
/// Far above real outputs. It ends cycles, and locals that double at each step.
const MAX_STEPS: usize = 2_000;

pub(super) enum Unknown {
    /// An attribute that no schema has shown to be public.
    MaybeSecret(String),
    Sensitive(String),
    /// What the state does not hold. `try` moves on from this, as it does in the engine.
    Absent(String),
    Other(String),
}

impl Unknown {
    pub fn wants_schema(&self) -> bool {
        matches!(self, Self::MaybeSecret(_))
    }
}

impl fmt::Display for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MaybeSecret(what) => {
                write!(f, "no provider schema shows {what} as a plain value that is not sensitive")
            }
            Self::Sensitive(what) => write!(f, "{what} is sensitive"),
            Self::Absent(what) => write!(f, "the state has no {what}"),
            Self::Other(reason) => f.write_str(reason),
        }
    }
}

type Found = Result<Value, Unknown>;

/// One instance of a module.
#[derive(Clone)]
pub(super) struct Place<'p> {
    pub node: Node<'p>,
    pub instance: ModuleInstance,
}

pub(super) struct Reader<'a> {
    state: &'a State,
    public: &'a PublicAttributes,
    steps: usize,
}

fn computed(what: impl fmt::Display) -> Unknown {
    Unknown::Other(format!("only the engine can work out {what}"))
}

fn text(value: Value) -> Result<String, Unknown> {
    match value {
        Value::String(text) => Ok(text),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(computed("a template of something that is not text")),
    }
}

/// The key that a literal index selects.
fn key(step: &Step) -> Option<InstanceKey> {
    match &step.key()?.kind {
        ExprKind::Number(digits) => digits.parse().ok().map(InstanceKey::index),
        ExprKind::String(key) => Some(InstanceKey::string(key)),
        _ => None,
    }
}

fn select(value: Value, steps: &[Step]) -> Found {
    steps.iter().try_fold(value, |value, step| {
        let index =
            step.key().and_then(|key| if let ExprKind::Number(it) = &key.kind { it.parse().ok() } else { None });
        let found = step.name().map_or_else(|| value.get::<usize>(index?), |name| value.get(name));
        found.cloned().ok_or_else(|| computed("this part of the value"))
    })
}

/// Reads the instances that the first of `steps` picks among `keys`, and hands each the rest of the steps.
fn instances(
    what: &str,
    keys: &[Option<InstanceKey>],
    steps: &[Step],
    mut read: impl FnMut(Option<InstanceKey>, &[Step]) -> Found,
) -> Found {
    match steps.split_first() {
        Some((first, rest)) if first.is_splat() && rest.iter().all(|it| matches!(it.kind, StepKind::Attribute(_))) => {
            let counted = (0..keys.len() as u64).map(|index| Some(InstanceKey::index(index)));
            let order: Vec<_> = if keys == [None] { vec![None] } else { counted.collect() };
            if !order.iter().all(|key| keys.contains(key)) {
                return Err(computed(format_args!("a splat of {what}")));
            }
            order.into_iter().map(|key| read(key, rest)).collect()
        }
        Some((first, rest)) if first.key().is_some() && keys != [None] => match key(first) {
            Some(key) if keys.contains(&Some(key.clone())) => read(Some(key), rest),
            Some(key) => Err(Unknown::Absent(format!("{what}{key}"))),
            None => Err(computed(format_args!("which instance of {what} is meant"))),
        },
        _ if keys == [None] => read(None, steps),
        _ if keys.is_empty() => Err(Unknown::Other(format!("the state has no {what}"))),
        _ => Err(computed(format_args!("all of {what}"))),
    }
}

impl<'a> Reader<'a> {
    pub fn new(state: &'a State, public: &'a PublicAttributes) -> Self {
        Self { state, public, steps: 0 }
    }

    fn expr(&mut self, place: &Place<'_>, expr: &Expr) -> Found {
        self.steps += 1;
        let expr = expr.unwrapped();
        if self.steps > MAX_STEPS {
            return Err(computed("so long a chain of values"));
        }
        if let Some((root, steps)) = expr.as_reference() {
            return self.reference(place, root, steps);
        }
        let unsupported =
            || computed(format_args!("`{}`", syntax::print(expr, &mut |it| it.as_str().map(|_| "\"...\"".into()))));
        match &expr.kind {
            ExprKind::Null => Ok(Value::Null),
            ExprKind::Bool(flag) => Ok((*flag).into()),
            ExprKind::Number(digits) => digits.parse::<i64>().map(Into::into).map_err(|_| unsupported()),
            ExprKind::String(text) => Ok(text.as_str().into()),
            ExprKind::Template(parts) => {
                let piece = |part: &Part| match part {
                    Part::Text(text) => Ok(text.to_string()),
                    Part::Interpolation(_, inner) => text(self.expr(place, inner)?),
                    _ => Err(unsupported()),
                };
                parts.iter().map(piece).collect::<Result<String, _>>().map(Into::into)
            }
            ExprKind::Tuple(items) => items.iter().map(|item| self.expr(place, item)).collect(),
            ExprKind::Object(members) => (members.iter())
                .map(|member| Ok((text(self.expr(place, &member.key)?)?, self.expr(place, &member.value)?)))
                .collect(),
            ExprKind::Call(call) if !call.expands => self.call(place, call).unwrap_or_else(|| Err(unsupported())),
            _ => Err(unsupported()),
        }
    }

    /// The functions that modules wrap an optional resource's attribute in.
    fn call(&mut self, place: &Place<'_>, call: &syntax::Call) -> Option<Found> {
        if call.name == "try" {
            let mut tried = call.arguments.iter().map(|argument| self.expr(place, argument));
            return tried.find(|found| !matches!(found, Err(Unknown::Absent(_))));
        }
        let arguments: Result<Vec<_>, _> = call.arguments.iter().map(|argument| self.expr(place, argument)).collect();
        let value = match (call.name.as_str(), arguments.as_deref()) {
            ("one" | "join" | "concat" | "element", Err(_)) => return arguments.err().map(Err),
            ("one", Ok([Value::Array(items)])) if items.len() < 2 => items.first().cloned().unwrap_or_default(),
            ("join", Ok([Value::String(separator), Value::Array(items)])) => {
                items.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?.join(separator).into()
            }
            ("concat", Ok(lists)) => {
                lists.iter().map(|list| list.as_array().cloned()).collect::<Option<Vec<_>>>()?.concat().into()
            }
            ("element", Ok([Value::Array(items), index])) => items.get(usize::try_from(index.as_u64()?).ok()?)?.clone(),
            _ => return None,
        };
        Some(Ok(value))
    }

    pub fn reference(&mut self, place: &Place<'_>, root: &str, steps: &[Step]) -> Found {
        let name =
            |index: usize| steps.get(index).and_then(Step::name).ok_or_else(|| computed(format_args!("`{root}`")));
        match root {
            "module" => self.output(place, name(0)?, &steps[1..]),
            "local" => {
                let local = place.node.module().local(name(0)?).ok_or_else(|| computed("an undeclared local"))?;
                select(self.expr(place, local.expr)?, &steps[1..])
            }
            "var" => select(self.variable(place, name(0)?)?, &steps[1..]),
            "data" => self.attribute(place, Mode::Data, name(0)?, name(1)?, &steps[2..]),
            "each" | "count" | "path" | "terraform" | "ephemeral" => Err(computed(format_args!("{root}.{}", name(0)?))),
            kind => self.attribute(place, Mode::Managed, kind, name(0)?, &steps[1..]),
        }
    }

    /// Only text is followed through a call, since any other value can be converted on the way.
    fn variable(&mut self, place: &Place<'_>, name: &str) -> Found {
        let unknown = || computed(format_args!("var.{name}"));
        let declared = place.node.module().variables.get(name).ok_or_else(unknown)?;
        if declared.flag("sensitive") == Some(true) {
            return Err(Unknown::Sensitive(format!("var.{name}")));
        }
        let (node, call) = place.node.caller().ok_or_else(unknown)?;
        let above = Place { node, instance: ModuleInstance(place.instance.0[..place.instance.0.len() - 1].to_vec()) };
        let value = match call.block.value(name) {
            Some(argument) => self.expr(&above, argument.expr)?,
            None => self.expr(place, declared.value("default").ok_or_else(unknown)?.expr)?,
        };
        let is_text = declared.value("type").is_none_or(|kind| kind.text().trim_matches('"') == "string");
        if is_text && value.is_string() { Ok(value) } else { Err(unknown()) }
    }

    fn output(&mut self, place: &Place<'_>, name: &str, steps: &[Step]) -> Found {
        let what = place.node.path().child(name).to_string();
        let Some((call, Some(node))) = place.node.call(name) else {
            return Err(Unknown::Other(format!("{what} is not downloaded")));
        };
        let depth = place.instance.0.len();
        let inside = self.state.resources.iter().map(|resource| &resource.module.0);
        let inside =
            inside.filter(|module| module.starts_with(&place.instance.0)).filter_map(|module| module.get(depth));
        let mut keys: Vec<_> = inside.filter(|(call, _)| call == name).map(|(_, key)| key.clone()).collect();
        keys.sort();
        keys.dedup();
        let keys = if call.repetition().is_some() { keys } else { vec![None] };
        instances(&what, &keys, steps, |key, steps| {
            let output = steps.first().and_then(Step::name).ok_or_else(|| computed(format_args!("all of {what}")))?;
            let missing = || Unknown::Other(format!("{what} has no output {output}"));
            let declared = node.module().outputs.get(output).ok_or_else(missing)?;
            if declared.flag("sensitive") == Some(true) {
                return Err(Unknown::Sensitive(format!("output \"{output}\"")));
            }
            let instance = ModuleInstance(place.instance.0.iter().cloned().chain([(name.into(), key)]).collect());
            let value = self.expr(&Place { node, instance }, declared.value("value").ok_or_else(missing)?.expr)?;
            select(value, &steps[1..])
        })
    }

    fn attribute(&self, place: &Place<'_>, mode: Mode, kind: &str, name: &str, steps: &[Step]) -> Found {
        let addr = ResourceAddr { mode, kind: kind.into(), name: name.into() };
        let what = place.node.path().qualify(&addr);
        let stored = self.state.resources.iter().filter(|it| it.addr == addr && *it.module == place.instance);
        let objects: Vec<_> = stored.flat_map(|it| self.state.instances(it)).filter(|it| !it.deposed).collect();
        let keys: Vec<_> = objects.iter().map(|object| object.key.clone()).collect();
        instances(&what, &keys, steps, |key, steps| {
            let attribute =
                steps.first().and_then(Step::name).ok_or_else(|| computed(format_args!("all of {what}")))?;
            let what = format!("{what}.{attribute}");
            if !IDENTIFIERS.contains(&attribute) && !self.public.contains(&(mode, kind.into(), attribute.into())) {
                return Err(Unknown::MaybeSecret(what));
            }
            // `terraform_data` copies its input to its output, and older engines do not copy the mark.
            let is_copy = (kind, attribute) == ("terraform_data", "output");
            let object = objects.iter().find(|object| object.key == key);
            let object = object.filter(|object| !is_copy || self.state.attribute(object, "input").is_some());
            let value = object.and_then(|object| self.state.attribute(object, attribute));
            let value = value.ok_or_else(|| Unknown::Other(format!("{what} is sensitive, or not in the state")))?;
            // An attribute of no fixed type is stored with its type.
            let is_tagged = value.as_object().is_some_and(|it| it.len() == 2 && it.contains_key("type"));
            match value.get("value").filter(|_| is_tagged) {
                Some(inner) if inner.is_array() || inner.is_object() => {
                    Err(computed(format_args!("the type of {what}")))
                }
                inner => select(inner.unwrap_or(&value).clone(), &steps[1..]),
            }
        })
    }
}
