//! The copy that is made before a state is written.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;

use super::disk::{self, Syncs};
use super::journal::Journal;
use crate::load::WorkingTree;
use crate::model::{Checkout, Paths, Protection};
use crate::platform::PRIVATE;
use crate::state::State;

/// Names the backups of local states.
pub struct Backups<'j> {
    journal: &'j Journal,
    tree: WorkingTree,
}

impl<'j> Backups<'j> {
    pub fn new(journal: &'j Journal) -> Self {
        let home = &journal.home;
        let git = home.join(".git").exists().then(|| home.clone());
        Self { journal, tree: WorkingTree::new(&Paths { dir: home.clone(), git, ..Paths::default() }) }
    }

    /// Beside the state, unless git would store the copy there and keeps the state itself out of plain text.
    pub fn name_for(&self, state: &Path, turn: usize) -> PathBuf {
        let beside = free_name(state);
        let is_plain = |path: &Path| self.tree.protections(&[path]) == [Protection::None];
        if is_plain(&beside) && !is_plain(state) { kept_name(self.journal, state, "", turn) } else { beside }
    }
}

/// `STATE.UNIXTIME.backup`, as the engine names them, with the first time from now on that is free.
fn free_name(state: &Path) -> PathBuf {
    let mut time = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_secs());
    loop {
        let mut name = state.as_os_str().to_owned();
        name.push(format!(".{time}.backup"));
        if !disk::exists(name.as_ref()) {
            return name.into();
        }
        time += 1;
    }
}

/// Runs `work`, and meanwhile copies a large state to the disk. The copy has no name, since no journal lists it yet.
pub fn copy_during<T>(path: &Path, state: &State, work: impl FnOnce() -> T) -> (Option<File>, T) {
    let bytes = state.bytes();
    if bytes.len() < disk::LARGE_FILE_BYTES {
        return (None, work());
    }
    std::thread::scope(|scope| {
        let copying = scope.spawn(|| disk::create_unnamed(path.parent()?, bytes).ok());
        let result = work();
        (copying.join().ok().flatten(), result)
    })
}

/// Makes the backup at `path`, which is not synced yet. It is the `copy` from [`copy_during`], if that can be.
pub fn create(path: &Path, state: &State, copy: Option<&File>) -> Result<()> {
    disk::create_folder(path.parent().unwrap_or(path))?;
    if copy.is_some_and(|copy| disk::give_name(copy, path).is_ok()) {
        return Ok(());
    }
    disk::create(path, Some(PRIVATE), state.bytes())
}

/// A free name in `.tfmigrate/` for a copy of a state of `root`. `number` tells the copies of one run apart.
pub fn kept_name(journal: &Journal, root: &Path, workspace: &str, number: usize) -> PathBuf {
    let root = root.strip_prefix(&journal.home).unwrap_or(root);
    let words = root.iter().map(|part| part.to_string_lossy()).chain([workspace.into()]);
    let name = words.collect::<Vec<_>>().join("-").replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
    // The end says most, and a file's name has a limit.
    let name: String = name.chars().skip(name.chars().count().saturating_sub(50)).collect();
    let number = if number == 0 { String::new() } else { format!(".{number}") };
    free_name(&journal.backups_folder().join(format!("{name}{number}.tfstate")))
}

/// Copies a state of `root` into `.tfmigrate/`.
pub fn keep(journal: &Journal, root: &Path, state: &State) -> Result<PathBuf> {
    let path = kept_name(journal, root, &state.workspace, 0);
    write(&path, state.bytes()).map(|()| path)
}

/// Writes and syncs a copy in `.tfmigrate/`.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    disk::create_folder(folder)?;
    disk::create(path, Some(PRIVATE), bytes).inspect_err(|_| drop(disk::remove(path)))?;
    let mut syncs = Syncs::default();
    syncs.content(path);
    syncs.name(path);
    syncs.name(folder);
    syncs.run()
}
