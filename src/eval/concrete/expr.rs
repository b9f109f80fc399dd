//! The walk over an expression.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::convert::common_type;
use super::environment::{Environment, Selector};
use super::value::normalized;
use super::{Marks, Members, NoValue, Number, Outcome, Value, operators};
use crate::addr::Name;
use crate::config::Type;
use crate::syntax::{Call, Expr, ExprKind, For, Member, Step, StepKind};

pub(super) struct Walk<'a> {
    pub environment: &'a dyn Environment,
    /// The names that `for` binds. The last of a name is in effect.
    pub bound: Vec<(&'a str, Value)>,
    /// Whether something was not known, so that the engine may fail where we did not.
    may_fail: bool,
    /// How many calls of `try` and `can` are around the expression in hand. Only they ask about `may_fail`.
    attempts: usize,
}

impl<'a> Walk<'a> {
    pub fn new(environment: &'a dyn Environment) -> Self {
        Self { environment, bound: Vec::new(), may_fail: false, attempts: 0 }
    }

    /// Fails only with [`NoValue::Error`]. What is not known is a value, so that the shape around it is kept.
    pub fn expr(&mut self, expr: &'a Expr) -> Outcome {
        let budget = self.environment.budget();
        let value = match budget.nested(|| self.dispatch(expr.unwrapped())) {
            Ok(value) => value,
            Err(NoValue::Unknown) => Value::UNKNOWN,
            Err(NoValue::Error) => return Err(NoValue::Error),
        };
        if value.is_unknown() {
            budget.note_unknown();
        }
        if self.attempts > 0 && !value.is_known() {
            self.may_fail = true;
        }
        Ok(value)
    }

    fn dispatch(&mut self, expr: &'a Expr) -> Outcome {
        let built = match &expr.kind {
            ExprKind::Null => return Ok(Value::NULL),
            ExprKind::Bool(flag) => return Ok(Value::Bool(*flag)),
            ExprKind::Number(digits) => {
                return Ok(Number::parse(digits).map_or(Value::Unknown(Type::Number), Value::Number));
            }
            ExprKind::String(text) => return Ok(Value::string(text)),
            ExprKind::Parens(inner) => return self.expr(inner),
            ExprKind::Variable(root) => return self.reference(root, &[]),
            ExprKind::Traversal(base, steps) => return self.traversal(base, steps),
            ExprKind::Unary(operator, operand) => return operators::unary(operator, &self.expr(operand)?),
            ExprKind::Binary(operator, operands) => return self.binary(operator, operands),
            ExprKind::Conditional(operands) => return self.conditional(operands),
            ExprKind::Template(parts) => self.template(parts)?,
            ExprKind::Tuple(elements) => Value::tuple(self.all(elements)?),
            ExprKind::Object(members) => self.object(members)?,
            ExprKind::Call(call) => self.call(call)?,
            ExprKind::For(each) => self.for_expr(each)?,
        };
        self.environment.budget().pay_for(&built)?;
        Ok(built)
    }

    fn all(&mut self, exprs: &'a [Expr]) -> Outcome<Vec<Value>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    fn object(&mut self, members: &'a [Member]) -> Outcome {
        let mut object = Members::new();
        let mut marks = Marks::NONE;
        for member in members {
            let key = self.expr(&member.key)?;
            marks = marks | key.marks();
            object.insert(key.text()?, self.expr(&member.value)?);
        }
        Ok(Value::Object(Rc::new(object)).marked(marks))
    }

    fn binary(&mut self, operator: &str, [left, right]: &'a [Expr; 2]) -> Outcome {
        let (left, right) = match (self.expr(left), self.expr(right)) {
            (Ok(left), Ok(right)) => (left, right),
            // Only newer engines pass over a faulty operand that does not matter.
            _ if matches!(operator, "&&" | "||") => return Ok(Value::Unknown(Type::Bool)),
            _ => return Err(NoValue::Error),
        };
        let result = operators::binary(operator, &left, &right)?;
        let differs_in_legacy = match &result {
            Value::Number(number) => !number.is_integer(),
            _ => matches!(operator, "==" | "!=") && left.kind() != right.kind(),
        };
        if differs_in_legacy && self.environment.is_legacy() { Err(NoValue::Unknown) } else { Ok(result) }
    }

    fn conditional(&mut self, [condition, then, otherwise]: &'a [Expr; 3]) -> Outcome {
        let condition = self.expr(condition)?;
        let (chosen, other) = match condition.flag() {
            Ok(true) => (then, otherwise),
            Ok(false) => (otherwise, then),
            Err(NoValue::Error) => return Err(NoValue::Error),
            Err(NoValue::Unknown) => return self.open_conditional(&condition, then, otherwise),
        };
        let value = self.expr(chosen)?;
        let is_chosen = Value::Bool(true).marked(condition.marks());
        let keeps_type = keeps_type_if_it_fails(other);
        match self.expr(other) {
            Ok(other) if !other.is_known() && self.environment.is_validating() => Ok(value),
            // It lends its marks only if it does not fail.
            Ok(other) if other.is_unknown() && other.marks() != Marks::NONE => Err(NoValue::Unknown),
            Ok(other) if keeps_type || other.is_known() => operators::conditional(&is_chosen, &value, &other),
            // The engines ignore an error in the other result. A failed reference or call has no type.
            Err(_) if fails_without_type(other) => Ok(value.marked(condition.marks())),
            _ => {
                self.may_fail = true;
                self.environment.budget().note_unknown();
                operators::conditional(&is_chosen, &value, &Value::UNKNOWN)
            }
        }
    }

