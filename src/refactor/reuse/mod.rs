//! Replaces blocks with the like ones of a module that exists, through a call of it.
//!
//! `blocks` pairs them, and `solver` works out the arguments, with `template` and `inverse` for what the module builds
//! from its variables. What is left is a `difference`. That blocks, or else `generalize` makes a variable of it.

mod blocks;
mod difference;
mod generalize;
mod in_order;
mod inverse;
mod side;
mod solver;
mod template;
mod word;

use std::collections::BTreeSet;

use self::solver::{Solver, Subject};
use super::carry::{Adjustments, Boundary, Crossing, MovedBlocks};
use super::lookup;
use super::mv::rename::Names;
use crate::addr::{InstanceKey, Mode, ModuleInstance, Name, Relocation};
use crate::diagnostic::Diagnostic;
use crate::model::{Declarations, FolderId, Project, Role, Symbol};
use crate::rewrite::draft::{Draft, StepId, hcl};
use crate::rewrite::{Job, Shortcut, Shortcuts, Stop, unused};
use crate::syntax;

/// A new variable can uncover another difference, and a block gains one argument in a round.
const MAX_ROUNDS: usize = 32;

pub struct Reuse<'a> {
    pub parent: FolderId,
    /// It is in the files already.
    pub call: &'a str,
    pub blocks: BTreeSet<Symbol>,
    /// Those of the blocks whose place in the module is known.
    pub pairs: Names,
    /// For a call that had instances before: the variables that it had. They keep their values, and the module's other
    /// blocks keep their instances. `None` for a new call.
    pub settled: Option<&'a BTreeSet<Name>>,
    /// The callers whose blocks the module was made of. With any, what differs becomes a variable.
    pub earlier: &'a [FolderId],
}

