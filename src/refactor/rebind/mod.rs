//! `rebind-state`: each provider address in a state becomes the one that the engine would write.
//!
//! The new address comes from the configuration and the state alone, so this also works once the file edits are merged.

mod choice;
mod evidence;
mod locate;
mod orphans;
mod recover;
mod stranded;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use self::choice::{Choice, check_choices};
pub use self::recover::recover;
pub use self::stranded::{gone, stranded};

use self::locate::{Located, Locator};
pub use self::orphans::stranded_objects;
use crate::addr::{ProviderAddr, ProviderType};
use crate::diagnostic::count;
use crate::model::{Binding, Paths, Project};
use crate::rewrite::change::StateChange;
use crate::rewrite::{Draft, Migration, Step};
use crate::state::{Resource, Slot, State};

/// Provider strings that all make the same change.
struct Group<'s, 'p> {
    binding: Option<Binding<'p>>,
    slots: Vec<Slot>,
    /// Those whose old configuration is no longer there to compare with the new.
    uncompared: Vec<(&'s Resource, Located<'p>)>,
    /// The commit in which the old configuration had the settings of the new.
    recalled: Option<&'p str>,
}

/// `before` is the project before any provider was lifted.
pub fn plan(draft: &mut Draft<'_>, before: &Project, choices: &[Choice]) {
    for top in draft.project.selected() {
        if !top.root().states.is_empty()
            && !draft.gate.is_held(top.folder_id())
            && !draft.gate.is_refused(top.folder_id())
        {
            let (mut now, mut then) = (Locator::new(top), Locator::new(before.top(top.root_id)));
            top.root().states.iter().for_each(|state| rebind(draft, state, &mut now, &mut then, choices));
            for (addr, objects) in if top.root().history.is_empty() { BTreeMap::new() } else { stranded(top) } {
                if choice::chosen(choices, top, addr).is_none() && recover::twin(top, addr).is_none() {
                    let reason = recover::recovered(top, addr, &objects, &Default::default()).err();
                    let reason =
                        reason.unwrap_or_else(|| "Git has the block, but this plan leaves lift-provider out.".into());
                    draft.report(stranded::blocker(top, addr, &objects, &reason));
                }
            }
        }
    }
}

/// A state, as messages name it.
pub fn show_state(paths: &Paths, state: &State) -> String {
    paths.show_state(state)
}

fn is_same_block(a: &ProviderAddr, b: &ProviderAddr) -> bool {
    a.module == b.module && a.alias == b.alias
}

fn rebind<'p>(
    draft: &mut Draft<'p>,
    state: &Arc<State>,
    now: &mut Locator<'p>,
    then: &mut Locator<'_>,
    choices: &[Choice],
) {
    let top = now.top;
    let mut groups: BTreeMap<(&ProviderAddr, Arc<ProviderAddr>), Group<'_, 'p>> = BTreeMap::new();
    let mut rescues = BTreeMap::new();
    for resource in &state.resources {
        for slot in &resource.bindings {
            let (from, mut located, mut recalled) =
                (&*slot.provider, now.locate(state, resource, &slot.provider), None);
            let rescue = || match choice::chosen(choices, then.top, from).and_then(|chosen| chosen.reference()) {
                Some(reference) => Some((top.resolve(&reference), None)),
                None => recover::twin(top, from).map(|(binding, past)| (binding, Some(past.commit.as_str()))),
            };
            if located.is_orphan()
                && located.binding.is_some()
                && let Some((binding, commit)) = rescues.entry(from).or_insert_with(rescue)
            {
                located = Located { block: None, addr: binding.addr().map(Arc::new), binding: Some(binding.clone()) };
                recalled = *commit;
            }
            let Some(to) = located.addr.as_ref().map(|wanted| written(state, from, wanted)) else { continue };
            // No address moves into a module: that would bring back what a lift is there to end.
            if *to != *from && (to.module.is_root() || is_same_block(from, &to)) {
                let is_compared = is_same_block(from, &to)
                    || then.locate(state, resource, from).addr.is_some_and(|old| is_same_block(from, &old));
                let new =
                    || Group { binding: located.binding.clone(), slots: Vec::new(), uncompared: Vec::new(), recalled };
                let group = groups.entry((from, to)).or_insert_with(new);
                group.slots.push(slot.slot);
                group.uncompared.extend((!is_compared).then_some((resource, located)));
            }
        }
    }
    // While a unit is blocked, its state changes only for what was lifted out of another module or rescued.
    let can_wait = |(from, to): &(&ProviderAddr, Arc<ProviderAddr>)| {
        is_same_block(from, to) || (from.module.is_root() && rescues.get(from).is_none_or(Option::is_none))
    };
    if groups.keys().all(can_wait) && draft.gate.is_stalled(draft.project, top.folder_id()) {
        return;
    }

    let (mut details, mut rebinds) = (Vec::new(), Vec::new());
    for ((from, to), group) in groups {
        let Some(remark) = evidence::check(draft, state, (from, &to), &group) else { continue };
        details.push(format!(
            "{} -> {}{remark}",
            from.short(),
            if from.short() == to.short() { (*to).clone() } else { to.short() }
        ));
        rebinds.extend(group.slots.iter().map(|&slot| (slot, Arc::clone(&to))));
    }
    if !rebinds.is_empty() {
        let title =
            format!("Rebind {} in {}", count(rebinds.len(), "resource"), show_state(&draft.project.paths, state));
        let change = StateChange::rebound(state, rebinds);
        draft.step(Step {
            details,
            state: Some(change),
            ..Step::new(Migration::RebindState, top.root_id, title).of(top.folder_id())
        });
    }
}

/// `wanted` in the form that this state can hold in place of `from`. No address goes back to an older form.
fn written(state: &State, from: &ProviderAddr, wanted: &Arc<ProviderAddr>) -> Arc<ProviderAddr> {
    let provider = match (&from.provider, &wanted.provider) {
        // Only the engine can say which instance of a provider an object has.
        _ if from.key.is_some() => return Arc::new(from.clone()),
        (ProviderType::Legacy(_), _) if state.format >= 4 => return Arc::clone(wanted),
        (ProviderType::Qualified(old), ProviderType::Qualified(new))
            if old.is_legacy() || old.short() == new.short() =>
        {
            return Arc::clone(wanted);
        }
        // A change of provider is `state replace-provider`'s business.
        (ProviderType::Qualified(_), _) if from.module.is_root() => return Arc::new(from.clone()),
        (old, _) => old.clone(),
    };
    Arc::new(ProviderAddr { provider, ..(**wanted).clone() })
}
