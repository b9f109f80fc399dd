//! What a lift means for `.tftest.hcl` files.
//!
//! A test's providers stand in for those of the module that it runs, by name and alias. So a module that is run by
//! itself no longer has its lifted blocks, and a root has new ones that its mocks do not cover.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use path_clean::PathClean;
use rustc_hash::FxHashMap;

use crate::addr::ProviderRef;
use crate::config::{ConfigFile, Module, Provider};
use crate::diagnostic::{Code, Diagnostic, list};
use crate::model::{FolderId, Project};
use crate::syntax::{Block, ExprKind, quote};

pub(super) fn advise(before: &Project, after: &Project) -> Vec<Diagnostic> {
    if before.folders.iter().all(|folder| folder.tests.is_empty()) {
        return Vec::new();
    }
    let changed = before.folder_ids().filter(|id| !Arc::ptr_eq(&before.folders[id.0], &after.folders[id.0]));
    let changed: FxHashMap<&Path, FolderId> = changed.map(|id| (before.folder(id).module.dir.as_path(), id)).collect();
    let files = before.folders.iter().flat_map(|folder| folder.tests.iter().map(|file| (&folder.module.dir, file)));
    let advise = |(dir, file): (&std::path::PathBuf, &Arc<ConfigFile>)| {
        let mut gaps = Gaps::default();
        for run in file.blocks.iter().filter(|block| block.kind == "run") {
            let source = run.body.blocks_of("module").find_map(|module| module.body.value("source")?.as_str());
            if let Some(&id) = changed.get(dir.join(source.unwrap_or(".")).clean().as_path()) {
                gaps.find(before, after, id, file, run);
            }
        }
        gaps.warning(before, file)
    };
    files.filter_map(advise).collect()
}

/// What one test file lacks.
#[derive(Default)]
struct Gaps<'p> {
    blocks: BTreeMap<ProviderRef, String>,
    /// Entries for the `providers` maps of runs.
    entries: Vec<String>,
    runs: Vec<&'p Block>,
    would_fail: bool,
}

impl<'p> Gaps<'p> {
    fn find(&mut self, before: &Project, after: &Project, id: FolderId, file: &'p ConfigFile, run: &'p Block) {
        let (old, new) = (&before.folder(id).module, &after.folder(id).module);
        let stand_ins =
            || file.blocks.iter().filter(|block| matches!(block.kind.as_str(), "provider" | "mock_provider"));
        let is_mocked = |name: &str| stand_ins().any(|block| block.kind == "mock_provider" && block.label(0) == name);
        let lost = lost(before, id, new);
        let gained = new.providers.iter().map(|provider| &provider.reference);
        let gained = gained.filter(|reference| old.provider(reference).is_none() && is_mocked(&reference.name));
        let gained = gained.filter(|reference| !lost.contains_key(reference)).map(|reference| (reference, None));

        for (reference, block) in lost.iter().map(|(reference, block)| (*reference, *block)).chain(gained) {
            let is_declared = stand_ins().any(|block| {
                block.label(0) == reference.name
                    && block.body.value("alias").and_then(|alias| alias.as_str()) == reference.alias.as_deref()
            });
            // With a map, a run gets only what the map lists.
            let is_listed = run.body.value("providers").map(|map| {
                let ExprKind::Object(members) = &map.kind else { return true };
                members.iter().any(|member| file.source[member.key.span].trim_matches('"') == reference.to_string())
            });
            if is_listed.unwrap_or(is_declared) {
                continue;
            }
            if is_listed.is_some() {
                self.entries
                    .push(format!("`{reference} = {reference}` to the providers of run {}", quote(run.label(0))));
            }
            if !is_declared {
                self.blocks.insert(reference.clone(), stand_in(reference, block, is_mocked(&reference.name)));
            }
            self.would_fail |= lost.contains_key(reference);
            self.runs.push(run);
        }
    }

    fn warning(mut self, project: &Project, file: &ConfigFile) -> Option<Diagnostic> {
        self.runs.dedup_by_key(|run| run.span);
        let (at, name) = (file.at(self.runs.first()?.header()), project.paths.show(&file.source.path));
        let runs = list(self.runs.iter().map(|run| quote(run.label(0))));
        let why = match self.would_fail {
            true => "A test runs a module as a root, and this one no longer configures its own providers.",
            false => "A mock covers one name and alias, so the lifted configuration would use the real provider.",
        };
        let entries = self.entries.iter().map(|entry| format!("Add {entry}."));
        let blocks = (!self.blocks.is_empty())
            .then(|| format!("Add this to the file:\n{}", self.blocks.into_values().collect::<Vec<_>>().join("\n")));
        let warning =
            Diagnostic::new(Code::TestProviders, format!("{name} does not cover every provider of run {runs}"));
        Some(warning.at(at).why(why).next(entries.chain(blocks).collect::<Vec<_>>().join("\n")))
    }
}

/// The configurations that a module had, or had no need of, and must now be given; each with its old block.
fn lost<'p>(before: &'p Project, id: FolderId, new: &'p Module) -> BTreeMap<&'p ProviderRef, Option<&'p Provider>> {
    let old = &before.folder(id).module;
    let is_gone = |provider: &&Provider| match new.provider(&provider.reference) {
        Some(kept) => provider.is_configured() && !kept.is_configured(),
        None => provider.is_configured() || !provider.reference.is_default(),
    };
    let expected = new.requirements.iter().flat_map(|requirement| &requirement.aliases);
    let expected = expected.filter(|reference| !old.expects(reference)).map(|reference| (reference, None));
    expected.chain(old.providers.iter().filter(is_gone).map(|provider| (&provider.reference, Some(provider)))).collect()
}

/// A mock where the file mocks that provider already, and otherwise the block that the module had.
fn stand_in(reference: &ProviderRef, old: Option<&Provider>, is_mocked: bool) -> String {
    if let Some(block) =
        old.map(|old| old.block.base()).filter(|block| !is_mocked && block.file.format == crate::config::Format::Hcl)
    {
        return block.file.source[block.span].replace("\r\n", "\n");
    }
    let kind = if is_mocked { "mock_provider" } else { "provider" };
    let alias = reference.alias.as_ref().map(|alias| format!("\n  alias = {}\n", quote(alias)));
    format!("{kind} {} {{{}}}", quote(&reference.name), alias.unwrap_or_default())
}
