//! Reversing an apply, as a transaction of its own.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};

use super::failure::{Failure, listed, shown};
use super::journal::{Entry, FOLDER, Journal, Status};
use super::locks::Locks;
use super::record::{self, FileEntry, Life, MoveEntry, PushEntry, Record, Revision, StateEntry};
use super::transaction::Transaction;
use super::write::mode_of;
use super::{absorbed, backup, check, disk, homes, lock_list, rollback};
use crate::backend::{Connections, is_encrypted_by_environment};
use crate::diagnostic::shell_word;
use crate::plan::Options;
use crate::source::decode;
use crate::state::{Rebind, State};

#[derive(Debug, Default)]
pub struct Undone {
    /// The command that is reversed. An older journal does not have it.
    pub command: Option<String>,
    pub files: Vec<(Change, PathBuf)>,
    /// Each state that got its addresses back, named for the user.
    pub states: Vec<String>,
    pub notes: Vec<String>,
}

/// What an undo does to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Restored,
    Deleted,
}

/// Reverses the whole of the last apply that touched something under `within`.
pub fn undo(within: &Path, options: &Options) -> Result<Undone, Failure> {
    reverse(within, options, false)
}

/// What [`undo`] would do. It makes the same checks, and changes nothing.
pub fn preview_undo(within: &Path, options: &Options) -> Result<Undone, Failure> {
    reverse(within, options, true)
}

fn reverse(within: &Path, options: &Options, is_dry_run: bool) -> Result<Undone, Failure> {
    let within = dunce::canonicalize(within).with_context(|| format!("cannot open {}", shown(within)))?;
    let nothing = || Failure::Error(anyhow!("nothing to undo: no apply is on record for {}", within.display()));
    let Some(home) = latest_home(&within)? else {
        // A run can be killed before its first entry is written.
        for above in within.ancestors().filter(|above| !is_dry_run && lock_list::exists(&above.join(FOLDER))) {
            super::recover(above, &options.engine_variables)?;
        }
        return Err(nothing());
    };
    let mut journal = Journal::open(&home)?;
    journal.asked = Some(within.clone());
    journal.variables.clone_from(&options.engine_variables);
    if is_dry_run && journal.entries()?.iter().any(|entry| entry.is_unfinished()) {
        let note = "A run was interrupted. `tfmigrate undo` would first roll that back.".to_owned();
        return Ok(Undone { notes: vec![note], ..Undone::default() });
    }
    let mut notes: Vec<String> = rollback::recover(&journal)?.into_iter().collect();
    let entries = journal.entries()?;
    let Some(entry) = last_apply(&journal.home, &entries, &within)? else {
        notes.extend(engine_runs(&journal, &entries, &within)?);
        if last_apply(&journal.home, &entries, &journal.home)?.is_some() {
            let home = shell_word(&shown(&journal.home));
            notes.push(format!(
                "The last apply around it changed other folders. `tfmigrate undo {home}` reverses that."
            ));
        }
        return Err(notes.into_iter().fold(nothing(), Failure::followed_by));
    };
    if entry.status == Status::Reverted {
        if !is_dry_run {
            journal.remove(entry)?;
        }
        notes.push("The last apply was interrupted and is rolled back. No earlier apply was undone.".to_owned());
        return Ok(Undone { notes, ..Undone::default() });
    }
    // A removal runs the engine both before and after it edits, so all the runs since the apply before this one count.
    let older = &entries[..entries.partition_point(|other| other.number < entry.number)];
    let since = last_apply(&journal.home, older, &within)?.map_or(0, |previous| previous.number);
    let runs = engine_runs(&journal, &entries[entries.partition_point(|other| other.number <= since)..], &within)?;

    let applied = journal.load(entry)?;
    // This reads the states, so it comes before they are locked: closing a file drops a lock on some systems.
    let restored =
        Record { states: applied.states.clone(), pushes: applied.pushes.clone(), ..reverse_files(&applied)? };
    notes.extend(absorbed::check(&journal.home, &restored, options)?);
    let connections = Connections::default();
    let transaction = match prepare(&journal, &entries, &applied, &connections) {
        Err(refusal @ Failure::NeedsPerson(_)) => return Err(runs.into_iter().fold(refusal, Failure::followed_by)),
        prepared => prepared?,
    };
    if is_dry_run {
        notes.extend(runs);
        return Ok(Undone::of(&applied, &transaction.record, notes));
    }
    // These come first so that the apply stays on record, and can be undone again, until the last of them is through.
    for remote in &transaction.record.remotes {
        remote
            .push(&journal, &connections)
            .map_err(|failure| failure.followed_by("No file was changed. Run undo again to finish."))?;
    }
    let record = transaction.run(&journal, entry.with(Status::Undoing), Status::Undone, &connections)?;
    // The undone entry hides this one already.
    let _ = journal.remove(entry);

    let kept = record.old_folders.iter().filter(|folder| folder.exists());
    notes.extend(kept.map(|folder| format!("{} stays, since it now holds other files.", shown(folder))));
    if record.targets().next().is_none() && record.remotes.is_empty() && record.pushes.is_empty() {
        notes.push("All was already as before the last apply. No earlier apply was undone.".to_owned());
    }
    notes.extend(runs);
    Ok(Undone::of(&applied, &record, notes))
}

