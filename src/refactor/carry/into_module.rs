//! Into a module, through its call.

use std::collections::{BTreeMap, BTreeSet};

use super::adjust::Adjustments;
use super::boundary::Boundary;
use super::crossing::Crossing;
use super::moved_blocks::MovedBlocks;
use super::providers::{self, Sides};
use super::{called, conversion, inline_locals};
use crate::addr::Name;
use crate::config::Call;
use crate::edit::Edit;
use crate::model::{FolderId, Role, Symbol, Use};
use crate::refactor::lookup;
use crate::refactor::mv::rename::Names;
use crate::rewrite::draft::{Draft, StepId};
use crate::rewrite::names::Taken;
use crate::rewrite::{Job, Shortcut, Shortcuts, Stop, expression, unused};

/// Where what moves goes.
pub struct Arrival<'a> {
    pub parent: FolderId,
    pub call: &'a str,
}

/// Moves the blocks of `names` from the parent into the module that it calls.
pub fn into_module(job: &mut Job<'_>, arrival: &Arrival<'_>, names: Names) -> Result<(), Stop> {
    let before = job.project();
    let shortcuts = job.shortcuts;
    let (child, locals, adjustments) = job.edit(|draft, step| {
        let parent = lookup::start(draft.project, arrival.parent)?;
        let (call, child) = called(parent, arrival.call)?;
        let mut move_in = MoveIn::new(Sides { parent, call, child }, names, shortcuts);
        move_in.moving.check_movable()?;
        let adjustments = move_in.write(draft, step)?;
        Ok((child.folder_id(), move_in.locals.into_iter().map(|(name, _)| name).collect(), adjustments))
    })?;
    adjustments.make(job)?;
    inline_locals::inline_locals(job, child, locals)?;
    unused::remove_among(job, unused::read_around(&before, arrival.parent, child))
}

struct MoveIn<'p, 's> {
    sides: Sides<'p>,
    moving: MovedBlocks<'p>,
    shortcuts: &'s Shortcuts,
    taken: Taken,
    /// The module's variables whose argument reads only what moves. They are no longer needed.
    absorbed: BTreeSet<Symbol>,
    /// New locals of the module, each with the variable or the output whose value it has.
    locals: Vec<(Name, Symbol)>,
}

impl<'p, 's> MoveIn<'p, 's> {
    fn new(sides: Sides<'p>, names: Names, shortcuts: &'s Shortcuts) -> Self {
        let moving = MovedBlocks::new(sides.parent, names);
        let mut taken = Taken::of(sides.child.module());
        for new in moving.names.values() {
            taken.reserve(new.clone());
        }
        let mut move_in = Self { sides, moving, shortcuts, taken, absorbed: BTreeSet::new(), locals: Vec::new() };
        move_in.absorbed = move_in.absorbed();
        move_in
    }

    /// The variable that `found` is in the argument for.
    fn argument_of(&self, found: &Use<'_>) -> Option<Symbol> {
        let is_in_call = found.block.kind == "module" && found.block.label(0) == self.sides.call.name;
        (is_in_call && Call::is_input(found.argument)).then(|| Symbol::Variable(found.argument.into()))
    }

    fn absorbed(&self) -> BTreeSet<Symbol> {
        let Sides { call, child, .. } = self.sides;
        // For each variable, how often its argument reads what moves.
        let mut reads: BTreeMap<Symbol, usize> = BTreeMap::new();
        for found in self.moving.uses.iter().filter(|found| self.moving.names.contains_key(&found.symbol)) {
            if let Some(variable) = self.argument_of(found) {
                *reads.entry(variable).or_default() += 1;
            }
        }
        let reads_only_what_moves = |variable: &Symbol| {
            let references = call.input(variable.name()).map_or(0, |argument| argument.expr.references().len());
            reads[variable] == references
        };
        let is_plain = |variable: &Symbol| {
            variable.block_in(child.module()).is_some_and(|it| it.parts().len() == 1 && it.blocks().next().is_none())
        };
        let has_no_tests = child.folder().tests.is_empty() && call.block.parts().len() == 1;
        let mut reading: BTreeSet<Symbol> = reads.keys().cloned().collect();
        reading.retain(|it| {
            has_no_tests
                && reads_only_what_moves(it)
                && is_plain(it)
                && self.shortcuts.allow(Shortcut::Drop(it.clone()))
        });
        reading
    }

    fn local_for(&mut self, origin: Symbol) -> Symbol {
        if let Some((name, _)) = self.locals.iter().find(|(_, other)| *other == origin) {
            return Symbol::Local(name.clone());
        }
        let local = self.taken.claim(&Symbol::Local("".into()), &[origin.name().to_owned()]);
        self.locals.push((local.name().into(), origin));
        local
    }

