//! The engine evaluates more than the arguments of resources: every local, output and variable, read or not, and every
//! condition. Each condition stays as it is, and each of the others is shown not to fail.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::comparison::Comparison;
use super::finding::{Aspect, Verdict};
use crate::addr::ModuleInstance;
use crate::config::Merged;
use crate::eval::concrete::{self, Defaults, Modules};
use crate::eval::{Fact, Guards, Place, TermId, TooDeep, Working};
use crate::model::{Node, Symbol};
use crate::source::Location;
use crate::syntax::{Block, Expr};

/// One instance of a module that was compared block by block.
#[derive(Clone)]
pub(super) struct Visited<'p> {
    pub place: Place<'p>,
    pub guards: Guards,
}

/// A local, an output or a variable of one module.
struct Named<'p> {
    node: Node<'p>,
    symbol: Symbol,
    value: TermId,
    guards: Guards,
}

struct Condition<'p> {
    node: Node<'p>,
    at: Location,
    /// Those of variables and outputs go with their blocks, which `inline` warns of.
    is_assertion: bool,
    test: Option<&'p Expr>,
}

impl Condition<'_> {
    /// By literals, or by the values that each deployment's files give to the root's variables. A default proves nothing.
    fn holds_in_every_deployment(&self) -> bool {
        let Some(test) = self.test else { return false };
        let holds = |modules: Modules<'_>| modules.value(self.node, test).unmarked().flag() == Ok(true);
        if holds(Modules::default()) {
            return true;
        }
        let deployments = self.node.deployments();
        let inputs = |deployment| concrete::variables(deployment, Defaults::Unknown);
        !deployments.is_empty() && deployments.iter().all(|it| holds(Modules::default().with_inputs(&inputs(it))))
    }
}

impl<'p> Comparison<'p> {
    pub(super) fn evaluation(&mut self) -> Result<(), TooDeep> {
        // These steps change values by design, and claim so.
        let changes_values = self.claim.is_upgrade || !self.claim.removed.is_empty() || self.has_moved();
        self.new_outputs_of_modules()?;
        if changes_values || self.visited.0.is_empty() {
            return Ok(());
        }
        let (mut old, mut new) = self.visited.clone();
        // Each root's own values are compared within that root.
        if self.is_across() {
            old.retain(|visited| !visited.place.node.is_root());
            new.retain(|visited| !visited.place.node.is_root());
        }
        self.same_conditions(&old, &new)?;
        if let Some(transfer) =
            self.claim.transfer.as_ref().filter(|it| it.source != self.before.root_id || self.is_across())
        {
            old.push(Visited {
                place: Place::top(self.before.project.top(transfer.source)),
                guards: Guards::default(),
            });
        }
        self.nothing_fails(&old, &new)
    }

    /// A lift leaves a module as it was, but for outputs that carry its provider's settings.
    fn new_outputs_of_modules(&mut self) -> Result<(), TooDeep> {
        for node in self.after.all().filter(|node| !node.is_root() && self.is_edited(*node)).collect::<Vec<_>>() {
            let Some(old) = self.before.find(&node.path()).filter(|old| old.folder_id() == node.folder_id()) else {
                continue;
            };
            let mut added =
                node.module().outputs.keys().filter(|name| !old.module().outputs.contains_key(*name)).peekable();
            if added.peek().is_none()
                || self.is_across()
                || self.examined.1.binary_search_by_key(&node.id(), |it| it.id()).is_ok()
            {
                continue;
            }
            let place = self.evaluator.any_place(node);
            let mut working = None;
            for name in added {
                let value = self.evaluator.output_value(&place, name)?;
                if self.evaluator.fails(&Working::default(), value, &[]) == Fact::No {
                    continue;
                }
                let working = match &working {
                    Some(working) => working,
                    None => working.insert(self.working_below(old)?),
                };
                let named = Named { node, symbol: Symbol::Output(name.clone()), value, guards: Guards::default() };
                self.report_unless_working(working, named);
            }
        }
        Ok(())
    }

    /// What the providers at and below `top` are made of, while the modules exist.
    fn working_below(&mut self, top: Node<'p>) -> Result<Working, TooDeep> {
        let place = self.evaluator.any_place(top);
        let mut places = vec![place];
        let mut values = Vec::new();
        while let Some(place) = places.pop() {
            let module = place.node.module();
            for provider in &module.providers {
                values.extend(self.evaluator.written_values(&place, &provider.block, None)?);
            }
            for name in module.variables.keys() {
                values.push(self.evaluator.variable_value(&place, name)?);
            }
            for name in module.local_names() {
                values.push(self.evaluator.local_value(&place, name)?);
            }
            for (call, child) in place.node.calls().filter_map(|(call, child)| Some((call, child?))) {
                let child = self.evaluator.any_child(&place, call, child);
                values.extend(self.evaluator.written_values(&place, &call.block, child.key())?);
                places.push(child);
            }
        }
        let mut working = Working::default();
        for value in values {
            self.evaluator.note_working(&mut working, value, &Guards::default());
        }
        Ok(working)
    }

