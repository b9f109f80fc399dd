//! Before an undo writes: whether a state has absorbed what it would take away.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::failure::Failure;
use super::record::{FileEntry, Record};
use crate::config::FileName;
use crate::load;
use crate::model::{Paths, relative};
use crate::plan::{Options, undo};
use crate::source::Source;
use crate::state::{Origin, State};

/// `reversal` is what the undo would write. Gives notes for the user.
pub fn check(home: &Path, reversal: &Record, options: &Options) -> Result<Vec<String>, Failure> {
    let is_at_stake =
        |path: &Path, text: &Option<String>| text.as_ref().is_some_and(|it| undo::may_be_absorbed(path, it));
    if let Some(path) = left_behind(reversal) {
        return Err(Failure::NeedsPerson(format!(
            "cannot undo: {} is new, and would stay behind when its folder moves back. Nothing was written.\n\
             To go back, move the folder with `tfmigrate mv`.",
            relative(&path, home)
        )));
    }
    let deletes_a_module_file = |file: &FileEntry| file.after.is_none() && is_configuration(&file.path);
    if !reversal.files.iter().any(|file| is_at_stake(&file.path, &file.before) || deletes_a_module_file(file)) {
        return Ok(Vec::new());
    }
    let mut restored = undo::Restored::new();
    let mut folders = BTreeSet::new();
    for file in &reversal.files {
        restored.insert(file.path.clone(), file.after.as_ref().map(|text| Source::new(&file.path, text.as_str())));
        folders.extend(file.path.parent().map(Path::to_owned));
    }
    let options = Options { undone_folders: folders.into_iter().collect(), ..options.clone() };
    let paths = Paths { flags: options.reading_flags(), ..load::locate(home)? };
    let mut project = load::load_even_if_empty(paths, &options)?;
    // The last command left these as it wanted them, and the undo checks by itself that they still are.
    for id in project.root_ids() {
        let top = project.top(id);
        let has_pushed = reversal.pushes.iter().any(|push| push.backend.dir == top.module().dir);
        if has_pushed && top.root().states.is_empty() {
            project.root_mut(id).is_selected = false;
        }
    }
    let is_restored = |state: &State| match &state.origin {
        Origin::Local(path) => reversal.states.iter().any(|entry| entry.path == *path),
        Origin::Remote(remote) => {
            reversal.pushes.iter().any(|push| push.backend.key == remote.key && push.workspace == state.workspace)
        }
    };
    let judgement = undo::judge(&project, &restored, &is_restored);
    match judgement.refusal {
        Some(refusal) => Err(Failure::NeedsPerson(format!("cannot undo: {refusal}"))),
        None => Ok(judgement.notes),
    }
}

fn is_configuration(path: &Path) -> bool {
    path.file_name().and_then(|name| FileName::parse(name.to_str()?)).is_some()
}

/// A state or a configuration file that has come into a folder since that was moved.
fn left_behind(reversal: &Record) -> Option<PathBuf> {
    let moving: BTreeSet<&Path> = reversal.moves.iter().map(|it| it.from.as_path()).collect();
    let folders: BTreeSet<&Path> =
        moving.iter().filter(|it| is_configuration(it)).filter_map(|it| it.parent()).collect();
    let is_state = |path: &Path| path.extension().is_some_and(|it| it == "tfstate");
    for folder in folders {
        let workspaces = folder.join("terraform.tfstate.d").read_dir().into_iter().flatten().flatten();
        let inside = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut paths = inside.chain(workspaces.map(|entry| entry.path().join("terraform.tfstate")));
        let stays = |path: &PathBuf| path.is_file() && !path.ancestors().any(|it| moving.contains(it));
        if let Some(path) = paths.find(|path| (is_state(path) || is_configuration(path)) && stays(path)) {
            return Some(path);
        }
    }
    None
}
