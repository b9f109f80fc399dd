//! `state-moved` for a new root that names the state of another, as a copy of a folder does until its key is edited.

use rustc_hash::FxHashMap;

use super::super::roots::remote_state;
use super::super::versions::Versions;
use super::state_moved::has_objects;
use super::{Finding, unless_accepted};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::model::{Node, StateLocation};

pub fn find(versions: &Versions<'_>) -> Vec<Finding> {
    let is_new = |top: &Node<'_>| versions.is_new(top.root_id);
    let news: Vec<Node<'_>> = versions.after.selected().filter(is_new).collect();
    if news.is_empty() {
        return Vec::new();
    }
    let mut owners: FxHashMap<String, Vec<Node<'_>>> = FxHashMap::default();
    for top in versions.after.tops().filter(|top| !is_new(top) && has_objects(*top)) {
        if let Some(state) = state_of(top) {
            owners.entry(state.to_string()).or_default().push(top);
        }
    }
    let paths = &versions.after.paths;
    let mut messages = Vec::new();
    for top in news {
        let Some(state) = state_of(top) else { continue };
        // Where roots share a key already, workspaces or a wrapper keep them apart.
        let Some([owner]) = owners.get(&state.to_string()).map(Vec::as_slice) else { continue };
        if state_of(*owner).as_ref() != Some(&state) {
            continue;
        }
        let [own, other] = [top, *owner].map(|top| paths.name(&top.module().dir));
        let message = Diagnostic::new(Code::StateMoved, format!("the new root {own} has the state of {other}, {state}"))
            .maybe_at(top.module().backend().map(|backend| backend.location()))
            .why(format!("In the same workspace, the engine would take the objects of {other} for its own, and change or destroy them."))
            .next("Give it a place of its own. If it runs in another workspace, put `# tfmigrate:ignore state-moved` above this block.");
        messages.push(Diagnostic { severity: Severity::Warning, ..message });
    }
    unless_accepted(None, messages)
}

fn state_of(top: Node<'_>) -> Option<StateLocation> {
    let is_deployed = top.root().units.is_empty() && top.root().backend_configs.is_empty() && !top.is_an_example();
    remote_state(top).filter(|state| is_deployed && state.is_complete())
}
