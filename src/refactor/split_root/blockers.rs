//! What keeps a deployment in its folder.

use std::path::{Path, PathBuf};

use path_clean::PathClean;

use super::{STANDALONE, Split, carry, history};
use crate::config::ConfigFile;
use crate::diagnostic::{Code, Diagnostic, shell_word};
use crate::eval::concrete;
use crate::model::{Node, Storage};
use crate::rewrite::change::Move;
use crate::source::Location;
use crate::syntax::Block;

pub(super) fn cannot_split(top: Node<'_>, reason: impl std::fmt::Display) -> Diagnostic {
    let summary = format!("{} cannot be split: {reason}", top.project.show_folder(top.folder_id()));
    Diagnostic::new(Code::CannotSplit, summary).in_file(&top.module().dir)
}

pub(super) fn waiting(top: Node<'_>) -> Diagnostic {
    cannot_split(top, "it has another blocker")
        .why("The modules that it calls can give up their providers only when it has a thin root to take them.")
        .next("Resolve that blocker, then plan again.")
}

pub(super) fn would_be_tracked(top: Node<'_>, from: &Path, to: &Path) -> Diagnostic {
    let (from_name, to_name) = (top.project.paths.show(from), top.project.paths.show(to));
    Diagnostic::new(Code::Ignored, format!("git ignores {from_name}, and would not ignore {to_name}"))
        .in_file(from)
        .why("Ignored files often hold credentials, and the next commit would publish them.")
        .next(format!("Add {to_name} to .gitignore, then plan again."))
}

pub(super) fn find(top: Node<'_>, split: &Split, moves: &[Move]) -> Vec<Diagnostic> {
    let project = top.project;
    let module = top.module();
    let mut found = Vec::from_iter(terragrunt(top).or_else(|| without_moved_blocks(top, split)));
    found.extend(readers(top, moves));
    if top.folder().has(STANDALONE) || (project.is_ignored)(&module.dir.join(STANDALONE).join("main.tf")) {
        let blocker = cannot_split(top, format!("{STANDALONE} exists already, or git ignores it"))
            .why("The thin root needs that folder to itself, and must be committed with the rest.");
        found.push(blocker.next("Rename what is there, or correct .gitignore; then plan again."));
    }
    if top.root().storage == Storage::Pulled && module.backend().is_none_or(|backend| backend.kind() == "local") {
        let blocker = cannot_split(top, "its local state is encrypted")
            .why("The state was read through the engine, so its files are not known and cannot be moved.");
        found.push(blocker.next("Move the state to a remote backend first, or write the thin root by hand."));
    }
    if let Some(provider) = module.providers.iter().find(|it| it.is_ignored() && history::may_have_state(top)) {
        let blocker = cannot_split(top, format!("{} is marked to stay in it", provider.reference))
            .at(provider.block.location())
            .why("The state names this configuration in the root, and the thin root would not have it.");
        found.push(blocker.next("Remove the `tfmigrate:ignore` comment, then plan again."));
    }
    for Move { from, to, .. } in moves {
        if (project.is_ignored)(from) && !(project.is_ignored)(to) {
            found.push(would_be_tracked(top, from, to));
        }
        if top.folder().links.iter().any(|name| module.dir.join(name.as_str()) == *from) {
            let blocker = cannot_split(top, format!("{} is a link", project.paths.show(from)))
                .why("It has to move to the thin root, where it may not lead to the same file.");
            found.push(blocker.next("Replace the link with a copy, plan again, and link it anew afterwards."));
        }
    }
    found
}

fn terragrunt(top: Node<'_>) -> Option<Diagnostic> {
    let is_unit = top.folder().has("terragrunt.hcl")
        || top.module().files().any(|file| file.generator == Some("Terragrunt"))
        || top.root().evidence.as_ref().is_some_and(|evidence| evidence.to_lowercase().contains("terragrunt"));
    is_unit.then(|| {
        cannot_split(top, "Terragrunt deploys it")
            .why("A unit's path decides its state key, its includes and what depends on it.")
            .next("Write a root that calls this folder, with `moved` blocks, and make that the unit's `source`.")
    })
}

