//! The writes of one apply or undo, which land whole or are rolled back.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;

use super::disk::{self, Syncs};
use super::failure::{Failure, shown};
use super::journal::{Entry, Journal, Status};
use super::locks::Locks;
use super::record::{FileEntry, Life, Record, StateEntry, Turn};
use super::{backup, check, rollback};
use crate::backend::Connections;
use crate::source::encode;
use crate::state::State;

/// Everything in it has been checked under `locks`.
pub struct Transaction {
    pub record: Record,
    /// What each of the record's states holds now.
    pub states: Vec<Arc<State>>,
    /// For each of the record's pushes: the state as it was pulled, and what replaces it.
    pub pushes: Vec<(Arc<State>, Vec<u8>)>,
    /// By the path of the state: backups that lack only their names.
    pub copies: BTreeMap<PathBuf, File>,
    pub locks: Locks,
}

/// What may have been touched.
#[derive(Default)]
struct Begun {
    files: usize,
    /// By their turns.
    pushes: Vec<usize>,
    created: Vec<PathBuf>,
}

impl Transaction {
    /// Journals the record as `entry`, writes it, and marks it `done`.
    pub fn run(
        mut self,
        journal: &Journal,
        entry: Entry,
        done: Status,
        connections: &Connections,
    ) -> Result<Record, Failure> {
        self.record.note_new_folders();
        let mut begun = Begun::default();
        let result = (journal.save(entry, &self.record).map_err(Failure::from))
            .and_then(|()| self.write(&mut begun, connections))
            .and_then(|()| Ok(journal.mark(entry, done)?));
        let Err(failure) = result else { return Ok(self.record) };

        // The other files are untouched, and one of them may be what someone has just edited.
        self.record.files.truncate(begun.files);
        self.record.pushes.retain(|push| begun.pushes.contains(&push.turn));
        self.record.states.retain(|state| state.life != Life::Created || begun.created.contains(&state.path));
        let restored =
            rollback::roll_back(&self.record, &mut self.locks, connections).and_then(|()| Ok(journal.remove(entry)?));
        Err(match restored {
            Ok(()) => failure.followed_by("Every file is as it was."),
            Err(second) => failure.followed_by(format!(
                "Putting the files back failed too: {second}\nThe next `tfmigrate apply` or `tfmigrate undo` restores them first."
            )),
        })
    }

    fn write(&mut self, begun: &mut Begun, connections: &Connections) -> Result<(), Failure> {
        let Self { record, states, pushes, copies, locks } = self;
        let mut syncs = Syncs::default();
        for folder in &record.new_folders {
            disk::create_folder(folder)?;
            syncs.name(folder);
        }
        for (entry, state) in record.states.iter().zip(&*states) {
            match entry.life {
                Life::Kept => {
                    backup::create(&entry.backup, state, copies.get(&entry.path))?;
                    syncs.content(&entry.backup);
                    syncs.name(&entry.backup);
                }
                Life::Created => {
                    let was_there = disk::exists(&entry.path);
                    begun.created.extend((!was_there).then(|| entry.path.clone()));
                    let locked = locks.create(&entry.path);
                    if matches!(locked, Err(Failure::NeedsPerson(_)))
                        || (locked.is_ok() && !locks.holds(&entry.path, b"")?)
                    {
                        begun.created.retain(|path| *path != entry.path);
                        return Err(changed_meanwhile(&entry.path));
                    }
                    locked?;
                    begun.created.push(entry.path.clone());
                }
                Life::Deleted => backup::write(&entry.backup, state.bytes())?,
            }
        }
        for (entry, (state, _)) in record.pushes.iter().zip(&*pushes) {
            let copy = if entry.backend.encrypted { state.redacted() } else { state.bytes().to_vec() };
            backup::write(&entry.kept, &copy)?;
        }
        syncs.run()?;

        for file in &record.files {
            // Editors take no lock, and the backups took time.
            let found = disk::read(&file.path)?;
            if found.as_deref() == file.after.as_deref().map(encode).as_deref() {
                // Another name of this file was written a moment ago.
                begun.files += 1;
                continue;
            }
            if !check::is_before(file)? {
                return Err(changed_meanwhile(&file.path));
            }
            begun.files += 1;
            put(file, file.after.as_deref())?;
        }
        let moves_objects = record.moves_objects();
        for turn in record.turns() {
            match turn {
                Turn::State(index) => {
                    write_state(&record.states[index], &states[index], locks)?;
                    if moves_objects {
                        locks.sync_one(&record.states[index].path)?;
                    }
                }
                Turn::Push(index) => {
                    let (pulled, bytes) = &pushes[index];
                    let push = &record.pushes[index];
                    push.require_unchanged(connections, pulled)?;
                    begun.pushes.push(push.turn);
                    push.send(connections, pulled, bytes)?;
                }
            }
        }
        for moved in &record.moves {
            if disk::exists(&moved.to) {
                return Err(changed_meanwhile(&moved.to));
            }
            locks.rename(&moved.from, &moved.to)?;
        }
        disk::remove_empty_folders(&record.old_folders)?;
        Ok(sync(record, locks)?)
    }
}

fn write_state(entry: &StateEntry, state: &State, locks: &mut Locks) -> anyhow::Result<()> {
    if entry.life == Life::Deleted {
        return locks.remove(&entry.path);
    }
    let rewrite = state.rewritten(&entry.rebinds, &entry.patch, entry.after.serial);
    let rewrite = rewrite.with_context(|| format!("the address changes do not fit {}", shown(&entry.path)))?;
    locks.overwrite(&entry.path, &rewrite.pieces())
}

fn changed_meanwhile(path: &Path) -> Failure {
    Failure::NeedsPerson(format!("{} changed while tfmigrate was writing. Try again.", shown(path)))
}

/// Makes the file hold `text`, or not exist.
pub fn put(file: &FileEntry, text: Option<&str>) -> anyhow::Result<()> {
    let path = &file.path;
    match text.map(encode) {
        None => disk::remove(path),
        Some(bytes) if disk::exists(path) => disk::overwrite(&disk::open(path)?, path, &[&bytes]),
        Some(bytes) => {
            path.parent().map_or(Ok(()), disk::create_folder)?;
            disk::create(path, file.mode, &bytes)
        }
    }
}

/// Syncs all that `record` can change.
pub fn sync(record: &Record, locks: &Locks) -> anyhow::Result<()> {
    let mut syncs = Syncs::default();
    for file in &record.files {
        syncs.content(&file.path);
        if file.before.is_none() || file.after.is_none() {
            syncs.name(&file.path);
        }
    }
    let moved = record.moves.iter().flat_map(|moved| [&moved.from, &moved.to]);
    moved.chain(&record.old_folders).chain(&record.new_folders).for_each(|path| syncs.name(path));
    locks.sync(&mut syncs);
    syncs.run()
}
