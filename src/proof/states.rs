//! Each object in a state that was read lands where its block went, and none loses its provider configuration.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::claim::{Orphans, StateEdit};
use super::comparison::Comparison;
use super::finding::Aspect;
use super::providers::Bound;
use crate::addr::{Address, InstanceKey, Mode, ModuleInstance, ProviderAddr, ProviderRef};
use crate::config::{Merged, Module};
use crate::eval::Place;
use crate::model::{Binding, Node};
use crate::state::{Resource, State};

impl<'p> Comparison<'p> {
    pub(super) fn states(&mut self) {
        if self.is_across() {
            return;
        }
        self.forgotten();
        // A state's addresses are as old as the engine that wrote it, whatever earlier steps did to the files.
        self.is_gaining_sources = self.before.root().is_gaining_sources();
        for state in &self.before.root().states {
            let only = self.case.and_then(|case| case.state.as_ref());
            if only.is_some_and(|only| !Arc::ptr_eq(only, state)) {
                continue;
            }
            let edit = self.claim.states.iter().find(|edit| Arc::ptr_eq(&edit.state, state));
            if self.has_changes() {
                self.landings(state, edit);
                self.pending_imports(state);
            }
            match &self.claim.orphans {
                Orphans::Kept => self.bindings(self.before, state, edit),
                Orphans::KeptSince(first) => self.bindings(first.top(self.before.root_id), state, edit),
                Orphans::Later => {}
            }
        }
    }

    /// The addresses of a resource's objects. Where no move could tell them apart, one without a key stands for all.
    pub(super) fn addresses(&self, state: &State, resource: &Resource, edit: Option<&StateEdit>) -> Vec<Address> {
        let mut addresses = self.all_addresses(state, resource, edit);
        if self.claim.transfer.as_ref().is_some_and(|transfer| transfer.source == self.before.root_id) {
            addresses.retain(|it| !self.claim.is_elsewhere(self.before.root_id, &self.routes.old.follow(it)));
        }
        addresses
    }

    fn all_addresses(&self, state: &State, resource: &Resource, edit: Option<&StateEdit>) -> Vec<Address> {
        let whole = Address::of_resource((*resource.module).clone(), resource.addr.clone(), None);
        let routes = [&self.routes.old, &self.routes.claimed, &self.routes.new];
        if !routes.iter().any(|moves| moves.concerns(&whole)) && edit.is_none_or(|edit| edit.moves.is_empty()) {
            return vec![whole];
        }
        state.keys(resource).into_iter().map(|key| whole.clone().with_last_key(key)).collect()
    }

    fn landings(&mut self, state: &State, edit: Option<&StateEdit>) {
        let mut arrivals: BTreeMap<Address, Address> = BTreeMap::new();
        let mut whole_moves = Vec::new();
        for resource in state.resources.iter().filter(|resource| resource.addr.mode == Mode::Managed) {
            for address in self.addresses(state, resource, edit) {
                let written = written(&address, edit);
                let landing = self.routes.new.follow(&written);
                self.check_landing(&address, &landing);
                if let Some(other) = arrivals.insert(landing.clone(), written.clone()) {
                    self.state_differs(
                        Aspect::Move,
                        format!("both {other} and {address} in the state would move to {landing}"),
                    );
                }
                let statements = self.routes.new.route(&written).1;
                whole_moves.extend(statements.iter().filter(|it| it.relocation.is_whole()).map(|it| it.absolute().to));
            }
        }
        whole_moves.sort();
        whole_moves.dedup();
        // A whole resource or module does not merge into one that the state has, whatever their keys.
        for (landing, _) in arrivals.iter().filter(|(landing, start)| landing == start) {
            if let Some(taken) =
                landing.enclosing().map(|it| it.with_last_key(None)).find(|it| whole_moves.binary_search(it).is_ok())
            {
                self.state_differs(
                    Aspect::Move,
                    format!("the state already has {landing}, so nothing can move to {taken}"),
                );
            }
        }
    }

