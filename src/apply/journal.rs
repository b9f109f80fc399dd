//! The numbered entries in `.tfmigrate/journal/`. An entry changes status by a rename, which is atomic.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::bounds::{Birthplace, Bounds};
use super::disk::{self, Syncs};
use super::failure::{Failure, shown};
use super::lock_list;
use super::record::{EngineRun, Record};
use crate::platform::{self, PRIVATE};

pub const FOLDER: &str = ".tfmigrate";
const FORMAT: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Applying,
    Applied,
    /// An apply that was interrupted and rolled back. The next undo stops at it.
    Reverted,
    /// An undo has the number of the apply that it reverses.
    Undoing,
    Undone,
    EngineRun,
}

const EXTENSIONS: [(Status, &str); 6] = [
    (Status::Applying, "applying"),
    (Status::Applied, "applied"),
    (Status::Reverted, "reverted"),
    (Status::Undoing, "undoing"),
    (Status::Undone, "undone"),
    (Status::EngineRun, "engine"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub number: u64,
    pub status: Status,
}

impl Entry {
    pub fn with(self, status: Status) -> Self {
        Self { status, ..self }
    }

    pub fn path_in(self, home: &Path) -> PathBuf {
        let extension = EXTENSIONS.iter().find(|(status, _)| *status == self.status).map_or("", |(_, name)| name);
        entries_folder(home).join(format!("{:06}.{extension}", self.number))
    }

    pub fn is_unfinished(self) -> bool {
        matches!(self.status, Status::Applying | Status::Undoing)
    }
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    /// From format 2 on.
    home: Option<Birthplace>,
    content: T,
}

/// While this lives, no other tfmigrate writes under the same home.
pub struct Journal {
    /// With links resolved.
    pub home: PathBuf,
    /// The folder that the user named for an undo.
    pub asked: Option<PathBuf>,
    /// `-var` and `-var-file`, for the backends that entries name.
    pub variables: Vec<OsString>,
    lock: File,
}

impl Drop for Journal {
    fn drop(&mut self) {
        lock_list::remove(&self.folder());
        // Closing is not enough while a child process that is just starting shares the descriptor.
        let _ = self.lock.unlock();
    }
}

impl Journal {
    pub fn open(home: &Path) -> Result<Self, Failure> {
        let home = dunce::canonicalize(home).with_context(|| format!("cannot open {}", shown(home)))?;
        let (lock_path, ignore) = (home.join(FOLDER).join("lock"), home.join(FOLDER).join(".gitignore"));
        disk::create_folder(&entries_folder(&home))?;
        let lock = match platform::create_new(&lock_path, Some(PRIVATE)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => disk::open(&lock_path)?,
            created => created.with_context(|| format!("cannot create {}", shown(&lock_path)))?,
        };
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                let home = home.display();
                let message =
                    format!("another tfmigrate is writing in {home}, and holds its lock. Try again when it ends.");
                return Err(Failure::NeedsPerson(message));
            }
            Err(TryLockError::Error(error)) => Err(error).context(format!("cannot lock {}", shown(&lock_path)))?,
        }
        let journal = Self { home, asked: None, variables: Vec::new(), lock };
        lock_list::clean_up(&journal.folder());
        if disk::read(&ignore)?.is_none_or(|text| text.is_empty()) {
            disk::remove(&ignore)?;
            disk::create(&ignore, Some(PRIVATE), b"*\n")?;
        }
        Ok(journal)
    }

    /// Whether a running tfmigrate has the journal open. Writes nothing.
    pub fn is_in_use(home: &Path) -> bool {
        let lock = File::open(home.join(FOLDER).join("lock"));
        lock.is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Oldest first. Writes nothing.
    pub fn entries_in(home: &Path) -> Result<Vec<Entry>> {
        let folder = entries_folder(home);
        let names = match fs::read_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            listing => listing.and_then(|listing| listing.map(|file| Ok(file?.file_name())).collect()),
        };
        let names: Vec<_> = names.with_context(|| format!("cannot read {}", shown(&folder)))?;
        let entry = |name: &OsString| {
            let (number, extension) = name.to_str()?.split_once('.')?;
            let &(status, _) = EXTENSIONS.iter().find(|(_, known)| *known == extension)?;
            Some(Entry { number: number.parse::<u32>().ok()?.into(), status })
        };
        let mut entries: Vec<_> = names.iter().filter_map(entry).collect();
        entries.sort();
        Ok(entries)
    }

    pub fn entries(&self) -> Result<Vec<Entry>> {
        Self::entries_in(&self.home)
    }

    pub fn next(&self, status: Status) -> Result<Entry> {
        Ok(Entry { number: self.entries()?.last().map_or(1, |last| last.number + 1), status })
    }

    pub fn path(&self, entry: Entry) -> PathBuf {
        entry.path_in(&self.home)
    }

    pub fn folder(&self) -> PathBuf {
        self.home.join(FOLDER)
    }

    /// For the backups of remote states, which have no folder of their own.
    pub fn backups_folder(&self) -> PathBuf {
        self.folder().join("backups")
    }

    pub fn save(&self, entry: Entry, record: &Record) -> Result<()> {
        let mut record = record.clone();
        for path in record.paths_mut() {
            *path = self.relative(path);
        }
        self.store(entry, &record)
    }

    /// Only to look at. Writes nothing, and needs no lock.
    pub fn peek(home: &Path, entry: Entry) -> Result<Record> {
        let path = entry.path_in(home);
        let (birthplace, mut record) = fetch(&path)?;
        Bounds { home, entry: &path, birthplace, asked: None }.place(&mut record);
        Ok(record)
    }

    /// To act on. It fails if the entry came with a copy, and would write outside that copy.
    pub fn load(&self, entry: Entry) -> Result<Record, Failure> {
        let path = self.path(entry);
        let (birthplace, mut record) = fetch(&path)?;
        let mut bounds = Bounds { home: &self.home, entry: &path, birthplace, asked: self.asked.as_deref() };
        bounds.place(&mut record);
        bounds.check(&record)?;
        for remote in record.remotes_mut() {
            remote.variables.clone_from(&self.variables);
        }
        Ok(record)
    }

    pub fn save_run(&self, root: &Path, what: &str) -> Result<()> {
        self.store(self.next(Status::EngineRun)?, &EngineRun { root: self.relative(root), what: what.to_owned() })
    }

    pub fn load_run(&self, entry: Entry) -> Result<EngineRun> {
        let (_, run): (_, EngineRun) = fetch(&self.path(entry))?;
        Ok(EngineRun { root: path_clean::clean(self.home.join(&run.root)), ..run })
    }

    pub fn mark(&self, entry: Entry, status: Status) -> Result<()> {
        let path = self.path(entry.with(status));
        disk::rename(&self.path(entry), &path)?;
        // The files are already on the disk. If a power failure loses this name, recovery leaves them whole.
        let mut syncs = Syncs::default();
        syncs.name(&path);
        let _ = syncs.run();
        Ok(())
    }

    pub fn remove(&self, entry: Entry) -> Result<()> {
        disk::remove(&self.path(entry))
    }

    /// So that a tree can be moved or copied.
    fn relative(&self, path: &Path) -> PathBuf {
        pathdiff::diff_paths(path, &self.home).unwrap_or_else(|| path.to_owned())
    }

    /// The entry appears whole and synced, or not at all.
    fn store(&self, entry: Entry, content: &impl Serialize) -> Result<()> {
        let versioned = Versioned { format: FORMAT, home: Some(Birthplace::of(&self.home)), content };
        let bytes = serde_json::to_vec(&versioned).context("cannot write the journal")?;
        let (draft, path) = (entries_folder(&self.home).join("draft"), self.path(entry));
        disk::remove(&draft)?;
        disk::create(&draft, Some(PRIVATE), &bytes).inspect_err(|_| drop(disk::remove(&draft)))?;
        let mut syncs = Syncs::default();
        syncs.content(&draft);
        syncs.run()?;
        disk::rename(&draft, &path)?;
        let mut syncs = Syncs::default();
        path.ancestors().take(3).for_each(|name| syncs.name(name));
        syncs.run()
    }
}

fn fetch<T: DeserializeOwned>(path: &Path) -> Result<(Option<Birthplace>, T)> {
    decode(&disk::read(path)?.unwrap_or_default(), path)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8], path: &Path) -> Result<(Option<Birthplace>, T)> {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
    }
    let damaged = || format!("the journal entry {} is damaged", shown(path));
    let Header { format } = serde_json::from_slice(bytes).ok().with_context(damaged)?;
    ensure!(format <= FORMAT, "{} has format {format}, which needs a newer tfmigrate", shown(path));
    let entry: Versioned<T> = serde_json::from_slice(bytes).ok().with_context(damaged)?;
    Ok((entry.home, entry.content))
}

fn entries_folder(home: &Path) -> PathBuf {
    home.join(FOLDER).join("journal")
}
