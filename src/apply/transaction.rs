//! The writes of one apply or undo, which land whole or are rolled back.

use std::path::Path;
use std::sync::Arc;

use anyhow::Context;

use super::disk::{self, Syncs};
use super::failure::{Failure, shown};
use super::journal::{Entry, Journal, Status};
use super::locks::Locks;
use super::record::{FileEntry, Record};
use super::{check, rollback};
use crate::platform::PRIVATE;
use crate::source::encode;
use crate::state::State;

/// Everything in it has been checked under `locks`.
pub struct Transaction {
    pub record: Record,
    /// What each of the record's states holds now.
    pub states: Vec<Arc<State>>,
    pub locks: Locks,
}

impl Transaction {
    /// Journals the record as `entry`, writes it, and marks it `done`.
    pub fn run(mut self, journal: &Journal, entry: Entry, done: Status) -> Result<Record, Failure> {
        self.record.note_new_folders();
        let mut begun = 0;
        let result = (journal.save(entry, &self.record).map_err(Failure::from))
            .and_then(|()| self.write(&mut begun))
            .and_then(|()| Ok(journal.mark(entry, done)?));
        let Err(failure) = result else { return Ok(self.record) };

        // The other files are untouched, and one of them may be what someone has just edited.
        self.record.files.truncate(begun);
        let restored = rollback::roll_back(&self.record, &mut self.locks).and_then(|()| Ok(journal.remove(entry)?));
        Err(match restored {
            Ok(()) => failure.followed_by("Every file is as it was."),
            Err(second) => failure.followed_by(format!(
                "Putting the files back failed too: {second}\nThe next `tfmigrate apply` or `tfmigrate undo` restores them first."
            )),
        })
    }

    /// `begun` counts the files that may have been touched.
    fn write(&mut self, begun: &mut usize) -> Result<(), Failure> {
        let Self { record, states, locks } = self;
        let mut syncs = Syncs::default();
        for folder in &record.new_folders {
            disk::create_folder(folder)?;
            syncs.name(folder);
        }
        for (entry, state) in record.states.iter().zip(&*states) {
            disk::create(&entry.backup, Some(PRIVATE), state.bytes())?;
            syncs.content(&entry.backup);
            syncs.name(&entry.backup);
        }
        syncs.run()?;

        for file in &record.files {
            // Editors take no lock, and the backups took time.
            let found = disk::read(&file.path)?;
            if found.as_deref() == file.after.as_deref().map(encode).as_deref() {
                // Another name of this file was written a moment ago.
                *begun += 1;
                continue;
            }
            if !check::is_before(file)? {
                return Err(changed_meanwhile(&file.path));
            }
            *begun += 1;
            put(file, file.after.as_deref())?;
        }
        for (entry, state) in record.states.iter().zip(&*states) {
            let rewrite = state.rewrite(&entry.rebinds, entry.after.serial);
            let rewrite = rewrite.with_context(|| format!("the address changes do not fit {}", shown(&entry.path)))?;
            locks.overwrite(&entry.path, &rewrite.pieces())?;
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
