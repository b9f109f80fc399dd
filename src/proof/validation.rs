//! The engine validates what a plan never evaluates, and then it knows locals and no variables. So under `count = 0`,
//! `var.zone.id` passes where `local.zone.id` fails for a null.

use crate::eval::concrete::Modules;
use crate::model::{Node, Symbol};
use crate::source::Location;
use crate::syntax::{Attribute, Block};

/// The nested blocks that a plan can pass over, even in a resource that has an instance.
const SOMETIMES_READ: [&str; 4] = ["dynamic", "lifecycle", "provisioner", "connection"];

/// Each argument that a plan can pass over, and that surely fails.
pub(super) fn failing_arguments(node: Node<'_>) -> Vec<(String, Location)> {
    let known = Modules::validating();
    let mut arguments = Vec::new();
    for symbol in Symbol::all_in(node.module()).into_iter().filter(|symbol| symbol.address().is_some()) {
        let Some(block) = symbol.block_in(node.module()) else { continue };
        let may_be_off = block.repetition().is_some();
        if may_be_off {
            arguments.extend(block.attributes());
        }
        for (part, nested) in block.blocks() {
            if may_be_off || SOMETIMES_READ.contains(&nested.kind.as_str()) {
                arguments.extend(validated(&known, node, nested).into_iter().map(|argument| (part, argument)));
            }
        }
    }
    let mut faults = Vec::new();
    for (part, argument) in arguments {
        if known.fails(node, &argument.value) {
            faults.push((format!("the value of {} is an error", argument.name), part.file.at(argument.value.span)));
        }
    }
    faults
}

/// The arguments in a nested block. A `dynamic` block over nothing has none.
fn validated<'b>(known: &Modules<'_>, node: Node<'_>, block: &'b Block) -> Vec<&'b Attribute> {
    if let Some(collection) = block.iterator().and(block.body.value("for_each"))
        && known.value(node, collection).entries().is_ok_and(|entries| entries.is_empty())
    {
        return Vec::new();
    }
    let mut arguments: Vec<&Attribute> = block.body.attributes.iter().collect();
    for nested in &block.body.blocks {
        arguments.extend(validated(known, node, nested));
    }
    arguments
}
