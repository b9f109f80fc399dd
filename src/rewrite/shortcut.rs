//! Plainer text that is usually right, such as an argument without the `tostring` of the variable that it went through.
//! A refactoring is tried with every shortcut, and again with fewer if the proof fails.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::addr::Name;
use crate::model::Symbol;
use crate::source::Location;

/// What each holds tells it from the others of its kind, and is the same on every try. A `String` is an expression, or
/// the address of a variable.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shortcut {
    /// A variable, an output or a block that is switched off is left out.
    Drop(Symbol),
    /// A `moved`, `removed` or `import` block that no state is seen to need is deleted.
    DropBlock(Position),
    /// A variable or an output that is there carries one more value.
    Reuse(Symbol),
    /// A new variable gets a type.
    DeclareType(String),
    /// All instances of a block with `count` cross as a splat.
    Splat(Symbol),
    /// A sensitive output's value goes without `sensitive()`.
    OmitSensitive(Symbol),
    /// An argument goes without the conversion to its variable's type.
    OmitConversion(String),
    /// A converted argument goes without the types of its nulls and empty collections.
    OmitTypes(String),
    /// A `dynamic` block over a constant is written out.
    ExpandDynamic(String),
    /// A `for` over a constant is written out.
    ExpandFor(String),
    /// A conditional on a constant becomes its result.
    ChooseResult { condition: String, result: String },
    /// An argument of `try` that surely fails is left out.
    OmitTry(String),
    /// A constant expression becomes its value.
    Literal(String),
    /// A module's `path.module` is written from that of its caller.
    PathFromCaller(Position),
    /// The many blocks that waited for a call wait for one local, which names the blocks of its module.
    WaitForLocal(Name),
    /// A path in a local is rewritten for another root.
    RebasePath(Position),
}

/// A place in a file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    file: PathBuf,
    offset: usize,
}

impl From<Location> for Position {
    fn from(location: Location) -> Self {
        Self { file: location.source.path.clone(), offset: location.span.start() }
    }
}

/// The shortcuts of one try.
#[derive(Default)]
pub struct Shortcuts {
    /// `None` allows all.
    allowed: Option<BTreeSet<Shortcut>>,
    asked: RefCell<BTreeSet<Shortcut>>,
}

impl Shortcuts {
    pub fn only(allowed: BTreeSet<Shortcut>) -> Self {
        Self { allowed: Some(allowed), asked: RefCell::default() }
    }

    pub fn allow(&self, shortcut: Shortcut) -> bool {
        let is_allowed = self.allowed.as_ref().is_none_or(|allowed| allowed.contains(&shortcut));
        self.asked.borrow_mut().insert(shortcut);
        is_allowed
    }

    pub fn into_asked(self) -> Vec<Shortcut> {
        self.asked.into_inner().into_iter().collect()
    }
}
