//! Taking an unfinished transaction back to where it began. It can itself be interrupted, and run again.

use std::path::Path;

use anyhow::Result;

use super::failure::{Failure, listed, shown};
use super::journal::{Entry, Journal, Status};
use super::locks::Locks;
use super::push::Progress;
use super::record::{self, FileEntry, Life, MoveEntry, Record, Revision, StateEntry, Turn};
use super::{disk, transaction};
use crate::backend::Connections;
use crate::source::encode;
use crate::state::{Origin, Rebind, State};

enum Found<T> {
    Untouched,
    /// Wholly or partly written by the transaction.
    Ours(T),
    Foreign,
}

/// Rolls back what a dead process left unfinished, and says what that was.
pub fn recover(journal: &Journal) -> Result<Option<String>, Failure> {
    let mut reports = Vec::new();
    for entry in journal.entries()?.into_iter().rev().filter(|entry| entry.is_unfinished()) {
        let record = journal.load(entry)?;
        let moved = record.moves.iter().filter(|moved| moved.is_state).flat_map(|moved| [&moved.from, &moved.to]);
        let states = record.states.iter().map(|state| &state.path).chain(moved);
        let mut locks = Locks::acquire(journal, states.map(|path| path.as_path()))?;
        let command = if entry.status == Status::Applying { "apply" } else { "undo" };
        let connections = Connections::default();
        mend_files(&record, &mut locks, &connections).map_err(|failure| explain(failure, command, journal, entry))?;
        forestall(&record, &connections).map_err(|failure| {
            failure.followed_by(format!("An interrupted {command} is still to be rolled back. Run this again."))
        })?;
        roll_back(&record, &mut locks, &connections).map_err(|failure| explain(failure, command, journal, entry))?;
        match entry.status {
            Status::Applying => journal.mark(entry, Status::Reverted)?,
            _ => journal.remove(entry)?,
        }
        let files = listed(record.targets().filter(|path| path.exists()).map(shown));
        let restored = if files.is_empty() { "It was rolled back".to_owned() } else { format!("Restored {files}") };
        reports
            .push(format!("An earlier {command} was interrupted. {restored}: all is as it was before that {command}."));
    }
    Ok((!reports.is_empty()).then(|| reports.join("\n")))
}

/// The engine reaches no state through files that are half written, so those go back before any state is pulled.
fn mend_files(record: &Record, locks: &mut Locks, connections: &Connections) -> Result<(), Failure> {
    if record.pushes.is_empty() {
        return Ok(());
    }
    for file in &record.files {
        if disk::read(&file.path)?.as_deref() != file.after.as_deref().map(encode).as_deref() {
            return roll_back(&Record { files: record.files.clone(), ..Record::default() }, locks, connections);
        }
    }
    Ok(())
}

/// Only the first push that has not landed can have begun. If it landed after the rollback, it would lose objects.
fn forestall(record: &Record, connections: &Connections) -> Result<(), Failure> {
    for turn in record.turns() {
        if let Turn::Push(index) = turn
            && record.pushes[index].forestall(connections)?
        {
            break;
        }
    }
    Ok(())
}

fn explain(failure: Failure, command: &str, journal: &Journal, entry: Entry) -> Failure {
    match failure {
        Failure::NeedsPerson(problem) => Failure::NeedsPerson(format!(
            "an earlier {command} was interrupted, and {problem}\nNothing was restored. Compare the files with version \
             control and each state with its .backup, put them right, and then delete {}, which lists them all.",
            shown(&journal.path(entry))
        )),
        Failure::Error(error) => error.context(format!("cannot roll back an interrupted {command}")).into(),
    }
}

