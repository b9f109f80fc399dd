//! What a step gives another name. A stand-in makes up the same value under both names.

use std::collections::BTreeSet;

use crate::addr::{Mode, Name};
use crate::model::{Node, Symbol};
use crate::plan::Plan;

#[derive(Default)]
pub struct Renames {
    /// The old and the new name of each root output.
    pub outputs: Vec<(Name, Name)>,
    /// By `upgrade`: the old and the new type of the objects that are retyped in the state.
    pub types: BTreeSet<(Name, Name)>,
    /// By `upgrade`: a type, and the old and the new name of one of its top-level attributes.
    pub attributes: BTreeSet<((Mode, Name), &'static str, &'static str)>,
}

impl Renames {
    /// `modules` are those of the older version.
    pub fn of(plan: &Plan, modules: &[Node<'_>]) -> Self {
        let outputs = plan.claim.outputs.iter().map(|it| (it.from.clone(), it.to.clone())).collect();
        let mut renames = Self { outputs, ..Self::default() };
        let Some(upgrade) = &plan.claim.provider_upgrade else { return renames };
        for node in modules {
            for (_, resource) in node.module().resources() {
                let addr = &resource.addr;
                let changes = upgrade.changes_of(node.folder_id(), &Symbol::Resource(addr.clone()));
                // Under a `moved` block the new type's provider converts the object, and wants it as it really is.
                for &change in changes.iter().filter(|change| !change.moved) {
                    if let (Mode::Managed, Some(new)) = (addr.mode, &change.becomes) {
                        renames.types.insert((addr.kind.clone(), new.into()));
                    }
                    for (old, new) in change.renamed_attributes().filter(|(old, _)| !old.contains('.')) {
                        renames.attributes.extend(new.map(|new| ((addr.mode, addr.kind.clone()), old, new)));
                    }
                }
            }
        }
        renames
    }
}
