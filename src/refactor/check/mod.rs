//! `check`: what a change would destroy or misplace, and the `moved` blocks that it lacks.
//!
//! The prover says what differs between the base and the working tree. Most of that is what the author meant, so the
//! work here is to pick out the differences that lose an object (`losses`, `shifts`, `crossings`, `bad_moves`,
//! `providers`, `module_providers`), to guess where each lost object went (`pairing`), and to say that in few blocks (`blocks`).

mod bad_moves;
mod blocks;
mod crossings;
mod enabled;
mod left_out;
mod likeness;
mod lookup;
mod losses;
mod messages;
mod module_providers;
mod pairing;
mod portrait;
mod providers;
mod readers;
mod scenarios;
mod shifts;
mod soundness;
mod versions;
mod whereabouts;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

pub use self::blocks::{Remedy, Statement};
use self::lookup::{Lookup, blocks_to};
pub use self::losses::has_orphans;
use self::losses::{Census, Gap, Loss, Successor, Trial};
pub use self::messages::mendable;
use self::providers::Providers;
use self::soundness::Soundness;
pub use self::versions::Versions;
use crate::addr::Address;
use crate::config::Ignores;
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::model::{FolderId, Moves, Node, RootId};
use crate::proof::{self, Aspect, Finding};
use crate::rewrite::{Draft, Migration, Step};

/// What was found in some roots.
#[derive(Default)]
pub struct Review<'p> {
    trials: Vec<Trial<'p>>,
    /// Every message but those about the losses that are still in `trials`.
    messages: Vec<(RootId, Diagnostic)>,
    /// The blocks below the named folder that a real root has an instance of, as that folder sees them.
    seen: BTreeSet<Address>,
    /// The calls whose inputs have changed, and whose modules were not read.
    pub unread_calls: usize,
}

pub fn review(versions: &Versions) -> Review<'_> {
    let parts: Vec<Review<'_>> = versions.roots().into_par_iter().map(|root| review_root(versions, root)).collect();
    let mut all = Review::default();
    for mut part in parts {
        all.trials.append(&mut part.trials);
        all.messages.append(&mut part.messages);
        all.seen.append(&mut part.seen);
        all.unread_calls += part.unread_calls;
    }
    // What a caller has an instance of is judged there, with the caller's own moved blocks.
    for trial in all.trials.iter_mut().filter(|trial| versions.is_module_alone(trial.after.root_id)) {
        trial.losses.retain(|loss| !all.seen.contains(&loss.old.without_keys()));
    }
    all
}

fn review_root(versions: &Versions, root: RootId) -> Review<'_> {
    let (before, after) = (versions.in_base(root), versions.after.top(root));
    let (soundness, mut messages) = soundness::assess(before, after);
    messages.extend(after.root().diagnostics.iter().filter(|it| is_worth_repeating(it)).cloned());
    if soundness == Soundness::Whole && !versions.is_module_alone(root) {
        messages.extend(module_providers::gained(versions, before, after));
    }
    let mut review = Review::default();
    if soundness != Soundness::Broken && (before.is_some() || !after.root().states.is_empty()) {
        let before = versions.older(root);
        review =
            Examination { versions, before, after, lookup: Lookup::default(), messages: &mut messages }.run(soundness);
    }
    if versions.is_reported(root) {
        review.messages = messages.into_iter().map(|message| (root, message)).collect();
    }
    review
}

/// Of what reading a root turned up, most is about lifting.
fn is_worth_repeating(message: &Diagnostic) -> bool {
    matches!(message.code, Code::UnreadableState | Code::PendingMigration)
}

struct Examination<'a, 'p> {
    versions: &'p Versions,
    before: Node<'p>,
    after: Node<'p>,
    lookup: Lookup<'p>,
    messages: &'a mut Vec<Diagnostic>,
}

