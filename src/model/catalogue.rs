//! Chooses the catalogue's tables for a root: by its lock file, else by the constraints of all its modules.

use std::collections::BTreeMap;

use super::tree::Node;
use crate::addr::{Constraint, ProviderSource, ResourceAddr, Version};
use crate::catalogue::{KnownProvider, KnownType};
use crate::edit::{self, Edit};
use crate::syntax;

impl<'p> Node<'p> {
    /// What is known of the provider that has this local name here.
    pub fn known_provider(self, name: &str) -> KnownProvider {
        let source = self.source_of(name).short();
        let chosen = &self.provider_versions().known;
        chosen.get(&source).copied().unwrap_or_else(|| KnownProvider::find(&source, &Constraint::default()))
    }

    /// What is known of the type of this module's resource or data source.
    pub fn known_type(self, addr: &ResourceAddr) -> KnownType {
        let summary = self.module().resource(addr).and_then(|block| block.summary());
        let provider = match summary.and_then(|resource| resource.provider.as_ref()) {
            Some(provider) => provider.reference.name.as_str(),
            None => addr.implied_provider(),
        };
        self.known_provider(provider).known_type(addr.mode, &addr.kind)
    }

    /// The versions of the provider with this table that the root may be run with.
    pub fn versions_in_use(self, provider: &str) -> Constraint {
        with_table(&self.provider_versions().in_use, provider).fold(Constraint::default(), Constraint::and)
    }

    /// Those that may have written its states. A lock file says so even once the constraints have been raised past it.
    pub fn versions_so_far(self, provider: &str) -> Constraint {
        self.locked_version(provider).map_or_else(|| self.versions_in_use(provider), Constraint::exactly)
    }

    pub fn locked_version(self, provider: &str) -> Option<Version> {
        with_table(&self.provider_versions().locked, provider).copied().min()
    }

    /// If the constraints exclude a locked version: the root's lock file without those, so that `init` chooses afresh.
    pub fn lock_file_without_excluded(self) -> Option<String> {
        let (file, versions) = (self.root().lock_file.as_ref()?, self.provider_versions());
        let is_excluded = |block: &&syntax::Block| {
            lock_entry(block)
                .is_some_and(|(source, version)| versions.in_use.get(&source).is_some_and(|it| !it.admits(version)))
        };
        let lock = syntax::parse_hcl(&file.text).ok()?;
        let edits: Vec<Edit> =
            lock.body.blocks_of("provider").filter(is_excluded).map(|it| Edit::delete(it.span)).collect();
        edit::apply(&file.text, &edits).ok().filter(|_| !edits.is_empty())
    }

    /// The providers for which `init` would fail: no version meets all constraints, or the locked one does not.
    pub fn unmet_providers(self) -> Vec<&'p ProviderSource> {
        let ProviderVersions { locked, required, .. } = self.provider_versions();
        let is_met = |source, all: &Constraint| all.admits(locked.get(source).copied().unwrap_or_else(|| all.lowest()));
        required.iter().filter(|(source, all)| !is_met(*source, all)).map(|(source, _)| source).collect()
    }

    fn provider_versions(self) -> &'p ProviderVersions {
        self.tree.provider_versions.get_or_init(|| ProviderVersions::of(self.top()))
    }
}

fn with_table<'a, T>(by_source: &'a BTreeMap<ProviderSource, T>, name: &'a str) -> impl Iterator<Item = &'a T> {
    by_source.iter().filter(move |(source, _)| KnownProvider::table_name(source) == Some(name)).map(|(_, it)| it)
}

#[derive(Clone, Debug)]
pub(super) struct ProviderVersions {
    locked: BTreeMap<ProviderSource, Version>,
    required: BTreeMap<ProviderSource, Constraint>,
    in_use: BTreeMap<ProviderSource, Constraint>,
    known: BTreeMap<ProviderSource, KnownProvider>,
}

impl ProviderVersions {
    fn of(top: Node<'_>) -> Self {
        let locked = locked(top);
        let required = constraints(top);
        let mut in_use = required.clone();
        for (source, &version) in &locked {
            // `init -upgrade` has to replace a locked version that the constraints exclude.
            if in_use.get(source).is_none_or(|constraint| constraint.admits(version)) {
                in_use.insert(source.clone(), Constraint::exactly(version));
            }
        }
        let known = in_use.iter().map(|(source, it)| (source.clone(), KnownProvider::find(source, it))).collect();
        Self { locked, required, in_use, known }
    }
}

fn locked(top: Node<'_>) -> BTreeMap<ProviderSource, Version> {
    let lock = top.root().lock_file.as_ref().and_then(|file| syntax::parse_hcl(&file.text).ok()).unwrap_or_default();
    lock.body.blocks_of("provider").filter_map(lock_entry).collect()
}

fn lock_entry(block: &syntax::Block) -> Option<(ProviderSource, Version)> {
    let source: ProviderSource = block.label(0).parse().ok()?;
    Some((source.short(), block.body.value("version")?.as_str()?.parse().ok()?))
}

fn constraints(top: Node<'_>) -> BTreeMap<ProviderSource, Constraint> {
    let mut constraints: BTreeMap<ProviderSource, Constraint> = BTreeMap::new();
    let by_folder: BTreeMap<_, _> = top.all().map(|node| (node.folder_id(), node)).collect();
    for node in by_folder.into_values() {
        let module = node.module();
        let in_effect = module.requirements.iter().filter_map(|entry| module.requirement(&entry.name));
        let required = in_effect.filter_map(|entry| Some((&entry.name, entry.version()?.as_str()?)));
        let in_blocks = module.providers.iter().filter_map(|it| Some((&it.reference.name, it.version()?)));
        for (name, text) in required.chain(in_blocks) {
            if let Ok(constraint) = text.parse::<Constraint>() {
                let all = constraints.entry(node.source_of(name).short()).or_default();
                *all = constraint.and(all);
            }
        }
    }
    constraints
}
