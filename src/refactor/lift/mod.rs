//! `lift-provider`: moves each module's own provider configurations to the root, and passes them down.
//!
//! `route` decides, from the modules upwards, what each call must pass. `emit` then writes those decisions, from
//! the roots downwards. `block`, `translate`, `select`, `convert`, `guard` and `export` put a block into the
//! root's terms.

mod block;
mod convert;
mod emit;
mod export;
mod guard;
mod notes;
mod revive;
mod route;
mod select;
mod subjects;
mod to_root;
mod translate;

use std::collections::BTreeSet;

pub(super) use crate::rewrite::text::{replaced, standalone};
pub use revive::revive;
pub use subjects::own_blocks;
pub(super) use translate::literal_member;

use crate::model::FolderId;
use crate::rewrite::Draft;

/// The modules in `cautious` export every setting that is not a literal, since rewriting them was not proved right.
pub fn plan(draft: &mut Draft<'_>, cautious: &BTreeSet<FolderId>) {
    let subjects = subjects::find(draft);
    if subjects.is_empty() {
        return;
    }
    let plain = draft.project.without_overrides();
    let routes = route::Routes::decide(draft, plain.as_ref(), &subjects);
    if draft.has_refusals() {
        return;
    }
    emit::write(draft, plain.as_ref(), &routes, cautious);
}
