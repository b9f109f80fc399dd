//! `forget`: stops managing objects, which keep running.

use std::collections::{BTreeMap, BTreeSet};

use super::operation::{Operation, Reach};
use super::{carry, lookup, mv};
use crate::addr::{Address, Mode, Relocation};
use crate::diagnostic::{Code, Diagnostic, count, list};
use crate::model::locator::Locator;
use crate::model::{Declarations, FolderId, Moves, Node, Project, Role, Symbol, Use, references};
use crate::rewrite::change::StateChange;
use crate::rewrite::names::{Taken, joined};
use crate::rewrite::{Draft, Job, Migration, Stop, in_state, moves, unused};
use crate::state::Editor;

#[derive(Clone, Debug)]
pub struct Request {
    /// As they were typed, since they can hold a `*`.
    pub blocks: Vec<String>,
}

/// A block or one of its instances, as the folder that declares it names it.
type Subject = (FolderId, Locator);

impl Operation for Request {
    fn migration(&self) -> Migration {
        Migration::Forget
    }

    fn addresses(&self) -> &[String] {
        &self.blocks
    }

    fn reach(&self) -> Reach {
        Reach::of_addresses(&self.blocks)
    }

    fn run(&self, job: &mut Job<'_>) -> Result<(), Stop> {
        let project = job.project();
        let subjects = subjects(lookup::start(&project, job.folder)?, &self.blocks)?;
        let edits_states =
            job.in_state || subjects.iter().any(|(folder, _)| !project.target_of(*folder).has_removed_blocks());
        let whole = subjects.iter().filter(|(_, it)| it.key.is_none());
        let blocks: Declarations = whole.map(|(folder, it)| (*folder, it.symbol.clone())).collect();
        let candidates = job.edit(|draft, _| {
            let candidates = what_they_read(draft, &subjects);
            let going = &blocks | &project.unused(&candidates, &blocks);
            let mut blockers: Vec<_> = subjects.iter().flat_map(|it| obstacles(draft, it, edits_states)).collect();
            blockers.extend(readers(&project, &subjects, &going));
            Stop::if_any(blockers)?;
            Ok(candidates)
        })?;

        let (folder, first) = subjects.first().ok_or_else(|| Stop::Usage("name something to forget".into()))?;
        let title = format!("Forget {}, and leave the objects running", list(subjects.iter().map(|(_, it)| it)));
        job.begin(title, Vec::new(), first.symbol.location_in(&project.folder(*folder).module));
        for (folder, instance) in subjects.iter().filter(|(_, it)| it.key.is_some()) {
            job.edit(|draft, step| {
                // Two blocks can take their keys from one list.
                if let Ok(key) = mv::key::find(lookup::start(draft.project, *folder)?, instance) {
                    mv::key::remove(draft, step, key);
                }
                Ok(())
            })?;
        }
        let unused = job.project().unused(&candidates, &blocks);
        for (_, symbol) in &unused {
            job.add_detail(format!("{symbol} goes, since nothing else reads it"));
        }
        let mut gone: Vec<(FolderId, Address)> =
            subjects.iter().filter_map(|(folder, it)| Some((*folder, it.address()?))).collect();
        gone.extend(unused.iter().filter_map(|(folder, symbol)| Some((*folder, symbol.address()?))));
        for (folder, address) in &gone {
            job.claim
                .forgotten
                .extend(project.instances(*folder).map(|node| (node.root_id, node.path(), address.clone())));
        }
        let claim = job.claim.clone();
        job.edit(|draft, step| {
            unused::remove_all(draft, step, &(&blocks | &unused));
            let roots: BTreeSet<_> = claim.forgotten.iter().map(|(root, ..)| *root).collect();
            let mut seen = BTreeSet::new();
            for top in roots.into_iter().map(|root| draft.project.top(root)) {
                // An import inside a call that is forgotten stays, with the rest of that module.
                let edited = top.all().filter(|node| !claim.removes_module(top.root_id, &node.path()));
                for (import, to) in edited.flat_map(Node::own_imports) {
                    let block = &import.block;
                    if claim.forgets(top.root_id, &to) && seen.insert((&block.file.source.path, block.span)) {
                        draft.remove_block(step, &block.file, block.span);
                    }
                }
            }
            Ok(())
        })?;

        if edits_states {
            return take_out_of_states(job, &project, &gone);
        }
        let mut holders: BTreeMap<FolderId, Vec<&Locator>> = BTreeMap::new();
        for (folder, subject) in &subjects {
            if subject.address().is_some_and(|it| moves::holds_objects(&it)) {
                holders.entry(*folder).or_default().push(subject);
            }
        }
        for (folder, subjects) in holders {
            write_removed(job, folder, &subjects)?;
        }
        job.messages.extend(stays_until_applied(&gone));
        Ok(())
    }
}

