//! The providers that test files put in place of a module's own.
//!
//! Terraform uses a test's `provider` or `mock_provider` block only if the module under test names that provider itself.
//! If only the modules that it calls do, they get the real provider.

use std::collections::BTreeSet;

use super::references::module_run_by;
use super::tree::Node;
use crate::addr::Name;
use crate::config::{Module, Provider};

/// The providers that the tests of `new` replaced while it was `old`, and that now only the modules below it name.
pub fn no_longer_replaced(old: &Module, new: Node<'_>) -> BTreeSet<Name> {
    let is_used_below = |name: &Name| {
        let source = old.source_of(name).short();
        let uses = |module: &Module| module.mentioned().any(|it| module.source_of(&it.name).short() == source);
        let below = new.project.below([new.folder_id()]);
        below.into_iter().any(|folder| uses(&new.project.folder(folder).module))
    };
    let mut names = replaced(new);
    names.retain(|name| names_provider(old, name) && !names_provider(new.module(), name) && is_used_below(name));
    names
}

fn names_provider(module: &Module, name: &Name) -> bool {
    module.requirement(name).is_some() || module.mentioned().any(|it| it.is_default() && it.name == *name)
}

/// The default configurations in the test files that run `node`'s module.
fn replaced(node: Node<'_>) -> BTreeSet<Name> {
    let mut names = BTreeSet::new();
    for home in node.project.testers(node.folder_id()).iter().map(|&id| node.project.folder(id)) {
        for file in &home.tests {
            let mut runs = file.blocks().iter().filter(|block| block.kind == "run");
            if runs.any(|run| module_run_by(&home.module.dir, run) == node.module().dir) {
                let blocks = file.blocks().iter().filter(|it| matches!(it.kind.as_str(), "provider" | "mock_provider"));
                let references = blocks.filter_map(|block| Provider::reference_of(block).ok());
                names.extend(references.filter(|it| it.is_default()).map(|it| it.name));
            }
        }
    }
    names
}
