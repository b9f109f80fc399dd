//! `rebind-state`: each provider address in a state becomes the one that the engine would write.
//!
//! The new address comes from the configuration and the state alone, so this also works once the file edits are merged.

mod choice;
mod evidence;
mod locate;
mod misplaced;
mod recover;
mod same_settings;
mod settings;
mod stranded;
mod unpassed;
mod verify;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use self::choice::{Choice, check_choices};
pub use self::recover::recover;
pub use self::stranded::{gone, stranded};
pub use self::unpassed::{missing_blocks, reconnect};

use self::evidence::RootState;
use self::locate::{Located, Locator};
use self::misplaced::UnappliedResources;
use self::same_settings::SameSettings;
use self::verify::Case;
use crate::addr::{Mode, ProviderAddr, ProviderType};
use crate::diagnostic::count;
use crate::model::{Binding, Project};
use crate::rewrite::change::StateChange;
use crate::rewrite::{Draft, Migration, Step};
use crate::state::{Resource, Slot, State};

/// Provider strings that all make the same change.
struct Group<'p> {
    binding: Option<Binding<'p>>,
    slots: Vec<Slot>,
    /// Those that no lift in this plan accounts for.
    uncompared: Vec<(&'p Resource, Located<'p>)>,
    reason: Reason<'p>,
}

/// Why objects get the configuration that they do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reason<'p> {
    /// The files give it to them.
    Declared,
    /// `--rebind` names it.
    Chosen,
    /// It has the settings that the old one had in this commit.
    Recalled(&'p str),
}

/// By the old address and the new.
type Groups<'p> = BTreeMap<(&'p ProviderAddr, Arc<ProviderAddr>, Reason<'p>), Group<'p>>;

/// One root, as this plan leaves it and as it was before any provider was lifted.
struct Rebinder<'p, 'a> {
    now: Locator<'p>,
    then: Locator<'a>,
    choices: &'a [Choice],
    same_settings: SameSettings<'p>,
    /// For each configuration that is gone, the one that its orphans get.
    replacements: BTreeMap<&'p ProviderAddr, Option<(Binding<'p>, Reason<'p>)>>,
}

/// `before` is the project before any provider was lifted.
pub fn plan(draft: &mut Draft<'_>, before: &Project, choices: &[Choice]) {
    for top in draft.project.selected().filter(|top| !top.root().states.is_empty()) {
        if draft.restrictions.is_held(top.folder_id()) || draft.restrictions.is_refused(top.folder_id()) {
            continue;
        }
        let mut rebinder = Rebinder {
            now: Locator::new(top),
            then: Locator::new(before.top(top.root_id)),
            choices,
            same_settings: SameSettings::new(top),
            replacements: BTreeMap::new(),
        };
        if !top.root().history.is_empty() {
            rebinder.report_stranded(draft);
        }
        for state in &top.root().states {
            rebinder.rebind(draft, state);
        }
    }
}

fn is_same_block(a: &ProviderAddr, b: &ProviderAddr) -> bool {
    a.module == b.module && a.alias == b.alias
}

