//! Which blocks are to be lifted, and which cannot be.

use std::collections::BTreeMap;

use crate::config::Provider;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{FolderId, Node, Project};
use crate::rewrite::Draft;

pub(super) type Subjects<'p> = BTreeMap<FolderId, Vec<&'p Provider>>;

/// The blocks of `folder` that are configurations of their own in some call.
pub fn own_blocks(project: &Project, folder: FolderId) -> Vec<&Provider> {
    let calls = || project.instances(folder).filter(|node| !node.is_root() && !node.is_downloaded());
    let providers = project.folder(folder).module.providers.iter();
    providers.filter(|provider| calls().any(|node| node.owns(provider)) && !provider.is_ignored()).collect()
}

pub(super) fn find<'p>(draft: &mut Draft<'p>) -> Subjects<'p> {
    let project = draft.project;
    project
        .selected()
        .flat_map(Node::all)
        .filter(|node| node.is_downloaded())
        .for_each(|node| report_downloaded(draft, node));
    let has_roots = project.selected().next().is_some();
    let mut subjects = Subjects::new();
    for folder in project.folder_ids() {
        let blocks = own_blocks(project, folder);
        let is_asked = || {
            project.first_use(folder).is_some()
                || (!has_roots && project.folder(folder).module.dir.starts_with(&project.paths.dir))
        };
        if blocks.first().is_some_and(|first| is_asked() && draft.admits(folder, &first.block.location())) {
            match obstacle(project, folder, &blocks) {
                Some(blocker) => draft.refuse(folder, blocker),
                None => _ = subjects.insert(folder, blocks),
            }
        }
    }
    subjects
}

fn obstacle(project: &Project, folder: FolderId, blocks: &[&Provider]) -> Option<Diagnostic> {
    let between = project.instances(folder).flat_map(Node::lineage).filter(|node| !node.is_root());
    if let Some((node, top)) = between.into_iter().find_map(|node| Some((node, project.root_at(node.folder_id())?))) {
        let evidence = top.root().evidence.as_deref().unwrap_or("nothing else reaches it");
        let summary =
            format!("{} is called as a module and is also a root ({evidence})", project.show_folder(node.folder_id()));
        let blocker = Diagnostic::new(Code::RootAndModule, summary)
            .label(blocks[0].block.location(), "a root needs this configuration")
            .label(node.caller()?.1.block.location(), "and this call would pass it in")
            .why("Lifting the provider would leave the folder without it whenever it is deployed by itself.")
            .next(format!(
                "Run {} to give that deployment a thin root of its own. If that file or backend is only left over, delete it, or write `# tfmigrate:ignore root-and-module` in it.",
                project.paths.again("plan --split-root")
            ));
        return Some(blocker);
    }
    let mut calls = project.instances(folder).flat_map(Node::lineage).filter_map(Node::caller);
    let redirected = calls.find_map(|(_, call)| {
        let (base, source) = (call.block.base().body.value("source")?, call.block.value("source")?);
        (base.as_str() != source.expr.as_str()).then_some((call, source))
    });
    if let Some((call, source)) = redirected {
        let summary = format!("an override file changes the source of module.{}", call.name);
        let blocker = Diagnostic::new(Code::Override, summary)
            .at(source.location())
            .why("Without that file the call reaches another module, and no one `providers` map is right for both.")
            .next(
                "Put the source that you mean into the call itself, or set the override file aside; then plan again.",
            );
        return Some(blocker);
    }
    for block in blocks.iter().map(|provider| provider.block.base()) {
        if let Some(&root) = project.sharers(&block.file.source).iter().find(|&&it| project.root_at(it).is_some()) {
            let (module, root) = (project.show_folder(folder), project.show_folder(root));
            let blocker = Diagnostic::new(
                Code::Linked,
                format!("{module} shares its provider block with the root {root}"),
            )
            .at(block.location())
            .why("A link puts this file in both folders. The module must lose the block, and the root must keep it.")
            .next(format!("Give {module} a copy of the file in place of the link, then plan again."));
            return Some(blocker);
        }
    }
    if let Some(provider) = blocks.iter().find(|provider| provider.block.value("for_each").is_some()) {
        let summary = format!("{} repeats {} with for_each", project.show_folder(folder), provider.reference);
        let blocker = Diagnostic::new(Code::PerInstance, summary)
            .at(provider.block.location())
            .why("A call can pass only one instance of a configuration under each name, and never all of them.")
            .next("Move the resources into a module of their own, and repeat that call; or mark the block with a `# tfmigrate:ignore` comment.");
        return Some(blocker);
    }
    let only_overrides = blocks.iter().find(|provider| provider.block.base().is_override)?;
    let blocker = Diagnostic::new(
        Code::Override,
        format!("{} is configured only in an override file", only_overrides.reference),
    )
    .at(only_overrides.block.location())
    .why("The module inherits its provider when that file is absent, and no one `providers` map is right both ways.")
    .next("Move the block to an ordinary file, or mark it with a `# tfmigrate:ignore` comment.");
    Some(blocker)
}

fn report_downloaded(draft: &mut Draft<'_>, node: Node<'_>) {
    let outermost = node.lineage().take_while(|node| node.is_downloaded()).last().and_then(Node::caller);
    for (provider, (_, call)) in
        node.module().providers.iter().filter(|provider| node.owns(provider)).zip(outermost.iter().cycle())
    {
        let blocker = Diagnostic::new(
            Code::Downloaded,
            format!("{} configures {}, and is a downloaded module", node.path(), provider.reference),
        )
        .label(call.block.location(), "downloaded by this call")
        .label(provider.block.location(), "its provider block")
        .why("The next `init` would replace any edit to a downloaded module.")
        .next(crate::refactor::take_over::advice(node))
        .caused_by(format!("{} {}", call.source().unwrap_or_default(), provider.reference));
        draft.report(blocker);
    }
}
