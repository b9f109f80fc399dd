//! The locks on all the local states that one transaction touches.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::disk::{self, Syncs};
use super::failure::{Failure, shown};
use super::journal::Journal;
use super::lock_list;
use crate::backend::{LockError, StateLock};
use crate::diagnostic::count;

/// Open files besides the states: the journal, pipes to the engine, and those that are synced together.
const SPARE_DESCRIPTORS: usize = 32;

/// Each state stays open for as long as it is locked.
#[derive(Clone, Copy, Debug)]
pub struct TooManyStates {
    states: usize,
    limit: usize,
}

impl TooManyStates {
    /// How many can be locked at once.
    pub fn most(self) -> usize {
        self.limit.saturating_sub(SPARE_DESCRIPTORS)
    }
}

impl fmt::Display for TooManyStates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "locking {} at once takes {} open files, and the hard limit (`ulimit -Hn`) is {}. Nothing was written.\n\
             Raise that limit, and run this again.",
            count(self.states, "state"),
            self.states + SPARE_DESCRIPTORS,
            self.limit
        )
    }
}

fn require_descriptors(states: usize) -> Result<()> {
    let limit = rlimit::increase_nofile_limit(u64::MAX).context("cannot raise the limit on open files")?;
    let limit = usize::try_from(limit).unwrap_or(usize::MAX);
    ensure!(limit >= states + SPARE_DESCRIPTORS, TooManyStates { states, limit });
    Ok(())
}

/// By where each state is now.
#[derive(Default)]
pub struct Locks(BTreeMap<PathBuf, StateLock>);

impl Locks {
    /// Locks those of `states` that exist. A missing one shows when it is read.
    pub fn acquire<'a>(journal: &Journal, states: impl IntoIterator<Item = &'a Path>) -> Result<Self, Failure> {
        let states: BTreeSet<&Path> = states.into_iter().collect();
        lock_list::write(&journal.folder(), states.iter().copied());
        Self::take(states)
    }

    fn take(states: BTreeSet<&Path>) -> Result<Self, Failure> {
        require_descriptors(states.len())?;
        let mut locks = Self::default();
        for path in states {
            if !path.exists() {
                continue;
            }
            let lock = StateLock::acquire(path).map_err(|error| match error {
                LockError::Held(holder) => Failure::NeedsPerson(format!(
                    "{} is locked by {holder}. Nothing was written: try again when that run has ended.",
                    shown(path)
                )),
                LockError::Io(error) => {
                    anyhow::Error::new(error).context(format!("cannot lock {}", shown(path))).into()
                }
            })?;
            locks.0.insert(path.to_owned(), lock);
        }
        Ok(locks)
    }

    /// Creates an empty state, unless there is one, and locks it. An engine may have written it in between.
    pub fn create(&mut self, path: &Path) -> Result<(), Failure> {
        if !disk::exists(path) {
            path.parent().map_or(Ok(()), disk::create_folder)?;
            disk::create(path, Some(crate::platform::PRIVATE), b"")?;
        }
        if !self.0.contains_key(path) {
            self.0.append(&mut Self::take([path].into())?.0);
        }
        Ok(())
    }

    /// Deletes a state, and lets go of its lock.
    pub fn remove(&mut self, path: &Path) -> Result<()> {
        disk::remove(path)?;
        self.0.remove(path);
        Ok(())
    }

    /// Makes one state, or its absence, survive a power failure.
    pub fn sync_one(&self, path: &Path) -> Result<()> {
        let mut syncs = Syncs::default();
        syncs.name(path);
        if let Some(lock) = self.0.get(path) {
            syncs.open_file(path, lock.file());
        }
        syncs.run()
    }

    /// Reads any file, through its lock if it has one.
    pub fn read(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        match self.0.get(path) {
            Some(lock) => lock.read().map(Some).with_context(|| format!("cannot read {}", shown(path))),
            None => disk::read(path),
        }
    }

    pub fn holds(&self, path: &Path, expected: &[u8]) -> Result<bool> {
        match self.0.get(path) {
            Some(lock) => lock.holds(expected).with_context(|| format!("cannot read {}", shown(path))),
            None => Ok(disk::read(path)?.is_some_and(|bytes| bytes == expected)),
        }
    }

    pub fn overwrite(&self, path: &Path, pieces: &[&[u8]]) -> Result<()> {
        let lock = self.0.get(path).with_context(|| format!("{} is not locked", shown(path)))?;
        disk::overwrite(lock.file(), path, pieces)
    }

    /// Moves any file. A lock goes with it.
    pub fn rename(&mut self, from: &Path, to: &Path) -> Result<()> {
        if let Some(lock) = self.0.get_mut(from) {
            lock.remove_info();
        }
        disk::rename(from, to)?;
        if let Some(lock) = self.0.remove(from) {
            self.0.insert(to.to_owned(), lock);
        }
        Ok(())
    }

    pub fn sync<'a>(&'a self, syncs: &mut Syncs<'a>) {
        self.0.iter().for_each(|(path, lock)| syncs.open_file(path, lock.file()));
    }
}
