//! The plan for a refactoring: its edits, its `moved` blocks and the proof. It is made whole or not at all.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::Plan;
use super::advice::Audience;
use crate::addr::Relocation;
use crate::diagnostic::{Code, Diagnostic, Severity, count, list};
use crate::model::{FolderId, Project, RootId};
use crate::proof::{Aspect, Finding, Verdict};
use crate::refactor::lookup;
use crate::refactor::operation::{Refactoring, Selection};
use crate::rewrite::{
    Attempt, Job, Restrictions, Shortcut, Shortcuts, Step, Stop, downloads, moves, targets, test_providers,
};

/// Past this many findings, more would only bury the first.
const MAX_FINDINGS: usize = 10;
/// Each takes a whole proof.
const MAX_SHORTCUTS_TRIED: usize = 40;

pub(super) fn plan(project: &Arc<Project>, refactoring: &Refactoring) -> Result<Plan> {
    let restrictions = Restrictions::new(project);
    // What covers a whole tree passes over the parts that cannot be read.
    let reach = refactoring.operation.reach();
    if !restrictions.problems.is_empty() && (!reach.is_recursive || reach.mentioning.is_some()) {
        // A lift can go on in other roots. A refactoring is one unit, so each of these stops it.
        let blockers =
            restrictions.problems.iter().map(|problem| Diagnostic { severity: Severity::Blocker, ..problem.clone() });
        return Ok(finish(Attempt::new(project, &restrictions), blockers.collect()));
    }
    let planned = refactoring
        .select(project)
        .and_then(|selection| Planner { project, restrictions: &restrictions, refactoring, selection }.plainest());
    match planned {
        Ok(plan) => Ok(plan),
        Err(Stop::Blocked(blockers)) => Ok(finish(Attempt::new(project, &restrictions), blockers)),
        Err(Stop::Usage(message)) => bail!(message),
    }
}

struct Planner<'a> {
    project: &'a Arc<Project>,
    restrictions: &'a Restrictions,
    refactoring: &'a Refactoring,
    selection: Selection,
}

struct Refusal {
    stop: Stop,
    /// One that objects, where the proof covered several.
    root: Option<RootId>,
}

impl From<Stop> for Refusal {
    fn from(stop: Stop) -> Self {
        Self { stop, root: None }
    }
}

impl Planner<'_> {
    /// The plan with as many shortcuts as the proof allows.
    fn plainest(&self) -> Result<Plan, Stop> {
        let all = Shortcuts::default();
        let mut refusal = match self.attempt(&all, None) {
            Ok(plan) => return Ok(plan),
            Err(refusal) => refusal,
        };
        let (asked, blockers) = (all.into_asked(), refusal.stop.blockers());
        if asked.is_empty() {
            return Err(refusal.stop);
        }
        // The search for the shortcuts to give up asks only one root that objects. All roots then judge what it found.
        let mut allowed = asked.clone();
        while !allowed.is_empty() {
            let (fewer, plan) = match self.accepted_by(refusal.root, &allowed) {
                Ok(found) => found,
                Err(_) if refusal.root.is_some() => (BTreeSet::new(), None),
                Err(stop) => return self.without_the_culprits(&asked, blockers).ok_or(stop),
            };
            match plan.map_or_else(|| self.attempt(&Shortcuts::only(fewer.clone()), None), Ok) {
                Ok(plan) => return Ok(plan),
                Err(next) => refusal = next,
            }
            allowed = if fewer.len() < allowed.len() { fewer.into_iter().collect() } else { Vec::new() };
        }
        self.without_the_culprits(&asked, blockers).ok_or(refusal.stop)
    }

    /// As many as `root` accepts of `shortcuts`, which it refuses together. With no root, all are asked, and so the plan
    /// is proved.
    fn accepted_by(
        &self,
        root: Option<RootId>,
        shortcuts: &[Shortcut],
    ) -> Result<(BTreeSet<Shortcut>, Option<Plan>), Stop> {
        let mut allowed = BTreeSet::new();
        let mut best = self.attempt(&Shortcuts::only(BTreeSet::new()), root).map_err(|refusal| refusal.stop)?;
        let mut failed = vec![shortcuts];
        while let Some(group) = failed.pop() {
            if group.len() == 1 {
                continue;
            }
            let mut is_culprit_ahead = false;
            for half in group.chunks(group.len().div_ceil(2)) {
                let more: BTreeSet<Shortcut> = allowed.iter().chain(half).cloned().collect();
                let is_worth_a_try = !is_culprit_ahead || half.len() == 1;
                match is_worth_a_try.then(|| self.attempt(&Shortcuts::only(more.clone()), root)) {
                    Some(Ok(plan)) => (best, allowed, is_culprit_ahead) = (plan, more, true),
                    _ => failed.push(half),
                }
            }
        }
        Ok((allowed, root.is_none().then_some(best)))
    }

    /// For where the long way cannot be proved either. Gives up each shortcut without which fewer `blockers` are left.
    fn without_the_culprits(&self, asked: &[Shortcut], mut blockers: usize) -> Option<Plan> {
        let mut allowed: BTreeSet<Shortcut> = asked.iter().cloned().collect();
        for shortcut in asked.iter().take(MAX_SHORTCUTS_TRIED) {
            allowed.remove(shortcut);
            match self.attempt(&Shortcuts::only(allowed.clone()), None) {
                Ok(plan) => return Some(plan),
                Err(Refusal { stop, .. }) if (1..blockers).contains(&stop.blockers()) => blockers = stop.blockers(),
                Err(_) => _ = allowed.insert(shortcut.clone()),
            }
        }
        None
    }

    /// With `only`, no other root is compared, and the plan must not be carried out.
    fn attempt(&self, shortcuts: &Shortcuts, only: Option<RootId>) -> Result<Plan, Refusal> {
        let Refactoring { operation, in_state, .. } = self.refactoring;
        let start = lookup::start(self.project, self.selection.folders[0])?;
        let mut job = Job::new(Attempt::new(self.project, self.restrictions), shortcuts, operation.migration(), start);
        job.in_state = *in_state;
        operation.run_in_all(&mut job, &self.selection.folders)?;
        targets::follow(&mut job)?;
        test_providers::keep(&mut job, self.project)?;
        moves::record(&mut job, self.project)?;
        downloads::follow(&mut job, self.project);
        let Job { mut attempt, claim, moves, mut messages, explanations, .. } = job;

        let mut roots = attempt.changed_roots();
        roots.retain(|&root| only.is_none_or(|only| root == only));
        let proof = attempt.compare(self.project, &roots, &claim);
        let stopping: Vec<&Finding> = proof.findings.iter().filter(|finding| finding.stops_the_step()).collect();
        if let Some(first) = stopping.first() {
            let root = (roots.len() > 1 && claim.transfer.is_none()).then_some(first.root);
            let blockers = stopping.into_iter().take(MAX_FINDINGS).map(|finding| blocker(self.project, finding));
            let blockers = if explanations.is_empty() { blockers.collect() } else { explanations };
            return Err(Refusal { stop: Stop::Blocked(blockers), root });
        }
        messages.extend(self.restrictions.problems.iter().chain(&self.restrictions.warnings).cloned());
        messages.extend(needs_init(&moves));
        messages.extend(passed_over(self.project, &self.selection));
        attempt.accept(self.project, proof);
        attempt.steps = joined(std::mem::take(&mut attempt.steps));
        Ok(Plan { transfer: claim.transfer.clone(), claim, ..finish(attempt, messages) })
    }
}

