//! The block that a test file gets for one provider configuration.

use std::sync::Arc;

use crate::addr::ProviderRef;
use crate::config::{ConfigFile, Format, Module, Provider, Written};
use crate::edit::{self, Edit};
use crate::eval::concrete;
use crate::model::Project;
use crate::rewrite::draft::hcl::{self, Position};
use crate::rewrite::expression::{Expression, substitute};
use crate::syntax::{self, Block, Reference, quote};

/// How many locals in a row a setting is followed through.
const MAX_LOCALS: usize = 8;

/// A run that lacks the configuration, and its module as it was.
pub(super) struct Gap<'p> {
    pub run: &'p Block,
    pub module: &'p Module,
}

/// The file's `provider` and `mock_provider` blocks.
pub(super) fn stand_ins(file: &ConfigFile) -> impl Iterator<Item = (ProviderRef, &Block)> {
    let blocks = file.blocks().iter().filter(|block| matches!(block.kind.as_str(), "provider" | "mock_provider"));
    blocks.filter_map(|block| Some((Provider::reference_of(block).ok()?, block)))
}

/// The file's mock of that provider: the one with no alias, if there are several.
pub(super) fn mock_for<'f>(file: &'f ConfigFile, reference: &ProviderRef) -> Option<&'f Block> {
    let mocks = stand_ins(file).filter(|(other, block)| block.kind == "mock_provider" && other.name == reference.name);
    mocks.min_by_key(|(other, _)| other.alias.is_some()).map(|(_, block)| block)
}

/// A mock where the file mocks that provider, and otherwise the block that the module had, if it is right for all `gaps`.
pub(super) fn block(project: &Project, file: &ConfigFile, reference: &ProviderRef, gaps: &[Gap<'_>]) -> Option<String> {
    if let Some(mock) = mock_for(file, reference) {
        return copied_mock(file, mock, reference);
    }
    let mut texts: Vec<Option<String>> = gaps.iter().map(|gap| gap.old_block(project, file, reference)).collect();
    texts.dedup();
    if texts.len() == 1 { texts.pop()? } else { None }
}

/// It keeps the mock's data, which the resources that it now covers may need.
fn copied_mock(file: &ConfigFile, mock: &Block, reference: &ProviderRef) -> Option<String> {
    let source = &file.source;
    let edits = match (mock.body.attribute("alias"), &reference.alias) {
        _ if file.format == Format::Json => return None,
        (Some(old), Some(new)) => vec![Edit::replace(old.value.span, quote(new))],
        (Some(old), None) => vec![hcl::remove_item(source, old.span())],
        (None, Some(new)) => {
            let gap = if mock.body.attributes.is_empty() { "\n" } else { "" };
            hcl::add_items(source, mock.braces, Position::First, &format!("alias = {}{gap}", quote(new)))
        }
        (None, None) => Vec::new(),
    };
    edit::splice(&source.text, mock.span, &edits).ok()
}

impl Gap<'_> {
    /// A test's provider sees none of the module's names, so each is replaced by its value in this run.
    fn old_block(&self, project: &Project, file: &ConfigFile, reference: &ProviderRef) -> Option<String> {
        let [block] = self.module.provider(reference)?.block.parts() else { return None };
        if block.file.format == Format::Json || !may_copy(project, &block.file) {
            return None;
        }
        let mut edits = Vec::new();
        let mut is_closed = true;
        block.arguments(&mut Vec::new(), &mut |_, value, bound| {
            edits.extend(substitute::edits(block.written(value), bound, &mut |name| {
                let text = self.value(project, file, name, 0);
                is_closed &= text.is_some();
                Some((Expression::read(&text?)?, 1))
            }));
        });
        edits.extend(
            block.body.attribute("version").map(|version| hcl::remove_item(&block.file.source, version.span())),
        );
        let text = edit::splice(&block.file.source.text, block.span, &edits).ok()?;
        is_closed.then(|| syntax::spaced(&text))
    }

    fn value(&self, project: &Project, file: &ConfigFile, name: Reference<'_>, depth: usize) -> Option<String> {
        match (name.root, name.name(0)?) {
            ("var", name) => self.variable(file, name),
            ("local", name) if depth < MAX_LOCALS => {
                let local = self.module.local(name).filter(|local| may_copy(project, local.file))?;
                self.closed(project, file, local, depth + 1)
            }
            _ => None,
        }
    }

    fn closed(&self, project: &Project, file: &ConfigFile, written: Written<'_>, depth: usize) -> Option<String> {
        let mut is_closed = true;
        let text = substitute::applied(written, &mut |name| {
            let text = if is_closed { self.value(project, file, name, depth) } else { None };
            is_closed = text.is_some();
            Some((Expression::read(&text?)?, 1))
        });
        is_closed.then_some(text.text)
    }

    /// Only a value that the test itself gives. A default could be overridden by whoever runs the test.
    fn variable(&self, file: &ConfigFile, name: &str) -> Option<String> {
        let variable = self.module.variable(name)?;
        let of_file = file.blocks().iter().filter(|block| block.kind == "variables");
        let given = self.run.body.blocks_of("variables").chain(of_file).find_map(|block| block.body.value(name))?;
        let value = concrete::convert(&concrete::constant(given), &variable.kind()).ok()?;
        if value.is_null() && variable.fallback().is_some() {
            return None;
        }
        value.to_hcl()
    }
}

fn may_copy(project: &Project, file: &Arc<ConfigFile>) -> bool {
    !(project.is_ignored)(&file.source.path)
}
