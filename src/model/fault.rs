//! What the target engine would refuse in the way that providers are declared and passed.

use std::collections::BTreeSet;

use super::resolve::Binding;
use super::tree::Node;
use crate::addr::ProviderRef;
use crate::config::Call;

impl Node<'_> {
    /// Whether it can pass on only a configuration that it has a block for. So it is in a root before 0.15, and in every
    /// module on 0.11.
    pub fn passes_only_blocks(self) -> bool {
        !self.target().has_expressions() || (self.is_root() && !self.target().has_configuration_aliases())
    }
}

/// Each configuration that is wrong in this module, with what is wrong with it.
pub fn faults(node: Node<'_>) -> BTreeSet<(ProviderRef, &'static str)> {
    let (module, target) = (node.module(), node.target());
    let passed = |reference: &ProviderRef| node.caller().is_some_and(|(_, call)| call.passes(reference).is_some());
    let mut faults = BTreeSet::new();
    let mut check = |reference: &ProviderRef, is_wrong: bool, fault| {
        if is_wrong {
            faults.insert((reference.clone(), fault));
        }
    };

    for reference in module.used.iter().chain(module.passed_on()) {
        check(reference, matches!(node.resolve(reference), Binding::Missing), "is configured nowhere");
        let is_undeclared =
            !reference.is_default() && module.provider(reference).is_none() && !module.expects(reference);
        check(reference, is_undeclared && target.has_expressions(), "is used and not declared");
    }
    for reference in module.passed_without_a_block() {
        check(reference, !node.is_root() && !passed(reference), "is passed on but only inherited");
        check(reference, node.passes_only_blocks(), "is passed and has no block");
    }
    for reference in module.requirements.iter().flat_map(|requirement| &requirement.aliases) {
        check(reference, !passed(reference) && module.provider(reference).is_none(), "is expected and not passed");
        check(
            reference,
            !target.has_configuration_aliases(),
            "is in configuration_aliases, which this engine cannot read",
        );
    }
    let is_restricted = |call: &Call| call.repetition().is_some() || call.block.value("depends_on").is_some();
    for provider in module.providers.iter().filter(|provider| provider.is_configured()) {
        let is_below_one = node.lineage().filter_map(Node::caller).any(|(_, call)| is_restricted(call));
        check(&provider.reference, is_below_one, "is configured below a call with count, for_each or depends_on");
    }
    if let Some((parent, call)) = node.caller() {
        for entry in &call.passed {
            let (reference, block) = (&entry.child.reference, module.provider(&entry.child.reference));
            let differs = node.source_of(&reference.name) != parent.source_of(&entry.parent.reference.name);
            check(reference, differs, "is passed a configuration of another provider");
            check(reference, block.is_some_and(|block| block.is_configured()), "is both passed and configured");
            let is_unknown = !reference.is_default() && block.is_none() && !module.expects(reference);
            check(reference, is_unknown && target.has_expressions(), "is passed and not declared");
        }
    }
    faults
}
