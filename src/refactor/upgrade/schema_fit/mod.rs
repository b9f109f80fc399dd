//! Where a block, or a read of one, does not fit the new version of a provider.

mod blocks;
mod differences;
mod reads;
mod values;

pub use self::blocks::of_block;
pub use self::reads::of_read;
pub use self::values::Values;
use crate::catalogue::breaks::Breaks;
use crate::catalogue::{Field, KnownType, TypeInRelease};
use crate::source::Location;

pub struct Misfit {
    pub at: Location,
    /// Empty for the type itself.
    pub path: String,
    pub fault: Fault,
    /// Some version's table has it.
    pub was_there: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    Missing,
    ReadOnly,
    Required,
    IsBlock,
    IsArgument,
    Count,
    Type,
    Sensitive,
    /// The provider no longer takes this value.
    Refused(String),
    /// It is not set, and neither is any of these.
    NoneOf(&'static [String]),
    Needs(&'static str),
    Conflicts(&'static str),
    /// A read of it gives what these words say.
    Meaning(&'static str),
    /// It is not set, and this is now its default.
    Default(&'static str),
    Deprecated,
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Missing => f.write_str("does not exist"),
            Self::ReadOnly => f.write_str("cannot be set"),
            Self::Required | Self::NoneOf([]) => f.write_str("is required"),
            Self::IsBlock => f.write_str("is a block, and no argument"),
            Self::IsArgument => f.write_str("is an argument, and no block"),
            Self::Count => f.write_str("takes another number of blocks"),
            Self::Type => f.write_str("has another type"),
            Self::Sensitive => f.write_str("is sensitive, which an output must say and a for_each cannot be"),
            Self::Refused(value) => write!(f, "cannot be {value:?}"),
            Self::NoneOf(others) => write!(f, "is required, unless {} is set", others.join(" or ")),
            Self::Needs(other) => write!(f, "can be set only together with {other}"),
            Self::Conflicts(other) => write!(f, "cannot be set together with {other}"),
            Self::Meaning(words) => write!(f, "is {words}"),
            Self::Default(value) => write!(f, "has another default: {value}"),
            Self::Deprecated => f.write_str("is deprecated"),
        }
    }
}

/// One type, in the version of its provider that is asked for and in those that the code may be written for.
pub struct Schemas {
    pub new: &'static TypeInRelease,
    /// In every version that has a table.
    pub all: KnownType,
    /// The oldest major version that may have been in use so far.
    so_far: u32,
    /// Each with the major version that brought it.
    breaks: Vec<(u32, &'static Breaks)>,
    older: Vec<&'static TypeInRelease>,
}

impl Schemas {
    /// `kind` is the type as an address spells it. With no `so_far`, the version stays as it is.
    pub fn new(kind: &str, new: &'static TypeInRelease, all: KnownType, so_far: Option<u32>) -> Self {
        let major = new.release.version.major;
        // The constraints may have been raised already, ahead of the code.
        let first = so_far.map_or(major, |so_far| so_far.min(major.saturating_sub(1)));
        let older = all.releases().filter(|it| (first..major).contains(&it.release.version.major)).collect();
        let provider = all.provider().name().unwrap_or_default();
        let breaks = (first + 1..=major).filter_map(|major| Some((major, Breaks::of(provider, major, kind)?)));
        Self { new, all, so_far: so_far.unwrap_or(major), breaks: breaks.collect(), older }
    }

    /// Whether an older major version may be in use. Only then can code that is valid in both change its meaning.
    pub fn is_changing(&self) -> bool {
        self.so_far < self.new.release.version.major
    }

    /// Those of the versions that are still to come.
    fn coming_breaks(&self) -> impl Iterator<Item = &'static Breaks> {
        self.breaks.iter().filter(|(major, _)| *major > self.so_far).map(|(_, breaks)| *breaks)
    }
}

/// A walk down the nested blocks of one type.
struct Fitting<'s> {
    schemas: &'s Schemas,
    path: Vec<String>,
    found: Vec<Misfit>,
}

impl<'s> Fitting<'s> {
    fn new(schemas: &'s Schemas) -> Self {
        Self { schemas, path: Vec::new(), found: Vec::new() }
    }

    fn path_to<'p>(&'p self, name: &'p str) -> Vec<&'p str> {
        self.path.iter().map(String::as_str).chain([name]).collect()
    }

    /// What the older versions have under this name.
    fn older(&self, name: &str) -> Vec<&'static Field> {
        let path = self.path_to(name);
        self.schemas.older.iter().filter_map(|it| it.schema().field(&path)).collect()
    }

    fn report(&mut self, name: &str, fault: Fault, at: Location) {
        let path = self.path_to(name);
        let was_there = self.schemas.all.releases().any(|it| it.schema().field(&path).is_some());
        self.found.push(Misfit { at, path: path.join("."), fault, was_there });
    }

    fn inside(&mut self, name: &str, check: impl FnOnce(&mut Self)) {
        self.path.push(name.to_owned());
        check(self);
        self.path.pop();
    }
}
