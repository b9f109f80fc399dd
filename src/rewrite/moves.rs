//! Records a job's moves as `moved` blocks, which must be right together with those that are there already.
//!
//! A new move continues the old ones, so most leave them alone. The exception is a move to a name that an old block
//! moves from: the engine rejects a block whose `from` is declared.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::draft::{Draft, StepId};
use super::expression::quoted_for;
use super::job::{Job, Stop};
use crate::addr::{Address, Mode, ModulePath, Relocation, Relocations};
use crate::config::history::Moved;
use crate::diagnostic::{Code, Diagnostic, count};
use crate::edit::Edit;
use crate::model::{FolderId, Moves, Node, Project};

/// `before` is the project as it was read.
pub fn record(job: &mut Job<'_>, before: &Project) -> Result<(), Stop> {
    let lacks_blocks = |(folder, relocation): &(FolderId, Relocation)| {
        holds_objects(&relocation.from) && !before.target_of(*folder).has_moved_blocks()
    };
    let mut own_moves = job.claim.cases.iter().flat_map(|case| &case.moves);
    let differs_by_state = own_moves.any(|(_, relocation)| holds_objects(&relocation.from));
    if job.in_state || differs_by_state || job.moves.iter().any(lacks_blocks) {
        follow_in_old_blocks(job)?;
        return super::in_state::write(job, before);
    }
    let mut by_folder: BTreeMap<FolderId, Vec<Relocation>> = BTreeMap::new();
    for (folder, relocation) in job.moves.clone() {
        if holds_objects(&relocation.from) {
            by_folder.entry(folder).or_default().push(relocation);
        } else {
            job.claim.moves.push((folder, relocation));
        }
    }
    let project = job.project();
    let mut drafts = Vec::new();
    for (folder, relocations) in by_folder {
        let Some(node) = project.first_use(folder) else { continue };
        job.enter(node);
        let mut blocks = MovedDraft::of(node);
        for relocation in &relocations {
            blocks.add(relocation)?;
        }
        job.claim.trusts_states |= blocks.trusts_states;
        job.claim.moves.extend(blocks.unwritten.iter().map(|relocation| (folder, relocation.clone())));
        let (title, details) = blocks.describe(relocations.len());
        job.begin(title, details, None);
        drafts.push((job.step_at(drafts.len()), blocks));
    }
    if drafts.is_empty() {
        return Ok(());
    }
    // One pass serves all folders, since each pass lays the whole project out anew.
    job.edit(|draft, first| {
        for (position, (step, blocks)) in drafts.into_iter().enumerate() {
            let id = if position == 0 { first } else { draft.step(step.clone()) };
            *draft.step_mut(id) = step;
            blocks.write(draft, id);
        }
        Ok(())
    })
}

/// For moves that go into the states, which then need no old block any more. One that leads to what moves follows it,
/// and one that starts from a name that comes back goes.
fn follow_in_old_blocks(job: &mut Job<'_>) -> Result<(), Stop> {
    let project = job.project();
    let mut by_folder: BTreeMap<FolderId, Vec<Relocation>> = BTreeMap::new();
    for (folder, relocation) in job.moves.clone() {
        by_folder.entry(folder).or_default().push(relocation);
    }
    for (folder, moves) in by_folder {
        let Some(node) = project.first_use(folder).filter(|it| !it.module().history.moved.is_empty()) else { continue };
        let mut blocks = MovedDraft::of(node);
        let destinations: FxHashSet<&Address> = moves.iter().map(|it| &it.to).collect();
        let around_destinations: FxHashSet<Address> = moves.iter().flat_map(|it| it.to.containers()).collect();
        let by_start = Relocations::new(&moves);
        for (moved, now) in &mut blocks.old {
            let Relocation { from, to } = &moved.relocation;
            let is_declared_again =
                around_destinations.contains(from) || from.containers().any(|it| destinations.contains(&it));
            let followed = by_start.apply(to).filter(|it| it.last_key().is_some() == to.last_key().is_some());
            *now = (!is_declared_again).then(|| Relocation { from: from.clone(), to: followed.unwrap_or(to.clone()) });
        }
        let changed = blocks.changed().count();
        if changed > 0 {
            job.begin(format!("Update {}", count(changed, "moved block")), blocks.describe(0).1, None);
            job.edit(|draft, step| {
                blocks.write(draft, step);
                Ok(())
            })?;
        }
    }
    Ok(())
}

