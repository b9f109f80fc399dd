//! A deployment is one state, and the inputs that it is applied with. Every command asks [`Node::deployments`].

pub mod dependencies;
mod location;
mod owners;
mod unit;
mod unread;
mod values;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::location::{Match, Setting, StateLocation, UNKNOWN_PART};
pub use self::owners::StateOwners;
pub use self::unit::{Dependency, TerragruntUnit};
pub use self::unread::Unread;
pub use self::values::comparable;
use super::paths::relative;
use super::tree::Node;
use crate::addr::Name;
use crate::config::{InputKind, Inputs};
use crate::state::State;
use crate::syntax::Expr;

/// One way to complete a root's backend: a `.tfbackend` file, a `[[deployment]]` entry, or the command line.
#[derive(Clone, Debug, Default)]
pub struct BackendConfig {
    /// The values of `-backend-config`. A file is named from the root.
    pub values: Vec<String>,
    /// What they set, where that is a plain string.
    pub settings: Vec<(Name, Name)>,
    /// What was read through it. `None` if it was not tried.
    pub states: Option<Vec<Arc<State>>>,
}

impl BackendConfig {
    /// `prod` for `backends/prod.s3.tfbackend`.
    fn stem(&self) -> Option<&str> {
        self.values.iter().rfind(|value| !value.contains('=')).and_then(|file| stem(Path::new(file)))
    }
}

/// What is known of a deployment's state.
#[derive(Clone, Copy, Debug)]
pub enum Known<'p> {
    Read(&'p Arc<State>),
    /// There is none.
    None,
    /// It may hold anything.
    Unread,
    /// Only a `.tfvars` file suggests the deployment, so no state is inferred for it.
    Possible,
}

#[derive(Clone)]
pub struct Deployment<'p> {
    pub top: Node<'p>,
    pub unit: Option<&'p TerragruntUnit>,
    pub backend_config: Option<&'p BackendConfig>,
    /// `None` where its states were not listed, so that it stands for any workspace.
    pub workspace: Option<Name>,
    /// The files that only this deployment is given with `-var-file`.
    pub var_files: Vec<&'p Inputs>,
    pub state: Known<'p>,
}

/// What a deployment gives to one variable.
#[derive(Clone, Copy)]
pub enum Given<'p> {
    /// No file sets it. It has its default, unless the environment or the command line says otherwise.
    Nothing,
    Value(&'p Inputs, &'p Expr),
    /// This file may set it, and does not show that.
    Unknown(&'p Inputs),
}

impl<'p> Deployment<'p> {
    fn bare(top: Node<'p>, state: Known<'p>) -> Self {
        let workspace = if let Known::Read(state) = state { Some(state.workspace.clone()) } else { None };
        Self { top, unit: None, backend_config: None, workspace, var_files: Vec::new(), state }
    }

    pub fn is_possible(&self) -> bool {
        matches!(self.state, Known::Possible)
    }

    pub fn has_state(&self, state: &State) -> bool {
        matches!(self.state, Known::Read(own) if std::ptr::eq(&**own, state))
    }

    /// Whether its unit deploys a release of the root, or perhaps something else.
    pub fn has_other_source(&self) -> bool {
        self.unit.is_some_and(|unit| self.top.root().other_units.iter().any(|other| std::ptr::eq(other, unit)))
    }

