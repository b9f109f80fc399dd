//! Tells from the text alone that a module means what it did, so that most of a large tree need not be evaluated.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use crate::addr::Name;
use crate::config::{Call, ConfigFile, Declared, Merged, Module};
use crate::model::{FolderId, Node, Project, Symbol, references};

/// How the text of a module's values has changed. Providers are left out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Edits {
    /// At most, it has new outputs.
    None,
    /// Some variables, locals or outputs are gone, or the arguments of variables that are. The rest is as it was.
    Deletions,
    Other,
}

pub(super) struct Untouched<'p> {
    before: &'p Project,
    after: &'p Project,
    /// For each folder.
    known: Vec<OnceLock<Edits>>,
}

impl<'p> Untouched<'p> {
    pub fn new(before: &'p Project, after: &'p Project) -> Self {
        Self { before, after, known: vec![OnceLock::new(); before.folders.len()] }
    }

    /// The most that has changed in or below `old`. Short of [`Edits::Other`], and given the same variables, all that
    /// `new` has gets the value that it had, or else names something that is gone.
    pub fn tree(&self, old: Node<'_>, new: Node<'_>) -> Edits {
        let mut edits = self.module(old, new);
        for (call, child) in old.calls() {
            if edits == Edits::Other {
                break;
            }
            edits = edits.max(match (child, new.call(&call.name)) {
                (None, Some((_, None))) => Edits::None,
                (Some(was), Some((_, Some(is)))) if !shows_other_outputs(was, is) => self.tree(was, is),
                _ => Edits::Other,
            });
        }
        edits
    }

    /// The same for one module, given the same outputs of its calls too.
    pub fn module(&self, old: Node<'_>, new: Node<'_>) -> Edits {
        let edits = match old.folder_id() == new.folder_id() {
            true => self.folder(old.folder_id()),
            false => edits(old.module(), new.module()),
        };
        if edits == Edits::Deletions && drops_a_value(old, new) { Edits::Other } else { edits }
    }

    fn folder(&self, id: FolderId) -> Edits {
        *self.known[id.0].get_or_init(|| {
            let (old, new) = (&self.before.folders[id.0], &self.after.folders[id.0]);
            if Arc::ptr_eq(old, new) { Edits::None } else { edits(&old.module, &new.module) }
        })
    }
}

/// Whether a module has gained or lost an output, and its caller sees that: it reads the module as a whole, or it has
/// been asking for a new output all along, as in `try(module.a.b, null)`.
pub(super) fn shows_other_outputs(was: Node<'_>, is: Node<'_>) -> bool {
    let Some((parent, call)) = is.caller() else { return false };
    let (were, are) = (&was.module().outputs, &is.module().outputs);
    if std::ptr::eq(were, are) || were.keys().eq(are.keys()) {
        return false;
    }
    let mut gained = are.keys().filter(|name| !were.contains_key(*name));
    let is_asked_for = |name: &Name| {
        let older = was.caller().map(|(older, call)| (older.project.index(older.folder_id()), &call.name));
        older.is_some_and(|(index, call)| index.reads_output(call, name))
    };
    if gained.any(is_asked_for) {
        return true;
    }
    if !parent.project.index(parent.folder_id()).reads_all_outputs(&call.name) {
        return false;
    }
    let uses = references::to(parent.project, parent.folder_id(), &Symbol::Call(call.name.clone()));
    uses.iter().any(|found| found.role == references::Role::Value && found.output(call).is_none())
}

/// Whether a call has lost anything but the argument of a variable that its module has lost.
fn drops_a_value(old: Node<'_>, new: Node<'_>) -> bool {
    old.module().calls.iter().any(|call| {
        let Some((now, child)) = new.call(&call.name) else { return true };
        let is_needed =
            |name: &str| !Call::is_input(name) || child.is_none_or(|child| child.module().variables.contains_key(name));
        let mut names = call.block.attributes().map(|(_, argument)| argument.name.as_str());
        call.block.blocks().count() != now.block.blocks().count()
            || names.any(|name| name != "providers" && now.block.value(name).is_none() && is_needed(name))
    })
}

fn edits(old: &Module, new: &Module) -> Edits {
    let is_as_it_was = |(name, block): (&Name, &Merged), all: &BTreeMap<Name, Merged>| {
        all.get(name).is_some_and(|other| texts(block.parts()).eq(texts(other.parts())))
    };
    let is_old_local = |name: &Name| old.local(name).map(|it| it.text()) == new.local(name).map(|it| it.text());
    let has_old_arguments = |call: &Call| {
        let Some(was) = old.call(&call.name) else { return false };
        let mut were = arguments(&was.block);
        arguments(&call.block).all(|argument| were.any(|other| other == argument))
    };
    let is_rest_the_same = old.dir == new.dir
        && old.calls.len() == new.calls.len()
        && new.variables.iter().all(|variable| is_as_it_was(variable, &old.variables))
        && new.local_names().all(is_old_local)
        && new.calls.iter().all(has_old_arguments)
        && other_blocks(old).eq(other_blocks(new))
        && has_same_resources(old, new);
    if !is_rest_the_same {
        return Edits::Other;
    }
    if size(old) == size(new) && old.outputs.iter().all(|output| is_as_it_was(output, &new.outputs)) {
        Edits::None
    } else if new.outputs.iter().all(|output| is_as_it_was(output, &old.outputs)) {
        Edits::Deletions
    } else {
        Edits::Other
    }
}

/// How many variables, locals and arguments of calls it has.
fn size(module: &Module) -> usize {
    let arguments: usize = module.calls.iter().map(|call| arguments(&call.block).count()).sum();
    module.variables.len() + module.local_names().count() + arguments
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
        file.blocks().iter().filter(move |block| is_other(&block.kind)).map(|block| &file.source[block.span])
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
