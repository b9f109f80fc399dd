//! Changes to meta-arguments, made once the blocks are where they will stay.

use std::collections::{BTreeMap, BTreeSet};

use crate::addr::ProviderRef;
use crate::model::{FolderId, Project, Symbol};
use crate::refactor::declare;
use crate::rewrite::{Job, Stop};

#[derive(Default)]
pub struct Adjustments {
    /// The configuration that a resource is to ask for.
    pub providers: Vec<(FolderId, Symbol, ProviderRef)>,
    /// For a call: an entry of its `providers` map.
    pub passed: Vec<(FolderId, Symbol, ProviderRef, ProviderRef)>,
    /// More entries for a block's `depends_on`.
    waits: BTreeMap<(FolderId, Symbol), Vec<String>>,
}

impl Adjustments {
    pub fn wait(&mut self, folder: FolderId, block: Symbol, entries: &[String]) {
        let known = self.waits.entry((folder, block)).or_default();
        for entry in entries {
            if !known.contains(entry) {
                known.push(entry.clone());
            }
        }
    }

    /// Before 0.15 a root can pass only a configuration that it has a block for.
    fn passed_without_a_block(&self, project: &Project) -> BTreeSet<(FolderId, &ProviderRef)> {
        let lacks_one = |(folder, value): &(FolderId, &ProviderRef)| {
            let top = project.root_at(*folder).filter(|top| !top.target().has_configuration_aliases());
            value.is_default() && top.is_some_and(|top| top.module().provider(value).is_none())
        };
        self.passed.iter().map(|(folder, _, _, value)| (*folder, value)).filter(lacks_one).collect()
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
            for (folder, default) in self.passed_without_a_block(project) {
                declare::add_proxy(draft, step, folder, &declare::proxy_block(default, &[]));
            }
            Ok(())
        })?;
        job.edit(|draft, step| {
            for ((folder, symbol), entries) in &self.waits {
                if let Some(block) = symbol.block_in(&draft.project.folder(*folder).module) {
                    draft.add_dependencies(step, draft.project.target_of(*folder), block.base(), entries);
                }
            }
            Ok(())
        })
    }
}
