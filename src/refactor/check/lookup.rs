//! Finds the block that an address names in one version of a root.
//!
//! The evaluator numbers the keys that the files do not fix in its own way. So that addresses can be kept and compared,
//! `check` holds them *plain*: such a key says only whether it is of a `count` or of a `for_each`.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::addr::{Address, InstanceKey, ModuleInstance, Name, ResourceAddr};
use crate::config::{Call, Merged, Repetition};
use crate::eval::{Arguments, Evaluator, Instances, Place, TermId};
use crate::model::Node;
use crate::source::Location;

pub const ANY_INDEX: InstanceKey = InstanceKey::Unknown(0);
pub const ANY_NAME: InstanceKey = InstanceKey::Unknown(1);

/// One instance of a resource or of a call.
#[derive(Clone)]
pub struct Site<'p> {
    /// The module that declares it.
    pub place: Place<'p>,
    pub block: &'p Merged,
    pub call: Option<&'p Call>,
    pub resource: Option<ResourceAddr>,
    /// As the evaluator has it.
    pub key: Option<InstanceKey>,
    /// The innermost `count` or `for_each` whose keys the address leaves open.
    pub open: Option<TermId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Declared,
    /// The files do not say whether there is such a key.
    Undecided,
    /// It is inside a module that was not read.
    Unread,
    /// The block is there, and has other keys.
    NoSuchKey,
    /// The block is there, and cannot have such a key: a number under `for_each`, say.
    OtherKindOfKey,
    NoSuchBlock,
}

impl Standing {
    pub fn is_absent(self) -> bool {
        self >= Self::NoSuchKey
    }
}

pub struct Found<'p> {
    pub standing: Standing,
    /// The last block on the way that is there.
    pub site: Option<Site<'p>>,
}

/// A block in one instance of one module.
type BlockIn = ((usize, usize), Rc<ModuleInstance>, *const Merged);

#[derive(Default)]
pub struct Lookup<'p> {
    pub evaluator: Evaluator<'p>,
    instances: FxHashMap<BlockIn, Option<Rc<Instances>>>,
}

impl<'p> Lookup<'p> {
    pub fn with(evaluator: Evaluator<'p>) -> Self {
        Self { evaluator, instances: FxHashMap::default() }
    }

    pub fn standing(&mut self, top: Node<'p>, address: &Address) -> Standing {
        self.find(top, address).standing
    }

