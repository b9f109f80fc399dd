//! Carries out actions on states in memory.

use std::sync::Arc;

use super::wildcard::Wildcard;
use super::{Action, Chain, Fault, Parsed, Task, pending_moves};
use crate::addr::{Address, Flavor, ProviderAddr, ProviderSource, ProviderType, Relocation};
use crate::diagnostic::{count, list};
use crate::state::{Editor, State};

/// Has the engine import an object into a copy of the state at some position. Gives that copy.
pub type Import<'a> = &'a mut dyn FnMut(usize, &Editor, &Address, &str) -> Result<State, String>;

pub struct States<'a> {
    pub editors: Vec<Editor>,
    pub import: Import<'a>,
}

/// One line of what an action came to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done(String),
    /// An earlier run has done it.
    Skipped(String),
    /// The journal shows that the whole file has been run on this state.
    Recorded,
    /// It found nothing to act on, which may be a mistake.
    Idle(String),
}

type Outcomes = Result<Vec<Outcome>, String>;

impl States<'_> {
    /// Makes those of the file's pending moves that its source, the state at `position`, has not absorbed.
    pub fn catch_up(&mut self, position: usize, parsed: &Parsed) -> Result<Vec<Outcome>, Fault> {
        let editor = &mut self.editors[position];
        let moves = pending_moves::to_make(editor, &parsed.file.pending_moves, &parsed.file.actions);
        if let Err(conflict) = editor.relocate(&moves) {
            return Err(Fault {
                at: parsed.header.clone(),
                message: format!("cannot make a pending move: {conflict}"),
            });
        }
        Ok(moves.iter().map(|relocation| Outcome::Done(format!("{relocation}, which was pending"))).collect())
    }

    pub fn run(&mut self, task: &Task<'_>, later: &[Task<'_>]) -> Result<Vec<Outcome>, Fault> {
        let outcomes = match task.action {
            Action::Move(relocation) => self.relocate(task, relocation, later).map(|outcome| vec![outcome]),
            Action::MoveMatching(wildcard) => self.relocate_matching(task, wildcard, later),
            Action::Forget(addresses) => {
                Ok(addresses.iter().map(|address| self.forget(task.from, address, later)).collect())
            }
            Action::Import { to, id } => self.import(task.from, to, id, later),
            Action::ReplaceProvider { old, new } => self.replace_provider(task.from, old, new),
        };
        outcomes.map_err(|message| Fault { at: task.at.clone(), message })
    }

    fn relocate(&mut self, task: &Task<'_>, relocation: &Relocation, later: &[Task<'_>]) -> Result<Outcome, String> {
        let Relocation { from, to } = relocation;
        let chain = Chain { later, editors: &self.editors };
        let is_within_one = task.from == task.to;
        let mut going = self.editors[task.from].instances(from);
        going.retain(|instance| relocation.apply(instance).is_some());
        // As after `mv module.a module.a.module.b`.
        let is_inside_already =
            is_within_one && from.contains(to) && going.iter().all(|instance| to.contains(instance));
        if going.is_empty() || is_inside_already {
            if chain.has_arrived(task.to, to) {
                return Ok(Outcome::Skipped(relocation.to_string()));
            }
            return Err(self.missing(task.from, from));
        }

        let mut there = self.editors[task.to].instances(to);
        there.retain(|instance| !(is_within_one && going.contains(instance)));
        let is_replaced = || chain.has_refilled(task.from, from) || chain.imports(task.from, from);
        let comes_back = || {
            later.iter().any(|it| {
                it.from == task.to && matches!(it.action, Action::Move(next) if next.from == *to && next.to == *from)
            })
        };
        if !there.is_empty() && is_replaced() && !comes_back() {
            return Ok(Outcome::Skipped(relocation.to_string()));
        }
        // As for the engine, a whole resource or module does not merge into another.
        let is_one_instance = from.resource.is_some() && going == [from.clone()];
        if let Some(taken) = there.first()
            && relocation.is_whole()
            && !is_one_instance
        {
            return Err(format!("cannot move {from} to {to}: the state has an object at {taken} already"));
        }

        let moved = match self.editors.get_disjoint_mut([task.from, task.to]) {
            Ok([source, destination]) => source.transfer(destination, relocation),
            Err(_) => self.editors[task.from].relocate(std::slice::from_ref(relocation)),
        };
        match moved.map_err(|conflict| format!("cannot move {from} to {to}: {conflict}"))? {
            1 => Ok(Outcome::Done(relocation.to_string())),
            objects => Ok(Outcome::Done(format!("{relocation} ({})", count(objects, "object")))),
        }
    }

    fn missing(&self, state: usize, address: &Address) -> String {
        let editor = &self.editors[state];
        if editor.state().is_absent() {
            return format!("there is no object at {address}: workspace {} has no state", editor.state().workspace);
        }
        let wanted = address.to_string();
        let mut all: Vec<String> = editor.instances(&Address::default()).iter().map(Address::to_string).collect();
        all.sort_by_cached_key(|other| strsim::levenshtein(&wanted, other));
        all.truncate(3);
        let nearest = if all.is_empty() { String::new() } else { format!(". The nearest: {}", list(all)) };
        format!("there is no object at {address}, nor where it is to go{nearest}")
    }

    fn relocate_matching(&mut self, task: &Task<'_>, wildcard: &Wildcard, later: &[Task<'_>]) -> Outcomes {
        let mut moves = Vec::new();
        for (instance, text) in self.editors[task.from].named_instances() {
            if wildcard.matches(text) {
                moves.extend(wildcard.move_of(instance).transpose()?);
            }
        }
        let pattern = format!("{} -> {}", wildcard.from, wildcard.to);
        if moves.is_empty() {
            return Ok(vec![Outcome::Idle(format!("{} matches nothing; it may have been run before", wildcard.from))]);
        }
        if task.from == task.to && moves.iter().all(|relocation| wildcard.has_given(&relocation.from)) {
            return Ok(vec![Outcome::Skipped(pattern)]);
        }
        moves.iter().map(|relocation| self.relocate(task, relocation, later)).collect()
    }

    fn forget(&mut self, state: usize, address: &Address, later: &[Task<'_>]) -> Outcome {
        if (Chain { later, editors: &self.editors }).has_refilled(state, address) {
            return Outcome::Skipped(format!("Forget {address}"));
        }
        match self.editors[state].forget(address) {
            0 => Outcome::Idle(format!("there is no object at {address} to forget; it may have been run before")),
            objects => Outcome::Done(format!("Forget {address} ({}, left running)", count(objects, "object"))),
        }
    }

    fn import(&mut self, state: usize, to: &Address, id: &str, later: &[Task<'_>]) -> Outcomes {
        let line = format!("Import {id} as {to}");
        let is_there = self.editors[state].instances(to).contains(to);
        let is_removed_later = later.iter().any(|task| matches!(task.action, Action::Forget(all) if all.contains(to)));
        if is_there || (!is_removed_later && (Chain { later, editors: &self.editors }).has_arrived(state, to)) {
            return Ok(vec![Outcome::Skipped(line)]);
        }
        let imported = (self.import)(state, &self.editors[state], to, id)?;
        let same = Relocation { from: to.clone(), to: to.clone() };
        match Editor::new(&Arc::new(imported)).transfer(&mut self.editors[state], &same) {
            Ok(0) => Err(format!("the engine imported nothing at {to}")),
            Ok(_) => Ok(vec![Outcome::Done(line)]),
            Err(conflict) => Err(format!("cannot import {to}: {conflict}")),
        }
    }

    fn replace_provider(&mut self, state: usize, old: &ProviderSource, new: &ProviderSource) -> Outcomes {
        let editor = &mut self.editors[state];
        if editor.state().format < 4 {
            return Err(
                "a state of format 3 cannot name a provider's source: apply once with Terraform 0.12".to_owned()
            );
        }
        let flavor = editor.state().flavor().unwrap_or(Flavor::Terraform);
        let replace = |provider: &ProviderAddr| {
            let is_old = match &provider.provider {
                ProviderType::Legacy(name) => old.is_legacy() && old.kind == *name,
                ProviderType::Qualified(source) if old.host.is_some() => source == old,
                ProviderType::Qualified(source) => source.short() == *old,
            };
            is_old.then(|| ProviderAddr { provider: ProviderType::Qualified(new.on(flavor)), ..provider.clone() })
        };
        Ok(vec![match editor.rebind(&Address::default(), replace) {
            0 => Outcome::Idle(format!("no resource has the provider {old}; it may have been run before")),
            resources => {
                Outcome::Done(format!("Replace the provider {old} with {new} ({})", count(resources, "resource")))
            }
        }])
    }
}