impl Undone {
    fn of(applied: &Record, undo: &Record, notes: Vec<String>) -> Self {
        let change = |file: &FileEntry| if file.after.is_some() { Change::Restored } else { Change::Deleted };
        let files = undo.files.iter().map(|file| (change(file), file.path.clone()));
        let states = undo.states.iter().map(|state| shown(undo.destination(&state.path)));
        Self {
            command: applied.command.clone(),
            files: files.chain(undo.moves.iter().map(|moved| (Change::Restored, moved.to.clone()))).collect(),
            states: states
                .chain(undo.remotes.iter().map(|remote| remote.describe()))
                .chain(undo.pushes.iter().map(|push| push.describe()))
                .collect(),
            notes,
        }
    }
}

/// The home whose journal has the newest apply that touched `within`. Failing that, the nearest with any entry.
fn latest_home(within: &Path) -> Result<Option<PathBuf>> {
    let mut homes = Vec::new();
    for home in homes::around(within) {
        let entries = Journal::entries_in(&home)?;
        let unfinished = entries.iter().copied().find(|entry| entry.is_unfinished());
        let last = match unfinished {
            Some(entry) if Journal::peek(&home, entry)?.touches(within) => Some(entry),
            _ => last_apply(&home, &entries, within)?,
        };
        let time = last.and_then(|entry| entry.path_in(&home).metadata().ok()?.modified().ok());
        if time.is_some() || (!entries.is_empty() && within.starts_with(&home)) {
            homes.push((time, home));
        }
    }
    Ok(homes.into_iter().max().map(|(_, home)| home))
}

fn last_apply(home: &Path, entries: &[Entry], within: &Path) -> Result<Option<Entry>> {
    for &entry in entries.iter().rev() {
        let is_apply = matches!(entry.status, Status::Applied | Status::Reverted);
        if is_apply && !entries.contains(&entry.with(Status::Undone)) && Journal::peek(home, entry)?.touches(within) {
            return Ok(Some(entry));
        }
    }
    Ok(None)
}

/// A note for each engine command among `entries` that ran in, under or above `within`.
fn engine_runs(journal: &Journal, entries: &[Entry], within: &Path) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for &entry in entries.iter().filter(|entry| entry.status == Status::EngineRun) {
        let run = journal.load_run(entry)?;
        let note = format!(
            "Undo does not reverse what the engine did in {} ({}): objects that it destroyed or forgot do not come back.",
            shown(&run.root),
            run.what
        );
        if (run.root.starts_with(within) || within.starts_with(&run.root)) && !notes.contains(&note) {
            notes.push(note);
        }
    }
    Ok(notes)
}