    fn write(&mut self, draft: &mut Draft<'p>, step: StepId) -> Result<Adjustments, Stop> {
        let Sides { parent, call, child } = self.sides;
        let mut adjustments = Adjustments::default();
        providers::down(draft, step, &self.moving, self.sides, &mut adjustments)?;
        let mut boundary = Boundary::new(parent, call, child, &self.absorbed, self.shortcuts);
        let mut uses = self.moving.uses.clone();
        // An entry of `depends_on` can make do with a variable or an output that a value has called for.
        uses.sort_by_key(|found| found.role == Role::Dependency);
        for found in uses.iter().filter(|found| found.role != Role::Target) {
            self.redirect(found, &mut boundary, &mut adjustments);
        }
        for (file, path) in self.moving.own_paths() {
            // A folder that shows no sign of being deployed may be called from another repository.
            let is_only_a_root = !parent.project.is_called(parent.folder_id()) && parent.root().evidence.is_some();
            let same = if is_only_a_root { "path.root".into() } else { boundary.pass_path() };
            self.moving.edit(file, Edit::replace(path.prefix(1), same));
        }
        self.moving.address_to(&child.module().dir);

        // The module's own references to the variables that go.
        let mut inside = MovedBlocks::new(child, Names::new());
        for found in inside.uses.clone() {
            if self.absorbed.contains(&found.symbol) {
                inside.redirect(&found, self.local_for(found.symbol.clone()));
            }
        }
        let mut texts = self.moving.texts();
        for (name, origin) in self.locals.clone() {
            texts.locals.extend(self.value_of(&origin, &inside).map(|value| format!("{name} = {value}")));
        }
        for argument in self.absorbed.iter().filter_map(|variable| call.input(variable.name())) {
            self.moving.forget(argument.file, argument.expr.span);
        }
        unused::remove(draft, step, child.folder_id(), self.absorbed.iter());
        texts.write_to_namesakes(draft, step, child.folder_id());
        texts.write_json(draft, step, child.folder_id());
        boundary.write(draft, step)?;
        inside.leave(draft, step);
        self.moving.leave(draft, step);
        Ok(adjustments)
    }

    fn redirect(&mut self, found: &Use<'p>, boundary: &mut Boundary<'p, '_>, adjustments: &mut Adjustments) {
        let is_absorbed = self.argument_of(found).is_some_and(|variable| self.absorbed.contains(&variable));
        let is_inside = is_absorbed || self.moving.carries(found);
        let module = self.moving.module();
        let edits = match self.moving.names.get(&found.symbol).cloned() {
            Some(new) if is_inside => vec![Edit::replace(found.span, new.to_string())],
            Some(new) => {
                let crossing = Crossing::of(found, module, &new, self.shortcuts);
                crossing.edits(found, &boundary.hand_out(&crossing))
            }
            None if !is_inside => Vec::new(),
            None if found.symbol == Symbol::Call(self.sides.call.name.clone()) => self.own_module(found, adjustments),
            None => {
                let crossing = Crossing::of(found, module, &found.symbol, self.shortcuts);
                crossing.edits(found, &boundary.pass_in(&crossing))
            }
        };
        for edit in edits {
            self.moving.edit(found.file, edit);
        }
    }

    /// What moves reads the module that it moves into.
    fn own_module(&mut self, found: &Use<'p>, adjustments: &mut Adjustments) -> Vec<Edit> {
        let Sides { call, child, .. } = self.sides;
        if let Some((step, name)) = found.output(call).and_then(|step| Some((step, step.name()?))) {
            let local = self.local_for(Symbol::Output(name.into()));
            return vec![Edit::replace(found.span.to(step.span), local.to_string())];
        }
        if found.role != Role::Dependency {
            return Vec::new();
        }
        let Some(owner) = found.owner().and_then(|owner| self.moving.names.get(&owner).cloned()) else {
            return Vec::new();
        };
        let last = super::out_of_module::last_blocks(child.module(), &BTreeSet::new());
        let blocks: Vec<String> = last.iter().map(Symbol::to_string).collect();
        adjustments.wait(child.folder_id(), owner, &blocks);
        match blocks.first() {
            Some(first) => vec![Edit::replace(found.span, first)],
            None => vec![crate::rewrite::draft::hcl::remove_item(&found.file.source, found.expr.span)],
        }
    }

    fn value_of(&self, origin: &Symbol, inside: &MovedBlocks<'p>) -> Option<String> {
        let Sides { call, child, .. } = self.sides;
        if let Symbol::Variable(name) = origin {
            let argument = self.moving.expression(call.input(name)?);
            return Some(conversion::received_text(child, name, argument, self.shortcuts));
        }
        let value = inside.expression(child.module().output(origin.name())?);
        let is_sensitive = origin.block_in(child.module())?.flag("sensitive") == Some(true);
        Some(if is_sensitive { expression::marked_sensitive(&value) } else { value })
    }
}
