//! Names for the copy that is made before a state is written.

use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use super::disk;

/// `STATE.UNIXTIME.backup`, as the engine names them, with the first time from now on that is free.
pub fn free_name(state: &Path) -> PathBuf {
    let mut time = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_secs());
    loop {
        let mut name = state.as_os_str().to_owned();
        name.push(format!(".{time}.backup"));
        if !disk::exists(name.as_ref()) {
            return name.into();
        }
        time += 1;
    }
}
