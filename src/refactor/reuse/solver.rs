//! Works out the arguments under which a module's expressions are those of the caller's blocks.
//!
//! It reads the two side by side, and where the module has `var.name`, what the caller has there is the argument. It
//! vouches for nothing: the prover confirms the result.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::difference::Difference;
use super::side::{Side, made, split_last_steps};
use crate::addr::Name;
use crate::config::{Call, Module};
use crate::model::{Node, Referent, Symbol};
use crate::refactor::mv::rename::Names;
use crate::rewrite::expression::{Expression, printed};
use crate::syntax::{self, Expr, ExprKind, Step, StepKind};

/// Locals are followed this deep, which ends a cycle of them.
const MAX_DEPTH: usize = 64;
/// How many guesses one block may take. Real modules need a few for each conditional and each template.
pub const MAX_GUESSES: usize = 5_000;
/// Stands for an element of a `dynamic` block's collection that nothing reads. It is no valid name.
pub const ANYTHING: &str = "*";

/// The call, and the caller's blocks that may become the module's.
pub struct Subject<'p> {
    pub parent: Node<'p>,
    pub call: &'p Call,
    pub child: Node<'p>,
    pub blocks: BTreeSet<Symbol>,
    /// The data sources that only those blocks read. One goes if the module has its like.
    pub data: BTreeSet<Symbol>,
    pub guesses: Cell<usize>,
}

/// A variable's name, and those of the members that lead to a part of it. A `dynamic` block's element counts as one.
pub type Path = Vec<Name>;

pub struct Value {
    pub expression: Expression,
    /// Equal for two ways to write one value.
    pub normal: String,
}

#[derive(Clone)]
pub struct Solver<'s, 'p> {
    pub subject: &'s Subject<'p>,
    /// From the caller's blocks to the module's.
    pub pairs: Names,
    pub values: BTreeMap<Path, Rc<Value>>,
    pub differences: Vec<Rc<Difference>>,
    /// Leave out what can be read in several ways, until the plain arguments have given their values.
    pub is_patient: bool,
    /// The module's block that is being read, and the names that lead to the argument.
    pub block: Option<Symbol>,
    pub path: Vec<Name>,
    /// The names that `for` and `dynamic` bind on both sides: the module's, and the caller's.
    pub bound: Vec<(Name, Name)>,
    /// The iterators of the module's `dynamic` blocks that stand for blocks which the caller writes out.
    pub iterators: Vec<Name>,
    pub depth: usize,
}

impl<'s, 'p> Solver<'s, 'p> {
    pub fn new(subject: &'s Subject<'p>) -> Self {
        let (pairs, values, differences, path, bound, iterators) = Default::default();
        Self { subject, pairs, values, differences, is_patient: false, block: None, path, bound, iterators, depth: 0 }
    }

