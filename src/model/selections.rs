//! What is selected from a value that holds outputs: an instance of a module, or the `outputs` of a remote state.
//!
//! The value is followed through locals, variables and outputs, so `local.network.vpc_id` selects `vpc_id`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::folder::FolderId;
use super::project::Project;
use super::references::{self, Role, Symbol, Use};
use crate::addr::Name;
use crate::config::{Call, Type};
use crate::source::Span;
use crate::syntax::{Expr, ExprKind, Step};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selected {
    /// The span is where to give it another name. There is none if the same text also selects from other values.
    Named(Name, Option<Span>),
    /// The value has become part of a larger one. Whatever is selected from it is named somewhere else.
    Later,
    /// Some member whose name no file here shows: a computed one, or one that a module reads which is not downloaded.
    Hidden,
    /// Every member counts, as in a `for_each` or an argument of a resource.
    All,
}

#[derive(Clone)]
pub struct Selection<'p> {
    /// The last reference on the way.
    pub at: Use<'p>,
    pub selected: Selected,
    /// A `lookup` or an `optional()` does without the member.
    pub has_fallback: bool,
}

impl Selection<'_> {
    /// Whether the engine goes on if the member is missing.
    pub fn is_optional(&self) -> bool {
        let catches = |expr: &&Expr| expr.as_call("try").or(expr.as_call("can")).is_some();
        self.has_fallback || self.at.enclosing().iter().any(catches)
    }
}

/// A reference that gives the value, or selects from it.
struct Arrival<'p> {
    folder: FolderId,
    at: Use<'p>,
    steps: &'p [Step],
    /// No other value can arrive here.
    is_sole: bool,
}

type UsesBySymbol<'p> = FxHashMap<Symbol, Vec<Use<'p>>>;

pub struct Selections<'p> {
    project: &'p Project,
    uses: FxHashMap<FolderId, UsesBySymbol<'p>>,
    waiting: Vec<Arrival<'p>>,
    followed: FxHashSet<(FolderId, Symbol)>,
    found: Vec<Selection<'p>>,
}

impl<'p> Selections<'p> {
    pub fn new(project: &'p Project) -> Self {
        let (uses, waiting, followed, found) = Default::default();
        Self { project, uses, waiting, followed, found }
    }

