//! A Terragrunt unit, as it was evaluated.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::location::StateLocation;
use crate::addr::Name;
use crate::config::{Evaluated, InputKind, Inputs, TerragruntFile, Unknown};
use crate::source::{Location, Source};
use crate::state::{Origin, State};

/// Each unit has a state of its own, which is not in the folder of the root that it deploys.
#[derive(Clone, Debug)]
pub struct TerragruntUnit {
    /// Where Terragrunt is run. That of a stack's unit exists only once the stack is generated.
    pub dir: PathBuf,
    /// The folder that has its own files: `dir`, or the one that a stack copies there.
    pub home: PathBuf,
    /// Where it names the root.
    pub at: Location,
    /// The folder that Terragrunt copies: what its `source` has before the `//`. No local module outside it is found.
    pub copied: Option<PathBuf>,
    /// Its source is an address, such as a git tag. So it is not deployed from the files as they are here.
    pub is_release: bool,
    pub location: StateLocation,
    /// Only the engine can read its state.
    pub is_encrypted: bool,
    /// The files that are merged, with the one that wins last, and the values of their `inputs` in this unit.
    pub merged: Vec<(Arc<TerragruntFile>, Arc<Evaluated>)>,
    /// The files that it reads and does not merge.
    pub consulted: Vec<Arc<TerragruntFile>>,
    /// The sorted hashes of the texts that its `file` and `templatefile` calls read, or may read.
    pub data_files: Vec<[u8; 32]>,
    /// For the inputs of which not even the names are known: digests of what they are made from.
    pub unknown_inputs: Vec<String>,
    /// What the `inputs` of `merged` set.
    inputs: Vec<Inputs>,
    /// What else sets its variables: `extra_arguments`, and the `.tfvars` files in its folder.
    pub other_inputs: Vec<Arc<Inputs>>,
    pub dependencies: Vec<Dependency>,
    /// The text of each file that it generates with a provider in it, with holes for what is not known.
    pub generated_providers: Vec<String>,
    /// With holes, too.
    pub iam_role: Option<Name>,
    /// Its settings that tfmigrate does not understand.
    pub unknowns: Vec<Unknown>,
}

/// A `dependency` block that has a `config_path`.
#[derive(Clone, Debug)]
pub struct Dependency {
    pub label: Name,
    /// The folder of the unit that it names, if that is known.
    pub dir: Option<PathBuf>,
}

impl TerragruntUnit {
    pub fn new(dir: PathBuf, at: Location) -> Self {
        Self {
            home: dir.clone(),
            dir,
            at,
            copied: None,
            is_release: false,
            location: StateLocation::default(),
            is_encrypted: false,
            merged: Vec::new(),
            consulted: Vec::new(),
            data_files: Vec::new(),
            unknown_inputs: Vec::new(),
            inputs: Vec::new(),
            other_inputs: Vec::new(),
            dependencies: Vec::new(),
            generated_providers: Vec::new(),
            iam_role: None,
            unknowns: Vec::new(),
        }
    }

    pub fn set_merged(&mut self, merged: Vec<(Arc<TerragruntFile>, Arc<Evaluated>)>) {
        self.inputs = inputs_of(&merged);
        self.merged = merged;
    }

    /// All that may set its variables, but for the `.tfvars` files of its root.
    pub fn inputs(&self) -> impl Iterator<Item = &Inputs> {
        let (unknown, others): (Vec<_>, Vec<_>) =
            self.other_inputs.iter().map(|it| &**it).partition(|it| it.kind == InputKind::Terragrunt);
        // An include that could not be read loses to the files that were.
        unknown.into_iter().chain(&self.inputs).chain(others)
    }

    pub fn files(&self) -> impl Iterator<Item = &Arc<TerragruntFile>> {
        self.merged.iter().map(|(file, _)| file).chain(&self.consulted)
    }

    /// The file that has the default workspace's state, if tfmigrate can read that by itself.
    pub fn local_state(&self) -> Option<&Path> {
        self.location.get("path").filter(|_| self.location.is_local() && !self.is_encrypted).map(Path::new)
    }

    /// Whether the local state at `path` is that of one of its workspaces.
    pub fn keeps(&self, path: &Path) -> bool {
        self.local_state().is_some_and(|own| own == path || path.starts_with(self.workspace_dir()))
    }

    pub fn has_state(&self, state: &State) -> bool {
        match &state.origin {
            Origin::Local(path) => self.keeps(path),
            Origin::Remote(remote) => self.dir == remote.dir,
        }
    }

    /// The path of each of its states is one of these, or lies below one.
    pub(super) fn places(&self) -> impl Iterator<Item = PathBuf> {
        [self.dir.clone(), self.workspace_dir()].into_iter().chain(self.local_state().map(PathBuf::from))
    }

    fn workspace_dir(&self) -> PathBuf {
        self.location.get("workspace_dir").map_or_else(|| self.dir.join("terraform.tfstate.d"), PathBuf::from)
    }

    /// Reads those of its files afresh that have other text now.
    pub(in crate::model) fn update(&mut self, edited: &BTreeMap<PathBuf, Option<Arc<Source>>>) {
        let files = self.merged.iter_mut().map(|(file, _)| file).chain(&mut self.consulted);
        for file in files {
            if let Some(Some(source)) = edited.get(&file.source.path) {
                // One that no longer parses sets nothing, which the prover finds.
                let empty =
                    || TerragruntFile { source: Arc::clone(source), body: Default::default(), autoinclude_of: None };
                *file = Arc::new(file.with_source(Arc::clone(source)).unwrap_or_else(empty));
            }
        }
        self.inputs = inputs_of(&self.merged);
        for block in self.merged.iter().flat_map(|(file, _)| file.body.blocks_of("dependency")) {
            let label = block.label(0);
            if let Some(path) = block.body.value("config_path")
                && self.dependencies.iter().all(|known| known.label != label)
            {
                let dir = path.as_str().map(|path| path_clean::clean(self.dir.join(path)));
                self.dependencies.push(Dependency { label: label.into(), dir });
            }
        }
    }
}

fn inputs_of(merged: &[(Arc<TerragruntFile>, Arc<Evaluated>)]) -> Vec<Inputs> {
    let mut inputs = Vec::new();
    for (file, evaluated) in merged {
        for map in Inputs::maps_in(&file.body) {
            inputs.push(Inputs::of_terragrunt(&file.source, map, evaluated));
        }
    }
    inputs
}
