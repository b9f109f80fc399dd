//! Objects in a root's states whose provider configuration is gone.

use std::collections::{BTreeMap, BTreeSet};

use super::locate::Locator;
use crate::addr::{Mode, ProviderAddr};
use crate::model::Node;

/// For each configuration that a state names and the files no longer have, the resources that need it.
pub fn stranded_objects(top: Node<'_>) -> BTreeMap<ProviderAddr, BTreeSet<String>> {
    let (mut locator, mut found) = (Locator::new(top), BTreeMap::<_, BTreeSet<_>>::new());
    for (state, resource) in top.root().resources().filter(|(_, resource)| resource.addr.mode == Mode::Managed) {
        for slot in &resource.bindings {
            let located = locator.locate(state, resource, &slot.provider);
            if located.addr.is_none() && located.is_orphan() {
                let address = resource.module.path().qualify(&resource.addr);
                found.entry((*slot.provider).clone()).or_default().insert(address);
            }
        }
    }
    found
}
