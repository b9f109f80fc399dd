//! `prune`: deletes the `moved`, `removed` and `import` blocks that every deployment has absorbed.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use super::operation::{Operation, Reach};
use crate::addr::Mode;
use crate::config::history::Import;
use crate::config::{Declared, Format};
use crate::diagnostic::{Code, Diagnostic, count, list};
use crate::eval::concrete;
use crate::model::{FolderId, Moves, Node, Project, RootId};
use crate::rewrite::expression::printed;
use crate::rewrite::{Draft, Job, Migration, Position, Shortcut, Stop, unused};
use crate::state::State;

/// More blocks than this that stay for one reason share a note.
const MAX_NAMED: usize = 3;

#[derive(Clone, Debug)]
pub struct Request {
    pub applied: Option<Applied>,
    /// The user's word on `applied` holds for the callers in other repositories too.
    pub covers_published: bool,
}

/// The user's word that every deployment has been applied at this commit or later.
#[derive(Clone)]
pub struct Applied {
    /// As in `v1.4 (1a2b3c4d5e)`.
    pub name: String,
    pub read: Arc<ReadCommit>,
}

/// It gets the working tree, whose files need not be parsed again.
type ReadCommit = dyn Fn(&Project) -> anyhow::Result<Project> + Send + Sync;

/// The repository at that commit.
struct AppliedFiles {
    project: Project,
    /// Each block of the three kinds that it has.
    blocks: BTreeSet<Content>,
}

/// A block's folder, its name and what it says.
type Content = (FolderId, String, BTreeSet<(String, String)>);

impl fmt::Debug for Applied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// A block of one of the three kinds.
struct Candidate<'p> {
    folder: FolderId,
    block: &'p Declared,
    /// As in `moved a.b -> a.c`.
    name: String,
}

