//! Plans for a published module with a made-up caller, and then takes that caller out of the plan.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::advice::Audience;
use super::{Plan, settle};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Project, Root, Storage};
use crate::plan::Options;
use crate::refactor::{as_module, modernize};
use crate::rewrite::Migration;

pub(super) fn plan(project: &Arc<Project>, options: &Options) -> Result<Plan> {
    let dir = project.paths.show(&project.paths.dir);
    let top = as_module::published(project).with_context(|| {
        format!("--as-module takes the module's own folder, and {dir} has no configuration to migrate")
    })?;
    if top.root().states.iter().any(|state| !state.resources.is_empty()) {
        bail!(
            "{dir} has a state with resources, so it is a root and needs its providers; leave out --as-module, or move that deployment to a root that calls it"
        );
    }
    let (called, caller) = as_module::with_caller(top);
    let called = Arc::new(called);
    let self_locating: BTreeSet<_> = caller.self_locating(&called).collect();
    let mut plan = settle(&called, Audience::Release, |attempt, cautious| {
        modernize::run(attempt, &options.choices(), &(cautious | &self_locating))
    })?;
    let note = caller.note(project, &plan.after);

    let is_made_up = |path: &std::path::Path| caller.file.parent().is_some_and(|dir| path.starts_with(dir));
    for step in plan.steps.iter_mut().filter(|step| step.root == caller.root) {
        step.files.retain(|file| !is_made_up(&file.path));
        step.location.take_if(|location| is_made_up(&location.source.path));
        if matches!(step.migration, Migration::LiftProvider | Migration::DeclareAlias) {
            step.migration = Migration::AsModule;
        }
    }
    plan.steps.retain(|step| !step.is_empty());
    plan.changes.files.retain(|file| !is_made_up(&file.path));
    plan.changes.inputs.retain(|source| !is_made_up(&source.path));
    plan.changes.folders.retain(|(dir, _)| !is_made_up(dir));
    let is_for_users = |message: &Diagnostic| {
        let is_in_caller = message.location().is_some_and(|location| is_made_up(&location.source.path));
        message.is_blocker() || !(is_in_caller || matches!(message.code, Code::InterfaceChanged | Code::NeedsRemove))
    };
    plan.diagnostics.retain(is_for_users);
    plan.diagnostics.iter_mut().for_each(|message| message.labels.retain(|(at, _)| !is_made_up(&at.source.path)));
    plan.diagnostics.extend(note);

    let mut roots = plan.after.roots.clone();
    roots[caller.root.0] = Arc::new(Root { storage: Storage::Local, ..top.root().clone() });
    let after = Arc::new(plan.after.with_layout(plan.after.folders.clone(), roots));
    Ok(Plan { before: Arc::clone(project), after, with_caller: Some(Arc::clone(&plan.after)), ..plan })
}
