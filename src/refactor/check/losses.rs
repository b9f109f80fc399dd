//! The objects that a change would destroy, and the addresses that it would create, by the files and by each state.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::lookup::{ANY_INDEX, Lookup, Standing, blocks_to, keys_mut, plain};
use crate::addr::{Address, InstanceKey, Mode, Name, ProviderAddr};
use crate::config::Repetition;
use crate::model::{Moves, Node};
use crate::proof::{Aspect, Finding};
use crate::state::{self, State};

/// One deployment of a root under the change: any at all, as the files describe it, or the one that a state records.
pub struct Trial<'p> {
    pub before: Node<'p>,
    pub after: Node<'p>,
    pub is_of_a_state: bool,
    pub losses: Vec<Loss>,
    pub created: BTreeSet<Address>,
}

/// An object that would be destroyed. A call whose module was not read counts as one.
pub struct Loss {
    pub old: Address,
    /// Where the `moved` blocks leave it.
    pub landing: Address,
    /// The strings among its attributes, if a state has it. They are compared, and never shown.
    pub recorded: Vec<(Name, String)>,
    /// The configuration that a state names for it.
    pub provider: Option<Arc<ProviderAddr>>,
    pub successor: Successor,
    /// The new objects that nothing shows to be different ones.
    pub possible: Vec<Address>,
    /// It may not exist, and the change's own `moved` blocks suggest that it does not.
    pub is_left_out: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Successor {
    None,
    /// The likeliest first.
    Likely(Vec<Address>),
    Sure(Address),
}

impl Successor {
    pub fn candidates(&self) -> &[Address] {
        match self {
            Self::None => &[],
            Self::Likely(news) => news,
            Self::Sure(new) => std::slice::from_ref(new),
        }
    }
}

/// Why the fate of some objects is not known. Each holds the block, without keys.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    Keys(Address),
    Module(Address),
    /// A provider configuration, and the setting of it that was edited.
    Setting(String, String),
}

impl Loss {
    fn new(old: Address, moves: &Moves<'_>) -> Self {
        let landing = moves.route(&old).0;
        Self {
            old,
            landing,
            recorded: Vec::new(),
            provider: None,
            successor: Successor::None,
            possible: Vec::new(),
            is_left_out: false,
        }
    }
}

pub fn holds_objects(address: &Address) -> bool {
    address.resource.as_ref().is_none_or(|addr| addr.mode == Mode::Managed)
}

