//! Through a call with `count` or `for_each`, for blocks that have one instance for each of the call's.
//!
//! No local can stand for a value there, since it differs by instance. So each takes the place of its references.

use std::collections::BTreeSet;

use super::adjust::Adjustments;
use super::boundary::Boundary;
use super::crossing::Crossing;
use super::moved_blocks::MovedBlocks;
use super::providers::{self, Sides};
use super::{conversion, out_of_module::entries_of};
use crate::addr::InstanceKey;
use crate::config::{Call, Format, Merged, Written};
use crate::diagnostic::{Code, Diagnostic};
use crate::edit::Edit;
use crate::eval::concrete;
use crate::model::{FolderId, Project, Role, Symbol, Use, references};
use crate::refactor::lookup;
use crate::refactor::mv::rename::Names;
use crate::rewrite::draft::hcl::{self, Position};
use crate::rewrite::draft::{Draft, StepId};
use crate::rewrite::expression::{Expression, Site, as_hcl, printed, quoted_for};
use crate::rewrite::{Job, Shortcut, Shortcuts, Stop, names, unused};
use crate::source::{Location, Span};
use crate::syntax::{Expr, Step};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    In,
    Out,
}

/// Moves the blocks of `names` between `parent` and the module that it calls. Returns the keys of the call.
pub fn carry(
    job: &mut Job<'_>,
    parent: FolderId,
    call: &str,
    direction: Direction,
    names: &Names,
) -> Result<Vec<InstanceKey>, Stop> {
    let (before, shortcuts) = (job.project(), job.shortcuts);
    let repeated = RepeatedCall::new(&before, parent, call, shortcuts)?;
    let keys = repeated.keys()?;
    let adjustments = job.edit(|draft, step| {
        let repeated = RepeatedCall::new(draft.project, parent, call, shortcuts)?;
        match direction {
            Direction::In => repeated.enter(draft, step, names),
            Direction::Out => repeated.leave(draft, step, names),
        }
    })?;
    adjustments.make(job)?;
    unused::remove_among(job, unused::read_around(&before, parent, repeated.sides.child.folder_id()))?;
    Ok(keys)
}

struct RepeatedCall<'p, 's> {
    sides: Sides<'p>,
    /// `count` or `for_each`.
    word: &'static str,
    repetition: Written<'p>,
    /// What picks the instance that has the reader's own key.
    own_key: Expression,
    shortcuts: &'s Shortcuts,
}

impl<'p, 's> RepeatedCall<'p, 's> {
    fn new(project: &'p Project, parent: FolderId, call: &str, shortcuts: &'s Shortcuts) -> Result<Self, Stop> {
        let parent = lookup::start(project, parent)?;
        let found = parent.call(call).and_then(|(call, child)| Some((call, child?, call.repetition()?)));
        let (call, child, repetition) = found.ok_or_else(|| lookup::missing(parent, &format!("module.{call}")))?;
        let (word, own_key) = match call.block.value("count") {
            Some(_) => ("count", Expression::reference("count", "index")),
            None => ("for_each", Expression::reference("each", "key")),
        };
        Ok(Self { sides: Sides { parent, call, child }, word, repetition, own_key, shortcuts })
    }

    /// A `moved` block names one key, so every use of the caller must have the same.
    fn keys(&self) -> Result<Vec<InstanceKey>, Stop> {
        let Sides { parent, call, .. } = self.sides;
        let mut all = parent.project.instances(parent.folder_id()).map(|node| concrete::instances(node, &call.name));
        match all.next().flatten() {
            Some(first) if all.all(|other| other.is_some_and(|other| other.keys == first.keys)) => Ok(first.keys),
            // A move of an instance that does not exist does nothing.
            _ if call.is_optional() => Ok(vec![InstanceKey::Index(0)]),
            _ => Err(self.refusal(
                self.repetition.location(),
                "the files do not fix its keys",
                "Write the keys out for the move.",
            )),
        }
    }

    fn refusal(&self, at: Location, problem: &str, next: &str) -> Stop {
        let summary = format!("module.{} has {}, and {problem}", self.sides.call.name, self.word);
        let why = "A block can enter or leave such a call only where its instances are the call's, one for one.";
        Diagnostic::new(Code::CannotMove, summary).at(at).why(why).next(next).into()
    }

