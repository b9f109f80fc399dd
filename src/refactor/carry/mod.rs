//! Carries blocks to another folder with what they need. `mv`, `extract` and `inline` are built from this.
//!
//! [`MovedBlocks`] knows what the blocks read and what reads them. Each such reference is a `crossing`. `into_module` and
//! `out_of_module` turn crossings into the variables and outputs of the call's `boundary`. Whatever takes the place of a
//! variable or an output is first written as a local. Later passes `adjust` the meta-arguments, take out the
//! `disabled_blocks`, `simplify` what a constant decides, and `inline_locals` that are not worth a name.

mod adjust;
mod boundary;
mod conversion;
mod crossing;
mod disabled_blocks;
mod inline_locals;
mod into_module;
mod kept_variables;
mod legacy;
mod moved_blocks;
mod out_of_module;
mod providers;
pub mod repeated;
mod simplify;

pub use self::adjust::Adjustments;
pub use self::boundary::Boundary;
pub use self::crossing::Crossing;
pub use self::into_module::{Arrival, into_module};
pub use self::moved_blocks::{Along, MovedBlocks, local_source};
pub use self::out_of_module::{Departure, out_of_module};
pub use self::providers::{local_name, to_root};
use crate::config::Call;
use crate::diagnostic::{Code, Diagnostic, list};
use crate::model::Node;
use crate::rewrite::Stop;

/// The call of that name in `parent`, and its module.
fn called<'p>(parent: Node<'p>, name: &str) -> Result<(&'p Call, Node<'p>), Stop> {
    match parent.call(name) {
        Some((call, Some(child))) => Ok((call, child)),
        _ => Err(super::lookup::missing(parent, &format!("module.{name}"))),
    }
}

/// A block that left a call with OpenTofu's `enabled`, or entered it, would exist at other times.
pub fn check_always_enabled(call: &Call) -> Result<(), Stop> {
    let Some(enabled) = call.block.enabled() else { return Ok(()) };
    let blocker = Diagnostic::new(Code::CannotMove, format!("module.{} has enabled", call.name))
        .at(enabled.location())
        .why("That switches every block of the module on and off, so objects could be created or destroyed.")
        .next("Only a call without enabled can take in or give up a block.");
    Err(blocker.into())
}

/// Blocks can pass through the call of `child` as they are only if it has one instance for each of its caller's.
pub fn check_one_instance(child: Node<'_>) -> Result<(), Stop> {
    let Some((_, call)) = child.caller() else { return Ok(()) };
    if let Some(repetition) = call.repetition() {
        let word = if call.block.value("count").is_some() { "count" } else { "for_each" };
        let blocker = Diagnostic::new(Code::CannotMove, format!("module.{} has {word}", call.name))
            .at(repetition.location())
            .why("Each instance has its own copy of every block, so objects would be created or destroyed.")
            .next("Move the blocks through this call alone, with a `mv` of its own.");
        return Err(blocker.into());
    }
    check_always_enabled(call)
}

/// An edit to a module is an edit for all who use it.
pub fn check_sole_caller(child: Node<'_>) -> Result<(), Stop> {
    let project = child.project;
    let Some((parent, call)) = child.caller() else { return Ok(()) };
    let describe = |other: Node<'_>| {
        let Some((above, other_call)) = other.caller() else { return Some("a deployment of its own".to_owned()) };
        let is_same = above.folder_id() == parent.folder_id() && other_call.name == call.name;
        (!is_same).then(|| format!("module.{} in {}", other_call.name, project.show_folder(above.folder_id())))
    };
    let others: std::collections::BTreeSet<String> =
        project.instances(child.folder_id()).filter_map(describe).collect();
    if others.is_empty() {
        return Ok(());
    }
    let summary = format!("{} is also used by {}", project.show_folder(child.folder_id()), list(others));
    let blocker = Diagnostic::new(Code::CannotMove, summary)
        .at(call.block.location())
        .why("They would gain or lose the same blocks, and with them objects.")
        .next("Name every caller with -C if each is to do the same. Otherwise give this call a copy of the module.");
    Err(blocker.into())
}
