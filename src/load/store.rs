//! Where configuration is read from: the working tree, or a commit. The rest of loading cannot tell which.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::git::Commit;
use crate::addr::Name;
use crate::config::{ConfigFile, Format};
use crate::platform;
use crate::source::{self, Source, Span};
use crate::syntax::{self, SyntaxError};

#[derive(Clone, Default)]
pub enum Store {
    #[default]
    Disk,
    Commit(Commit),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    Link,
}

/// What a folder holds, in no order.
pub struct Listing {
    pub dir: PathBuf,
    pub entries: io::Result<Vec<(OsString, Kind)>>,
}

impl Listing {
    pub fn names(&self) -> impl Iterator<Item = (Name, Kind)> {
        self.entries.iter().flatten().map(|(name, kind)| (name.to_string_lossy().into(), *kind))
    }
}

impl Store {
    pub fn list(&self, dir: PathBuf) -> Listing {
        let entries = match self {
            Self::Disk => fs::read_dir(&dir).and_then(|entries| entries.map(|entry| listed(&entry?)).collect()),
            Self::Commit(commit) => match commit.list(&dir) {
                Some(entries) => Ok(entries.into_iter().map(|(name, kind)| (name.into(), kind)).collect()),
                None => Err(not_committed()),
            },
        };
        Listing { dir, entries }
    }

    /// `path` with its links resolved, if anything is there.
    pub fn resolve(&self, path: &Path) -> Option<PathBuf> {
        match self {
            Self::Disk => dunce::canonicalize(path).ok(),
            Self::Commit(commit) => commit.resolve(path).map(|(path, _)| path),
        }
    }

    pub fn has(&self, path: &Path) -> bool {
        match self {
            Self::Disk => path.exists(),
            Self::Commit(commit) => commit.resolve(path).is_some(),
        }
    }

    /// `path` with its links resolved, or as it is if nothing is there.
    pub fn resolve_link(&self, path: &Path) -> PathBuf {
        self.resolve(path).unwrap_or_else(|| path.to_owned())
    }

    /// `path` with its links resolved, if it is a folder.
    pub fn folder_at(&self, path: &Path) -> Option<PathBuf> {
        match self {
            Self::Disk => self.resolve(path).filter(|dir| dir.is_dir()),
            Self::Commit(commit) => commit.resolve(path).filter(|(_, kind)| *kind == Kind::Folder).map(|(dir, _)| dir),
        }
    }

    pub fn text(&self, path: &Path) -> io::Result<String> {
        match self {
            Self::Disk => read_text(path),
            Self::Commit(commit) => commit.text(path).ok_or_else(not_committed),
        }
    }

    pub fn source(&self, path: PathBuf) -> io::Result<Arc<Source>> {
        match self {
            Self::Disk => read_file(&path).map(|(text, mode)| Source::with_mode(path, text, mode)),
            Self::Commit(_) => self.text(&path).map(|text| Source::new(path, text)),
        }
    }

    /// A file that cannot be read comes back as a broken one.
    pub fn parse(&self, path: PathBuf, format: Format) -> Arc<ConfigFile> {
        let error = match self {
            Self::Disk => match read_file(&path) {
                Ok((text, mode)) => return Arc::new(ConfigFile::parse(Source::with_mode(path, text, mode), format)),
                Err(error) => error,
            },
            Self::Commit(commit) => match commit.parse(&path, format) {
                Some(file) => return file,
                None => not_committed(),
            },
        };
        let message = match fs::read_link(&path) {
            Ok(target) => format!("cannot read the file that this one links to, {}: {error}", target.display()),
            Err(_) => format!("cannot read the file: {error}"),
        };
        Arc::new(ConfigFile::broken(Source::new(path, ""), format, SyntaxError { span: Span::default(), message }))
    }
}

fn listed(entry: &fs::DirEntry) -> io::Result<(OsString, Kind)> {
    let kind = match entry.file_type()? {
        kind if kind.is_dir() => Kind::Folder,
        kind if kind.is_symlink() => Kind::Link,
        _ => Kind::File,
    };
    Ok((entry.file_name(), kind))
}

fn not_committed() -> io::Error {
    io::Error::new(io::ErrorKind::NotFound, "it is not in that commit")
}

/// A file of the working tree.
pub fn read_text(path: &Path) -> io::Result<String> {
    read_file(path).map(|(text, _)| text)
}

/// Its text and its mode.
fn read_file(path: &Path) -> io::Result<(String, Option<u32>)> {
    let file = platform::open_without_waiting(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not an ordinary file"));
    }
    let limit = syntax::MAX_FILE_BYTES as u64 + 1;
    if metadata.len() >= limit {
        return Err(io::Error::other(format!("it is larger than the limit of {} MiB", limit >> 20)));
    }
    // Knowing the length saves the second read that would only find the end.
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    file.take(metadata.len()).read_to_end(&mut bytes)?;
    Ok((source::decode(bytes), platform::mode(&metadata)))
}
