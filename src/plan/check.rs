//! Plans `check`: finds what the change loses, tries the missing `moved` blocks, and keeps those that do no harm.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::advice::Audience;
use super::{Options, Plan};
use crate::check::{self, Cause, DataFiles, Finding, Remedy, Versions};
use crate::diagnostic::{Diagnostic, Severity};
use crate::model::{Project, RootId};
use crate::rewrite::Attempt;
use crate::rewrite::Restrictions;

pub struct Request<'f> {
    /// The base, as the summary names it.
    pub base: String,
    pub files: DataFiles<'f>,
    /// What reading the base has turned up.
    pub notes: Vec<Diagnostic>,
    pub fixes: bool,
    pub is_strict: bool,
}

/// What a plan of `check` has beside its steps and messages.
pub struct Checked {
    pub base: String,
    /// The roots that the change reaches.
    pub roots: Vec<RootId>,
    /// How many of the findings `--fix` would mend.
    pub mendable: usize,
    /// For each message, the roots that it was found in.
    pub found_in: Vec<BTreeSet<RootId>>,
}

pub fn plan(base: &Project, project: &Project, request: Request<'_>) -> Plan {
    let versions = Versions::new(base, project, Some(request.files));
    let restrictions = Restrictions::default();
    let Mended { mut attempt, remedies, mut findings } = mend(&versions, &restrictions);
    let mut mendable = 0;
    if !request.fixes {
        attempt = Attempt::new(&versions.after, &restrictions);
        mendable = remedies.len();
    }
    let plan = attempt.into_plan(Vec::new(), Audience::Migrations);
    if !request.fixes || !plan.refused.is_empty() {
        findings.extend(remedies.iter().flat_map(|it| check::mendable(&versions, it, "this again with --fix")));
    }
    findings.extend(request.notes.into_iter().map(|note| Finding::new(None, note)));
    let (mut diagnostics, mut found_in): (Vec<Diagnostic>, Vec<_>) =
        check::merged(&versions, findings).into_iter().unzip();
    for message in diagnostics.iter_mut().filter(|it| request.is_strict && it.severity == Severity::Warning) {
        message.severity = Severity::Error;
    }
    let roots =
        versions.roots().filter(|&root| versions.is_reported(root) && !versions.is_module_alone(root)).collect();
    diagnostics.extend(plan.refused.iter().map(|(_, blocker)| blocker.clone()));
    found_in.resize(diagnostics.len(), BTreeSet::new());
    let checked = Checked { base: request.base, roots, mendable, found_in };
    Plan { diagnostics, check: Some(checked), ..plan }
}

/// Warnings for `plan`: the objects of a state that the files no longer declare, and that have a likely successor.
pub(super) fn unmoved(project: &Project, options: &Options) -> Vec<Diagnostic> {
    if !project.selected().collect::<Vec<_>>().into_par_iter().any(check::has_orphans) {
        return Vec::new();
    }
    let versions = Versions::new(project, project, None);
    let restrictions = Restrictions::default();
    let Mended { remedies, mut findings, .. } = mend(&versions, &restrictions);
    let flags: String = options.reading_flags().iter().map(ToString::to_string).collect();
    let command = project.paths.command(&format!("check --fix{flags}"));
    findings.extend(remedies.iter().flat_map(|remedy| check::mendable(&versions, remedy, &command)));
    findings.retain(|finding| finding.cause == Cause::NewAddress);
    let warning = |(message, _)| Diagnostic { severity: Severity::Warning, ..message };
    check::merged(&versions, findings).into_iter().map(warning).collect()
}

/// The working tree with every block that is sure.
struct Mended<'g> {
    attempt: Attempt<'g>,
    remedies: Vec<Remedy>,
    /// What is still found then.
    findings: Vec<Finding>,
}

fn mend<'g>(versions: &Versions<'_>, restrictions: &'g Restrictions) -> Mended<'g> {
    let review = check::review(versions);
    let mut barred = BTreeSet::new();
    // Each round bars at least one more block, and there are only so many to try.
    loop {
        let remedies = review.remedies(versions, &barred);
        let mut attempt = Attempt::new(&versions.after, restrictions);
        if remedies.is_empty() {
            return Mended { attempt, remedies, findings: review.findings };
        }
        if let Err(refusals) = attempt.run(|draft| check::write(draft, &remedies)) {
            let is_refused = |it: &&Remedy| refusals.iter().any(|(folder, _)| *folder == it.statement.0);
            let refused: Vec<_> = remedies.iter().filter(is_refused).collect();
            let refused = if refused.is_empty() { remedies.iter().collect() } else { refused };
            barred.extend(refused.into_iter().map(|remedy| remedy.statement.clone()));
            continue;
        }
        let mended = versions.with_after(&attempt.project);
        let second = check::review(&mended);
        let faulty = review.faulty(&second, &remedies);
        if faulty.is_empty() {
            return Mended { attempt, remedies, findings: second.findings };
        }
        barred.extend(faulty.into_iter().map(|remedy| remedy.statement.clone()));
    }
}