/// The commands make the state what `moved` blocks would, after which nothing is left to block.
fn without_moved_blocks(top: Node<'_>, split: &Split) -> Option<Diagnostic> {
    let is_unread = top.root().lacks_a_state();
    let objects = if is_unread { history::objects(top.module()) } else { history::recorded(top, &split.call) };
    if top.target().has_moved_blocks() || objects.is_empty() {
        return None;
    }
    let paths = &top.project.paths;
    let program = top.target().flavor().program();
    let mut commands = String::new();
    for object in &objects {
        let to = format!("module.{}.{object}", split.call);
        commands += &format!("\n{program} state mv {} {}", shell_word(&object.to_string()), shell_word(&to));
    }
    let remote = if top.root().storage == Storage::Local { "" } else { " --remote" };
    let blocker = cannot_split(top, format!("it may have a state, and {} has no `moved` blocks", top.target()))
        .why("Every address would change, and the engine would destroy each object and create it again.")
        .next(format!(
            "Upgrade with --to 1.1 or later. Or run these in every workspace of {}, and then {} before any other apply:{commands}",
            paths.show(&top.module().dir),
            paths.again(&format!("apply --split-root{remote}"))
        ));
    Some(blocker.maybe_at(top.module().backend().map(|backend| backend.location())))
}

/// Each `terraform_remote_state` that reads a local state which would move.
fn readers(top: Node<'_>, moves: &[Move]) -> Vec<Diagnostic> {
    let mut places = carry::state_places(top);
    places.extend(moves.iter().filter(|moved| moved.is_state).map(|moved| moved.from.clone()));
    if places.is_empty() {
        return Vec::new();
    }
    let folder_name = top.module().dir.file_name().unwrap_or_default().to_string_lossy();
    let mut found = Vec::new();
    for node in top.project.tops().flat_map(Node::all) {
        for file in node.module().files().filter(|file| file.resources.iter().any(|it| it.addr.is_remote_state())) {
            for block in file.document().body.blocks_of("data").filter(|it| it.label(0) == "terraform_remote_state") {
                if may_read(node, file, block, &places, &folder_name) {
                    found.push(reads_moving_state(top, file.at(block.header())));
                }
            }
        }
    }
    found
}

/// Whether a `terraform_remote_state` has a path into `places`, or a computed one with `folder_name` in it.
fn may_read(node: Node<'_>, file: &ConfigFile, block: &Block, places: &[PathBuf], folder_name: &str) -> bool {
    let backend = block.body.value("backend").and_then(|backend| concrete::text(node, backend));
    if backend.is_some_and(|backend| backend != "local") {
        return false;
    }
    let leads_there =
        |path: &str| places.iter().any(|place| node.top().module().dir.join(path).clean().starts_with(place));
    let mut is_reading = false;
    block.body.walk(&mut |expr| {
        is_reading |= match concrete::text(node, expr) {
            Some(path) => leads_there(&path),
            None => file.source[expr.span].split(['/', '"']).any(|part| part == folder_name),
        };
    });
    // The `config` can be defined elsewhere.
    if let Some(config) = block.body.value("config").map(|config| concrete::value(node, config)) {
        for (name, _) in carry::STATE_PATHS {
            is_reading |= config.member(name).and_then(|path| path.text().ok()).is_some_and(|path| leads_there(&path));
        }
    }
    is_reading
}

fn reads_moving_state(top: Node<'_>, reader: Location) -> Diagnostic {
    cannot_split(top, "a terraform_remote_state reads the state that would move")
        .label(reader, "this would find no state")
        .why("It reads the state by its path.")
        .next("Move the state out of the folder, point a `backend \"local\"` block and this reader at it, then plan again.")
}
