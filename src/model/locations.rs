//! Which folders have a file. Versions of a project that differ only in the text of their files share this.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::folder::{Folder, FolderId};

pub(super) struct Locations {
    /// Paths hash many times as fast by their bytes as by their components. Made on first use.
    by_dir: OnceLock<FxHashMap<OsString, FolderId>>,
    /// For each file that is reached through a link, every folder that has it.
    links: FxHashMap<PathBuf, Vec<FolderId>>,
}

impl Locations {
    pub fn of(folders: &[Arc<Folder>]) -> Self {
        Self { by_dir: OnceLock::new(), links: links(folders) }
    }

    /// `dir` has no `.` or `..`, and no slash at its end.
    pub fn folder_at(&self, folders: &[Arc<Folder>], dir: &Path) -> Option<FolderId> {
        let by_dir = self.by_dir.get_or_init(|| {
            let dirs = folders.iter().map(|folder| folder.module.dir.as_os_str().to_owned());
            dirs.zip((0..).map(FolderId)).collect()
        });
        by_dir.get(dir.as_os_str()).copied()
    }

    pub fn sharers(&self, file: &Path) -> &[FolderId] {
        if self.links.is_empty() { &[] } else { self.links.get(file).map_or(&[], Vec::as_slice) }
    }
}

fn links(folders: &[Arc<Folder>]) -> FxHashMap<PathBuf, Vec<FolderId>> {
    if !folders.iter().any(|folder| folder.module.has_links) {
        return FxHashMap::default();
    }
    let entries = || {
        folders
            .iter()
            .enumerate()
            .flat_map(|(id, folder)| folder.module.entries.iter().map(move |entry| (id, folder, entry)))
    };
    let linked = entries().filter(|(_, folder, entry)| folder.module.is_link(entry));
    let mut links: FxHashMap<_, _> = linked.map(|(_, _, entry)| (entry.file.source.path.clone(), Vec::new())).collect();
    for (id, _, entry) in entries() {
        if let Some(sharers) = links.get_mut(&entry.file.source.path) {
            sharers.push(FolderId(id));
        }
    }
    links
}
