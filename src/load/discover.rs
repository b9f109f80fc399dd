//! Walks the file system.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use ignore::WalkBuilder;

use crate::model::{IsIgnored, Paths};

/// Folders of downloads and bookkeeping, which hold no root.
pub(super) const SKIPPED: &[&str] = &[
    ".git",
    ".terraform",
    ".terragrunt-cache",
    ".terragrunt-stack",
    ".tfmigrate",
    "node_modules",
    "terraform.tfstate.d",
];

/// Every folder at or below `top`, in order. Ignored ones are included: a root there is still a caller.
pub(super) fn folders(top: &Path) -> Vec<PathBuf> {
    let data_dir = crate::engine::data_dir(top).file_name().map(ToOwned::to_owned);
    let is_wanted = move |entry: &ignore::DirEntry| {
        let name = entry.file_name();
        entry.file_type().is_some_and(|kind| kind.is_dir())
            && SKIPPED.iter().all(|skipped| name != *skipped)
            && data_dir.as_deref() != Some(name)
    };
    let (sender, receiver) = std::sync::mpsc::channel();
    WalkBuilder::new(top).standard_filters(false).filter_entry(is_wanted).build_parallel().run(|| {
        Box::new(|entry| {
            let _ = sender.send(entry);
            ignore::WalkState::Continue
        })
    });
    let mut found: Vec<PathBuf> = receiver.try_iter().flatten().map(ignore::DirEntry::into_path).collect();
    // Parents come first, and the order is the same on every system.
    found.sort_by_cached_key(|path| path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "\0"));
    found
}

/// Nothing counts as ignored inside a folder that the user named although git ignores it.
pub(super) fn ignored_by_git(paths: &Paths) -> IsIgnored {
    let mut builder = WalkBuilder::new(paths.home());
    builder.hidden(false).ignore(false).parents(false).require_git(false);
    let (home, matcher) = (paths.home().to_owned(), Mutex::new(builder.build_matchers().pop()));
    let matches = move |path: &Path, is_dir: bool| {
        let Some((path, mut matcher)) = path.strip_prefix(&home).ok().zip(matcher.lock().ok()) else { return false };
        matcher.as_mut().is_some_and(|matcher| matcher.matched(path, is_dir).is_ignore())
    };
    match paths.dir != paths.home() && matches(&paths.dir, true) {
        true => Arc::new(|_| false),
        false => Arc::new(move |path| matches(path, false)),
    }
}
