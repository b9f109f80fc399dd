//! What stops a destroy before it starts, and what stops the calls from being deleted after it.

use super::Request;
use super::scope::Scope;
use crate::addr::Mode;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Node, Storage};

/// Resources with `prevent_destroy` that have, or may have, an object.
pub fn protected(scope: &Scope<'_>) -> Vec<Diagnostic> {
    let mut blockers = Vec::new();
    let nodes = scope.tops().into_iter().flat_map(Node::all);
    for node in nodes.filter(|node| scope.covers(node.root_id, &node.path())) {
        // Override files come last, and the last setting of a resource holds.
        let mut settings = std::collections::BTreeMap::new();
        for file in node.module().files().filter(|file| file.mentions("prevent_destroy")) {
            for block in file.document().body.blocks_of("resource") {
                for value in block.body.blocks_of("lifecycle").filter_map(|it| it.body.value("prevent_destroy")) {
                    let setting = (value.as_flag() == Some(true)).then(|| file.at(value.span));
                    settings.insert(block.labels.join("."), setting);
                }
            }
        }
        let (path, root) = (node.path(), node.root());
        let exists = |name: &str| {
            root.states.iter().any(|state| {
                let mut managed = state.resources.iter().filter(|it| it.addr.mode == Mode::Managed);
                managed.any(|it| {
                    it.module.path() == path && it.addr.to_string() == name && !state.instances(it).is_empty()
                })
            })
        };
        for (name, at) in settings.into_iter().filter_map(|(name, at)| Some((name, at?))) {
            if root.lacks_a_state() || exists(&name) {
                blockers.push(
                    Diagnostic::new(Code::PreventDestroy, format!("{} has prevent_destroy", path.qualify(name)))
                        .at(at)
                        .why("The engine would refuse the destroy, so nothing was detached.")
                        .next("Take the setting out if the object may go, or add --keep-objects to leave it running."),
                );
            }
        }
    }
    blockers
}

/// States that may hold objects of the modules, and were not read.
pub fn unseen_states(scope: &Scope<'_>, request: &Request) -> Vec<Diagnostic> {
    const WHY: &str = "A state that was not read is not an empty state. With the call deleted, objects in it would be \
                       destroyed unseen or left without a provider.";
    let names = scope.names();
    let unseen = |top: Node<'_>| {
        let root = top.project.paths.name(&top.module().dir);
        let blocker = match &top.root().storage {
            Storage::Unread(kind) => {
                Diagnostic::new(Code::UnreadState, format!("{names} stays until the {kind} state of {root} is read"))
                    .next("Add --remote, to read every workspace through the engine.")
            }
            _ if top.root().lacks_a_state() => {
                Diagnostic::new(Code::UnreadState, format!("{names} stays until every state of {root} is read"))
                    .next(top.root().how_to_read())
            }
            _ if !request.no_other_states && top.root().is_partial && top.root().declared.is_empty() => {
                let summary =
                    format!("{names} stays, because the backend of {root} is partial and may have other states");
                Diagnostic::new(Code::UnreadState, summary).next(
                    "Name every -backend-config that the root is used with, by --each-backend-config or one run for \
                     each. When no state has objects in the module, add --no-other-states.",
                )
            }
            _ => return None,
        };
        Some(blocker.why(WHY).in_file(&top.module().dir).maybe_at(top.module().backend().map(|it| it.location())))
    };
    scope.tops().into_iter().filter_map(unseen).collect()
}