fn subjects(start: Node<'_>, patterns: &[String]) -> Result<BTreeSet<Subject>, Stop> {
    let mut subjects = BTreeSet::new();
    for pattern in patterns {
        for locator in mv::matching(start, pattern)? {
            if locator.address().is_none() || locator.module.0.iter().any(|(_, key)| key.is_some()) {
                let kinds = "a resource, a module call or one key of their for_each, in all instances of its module";
                return Err(Stop::Usage(format!("{locator} cannot be forgotten: only {kinds} can")));
            }
            let node = lookup::declaring(start, &locator)?;
            for inside in node.lineage().take(locator.module.0.len()) {
                carry::check_sole_caller(inside)?;
            }
            if locator.key.is_some() {
                mv::key::find(node, &locator)?;
            }
            subjects.insert((node.folder_id(), Locator { module: Default::default(), ..locator }));
        }
    }
    let all = subjects.clone();
    subjects.retain(|(folder, it)| it.key.is_none() || !all.contains(&(*folder, Locator { key: None, ..it.clone() })));
    Ok(subjects)
}

/// What could go with the subjects. The source of a forgotten call stays as it is.
fn what_they_read(draft: &Draft<'_>, subjects: &BTreeSet<Subject>) -> Declarations {
    let project = draft.project;
    let start: Declarations = subjects.iter().map(|(folder, it)| (*folder, it.symbol.clone())).collect();
    let called = project.below(subjects.iter().filter_map(|subject| Some(called_by(project, subject)?.folder_id())));
    let may_go = |folder: FolderId, symbol: &Symbol| match symbol {
        Symbol::Resource(addr) => {
            addr.mode != Mode::Managed
                && draft.restrictions.is_open(folder)
                && unused::can_remove(draft, folder, symbol)
        }
        _ => !called.contains(&folder) && unused::is_private(draft, folder, symbol),
    };
    &project.behind(start.clone(), may_go) - &start
}

fn called_by<'p>(project: &'p Project, (folder, subject): &Subject) -> Option<Node<'p>> {
    let Symbol::Call(name) = &subject.symbol else { return None };
    project.first_use(*folder)?.call(name)?.1
}

/// A blocker for each reference to a subject from a block that stays.
fn readers(project: &Project, subjects: &BTreeSet<Subject>, going: &Declarations) -> Vec<Diagnostic> {
    let mut by_folder: BTreeMap<FolderId, BTreeMap<&Symbol, Vec<&Locator>>> = BTreeMap::new();
    for (folder, locator) in subjects {
        by_folder.entry(*folder).or_default().entry(&locator.symbol).or_default().push(locator);
    }
    let mut blockers = Vec::new();
    for (folder, locators) in by_folder {
        let mut uses = references::with_tests(project, folder);
        uses.retain(|found| found.owner().is_none_or(|owner| !going.contains(&(folder, owner))));
        for found in &uses {
            for locator in locators.get(&found.symbol).into_iter().flatten().filter(|it| reads(found, it, subjects)) {
                let blocker = Diagnostic::new(Code::StillRead, format!("{locator} is still read"))
                    .at(found.location())
                    .why("Once it is forgotten, the engine has no value for it.")
                    .next("Put a literal or a data source here, or forget this block too. Then run this again.");
                blockers.push(blocker);
            }
        }
    }
    blockers
}

fn obstacles(draft: &Draft<'_>, subject: &Subject, edits_states: bool) -> Vec<Diagnostic> {
    let (project, (folder, locator)) = (draft.project, subject);
    let mut blockers = Vec::new();
    if locator.key.is_none() && !unused::can_remove(draft, *folder, &locator.symbol) {
        let blocker = Diagnostic::new(Code::CannotMove, format!("the block of {locator} cannot be deleted"))
            .maybe_at(locator.symbol.location_in(&project.folder(*folder).module))
            .why("It has an override, or its file is generated, linked into other folders or ignored by git.")
            .next("Write it once, in an ordinary file of this folder, then run this again.");
        blockers.push(blocker);
    }
    let inside = called_by(project, subject).filter(|_| !edits_states && locator.key.is_none());
    for node in inside.into_iter().flat_map(Node::subtree) {
        if let Some(provider) = node.module().providers.iter().find(|provider| node.owns(provider)) {
            let blocker =
                Diagnostic::new(Code::CannotMove, format!("{} configures {} itself", node.path(), provider.reference))
                    .at(provider.block.location())
                    .why("The engine needs an object's provider configuration even to forget it.")
                    .next("Lift the provider first, with `tfmigrate apply`, or add --in-state.");
            blockers.push(blocker);
        }
    }
    blockers
}

