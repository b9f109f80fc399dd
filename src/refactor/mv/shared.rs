//! Moves blocks into or out of a module whose callers are all named, and all do the same.

use std::collections::BTreeSet;

use super::{Pair, Request, across, check, check_names, describe, pattern};
use crate::addr::{ModulePath, Name};
use crate::edit::Edit;
use crate::model::{FolderId, Project};
use crate::refactor::reuse::Reuse;
use crate::refactor::{carry, lookup};
use crate::rewrite::{FileEdit, Job, Stop};
use crate::source::Span;

pub struct Move {
    /// Never fewer than two.
    callers: Vec<(FolderId, Vec<Pair>)>,
    from: ModulePath,
    to: ModulePath,
    call: Name,
    child: FolderId,
}

impl Move {
    /// `None` unless the blocks pass through one call in each of `folders`, and those are all the calls of one module.
    pub fn of(project: &Project, request: &Request, folders: &[FolderId]) -> Option<Self> {
        let pairs_in = |&folder| Some((folder, pattern::pairs(project.first_use(folder)?, request).ok()?));
        let callers: Vec<(FolderId, Vec<Pair>)> = folders.iter().map(pairs_in).collect::<Option<_>>()?;
        let route = |pair: &Pair| (pair.from.module.path(), pair.to.module.path());
        let (from, to) = route(callers.first()?.1.first()?);
        let (([call], []) | ([], [call])) = (&from.0[..], &to.0[..]) else { return None };
        let child = project.first_use(folders[0])?.call(call)?.1.filter(|it| !it.is_downloaded())?.folder_id();
        let calls = project
            .instances(child)
            .map(|node| node.caller().filter(|(_, it)| it.name == *call).map(|(parent, _)| parent.folder_id()));
        let is_whole = calls.collect::<Option<BTreeSet<_>>>()? == folders.iter().copied().collect();
        let is_one_route =
            callers.iter().flat_map(|(_, pairs)| pairs).all(|pair| route(pair) == (from.clone(), to.clone()));
        let call = call.clone();
        (folders.len() > 1 && is_whole && is_one_route).then_some(Self { callers, from, to, call, child })
    }

    pub fn run(&self, job: &mut Job<'_>) -> Result<(), Stop> {
        let project = job.project();
        for (folder, pairs) in &self.callers {
            let start = lookup::start(&project, *folder)?;
            pairs.iter().try_for_each(|pair| check(start, pair))?;
            check_names(start, pairs)?;
        }
        if self.from.0.is_empty() { self.enter(job) } else { self.leave(job) }
    }

    fn begin(&self, job: &mut Job<'_>, (folder, pairs): &(FolderId, Vec<Pair>)) -> Result<(), Stop> {
        let project = job.project();
        let start = lookup::start(&project, *folder)?;
        let (title, details) = describe(pairs, "Move");
        job.enter(start);
        job.begin(title, details, pairs[0].from.symbol.location_in(lookup::module(start, &self.from)?.module()));
        Ok(())
    }

    /// The first caller's blocks become the module's, and the others' give way to them.
    fn enter(&self, job: &mut Job<'_>) -> Result<(), Stop> {
        let before = job.project();
        before.instances(self.child).try_for_each(carry::check_one_instance)?;
        let settled = before.folder(self.child).module.variables.keys().cloned().collect();
        let mut earlier = Vec::new();
        for caller @ (folder, pairs) in &self.callers {
            self.begin(job, caller)?;
            if earlier.is_empty() {
                across::carry_for_one_caller(job, &self.from, &self.to, pairs)?;
            } else {
                let pairs: super::rename::Names =
                    pairs.iter().map(|it| (it.from.symbol.clone(), it.to.symbol.clone())).collect();
                let blocks = pairs.keys().cloned().collect();
                Reuse { parent: *folder, call: &self.call, blocks, pairs, settled: Some(&settled), earlier: &earlier }
                    .run(job)?;
            }
            earlier.push(*folder);
        }
        Ok(())
    }

    /// Each caller gets what it would get if it were the only one. The proof shows that the module suits them all.
    fn leave(&self, job: &mut Job<'_>) -> Result<(), Stop> {
        let carry = |job: &mut Job<'_>, caller: &(FolderId, Vec<Pair>)| {
            self.begin(job, caller)?;
            across::carry_for_one_caller(job, &self.from, &self.to, &caller.1)
        };
        let mut trials = Vec::new();
        for caller in &self.callers[1..] {
            let mut moves = Vec::new();
            let project =
                job.try_out(|trial| carry(trial, caller).map(|()| moves = std::mem::take(&mut trial.moves)))?;
            trials.push((caller, project, moves));
        }
        carry(job, &self.callers[0])?;
        for (caller, trial, moves) in trials {
            self.begin(job, caller)?;
            job.moves.extend(moves);
            job.edit(|draft, step| {
                let files = edits_towards(draft.project, &trial, caller.0);
                draft.step_mut(step).files.extend(files);
                Ok(())
            })?;
        }
        Ok(())
    }
}

/// Makes the files of `folder` what they are in `wanted`.
fn edits_towards(project: &Project, wanted: &Project, folder: FolderId) -> Vec<FileEdit> {
    let [old, new] = [project, wanted].map(|it| it.folder(folder));
    let [old, new] = [old, new].map(|it| it.all_files().chain(&it.tests).map(|file| &file.source).collect::<Vec<_>>());
    let paths: BTreeSet<_> = old.iter().chain(&new).map(|source| &source.path).collect();
    let edit = |path: &std::path::PathBuf| {
        let [base, result] = [&old, &new].map(|files| files.iter().find(|source| source.path == *path).copied());
        let [was, is] = [base, result].map(|source| source.map_or("", |source| &source.text));
        let edits = vec![Edit::replace(Span::new(0, was.len()), is)];
        (was != is).then(|| FileEdit { path: path.clone(), base: base.cloned(), edits })
    };
    paths.into_iter().filter_map(edit).collect()
}
