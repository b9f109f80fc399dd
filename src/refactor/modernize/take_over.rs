//! The stages of `--bump` and `--vendor`, before and after the lift.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::diagnostic::Diagnostic;
use crate::model::take_over::{Release, TakeOver, Way};
use crate::model::{Node, Project};
use crate::proof::{self, Aspect, Claim, Orphans};
use crate::refactor::take_over;
use crate::rewrite::{Attempt, Stopped};

/// Each request that no blocker has stopped, with its module as it was read.
fn requests<'p>(original: &'p Project, attempt: &Attempt<'_>) -> Vec<(Node<'p>, &'p TakeOver)> {
    let mut requests = Vec::new();
    for top in original.selected() {
        for request in &top.root().take_overs {
            let Some(module) = top.find(&request.call) else { continue };
            let is_held = module.lineage().any(|node| attempt.restrictions.is_held(node.folder_id()));
            if !is_held && !attempt.restrictions.is_stalled(original, module.folder_id()) {
                requests.push((module, request));
            }
        }
    }
    requests
}

pub(super) fn begin(attempt: &mut Attempt<'_>, original: &Project) -> Result<(), Stopped> {
    for (read, request) in requests(original, attempt) {
        if let Some(blocker) = obstacle(read, request) {
            return Err(vec![(read.folder_id(), blocker)]);
        }
        let Some(module) = read.counterpart(&attempt.project) else { continue };
        attempt.project = Arc::new(take_over::adopted(module, request));
        if let Way::Vendor(package) = &request.way {
            attempt.executables.extend(package.executables.iter().map(|path| package.copy.join(path)));
            attempt.run(|draft| {
                if let Some(module) = read.counterpart(draft.project) {
                    take_over::vendor(draft, module, package);
                }
            })?;
        }
    }
    Ok(())
}

/// The call is edited once, for every root that has it. They must all be in the run, and have one release.
fn obstacle(module: Node<'_>, request: &TakeOver) -> Option<Diagnostic> {
    let (parent, call) = module.caller()?;
    let project = module.project;
    for place in project.instances(parent.folder_id()) {
        let root = project.paths.name(&place.top().module().dir);
        if !place.root().is_selected {
            return Some(take_over::left_out(module, request, &root));
        }
        if let Some((_, Some(other))) = place.call(&call.name)
            && texts(other) != texts(module)
        {
            return Some(take_over::blocker(module, &format!("{root} has downloaded another release of it")).next(
                "Have every root ask for one release, and run the engine's `init -upgrade` in each. Then run this again.",
            ));
        }
    }
    None
}

fn texts(module: Node<'_>) -> Vec<&str> {
    let folders = module.project.below([module.folder_id()]);
    let files = folders.into_iter().flat_map(|id| module.project.folder(id).module.files());
    let mut texts: Vec<&str> = files.map(|file| file.source.text.as_str()).collect();
    texts.sort_unstable();
    texts
}

pub(super) fn finish(attempt: &mut Attempt<'_>, original: &Project) -> Result<(), Stopped> {
    for (read, request) in requests(original, attempt) {
        if let Way::Bump(release) = &request.way {
            bump(attempt, read, release)?;
        }
    }
    Ok(())
}

/// Puts the release in place of the lifted old one, and has the prover compare their provider settings.
fn bump(attempt: &mut Attempt<'_>, read: Node<'_>, release: &Release) -> Result<(), Stopped> {
    let lifted = Arc::clone(&attempt.project);
    let Some(old) = read.counterpart(&lifted) else { return Ok(()) };
    let folders = lifted.below([old.folder_id()]);
    attempt.forget_edits_in(&folders.iter().map(|id| lifted.folder(*id).module.dir.as_path()).collect());
    attempt.project = Arc::new(take_over::released(old, release, read.project));
    attempt.run(|draft| {
        if let Some(new) = read.counterpart(draft.project) {
            take_over::bump(draft, new, release, read.folder_id());
        }
    })?;

    let version = &release.version;
    let Some(new) = read.counterpart(&attempt.project) else {
        return Err(refusal(read, &format!("{version} cannot be read")));
    };
    for node in new.subtree() {
        if let Some(provider) = node.module().providers.iter().find(|provider| node.owns(provider)) {
            return Err(refusal(read, &format!("{version} still configures {}", provider.reference)));
        }
    }
    let claim = Claim { orphans: Orphans::Later, ..Claim::default() };
    let roots: BTreeSet<_> = lifted.instances(old.folder_id()).map(|node| node.root_id).collect();
    let findings = proof::prove(&lifted, &attempt.project, &roots, &claim).findings;
    let concerns_providers =
        |aspect: &Aspect| matches!(aspect, Aspect::Provider { .. } | Aspect::Loading | Aspect::Limit);
    match findings.iter().find(|finding| finding.stops_the_step() && concerns_providers(&finding.aspect)) {
        Some(finding) => Err(refusal(read, &format!("with {version}, {}", finding.summary))),
        None => Ok(()),
    }
}

fn refusal(module: Node<'_>, problem: &str) -> Stopped {
    vec![(module.folder_id(), take_over::blocker(module, problem))]
}
