//! What an expression is evaluated in: where its names come from, and how much work it may take.

use std::cell::Cell;

use super::{NoValue, Outcome, Value};
use crate::addr::Name;

/// Past these a value is unknown. They end cycles, and locals that double at each step.
const MAX_WORK: usize = 2_000_000;
const MAX_DEPTH: usize = 1_000;

/// One step of a reference, with any key worked out.
#[derive(Clone, Debug)]
pub enum Selector {
    Attribute(Name),
    Index(Value),
    Splat,
}

impl Selector {
    /// `name` for both `.name` and `["name"]`.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Attribute(name) | Self::Index(Value::String(name)) => Some(name),
            Self::Index(_) | Self::Splat => None,
        }
    }
}

/// The value of the start of a reference.
pub struct Found {
    pub value: Value,
    /// How many selectors that took: 1 for the `local.a` in `local.a[0].b`.
    pub used: usize,
}

impl Found {
    /// The same, for a path that had `selectors` more in front.
    pub fn after(self, selectors: usize) -> Self {
        Self { used: self.used + selectors, ..self }
    }
}

pub trait Environment {
    /// The value of a name that no `for` binds. The evaluator applies whatever is left of `path`.
    fn find(&self, root: &str, path: &[Selector]) -> Outcome<Found>;

    fn budget(&self) -> &Budget;

    /// An environment can have functions beside the built-in ones.
    fn call(&self, name: &str, arguments: &[Value]) -> Outcome {
        super::call(name, arguments)
    }

    /// Whether this looks for what the engine's validation would refuse. A settled conditional then gives its result,
    /// whatever type the other would lend it.
    fn is_validating(&self) -> bool {
        false
    }

    /// Whether the engine is Terraform 0.11, which divides integers to integers and has no null.
    fn is_legacy(&self) -> bool {
        false
    }

    /// Text that stands for either of two, where the choice is not known. An environment that gives one gets
    /// [`Value::Sketch`] in place of an unknown string.
    fn either(&self, _one: &str, _other: &str) -> Option<String> {
        None
    }
}

/// The work done so far for one value, in all the expressions that it reads.
#[derive(Debug, Default)]
pub struct Budget {
    work: Cell<usize>,
    depth: Cell<usize>,
    met_unknown: Cell<bool>,
}

impl Budget {
    /// Runs `evaluate` one level further in. The outermost evaluation starts with the whole budget.
    pub(super) fn nested(&self, evaluate: impl FnOnce() -> Outcome) -> Outcome {
        let depth = self.depth.get();
        if depth == 0 {
            self.work.set(0);
        }
        if depth > MAX_DEPTH {
            return Err(NoValue::Unknown);
        }
        self.spend(1)?;
        self.depth.set(depth + 1);
        let outcome = evaluate();
        self.depth.set(depth);
        outcome
    }

    pub(super) fn spend(&self, work: usize) -> Outcome<()> {
        self.work.set(self.work.get().saturating_add(work));
        if self.work.get() > MAX_WORK { Err(NoValue::Unknown) } else { Ok(()) }
    }

    /// Pays for the whole of a new value, even for the parts that it shares with others.
    pub(super) fn pay_for(&self, value: &Value) -> Outcome<()> {
        self.spend(1 + value.as_str().map_or(0, |text| text.len() / 16))?;
        if value.is_unknown() {
            self.note_unknown();
        }
        for child in value.children() {
            self.pay_for(child)?;
        }
        Ok(())
    }

    pub(super) fn note_unknown(&self) {
        self.met_unknown.set(true);
    }

    /// An unknown may have had marks that a known result then lacks.
    pub(super) fn has_met_unknown(&self) -> bool {
        self.met_unknown.get()
    }
}

/// No names at all, as in a variable's default or a tfvars file.
#[derive(Default)]
pub(super) struct Empty(Budget);

impl Environment for Empty {
    fn find(&self, _root: &str, _path: &[Selector]) -> Outcome<Found> {
        Err(NoValue::Unknown)
    }

    fn budget(&self) -> &Budget {
        &self.0
    }
}
