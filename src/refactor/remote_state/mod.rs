//! `remote-state`: `terraform_remote_state` in the form that the target takes, and the forms that 0.15 removed.
//!
//! A file is parsed again only if its text suggests that there is something to do.

mod config;
mod legacy;
mod outputs;

use std::sync::Arc;

use rayon::prelude::*;

use crate::addr::Target;
use crate::config::ConfigFile;
use crate::diagnostic::{Diagnostic, list};
use crate::edit::Edit;
use crate::model::{FolderId, Node};
use crate::rewrite::{Draft, Migration, Step};
use crate::source::Span;
use crate::syntax::{self, Block, TokenKind};

const KIND: &str = "terraform_remote_state";

type Edits<'p> = Vec<(&'p Arc<ConfigFile>, Edit)>;

pub fn plan(draft: &mut Draft<'_>) {
    let project = draft.project;
    let folders: Vec<FolderId> = project.folder_ids().collect();
    let nodes = folders.into_par_iter().filter_map(|folder| project.first_use(folder));
    let work: Vec<_> = nodes.map(|node| (node, data_sources(node), legacy_forms(node))).collect();
    for (node, (sources, blockers), forms) in work {
        let folder = node.folder_id();
        for blocker in blockers {
            if !draft.restrictions.is_refused(folder) {
                draft.refuse(folder, blocker);
            }
        }
        for (edits, what) in [(sources, KIND), (forms, "map(), list() and quoted types")] {
            let Some(at) = edits.first().map(|(file, edit)| file.at(edit.span)) else { continue };
            if draft.admits_unhurried(folder, &at) {
                let files = edits.chunk_by(|a, b| Arc::ptr_eq(a.0, b.0)).map(|run| &run[0].0.source.path);
                let title = format!("Rewrite {what} in {}", list(files.map(|path| project.paths.show(path))));
                let step = draft.step(Step::new(Migration::RemoteState, node.root_id, title).of(folder).at(at));
                for (file, edit) in edits {
                    draft.edit(step, file, [edit]);
                }
            }
        }
    }
}

/// Whether the file is the user's to edit, and `test` holds for every engine that reads it.
fn suits(node: Node<'_>, file: &ConfigFile, test: impl Fn(Target) -> bool) -> bool {
    let project = node.project;
    let own = node.folder_id();
    let folders = project.sharers(&file.source).iter().chain([&own]);
    file.generator.is_none() && folders.flat_map(|&folder| project.instances(folder)).all(|node| test(node.target()))
}

fn declares(file: &ConfigFile) -> bool {
    file.resources.iter().any(|resource| resource.addr.is_remote_state())
}

/// A file's `terraform_remote_state` blocks, those of `check` blocks included.
fn blocks(file: &ConfigFile) -> Vec<&Block> {
    let all = file.document().body.blocks.iter();
    let all =
        all.flat_map(|block| if block.kind == "check" { &block.body.blocks[..] } else { std::slice::from_ref(block) });
    all.filter(|block| block.kind == "data" && block.label(0) == KIND).collect()
}

/// With the blockers.
fn data_sources(node: Node<'_>) -> (Edits<'_>, Vec<Diagnostic>) {
    let mut blockers = Vec::new();
    let mut edits = Edits::new();
    let module = node.module();
    if !module.files().any(|file| declares(file)) {
        return (edits, blockers);
    }
    // Where only the style of the files points to 0.11, this shows that a newer engine runs them.
    let is_modern = || module.files().any(|file| outputs::are_read(&file.source.text));
    for file in module.files() {
        let mut found = Vec::new();
        if suits(node, file, Target::has_expressions) {
            if config::may_be_legacy(file) {
                for block in blocks(file) {
                    config::modernize(file, block, &mut found);
                }
            }
            if outputs::may_be_skipped(&file.source.text) {
                blockers.extend(outputs::insert(node, file, &mut found));
            }
        } else if config::may_be_computed(file) && suits(node, file, |it| !it.has_expressions()) && !is_modern() {
            for block in blocks(file) {
                config::bracket(file, block, &mut found);
            }
        }
        edits.extend(found.into_iter().map(|edit| (file, edit)));
    }
    (edits, blockers)
}

fn legacy_forms(node: Node<'_>) -> Edits<'_> {
    let files = node.module().files().filter(|file| file.era.legacy_forms);
    let files = files.filter(|file| suits(node, file, Target::rejects_legacy_forms));
    files.flat_map(|file| legacy::edits(file).into_iter().map(move |edit| (file, edit))).collect()
}

/// The first token of a kind in text that lies between two expressions.
fn between(file: &ConfigFile, gap: Span, kind: TokenKind) -> Option<Span> {
    let token = syntax::tokens(&file.source[gap]).find(|token| token.kind == kind)?;
    Some(Span::new(gap.start() + token.span.start(), gap.start() + token.span.end()))
}
