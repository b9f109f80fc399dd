//! Which states were read, and which were not.

use std::io::{self, Write};

use super::style::printable;
use crate::diagnostic::{count, list};
use crate::model::{Node, Project, Unread};
use crate::plan::Plan;
use crate::state::{Origin, State};

/// With more remote states than this, the rest are counted.
const LISTED: usize = 50;

/// Whether a selected root may have a state that was not read.
pub(super) fn has_unread(project: &Project) -> bool {
    project.selected().any(|top| !top.root().has_read_every_state())
}

pub(super) fn render(plan: &Plan, out: &mut dyn Write) -> io::Result<()> {
    let project = &*plan.before;
    let states = project.selected().flat_map(|top| &top.root().states);
    let (remote, local): (Vec<_>, Vec<_>) = states.partition(|state| state.origin.remote().is_some());
    if !local.is_empty() {
        let files = list(local.iter().map(|state| project.paths.show_state(state)));
        writeln!(out, "Read {}: {}.", count(local.len(), "state"), printable(&files))?;
    }
    for state in remote.iter().take(LISTED) {
        let remark = if state.resources.is_empty() { ", which is empty" } else { "" };
        writeln!(out, "Read {}{remark}.", printable(&project.paths.show_state(state)))?;
    }
    if remote.len() > LISTED {
        writeln!(out, "Read {} more. `--format json` lists them.", remote.len() - LISTED)?;
    }

    let mut unread = Vec::new();
    let mut partial = Vec::new();
    let mut is_remote_needed = false;
    for top in project.selected() {
        for gap in &top.root().unread {
            is_remote_needed |= gap.flag() == Some("--remote");
            match gap {
                Unread::Others => partial.push(project.paths.name(&top.module().dir)),
                _ => unread.push(describe(top, gap)),
            }
        }
    }
    if !unread.is_empty() {
        let only_respells = !plan.steps.is_empty() && !plan.steps.iter().any(|step| step.migration.bears_on_states());
        let advice =
            if is_remote_needed && !only_respells { " Add --remote to read what the engine can reach." } else { "" };
        writeln!(out, "Not read: {}.{advice}", printable(&list(unread)))?;
    }
    if !partial.is_empty() {
        writeln!(
            out,
            "The backend of {} is partial, so other states may exist. --each-backend-config reads them.",
            printable(&list(partial))
        )?;
    }
    Ok(())
}

fn describe(top: Node<'_>, gap: &Unread) -> String {
    let paths = &top.project.paths;
    let root = paths.name(&top.module().dir);
    match gap {
        Unread::Backend(kind) => format!("the {kind} state of {root}"),
        Unread::Unit(dir) => format!("the state of the Terragrunt unit {}", paths.show(dir)),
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
