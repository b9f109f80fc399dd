//! Hands an attempt's edits to the prover, and turns what it finds into blockers and warnings.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Attempt, Stopped};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{FolderId, Node, Project, RootId};
use crate::proof::{self, Aspect, Claim, Finding, Proof, StateEdit, Verdict};

pub fn failure(summary: String) -> Diagnostic {
    Diagnostic::new(Code::Proof, summary)
        .why("tfmigrate could not show that its rewrite changes nothing real, so it left this part alone.")
        .next("Make this change by hand. If it is a harmless one, please report it too.")
}

impl Attempt<'_> {
    /// Proves every edit since `before` in every root that the plan changes, and counts their resources.
    pub fn prove(&mut self, before: &Project, claim: &Claim) -> Result<(), Stopped> {
        let proof = self.compare(before, &self.changed_roots(), claim);
        self.judge(&proof.findings)?;
        self.accept(before, proof);
        Ok(())
    }

    pub fn compare(&self, before: &Project, roots: &BTreeSet<RootId>, claim: &Claim) -> Proof {
        let mut claim = claim.clone();
        for change in self.steps.iter().filter_map(|step| step.state.as_ref()) {
            let edit = StateEdit {
                state: Arc::clone(&change.state),
                rebinds: change.rebinds.clone(),
                moves: change.patch.moved.clone(),
            };
            claim.states.push(edit);
        }
        proof::prove(before, &self.project, roots, &claim)
    }

    /// Counts what a proof that stops nothing has compared, and warns of the rest.
    pub fn accept(&mut self, before: &Project, proof: Proof) {
        // The prover sees only the files, in which these have had their new configuration all along.
        let roots = self.changed_roots();
        let doubted = || self.doubted.iter().filter(|resource| roots.contains(&resource.root));
        self.checked = proof.same.saturating_sub(doubted().filter(|resource| resource.is_declared).count());
        self.unchecked = proof.unchecked + doubted().count();
        for finding in proof.findings {
            let warning = Diagnostic::new(Code::Unvouched, finding.summary.clone())
                .why("What depends on it could not be compared, so it is not counted as checked.")
                .next("Correct it, then plan again.");
            self.report(placed(warning, &finding, before));
        }
    }

    /// Proves the edits since `before` that later ones build on. Those will also rebind the states.
    pub fn prove_stage(&mut self, before: &Project, claim: Claim) -> Result<(), Stopped> {
        let claim = Claim { orphans: proof::Orphans::Later, ..claim };
        let roots = self.roots_edited_since(before);
        self.judge(&proof::prove(before, &self.project, &roots, &claim).findings)
    }

    fn judge(&mut self, findings: &[Finding]) -> Result<(), Stopped> {
        let stopping: Vec<&Finding> = findings.iter().filter(|finding| finding.stops_the_step()).collect();
        if stopping.is_empty() {
            return Ok(());
        }
        let subjects: BTreeSet<FolderId> = self.steps.iter().flat_map(|step| step.subjects.iter().copied()).collect();
        let mut blamed: Vec<(FolderId, &Finding)> = Vec::new();
        for of_one_root in stopping.chunk_by(|a, b| a.root == b.root) {
            let already = blamed.len();
            for finding in of_one_root {
                if let Some(culprit) = finding.culprit.filter(|culprit| subjects.contains(culprit)) {
                    blamed.push((culprit, finding));
                }
            }
            if blamed.len() == already {
                let suspects = self.suspects(of_one_root[0].root, &subjects);
                blamed.extend(suspects.into_iter().map(|subject| (subject, of_one_root[0])));
            }
        }
        let mut stopped = Stopped::new();
        for (subject, finding) in blamed {
            let blocker = lasting_obstacle(finding).unwrap_or_else(|| {
                self.unproved.insert(subject);
                failure(finding.summary.clone())
            });
            stopped.push((subject, placed(blocker, finding, &self.project)));
        }
        Err(stopped)
    }

    /// Through a linked file, the module to blame can be one that the root does not reach.
    fn suspects(&self, root: RootId, subjects: &BTreeSet<FolderId>) -> BTreeSet<FolderId> {
        let reached = self.project.top(root).all().map(Node::folder_id);
        let reached: BTreeSet<FolderId> = reached.filter(|folder| subjects.contains(folder)).collect();
        if reached.is_empty() { subjects.clone() } else { reached }
    }
}

/// The blocker for a finding that any other rewrite would get too.
fn lasting_obstacle(finding: &Finding) -> Option<Diagnostic> {
    let summary = finding.summary.clone();
    let blocker = match (&finding.aspect, finding.verdict) {
        (Aspect::Unknown, _) => Diagnostic::new(Code::NotUnderstood, summary)
            .why("It could bear on this change, so the change could not be checked.")
            .next(
                "Take it out for now. If it has no bearing, write `# tfmigrate:ignore not-understood` above its block.",
            ),
        (Aspect::Limit, _) => Diagnostic::new(Code::Limit, summary)
            .why("It could not be followed to its origin, so no rewrite of it could be checked.")
            .next("Break the cycle, or shorten the chain of locals."),
        (Aspect::State | Aspect::History, Verdict::Unchecked) => Diagnostic::new(Code::UnreadState, summary)
            .why("That is safe only if every state of the root has been read.")
            .next("Add --remote, to read every workspace through the engine."),
        _ => return None,
    };
    Some(blocker)
}

fn placed(mut diagnostic: Diagnostic, finding: &Finding, project: &Project) -> Diagnostic {
    if let Some(folder) = finding.culprit.and_then(|culprit| project.folders.get(culprit.0)) {
        diagnostic = diagnostic.in_file(&folder.module.dir);
    }
    match &finding.location {
        Some(location) => diagnostic.at(location.clone()),
        None => diagnostic,
    }
}
