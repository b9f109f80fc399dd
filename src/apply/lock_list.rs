//! `.tfmigrate/locked` lists the states that a run has locked. A lock ends with its process, but the `.lock.info` file
//! beside the state does not, so after a kill the next run needs this list to find those files.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::backend::StateLock;
use crate::platform::{self, PRIVATE};

/// `folder` is `.tfmigrate/`.
pub fn exists(folder: &Path) -> bool {
    list_in(folder).exists()
}

/// A failure is passed over: recovery must be able to take locks on a full disk.
pub fn write<'a>(folder: &Path, states: impl IntoIterator<Item = &'a Path>) {
    let relative = |state: &Path| pathdiff::diff_paths(state, folder).unwrap_or_else(|| state.to_owned());
    let states: Vec<PathBuf> = states.into_iter().map(relative).collect();
    let Some(text) = serde_json::to_vec(&states).ok().filter(|_| !states.is_empty()) else { return };
    remove(folder);
    let _ = platform::create_new(&list_in(folder), Some(PRIVATE)).and_then(|mut file| file.write_all(&text));
}

pub fn remove(folder: &Path) {
    let _ = fs::remove_file(list_in(folder));
}

/// Deletes the `.lock.info` files that a killed run has left, and then the list.
pub fn clean_up(folder: &Path) {
    let Ok(text) = fs::read(list_in(folder)) else { return };
    for state in serde_json::from_slice::<Vec<PathBuf>>(&text).unwrap_or_default() {
        StateLock::remove_stale_info(&folder.join(state));
    }
    remove(folder);
}

fn list_in(folder: &Path) -> PathBuf {
    folder.join("locked")
}
