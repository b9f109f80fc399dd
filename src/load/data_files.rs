//! The files that `file` and `fileset` read, in the working tree or in a commit.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rustc_hash::FxHashMap;

use super::store::{Kind, Store};
use crate::model::{Files, IsIgnored, Project};

pub struct StoredFiles {
    store: Store,
    /// For a commit. It has no file that git ignores, and such a file is taken to have been there all along.
    is_ignored: Option<IsIgnored>,
    /// A link can lead anywhere, and what is read can end up in a published message as a key.
    home: PathBuf,
    texts: Mutex<FxHashMap<PathBuf, Option<String>>>,
}

impl StoredFiles {
    pub(super) fn new(store: Store, project: &Project) -> Self {
        let is_ignored = matches!(store, Store::Commit(_)).then(|| IsIgnored::clone(&project.is_ignored));
        Self { store, is_ignored, home: project.paths.home().to_owned(), texts: Mutex::default() }
    }

    fn is_in_repository(&self, path: &Path) -> bool {
        let resolved = self.store.resolve(path).or_else(|| Store::Disk.resolve(path));
        resolved
            .is_some_and(|it| it.strip_prefix(&self.home).is_ok_and(|inside| inside.iter().all(|name| name != ".git")))
    }

    fn is_only_on_disk(&self, path: &Path) -> bool {
        self.is_ignored.as_ref().is_some_and(|is_ignored| is_ignored(path))
    }
}

impl Files for StoredFiles {
    fn text(&self, path: &Path) -> Option<String> {
        if let Some(known) = self.texts.lock().ok()?.get(path) {
            return known.clone();
        }
        if !self.is_in_repository(path) {
            return None;
        }
        let text = match self.store.text(path) {
            Err(_) if self.is_only_on_disk(path) => Store::Disk.text(path),
            text => text,
        };
        // A checkout can change line ends.
        let text = text.ok().map(|text| text.replace("\r\n", "\n"));
        self.texts.lock().ok()?.insert(path.to_owned(), text.clone());
        text
    }

    fn below(&self, dir: &Path, depth: usize) -> Vec<String> {
        if !self.is_in_repository(dir) {
            return Vec::new();
        }
        let mut found = BTreeSet::new();
        list(&self.store, dir, "", depth, &mut found);
        if self.is_ignored.is_some() {
            let mut on_disk = BTreeSet::new();
            list(&Store::Disk, dir, "", depth, &mut on_disk);
            found.extend(on_disk.into_iter().filter(|name| self.is_only_on_disk(&dir.join(name))));
        }
        found.into_iter().collect()
    }
}

/// A link to a folder is not followed, since it can lead back up.
pub(super) fn list(store: &Store, dir: &Path, prefix: &str, depth: usize, found: &mut BTreeSet<String>) {
    for (name, kind) in store.list(dir.to_owned()).names() {
        let path = dir.join(&name);
        match kind {
            Kind::Folder if depth == 0 || matches!(name.as_str(), ".git" | ".terraform" | ".tfmigrate") => {}
            Kind::Folder => list(store, &path, &format!("{prefix}{name}/"), depth - 1, found),
            Kind::Link if !store.has(&path) || store.folder_at(&path).is_some() => {}
            Kind::File | Kind::Link => _ = found.insert(format!("{prefix}{name}")),
        }
    }
}
