//! Warnings and notes about a plan as a whole.

use std::collections::BTreeSet;

use super::engines;
use crate::addr::{Constraint, Target};
use crate::config::{Module, Provider};
use crate::diagnostic::{Code, Diagnostic, count, list};
use crate::model::{Callee, FolderId, Node, Project, RootId};
use crate::rewrite::Step;

/// What a plan is for, which decides the advice that goes with it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Audience {
    Migrations,
    /// The author of a module, who is about to publish it.
    Publisher,
    Refactoring,
    Staged,
}

pub(super) fn advise(
    before: &Project,
    after: &Project,
    changed: &BTreeSet<RootId>,
    steps: &[Step],
    audience: Audience,
) -> Vec<Diagnostic> {
    let used: Vec<Node<'_>> = after.folder_ids().filter_map(|folder| after.first_use(folder)).collect();
    let edited = || used.iter().copied().filter(|node| changed.contains(&node.root_id));
    if audience == Audience::Staged {
        return edited().filter_map(hidden_files).collect();
    }
    let of_roots = after.selected().flat_map(|top| &top.root().diagnostics);
    let mut advice: Vec<Diagnostic> = of_roots.filter(|diagnostic| !diagnostic.is_blocker()).cloned().collect();
    advice.extend(engines::newer_targets(after));
    advice.extend(used.iter().copied().filter_map(legacy_syntax));
    advice.extend(unread_callers(before, after));
    if audience == Audience::Refactoring {
        return advice;
    }
    let excluding: Vec<Diagnostic> = after.selected().filter_map(engines::excluded_target).collect();
    // One that excludes the target is named once, with the higher version to ask for.
    let named: Vec<_> = excluding.iter().flat_map(|it| it.location().into_iter().chain(&it.also)).cloned().collect();
    advice.extend(excluding);
    for node in edited() {
        let too_old = required_version(before, after, node.folder_id());
        advice.extend(too_old.filter(|warning| warning.location().is_none_or(|at| !named.contains(at))));
        advice.extend(hidden_files(node));
    }
    advice.extend(not_downloaded(&used));
    advice.extend(published_module(before, after).filter(|_| audience != Audience::Publisher));
    let to_rebind = roots_to_rebind(after, changed, steps);
    if changed.is_empty() || !to_rebind.is_empty() {
        advice.extend(remote_backends(after, &to_rebind));
    }
    advice.extend(to_rebind.iter().filter_map(|&root| terragrunt_states(after.top(root))));
    advice
}

/// The changed roots whose states the steps can leave behind. A change of spelling leaves none.
fn roots_to_rebind(project: &Project, changed: &BTreeSet<RootId>, steps: &[Step]) -> BTreeSet<RootId> {
    let steps = || steps.iter().filter(|step| step.migration.bears_on_states());
    let mut roots: BTreeSet<RootId> = steps().map(|step| step.root).collect();
    let subjects: BTreeSet<FolderId> = steps().flat_map(|step| step.subjects.iter().copied()).collect();
    for top in changed.iter().map(|&root| project.top(root)) {
        if top.root().is_upgraded() || top.all().any(|node| subjects.contains(&node.folder_id())) {
            roots.insert(top.root_id);
        }
    }
    roots
}

/// A module at the top of its repository is likely to have callers in others.
fn published_module(before: &Project, after: &Project) -> Option<Diagnostic> {
    let paths = &before.paths;
    let folder = before.folder_ids().find(|&id| before.folder(id).module.dir == paths.home())?;
    let is_lifted = |provider: &&Provider| {
        provider.is_configured()
            && !after.folder(folder).module.provider(&provider.reference).is_some_and(Provider::is_configured)
    };
    let lifted = before.folder(folder).module.providers.iter().find(is_lifted)?;
    if before.root_at(folder).is_some() {
        return None;
    }
    let warning = Diagnostic::new(Code::Published, "this changes the interface of the repository's top-level module")
        .at(lifted.block.location())
        .why("Callers in other repositories would silently get other provider settings from its next release.")
        .next(format!(
            "If it is published, run {} before you apply, or after an undo, for the upgrade note that they need.",
            paths.command_in(paths.home(), "plan --as-module")
        ));
    Some(warning)
}

/// Files that were left out and could not be read, and that name a module whose callers now pass it providers.
fn unread_callers(before: &Project, after: &Project) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for (folder, warning) in before.folders.iter().flat_map(|folder| &folder.suspects) {
        if warning.is_blocker() {
            continue;
        }
        let below = before.below([*folder]);
        if below.iter().all(|id| std::sync::Arc::ptr_eq(&before.folders[id.0], &after.folders[id.0])) {
            continue;
        }
        let passed = after.instances(*folder).filter_map(Node::caller).flat_map(|(_, call)| &call.passed);
        let lifted = below.iter().flat_map(|id| &before.folder(*id).module.providers).map(|it| &it.reference);
        let slots: BTreeSet<_> =
            passed.map(|it| &it.child.reference).chain(lifted.filter(|it| it.is_default())).collect();
        let entries: Vec<_> = slots.iter().map(|slot| format!("{slot} = {}.NAME", slot.name)).collect();
        if !entries.is_empty() {
            warnings.push(warning.clone().next(format!(
                "Have it configure the module's providers, and give its call `providers = {{ {} }}`.",
                entries.join(", ")
            )));
        }
    }
    warnings
}

