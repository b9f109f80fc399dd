//! Finding the journals that may hold an apply to a folder.
//!
//! Outside git the journal is in the folder that the apply was given, which can be above or below the one that undo
//! is given. A later `git init` leaves it there.

use std::path::{Path, PathBuf};

use super::journal::FOLDER;

pub fn around(dir: &Path) -> Vec<PathBuf> {
    let mut homes = Vec::new();
    for above in dir.ancestors().skip(1) {
        if above.join(FOLDER).is_dir() {
            homes.push(above.to_owned());
        }
    }
    let mut walk = ignore::WalkBuilder::new(dir);
    walk.standard_filters(false).hidden(true);
    // Another repository below this folder has its own history.
    walk.filter_entry(|entry| {
        entry.file_type().is_some_and(|kind| kind.is_dir()) && !entry.path().join(".git").exists()
    });
    for entry in walk.build().flatten() {
        if entry.path().join(FOLDER).is_dir() {
            homes.push(entry.into_path());
        }
    }
    homes
}
