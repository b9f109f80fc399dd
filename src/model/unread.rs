//! The states of a root that were not read. Such a state is not an empty one.

use std::path::PathBuf;

use crate::addr::Name;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unread {
    /// In a backend of this type, which only `--remote` reaches.
    Backend(Name),
    /// That of the Terragrunt unit in this folder, which only `--remote` reaches.
    Unit(PathBuf),
    /// A local one, whose path could not be worked out.
    ComputedPath,
    /// Reading this file, or the backend of this folder, failed. A blocker says why.
    Failed(PathBuf),
    /// The backend is partial, so another `-backend-config` can lead to a state that nothing here names.
    Others,
}

impl Unread {
    /// The flag that reads it, if one does.
    pub fn flag(&self) -> Option<&'static str> {
        match self {
            Self::Backend(_) | Self::Unit(_) | Self::ComputedPath => Some("--remote"),
            Self::Others => Some("--each-backend-config"),
            Self::Failed(_) => None,
        }
    }
}