impl<'p> Examination<'_, 'p> {
    fn run(mut self, soundness: Soundness) -> Review<'p> {
        let Self { versions, before, after, .. } = self;
        let (findings, blocks) = proof::trace(before, after);
        if let Some(limit) = findings.iter().find(|finding| finding.aspect == Aspect::Limit) {
            let message = Diagnostic::new(Code::Limit, &limit.summary).why("The root was not compared in full.");
            self.messages
                .push(message.in_file(&after.module().dir).next("Break the cycle, or shorten the chain of locals."));
        }
        let moves = Moves::of(after);
        let mut census = Census { before, after, lookup: &mut self.lookup, moves: &moves, gaps: BTreeSet::new() };
        let by_files = census.of_files(&findings);
        if !versions.is_module_alone(after.root_id) {
            census.note_dropped_keys();
        }
        let mut trials: Vec<_> =
            after.root().states.iter().map(|state| census.of_state(state, &by_files.created)).collect();
        let mut gaps = census.gaps;
        gaps.extend(enabled::edited(versions, before, after).into_iter().map(Gap::Keys));
        for crossing in crossings::find(&by_files, &mut self.lookup, &findings) {
            if soundness == Soundness::Whole && versions.covers(before, &crossing.old) {
                self.messages.push(crossings::message(&by_files, &moves, &crossing));
            }
        }
        // What no state has cannot be destroyed. With no state at all, the root may be deployed from elsewhere.
        if trials.is_empty() || !after.root().has_read_every_state() {
            trials.push(by_files);
        }
        let added = bad_moves::Added::new(before, &moves);
        for trial in &mut trials {
            trial.losses.retain(|loss| !after.root().migrated.iter().any(|from| from.contains(&loss.old)));
            let removed = trial.take_removed();
            let mut shifts = shifts::take(trial, &mut self.lookup, &findings);
            shifts.retain(|shift| versions.covers(before, &shift.old));
            self.messages.extend(messages::shifted(trial, &shifts));
            pairing::pair(trial, &mut self.lookup, &moves);
            self.messages.extend(added.astray(versions, trial, &mut self.lookup, &moves));
            if !versions.is_module_alone(after.root_id) {
                self.messages.extend(module_providers::stranded(versions, trial, &mut self.lookup, &removed));
            }
            settle(trial, soundness);
            left_out::mark(trial, &mut self.lookup, &added);
        }
        self.messages.extend(bad_moves::rejected(versions, before, &findings));
        self.messages.extend(added.dangling(versions, before, &moves));
        if versions.is_module_alone(after.root_id) {
            return Review { trials, ..Review::default() };
        }
        if soundness == Soundness::Whole {
            let mut providers =
                Providers { versions, before, after, lookup: &mut self.lookup, moves: &moves, gaps: &mut gaps };
            let severity = if is_only_an_example(after) { Severity::Warning } else { Severity::Error };
            let changes = [providers.switched(&findings), providers.edited()].concat();
            self.messages.extend(changes.into_iter().map(|message| Diagnostic { severity, ..message }));
        }
        let unread_calls = self.unread_calls(&findings, &mut gaps);
        for gap in &gaps {
            if !matches!(gap, Gap::Keys(block) | Gap::Module(block) if !versions.covers(after, block)) {
                self.messages.push(messages::not_compared(before, after, gap));
            }
        }
        Review { trials, messages: Vec::new(), seen: self.as_the_folder_sees(blocks), unread_calls }
    }

    /// Another release of a module is worth naming. Other inputs are everyday edits, and are only counted.
    fn unread_calls(&self, findings: &[Finding], gaps: &mut BTreeSet<Gap>) -> usize {
        let mut edited = BTreeSet::new();
        for finding in findings {
            match &finding.aspect {
                Aspect::Argument { old, .. } if old.resource.is_some() || !self.versions.covers(self.before, old) => {}
                Aspect::Argument { new, name, .. } if name == "source" || name == "version" => {
                    gaps.insert(Gap::Module(new.without_keys()));
                }
                Aspect::Argument { new, .. } => _ = edited.insert(new.without_keys()),
                _ => {}
            }
        }
        edited.into_iter().filter(|call| !gaps.contains(&Gap::Module(call.clone()))).count()
    }

    fn as_the_folder_sees(&self, blocks: Vec<Address>) -> BTreeSet<Address> {
        let named = self.before.all().filter(|node| node.module().dir == self.before.project.paths.dir);
        let mut seen = BTreeSet::new();
        for module in named.map(Node::instance) {
            let inside = blocks.iter().filter(|block| block.module.0.starts_with(&module.0));
            seen.extend(inside.map(|block| block.below(module.0.len())));
        }
        seen
    }
}

/// The providers of `examples/NAME` are there to be copied, unless something shows that it is deployed.
fn is_only_an_example(top: Node<'_>) -> bool {
    let (root, module) = (top.root(), top.module());
    let is_deployed = module.backend().is_some() || !root.states.is_empty() || !root.units.is_empty();
    !is_deployed && module.dir.parent().is_some_and(|above| above.ends_with("examples"))
}

/// Drops the losses that a comment accepts, on the block of either end or on a call around it. An address is surely
/// new only if all of the base could be read.
fn settle(trial: &mut Trial<'_>, soundness: Soundness) {
    let (before, after) = (trial.before, trial.after);
    let mut ignores = Ignores::default();
    let mut accepts = |top, address: &Address, code| {
        blocks_to(top, address).iter().any(|it| ignores.accepts_at(&it.location(), code))
    };
    trial.losses.retain(|loss: &Loss| match &loss.successor {
        Successor::None => {
            !accepts(after, &loss.landing, Code::Destroys) && !accepts(before, &loss.old, Code::Destroys)
        }
        Successor::Sure(new) => !accepts(after, new, Code::MissingMove),
        Successor::Likely(news) => !news.iter().any(|new| accepts(after, new, Code::MissingMove)),
    });
    for loss in &mut trial.losses {
        if let (Successor::Sure(new), Soundness::FlawedBase) = (&loss.successor, soundness) {
            loss.successor = Successor::Likely(vec![new.clone()]);
        }
    }
}

