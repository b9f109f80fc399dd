//! The states of a root that were not read. Such a state is not an empty one.

use std::path::PathBuf;

use crate::addr::Name;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unread {
    /// In a backend of this type, which only `--remote` reaches.
    Backend(Name),
    /// That of the Terragrunt unit in this folder, which only `--remote` reaches.
    Unit(PathBuf),
    /// That of the unit in this folder, which deploys a release of the root, or whose `source` is not known. Its state
    /// must not follow the files as they are now.
    OtherSource(PathBuf),
    /// A local one that is not at this path. Git usually ignores a state, so it may be on another machine.
    Absent(PathBuf),
    /// A local one, whose path could not be worked out.
    ComputedPath,
    /// Reading this file, or the backend of this folder, failed. A blocker says why.
    Failed(PathBuf),
    /// The backend is partial, so another `-backend-config` can lead to a state that nothing here names.
    Others,
}

impl Unread {
    pub fn needs_remote(&self) -> bool {
        matches!(self, Self::Backend(_) | Self::Unit(_) | Self::ComputedPath)
    }

    /// What to do so that the state is known.
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Backend(_) | Self::Unit(_) | Self::ComputedPath => {
                "Add --remote, to read and write every workspace through the engine."
            }
            Self::OtherSource(_) => {
                "Give that Terragrunt unit a plain local `source`, or pass --exclude with its folder if it deploys something else."
            }
            Self::Absent(_) => {
                "Run this where the state is, or name it with --state. If it has none anywhere, add --no-other-states."
            }
            Self::Failed(_) => "Make that state readable, then run this again.",
            Self::Others => {
                "Name them all with --each-backend-config, or confirm with --no-other-states that there is no other."
            }
        }
    }
}