fn prepare(
    journal: &Journal,
    entries: &[Entry],
    applied: &Record,
    connections: &Connections,
) -> Result<Transaction, Failure> {
    let mut reversal = Reversal { journal, connections, applied, record: reverse_files(applied)?, changed: Vec::new() };
    // Pulling is slow, so as much of it as can comes before the locks.
    reversal.add_remotes()?;
    let locks = reversal.lock(journal)?;
    let states = reversal.add_states(entries, &locks)?;
    let pushes = reversal.add_pushes(&states)?;
    reversal.check_files(&locks)?;

    let Reversal { mut record, mut changed, .. } = reversal;
    changed.sort();
    changed.dedup();
    if !changed.is_empty() {
        return Err(Failure::NeedsPerson(format!(
            "cannot undo: {} changed since the apply, and that change would be lost. Nothing was written.\n\
             Take the change back and try again, or restore the files from version control.",
            listed(changed)
        )));
    }
    // Encryption may have been turned on since the apply.
    for backend in record.remotes_mut() {
        backend.encrypted |= is_encrypted_by_environment();
    }
    Ok(Transaction { record, states, pushes, copies: Default::default(), locks })
}

/// An undo, while it is put together.
struct Reversal<'a> {
    journal: &'a Journal,
    connections: &'a Connections,
    applied: &'a Record,
    record: Record,
    /// What someone else has written since the apply, named for the user.
    changed: Vec<String>,
}

impl Reversal<'_> {
    fn add_remotes(&mut self) -> Result<()> {
        for remote in &self.applied.remotes {
            if !remote.workspace_exists(self.connections)? {
                self.changed.push(remote.describe());
                continue;
            }
            match remote.pull(self.connections)?.fingerprint() {
                found if found == remote.after => self.record.remotes.push(remote.reversed()),
                // The apply stopped before this push, or an earlier undo stopped after it.
                found if found == remote.before => {}
                _ => self.changed.push(remote.describe()),
            }
        }
        Ok(())
    }

    fn lock(&self, journal: &Journal) -> Result<Locks, Failure> {
        let rebound = self.applied.states.iter().map(|state| self.applied.destination(&state.path));
        let moved = self.applied.moves.iter().filter(|moved| moved.is_state).map(|moved| moved.to.as_path());
        let states = rebound.chain(moved);
        check::writable(self.record.files.iter().map(|file| file.path.as_path()).chain(states.clone()))?;
        Locks::acquire(journal, states)
    }

    /// Gives what each of those states holds now.
    fn add_states(&mut self, entries: &[Entry], locks: &Locks) -> Result<Vec<Arc<State>>> {
        let mut states = Vec::new();
        for entry in &self.applied.states {
            let path = self.applied.destination(&entry.path);
            match locks.read(path)?.and_then(|bytes| record::parse_state(path, bytes)) {
                Some(state) if is_as_applied(self.journal, entries, &state, entry)? => {
                    self.record.states.push(reverse_state(self.journal, entry, path, state.serial));
                    states.push(Arc::new(state));
                }
                Some(state) if state.fingerprint() == entry.before.fingerprint => {}
                None if entry.life == Life::Created && !disk::exists(path) => {}
                _ => self.changed.push(shown(path)),
            }
        }
        Ok(states)
    }

    /// Gives each state as it was pulled, and what replaces it. `local` may have the objects that left them.
    fn add_pushes(&mut self, local: &[Arc<State>]) -> Result<Vec<(Arc<State>, Vec<u8>)>> {
        let pulled = self.applied.pushes.iter().map(|push| push.pull(self.connections).map(Arc::new));
        let pulled: Vec<Arc<State>> = pulled.collect::<Result<_>>()?;
        let donors: Vec<&State> = pulled.iter().chain(local).map(|state| &**state).collect();
        let mut pushes = Vec::new();
        for (push, found) in self.applied.pushes.iter().zip(&pulled) {
            match found.digest() {
                digest if digest == push.after => {
                    let kept = backup::kept_name(self.journal, &push.backend.dir, &push.workspace, push.turn);
                    self.record.pushes.push(PushEntry { turn: reverse_turn(push.turn), ..push.reversed(&kept) });
                    pushes.push((Arc::clone(found), push.restored(found, &donors)?));
                }
                digest if digest == push.before => {}
                _ => self.changed.push(push.describe()),
            }
        }
        Ok(pushes)
    }

    fn check_files(&mut self, locks: &Locks) -> Result<()> {
        for moved in self.record.moves.iter().filter(|moved| moved.fingerprint.is_some()) {
            if locks.read(&moved.from)?.map(|bytes| record::fingerprint(&moved.from, bytes)) != moved.fingerprint {
                self.changed.push(shown(&moved.from));
            }
        }
        self.changed.extend(check::changed_targets(&self.record)?.iter().map(|path| shown(path)));
        Ok(())
    }
}