    fn check_landing(&mut self, address: &Address, landing: &Address) {
        let present = self.routes.old.follow(address);
        if self.claim.removes(self.before.root_id, &present) {
            return;
        }
        if self.before.declaring(&present).is_none() {
            return self.check_orphan(&present, landing);
        }
        let expected = self.routes.destination(&present);
        if *landing != expected && address.without_keys() != expected.without_keys()
            || landing.without_keys() != expected.without_keys()
        {
            let summary = format!("{address} in the state would end at {landing}, and its block at {expected}");
            self.state_differs(Aspect::Destroyed { old: address.clone(), new: landing.clone() }, summary);
        } else if *landing != expected && self.routes.claimed.concerns(&present) {
            let summary = format!("{address} in the state would not become {expected}");
            self.state_differs(Aspect::Destroyed { old: address.clone(), new: landing.clone() }, summary);
        } else if present != expected && matches!(self.instance_at(landing), Ok(None)) && self.was_declared(&present) {
            let summary = format!("{address} in the state would end at {landing}, which is not declared");
            self.state_differs(Aspect::Destroyed { old: address.clone(), new: landing.clone() }, summary);
        }
    }

    /// Whether the older files leave room for the key of `address`.
    fn was_declared(&mut self, address: &Address) -> bool {
        let after = std::mem::replace(&mut self.after, self.before);
        let found = self.instance_at(address);
        self.after = after;
        !matches!(found, Ok(None))
    }

    fn check_orphan(&mut self, present: &Address, landing: &Address) {
        let fate = |top: Node<'_>, address| top.removal_of(address).map(|removed| removed.destroys());
        if self.after.declaring(landing).is_some() {
            self.state_differs(
                Aspect::State,
                format!("{landing} would take over {present}, which the state has and no block declares"),
            );
        } else if fate(self.before, present) != fate(self.after, landing) {
            self.state_differs(
                Aspect::History,
                format!("the removed block would no longer cover {present} in the state"),
            );
        }
    }

    /// An `import` may go only once the state has its objects.
    fn pending_imports(&mut self, state: &State) {
        let held = OnceCell::new();
        let kept: BTreeSet<Address> = self.after.imports().map(|(_, to)| to).collect();
        for (_, to) in self.before.imports().filter(|_| self.claim.trusts_states) {
            if kept.contains(&self.routes.destination(&to)) {
                continue;
            }
            let targets = self.import_targets(&to);
            let held = held.get_or_init(|| self.held_by(state));
            if !targets.is_some_and(|targets| targets.iter().all(|target| held.contains(target))) {
                self.state_differs(Aspect::History, format!("{to} has not been imported yet"));
            }
        }
    }

    /// What an `import` can name. With a computed key that is every instance, and `None` unless the files fix them.
    fn import_targets(&mut self, to: &Address) -> Option<Vec<Address>> {
        let mut modules = vec![ModuleInstance::default()];
        for (name, key) in &to.module.0 {
            for above in std::mem::take(&mut modules) {
                let keys = self.keys_named(&above, key, |module| Some(&module.call(name)?.block))?;
                modules.extend(keys.into_iter().map(|key| above.child(name, key)));
            }
        }
        let addr = to.resource.as_ref()?;
        let mut targets = Vec::new();
        for module in modules {
            let keys = self.keys_named(&module, &to.key, |module| module.resource(addr))?;
            targets.extend(keys.into_iter().map(|key| Address::of_resource(module.clone(), addr.clone(), key)));
        }
        Some(targets)
    }