/// Writes nothing unless every file holds the record's before, its after, or a torn write between them.
pub fn roll_back(record: &Record, locks: &mut Locks, connections: &Connections) -> Result<(), Failure> {
    let mut foreign = Vec::new();
    let mut files = Vec::new();
    let mut moves = Vec::new();
    let mut states = Vec::new();
    for file in &record.files {
        match inspect_file(file)? {
            Found::Untouched => {}
            Found::Ours(()) => files.push(file),
            Found::Foreign => foreign.push(file.path.as_path()),
        }
    }
    for moved in &record.moves {
        match inspect_move(moved, locks)? {
            Found::Untouched => {}
            Found::Ours(()) => moves.push(moved),
            Found::Foreign => foreign.push(&moved.to),
        }
    }
    for state in &record.states {
        let path = moves.iter().find(|moved| moved.from == state.path).map_or(&state.path, |moved| &moved.to);
        match inspect_state(state, path, locks)? {
            Found::Untouched => states.push(None),
            Found::Ours(before) => states.push(Some((path, before))),
            Found::Foreign => foreign.push(path),
        }
    }
    if !foreign.is_empty() {
        let foreign = listed(foreign.into_iter().map(shown));
        return Err(Failure::NeedsPerson(format!("something else has written {foreign} since.")));
    }

    let pushes = inspect_pushes(record, locks, connections)?;

    // The disk may be full, so states go first, and then all that frees space. A backup goes once its state is synced.
    // A push needs the files whole.
    let goes_first = |file: &&FileEntry| file.before.is_none() && record.pushes.is_empty();
    let (created, replaced): (Vec<_>, Vec<_>) = files.into_iter().partition(goes_first);
    for file in created {
        disk::remove(&file.path)?;
    }
    // In reverse, so that a state has its objects back before the one that gained them lets go.
    for turn in record.turns().into_iter().rev() {
        match turn {
            Turn::State(index) => {
                if let Some((path, before)) = &states[index] {
                    restore_state(record.states[index].life, path, before, locks)?;
                }
            }
            Turn::Push(index) => {
                if let Some((pulled, before)) = &pushes[index] {
                    let entry = &record.pushes[index];
                    entry.reversed(&entry.kept).push(connections, pulled, before)?;
                }
            }
        }
    }
    transaction::sync(&Record::default(), locks)?;
    for state in &record.states {
        disk::remove(&state.backup)?;
    }
    for moved in moves {
        if let Some(folder) = moved.from.parent() {
            disk::create_folder(folder)?;
        }
        locks.rename(&moved.to, &moved.from)?;
    }
    for file in replaced {
        transaction::put(file, file.before.as_deref())?;
    }
    transaction::sync(record, locks)?;
    Ok(disk::remove_empty_folders(&record.new_folders)?)
}

fn restore_state(life: Life, path: &Path, before: &[u8], locks: &mut Locks) -> Result<(), Failure> {
    match life {
        Life::Created => locks.remove(path)?,
        Life::Kept => locks.overwrite(path, &[before])?,
        Life::Deleted => {
            locks.create(path)?;
            locks.overwrite(path, &[before])?;
        }
    }
    Ok(locks.sync_one(path)?)
}

/// A state as it was pulled, and what to push over it.
type Replacement = (State, Vec<u8>);

/// For each push that has landed, what takes it back.
fn inspect_pushes(
    record: &Record,
    locks: &Locks,
    connections: &Connections,
) -> Result<Vec<Option<Replacement>>, Failure> {
    if record.pushes.is_empty() {
        return Ok(Vec::new());
    }
    let pulled: Vec<State> = record.pushes.iter().map(|push| push.pull(connections)).collect::<Result<_>>()?;
    let mut local = Vec::new();
    for state in &record.states {
        local.extend(locks.read(&state.path)?.and_then(|bytes| record::parse_state(&state.path, bytes)));
    }
    let donors: Vec<&State> = pulled.iter().chain(&local).collect();
    let mut restored = Vec::new();
    for (push, found) in record.pushes.iter().zip(&pulled) {
        restored.push(match push.progress(found) {
            Progress::Pending => None,
            Progress::Landed => Some(push.restored(found, &donors)?),
            Progress::Overwritten => {
                let objects = listed(push.came.iter().chain(&push.gone).cloned());
                return Err(Failure::NeedsPerson(format!(
                    "something else has written {} since its objects moved ({objects}). See with `state list` that \
                     each is in one state only, and take it out of the other with `state rm`.",
                    push.describe()
                )));
            }
        });
    }
    Ok(pulled.into_iter().zip(restored).map(|(state, bytes)| Some((state, bytes?))).collect())
}