    fn report_unless_working(&mut self, working: &Working, Named { node, symbol, value, guards }: Named<'p>) {
        let (verdict, verb) = match self.evaluator.fails(working, value, &guards) {
            Fact::No => return,
            Fact::Unknown => (Verdict::Unchecked, "could"),
            Fact::Yes => (Verdict::Differs, "would"),
        };
        let summary = format!("{} {verb} fail to evaluate", node.path().qualify(&symbol));
        self.report(verdict, Aspect::Evaluation, node, symbol.location_in(node.module()), summary);
    }

    fn nothing_fails(&mut self, old: &[Visited<'p>], new: &[Visited<'p>]) -> Result<(), TooDeep> {
        let mut working = Working::default();
        self.note_named_values(&mut working, old)?;
        let mut doubtful = self.named_values(new)?;
        // Most steps need no more than that. What else the older version evaluates takes longer, the callers' most of all.
        let callers: Vec<Visited<'p>> = self.callers.iter().map(|caller| caller.old.clone()).collect();
        for (position, modules) in [old, &callers].into_iter().enumerate() {
            doubtful.retain(|named| self.evaluator.fails(&working, named.value, &named.guards) != Fact::No);
            if doubtful.is_empty() && self.evaluator.doubtful_conditional().is_none() {
                return Ok(());
            }
            if position > 0 {
                self.note_named_values(&mut working, modules)?;
            }
            for visited in modules {
                self.note_arguments(&mut working, visited)?;
            }
            self.evaluator.note_plainer_forms(&mut working);
        }
        for named in doubtful {
            self.report_unless_working(&working, named);
        }
        if let Some((folder, text)) = self.evaluator.doubtful_conditional() {
            let node = self.after.all().find(|node| node.folder_id() == folder).unwrap_or(self.after);
            let summary = format!("the results of `{text}` could have no type in common");
            self.report(Verdict::Unchecked, Aspect::Evaluation, node, None, summary);
        }
        Ok(())
    }

