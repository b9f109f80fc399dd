//! Reads each selected root's states, in every workspace, and notes those that it could not read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use rayon::prelude::*;

use super::absent::AbsentStates;
use super::backend_configs::{self, Candidate};
use super::checkout::WorkingTree;
use super::store::Store;
use crate::addr::{Flavor, Name};
use crate::backend::{self, LocalPlaces, ReadError};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::deployments::BackendConfig;
use crate::model::{Folder, FolderId, Paths, Root, StateLocation, Storage, TerragruntUnit, Unread};
use crate::plan::Options;
use crate::state::{Origin, Remote, Route, StateError};

pub(super) fn read(
    roots: &mut [Root],
    folders: &[Folder],
    tree: &WorkingTree,
    paths: &Paths,
    options: &Options,
) -> Result<()> {
    let absent = AbsentStates::new(tree, folders, paths, options);
    let selected: Vec<FolderId> = roots.iter().filter(|root| root.is_selected).map(|root| root.folder).collect();
    let given = given_state(&selected, folders, paths, options)?;
    let configurations = configurations(roots, folders, paths, options)?;
    let doing = if options.remote { "Pulling the states of roots" } else { "Reading the states of roots" };
    let progress = crate::progress::start(doing, Some(selected.len()));
    roots.par_iter_mut().filter(|root| root.is_selected).try_for_each(|root| {
        let mut reader = Reader {
            folder: &folders[root.folder.0],
            given: given.as_ref().filter(|(owner, _)| *owner == root.folder).map(|(_, path)| path.as_path()),
            configurations: configurations.get(&root.folder).map_or(&[], Vec::as_slice),
            absent: &absent,
            root,
            paths,
            options,
        };
        reader.read().map(|()| progress.inc(1))
    })?;
    refuse_shared(roots, paths);
    Ok(())
}

/// `--state`, and the root that it is for.
fn given_state(
    selected: &[FolderId],
    folders: &[Folder],
    paths: &Paths,
    options: &Options,
) -> Result<Option<(FolderId, PathBuf)>> {
    let Some(path) = &options.state else { return Ok(None) };
    let path = dunce::canonicalize(path).with_context(|| format!("cannot read {}", path.display()))?;
    let named = selected.iter().find(|folder| folders[folder.0].module.dir == paths.dir);
    match (named, selected) {
        (Some(owner), _) | (None, [owner]) => Ok(Some((*owner, path))),
        _ => bail!(
            "--state is one root's state, and {} holds {} roots; name that root's folder",
            paths.show(&paths.dir),
            selected.len()
        ),
    }
}

fn configurations(
    roots: &[Root],
    folders: &[Folder],
    paths: &Paths,
    options: &Options,
) -> Result<BTreeMap<FolderId, Vec<Vec<String>>>> {
    let mut ids = Vec::new();
    let mut candidates = Vec::new();
    for root in roots.iter().filter(|root| root.is_selected && root.units.is_empty()) {
        let folder = &folders[root.folder.0];
        if folder.module.backend().is_some() {
            ids.push(root.folder);
            candidates.push(Candidate { dir: &folder.module.dir, is_partial: is_partial(root, folder) });
        }
    }
    let mut given: BTreeMap<_, _> =
        ids.into_iter().zip(backend_configs::assign(&candidates, paths, options)?).collect();
    for root in roots.iter().filter(|root| !root.declared.is_empty() && options.state.is_none()) {
        if let Some(none) = given.get_mut(&root.folder).filter(|given| given.is_empty()) {
            none.extend(root.backend_configs.iter().map(|config| config.values.clone()));
        }
    }
    Ok(given)
}

fn is_partial(root: &Root, folder: &Folder) -> bool {
    folder
        .module
        .backend()
        .is_some_and(|backend| StateLocation::is_partial(backend) || !root.backend_configs.is_empty())
}

pub(super) fn backend_kind(folder: &Folder) -> Name {
    if let Some(declared) = folder.module.backend() {
        return declared.kind().into();
    }
    if folder.has("terraform.tfstate") || folder.has("terraform.tfstate.d") {
        return "local".into();
    }
    // A wrapper can add a backend that the files do not show.
    backend::initialized(&folder.module.dir).map_or_else(|| "local".into(), |initialized| initialized.kind.into())
}

pub(super) fn is_encrypted(folder: &Folder) -> bool {
    folder.module.encrypts_state() || backend::is_encrypted_by_environment()
}

