//! Where the engine keeps things in a root.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use path_clean::PathClean;
use serde_json::Value;

use super::DEFAULT_WORKSPACE;
use crate::addr::Name;
use crate::engine::data_dir;
use crate::state::{Origin, State, StateError};

const STATE_FILE: &str = "terraform.tfstate";

/// Why a state file could not be read. The caller names the file.
#[derive(Debug)]
pub enum ReadError {
    Io(io::Error),
    State(StateError),
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => write!(f, "the state cannot be read: {error}"),
            Self::State(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for ReadError {}

/// `None` if there is no such file.
pub fn read_local(path: &Path, workspace: Name) -> Result<Option<State>, ReadError> {
    match fs::read(path) {
        Ok(bytes) => State::parse(Origin::Local(path.to_owned()), workspace, bytes).map(Some).map_err(ReadError::State),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(ReadError::Io(error)),
    }
}

/// The state files that exist, given the local backend's two settings: the default workspace's, then the rest by name.
pub fn local_states(root: &Path, path: Option<&str>, workspace_dir: Option<&str>) -> io::Result<Vec<(Name, PathBuf)>> {
    let locate =
        |setting: Option<&str>, default| root.join(setting.filter(|it| !it.is_empty()).unwrap_or(default)).clean();
    let mut candidates = Vec::new();
    match fs::read_dir(locate(workspace_dir, "terraform.tfstate.d")) {
        Ok(entries) => {
            for entry in entries {
                let entry = entry?;
                candidates.push((Name::from(entry.file_name().to_string_lossy()), entry.path().join(STATE_FILE)));
            }
        }
        Err(error) if is_absent(&error) => {}
        Err(error) => return Err(error),
    }
    // The engine never reads a folder named after the default workspace.
    candidates.retain(|(name, _)| name != DEFAULT_WORKSPACE);
    candidates.sort();
    let mut states = Vec::new();
    for (name, path) in [(DEFAULT_WORKSPACE.into(), locate(path, STATE_FILE))].into_iter().chain(candidates) {
        match fs::metadata(&path) {
            Ok(_) => states.push((name, path)),
            Err(error) if is_absent(&error) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(states)
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// The backend that `init` last set up, with any `-backend-config` applied.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Initialized {
    pub kind: String,
    pub path: Option<String>,
    pub workspace_dir: Option<String>,
}

pub fn initialized(root: &Path) -> Option<Initialized> {
    let record: Value = serde_json::from_slice(&fs::read(data_dir(root).join(STATE_FILE)).ok()?).ok()?;
    let text = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    let (kind, config) = (&record["backend"]["type"], &record["backend"]["config"]);
    Some(Initialized { kind: text(kind)?, path: text(&config["path"]), workspace_dir: text(&config["workspace_dir"]) })
}

/// The workspace that the engine would use in `root`.
pub fn current_workspace(root: &Path) -> Name {
    let named = |text: String| Some(Name::from(text.trim())).filter(|name| !name.is_empty());
    (env::var("TF_WORKSPACE").ok().and_then(named))
        .or_else(|| fs::read_to_string(data_dir(root).join("environment")).ok().and_then(named))
        .unwrap_or_else(|| DEFAULT_WORKSPACE.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn states_are_found_where_the_settings_put_them() {
        let top = tempfile::tempdir().unwrap();
        for file in
            ["main.tfstate", "root/ws/b/terraform.tfstate", "root/ws/a/terraform.tfstate", "root/ws/new/x", "root/ws/y"]
        {
            fs::create_dir_all(top.path().join(file).parent().unwrap()).unwrap();
            fs::write(top.path().join(file), "").unwrap();
        }
        let root = top.path().join("root");
        assert_eq!(local_states(&root, None, None).unwrap(), []);
        let found = local_states(&root, Some("../main.tfstate"), Some("ws")).unwrap();
        assert_eq!(found.iter().map(|(name, _)| name).collect::<Vec<_>>(), ["default", "a", "b"]);
        assert_eq!(found[0].1, top.path().join("main.tfstate"));
    }
}
