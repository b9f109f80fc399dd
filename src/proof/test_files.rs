//! The tests of a module go on running, and go on replacing what they replaced.

use super::comparison::Comparison;
use super::finding::Aspect;
use crate::config::{Variable, history};
use crate::model::{Node, Role, Use, references, test_files};
use crate::source::Location;
use crate::syntax::Block;

impl<'p> Comparison<'p> {
    pub(super) fn test_files(&mut self, node: Node<'p>) {
        let Some(old) = self.formerly(node).first().copied() else { return };
        for name in test_files::no_longer_replaced(old.module(), node) {
            let summary = format!("the tests would use the real provider {name}, and no longer their own");
            self.differs(Aspect::Loading, node, None, summary);
        }
        // Faults are counted, since an old one can have got another name.
        for find in [unset_variables, unmocked_outputs] {
            let (were, mut are) = (find(old), find(node));
            if are.len() > were.len() {
                are.retain(|(fault, _)| were.iter().all(|(known, _)| known != fault));
                if let Some((summary, at)) = are.into_iter().next() {
                    self.differs(Aspect::TestFile, node, Some(at), summary);
                }
            }
        }
    }
}

/// Each required variable that a `run` of the module does not set. A root's can come from its `.tfvars` files.
fn unset_variables(node: Node<'_>) -> Vec<(String, Location)> {
    let mut found = Vec::new();
    for test in test_files::running(node.project, node.folder_id()).iter().filter(|_| !node.is_root()) {
        for (name, _) in node.module().variables.iter().filter(|(_, it)| Variable(it).default().is_none()) {
            let sets = |block: &Block| block.body.value(name).is_some();
            let unset = test.runs.iter().filter(|run| !run.body.blocks_of("variables").any(sets));
            if !test.shared_variables().any(sets) {
                found.extend(
                    unset.map(|run| (format!("this test would not set var.{name}"), test.file.at(run.header()))),
                );
            }
        }
    }
    found
}

/// An `override_module` gives null for each output that it does not name.
fn unmocked_outputs(node: Node<'_>) -> Vec<(String, Location)> {
    let overridden = |target: &Use<'_>| {
        let address =
            history::address(target.expr).filter(|it| it.resource.is_none() && target.role == Role::Target)?;
        node.find(&address.module.path())
    };
    let mut found = Vec::new();
    for target in references::in_tests(node.project, node.folder_id()) {
        let Some((child, mocks)) = overridden(&target).zip(test_files::mocked_outputs(&target)) else { continue };
        for name in child.module().outputs.keys() {
            if mocks.iter().all(|mock| mock.key.as_str() != Some(name)) {
                found.push((format!("this test would give null for the output {name}"), target.location()));
            }
        }
    }
    found
}