    /// In the order in which the engine reads them. `--var` and `--var-file` come last.
    pub fn inputs(&self) -> Vec<&'p Inputs> {
        let mut inputs = self.inputs_in_files();
        inputs.extend(self.top.root().given.iter().map(|it| &**it));
        inputs
    }

    fn inputs_in_files(&self) -> Vec<&'p Inputs> {
        let root = self.top.root();
        let of_unit = self.unit.into_iter().flat_map(TerragruntUnit::inputs);
        let auto_loaded = root.inputs.iter().map(|it| &**it).take_while(|file| file.kind != InputKind::OnRequest);
        let mut inputs: Vec<&Inputs> = auto_loaded.chain(of_unit).collect();
        inputs.retain(|file| file.kind != InputKind::OnRequest);
        inputs.sort_by_key(|file| file.precedence());
        // Terragrunt copies a unit's files over those of its source.
        inputs.reverse();
        inputs.dedup_by(|a, b| a.kind == InputKind::AutoLoaded && a.precedence() == b.precedence());
        inputs.reverse();
        inputs.extend(&self.var_files);
        inputs
    }

    /// What each of the root's variables is given.
    pub fn variables(&self) -> Vec<(&'p Name, Given<'p>)> {
        self.variables_by(&self.inputs())
    }

    /// The same without `--var` and `--var-file`.
    pub fn variables_in_files(&self) -> Vec<(&'p Name, Given<'p>)> {
        self.variables_by(&self.inputs_in_files())
    }

    fn variables_by(&self, inputs: &[&'p Inputs]) -> Vec<(&'p Name, Given<'p>)> {
        let mut in_effect = FxHashMap::default();
        for (position, file) in inputs.iter().enumerate() {
            in_effect.extend(file.entries().map(|(name, value)| (name, (position, value))));
        }
        let given = |name: &str| {
            let set = in_effect.get(name).copied();
            let later = &inputs[set.map_or(0, |(position, _)| position + 1)..];
            match (later.iter().rfind(|file| file.may_hide(name)), set) {
                (Some(file), _) => Given::Unknown(file),
                (None, Some((position, value))) => Given::Value(inputs[position], value),
                (None, None) => Given::Nothing,
            }
        };
        self.top.module().variables.keys().map(|name| (name, given(name))).collect()
    }

    /// Whether the engine would have to ask for a value. Beside `.tfvars` files, that shows that it is run with one.
    pub fn lacks_a_required_variable(&self) -> bool {
        let is_required = |name: &str| self.top.module().variable(name).is_some_and(|it| it.default().is_none());
        let is_bare = self.var_files.is_empty() && self.unit.is_none();
        is_bare
            && self.variables().into_iter().any(|(name, given)| matches!(given, Given::Nothing) && is_required(name))
    }

    pub fn location(&self) -> StateLocation {
        if let Some(unit) = self.unit {
            return unit.location.clone();
        }
        let module = self.top.module();
        let given = match (self.backend_config, self.state) {
            (Some(config), _) => &config.settings[..],
            (None, Known::Read(_)) => &self.top.root().initialized,
            (None, _) => &[],
        };
        match (module.backend(), &self.top.root().storage) {
            // A wrapper gives it a backend that its files do not show.
            (None, super::Storage::Unread(_) | super::Storage::Pulled) if !module.encrypts_state() => {
                StateLocation::default()
            }
            (backend, _) => StateLocation::of_root(backend, Some(&module.dir), given),
        }
    }

    /// What sets its inputs apart from those of the root's other deployments: its unit, and its own `.tfvars` files.
    /// That is the same in every commit, whichever states were read. It is empty for the bare root.
    pub fn name(&self) -> String {
        let dir = &self.top.module().dir;
        let unit = self.unit.map(|unit| relative(&unit.dir, self.top.project.paths.home()));
        let files = self.var_files.iter().map(|file| relative(&file.path, self.unit.map_or(dir, |unit| &unit.dir)));
        unit.into_iter().chain(files).collect::<Vec<_>>().join(" with ")
    }
}

impl<'p> Node<'p> {
    /// Every deployment of this node's root. There is at least one, and each state that was read has one.
    pub fn deployments(self) -> Vec<Deployment<'p>> {
        let top = self.top();
        let mut all = if top.root().units.is_empty() { of_workspaces(top) } else { of_units(top) };
        for unit in &top.root().other_units {
            all.push(Deployment { unit: Some(unit), ..Deployment::bare(top, Known::Unread) });
        }
        if top.root().declared.is_empty() {
            add_var_files(top, &mut all);
        } else {
            use_declared(top, &mut all);
        }
        all
    }
}

