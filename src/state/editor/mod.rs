//! Moves objects within a state and between states, and forgets them.
//!
//! Only addresses change: an object's own, its provider's, and the `dependencies` that name it. For a provider's
//! upgrade, an attribute that an object lacks can be filled in. A resource is read when a change first touches it, and the result is a [`Patch`], so any number of moves take one pass over the bytes.
//!
//! ```text
//! let mut editor = Editor::new(&state);
//! editor.relocate(&[Relocation { from, to }])?;
//! let change = StateChange::edited(editor)?;
//! ```

mod dependencies;
mod fields;
mod format3;
mod format4;
mod objects;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, OnceLock};

use self::fields::{Fields, Style};
pub(super) use self::format4::Places;
use self::objects::{Object, Objects};
use super::rewrite::quote;
use super::{Body, Patch, State, StateId};
use crate::addr::{Address, InstanceKey, ModuleInstance, ProviderAddr, Relocation};

/// Why a change cannot be made. The editor is of no use afterwards.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Conflict {
    /// The state has an object there already.
    Taken(Address),
    /// The two ends are of different kinds or types.
    Mismatch(Box<Relocation>),
    /// Format 3 has no place for the keys of this address.
    Keys(Address),
    /// Objects cannot go between formats 3 and 4.
    Formats,
    /// The state has no list of resources, or lists one twice.
    Shape,
    /// The state is not text from this byte on, in a part that the reader passes over.
    NotUtf8(usize),
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Taken(address) => write!(f, "the state has an object at {address} already"),
            Self::Mismatch(moved) => write!(f, "{} and {} are not of one kind and type", moved.from, moved.to),
            Self::Keys(address) => write!(f, "a state of format 3 cannot hold the keys of {address}"),
            Self::Formats => {
                f.write_str("one state has format 3 and the other 4: apply the older once with Terraform 0.12")
            }
            Self::Shape => f.write_str("the state has no list of resources, or lists one twice"),
            Self::NotUtf8(at) => write!(f, "the state is not UTF-8, from byte {at} on"),
        }
    }
}

impl std::error::Error for Conflict {}

#[derive(Clone)]
pub struct Editor {
    state: Arc<State>,
    /// By the resource's address, which has no key.
    entries: BTreeMap<Address, Entry>,
    /// The blocks of the configuration, without keys, that objects have moved away from.
    left: BTreeSet<Address>,
    /// The moves of whole blocks, in order and without keys. One with no destination led to another state.
    renames: Vec<(Address, Option<Address>)>,
    /// The state that the first object came from. A new state is written like it.
    model: Option<Arc<State>>,
    /// Whether the state lists a resource twice.
    has_repeats: bool,
}

#[derive(Clone)]
struct Entry {
    /// Its place among the state's resources. A new one has none.
    position: Option<usize>,
    /// `None` while it is as in the state.
    content: Option<Content>,
    /// Its instances with their addresses as text, once a pattern has asked for them.
    listed: OnceLock<Vec<(Address, String)>>,
}

impl Entry {
    fn new(position: Option<usize>, content: Option<Content>) -> Self {
        Self { position, content, listed: OnceLock::new() }
    }
}

#[derive(Clone, Default)]
struct Content {
    /// Format 4: the resource's own members.
    head: Fields,
    objects: Objects,
}

/// The objects that one move takes from one resource.
struct Parcel {
    to: Address,
    /// The place that it has left empty.
    position: Option<usize>,
    content: Content,
}

impl Editor {
    pub fn new(state: &Arc<State>) -> Self {
        let mut entries = BTreeMap::new();
        for (position, resource) in state.resources.iter().enumerate() {
            let address = Address::of_resource((*resource.module).clone(), resource.addr.clone(), None);
            entries.insert(address, Entry::new(Some(position), None));
        }
        let has_repeats = entries.len() < state.resources.len();
        Self { state: Arc::clone(state), has_repeats, entries, left: BTreeSet::new(), renames: Vec::new(), model: None }
    }

    /// As it was read.
    pub fn state(&self) -> &Arc<State> {
        &self.state
    }

