//! A module that cannot be deployed by itself is rehearsed through a caller that is made up for it.

use std::sync::Arc;

use super::subjects::{Root, Subject};
use crate::model::{Node, Project};
use crate::plan::Plan;
use crate::refactor::as_module;

/// Both versions of the project, with the caller in the place of the root. It passes on each of its variables, and a
/// provider configuration of its own for each that the module expects.
#[derive(Clone)]
pub struct Caller {
    pub before: Arc<Project>,
    pub after: Arc<Project>,
}

pub fn added_where_needed<'p>(plan: &Plan, subject: &Subject<'p>) -> Subject<'p> {
    let roots = subject.roots.iter().map(|root| Root { caller: caller_for(plan, root), ..root.clone() });
    Subject { roots: roots.collect() }
}

fn caller_for(plan: &Plan, root: &Root<'_>) -> Option<Caller> {
    let called = |top: Node<'_>| Arc::new(as_module::with_caller(top).0);
    let top = root.before.top;
    // Under `--as-module` the caller has been given the blocks that the upgrade note asks for.
    if let Some(after) = plan.with_caller.as_ref().filter(|_| top.module().dir == top.project.paths.dir) {
        return Some(Caller { before: called(top), after: Arc::clone(after) });
    }
    let is_needed = plan.transfer.is_none() && needs_a_caller(top);
    is_needed.then(|| Caller { before: called(top), after: called(root.after.top) })
}

/// Whether it uses an alias that it does not configure, or has an output that the engine refuses in a root.
fn needs_a_caller(top: Node<'_>) -> bool {
    let module = top.module();
    module.mentioned().any(|reference| !reference.is_default() && module.provider(reference).is_none())
        || module.outputs.values().any(|output| output.flag("ephemeral") == Some(true))
}