    fn open_conditional(&mut self, condition: &Value, then: &'a Expr, otherwise: &'a Expr) -> Outcome {
        let then = self.expr(then).unwrap_or(Value::UNKNOWN);
        let otherwise = self.expr(otherwise).unwrap_or(Value::UNKNOWN);
        let is_text = then.kind() == Type::String || otherwise.kind() == Type::String;
        if is_text && let Some(sketch) = self.environment.either(&then.sketch(), &otherwise.sketch()) {
            return Ok(Value::Sketch(sketch.into()));
        }
        operators::conditional(condition, &then, &otherwise)
    }

    fn traversal(&mut self, base: &'a Expr, steps: &'a [Step]) -> Outcome {
        if let ExprKind::Variable(root) = &base.kind {
            return self.reference(root, steps);
        }
        // The engines read `-1[*]` as `-(1[*])`.
        if matches!(&base.kind, ExprKind::Number(digits) if digits.starts_with('-')) {
            return Err(NoValue::Unknown);
        }
        let value = self.expr(base)?;
        select(value, steps, &self.selectors(steps)?)
    }

    fn reference(&mut self, root: &str, steps: &'a [Step]) -> Outcome {
        let path = self.selectors(steps)?;
        if let Some((_, value)) = self.bound.iter().rfind(|(name, _)| *name == root) {
            return select(value.clone(), steps, &path);
        }
        let found = self.environment.find(root, &path)?;
        select(found.value, &steps[found.used..], &path[found.used..])
    }

    fn selectors(&mut self, steps: &'a [Step]) -> Outcome<Vec<Selector>> {
        let mut path = Vec::with_capacity(steps.len());
        for step in steps {
            path.push(match &step.kind {
                StepKind::Attribute(name) => Selector::Attribute(normalized(name)),
                StepKind::AttributeSplat | StepKind::FullSplat => Selector::Splat,
                StepKind::Index(key) => match self.expr(key) {
                    Ok(key) => Selector::Index(key),
                    // A splat of nothing never looks at it.
                    Err(_) if steps.iter().any(Step::is_splat) => return Err(NoValue::Unknown),
                    Err(error) => return Err(error),
                },
            });
        }
        Ok(path)
    }

    fn call(&mut self, call: &'a Call) -> Outcome {
        match (call.name.strip_prefix("core::").unwrap_or(&call.name), &call.arguments[..]) {
            ("try" | "can", _) if call.expands => Err(NoValue::Unknown),
            ("try", arguments) => self.first_that_works(arguments),
            ("can", [argument]) => Ok(match self.attempt(argument) {
                Ok(_) => Value::Bool(true),
                Err(NoValue::Error) => Value::Bool(false),
                Err(NoValue::Unknown) => Value::Unknown(Type::Bool),
            }),
            (name, arguments) => {
                let mut arguments = self.all(arguments)?;
                if call.expands {
                    let last = arguments.pop().ok_or(NoValue::Unknown)?;
                    arguments.extend(last.elements()?.into_iter().map(|element| element.marked(last.marks())));
                }
                let result = self.environment.call(name, &arguments)?;
                if name == "issensitive" && result == Value::Bool(false) && self.environment.budget().has_met_unknown()
                {
                    return Ok(Value::Unknown(Type::Bool));
                }
                Ok(result)
            }
        }
    }

    fn first_that_works(&mut self, arguments: &'a [Expr]) -> Outcome {
        for argument in arguments {
            match self.attempt(argument) {
                Err(NoValue::Error) => {}
                outcome => return outcome,
            }
        }
        Err(NoValue::Error)
    }

    /// A value only if the engine surely gets it without an error.
    fn attempt(&mut self, expr: &'a Expr) -> Outcome {
        let outer = std::mem::take(&mut self.may_fail);
        self.attempts += 1;
        let outcome = self.expr(expr);
        self.attempts -= 1;
        let may_fail = std::mem::replace(&mut self.may_fail, outer);
        let value = outcome?;
        // To select something cannot fail for what is inside it.
        let was_selected = expr.unwrapped().as_reference().is_some() && !value.is_unknown();
        if may_fail && !was_selected { Err(NoValue::Unknown) } else { Ok(value) }
    }

    /// Runs `body` with the names of a `for` bound to one key and element.
    pub fn with_entry<T>(
        &mut self,
        (key_name, value_name): (Option<&'a str>, &'a str),
        (key, value): (Value, Value),
        body: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.bound.len();
        self.bound.extend(key_name.map(|name| (name, key)));
        self.bound.push((value_name, value));
        let result = body(self);
        self.bound.truncate(outer);
        result
    }

