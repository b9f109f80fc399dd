//! Variables, outputs or provider configurations that have another name in a newer version of a project.

use std::collections::BTreeMap;

use super::folder::FolderId;

#[derive(Clone, Debug)]
pub struct Renamed<T> {
    pub folder: FolderId,
    pub from: T,
    pub to: T,
}

#[derive(Clone, Debug)]
pub struct Renames<T> {
    by_folder: BTreeMap<FolderId, Vec<Renamed<T>>>,
    /// By the old name and then the folder.
    new_names: BTreeMap<T, BTreeMap<FolderId, T>>,
    old_names: BTreeMap<T, BTreeMap<FolderId, T>>,
}

impl<T> Default for Renames<T> {
    fn default() -> Self {
        Self { by_folder: BTreeMap::new(), new_names: BTreeMap::new(), old_names: BTreeMap::new() }
    }
}

impl<T: Clone + Ord> Renames<T> {
    pub fn push(&mut self, renamed: Renamed<T>) {
        self.by_folder.entry(renamed.folder).or_default().push(renamed.clone());
        let Renamed { folder, from, to } = renamed;
        self.new_names.entry(from.clone()).or_default().insert(folder, to.clone());
        self.old_names.entry(to).or_default().entry(folder).or_insert(from);
    }

    pub fn iter(&self) -> impl Iterator<Item = &Renamed<T>> {
        self.by_folder.values().flatten()
    }

    pub fn is_empty(&self) -> bool {
        self.new_names.is_empty()
    }

    /// What `old` of `folder` is called now. That is `old` unless it is renamed.
    pub fn new_name<'a>(&'a self, folder: FolderId, old: &'a T) -> &'a T {
        self.new_names.get(old).and_then(|names| names.get(&folder)).unwrap_or(old)
    }

    /// What `new` of `folder` was called before.
    pub fn old_name<'a>(&'a self, folder: FolderId, new: &'a T) -> &'a T {
        self.old_names.get(new).and_then(|names| names.get(&folder)).unwrap_or(new)
    }

    /// Each folder that renames `old`, with the new name there.
    pub fn new_names(&self, old: &T) -> impl Iterator<Item = (FolderId, &T)> + use<'_, T> {
        self.new_names.get(old).into_iter().flatten().map(|(folder, new)| (*folder, new))
    }

    /// What `new` was called before, in any folder.
    pub fn any_old_name<'a>(&'a self, new: &'a T) -> &'a T {
        self.old_names.get(new).and_then(|names| names.values().next()).unwrap_or(new)
    }

    /// The old and the new name of each that `folder` renames.
    pub fn in_folder(&self, folder: FolderId) -> impl Iterator<Item = (&T, &T)> {
        self.by_folder.get(&folder).into_iter().flatten().map(|it| (&it.from, &it.to))
    }
}