fn blocker(project: &Project, finding: &Finding) -> Diagnostic {
    let (code, why, next) = match (&finding.aspect, finding.verdict) {
        (Aspect::State, Verdict::Differs) => (
            Code::NameTaken,
            "An object in the state would get another's block, or lose its provider.",
            "Choose another name, or first apply the changes that are pending.",
        ),
        (Aspect::Move | Aspect::History, _) => (
            Code::WouldChange,
            "The new moves do not fit with the moved, removed and import blocks that are there, or with the state.",
            "Apply what is pending everywhere and delete the blocks that have done their work, then run this again.",
        ),
        (Aspect::Loading, _) => (
            Code::WouldChange,
            "The engine would not load the result, so nothing was written.",
            "Change the place that is shown so that it no longer needs what moves, then run this again.",
        ),
        (Aspect::TestFile, _) => (
            Code::WouldChange,
            "The test passes today, and could fail afterwards.",
            "Add the value to the test, or take that part out of the test, then run this again.",
        ),
        (Aspect::AwaitedOutput, _) => (
            Code::NameTaken,
            "It does without that output today, and would start to use this one's value.",
            "Choose another name, or first change that read.",
        ),
        _ => (
            Code::WouldChange,
            "tfmigrate could not show that the engine would plan no change, so nothing was written.",
            "Write the place that is shown so that it does not depend on the old name or place, then run this again.",
        ),
    };
    let dir = &project.top(finding.root).module().dir;
    let summary = match project.selected().nth(1) {
        Some(_) => format!("in {}, {}", project.paths.show(dir), finding.summary),
        None => finding.summary.clone(),
    };
    let blocker = Diagnostic::new(code, summary).why(why).next(next);
    match &finding.location {
        Some(location) => blocker.at(location.clone()),
        None => blocker.in_file(dir),
    }
}

fn needs_init(moves: &[(FolderId, Relocation)]) -> Option<Diagnostic> {
    let is_new_call = |it: &&Relocation| it.from.resource.is_none() && it.from.module.path() != it.to.module.path();
    let call = moves.iter().map(|(_, relocation)| relocation).find(is_new_call)?;
    Some(moves::run_init(&call.to.module.path()))
}

fn passed_over(project: &Project, selection: &Selection) -> Option<Diagnostic> {
    let first = selection.passed_over.first()?;
    let names = list(selection.passed_over.iter().map(|dir| project.paths.name(dir)));
    let note = Diagnostic::new(
        Code::PassedOver,
        format!("{} passed over: {names}", count(selection.passed_over.len(), "folder")),
    );
    Some(note.in_file(first).why("A folder that a glob matches need not have what the command names."))
}

/// The passes of one step, as one.
fn joined(passes: Vec<Step>) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for mut pass in passes {
        match steps.last_mut() {
            Some(step)
                if step.number.is_some()
                    && step.number == pass.number
                    && step.subjects == pass.subjects
                    && step.state.is_none()
                    && pass.state.is_none() =>
            {
                step.files.append(&mut pass.files);
                step.moves.append(&mut pass.moves);
                if pass.details.starts_with(&step.details) {
                    step.details = pass.details;
                }
            }
            _ => steps.push(pass),
        }
    }
    steps
}

fn finish(attempt: Attempt<'_>, messages: Vec<Diagnostic>) -> Plan {
    Plan { is_refactoring: true, ..attempt.into_plan(messages, Audience::Refactoring) }
}
