//! A folder's files, merged as an engine merges them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::call::{Call, Passed};
use super::declared::{Declared, Merged, Position, Written};
use super::file::{ConfigFile, FileName};
use super::history::History;
use super::provider::Provider;
use super::requirement::Requirement;
use super::resource::{Repetition, Resource};
use super::variable::Variable;
use crate::addr::{Constraint, Name, ProviderRef, ProviderSource, ResourceAddr, Target};
use crate::source::Location;
use crate::syntax::{Block, Expr, SyntaxError};

/// A file under the name that a folder has for it. Through links, one file can be in many folders.
#[derive(Clone, Debug)]
pub struct Entry {
    pub name: Name,
    pub file: Arc<ConfigFile>,
}

impl Entry {
    pub fn is_override(&self) -> bool {
        FileName::parse(&self.name).is_some_and(FileName::is_override)
    }

    pub fn has_the_text_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.file, &other.file) || self.file.source.text == other.file.source.text
    }

    pub fn is_tofu(&self) -> bool {
        FileName::parse(&self.name).is_some_and(|name| name.is_tofu)
    }
}

/// A `backend`, `cloud` or `state_store` block.
#[derive(Clone, Copy, Debug)]
pub struct Backend<'a> {
    /// The `terraform` block that it is in.
    pub parent: &'a Declared,
    pub block: &'a Block,
}

impl<'a> Backend<'a> {
    pub fn kind(self) -> &'a str {
        if self.block.kind == "cloud" { "cloud" } else { self.block.label(0) }
    }

    pub fn setting(self, name: &str) -> Option<&'a str> {
        self.value(name)?.as_str()
    }

    /// `workspaces.name` is a setting of a nested block.
    pub fn value(self, name: &str) -> Option<&'a Expr> {
        let body = &self.block.body;
        let Some((outer, inner)) = name.split_once('.') else { return body.value(name) };
        match body.blocks.iter().find(|block| block.kind == outer) {
            Some(block) => block.body.value(inner),
            None => Some(&body.value(outer)?.member(inner)?.value),
        }
    }

    pub fn location(self) -> Location {
        self.parent.file.at(self.block.header())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    /// Absolute, with links resolved.
    pub dir: PathBuf,
    /// Ordinary files and then override files, each by name.
    pub entries: Vec<Entry>,
    /// Whether any entry is a link.
    pub has_links: bool,
    pub providers: Vec<Provider>,
    provider_positions: FxHashMap<ProviderRef, usize>,
    /// By alias. Providers of different names can have the same one.
    alias_positions: FxHashMap<Name, Vec<usize>>,
    pub calls: Vec<Call>,
    call_positions: FxHashMap<Name, usize>,
    /// Each resource with its overrides. Made on first use.
    resource_blocks: OnceLock<FxHashMap<ResourceAddr, Merged>>,
    /// The resources that ask for each configuration. Made on first use.
    users: OnceLock<FxHashMap<ProviderRef, Vec<ResourceAddr>>>,
    pub history: History,
    pub variables: BTreeMap<Name, Merged>,
    pub outputs: BTreeMap<Name, Merged>,
    /// Each local's `locals` block.
    locals: BTreeMap<Name, (Declared, usize)>,
    /// Every entry, overridden ones included. The last of a name is in effect.
    pub requirements: Vec<Requirement>,
    /// By name, the one in effect.
    requirement_positions: FxHashMap<Name, usize>,
    /// The names of the entries, by the last word of their source.
    required_names: FxHashMap<Name, Vec<Name>>,
    /// The `terraform` blocks.
    pub settings: Vec<Declared>,
    /// The configurations that resources ask for.
    pub used: BTreeSet<ProviderRef>,
    /// What an engine would refuse to load.
    pub errors: Vec<(Location, String)>,
}

