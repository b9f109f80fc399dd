//! Checks a rebinding against what the objects' own identifiers say, where the old block is gone.

use std::collections::BTreeSet;

use super::{Group, show_state};
use crate::addr::ProviderAddr;
use crate::diagnostic::{Code, Diagnostic};
use crate::eval::Evaluator;
use crate::model::Binding;
use crate::rewrite::Draft;
use crate::state::{Place, Resource, State};

/// Where a configuration puts its objects, as far as its literals tell.
pub(super) fn known_places(binding: &Binding<'_>) -> Vec<(Place, String)> {
    let mut evaluator = Evaluator::default();
    let Ok(Some(settings)) = evaluator.settings(binding) else { return Vec::new() };
    let known = |path: &[&str]| evaluator.known(&settings, path).filter(|value| !value.is_empty());
    let role = known(&["assume_role", "role_arn"]).or_else(|| known(&["assume_role_with_web_identity", "role_arn"]));
    let account =
        role.and_then(|arn| Some(arn.split(':').nth(4)?.to_owned())).or_else(|| known(&["allowed_account_ids"]));
    let places = [
        (Place::Region, known(&["region"])),
        (Place::Account, account),
        (Place::Project, known(&["project"])),
        (Place::Subscription, known(&["subscription_id"])),
    ];
    places.into_iter().filter_map(|(place, value)| Some((place, value?))).collect()
}

/// An object that is somewhere else than a configuration would look for it.
pub(super) struct Conflict<'s> {
    resource: &'s Resource,
    pub place: Place,
    found: String,
    pub configured: String,
}

/// The kinds of place that the objects confirm. Each comes with whether its block sets a location of its own.
pub(super) fn weigh<'s>(
    state: &State,
    binding: &Binding<'_>,
    objects: impl IntoIterator<Item = (&'s Resource, bool)>,
) -> Result<BTreeSet<String>, Conflict<'s>> {
    let (places, mut confirmed) = (known_places(binding), BTreeSet::new());
    for (resource, sets_location) in objects.into_iter().filter(|_| !places.is_empty()) {
        for evidence in
            state.evidence(resource).into_iter().filter(|evidence| !sets_location || evidence.place == Place::Account)
        {
            let Some((place, value)) = places.iter().find(|(place, _)| *place == evidence.place) else { continue };
            if !value.eq_ignore_ascii_case(&evidence.value) {
                return Err(Conflict { resource, place: *place, found: evidence.value, configured: value.clone() });
            }
            confirmed.insert(place.to_string());
        }
    }
    Ok(confirmed)
}

/// A remark for the step, or `None` if the evidence is against the change.
pub(super) fn check(
    draft: &mut Draft<'_>,
    state: &State,
    (from, to): (&ProviderAddr, &ProviderAddr),
    group: &Group<'_, '_>,
) -> Option<String> {
    let Some(binding) = group.binding.as_ref().filter(|_| !group.uncompared.is_empty()) else {
        return Some(String::new());
    };
    let with_place = |diagnostic: Diagnostic| match binding {
        Binding::Block { provider, .. } => diagnostic.at(provider.block.location()),
        _ => binding.node().into_iter().fold(diagnostic, |diagnostic, node| diagnostic.in_file(&node.module().dir)),
    };
    let file = show_state(&draft.project.paths, state);
    let objects = (group.uncompared.iter())
        .map(|(resource, located)| (*resource, located.block.is_some_and(|(_, block)| block.sets_location)));
    let confirmed = match weigh(state, binding, objects) {
        Ok(confirmed) => confirmed,
        Err(Conflict { resource, place, found, configured }) => {
            let name = resource.module.path().qualify(&resource.addr);
            let next = match group.uncompared.iter().all(|(_, located)| located.is_orphan()) {
                true => format!(
                    "Give the root a configuration for {found}, and name it with `--rebind {}={}.ALIAS`.",
                    super::choice::spelled(from),
                    from.provider.kind()
                ),
                false => format!("Give it a configuration for {found}, then plan again."),
            };
            let blocker = Diagnostic::new(Code::Contradiction, format!("{name} is in {place} {found}, but {} is for {configured}", to.short()))
                .why(format!("{file} binds it to {}. Through the wrong {place} the engine would forget the object and leave it running.", from.short()))
                .next(format!("Do not apply with the engine yet. {next}"));
            draft.report(with_place(blocker));
            return None;
        }
    };
    if let Some(commit) = group.recalled {
        return Some(format!(" (the same settings as in commit {commit})"));
    }
    if !confirmed.is_empty() {
        return Some(format!(" (the state confirms the {})", crate::diagnostic::list(confirmed)));
    }
    if group.uncompared.iter().any(|(_, located)| located.is_orphan()) {
        let warning = Diagnostic::new(Code::Unchecked, format!("the choice of {} for the objects of {} is unchecked", to.short(), from.short()))
            .why(format!("The old block is gone, and {file} has no region, account, project or subscription that the new settings confirm."))
            .next("Make sure that this is the configuration that created them. Through another, the engine would forget them.");
        draft.report(with_place(warning));
    }
    Some(" (unchecked: the old block is gone)".into())
}
