//! `bad-move`: a `moved` block that the engine rejects, or that would end in a destroy.

use std::collections::BTreeSet;

use super::lookup::{Lookup, Standing};
use super::losses::{Loss, Successor, Trial, holds_objects};
use super::versions::Versions;
use crate::addr::{Address, Relocation};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Moves, Node, Statement};
use crate::proof::{Aspect, Finding, Verdict};

pub fn rejected(versions: &Versions, before: Node<'_>, findings: &[Finding]) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for finding in findings.iter().filter(|it| it.aspect == Aspect::Move && it.verdict == Verdict::Differs) {
        let message = Diagnostic::new(Code::BadMove, &finding.summary)
            .why("The engine stops at a move that it rejects. Where two objects meet at one address, it destroys one.")
            .next("Correct or delete the moved block. A name can be used again only once the block that leaves it is gone.");
        let dir = finding.location.as_ref().map_or(&before.module().dir, |at| &at.source.path);
        if versions.covers(before, &Address::default()) || dir.starts_with(&before.project.paths.dir) {
            found.push(match &finding.location {
                Some(at) => message.at(at.clone()),
                None => message.in_file(dir),
            });
        }
    }
    found
}

/// The statements that the base does not have.
pub struct Added<'p> {
    statements: Vec<Statement<'p>>,
    /// The same, to look one up by.
    written: BTreeSet<*const Relocation>,
}

impl<'p> Added<'p> {
    pub fn new(before: Node<'p>, moves: &Moves<'p>) -> Self {
        let old = Moves::of(before);
        let written: BTreeSet<_> = old.statements().iter().map(|it| (&it.node.module().dir, it.relocation)).collect();
        let absolute: BTreeSet<_> = old.statements().iter().map(Statement::absolute).collect();
        let is_added = |it: &&Statement<'p>| {
            let is_known =
                written.contains(&(&it.node.module().dir, it.relocation)) || absolute.contains(&it.absolute());
            !is_known && !it.node.is_downloaded() && holds_objects(&it.relocation.to)
        };
        let statements: Vec<_> = moves.statements().iter().filter(is_added).copied().collect();
        Self { written: statements.iter().map(|it| std::ptr::from_ref(it.relocation)).collect(), statements }
    }

    /// As the root sees them.
    pub fn relocations(&self) -> Vec<Relocation> {
        self.statements.iter().map(Statement::absolute).collect()
    }

    /// Takes out of `trial` the losses that a new block leads astray, and reports those blocks.
    pub fn astray(
        &self,
        versions: &Versions,
        trial: &mut Trial<'p>,
        lookup: &mut Lookup<'p>,
        moves: &Moves<'p>,
    ) -> Vec<Diagnostic> {
        let (before, after) = (trial.before, trial.after);
        let mut found = Vec::new();
        trial.losses.retain(|loss| {
            let Some(last) = moves.route(&loss.old).1.pop() else { return true };
            let depth = last.absolute().to.enclosing().count();
            let reached = loss.landing.enclosing().find(|it| it.enclosing().count() == depth).unwrap_or_default();
            let is_astray = match lookup.standing(after, &reached) {
                _ if !self.written.contains(&std::ptr::from_ref(last.relocation)) => false,
                Standing::NoSuchBlock | Standing::OtherKindOfKey => true,
                // A block for every key is right even if some key is gone, and so is one for an instance that is off.
                Standing::NoSuchKey => {
                    let names_keys = last.relocation.to != last.relocation.to.without_keys();
                    names_keys && loss.successor != Successor::None
                }
                _ => false,
            };
            if is_astray && versions.covers(before, &loss.old) {
                found.push(astray(&last, &reached, Some(loss)));
            }
            !is_astray
        });
        found
    }

    /// The new blocks that lead to no block at all. No object of the base takes them, but a state may be behind.
    pub fn dangling(&self, versions: &Versions, before: Node<'p>, moves: &Moves<'p>) -> Vec<Diagnostic> {
        let mut found = Vec::new();
        for statement in self.statements.iter().filter(|it| before.find(&it.node.path()).is_some()) {
            let top = statement.node.top();
            let end = moves.route(&statement.absolute().to).0;
            let leads_on = |other: &Statement<'_>| end.without_keys().contains(&other.absolute().from.without_keys());
            if top.declaring(&end).is_none()
                && top.removal_of(&end).is_none()
                && !moves.statements().iter().any(leads_on)
                && versions.covers(top, &end)
            {
                found.push(astray(statement, &end, None));
            }
        }
        found
    }
}

fn astray(statement: &Statement<'_>, reached: &Address, loss: Option<&Loss>) -> Diagnostic {
    let from = statement.absolute().from;
    let meant = loss.and_then(|loss| Some((&loss.old, loss.successor.candidates().first()?)));
    let next = match meant {
        Some((old, new)) => format!("Correct `to`: {old} looks like {new}."),
        None => "Correct `to`. If the object is meant to go, add a removed block for that address.".to_owned(),
    };
    let message = Diagnostic::new(Code::BadMove, format!("{from} is moved to {reached}, which is not declared"))
        .why("The engine makes such a move with no warning, and then destroys the object.")
        .next(next);
    match statement.block {
        Some(block) => message.at(block.body.value("to").map_or_else(|| block.location(), |to| block.file.at(to.span))),
        None => message,
    }
}
