//! A state that was not read may be behind the files. So `moved`, `removed` and `import` blocks must go on working.

use std::collections::{BTreeMap, BTreeSet};

use super::comparison::Comparison;
use super::finding::{Aspect, Verdict};
use crate::addr::{Address, InstanceKey, Mode, ModuleInstance};
use crate::config::Declared;
use crate::config::history::{Import, Removed};
use crate::eval::Place;
use crate::model::{Moves, Node};

impl<'p> Comparison<'p> {
    pub(super) fn history(&mut self, old: &Place<'p>) {
        let history = &old.node.module().history;
        // What goes to another root is first put where these blocks would put it.
        let is_across = self.is_across();
        for moved in history.moved.iter().filter(|_| !is_across) {
            let former = moved.relocation.from.inside(&old.instance);
            let present = self.routes.old.landing(&former);
            let is_kept =
                self.routes.new.landing(&former) == self.routes.new.landing(&self.routes.claimed.landing(&present));
            if !is_kept && !self.claim.removes(old.node.root_id, &present) {
                self.lost(
                    old.node,
                    &moved.block,
                    format!("an object that is still at {former} would no longer be moved"),
                );
            }
        }
        for removed in history.removed.iter().filter(|_| !is_across) {
            let from = removed.from.inside(&old.instance);
            if !self.is_still_removed(&from, removed) {
                self.lost(old.node, &removed.block, format!("the removed block would no longer cover {from}"));
            }
        }
        let has_computed_keys = history.imports.iter().any(|import| import.to.has_unknown_key());
        let thinned = if has_computed_keys { self.blocks_that_lose_a_key() } else { BTreeSet::new() };
        for import in &history.imports {
            let to = import.to.inside(&old.instance);
            let is_computed = |part: &Address| matches!(part.last_key(), Some(InstanceKey::Unknown(_)));
            if import.to.has_unknown_key()
                && to.enclosing().any(|it| is_computed(&it) && thinned.contains(&it.without_keys()))
            {
                let summary = format!("the import of {} may name a key that would be gone", to.without_keys());
                self.differs(Aspect::History, old.node, Some(import.block.location()), summary);
            } else if !self.claim.removes(old.node.root_id, &to) && !self.is_still_imported(old, &to, import) {
                self.lost(old.node, &import.block, format!("{to} would no longer be imported"));
            } else if self.is_imported_again(&to) {
                let summary = format!("{} would import {to} again, once it has moved", self.after.target());
                self.differs(Aspect::History, old.node, Some(import.block.location()), summary);
            }
        }
    }

    /// Those of which the step moves or forgets one instance.
    fn blocks_that_lose_a_key(&self) -> BTreeSet<Address> {
        let statements = [&self.routes.new, &self.routes.claimed].into_iter().flat_map(Moves::statements);
        let moved = statements.map(|it| it.absolute().from).filter(|from| self.routes.old.landing(from) == *from);
        let forgotten = self.claim.forgotten.iter().filter(|(root, ..)| *root == self.before.root_id);
        let forgotten = forgotten.map(|(_, module, block)| block.inside(&module.instance()));
        moved.chain(forgotten).filter(|it| it.last_key().is_some()).map(|it| it.without_keys()).collect()
    }

