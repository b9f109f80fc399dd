//! What the journal stores: enough to recognise, and to reverse, each write.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::disk;
use crate::state::{Origin, Patch, Rebind, Remote, State};

/// One apply, or one undo. In memory its paths are absolute.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Record {
    /// The command that made an apply, without the values that may be secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    pub files: Vec<FileEntry>,
    pub states: Vec<StateEntry>,
    pub moves: Vec<MoveEntry>,
    pub remotes: Vec<RemoteEntry>,
    #[serde(default)]
    pub pushes: Vec<PushEntry>,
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
    /// Of a file that is deleted, or that is created with another mode than the usual one.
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
    #[serde(default)]
    pub patch: Patch,
    #[serde(default)]
    pub life: Life,
    /// Its turn among the record's states and pushes.
    #[serde(default)]
    pub turn: usize,
}

/// What becomes of a state's file.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Life {
    #[default]
    Kept,
    Created,
    Deleted,
}

/// A remote state whose objects move. Unlike a [`RemoteEntry`], it lands with the rest or is rolled back.
#[derive(Clone, Serialize, Deserialize)]
pub struct PushEntry {
    #[serde(flatten)]
    pub backend: Remote,
    pub workspace: String,
    /// Digests.
    pub before: String,
    pub after: String,
    /// The instances that it loses and gains.
    pub gone: Vec<String>,
    pub came: Vec<String>,
    /// A copy of the state as it was. That of an encrypted one is redacted.
    pub kept: PathBuf,
    pub turn: usize,
}

/// One of the writes whose order matters.
#[derive(Clone, Copy)]
pub enum Turn {
    State(usize),
    Push(usize),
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
    #[serde(flatten)]
    pub backend: Remote,
    pub workspace: String,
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
        let backends = self.remotes.iter().map(|it| &it.backend).chain(self.pushes.iter().map(|it| &it.backend));
        let roots = backends.map(|backend| backend.dir.as_path());
        self.targets().chain(roots).any(|path| path.starts_with(within))
    }

    /// The states and the pushes in the order of writing. One that gains objects comes before the one that loses them.
    pub fn turns(&self) -> Vec<Turn> {
        let states = self.states.iter().enumerate().map(|(index, state)| (state.turn, Turn::State(index)));
        let pushes = self.pushes.iter().enumerate().map(|(index, push)| (push.turn, Turn::Push(index)));
        let mut turns: Vec<_> = states.chain(pushes).collect();
        turns.sort_by_key(|(turn, _)| *turn);
        turns.into_iter().map(|(_, turn)| turn).collect()
    }

    /// Whether a state must be on the disk before the next one is touched.
    pub fn moves_objects(&self) -> bool {
        !self.pushes.is_empty() || self.states.iter().any(|state| !state.patch.is_empty())
    }

    /// Where the file at `path` ends up.
    pub fn destination<'a>(&'a self, path: &'a Path) -> &'a Path {
        self.moves.iter().find(|moved| moved.from == path).map_or(path, |moved| &moved.to)
    }

    /// Fills in `new_folders` from what exists now.
    pub fn note_new_folders(&mut self) {
        let created = self.files.iter().filter(|file| file.before.is_none()).map(|file| &file.path);
        let states = self.states.iter().filter(|state| state.life == Life::Created).map(|state| &state.path);
        let arriving = created.chain(states).chain(self.moves.iter().map(|moved| &moved.to));
        let missing = arriving.flat_map(|path| path.ancestors().skip(1).take_while(|folder| !disk::exists(folder)));
        self.new_folders = missing.collect::<BTreeSet<_>>().into_iter().map(Path::to_owned).collect();
    }

    pub fn remotes_mut(&mut self) -> impl Iterator<Item = &mut Remote> {
        let pushes = self.pushes.iter_mut().map(|push| &mut push.backend);
        self.remotes.iter_mut().map(|remote| &mut remote.backend).chain(pushes)
    }

    pub fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        (self.files.iter_mut().map(|file| &mut file.path))
            .chain(self.states.iter_mut().flat_map(|state| [&mut state.path, &mut state.backup]))
            .chain(self.moves.iter_mut().flat_map(|moved| [&mut moved.from, &mut moved.to]))
            .chain(self.remotes.iter_mut().map(|remote| &mut remote.backend.dir))
            .chain(self.pushes.iter_mut().flat_map(|push| [&mut push.backend.dir, &mut push.kept]))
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
