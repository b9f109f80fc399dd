//! Every place that names a provider configuration by its alias: blocks, `provider` arguments, `providers` maps,
//! `configuration_aliases`, tests and states.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::rename::{Edits, Names};
use crate::addr::ProviderAddr;
use crate::config::{ConfigFile, Provider, ProviderUse};
use crate::diagnostic::{Code, Diagnostic, count};
use crate::model::Renamed;
use crate::model::{FolderId, Node, Project, Symbol};
use crate::rewrite::change::StateChange;
use crate::rewrite::expression::respell;
use crate::rewrite::{Job, Stop};
use crate::source::Span;
use crate::state::{Slot, State};
use crate::syntax::{Block, Expr, ExprKind};

pub fn edits<'p>(project: &'p Project, folder: FolderId, names: &Names) -> Edits<'p> {
    let folder = project.folder(folder);
    let mut edits = Edits::new();
    let is_concerned = |file: &&Arc<ConfigFile>| names.keys().any(|old| file.mentions(old.name()));
    for file in folder.all_files().chain(&folder.tests).filter(is_concerned) {
        for block in &file.document().body.blocks {
            if matches!(block.kind.as_str(), "provider" | "mock_provider")
                && let Some((reference, alias)) = Provider::reference_of(block).ok().zip(block.body.value("alias"))
            {
                rename(file, Symbol::Provider(reference), alias.span, names, &mut edits);
            }
            for written in named_in(block) {
                rename_use(file, written, names, &mut edits);
            }
        }
    }
    edits
}

/// The keys of the `providers` maps that pass the configurations in.
pub fn callers<'p>(project: &'p Project, folders: &BTreeMap<FolderId, Names>) -> Edits<'p> {
    let mut edits = Edits::new();
    for (&folder, names) in folders {
        for (file, call) in project.calls_of(folder) {
            for (key, _) in passed(call) {
                rename_use(file, &key, names, &mut edits);
            }
        }
    }
    edits
}

/// The expressions in a top-level block that name one of its own module's configurations.
fn named_in(block: &Block) -> Vec<&Expr> {
    match block.kind.as_str() {
        "module" => passed(block).into_iter().map(|(_, value)| value).collect(),
        // A test's own configurations have the names of those that they stand in for.
        "run" => block.body.value("providers").into_iter().flat_map(Expr::children).map(|(it, _)| it).collect(),
        "terraform" => {
            let entries = block.body.blocks_of("required_providers").flat_map(|it| &it.body.attributes);
            let lists = entries.filter_map(|entry| entry.value.member("configuration_aliases"));
            lists.flat_map(|list| list.value.children()).map(|(alias, _)| alias).collect()
        }
        "check" => block.body.blocks_of("data").flat_map(named_in).collect(),
        "locals" => Vec::new(),
        _ => Vec::from_iter(block.body.value("provider")),
    }
}

/// The entries of a call's `providers`, which 0.11 may write as a block.
fn passed(call: &Block) -> Vec<(Expr, &Expr)> {
    if let Some(Expr { kind: ExprKind::Object(members), .. }) = call.body.value("providers") {
        return members.iter().map(|member| (member.key.clone(), &member.value)).collect();
    }
    let entries = call.body.blocks_of("providers").flat_map(|map| &map.body.attributes);
    entries.map(|it| (Expr { span: it.name_span, kind: ExprKind::String(it.name.clone()) }, &it.value)).collect()
}

fn rename_use<'p>(file: &'p Arc<ConfigFile>, written: &Expr, names: &Names, edits: &mut Edits<'p>) {
    let Ok(found) = ProviderUse::read(written) else { return };
    let end = found.key.map_or(found.span.end(), |key| key.span.start());
    rename(file, Symbol::Provider(found.reference), Span::new(found.span.start(), end), names, edits);
}

fn rename<'p>(file: &'p Arc<ConfigFile>, old: Symbol, span: Span, names: &Names, edits: &mut Edits<'p>) {
    if let Some(new) = names.get(&old) {
        edits.push((file, respell(&file.source, span, old.name(), new.name())));
    }
}

/// A state names the configuration of each object. The engine needs that name to destroy one whose block is gone.
pub fn states(job: &mut Job<'_>, project: &Project, folders: &BTreeMap<FolderId, Names>) -> Result<(), Stop> {
    let mut roots = BTreeSet::new();
    for (&folder, names) in folders {
        roots.extend(project.instances(folder).map(|node| node.root_id));
        for (old, new) in names {
            if let (Symbol::Provider(from), Symbol::Provider(to)) = (old, new) {
                job.claim.providers.push(Renamed { folder, from: from.clone(), to: to.clone() });
            }
        }
    }
    if job.in_state {
        crate::rewrite::in_state::require_every_state(project, &roots)?;
    }
    for top in roots.into_iter().map(|root| project.top(root)) {
        for state in &top.root().states {
            let rebinds = rebinds(top, state, folders);
            if rebinds.is_empty() {
                continue;
            }
            let title = format!("Rebind {} in {}", count(rebinds.len(), "resource"), project.paths.show_state(state));
            job.begin(title, Vec::new(), None);
            job.edit(|draft, step| {
                draft.step_mut(step).root = top.root_id;
                draft.step_mut(step).state = Some(StateChange::rebound(state, rebinds));
                Ok(())
            })?;
        }
        if !top.root().has_read_every_state() {
            let summary = format!("a state of {} keeps the old alias", project.show_folder(top.folder_id()));
            let warning = Diagnostic::new(Code::UnseenUsers, summary)
                .in_file(&top.module().dir)
                .why("It was not read. Until an apply rewrites it, the engine cannot destroy a resource whose block is gone.")
                .next("Apply in every workspace before you delete a resource, or make this rename with --remote.");
            job.messages.push(warning);
        }
    }
    Ok(())
}

fn rebinds(top: Node<'_>, state: &State, folders: &BTreeMap<FolderId, Names>) -> Vec<(Slot, Arc<ProviderAddr>)> {
    let renamed = |addr: &ProviderAddr| {
        let binding = top.block_at(addr)?;
        let new = folders.get(&binding.node()?.folder_id())?.get(&Symbol::Provider(binding.reference()?))?;
        Some(Arc::new(ProviderAddr { alias: Some(new.name().into()), ..addr.clone() }))
    };
    let mut known = BTreeMap::new();
    let mut rebinds = Vec::new();
    for binding in state.resources.iter().flat_map(|resource| &resource.bindings) {
        let new = known.entry(&binding.provider).or_insert_with(|| renamed(&binding.provider));
        rebinds.extend(new.clone().map(|new| (binding.slot, new)));
    }
    rebinds
}
