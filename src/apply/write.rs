//! From a change set to checked writes.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::failure::{Failure, listed, shown};
use super::journal::{Journal, Status};
use super::locks::Locks;
use super::record::{self, FileEntry, Life, MoveEntry, PushEntry, Record, RemoteEntry, Revision, StateEntry};
use super::transaction::Transaction;
use super::{backup, check, disk};
use crate::backend::Connections;
use crate::platform;
use crate::rewrite::change::{ChangeSet, FileChange, StateChange};
use crate::state::{Origin, Remote, State};

#[derive(Debug, Default)]
pub struct Written {
    pub backups: Vec<PathBuf>,
}

/// Makes the changes, if all that they rely on is still as it was read. `home` holds `.tfmigrate/`.
///
/// Local changes land whole or not at all. Remote states are pushed after them.
pub fn write(home: &Path, changes: &ChangeSet) -> Result<Written, Failure> {
    write_for(None, home, changes)
}

/// `command` is what `undo` will say that it reverses.
pub fn write_for(command: Option<String>, home: &Path, changes: &ChangeSet) -> Result<Written, Failure> {
    if changes.is_empty() {
        return Ok(Written::default());
    }
    let journal = Journal::open(home)?;
    let earlier = journal.entries()?;
    if earlier.iter().any(|entry| entry.is_unfinished()) {
        return Err(Failure::NeedsPerson("another run was interrupted just now. Try again, to roll it back.".into()));
    }
    let connections = Connections::default();
    let mut transaction = prepare(&with_moved_edits_apart(changes), &journal, &connections)?;
    transaction.record.command = command;
    transaction.record.old_folders = folders_left(changes);
    let record = transaction.run(&journal, journal.next(Status::Applying)?, Status::Applied, &connections)?;
    for entry in earlier.into_iter().filter(|entry| entry.status == Status::Reverted) {
        // One that stays costs an undo that does nothing.
        let _ = journal.remove(entry);
    }

    let mut backups: Vec<_> =
        record.states.into_iter().filter(|it| it.life == Life::Kept).map(|it| it.backup).collect();
    backups.extend(record.pushes.into_iter().filter(|push| !push.backend.encrypted).map(|push| push.kept));
    for (pushed, remote) in record.remotes.iter().enumerate() {
        backups.extend(remote.push(&journal, &connections).map_err(|failure| {
            failure.followed_by(format!(
                "All local changes are made, and {pushed} of {} remote states are pushed. Run the same command to finish.",
                record.remotes.len()
            ))
        })?);
    }
    Ok(Written { backups })
}

/// A file that is both edited and moved is deleted and created, so that no write depends on the order of the two.
fn with_moved_edits_apart(changes: &ChangeSet) -> Cow<'_, ChangeSet> {
    if changes.moves.is_empty() {
        return Cow::Borrowed(changes);
    }
    let mut apart = changes.clone();
    let destinations: BTreeMap<&PathBuf, &PathBuf> =
        changes.moves.iter().map(|moved| (&moved.from, &moved.to)).collect();
    for (position, file) in changes.files.iter().enumerate() {
        let Some(&to) = destinations.get(&file.path) else { continue };
        apart.moves.retain(|moved| moved.from != file.path);
        apart.modes.extend(mode_of(&file.path).map(|mode| (to.clone(), mode)));
        let after = apart.files[position].after.take();
        apart.files.push(FileChange { path: to.clone(), before: None, after });
    }
    Cow::Owned(apart)
}

/// The folders that files leave, parents first. Those that are then empty go.
fn folders_left(changes: &ChangeSet) -> Vec<PathBuf> {
    let mut folders = BTreeSet::new();
    for moved in &changes.moves {
        folders.extend(moved.from.ancestors().skip(1).take_while(|folder| !moved.to.starts_with(folder)));
    }
    folders.into_iter().map(Path::to_owned).collect()
}

