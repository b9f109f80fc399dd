//! `bad-move`: a `moved` or `removed` block that the engine rejects, or a move that would end in a destroy.

use std::collections::{BTreeSet, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::diff::{Basis, Diff, Kept, Loss, Successor};
use super::super::versions::Versions;
use super::Finding;
use crate::addr::{Address, Relocation};
use crate::catalogue::identity::family;
use crate::config::{Declared, Ignores};
use crate::diagnostic::{Code, Diagnostic};
use crate::eval::expansion::{Expansion, Found, Given};
use crate::model::{Moves, Node, RootId, Statement};
use crate::rewrite::moves::holds_objects;
use crate::source::Location;

const REJECTED: &str = "The engine stops at a block that it rejects.";
const DESTROYED: &str = "The engine makes such a move with no warning, and then destroys the object.";

/// What is wrong with the blocks whatever the inputs are, and was not in the base.
pub fn written(versions: &Versions<'_>, root: RootId) -> Vec<Finding> {
    let after = versions.after.top(root);
    let moves = Moves::in_modules(after, distinct_modules(versions.in_base(root), after));
    let mut faults = rejected(after, &moves);
    if let Some(before) = versions.in_base(root).filter(|_| !faults.is_empty()) {
        let known: BTreeSet<String> =
            rejected(before, &Moves::of(before)).into_iter().map(|(message, _)| message.summary).collect();
        faults.retain(|(message, _)| !known.contains(&message.summary));
    }
    if let Some(before) = versions.in_base(root) {
        faults.extend(dangling(before, after, &moves));
    }
    let mut ignores = Ignores::default();
    let is_covered = |at: &Location| {
        versions.covers(after, &Address::default()) || at.source.path.starts_with(&after.project.paths.dir)
    };
    faults.retain(|(message, _)| message.location().is_some_and(is_covered) && !ignores.accepts(message));
    faults.into_iter().map(|(message, relocation)| Finding { relocation, ..Finding::new(root, message) }).collect()
}

/// The modules whose blocks are to be judged. A module's blocks are as right in one call as in another, unless a block of
/// a module above it comes into play.
fn distinct_modules<'p>(before: Option<Node<'p>>, after: Node<'p>) -> Vec<Node<'p>> {
    let mut found = Vec::new();
    let mut seen = FxHashSet::default();
    // Below one folder, each call can have downloaded other modules.
    let mut waiting = VecDeque::from([(before, after, !after.root().downloaded.is_empty())]);
    while let Some((old, new, is_singled_out)) = waiting.pop_front() {
        if !is_singled_out && !seen.insert((old.map(Node::folder_id), new.folder_id())) {
            continue;
        }
        found.push(new);
        let has_history = new.module().history.addresses().next().is_some();
        for (call, child) in new.calls() {
            let was = old.and_then(|old| old.call(&call.name)?.1);
            waiting.extend(child.map(|child| (was, child, is_singled_out || has_history)));
        }
    }
    found
}

type Fault = (Diagnostic, Option<Relocation>);

fn refusal(top: Node<'_>, kind: &str, reason: &str, at: Option<Location>) -> Diagnostic {
    Diagnostic::new(Code::BadMove, format!("{} would refuse {kind}: {reason}", top.target()))
        .maybe_at(at)
        .caused_by("refused")
        .why(REJECTED)
        .next("Correct or delete the block. A name can be used again only once the block that leaves it is gone.")
}

fn refused_move(statement: &Statement<'_>, reason: &str) -> Fault {
    let message = refusal(statement.node, "a moved block", reason, statement.block.map(|block| block.location()));
    (message, Some(statement.relocation.clone()))
}

fn rejected<'p>(top: Node<'p>, moves: &Moves<'p>) -> Vec<Fault> {
    let mut faults: Vec<Fault> = moves.contradictions().iter().map(|(it, reason)| refused_move(it, reason)).collect();
    for statement in moves.statements() {
        let from = &statement.relocation.from;
        if let Some(reason) = statement.unsupported() {
            faults.push(refused_move(statement, &reason));
        } else if statement.relocation.is_whole() && *from == from.without_keys() && is_declared(statement.node, from) {
            faults.push(refused_move(statement, &format!("{} is still declared", statement.absolute().from)));
        }
    }
    for import in &top.module().history.imports {
        if let Some(statement) = moves.route(&import.to).1.first().filter(|_| top.declaring(&import.to).is_none()) {
            faults.push(refused_move(statement, &format!("an import block names {}, which it moves away", import.to)));
        }
    }
    let mut seen = BTreeSet::new();
    for node in top.all().filter(|node| seen.insert(node.folder_id())) {
        let history = &node.module().history;
        for (at, reason) in &history.malformed {
            faults.push((refusal(node, "this block", reason, Some(at.clone())), None));
        }
        faults.extend(too_new(node));
        for removed in history.removed.iter().filter(|removed| is_declared(node, &removed.from)) {
            let reason = format!("{} is still declared", removed.from);
            faults.push((refusal(node, "a removed block", &reason, Some(removed.block.location())), None));
        }
    }
    faults
}

