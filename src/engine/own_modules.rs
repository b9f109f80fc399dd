//! A stand-in for a root's `.terraform`, in which modules can be installed while the real one stays as it is.

use std::fs;
use std::path::Path;

use anyhow::Result;
use tempfile::TempDir;

use crate::platform;

/// It has links to all that `real` holds, but for the modules. Of those it has a copy of the list, which gives the
/// real folder of each, so none that is still called is fetched again.
pub fn with_own_modules(real: &Path) -> Result<TempDir> {
    let own = platform::private_folder("tfmigrate-")?;
    fs::create_dir(own.path().join("modules"))?;
    if !real.exists() {
        return Ok(own);
    }
    for entry in fs::read_dir(real)? {
        let entry = entry?;
        if entry.file_name() != "modules" {
            platform::link(&entry.path(), &own.path().join(entry.file_name()), entry.path().is_dir())?;
        }
    }
    let list = "modules/modules.json";
    if real.join(list).exists() {
        fs::copy(real.join(list), own.path().join(list))?;
    }
    Ok(own)
}
