//! Stranded objects that were moved, and not deleted: a block that matches them is declared, and has no state.
//!
//! Giving them their provider back would let the engine destroy them and create them again.

use std::collections::{BTreeMap, BTreeSet};

use super::locate::Locator;
use super::stranded::Objects;
use crate::addr::{Address, Mode, ProviderAddr, ResourceAddr};
use crate::catalogue::identity::IDENTIFYING;
use crate::config::Ignores;
use crate::diagnostic::{Code, Diagnostic, list, shell_word};
use crate::model::Node;
use crate::source::Location;
use crate::state::{Resource, State};

/// How many moves a message spells out.
const SHOWN: usize = 20;

/// A declared resource that no state has an object for.
#[derive(Clone)]
struct UnappliedResource<'p> {
    address: String,
    at: Location,
    /// An identifying argument that it sets to a literal, and that literal.
    identity: Option<(&'static str, &'p str)>,
}

#[derive(Default)]
pub(super) struct UnappliedResources<'p> {
    by_name: BTreeMap<&'p ResourceAddr, Vec<UnappliedResource<'p>>>,
    /// By resource type, argument and value.
    by_identity: BTreeMap<(&'p str, &'static str, String), Vec<UnappliedResource<'p>>>,
}

impl<'p> UnappliedResources<'p> {
    pub fn of(top: Node<'p>) -> Self {
        let mut locator = Locator::new(top);
        let mut occupied = BTreeSet::new();
        for (state, resource) in top.root().resources() {
            if let Some((node, (_, block))) = locator.block(state, resource) {
                occupied.insert((node.id(), &block.addr));
            }
        }
        let mut ignores = Ignores::default();
        let mut unapplied = Self::default();
        for node in top.all() {
            for (file, block) in node.module().resources() {
                let at = file.at(block.header);
                let is_unapplied = block.addr.mode == Mode::Managed && !occupied.contains(&(node.id(), &block.addr));
                if is_unapplied && !ignores.accepts_at(&at, Code::MovedObjects) {
                    unapplied.add(node, &block.addr, at);
                }
            }
        }
        unapplied
    }

    fn add(&mut self, node: Node<'p>, addr: &'p ResourceAddr, at: Location) {
        let block = node.module().resource(addr);
        let identity = IDENTIFYING.iter().find_map(|&argument| Some((argument, block?.string(argument)?)));
        let declared = UnappliedResource { address: node.path().qualify(addr), at, identity };
        if let Some((argument, value)) = identity {
            let key = (addr.kind.as_str(), argument, value.to_owned());
            self.by_identity.entry(key).or_default().push(declared.clone());
        }
        self.by_name.entry(addr).or_default().push(declared);
    }

    /// The blocks that name this very object, or else those of its type and name that name no other.
    fn matching<'a>(&'a self, state: &State, resource: &'a Resource) -> Vec<&'a UnappliedResource<'a>> {
        let instances = state.instances(resource);
        let recorded = |argument: &str| -> Option<String> {
            serde_json::from_str(state.attribute(instances.first()?, argument)?.get()).ok()
        };
        for &argument in IDENTIFYING {
            let Some(value) = recorded(argument) else { continue };
            if let Some(found) = self.by_identity.get(&(resource.addr.kind.as_str(), argument, value)) {
                return found.iter().collect();
            }
        }
        let may_be_it =
            |declared: &&UnappliedResource<'_>| declared.identity.is_none_or(|(it, _)| recorded(it).is_none());
        self.by_name.get(&resource.addr).into_iter().flatten().filter(may_be_it).collect()
    }

    /// A warning that names the moves, if some of `objects` have a place to go.
    pub fn warning(&self, top: Node<'_>, addr: &ProviderAddr, objects: &Objects<'_>) -> Option<Diagnostic> {
        let mut moves = BTreeMap::new();
        let mut taken = BTreeSet::new();
        let mut rivals = BTreeSet::new();
        for (state, resource) in objects {
            let from = Address::of_resource((*resource.module).clone(), resource.addr.clone(), None).to_string();
            if moves.contains_key(&from) {
                continue;
            }
            let matching = self.matching(state, resource);
            if let Some(declared) = matching.iter().find(|declared| taken.insert(declared.address.clone())) {
                moves.insert(from, (declared.address.clone(), &declared.at));
            }
            rivals.extend(matching.iter().map(|declared| declared.address.clone()));
        }
        let rivals = match list(rivals.difference(&taken)) {
            names if names.is_empty() => names,
            names => format!(" It could also be {names}: choose the right one."),
        };
        let (_, (_, at)) = moves.first_key_value()?;
        let spell = |(from, (to, _)): (&String, &(String, _))| match top.target().has_moved_blocks() {
            true => format!("moved {{\n  from = {from}\n  to   = {to}\n}}"),
            false => format!("{} state mv {} {}", top.target().flavor().program(), shell_word(from), shell_word(to)),
        };
        let lines: Vec<String> = moves.iter().take(SHOWN).map(spell).collect();
        let verb = if top.target().has_moved_blocks() { "Add this to" } else { "Run this in" };
        let warning = Diagnostic::new(Code::MovedObjects, format!("{} seems to have moved", list(moves.keys())))
            .label((*at).clone(), "this matches it, and has no state")
            .why(format!(
                "The state binds it to {}, which is gone. With that provider back, the engine would destroy the object \
                 and create it again, so it was not rebound.",
                addr.short()
            ))
            .next(format!(
                "{verb} {}, then plan again.{rivals} If it is another object, write `# tfmigrate:ignore moved-objects` above the block.\n{}",
                top.project.paths.name(&top.module().dir),
                lines.join("\n")
            ));
        Some(warning)
    }
}
