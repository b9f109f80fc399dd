//! What the journal stores: enough to recognise, and to reverse, each write.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::disk;
use crate::state::{Origin, Rebind, State};

/// One apply, or one undo. In memory its paths are absolute.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Record {
    pub files: Vec<FileEntry>,
    pub states: Vec<StateEntry>,
    pub moves: Vec<MoveEntry>,
    pub remotes: Vec<RemoteEntry>,
    /// Folders that this creates, parents first.
    pub new_folders: Vec<PathBuf>,
    /// Folders that this removes if it leaves them empty, parents first.
    pub old_folders: Vec<PathBuf>,
}

/// Texts are as in `Source`. A missing one is a missing file.
#[derive(Clone, Serialize, Deserialize)]
pub struct FileEntry {
    pub path: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
    /// Of the file that is deleted, by this entry or by the one that it reverses.
    pub mode: Option<u32>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StateEntry {
    /// Before any move.
    pub path: PathBuf,
    pub backup: PathBuf,
    pub before: Revision,
    pub after: Revision,
    pub rebinds: Vec<Rebind>,
    /// In an undo: the serial that the restored content had.
    pub restores: Option<u64>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision {
    pub serial: u64,
    pub fingerprint: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct MoveEntry {
    pub from: PathBuf,
    pub to: PathBuf,
    pub is_state: bool,
    /// None if a [`StateEntry`] describes the content.
    pub fingerprint: Option<String>,
}

/// Holds nothing of the state but its addresses, since the backend may store it encrypted.
#[derive(Clone, Serialize, Deserialize)]
pub struct RemoteEntry {
    pub root: PathBuf,
    pub workspace: String,
    pub encrypted: bool,
    pub opentofu: bool,
    /// Fingerprints. The serial after a push is the engine's choice.
    pub before: String,
    pub after: String,
    pub rebinds: Vec<Rebind>,
}

/// An engine command that may have changed real objects.
#[derive(Serialize, Deserialize)]
pub struct EngineRun {
    pub root: PathBuf,
    pub what: String,
}

impl Revision {
    pub fn of(state: &State) -> Self {
        Self { serial: state.serial, fingerprint: state.fingerprint() }
    }
}

impl Record {
    /// The local files that this changes.
    pub fn targets(&self) -> impl Iterator<Item = &Path> {
        let files = self.files.iter().map(|file| &file.path).chain(self.states.iter().map(|state| &state.path));
        files.chain(self.moves.iter().flat_map(|moved| [&moved.from, &moved.to])).map(PathBuf::as_path)
    }

    pub fn touches(&self, within: &Path) -> bool {
        let roots = self.remotes.iter().map(|remote| remote.root.as_path());
        self.targets().chain(roots).any(|path| path.starts_with(within))
    }

    /// Where the file at `path` ends up.
    pub fn destination<'a>(&'a self, path: &'a Path) -> &'a Path {
        self.moves.iter().find(|moved| moved.from == path).map_or(path, |moved| &moved.to)
    }

    /// Fills in `new_folders` from what exists now.
    pub fn note_new_folders(&mut self) {
        let created = self.files.iter().filter(|file| file.before.is_none()).map(|file| &file.path);
        let arriving = created.chain(self.moves.iter().map(|moved| &moved.to));
        let missing = arriving.flat_map(|path| path.ancestors().skip(1).take_while(|folder| !disk::exists(folder)));
        self.new_folders = missing.collect::<BTreeSet<_>>().into_iter().map(Path::to_owned).collect();
    }

    pub fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        (self.files.iter_mut().map(|file| &mut file.path))
            .chain(self.states.iter_mut().flat_map(|state| [&mut state.path, &mut state.backup]))
            .chain(self.moves.iter_mut().flat_map(|moved| [&mut moved.from, &mut moved.to]))
            .chain(self.remotes.iter_mut().map(|remote| &mut remote.root))
            .chain(&mut self.new_folders)
            .chain(&mut self.old_folders)
    }
}

/// `None` for what is not a state that can be read.
pub fn parse_state(path: &Path, bytes: Vec<u8>) -> Option<State> {
    State::parse(Origin::Local(path.to_owned()), "".into(), bytes).ok()
}

/// Of a file that moves. A state's leaves out the serial, which later applies and their undoing raise.
pub fn fingerprint(path: &Path, bytes: Vec<u8>) -> String {
    let whole = blake3::hash(&bytes);
    parse_state(path, bytes).map_or_else(|| whole.to_string(), |state| state.fingerprint())
}
