//! Which workspaces a root is likely to have, by what it does with the name of one that is not known.

use std::collections::BTreeSet;

use crate::addr::Name;

#[derive(Clone, Default)]
pub struct WorkspaceNames {
    /// The keys of the maps that it is looked up in.
    pub(super) keys: BTreeSet<Name>,
    /// Whether one of those lookups has a default, which serves any other workspace.
    pub(super) has_fallback: bool,
    /// The names that it is compared with.
    pub(super) compared: BTreeSet<Name>,
}

impl WorkspaceNames {
    /// Those to compare, where `self` is of the base. A key that leaves a map is taken for a workspace that is gone, and
    /// one that joins it for a new workspace. A name in a comparison can be that of one that exists, in either version.
    pub fn likely(&self, now: &Self) -> BTreeSet<Name> {
        let mut names = self.keys.clone();
        let has_only_keys = !self.keys.is_empty() && !self.has_fallback;
        // With no name in the base, the workspace is better left unknown.
        if !has_only_keys && (!self.keys.is_empty() || !self.compared.is_empty()) {
            names.extend(self.compared.iter().chain(&now.compared).cloned());
            names.insert("default".into());
        }
        names.retain(|name| now.keys.is_empty() || now.keys.contains(name) || !self.keys.contains(name));
        names
    }
}
