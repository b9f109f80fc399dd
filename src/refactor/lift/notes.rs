//! What a user should know about a lift that goes ahead.

use super::route::{Need, Route};
use crate::addr::{ModulePath, ProviderRef};
use crate::config::{Call, Provider};
use crate::diagnostic::{Code, Diagnostic, shell_word};
use crate::model::{Binding, FolderId, Node};
use crate::rewrite::Draft;

/// The call passes a configuration that the module's own block has always won over.
pub(super) fn overridden(draft: &mut Draft<'_>, caller: Node<'_>, call: &Call, route: &Route<'_>) {
    let Some(passed) = call.passes(&route.need.slot).filter(|passed| passed.parent.reference != route.value) else {
        return;
    };
    let (value, own) = (&passed.parent.reference, &route.need.provider.block);
    let mut warning = Diagnostic::new(Code::Overridden, format!("module.{} is passed {value}, but has always used its own block", call.name))
        .label(call.passing_block().file.at(passed.parent.span), "passed, and never used")
        .label(own.base().file.at(own.base().span), "the settings in use, which are kept")
        .why("Its resources are where its own block put them, which may not be the account or region that the call suggests.")
        .next(format!("Check that this is intended. Passing {value} again later would not move existing objects; it would lose them."));
    if let Binding::Block { provider, .. } = caller.resolve(value) {
        warning =
            warning.label(provider.block.base().file.at(provider.block.base().span), "the settings that were passed");
    }
    draft.report(warning);
}

/// The root's new block reads outputs of the modules at `paths`.
pub(super) fn exported(draft: &mut Draft<'_>, top: Node<'_>, paths: &[ModulePath], provider: &Provider) {
    for path in paths {
        if top.find(path).is_some_and(|node| is_being_published(draft, node.folder_id())) {
            continue;
        }
        let command =
            top.project.paths.again_in(&top.module().dir, &format!("apply --remove {}", shell_word(&path.to_string())));
        let note = Diagnostic::new(
            Code::NeedsRemove,
            format!("the root's provider configuration now reads outputs of {path}"),
        )
        .at(top
            .find(path)
            .and_then(Node::caller)
            .map_or_else(|| provider.block.location(), |(_, call)| call.block.location()))
        .next(format!("To delete that module, use {command}."));
        draft.report(note);
    }
}

pub(super) fn repeated(draft: &mut Draft<'_>, call: &Call, value: &ProviderRef) {
    let note = Diagnostic::new(Code::RetireKey, format!("{value} now has one instance for each key of module.{}", call.name))
        .at(call.block.location())
        .why("OpenTofu needs a provider instance to destroy the objects that it made, and warns while both lists are the same.")
        .next("To retire a key, take it out of the module's for_each and apply; only then take it out of the provider's.");
    draft.report(note);
}

pub(super) fn interface(draft: &mut Draft<'_>, folder: FolderId, needs: &[Need<'_>]) {
    let Some(first) = needs.first().filter(|_| !is_being_published(draft, folder)) else { return };
    let entries: Vec<String> = needs.iter().map(|need| format!("{} = {}.NAME", need.slot, need.slot.name)).collect();
    let summary = format!(
        "the interface of {} changed: it now takes its providers from its caller",
        draft.project.show_folder(folder)
    );
    let note = Diagnostic::new(Code::InterfaceChanged, summary).at(first.provider.block.location()).next(format!(
        "Callers in other repositories must configure them and pass `providers = {{ {} }}`.",
        entries.join(", ")
    ));
    draft.report(note);
}

/// The upgrade note of `--as-module` says all that its callers need to know.
fn is_being_published(draft: &Draft<'_>, folder: FolderId) -> bool {
    draft.project.instances(folder).any(|node| node.root().is_made_up)
}