fn legacy_syntax(node: Node<'_>) -> Option<Diagnostic> {
    let location = node.module().files().find_map(|file| Some(file.at(file.era.legacy_syntax?)))?;
    let target = node.project.target_of(node.folder_id());
    let warning = Diagnostic::new(
        Code::LegacySyntax,
        format!("only Terraform 0.11 reads this syntax, and the target is {target}"),
    )
    .at(location)
    .next("Run `terraform 0.12upgrade` in this folder. tfmigrate rewrites only providers and remote state.");
    let is_blocker = node.root().diagnostics.iter().any(|diagnostic| diagnostic.location() == warning.location());
    (target.has_expressions() && !is_blocker).then_some(warning)
}

/// The oldest engine that understands how a module declares its providers.
fn needs(module: &Module) -> Target {
    let oldest = |requirement: &crate::config::Requirement| match (requirement.aliases.is_empty(), &requirement.source)
    {
        (false, _) => Target::terraform(0, 15),
        (true, Some(_)) => Target::terraform(0, 13),
        (true, None) => Target::OLDEST,
    };
    module.requirements.iter().map(oldest).max().unwrap_or(Target::OLDEST)
}

fn required_version(before: &Project, after: &Project, folder: FolderId) -> Option<Diagnostic> {
    let needed = needs(&after.folder(folder).module);
    before.folders.get(folder.0).filter(|old| needs(&old.module) < needed)?;
    let too_old = |constraint: &Constraint| {
        Target::known(needed.flavor()).filter(|old| *old < needed && constraint.admits_release(*old)).last()
    };
    let (written, oldest) = after.instances(folder).find_map(|node| {
        let own = node.module().required_versions().next();
        let all = || node.lineage().flat_map(|above| above.module().required_versions());
        let combined = all().fold(Constraint::default(), |combined, (_, constraint)| combined.and(&constraint));
        own.map(|(written, own)| (written, too_old(&own)))
            .or_else(|| Some((all().next()?.0, too_old(&combined))))
            .and_then(|(written, oldest)| Some((written, oldest?)))
    })?;
    let summary = format!("required_version admits {oldest}, but {} now needs {needed}", after.show_folder(folder));
    Some(Diagnostic::new(Code::RequiredVersion, summary).at(written.location()).next(format!(
        "Raise it to \">= {}\", or plan again with --to {}.",
        needed.flag(),
        oldest.flag()
    )))
}

fn hidden_files(node: Node<'_>) -> Option<Diagnostic> {
    let mut blocks =
        node.folder().hidden.iter().flat_map(|entry| entry.file.blocks().iter().map(move |block| (entry, block)));
    let (entry, block) = blocks.find(|(_, block)| matches!(block.kind.as_str(), "provider" | "module"))?;
    let warning = Diagnostic::new(
        Code::HiddenFile,
        format!("{} does not read {}, so it was not migrated", node.target(), entry.name),
    )
    .at(entry.file.at(block.header()))
    .next("If the other engine is also run here, make the same change in this file first.");
    Some(warning)
}

fn not_downloaded(used: &[Node<'_>]) -> Option<Diagnostic> {
    let unread = used.iter().flat_map(|node| {
        node.calls().filter(|(call, child)| child.is_none() && *node.folder().callee(call) == Callee::Remote)
    });
    let calls: Vec<_> = unread.map(|(call, _)| call).collect();
    let names: BTreeSet<String> = calls.iter().map(|call| format!("module.{}", call.name)).collect();
    let note = Diagnostic::new(
        Code::NotDownloaded,
        format!("{} unchecked, as not downloaded: {}", count(calls.len(), "module call"), list(names)),
    )
    .at(calls.first()?.block.location())
    .next("Run the engine's `init` or `get` first to have their provider blocks found too.");
    Some(note)
}

fn remote_backends(project: &Project, changed: &BTreeSet<RootId>) -> Option<Diagnostic> {
    // One that --remote could not reach has a blocker.
    let is_unread = |top: &Node<'_>| {
        top.root().states.is_empty() && top.root().unread.iter().any(crate::model::Unread::needs_remote)
    };
    let tops: Vec<Node<'_>> = project
        .selected()
        .filter(|top| is_unread(top) && top.root().units.is_empty())
        .filter(|top| changed.is_empty() || changed.contains(&top.root_id))
        .collect();
    let first = tops.first()?;
    let names = if tops.len() == 1 && first.module().dir == project.paths.cwd {
        "this root".into()
    } else {
        list(tops.iter().map(|top| project.show_folder(top.folder_id())))
    };
    let when = if changed.is_empty() { "To check it and bring it up to date" } else { "Once these edits are merged" };
    let note = Diagnostic::new(Code::RemoteBackend, format!("the remote state of {names} was not read"))
        .in_file(&first.module().dir)
        .next(format!("{when}, run {} where the backend can be reached.", project.paths.again("apply --remote")));
    Some(first.module().backend().into_iter().fold(note, |note, backend| note.at(backend.location())))
}

fn terragrunt_states(top: Node<'_>) -> Option<Diagnostic> {
    let (root, paths) = (top.root(), &top.project.paths);
    let is_given = root.units.len() == 1 && !root.states.is_empty();
    let unread: Vec<_> = root
        .units
        .iter()
        .filter(|unit| root.unread.contains(&crate::model::Unread::Unit(unit.dir.clone())) && !is_given)
        .collect();
    let names = list(unread.iter().map(|unit| paths.show(&unit.dir)));
    let note =
        Diagnostic::new(Code::TerragruntState, format!("Terragrunt keeps the state of {names}, which was not read"))
            .at(unread.first()?.at.clone())
            .why("Until a state is rebound, its modules cannot be deleted.")
            .next(format!(
                "Once these edits are merged, run {} where Terragrunt can reach the states.",
                paths.again("apply --remote")
            ));
    Some(note)
}