    fn for_expr(&mut self, each: &'a For) -> Outcome {
        let collection = self.expr(&each.collection)?;
        let names = (each.key_name.as_deref(), each.value_name.as_str());
        let entries = collection.entries()?;
        // The engines check the condition once before they loop, even over nothing.
        if let Some(condition) = &each.condition {
            let checked = self.with_entry(names, (Value::UNKNOWN, Value::UNKNOWN), |walk| {
                let may_fail = walk.may_fail;
                let checked = walk.expr(condition).and_then(|condition| condition.flag());
                walk.may_fail = may_fail || entries.is_empty();
                checked
            });
            if checked == Err(NoValue::Error) {
                return Err(NoValue::Unknown);
            }
        }
        let mut results = Results { marks: collection.marks(), ..Results::default() };
        for entry in entries {
            self.with_entry(names, entry, |walk| walk.for_entry(each, &mut results))?;
        }
        results.finish(each)
    }

    fn for_entry(&mut self, each: &'a For, results: &mut Results) -> Outcome<()> {
        if let Some(condition) = &each.condition {
            let condition = self.expr(condition)?;
            results.marks = results.marks | condition.marks();
            if !condition.flag()? {
                return Ok(());
            }
        }
        let value = self.expr(&each.value)?;
        let Some(key) = &each.key else {
            results.elements.push(value);
            return Ok(());
        };
        let key = self.expr(key)?;
        results.marks = results.marks | key.marks();
        results.groups.entry(key.text()?).or_default().push(value);
        Ok(())
    }
}

/// What a `for` has made so far.
#[derive(Default)]
struct Results {
    elements: Vec<Value>,
    groups: BTreeMap<Name, Vec<Value>>,
    marks: Marks,
}

impl Results {
    fn finish(self, each: &For) -> Outcome {
        if each.key.is_none() {
            return Ok(Value::tuple(self.elements).marked(self.marks));
        }
        let mut members = Members::new();
        for (key, mut values) in self.groups {
            let value = match values.len() {
                _ if each.groups => Value::tuple(values),
                1 => values.remove(0),
                _ => return Err(NoValue::Error),
            };
            members.insert(key, value);
        }
        Ok(Value::Object(Rc::new(members)).marked(self.marks))
    }
}

/// A template is a string whatever is in it, and `var.name` cannot fail.
fn keeps_type_if_it_fails(expr: &Expr) -> bool {
    let expr = expr.unwrapped();
    matches!(expr.kind, ExprKind::Template(_)) || matches!(expr.as_reference(), Some(("var" | "local", [_])))
}

fn fails_without_type(expr: &Expr) -> bool {
    match &expr.unwrapped().kind {
        ExprKind::Traversal(base, steps) => base.as_reference().is_some() && !steps.iter().any(Step::is_splat),
        ExprKind::Call(_) => true,
        _ => false,
    }
}

/// Applies `steps`, whose keys are in `path`.
pub(super) fn select(mut value: Value, steps: &[Step], path: &[Selector]) -> Outcome {
    let mut next = 0;
    while let Some(selector) = path.get(next) {
        let start = next + 1;
        next = start;
        value = match selector {
            Selector::Attribute(name) => operators::attribute(&value, name)?,
            Selector::Index(key) => operators::index(&value, key)?,
            Selector::Splat => {
                next += steps[start - 1].reach(&steps[start..]);
                splat(&value, &steps[start..next], &path[start..next])?
            }
        };
    }
    Ok(value)
}

fn splat(source: &Value, steps: &[Step], path: &[Selector]) -> Outcome {
    let each = |elements: &[Value]| {
        let selected = elements.iter().map(|element| match select(element.clone(), steps, path) {
            Err(NoValue::Unknown) => Ok(Value::UNKNOWN),
            outcome => outcome,
        });
        selected.collect::<Outcome<Rc<[Value]>>>()
    };
    let result = match source.unmarked() {
        Value::Unknown(_) | Value::Sketch(_) => return Err(NoValue::Unknown),
        Value::Null(Type::List(_) | Type::Set(_) | Type::Tuple(_)) => return Err(NoValue::Error),
        Value::Null(_) => Value::tuple([]),
        Value::Tuple(elements) => Value::Tuple(each(elements)?),
        Value::List(kind, elements) | Value::Set(kind, elements) if elements.is_empty() => {
            let kind =
                if steps.is_empty() { kind.clone() } else { select(Value::Unknown(kind.clone()), steps, path)?.kind() };
            if !kind.is_known() {
                return Err(NoValue::Unknown);
            }
            Value::List(kind, Rc::new([]))
        }
        Value::List(_, elements) | Value::Set(_, elements) => {
            let elements = each(elements)?;
            Value::List(common_type(&elements).unwrap_or(Type::UNKNOWN), elements)
        }
        _ => Value::Tuple(each(std::slice::from_ref(source))?),
    };
    Ok(result.marked(source.marks()))
}