fn of_workspaces(top: Node<'_>) -> Vec<Deployment<'_>> {
    let root = top.root();
    let mut all = Vec::new();
    for state in &root.states {
        let has_read_it = |config: &&BackendConfig| config.states.iter().flatten().any(|own| Arc::ptr_eq(own, state));
        let backend_config = root.backend_configs.iter().find(has_read_it);
        all.push(Deployment { backend_config, ..Deployment::bare(top, Known::Read(state)) });
    }
    if root.has_read_every_state() {
        if all.is_empty() {
            all.push(Deployment::bare(top, Known::None));
        }
        return all;
    }
    let unread = Deployment::bare(top, Known::Unread);
    let known = all.len();
    for config in root.backend_configs.iter().filter(|config| config.states.is_none()) {
        all.push(Deployment { backend_config: Some(config), ..unread.clone() });
    }
    let is_only_about_units =
        !root.unread.is_empty() && root.unread.iter().all(|it| matches!(it, Unread::OtherSource(_)));
    if all.len() == known && !is_only_about_units {
        all.push(unread);
    }
    all
}

fn of_units(top: Node<'_>) -> Vec<Deployment<'_>> {
    let root = top.root();
    let mut by_place: FxHashMap<PathBuf, Vec<&TerragruntUnit>> = FxHashMap::default();
    for unit in &root.units {
        for place in unit.places() {
            by_place.entry(place).or_default().push(unit);
        }
    }
    // The units that a path can belong to, in the root's order.
    let around = |path: &Path| {
        let mut units: Vec<_> = path.ancestors().filter_map(|place| by_place.get(place)).flatten().copied().collect();
        units.sort_by_key(|unit| std::ptr::from_ref(*unit));
        units
    };
    let mut all = Vec::new();
    for state in &root.states {
        // `--state` can name the state of the only unit.
        let only = if let [only] = &root.units[..] { Some(only) } else { None };
        let keeper = around(state.origin.path()).into_iter().find(|unit| unit.has_state(state));
        all.push(Deployment { unit: keeper.or(only), ..Deployment::bare(top, Known::Read(state)) });
    }
    let with_state: FxHashSet<_> = all.iter().filter_map(|it| it.unit).map(std::ptr::from_ref).collect();
    let mut with_unread = FxHashSet::default();
    for unread in &root.unread {
        if let Unread::Unit(path) | Unread::Failed(path) | Unread::Absent(path) = unread {
            let units = around(path).into_iter().filter(|unit| *path == unit.dir || unit.keeps(path));
            with_unread.extend(units.map(std::ptr::from_ref));
        }
    }
    for unit in &root.units {
        let has_state = with_state.contains(&std::ptr::from_ref(unit));
        if !root.are_states_sought || with_unread.contains(&std::ptr::from_ref(unit)) {
            all.push(Deployment { unit: Some(unit), ..Deployment::bare(top, Known::Unread) });
        } else if !has_state {
            all.push(Deployment { unit: Some(unit), ..Deployment::bare(top, Known::None) });
        }
    }
    all
}

/// A file whose stem is a workspace's or a backend file's gives that deployment its inputs. Any other is a possible one.
fn add_var_files<'p>(top: Node<'p>, all: &mut Vec<Deployment<'p>>) {
    let root = top.root();
    let of_root = root.inputs.iter().map(|file| (None, &**file));
    let of_units = root.units.iter().flat_map(|unit| unit.inputs().map(move |file| (Some(unit), file)));
    let mut by_name: FxHashMap<Name, Vec<usize>> = FxHashMap::default();
    for (position, deployment) in all.iter().enumerate() {
        let names = [deployment.workspace.as_deref(), deployment.backend_config.and_then(BackendConfig::stem)];
        for name in names.into_iter().flatten() {
            by_name.entry(name.into()).or_default().push(position);
        }
    }
    let mut possible = Vec::new();
    for (unit, file) in of_root.chain(of_units).filter(|(_, file)| is_deployed_with(top, file)) {
        let mut is_used = false;
        for &position in stem(&file.path).and_then(|stem| by_name.get(stem)).into_iter().flatten() {
            let deployment = &mut all[position];
            let is_same_unit = unit.is_none_or(|unit| deployment.unit.is_some_and(|own| std::ptr::eq(own, unit)));
            if is_same_unit && deployment.var_files.is_empty() {
                deployment.var_files.push(file);
                is_used = true;
            }
        }
        if !is_used && !is_only_a_sample(&file.path) {
            possible.push(Deployment { unit, var_files: vec![file], ..Deployment::bare(top, Known::Possible) });
        }
    }
    all.append(&mut possible);
}

/// Whether `-var-file` may name it: it is not read anyway, and it sets one of the root's variables.
fn is_deployed_with(top: Node<'_>, file: &Inputs) -> bool {
    let variables = &top.module().variables;
    file.kind == InputKind::OnRequest
        && (!file.is_complete || file.values.iter().any(|value| variables.contains_key(&value.name)))
}

/// The entries of `tfmigrate.toml` say which inputs each state has. A state that none of them names is still one.
fn use_declared<'p>(top: Node<'p>, all: &mut Vec<Deployment<'p>>) {
    let root = top.root();
    let found = std::mem::take(all);
    let mut is_named = vec![false; found.len()];
    // Of several with one key, the first counts.
    let configs: FxHashMap<_, _> = root.backend_configs.iter().rev().map(|it| (&it.values[..], it)).collect();
    let files: FxHashMap<_, _> = root.inputs.iter().rev().map(|file| (&file.path, &**file)).collect();
    let mut positions = FxHashMap::default();
    for (position, deployment) in found.iter().enumerate().rev() {
        let values = deployment.backend_config.map(|config| &config.values[..]).unwrap_or_default();
        positions.extend([values, &[]].map(|values| ((deployment.workspace.clone(), values), position)));
    }
    for entry in &root.declared {
        let backend_config = configs.get(&entry.backend_config[..]).copied();
        let position = positions.get(&(Some(entry.workspace()), &entry.backend_config[..])).copied();
        let lacking = if root.has_read_every_state() { Known::None } else { Known::Unread };
        let state = position.map_or(lacking, |position| found[position].state);
        if let Some(position) = position {
            is_named[position] = true;
        }
        let var_files = entry.var_files.iter().filter_map(|path| files.get(path).copied()).collect();
        all.push(Deployment { top, unit: None, backend_config, workspace: Some(entry.workspace()), var_files, state });
    }
    for (deployment, is_named) in found.into_iter().zip(is_named) {
        if !is_named && (deployment.unit.is_some() || matches!(deployment.state, Known::Read(_))) {
            all.push(deployment);
        }
    }
}

/// `prod` for `prod.tfvars.json`, and for `prod/terraform.tfvars`.
fn stem(file: &Path) -> Option<&str> {
    let stem = file.file_name()?.to_str()?.split('.').next()?;
    if matches!(stem, "terraform" | "backend") {
        file.parent()?.file_name().and_then(OsStr::to_str)
    } else {
        Some(stem)
    }
}

fn is_only_a_sample(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    ["example", "sample", "template"].iter().any(|word| name.contains(word))
}
