//! Which of the states that a command bears on were read, and which were not.

use std::collections::BTreeSet;
use std::io::{self, Write};

use super::style::printable;
use crate::diagnostic::{count, list};
use crate::model::{Node, Project, Unread};
use crate::plan::Plan;
use crate::state::{Origin, State};

/// Whether a selected root may have a state that was not read.
pub(super) fn has_unread(project: &Project) -> bool {
    project.selected().any(|top| !top.root().has_read_every_state())
}

/// `plan` looks at the state of every root. A refactoring bears only on the roots that it changes.
fn roots_concerned(plan: &Plan) -> Vec<Node<'_>> {
    let (before, after) = (&*plan.before, &*plan.after);
    if !plan.is_refactoring || plan.steps.is_empty() {
        return before.selected().collect();
    }
    let with_steps: BTreeSet<_> = plan.steps.iter().map(|step| step.root).collect();
    let is_edited = |node: Node<'_>| !std::ptr::eq(node.folder(), after.folder(node.folder_id()));
    before.selected().filter(|top| with_steps.contains(&top.root_id) || top.all().any(is_edited)).collect()
}

pub(super) fn render(plan: &Plan, out: &mut dyn Write) -> io::Result<()> {
    let roots = roots_concerned(plan);
    let paths = &plan.before.paths;
    let mut sentences = Vec::new();
    let states: Vec<&State> = roots.iter().flat_map(|top| &top.root().states).map(|state| &**state).collect();
    if !states.is_empty() {
        let is_empty_remote = |state: &State| state.origin.remote().is_some() && state.resources.is_empty();
        let names = states
            .iter()
            .map(|state| paths.show_state(state) + if is_empty_remote(state) { ", which is empty" } else { "" });
        sentences.push(format!("Read {}: {}.", count(states.len(), "state"), list(names)));
    }

    let gaps = || roots.iter().flat_map(|top| top.root().unread.iter().map(move |gap| (*top, gap)));
    let unread: Vec<String> =
        gaps().filter(|(_, gap)| **gap != Unread::Others).map(|(top, gap)| describe(top, gap)).collect();
    // A `moved` block works in every state, read or not.
    if plan.is_refactoring && unread.len() > 2 {
        sentences.push(format!("Not read: {}.", count(unread.len(), "state")));
    } else if !unread.is_empty() {
        sentences.push(format!("Not read: {}.", list(unread)));
    }
    let needs_no_state = plan.is_refactoring || !plan.steps.iter().any(|step| step.migration.bears_on_states());
    if gaps().any(|(_, gap)| gap.needs_remote()) && (plan.steps.is_empty() || !needs_no_state) {
        sentences.push("Add --remote to read what the engine can reach.".into());
    }
    let partial: Vec<String> =
        gaps().filter(|(_, gap)| **gap == Unread::Others).map(|(top, _)| paths.name(&top.module().dir)).collect();
    if !partial.is_empty() {
        let roots = list(partial);
        sentences.push(format!(
            "The backend of {roots} is partial, so other states may exist. --each-backend-config reads them."
        ));
    }
    if sentences.is_empty() { Ok(()) } else { writeln!(out, "{}", printable(&sentences.join(" "))) }
}

fn describe(top: Node<'_>, gap: &Unread) -> String {
    let paths = &top.project.paths;
    let root = paths.name(&top.module().dir);
    match gap {
        Unread::Backend(kind) => format!("the {kind} state of {root}"),
        Unread::Absent(path) => format!("{} (not here)", paths.show(path)),
        Unread::Unit(dir) | Unread::OtherSource(dir) => format!("the state of the Terragrunt unit {}", paths.show(dir)),
        Unread::ComputedPath => format!("the state of {root}, whose path is computed"),
        Unread::Failed(path) => format!("the state at {}", paths.show(path)),
        Unread::Others => format!("any other state of the partial backend of {root}"),
    }
}

/// One root's part of `--format json`.
#[derive(serde::Serialize)]
pub(in crate::report) struct Listing {
    read: Vec<Read>,
    unread: Vec<String>,
}

#[derive(serde::Serialize)]
struct Read {
    /// The file, or the folder in which the engine reached the backend.
    path: String,
    key: Option<String>,
    workspace: String,
}

impl Listing {
    pub fn of(top: Node<'_>) -> Self {
        let read = |state: &State| Read {
            path: top.project.paths.in_repository(state.origin.path()),
            key: match &state.origin {
                Origin::Local(_) => None,
                Origin::Remote(remote) => remote.key.clone(),
            },
            workspace: state.workspace.to_string(),
        };
        Self {
            read: top.root().states.iter().map(|state| read(state)).collect(),
            unread: top.root().unread.iter().map(|gap| describe(top, gap)).collect(),
        }
    }
}
