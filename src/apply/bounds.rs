//! Where a journal entry may write.
//!
//! An entry names files outside its home when a module or a state is there. Such an entry can also have come with a
//! copy or a clone of the home, and must then never lead back to the files of the original.

use std::fs;
use std::path::{Component, Path, PathBuf};

use path_clean::PathClean;
use serde::{Deserialize, Serialize};

use super::disk::{self, link_id};
use super::failure::{Failure, listed, shown};
use super::record::Record;
use crate::platform;

/// The home in which an entry was written.
#[derive(Clone, Serialize, Deserialize)]
pub struct Birthplace {
    pub path: PathBuf,
    /// A move keeps it, and a copy does not.
    pub id: Option<u64>,
}

impl Birthplace {
    pub fn of(home: &Path) -> Self {
        Self { path: home.to_owned(), id: fs::metadata(home).ok().and_then(|metadata| platform::file_id(&metadata)) }
    }

    fn is(&self, home: &Path) -> bool {
        match self.id {
            Some(id) => Self::of(home).id == Some(id),
            None => self.path == home,
        }
    }
}

/// One entry's file, and the home that it is in now.
pub struct Bounds<'a> {
    pub home: &'a Path,
    pub entry: &'a Path,
    /// Format 1 does not say.
    pub birthplace: Option<Birthplace>,
    /// The folder that the user named. Anything in it may be written.
    pub asked: Option<&'a Path>,
}

impl Bounds<'_> {
    /// Makes the stored paths of `record` absolute.
    pub fn place(&mut self, record: &mut Record) {
        if self.birthplace.is_none() {
            self.birthplace = self.find_original(record);
        }
        for path in record.paths_mut() {
            *path = self.locate(path);
        }
    }

    fn locate(&self, stored: &Path) -> PathBuf {
        let Some(birthplace) = &self.birthplace else { return self.home.join(stored).clean() };
        let then = birthplace.path.join(stored).clean();
        let now = carried(&then, &birthplace.path, self.home);
        let stayed_behind = !now.starts_with(self.home) && birthplace.is(self.home) && !folder_exists(&now);
        if stayed_behind { then } else { now }
    }

    /// Format 1 stores a path outside the home as absolute. The original is the folder near that path which has this
    /// same entry: for `/a/modules/m.tf` in the journal of `/b/live`, that is `/a/live`.
    fn find_original(&self, record: &Record) -> Option<Birthplace> {
        let outside = record.targets().find(|path| path.is_absolute())?;
        let bytes = fs::read(self.entry).ok()?;
        let entry = self.entry.strip_prefix(self.home).ok()?;
        for above in outside.ancestors().skip(1) {
            for top in self.home.ancestors().skip(1) {
                let candidate = above.join(self.home.strip_prefix(top).ok()?);
                if candidate != self.home && fs::read(candidate.join(entry)).is_ok_and(|found| found == bytes) {
                    return Some(Birthplace::of(&candidate));
                }
            }
        }
        None
    }

    /// Refuses a placed record that would write outside the copy that it is in.
    pub fn check(&self, record: &Record) -> Result<(), Failure> {
        if self.is_original(record) {
            return Ok(());
        }
        let mut strays: Vec<&Path> = record.targets().filter(|path| !self.may_write(path)).collect();
        for state in &record.states {
            let is_beside = state.backup.parent() == state.path.parent() || state.backup.starts_with(self.home);
            if !is_beside || state.backup.extension().is_none_or(|extension| extension != "backup") {
                strays.push(&state.backup);
            }
        }
        strays.extend(record.pushes.iter().map(|push| push.kept.as_path()).filter(|kept| !kept.starts_with(self.home)));
        for folder in record.new_folders.iter().chain(&record.old_folders) {
            if !record.targets().any(|path| path.starts_with(folder)) {
                strays.push(folder);
            }
        }
        if strays.is_empty() {
            return Ok(());
        }
        let top = self.home.ancestors().find(|above| strays.iter().all(|path| resolved(path).starts_with(above)));
        Err(Failure::NeedsPerson(format!(
            "{} came with a copy of {}, and names files that are not part of this copy: {}. Nothing was written.\n\
             Run `tfmigrate undo` in the original. If this is the original, name a folder that holds those files \
             too: `tfmigrate undo {}`.",
            shown(self.entry),
            self.home.display(),
            listed(strays.iter().map(|path| resolved(path).display().to_string())),
            crate::diagnostic::shell_word(&top.unwrap_or(self.home).to_string_lossy()),
        )))
    }

    fn is_original(&self, record: &Record) -> bool {
        if let Some(birthplace) = &self.birthplace {
            return birthplace.is(self.home);
        }
        // An entry is created before the files that it names are written. Its copy is created after them.
        let created = fs::metadata(self.entry).and_then(|entry| entry.created().or_else(|_| entry.modified()));
        let Ok(created) = created else { return false };
        let is_newer = |path: &Path| {
            let nearest = path.ancestors().find_map(|above| fs::metadata(above).ok());
            nearest.is_some_and(|found| found.modified().is_ok_and(|modified| modified >= created))
        };
        let outside: Vec<&Path> = record.targets().filter(|path| !resolved(path).starts_with(self.home)).collect();
        !outside.is_empty() && outside.into_iter().all(|path| is_terraforms(path) && is_newer(path))
    }

    fn may_write(&self, path: &Path) -> bool {
        let real = resolved(path);
        if real.components().any(|part| part == Component::Normal(".git".as_ref())) {
            return false;
        }
        let is_asked_above = self.asked.is_some_and(|asked| !asked.starts_with(self.home) && real.starts_with(asked));
        if is_asked_above {
            return true;
        }
        let Some(birthplace) = &self.birthplace else { return real.starts_with(self.home) };
        // A tree that was put back from an archive is a copy with no original beside it.
        let has_original = birthplace.path != self.home && birthplace.path.exists();
        if has_original && is_same_file(path, &carried(path, self.home, &birthplace.path)) {
            return false;
        }
        // A repository is copied by itself. With none, the copy can be of any folder above the home.
        real.starts_with(self.home) || (!self.home.join(".git").exists() && is_terraforms(&real))
    }
}

/// Where `path` is after its tree has gone from around `from` to around `to`.
fn carried(path: &Path, from: &Path, to: &Path) -> PathBuf {
    pathdiff::diff_paths(path, from).map_or_else(|| path.to_owned(), |relative| to.join(relative).clean())
}

fn folder_exists(path: &Path) -> bool {
    path.parent().is_some_and(disk::exists)
}

/// With the links resolved that lead to as much of `path` as exists.
fn resolved(path: &Path) -> PathBuf {
    for above in path.ancestors() {
        if let (Ok(real), Ok(rest)) = (dunce::canonicalize(above), path.strip_prefix(above)) {
            return real.join(rest).clean();
        }
    }
    path.to_owned()
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    resolved(one) == resolved(other) || link_id(one).is_some_and(|id| link_id(other) == Some(id))
}

fn is_terraforms(path: &Path) -> bool {
    const EXTENSIONS: [&str; 6] = ["tf", "tofu", "tfvars", "tfstate", "hcl", "json"];
    path.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known))
}
