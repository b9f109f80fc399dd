//! A folder that is deployed by itself.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::deployments::{BackendConfig, TerragruntUnit, Unread};
use super::folder::FolderId;
use super::history::History;
use super::settings::DeclaredDeployment;
use crate::addr::{Address, ModulePath, Name, ProviderSource, Target};
use crate::config::Inputs;
use crate::diagnostic::Diagnostic;
use crate::source::Source;
use crate::state::{Resource, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RootId(pub usize);

/// Where a root keeps its state, and so whether `Root::states` is all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Storage {
    /// In files, which were all read.
    #[default]
    Local,
    /// In a backend of this type, which was not read. That is not the same as empty.
    Unread(Name),
    /// In a backend, whose every workspace was read through the engine.
    Pulled,
}

/// The folder, inside a module's own, of a thin root that deploys it.
pub const STANDALONE: &str = "standalone";

#[derive(Clone, Debug)]
pub struct Root {
    pub folder: FolderId,
    /// False for a root outside the named folder, or excluded or ignored. It only counts as a caller.
    pub is_selected: bool,
    /// What shows that it is deployed, as in "it has a backend".
    pub evidence: Option<String>,
    /// It is being created by this plan, so it has no default providers to keep as they are.
    pub is_new: bool,
    /// It stands for the unseen callers of a published module, and never reaches the disk.
    pub is_made_up: bool,
    pub target: Target,
    /// Where the target came from, as in "terraform.tfstate".
    pub target_origin: String,
    /// The engine that it shows signs of using now. The target is newer only under `--to`.
    pub current: Option<Target>,
    pub units: Vec<TerragruntUnit>,
    /// For a refactoring: the units that deploy a release of it, and those whose `source` is unknown and could be it.
    pub other_units: Vec<TerragruntUnit>,
    /// Nothing shows that it is run in any other way than through units.
    pub is_only_for_units: bool,
    /// Its entries in `tfmigrate.toml`.
    pub declared: Vec<DeclaredDeployment>,
    pub backend_configs: Vec<BackendConfig>,
    /// The settings that `init` recorded for its backend, and that its files lack.
    pub initialized: Vec<(Name, Name)>,
    /// The `.tfvars` files that belong to it. The auto-loaded ones come first, in the order that the engine reads them.
    pub inputs: Vec<Arc<Inputs>>,
    /// What `--var` and `--var-file` give, in order.
    pub given: Vec<Arc<Inputs>>,
    pub take_overs: Vec<super::take_over::TakeOver>,
    /// False for a root that is not selected, and for one of another commit. Nothing is known of its states then.
    pub are_states_sought: bool,
    pub storage: Storage,
    pub states: Vec<Arc<State>>,
    pub unread: Vec<Unread>,
    /// Whether something outside its files says which state it has.
    pub is_partial: bool,
    /// The providers in its lock file.
    pub locked: Vec<ProviderSource>,
    pub lock_file: Option<Arc<Source>>,
    /// Where `init` put each remote module.
    pub downloaded: BTreeMap<ModulePath, FolderId>,
    /// The old configurations that its states still name.
    pub history: History,
    /// What its files no longer declare, and that a migration file moves.
    pub migrated: Vec<Address>,
    /// What reading it turned up. A blocker here stops every change to its tree.
    /// The engine that a version file names, where the syntax needs the newer one that is the target.
    pub pinned: Option<Target>,
    pub diagnostics: Vec<Diagnostic>,
    /// A migration file has yet to be run on one of its states. `diagnostics` has the warning.
    pub has_pending_migration: bool,
}

impl Root {
    /// Puts `inputs` in order again, once files have been added.
    pub fn sort_inputs(&mut self) {
        self.inputs.sort_by(|a, b| (a.precedence(), &a.path).cmp(&(b.precedence(), &b.path)));
    }

