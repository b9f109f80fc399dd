//! Everything that one apply writes, as plain data.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use crate::addr::ProviderAddr;
use crate::source::Source;
use crate::state::{Slot, State};

/// Changes that land together or not at all. Every path is absolute.
#[derive(Clone, Debug, Default)]
pub struct ChangeSet {
    pub files: Vec<FileChange>,
    pub moves: Vec<Move>,
    pub states: Vec<StateChange>,
    /// Files that the plan relied on. They must be unchanged.
    pub inputs: Vec<Arc<Source>>,
    /// Folders that must still hold exactly these configuration files, sorted by name.
    pub folders: Vec<(PathBuf, Vec<OsString>)>,
}

impl ChangeSet {
    /// Whether there is nothing to write.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.moves.is_empty() && self.states.iter().all(|state| state.rebinds.is_empty())
    }
}

/// An edit. With no `before` the file and its folders are created, and with no `after` it is deleted.
#[derive(Clone, Debug)]
pub struct FileChange {
    pub path: PathBuf,
    pub before: Option<Arc<Source>>,
    pub after: Option<Arc<Source>>,
}

/// A file that moves with its mode.
#[derive(Clone, Debug)]
pub struct Move {
    pub from: PathBuf,
    pub to: PathBuf,
    /// A state is locked while it moves. It may also have a [`StateChange`], whose origin is `from`.
    pub is_state: bool,
}

/// New provider addresses for a state. With none, the state is only required to be unchanged.
#[derive(Clone, Debug)]
pub struct StateChange {
    pub state: Arc<State>,
    pub rebinds: Vec<(Slot, Arc<ProviderAddr>)>,
}
