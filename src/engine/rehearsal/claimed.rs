//! The changes that a step is made for. The engine may plan these.

use super::subjects::Root;
use crate::addr::Address;
use crate::catalogue::rules::Change;
use crate::engine::changes::Pending;
use crate::engine::rehearsal::stand_in::schemas::PROVIDER_SETTINGS;
use crate::model::take_over::Way;
use crate::model::{Node, Symbol};
use crate::plan::Plan;

/// Whether the plan takes a new release of a module, with `--bump`.
pub fn takes_a_release(plan: &Plan) -> bool {
    let mut requests = plan.before.roots.iter().flat_map(|root| &root.take_overs);
    requests.any(|request| matches!(request.way, Way::Bump(_)))
}

pub fn is_claimed(plan: &Plan, root: &Root<'_>, pending: &Pending) -> bool {
    let Ok(recorded) = pending.recorded.parse::<Address>() else { return false };
    if takes_a_release(plan) {
        // The release may change anything but the provider settings of its objects.
        let is_downloaded = root.old_top().find(&recorded.module.path()).is_some_and(Node::is_downloaded);
        return !(is_downloaded && pending.arguments.contains(PROVIDER_SETTINGS));
    }
    if pending.is_update {
        let changes = upgrade_of(plan, root.old_top(), &recorded);
        let is_rewritten = |name: &String| changes.iter().any(|change| rewrites(change, name));
        return !pending.arguments.is_empty() && pending.arguments.iter().all(is_rewritten);
    }
    pending.action == "forget" && is_forgotten(plan, root, &recorded)
}

pub fn is_forgotten(plan: &Plan, root: &Root<'_>, object: &Address) -> bool {
    plan.claim.forgets(root.before.top.root_id, &object.below(root.depth()))
}

/// What the rules of `upgrade` do to the block of `object`, which is an address of the older version.
pub fn upgrade_of<'p>(plan: &'p Plan, top: Node<'_>, object: &Address) -> &'p [&'static Change] {
    match (&plan.claim.provider_upgrade, top.find(&object.module.path()), &object.resource) {
        (Some(upgrade), Some(node), Some(resource)) => {
            upgrade.changes_of(node.folder_id(), &Symbol::Resource(resource.clone()))
        }
        _ => &[],
    }
}

/// Whether `change` takes away, adds or edits the top-level argument `name`.
fn rewrites(change: &Change, name: &str) -> bool {
    let arguments = change.arguments.iter().map(|it| (&it.from, &it.to));
    let mut all = arguments.chain(change.blocks.iter().map(|it| (&it.from, &it.to)));
    all.any(|(from, to)| match from.split_once('.') {
        Some((outer_block, _)) => outer_block == name,
        None => from == name || to.as_deref() == Some(name),
    })
}

/// The name that the root output `name` is meant to have afterwards. `None` if it is meant to go, or to change.
pub fn output_name<'a>(plan: &'a Plan, root: &Root<'_>, name: &'a str) -> Option<&'a str> {
    let folder = root.before.top.folder_id();
    let has_left = plan.transfer.is_some() && root.after.top.module().output(name).is_none();
    if has_left || takes_a_release(plan) || plan.claim.released.contains(&(folder, name.into())) {
        return None;
    }
    let renamed = plan.claim.outputs.iter().find(|it| it.folder == folder && it.from == name);
    Some(renamed.map_or(name, |it| it.to.as_str()))
}