    pub fn new(folder: FolderId, is_selected: bool, evidence: Option<String>) -> Self {
        Self {
            folder,
            is_selected,
            evidence,
            is_new: false,
            is_made_up: false,
            target: Target::OLDEST,
            target_origin: String::new(),
            current: None,
            units: Vec::new(),
            other_units: Vec::new(),
            is_only_for_units: false,
            declared: Vec::new(),
            backend_configs: Vec::new(),
            initialized: Vec::new(),
            inputs: Vec::new(),
            given: Vec::new(),
            take_overs: Vec::new(),
            are_states_sought: is_selected,
            storage: Storage::default(),
            states: Vec::new(),
            unread: Vec::new(),
            is_partial: false,
            locked: Vec::new(),
            lock_file: None,
            downloaded: BTreeMap::new(),
            history: History::new(),
            migrated: Vec::new(),
            pinned: None,
            diagnostics: Vec::new(),
            has_pending_migration: false,
        }
    }

    /// What the states that were read hold.
    pub fn resources(&self) -> impl Iterator<Item = (&State, &Resource)> {
        self.states.iter().flat_map(|state| state.resources.iter().map(move |resource| (&**state, resource)))
    }

    /// Whether Terraform 0.11 has run it so far, and the target is newer.
    pub fn is_leaving_0_11(&self) -> bool {
        self.target.has_expressions() && self.current.is_some_and(|current| !current.has_expressions())
    }

    /// Whether an engine that knew providers by name alone has run it so far, and the target knows them by source.
    pub fn is_gaining_sources(&self) -> bool {
        let mut bindings = self.resources().flat_map(|(_, resource)| &resource.bindings);
        self.target.has_sources()
            && (self.current.is_some_and(|current| !current.has_sources())
                || bindings.any(|binding| binding.provider.provider.is_legacy()))
    }

    /// Whether `states` is surely every state that it has. That can be none, for a root that was never applied.
    pub fn has_read_every_state(&self) -> bool {
        self.unread.is_empty() && !self.lacks_a_state()
    }

    /// Whether a state that it is known to keep somewhere was not read. A partial backend alone only may have more.
    pub fn lacks_a_state(&self) -> bool {
        !self.are_states_sought
            || matches!(self.storage, Storage::Unread(_))
            || self.unread.iter().any(|unread| *unread != Unread::Others)
    }

    /// What to do so that all of its states are known.
    pub fn how_to_read(&self) -> &'static str {
        match (self.unread.first(), &self.storage) {
            (Some(unread), _) => unread.remedy(),
            (None, Storage::Unread(kind)) => Unread::Backend(kind.clone()).remedy(),
            (None, _) => "Do not leave that root out.",
        }
    }

    /// Every file that sets its variables in some deployment, and its units' other inputs.
    pub fn all_inputs(&self) -> impl Iterator<Item = &Inputs> {
        let of_units = self.units.iter().chain(&self.other_units).flat_map(TerragruntUnit::inputs);
        self.inputs.iter().map(|file| &**file).chain(of_units)
    }

    /// Where its inputs are from, and the files of its units.
    pub(super) fn files(&self) -> impl Iterator<Item = &Path> {
        let of_units = self.units.iter().chain(&self.other_units).flat_map(TerragruntUnit::files);
        let inputs = self.all_inputs().map(|inputs| &inputs.source);
        inputs.chain(of_units.map(|file| &file.source)).map(|source| source.path.as_path())
    }

    /// The Terragrunt unit that keeps `state`.
    pub fn unit_of(&self, state: &State) -> Option<&TerragruntUnit> {
        self.units.iter().find(|unit| unit.has_state(state))
    }

    /// Whether `hashicorp/NAME` is surely not in use here, so that a module which implies it has forgotten a source.
    pub fn lacks_implied_source(&self, name: &str) -> bool {
        /// The registry still serves these under `hashicorp`, beside their makers' own.
        const MIRRORED: &[&str] = &["alicloud", "github", "oci", "opc", "oraclepaas"];
        if ProviderSource::is_hashicorps(name) {
            return false;
        }
        let bindings = self.resources().flat_map(|(_, resource)| &resource.bindings);
        let recorded = bindings.filter_map(|binding| match &binding.provider.provider {
            crate::addr::ProviderType::Qualified(source) => Some(source),
            crate::addr::ProviderType::Legacy(_) => None,
        });
        let mut seen = self.locked.iter().chain(recorded).filter(|source| source.kind == name).peekable();
        if seen.peek().is_none() {
            return !MIRRORED.contains(&name);
        }
        seen.all(|source| source.namespace != "hashicorp")
    }

    pub fn is_upgraded(&self) -> bool {
        self.current.is_some_and(|current| current.first_version() < self.target.first_version())
    }
}
