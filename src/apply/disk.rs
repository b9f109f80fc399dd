//! Every change to the disk that an apply, an undo or a recovery makes. Tests can fail any one of them.

use std::collections::BTreeSet;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};

use super::failure::shown;
#[cfg(test)]
use super::tests::fault;
use crate::platform;

/// From this size on, waiting for the disk is most of the time that a file takes.
pub const LARGE_FILE_BYTES: usize = 16 << 20;

/// What all the names of the file at `path` have in common, if it has several.
pub fn link_id(path: &Path) -> Option<(u64, u64)> {
    platform::hard_link_id(&fs::metadata(path).ok()?)
}

/// `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some).with_context(|| format!("cannot read {}", shown(path))),
    }
}

/// Whether the name is taken, even by a link that leads nowhere.
pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub fn open(path: &Path) -> Result<File> {
    OpenOptions::new().write(true).open(path).with_context(|| format!("cannot write {}", shown(path)))
}

/// Writes in place, so that the mode, the owner, hard links and a waiting engine's descriptor all stay good.
/// The length is set last: a torn write is never shorter than both the old content and the new.
pub fn overwrite(mut file: &File, path: &Path, pieces: &[&[u8]]) -> Result<()> {
    change("write", path, || file.rewind().and_then(|()| stream(file, pieces)))?;
    change("write", path, || file.set_len(pieces.iter().map(|piece| piece.len() as u64).sum()))
}

pub fn create(path: &Path, mode: Option<u32>, bytes: &[u8]) -> Result<()> {
    let file = change("create", path, || platform::create_new(path, mode))?;
    change("write", path, || stream(&file, &[bytes]))
}

/// A synced copy of `bytes` in `folder` that nobody can see yet.
pub fn create_unnamed(folder: &Path, bytes: &[u8]) -> io::Result<File> {
    let file = platform::create_unnamed(folder)?;
    stream(&file, &[bytes])?;
    file.sync_data()?;
    Ok(file)
}

pub fn give_name(file: &File, path: &Path) -> Result<()> {
    change("create", path, || platform::give_name(file, path))
}

/// A file that is already gone counts as removed.
pub fn remove(path: &Path) -> Result<()> {
    if exists(path) { change("remove", path, || fs::remove_file(path)) } else { Ok(()) }
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    change("move", from, || fs::rename(from, to))
}

pub fn create_folder(path: &Path) -> Result<()> {
    if path.is_dir() { Ok(()) } else { change("create", path, || fs::create_dir_all(path)) }
}

/// Removes those that are empty. `folders` lists parents first.
pub fn remove_empty_folders(folders: &[PathBuf]) -> Result<()> {
    for folder in folders.iter().rev() {
        if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none()) {
            change("remove", folder, || fs::remove_dir(folder))?;
        }
    }
    Ok(())
}

/// What must survive a power failure before the next step. Syncs that run together share the disk's flushes.
#[derive(Default)]
pub struct Syncs<'a> {
    paths: BTreeSet<&'a Path>,
    open: Vec<(&'a Path, &'a File)>,
}

impl<'a> Syncs<'a> {
    /// Whether `path` exists.
    pub fn name(&mut self, path: &'a Path) {
        self.paths.extend(path.parent());
    }

    pub fn content(&mut self, path: &'a Path) {
        self.paths.insert(path);
    }

    /// For a locked state, which must not be opened again.
    pub fn open_file(&mut self, path: &'a Path, file: &'a File) {
        self.open.push((path, file));
    }

    pub fn run(self) -> Result<()> {
        const THREADS: usize = 16;
        #[cfg(test)]
        fault::step()?;
        let closed = self.paths.into_iter().filter(|path| exists(path)).map(|path| (path, None));
        let all: Vec<_> = closed.chain(self.open.into_iter().map(|(path, file)| (path, Some(file)))).collect();
        let sync = |&(path, file): &(&Path, Option<&File>)| {
            let synced = file.map_or_else(|| platform::sync(path), File::sync_all);
            synced.with_context(|| format!("cannot write {} to the disk", shown(path)))
        };
        std::thread::scope(|scope| {
            let shares = all.chunks(all.len().div_ceil(THREADS).max(1));
            let threads: Vec<_> = shares.map(|share| scope.spawn(|| share.iter().try_for_each(sync))).collect();
            threads.into_iter().try_for_each(|thread| thread.join().ok().context("a sync did not finish")?)
        })
    }
}

fn change<T>(verb: &str, path: &Path, action: impl FnOnce() -> io::Result<T>) -> Result<T> {
    #[cfg(test)]
    fault::step()?;
    action().with_context(|| format!("cannot {verb} {}", shown(path)))
}

fn stream(file: &File, pieces: &[&[u8]]) -> io::Result<()> {
    #[cfg(test)]
    fault::tear(file, pieces)?;
    if pieces.iter().map(|piece| piece.len()).sum::<usize>() < LARGE_FILE_BYTES {
        return write_pieces(file, pieces);
    }
    // The disk is idle until it is asked to sync, so it is asked for the first parts while the rest is written.
    let is_written = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let syncing = scope.spawn(|| {
            while !is_written.load(Ordering::Relaxed) {
                file.sync_data()?;
                std::thread::yield_now();
            }
            Ok(())
        });
        let written = write_pieces(file, pieces);
        is_written.store(true, Ordering::Relaxed);
        written.and(syncing.join().unwrap_or_else(|_| Err(io::Error::other("a sync did not finish"))))
    })
}

fn write_pieces(file: &File, pieces: &[&[u8]]) -> io::Result<()> {
    const STRETCH_BYTES: usize = 4 << 20;
    let mut writer = BufWriter::with_capacity(1 << 18, file);
    let (mut written, mut saving) = (0, 0);
    for part in pieces.iter().flat_map(|piece| piece.chunks(1 << 20)) {
        writer.write_all(part)?;
        written += part.len();
        if written - saving >= STRETCH_BYTES {
            saving = written - writer.buffer().len();
            platform::start_saving(file, saving);
        }
    }
    writer.flush()
}
