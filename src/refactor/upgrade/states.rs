//! What the rules write into states. Each state gets one change, whatever the number of rules.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::addr::{Address, ProviderAddr, Relocation};
use crate::catalogue::rules::Rule;
use crate::diagnostic::{Code, Diagnostic, count};
use crate::model::{Node, Project, RootId};
use crate::proof::{Rewritten, StateEdit};
use crate::rewrite::change::StateChange;
use crate::rewrite::{Job, Stop, in_state};
use crate::state::{Conflict, Editor, State};

/// By the root, and the state's place among that root's.
#[derive(Default)]
pub struct StateEdits(BTreeMap<(RootId, usize), Edits>);

/// The addresses are those that the state has.
#[derive(Default)]
pub struct Edits {
    pub retypes: Vec<Relocation>,
    /// A resource, an attribute that its objects lack, and the string for it.
    pub attributes: Vec<(Address, &'static str, String)>,
    /// The aliases whose objects go to the default configuration.
    pub aliases: BTreeSet<ProviderAddr>,
}

pub fn unfit(top: Node<'_>, rule: &Rule) -> Option<Diagnostic> {
    let name = top.project.paths.name(&top.module().dir);
    let (summary, next) = match top.root().states.iter().find(|state| state.format < 4) {
        _ if !top.root().has_read_every_state() => {
            (format!("not every state of {name} was read"), top.root().how_to_read())
        }
        Some(_) => (format!("{name} has a state of format 3"), "Apply once with Terraform 0.12 or later."),
        None => return None,
    };
    let blocker = Diagnostic::new(Code::UnreadState, format!("{} did not run, since {summary}", rule.id))
        .in_file(&top.module().dir)
        .caused_by(format!("{} {}", rule.id, top.module().dir.display()))
        .maybe_at(top.module().backend().map(|backend| backend.location()))
        .why("The rule changes the files and the states together. A state that missed it would lose its objects.");
    Some(blocker.next(format!("{next} Or leave the rule out with --skip {}.", rule.id)))
}

impl StateEdits {
    pub fn of(&mut self, root: RootId, position: usize) -> &mut Edits {
        self.0.entry((root, position)).or_default()
    }

    pub fn write(self, job: &mut Job<'_>, before: &Project) -> Result<(), Stop> {
        for ((root, position), edits) in self.0 {
            let top = before.top(root);
            let state = &top.root().states[position];
            let change = edits.change(state).map_err(|conflict| in_state::blocker(before, state, &conflict))?;
            let Some(after) = change.result().filter(|_| !change.is_empty()) else { continue };
            let bindings = state.resources.iter().flat_map(|resource| &resource.bindings);
            let rebinds: Vec<_> =
                bindings.filter_map(|it| Some((it.slot, Arc::new(edits.rebound(&it.provider)?)))).collect();
            let details = [
                (edits.retypes.len(), "another type"),
                (rebinds.len(), "the default provider configuration"),
                (edits.attributes.len(), "a region"),
            ];
            let details = details
                .iter()
                .filter(|(number, _)| *number > 0)
                .map(|(number, what)| format!("{what} for {}", count(*number, "resource")));
            job.enter(top);
            job.begin(format!("Update {}", before.paths.show_state(state)), details.collect(), None);
            job.claim.states.push(StateEdit { state: Arc::clone(state), rebinds, moves: change.patch.moved.clone() });
            job.claim.upgraded_states.push(Rewritten { before: Arc::clone(state), after: Arc::new(after) });
            job.edit(|draft, step| {
                draft.step_mut(step).state = Some(change);
                Ok(())
            })?;
        }
        Ok(())
    }
}

impl Edits {
    fn rebound(&self, old: &ProviderAddr) -> Option<ProviderAddr> {
        self.aliases.contains(old).then(|| ProviderAddr { alias: None, ..old.clone() })
    }

    fn change(&self, state: &Arc<State>) -> Result<StateChange, Conflict> {
        let mut editor = Editor::new(state);
        for (resource, name, value) in &self.attributes {
            editor.fill_attribute(resource, name, value);
        }
        if !self.aliases.is_empty() {
            editor.rebind(&Address::default(), |old| self.rebound(old));
        }
        editor.retype(&self.retypes)?;
        StateChange::edited(editor)
    }
}
