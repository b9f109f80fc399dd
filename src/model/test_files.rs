//! What test files give the modules that they run: variables, providers and outputs.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::folder::FolderId;
use super::project::Project;
use super::references::{Use, module_run_by};
use super::tree::Node;
use crate::addr::Name;
use crate::config::{ConfigFile, Module, Provider};
use crate::syntax::{Block, Expr, ExprKind, Member};

pub struct TestFile<'p> {
    pub file: &'p Arc<ConfigFile>,
    /// Those of the module that was asked about. There is at least one.
    pub runs: Vec<&'p Block>,
    /// The folders of the modules that its other `run` blocks run.
    pub others: BTreeSet<PathBuf>,
}

impl<'p> TestFile<'p> {
    /// These reach every `run`, whichever module that is about.
    pub fn shared_variables(&self) -> impl Iterator<Item = &'p Block> + use<'p> {
        self.file.blocks().iter().filter(|block| block.kind == "variables")
    }
}

/// The test files that run the module in `folder`.
pub fn running(project: &Project, folder: FolderId) -> Vec<TestFile<'_>> {
    let mut found = Vec::new();
    for home in project.testers(folder).iter().map(|&id| project.folder(id)) {
        for file in &home.tests {
            let mut test = TestFile { file, runs: Vec::new(), others: BTreeSet::new() };
            for run in file.blocks().iter().filter(|block| block.kind == "run") {
                match module_run_by(&home.module.dir, run) {
                    dir if dir == project.folder(folder).module.dir => test.runs.push(run),
                    dir => _ = test.others.insert(dir),
                }
            }
            if !test.runs.is_empty() {
                found.push(test);
            }
        }
    }
    found
}

/// The members of `outputs` in the `override_module` block that `target` is in.
pub fn mocked_outputs<'m>(target: &Use<'m>) -> Option<&'m [Member]> {
    let mut blocks = target.block.body.blocks.iter().chain([target.block]);
    let block = blocks.find(|block| block.kind == "override_module" && block.span.contains(target.span))?;
    match block.body.value("outputs")? {
        Expr { kind: ExprKind::Object(members), .. } => Some(members),
        _ => None,
    }
}

/// The providers that the tests of `new` replaced while it was `old`, and that now only the modules below it name.
///
/// Terraform uses a test's `provider` or `mock_provider` block only if the module under test names that provider itself.
/// If only the modules that it calls do, they get the real provider.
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
    for test in running(node.project, node.folder_id()) {
        let blocks = test.file.blocks().iter().filter(|it| matches!(it.kind.as_str(), "provider" | "mock_provider"));
        let references = blocks.filter_map(|block| Provider::reference_of(block).ok());
        names.extend(references.filter(|it| it.is_default()).map(|it| it.name));
    }
    names
}