/// The backend of the root in `folder`, as the engine reaches it in `dir`.
pub(super) fn remote(folder: &Folder, dir: &Path, route: Route, options: &Options) -> Remote {
    let encrypted = is_encrypted(folder) || (route == Route::Terragrunt && super::terragrunt::encrypts_state(dir));
    let opentofu = options.to.map_or(encrypted, |target| target.flavor() == Flavor::OpenTofu);
    Remote { dir: dir.to_owned(), route, encrypted, opentofu, key: None, variables: options.engine_variables.clone() }
}

/// Reads the states of one root.
struct Reader<'a> {
    root: &'a mut Root,
    folder: &'a Folder,
    /// The file that stands for the default workspace's state.
    given: Option<&'a Path>,
    /// The values of `-backend-config`, for each state that the user named.
    configurations: &'a [Vec<String>],
    absent: &'a AbsentStates<'a>,
    paths: &'a Paths,
    options: &'a Options,
}

impl Reader<'_> {
    fn read(&mut self) -> Result<()> {
        self.root.are_states_sought = true;
        if self.root.units.is_empty() {
            self.read_own()?;
        } else {
            self.read_units();
        }
        self.root.unread.extend(self.root.other_units.iter().map(|unit| Unread::OtherSource(unit.dir.clone())));
        Ok(())
    }

    fn read_own(&mut self) -> Result<()> {
        let kind = backend_kind(self.folder);
        let places = if kind == "local" { self.local_places() } else { None };
        // Through the engine an encrypted local state can be read too.
        if self.is_pulling() && (places.is_none() || self.is_encrypted()) {
            self.pull_root()?;
        } else if let Some(places) = places {
            self.read_local(&places);
        } else {
            self.root.unread.push(if kind == "local" { Unread::ComputedPath } else { Unread::Backend(kind.clone()) });
            self.root.storage = Storage::Unread(kind);
            self.read_files(Vec::new());
        }
        self.note_initialized();

        let is_declared = !self.root.declared.is_empty() && self.options.backend_config.is_empty();
        let is_listed =
            is_declared || (!self.options.each_backend_config.is_empty() && !self.configurations.is_empty());
        let is_unread = matches!(self.root.storage, Storage::Unread(_));
        self.root.is_partial = is_partial(self.root, self.folder);
        if self.root.is_partial && !is_unread && !is_listed && !self.options.no_other_states {
            self.root.unread.push(Unread::Others);
        }
        Ok(())
    }

    /// The states that were reached as `init` set the backend up are those of the configuration that it was given.
    fn note_initialized(&mut self) {
        let module = &self.folder.module;
        let Some(declared) = module.backend().filter(|_| self.folder.has(".terraform")) else { return };
        let Some(mut initialized) = backend::initialized(&module.dir) else { return };
        if self.configurations.is_empty() && !self.root.states.is_empty() {
            let is_it = |config: &&mut BackendConfig| {
                !config.settings.is_empty() && config.settings.iter().all(|it| initialized.settings.contains(it))
            };
            if let Some(config) = self.root.backend_configs.iter_mut().find(is_it) {
                config.states = Some(self.root.states.clone());
            }
        }
        let is_written =
            |name: &str| declared.value(name).is_some() || declared.block.body.blocks_of(name).next().is_some();
        initialized.settings.retain(|(name, _)| !is_written(name));
        self.root.initialized = initialized.settings;
    }

    /// Notes that the states from the `first` on were read through the configuration at `position`, if there is one.
    fn note_configuration(&mut self, position: usize, first: usize) {
        let Some(values) = self.configurations.get(position) else { return };
        let mut config = backend_configs::configuration(&Store::Disk, &self.folder.module.dir, values.clone());
        config.states = Some(self.root.states[first..].to_vec());
        self.root.backend_configs.retain(|known| known.states.is_some() || !values.ends_with(&known.values));
        self.root.backend_configs.push(config);
    }

    fn is_pulling(&self) -> bool {
        self.options.remote && self.given.is_none()
    }

    fn is_encrypted(&self) -> bool {
        is_encrypted(self.folder)
    }

    /// `None` if one of them cannot be worked out.
    fn local_places(&self) -> Option<Vec<LocalPlaces>> {
        let module = &self.folder.module;
        if self.configurations.is_empty() {
            return Some(vec![backend::local_places(module, None)?]);
        }
        self.configurations.iter().map(|values| backend::local_places(module, Some(values))).collect()
    }

    fn read_local(&mut self, places: &[LocalPlaces]) {
        let dir = &self.folder.module.dir;
        let mut seen = BTreeSet::new();
        for (position, place) in places.iter().enumerate() {
            let mut files = self.list(dir, place);
            let is_absent = files.is_empty() && self.given.is_none() && self.root.unread.is_empty();
            if is_absent && !self.root.is_only_for_units && self.absent.may_exist_for_root(self.folder) {
                self.root.unread.push(Unread::Absent(place.file(dir, "default")));
            }
            self.note_absent_workspaces(position, place, &files);
            files.retain(|file| seen.insert(file.clone()));
            let first = self.root.states.len();
            self.read_files(files);
            self.note_configuration(position, first);
        }
    }

    /// Those that `tfmigrate.toml` lists.
    fn note_absent_workspaces(&mut self, position: usize, place: &LocalPlaces, files: &[(Name, PathBuf)]) {
        for entry in &self.root.declared {
            let workspace = entry.workspace();
            let is_here =
                files.iter().any(|(name, _)| *name == workspace) || (workspace == "default" && self.given.is_some());
            let is_its = self.configurations.get(position).is_none_or(|values| *values == entry.backend_config);
            let absent = Unread::Absent(place.file(&self.folder.module.dir, &workspace));
            if is_its && !is_here && !self.absent.is_denied() && !self.root.unread.contains(&absent) {
                self.root.unread.push(absent);
            }
        }
    }

    fn list(&mut self, dir: &Path, place: &LocalPlaces) -> Vec<(Name, PathBuf)> {
        backend::local_states(dir, place.path.as_deref(), place.workspace_dir.as_deref()).unwrap_or_else(|error| {
            self.fail(dir, &ReadError::Io(error));
            Vec::new()
        })
    }

    fn read_files(&mut self, mut files: Vec<(Name, PathBuf)>) {
        if let Some(given) = self.given {
            files.retain(|(workspace, path)| {
                workspace != "default" && dunce::canonicalize(path).is_ok_and(|path| path != given)
            });
            files.insert(0, ("default".into(), given.to_owned()));
        }
        for (workspace, path) in files {
            match backend::read_local(&path, workspace) {
                Ok(state) => self.root.states.extend(state.map(Arc::new)),
                Err(error) => self.fail(&path, &error),
            }
        }
    }

    fn read_units(&mut self) {
        let mut files = BTreeSet::new();
        let mut remotes = Vec::new();
        let is_pulling = self.is_pulling();
        for unit in self.root.units.clone() {
            let is_in_cache = has_cached_workspaces(&unit, &self.folder.module.dir);
            match unit.local_state() {
                Some(path) if !(is_pulling && (self.is_encrypted() || is_in_cache)) => {
                    files.extend(self.local_states_of(&unit, path));
                    self.root.unread.extend(is_in_cache.then(|| Unread::Unit(unit.dir.clone())));
                }
                _ if is_pulling => remotes.push(remote(self.folder, &unit.dir, Route::Terragrunt, self.options)),
                _ => self.root.unread.push(Unread::Unit(unit.dir.clone())),
            }
        }
        // The folder can also have been applied by itself.
        let dir = &self.folder.module.dir;
        if !remotes.iter().any(|remote| remote.dir == *dir) {
            files.extend(self.list(dir, &LocalPlaces { path: None, workspace_dir: None }));
        }
        if self.root.unread.iter().any(Unread::needs_remote) || self.given.is_some() {
            self.root.storage = Storage::Unread("Terragrunt".into());
        }
        self.read_files(files.into_iter().collect());
        self.pull(&remotes, "Make sure that `terragrunt run -- state pull` works there, then run this again.");
    }

    /// `path` is that of the default workspace.
    fn local_states_of(&mut self, unit: &TerragruntUnit, path: &Path) -> Vec<(Name, PathBuf)> {
        let workspace_dir = unit.location.get("workspace_dir").map(str::to_owned);
        let files = self.list(&unit.dir, &LocalPlaces { path: Some(path.to_string_lossy().into()), workspace_dir });
        if files.is_empty() && self.given.is_none() && self.absent.may_exist_for(&unit.home) {
            self.root.unread.push(Unread::Absent(path.to_owned()));
        }
        files
    }

    fn pull_root(&mut self) -> Result<()> {
        let dir = &self.folder.module.dir;
        let mut remotes: Vec<Remote> = self
            .configurations
            .iter()
            .map(|values| remote(self.folder, dir, Route::Configured(values.clone()), self.options))
            .collect();
        if remotes.is_empty() {
            remotes.push(remote(self.folder, dir, Route::Initialized, self.options));
        }
        // With no engine at all, nothing that was asked can be done.
        backend::engine_of(&remotes[0])?;
        self.pull(&remotes, "Make sure that the engine's `init` and `state pull` work there, then run this again.");
        Ok(())
    }

    fn pull(&mut self, remotes: &[Remote], advice: &str) {
        let pulled: Vec<_> = remotes.par_iter().map(backend::pull_all).collect();
        let mut seen = BTreeSet::new();
        for (position, (remote, states)) in remotes.iter().zip(pulled).enumerate() {
            match states {
                Ok(mut states) => {
                    // Two configurations can lead to one state.
                    states.retain(|state| {
                        let key = state.origin.remote().and_then(|remote| remote.key.clone());
                        seen.insert((key, state.workspace.clone(), state.fingerprint())) || state.resources.is_empty()
                    });
                    let first = self.root.states.len();
                    self.root.states.extend(states.into_iter().map(Arc::new));
                    self.note_configuration(position, first);
                    if self.root.storage == Storage::Local {
                        self.root.storage = Storage::Pulled;
                    }
                }
                Err(error) => {
                    self.root.diagnostics.push(unreadable(self.paths, &remote.dir, &format!("{error:#}")).next(advice));
                    self.root.unread.push(Unread::Failed(remote.dir.clone()));
                    self.root.unread.dedup();
                    self.root.storage = Storage::Unread("remote".into());
                }
            }
        }
    }

    fn fail(&mut self, path: &Path, error: &ReadError) {
        let plan = self.paths.again("plan");
        let next = match error {
            ReadError::State(StateError::Encrypted) => format!(
                "Run {} to have the engine decrypt it, with TF_ENCRYPTION set if the files have no `encryption` block.",
                self.paths.again("plan --remote")
            ),
            _ => format!("{}, then run {plan}.", error.remedy()),
        };
        self.root.diagnostics.push(unreadable(self.paths, path, &error.to_string()).next(next));
        self.root.unread.push(Unread::Failed(path.to_owned()));
    }
}

