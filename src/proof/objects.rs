//! Pairs each instance that the older version declares with the one that its object becomes.

use rustc_hash::{FxHashMap, FxHashSet};

use super::comparison::Comparison;
use super::effect::Effect;
use super::evaluation::Visited;
use super::finding::{Aspect, Verdict};
use crate::addr::{Address, InstanceKey, ModuleInstance, Name};
use crate::config::{Call, Merged};
use crate::eval::{Place, TermId, TooDeep};
use crate::model::Node;

/// One declared instance of a resource, or of a call whose module was not read.
#[derive(Clone)]
pub(super) struct Instance<'p> {
    pub address: Address,
    /// The module that declares it.
    pub place: Place<'p>,
    pub block: &'p Merged,
    /// Set for a call.
    pub call: Option<&'p Call>,
    /// Each `count` and `for_each`, on it or above it, whose keys the files do not fix.
    pub conditions: Vec<TermId>,
}

/// Instances of modules, each with its conditions.
type Children<'p> = Vec<(Place<'p>, Vec<TermId>)>;

/// What the walk over the old tree has accounted for in the new one.
#[derive(Default)]
struct Landed<'p> {
    instances: FxHashSet<Address>,
    /// The modules whose own objects are as they were, each with the calls below which some are not.
    modules: FxHashMap<ModuleInstance, Vec<&'p Name>>,
}

/// A module that has the values it had, above one that has changed.
pub(super) struct Caller<'p> {
    pub old: Visited<'p>,
    pub new: Node<'p>,
    /// The calls that lead to a change.
    pub calls: Vec<&'p Name>,
}

impl<'p> Comparison<'p> {
    pub(super) fn objects(&mut self) -> Result<(), TooDeep> {
        let mut landed = Landed::default();
        self.old_module(&Place::top(self.before), &[], false, &mut landed)?;
        self.new_module(&Place::top(self.after), &[], &landed)?;
        for nodes in [&mut self.examined.0, &mut self.examined.1] {
            nodes.sort_by_key(|node| node.id());
            nodes.dedup_by_key(|node| node.id());
        }
        Ok(())
    }

    fn old_module(
        &mut self,
        old: &Place<'p>,
        conditions: &[TermId],
        has_same_arguments: bool,
        landed: &mut Landed<'p>,
    ) -> Result<(), TooDeep> {
        let Some((new, new_conditions)) = self.successor(old)? else {
            return self.examine(old, None, conditions, landed);
        };
        self.computed_source(old.node, new.node);
        let effect =
            if new_conditions == conditions { self.effect(old, &new, has_same_arguments)? } else { Effect::Any };
        match effect {
            Effect::None => {
                landed.modules.insert((*new.instance).clone(), Vec::new());
                self.providers_below(old, &new, &[])
            }
            Effect::Below(calls) => {
                landed.modules.insert((*new.instance).clone(), calls.clone());
                let old = Visited { place: old.clone(), guards: conditions.into() };
                self.caller(old, &new, calls, landed)
            }
            Effect::Any => self.examine(old, Some(&new), conditions, landed),
        }
    }

    fn caller(
        &mut self,
        old: Visited<'p>,
        new: &Place<'p>,
        calls: Vec<&'p Name>,
        landed: &mut Landed<'p>,
    ) -> Result<(), TooDeep> {
        self.history(&old.place);
        self.providers_below(&old.place, new, &calls)?;
        for (child, conditions) in self.instances_of_calls(&old.place, &calls, &old.guards)? {
            self.old_module(&child, &conditions, true, landed)?;
        }
        self.callers.push(Caller { old, new: new.node, calls });
        Ok(())
    }

    /// Compares block by block.
    fn examine(
        &mut self,
        old: &Place<'p>,
        new: Option<&Place<'p>>,
        conditions: &[TermId],
        landed: &mut Landed<'p>,
    ) -> Result<(), TooDeep> {
        self.examined.0.push(old.node);
        self.visited.0.push(Visited { place: old.clone(), guards: conditions.into() });
        self.history(old);
        if let Some(new) = new {
            self.provider_blocks(old, new)?;
        }
        for instance in self.declared_in(old, conditions)? {
            let is_function = self.has_change(&instance, |change| change.template.is_some());
            if !self.claim.removes(old.node.root_id, &instance.address) && !is_function {
                self.land(&instance, landed)?;
            }
        }
        for (child, conditions) in self.children(old, conditions)? {
            if !self.claim.removes_module(old.node.root_id, &child.instance.path()) {
                self.old_module(&child, &conditions, false, landed)?;
            }
        }
        Ok(())
    }

