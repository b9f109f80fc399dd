//! Where a state was read from.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Local(PathBuf),
    /// Pulled by the engine.
    Remote(Arc<Remote>),
}

/// One configured backend. It has a state for each workspace.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Remote {
    /// Where the engine runs: the root's folder, or a Terragrunt unit's.
    #[serde(rename = "root")]
    pub dir: PathBuf,
    #[serde(default)]
    pub route: Route,
    /// If the backend stores its states encrypted, no plain copy may reach the disk.
    pub encrypted: bool,
    /// Whether `tofu` is preferred where both engines are installed.
    pub opentofu: bool,
    /// Where the backend keeps the state, for people, as in `s3:states/prod.tfstate`.
    #[serde(default)]
    pub key: Option<String>,
    /// `-var` and `-var-file`. They can hold the key to an encrypted state, so they are never stored.
    #[serde(skip)]
    pub variables: Vec<OsString>,
}

/// How the engine comes to know the backend.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    /// The user has run `init`.
    #[default]
    Initialized,
    Terragrunt,
    /// From these values of `-backend-config`, in a scratch folder. A file is named from the root's folder.
    Configured(Vec<String>),
}

impl Origin {
    /// The file, or the folder in which the engine reaches the backend.
    pub fn path(&self) -> &Path {
        match self {
            Self::Local(path) => path,
            Self::Remote(remote) => &remote.dir,
        }
    }

    pub fn remote(&self) -> Option<&Remote> {
        match self {
            Self::Local(_) => None,
            Self::Remote(remote) => Some(remote),
        }
    }

    pub fn is_encrypted(&self) -> bool {
        self.remote().is_some_and(|remote| remote.encrypted)
    }
}

impl Remote {
    /// One workspace's state, as messages name it. `dir` is this backend's folder, as they name that.
    pub fn describe(&self, dir: &str, workspace: &str) -> String {
        match &self.key {
            Some(key) => format!("the remote state of {dir} ({key}, workspace {workspace})"),
            None => format!("the remote state of {dir} (workspace {workspace})"),
        }
    }
}

/// A value of `-backend-config` for a printed command. A setting that may be a secret is left out.
pub fn shown_setting(value: &str) -> String {
    const PUBLIC: [&str; 12] = [
        "bucket",
        "key",
        "prefix",
        "path",
        "region",
        "workspace_dir",
        "workspace_key_prefix",
        "dynamodb_table",
        "container_name",
        "storage_account_name",
        "resource_group_name",
        "schema_name",
    ];
    match value.split_once('=') {
        Some((name, _)) if !PUBLIC.contains(&name) => format!("{name}=..."),
        _ => value.to_owned(),
    }
}
