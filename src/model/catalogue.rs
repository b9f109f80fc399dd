//! Chooses the catalogue's tables for a root: by its lock file, else by the constraints of all its modules.

use std::collections::BTreeMap;

use super::tree::Node;
use crate::addr::{Constraint, ProviderSource, ResourceAddr};
use crate::catalogue::{KnownProvider, KnownType};
use crate::syntax;

impl Node<'_> {
    /// What is known of the provider that has this local name here.
    pub fn known_provider(self, name: &str) -> KnownProvider {
        let source = self.source_of(name).short();
        let chosen = self.tree().known_providers.get_or_init(|| choose(self.top()));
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
}

fn choose(top: Node<'_>) -> BTreeMap<ProviderSource, KnownProvider> {
    let mut constraints = constraints(top);
    if let Some(lock_file) = &top.root().lock_file {
        let lock = syntax::parse_hcl(&lock_file.text).unwrap_or_default();
        for block in lock.body.blocks_of("provider") {
            let version = block.body.value("version").and_then(|version| version.as_str()?.parse().ok());
            if let (Ok(source), Some(version)) = (block.label(0).parse::<ProviderSource>(), version) {
                constraints.insert(source.short(), version);
            }
        }
    }
    constraints.into_iter().map(|(source, it)| (source.clone(), KnownProvider::find(&source, &it))).collect()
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
