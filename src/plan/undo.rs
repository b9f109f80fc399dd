//! Judges an `undo`. Taking a `moved` block away destroys the objects of each state that has absorbed it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::addr::{Address, Mode, Relocation};
use crate::config::{ConfigFile, Entry, Format, Module};
use crate::diagnostic::{list, shell_word};
use crate::migration_file::FOLDER;
use crate::model::{FolderId, Moves, Node, Project};
use crate::source::Source;
use crate::state::State;

/// The text that each file gets back. `None` deletes it.
pub type Restored = BTreeMap<PathBuf, Option<Arc<Source>>>;

#[derive(Default)]
pub struct Judgement {
    /// Why the undo must not go ahead, with what to do.
    pub refusal: Option<String>,
    pub notes: Vec<String>,
}

/// Whether a file that has `text` now can hold something that a state absorbs.
pub fn may_be_absorbed(path: &Path, text: &str) -> bool {
    is_migration_file(path) || text.contains("moved") || text.contains("removed")
}

fn is_migration_file(path: &Path) -> bool {
    path.parent().is_some_and(|dir| dir.ends_with(FOLDER)) && path.extension().is_some_and(|end| end == "hcl")
}

/// `now` has the roots that use the restored files. The undo itself puts back the states that `is_restored` picks.
pub fn judge(now: &Project, restored: &Restored, is_restored: &dyn Fn(&State) -> bool) -> Judgement {
    let undone = now.with_files(restored);
    let mut judgement = Judgement::default();
    let mut unread = Vec::new();
    for top in now.selected() {
        let root = RootUndo::new(top, undone.top(top.root_id));
        let mut states = top.root().states.iter().filter(|state| !is_restored(state));
        if let Some(refusal) = states.find_map(|state| root.harm_to(state)).or_else(|| root.call_of_nothing()) {
            judgement.refusal = Some(refusal);
            return judgement;
        }
        let pending = root.at_stake(restored);
        if top.root().has_read_every_state() || pending.is_empty() {
            continue;
        }
        let name = now.paths.name(&top.module().dir);
        if let Some((what, _)) = pending.iter().find(|(_, is_committed)| *is_committed) {
            judgement.refusal = Some(format!(
                "{what} has been committed, and a state of {name} was not read. If that has absorbed it, the engine would destroy \
                 objects after this undo. Nothing was written.\n{}{}",
                top.root().how_to_read(),
                root.gone.first().map(|gone| format!(" Or else {}", root.way_back(gone))).unwrap_or_default()
            ));
            return judgement;
        }
        unread.push(name);
    }
    if !unread.is_empty() {
        judgement.notes.push(format!(
            "Not every state of {} was read. If the engine has applied the change there, run the command again before its next plan.",
            list(unread)
        ));
    }
    judgement
}

struct RootUndo<'p> {
    now: Node<'p>,
    undone: Node<'p>,
    /// The `moved` blocks that go, and that no block which comes back reverses.
    gone: Vec<(FolderId, Relocation)>,
}

impl<'p> RootUndo<'p> {
    fn new(now: Node<'p>, undone: Node<'p>) -> Self {
        let restored = Moves::of(undone);
        let kept: std::collections::BTreeSet<Relocation> =
            restored.statements().iter().map(|it| it.absolute()).collect();
        let mut gone = Vec::new();
        for statement in Moves::of(now).statements() {
            let absolute = statement.absolute();
            if !kept.contains(&absolute) && restored.follow(&absolute.to) != absolute.from {
                gone.push((statement.node.folder_id(), statement.relocation.clone()));
            }
        }
        gone.sort();
        gone.dedup();
        Self { now, undone, gone }
    }