    /// The keys that `key` can stand for, on the block that `find` picks from the module at `instance`.
    fn keys_named(
        &mut self,
        instance: &ModuleInstance,
        key: &Option<InstanceKey>,
        find: impl Fn(&'p Module) -> Option<&'p Merged>,
    ) -> Option<Vec<Option<InstanceKey>>> {
        if !matches!(key, Some(InstanceKey::Unknown(_))) {
            return Some(vec![key.clone()]);
        }
        let place = Place::at(self.before, instance)?;
        let instances = self.evaluator.instances(&place, find(place.node.module())?).ok()?;
        instances.decided_by.is_none().then(|| instances.keys.to_vec())
    }

    /// Where the older files find the objects of `state`. One that a move gives another type does not count.
    fn held_by(&self, state: &State) -> FxHashSet<Address> {
        let mut held = FxHashSet::default();
        for resource in &state.resources {
            let whole = Address::of_resource((*resource.module).clone(), resource.addr.clone(), None);
            for object in state.instances(resource) {
                let address = self.routes.old.follow(&whole.clone().with_last_key(object.key));
                if address.resource.as_ref().is_some_and(|addr| addr.kind == resource.addr.kind) {
                    held.insert(address);
                }
            }
        }
        held
    }

    fn state_differs(&mut self, aspect: Aspect, summary: String) {
        self.differs(aspect, self.before, None, summary);
    }

    /// `first` is the version in which the state's provider addresses mean what they did to the engine.
    fn bindings(&mut self, first: Node<'_>, state: &State, edit: Option<&StateEdit>) {
        let rebinds: FxHashMap<_, _> =
            edit.iter().flat_map(|edit| &edit.rebinds).map(|(slot, to)| (*slot, to)).collect();
        let mut kept = FxHashSet::default();
        let mut faulty = FxHashSet::default();
        for resource in &state.resources {
            for binding in &resource.bindings {
                let (from, to) = (&binding.provider, rebinds.get(&binding.slot).copied().unwrap_or(&binding.provider));
                let pair = (Arc::as_ptr(from), Arc::as_ptr(to));
                if kept.contains(&pair) || faulty.contains(&pair) {
                    continue;
                }
                let Some((culprit, summary)) = self.binding_fault(first, from, to) else {
                    kept.insert(pair);
                    continue;
                };
                // The engine gives a resource that has a block that block's provider, whatever the state says.
                if self.is_orphan(state, resource, edit) || (from != to && configuration(self.after, to).is_none()) {
                    faulty.insert(pair);
                    self.differs(Aspect::State, culprit.unwrap_or(first), None, summary);
                }
            }
        }
    }

    fn is_orphan(&self, state: &State, resource: &Resource, edit: Option<&StateEdit>) -> bool {
        let mut landings =
            self.addresses(state, resource, edit).into_iter().map(|it| self.routes.new.follow(&written(&it, edit)));
        // Terraform 0.12 keeps an entry for a block that has no objects.
        resource.addr.mode == Mode::Managed
            && landings.any(|landing| self.after.declaring(&landing).is_none())
            && !state.keys(resource).is_empty()
    }

    /// What is wrong with naming `to` in place of `from`, and the module that had the configuration.
    pub(super) fn binding_fault<'f>(
        &mut self,
        first: Node<'f>,
        from: &ProviderAddr,
        to: &ProviderAddr,
    ) -> Option<(Option<Node<'f>>, String)> {
        let old = configuration(first, from);
        let Some(new) = configuration(self.after, to) else {
            let is_news = old.is_some() || from.module != to.module || from.alias != to.alias;
            let is_unread = self.after.declaring(&Address::of_module(to.module.instance())).is_some()
                && self.after.find(&to.module).is_none();
            let summary = format!("the state would name {}, which is not configured", to.short());
            return (is_news && !is_unread).then(|| (old.and_then(|old| old.node()), summary));
        };
        let old = old?;
        let was = self.evaluator.any_place(old.node()?);
        let is = self.evaluator.any_place(new.node()?);
        let is_same = self.are_same(&Bound { place: &was, binding: old.clone() }, &Bound { place: &is, binding: new });
        // Only the form of a root's address changes in an upgrade, and its settings have been compared.
        let is_same_block = from.module == to.module && from.alias == to.alias && !self.after.root().is_new;
        (is_same != Ok(Some(true)) && !is_same_block)
            .then(|| (old.node(), format!("the settings of {} would change", from.short())))
    }
}

/// The address that `edit` writes for the object at `address`.
fn written(address: &Address, edit: Option<&StateEdit>) -> Address {
    edit.and_then(|edit| edit.moves.get(address)).unwrap_or(address).clone()
}

/// The configuration that a state's address names. A root has a default even with no block.
fn configuration<'p>(top: Node<'p>, addr: &ProviderAddr) -> Option<Binding<'p>> {
    let is_implicit = addr.is_root_default();
    top.block_at(addr).or_else(|| is_implicit.then(|| top.resolve(&ProviderRef::default_of(addr.provider.kind()))))
}
