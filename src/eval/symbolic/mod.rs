//! The symbolic evaluator. It follows variables, locals and outputs to their origin, so that two values can be compared
//! across modules and versions where neither is known.

mod bodies;
mod calls;
mod convert;
mod downloads;
mod elements;
mod expr;
mod facts;
mod failure;
mod fold;
mod joint;
mod keys;
mod laws;
mod loops;
mod names;
mod past;
mod picks;
mod place;
mod reader;
mod remote_state;
mod settings;
mod simplify;
mod term;
#[cfg(test)]
mod tests;
mod through_state;
mod upgrade;

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::bodies::Arguments;
pub use self::downloads::download_path;
pub use self::facts::{Fact, Known};
use self::failure::Conditionals;
pub use self::failure::{Guards, Working};
pub use self::joint::Joint;
pub use self::past::Past;
pub use self::place::Place;
pub use self::settings::{Input, Settings};
pub use self::term::TermId;
use self::term::{Term, Terms};
pub use self::through_state::Secrecy;
use crate::addr::{InstanceKey, ModuleInstance, Name};
use crate::config::{Merged, Type};
use crate::model::{Node, NodeId, Symbol};
use crate::syntax::Expr;

/// A value refers to itself, or is defined through more steps than any real one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooDeep;

impl TooDeep {
    pub const LIMIT: usize = 2000;
}

type Evaluated = Result<TermId, TooDeep>;

/// Whether `sensitive` and `ephemeral` count. A provider never sees them, and a resource is updated when they change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Marks {
    Ignored,
    Kept,
}

/// What `path.module` is taken to be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Paths {
    /// The text that the engine gives.
    #[default]
    Written,
    /// The same, but a downloaded package is where it is now.
    Downloaded,
    /// The folder that it names, for a root that has moved.
    Places,
    /// For a stored argument of a root that has moved: the text, but the place where a function reads a file from it.
    Stored,
}

/// What an expression can see.
#[derive(Clone)]
struct Scope<'p, 'e> {
    place: Place<'p>,
    marks: Marks,
    /// What `each.key` (or `count.index`) and `each.value` are.
    instance: Option<(TermId, TermId)>,
    /// The names that `for` and `dynamic` bind, each with its value if the loop is being written out.
    bound: Vec<(&'e str, Option<TermId>)>,
    loops: Vec<Loop>,
    /// How often the loops that are being written out evaluate this.
    rounds: usize,
}

/// A `for` that is not written out.
#[derive(Clone, Copy)]
struct Loop {
    /// That of its element among the names that are bound.
    position: usize,
    collection: TermId,
    /// It has a name for the key.
    minds_keys: bool,
}

impl<'p, 'e> Scope<'p, 'e> {
    fn of(place: &Place<'p>, marks: Marks) -> Self {
        Self { place: place.clone(), marks, instance: None, bound: Vec::new(), loops: Vec::new(), rounds: 1 }
    }

    fn binding(&self, key: Option<&'e Name>, value: &'e str, entry: Option<(TermId, TermId)>) -> Self {
        let mut inner = self.clone();
        inner.bound.push((key.map_or("", Name::as_str), entry.map(|(key, _)| key)));
        inner.bound.push((value, entry.map(|(_, value)| value)));
        inner
    }
}

/// Something that has one value in each instance of a module.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Definition {
    Symbol(Symbol),
    /// A `count` or a `for_each`, by where its expression is in memory.
    Repetition(usize),
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Named {
    node: NodeId,
    instance: Rc<ModuleInstance>,
    marks: Marks,
    paths: Paths,
    definition: Definition,
}

/// The objects that an engine has to evaluate first. It waits for the whole of a variable, a local or an output, even
/// where only one attribute is read.
pub type Awaited = BTreeSet<TermId>;

/// Its terms are comparable only with each other, and within one root or the two of a [`Joint`].
#[derive(Default)]
pub struct Evaluator<'p> {
    terms: Terms,
    named: FxHashMap<Named, (TermId, Awaited)>,
    depth: usize,
    minds_order: bool,
    /// The module whose variables may have any value, as a root's do.
    open_module: Option<NodeId>,
    awaited: Awaited,
    paths: Paths,
    past: Option<Rc<Past<'p>>>,
    joint: Option<Rc<Joint<'p>>>,
    /// The settings that the older version has inside `try(..., null)`.
    guards: FxHashSet<TermId>,
    conditionals: Conditionals,
    /// What `self` is in the block in hand, if a provider upgrade has changed that block.
    own: Option<TermId>,
}