    /// The blocks that can be moved.
    fn blocks(&self, moving: &MovedBlocks<'p>) -> Result<Vec<(Symbol, &'p Merged)>, Stop> {
        moving.check_movable()?;
        let blocks: Vec<_> =
            moving.names.keys().filter_map(|it| Some((it.clone(), it.block_in(moving.module())?))).collect();
        let files = blocks.iter().map(|(_, block)| block.base()).chain([self.sides.call.block.base()]);
        match files.into_iter().find(|block| block.file.format != Format::Hcl) {
            Some(block) => Err(self.refusal(block.location(), "this block is JSON", "Write it as HCL first.")),
            None => Ok(blocks),
        }
    }

    fn leave(&self, draft: &mut Draft<'p>, step: StepId, names: &Names) -> Result<Adjustments, Stop> {
        let Sides { parent, call, child } = self.sides;
        let mut moving = MovedBlocks::new(child, names.clone());
        let mut outside = MovedBlocks::new(parent, Names::new());
        let mut adjustments = Adjustments::default();
        for (symbol, block) in self.blocks(&moving)? {
            if let Some(own) = block.value("count").or(block.value("for_each")) {
                return Err(self.refusal(
                    own.location(),
                    &format!("{symbol} is repeated too"),
                    "Leave it in the module.",
                ));
            }
            let base = block.base();
            let line = format!("{} = {}\n", self.word, as_hcl(self.repetition));
            for edit in hcl::add_items(&base.file.source, base.braces, Position::First, &line) {
                moving.edit(&base.file, edit);
            }
            if let Some(list) = call.block.value("depends_on") {
                adjustments.wait(parent.folder_id(), names[&symbol].clone(), &entries_of(&outside, list));
            }
        }
        providers::up(draft, step, &moving, self.sides, &mut adjustments)?;
        let gone = self.bypass_outputs(&moving, &mut outside, &mut adjustments);
        let mut boundary = Boundary::new(parent, call, child, &gone, self.shortcuts);
        let index = format!("[{}]", self.own_key);
        for found in moving.uses.clone() {
            if found.role == Role::Target || found.owner().is_some_and(|owner| gone.contains(&owner)) {
                continue;
            }
            let edits = match (names.get(&found.symbol), moving.carries(&found)) {
                (Some(new), true) if found.role == Role::Dependency => vec![Edit::replace(found.span, new.to_string())],
                (Some(new), true) => vec![Edit::replace(found.span, format!("{new}{index}"))],
                (Some(new), false) => {
                    let crossing =
                        Crossing::of(&found, child.module(), new, self.shortcuts).of_instance(self.own_key.clone());
                    crossing.edits(&found, &boundary.pass_in(&crossing))
                }
                // An entry of `depends_on` takes no computed key.
                (None, true) if found.role == Role::Dependency => {
                    vec![replace_entry(&found, &format!("module.{}", call.name))]
                }
                (None, true) if matches!(found.symbol, Symbol::Variable(_)) => {
                    Vec::from_iter(self.argument_for(&found))
                }
                (None, true) => {
                    let crossing = Crossing::of(&found, child.module(), &found.symbol, self.shortcuts);
                    crossing.edits(
                        &found,
                        &format!("module.{}{index}.{}", call.name, boundary.output_for(&crossing).name()),
                    )
                }
                (None, false) => Vec::new(),
            };
            edits.into_iter().for_each(|edit| moving.edit(found.file, edit));
        }
        moving.address_to(&parent.module().dir);
        moving.texts().write_to_namesakes(draft, step, parent.folder_id());
        unused::remove(draft, step, child.folder_id(), gone.iter());
        moving.leave(draft, step);
        boundary.write(draft, step)?;
        outside.leave(draft, step);
        Ok(adjustments)
    }

