//! The first release of each engine that has a function, an argument or a block.

use crate::addr::{Flavor, Target};
use crate::config::{functions, items};
use crate::model::Node;
use crate::source::Span;
use crate::syntax::Block;

/// Of Terraform, and of OpenTofu. `None` if no release that tfmigrate knows has it.
pub(super) type Since = [Option<(u32, u32)>; 2];

const fn in_both(major: u32, minor: u32) -> Since {
    [Some((major, minor)); 2]
}

/// The others are as old as Terraform 0.12.
pub(super) const FUNCTIONS: &[(&str, Since)] = &[
    ("alltrue", in_both(0, 14)),
    ("anytrue", in_both(0, 14)),
    ("base64gunzip", [None, Some((1, 7))]),
    ("cidrcontains", [None, Some((1, 7))]),
    ("convert", [Some((1, 15)), None]),
    ("endswith", in_both(1, 3)),
    ("ephemeralasnull", [Some((1, 10)), Some((1, 11))]),
    ("issensitive", [Some((1, 8)), Some((1, 7))]),
    ("nonsensitive", in_both(0, 15)),
    ("one", in_both(0, 15)),
    ("plantimestamp", in_both(1, 5)),
    ("sensitive", in_both(0, 15)),
    ("startswith", in_both(1, 3)),
    ("strcontains", in_both(1, 5)),
    ("sum", in_both(0, 13)),
    ("templatestring", [Some((1, 9)), Some((1, 7))]),
    ("textdecodebase64", in_both(0, 14)),
    ("textencodebase64", in_both(0, 14)),
    ("timecmp", in_both(1, 3)),
    ("urldecode", [None, Some((1, 7))]),
];

/// A call such as `provider::aws::arn_parse()` or `core::upper()`.
const NAMESPACES: Since = [Some((1, 8)), Some((1, 7))];
const OPTIONAL_ATTRIBUTES: Since = in_both(1, 3);

/// Arguments and nested blocks, by the type of the block that has them.
pub(super) const ITEMS: &[(&str, &str, Since)] = &[
    ("variable", "const", [Some((1, 15)), Some((1, 12))]),
    ("variable", "deprecated", [Some((1, 15)), Some((1, 10))]),
    ("variable", "ephemeral", [Some((1, 10)), Some((1, 11))]),
    ("variable", "sensitive", in_both(0, 14)),
    ("variable", "validation", in_both(0, 13)),
    ("output", "deprecated", [Some((1, 15)), Some((1, 10))]),
    ("output", "ephemeral", [Some((1, 10)), Some((1, 11))]),
    ("output", "precondition", in_both(1, 2)),
    ("output", "type", [Some((1, 15)), None]),
    ("lifecycle", "action_trigger", [Some((1, 14)), None]),
    ("lifecycle", "enabled", [None, Some((1, 11))]),
    ("lifecycle", "postcondition", in_both(1, 2)),
    ("lifecycle", "precondition", in_both(1, 2)),
    ("lifecycle", "replace_triggered_by", in_both(1, 2)),
];

pub(super) fn lacks(target: Target, [terraform, tofu]: Since) -> bool {
    let since = if target.flavor() == Flavor::OpenTofu { tofu } else { terraform };
    since.is_none_or(|(major, minor)| target < Target::terraform(major, minor).on(target.flavor()))
}

/// Where a top-level block uses something that the engine of `node` does not have.
pub(super) fn missing_feature(node: Node<'_>, block: &Block) -> Option<Span> {
    let target = node.target();
    for holder in block.body.blocks_of("lifecycle").chain([block]) {
        let is_missing = |name| ITEMS.iter().any(|it| holder.kind == it.0 && name == it.1 && lacks(target, it.2));
        if let Some((_, span)) = items(&holder.body).find(|(name, _)| is_missing(*name)) {
            return Some(span);
        }
    }
    super::rules::find_call(block, |name| match name {
        "optional" => lacks(target, OPTIONAL_ATTRIBUTES),
        _ if name.starts_with("core::") || functions::provider_of(name).is_some() => lacks(target, NAMESPACES),
        _ => FUNCTIONS.iter().any(|&(function, since)| function == name && lacks(target, since)),
    })
}
