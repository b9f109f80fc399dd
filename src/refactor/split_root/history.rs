//! The `moved` blocks that take a root's objects into the call of its thin root.

use std::collections::{BTreeMap, BTreeSet};

use crate::addr::Mode;
use crate::config::Module;
use crate::model::{Node, Storage};
use crate::syntax::{self, Expr, Step};

/// Whether objects may exist under the root's present addresses.
pub(super) fn may_have_state(top: Node<'_>) -> bool {
    matches!(top.root().storage, Storage::Unread(_))
        || top.root().states.iter().any(|state| !state.resources.is_empty())
}

/// The resource or the call that an address starts with.
fn outermost(address: &Expr) -> Option<String> {
    let (root, steps) = address.unwrapped().as_reference()?;
    (root != "data").then_some(format!("{root}.{}", steps.first()?.name()?))
}

/// The module's resources and calls, with those that only its `moved` and `removed` blocks still name.
pub(super) fn objects(module: &Module) -> BTreeSet<String> {
    let resources = module.resources().map(|(_, resource)| &resource.addr).filter(|addr| addr.mode == Mode::Managed);
    let calls = module.calls.iter().map(|call| format!("module.{}", call.name));
    let blocks = module.blocks_of("moved").chain(module.blocks_of("removed"));
    let named = blocks.flat_map(|(_, block)| ["from", "to"].map(|end| outermost(block.body.value(end)?))).flatten();
    resources.map(ToString::to_string).chain(calls).chain(named).collect()
}

/// The resources and calls that the root's states hold outside `module.CALL`.
pub(super) fn recorded(top: Node<'_>, call: &str) -> BTreeSet<String> {
    let resources = top.root().states.iter().flat_map(|state| &state.resources);
    let outermost = resources.filter_map(|resource| match resource.module.0.first() {
        Some((name, _)) => (name != call).then(|| format!("module.{name}")),
        None => (resource.addr.mode == Mode::Managed).then(|| resource.addr.to_string()),
    });
    outermost.collect()
}

/// The `from` and `to` of each block.
///
/// Engines refuse two moves to one address. So an object that the module itself renames enters the call under its
/// oldest name, and the module's own blocks take it from there.
pub(super) fn moves(top: Node<'_>, call: &str) -> Vec<(String, String)> {
    let whole = |address: &Expr| {
        let (_, steps) = address.unwrapped().as_reference()?;
        let has_key = steps.last().and_then(Step::key).is_some();
        (!has_key).then(|| syntax::print(address.unwrapped(), &mut |_| None))
    };
    let mut all = objects(top.module());
    all.extend(recorded(top, call));
    let older: BTreeMap<String, String> = (top.module().blocks_of("moved"))
        .filter_map(|(_, block)| whole(block.body.value("to")?).zip(whole(block.body.value("from")?)))
        .filter(|(to, _)| all.contains(to))
        .collect();
    let destination = |object: &String| match older.iter().find(|(_, from)| *from == object) {
        Some((newer, _)) => newer.clone(),
        None => {
            let names = std::iter::successors(Some(object), |name| older.get(*name)).take(older.len() + 1);
            format!("module.{call}.{}", names.last().unwrap_or(object))
        }
    };
    all.iter().map(|object| (object.clone(), destination(object))).collect()
}