impl Reuse<'_> {
    pub fn run(&self, job: &mut Job<'_>) -> Result<(), Stop> {
        let shortcuts = job.shortcuts;
        for _ in (0..MAX_ROUNDS).take_while(|_| !self.earlier.is_empty()) {
            let has_changed = job.edit(|draft, step| {
                let subject = self.subject(draft.project)?;
                let differences = self.solve(&subject).differences;
                Ok(generalize::generalize(draft, step, subject.child, self.earlier, &differences, shortcuts))
            })?;
            if !has_changed {
                break;
            }
        }
        let before = job.project();
        let subject = self.subject(&before)?;
        let solver = self.solve(&subject);
        let arguments = self.arguments(&solver)?;
        for (ours, theirs) in solver.pairs.iter().filter(|(ours, theirs)| ours != theirs && self.pairs.is_empty()) {
            job.add_detail(format!("{ours} is the module's {theirs}"));
        }
        let adjustments = job.edit(|draft, step| {
            let subject = self.subject(draft.project)?;
            replace_blocks(draft, step, &subject, &solver, shortcuts)
        })?;
        job.edit(|draft, step| {
            draft.add_arguments(step, self.subject(draft.project)?.call, &arguments);
            Ok(())
        })?;
        adjustments.make(job)?;

        let after = job.project();
        let Subject { parent, child, .. } = self.subject(&after)?;
        let real = solver.differences.iter().map(|it| &**it).filter(|it| !it.is_only_in_writing(parent, child));
        job.explanations.extend(difference::blockers(&solver, real));
        job.moves.extend(moves(&solver).into_iter().map(|relocation| (self.parent, relocation)));
        let mut candidates = unused::read_locals(&before, self.parent);
        if !self.earlier.is_empty() {
            candidates.extend(unused::read_around(&before, self.parent, child.folder_id()));
        }
        unused::remove_among(job, candidates)
    }

    fn subject<'p>(&self, project: &'p Project) -> Result<Subject<'p>, Stop> {
        let parent = lookup::start(project, self.parent)?;
        let Some((call, Some(child))) = parent.call(self.call) else {
            return Err(lookup::missing(parent, &format!("module.{}", self.call)));
        };
        let is_data = |symbol: &Symbol| matches!(symbol, Symbol::Resource(addr) if addr.mode != Mode::Managed);
        let read =
            project.index(self.parent).behind(self.blocks.clone(), |it| is_data(it) || matches!(it, Symbol::Local(_)));
        let of_parent = |symbols: &BTreeSet<Symbol>| -> Declarations {
            symbols.iter().map(|it| (self.parent, it.clone())).collect()
        };
        let only_theirs = project.unused(&of_parent(&(&read - &self.blocks)), &of_parent(&self.blocks));
        let data = only_theirs.into_iter().map(|(_, symbol)| symbol).filter(is_data).collect();
        Ok(Subject { parent, call, child, blocks: self.blocks.clone(), data, guesses: Default::default() })
    }

    fn solve<'s, 'p>(&self, subject: &'s Subject<'p>) -> Solver<'s, 'p> {
        let mut solver = Solver::new(subject);
        solver.pairs.clone_from(&self.pairs);
        for name in self.settled.into_iter().flatten() {
            if let Some(value) = subject.call.input(name).or_else(|| subject.child.module().variable(name)?.default()) {
                solver.set(vec![name.clone()], value.into());
            }
        }
        solver.pair_blocks();
        solver.read_pairs(false);
        if self.settled.is_none() {
            solver.switch_off_the_rest();
        }
        solver
    }

    /// In the order of the module's variables. One that would get its default is left out.
    fn arguments(&self, solver: &Solver<'_, '_>) -> Result<Vec<(String, String)>, Stop> {
        let Subject { call, child, .. } = solver.subject;
        let mut variables: Vec<_> =
            child.module().variables.iter().filter(|(name, _)| call.input(name).is_none()).collect();
        variables.sort_by_key(|(_, block)| (&block.base().file.source.path, block.base().span));
        let mut arguments = Vec::new();
        let mut unset = Vec::new();
        for (name, block) in variables {
            let path = std::slice::from_ref(name);
            match solver.value_at(path) {
                _ if solver.values.get(path).is_some_and(|value| solver.is_default(path, value)) => {}
                Some(value) => arguments.push((name.to_string(), hcl::argument(&value.text, child.target()))),
                None if block.value("default").is_some() => {}
                None => unset.push(needs_a_value(name).at(block.location())),
            }
        }
        if unset.is_empty() && self.blocks.iter().all(|block| solver.pairs.contains_key(block)) {
            return Ok(arguments);
        }
        let differences = difference::blockers(solver, solver.differences.iter().map(|it| &**it));
        Err(Stop::Blocked(if differences.is_empty() { unset } else { differences }))
    }
}

fn needs_a_value(variable: &str) -> Diagnostic {
    difference::blocker(format!("nothing in these blocks says what var.{variable} is"))
        .why("The module requires it.")
        .next("Give the variable a default, then run this again.")
}