/// Takes back the edits and the moves. What version control has put back already needs no undoing.
fn reverse_files(applied: &Record) -> Result<Record> {
    let mut record = Record { old_folders: applied.new_folders.clone(), ..Record::default() };
    for file in &applied.files {
        if !check::is_before(file)? && !is_back_with_other_line_ends(file)? {
            record.files.push(reverse_file(file));
        }
    }
    for moved in &applied.moves {
        let is_back = !moved.is_state && disk::exists(&moved.from) && !disk::exists(&moved.to);
        if !is_back {
            record.moves.push(MoveEntry { from: moved.to.clone(), to: moved.from.clone(), ..moved.clone() });
        }
    }
    Ok(record)
}

/// With `core.autocrlf`, a checkout gives the old text other line ends than it had.
fn is_back_with_other_line_ends(file: &FileEntry) -> Result<bool> {
    let (Some(before), Some(bytes)) = (&file.before, disk::read(&file.path)?) else { return Ok(false) };
    let found = decode(bytes);
    Ok(file.after.as_ref() != Some(&found) && found.lines().eq(before.lines()))
}

fn reverse_file(file: &FileEntry) -> FileEntry {
    let mode = if file.before.is_none() { mode_of(&file.path) } else { file.mode };
    FileEntry { path: file.path.clone(), before: file.after.clone(), after: file.before.clone(), mode }
}

fn reverse_turn(turn: usize) -> usize {
    (u32::MAX as usize).saturating_sub(turn)
}

fn reverse_state(journal: &Journal, entry: &StateEntry, path: &Path, serial: u64) -> StateEntry {
    // The folder of a state that is deleted may go too.
    let (life, backup) = match entry.life {
        Life::Created => (Life::Deleted, backup::kept_name(journal, path, "", entry.turn)),
        Life::Kept | Life::Deleted => (Life::Kept, backup::Backups::new(journal).name_for(&entry.path, entry.turn)),
    };
    StateEntry {
        path: path.to_owned(),
        backup,
        life,
        turn: reverse_turn(entry.turn),
        patch: entry.patch.reversed(),
        before: Revision { serial, ..entry.after.clone() },
        after: Revision { serial: serial + 1, ..entry.before.clone() },
        rebinds: entry.rebinds.iter().map(Rebind::reversed).collect(),
        restores: Some(entry.before.serial),
    }
}

/// Whether `state` is what `applied` left. Its serial may be higher only by later applies and their undoing.
fn is_as_applied(journal: &Journal, entries: &[Entry], state: &State, applied: &StateEntry) -> Result<bool> {
    let mut revision = Revision::of(state);
    let mut undos = entries.iter().rev().filter(|entry| entry.status == Status::Undone);
    while revision != applied.after {
        let Some(&undo) = undos.next() else { return Ok(false) };
        let undone = Journal::peek(&journal.home, undo)?.states.into_iter().find(|undone| undone.after == revision);
        revision.serial = undone.and_then(|undone| undone.restores).unwrap_or(revision.serial);
    }
    Ok(true)
}
