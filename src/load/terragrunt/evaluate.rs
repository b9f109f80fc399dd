//! Evaluates the parts of Terragrunt's language that decide a unit's source and its generated files. Nothing is run,
//! and the environment is not read: what depends on either is unknown.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::value::{HOLE, Value};
use crate::addr::Name;
use crate::load::folders::read_text;
use crate::source::Source;
use crate::syntax::{self, Body, Expr, ExprKind, Part, StepKind};

/// Past these, a value is unknown. They bound cycles, and values that double at each step.
const MAX_DEPTH: usize = 128;
const MAX_STEPS: usize = 100_000;
const MAX_TEXT_BYTES: usize = 1 << 18;

pub(super) struct File {
    pub source: Arc<Source>,
    pub body: Body,
}

/// Each file is parsed once, though hundreds of units include it.
#[derive(Default)]
pub(super) struct Files(Mutex<FxHashMap<PathBuf, Result<Arc<File>, String>>>);

impl Files {
    pub fn get(&self, path: &Path) -> Result<Arc<File>, String> {
        if let Some(known) = self.0.lock().ok().and_then(|files| files.get(path).cloned()) {
            return known;
        }
        let file = read_text(path).map_err(|error| error.to_string()).and_then(|text| {
            let source = Source::new(path, text);
            let document = syntax::parse_hcl(&source.text);
            let at_line =
                |error: syntax::SyntaxError| format!("line {}: {}", source.at(error.span).line(), error.message);
            Ok(Arc::new(File { body: document.map_err(at_line)?.body, source }))
        });
        self.0.lock().into_iter().for_each(|mut files| _ = files.insert(path.to_owned(), file.clone()));
        file
    }
}

/// The reading of one unit.
pub(super) struct Run<'a> {
    pub files: &'a Files,
    pub repository: Option<&'a Path>,
    pub unit: &'a Path,
    pub depth: Cell<usize>,
    pub steps: Cell<usize>,
}

/// One file, as that unit sees it.
pub(super) struct Scope<'a> {
    pub run: &'a Run<'a>,
    pub file: Arc<File>,
    /// What `get_terragrunt_dir()` gives.
    pub dir: PathBuf,
    /// The folder of each included file, by its label. An included file has just its own.
    pub parents: Vec<(Name, PathBuf)>,
    /// `include`, a template's variables, and the names that a `for` binds. The last of a name is in effect.
    pub names: RefCell<Vec<(Name, Value)>>,
    locals: RefCell<BTreeMap<Name, Value>>,
}

impl<'a> Scope<'a> {
    pub fn new(run: &'a Run<'a>, file: Arc<File>, dir: &Path) -> Self {
        Self {
            run,
            file,
            dir: dir.to_owned(),
            parents: Vec::new(),
            names: RefCell::default(),
            locals: RefCell::default(),
        }
    }

    fn local(&self, name: &str) -> Value {
        if let Some(known) = self.locals.borrow().get(name) {
            return known.clone();
        }
        // A local that refers to itself finds this.
        self.locals.borrow_mut().insert(name.into(), Value::Unknown);
        let expr = self.file.body.blocks_of("locals").find_map(|block| block.body.value(name));
        let value = expr.map(|expr| self.value(expr)).unwrap_or_default();
        self.locals.borrow_mut().insert(name.into(), value.clone());
        value
    }

    /// The file as `read_terragrunt_config` and an exposed `include` give it.
    pub fn exposed(&self) -> Value {
        let body = &self.file.body;
        let locals = body.blocks_of("locals").flat_map(|block| &block.body.attributes);
        let locals = Value::map(locals.map(|local| (&local.name, self.local(&local.name))));
        let generate =
            Value::map(body.blocks_of("generate").map(|block| (block.label(0), self.arguments(&block.body))));
        let sections = ["terraform", "remote_state"].into_iter().filter_map(|name| Some((name, self.section(name)?)));
        let generate = body.value("generate").map_or(generate, |expr| self.value(expr));
        let inputs = body.value("inputs").map(|expr| ("inputs", self.value(expr)));
        Value::map([("locals", locals), ("generate", generate)].into_iter().chain(sections).chain(inputs))
    }

    pub fn arguments(&self, body: &Body) -> Value {
        Value::map(body.attributes.iter().map(|attribute| (&attribute.name, self.value(&attribute.value))))
    }

    /// What the file gives as a block, or as an attribute, of this name.
    pub fn section(&self, name: &str) -> Option<Value> {
        let block = self.file.body.blocks_of(name).last().map(|block| self.arguments(&block.body));
        block.or_else(|| Some(self.value(self.file.body.value(name)?)))
    }

