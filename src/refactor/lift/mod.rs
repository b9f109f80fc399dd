//! `lift-provider`: moves each module's own provider configurations to the root, and passes them down.
//!
//! `route` decides, from the modules upwards, what each call must pass. `emit` then writes those decisions, from
//! the roots downwards. `block`, `translate`, `names`, `fallback`, `guard` and `export` put a block into the
//! root's terms.

mod alias;
mod block;
mod comments;
mod emit;
mod export;
mod fallback;
mod from_history;
mod guard;
mod names;
mod notes;
mod ordinary;
mod route;
mod subjects;
mod to_root;
mod translate;
mod unused_variables;

use std::collections::BTreeSet;

pub use from_history::revive;
pub use subjects::own_blocks;

use crate::addr::Name;
use crate::model::FolderId;
use crate::rewrite::Draft;

/// A call whose instances would each need provider settings of their own.
pub struct RepeatedCall {
    pub folder: FolderId,
    pub name: Name,
    /// The module whose block could therefore not be lifted.
    pub subject: FolderId,
}

/// Returns the repeated calls that stopped a lift.
///
/// The modules in `cautious` export every setting that is not a literal, since rewriting them was not proved right.
pub fn plan(draft: &mut Draft<'_>, cautious: &BTreeSet<FolderId>) -> Vec<RepeatedCall> {
    let subjects = subjects::find(draft);
    if subjects.is_empty() {
        return Vec::new();
    }
    let plain = draft.project.without_overrides();
    let routes = route::Routes::decide(draft, plain.as_ref(), &subjects);
    if draft.has_refusals() {
        return Vec::new();
    }
    emit::write(draft, plain.as_ref(), &routes, cautious)
}