fn inspect_file(file: &FileEntry) -> Result<Found<()>> {
    let [before, after] = [&file.before, &file.after].map(|text| text.as_deref().map(encode));
    Ok(match disk::read(&file.path)? {
        found if found.as_deref() == before.as_deref() => Found::Untouched,
        None if after.is_none() => Found::Ours(()),
        Some(found) if is_between(&found, &before.unwrap_or_default(), &after.unwrap_or_default()) => Found::Ours(()),
        _ => Found::Foreign,
    })
}

fn inspect_move(moved: &MoveEntry, locks: &Locks) -> Result<Found<()>> {
    Ok(match (disk::exists(&moved.from), disk::exists(&moved.to), &moved.fingerprint) {
        (true, false, _) => Found::Untouched,
        (false, true, None) => Found::Ours(()),
        (false, true, Some(expected)) => {
            let found = locks.read(&moved.to)?.map(|bytes| record::fingerprint(&moved.to, bytes));
            if found.as_ref() == Some(expected) { Found::Ours(()) } else { Found::Foreign }
        }
        _ => Found::Foreign,
    })
}

/// A state that is ours comes with the bytes to put back.
fn inspect_state(entry: &StateEntry, path: &Path, locks: &Locks) -> Result<Found<Vec<u8>>> {
    let found = match (locks.read(path)?, entry.life) {
        (Some(found), _) => found,
        (None, Life::Kept) => return Ok(Found::Foreign),
        (None, Life::Created) => return Ok(Found::Untouched),
        (None, Life::Deleted) => Vec::new(),
    };
    if entry.life == Life::Created {
        let absent = State::absent(Origin::Local(path.to_owned()), "".into());
        let after = absent.patched(&entry.patch, entry.after.serial).map(|after| after.pieces().concat());
        let is_ours = is_between(&found, &[], &after.unwrap_or_default());
        return Ok(if is_ours { Found::Ours(Vec::new()) } else { Found::Foreign });
    }
    if let Some(state) = record::parse_state(path, found) {
        let revision = Revision::of(&state);
        if revision == entry.before {
            return Ok(Found::Untouched);
        }
        if revision == entry.after && entry.life == Life::Kept {
            let reversed: Vec<_> = entry.rebinds.iter().map(Rebind::reversed).collect();
            let patch = entry.patch.reversed();
            let before = state.rewritten(&reversed, &patch, entry.before.serial);
            return Ok(before.map_or(Found::Foreign, |before| Found::Ours(before.pieces().concat())));
        }
    }
    let backup = disk::read(&entry.backup)?.and_then(|bytes| record::parse_state(path, bytes));
    let Some(before) = backup.filter(|backup| Revision::of(backup) == entry.before) else { return Ok(Found::Foreign) };
    let after = match (entry.life, before.rewritten(&entry.rebinds, &entry.patch, entry.after.serial)) {
        (Life::Deleted, _) => Vec::new(),
        (_, Some(after)) => after.pieces().concat(),
        (_, None) => return Ok(Found::Foreign),
    };
    let is_torn = is_between(&locks.read(path)?.unwrap_or_default(), before.bytes(), &after);
    Ok(if is_torn { Found::Ours(before.bytes().to_vec()) } else { Found::Foreign })
}

/// Whether writes of `before` and `after` over each other can have left `found`. After a power failure their blocks
/// can be in any mix, and one that never reached the disk reads as zeros.
fn is_between(found: &[u8], before: &[u8], after: &[u8]) -> bool {
    let is_ours = |(at, byte): (usize, &u8)| *byte == 0 || before.get(at) == Some(byte) || after.get(at) == Some(byte);
    (before.len().min(after.len())..=before.len().max(after.len())).contains(&found.len())
        && found.iter().enumerate().all(is_ours)
}