/// With no absolute `workspace_dir`, the other workspaces are in Terragrunt's copy of the root at `root_dir`.
fn has_cached_workspaces(unit: &TerragruntUnit, root_dir: &Path) -> bool {
    let within = unit.copied.as_ref().and_then(|copied| root_dir.strip_prefix(copied).ok()).unwrap_or(Path::new(""));
    let entries = |dir: PathBuf| std::fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut copies = entries(unit.dir.join(".terragrunt-cache")).flat_map(entries);
    let holds_one = |dir: PathBuf| dir.join("terraform.tfstate").exists();
    unit.local_state().is_some()
        && copies.any(|copy| {
            entries(copy.join(within)).filter(|dir| !dir.ends_with(".terraform")).flat_map(entries).any(holds_one)
        })
}

fn refuse_shared(roots: &mut [Root], paths: &Paths) {
    let mut owners: BTreeMap<PathBuf, Vec<usize>> = BTreeMap::new();
    for (index, root) in roots.iter().enumerate() {
        for state in &root.states {
            if let Origin::Local(path) = &state.origin
                && let Ok(path) = dunce::canonicalize(path)
            {
                owners.entry(path).or_default().push(index);
            }
        }
    }
    for (path, owners) in owners.into_iter().filter(|(_, owners)| owners.len() > 1) {
        let blocker = unreadable(paths, &path, "more than one root or workspace keeps its state there")
            .next("Run tfmigrate on the one root that it belongs to.");
        for index in owners {
            roots[index].diagnostics.push(blocker.clone());
        }
    }
}

fn unreadable(paths: &Paths, path: &Path, reason: &str) -> Diagnostic {
    Diagnostic::new(Code::UnreadableState, format!("cannot use the state at {}: {reason}", paths.show(path)))
        .in_file(path)
        .why("A root's files and its state must change together, so nothing that this root uses was changed.")
}