/// Whether a state of the root has an object that its files do not declare, and that no `removed` block accounts for.
pub fn has_orphans(top: Node<'_>) -> bool {
    if top.root().states.is_empty() {
        return false;
    }
    let moves = Moves::of(top);
    let mut lookup = Lookup::default();
    for (state, resource) in top.root().resources().filter(|(_, resource)| resource.addr.mode == Mode::Managed) {
        for key in state.keys(resource) {
            let address = Address::of_resource((*resource.module).clone(), resource.addr.clone(), key);
            if !moves.concerns(&address) && is_plainly_declared(top, &address) {
                continue;
            }
            let landing = moves.follow(&address);
            if lookup.standing(top, &landing).is_absent() && top.removal_of(&landing).is_none() {
                return true;
            }
        }
    }
    false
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

pub struct Census<'a, 'p> {
    pub before: Node<'p>,
    pub after: Node<'p>,
    pub lookup: &'a mut Lookup<'p>,
    pub moves: &'a Moves<'p>,
    pub gaps: BTreeSet<Gap>,
}

impl<'p> Census<'_, 'p> {
    /// Sorts the prover's findings into what is surely destroyed and what could not be compared.
    pub fn of_files(&mut self, findings: &[Finding]) -> Trial<'p> {
        let mut trial = self.trial();
        let mut occupied = BTreeSet::new();
        for finding in findings {
            let (Aspect::Destroyed { old, .. } | Aspect::Instances { old, .. }) = &finding.aspect else { continue };
            let old = plain(self.before, old);
            if !holds_objects(&old) || self.lookup.site(self.before, &old).is_none() {
                continue;
            }
            let landing = self.moves.follow(&old);
            match self.standing(&old, &landing) {
                Standing::Declared if matches!(finding.aspect, Aspect::Destroyed { .. }) => {}
                Standing::Declared | Standing::Undecided => {
                    self.note_open_keys(&old, &landing);
                    occupied.insert(landing.without_keys());
                }
                Standing::Unread => self.note_unread(&landing),
                _ => trial.losses.push(Loss::new(old, self.moves)),
            }
        }
        for finding in findings {
            let Aspect::Created(new) = &finding.aspect else { continue };
            let new = plain(self.after, new);
            let may_exist =
                occupied.contains(&new.without_keys()) || self.lookup.standing(self.before, &new) == Standing::Unread;
            if holds_objects(&new) && !may_exist {
                trial.created.insert(new);
            }
        }
        trial.losses.sort_by(|a, b| a.old.cmp(&b.old));
        trial.losses.dedup_by(|a, b| a.old == b.old);
        trial
    }

    fn trial(&self) -> Trial<'p> {
        Trial {
            before: self.before,
            after: self.after,
            is_of_a_state: false,
            losses: Vec::new(),
            created: BTreeSet::new(),
        }
    }

    /// What becomes of the objects at `old`. Where its keys are open, it is lost only if no key at all could be kept.
    fn standing(&mut self, old: &Address, landing: &Address) -> Standing {
        let standing = self.lookup.standing(self.after, landing);
        if !standing.is_absent() {
            return standing;
        }
        if old.resource.is_none() && self.is_taken_apart(landing) {
            return Standing::Unread;
        }
        if !old.has_unknown_key() {
            return standing;
        }
        let mut first = old.clone();
        for key in keys_mut(&mut first).filter(|key| **key == Some(ANY_INDEX)) {
            *key = Some(InstanceKey::Index(0));
        }
        let block = landing.without_keys();
        let moves_a_key = self.moves.statements().iter().map(|it| it.absolute()).any(|relocation| {
            let from = relocation.from.without_keys();
            from != relocation.from && from.contains(&block)
        });
        let keeps_the_first = !self.lookup.standing(self.after, &self.moves.follow(&first)).is_absent();
        if moves_a_key || keeps_the_first { Standing::Undecided } else { standing }
    }

    /// Whether `moved` blocks take objects out of a module that was not read. They may be all that it has.
    fn is_taken_apart(&self, call: &Address) -> bool {
        self.moves.statements().iter().map(|it| it.absolute().from).any(|from| from != *call && call.contains(&from))
    }

    /// New values in tfvars files or defaults can take keys away. Whether they do is up to whoever runs the engine.
    pub fn note_dropped_keys(&mut self) {
        for old in super::scenarios::dropped(self.before, self.after, self.moves) {
            let landing = self.moves.follow(&old);
            if self.lookup.standing(self.after, &landing) == Standing::Undecided {
                self.note_open_keys(&old, &landing);
            }
        }
    }

    /// Names the outermost block on the way whose keys the files do not fix.
    fn note_open_keys(&mut self, old: &Address, landing: &Address) {
        for (top, address) in [(self.after, landing), (self.before, old)] {
            let mut steps: Vec<Address> = address.enclosing().collect();
            steps.reverse();
            if let Some(open) = steps.iter().find(|step| self.lookup.standing(top, step) == Standing::Undecided) {
                self.gaps.insert(Gap::Keys(open.without_keys()));
                return;
            }
        }
    }

    fn note_unread(&mut self, landing: &Address) {
        let mut call = Address::of_module(landing.without_keys().module);
        call.module.0.truncate(blocks_to(self.after, landing).len().max(1));
        self.gaps.insert(Gap::Module(call));
    }

    /// The objects of `state` that nothing would declare, whether or not the older files did.
    pub fn of_state(&mut self, state: &State, created: &BTreeSet<Address>) -> Trial<'p> {
        let old_moves = Moves::of(self.before);
        let mut losses = BTreeMap::new();
        let mut held = BTreeSet::new();
        for resource in state.resources.iter().filter(|resource| resource.addr.mode == Mode::Managed) {
            for object in state.instances(resource).into_iter().filter(|object| !object.deposed) {
                let address =
                    Address::of_resource((*resource.module).clone(), resource.addr.clone(), object.key.clone());
                let landing = self.moves.follow(&address);
                if !self.lookup.standing(self.after, &landing).is_absent() {
                    held.extend(landing.enclosing());
                    continue;
                }
                let loss = self.loss_of(&address, old_moves.follow(&address));
                let recorded = if loss.old.resource.is_some() { strings(state, &object) } else { Vec::new() };
                let provider = resource.bindings.first().map(|binding| Arc::clone(&binding.provider));
                losses.insert(loss.old.clone(), Loss { recorded, provider, ..loss });
            }
        }
        let mut trial = Trial { is_of_a_state: true, losses: losses.into_values().collect(), ..self.trial() };
        if !trial.losses.is_empty() {
            let kinds: BTreeSet<_> =
                trial.losses.iter().filter_map(|it| Some(&it.old.resource.as_ref()?.kind)).collect();
            let declared = self.lookup.resources(self.after, |it| it.mode == Mode::Managed && kinds.contains(&it.kind));
            let vacant: Vec<Address> = declared.into_iter().chain(created.iter().cloned()).collect();
            trial.created = vacant.into_iter().flat_map(|new| self.with_keys(new, &trial.losses)).collect();
            let blocks: BTreeSet<Address> = held.iter().map(Address::without_keys).collect();
            trial
                .created
                .retain(|new| !(held.contains(new) || new.has_unknown_key() && blocks.contains(&new.without_keys())));
        }
        trial
    }

    /// The loss of the object that a state has at `address`, and that the older files have at `present`.
    fn loss_of(&mut self, address: &Address, present: Address) -> Loss {
        let found = self.lookup.find(self.before, &present);
        match (found.standing, found.site.map(|site| site.place.instance.0.len() + 1)) {
            (Standing::Unread, Some(depth)) => {
                let mut call = Address::of_module(present.module);
                call.module.0.truncate(depth);
                Loss::new(call, self.moves)
            }
            _ => Loss { old: present, ..Loss::new(address.clone(), self.moves) },
        }
    }

    /// `new`, whose own key the files leave open, under each key that a lost object's attributes give it.
    /// With `name = "app-${each.key}"`, an object named `app-web` has the key `web`.
    fn with_keys(&mut self, new: Address, losses: &[Loss]) -> Vec<Address> {
        const PROBE: &str = "\0key\0";
        let probe = new.clone().with_last_key(Some(InstanceKey::string(PROBE)));
        // Another workspace could give the same index another key.
        if !self.after.root().has_read_every_state() || !new.has_unknown_key() || probe.has_unknown_key() {
            return vec![new];
        }
        let Some(site) = self.lookup.site(self.after, &probe) else { return vec![new] };
        let mut found = Vec::new();
        for (name, value) in self.lookup.arguments(&site) {
            let Some((start, end)) = self.lookup.evaluator.text_of(value).and_then(|it| it.split_once(PROBE)) else {
                continue;
            };
            let recorded = losses.iter().flat_map(|loss| &loss.recorded).filter(|(other, _)| *other == name);
            let keys = recorded.filter_map(|(_, text)| text.strip_prefix(start)?.strip_suffix(end));
            found.extend(keys.map(|key| new.clone().with_last_key(Some(InstanceKey::string(key)))));
        }
        if found.is_empty() { vec![new] } else { found }
    }
}

impl Trial<'_> {
    /// Drops the losses that a `removed` block accounts for, and returns them.
    pub fn take_removed(&mut self) -> Vec<Loss> {
        let after = self.after;
        self.losses.extract_if(.., |loss| after.removal_of(&loss.landing).is_some()).collect()
    }
}

/// An attribute of any type, such as `terraform_data`'s, is kept as `{"value": …, "type": …}`.
fn strings(state: &State, object: &state::Instance) -> Vec<(Name, String)> {
    let mut found = Vec::new();
    for name in state.attribute_names(object) {
        let value =
            state.attribute(object, &name).and_then(|raw| serde_json::from_str::<serde_json::Value>(raw.get()).ok());
        let text = value.as_ref().and_then(|value| value.get("value").unwrap_or(value).as_str());
        if let Some(text) = text.filter(|text| !text.is_empty()) {
            found.push((name.into(), text.to_owned()));
        }
    }
    found
}
