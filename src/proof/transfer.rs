//! Blocks move from one root to another.
//!
//! Each root is compared with itself, but for those blocks, and they are compared from the one to the other. Values are
//! followed through the `terraform_remote_state` by which one root reads the other.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use super::claim::Claim;
use super::comparison::Comparison;
use super::finding::{Aspect, Proof};
use super::untouched::Untouched;
use crate::addr::{Address, Mode, Name, ProviderRef, Relocation};
use crate::eval::readers;
use crate::eval::{Joint, Place, Secrecy, TooDeep};
use crate::model::{Node, Project, RootId, Symbol};
use crate::state::{Resource, State};

#[derive(Clone, Debug)]
pub struct Transfer {
    pub source: RootId,
    pub destination: RootId,
    /// The resources, data sources and calls that leave the source.
    pub moved: Vec<Relocation>,
    /// The data sources that both roots then have.
    pub copied: Vec<Relocation>,
    /// Each variable of the source with the one that stands for it in the destination.
    pub variables: Vec<(Name, Name)>,
    /// `None` if the objects are left to a migration file.
    pub states: Option<Vec<Handover>>,
}

/// The two states of one workspace.
#[derive(Clone, Debug)]
pub struct Handover {
    pub source: Rewritten,
    pub destination: Rewritten,
}

#[derive(Clone, Debug)]
pub struct Rewritten {
    pub before: Arc<State>,
    pub after: Arc<State>,
}

impl Transfer {
    fn arriving(&self) -> impl Iterator<Item = &Relocation> {
        self.moved.iter().chain(&self.copied)
    }

    pub(super) fn joint<'p>(&self, before: &'p Project, after: &'p Project) -> Rc<Joint<'p>> {
        Rc::new(Joint {
            before,
            source: after.top(self.source),
            destination: after.top(self.destination),
            blocks: self.arriving().map(|it| (it.from.clone(), it.to.clone())).collect(),
            origins: self.arriving().map(|it| (it.to.clone(), it.from.clone())).collect(),
            variables: self.variables.iter().map(|(old, new)| (new.clone(), old.clone())).collect(),
        })
    }

    /// The claim for comparing each root with itself.
    pub(super) fn within_roots(&self, claim: &Claim, before: &Project, after: &Project) -> Claim {
        let mut elsewhere: BTreeSet<_> = self.moved.iter().map(|it| (self.source, it.from.clone())).collect();
        let is_new = |it: &&Relocation| before.top(self.destination).declaring(&it.to).is_none();
        elsewhere.extend(self.arriving().filter(is_new).map(|it| (self.destination, it.to.clone())));
        // The data sources by which one reads the other come and go. What is read through them is compared.
        for (reader, read) in [(self.source, self.destination), (self.destination, self.source)] {
            let [old, new] = [before, after].map(|project| mirrors(project.top(reader), project.top(read)));
            let is_in_both = |it: &&Address| [before, after].iter().all(|v| v.top(reader).declaring(it).is_some());
            elsewhere.extend(old.iter().chain(&new).filter(|it| !is_in_both(it)).map(|it| (reader, it.clone())));
        }
        Claim { elsewhere, ..claim.clone() }
    }

    /// Compares what arrives in the destination with what it was in the source.
    pub(super) fn across(&self, before: &Project, after: &Project, untouched: &Untouched<'_>) -> Proof {
        let (old, new) = (before.top(self.source), after.top(self.destination));
        let mut elsewhere = BTreeSet::new();
        for top in [old, new] {
            elsewhere.extend(Symbol::all_in(top.module()).iter().filter_map(|it| Some((top.root_id, it.address()?))));
        }
        for Relocation { from, to } in self.arriving() {
            elsewhere.remove(&(self.source, from.clone()));
            elsewhere.remove(&(self.destination, to.clone()));
        }
        let moves = self.arriving().map(|relocation| (old.folder_id(), relocation.clone())).collect();
        let claim = Claim { moves, elsewhere, transfer: Some(self.clone()), ..Claim::default() };
        Comparison::new(old, new, &claim, None, untouched).run()
    }
}

/// The data sources by which `reader` reads `read`.
fn mirrors(reader: Node<'_>, read: Node<'_>) -> BTreeSet<Address> {
    let found = reader.module().resources().filter(|(_, it)| readers::mirrors(reader, &it.addr, read));
    found.map(|(_, it)| Address::of_resource(Default::default(), it.addr.clone(), None)).collect()
}

/// The managed objects of a state, each with its resource.
fn objects(state: &State) -> BTreeMap<Address, &Resource> {
    let mut found = BTreeMap::new();
    for resource in state.resources.iter().filter(|resource| resource.addr.mode == Mode::Managed) {
        found.extend(state.addresses_of(resource).into_iter().map(|address| (address, resource)));
    }
    found
}

impl<'p> Comparison<'p> {
    /// Whether this compares the source as it was with the destination as it will be.
    pub(super) fn is_across(&self) -> bool {
        self.claim.transfer.is_some() && self.before.root_id != self.after.root_id
    }