    /// A source that is computed can be a path, which starts at the folder of its call.
    fn computed_source(&mut self, old: Node<'p>, new: Node<'p>) {
        let (Some((was, call)), Some((is, _))) = (old.caller(), new.caller()) else { return };
        if call.source().is_none() && was.module().dir != is.module().dir {
            let summary = format!("the source of {} is computed, and could lead to another folder", old.path());
            self.report(Verdict::Unchecked, Aspect::Loading, was, Some(call.block.location()), summary);
        }
    }

    /// The module instance that `old` has become as a whole, if there is one.
    fn successor(&mut self, old: &Place<'p>) -> Result<Option<(Place<'p>, Vec<TermId>)>, TooDeep> {
        let mut instance = self.routes.destination(&Address::of_module((*old.instance).clone())).module;
        if let (true, Some(call)) = (self.has_moved() && old.node.is_root(), self.after.module().calls.first()) {
            instance = instance.child(&call.name, None);
        }
        self.module_at(&instance)
    }

    fn land(&mut self, old: &Instance<'p>, landed: &mut Landed<'p>) -> Result<(), TooDeep> {
        let address = self.routes.destination(&old.address);
        self.successors.entry(old.address.without_keys()).or_default().insert(address.without_keys());
        let (from, at) = (old.address.clone(), Some(old.block.location()));
        let Some(new) = self.instance_at(&address)? else {
            let summary = match address == from {
                true => format!("{from} would no longer be declared"),
                false => format!("{from} would move to {address}, which is not declared"),
            };
            self.differs(Aspect::Destroyed { old: from, new: address }, old.place.node, at, summary);
            return Ok(());
        };
        if !landed.instances.insert(address.clone()) {
            let summary = format!("{from} would not be the only object at {address}");
            self.differs(Aspect::Move, old.place.node, at.clone(), summary);
        }
        if old.conditions != new.conditions {
            let summary = format!("the instances of {} would change", from.without_keys());
            self.differs(Aspect::Instances { old: from.clone(), new: address }, old.place.node, at.clone(), summary);
        } else if self.needs_states(&from) {
            let summary = format!("{from} would move only in the states that were read");
            self.report(Verdict::Unchecked, Aspect::State, old.place.node, at, summary);
        }
        // A provider that takes a move from another's type takes the object as it is.
        if !self.has_change(old, |change| change.moved) {
            self.provider_of(old, &new)?;
        }
        self.region(old, &new)?;
        self.arguments(old, &new)
    }

    /// Whether an object moves with no block to say so, while a state that has it may not have been read.
    fn needs_states(&self, old: &Address) -> bool {
        let holds_object = old.resource.as_ref().is_none_or(|addr| addr.mode == crate::addr::Mode::Managed);
        holds_object && !self.is_across() && self.routes.claimed.landing(old) != *old && !self.may_trust_states()
    }

    pub(super) fn may_trust_states(&self) -> bool {
        self.claim.trusts_states && self.before.root().has_read_every_state()
    }

    /// Reports what the new tree declares and no object becomes.
    fn new_module(&mut self, new: &Place<'p>, conditions: &[TermId], landed: &Landed<'p>) -> Result<(), TooDeep> {
        if let Some(calls) = landed.modules.get(&new.instance) {
            for (child, conditions) in self.instances_of_calls(new, calls, conditions)? {
                self.new_module(&child, &conditions, landed)?;
            }
            return Ok(());
        }
        self.examined.1.push(new.node);
        self.visited.1.push(Visited { place: new.clone(), guards: conditions.into() });
        for instance in self.declared_in(new, conditions)? {
            let is_expected = landed.instances.contains(&instance.address)
                || self.claim.removes(new.node.root_id, &instance.address)
                || (self.is_first_call(new.node) && is_harmless_read(&instance));
            if !is_expected {
                let summary = format!("{} would be created", instance.address);
                self.differs(Aspect::Created(instance.address), new.node, Some(instance.block.location()), summary);
            }
        }
        for (child, conditions) in self.children(new, conditions)? {
            if !self.claim.is_elsewhere(new.node.root_id, &Address::of_module((*child.instance).clone())) {
                self.new_module(&child, &conditions, landed)?;
            }
        }
        Ok(())
    }

