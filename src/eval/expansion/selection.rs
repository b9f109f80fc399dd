//! Which of a deployment's blocks are listed. Any other can still be read, and found by its address.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::addr::{ModuleInstance, Name};

#[derive(Clone, Default)]
pub struct Selection {
    pub blocks: Blocks,
    /// The instances of calls that are passed over, with all that is in them.
    pub left_out: FxHashSet<ModuleInstance>,
}

/// Of one module, and of those that it calls.
#[derive(Clone, Default)]
pub enum Blocks {
    #[default]
    All,
    Only(Arc<NamedBlocks>),
}

#[derive(Default)]
pub struct NamedBlocks {
    /// The names of resources, whatever their types.
    pub resources: FxHashSet<Name>,
    pub calls: FxHashMap<Name, Blocks>,
}

impl Blocks {
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Only(named) if named.resources.is_empty() && named.calls.is_empty())
    }

    pub fn has_resource(&self, name: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(named) => named.resources.contains(name),
        }
    }

    /// `None` if the call is not listed.
    pub fn of_call(&self, name: &str) -> Option<&Self> {
        match self {
            Self::All => Some(self),
            Self::Only(named) => named.calls.get(name),
        }
    }
}
