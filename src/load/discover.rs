//! Finds the folders of a repository, and the files that git ignores.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use ignore::WalkBuilder;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::store::{Kind, Listing, Store};
use crate::model::{IsIgnored, Paths};

/// Folders of downloads and bookkeeping, which hold no root.
const SKIPPED: &[&str] = &[
    ".git",
    ".terraform",
    ".terragrunt-cache",
    ".terragrunt-stack",
    ".tfmigrate",
    "node_modules",
    "terraform.tfstate.d",
];

/// Every folder at or below `top`, in order. Ignored ones are included: a root there is still a caller.
pub(super) fn folders(store: &Store, top: &Path) -> Vec<Listing> {
    let data_dir = crate::engine::data_dir(top);
    let is_skipped = |name: &OsStr| SKIPPED.iter().any(|it| name == *it) || data_dir.file_name() == Some(name);
    let children = |parent: &Listing| -> Vec<Listing> {
        let entries = parent.entries.iter().flatten();
        let folders: Vec<_> = entries.filter(|(name, kind)| *kind == Kind::Folder && !is_skipped(name)).collect();
        folders.into_par_iter().map(|(name, _)| store.list(parent.dir.join(name))).collect()
    };
    let mut found: Vec<Listing> = rayon::iter::walk_tree_prefix(store.list(top.to_owned()), children).collect();
    // Parents come first, and the order is the same on every system.
    found.sort_by_cached_key(|listing| listing.dir.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "\0"));
    found
}

/// Nothing counts as ignored inside a folder that the user named although git ignores it.
pub(super) fn ignored_by_git(paths: &Paths) -> IsIgnored {
    let mut builder = WalkBuilder::new(paths.home());
    builder.hidden(false).ignore(false).parents(false).require_git(false);
    let home = paths.home().to_owned();
    let Some(mut matcher) = builder.build_matchers().pop() else { return Arc::new(|_| false) };
    if paths.dir.strip_prefix(&home).is_ok_and(|dir| dir != Path::new("") && matcher.matched(dir, true).is_ignore()) {
        return Arc::new(|_| false);
    }
    // A file is asked about for each of its blocks.
    let shared = Mutex::new((matcher, FxHashMap::<OsString, bool>::default()));
    Arc::new(move |path| {
        let (matcher, answers) = &mut *shared.lock().unwrap_or_else(PoisonError::into_inner);
        *answers
            .entry(path.into())
            .or_insert_with(|| path.strip_prefix(&home).is_ok_and(|inside| matcher.matched(inside, false).is_ignore()))
    })
}