fn prepare(changes: &ChangeSet, journal: &Journal, connections: &Connections) -> Result<Transaction, Failure> {
    let files = changes.files.iter().map(|file| file_entry(file, changes)).collect();
    let mut record = Record { files, ..Record::default() };
    let mut local = Vec::new();
    let mut pushes = Vec::new();
    // Pulling is slow, so it comes before the locks.
    let mut changed = Vec::new();
    for (turn, change) in in_order(&changes.states)?.into_iter().enumerate() {
        match &change.state.origin {
            Origin::Local(path) => local.push((path.as_path(), change, turn)),
            Origin::Remote(remote) if change.patch.is_empty() => record.remotes.push(remote_entry(remote, change)?),
            Origin::Remote(remote) => {
                let (entry, bytes) = push_entry(journal, remote, change, turn)?;
                let now = entry.pull(connections)?;
                if (now.serial, now.fingerprint()) != (change.state.serial, change.state.fingerprint()) {
                    changed.push(entry.describe());
                }
                record.pushes.push(entry);
                pushes.push((Arc::clone(&change.state), bytes));
            }
        }
    }
    for remote in &record.remotes {
        changed.extend((remote.pull(connections)?.fingerprint() != remote.before).then(|| remote.describe()));
    }
    record.remotes.retain(|remote| !remote.rebinds.is_empty());

    let rebound: Vec<&Path> = local.iter().filter(|(_, change, _)| !change.is_empty()).map(|it| it.0).collect();
    let moved = changes.moves.iter().filter(|moved| moved.is_state).map(|moved| moved.from.as_path());
    check::links(changes, &rebound)?;
    check::writable(changes.files.iter().map(|file| file.path.as_path()).chain(rebound.clone()).chain(moved.clone()))?;
    let locks = Locks::acquire(journal, rebound.into_iter().chain(moved).chain(lockable(&local)))?;

    let mut states = Vec::new();
    let mut copies = BTreeMap::new();
    let backups = backup::Backups::new(journal);
    for (path, change, turn) in local {
        let backup = if change.is_empty() { PathBuf::new() } else { backups.name_for(path, turn) };
        let examine =
            || rayon::join(|| locks.holds(path, change.state.bytes()), || state_entry(path, change, &backup, turn));
        let (copy, (same, entry)) =
            if change.is_empty() { (None, examine()) } else { backup::copy_during(path, &change.state, examine) };
        copies.extend(copy.map(|copy| (path.to_owned(), copy)));
        let is_still_absent = change.state.is_absent() && !disk::exists(path);
        changed.extend((!same? && !is_still_absent).then(|| shown(path)));
        if let Some(entry) = entry? {
            record.states.push(entry);
            states.push(Arc::clone(&change.state));
        }
    }
    for moved in &changes.moves {
        let is_described = record.states.iter().any(|state| state.path == moved.from);
        let is_file = moved.from.symlink_metadata().is_ok_and(|metadata| metadata.is_file());
        let bytes = if is_described || !is_file { None } else { locks.read(&moved.from)? };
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
    Ok(Transaction { record, states, pushes, copies, locks })
}

/// The states that are only relied on. A running engine may be about to change one, unless it is read-only.
fn lockable<'a>(local: &[(&'a Path, &StateChange, usize)]) -> Vec<&'a Path> {
    let relied_on = local.iter().filter(|(_, change, _)| change.is_empty()).map(|&(path, ..)| path);
    relied_on.filter(|path| check::writable([*path].into_iter()).is_ok()).collect()
}

fn file_entry(change: &FileChange, changes: &ChangeSet) -> FileEntry {
    let [before, after] = [&change.before, &change.after].map(|source| source.as_ref().map(|it| it.text.clone()));
    let mode = if after.is_none() { mode_of(&change.path) } else { changes.mode_for(change) };
    FileEntry { path: change.path.clone(), before, after, mode }
}

pub(super) fn mode_of(path: &Path) -> Option<u32> {
    platform::mode(&fs::metadata(path).ok()?)
}

/// `None` if the state already has these addresses.
fn state_entry(path: &Path, change: &StateChange, backup: &Path, turn: usize) -> Result<Option<StateEntry>> {
    let (state, rebinds) =
        (&change.state, change.state.rebinds(&change.rebinds).with_context(|| misfit(&change.state))?);
    if rebinds.is_empty() && change.patch.is_empty() {
        return Ok(None);
    }
    let serial = state.serial + 1;
    let rewrite = state.rewritten(&rebinds, &change.patch, serial).with_context(|| misfit(state))?;
    let (before, fingerprint) = rayon::join(|| Revision::of(state), || rewrite.fingerprint());
    let (backup, after) = (backup.to_owned(), Revision { serial, fingerprint });
    let life = if state.is_absent() { Life::Created } else { Life::Kept };
    let patch = (*change.patch).clone();
    Ok(Some(StateEntry { path: path.to_owned(), backup, before, after, rebinds, restores: None, patch, life, turn }))
}

/// Also gives what to push.
fn push_entry(journal: &Journal, remote: &Remote, change: &StateChange, turn: usize) -> Result<(PushEntry, Vec<u8>)> {
    let state = &change.state;
    let rebinds = state.rebinds(&change.rebinds).with_context(|| misfit(state))?;
    let after =
        state.rewritten(&rebinds, &change.patch, state.serial_for_push()).with_context(|| misfit(state))?.parsed()?;
    let had = state.addresses();
    let has = after.addresses();
    let entry = PushEntry {
        backend: remote.clone(),
        workspace: state.workspace.to_string(),
        before: state.digest(),
        after: after.digest(),
        gone: had.difference(&has).map(ToString::to_string).collect(),
        came: has.difference(&had).map(ToString::to_string).collect(),
        kept: backup::kept_name(journal, &remote.dir, &state.workspace, turn),
        turn,
    };
    Ok((entry, after.bytes().to_vec()))
}

/// Each state comes before those that it takes objects from, so that no crash leaves an object in neither.
pub fn in_order(changes: &[StateChange]) -> Result<Vec<&StateChange>> {
    let (mut waiting, others): (Vec<_>, Vec<_>) = changes.iter().partition(|it| !it.patch.sources.is_empty());
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let gives = |change: &StateChange| waiting.iter().any(|other| other.patch.sources.contains(&change.state.id()));
        let next = waiting.iter().position(|change| !gives(change));
        ordered.push(waiting.remove(next.context("objects would move both ways between two states at once")?));
    }
    ordered.extend(others);
    Ok(ordered)
}

fn remote_entry(remote: &Remote, change: &StateChange) -> Result<RemoteEntry> {
    let state = &change.state;
    let rebinds = state.rebinds(&change.rebinds).with_context(|| misfit(state))?;
    Ok(RemoteEntry {
        backend: remote.clone(),
        workspace: state.workspace.to_string(),
        before: state.fingerprint(),
        after: state.rewrite(&rebinds, state.serial).with_context(|| misfit(state))?.fingerprint(),
        rebinds,
    })
}

fn misfit(state: &State) -> String {
    let path = state.origin.path();
    format!("the plan's address changes do not fit workspace {} of {}", state.workspace, shown(path))
}