    pub(super) fn declared_in(&mut self, place: &Place<'p>, above: &[TermId]) -> Result<Vec<Instance<'p>>, TooDeep> {
        let module = place.node.module();
        let resources = module
            .resources()
            .filter_map(|(_, it)| Some((place.resource(&it.addr, None), module.resource(&it.addr)?, None)));
        let unread = place.node.calls().filter(|(_, child)| child.is_none());
        let calls = unread.map(|(call, _)| (place.call(&call.name, None), &call.block, Some(call)));
        let mut found = Vec::new();
        let mut seen = FxHashSet::default();
        for (whole, block, call) in resources.chain(calls) {
            // Two blocks of one name are a fault of loading, and have one object between them.
            if !seen.insert(std::ptr::from_ref(block)) {
                continue;
            }
            let instances = self.evaluator.instances(place, block)?;
            for key in instances.keys.iter().cloned() {
                let conditions = [above, instances.decided_by.as_slice()].concat();
                found.push(Instance {
                    address: whole.clone().with_last_key(key),
                    place: place.clone(),
                    block,
                    call,
                    conditions,
                });
            }
        }
        Ok(found)
    }

    /// Each instance of each module that `place` calls.
    pub(super) fn children(&mut self, place: &Place<'p>, above: &[TermId]) -> Result<Children<'p>, TooDeep> {
        let calls: Vec<&Name> = place.node.module().calls.iter().map(|call| &call.name).collect();
        self.instances_of_calls(place, &calls, above)
    }

    /// The same for some of its calls.
    pub(super) fn instances_of_calls(
        &mut self,
        place: &Place<'p>,
        calls: &[&Name],
        above: &[TermId],
    ) -> Result<Children<'p>, TooDeep> {
        let mut found = Vec::new();
        for name in calls {
            let Some((call, Some(child))) = place.node.call(name) else { continue };
            let instances = self.evaluator.instances(place, &call.block)?;
            let switch = instances.decided_by.or(self.evaluator.enabled(place, &call.block)?);
            for key in instances.keys.iter().cloned() {
                found.push((place.child(call, child, key), [above, switch.as_slice()].concat()));
            }
        }
        Ok(found)
    }

    /// The module that the new tree declares at `instance`, with its conditions.
    pub(super) fn module_at(&mut self, instance: &ModuleInstance) -> Result<Option<(Place<'p>, Vec<TermId>)>, TooDeep> {
        let mut place = Place::top(self.after);
        let mut conditions = Vec::new();
        for (name, key) in &instance.0 {
            let Some((call, Some(child))) = place.node.call(name) else { return Ok(None) };
            if !self.has_key(&place, &call.block, key.as_ref(), &mut conditions)? {
                return Ok(None);
            }
            conditions.extend(self.evaluator.enabled(&place, &call.block)?);
            place = place.child(call, child, key.clone());
        }
        Ok(Some((place, conditions)))
    }

    /// What the new tree declares at `address`. Where the files do not fix its keys, any key of the right kind will do.
    pub(super) fn instance_at(&mut self, address: &Address) -> Result<Option<Instance<'p>>, TooDeep> {
        let mut parent = address.module.clone();
        let called = if address.resource.is_none() { parent.0.pop() } else { None };
        let Some((place, mut conditions)) = self.module_at(&parent)? else { return Ok(None) };
        let call = called.and_then(|(name, _)| place.node.module().call(&name));
        let resource = address.resource.as_ref().and_then(|addr| place.node.module().resource(addr));
        let Some(block) = resource.or(call.map(|call| &call.block)) else { return Ok(None) };
        let is_declared = self.has_key(&place, block, address.last_key(), &mut conditions)?;
        Ok(is_declared.then(|| Instance { address: address.clone(), place, block, call, conditions }))
    }

    fn has_key(
        &mut self,
        place: &Place<'p>,
        block: &Merged,
        key: Option<&InstanceKey>,
        conditions: &mut Vec<TermId>,
    ) -> Result<bool, TooDeep> {
        let instances = self.evaluator.instances(place, block)?;
        conditions.extend(instances.decided_by);
        if instances.decided_by.is_none() {
            return Ok(instances.keys.binary_search(&key.cloned()).is_ok());
        }
        Ok(match key {
            None => false,
            Some(InstanceKey::Index(_)) => block.value("count").is_some(),
            Some(InstanceKey::Name(_)) => block.value("for_each").is_some(),
            Some(InstanceKey::Unknown(_)) => true,
        })
    }
}

/// A data source that no plan shows, and that works wherever its provider does.
fn is_harmless_read(instance: &Instance<'_>) -> bool {
    let Some(addr) = instance.address.resource.as_ref().filter(|it| it.mode == crate::addr::Mode::Data) else {
        return false;
    };
    let is_plain =
        instance.block.attributes().all(|(_, it)| it.name == "count") && instance.block.blocks().next().is_none();
    is_plain && crate::catalogue::attributes::describes_its_provider(&addr.kind)
}
