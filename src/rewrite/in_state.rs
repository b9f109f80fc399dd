//! `--in-state`: writes a job's moves into the states, in place of `moved` blocks.
//!
//! The moves that old blocks have pending are made too. The engine would not make them afterwards: it does not move a
//! whole resource or module onto one that has an object.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::change::StateChange;
use super::job::{Job, Stop};
use super::moves::holds_objects;
use crate::addr::{Address, ProviderAddr, Relocation};
use crate::config::{Format, Merged};
use crate::diagnostic::{Code, Diagnostic, count, first_lines};
use crate::edit::Edit;
use crate::model::{FolderId, Moves, Node, Project, RootId, Storage};
use crate::proof::{Case, StateEdit};
use crate::source::Span;
use crate::state::{Conflict, Editor, State};

/// Starts a comment which tells `check` that a block's objects have followed it in the states. `check/moved_from.rs` has
/// its forms.
pub const MOVED_FROM: &str = "# tfmigrate:moved-from";

/// `before` is the project as it was read.
pub fn write(job: &mut Job<'_>, before: &Project) -> Result<(), Stop> {
    let roots = roots(job, before);
    require_every_state(before, &roots)?;
    job.claim.trusts_states = true;
    job.claim.moves.extend(job.moves.clone());
    if has_a_remote_state(before, &roots) {
        note_origins(job)?;
    }
    let after = job.project();
    for &root in &roots {
        for state in &before.top(root).root().states {
            let mut moves = job.moves.clone();
            let is_about_it = |case: &&Case| case.state.as_ref().is_some_and(|own| Arc::ptr_eq(own, state));
            if let Some(case) = job.claim.cases.iter().find(is_about_it) {
                moves.extend(case.moves.iter().cloned());
            }
            let mover = Mover {
                after: after.top(root),
                old: Moves::of(before.top(root)),
                new: Moves::listed(before.top(root), &moves),
                state,
            };
            let edited = mover.edit().map_err(|conflict| blocker(before, state, &conflict))?;
            if let Some(edited) = edited {
                add_step(job, root, edited)?;
            }
        }
        if before.top(root).root().states.is_empty() {
            job.messages.push(no_state(before.top(root)));
        }
    }
    Ok(())
}

pub fn has_a_remote_state(project: &Project, roots: &BTreeSet<RootId>) -> bool {
    roots.iter().any(|&root| project.top(root).root().storage == Storage::Pulled)
}

/// `check` most often has no access to a backend. Only a comment then shows that the objects have gone along.
fn note_origins(job: &mut Job<'_>) -> Result<(), Stop> {
    let own = job.claim.cases.iter().flat_map(|case| &case.moves);
    let moves: BTreeSet<_> = job.moves.iter().chain(own).filter(|(_, it)| holds_objects(&it.from)).cloned().collect();
    let mut by_block: BTreeMap<(FolderId, Address), String> = BTreeMap::new();
    for (folder, relocation) in moves {
        *by_block.entry((folder, relocation.to.outermost())).or_default() +=
            &format!("{MOVED_FROM} . {}\n", relocation.from);
    }
    let project = job.project();
    job.edit(|draft, step| {
        for ((folder, to), comments) in &by_block {
            let module = &project.folder(*folder).module;
            let block = match (&to.resource, to.module.0.first()) {
                (Some(addr), _) => module.resource(addr),
                (None, call) => call.and_then(|(name, _)| Some(&module.call(name)?.block)),
            };
            if let Some(block) = block.map(Merged::base).filter(|block| block.file.format == Format::Hcl) {
                let keyword = Span::new(block.span.start(), block.span.start() + block.kind.len());
                draft.edit(step, &block.file, [Edit::replace(keyword, format!("{comments}{}", block.kind))]);
            }
        }
        Ok(())
    })
}

/// The roots whose states can hold an object that moves.
fn roots(job: &Job<'_>, project: &Project) -> BTreeSet<RootId> {
    let own = job.claim.cases.iter().flat_map(|case| &case.moves);
    let folders: BTreeSet<FolderId> = job.moves.iter().chain(own).map(|(folder, _)| *folder).collect();
    folders.into_iter().flat_map(|folder| project.instances(folder)).map(|node| node.root_id).collect()
}

/// An object that stays at its old address in a state would be destroyed.
pub fn require_every_state(project: &Project, roots: &BTreeSet<RootId>) -> Result<(), Stop> {
    let mut blockers = Vec::new();
    for top in roots.iter().map(|&root| project.top(root)).filter(|top| !top.root().has_read_every_state()) {
        let summary = format!("not every state of {} was read", project.show_folder(top.folder_id()));
        let blocker = Diagnostic::new(Code::UnreadState, summary)
            .in_file(&top.module().dir)
            .maybe_at(top.module().backend().map(|backend| backend.location()))
            .why("The moves go into the states, not into moved blocks. In a state that missed them, the objects would be destroyed.")
            .next(top.root().how_to_read());
        blockers.push(blocker);
    }
    Stop::if_any(blockers)
}