    /// The instances at or inside `within`, as they are now.
    pub fn instances(&self, within: &Address) -> Vec<Address> {
        let mut found = Vec::new();
        for resource in self.resources_in(within) {
            let entry = &self.entries[&resource];
            let keys: BTreeSet<Option<InstanceKey>> = match (&entry.content, entry.position) {
                (Some(content), _) if within.key.is_some() => {
                    content.objects.has(within.key.as_ref()).then(|| within.key.clone()).into_iter().collect()
                }
                (Some(content), _) => content.objects.keys().cloned().collect(),
                (None, Some(position)) => {
                    self.state.instances(&self.state.resources[position]).into_iter().map(|it| it.key).collect()
                }
                (None, None) => BTreeSet::new(),
            };
            found.extend(keys.into_iter().map(|key| Address { key, ..resource.clone() }));
        }
        found.retain(|address| within.contains(address));
        found
    }

    /// Every instance as it is now, with its address as text.
    pub fn named_instances(&self) -> impl Iterator<Item = &(Address, String)> {
        let named = |instance: Address| (instance.clone(), instance.to_string());
        self.entries.iter().flat_map(move |(resource, entry)| {
            entry.listed.get_or_init(|| self.instances(resource).into_iter().map(named).collect())
        })
    }

    /// The resources that have gained an object from another address or another state.
    pub fn arrivals(&self) -> Vec<Address> {
        let mut found = Vec::new();
        for (resource, entry) in &self.entries {
            let has_come = |object: &Object| {
                !Arc::ptr_eq(&object.home, &self.state) || Address { key: None, ..object.start.clone() } != *resource
            };
            if entry.content.iter().flat_map(|content| content.objects.in_order()).any(has_come) {
                found.push(resource.clone());
            }
        }
        found
    }

    /// Makes the moves all at once, so that keys can swap or shift. Gives the number of objects that moved.
    pub fn relocate(&mut self, moves: &[Relocation]) -> Result<usize, Conflict> {
        moves.iter().try_for_each(require_one_type)?;
        self.retype(moves)
    }

    /// As [`Self::relocate`], for resources whose provider reads the objects of the old type as those of the new.
    pub fn retype(&mut self, moves: &[Relocation]) -> Result<usize, Conflict> {
        let mut parcels = Vec::new();
        for relocation in moves {
            parcels.extend(self.take(relocation));
            if relocation.is_whole() {
                self.renames.push((relocation.from.without_keys(), Some(relocation.to.without_keys())));
            }
        }
        self.put(parcels)
    }

    /// Moves objects to another state. Dependencies that would cross between the two are dropped.
    pub fn transfer(&mut self, destination: &mut Self, relocation: &Relocation) -> Result<usize, Conflict> {
        require_one_type(relocation)?;
        let mut parcels = self.take(relocation);
        if relocation.is_whole() {
            self.renames.push((relocation.from.without_keys(), None));
        }
        if parcels.is_empty() {
            return Ok(0);
        }
        if destination.model.is_none() {
            destination.model = Some(Arc::clone(self.shaped_like()));
        }
        if destination.shaped_like().format != self.shaped_like().format {
            return Err(Conflict::Formats);
        }
        for parcel in &mut parcels {
            parcel.position = None;
        }
        destination.put(parcels)
    }

    /// Takes the objects at or inside `address` out of the state, and gives their number.
    pub fn forget(&mut self, address: &Address) -> usize {
        let mut forgotten = 0;
        for resource in self.resources_in(address) {
            let objects = &mut self.content(&resource).objects;
            let gone = if address.key.is_some() { objects.take(address.key.as_ref()) } else { objects.take_all() };
            forgotten += gone.len();
            if objects.is_empty() {
                self.entries.remove(&resource);
            }
        }
        forgotten
    }

    /// Gives new providers to the resources at or inside `within`. `None` keeps one. Gives the number that changed.
    pub fn rebind(&mut self, within: &Address, new: impl Fn(&ProviderAddr) -> Option<ProviderAddr>) -> usize {
        let mut changed = 0;
        for resource in self.resources_in(within) {
            if let Entry { position: Some(position), content: None, .. } = self.entries[&resource]
                && self.state.resources[position].bindings.iter().all(|binding| new(&binding.provider).is_none())
            {
                continue;
            }
            changed += usize::from(self.content(&resource).rebind(&new));
        }
        changed
    }

