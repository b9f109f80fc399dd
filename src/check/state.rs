//! The objects that a deployment has before the change: those of its state, or else those that the base declares.

use std::collections::BTreeMap;

use crate::addr::{Address, InstanceKey, Mode, Name, ProviderAddr};
use crate::config::Repetition;
use crate::eval::concrete::Value;
use crate::eval::expansion::{Expansion, Found, Given, Object};
use crate::model::{Moves, Node};
use crate::state::{self, State};

/// A call whose module was not read counts as one object.
pub struct Deployed<'p> {
    /// Where the state has it.
    pub address: Address,
    /// Where the base has it. A state can be behind the base's `moved` blocks.
    pub old: Address,
    /// `None` if only a state has it.
    pub object: Option<Object<'p>>,
    record: Option<(&'p State, &'p state::Resource, state::Instance)>,
    /// For a call: the objects that a state has in it.
    pub inside: Vec<Address>,
}

impl<'p> Deployed<'p> {
    pub fn assumed(object: Object<'p>) -> Self {
        let address = object.address.clone();
        Self { old: address.clone(), address, object: Some(object), record: None, inside: Vec::new() }
    }

    /// `moves` are those of the working tree.
    pub fn in_state(state: &'p State, base: &Expansion<'p>, moves: &Moves<'p>) -> Vec<Self> {
        let old_moves = Moves::of(base.top);
        let mut found: BTreeMap<Address, Self> = BTreeMap::new();
        let resources = managed(state).flat_map(|it| state.instances(it).into_iter().map(move |object| (it, object)));
        for (resource, instance) in resources.filter(|(_, instance)| !instance.deposed) {
            let address = address_of(resource, instance.key.clone());
            let old = old_moves.follow(&address);
            let record = Some((state, resource, instance));
            match base.find(&old) {
                Found::Unread(call) if old == address && moves_with(&call.address, &address, moves) => {
                    let entry = found.entry(call.address.clone());
                    entry.or_insert_with(|| Self { record, ..Self::assumed(call) }).inside.push(address);
                }
                other => {
                    let deployed =
                        Self { address: address.clone(), old, object: other.declared(), record, inside: vec![] };
                    found.insert(address, deployed);
                }
            }
        }
        found.into_values().collect()
    }

    pub fn is_in_a_state(&self) -> bool {
        self.record.is_some()
    }

    /// Whether it has a key that neither version gives. It was then most likely applied with other inputs.
    pub fn is_unexplained(&self, old: &Expansion<'p>, new: &Expansion<'p>, moves: &Moves<'p>) -> bool {
        self.object.is_none()
            && matches!(old.find(&self.old), Found::NoSuchKey)
            && new.find(&moves.follow(&self.address)).is_absent()
    }

    /// What is not known, and has to hold for it to exist.
    pub fn conditions(&self) -> Vec<&Value> {
        self.object.iter().flat_map(Object::conditions).collect()
    }

    /// The configuration that a state names for it.
    pub fn recorded_provider(&self) -> Option<&'p ProviderAddr> {
        Some(&self.record.as_ref()?.1.bindings.first()?.provider)
    }

    /// The strings among the attributes that a state has for it. They are compared, and never shown.
    pub fn recorded(&self) -> Vec<(Name, String)> {
        let Some((state, _, object)) = self.record.as_ref().filter(|_| self.inside.is_empty()) else {
            return Vec::new();
        };
        let mut found = Vec::new();
        for name in state.attribute_names(object) {
            let raw = state.attribute(object, &name);
            let value = raw.and_then(|raw| serde_json::from_str::<serde_json::Value>(raw.get()).ok());
            // An attribute of any type is kept as `{"value": …, "type": …}`.
            let text = value.as_ref().and_then(|value| value.get("value").unwrap_or(value).as_str());
            found.extend(text.filter(|text| !text.is_empty()).map(|text| (name.into(), text.to_owned())));
        }
        found
    }
}

fn managed(state: &State) -> impl Iterator<Item = &state::Resource> {
    state.resources.iter().filter(|resource| resource.addr.mode == Mode::Managed)
}

fn address_of(resource: &state::Resource, key: Option<InstanceKey>) -> Address {
    Address::of_resource((*resource.module).clone(), resource.addr.clone(), key)
}

/// As quick as that can be: `plan` asks for every state.
fn addresses(state: &State) -> impl Iterator<Item = Address> {
    managed(state).flat_map(|resource| state.keys(resource).into_iter().map(|key| address_of(resource, key)))
}

/// Whether no block takes the object out of the call that it is in.
fn moves_with(call: &Address, object: &Address, moves: &Moves<'_>) -> bool {
    moves.follow(object) == object.below(call.module.0.len()).inside(&moves.follow(call).module)
}

/// Whether a state of the root has an object that its files cannot declare, and that no `removed` block accounts for.
pub fn has_orphans(top: Node<'_>) -> bool {
    if top.root().states.is_empty() {
        return false;
    }
    let moves = Moves::of(top);
    let variables = top.module().variables.keys().map(|name| (name.clone(), Value::UNKNOWN)).collect();
    let files = Expansion::new(top, Given { variables, ..Given::default() });
    top.root().states.iter().flat_map(|state| addresses(state)).any(|address| {
        if !moves.concerns(&address) && is_plainly_declared(top, &address) {
            return false;
        }
        let landing = moves.follow(&address);
        files.find(&landing).is_absent() && top.removal_of(&landing).is_none()
    })
}

/// Whether the object's block is there, with no `count` or `for_each` on it or above it. That takes no evaluation.
fn is_plainly_declared(top: Node<'_>, address: &Address) -> bool {
    let mut node = top;
    for (name, key) in &address.module.0 {
        match node.call(name) {
            Some((call, Some(child))) if key.is_none() && call.repetition().is_none() => node = child,
            _ => return false,
        }
    }
    let repetition = address.resource.as_ref().and_then(|addr| node.module().repetition_of(addr));
    address.key.is_none() && repetition == Some(Repetition::Once)
}