    pub fn caller(&self) -> &'p Module {
        self.subject.parent.module()
    }

    pub fn module(&self) -> &'p Module {
        self.subject.child.module()
    }

    /// Makes `theirs`, of the module, the same as `ours`, or notes the difference.
    pub fn unify(&mut self, theirs: Side<'_>, ours: Side<'_>) {
        self.depth += 1;
        if self.depth > MAX_DEPTH || !self.meet(theirs.unwrapped(), ours.unwrapped()) {
            self.differ(Difference::of_values(self, theirs, ours));
        }
        self.depth -= 1;
    }

    pub fn differ(&mut self, difference: Difference) {
        self.differences.push(Rc::new(difference));
    }

    /// The result of `way`, if that leads to no difference.
    pub fn guess(&self, way: impl FnOnce(&mut Self)) -> Option<Self> {
        self.subject.guesses.set(self.subject.guesses.get().checked_sub(1)?);
        let mut trial = self.clone();
        way(&mut trial);
        (trial.differences.len() == self.differences.len()).then_some(trial)
    }

    /// Takes the guess that needs the fewest arguments. False if there is none.
    pub fn take_best(&mut self, guesses: impl IntoIterator<Item = Option<Self>>) -> bool {
        let best = guesses.into_iter().flatten().min_by_key(Self::needed_values);
        best.map(|best| *self = best).is_some()
    }

    pub fn needed_values(&self) -> usize {
        self.values.iter().filter(|(path, value)| !self.is_default(path, value)).count()
    }

    pub fn is_default(&self, path: &[Name], value: &Value) -> bool {
        let [name] = path else { return false };
        let default = self.module().variable(name).and_then(|variable| variable.default());
        default.is_some_and(|default| self.normal(default.expr) == value.normal)
    }

    /// False if the two differ as a whole. A difference in a part is noted at that part.
    fn meet(&mut self, theirs: Side<'_>, ours: Side<'_>) -> bool {
        if let Some((root, steps)) = theirs.expr.as_reference() {
            return self.reference(root, steps, ours);
        }
        let is_constant = theirs.expr.references().is_empty();
        if matches!(&ours.expr.kind, ExprKind::Variable(name) if name == ANYTHING)
            || (is_constant && self.normal(theirs.expr) == self.normal(ours.expr))
        {
            return true;
        }
        if matches!(theirs.expr.kind, ExprKind::Template(_)) && self.is_patient {
            return true;
        }
        if super::inverse::applies_to(theirs.expr, ours.expr) {
            if self.is_patient {
                return true;
            }
            let alike = self.guess(|it| _ = it.parts(theirs, ours) || it.fail(theirs, ours));
            if self.take_best([alike]) || self.invert(theirs, ours) {
                return true;
            }
        }
        self.parts(theirs, ours) || self.through_local(ours, |solver, value| solver.unify(theirs, value))
    }

    /// Notes a difference, for use in a guess.
    pub fn fail(&mut self, theirs: Side<'_>, ours: Side<'_>) -> bool {
        self.differ(Difference::of_values(self, theirs, ours));
        false
    }

    /// Goes on with the value of the caller's local that `ours` reads. False if it reads none.
    pub fn through_local(&mut self, ours: Side<'_>, go_on: impl FnOnce(&mut Self, Side<'_>)) -> bool {
        let Some((Symbol::Local(name), rest)) = symbol_of(ours.expr) else { return false };
        let Some(value) = self.caller().local(&name) else { return false };
        Side::from(value).select(rest, |selected| go_on(self, selected));
        true
    }

    /// Unifies part by part. False unless the two have one shape.
    fn parts(&mut self, theirs: Side<'_>, ours: Side<'_>) -> bool {
        let is_alike = match (&theirs.expr.kind, &ours.expr.kind) {
            (ExprKind::Object(_), ExprKind::Object(_)) if self.members(theirs, ours) => return true,
            (ExprKind::Template(_), _) if self.template(theirs, ours) => return true,
            (ExprKind::Traversal(base, steps), _) => {
                let Some((start, last)) = split_last_steps(ours.expr, steps.len()) else { return false };
                self.unify(theirs.with(base), Side::made(&start));
                return self.steps(steps, last);
            }
            (ExprKind::Template(a), ExprKind::Template(b)) => super::template::have_one_shape(a, b),
            (ExprKind::Tuple(_), ExprKind::Tuple(_)) | (ExprKind::Conditional(_), ExprKind::Conditional(_)) => true,
            (ExprKind::Object(_), ExprKind::Object(_)) => keys(theirs.expr).is_none() && keys(ours.expr).is_none(),
            (ExprKind::Call(a), ExprKind::Call(b)) => (&a.name, a.expands) == (&b.name, b.expands),
            (ExprKind::Unary(a, _), ExprKind::Unary(b, _)) | (ExprKind::Binary(a, _), ExprKind::Binary(b, _)) => a == b,
            (ExprKind::For(a), ExprKind::For(b)) => {
                (a.key_name.is_some(), a.key.is_some(), a.groups) == (b.key_name.is_some(), b.key.is_some(), b.groups)
            }
            _ => false,
        };
        let (their_parts, our_parts) = (theirs.expr.children(), ours.expr.children());
        if !is_alike || their_parts.len() != our_parts.len() {
            return false;
        }
        for ((their_part, their_names), (our_part, our_names)) in their_parts.into_iter().zip(our_parts) {
            let outer = self.bound.len();
            self.bound.extend(their_names.into_iter().map(Name::from).zip(our_names.into_iter().map(Name::from)));
            self.unify(theirs.with(their_part), ours.with(our_part));
            self.bound.truncate(outer);
        }
        true
    }

    /// Two objects with the same keys, in any order.
    fn members(&mut self, theirs: Side<'_>, ours: Side<'_>) -> bool {
        let Some(names) = keys(theirs.expr).filter(|names| keys(ours.expr).as_ref() == Some(names)) else {
            return false;
        };
        let mut members: Vec<_> =
            names.into_iter().filter_map(|it| Some((it, theirs.expr.member(it)?, ours.expr.member(it)?))).collect();
        members.sort_by_key(|(_, their_member, _)| their_member.key.span);
        for (name, their_member, our_member) in members {
            self.path.push(name.into());
            self.unify(theirs.with(&their_member.value), ours.with(&our_member.value));
            self.path.pop();
        }
        true
    }

    fn steps(&mut self, theirs: &[Step], ours: &[Step]) -> bool {
        theirs.len() == ours.len()
            && theirs.iter().zip(ours).all(|(a, b)| match (&a.kind, &b.kind) {
                _ if a.name().is_some() => a.name() == b.name(),
                (StepKind::Index(their_key), StepKind::Index(our_key)) => {
                    let guess = self.guess(|it| it.unify(Side::made(their_key), Side::made(our_key)));
                    self.take_best([guess])
                }
                _ => a.is_splat() && b.is_splat(),
            })
    }

    fn reference(&mut self, root: &str, steps: &[Step], ours: Side<'_>) -> bool {
        if self.iterators.iter().any(|iterator| iterator == root) {
            let is_element = steps.first().and_then(Step::name) == Some("value");
            return is_element && self.variable(element_of(root), &steps[1..], ours);
        }
        if let Some((_, our_name)) = self.bound.iter().rfind(|(name, _)| name == root).cloned() {
            return self.is_reference_to(ours, &our_name, steps);
        }
        match Referent::of(root, steps) {
            Some((Referent::Symbol(Symbol::Variable(name)), rest)) => self.variable(vec![name], rest, ours),
            Some((Referent::Symbol(Symbol::Local(name)), rest)) => {
                let Some(value) = self.module().local(&name) else { return false };
                Side::from(value).select(rest, |selected| self.unify(selected, ours));
                true
            }
            Some((Referent::Symbol(symbol), rest)) if symbol.is_declared_in(self.module()) => {
                self.block_reference(&symbol, rest, ours)
            }
            Some((Referent::Key, _)) if self.is_switched_on() => self.normal(ours.expr) == "0",
            // The caller's `path.module` is another folder, which in a root is `path.root`.
            Some((Referent::Path("module"), _)) => false,
            Some((Referent::Path("root"), _)) if printed(ours.expr) == "path.module" => self.subject.parent.is_root(),
            _ => self.is_reference_to(ours, root, steps),
        }
    }

    fn is_reference_to(&mut self, ours: Side<'_>, root: &str, steps: &[Step]) -> bool {
        ours.expr.as_reference().is_some_and(|(our_root, our_steps)| our_root == root && self.steps(steps, our_steps))
    }

    /// The module reads its block `theirs`. So the caller must read the block that becomes that, or the output for it.
    fn block_reference(&mut self, theirs: &Symbol, rest: &[Step], ours: Side<'_>) -> bool {
        let Some((symbol, our_rest)) = symbol_of(ours.expr) else { return false };
        if symbol == Symbol::Call(self.subject.call.name.clone()) {
            let Some(output) = our_rest.first().and_then(|step| self.module().output(step.name()?)) else {
                return false;
            };
            return Side::from(output).select(&our_rest[1..], |value| {
                symbol_of(value.expr).is_some_and(|(read, steps)| read == *theirs && text_of(steps) == text_of(rest))
            });
        }
        if let Symbol::Local(_) = symbol {
            let mut is_same = false;
            self.depth += 1;
            if self.depth <= MAX_DEPTH {
                self.through_local(ours, |solver, value| is_same = solver.block_reference(theirs, rest, value));
            }
            self.depth -= 1;
            return is_same;
        }
        let is_unpaired = !self.pairs.contains_key(&symbol) && self.pairs.values().all(|other| other != theirs);
        if is_unpaired && self.can_pair(&symbol, theirs) {
            self.pairs.insert(symbol.clone(), theirs.clone());
        }
        let has_index = self.has_switch(&symbol, theirs) && rest.first().is_some_and(|step| step.key().is_some());
        self.pairs.get(&symbol) == Some(theirs) && self.steps(&rest[usize::from(has_index)..], our_rest)
    }

    /// Whether the module's block has a `count` that the caller's lacks. It must then be 1.
    pub fn has_switch(&self, ours: &Symbol, theirs: &Symbol) -> bool {
        let has_count = theirs.block_in(self.module()).is_some_and(|block| block.value("count").is_some());
        has_count && ours.block_in(self.caller()).is_some_and(|block| block.repetition().is_none())
    }

    fn is_switched_on(&self) -> bool {
        self.pairs.iter().any(|(ours, theirs)| Some(theirs) == self.block.as_ref() && self.has_switch(ours, theirs))
    }

    /// The module reads `steps` of the variable at `path`.
    fn variable(&mut self, mut path: Path, steps: &[Step], ours: Side<'_>) -> bool {
        let names = steps.iter().take_while(|step| step.name().is_some()).count();
        let (members, others) = steps.split_at(names);
        if !others.is_empty() {
            // `var.zones[count.index]` is the caller's `local.zones[count.index]`.
            let Some((start, last)) = split_last_steps(ours.expr, others.len()) else { return false };
            return self.steps(others, last) && self.variable(path, members, Side::made(&start));
        }
        let variable = path.clone();
        for known in 0..=names {
            if let Some(value) = self.values.get(&path) {
                let selected = Side::made(&value.expression.tree).select(&members[known..], |it| self.normal(it.expr));
                return selected == self.normal(ours.expr);
            }
            path.extend(members.get(known).and_then(Step::name).map(Name::from));
        }
        if !self.can_be_argument(ours.expr) {
            return false;
        }
        // `var.db.size` is the caller's `var.database.size`, so the variable is all of `var.database`.
        let whole = split_last_steps(ours.expr, names).filter(|(start, last)| {
            let is_named = matches!(symbol_of(start), Some((Symbol::Variable(_) | Symbol::Local(_), _)));
            let is_new = !self.values.keys().any(|other| other.starts_with(&variable));
            names > 0 && is_named && is_new && self.iterators.is_empty() && text_of(last) == text_of(members)
        });
        match whole {
            Some((start, _)) => self.set(variable, Side::made(&start)),
            None => self.set(path, ours),
        }
        true
    }

    pub fn set(&mut self, path: Path, value: Side<'_>) {
        self.values.insert(path, Rc::new(Value { expression: value.expression(), normal: self.normal(value.expr) }));
    }

    /// Whether the call can read all that `expr` does: not `each`, and none of the blocks that it replaces.
    pub fn can_be_argument(&self, expr: &Expr) -> bool {
        expr.references().iter().all(|reference| match Referent::of(reference.root, reference.steps) {
            Some((Referent::Symbol(symbol), _)) => {
                let leaves = self.subject.blocks.contains(&symbol) || self.pairs.contains_key(&symbol);
                symbol.is_declared_in(self.caller())
                    && !leaves
                    && symbol != Symbol::Call(self.subject.call.name.clone())
            }
            Some((Referent::Path(_) | Referent::Engine(_), _)) => true,
            _ => false,
        })
    }

    /// One text for the ways in which the caller can write a value: through locals, `"3"` or `3`, `{}` or `[]`.
    pub fn normal(&self, expr: &Expr) -> String {
        self.normal_within(expr, MAX_DEPTH)
    }

    fn normal_within(&self, expr: &Expr, depth: usize) -> String {
        syntax::print(expr.unwrapped(), &mut |inner| match &inner.kind {
            _ if depth == 0 => None,
            ExprKind::String(text) if text.parse::<u64>().is_ok() || text.parse::<bool>().is_ok() => {
                Some(text.to_string())
            }
            ExprKind::Object(members) if members.is_empty() => Some("[]".to_owned()),
            ExprKind::Template(_) => {
                let flat = super::template::flattened(inner, self.caller())?;
                let is_template = matches!(flat.kind, ExprKind::Template(_));
                Some(if is_template { printed(&flat) } else { self.normal_within(&flat, depth - 1) })
            }
            _ => {
                let Some((Symbol::Local(name), rest)) = symbol_of(inner) else { return None };
                Some(
                    Side::from(self.caller().local(&name)?)
                        .select(rest, |value| self.normal_within(value.expr, depth - 1)),
                )
            }
        })
    }

    /// What is known of the variable at `path`: its value, or an object of the parts that are.
    pub fn value_at(&self, path: &[Name]) -> Option<Expression> {
        if let Some(value) = self.values.get(path) {
            return Some(value.expression.clone());
        }
        let members: BTreeSet<&Name> =
            self.values.keys().filter_map(|other| other.strip_prefix(path)?.first()).collect();
        let member = |name: &Name| self.value_at(&[path, std::slice::from_ref(name)].concat());
        let members: Vec<(&str, Expression)> =
            members.into_iter().filter_map(|name| Some((name.as_str(), member(name)?))).collect();
        (!members.is_empty()).then(|| Expression::object(members))
    }
}

/// The path of a `dynamic` block's element. No variable has such a name.
pub fn element_of(iterator: &str) -> Path {
    vec![format!("{iterator}.value").into()]
}

pub fn symbol_of(expr: &Expr) -> Option<(Symbol, &[Step])> {
    let (root, steps) = expr.unwrapped().as_reference()?;
    let (Referent::Symbol(symbol), rest) = Referent::of(root, steps)? else { return None };
    Some((symbol, rest))
}

/// The keys of an object, if they are all written out.
pub fn keys(object: &Expr) -> Option<BTreeSet<&str>> {
    let ExprKind::Object(members) = &object.kind else { return None };
    members.iter().map(|member| member.key.as_str()).collect()
}

fn text_of(steps: &[Step]) -> String {
    printed(&made(ExprKind::Traversal(Box::new(made(ExprKind::Variable("x".into()))), steps.to_vec())))
}