impl<'p> Evaluator<'p> {
    /// One for which an output behind `depends_on` differs from its value. A configuration that reads such an output
    /// cannot stand in for one that does not: it could be waiting for a resource that needs it.
    pub fn minding_order() -> Self {
        Self { minds_order: true, ..Self::default() }
    }

    /// One that takes no caller's word for the variables of `node`.
    pub fn for_any_caller(node: Node<'_>) -> Self {
        Self { open_module: Some(node.id()), ..Self::default() }
    }

    /// One that gives the values of an older version of a root in the terms of the present one.
    pub fn comparing(past: Rc<Past<'p>>, paths: Paths) -> Self {
        Self { past: Some(past), paths, ..Self::default() }
    }

    /// Evaluates with another meaning of `path.module`. A second evaluator would not know this one's instance keys.
    pub fn with_paths<T>(&mut self, paths: Paths, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let usual = std::mem::replace(&mut self.paths, paths);
        let result = evaluate(self);
        self.paths = usual;
        result
    }

    /// What the settings evaluated since the last call wait for, if order is minded.
    pub fn take_awaited(&mut self) -> Awaited {
        std::mem::take(&mut self.awaited)
    }

    /// An expression that is outside any block with `count` or `for_each`.
    pub fn value(&mut self, place: &Place<'_>, expr: &Expr) -> Evaluated {
        self.expr(&Scope::of(place, Marks::Kept), expr)
    }

    /// An expression in one instance of `block`.
    pub fn value_in(&mut self, place: &Place<'_>, block: &Merged, key: Option<&InstanceKey>, expr: &Expr) -> Evaluated {
        let scope = self.scope_of(place, block, key, Marks::Kept)?;
        self.expr(&scope, expr)
    }

    pub fn variable_value(&mut self, place: &Place<'_>, name: &Name) -> Evaluated {
        self.variable(place, name, Marks::Kept)
    }

    pub fn local_value(&mut self, place: &Place<'_>, name: &Name) -> Evaluated {
        self.local(place, name, Marks::Kept)
    }

    pub fn output_value(&mut self, place: &Place<'_>, name: &str) -> Evaluated {
        self.output(place, name, Marks::Kept)
    }

    pub fn type_of(&self, value: TermId) -> &Type {
        self.terms.type_of(value)
    }

    pub fn is_ephemeral(&self, value: TermId) -> bool {
        self.terms.is_ephemeral(value)
    }

    /// Takes `expr` to have the value of `value` from now on, however it is reached. What is known stays as it is.
    pub fn assume(&mut self, place: &Place<'_>, expr: &Expr, value: &Expr) -> Result<(), TooDeep> {
        let term = self.value(place, expr)?;
        let value = self.value(place, value)?;
        // `length` takes a set, a map or a string too, and what works on a list fails on those.
        let is_no_list = matches!(self.type_of(term), Type::Set(_) | Type::Map(_) | Type::Object(_) | Type::String);
        if is_no_list && matches!(self.terms[value], Term::Tuple(_)) {
            return Ok(());
        }
        if !self.terms.is_constant(term) && self.terms.entries(term).is_none() {
            self.terms.assume(term, value);
            self.named.clear();
        }
        Ok(())
    }

    fn minding<T>(&mut self, marks: Marks, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.terms.ignores_marks, marks == Marks::Ignored);
        let result = evaluate(self);
        self.terms.ignores_marks = outer;
        result
    }

    fn remembered(
        &mut self,
        place: &Place<'_>,
        marks: Marks,
        definition: Definition,
        evaluate: impl FnOnce(&mut Self) -> Evaluated,
    ) -> Evaluated {
        let key =
            Named { node: place.node.id(), instance: Rc::clone(&place.instance), marks, paths: self.paths, definition };
        if let Some((value, awaited)) = self.named.get(&key) {
            self.awaited.extend(awaited);
            return Ok(*value);
        }
        let outer = self.take_awaited();
        let value = self.minding(marks, evaluate)?;
        let own = std::mem::replace(&mut self.awaited, outer);
        self.awaited.extend(&own);
        self.named.insert(key, (value, own));
        Ok(value)
    }
}
