//! Everything that one apply writes, as plain data.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use crate::addr::ProviderAddr;
use crate::source::Source;
use crate::state::{Conflict, Editor, Patch, Slot, State};

/// Changes that land together or not at all. Every path is absolute.
#[derive(Clone, Debug, Default)]
pub struct ChangeSet {
    pub files: Vec<FileChange>,
    /// Those of the new files that are programs.
    pub executables: BTreeSet<PathBuf>,
    /// Those of the new files that must be less readable than the usual.
    pub modes: BTreeMap<PathBuf, u32>,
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
        self.files.is_empty() && self.moves.is_empty() && self.states.iter().all(StateChange::is_empty)
    }

    /// The mode that `file` is created with, if that is not the usual one.
    pub fn mode_for(&self, file: &FileChange) -> Option<u32> {
        self.executables.contains(&file.path).then_some(0o755).or(self.modes.get(&file.path).copied())
    }
}

/// An edit. With no `before` the file and its folders are created, and with no `after` it is deleted.
#[derive(Clone, Debug)]
pub struct FileChange {
    pub path: PathBuf,
    pub before: Option<Arc<Source>>,
    pub after: Option<Arc<Source>>,
}

/// A file that moves with its mode, or a whole folder. A [`FileChange`] at `from` is made to it on the way.
#[derive(Clone, Debug, Default)]
pub struct Move {
    pub from: PathBuf,
    pub to: PathBuf,
    /// A state is locked while it moves. It may also have a [`StateChange`], whose origin is `from`.
    pub is_state: bool,
    /// It is a link that is known to lead to the same file from its new place.
    pub keeps_meaning: bool,
    /// A `.gitignore` that moves with it covers it.
    pub stays_ignored: bool,
}

/// New provider addresses for a state, or else objects that move. With neither, it is only required to be unchanged.
///
/// For a move between two states, a change set has one of these for each. They land together, in any order given.
#[derive(Clone, Debug)]
pub struct StateChange {
    pub state: Arc<State>,
    pub rebinds: Vec<(Slot, Arc<ProviderAddr>)>,
    /// What an [`Editor`] made. Providers change through that editor too, so `rebinds` is then empty.
    pub patch: Arc<Patch>,
}

impl StateChange {
    pub fn rebound(state: &Arc<State>, rebinds: Vec<(Slot, Arc<ProviderAddr>)>) -> Self {
        Self { state: Arc::clone(state), rebinds, patch: Arc::default() }
    }

    pub fn edited(editor: Editor) -> Result<Self, Conflict> {
        Ok(Self { state: Arc::clone(editor.state()), rebinds: Vec::new(), patch: Arc::new(editor.finish()?) })
    }

    pub fn is_empty(&self) -> bool {
        self.rebinds.is_empty() && self.patch.is_empty()
    }

    /// The state as it will be, read afresh from the new bytes. `None` if the change does not fit it.
    pub fn result(&self) -> Option<State> {
        let rebinds = self.state.rebinds(&self.rebinds)?;
        self.state.rewritten(&rebinds, &self.patch, self.state.serial)?.parsed().ok()
    }
}