/// Why a block stays, and what to do about it.
type Reason = (String, &'static str);

impl Operation for Request {
    fn migration(&self) -> Migration {
        Migration::Prune
    }

    fn reach(&self) -> Reach {
        Reach { is_recursive: true, ..Reach::default() }
    }

    fn run(&self, job: &mut Job<'_>) -> Result<(), Stop> {
        self.run_in_all(job, &[job.folder])
    }

    fn run_in_all(&self, job: &mut Job<'_>, folders: &[FolderId]) -> Result<(), Stop> {
        let project = job.project();
        let all: Vec<Candidate<'_>> = folders.iter().flat_map(|&folder| candidates(&project, folder)).collect();
        let needed = needed_by_states(
            &project,
            all.iter().flat_map(|it| users(&project, it)).map(|node| node.root_id).collect(),
        );
        let applied = self.applied.as_ref().filter(|_| !all.is_empty());
        let then = applied.map(|applied| AppliedFiles::read(applied, &project)).transpose()?;
        let shortcuts = job.shortcuts;
        let mut kept: BTreeMap<(FolderId, Reason), Vec<&Candidate<'_>>> = BTreeMap::new();
        let mut done = Vec::new();
        job.edit(|draft, _| {
            for candidate in &all {
                let position = Position::from(candidate.block.location());
                let reason = match needed.get(&position) {
                    Some(state) => Some((
                        format!("{state} has not absorbed the change."),
                        "Apply there with the engine, then run this again.",
                    )),
                    None => self.doubt(draft, candidate, then.as_ref()),
                };
                // Which keys an import computes, and whether another block needs this one, is for the proof to say.
                let unproved = || {
                    (
                        "It could not be shown to have done its work.".to_owned(),
                        "Apply everywhere, then run this again.",
                    )
                };
                match reason.or_else(|| (!shortcuts.allow(Shortcut::DropBlock(position))).then(unproved)) {
                    Some(reason) => kept.entry((candidate.folder, reason)).or_default().push(candidate),
                    None => done.push(candidate),
                }
            }
            Ok(())
        })?;
        for ((_, reason), blocks) in kept {
            let together = if blocks.len() > MAX_NAMED { blocks.len() } else { 1 };
            job.messages.extend(blocks.chunks(together).map(|blocks| stay(blocks, reason.clone())));
        }
        job.messages.extend(blocks_elsewhere(&project, folders));
        let published = done.iter().filter(|it| may_be_published(&project, it)).map(|it| it.folder).collect();
        let harm = "The engine destroys the objects of a caller that has not yet applied these blocks.";
        job.messages.extend(breaks_callers(&project, &published, harm));
        job.claim.trusts_states = true;
        if self.applied.is_some() {
            job.claim.absorbed.extend(done.iter().map(|it| (it.block.file.source.path.clone(), it.block.span)));
        }
        let ground = match &self.applied {
            Some(applied) => format!("every deployment has absorbed, given {}", applied.name),
            None => "every state has absorbed".to_owned(),
        };
        let details = done.iter().map(|it| it.name.clone()).collect();
        job.begin(
            format!("Delete {} that {ground}", count(done.len(), "block")),
            details,
            done.first().map(|it| it.block.location()),
        );
        let going: BTreeSet<Position> = done.iter().map(|it| it.block.location().into()).collect();
        job.edit(|draft, step| {
            for Candidate { block, .. } in &done {
                match leads_into_another(block, &going) {
                    true => draft.remove_item(step, &block.file, block.span),
                    false => draft.remove_block(step, &block.file, block.span),
                }
                draft.remove_emptied_headings(&block.file);
            }
            Ok(())
        })?;
        let importing: BTreeSet<FolderId> =
            done.iter().filter(|it| it.block.kind == "import").map(|it| it.folder).collect();
        unused::remove_among(
            job,
            importing.into_iter().flat_map(|folder| unused::read_locals(&project, folder)).collect(),
        )
    }
}

impl Request {
    /// Why a deployment may still need a block that no state here does.
    fn doubt(&self, draft: &Draft<'_>, candidate: &Candidate<'_>, then: Option<&AppliedFiles>) -> Option<Reason> {
        let project = draft.project;
        let users = users(project, candidate);
        if !draft.restrictions.is_open(candidate.folder) || candidate.block.file.generator.is_some() {
            return Some(("Its file is generated, or a root that uses it is left out or cannot be read.".into(), ""));
        }
        if !self.covers_published && may_be_published(project, candidate) {
            let why = "Nothing shows that the module is deployed only from here, so it may be published.";
            return Some((
                why.into(),
                "If it is a root, run this where its states are, or name one with --state. If all who use it have \
                 applied the block, say so with --applied REV --published.",
            ));
        }
        let mut unread = users.iter().filter(|node| !node.root().has_read_every_state());
        let Some((applied, then)) = self.applied.as_ref().zip(then) else {
            if let Some(node) = unread.next() {
                let root = project.paths.name(&node.top().module().dir);
                let why =
                    format!("Not every state of {root} was read, and one may be behind. --applied REV needs no state.");
                return Some((why, node.root().how_to_read()));
            }
            let why = "No root here has a state for this module. It may be deployed from elsewhere.";
            let next = "Run this where its states are, or name one with --state.";
            return users.iter().all(|node| node.root().states.is_empty()).then(|| (why.into(), next));
        };
        let why = format!("A deployment that was applied at {} need not have had it.", applied.name);
        unread
            .any(|node| !then.had(*node, candidate))
            .then_some((why, "Run this again with a later commit, once that is applied everywhere."))
    }
}

impl AppliedFiles {
    fn read(applied: &Applied, present: &Project) -> Result<Self, Stop> {
        let project = (applied.read)(present).map_err(|error| Stop::Usage(format!("{error:#}")))?;
        let all = project.folder_ids().flat_map(|folder| candidates(&project, folder));
        let blocks = all.map(|it| (it.folder, it.name, arguments(it.block))).collect();
        Ok(Self { project, blocks })
    }

    /// Whether the root of `node` had the block, unchanged, as soon as it had the module at all.
    fn had(&self, node: Node<'_>, candidate: &Candidate<'_>) -> bool {
        let (then, dir) = (&self.project, &node.module().dir);
        let Some(folder) = then.folder_at(dir) else { return false };
        if !self.blocks.contains(&(folder, candidate.name.clone(), arguments(candidate.block))) {
            return false;
        }
        // A unit that deploys a release is applied at that release, whatever the commit.
        if !node.root().other_units.is_empty() {
            return false;
        }
        let old_top = then.folder_at(&node.top().module().dir).and_then(|folder| then.root_at(folder));
        let old = old_top.and_then(|top| top.find(&node.path()));
        let had_call =
            old_top.is_some_and(|top| top.declaring(&crate::addr::Address::of_module(node.instance())).is_some());
        let has_same_keys = |keys| {
            let value = concrete::value(node, keys);
            value.is_known() && old.is_some_and(|old| concrete::value(old, keys) == value)
        };
        old.map_or(!had_call, |old| old.module().dir == *dir)
            && candidate.block.body.value("for_each").is_none_or(has_same_keys)
    }
}

fn may_be_published(project: &Project, candidate: &Candidate<'_>) -> bool {
    let is_published =
        |node: &Node<'_>| node.root().states.is_empty() && unused::may_be_published(project, node.top().folder_id());
    users(project, candidate).iter().any(is_published) || unused::may_be_published(project, candidate.folder)
}

/// The warning for the modules that only `--published` has let change.
pub(super) fn breaks_callers(project: &Project, folders: &BTreeSet<FolderId>, harm: &str) -> Option<Diagnostic> {
    let names = list(folders.iter().map(|&folder| project.paths.name(&project.folder(folder).module.dir)));
    let warning =
        Diagnostic::new(Code::UnseenUsers, format!("this can break callers of {names} in other repositories"))
            .in_file(&project.folder(*folders.first()?).module.dir)
            .why(harm)
            .next("If there are any, release it as a breaking change.");
    Some(warning)
}

/// Whether no blank line parts `block` from one that stays. The comments above it are then about that one.
fn leads_into_another(block: &Declared, going: &BTreeSet<Position>) -> bool {
    let file = &block.file;
    let mut end = block.span.end();
    for next in &file.document().body.blocks[file.document().body.blocks.partition_point(|it| it.span <= block.span)..]
    {
        if file.source.text[end..next.span.start()].matches('\n').count() != 1 || file.format != Format::Hcl {
            return false;
        }
        if !going.contains(&file.at(next.header()).into()) {
            return true;
        }
        end = next.span.end();
    }
    false
}

/// What a block says, whatever its layout.
fn arguments(block: &Declared) -> BTreeSet<(String, String)> {
    let mut all = BTreeSet::new();
    block.arguments(&mut Vec::new(), &mut |name, value, _| _ = all.insert((name.to_owned(), printed(value))));
    all
}

fn candidates(project: &Project, folder: FolderId) -> Vec<Candidate<'_>> {
    let history = &project.folder(folder).module.history;
    let mut blocks = Vec::new();
    blocks.extend(history.moved.iter().map(|it| (&it.block, format!("moved {}", it.relocation))));
    blocks.extend(history.removed.iter().map(|it| (&it.block, format!("removed {}", it.from))));
    blocks.extend(history.imports.iter().map(|it| (&it.block, format!("import {}", it.to))));
    blocks.into_iter().map(|(block, name)| Candidate { folder, block, name }).collect()
}