    /// Sets a string attribute in those objects of a format 4 resource that have none, or a null.
    pub fn fill_attribute(&mut self, resource: &Address, name: &str, value: &str) {
        let style = Style::of(self.state.bytes());
        for object in self.content(resource).objects.each_mut() {
            let Some(mut attributes) = object.fields.raw("attributes").map(|it| Fields::parse(it.as_bytes())) else {
                continue;
            };
            if attributes.raw(name).is_none_or(|old| old == "null") {
                attributes.set_in_order(name, quote(value));
                object.fields.set("attributes", style.object(&attributes, 5));
            }
        }
    }

    pub fn finish(mut self) -> Result<Patch, Conflict> {
        std::str::from_utf8(self.state.bytes()).map_err(|error| Conflict::NotUtf8(error.valid_up_to()))?;
        // The engine lets the later of two entries for one resource win. To drop the other is not ours to decide.
        if self.has_repeats {
            return Err(Conflict::Shape);
        }
        let style = Style::of(self.state.bytes());
        self.follow_dependencies(&style);
        let mut patch = Patch::default();
        for (resource, entry) in &self.entries {
            for object in entry.content.iter().flat_map(|content| content.objects.in_order()) {
                let now = Address { key: object.key.clone(), ..resource.clone() };
                let is_native = Arc::ptr_eq(&object.home, &self.state);
                if is_native && now != object.start {
                    patch.moved.insert(object.start.clone(), now);
                } else if !is_native && !patch.sources.contains(&object.home.id()) {
                    patch.sources.push(object.home.id());
                }
            }
        }
        match self.shaped_like().format {
            _ if self.state.is_absent() && self.entries.is_empty() => {}
            3 => format3::write(&mut self, &style, &mut patch)?,
            _ => format4::write(&self, &style, &mut patch)?,
        }
        Ok(patch)
    }

    /// The state whose format this one has, or will have.
    fn shaped_like(&self) -> &Arc<State> {
        match &self.model {
            Some(model) if self.state.is_absent() => model,
            _ => &self.state,
        }
    }

    /// The resources that may have an object at or inside `within`.
    fn resources_in(&self, within: &Address) -> Vec<Address> {
        if within.resource.is_some() {
            let resource = Address { key: None, ..within.clone() };
            return Vec::from_iter(self.entries.contains_key(&resource).then_some(resource));
        }
        // Addresses sort by their modules, so all that is inside one comes right after it.
        let after = self.entries.range(within.clone()..).map(|(address, _)| address);
        after.take_while(|address| within.contains(address)).cloned().collect()
    }

    /// Reads the resource, if that is not done yet. One that is not there is added, with no objects.
    fn content(&mut self, resource: &Address) -> &mut Content {
        let entry = self.entries.entry(resource.clone()).or_insert(Entry::new(None, None));
        entry.listed.take();
        let position = entry.position;
        entry
            .content
            .get_or_insert_with(|| position.map(|it| Content::read(&self.state, resource, it)).unwrap_or_default())
    }

    fn take(&mut self, relocation: &Relocation) -> Vec<Parcel> {
        let mut parcels = Vec::new();
        for resource in self.resources_in(&relocation.from) {
            let takes_all = relocation.from.resource.is_none() || relocation.is_whole();
            let to = if takes_all { relocation.apply(&resource) } else { Some(relocation.to.clone()) };
            let Some(to) = to else { continue };
            let content = self.content(&resource);
            let mut going =
                if takes_all { content.objects.take_all() } else { content.objects.take(relocation.from.key.as_ref()) };
            if !takes_all && going.is_empty() {
                continue;
            }
            if !takes_all {
                for object in &mut going {
                    object.key.clone_from(&to.key);
                }
            }
            let mut taken = Content { head: content.head.clone(), objects: going.into_iter().collect() };
            if relocation.from.resource.is_none() {
                taken.rebind(&|provider| moved_along(provider, relocation));
            }
            let position = if content.objects.is_empty() {
                self.entries.remove(&resource).and_then(|it| it.position)
            } else {
                None
            };
            self.left.insert(resource.without_keys());
            parcels.push(Parcel { to: Address { key: None, ..to }, position, content: taken });
        }
        parcels
    }