/// The blocks that came after the root's engine. That is the one that a version file names, whatever the syntax needs.
fn too_new(node: Node<'_>) -> Vec<Fault> {
    let (history, engine) = (&node.module().history, node.root().pinned.unwrap_or(node.target()));
    let mut blocks = Vec::new();
    if !engine.has_removed_blocks() {
        blocks.extend(history.removed.iter().map(|removed| &removed.block));
    }
    if !engine.has_moved_blocks() && node.target().has_moved_blocks() {
        blocks.extend(history.moved.iter().map(|moved| &moved.block));
    }
    let fault = |block: &Declared| {
        let message = Diagnostic::new(Code::BadMove, format!("{engine} has no {} blocks", block.kind))
            .at(block.location())
            .why(REJECTED)
            .next("Use a newer engine, or make the change in the state.");
        (message, None)
    };
    blocks.into_iter().map(fault).collect()
}

/// A module that was not read may declare anything, and is not known to.
fn is_declared(node: Node<'_>, block: &Address) -> bool {
    super::super::diff::blocks_to(node, block).len() == block.enclosing().count()
}

/// The blocks that the base does not have.
fn added<'p>(before: Node<'p>, moves: &Moves<'p>) -> Vec<Statement<'p>> {
    let folders: BTreeSet<_> = before.all().map(Node::folder_id).collect();
    let modules = folders.into_iter().map(|folder| &before.project.folder(folder).module);
    let written: FxHashSet<_> =
        modules.flat_map(|it| it.history.moved.iter().map(|moved| (it.dir.as_os_str(), &moved.relocation))).collect();
    let is_added = |it: &&Statement<'p>| {
        let is_known = written.contains(&(it.node.module().dir.as_os_str(), it.relocation));
        !is_known && !it.node.is_downloaded() && holds_objects(&it.relocation.to)
    };
    let mut added: Vec<_> = moves.statements().iter().filter(is_added).copied().collect();
    // A block can have gone to another module, and say the same from there.
    if !added.is_empty() && !written.is_empty() {
        let absolute: BTreeSet<_> = Moves::of(before).statements().iter().map(Statement::absolute).collect();
        added.retain(|it| !absolute.contains(&it.absolute()));
    }
    added
}

/// The new blocks whose targets no inputs could declare. A state that was not read may have an object for them.
fn dangling<'p>(before: Node<'p>, after: Node<'p>, moves: &Moves<'p>) -> Vec<Fault> {
    let sources: FxHashSet<Address> = moves.statements().iter().map(|it| it.absolute().from.without_keys()).collect();
    let around_sources: FxHashSet<Address> = sources.iter().flat_map(Address::enclosing).collect();
    let mut faults = Vec::new();
    for statement in added(before, moves).iter().filter(|it| before.find(&it.node.path()).is_some()) {
        let end = moves.route(&statement.absolute().to).0;
        let block = end.without_keys();
        if after.removal_of(&end).is_some() {
            continue;
        }
        let is_gone = after.declaring(&end).is_none()
            && (!around_sources.contains(&block)
                || block.resource.is_some() && statement.absolute().from.without_keys() == block);
        let to = &statement.relocation.to;
        let is_last = end == statement.absolute().to && !statement.relocation.is_whole();
        let cannot_have_the_key = is_last && {
            let module = Expansion::new(statement.node, Given::default());
            matches!(module.rule_out(to), Some(Found::OtherKindOfKey))
        };
        if is_gone || cannot_have_the_key {
            faults.push((astray(statement, &end, None), Some(statement.relocation.clone())));
        }
    }
    faults
}

/// What is wrong with the blocks in one deployment.
pub fn of_objects<'p>(diff: &Diff<'_, 'p>, explained: &mut FxHashSet<Address>) -> Vec<Finding> {
    if diff.moves.statements().is_empty() {
        return Vec::new();
    }
    let added = added(diff.old.top, diff.moves);
    let added: FxHashSet<*const Relocation> = added.iter().map(|it| std::ptr::from_ref(it.relocation)).collect();
    let mut findings = still_declared(diff, &added);
    // The engine stops at a move whose `from` is still declared, so what would follow from it is of no interest.
    for kept in diff.kept.iter().filter(|kept| kept.deployed.address != kept.new.address) {
        if diff.new.find(&kept.deployed.address).declared().is_some_and(|it| it.conditions().is_empty()) {
            explained.insert(kept.deployed.old.clone());
        }
    }
    findings.extend(diff.kept.iter().filter_map(|kept| retyped(diff, kept)));
    for loss in &diff.losses {
        let fault = match &loss.blocked {
            Some((statement, other)) => Some((*statement, blocked(statement, loss, other))),
            None => led_astray(diff, loss, &added),
        };
        let Some((statement, message)) = fault else { continue };
        if !message.location().is_some_and(|at| diff.accepts_at(Code::BadMove, at)) && diff.reports(&loss.deployed) {
            findings.push(Finding {
                relocation: Some(statement.relocation.clone()),
                ..diff.finding(&loss.deployed, message)
            });
        }
        explained.insert(loss.deployed.old.clone());
    }
    findings
}

