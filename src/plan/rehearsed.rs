//! What the rehearsal of a plan covered.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Plan;
use crate::addr::Target;
use crate::diagnostic::Diagnostic;
use crate::rewrite::change::ChangeSet;

#[derive(Default)]
pub struct Rehearsed {
    pub deployments: usize,
    pub engines: BTreeSet<Target>,
    /// The step is meant to change something, such as to remove a module, and the engine was not held to that part.
    pub has_claimed_changes: bool,
    /// The engine planned something that the step does not claim.
    pub has_objections: bool,
    /// Each deployment that was left out has a blocker, as under `--rehearse always`.
    pub is_required: bool,
    /// Each deployment that was not rehearsed, and why.
    pub left_out: Vec<(String, String)>,
}

impl Rehearsed {
    pub fn lacks_a_required_one(&self) -> bool {
        self.is_required && !self.left_out.is_empty()
    }
}

impl Plan {
    pub fn is_refused_by_the_rehearsal(&self) -> bool {
        self.rehearsal.as_ref().is_some_and(|it| it.has_objections || it.lacks_a_required_one())
    }

    /// A blocker from the rehearsal leaves nothing to write. `check` writes its blocks whatever it finds.
    pub fn add_rehearsal(&mut self, rehearsed: Rehearsed, messages: Vec<Diagnostic>) {
        if self.check.is_none() && messages.iter().any(Diagnostic::is_blocker) {
            self.after = Arc::clone(&self.before);
            self.steps.clear();
            self.changes = ChangeSet::default();
            self.transfer = None;
            self.removal = self.removal.take().map(|_| Default::default());
            (self.checked, self.unchecked) = (0, 0);
            self.diagnostics.retain(Diagnostic::is_blocker);
        }
        if let Some(checked) = &mut self.check {
            checked.found_in.extend(messages.iter().map(|_| BTreeSet::new()));
        }
        self.diagnostics.extend(messages);
        self.rehearsal = Some(rehearsed);
    }
}
