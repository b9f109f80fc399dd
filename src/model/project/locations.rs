//! Which folders have a file. Versions of a project that differ only in the text of their files share this.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::Shared;
use crate::config::ConfigFile;
use crate::model::folder::{Folder, FolderId};
use crate::model::references;

type FoldersByPath = FxHashMap<PathBuf, Vec<FolderId>>;

#[derive(Default)]
pub(super) struct Locations {
    /// Paths hash many times as fast by their bytes as by their components. Made on first use.
    by_dir: OnceLock<FxHashMap<OsString, FolderId>>,
    /// For each file that is reached through a link, every folder that has it.
    links: FoldersByPath,
    /// For each test, query or hidden file, every folder that has it.
    companions: FoldersByPath,
    /// For the folder of each module that tests may run, the folders that have those.
    testers: FoldersByPath,
}

impl Locations {
    pub fn of(folders: &Shared<Folder>) -> Self {
        let mut locations = Self { links: links(folders), ..Self::default() };
        for (id, folder) in folders.iter().enumerate() {
            for file in companions(folder) {
                locations.companions.entry(file.source.path.clone()).or_default().push(FolderId(id));
            }
            for dir in tested_dirs(folder) {
                locations.testers.entry(dir).or_default().push(FolderId(id));
            }
        }
        locations
    }

    /// Whether they still hold once the files of `old` have been edited.
    pub fn stay_the_same(old: &Folder, new: &Folder) -> bool {
        companions(old).count() == companions(new).count() && tested_dirs(old) == tested_dirs(new)
    }

    /// `dir` has no `.` or `..`, and no slash at its end.
    pub fn folder_at(&self, folders: &Shared<Folder>, dir: &Path) -> Option<FolderId> {
        let by_dir = self.by_dir.get_or_init(|| {
            let dirs = folders.iter().map(|folder| folder.module.dir.as_os_str().to_owned());
            dirs.zip((0..).map(FolderId)).collect()
        });
        by_dir.get(dir.as_os_str()).copied()
    }

    pub fn sharers(&self, file: &Path) -> &[FolderId] {
        at(&self.links, file)
    }

    pub fn is_linked(&self, file: &Path) -> bool {
        !self.sharers(file).is_empty()
    }

    pub fn companion_owners(&self, file: &Path) -> &[FolderId] {
        at(&self.companions, file)
    }

    pub fn testers(&self, dir: &Path) -> &[FolderId] {
        at(&self.testers, dir)
    }
}

fn at<'m>(folders: &'m FoldersByPath, path: &Path) -> &'m [FolderId] {
    if folders.is_empty() { &[] } else { folders.get(path).map_or(&[], Vec::as_slice) }
}

fn companions(folder: &Folder) -> impl Iterator<Item = &Arc<ConfigFile>> {
    folder.tests.iter().chain(&folder.queries).chain(folder.hidden.iter().map(|entry| &entry.file))
}

fn tested_dirs(folder: &Folder) -> BTreeSet<PathBuf> {
    let blocks = folder.tests.iter().flat_map(|file| file.blocks());
    blocks.map(|block| references::module_run_by(&folder.module.dir, block)).collect()
}

fn links(folders: &Shared<Folder>) -> FoldersByPath {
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
