//! Part of `lift-provider`: a root that changes anyway moves its `version` arguments to `required_providers`.

use crate::config::Provider;
use crate::diagnostic::{count, list};
use crate::model::Node;
use crate::rewrite::{Draft, Migration, Step};
use crate::syntax;

pub fn plan(draft: &mut Draft<'_>, is_changed: impl Fn(Node<'_>) -> bool) {
    let project = draft.project;
    for top in project.selected().filter(|top| project.target_of(top.folder_id()).has_sources()) {
        let folder = top.folder_id();
        let can_move = |provider: &&Provider| {
            provider.version().is_some()
                && provider.block.parts().len() == 1
                && draft.is_own(folder, &provider.block.base().file)
                && !provider.is_ignored()
        };
        let providers: Vec<&Provider> = top.module().providers.iter().filter(can_move).collect();
        let Some(first) =
            providers.first().filter(|_| draft.can_require(folder) && (top.root().is_upgraded() || is_changed(top)))
        else {
            continue;
        };
        if !draft.admits_unhurried(folder, &first.block.location()) {
            continue;
        }
        let names: std::collections::BTreeSet<_> = providers.iter().map(|provider| &provider.reference.name).collect();
        let title =
            format!("Move {} of {} to required_providers", count(providers.len(), "version constraint"), list(names));
        let step =
            draft.step(Step::new(Migration::LiftProvider, top.root_id, title).of(folder).at(first.block.location()));
        for provider in providers {
            let block = provider.block.base();
            draft.require(step, folder, &provider.reference.name).take_version(provider);
            if let Some(version) = block.body.attribute("version") {
                draft.remove_item(step, &block.file, syntax::with_comments(&block.file.source, version.span()));
            }
        }
    }
}
