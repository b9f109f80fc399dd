//! Checks a rebinding against what the objects' own identifiers say, where the old block is gone.

use super::{Group, show_state};
use crate::addr::ProviderAddr;
use crate::diagnostic::{Code, Diagnostic};
use crate::migration::Draft;
use crate::providers::{Binding, Evaluator};
use crate::state::{Place, State};

/// Where a configuration puts its objects, as far as its literals tell.
fn known_places(binding: &Binding<'_>) -> Vec<(Place, String)> {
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
    let (places, mut confirmed) = (known_places(binding), std::collections::BTreeSet::new());
    let with_place = |diagnostic: Diagnostic| match binding {
        Binding::Block { provider, .. } => diagnostic.at(provider.block.location()),
        _ => binding.node().into_iter().fold(diagnostic, |diagnostic, node| diagnostic.in_file(&node.module().dir)),
    };
    let file = show_state(&draft.project.paths, state);
    for (resource, located) in group.uncompared.iter().filter(|_| !places.is_empty()) {
        let sets_location = located.block.is_some_and(|(_, block)| block.sets_location);
        for evidence in
            state.evidence(resource).into_iter().filter(|evidence| !sets_location || evidence.place == Place::Account)
        {
            let Some((place, value)) = places.iter().find(|(place, _)| *place == evidence.place) else { continue };
            if value.eq_ignore_ascii_case(&evidence.value) {
                confirmed.insert(place.to_string());
                continue;
            }
            let (name, found) = (resource.module.path().qualify(&resource.addr), &evidence.value);
            let blocker = Diagnostic::new(Code::Contradiction, format!("{name} is in {place} {found}, but {} is for {value}", to.short()))
                .why(format!("{file} binds it to {}. Through the wrong {place} the engine would forget the object and leave it running.", from.short()))
                .next(format!("Do not apply with the engine yet. Give it a configuration for {found}, then plan again."));
            draft.report(with_place(blocker));
            return None;
        }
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