    fn put(&mut self, parcels: Vec<Parcel>) -> Result<usize, Conflict> {
        let mut moved = 0;
        for Parcel { to, position, content: arriving } in parcels {
            let format = self.shaped_like().format;
            let entry = self.entries.entry(to.clone()).or_insert(Entry::new(position, Some(Content::default())));
            entry.position = entry.position.or(position);
            let content = self.content(&to);
            for object in arriving.objects.in_order() {
                moved += 1;
                let address = Address { key: object.key.clone(), ..to.clone() };
                if content.objects.has(object.key.as_ref()) {
                    return Err(Conflict::Taken(address));
                }
                if format == 3 && !format3::can_hold(&address) {
                    return Err(Conflict::Keys(address));
                }
            }
            content.join(arriving);
        }
        Ok(moved)
    }

    /// A whole state around `list`, which is the member `name`.
    fn new_document(&self, style: &Style, name: &str, list: String) -> String {
        let model = self.shaped_like();
        let mut fields = Fields::default();
        fields.set("version", model.format.to_string());
        if let Some(version) = model.engine_version {
            fields.set("terraform_version", quote(&version.to_string()));
        }
        fields.set("serial", "1".to_owned());
        fields.set("lineage", quote(&new_lineage(model, &self.state.id())));
        if model.format > 3 {
            fields.set("outputs", "{}".to_owned());
        }
        fields.set(name, list);
        style.object(&fields, 0) + "\n"
    }
}

fn require_one_type(relocation: &Relocation) -> Result<(), Conflict> {
    let kind = |address: &Address| address.resource.as_ref().map(|resource| (resource.mode, resource.kind.clone()));
    let is_one = kind(&relocation.from) == kind(&relocation.to);
    if is_one { Ok(()) } else { Err(Conflict::Mismatch(Box::new(relocation.clone()))) }
}

impl Content {
    fn read(state: &Arc<State>, resource: &Address, position: usize) -> Self {
        match &state.resources[position].body {
            Body::Array(instances) => format4::read(state, resource, position, instances),
            Body::Entries(entries) => format3::read(state, resource, entries),
        }
    }

    fn rebind(&mut self, new: &dyn Fn(&ProviderAddr) -> Option<ProviderAddr>) -> bool {
        let mut is_changed = false;
        for fields in self.objects.each_mut().map(|object| &mut object.fields).chain([&mut self.head]) {
            let Some(old) = fields.get::<String>("provider").and_then(|text| super::parse::address(&text)) else {
                continue;
            };
            if let Some(provider) = new(&old).filter(|provider| *provider != old) {
                fields.set("provider", quote(&provider.to_string()));
                is_changed = true;
            }
        }
        is_changed
    }

    /// A resource has one provider, so objects that join others get theirs.
    fn join(&mut self, mut arriving: Self) {
        if self.objects.is_empty() {
            *self = arriving;
            return;
        }
        if let (None, Some(provider)) = (self.head.raw("provider"), arriving.head.raw("provider")) {
            for object in arriving.objects.each_mut().filter(|object| object.fields.raw("provider").is_none()) {
                object.fields.set_at(0, "provider", provider.to_owned());
            }
        }
        self.objects.add(arriving.objects.take_all());
    }
}

/// The address of a provider configuration that is inside a module that moves.
fn moved_along(provider: &ProviderAddr, relocation: &Relocation) -> Option<ProviderAddr> {
    let calls = Relocation { from: relocation.from.without_keys(), to: relocation.to.without_keys() };
    let module = ModuleInstance(provider.module.0.iter().map(|call| (call.clone(), None)).collect());
    let moved = calls.apply(&Address::of_module(module))?;
    Some(ProviderAddr { module: moved.module.path(), ..provider.clone() })
}

/// Planning is pure, so this is worked out and not drawn. It differs for each source, serial and destination.
fn new_lineage(source: &State, (origin, workspace): &StateId) -> String {
    let key = origin.remote().and_then(|remote| remote.key.as_deref());
    let seed = format!("{} {} {} {key:?} {workspace}", source.lineage, source.serial, origin.path().display());
    let hex = blake3::hash(seed.as_bytes()).to_hex();
    format!("{}-{}-{}-{}-{}", &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..32])
}
