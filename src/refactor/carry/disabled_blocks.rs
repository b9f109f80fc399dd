//! Takes out the blocks that a constant argument switches off.
//!
//! The engine validates a block with `count = 0` too. In the module that passed, since a variable is unknown then. With
//! the constant in its place, `name = null` or `"www.${null}"` is an error.

use std::collections::{BTreeMap, BTreeSet};

use super::adjust::Adjustments;
use crate::addr::Name;
use crate::config::{Declared, Merged};
use crate::edit::Edit;
use crate::eval::Evaluator;
use crate::eval::concrete::{Instances, Modules};
use crate::model::{FolderId, Node, Role, Symbol, Use, references};
use crate::refactor::lookup;
use crate::rewrite::draft::{Draft, Entries, StepId, hcl};
use crate::rewrite::names::{self, Taken};
use crate::rewrite::{Job, Shortcut, Shortcuts, Stop};
use crate::source::Span;
use crate::syntax::{self, Attribute};

/// Each block that has gone, with the local that its readers now read. That is `[]` or `{}`.
pub type EmptyLocals = BTreeMap<Symbol, Name>;

/// `arrived` are the blocks that came out of `call`. One that goes can switch off another, which counts it.
pub fn remove(job: &mut Job<'_>, folder: FolderId, call: &str, arrived: &[Symbol]) -> Result<EmptyLocals, Stop> {
    let mut gone = EmptyLocals::new();
    loop {
        let project = job.project();
        let node = lookup::start(&project, folder)?;
        let disabled = switched_off(node, call, arrived, job.shortcuts);
        if disabled.is_empty() {
            return Ok(gone);
        }
        for symbol in disabled.keys() {
            job.add_detail(format!("{symbol} is left out, since the call switches it off"));
        }
        let adjustments = job.edit(|draft, step| {
            let node = lookup::start(draft.project, folder)?;
            Ok(Removal { node, disabled: &disabled, uses: references::in_module(node.module()) }.write(draft, step))
        })?;
        adjustments.make(job)?;
        gone.extend(disabled);
    }
}

/// The blocks of `child` that its call leaves with no instances. They may go, so no order may rest on them.
pub fn foreseen(child: Node<'_>) -> BTreeSet<Symbol> {
    let mut evaluator = Evaluator::default();
    let mut disabled = BTreeSet::new();
    for symbol in Symbol::all_in(child.module()).into_iter().filter(|symbol| symbol.address().is_some()) {
        let Some(block) = symbol.block_in(child.module()) else { continue };
        if has_no_instances(&mut evaluator, child, block) {
            disabled.insert(symbol);
        }
    }
    disabled
}

fn switched_off(node: Node<'_>, call: &str, arrived: &[Symbol], shortcuts: &Shortcuts) -> EmptyLocals {
    let mut disabled = EmptyLocals::new();
    if !node.project.target_of(node.folder_id()).has_expressions() {
        return disabled;
    }
    let known = Modules::validating();
    let mut evaluator = Evaluator::default();
    let mut taken = Taken::of(node.module());
    for symbol in arrived {
        let Some(block) = symbol.block_in(node.module()) else { continue };
        if block.sole_hcl_block().is_none() || !is_switched_off(&known, &mut evaluator, node, block) {
            continue;
        }
        if surely_fails(&known, node, block.base()) || shortcuts.allow(Shortcut::Drop(symbol.clone())) {
            let wishes = names::for_value(symbol, None, true);
            let wishes: Vec<String> = wishes.iter().map(|wish| names::joined(&[call, wish])).collect();
            disabled.insert(symbol.clone(), taken.claim(&Symbol::Local("".into()), &wishes).name().into());
        }
    }
    disabled
}

/// A `count = 0` that the module's author wrote stays.
fn is_switched_off(known: &Modules<'_>, evaluator: &mut Evaluator<'_>, node: Node<'_>, block: &Merged) -> bool {
    let Some(repetition) = block.repetition() else { return false };
    if repetition.expr.references().is_empty() {
        return false;
    }
    // The symbolic evaluator sees more, but it takes the word of one caller.
    if !node.project.is_called(node.folder_id()) {
        return has_no_instances(evaluator, node, block);
    }
    let value = known.value(node, repetition.expr);
    let instances = match block.value("count") {
        Some(_) => Instances::of_count(&value),
        None => Instances::of_for_each(&value),
    };
    instances.is_some_and(|it| it.keys.is_empty())
}

