//! The files that follow a deployment to its new folder: variables, the lock file and local states.

use std::path::{Path, PathBuf};

use path_clean::PathClean;

use super::STANDALONE;
use crate::model::Node;
use crate::rewrite::change::Move;
use crate::state::Origin;

/// The local backend's settings that hold a path, each with its default.
pub(super) const STATE_PATHS: [(&str, &str); 2] =
    [("path", "terraform.tfstate"), ("workspace_dir", "terraform.tfstate.d")];

pub(super) fn local_states(top: Node<'_>) -> impl Iterator<Item = &Path> {
    top.root().states.iter().filter_map(|state| match &state.origin {
        Origin::Local(path) => Some(path.as_path()),
        Origin::Remote { .. } => None,
    })
}

/// Whether a relative path leads out of the folder that it starts in.
pub(super) fn leaves_folder(path: &str) -> bool {
    Path::new(path).clean().starts_with("..")
}

/// The places of the root's local states that move with it, whether or not anything is there yet.
pub(super) fn state_places(top: Node<'_>) -> Vec<PathBuf> {
    let backend = top.module().backend();
    let settings = STATE_PATHS.map(|(name, default)| backend.and_then(|it| it.setting(name)).unwrap_or(default));
    let moving = settings.into_iter().filter(|path| Path::new(path).is_relative() && !leaves_folder(path));
    let is_local = backend.is_none_or(|backend| backend.kind() == "local");
    moving.filter(|_| is_local).map(|path| top.module().dir.join(path).clean()).collect()
}

pub(super) fn moves(top: Node<'_>) -> Vec<Move> {
    let (dir, backend) = (&top.module().dir, top.module().backend());
    let moved = |from: &Path, is_state| {
        Some(Move { from: from.to_owned(), to: dir.join(STANDALONE).join(from.strip_prefix(dir).ok()?), is_state })
    };
    let is_carried = |name: &str| name == ".terraform.lock.hcl" || name.trim_end_matches(".json").ends_with(".tfvars");
    let files = top.folder().others.iter().filter(|name| is_carried(name));
    let is_pinned = |path: &Path| {
        let settings = STATE_PATHS.iter().filter_map(|(name, _)| backend?.setting(name));
        settings.into_iter().any(|setting| Path::new(setting).is_absolute() && path.starts_with(setting))
    };
    let states = local_states(top).filter(|path| !is_pinned(path));
    (files.filter_map(|name| moved(&dir.join(name.as_str()), false)))
        .chain(states.filter_map(|path| moved(path, true)))
        .collect()
}
