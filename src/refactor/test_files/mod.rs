//! Gives `.tftest.hcl` files the providers that a lift leaves them short of.
//!
//! A test's providers stand in for those of the module that it runs, by name and alias. So a module that is run by
//! itself no longer has its lifted blocks, and a root has new ones that its mocks do not cover.

mod stand_in;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use path_clean::PathClean;
use rustc_hash::FxHashMap;

use self::stand_in::{Gap, stand_ins};
use crate::addr::ProviderRef;
use crate::config::{ConfigFile, Format, Module, Provider};
use crate::diagnostic::{Code, Diagnostic, list};
use crate::model::{FolderId, Project};
use crate::rewrite::draft::hcl;
use crate::rewrite::{Draft, Migration, Step};
use crate::syntax::{Block, ExprKind, Member, quote};

/// `before` is the project as it was read.
pub fn plan(draft: &mut Draft<'_>, before: &Project, migration: Migration) {
    let after = draft.project;
    if before.folders.iter().all(|folder| folder.tests.is_empty()) {
        return;
    }
    let changed = before.folder_ids().filter(|&folder| after.is_edited_since(before, folder));
    let changed: FxHashMap<&Path, FolderId> = changed.map(|id| (before.folder(id).module.dir.as_path(), id)).collect();
    for home in &after.folders {
        for file in &home.tests {
            let mut needs = Needs::default();
            for run in file.blocks().iter().filter(|block| block.kind == "run") {
                let source = run.body.blocks_of("module").find_map(|module| module.body.value("source")?.as_str());
                if let Some(&tested) = changed.get(home.module.dir.join(source.unwrap_or(".")).clean().as_path()) {
                    needs.add(file, run, tested, &before.folder(tested).module, &after.folder(tested).module);
                }
            }
            needs.write(draft, file, migration);
        }
    }
}

/// What one test file lacks.
#[derive(Default)]
struct Needs<'p> {
    blocks: BTreeMap<ProviderRef, Vec<Gap<'p>>>,
    /// For the `providers` map of each run that has one.
    entries: Vec<(&'p Block, Vec<ProviderRef>)>,
    runs: Vec<&'p Block>,
    tested: Vec<FolderId>,
}

impl<'p> Needs<'p> {
    fn add(&mut self, file: &'p ConfigFile, run: &'p Block, tested: FolderId, old: &'p Module, new: &'p Module) {
        let mut entries = Vec::new();
        for reference in wanted(file, old, new) {
            let is_declared = stand_ins(file).any(|(declared, _)| declared == *reference);
            // With a map, a run gets only what the map lists.
            let has_map = run.body.value("providers").is_some();
            let lists_it = |member: &Member| file.source[member.key.span].trim_matches('"') == reference.to_string();
            let is_given = if has_map { members(run).iter().any(lists_it) } else { is_declared };
            if is_given {
                continue;
            }
            if has_map {
                entries.push(reference.clone());
            }
            if !is_declared {
                self.blocks.entry(reference.clone()).or_default().push(Gap { run, module: old });
            }
            self.runs.push(run);
            self.tested.push(tested);
        }
        if !entries.is_empty() {
            self.entries.push((run, entries));
        }
    }

    fn write(self, draft: &mut Draft<'_>, file: &Arc<ConfigFile>, migration: Migration) {
        let project = draft.project;
        let Some(node) = self.tested.iter().find_map(|&folder| project.first_use(folder)) else { return };
        let mut blocks = Vec::new();
        for (reference, gaps) in &self.blocks {
            blocks.extend(stand_in::block(project, file, reference, gaps));
        }
        if blocks.len() < self.blocks.len() || file.format == Format::Json || file.generator.is_some() {
            return draft.report(self.warning(project, file));
        }
        let title = format!("Give {} the providers that its runs now need", project.paths.show(&file.source.path));
        let step = Step::new(migration, node.root_id, title).at(file.at(self.runs[0].header()));
        let step = draft.step(Step { subjects: self.tested, ..step });
        if !blocks.is_empty() {
            let first_run = file.blocks().iter().find(|block| block.kind == "run").unwrap_or(self.runs[0]);
            match stand_ins(file).last() {
                Some((_, last)) => draft.add_after(step, file, last.span, &blocks.join("\n\n")),
                None => draft.add_before(step, file, first_run.span, &blocks.join("\n\n")),
            }
        }
        for (run, references) in &self.entries {
            let Some(map) = run.body.value("providers") else { continue };
            let entries: Vec<String> =
                references.iter().map(|reference| format!("{reference} = {reference}")).collect();
            let last = members(run).last().map(Member::span);
            draft.edit(step, file, hcl::add_members(&file.source, map.span, last, &entries));
        }
    }

    fn warning(mut self, project: &Project, file: &ConfigFile) -> Diagnostic {
        self.runs.dedup_by_key(|run| run.span);
        let name = project.paths.show(&file.source.path);
        let runs = list(self.runs.iter().map(|run| quote(run.label(0))));
        let mut next = Vec::new();
        if !self.blocks.is_empty() {
            next.push(format!(
                "Add a `provider` or `mock_provider` block for {} to the file.",
                list(self.blocks.keys())
            ));
        }
        for (run, references) in &self.entries {
            let entries = list(references.iter().map(|reference| format!("`{reference} = {reference}`")));
            next.push(format!("Add {entries} to the providers of run {}.", quote(run.label(0))));
        }
        Diagnostic::new(Code::TestProviders, format!("{name} does not cover every provider of run {runs}"))
            .at(file.at(self.runs[0].header()))
            .why("The module's providers have changed. tfmigrate adds a block only to a test in HCL, and only if its settings are the same literals in every run.")
            .next(next.join(" "))
    }
}

/// The entries of a run's `providers` map.
fn members(run: &Block) -> &[Member] {
    match run.body.value("providers").map(|map| &map.kind) {
        Some(ExprKind::Object(members)) => members,
        _ => &[],
    }
}

/// The configurations that a module must now be given, and its new ones that would escape the file's mocks.
fn wanted<'p>(file: &ConfigFile, old: &'p Module, new: &'p Module) -> Vec<&'p ProviderRef> {
    let is_gone = |provider: &&Provider| match new.provider(&provider.reference) {
        Some(kept) => provider.is_configured() && !kept.is_configured(),
        None => provider.is_configured() || !provider.reference.is_default(),
    };
    let mut wanted: Vec<&ProviderRef> = old.providers.iter().filter(is_gone).map(|it| &it.reference).collect();
    let expected = new.requirements.iter().flat_map(|requirement| &requirement.aliases);
    wanted.extend(expected.filter(|reference| !old.expects(reference)));
    let gained = new.providers.iter().map(|provider| &provider.reference).filter(|it| old.provider(it).is_none());
    wanted.extend(gained.filter(|reference| stand_in::mock_for(file, reference).is_some()));
    wanted.sort();
    wanted.dedup();
    wanted
}