impl<'p> Review<'p> {
    /// The blocks for the sure pairs, but for those in `barred`.
    pub fn remedies(&self, versions: &'p Versions, barred: &BTreeSet<Statement>) -> Vec<Remedy> {
        if self.trials.iter().all(|trial| trial.losses.is_empty()) {
            Vec::new()
        } else {
            blocks::plan(versions, &self.trials, barred)
        }
    }

    /// Those of `remedies` that have done harm, or no good. `mended` is the review with all of them written.
    pub fn faulty<'r>(&self, mended: &Review<'_>, remedies: &'r [Remedy]) -> Vec<&'r Remedy> {
        let lost = |review: &Review<'_>| -> BTreeSet<(RootId, Address)> {
            let by_root = review
                .trials
                .iter()
                .flat_map(|trial| trial.losses.iter().map(|it| (trial.after.root_id, it.old.clone())));
            by_root.collect()
        };
        let (were_lost, are_lost) = (lost(self), lost(mended));
        let known: BTreeSet<_> = self.messages.iter().map(|(root, message)| (root, &message.summary)).collect();
        let is_harm = |message: &Diagnostic| matches!(message.code, Code::BadMove | Code::MissingMove);
        let mut faulty = Vec::new();
        for (root, harm) in
            mended.messages.iter().filter(|(root, it)| is_harm(it) && !known.contains(&(root, &it.summary)))
        {
            let text = harm.location().map(|at| block_at(&at.source.text, at.span.start())).unwrap_or_default();
            let is_there = |it: &&Remedy| {
                [&it.statement.1.from, &it.statement.1.to].iter().any(|end| text.contains(&format!(" {end}\n")))
            };
            faulty.extend(suspects(remedies, *root, is_there));
        }
        for (root, address) in are_lost.difference(&were_lost) {
            let block = address.without_keys();
            let names_it = |it: &&Remedy| {
                [&it.statement.1.from, &it.statement.1.to]
                    .iter()
                    .any(|end| end.inside(&it.home).without_keys().contains(&block))
            };
            faulty.extend(suspects(remedies, *root, names_it));
        }
        faulty
    }

    /// Each finding once, with the root that it was first made in.
    pub fn into_messages(self, versions: &Versions) -> Vec<(RootId, Diagnostic)> {
        let mut all = self.messages;
        for trial in &self.trials {
            all.extend(messages::unmended(versions, trial).into_iter().map(|message| (trial.after.root_id, message)));
        }
        all
    }
}

/// The text from `offset` to the end of its block, with plain line ends.
fn block_at(text: &str, offset: usize) -> String {
    let rest = text.get(offset..).unwrap_or_default();
    rest[..rest.find("\n}").map_or(rest.len(), |end| end + 1)].replace('\r', "")
}

/// The remedies that `is_to_blame` picks, or else all that act in `root`, or else all.
fn suspects(remedies: &[Remedy], root: RootId, is_to_blame: impl Fn(&&Remedy) -> bool) -> Vec<&Remedy> {
    let blamed: Vec<_> = remedies.iter().filter(is_to_blame).collect();
    let local: Vec<_> = remedies.iter().filter(|it| it.roots.contains(&root)).collect();
    [blamed, local].into_iter().find(|some| !some.is_empty()).unwrap_or_else(|| remedies.iter().collect())
}

/// Adds the blocks, as one step for each folder.
pub fn write(draft: &mut Draft<'_>, remedies: &[Remedy]) {
    let mut by_folder: BTreeMap<FolderId, Vec<&Remedy>> = BTreeMap::new();
    for remedy in remedies {
        by_folder.entry(remedy.statement.0).or_default().push(remedy);
    }
    for (folder, remedies) in by_folder {
        let title = format!("Add {}", crate::diagnostic::count(remedies.len(), "moved block"));
        let details = remedies.iter().map(|remedy| remedy.statement.1.to_string()).collect();
        let step = draft.step(Step { details, ..Step::new(Migration::AddMoved, remedies[0].root, title).of(folder) });
        let blocks: Vec<String> = remedies.iter().map(|remedy| remedy.statement.1.block()).collect();
        crate::rewrite::moves::append(draft, step, folder, &blocks);
    }
}