    /// What is left to show once the blocks have been compared.
    pub(super) fn arrivals(&mut self) -> Result<(), TooDeep> {
        let Some(transfer) = &self.claim.transfer else { return Ok(()) };
        let source = self.after.project.top(transfer.source);
        for Relocation { from, .. } in transfer.moved.iter().filter(|it| source.declaring(&it.from).is_some()) {
            self.differs(Aspect::Created(from.clone()), self.before, None, format!("{from} would be in both roots"));
        }
        for (old, new) in &transfer.variables {
            self.same_values(old, new);
        }
        for root in [transfer.source, transfer.destination] {
            self.new_outputs(root)?;
        }
        let read_each_other = |project: &Project| {
            let (source, destination) = (project.top(transfer.source), project.top(transfer.destination));
            readers::waits_for(source, destination) && readers::waits_for(destination, source)
        };
        if read_each_other(self.after.project) && !read_each_other(self.before.project) {
            self.differs(Aspect::Loading, self.before, None, "each root would read the other's state".into());
        }
        let Some(handovers) = &transfer.states else { return Ok(()) };
        for state in &self.before.root().states {
            match handovers.iter().find(|handover| Arc::ptr_eq(&handover.source.before, state)) {
                Some(handover) => self.handover(transfer, handover),
                None => self.left_behind(state),
            }
        }
        Ok(())
    }

    /// A variable of the destination has the values of the source's that it stands for.
    fn same_values(&mut self, old: &Name, new: &Name) {
        let values = self.before.comparable_values(old);
        // With no value in the files, each root is given its own from outside. Only a new variable is told which.
        let was_there = self.before.project.top(self.after.root_id).module().variables.contains_key(new);
        let is_unknown = values.as_ref().is_none_or(|values| was_there && values.is_empty());
        if is_unknown || values != self.after.comparable_values(new) {
            let at = self.before.module().variables.get(old).map(|block| block.location());
            self.differs(Aspect::Interface, self.before, at, format!("var.{old} would get another value"));
        }
    }

    /// The engine refuses a root's output that has a sensitive value and does not say so, or an ephemeral one.
    fn new_outputs(&mut self, root: RootId) -> Result<(), TooDeep> {
        let (was, is) = (self.before.project.top(root), self.after.project.top(root));
        for (name, block) in is.module().outputs.iter().filter(|(name, _)| !was.module().outputs.contains_key(*name)) {
            let value = self.evaluator.output_value(&Place::top(is), name)?;
            let is_exposed =
                block.flag("sensitive") != Some(true) && self.evaluator.secrecy(is, value)? != Secrecy::None;
            if is_exposed || self.evaluator.is_ephemeral(value) {
                let summary = format!("the output {name} would expose a sensitive or an ephemeral value");
                self.differs(Aspect::Loading, is, Some(block.location()), summary);
            }
        }
        Ok(())
    }

    /// Each object ends up in one of the two states, and in the one whose files have its block.
    fn handover(&mut self, transfer: &Transfer, handover: &Handover) {
        let leaving: BTreeSet<&Address> = transfer.moved.iter().map(|it| &it.from).collect();
        let arrived = objects(&handover.destination.after);
        let mut staying = BTreeSet::new();
        let mut expected: BTreeSet<Address> = objects(&handover.destination.before).into_keys().collect();
        let occupied: BTreeSet<Address> = expected.iter().map(Address::outermost).collect();
        for (address, resource) in objects(&handover.source.before) {
            let present = self.routes.old.follow(&address);
            if !leaving.contains(&present.outermost()) {
                staying.insert(address);
                continue;
            }
            let landing = self.routes.claimed.landing(&present);
            if !expected.insert(landing.clone()) || occupied.contains(&landing.outermost()) {
                self.differs(Aspect::State, self.after, None, format!("the state has {} already", landing.outermost()));
            } else if self.routes.new.follow(&landing) != landing {
                self.differs(Aspect::Move, self.after, None, format!("a moved block would take {landing} elsewhere"));
            } else if let (None, Some(moved)) = (self.before.declaring(&present), arrived.get(&landing)) {
                self.moved_orphan((&present, resource), (&landing, moved));
            }
        }
        let is_as_expected = arrived.keys().eq(&expected) && objects(&handover.source.after).keys().eq(&staying);
        if !is_as_expected {
            self.left_behind(&handover.source.before);
        }
    }

    fn left_behind(&mut self, state: &State) {
        let summary = format!("the objects of workspace {} would not follow their blocks", state.workspace);
        self.differs(Aspect::Move, self.before, None, summary);
    }

    /// An object that a moving module no longer declares is destroyed or forgotten as it would have been.
    fn moved_orphan(&mut self, (present, was): (&Address, &Resource), (landing, is): (&Address, &Resource)) {
        let fate = |top: Node<'_>, address| top.removal_of(address).map(|removed| removed.destroys());
        if fate(self.before, present) != fate(self.after, landing) {
            let summary = format!("the removed block would no longer cover {present} in the state");
            self.differs(Aspect::History, self.before, None, summary);
        }
        for (from, to) in was.bindings.iter().zip(&is.bindings) {
            if let Some((_, summary)) = self.binding_fault(self.before, &from.provider, &to.provider) {
                self.differs(Aspect::State, self.before, None, summary);
            }
        }
    }

    /// Whether a provider block of a root may come or go: no object that stays in its states can be relying on it.
    pub(super) fn is_provider_free(&self, reference: &ProviderRef) -> bool {
        let source = self.before.source_of(&reference.name).short();
        let relies_on_it = |(state, resource): (&State, &Resource)| {
            let mut providers = resource.bindings.iter().map(|binding| &binding.provider);
            providers.any(|it| it.module.is_root() && it.alias == reference.alias && it.provider.kind() == source.kind)
                && resource.addr.mode == Mode::Managed
                && !self.addresses(state, resource, None).is_empty()
        };
        let root = self.before.root();
        let (was, is) = (self.before.module(), self.after.module());
        self.claim.transfer.is_some()
            && was.provider(reference).is_some() != is.provider(reference).is_some()
            && root.has_read_every_state()
            && !root.resources().any(relies_on_it)
    }
}
