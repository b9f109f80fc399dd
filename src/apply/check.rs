//! What must be true of the files before the first write.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::disk::{self, link_id};
use super::failure::{Failure, listed, shown};
use super::record::{FileEntry, Record};
use crate::config::FileName;
use crate::rewrite::change::ChangeSet;
use crate::source::encode;

/// Whether the file is as the entry expects to find it.
pub fn is_before(file: &FileEntry) -> Result<bool> {
    match &file.before {
        Some(text) => Ok(disk::read(&file.path)?.is_some_and(|bytes| bytes == *encode(text))),
        None => Ok(!disk::exists(&file.path)),
    }
}

/// The files that are not as `record` expects to find them. What states and moved files hold is not compared.
pub fn changed_targets(record: &Record) -> Result<Vec<PathBuf>> {
    let changed = |file: &FileEntry| is_before(file).map(|same| (!same).then(|| file.path.clone())).transpose();
    let mut paths: Vec<_> = record.files.par_iter().filter_map(changed).collect::<Result<_>>()?;
    for moved in &record.moves {
        if !disk::exists(&moved.from) {
            paths.push(moved.from.clone());
        }
        if disk::exists(&moved.to) {
            paths.push(moved.to.clone());
        }
    }
    Ok(paths)
}

/// The files that the plan read and that have since changed, come or gone.
pub fn changed_inputs(changes: &ChangeSet) -> Result<Vec<PathBuf>> {
    let sources = changes.inputs.par_iter().map(|source| {
        let same = disk::read(&source.path)?.is_some_and(|bytes| bytes == *source.bytes());
        Ok(if same { Vec::new() } else { vec![source.path.clone()] })
    });
    let folders = changes.folders.par_iter().map(|(folder, names)| changed_names(folder, names));
    Ok(sources.chain(folders).collect::<Result<Vec<_>>>()?.concat())
}

fn changed_names(folder: &Path, expected: &[OsString]) -> Result<Vec<PathBuf>> {
    if !folder.exists() {
        return Ok(expected.iter().map(|name| folder.join(name)).collect());
    }
    let is_configuration = |name: &&OsString| FileName::parse(&name.to_string_lossy()).is_some();
    let listing = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
    let listing: Vec<OsString> = listing.with_context(|| format!("cannot read {}", shown(folder)))?;
    let [found, expected] =
        [&listing, expected].map(|names| names.iter().filter(is_configuration).collect::<BTreeSet<_>>());
    Ok(found.symmetric_difference(&expected).map(|name| folder.join(name)).filter(|path| !path.is_dir()).collect())
}

/// Refuses read-only files. The mode counts even for a user whom it would not stop: someone set it on purpose.
pub fn writable<'a>(paths: impl Iterator<Item = &'a Path>) -> Result<(), Failure> {
    let is_refused = |path: &&Path| {
        fs::metadata(path).is_ok_and(|metadata| metadata.permissions().readonly() || disk::open(path).is_err())
    };
    match listed(paths.filter(is_refused).map(shown)) {
        refused if refused.is_empty() => Ok(()),
        refused => Err(Failure::NeedsPerson(format!(
            "cannot change what is read-only: {refused}. Nothing was written: allow writing, and try again."
        ))),
    }
}

/// Refuses a change set that would, through links, write one file in two ways, or change a file that it means to keep.
pub fn links(changes: &ChangeSet, states: &[&Path]) -> Result<(), Failure> {
    let refuse = |problem: String| Err(Failure::NeedsPerson(format!("{problem}. Nothing was written.")));

    let mut seen = FxHashSet::default();
    let moved = changes.moves.iter().flat_map(|moved| [&moved.from, &moved.to]);
    if let Some(path) = changes.files.iter().map(|file| &file.path).chain(moved).find(|path| !seen.insert(*path)) {
        return Err(anyhow!("the plan changes {} twice", shown(path)).into());
    }
    if let Some(moved) = changes
        .moves
        .iter()
        .find(|moved| !moved.keeps_meaning && fs::read_link(&moved.from).is_ok_and(|to| to.is_relative()))
    {
        return refuse(format!("{} is a relative link, which would break if it moved", shown(&moved.from)));
    }

    let mut identities = FxHashMap::default();
    for &path in states {
        let identity = link_id(path).ok_or_else(|| dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned()));
        if let Some(other) = identities.insert(identity, path) {
            return refuse(format!("{} and {} are one state, which two roots use", shown(other), shown(path)));
        }
    }

    let edits =
        changes.files.iter().filter_map(|file| Some((link_id(&file.path)?, (&file.path, file.after.as_ref()?))));
    let edits: FxHashMap<_, _> = edits.collect();
    if edits.is_empty() {
        return Ok(());
    }
    let kept = changes.inputs.iter().filter(|source| !seen.contains(&source.path)).map(|source| (&source.path, source));
    for (path, wanted) in changes.files.iter().filter_map(|file| Some((&file.path, file.after.as_ref()?))).chain(kept) {
        if let Some((edited, after)) = link_id(path).and_then(|id| edits.get(&id))
            && after.text != wanted.text
        {
            let path = shown(path);
            let edited = shown(edited);
            return refuse(format!(
                "{edited} and {path} are hard links to one file but must now differ: make one a copy"
            ));
        }
    }
    Ok(())
}