/// Each use of the module, and of any other folder that links to the block's file.
fn users<'p>(project: &'p Project, candidate: &Candidate<'_>) -> Vec<Node<'p>> {
    let folders: BTreeSet<&FolderId> =
        project.sharers(&candidate.block.file.source).iter().chain([&candidate.folder]).collect();
    folders.into_iter().flat_map(|&folder| project.instances(folder)).collect()
}

/// The blocks that have yet to do something to a state that was read, each with such a state.
fn needed_by_states(project: &Project, roots: BTreeSet<RootId>) -> BTreeMap<Position, String> {
    let mut needed = BTreeMap::new();
    for top in roots.into_iter().map(|root| project.top(root)) {
        for state in &top.root().states {
            for block in needed_by(top, state) {
                needed.entry(block.location().into()).or_insert_with(|| project.paths.show_state(state));
            }
        }
    }
    needed
}

fn needed_by<'p>(top: Node<'p>, state: &State) -> Vec<&'p Declared> {
    let moves = Moves::of(top);
    let mut needed = Vec::new();
    let mut present = BTreeSet::new();
    for resource in state.resources.iter().filter(|resource| resource.addr.mode == Mode::Managed) {
        for address in state.addresses_of(resource) {
            needed.extend(moves.route(&address).1.iter().filter_map(|statement| statement.block));
            let landing = moves.follow(&address);
            needed.extend(top.removal_of(&landing).map(|removed| &removed.block));
            present.insert(landing);
        }
    }
    for node in top.all() {
        let may_be_done =
            |import: &&Import| node.is_root() && (import.to.has_unknown_key() || present.contains(&import.to));
        needed.extend(node.module().history.imports.iter().filter(|it| !may_be_done(it)).map(|import| &import.block));
    }
    needed
}

fn stay(blocks: &[&Candidate<'_>], (why, next): Reason) -> Diagnostic {
    let summary = match blocks {
        [only] => format!("{} stays", only.name),
        _ => format!("{} kept: {}", count(blocks.len(), "block"), list(blocks.iter().map(|it| &it.name))),
    };
    Diagnostic::new(Code::Kept, summary).at(blocks[0].block.location()).why(why).next(next)
}

/// A module outside the folder is pruned by itself, since its other callers count too.
fn blocks_elsewhere(project: &Project, folders: &[FolderId]) -> Vec<Diagnostic> {
    let named: BTreeSet<FolderId> = folders.iter().copied().collect();
    let mut notes = Vec::new();
    for &folder in project.below(named.clone()).difference(&named) {
        let module = &project.folder(folder).module;
        let blocks = candidates(project, folder).len();
        if blocks > 0 && project.first_use(folder).is_some() {
            let shown = project.show_folder(folder);
            let note = Diagnostic::new(Code::Kept, format!("{shown} has {} of its own", count(blocks, "block")))
                .in_file(&module.dir)
                .why("It is not below the folder that this command acts on.")
                .next(format!("Run `tfmigrate prune --chdir {}`.", crate::diagnostic::shell_word(&shown)));
            notes.push(note);
        }
    }
    notes
}
