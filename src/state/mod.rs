//! A state's resources and the providers they are bound to.
//!
//! A state is never held as a JSON tree. It stays the bytes that were read, with the places of the few values that
//! matter, so a rewrite changes those values and nothing else.

mod editor;
mod evidence;
mod instance;
mod json;
mod origin;
mod parse;
mod parts;
mod patch;
mod redacted;
mod resource_text;
mod rewrite;
#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub use crate::catalogue::evidence::Place;
pub use editor::{Conflict, Editor};
pub use instance::Instance;
pub use origin::{Origin, Remote, Route, shown_setting};
pub use patch::{Patch, StateId};
pub use rewrite::Rebind;

use crate::addr::{Flavor, ModuleInstance, Name, ProviderAddr, ProviderType, ResourceAddr, Version};

pub struct State {
    pub origin: Origin,
    pub workspace: Name,
    pub format: u32,
    pub serial: u64,
    pub lineage: String,
    pub engine_version: Option<Version>,
    pub resources: Vec<Resource>,
    bytes: Vec<u8>,
    layout: Layout,
}

/// Where the values that can change are in a state's bytes.
#[derive(Default)]
struct Layout {
    serial: Option<Range<usize>>,
    /// What `state pull` can print differently for the same stored state.
    restamped: Vec<Range<usize>>,
    /// Each provider string with its quotes, by [`Slot`].
    slots: Vec<Range<usize>>,
    /// Worked out for the first edit.
    places: OnceLock<Option<editor::Places>>,
}

#[derive(Clone, Debug)]
pub struct Resource {
    pub module: Arc<ModuleInstance>,
    pub addr: ResourceAddr,
    /// One for each provider string. Format 3, and OpenTofu under provider `for_each`, have one for each instance.
    pub bindings: SmallVec<[Binding; 1]>,
    body: Body,
}

/// Where a resource's instances are.
#[derive(Clone, Debug)]
enum Body {
    /// Format 4: the `instances` array.
    Array(Range<usize>),
    /// Format 3: one object for each `count` index.
    Entries(Vec<(Option<u64>, Range<usize>)>),
}

#[derive(Clone, Debug)]
pub struct Binding {
    pub provider: Arc<ProviderAddr>,
    pub slot: Slot,
}

/// Which of a state's provider strings is meant. Journals store it, so the numbering is fixed: from 0, as read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Slot(usize);

/// Why bytes cannot be read as a state. It never holds an attribute's value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StateError {
    Encrypted,
    /// What git-crypt leaves in a checkout that is locked.
    GitCrypt,
    /// What git checks out for a large file without Git LFS.
    LfsPointer,
    /// It is not text in UTF-8, from this byte on.
    NotUtf8(usize),
    UnknownFormat(u64),
    Malformed {
        line: usize,
        message: String,
    },
}

impl fmt::Display for StateError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Encrypted => f.write_str("the state is encrypted, and only the engine can read it"),
            Self::GitCrypt => f.write_str("the file is encrypted by git-crypt"),
            Self::LfsPointer => f.write_str("the file is a Git LFS pointer, and not the state itself"),
            Self::NotUtf8(at) => write!(f, "the state is not UTF-8, from byte {at} on"),
            Self::UnknownFormat(format) => write!(f, "the state has format {format}, and tfmigrate reads only 3 and 4"),
            Self::Malformed { line, message } => write!(f, "the state is not valid at line {line}: {message}"),
        }
    }
}

impl std::error::Error for StateError {}

impl State {
    /// Reads format 3 or 4. An empty file is an empty state, as it is for the engine.
    pub fn parse(origin: Origin, workspace: Name, bytes: Vec<u8>) -> Result<Self, StateError> {
        let parse::Parsed { format, serial, lineage, engine_version, resources, layout } = parse::parse(&bytes)?;
        Ok(Self { origin, workspace, format, serial, lineage, engine_version, resources, bytes, layout })
    }

    /// A state that does not exist yet. Objects can be moved into it.
    pub fn absent(origin: Origin, workspace: Name) -> Self {
        let (resources, bytes, layout) = Default::default();
        Self {
            origin,
            workspace,
            format: 4,
            serial: 0,
            lineage: String::new(),
            engine_version: None,
            resources,
            bytes,
            layout,
        }
    }

    pub fn is_absent(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn id(&self) -> StateId {
        (self.origin.clone(), self.workspace.clone())
    }

    fn places(&self) -> Option<&editor::Places> {
        self.layout.places.get_or_init(|| editor::Places::of(self)).as_ref()
    }

    /// The engine whose registry the providers are from. OpenTofu can name Terraform's too, but not the reverse.
    pub fn flavor(&self) -> Option<Flavor> {
        let flavor = |binding: &Binding| match &binding.provider.provider {
            ProviderType::Qualified(source) => Flavor::of_registry(source.host.as_deref()?),
            ProviderType::Legacy(_) => None,
        };
        self.resources.iter().flat_map(|resource| &resource.bindings).filter_map(flavor).max()
    }

    /// The serial that makes the engine refuse a push if another run has written since this was pulled.
    pub fn serial_for_push(&self) -> u64 {
        // From 0.12 on an engine takes only a serial above the stored one, so one more loses to any other write.
        // 0.11 takes an equal one too, and raises it by itself.
        self.serial + u64::from(self.format > 3)
    }

    /// Exactly what was read, secrets included.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

/// Leaves out the bytes, which hold secrets.
impl fmt::Debug for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("State")
            .field("origin", &self.origin)
            .field("workspace", &self.workspace)
            .field("serial", &self.serial)
            .finish_non_exhaustive()
    }
}
