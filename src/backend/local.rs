//! Where the engine keeps things in a root.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use path_clean::PathClean;
use positioned_io::ReadAt;
use rayon::prelude::*;
use serde_json::Value;

use super::DEFAULT_WORKSPACE;
use crate::addr::Name;
use crate::config::Module;
use crate::engine::data_dir;
use crate::eval::concrete::{self, Budget, Environment, Found, NoValue, Outcome, Selector};
use crate::model::StateLocation;
use crate::model::deployments::Setting;
use crate::state::{Origin, State, StateError};

const STATE_FILE: &str = "terraform.tfstate";
const WORKSPACE_DIR: &str = "terraform.tfstate.d";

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

impl ReadError {
    /// What to do about it, as the start of a sentence.
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Io(error) if error.kind() == ErrorKind::OutOfMemory => {
                "Give tfmigrate more memory than the state's size"
            }
            Self::Io(error) if error.kind() == ErrorKind::PermissionDenied => "Get permission to read it",
            Self::Io(error) if error.kind() == ErrorKind::NotFound => {
                "A link there leads nowhere. Restore what it points at, or delete the link"
            }
            Self::Io(_) => "Make the file readable",
            Self::State(StateError::Encrypted) => "Give the engine its encryption settings",
            Self::State(StateError::GitCrypt) => "Run `git-crypt unlock`",
            Self::State(StateError::LfsPointer) => "Run `git lfs pull`",
            Self::State(StateError::NotUtf8(_)) => {
                "Save it as UTF-8 (in Windows PowerShell, `terraform state pull > FILE` writes UTF-16)"
            }
            Self::State(StateError::UnknownFormat(..3)) => "Apply once with Terraform 0.11, which upgrades the format",
            Self::State(StateError::UnknownFormat(_)) => "Upgrade tfmigrate",
            Self::State(StateError::Malformed { .. }) => "Restore the state from a backup",
        }
    }
}

/// `None` if there is no such file.
pub fn read_local(path: &Path, workspace: Name) -> Result<Option<State>, ReadError> {
    match read_in_parts(path) {
        Ok(bytes) => State::parse(Origin::Local(path.to_owned()), workspace, bytes).map(Some).map_err(ReadError::State),
        Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => Ok(None),
        Err(error) => Err(ReadError::Io(error)),
    }
}

