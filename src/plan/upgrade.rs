//! Messages about the way from the engine that a root uses to its target.

use std::collections::BTreeSet;

use crate::addr::Constraint;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::Node;

pub(super) fn advise(top: Node<'_>) -> Vec<Diagnostic> {
    [newer_target(top), excluded_target(top)].into_iter().flatten().collect()
}

fn newer_target(top: Node<'_>) -> Option<Diagnostic> {
    let root = top.root();
    if !root.is_upgraded() || root.states.is_empty() || root.diagnostics.iter().any(Diagnostic::is_blocker) {
        return None;
    }
    let name = top.project.paths.name(&top.module().dir);
    let summary = format!("{} is newer than {}, which wrote the state of {name}", root.target, root.current?);
    let warning = Diagnostic::new(Code::NewerTarget, summary)
        .in_file(&top.module().dir)
        .why("The older engine may not read the result.")
        .next(format!("Run only {} here from now on, everywhere that this root is applied.", root.target));
    Some(warning)
}

/// The first `required_version` that would keep an engine that `--to` names from running.
fn excluded_target(top: Node<'_>) -> Option<Diagnostic> {
    let target = top.target();
    if top.root().current.is_none_or(|current| current == target) {
        return None;
    }
    let mut seen = BTreeSet::new();
    let modules = top.all().filter(|node| seen.insert(node.folder_id()));
    let excludes = |constraint: &Constraint| !constraint.admits_release(target);
    let mut places = modules.flat_map(|node| node.module().required_versions()).filter(|(_, it)| excludes(it));
    let mut warning = Diagnostic::new(Code::RequiredVersion, format!("required_version excludes {target}"))
        .at(places.next()?.0.location())
        .why("That engine will refuse to run here.")
        .next(format!("Change it to \">= {}\" with these edits.", target.first_version()))
        .caused_by(format!("excluding {target}"));
    warning.also.extend(places.map(|(written, _)| written.location()));
    Some(warning)
}
