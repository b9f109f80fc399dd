//! `rebind-state`: each provider address in a state becomes the one that the engine would write.
//!
//! The new address comes from the configuration and the state alone, so this also works once the file edits are merged.

mod evidence;
mod locate;
mod orphans;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::locate::{Located, Locator};
pub use self::orphans::stranded_objects;
use super::{Draft, Migration, Step};
use crate::addr::{ProviderAddr, ProviderType};
use crate::change::StateChange;
use crate::diagnostic::{Code, Diagnostic, count, list};
use crate::providers::{Binding, Node, Paths, Project};
use crate::state::{Origin, Resource, Slot, State};

/// Provider strings that all make the same change.
struct Group<'s, 'p> {
    binding: Option<Binding<'p>>,
    slots: Vec<Slot>,
    /// Those whose old configuration is no longer there to compare with the new.
    uncompared: Vec<(&'s Resource, Located<'p>)>,
}

/// `before` is the project before any provider was lifted.
pub fn plan(draft: &mut Draft<'_>, before: &Project) {
    for top in draft.project.selected() {
        if !top.root().states.is_empty()
            && !draft.gate.is_held(top.folder_id())
            && !draft.gate.is_refused(top.folder_id())
        {
            let (mut now, mut then) = (Locator::new(top), Locator::new(before.top(top.root_id)));
            top.root().states.iter().for_each(|state| rebind(draft, state, &mut now, &mut then));
        }
    }
}

/// A state, as messages name it.
pub fn show_state(paths: &Paths, state: &State) -> String {
    match &state.origin {
        Origin::Local(path) => paths.show(path),
        Origin::Remote { .. } => format!("the remote state of workspace {}", state.workspace),
    }
}

fn is_same_block(a: &ProviderAddr, b: &ProviderAddr) -> bool {
    a.module == b.module && a.alias == b.alias
}

fn rebind<'p>(draft: &mut Draft<'p>, state: &Arc<State>, now: &mut Locator<'p>, then: &mut Locator<'_>) {
    let top = now.top;
    let mut groups: BTreeMap<(&ProviderAddr, Arc<ProviderAddr>), Group<'_, 'p>> = BTreeMap::new();
    let mut stranded: BTreeMap<&ProviderAddr, Vec<&Resource>> = BTreeMap::new();
    for resource in &state.resources {
        for slot in &resource.bindings {
            let (from, located) = (&*slot.provider, now.locate(resource, &slot.provider));
            let Some(to) = located.addr.as_ref().map(|wanted| written(state, from, wanted)) else {
                if located.is_orphan() && resource.addr.mode == crate::addr::Mode::Managed {
                    stranded.entry(from).or_default().push(resource);
                }
                continue;
            };
            if *to != *from {
                let is_compared = is_same_block(from, &to)
                    || then.locate(resource, from).addr.is_some_and(|old| is_same_block(from, &old));
                let new = || Group { binding: located.binding.clone(), slots: Vec::new(), uncompared: Vec::new() };
                let group = groups.entry((from, to)).or_insert_with(new);
                group.slots.push(slot.slot);
                group.uncompared.extend((!is_compared).then_some((resource, located)));
            }
        }
    }
    stranded.into_iter().for_each(|(from, resources)| draft.report(report_stranded(top, state, from, &resources)));
    // New forms of the same addresses belong with the upgrade of the files, which is blocked.
    if groups.keys().all(|(from, to)| is_same_block(from, to)) && draft.gate.is_stalled(draft.project, top.folder_id())
    {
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
        let change = StateChange { state: Arc::clone(state), rebinds };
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

fn report_stranded(top: Node<'_>, state: &State, from: &ProviderAddr, resources: &[&Resource]) -> Diagnostic {
    let names = list(resources.iter().map(|resource| resource.module.path().qualify(&resource.addr)));
    let summary = format!(
        "{} in {} need {}, which is gone",
        count(resources.len(), "resource"),
        show_state(&top.project.paths, state),
        from.short()
    );
    Diagnostic::new(Code::Stranded, summary)
        .in_file(&top.module().dir)
        .why(format!("No engine can plan until {names} have a provider configuration again."))
        .next("Restore the module call, then plan again.")
}
