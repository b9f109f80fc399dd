//! Stranded objects that were moved, and not deleted: a block of their type and name is declared, and has no state.
//!
//! Giving them their provider back would let the engine destroy them and create them again.

use std::collections::{BTreeMap, BTreeSet};

use super::locate::Locator;
use super::stranded::Objects;
use crate::addr::{Mode, ModulePath, ProviderAddr, ResourceAddr};
use crate::config::Ignores;
use crate::diagnostic::{Code, Diagnostic, list, shell_word};
use crate::model::Node;
use crate::source::Location;

/// How many moves a message spells out.
const SHOWN: usize = 20;

/// The declared resources that no state has an object for.
pub(super) struct Vacancies<'p>(BTreeMap<&'p ResourceAddr, Vec<(ModulePath, Location)>>);

impl<'p> Vacancies<'p> {
    pub fn of(top: Node<'p>) -> Self {
        let mut locator = Locator::new(top);
        let mut occupied = BTreeSet::new();
        for (state, resource) in top.root().resources() {
            if let Some((node, (_, block))) = locator.block(state, resource) {
                occupied.insert((node.id(), &block.addr));
            }
        }
        let mut ignores = Ignores::default();
        let mut vacant: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for node in top.all() {
            for (file, block) in node.module().resources() {
                let at = file.at(block.header);
                let is_vacant = block.addr.mode == Mode::Managed && !occupied.contains(&(node.id(), &block.addr));
                if is_vacant && !ignores.accepts_at(&at, Code::MovedObjects) {
                    vacant.entry(&block.addr).or_default().push((node.path(), at));
                }
            }
        }
        Self(vacant)
    }

    /// A warning that names the moves, if some of `objects` have exactly one place to go.
    pub fn warning(&self, top: Node<'_>, addr: &ProviderAddr, objects: &Objects<'_>) -> Option<Diagnostic> {
        let mut moves = BTreeMap::new();
        for (_, resource) in objects {
            if let Some([(path, at)]) = self.0.get(&resource.addr).map(Vec::as_slice) {
                let from = crate::addr::Address::of_resource((*resource.module).clone(), resource.addr.clone(), None);
                moves.insert(from.to_string(), (path.qualify(&resource.addr), at));
            }
        }
        let (_, (_, at)) = moves.first_key_value()?;
        let spell = |(from, (to, _)): (&String, &(String, _))| match top.target().has_moved_blocks() {
            true => format!("moved {{\n  from = {from}\n  to   = {to}\n}}"),
            false => format!("terraform state mv {} {}", shell_word(from), shell_word(to)),
        };
        let lines: Vec<String> = moves.iter().take(SHOWN).map(spell).collect();
        let verb = if top.target().has_moved_blocks() { "Add this to" } else { "Run this in" };
        let warning = Diagnostic::new(Code::MovedObjects, format!("{} seems to have moved", list(moves.keys())))
            .label((*at).clone(), "this has the same name, and no state")
            .why(format!(
                "The state binds it to {}, which is gone. With that provider back, the engine would destroy the object \
                 and create it again, so it was not rebound.",
                addr.short()
            ))
            .next(format!(
                "{verb} {}, then plan again. If it is another object, write `# tfmigrate:ignore moved-objects` above the block.\n{}",
                top.project.show_folder(top.folder_id()),
                lines.join("\n")
            ));
        Some(warning)
    }
}