    /// `start` is in `folder`, and `steps` are those of its steps that come after the value.
    pub fn of(&mut self, folder: FolderId, start: &Use<'p>, steps: &'p [Step]) -> Vec<Selection<'p>> {
        self.waiting.push(Arrival { folder, at: start.clone(), steps, is_sole: true });
        while let Some(arrival) = self.waiting.pop() {
            self.follow(arrival);
        }
        self.followed.clear();
        std::mem::take(&mut self.found)
    }

    fn add(&mut self, arrival: &Arrival<'p>, selected: Selected, has_fallback: bool) {
        self.found.push(Selection { at: arrival.at.clone(), selected, has_fallback });
    }

    /// Goes outward from the reference, until something selects from the value or the argument ends.
    fn follow(&mut self, mut arrival: Arrival<'p>) {
        if let Some(step) = arrival.steps.first() {
            return self.add(&arrival, arrival.selects(step.name(), step.span), false);
        }
        if arrival.at.role != Role::Value {
            return;
        }
        let mut value = arrival.at.expr;
        for outer in arrival.at.enclosing() {
            let is_value = |expr: &Expr| std::ptr::eq(expr, value);
            match &outer.kind {
                _ if std::ptr::eq(outer.unwrapped(), value.unwrapped()) => {}
                ExprKind::Traversal(_, steps) => {
                    let selected = steps.first().map(|step| arrival.selects(step.name(), step.span));
                    return self.add(&arrival, selected.unwrap_or(Selected::All), false);
                }
                ExprKind::Conditional(_) => arrival.is_sole = false,
                ExprKind::Binary(_, operands) if operands.iter().any(|it| it.kind == ExprKind::Null) => return,
                ExprKind::Call(call) => match (call.name.as_str(), &call.arguments[..]) {
                    ("can", _) => return,
                    ("lookup", [map, key, ..]) if is_value(map) => {
                        return self.add(&arrival, arrival.selects(key.as_str(), key.span), true);
                    }
                    ("coalesce" | "lookup" | "merge" | "nonsensitive" | "sensitive" | "tomap" | "try", _) => {
                        arrival.is_sole = false;
                    }
                    _ => return self.add(&arrival, Selected::All, false),
                },
                ExprKind::For(each) if is_value(&each.collection) => return self.add(&arrival, Selected::All, false),
                ExprKind::For(_) | ExprKind::Object(_) | ExprKind::Tuple(_) if arrival.at.block.kind != "resource" => {
                    return self.add(&arrival, Selected::Later, false);
                }
                _ => return self.add(&arrival, Selected::All, false),
            }
            value = outer;
        }
        match arrival.at.owner() {
            Some(local @ Symbol::Local(_)) => self.follow_name(arrival.folder, local, arrival.is_sole),
            Some(Symbol::Output(name)) if arrival.at.argument == "value" => self.follow_output(&arrival, &name),
            Some(Symbol::Call(name)) if Call::is_input(arrival.at.argument) => self.follow_argument(&arrival, &name),
            _ => self.add(&arrival, Selected::All, false),
        }
    }

    /// To the readers of a local or a variable.
    fn follow_name(&mut self, folder: FolderId, symbol: Symbol, is_sole: bool) {
        if self.followed.insert((folder, symbol.clone())) {
            for at in self.uses_of(folder, &symbol) {
                self.waiting.push(Arrival { folder, steps: at.rest, at, is_sole });
            }
        }
    }

    fn follow_output(&mut self, arrival: &Arrival<'p>, name: &Name) {
        if !self.followed.insert((arrival.folder, Symbol::Output(name.clone()))) {
            return;
        }
        if self.project.root_at(arrival.folder).is_some() {
            self.add(arrival, Selected::All, false);
        }
        for (folder, call) in self.project.callers(arrival.folder) {
            for at in self.uses_of(folder, &Symbol::Call(call.name.clone())) {
                let Some(output) = at.output(call) else {
                    self.add(arrival, Selected::Later, false);
                    continue;
                };
                if output.name() == Some(name) {
                    let steps = &at.rest[at.rest.partition_point(|step| step.span <= output.span)..];
                    self.waiting.push(Arrival { folder, at, steps, is_sole: arrival.is_sole });
                }
            }
        }
    }

    fn follow_argument(&mut self, arrival: &Arrival<'p>, call: &Name) {
        let called = self.project.instances(arrival.folder).find_map(|node| node.call(call)?.1);
        let Some(child) = called else { return self.add(arrival, Selected::Hidden, false) };
        let Some(variable) = child.module().variable(arrival.at.argument) else { return };
        let Type::Object(fields) = variable.kind() else {
            return self.follow_name(child.folder_id(), Symbol::Variable(arrival.at.argument.into()), false);
        };
        for field in fields.iter() {
            self.add(arrival, Selected::Named(field.name.clone(), None), field.default.is_some());
        }
    }

    /// The references to `symbol` in `folder` and its tests. Addresses, as in `moved` blocks, are left out.
    pub fn uses_of(&mut self, folder: FolderId, symbol: &Symbol) -> Vec<Use<'p>> {
        let find = || {
            let mut by_symbol = UsesBySymbol::default();
            let own = self.project.folder(folder).all_files().flat_map(references::in_file);
            for found in own.chain(references::in_tests(self.project, folder)) {
                if !matches!(found.role, Role::Past | Role::Target | Role::Assignment) {
                    by_symbol.entry(found.symbol.clone()).or_default().push(found);
                }
            }
            by_symbol
        };
        self.uses.entry(folder).or_insert_with(find).get(symbol).cloned().unwrap_or_default()
    }
}

impl Arrival<'_> {
    fn selects(&self, name: Option<&str>, span: Span) -> Selected {
        name.map_or(Selected::Hidden, |name| Selected::Named(name.into(), self.is_sole.then_some(span)))
    }
}