    /// `None` unless the whole address is declared, or may be.
    pub fn site(&mut self, top: Node<'p>, address: &Address) -> Option<Site<'p>> {
        let found = self.find(top, address);
        if found.standing <= Standing::Undecided { found.site } else { None }
    }

    pub fn find(&mut self, top: Node<'p>, address: &Address) -> Found<'p> {
        let mut found = Found { standing: Standing::Declared, site: None };
        let mut place = Some(Place::top(top));
        for (name, key) in &address.module.0 {
            let Some(parent) = place else { return found.at_best(Standing::Unread) };
            let Some((call, child)) = parent.node.call(name) else { return found.at_best(Standing::NoSuchBlock) };
            let key = self.enter(&mut found, &parent, &call.block, key, Some(call), None);
            if found.standing.is_absent() {
                return found;
            }
            place = child.map(|child| parent.child(call, child, key));
        }
        let Some(addr) = &address.resource else { return found };
        let Some(place) = place else { return found.at_best(Standing::Unread) };
        let Some(block) = place.node.module().resource(addr) else { return found.at_best(Standing::NoSuchBlock) };
        self.enter(&mut found, &place, block, &address.key, None, Some(addr));
        found
    }

    /// Takes one step, and returns its key as the evaluator has it.
    fn enter(
        &mut self,
        found: &mut Found<'p>,
        place: &Place<'p>,
        block: &'p Merged,
        key: &Option<InstanceKey>,
        call: Option<&'p Call>,
        resource: Option<&ResourceAddr>,
    ) -> Option<InstanceKey> {
        let instances = self.instances(place, block);
        let mut open = found.site.as_ref().and_then(|site| site.open);
        let mut key = key.clone();
        let is_open = matches!(key, Some(InstanceKey::Unknown(_)));
        let standing = match instances.as_deref() {
            _ if repetition_of(&key) != Repetition::of(block) => Standing::OtherKindOfKey,
            None => Standing::Undecided,
            Some(Instances { keys, decided_by: None }) if keys.is_empty() => Standing::NoSuchKey,
            Some(Instances { keys, decided_by }) if is_open => {
                key = keys[0].clone();
                open = decided_by.or(open);
                Standing::Undecided
            }
            Some(Instances { decided_by: Some(_), .. }) => Standing::Undecided,
            Some(Instances { keys, .. }) if keys.binary_search(&key).is_ok() => Standing::Declared,
            Some(_) => Standing::NoSuchKey,
        };
        found.standing = found.standing.max(standing);
        found.site =
            Some(Site { place: place.clone(), block, call, resource: resource.cloned(), key: key.clone(), open });
        key
    }

    /// `None` where they cannot be followed.
    pub fn instances(&mut self, place: &Place<'p>, block: &'p Merged) -> Option<Rc<Instances>> {
        let key = (place.node.id(), Rc::clone(&place.instance), std::ptr::from_ref(block));
        let evaluate = || self.evaluator.instances(place, block).ok().map(Rc::new);
        self.instances.entry(key).or_insert_with(evaluate).clone()
    }

    /// For a call, its inputs.
    pub fn arguments(&mut self, site: &Site<'p>) -> Arguments {
        let key = site.key.as_ref();
        let arguments = match (&site.resource, site.call) {
            (Some(addr), _) => self.evaluator.arguments(&site.place, addr, site.block, key),
            (None, Some(call)) => self.evaluator.inputs_of(&site.place, call, key),
            (None, None) => Ok(Arguments::new()),
        };
        arguments.unwrap_or_default()
    }

    /// The plain address of every instance that `top` declares of the resources that `is_wanted` picks.
    pub fn resources(&mut self, top: Node<'p>, is_wanted: impl Fn(&ResourceAddr) -> bool) -> Vec<Address> {
        let mut found = Vec::new();
        let mut waiting = vec![Place::top(top)];
        while let Some(place) = waiting.pop() {
            let module = place.node.module();
            for (_, resource) in module.resources().filter(|(_, resource)| is_wanted(&resource.addr)) {
                let Some(block) = module.resource(&resource.addr) else { continue };
                for key in self.keys(&place, block) {
                    found.push(plain(top, &place.resource(&resource.addr, key)));
                }
            }
            for (call, child) in place.node.calls() {
                let Some(child) = child else { continue };
                waiting.extend(self.keys(&place, &call.block).into_iter().map(|key| place.child(call, child, key)));
            }
        }
        found
    }

    fn keys(&mut self, place: &Place<'p>, block: &'p Merged) -> Vec<Option<InstanceKey>> {
        self.instances(place, block).map(|instances| instances.keys.to_vec()).unwrap_or_default()
    }
}

impl Found<'_> {
    fn at_best(self, standing: Standing) -> Self {
        Self { standing: self.standing.max(standing), ..self }
    }
}

impl Site<'_> {
    /// A resource's type. Calls are of one kind if they have one source, whatever its revision.
    pub fn kind(&self) -> Name {
        match (&self.resource, self.call) {
            (Some(addr), _) => addr.kind.clone(),
            (None, call) => call.and_then(Call::source).and_then(|it| it.split('?').next()).unwrap_or_default().into(),
        }
    }
}

pub fn repetition_of(key: &Option<InstanceKey>) -> Repetition {
    match key {
        None => Repetition::Once,
        Some(InstanceKey::Index(_)) => Repetition::Count,
        Some(key) if *key == ANY_INDEX => Repetition::Count,
        Some(_) => Repetition::ForEach,
    }
}

/// The blocks that lead to `address`, the outermost first, as far as they are there.
pub fn blocks_to<'p>(top: Node<'p>, address: &Address) -> Vec<&'p Merged> {
    let mut blocks = Vec::new();
    let mut node = top;
    for (name, _) in &address.module.0 {
        let Some((call, child)) = node.call(name) else { return blocks };
        blocks.push(&call.block);
        let Some(child) = child else { return blocks };
        node = child;
    }
    blocks.extend(address.resource.as_ref().and_then(|addr| node.module().resource(addr)));
    blocks
}

/// Where the block of `address` is, or else the innermost call around it.
pub fn location(top: Node<'_>, address: &Address) -> Option<Location> {
    blocks_to(top, address).last().map(|block| block.location())
}

/// Each key of `address`, the outermost first.
pub fn keys_mut(address: &mut Address) -> impl Iterator<Item = &mut Option<InstanceKey>> {
    let own = address.resource.is_some().then_some(&mut address.key);
    address.module.0.iter_mut().map(|(_, key)| key).chain(own)
}

/// `address`, which an evaluator made for `top`, without that evaluator's numbers.
pub fn plain(top: Node<'_>, address: &Address) -> Address {
    let mut address = address.clone();
    if address.has_unknown_key() {
        let blocks = blocks_to(top, &address);
        for (key, block) in keys_mut(&mut address).zip(blocks) {
            if let Some(InstanceKey::Unknown(_)) = key {
                *key = Some(if Repetition::of(block) == Repetition::Count { ANY_INDEX } else { ANY_NAME });
            }
        }
    }
    address
}