fn no_state(top: Node<'_>) -> Diagnostic {
    let summary = format!("{} has no state here, so no object was moved", top.project.show_folder(top.folder_id()));
    Diagnostic::new(Code::UnseenUsers, summary)
        .in_file(&top.module().dir)
        .why("No moved block records the change. Where this is deployed, the engine would destroy and create.")
        .next("If it is deployed, make this change where its state is, or name that with --state.")
}

pub fn blocker(project: &Project, state: &State, conflict: &Conflict) -> Diagnostic {
    let (code, next) = match conflict {
        Conflict::Taken(_) => (Code::NameTaken, "Choose another name, or first apply the changes that are pending."),
        _ => (Code::CannotMove, "Apply what is pending with the engine, then run this again."),
    };
    Diagnostic::new(code, format!("in {}, {conflict}", project.paths.show_state(state)))
        .in_file(state.origin.path())
        .why("The files and every state change together, so nothing was written.")
        .next(next)
}

fn add_step(job: &mut Job<'_>, root: RootId, Edited { change, claim, moves }: Edited) -> Result<(), Stop> {
    let name = job.project().paths.show_state(&change.state);
    let details = first_lines(moves.iter());
    job.begin(format!("Move {} in {name}", count(claim.moves.len(), "object")), details, None);
    job.claim.states.push(claim);
    job.edit(|draft, step| {
        draft.step_mut(step).root = root;
        draft.step_mut(step).state = Some(change);
        Ok(())
    })
}

/// Makes the moves in one state.
struct Mover<'a> {
    after: Node<'a>,
    /// The blocks that were in the files, and the job's moves.
    old: Moves<'a>,
    new: Moves<'a>,
    state: &'a Arc<State>,
}

struct Edited {
    change: StateChange,
    claim: StateEdit,
    moves: Vec<Relocation>,
}

impl Mover<'_> {
    /// `None` if no object moves.
    fn edit(&self) -> Result<Option<Edited>, Conflict> {
        let mut editor = Editor::new(self.state);
        let mut moves = Vec::new();
        let mut rebinds = Vec::new();
        for resource in &self.state.resources {
            let whole = Address::of_resource((*resource.module).clone(), resource.addr.clone(), None);
            if !self.old.concerns(&whole) && !self.new.concerns(&whole) {
                continue;
            }
            let of_resource = self.moves_of(&whole, editor.instances(&whole));
            if let Some(first) = of_resource.first() {
                let rebind = |it: &crate::state::Binding| (it.slot, Arc::new(self.provider(&first.to, &it.provider)));
                rebinds.extend(resource.bindings.iter().map(rebind));
            }
            moves.extend(of_resource);
        }
        if moves.is_empty() {
            return Ok(None);
        }
        // These find no object left to take. They rename what has none, and can still be depended on.
        let blocks = self.new.statements().iter().map(|it| it.absolute()).filter(Relocation::is_whole);
        editor.relocate(&moves.iter().cloned().chain(blocks).collect::<Vec<_>>())?;
        for resource in editor.arrivals() {
            editor.rebind(&resource, |old| Some(self.provider(&resource, old)));
        }
        let change = StateChange::edited(editor)?;
        let claim = StateEdit { state: Arc::clone(self.state), rebinds, moves: change.patch.moved.clone() };
        Ok(Some(Edited { change, claim, moves }))
    }

    /// One move if all of a resource's objects go together, else one for each that moves.
    fn moves_of(&self, whole: &Address, objects: Vec<Address>) -> Vec<Relocation> {
        let ends: BTreeMap<Address, Address> =
            objects.into_iter().map(|it| (it.clone(), self.destination(it))).collect();
        let Some(first) = ends.values().next() else { return Vec::new() };
        let together = Relocation { from: whole.clone(), to: Address { key: None, ..first.clone() } };
        if together.from != together.to && ends.iter().all(|(from, to)| together.apply(from).as_ref() == Some(to)) {
            return vec![together];
        }
        ends.into_iter().filter(|(from, to)| from != to).map(|(from, to)| Relocation { from, to }).collect()
    }

    fn destination(&self, object: Address) -> Address {
        // Format 3 has no key for the one instance of `count = 1`.
        let present = if self.state.format < 4 { object.clone() } else { self.old.follow(&object) };
        let end = self.new.landing(&present);
        let kind = |address: &Address| address.resource.as_ref().map(|resource| resource.kind.clone());
        // Only its provider can move an object to another type, so that is left to the engine.
        if end == present && kind(&end) != kind(&object) { object } else { end }
    }

    /// The address that the engine would write, in the form that `old` has.
    fn provider(&self, resource: &Address, old: &ProviderAddr) -> ProviderAddr {
        self.after.provider_for(resource, old).unwrap_or_else(|| {
            // It has no block, or its module was not read. A configuration in a module goes where that goes.
            let module = self.old.landing(&Address::of_module(old.module.instance()));
            ProviderAddr { module: self.new.landing(&module).module.path(), ..old.clone() }
        })
    }
}
