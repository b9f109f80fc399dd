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
    if backend.is_some_and(|backend| backend.kind() != "local") {
        return Vec::new();
    }
    let settings = STATE_PATHS.map(|(name, default)| backend.and_then(|it| it.setting(name)).unwrap_or(default));
    let moving = settings.into_iter().filter(|path| Path::new(path).is_relative() && !leaves_folder(path));
    moving.map(|path| top.module().dir.join(path).clean()).collect()
}

pub(super) fn moves(top: Node<'_>) -> Vec<Move> {
    let dir = &top.module().dir;
    let new_dir = dir.join(STANDALONE);
    let mut moves = Vec::new();
    for name in &top.folder().others {
        if name == ".terraform.lock.hcl" || name.trim_end_matches(".json").ends_with(".tfvars") {
            moves.push(Move {
                from: dir.join(name.as_str()),
                to: new_dir.join(name.as_str()),
                is_state: false,
                ..Move::default()
            });
        }
    }
    for path in local_states(top).filter(|path| !is_pinned(top, path)) {
        if let Ok(inside) = path.strip_prefix(dir) {
            moves.push(Move { from: path.to_owned(), to: new_dir.join(inside), is_state: true, ..Move::default() });
        }
    }
    moves
}

/// Whether the backend names the state by an absolute path, which leads there from any folder.
fn is_pinned(top: Node<'_>, state: &Path) -> bool {
    let Some(backend) = top.module().backend() else { return false };
    let mut settings = STATE_PATHS.iter().filter_map(|(name, _)| backend.setting(name));
    settings.any(|setting| Path::new(setting).is_absolute() && state.starts_with(setting))
}
