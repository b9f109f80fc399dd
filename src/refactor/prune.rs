//! `prune`: deletes the `moved`, `removed` and `import` blocks that every state has absorbed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::lookup;
use super::operation::Operation;
use crate::addr::Mode;
use crate::config::Declared;
use crate::diagnostic::{Code, Diagnostic, count};
use crate::model::{Moves, Node, Project, RootId};
use crate::rewrite::{Job, Migration, Shortcut, Stop};
use crate::source::Span;
use crate::state::State;

/// A block, in whichever folder has its file.
type BlockId = (PathBuf, Span);

fn id(block: &Declared) -> BlockId {
    (block.file.source.path.clone(), block.span)
}

#[derive(Clone, Debug)]
pub struct Request;

impl Operation for Request {
    fn migration(&self) -> Migration {
        Migration::Prune
    }

    fn run(&self, job: &mut Job<'_>) -> Result<(), Stop> {
        run(job)
    }
}

fn run(job: &mut Job<'_>) -> Result<(), Stop> {
    let project = job.project();
    let node = lookup::start(&project, job.folder)?;
    let blocks = described_blocks(node);
    job.messages.extend(blocks_below(node));
    if blocks.is_empty() {
        return Ok(());
    }
    let roots = roots_using(node, &blocks);
    if let Some(note) = unknown_states(node, &roots, &blocks) {
        job.messages.push(note);
        return Ok(());
    }
    let mut needed = BTreeMap::new();
    for top in roots.iter().map(|&root| project.top(root)) {
        for state in &top.root().states {
            for block in needed_by(top, state, job) {
                needed.entry(block).or_insert_with(|| project.paths.show_state(state));
            }
        }
    }
    let (kept, done): (Vec<_>, Vec<_>) = blocks.into_iter().partition(|(block, _)| needed.contains_key(&id(block)));
    job.messages.extend(kept.iter().map(|(block, name)| still_needed(block, name, &needed[&id(block)])));
    job.claim.trusts_states = true;
    let title = format!("Delete {} that every state has absorbed", count(done.len(), "block"));
    job.begin(title, done.iter().map(|(_, name)| name.clone()).collect(), done.first().map(|(it, _)| it.location()));
    job.edit(|draft, step| {
        for (block, _) in &done {
            draft.remove_block(step, &block.file, block.span);
        }
        Ok(())
    })
}

fn described_blocks(node: Node<'_>) -> Vec<(&Declared, String)> {
    let history = &node.module().history;
    let mut blocks = Vec::new();
    blocks.extend(history.moved.iter().map(|it| (&it.block, format!("moved {}", it.relocation))));
    blocks.extend(history.removed.iter().map(|it| (&it.block, format!("removed {}", it.from))));
    blocks.extend(history.imports.iter().map(|it| (&it.block, format!("import {}", it.to))));
    blocks
}

/// The roots that use the module, or any other folder that links to one of its blocks.
fn roots_using(node: Node<'_>, blocks: &[(&Declared, String)]) -> BTreeSet<RootId> {
    let project: &Project = node.project;
    let sharers = blocks.iter().flat_map(|(block, _)| project.sharers(&block.file.source)).copied();
    let folders: BTreeSet<_> = sharers.chain([node.folder_id()]).collect();
    folders.into_iter().flat_map(|folder| project.instances(folder)).map(|node| node.root_id).collect()
}

/// The blocks of `top`'s tree that have yet to do something to `state`.
fn needed_by(top: Node<'_>, state: &State, job: &Job<'_>) -> Vec<BlockId> {
    let moves = Moves::of(top);
    let mut needed = Vec::new();
    let mut present = BTreeSet::new();
    for resource in state.resources.iter().filter(|resource| resource.addr.mode == Mode::Managed) {
        for address in state.addresses_of(resource) {
            needed.extend(moves.route(&address).1.iter().filter_map(|statement| statement.block).map(id));
            let landing = moves.follow(&address);
            needed.extend(top.removal_of(&landing).map(|removed| id(&removed.block)));
            present.insert(landing);
        }
    }
    for node in top.all() {
        for import in &node.module().history.imports {
            // Which keys an import computes is for the proof to say.
            let may_be_done = || job.shortcuts.allow(Shortcut::DropImport(import.block.location().into()));
            let is_done = if import.to.has_unknown_key() { may_be_done() } else { present.contains(&import.to) };
            if !is_done || !node.is_root() {
                needed.push(id(&import.block));
            }
        }
    }
    needed
}

fn still_needed(block: &Declared, name: &str, state: &str) -> Diagnostic {
    Diagnostic::new(Code::Kept, format!("{name} stays"))
        .at(block.location())
        .why(format!("Nothing shows that {state} has absorbed it."))
        .next("Apply there with the engine, then run this again.")
}

/// Why no block can be shown to have done its work, if that is so.
fn unknown_states(node: Node<'_>, roots: &BTreeSet<RootId>, blocks: &[(&Declared, String)]) -> Option<Diagnostic> {
    let project = node.project;
    let mut tops = roots.iter().map(|&root| project.top(root));
    let listed: Vec<&str> = blocks.iter().map(|(_, name)| name.as_str()).collect();
    let note = Diagnostic::new(Code::Kept, format!("{} kept: {}", count(blocks.len(), "block"), listed.join(", ")))
        .in_file(&node.module().dir);
    if let Some(top) = tops.clone().find(|top| !top.root().has_read_every_state()) {
        let why =
            format!("Not every state of {} was read, and one may be behind.", project.show_folder(top.folder_id()));
        return Some(note.why(why).next(top.root().how_to_read()));
    }
    if tops.all(|top| top.root().states.is_empty()) {
        let why = "No root here has a state for this module. It may be published, or deployed from elsewhere.";
        return Some(note.why(why).next("Run this where its states are, or name one with --state."));
    }
    None
}

/// A local module is pruned by itself, since its other callers count too.
fn blocks_below(node: Node<'_>) -> Vec<Diagnostic> {
    let project = node.project;
    let mut notes = Vec::new();
    for folder in project.below([node.folder_id()]).into_iter().filter(|folder| *folder != node.folder_id()) {
        let Some(below) = project.first_use(folder).filter(|below| !below.is_downloaded()) else { continue };
        let blocks = described_blocks(below).len();
        if blocks > 0 {
            let shown = project.show_folder(folder);
            let note = Diagnostic::new(Code::Kept, format!("{shown} has {} of its own", count(blocks, "block")))
                .in_file(&below.module().dir)
                .why("This command acts on one module.")
                .next(format!("Run `tfmigrate prune --chdir {}`.", crate::diagnostic::shell_word(&shown)));
            notes.push(note);
        }
    }
    notes
}