    fn note_named_values(&mut self, working: &mut Working, modules: &[Visited<'p>]) -> Result<(), TooDeep> {
        for named in self.named_values(modules)? {
            self.evaluator.note_working(working, named.value, &named.guards);
        }
        Ok(())
    }

    /// The variables, locals and outputs of each module, and the variables of those that it calls.
    fn named_values(&mut self, modules: &[Visited<'p>]) -> Result<Vec<Named<'p>>, TooDeep> {
        let listed: FxHashSet<&ModuleInstance> = modules.iter().map(|visited| &*visited.place.instance).collect();
        let mut found = Vec::new();
        for Visited { place, guards } in modules {
            let node = place.node;
            let module = node.module();
            for name in module.local_names() {
                let value = self.evaluator.local_value(place, name)?;
                found.push(Named { node, symbol: Symbol::Local(name.clone()), value, guards: guards.clone() });
            }
            for name in module.outputs.keys() {
                let value = self.evaluator.output_value(place, name)?;
                found.push(Named { node, symbol: Symbol::Output(name.clone()), value, guards: guards.clone() });
            }
            // `interface` compares the variables of the newer root.
            let is_left_to_this = match node.caller() {
                None => !self.is_in_newer(node),
                Some((parent, _)) => !self.is_across() && !listed.contains(&*place.above(parent).instance),
            };
            for name in module.variables.keys().filter(|_| is_left_to_this) {
                let value = self.evaluator.variable_value(place, name)?;
                found.push(Named { node, symbol: Symbol::Variable(name.clone()), value, guards: guards.clone() });
            }
            for (child, guards) in self.children(place, guards)? {
                if self.is_in_newer(node) && self.claim.removes_module(node.root_id, &child.instance.path()) {
                    continue;
                }
                for name in child.node.module().variables.keys() {
                    let value = self.evaluator.variable_value(&child, name)?;
                    let (symbol, guards) = (Symbol::Variable(name.clone()), Guards::from(&guards[..]));
                    found.push(Named { node: child.node, symbol, value, guards });
                }
            }
        }
        Ok(found)
    }

    fn is_in_newer(&self, node: Node<'_>) -> bool {
        std::ptr::eq(node.project, self.after.project)
    }

    /// Whatever else the engine evaluates in an older module, and the outputs of those that it calls.
    fn note_arguments(
        &mut self,
        working: &mut Working,
        Visited { place, guards }: &Visited<'p>,
    ) -> Result<(), TooDeep> {
        let module = place.node.module();
        let mut values: Vec<(TermId, Guards)> = Vec::new();
        for instance in self.declared_in(place, guards)? {
            let key = instance.address.last_key();
            let mut written = self.evaluator.written_values(place, instance.block, key)?;
            if let Some(addr) = &instance.address.resource {
                // That notes the conditionals in its `dynamic` blocks too.
                self.evaluator.arguments(place, addr, instance.block, key)?;
                written.extend(self.evaluator.conversions(place, addr, instance.block, key)?);
            }
            let enabled = self.evaluator.enabled(place, instance.block)?;
            let guards: Guards = instance.conditions.iter().copied().chain(enabled).collect();
            values.extend(written.into_iter().map(|value| (value, guards.clone())));
        }
        let symbols = Symbol::all_in(module);
        let blocks = symbols.iter().filter(|it| it.address().is_some()).filter_map(|it| it.block_in(module));
        for symbol in &symbols {
            values
                .extend(self.evaluator.replaced_value(place, symbol).transpose()?.map(|value| (value, guards.clone())));
        }
        for switch in blocks.filter_map(|block| block.repetition().or_else(|| block.enabled())) {
            values.push((self.evaluator.value(place, switch.expr)?, guards.clone()));
        }
        for provider in &module.providers {
            let mut written = self.evaluator.written_values(place, &provider.block, None)?;
            let region = self.region_setting(place, &place.node.resolve(&provider.reference))?;
            written.extend(region.map(|region| self.evaluator.as_a_provider_converts(region)));
            values.extend(written.into_iter().map(|value| (value, guards.clone())));
        }
        for (_, _, block) in conditions_in(place.node) {
            values.push((self.evaluator.condition(place, block)?, guards.clone()));
        }
        for (child, guards) in self.children(place, guards)? {
            if let Some((_, call)) = child.node.caller() {
                let written = self.evaluator.written_values(place, &call.block, child.key())?;
                values.extend(written.into_iter().map(|value| (value, Guards::from(&guards[..]))));
            }
            for name in child.node.module().outputs.keys() {
                values.push((self.evaluator.output_value(&child, name)?, Guards::from(&guards[..])));
            }
        }
        for (value, guards) in values {
            self.evaluator.note_working(working, value, &guards);
        }
        Ok(())
    }

    fn same_conditions(&mut self, old: &[Visited<'p>], new: &[Visited<'p>]) -> Result<(), TooDeep> {
        let (were, are) = (self.conditions(old)?, self.conditions(new)?);
        // The variables that go along to another root take their validations with them.
        let is_copied = |condition: &Condition<'_>| self.claim.transfer.is_some() && condition.node.is_root();
        let lost = were.iter().filter(|(term, condition)| condition.is_assertion && !are.contains_key(term));
        let come = are.iter().filter(|(term, it)| !were.contains_key(term) && (it.is_assertion || !is_copied(it)));
        for (_, condition) in lost.chain(come) {
            let Condition { node, at, .. } = condition;
            if !self.is_in_newer(*node) || !self.is_first_call(*node) {
                self.differs(Aspect::Evaluation, *node, Some(at.clone()), "this condition would change".to_owned());
                break;
            }
            if !condition.holds_in_every_deployment() {
                let summary = format!("{} has this condition, and the files do not show that it holds", node.path());
                self.report(Verdict::Unchecked, Aspect::Evaluation, *node, Some(at.clone()), summary);
            }
        }
        Ok(())
    }

    fn conditions(&mut self, modules: &[Visited<'p>]) -> Result<BTreeMap<(TermId, Guards), Condition<'p>>, TooDeep> {
        let mut found = BTreeMap::new();
        for Visited { place, guards } in modules {
            for (at, is_assertion, block) in conditions_in(place.node) {
                let term = self.evaluator.condition(place, block)?;
                let test = block.body.value("condition");
                found.insert((term, guards.clone()), Condition { node: place.node, at, is_assertion, test });
            }
        }
        Ok(found)
    }
}

/// The conditions that are in no resource, each with its place and whether it is in a `check` block.
fn conditions_in(node: Node<'_>) -> Vec<(Location, bool, &Block)> {
    let module = node.module();
    let mut found = Vec::new();
    for (part, block) in module.variables.values().chain(module.outputs.values()).flat_map(Merged::blocks) {
        found.push((part.file.at(block.header()), false, block));
    }
    for file in module.files().filter(|file| file.mentions("assert")) {
        for check in file.document().body.blocks_of("check") {
            found.extend(check.body.blocks_of("assert").map(|block| (file.at(block.header()), true, block)));
        }
    }
    found
}
