//! From a change set to checked writes.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::failure::{Failure, listed, shown};
use super::journal::{Journal, Status};
use super::locks::Locks;
use super::record::{self, FileEntry, MoveEntry, Record, RemoteEntry, Revision, StateEntry};
use super::transaction::Transaction;
use super::{backup, check};
use crate::addr::Flavor;
use crate::platform;
use crate::rewrite::change::{ChangeSet, FileChange, StateChange};
use crate::state::{Origin, State};

#[derive(Debug, Default)]
pub struct Written {
    pub backups: Vec<PathBuf>,
}

/// Makes the changes, if all that they rely on is still as it was read. `home` holds `.tfmigrate/`.
///
/// Local changes land whole or not at all. Remote states are pushed after them.
pub fn write(home: &Path, changes: &ChangeSet) -> Result<Written, Failure> {
    if changes.is_empty() {
        return Ok(Written::default());
    }
    let journal = Journal::open(home)?;
    let earlier = journal.entries()?;
    if earlier.iter().any(|entry| entry.is_unfinished()) {
        return Err(Failure::NeedsPerson("another run was interrupted just now. Try again, to roll it back.".into()));
    }
    let transaction = prepare(changes)?;
    let record = transaction.run(&journal, journal.next(Status::Applying)?, Status::Applied)?;
    for entry in earlier.into_iter().filter(|entry| entry.status == Status::Reverted) {
        // One that stays costs an undo that does nothing.
        let _ = journal.remove(entry);
    }

    let mut backups: Vec<_> = record.states.into_iter().map(|state| state.backup).collect();
    for (pushed, remote) in record.remotes.iter().enumerate() {
        backups.extend(remote.push(&journal).map_err(|failure| {
            failure.followed_by(format!(
                "All local changes are made, and {pushed} of {} remote states are pushed. Run the same command to finish.",
                record.remotes.len()
            ))
        })?);
    }
    Ok(Written { backups })
}

fn prepare(changes: &ChangeSet) -> Result<Transaction, Failure> {
    let mut record = Record { files: changes.files.iter().map(file_entry).collect(), ..Record::default() };
    let mut local = Vec::new();
    for change in &changes.states {
        match &change.state.origin {
            Origin::Local(path) => local.push((path.as_path(), change)),
            Origin::Remote { root, encrypted } => record.remotes.push(remote_entry(root, *encrypted, change)?),
        }
    }
    // Pulling is slow, so it comes before the locks.
    let mut changed = Vec::new();
    for remote in &record.remotes {
        changed.extend((remote.pull()?.fingerprint() != remote.before).then(|| remote.describe()));
    }
    record.remotes.retain(|remote| !remote.rebinds.is_empty());

    let rebound: Vec<&Path> = local.iter().filter(|(_, change)| !change.rebinds.is_empty()).map(|it| it.0).collect();
    let moved = changes.moves.iter().filter(|moved| moved.is_state).map(|moved| moved.from.as_path());
    check::links(changes, &rebound)?;
    check::writable(changes.files.iter().map(|file| file.path.as_path()).chain(rebound.clone()).chain(moved.clone()))?;
    let locks = Locks::acquire(rebound.into_iter().chain(moved).chain(lockable(&local)))?;

    let mut states = Vec::new();
    for (path, change) in local {
        let (same, entry) = rayon::join(|| locks.holds(path, change.state.bytes()), || state_entry(path, change));
        changed.extend((!same?).then(|| shown(path)));
        if let Some(entry) = entry? {
            record.states.push(entry);
            states.push(Arc::clone(&change.state));
        }
    }
    for moved in &changes.moves {
        let is_described = record.states.iter().any(|state| state.path == moved.from);
        let bytes = if is_described { None } else { locks.read(&moved.from)? };
        let fingerprint = bytes.map(|bytes| record::fingerprint(&moved.from, bytes));
        record.moves.push(MoveEntry {
            from: moved.from.clone(),
            to: moved.to.clone(),
            is_state: moved.is_state,
            fingerprint,
        });
    }
    let paths = [check::changed_targets(&record)?, check::changed_inputs(changes)?].concat();
    changed.extend(paths.iter().map(|path| shown(path)));
    changed.sort();
    changed.dedup();
    if !changed.is_empty() {
        let changed = listed(changed);
        return Err(Failure::NeedsPerson(format!(
            "{changed} changed after the plan was made. Nothing was written: run the same command again."
        )));
    }
    Ok(Transaction { record, states, locks })
}

/// The states that are only relied on. A running engine may be about to change one, unless it is read-only.
fn lockable<'a>(local: &[(&'a Path, &StateChange)]) -> Vec<&'a Path> {
    let relied_on = local.iter().filter(|(_, change)| change.rebinds.is_empty()).map(|&(path, _)| path);
    relied_on.filter(|path| check::writable([*path].into_iter()).is_ok()).collect()
}

fn file_entry(change: &FileChange) -> FileEntry {
    let [before, after] = [&change.before, &change.after].map(|source| source.as_ref().map(|it| it.text.clone()));
    let mode = if after.is_none() { mode_of(&change.path) } else { None };
    FileEntry { path: change.path.clone(), before, after, mode }
}

pub(super) fn mode_of(path: &Path) -> Option<u32> {
    platform::mode(&fs::metadata(path).ok()?)
}

/// `None` if the state already has these addresses.
fn state_entry(path: &Path, change: &StateChange) -> Result<Option<StateEntry>> {
    let (state, rebinds) =
        (&change.state, change.state.rebinds(&change.rebinds).with_context(|| misfit(&change.state))?);
    if rebinds.is_empty() {
        return Ok(None);
    }
    let serial = state.serial + 1;
    let rewrite = state.rewrite(&rebinds, serial).with_context(|| misfit(state))?;
    let (before, fingerprint) = rayon::join(|| Revision::of(state), || rewrite.fingerprint());
    let (backup, after) = (backup::free_name(path), Revision { serial, fingerprint });
    Ok(Some(StateEntry { path: path.to_owned(), backup, before, after, rebinds, restores: None }))
}

fn remote_entry(root: &Path, encrypted: bool, change: &StateChange) -> Result<RemoteEntry> {
    let state = &change.state;
    let rebinds = state.rebinds(&change.rebinds).with_context(|| misfit(state))?;
    Ok(RemoteEntry {
        root: root.to_owned(),
        workspace: state.workspace.to_string(),
        encrypted,
        opentofu: encrypted || state.flavor() == Some(Flavor::OpenTofu),
        before: state.fingerprint(),
        after: state.rewrite(&rebinds, state.serial).with_context(|| misfit(state))?.fingerprint(),
        rebinds,
    })
}

fn misfit(state: &State) -> String {
    let (Origin::Local(path) | Origin::Remote { root: path, .. }) = &state.origin;
    format!("the plan's address changes do not fit workspace {} of {}", state.workspace, shown(path))
}