    pub fn value(&self, expr: &Expr) -> Value {
        let (depth, steps) = (self.run.depth.get(), self.run.steps.get());
        if depth > MAX_DEPTH || steps > MAX_STEPS {
            return Value::Unknown;
        }
        self.run.depth.set(depth + 1);
        self.run.steps.set(steps + 1);
        let value = self.evaluate(expr.unwrapped());
        self.run.depth.set(depth);
        value.filter(|value| value.shown().len() <= MAX_TEXT_BYTES).unwrap_or_default()
    }

    fn evaluate(&self, expr: &Expr) -> Option<Value> {
        Some(match &expr.kind {
            ExprKind::Bool(flag) => Value::Flag(*flag),
            ExprKind::String(text) | ExprKind::Number(text) => Value::text(text),
            ExprKind::Template(parts) => Value::text(self.template(parts)),
            ExprKind::Tuple(items) => Value::List(items.iter().map(|item| self.value(item)).collect()),
            ExprKind::Object(members) => {
                let member = |member: &syntax::Member| {
                    Some((self.value(&member.key).known()?.to_owned(), self.value(&member.value)))
                };
                Value::map(members.iter().map(member).collect::<Option<Vec<_>>>()?)
            }
            ExprKind::Variable(name) => self.names.borrow().iter().rfind(|(bound, _)| bound == name)?.1.clone(),
            ExprKind::Traversal(base, steps) => {
                let (start, steps) = match (base.as_reference(), steps.split_first()) {
                    (Some(("local", _)), Some((name, rest))) => (self.local(name.name()?), rest),
                    _ => (self.value(base), &steps[..]),
                };
                steps.iter().try_fold(start, |value, step| match &step.kind {
                    StepKind::Attribute(name) => value.get(name).cloned(),
                    StepKind::Index(key) => value.get(self.value(key).known()?).cloned(),
                    StepKind::AttributeSplat | StepKind::FullSplat => None,
                })?
            }
            ExprKind::Call(call) if !call.expands => {
                self.call(&call.name, &call.arguments.iter().map(|argument| self.value(argument)).collect::<Vec<_>>())?
            }
            ExprKind::Unary("!", inner) => Value::Flag(!self.value(inner).flag()?),
            ExprKind::Binary(operator, operands) => {
                let [left, right] = [&operands[0], &operands[1]].map(|operand| self.value(operand));
                Value::Flag(match *operator {
                    "==" | "!=" => (left.known()? == right.known()?) == (*operator == "=="),
                    "&&" => left.flag()? & right.flag()?,
                    "||" => left.flag()? | right.flag()?,
                    _ => return None,
                })
            }
            ExprKind::Conditional(operands) => match self.value(&operands[0]).flag() {
                Some(flag) => self.value(&operands[if flag { 1 } else { 2 }]),
                None => {
                    let [then, otherwise] = [&operands[1], &operands[2]].map(|operand| self.value(operand));
                    Value::text(either(then.shown(), otherwise.shown()))
                }
            },
            _ => return None,
        })
    }

    fn template(&self, parts: &[Part]) -> String {
        let mut text = String::new();
        for part in parts {
            match part {
                _ if text.len() > MAX_TEXT_BYTES => break,
                Part::Text(literal) => text += literal,
                Part::Interpolation(_, expr) => text += self.value(expr).shown(),
                Part::If { condition, then, otherwise } => match self.value(condition).flag() {
                    Some(flag) => text += &self.template(if flag { then } else { otherwise }),
                    None => text += &either(&self.template(then), &self.template(otherwise)),
                },
                Part::For { key_name, value_name, collection, body } => {
                    let entries = self.value(collection).entries();
                    let is_known = entries.is_some();
                    for (key, value) in entries.unwrap_or_else(|| vec![Default::default()]) {
                        let outer = self.names.borrow().len();
                        let bound = key_name.iter().cloned().zip([key]).chain([(value_name.clone(), value)]);
                        self.names.borrow_mut().extend(bound);
                        let once = if text.len() > MAX_TEXT_BYTES { String::new() } else { self.template(body) };
                        text += &if is_known { once } else { either(&once, "") };
                        self.names.borrow_mut().truncate(outer);
                    }
                }
            }
        }
        text
    }
}

/// Text for a choice that cannot be made. A piece of a line is unknown. Whole lines of HCL are taken to be there,
/// both ways if they declare something, since a name that might be taken must be avoided.
fn either(one: &str, other: &str) -> String {
    let declares = |text: &str| ["provider", "module", "locals"].iter().any(|word| text.contains(word));
    match (one.contains('\n'), other.contains('\n')) {
        _ if one == other => one.to_owned(),
        (false, false) => HOLE.to_owned(),
        _ if declares(one) || declares(other) || one == HOLE || other == HOLE => format!("{one}\n{other}"),
        _ if one.trim().is_empty() => other.to_owned(),
        _ => one.to_owned(),
    }
}