fn has_no_instances(evaluator: &mut Evaluator<'_>, node: Node<'_>, block: &Merged) -> bool {
    let place = evaluator.any_place(node);
    evaluator.instances(&place, block).is_ok_and(|instances| instances.keys.is_empty())
}

fn surely_fails(known: &Modules<'_>, node: Node<'_>, block: &Declared) -> bool {
    let mut fails = false;
    block.arguments(&mut Vec::new(), &mut |_, value, _| fails |= known.fails(node, value));
    fails
}

struct Removal<'a, 'p> {
    node: Node<'p>,
    disabled: &'a EmptyLocals,
    uses: Vec<Use<'p>>,
}

impl Removal<'_, '_> {
    fn write(&self, draft: &mut Draft<'_>, step: StepId) -> Adjustments {
        for (symbol, local) in self.disabled {
            let Some(block) = symbol.block_in(self.node.module()) else { continue };
            let nothing = if block.value("count").is_some() { "[]" } else { "{}" };
            let Declared { file, .. } = block.base();
            let text = hcl::Style::of(&file.source).blocks(&format!("locals {{\n{local} = {nothing}\n}}"));
            draft.edit(step, file, [Edit::replace(syntax::with_comments(&file.source, block.base().span), text)]);
        }
        let mut adjustments = Adjustments::default();
        let mut lists = BTreeSet::new();
        for found in self.uses.iter().filter(|found| matches!(found.role, Role::Value | Role::Dependency)) {
            let Some(local) = self.disabled.get(&found.symbol) else { continue };
            let owner = found.owner();
            if owner.as_ref().is_some_and(|owner| self.disabled.contains_key(owner)) {
                continue;
            }
            match found.block.body.attribute("depends_on") {
                Some(list) if list.value.span.contains(found.span) => {
                    if lists.insert((&found.file.source.path, list.value.span)) {
                        draft.remove_entries(step, found.file, &self.disabled_entries(found, list));
                    }
                }
                _ => draft.edit(step, found.file, [Edit::replace(found.span, format!("local.{local}"))]),
            }
            if let Some(owner) = owner.filter(|owner| owner.address().is_some()) {
                adjustments.wait(self.node.folder_id(), owner, &self.awaited_through(found));
            }
        }
        adjustments
    }

    /// `list` is the `depends_on` that `found` is in.
    fn disabled_entries(&self, found: &Use<'_>, list: &Attribute) -> Entries {
        let is_disabled = |entry: Span| {
            let mut in_block = self.uses.iter().filter(|other| std::ptr::eq(other.block, found.block));
            in_block.any(|other| entry.contains(other.span) && self.disabled.contains_key(&other.symbol))
        };
        let entries = list.value.children().into_iter().map(|(entry, _)| (entry.span, is_disabled(entry.span)));
        Entries::new(entries).held_by(list.span())
    }

    /// The blocks that a `depends_on` made `reader` wait for, by way of the disabled ones.
    fn awaited_through(&self, reader: &Use<'_>) -> Vec<String> {
        let mut awaited = Vec::new();
        let mut seen = BTreeSet::new();
        let mut waiting = vec![(&reader.symbol, reader.role == Role::Dependency)];
        while let Some((block, was_explicit)) = waiting.pop() {
            for found in self.uses.iter().filter(|found| found.owner().as_ref() == Some(block)) {
                let is_explicit = was_explicit || found.role == Role::Dependency;
                if !seen.insert((&found.symbol, is_explicit)) {
                    continue;
                }
                if self.disabled.contains_key(&found.symbol) {
                    waiting.push((&found.symbol, is_explicit));
                } else if is_explicit && found.symbol.address().is_some() {
                    awaited.push(found.symbol.to_string());
                }
            }
        }
        awaited
    }
}