/// The engine finds a module, even a local one, through a list that `init` writes.
pub fn run_init(call: &ModulePath) -> Diagnostic {
    Diagnostic::new(Code::RunInit, format!("{call} is a new call to the engine"))
        .why("The engine loads a module only for the calls that `init` has seen, even a local one.")
        .next("Run `init` before the next plan.")
}

/// A data source is read afresh at its new address, and needs no block.
pub fn holds_objects(address: &Address) -> bool {
    address.resource.as_ref().is_none_or(|resource| resource.mode == Mode::Managed)
}

/// Adds `moved` or `removed` blocks where the folder keeps them.
pub fn append(draft: &mut Draft<'_>, step: StepId, folder: FolderId, blocks: &[String]) {
    if blocks.is_empty() {
        return;
    }
    let text = blocks.join("\n\n");
    if let Some(name) = draft.project.settings.moved_file.clone() {
        return match draft.own_file(folder, crate::config::Format::Hcl, |entry| entry.name == name) {
            Some(file) => draft.append(step, file, &text),
            None if !draft.project.folder(folder).has(&name) => draft.append_to_new(step, folder, &name, &text),
            None => draft.append_to(step, folder, "moved", &text),
        };
    }
    match draft.keeper_of(folder, "moved", "moved") {
        Some(file) => draft.append(step, file, &text),
        None => draft.append_to(step, folder, "moved", &text),
    }
}

/// Adds `removed` blocks beside most of their kind, or else where the folder keeps its moves.
pub fn append_removed(draft: &mut Draft<'_>, step: StepId, folder: FolderId, blocks: &[String]) {
    match draft.keeper_of(folder, "removed", "removed") {
        Some(file) => draft.append(step, file, &blocks.join("\n\n")),
        None if draft.project.settings.moved_file.is_some() || draft.keeper_of(folder, "moved", "moved").is_some() => {
            append(draft, step, folder, blocks);
        }
        None => draft.append_to(step, folder, "removed", &blocks.join("\n\n")),
    }
}

/// One folder's blocks, as they are to be.
struct MovedDraft<'p> {
    node: Node<'p>,
    routes: OnceCell<Moves<'p>>,
    /// Each block that is there, with what it is to say. `None` deletes it.
    old: Vec<(&'p Moved, Option<Relocation>)>,
    /// Without keys: every `from` that an old block has had, and the modules around it.
    starts: FxHashSet<Address>,
    /// Without keys: each end that an old block has had, and the modules around it, with the positions of those blocks.
    mentions: FxHashMap<Address, BTreeSet<usize>>,
    /// What holds an object in a state that was read, in any instance of the module. Made on first use.
    occupied: OnceCell<FxHashSet<Address>>,
    new: Vec<Relocation>,
    /// The moves that need no block, since no state has the address that they start from.
    unwritten: Vec<Relocation>,
    trusts_states: bool,
}

impl<'p> MovedDraft<'p> {
    fn of(node: Node<'p>) -> Self {
        let old = node.module().history.moved.iter().map(|moved| (moved, Some(moved.relocation.clone()))).collect();
        let starts = node.module().history.moved.iter().flat_map(|moved| around(&moved.relocation.from)).collect();
        let (routes, mentions, occupied, new, unwritten) = Default::default();
        let mut blocks = Self { node, routes, old, starts, mentions, occupied, new, unwritten, trusts_states: false };
        for position in 0..blocks.old.len() {
            blocks.note_ends(position);
        }
        blocks
    }

