//! Changes to meta-arguments, made once the blocks are where they will stay.

use std::collections::{BTreeMap, BTreeSet};

use crate::addr::ProviderRef;
use crate::model::{FolderId, Node, Project, Symbol};
use crate::refactor::declare;
use crate::rewrite::{Job, Stop};

#[derive(Default)]
pub struct Adjustments {
    /// The configuration that a resource is to ask for.
    pub providers: Vec<(FolderId, Symbol, ProviderRef)>,
    /// For a call: an entry of its `providers` map.
    pub passed: Vec<(FolderId, Symbol, ProviderRef, ProviderRef)>,
    /// The module that the blocks have come to.
    pub arrival: Option<FolderId>,
    /// More entries for a block's `depends_on`. Some may be there twice.
    waits: BTreeMap<(FolderId, Symbol), Vec<String>>,
}

impl Adjustments {
    pub fn wait(&mut self, folder: FolderId, block: Symbol, entries: &[String]) {
        self.waits.entry((folder, block)).or_default().extend_from_slice(entries);
    }

    /// The defaults that an old engine can pass only once they have a block.
    fn passed_without_a_block<'p>(&self, project: &'p Project) -> BTreeSet<(FolderId, &'p ProviderRef)> {
        let mut found = BTreeSet::new();
        let callers: BTreeSet<FolderId> = self.passed.iter().map(|(folder, ..)| *folder).chain(self.arrival).collect();
        for folder in callers.into_iter().filter(|&it| project.instances(it).any(Node::passes_only_blocks)) {
            found.extend(project.folder(folder).module.passed_without_a_block().map(|default| (folder, default)));
        }
        found
    }

    pub fn make(self, job: &mut Job<'_>) -> Result<(), Stop> {
        job.edit(|draft, step| {
            let project = draft.project;
            for (folder, symbol, reference) in &self.providers {
                if let Some(block) = symbol.block_in(&project.folder(*folder).module) {
                    draft.set_provider(step, project.target_of(*folder), block.base(), reference);
                }
            }
            for (folder, symbol, slot, value) in &self.passed {
                if let Some(call) = project.folder(*folder).module.call(symbol.name()) {
                    draft.pass(step, *folder, call, slot, &value.to_string());
                }
            }
            Ok(())
        })?;
        job.edit(|draft, step| {
            for (folder, default) in self.passed_without_a_block(draft.project) {
                declare::add_proxy(draft, step, folder, &declare::proxy_block(default, &[]));
            }
            for ((folder, symbol), entries) in &self.waits {
                if let Some(block) = symbol.block_in(&draft.project.folder(*folder).module) {
                    let mut seen = BTreeSet::new();
                    let entries = Vec::from_iter(entries.iter().filter(|&entry| seen.insert(entry)).cloned());
                    draft.add_dependencies(step, draft.project.target_of(*folder), block.base(), &entries);
                }
            }
            Ok(())
        })
    }
}