/// As `fs::read`, on all cores. Most of the time for a large state goes to the first touch of each page.
fn read_in_parts(path: &Path) -> io::Result<Vec<u8>> {
    const PART_BYTES: usize = 4 << 20;
    let mut file = fs::File::open(path)?;
    let length = usize::try_from(file.metadata()?.len()).map_err(|_| ErrorKind::OutOfMemory)?;
    let mut bytes: Vec<u8> = bytemuck::try_zeroed_vec(length).map_err(|()| ErrorKind::OutOfMemory)?;
    let read = |(number, part): (usize, &mut [u8])| file.read_exact_at((number * PART_BYTES) as u64, part);
    bytes.par_chunks_mut(PART_BYTES).enumerate().try_for_each(read)?;
    // A pipe has no length, and cannot seek.
    if length > 0 {
        file.seek(SeekFrom::Start(length as u64))?;
    }
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The state files that exist, given the local backend's two settings: the default workspace's, then the rest by name.
pub fn local_states(root: &Path, path: Option<&str>, workspace_dir: Option<&str>) -> io::Result<Vec<(Name, PathBuf)>> {
    let mut candidates = Vec::new();
    let workspaces = locate(root, workspace_dir, WORKSPACE_DIR);
    match fs::read_dir(&workspaces) {
        Ok(entries) => {
            for entry in entries {
                let entry = entry?;
                candidates.push((Name::from(entry.file_name().to_string_lossy()), entry.path().join(STATE_FILE)));
            }
        }
        Err(error) if is_absent(&error) && !workspaces.is_symlink() => {}
        Err(error) => return Err(error),
    }
    // The engine never reads a folder named after the default workspace.
    candidates.retain(|(name, _)| name != DEFAULT_WORKSPACE);
    candidates.sort();
    let mut states = Vec::new();
    for (name, path) in [(DEFAULT_WORKSPACE.into(), locate(root, path, STATE_FILE))].into_iter().chain(candidates) {
        // A link to a volume that is not mounted is a state that cannot be read, and not an empty one.
        match fs::symlink_metadata(&path) {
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
    pub settings: Vec<(Name, Name)>,
    /// Where it keeps the state, for people.
    pub key: String,
}

pub fn initialized(root: &Path) -> Option<Initialized> {
    initialized_in(&data_dir(root))
}

pub(super) fn initialized_in(data: &Path) -> Option<Initialized> {
    let record: Value = serde_json::from_slice(&fs::read(data.join(STATE_FILE)).ok()?).ok()?;
    let text = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    let kind = text(&record["backend"]["type"])?;
    let settings = super::settings::of_json(&record["backend"]["config"]);
    let setting = |name: &str| {
        settings.iter().find(|(own, _)| own == name).map_or(Setting::Unknown, |(_, it)| Setting::Known(it.clone()))
    };
    let key = StateLocation::new(&kind, None, setting).to_string();
    Some(Initialized { kind, settings, key })
}

/// The local backend's two settings. A missing one has its default.
pub struct LocalPlaces {
    pub path: Option<String>,
    pub workspace_dir: Option<String>,
}

impl LocalPlaces {
    /// Where a workspace's state is, or would be.
    pub fn file(&self, root: &Path, workspace: &str) -> PathBuf {
        if workspace == DEFAULT_WORKSPACE {
            return locate(root, self.path.as_deref(), STATE_FILE);
        }
        locate(root, self.workspace_dir.as_deref(), WORKSPACE_DIR).join(workspace).join(STATE_FILE)
    }
}

fn locate(root: &Path, setting: Option<&str>, default: &str) -> PathBuf {
    root.join(setting.filter(|it| !it.is_empty()).unwrap_or(default)).clean()
}

/// Where a root with the local backend keeps its states: by `values` of `-backend-config`, or else as `init` set it
/// up. `None` if a setting cannot be worked out.
pub fn local_places(module: &Module, values: Option<&[String]>) -> Option<LocalPlaces> {
    let mut places = LocalPlaces { path: None, workspace_dir: None };
    let Some(declared) = module.backend() else { return Some(places) };
    let mut given = BTreeMap::new();
    match values {
        Some(values) => {
            for value in values {
                let read = |file: &str| fs::read(module.dir.join(file)).ok().map(crate::source::decode);
                given.extend(super::settings_in(value, read)?);
            }
        }
        None => {
            if let Some(initialized) = initialized(&module.dir).filter(|initialized| initialized.kind == "local") {
                given.extend(initialized.settings.into_iter().filter(|(_, value)| !value.is_empty()));
            }
        }
    }
    for (name, place) in [("path", &mut places.path), ("workspace_dir", &mut places.workspace_dir)] {
        *place = given.remove(name).map(String::from);
        if let (None, Some(expr)) = (&place, declared.block.body.value(name)) {
            let locals = Locals { module, budget: Budget::default() };
            *place = Some(concrete::evaluate(expr, &locals).text().ok()?.into());
        }
    }
    Some(places)
}

/// OpenTofu works out a backend's settings from locals. A variable can have another value in each run.
struct Locals<'a> {
    module: &'a Module,
    budget: Budget,
}

impl Environment for Locals<'_> {
    fn find(&self, root: &str, path: &[Selector]) -> Outcome<Found> {
        let local = match (root, path.first().and_then(Selector::name)) {
            ("local", Some(name)) => self.module.local(name).ok_or(NoValue::Unknown)?,
            _ => return Err(NoValue::Unknown),
        };
        Ok(Found { value: concrete::evaluate(local.expr, self), used: 1 })
    }

    fn budget(&self) -> &Budget {
        &self.budget
    }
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
