//! What a module holds that tfmigrate does not understand, and so does not vouch for.

use super::tree::Node;
use crate::addr::ProviderRef;
use crate::config::{Bearing, Unknown};

/// Everything in this one module that is not on the list. A root also has what its Terragrunt units hold.
pub fn unknowns(node: Node<'_>) -> Vec<Unknown> {
    let mut found: Vec<Unknown> = node.module().files().flat_map(|file| &file.unknowns).cloned().collect();
    if node.is_root() {
        found.extend(node.root().units.iter().chain(&node.root().other_units).flat_map(|unit| &unit.unknowns).cloned());
        found.extend(query_providers(node));
    }
    found
}

/// `terraform query` adds these to the root, where they would collide with a new block of the same name.
fn query_providers(top: Node<'_>) -> Vec<Unknown> {
    let mut found = Vec::new();
    for file in &top.folder().queries {
        for block in file.blocks().iter().filter(|block| block.kind == "provider") {
            let alias = block.body.value("alias").and_then(|alias| alias.as_str());
            let reference = ProviderRef { name: block.label(0).into(), alias: alias.map(Into::into) };
            let what = format!("the provider {reference} in a query file");
            found.push(Unknown { at: file.at(block.header()), what, bears_on: Bearing::Provider(reference) });
        }
    }
    found
}
