//! The calls that repeat another: of the same module, with the same inputs in both versions. The change does to them what
//! it does to that one, so they are left out. In a diamond of modules, nearly all calls are such.

use rustc_hash::{FxHashMap, FxHashSet};

use super::deployments::Compared;
use super::diff::{Diff, keys};
use crate::addr::{Address, InstanceKey, ModuleInstance};
use crate::eval::concrete::Value;
use crate::eval::expansion::{Blocks, Expansion, Object};
use crate::model::{FolderId, Node};

/// This many instances of a module are compared whatever their inputs, so that messages name them all in most roots.
const ALWAYS_COMPARED: usize = 16;

#[derive(Default)]
pub struct Repeated {
    pub left_out: FxHashSet<ModuleInstance>,
    /// The instances that are compared in their place.
    pub originals: FxHashSet<ModuleInstance>,
}

/// All that decides what the change does to an instance of a module.
#[derive(PartialEq, Eq, Hash)]
struct Inputs {
    module: FolderId,
    arguments: [Value; 2],
    /// The innermost instance around it, or itself, that has provider configurations of its own or is passed some.
    providers: ModuleInstance,
    is_covered: bool,
}

/// An instance of a module that both versions have.
struct Instance<'b, 'p> {
    address: ModuleInstance,
    nodes: [Node<'p>; 2],
    blocks: &'b Blocks,
    providers: ModuleInstance,
}

pub fn find<'p>(compared: Compared<'_, 'p>, old: &Expansion<'p>, new: &Expansion<'p>, blocks: &Blocks) -> Repeated {
    let mut repeated = Repeated::default();
    if !new.top.root().migrated.is_empty() || [old, new].iter().any(|it| !it.top.root().downloaded.is_empty()) {
        return repeated;
    }
    let mut seen: FxHashMap<FolderId, usize> = FxHashMap::default();
    let mut originals: FxHashMap<Inputs, ModuleInstance> = FxHashMap::default();
    let (address, providers) = Default::default();
    let mut waiting = vec![Instance { address, nodes: [old.top, new.top], blocks, providers }];
    while let Some(parent) = waiting.pop() {
        for (instance, [was, is]) in parent.children(old, new) {
            let module = instance.nodes[1].folder_id();
            let number = seen.entry(module).or_default();
            *number += 1;
            if *number > ALWAYS_COMPARED && !instance.has_affected_output(compared) {
                let arguments = [old.arguments(&was), new.arguments(&is)].map(Value::Object);
                let is_covered = compared.versions.covers(new.top, &is.address);
                let inputs = Inputs { module, arguments, providers: instance.providers.clone(), is_covered };
                let original = originals.entry(inputs).or_insert_with(|| instance.address.clone());
                if *original != instance.address {
                    repeated.originals.insert(original.clone());
                    repeated.left_out.insert(instance.address);
                    continue;
                }
            }
            waiting.push(instance);
        }
    }
    repeated
}

impl<'b, 'p> Instance<'b, 'p> {
    /// Each with its call in both versions. It lacks those that a block or a comment of this module can single out.
    fn children(&self, old: &Expansion<'p>, new: &Expansion<'p>) -> Vec<(Self, [Object<'p>; 2])> {
        let [before, after] = self.nodes;
        let mut children = Vec::new();
        if after.module().calls.is_empty() || after.module().files().any(|file| file.mentions("tfmigrate:")) {
            return children;
        }
        let moved = after.module().history.addresses().filter_map(|address| address.module.0.first());
        let moved: FxHashSet<&str> = moved.map(|(name, _)| name.as_str()).collect();
        let has_providers = self.nodes.iter().any(|node| !node.module().providers.is_empty());
        let inherited = if has_providers { &self.address } else { &self.providers };
        for (call, child) in after.calls().filter(|(call, _)| !moved.contains(call.name.as_str())) {
            let (Some((old_call, Some(was))), Some(is)) = (before.call(&call.name), child) else { continue };
            let Some(blocks) = self.blocks.of_call(&call.name).filter(|_| was.module().dir == is.module().dir) else {
                continue;
            };
            for now in new.instances_of_call(&self.address, &call.name) {
                let Some(then) = old.find(&now.address).declared() else { continue };
                if !then.own_conditions().is_empty() || !now.own_conditions().is_empty() {
                    continue;
                }
                let address = now.address.module.clone();
                let inherits = call.passed.is_empty() && old_call.passed.is_empty();
                let providers = if inherits { inherited.clone() } else { address.clone() };
                children.push((Self { address, nodes: [was, is], blocks, providers }, [then, now]));
            }
        }
        children
    }

    /// What reads such an output has to follow the objects behind it.
    fn has_affected_output(&self, compared: Compared<'_, 'p>) -> bool {
        let [old, new] = self.nodes;
        match self.blocks {
            Blocks::All => super::affected::Affected::wholly(old, new).has_affected_output,
            Blocks::Only(_) => compared.versions.affected.of(old, new).has_affected_output,
        }
    }
}

/// Whether a `moved` block for one of the losses may have to be written by the caller, and so once for each call.
pub fn needs_every_call(diff: &Diff<'_, '_>) -> bool {
    let has_a_name_key = |address: &Address| matches!(keys(address).last(), Some(Some(InstanceKey::Name(_))));
    diff.losses.iter().any(|loss| {
        let old = &loss.landing;
        let concerns_the_caller =
            |new: &Address| new.module != old.module || (new.key != old.key && has_a_name_key(new));
        loss.successor.candidates().iter().any(concerns_the_caller)
    })
}