    /// The engine refuses a `removed` block whose address is declared. The block can be in any module above that.
    pub(super) fn removed_and_declared(&mut self) {
        let declared = |top: Node<'p>| {
            let mut found = BTreeMap::new();
            for node in top.all() {
                for removed in &node.module().history.removed {
                    let from = removed.from.inside(&node.instance());
                    // A module that was not read need not declare it.
                    let depth = from.module.0.len() + usize::from(from.resource.is_some());
                    if top.declaring(&from).is_some_and(|declaring| declaring.lineage().count() == depth) {
                        found.insert(from, (node, removed));
                    }
                }
            }
            found
        };
        let known = declared(self.before);
        for (from, (node, removed)) in declared(self.after).into_iter().filter(|(from, _)| !known.contains_key(from)) {
            let summary = format!("{} would refuse the result: {from} is both declared and removed", node.target());
            self.differs(Aspect::History, node, Some(removed.block.location()), summary);
        }
    }

    /// An object that the step forgets must be neither destroyed nor created anew.
    pub(super) fn forgotten(&mut self) {
        let root = self.before.root_id;
        for (_, module, block) in self.claim.forgotten.iter().filter(|(from, ..)| *from == root) {
            let address = block.inside(&module.instance());
            if address.key.is_none() {
                self.doubt(&address, Verdict::Differs);
            }
            if !matches!(self.instance_at(&address), Ok(None)) {
                self.differs(
                    Aspect::Created(address.clone()),
                    self.before,
                    None,
                    format!("{address} would still be declared"),
                );
            }
            let landing = self.routes.new.landing(&address);
            let holds_objects = address.resource.as_ref().is_none_or(|resource| resource.mode == Mode::Managed);
            let is_covered = self.after.target().has_removed_blocks()
                && self.after.declaring(&landing).is_none()
                && self.after.removal_of(&landing).is_some_and(|removed| removed.destroys() == Some(false));
            if holds_objects && !is_covered && !self.may_trust_states() {
                let verdict = if self.claim.trusts_states { Verdict::Unchecked } else { Verdict::Differs };
                self.report(verdict, Aspect::History, self.before, None, format!("{address} would be destroyed"));
            }
        }
    }

    /// With every state read, `states` shows whether a block is still needed.
    fn lost(&mut self, node: Node<'_>, block: &Declared, summary: String) {
        if !self.may_trust_states() && !self.claim.absorbed.contains(&(block.file.source.path.clone(), block.span)) {
            let verdict = if self.claim.trusts_states { Verdict::Unchecked } else { Verdict::Differs };
            self.report(verdict, Aspect::History, node, Some(block.location()), summary);
        }
    }

    fn is_still_removed(&self, from: &Address, was: &Removed) -> bool {
        let destination = self.routes.new.landing(from);
        self.after.removal_of(&destination).is_some_and(|is| is.destroys() == was.destroys())
    }

    fn is_still_imported(&mut self, old: &Place<'p>, to: &Address, was: &Import) -> bool {
        let destination = self.routes.destination(to);
        // From Terraform 1.16 on, a module can have an import too. For older engines, that of a folder which is also
        // deployed by itself is only for that deployment.
        let mut uses = old.node.project.instances(old.node.folder_id());
        let is_also_a_root = !old.node.is_root() && uses.any(|it| it.is_root() || it.root().is_new);
        if is_also_a_root && !old.node.target().has_imports_in_modules() {
            return true;
        }
        for depth in 0..=destination.module.0.len() {
            let Some(new) = Place::at(self.after, &ModuleInstance(destination.module.0[..depth].to_vec())) else {
                break;
            };
            let mut imports = new.node.module().history.imports_to(&destination.below(depth));
            if imports.any(|is| self.imported(old, was) == self.imported(&new, is)) {
                return true;
            }
        }
        false
    }

    /// Whether a new `moved` block takes an object that a state may have to the address of an `import` block.
    fn is_imported_again(&self, to: &Address) -> bool {
        if !self.after.target().imports_before_moving() || self.is_across() {
            return false;
        }
        let destination = self.routes.destination(to);
        let may_have_it =
            || !self.before.root().has_read_every_state() || !self.before.objects_of(&to.without_keys()).is_empty();
        destination != self.routes.claimed.route(to).0
            && self.after.module().history.imports_to(&destination).next().is_some()
            && may_have_it()
    }

    fn imported(&mut self, place: &Place<'p>, import: &Import) -> Vec<Option<crate::eval::TermId>> {
        let value = |name| self.evaluator.value(place, import.block.body.value(name)?).ok();
        ["id", "identity", "for_each"].map(value).to_vec()
    }
}
