//! What was read so that a downloaded module's provider block can be lifted after all.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::folder::FolderId;
use crate::addr::ModulePath;

/// `--bump` or `--vendor`, for one call of a root.
#[derive(Clone, Debug)]
pub struct TakeOver {
    pub call: ModulePath,
    pub way: Way,
}

#[derive(Clone, Debug)]
pub enum Way {
    Bump(Release),
    Vendor(Package),
}

/// Another release of a module, which the engine fetched.
#[derive(Clone, Debug)]
pub struct Release {
    pub version: String,
    /// The argument of the call that asks for it, `source` or `version`, and its new value.
    pub argument: (&'static str, String),
    /// As `Root::downloaded`, for the call and those inside it.
    pub downloaded: BTreeMap<ModulePath, FolderId>,
}

/// All that `init` downloaded for a call. The module can be a subfolder of it.
#[derive(Clone, Debug)]
pub struct Package {
    pub dir: PathBuf,
    /// Empty unless it came from a registry.
    pub version: String,
    /// Where the copy goes.
    pub copy: PathBuf,
    /// The text of each file, by its path from `dir`.
    pub files: Vec<(PathBuf, String)>,
    pub executables: Vec<PathBuf>,
}