    fn note_ends(&mut self, position: usize) {
        for end in self.old[position].1.iter().flat_map(|now| [&now.from, &now.to]).flat_map(around) {
            self.mentions.entry(end).or_default().insert(position);
        }
    }

    /// The positions of the old blocks that may have an end at or inside `address`.
    fn mentioning(&self, address: &Address) -> Vec<usize> {
        self.mentions.get(&address.without_keys()).into_iter().flatten().copied().collect()
    }

    fn add(&mut self, relocation: &Relocation) -> Result<(), Stop> {
        self.check_removed(&relocation.to)?;
        let relocation = &Relocation { from: relocation.from.clone(), to: self.first_name(&relocation.to) };
        if !self.starts.contains(&relocation.to.without_keys()) {
            self.new.push(relocation.clone());
            return Ok(());
        }
        let leaves_it = |old: &Relocation| old.from == relocation.to && old.is_whole() == relocation.is_whole();
        let found = self.mentioning(&relocation.to).into_iter().find_map(|position| {
            let now = self.old[position].1.as_ref()?;
            leaves_it(now).then(|| (position, now.clone()))
        });
        let Some((position, departure)) = found else {
            self.follow_back(relocation, |old| relocation.to.contains(&old.from));
            self.new.push(relocation.clone());
            return Ok(());
        };
        let module = self.node.instance();
        let routes = self.routes.get_or_init(|| Moves::of(self.node.top()));
        if routes.landing(&relocation.to.inside(&module)) == relocation.from.inside(&module) {
            self.move_back(position, &departure, relocation);
            return Ok(());
        }
        self.reuse_name(position, &departure, relocation)
    }

    /// Only one block may lead to an address. So a move into a module ends where that module's own moves to `to` start.
    fn first_name(&self, to: &Address) -> Address {
        let child = to.module.0.iter().try_fold(self.node, |node, (name, _)| node.call(name)?.1);
        let Some(child) = child.filter(|_| !to.module.0.is_empty() && to.resource.is_some()) else { return to.clone() };
        let blocks = &child.module().history.moved;
        let mut name = to.below(to.module.0.len());
        for _ in 0..blocks.len() {
            let Some(earlier) = blocks.iter().find(|it| it.relocation.to == name) else { break };
            name = earlier.relocation.from.clone();
        }
        name.inside(&to.module)
    }

    /// With `a -> b` in the files, `b` moves to `a`.
    fn move_back(&mut self, position: usize, departure: &Relocation, relocation: &Relocation) {
        self.old[position].1 = None;
        let is_direct = departure.to == relocation.from;
        if is_direct && self.states_lack(&relocation.from) {
            self.follow_back(relocation, |_| true);
            self.unwritten.push(relocation.clone());
            self.trusts_states = true;
            return;
        }
        self.follow_back(relocation, |old| relocation.from.contains(&old.from) || relocation.to.contains(&old.from));
        self.skip(departure);
        self.old[position].1 = Some(relocation.clone());
        self.note_ends(position);
        self.starts.extend(around(&relocation.from));
    }

    /// With `a -> b` in the files, something else moves to `a`. That needs the old block to have done its work.
    fn reuse_name(&mut self, position: usize, departure: &Relocation, relocation: &Relocation) -> Result<(), Stop> {
        let has_state = self.users().any(|node| !node.root().states.is_empty());
        if !has_state || !self.states_lack(&departure.from) {
            let summary = format!("{} is the old name of {}", departure.from, departure.to);
            let blocker = Diagnostic::new(Code::NameTaken, summary)
                .at(self.old[position].0.block.location())
                .why("A state may still have that object under this name, and then one of the two would be destroyed.")
                .next("Choose another name, or apply this move everywhere and delete its block.");
            return Err(blocker.into());
        }
        self.old[position].1 = None;
        self.skip(departure);
        self.new.push(relocation.clone());
        self.trusts_states = true;
        Ok(())
    }