/// Whether `found`, which names the block of `subject`, would miss it.
fn reads(found: &Use<'_>, subject: &Locator, all: &BTreeSet<Subject>) -> bool {
    if found.role == Role::Past || (found.role == Role::Target && found.block.kind == "import") {
        return false;
    }
    let Some(key) = &subject.key else { return true };
    match found.rest.first().and_then(|step| step.name()) {
        Some(selected) => key.as_name() == Some(selected),
        None if found.role == Role::Dependency => false,
        // A block that has the same keys, and loses this one too, reads only the instance of its own key.
        None => {
            let by_own_key =
                found.rest.first().and_then(|step| step.key()?.as_reference()).is_some_and(|(root, _)| root == "each");
            let loses_key =
                all.iter().any(|(_, it)| it.key == subject.key && Some(&it.symbol) == found.owner().as_ref());
            !(loses_key && (by_own_key || found.argument == "for_each"))
        }
    }
}

/// A `removed` block takes no key, so an instance first moves to a spare name.
fn write_removed(job: &mut Job<'_>, folder: FolderId, subjects: &[&Locator]) -> Result<(), Stop> {
    job.edit(|draft, step| {
        let mut taken = Taken::with_history(&draft.project.folder(folder).module);
        let mut blocks = Vec::new();
        for subject in subjects {
            let Some(mut from) = subject.address() else { continue };
            if let Some(key) = subject.key.as_ref().and_then(|key| key.as_name()) {
                let wish = joined(&[subject.symbol.name(), key]);
                let spare = taken.claim(&subject.symbol, &[wish]).address().unwrap_or_default();
                blocks.push(Relocation { from, to: spare.clone() }.block());
                from = spare;
            }
            blocks.push(format!("removed {{\nfrom = {from}\n\nlifecycle {{\ndestroy = false\n}}\n}}"));
        }
        moves::append_removed(draft, step, folder, &blocks);
        Ok(())
    })
}

/// Takes the objects that the job's claim forgets out of every state. `before` is the project with their blocks.
fn take_out_of_states(job: &mut Job<'_>, before: &Project, gone: &[(FolderId, Address)]) -> Result<(), Stop> {
    let roots = gone.iter().flat_map(|(folder, _)| before.instances(*folder)).map(|node| node.root_id).collect();
    in_state::require_every_state(before, &roots)?;
    job.claim.trusts_states = true;
    if in_state::has_a_remote_state(before, &roots) {
        leave_comments(job, gone)?;
    }
    for top in roots.into_iter().map(|root| before.top(root)) {
        let pending = Moves::of(top);
        for state in &top.root().states {
            let mut editor = Editor::new(state);
            let mut objects = editor.instances(&Address::default());
            objects.retain(|object| job.claim.forgets(top.root_id, &pending.follow(object)));
            if objects.is_empty() {
                continue;
            }
            for object in &objects {
                editor.forget(object);
            }
            let change = StateChange::edited(editor).map_err(|conflict| {
                Stop::Usage(format!("cannot edit {}: {conflict}", before.paths.show_state(state)))
            })?;
            let title = format!("Take {} out of {}", count(objects.len(), "object"), before.paths.show_state(state));
            job.begin(title, objects.iter().map(Address::to_string).collect(), None);
            job.edit(|draft, step| {
                draft.step_mut(step).root = top.root_id;
                draft.step_mut(step).state = Some(change);
                Ok(())
            })?;
        }
    }
    Ok(())
}

/// `check` most often has no access to a backend. Only a comment then shows it that the objects are not destroyed.
fn leave_comments(job: &mut Job<'_>, gone: &[(FolderId, Address)]) -> Result<(), Stop> {
    let mut by_folder: BTreeMap<FolderId, String> = BTreeMap::new();
    for (folder, address) in gone.iter().filter(|(_, address)| moves::holds_objects(address)) {
        let heading =
            || "# These were taken out of the state, and keep running. Delete this note once it is merged.".into();
        *by_folder.entry(*folder).or_insert_with(heading) += &format!("\n{} . {address}", in_state::MOVED_FROM);
    }
    job.edit(|draft, step| {
        for (folder, comments) in by_folder {
            moves::append_removed(draft, step, folder, &[comments]);
        }
        Ok(())
    })
}

fn stays_until_applied(gone: &[(FolderId, Address)]) -> Option<Diagnostic> {
    let blocks = gone.iter().filter(|(_, address)| moves::holds_objects(address)).count();
    let note = Diagnostic::new(
        Code::Kept,
        format!("the state has the objects of {} until the next apply", count(blocks, "block")),
    )
    .why("The engine then forgets them, and destroys nothing.")
    .next("Once every deployment is applied, `tfmigrate prune` deletes the removed blocks.");
    (blocks > 0).then_some(note)
}
