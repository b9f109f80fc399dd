//! A state that was not read may be behind the files. So `moved`, `removed` and `import` blocks must go on working.

use super::comparison::Comparison;
use super::finding::{Aspect, Verdict};
use crate::addr::{Address, Mode};
use crate::config::Declared;
use crate::config::history::{Import, Removed};
use crate::eval::Place;
use crate::model::Node;

impl<'p> Comparison<'p> {
    pub(super) fn history(&mut self, old: &Place<'p>) {
        let history = &old.node.module().history;
        // What goes to another root is first put where these blocks would put it.
        let is_across = self.is_across();
        for moved in history.moved.iter().filter(|_| !is_across) {
            let former = moved.relocation.from.inside(&old.instance);
            let present = self.routes.old.route(&former).0;
            let is_kept =
                self.routes.new.route(&former).0 == self.routes.new.route(&self.routes.claimed.route(&present).0).0;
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
        for import in &history.imports {
            let to = import.to.inside(&old.instance);
            if !self.claim.removes(old.node.root_id, &to) && !self.is_still_imported(old, &to, import) {
                self.lost(old.node, &import.block, format!("{to} would no longer be imported"));
            }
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
            let landing = self.routes.new.route(&address).0;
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
        let destination = self.routes.new.route(from).0;
        self.after.removal_of(&destination).is_some_and(|is| is.destroys() == was.destroys())
    }

    fn is_still_imported(&mut self, old: &Place<'p>, to: &Address, was: &Import) -> bool {
        let destination = self.routes.destination(to);
        let new = Place::top(self.after);
        let mut imports = self.after.module().history.imports_to(&destination);
        // Engines ignore or refuse an import in a module.
        !old.node.is_root() || imports.any(|is| self.imported(old, was) == self.imported(&new, is))
    }

    fn imported(&mut self, place: &Place<'p>, import: &Import) -> Vec<Option<crate::eval::TermId>> {
        let value = |name| self.evaluator.value(place, import.block.body.value(name)?).ok();
        ["id", "identity", "for_each"].map(value).to_vec()
    }
}