impl Module {
    pub fn new(dir: PathBuf, mut entries: Vec<Entry>) -> Self {
        entries.sort_by(|a, b| (a.is_override(), &a.name).cmp(&(b.is_override(), &b.name)));
        let mut module = Self { dir, ..Self::default() };
        for entry in &entries {
            let is_override = entry.is_override();
            let blocks = (0..entry.file.blocks().len()).map(|index| Declared {
                file: Arc::clone(&entry.file),
                is_override,
                position: Position::Block(index),
            });
            let errors: Vec<_> = blocks.filter_map(|block| module.add(block).err()).collect();
            let errors = entry.file.error.iter().cloned().chain(errors);
            module.errors.extend(errors.map(|error| (entry.file.at(error.span), error.message)));
        }
        module.has_links = entries.iter().any(|entry| module.is_link(entry));
        module.entries = entries;
        let mut resources: Vec<&Resource> = module.resources().map(|(_, resource)| resource).collect();
        resources.dedup_by(|a, b| a.provider.is_none() && b.provider.is_none() && a.addr.kind == b.addr.kind);
        module.used = resources.into_iter().map(Resource::uses).collect();
        module
    }

    /// The resources and data sources that ask for the configuration `reference`, in the order of the files.
    pub fn users_of(&self, reference: &ProviderRef) -> impl Iterator<Item = (&ResourceAddr, &Merged)> + use<'_> {
        let users = self.users.get_or_init(|| {
            let mut users: FxHashMap<ProviderRef, Vec<ResourceAddr>> = FxHashMap::default();
            for (_, resource) in self.resources() {
                users.entry(resource.uses()).or_default().push(resource.addr.clone());
            }
            users
        });
        users.get(reference).into_iter().flatten().filter_map(|addr| Some((addr, self.resource(addr)?)))
    }

    fn add(&mut self, block: Declared) -> Result<(), SyntaxError> {
        if matches!(block.kind.as_str(), "provider" | "module" | "variable" | "output") && block.labels.len() != 1 {
            return Err(refusal(&block, "needs exactly one name"));
        }
        let name = Name::from(block.label(0));
        match block.kind.as_str() {
            "provider" => self.add_provider(block)?,
            "module" => self.add_call(name, block)?,
            "variable" | "output" => {
                let all = if block.kind == "variable" { &mut self.variables } else { &mut self.outputs };
                all.entry(name).and_modify(|merged| merged.push(block.clone())).or_insert_with(|| Merged::new(block));
            }
            "locals" => {
                let locals = block.body.attributes.iter().enumerate();
                self.locals.extend(locals.map(|(index, local)| (local.name.clone(), (block.clone(), index))));
            }
            "terraform" => {
                for entry in block.body.blocks_of("required_providers").flat_map(|entries| &entries.body.attributes) {
                    self.add_requirement(Requirement::read(&block, entry)?);
                }
                self.settings.push(block);
            }
            "moved" | "import" | "removed" => self.history.add(block),
            _ => {}
        }
        Ok(())
    }

    fn add_requirement(&mut self, requirement: Requirement) {
        self.requirement_positions.insert(requirement.name.clone(), self.requirements.len());
        let source = requirement.source.clone().unwrap_or_else(|| ProviderSource::implied(&requirement.name));
        self.required_names.entry(source.kind).or_default().push(requirement.name.clone());
        self.requirements.push(requirement);
    }

    fn add_provider(&mut self, block: Declared) -> Result<(), SyntaxError> {
        let reference = Provider::reference_of(&block)?;
        match self.provider_positions.get(&reference).copied() {
            Some(_) if !block.is_override => return Err(refusal(&block, "repeats an earlier one")),
            Some(position) => self.providers[position].block.push(block),
            None => {
                self.provider_positions.insert(reference.clone(), self.providers.len());
                self.alias_positions
                    .entry(reference.alias.clone().unwrap_or_default())
                    .or_default()
                    .push(self.providers.len());
                self.providers.push(Provider { reference, block: Merged::new(block) });
            }
        }
        Ok(())
    }

    fn add_call(&mut self, name: Name, block: Declared) -> Result<(), SyntaxError> {
        let passed = Passed::read(&block)?.map(|(_, passed)| passed);
        match self.call_positions.get(&name).map(|&index| &mut self.calls[index]) {
            Some(_) if !block.is_override => return Err(refusal(&block, "repeats an earlier one")),
            Some(call) => call.add_override(block, passed),
            None if block.body.value("source").is_none() => return Err(refusal(&block, "has no source")),
            None => {
                self.call_positions.insert(name.clone(), self.calls.len());
                self.calls.push(Call::new(name, block, passed.unwrap_or_default()));
            }
        }
        Ok(())
    }

    /// Whether `entry` is a link to a file that is elsewhere or has another name.
    pub fn is_link(&self, entry: &Entry) -> bool {
        let path = entry.file.source.path.as_os_str();
        let dir = self.dir.as_os_str();
        let name = path.as_encoded_bytes().strip_prefix(dir.as_encoded_bytes()).and_then(|rest| rest.get(1..));
        name != Some(entry.name.as_bytes())
    }

    /// The module as engines before 0.13 merge its calls.
    pub fn keeping_own_maps(mut self) -> Self {
        for call in &mut self.calls {
            call.keep_own_map();
        }
        self
    }

    pub fn keeps_own_maps(&self) -> bool {
        self.calls.iter().any(|call| call.keeps_own_map)
    }

    pub fn has_overrides(&self) -> bool {
        self.entries.last().is_some_and(Entry::is_override)
    }

    pub fn files(&self) -> impl Iterator<Item = &Arc<ConfigFile>> {
        self.entries.iter().map(|entry| &entry.file)
    }

    /// The top-level blocks of one type, as they are written.
    pub fn blocks_of<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = (&'a Arc<ConfigFile>, &'a Block)> {
        self.files().flat_map(move |file| {
            file.blocks().iter().filter(move |block| block.kind == kind).map(move |block| (file, block))
        })
    }

    /// Each resource once: from the last file that gives it a `provider`, else from its own.
    pub fn resources(&self) -> impl Iterator<Item = (&Arc<ConfigFile>, &Resource)> {
        fn all(entries: &[Entry]) -> impl Iterator<Item = (&Arc<ConfigFile>, &Resource)> {
            entries.iter().flat_map(|entry| entry.file.resources.iter().map(|resource| (&entry.file, resource)))
        }
        let (ordinary, overrides) = self.entries.split_at(self.entries.partition_point(|entry| !entry.is_override()));
        let rebound: FxHashMap<_, _> =
            all(overrides).filter(|it| it.1.provider.is_some()).map(|it| (&it.1.addr, it)).collect();
        all(ordinary).map(move |(file, resource)| rebound.get(&resource.addr).copied().unwrap_or((file, resource)))
    }

    /// A resource's block, with those that override it. Looking inside it parses its file.
    pub fn resource(&self, addr: &ResourceAddr) -> Option<&Merged> {
        self.resource_blocks.get_or_init(|| self.index_resources()).get(addr)
    }

    fn index_resources(&self) -> FxHashMap<ResourceAddr, Merged> {
        let mut all: FxHashMap<ResourceAddr, Merged> = FxHashMap::default();
        for entry in &self.entries {
            let is_override = entry.is_override();
            for (index, resource) in entry.file.resources.iter().enumerate() {
                let block =
                    Declared { file: Arc::clone(&entry.file), is_override, position: Position::Resource(index) };
                match all.get_mut(&resource.addr) {
                    Some(merged) => merged.push(block),
                    None => _ = all.insert(resource.addr.clone(), Merged::new(block)),
                }
            }
        }
        all
    }

    pub fn repetition_of(&self, addr: &ResourceAddr) -> Option<Repetition> {
        self.resource(addr)?.summaries().map(|resource| resource.repetition).max()
    }

    pub fn call(&self, name: &str) -> Option<&Call> {
        Some(&self.calls[self.call_position(name)?])
    }

    pub fn call_position(&self, name: &str) -> Option<usize> {
        self.call_positions.get(name).copied()
    }

    pub fn local_names(&self) -> impl Iterator<Item = &Name> {
        self.locals.keys()
    }

    /// The `locals` block that defines `name`.
    pub fn locals_block(&self, name: &str) -> Option<&Declared> {
        Some(&self.locals.get(name)?.0)
    }

    pub fn provider(&self, reference: &ProviderRef) -> Option<&Provider> {
        Some(&self.providers[*self.provider_positions.get(reference)?])
    }

    /// The blocks of any provider that have this alias, or that have none.
    pub fn providers_aliased(&self, alias: Option<&Name>) -> impl Iterator<Item = &Provider> + use<'_> {
        let positions = self.alias_positions.get(alias.map_or("", Name::as_str));
        positions.into_iter().flatten().map(|&position| &self.providers[position])
    }

    pub fn variable(&self, name: &str) -> Option<Variable<'_>> {
        self.variables.get(name).map(Variable)
    }

    pub fn local(&self, name: &str) -> Option<Written<'_>> {
        self.locals.get(name).map(|(block, index)| block.written(&block.body.attributes[*index].value))
    }

    pub fn output(&self, name: &str) -> Option<Written<'_>> {
        self.outputs.get(name)?.value("value")
    }

    pub fn requirement(&self, name: &str) -> Option<&Requirement> {
        Some(&self.requirements[*self.requirement_positions.get(name)?])
    }

    /// The provider that the local name `name` stands for.
    pub fn source_of(&self, name: &str) -> ProviderSource {
        self.requirement(name)
            .and_then(|requirement| requirement.source.clone())
            .unwrap_or_else(|| ProviderSource::implied(name))
    }

    /// The module's local name for a provider, if it has one or could use the provider without declaring it.
    pub fn name_of(&self, source: &ProviderSource) -> Option<Name> {
        self.possible_names(source).find(|name| self.source_of(name).short() == source.short()).cloned()
    }

    /// The only local names that can stand for `source`.
    pub fn possible_names<'a>(&'a self, source: &'a ProviderSource) -> impl Iterator<Item = &'a Name> {
        [&source.kind].into_iter().chain(self.required_names.get(&source.kind).into_iter().flatten())
    }

    /// Whether `configuration_aliases` lists it.
    pub fn expects(&self, reference: &ProviderRef) -> bool {
        self.requirement(&reference.name).is_some_and(|requirement| requirement.aliases.contains(reference))
    }

    /// The configurations that its calls pass on.
    pub fn passed_on(&self) -> impl Iterator<Item = &ProviderRef> {
        self.calls.iter().flat_map(|call| &call.passed).map(|passed| &passed.parent.reference)
    }

    /// Every configuration that the module names anywhere.
    pub fn mentioned(&self) -> impl Iterator<Item = &ProviderRef> {
        let declared = self.requirements.iter().flat_map(|requirement| &requirement.aliases);
        self.providers
            .iter()
            .map(|provider| &provider.reference)
            .chain(declared)
            .chain(&self.used)
            .chain(self.passed_on())
    }

    fn settings_blocks(&self) -> impl DoubleEndedIterator<Item = (&Declared, &Block)> {
        self.settings.iter().flat_map(|parent| parent.body.blocks.iter().map(move |block| (parent, block)))
    }

    pub fn backend(&self) -> Option<Backend<'_>> {
        let found = self
            .settings_blocks()
            .rfind(|(_, block)| matches!(block.kind.as_str(), "backend" | "cloud" | "state_store"));
        found.map(|(parent, block)| Backend { parent, block })
    }

    /// Whether OpenTofu is told to encrypt the state.
    pub fn encrypts_state(&self) -> bool {
        self.settings_blocks().any(|(_, block)| block.kind == "encryption")
    }

    /// The constraints in effect. Those of an override file replace all before them.
    pub fn required_versions(&self) -> impl Iterator<Item = (Written<'_>, Constraint)> {
        let blocks = self.settings.iter().filter(|block| block.body.value("required_version").is_some());
        let last_override = blocks.clone().rfind(|block| block.is_override);
        let in_effect =
            blocks.filter(move |block| last_override.is_none_or(|last| Arc::ptr_eq(&last.file, &block.file)));
        let written = in_effect.filter_map(|block| Some(block.written(block.body.value("required_version")?)));
        written.filter_map(|written| Some((written, written.expr.as_str()?.parse().ok()?)))
    }

    /// Those of them that keep `target` from running.
    pub fn excluding(&self, target: Target) -> impl Iterator<Item = Written<'_>> {
        self.required_versions().filter(move |(_, it)| !it.admits_release(target)).map(|(written, _)| written)
    }

    /// The default configurations that it passes on and has no block for.
    pub fn passed_without_a_block(&self) -> impl Iterator<Item = &ProviderRef> {
        self.passed_on().filter(|reference| reference.is_default() && self.provider(reference).is_none())
    }
}

fn refusal(block: &Block, problem: &str) -> SyntaxError {
    SyntaxError { span: block.header(), message: format!("this {} block {problem}", block.kind) }
}