    /// Has the caller read a block that leaves, in place of an output that only hands it on. Returns those outputs.
    fn bypass_outputs(
        &self,
        moving: &MovedBlocks<'p>,
        outside: &mut MovedBlocks<'p>,
        adjustments: &mut Adjustments,
    ) -> BTreeSet<Symbol> {
        let Sides { parent, call, child } = self.sides;
        let mut readers = outside.uses.clone();
        readers.retain(|found| found.symbol == Symbol::Call(call.name.clone()) && found.role != Role::Target);
        let arrivals: Vec<String> = moving.names.values().map(Symbol::to_string).collect();
        for owner in readers.iter().filter(|found| found.role == Role::Dependency).filter_map(Use::owner) {
            adjustments.wait(parent.folder_id(), owner, &arrivals);
        }
        let mut gone = BTreeSet::new();
        for found in &moving.uses {
            let (Some(output @ Symbol::Output(_)), Some(new)) = (found.owner(), moving.names.get(&found.symbol)) else {
                continue;
            };
            let is_all = child.module().output(output.name()).is_some_and(|value| value.expr.span == found.expr.span);
            if !is_all
                || found.rest.iter().any(|step| step.name().is_none())
                || !self.shortcuts.allow(Shortcut::Drop(output.clone()))
            {
                continue;
            }
            let selection = &found.file.source.text[found.span.end()..found.expr.span.end()];
            for reader in &readers {
                if let Some(step) = reader.output(call).filter(|step| step.name() == Some(output.name())) {
                    outside.redirect(reader, new);
                    outside.edit(reader.file, Edit::replace(step.span, selection));
                }
            }
            gone.insert(output);
        }
        gone
    }

    /// The call's argument, in place of a reference to its variable.
    fn argument_for(&self, found: &Use<'p>) -> Option<Edit> {
        let Sides { call, child, .. } = self.sides;
        let name = found.symbol.name();
        let given = call.input(name).or_else(|| child.module().variable(name)?.default())?;
        substituted(found, 0, conversion::received(child, name, Expression::of(given), self.shortcuts))
    }

    fn enter(&self, draft: &mut Draft<'p>, step: StepId, names: &Names) -> Result<Adjustments, Stop> {
        let Sides { parent, call, child } = self.sides;
        let mut moving = MovedBlocks::new(parent, names.clone());
        let mut adjustments = Adjustments::default();
        // The text that goes, or that is handed in as a whole.
        let mut done: Vec<(&std::path::Path, Span)> = Vec::new();
        for (symbol, block) in self.blocks(&moving)? {
            let base = block.base();
            let Some(own) = base.body.attribute(self.word) else {
                let next = format!("Give it the call's {} first, with `tfmigrate for-each`.", self.word);
                return Err(self.refusal(block.location(), &format!("{symbol} has none"), &next));
            };
            moving.edit(&base.file, hcl::remove_item(&base.file.source, own.span()));
            done.push((&base.file.source.path, own.span()));
            for edit in self.outputs_for_elements(block) {
                done.push((&base.file.source.path, edit.span));
                moving.edit(&base.file, edit);
            }
        }
        providers::down(draft, step, &moving, self.sides, &mut adjustments)?;
        let mut boundary = Boundary::new(parent, call, child, &BTreeSet::new(), self.shortcuts);
        let is_done = |done: &[(&std::path::Path, Span)], path: &std::path::Path, span| {
            done.iter().any(|it| it.0 == path && it.1.contains(span))
        };
        let mut uses = moving.uses.clone();
        uses.sort_by_key(|found| found.span);
        for found in uses.iter().filter(|found| found.role != Role::Target) {
            if is_done(&done, &found.file.source.path, found.span) {
                continue;
            }
            let is_own_call = found.symbol == Symbol::Call(call.name.clone());
            let edits = match (names.get(&found.symbol), moving.carries(found)) {
                (None, false) => continue,
                (Some(new), true) if found.role == Role::Dependency => {
                    vec![replace_entry(found, &new.to_string())]
                }
                (Some(new), true) => {
                    vec![Edit::replace(found.span.to(self.own_instance(found)?.span), new.to_string())]
                }
                (Some(new), false) => self.read_from_outside(found, new, &mut boundary)?,
                (None, true) if is_own_call => {
                    self.own_instance(found)?;
                    let value = found.output(call).and_then(Step::name).and_then(|name| child.module().output(name));
                    Vec::from_iter(value.and_then(|value| substituted(found, 2, Expression::of(value))))
                }
                (None, true) if reads_instance(found.expr) => {
                    let wishes =
                        [names::joined(&[found.argument]), names::joined(&[found.symbol.name(), found.argument])];
                    vec![Edit::replace(found.expr.span, boundary.pass_value(&wishes, found.expr))]
                }
                (None, true) => {
                    let crossing = Crossing::of(found, parent.module(), &found.symbol, self.shortcuts);
                    crossing.edits(found, &boundary.pass_in(&crossing))
                }
            };
            for edit in edits {
                done.push((&found.file.source.path, edit.span));
                moving.edit(found.file, edit);
            }
        }
        let mut keys = Vec::new();
        moving.walk(&mut |file, _, expr| {
            if let Some(("count" | "each", steps)) =
                expr.as_reference().filter(|_| !is_done(&done, &file.source.path, expr.span))
            {
                done.push((&file.source.path, expr.span));
                keys.push((file, expr, steps.iter().filter_map(Step::name).next_back().unwrap_or("key")));
            }
        });
        for (file, expr, name) in keys {
            let wishes = [name.to_owned(), format!("instance_{name}")];
            moving.edit(
                file,
                Edit::replace(
                    expr.span,
                    boundary.pass_value(&wishes[usize::from(!Call::can_be_variable(name))..], expr),
                ),
            );
        }
        moving.address_to(&child.module().dir);
        moving.texts().write_to_namesakes(draft, step, child.folder_id());
        boundary.write(draft, step)?;
        moving.leave(draft, step);
        Ok(adjustments)
    }

