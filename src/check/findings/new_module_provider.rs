//! `new-module-provider`: a called module gets a provider configuration of its own.

use super::super::versions::Versions;
use crate::addr::Address;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::Node;

/// `before` is `None` for a root that the base does not have.
pub fn find(versions: &Versions<'_>, before: Option<Node<'_>>, after: Node<'_>) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for node in after.all() {
        let Some((_, call)) = node.caller() else { continue };
        for provider in node.module().providers.iter().filter(|provider| node.owns(provider)) {
            let had_it =
                |old: Node<'_>| old.module().provider(&provider.reference).is_some_and(|block| old.owns(block));
            let is_covered = versions.covers(after, &Address::of_module(node.instance().child("", None)));
            if !is_covered
                || before.is_some_and(|before| {
                    formerly(versions, before, node).is_none_or(|olds| olds.into_iter().any(had_it))
                })
            {
                continue;
            }
            let summary = format!("{} configures the provider {} itself", node.path(), provider.reference);
            let message = Diagnostic::new(Code::NewModuleProvider, summary)
                .at(provider.block.location())
                .label(call.block.location(), "it is called here")
                .why(
                    "Such a module cannot be deleted while it has objects, and takes no count, for_each or depends_on.",
                )
                .next(format!(
                    "Run {} to move the block to the root.",
                    after.project.paths.command_in(&after.module().dir, "plan")
                ));
            found.push(message);
        }
    }
    found
}

/// The modules of the base that `node` may be: the one at its path, or one of its folder whose call is gone.
/// `None` if the base has a call there whose module was not read.
fn formerly<'p>(versions: &Versions<'_>, before: Node<'p>, node: Node<'_>) -> Option<Vec<Node<'p>>> {
    let path = node.path();
    if let Some(old) = before.find(&path) {
        return Some(vec![old]);
    }
    if before.declaring(&Address::of_module(node.instance())).is_some() {
        return None;
    }
    let was_renamed =
        |old: &Node<'p>| !old.is_root() && versions.is_one_module(*old, node) && node.top().find(&old.path()).is_none();
    Some(before.all().filter(was_renamed).collect())
}