/// The blocks whose `from` has a key that this deployment declares. Those without one need no inputs to be judged.
fn still_declared<'p>(diff: &Diff<'_, 'p>, added: &FxHashSet<*const Relocation>) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut by_block: FxHashMap<*const Relocation, Statement<'p>> = FxHashMap::default();
    let declared = diff.kept.iter().map(|kept| &kept.new).chain(&diff.created);
    for object in declared.filter(|object| diff.basis != Basis::NoDefaults && object.conditions().is_empty()) {
        let Some(statement) = diff.moves.route(&object.address).1.into_iter().next() else { continue };
        let from = &statement.relocation.from;
        let is_new =
            added.contains(&std::ptr::from_ref(statement.relocation)) || diff.old.find(&object.address).is_absent();
        let has_keys = !statement.relocation.is_whole() || *from != from.without_keys();
        if is_new && has_keys && by_block.insert(statement.relocation, statement).is_none() {
            let (message, relocation) =
                refused_move(&statement, &format!("{} is still declared", statement.absolute().from));
            let is_covered = diff.compared.versions.covers(diff.new.top, &object.address);
            if is_covered && !message.location().is_some_and(|at| diff.accepts_at(Code::BadMove, at)) {
                let deployment = Some(diff.deployment.clone());
                findings.push(Finding { relocation, deployment, ..Finding::new(diff.compared.root, message) });
            }
        }
    }
    findings
}

/// A move to another type works only where the provider of that type has a conversion, as for a type that it has renamed.
fn retyped<'p>(diff: &Diff<'_, 'p>, kept: &Kept<'p>) -> Option<Finding> {
    let (old, new) = (kept.deployed.address.resource.as_ref()?, kept.new.address.resource.as_ref()?);
    if family(&old.kind) == family(&new.kind) {
        return None;
    }
    let is_shared = |word: &str| new.kind.split('_').any(|other| other == word);
    let may_convert = old.implied_provider() == new.implied_provider() && old.kind.split('_').skip(1).any(is_shared);
    if may_convert || kept.new.node().known_type(new).newest().is_none() || !diff.reports(&kept.deployed) {
        return None;
    }
    let statement = diff.moves.route(&kept.deployed.address).1.pop().filter(|it| it.unsupported().is_none())?;
    let reason = format!("the provider cannot turn {} into an object of the type {}", kept.deployed.address, new.kind);
    let (message, relocation) = refused_move(&statement, &reason);
    let is_accepted = message.location().is_some_and(|at| diff.accepts_at(Code::BadMove, at));
    let message = message.next("Correct `to`. To change an object's type, use a removed block and an import block.");
    (!is_accepted).then(|| Finding { relocation, ..diff.finding(&kept.deployed, message) })
}

fn blocked(statement: &Statement<'_>, loss: &Loss<'_>, other: &Address) -> Diagnostic {
    let summary = format!("{} cannot move to {}, since {other} is there", loss.deployed.old, statement.absolute().to);
    Diagnostic::new(Code::BadMove, summary)
        .maybe_at(statement.block.map(|block| block.location()))
        .caused_by("blocked")
        .why("The engine merges neither two resources nor two modules. It only warns, and destroys what it could not move.")
        .next("Write a block for each instance or resource, each to an address that is free.")
}

fn led_astray<'p>(
    diff: &Diff<'_, 'p>,
    loss: &Loss<'p>,
    added: &FxHashSet<*const Relocation>,
) -> Option<(Statement<'p>, Diagnostic)> {
    let last = diff.moves.route(&loss.deployed.address).1.pop()?;
    let depth = last.absolute().to.enclosing().count();
    let reached = loss.landing.enclosing().find(|it| it.enclosing().count() == depth).unwrap_or_default();
    let is_astray = match diff.new.find(&reached) {
        _ if !added.contains(&std::ptr::from_ref(last.relocation)) => false,
        Found::NoSuchBlock | Found::OtherKindOfKey => true,
        // A block for every key is right even if some key is gone, and so is one for an instance that is off.
        Found::NoSuchKey => {
            last.relocation.to != last.relocation.to.without_keys() && loss.successor != Successor::None
        }
        Found::Declared(_) | Found::Unread(_) => false,
    };
    is_astray.then(|| (last, astray(&last, &reached, Some(loss))))
}

fn astray(statement: &Statement<'_>, reached: &Address, loss: Option<&Loss<'_>>) -> Diagnostic {
    let from = statement.absolute().from;
    let meant = loss.and_then(|loss| Some((&loss.deployed.old, loss.successor.candidates().first()?)));
    let next = match meant {
        Some((old, new)) => format!("Correct `to`: {old} looks like {new}."),
        None => "Correct `to`. If the object is meant to go, add a removed block for that address.".to_owned(),
    };
    let at = statement
        .block
        .map(|block| block.body.value("to").map_or_else(|| block.location(), |to| block.file.at(to.span)));
    Diagnostic::new(Code::BadMove, format!("{from} is moved to {reached}, which is not declared"))
        .maybe_at(at)
        .caused_by("astray")
        .why(DESTROYED)
        .next(next)
}
