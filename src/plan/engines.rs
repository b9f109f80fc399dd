//! Messages about the way from the engine that a root uses to its target.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::addr::Target;
use crate::diagnostic::{Code, Diagnostic, list};
use crate::model::{Node, Project};

pub(super) fn newer_targets(project: &Project) -> Vec<Diagnostic> {
    let mut advice: Vec<Diagnostic> = Vec::new();
    let mut upgraded: BTreeMap<(Target, Target), Vec<&Path>> = BTreeMap::new();
    for top in project.selected() {
        let root = top.root();
        let Some(current) = root.current else { continue };
        if root.is_upgraded() && !root.states.is_empty() && !root.diagnostics.iter().any(Diagnostic::is_blocker) {
            upgraded.entry((current, root.target)).or_default().push(&top.module().dir);
        }
    }
    for ((current, target), dirs) in upgraded {
        let names = list(dirs.iter().map(|dir| project.paths.name(dir)));
        let summary = format!("{target} is newer than {current}, which wrote the state of {names}");
        let warning = Diagnostic::new(Code::NewerTarget, summary)
            .in_file(dirs[0])
            .why("The older engine may not read the result.")
            .next(format!("Run only {target} there from now on, in pipelines too."));
        advice.push(warning);
    }
    advice
}

/// The first `required_version` that would keep an engine that `--to` names from running.
pub(super) fn excluded_target(top: Node<'_>) -> Option<Diagnostic> {
    let target = top.target();
    if top.root().current.is_none_or(|current| current == target) {
        return None;
    }
    let mut seen = BTreeSet::new();
    let modules = top.all().filter(|node| seen.insert(node.folder_id()));
    let mut places = modules.flat_map(|node| node.module().excluding(target));
    let mut warning = Diagnostic::new(Code::RequiredVersion, format!("required_version excludes {target}"))
        .at(places.next()?.location())
        .why("That engine will refuse to run here.")
        .next(format!("Change it to \">= {}\" with these edits.", target.first_version()))
        .caused_by(format!("excluding {target}"));
    warning.also.extend(places.map(|written| written.location()));
    Some(warning)
}