    fn harm_to(&self, state: &State) -> Option<String> {
        let name = self.now.project.paths.show_state(state);
        let reversed =
            |(folder, it): &(FolderId, Relocation)| (*folder, Relocation { from: it.to.clone(), to: it.from.clone() });
        let backwards: Vec<_> = self.gone.iter().map(reversed).collect();
        let (back, present, restored) =
            (Moves::listed(self.now, &backwards), Moves::of(self.now), Moves::of(self.undone));
        let managed = state.resources.iter().filter(|resource| resource.addr.mode == Mode::Managed);
        let objects: Vec<Address> = managed.flat_map(|resource| state.addresses_of(resource)).collect();
        for object in &objects {
            let (origin, statements) = back.route(object);
            let landing = restored.follow(object);
            let destroyed = format!("so after this undo the engine would destroy {object}. Nothing was written.");
            if let Some(last) = statements.first().filter(|_| present.follow(object) == *object && landing != origin) {
                let gone = reversed(&(last.node.folder_id(), last.relocation.clone()));
                return Some(format!(
                    "{name} has absorbed the move {}, {destroyed}\nTo go back, {}",
                    gone.1,
                    self.way_back(&gone)
                ));
            }
            if self.now.declaring(&present.follow(object)).is_some() && self.undone.declaring(&landing).is_none() {
                return Some(format!(
                    "{name} has followed the change, {destroyed}\nTo go back, move it with `tfmigrate mv`."
                ));
            }
        }
        let is_forgotten = |from: &&Address| {
            !objects.is_empty() && !objects.iter().any(|it| from.contains(&present.follow(it).without_keys()))
        };
        let forgotten = self.removals().into_iter().map(|(from, _)| from).collect::<Vec<_>>();
        let from = forgotten.iter().find(is_forgotten)?;
        Some(format!(
            "{name} has forgotten {from}, so after this undo the engine would create it again. Nothing was written.\n\
             To go back, restore the block from version control, with an `import` block for each object."
        ))
    }

    /// A call that was written since, of a module that the undo deletes.
    fn call_of_nothing(&self) -> Option<String> {
        let project = self.now.project;
        let is_deleted = |node: &Node<'_>| {
            node.module().entries.is_empty() && !project.folder(node.folder_id()).module.entries.is_empty()
        };
        let node = self.undone.all().filter(|node| !node.is_root()).find(is_deleted)?;
        Some(format!(
            "{} calls {}, which this undo would delete. Nothing was written.\nRemove that call first.",
            project.paths.show(&node.caller()?.1.block.base().file.source.path),
            project.show_folder(node.folder_id())
        ))
    }

    /// The `removed` blocks that go, each with its file.
    fn removals(&self) -> Vec<(Address, &'p Path)> {
        let mut found = Vec::new();
        for node in self.now.all() {
            for removed in &node.module().history.removed {
                let from = removed.from.inside(&node.instance());
                if self.undone.removal_of(&from).is_none() {
                    found.push((from, removed.block.file.source.path.as_path()));
                }
            }
        }
        found
    }

    /// What goes and may have been absorbed, in words, and whether it has been committed.
    fn at_stake(&self, restored: &Restored) -> Vec<(String, bool)> {
        let project = self.now.project;
        let committed = |path: &Path| {
            let file = ConfigFile::parse(Source::new(path, project.checkout.committed_text(path)?), Format::of(path));
            Some(Module::new(PathBuf::new(), vec![Entry { name: "main.tf".into(), file: Arc::new(file) }]).history)
        };
        let mut found = Vec::new();
        for (folder, relocation) in &self.gone {
            let mut blocks = project.folder(*folder).module.history.moved.iter();
            let file = blocks.find(|moved| moved.relocation == *relocation).map(|moved| &moved.block.file.source.path);
            let history = file.and_then(|file| committed(file));
            let is_committed = history.is_some_and(|it| it.moved.iter().any(|moved| moved.relocation == *relocation));
            found.push((format!("the move {relocation}"), is_committed));
        }
        for (from, file) in self.removals() {
            let is_committed =
                committed(file).is_some_and(|it| it.removed.iter().any(|it| it.from.resource == from.resource));
            found.push((format!("the removal of {from}"), is_committed));
        }
        for (path, _) in restored.iter().filter(|(path, text)| text.is_none() && is_migration_file(path)) {
            found.push((project.paths.show(path), project.checkout.committed_text(path).is_some()));
        }
        found
    }

    fn way_back(&self, (folder, Relocation { from, to }): &(FolderId, Relocation)) -> String {
        let is_a_rename = from.last_key().is_some() == to.last_key().is_some();
        if !is_a_rename || from.last_key().is_some_and(|key| matches!(key, crate::addr::InstanceKey::Index(_))) {
            return format!("change the block back by hand, with a moved block from {to} to {from}.");
        }
        let dir = self.now.project.show_folder(*folder);
        let chdir = if dir == "." { String::new() } else { format!(" -C {}", shell_word(&dir)) };
        format!("run `tfmigrate mv {} {}{chdir}`.", shell_word(&to.to_string()), shell_word(&from.to_string()))
    }
}
