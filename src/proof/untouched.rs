//! Tells from the text alone that a module means what it did, so that most of a large tree need not be evaluated.

use std::sync::{Arc, OnceLock};

use crate::config::{ConfigFile, Declared, Merged, Module};
use crate::model::{FolderId, Node, Project, Symbol, references};

pub(super) struct Untouched<'p> {
    before: &'p Project,
    after: &'p Project,
    /// For each folder: whether it has the same values in both versions.
    known: Vec<OnceLock<bool>>,
}

impl<'p> Untouched<'p> {
    pub fn new(before: &'p Project, after: &'p Project) -> Self {
        Self { before, after, known: before.folders.iter().map(|_| OnceLock::new()).collect() }
    }

    /// Whether, given the same variables, everything in and below `old` has the value that it has in `new`.
    /// Providers are left out, and so are outputs that are new and that nothing can see.
    pub fn tree(&self, old: Node<'_>, new: Node<'_>) -> bool {
        if !self.module(old, new) {
            return false;
        }
        old.calls().all(|(call, child)| match (child, new.call(&call.name)) {
            (None, Some((_, None))) => true,
            (Some(was), Some((_, Some(is)))) => self.tree(was, is) && !shows_new_outputs(new, &call.name, was, is),
            _ => false,
        })
    }

    /// The same for one module, given the same variables and the same outputs of its calls.
    pub fn module(&self, old: Node<'_>, new: Node<'_>) -> bool {
        if old.folder_id() == new.folder_id() {
            return self.folder(old.folder_id());
        }
        has_same_values(old.module(), new.module())
    }

    fn folder(&self, id: FolderId) -> bool {
        *self.known[id.0].get_or_init(|| {
            let (old, new) = (&self.before.folders[id.0], &self.after.folders[id.0]);
            Arc::ptr_eq(old, new) || has_same_values(&old.module, &new.module)
        })
    }
}

fn shows_new_outputs(parent: Node<'_>, name: &str, was: Node<'_>, is: Node<'_>) -> bool {
    if was.module().outputs.len() == is.module().outputs.len() {
        return false;
    }
    let Some(call) = parent.module().call(name) else { return true };
    if !parent.project.index(parent.folder_id()).reads_all_outputs(name) {
        return false;
    }
    let uses = references::to(parent.project, parent.folder_id(), &Symbol::Call(name.into()));
    uses.iter().any(|found| found.role == references::Role::Value && found.output(call).is_none())
}

fn has_same_values(old: &Module, new: &Module) -> bool {
    let same_blocks = |(name, block): (_, &Merged), all: &std::collections::BTreeMap<_, Merged>| {
        all.get(name).is_some_and(|other| texts(block.parts()).eq(texts(other.parts())))
    };
    let same_local =
        |name: &crate::addr::Name| old.local(name).map(|it| it.text()) == new.local(name).map(|it| it.text());
    let same_call = |call: &crate::config::Call| {
        new.call(&call.name).is_some_and(|other| arguments(&call.block).eq(arguments(&other.block)))
    };
    old.dir == new.dir
        && old.variables.len() == new.variables.len()
        && old.calls.len() == new.calls.len()
        && old.variables.iter().all(|variable| same_blocks(variable, &new.variables))
        && old.outputs.iter().all(|output| same_blocks(output, &new.outputs))
        && old.local_names().chain(new.local_names()).all(same_local)
        && old.calls.iter().all(same_call)
        && other_blocks(old).eq(other_blocks(new))
        && has_same_resources(old, new)
}

fn texts(parts: &[Declared]) -> impl Iterator<Item = &str> {
    parts.iter().map(Declared::text)
}

/// A call's text, but for its `providers`.
fn arguments(call: &Merged) -> impl Iterator<Item = (&str, &str)> {
    let attributes = call.attributes().map(|(part, it)| (it.name.as_str(), &part.file.source[it.value.span]));
    let blocks = call.blocks().map(|(part, it)| (it.kind.as_str(), &part.file.source[it.span]));
    attributes.chain(blocks).filter(|(name, _)| *name != "providers")
}

/// `moved`, `check` and whatever else has not been compared by name.
fn other_blocks(module: &Module) -> impl Iterator<Item = &str> {
    module.files().flat_map(|file| {
        let is_other =
            |kind: &str| !matches!(kind, "variable" | "output" | "locals" | "module" | "provider" | "terraform");
        file.blocks.iter().filter(move |block| is_other(&block.kind)).map(|block| &file.source[block.span])
    })
}

fn has_same_resources(old: &Module, new: &Module) -> bool {
    fn written(file: &ConfigFile) -> impl Iterator<Item = (&crate::addr::ResourceAddr, &str)> {
        file.resources.iter().map(|resource| (&resource.addr, &file.source[resource.span]))
    }
    let [were, are] = [old, new].map(|module| Vec::from_iter(module.files().filter(|file| !file.resources.is_empty())));
    were.len() == are.len()
        && were.into_iter().zip(are).all(|(was, is)| Arc::ptr_eq(was, is) || written(was).eq(written(is)))
}