impl<'p> Rebinder<'p, '_> {
    fn report_stranded(&mut self, draft: &mut Draft<'p>) {
        let top = self.now.top;
        let mut unapplied = None;
        for (addr, objects) in stranded(top) {
            if choice::chosen(self.choices, top, addr).is_some() {
                continue;
            }
            if let Some(warning) =
                unapplied.get_or_insert_with(|| UnappliedResources::of(top)).warning(top, addr, &objects)
            {
                self.replacements.insert(addr, None);
                draft.report(warning);
            } else if self.replacement(addr).is_none() {
                let failure = recover::recovered(top, addr, &objects, &Default::default()).err();
                let failure =
                    failure.unwrap_or_else(|| "Git has the block, but this plan leaves lift-provider out.".into());
                draft.report(stranded::blocker(top, addr, &objects, &failure));
            }
        }
    }

    fn replacement(&mut self, from: &'p ProviderAddr) -> Option<(Binding<'p>, Reason<'p>)> {
        if !self.replacements.contains_key(from) {
            let replacement = match choice::chosen(self.choices, self.then.top, from).and_then(|it| it.reference()) {
                Some(reference) => Some((self.now.top.resolve(&reference), Reason::Chosen)),
                None => self.same_settings.of(from).map(|(binding, past)| (binding, Reason::Recalled(&past.commit))),
            };
            self.replacements.insert(from, replacement);
        }
        self.replacements.get(from)?.clone()
    }

    /// The configuration that `resource` gets in place of `from`.
    fn destination(&mut self, state: &State, resource: &Resource, from: &'p ProviderAddr) -> (Located<'p>, Reason<'p>) {
        let top = self.now.top;
        let located = self.now.locate(state, resource, from);
        if !located.is_orphan() {
            let chosen = choice::chosen(self.choices, self.then.top, from).and_then(|chosen| chosen.addr());
            let is_chosen = chosen.is_some() && chosen.as_ref() == located.addr.as_deref();
            return (located, if is_chosen { Reason::Chosen } else { Reason::Declared });
        }
        let mut replacement = if located.binding.is_some() { self.replacement(from) } else { None };
        if replacement.is_none() && located.addr.is_none() && resource.addr.mode == Mode::Data {
            replacement = stranded::any_configuration(top, from).map(|binding| (binding, Reason::Declared));
        }
        match replacement {
            Some((binding, reason)) => {
                (Located { block: None, addr: binding.addr().map(Arc::new), binding: Some(binding) }, reason)
            }
            None => (located, Reason::Declared),
        }
    }

    fn groups(&mut self, state: &'p State) -> Groups<'p> {
        let mut groups = Groups::new();
        for resource in &state.resources {
            for slot in &resource.bindings {
                let from = &*slot.provider;
                let (located, reason) = self.destination(state, resource, from);
                let Some(to) = located.addr.as_ref().map(|wanted| written(state, from, wanted)) else { continue };
                // No address moves into a module: that would bring back what a lift is there to end.
                if *to == *from || !(to.module.is_root() || is_same_block(from, &to)) {
                    continue;
                }
                let is_compared = is_same_block(from, &to)
                    || self.then.locate(state, resource, from).addr.is_some_and(|old| is_same_block(from, &old));
                let new =
                    || Group { binding: located.binding.clone(), slots: Vec::new(), uncompared: Vec::new(), reason };
                let group = groups.entry((from, to, reason)).or_insert_with(new);
                group.slots.push(slot.slot);
                if !is_compared {
                    group.uncompared.push((resource, located));
                }
            }
        }
        groups
    }

    fn rebind(&mut self, draft: &mut Draft<'p>, state: &'p Arc<State>) {
        let top = self.now.top;
        let groups = self.groups(state);
        // While a unit is blocked, its state changes only for what was lifted out of another module or was stranded.
        let can_wait = |(from, to, reason): &(&ProviderAddr, Arc<ProviderAddr>, Reason<'_>)| {
            is_same_block(from, to) || (from.module.is_root() && *reason == Reason::Declared)
        };
        if groups.keys().all(can_wait) && draft.restrictions.is_stalled(draft.project, top.folder_id()) {
            return;
        }
        let root_state = RootState::new(top, state);
        let mut details = Vec::new();
        let mut rebinds = Vec::new();
        for ((from, to, _), group) in &groups {
            let case = Case { root_state: &root_state, before: self.then.top, from, to, group };
            let Some(remark) = case.decide(draft) else { continue };
            let shown = if from.short() == to.short() { (**to).clone() } else { to.short() };
            details.push(format!("{} -> {shown}{remark}", from.short()));
            rebinds.extend(group.slots.iter().map(|&slot| (slot, Arc::clone(to))));
        }
        if rebinds.is_empty() {
            return;
        }
        let title = format!("Rebind {} in {}", count(rebinds.len(), "resource"), draft.project.paths.show_state(state));
        let step = Step::new(Migration::RebindState, top.root_id, title).of(top.folder_id());
        draft.step(Step { details, state: Some(StateChange::rebound(state, rebinds)), ..step });
    }
}

/// `wanted` in the form that this state can hold in place of `from`. No address goes back to an older form.
fn written(state: &State, from: &ProviderAddr, wanted: &Arc<ProviderAddr>) -> Arc<ProviderAddr> {
    let provider = match (&from.provider, &wanted.provider) {
        // Only the engine can say which instance of a provider an object has.
        _ if from.key.is_some() => return Arc::new(from.clone()),
        (ProviderType::Legacy(_), _) if state.format >= 4 => return Arc::clone(wanted),
        (ProviderType::Qualified(old), ProviderType::Qualified(new))
            if old == new || old.is_legacy() || old.short() == new.short() =>
        {
            return Arc::clone(wanted);
        }
        // A change of provider is `state replace-provider`'s business.
        (ProviderType::Qualified(_), _) if from.module.is_root() => return Arc::new(from.clone()),
        (old, _) => old.clone(),
    };
    Arc::new(ProviderAddr { provider, ..(**wanted).clone() })
}
