//! `prune --unused provider.NAME`: deletes an entry of `required_providers` that nothing uses.
//!
//! It goes only where it is named, since a state that was not read may need that version to destroy an old object.

use crate::config::{Call, Module, Requirement};
use crate::diagnostic::{Code, Diagnostic, list};
use crate::model::{FolderId, Node, Project};
use crate::rewrite::{Job, Stop};

/// Gives those of `names` that are no such entries.
pub fn remove_named(job: &mut Job<'_>, folders: &[FolderId], names: &[String]) -> Result<Vec<String>, Stop> {
    let mut others = Vec::new();
    for name in names {
        let project = job.project();
        let local_name = name.strip_prefix("provider.").unwrap_or_default();
        let mut requiring = folders.to_vec();
        requiring.retain(|&folder| project.folder(folder).module.requirement(local_name).is_some());
        if requiring.is_empty() {
            others.push(name.clone());
        }
        for folder in requiring {
            remove(job, folder, local_name)?;
        }
    }
    Ok(others)
}

fn remove(job: &mut Job<'_>, folder: FolderId, name: &str) -> Result<(), Stop> {
    let project = job.project();
    let module = &project.folder(folder).module;
    let Some(requirement) = module.requirement(name) else { return Ok(()) };
    let at = requirement.block.file.at(requirement.entry.name_span);
    if let Some(why) = use_of(&project, folder, requirement) {
        job.messages.push(Diagnostic::new(Code::Kept, format!("provider.{name} stays")).at(at).why(why));
        return Ok(());
    }
    job.begin(format!("Delete {name} from required_providers, since nothing uses it"), Vec::new(), Some(at));
    job.edit(|draft, step| {
        for entry in module.requirements.iter().filter(|it| it.name == name) {
            draft.remove_requirement(step, entry);
        }
        Ok(())
    })
}

/// Why the entry has to stay.
fn use_of(project: &Project, folder: FolderId, requirement: &Requirement) -> Option<&'static str> {
    let (home, name) = (project.folder(folder), &requirement.name);
    let is_passed_in = |(_, call): &(FolderId, &Call)| call.passed.iter().any(|it| it.child.reference.name == *name);
    let mut unparsed = home.tests.iter().chain(&home.queries).chain(home.hidden.iter().map(|it| &it.file));
    if uses(&home.module, name)
        || project.callers(folder).iter().any(is_passed_in)
        || unparsed.any(|it| it.mentions(name))
    {
        return Some("A block of the module, a call of it or a test uses the provider.");
    }
    if project.is_shared(&requirement.block.file.source, folder) {
        return Some("Its file is linked into other folders, which may use the provider.");
    }
    let source = home.module.source_of(name).short();
    let may_use = |node: Node<'_>| {
        let is_unread = node.calls().any(|(_, child)| child.is_none()) && requirement.version().is_some();
        is_unread || node.module().name_of(&source).is_some_and(|name| uses(node.module(), &name))
    };
    let has_objects = |top: Node<'_>| {
        top.root().resources().flat_map(|(_, it)| &it.bindings).any(|it| it.provider.provider.kind() == source.kind)
    };
    let mut tops = project.instances(folder).map(Node::top);
    tops.any(|top| has_objects(top) || top.all().any(may_use))
        .then_some("Another module of the same root, or an object in a state, may use the provider.")
}

fn uses(module: &Module, name: &str) -> bool {
    let imported = module.history.imports.iter().filter_map(|import| import.provider());
    let removed = module.history.removed.iter().filter_map(|removed| removed.provider());
    let mut forgotten = module.history.removed.iter().filter_map(|removed| removed.from.resource.as_ref());
    module.mentioned().cloned().chain(imported).chain(removed).any(|reference| reference.name == name)
        || forgotten.any(|addr| addr.implied_provider() == name)
        || module.files().any(|file| file.mentions(&format!("provider::{name}::")))
}

/// Names the entries that would go if they were named.
pub fn note(project: &Project, folders: &[FolderId]) -> Option<Diagnostic> {
    let mut unused = Vec::new();
    for &folder in folders {
        let requirements = project.folder(folder).module.requirements.iter();
        unused.extend(requirements.filter(|it| use_of(project, folder, it).is_none()).map(|it| (folder, it)));
    }
    let (_, first) = unused.first()?;
    let names = unused.iter().map(|(folder, it)| match project.show_folder(*folder).as_str() {
        "." => format!("provider.{}", it.name),
        dir => format!("provider.{} in {dir}", it.name),
    });
    let note = Diagnostic::new(Code::Kept, format!("nothing uses {}", list(names)))
        .at(first.block.file.at(first.entry.name_span))
        .why("An entry of required_providers stays, since a state that was not read may still need it.")
        .next("If none does, name it: `tfmigrate prune --unused provider.NAME` deletes it.");
    Some(note)
}