/// Takes the blocks out, and has what read them read the module's outputs.
fn replace_blocks<'p>(
    draft: &mut Draft<'p>,
    step: StepId,
    subject: &Subject<'p>,
    solver: &Solver<'_, '_>,
    shortcuts: &Shortcuts,
) -> Result<Adjustments, Stop> {
    let Subject { parent, call, child, .. } = *subject;
    let mut moving = MovedBlocks::new(parent, solver.pairs.clone());
    moving.check_movable()?;
    let own_call = Symbol::Call(call.name.clone());
    let going = unread_locals(&moving);
    let mut boundary = Boundary::new(parent, call, child, &BTreeSet::new(), shortcuts);
    let mut adjustments = Adjustments::default();
    let mut uses = moving.uses.clone();
    uses.retain(|found| found.role != Role::Target && found.owner().is_none_or(|owner| !going.contains(&owner)));
    uses.sort_by_key(|found| found.role == Role::Dependency);
    for found in &uses {
        match solver.pairs.get(&found.symbol) {
            Some(theirs) if !moving.carries(found) => {
                let mut crossing = Crossing::of(found, parent.module(), theirs, shortcuts);
                // Another caller may have fewer instances.
                let is_counted = found.symbol.block_in(parent.module()).is_some_and(|it| it.value("count").is_some());
                let picks_one =
                    matches!(found.rest, [index, attribute, ..] if index.key().is_some() && attribute.name().is_some());
                if is_counted
                    && picks_one
                    && !boundary.gives_out(&crossing)
                    && shortcuts.allow(Shortcut::Splat(found.symbol.clone()))
                {
                    crossing = Crossing::of_every_instance(found, theirs);
                } else if solver.has_switch(&found.symbol, theirs) {
                    crossing = crossing.of_optional_block();
                }
                for edit in crossing.edits(found, &boundary.hand_out(&crossing)) {
                    moving.edit(found.file, edit);
                }
            }
            None if moving.carries(found) && found.role == Role::Dependency && found.symbol != own_call => {
                adjustments.wait(parent.folder_id(), own_call.clone(), &[found.symbol.to_string()]);
            }
            _ => {}
        }
    }
    if let Some(output) = boundary.new_outputs().next().filter(|_| child.is_downloaded()) {
        let blocker = difference::blocker(format!("the module has no output for {output}"))
            .at(call.block.location())
            .why("It is downloaded, so it cannot gain one.")
            .next("Have the blocks that stay read what it does give out, then run this again.");
        return Err(blocker.into());
    }
    for (ours, theirs) in &solver.pairs {
        let uses = |symbol: &Symbol, module| Some(symbol.block_in(module)?.summary()?.uses());
        if let Some((value, slot)) = uses(ours, parent.module()).zip(uses(theirs, child.module()))
            && !(value.is_default() && slot.is_default())
            && call.passes(&slot).is_none()
        {
            adjustments.passed.push((parent.folder_id(), own_call.clone(), slot, value));
        }
    }
    keep_comments(draft, step, solver);
    boundary.write(draft, step)?;
    moving.leave(draft, step);
    Ok(adjustments)
}

/// The locals that read the blocks and that only they read. These go too, and need no output.
fn unread_locals(moving: &MovedBlocks<'_>) -> BTreeSet<Symbol> {
    let (project, folder) = (moving.node.project, moving.node.folder_id());
    let gone: Declarations = moving.names.keys().map(|symbol| (folder, symbol.clone())).collect();
    let mut locals = project.behind(gone.clone(), |_, symbol| matches!(symbol, Symbol::Local(_)));
    locals.retain(|(_, symbol)| project.index(folder).reads(symbol).any(|read| moving.names.contains_key(read)));
    project.unused(&(&locals - &gone), &gone).into_iter().map(|(_, symbol)| symbol).collect()
}

/// The comments above and inside the blocks go above the call, unless the module has them too.
fn keep_comments(draft: &mut Draft<'_>, step: StepId, solver: &Solver<'_, '_>) {
    let blocks = solver.pairs.keys().filter_map(|ours| Some(ours.block_in(solver.caller())?.base()));
    let mut comments: Vec<String> = blocks
        .flat_map(|block| {
            syntax::comments_in(&block.file.source, syntax::with_comments(&block.file.source, block.span))
        })
        .collect();
    comments.retain(|comment| !solver.module().files().any(|file| file.mentions(comment.trim_end())));
    draft.add_comments(step, solver.subject.call.block.base(), &comments);
}

fn moves(solver: &Solver<'_, '_>) -> Vec<Relocation> {
    let inside = ModuleInstance::default().child(&solver.subject.call.name, None);
    let relocation = |(ours, theirs): (&Symbol, &Symbol)| {
        let key = solver.has_switch(ours, theirs).then_some(InstanceKey::Index(0));
        Some(Relocation { from: ours.address()?, to: theirs.address()?.with_last_key(key).inside(&inside) })
    };
    solver.pairs.iter().filter_map(relocation).collect()
}
