//! The journal's note that a migration file has been run on a state.
//!
//! The result of a swap looks like its start, so only this tells that it must not run again. Undo deletes the note.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::addr::Address;
use crate::load::migration_files::{File, Job};
use crate::migration_file::Action;
use crate::model::Paths;
use crate::rewrite::change::FileChange;
use crate::source::Source;
use crate::state::State;

pub(super) struct Receipt<'a> {
    path: PathBuf,
    /// The file's source, as it was read.
    state: &'a State,
    actions: &'a [Action],
}

impl<'a> Receipt<'a> {
    /// One file can be run on many states, through `env.NAME` or a backend's settings. Its comments do not count.
    pub fn of(job: &'a Job, file: &'a File, paths: &Paths) -> Self {
        let state = &*job.states[file.from].state;
        let key = state.origin.remote().and_then(|remote| remote.key.as_ref());
        let place = (paths.in_repository(state.origin.path()), key, &state.workspace, &state.lineage);
        let actions: Vec<String> = file.parsed.file.actions.iter().map(ToString::to_string).collect();
        let destination = file.parsed.file.to.as_ref().map(|side| (&side.dir, &side.workspace));
        let hash = blake3::hash(format!("{:?}", (place, destination, &file.parsed.file.name, actions)).as_bytes());
        let path = paths.home().join(".tfmigrate/ran").join(hash.to_hex().as_str());
        Self { path, state, actions: &file.parsed.file.actions }
    }

    /// False again once the file's objects are back where it found them, as after a backup is restored.
    pub fn shows_a_run(&self) -> bool {
        self.text().is_some_and(|start| start != placement(self.state, self.actions))
    }

    fn text(&self) -> Option<String> {
        std::fs::read_to_string(&self.path).ok()
    }

    /// `None` if the journal has it already.
    pub fn change(&self) -> Option<FileChange> {
        let after = Some(Source::new(&self.path, placement(self.state, self.actions)));
        self.text().is_none().then(|| FileChange { path: self.path.clone(), before: None, after })
    }
}

/// A hash of which object is at which address, among those that `actions` may take.
fn placement(state: &State, actions: &[Action]) -> String {
    let sources = actions.iter().map(|action| match action {
        Action::Move(relocation) => Some(relocation.from.outermost()),
        _ => None,
    });
    let sources: Option<BTreeSet<Address>> = sources.collect();
    let mut objects = Vec::new();
    for resource in &state.resources {
        let address = Address::of_resource((*resource.module).clone(), resource.addr.clone(), None);
        if sources.as_ref().is_some_and(|sources| !sources.contains(&address.outermost())) {
            continue;
        }
        for object in state.instances(resource) {
            let names = match state.attribute(&object, "id") {
                Some(_) => vec!["id".to_owned()],
                None => state.attribute_names(&object),
            };
            let values = names.iter().filter_map(|name| state.attribute(&object, name));
            // Engines lay a state out in different ways.
            let identity: String = values.flat_map(|value| value.get().split_whitespace()).collect();
            objects.push(format!("{} {} {:?} {identity}\n", resource.module, resource.addr, object.key));
        }
    }
    objects.sort_unstable();
    format!("{}\n", blake3::hash(objects.concat().as_bytes()))
}