    /// Has the blocks that lead to the start of `gone` lead to its end.
    fn skip(&mut self, gone: &Relocation) {
        for position in self.mentioning(&gone.from) {
            let Some(old) = &mut self.old[position].1 else { continue };
            if old.to == gone.from && old.is_whole() == gone.is_whole() {
                old.to = gone.to.clone();
                self.note_ends(position);
            }
        }
    }

    /// Gives the blocks that `is_concerned` picks the name that `relocation` brings back: `b[0] -> b["x"]` becomes
    /// `a[0] -> a["x"]`.
    fn follow_back(&mut self, relocation: &Relocation, is_concerned: impl Fn(&Relocation) -> bool) {
        for position in self.mentioning(&relocation.from) {
            let Some(old) = self.old[position].1.as_mut().filter(|old| is_concerned(old)) else { continue };
            for end in [&mut old.from, &mut old.to] {
                if let Some(renamed) = relocation.apply(end) {
                    *end = renamed;
                    self.starts.extend(around(end));
                }
            }
            self.note_ends(position);
        }
    }

    fn check_removed(&self, to: &Address) -> Result<(), Stop> {
        let Some(removed) = self.node.module().history.removal_of(to) else { return Ok(()) };
        let blocker = Diagnostic::new(Code::NameTaken, format!("a removed block names {}", removed.from))
            .at(removed.block.location())
            .why("The engine rejects a removed block for something that is declared.")
            .next("Choose another name, or apply the removal everywhere and delete its block.");
        Err(blocker.into())
    }

    fn users(&self) -> impl Iterator<Item = Node<'p>> {
        let project: &'p Project = self.node.project;
        project.instances(self.node.folder_id())
    }

    /// Whether every state was read, and none has an object at or inside `address`.
    fn states_lack(&self, address: &Address) -> bool {
        self.users().all(|node| node.root().has_read_every_state())
            && !self.occupied.get_or_init(|| self.users().flat_map(occupied).collect()).contains(address)
    }

    fn changed(&self) -> impl Iterator<Item = &(&'p Moved, Option<Relocation>)> {
        self.old.iter().filter(|(moved, now)| now.as_ref() != Some(&moved.relocation))
    }

    fn describe(&self, moves: usize) -> (String, Vec<String>) {
        let mut details: Vec<String> = self.new.iter().map(Relocation::to_string).collect();
        for (moved, now) in self.changed() {
            details.push(match now {
                Some(now) => format!("{now}, in place of {}", moved.relocation),
                None => format!("{} goes, since no state needs it", moved.relocation),
            });
        }
        let verb = if self.unwritten.len() == moves { "Take back" } else { "Record" };
        (format!("{verb} {}", count(moves, "move")), details)
    }

    fn write(&self, draft: &mut Draft<'_>, step: StepId) {
        for (moved, now) in self.changed() {
            let (block, file) = (&moved.block, &moved.block.file);
            let Some(now) = now else {
                draft.remove_block(step, file, block.span);
                continue;
            };
            for (argument, address) in [("from", &now.from), ("to", &now.to)] {
                let written = block.body.value(argument);
                let edit = written.map(|it| Edit::replace(it.span, quoted_for(file.format, &address.to_string())));
                draft.edit(step, file, edit);
            }
        }
        let blocks: Vec<String> = self.new.iter().map(Relocation::block).collect();
        append(draft, step, self.node.folder_id(), &blocks);
    }
}

fn around(address: &Address) -> impl Iterator<Item = Address> {
    address.enclosing().map(|enclosing| enclosing.without_keys())
}

/// Each address, as `node` writes it, at or inside which a state that was read has an object.
fn occupied(node: Node<'_>) -> Vec<Address> {
    let path = node.path();
    let mut found = Vec::new();
    for (state, resource) in node.root().resources() {
        if resource.addr.mode == Mode::Managed && path.contains(&resource.module.path()) {
            for object in state.addresses_of(resource) {
                found.extend(object.below(path.0.len()).containers());
            }
        }
    }
    found
}