    /// The step of `found` that picks the reader's own instance.
    fn own_instance(&self, found: &Use<'p>) -> Result<&'p Step, Stop> {
        let step = found
            .rest
            .first()
            .filter(|step| step.key().is_some_and(|key| printed(key.unwrapped()) == self.own_key.text));
        let next = format!("Have it read only `{}[{}]`.", found.symbol, self.own_key);
        step.ok_or_else(|| self.refusal(found.location(), "this reads more than its own instance", &next))
    }

    /// `a.b[0].id` becomes `module.app[0].b_id`.
    fn read_from_outside(
        &self,
        found: &Use<'p>,
        new: &Symbol,
        boundary: &mut Boundary<'p, '_>,
    ) -> Result<Vec<Edit>, Stop> {
        let call = format!("module.{}", self.sides.call.name);
        if found.role == Role::Dependency {
            return Ok(vec![replace_entry(found, &call)]);
        }
        let attributes = match found.rest.get(1).filter(|step| step.name().is_some()) {
            Some(attribute) => vec![attribute],
            None => references::selected_later(found),
        };
        if attributes.is_empty() && !reads_only_keys(found) {
            let next = format!("Have it read one attribute, as in `{}[KEY].id`.", found.symbol);
            return Err(self.refusal(
                found.location(),
                &format!("this reads whole instances of {}", found.symbol),
                &next,
            ));
        }
        let mut edits = vec![Edit::replace(found.span, call)];
        for attribute in attributes {
            let output = boundary.output_for(&Crossing::of_steps(found, new, std::slice::from_ref(attribute)));
            edits.push(Edit::replace(attribute.span, format!(".{}", output.name())));
        }
        Ok(edits)
    }

    /// In a block with `for_each = module.app`, the output's own value in place of each `each.value.id`.
    fn outputs_for_elements(&self, block: &'p Merged) -> Vec<Edit> {
        let Sides { call, child, .. } = self.sides;
        let mut edits = Vec::new();
        for all in references::in_argument(block.base(), "for_each") {
            if all.symbol != Symbol::Call(call.name.clone()) || Site::of_use(&all).parent.is_some() {
                continue;
            }
            for (_, element) in all.block.references().into_iter().filter(|(_, it)| it.is("each", "value")) {
                let value = element.steps.get(1).and_then(Step::name).and_then(|name| child.module().output(name));
                let found = Use { expr: element.expr, rest: element.steps, ..all.clone() };
                edits.extend(value.and_then(|value| substituted(&found, 2, Expression::of(value))));
            }
        }
        edits
    }
}

/// As `length(a.b)` does.
fn reads_only_keys(found: &Use<'_>) -> bool {
    let around = Site::of_use(found).parent.filter(|_| found.rest.is_empty());
    around.is_some_and(|around| around.as_call("length").or(around.as_call("keys")).is_some())
}

/// Puts `value` in place of the symbol of `found` and `steps` more steps.
fn substituted(found: &Use<'_>, steps: usize, value: Expression) -> Option<Edit> {
    let reference = found.expr.references().into_iter().find(|it| std::ptr::eq(it.expr, found.expr))?;
    let used = reference.steps.len() - found.rest.len() + steps;
    Some(Site::of_use(found).replace_start(reference, used, value).edit)
}

fn reads_instance(expr: &Expr) -> bool {
    expr.references().iter().any(|reference| matches!(reference.root, "count" | "each"))
}

/// Puts `address` in the place of an entry of `depends_on`.
fn replace_entry(found: &Use<'_>, address: &str) -> Edit {
    Edit::replace(found.expr.span, quoted_for(found.file.format, address))
}
