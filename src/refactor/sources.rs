//! Part of `declare-alias`: from 0.13 on, a provider with no `source` is taken to be HashiCorp's.
//!
//! So when a root crosses that line, each module that uses anyone else's provider must say whose it is. So must
//! a module that was written later, and left that to its root.

use std::collections::{BTreeMap, BTreeSet};

use crate::addr::{Name, ProviderSource, ProviderType};
use crate::diagnostic::{Code, Diagnostic, list};
use crate::model::{FolderId, Node};
use crate::rewrite::{Draft, Migration, Step};
use crate::source::Location;

pub fn plan(draft: &mut Draft<'_>) {
    let project = draft.project;
    let mut declared = BTreeMap::new();
    for top in project.selected().filter(|top| top.target().has_sources() && !top.root().is_gaining_sources()) {
        declare_forgotten(draft, top, &mut declared);
    }
    for top in project.selected().filter(|top| top.root().is_gaining_sources()) {
        if draft.restrictions.is_held(top.folder_id()) {
            continue;
        }
        let mut blockers = Vec::new();
        let mut unknown_names = BTreeSet::new();
        for (node, name) in unsourced(top) {
            match source(top, &name) {
                Ok(None) => {}
                Ok(Some(source)) => blockers.extend(declare(draft, node, &name, source, &mut declared)),
                Err(rivals) if rivals.is_empty() && !unknown_names.insert(name.clone()) => {}
                Err(rivals) => blockers.push(unknown(node, &name, &rivals)),
            }
        }
        // A lift would write the implied source into the files, and so would a rebind into the state.
        let unit: BTreeSet<FolderId> = top.all().filter(|node| !node.is_downloaded()).map(Node::folder_id).collect();
        if let Some(first) =
            blockers.first().filter(|_| unit.iter().any(|folder| !draft.restrictions.is_refused(*folder)))
        {
            for folder in unit {
                draft.refuse(folder, first.clone());
            }
        }
        for blocker in blockers {
            draft.report(blocker);
        }
    }
}

/// A module that does not say whose provider it uses makes the engine look for one of HashiCorp's that does not exist.
fn declare_forgotten(draft: &mut Draft<'_>, top: Node<'_>, declared: &mut BTreeMap<(FolderId, Name), String>) {
    let mut sources = BTreeMap::new();
    for (node, name) in unsourced(top) {
        let is_recorded = || bindings(top).any(|addr| addr.provider.kind() == name.as_str());
        if (node.is_root() && !is_recorded()) || node.is_downloaded() || draft.restrictions.is_refused(node.folder_id())
        {
            continue;
        }
        let known = sources.entry(name.clone()).or_insert_with(|| match top.root().lacks_implied_source(&name) {
            true => source(top, &name).ok().flatten(),
            false => None,
        });
        if let Some(blocker) = known.clone().and_then(|source| declare(draft, node, &name, source, declared)) {
            draft.report(blocker);
        }
    }
}

fn bindings(top: Node<'_>) -> impl Iterator<Item = &crate::addr::ProviderAddr> {
    let resources = top.root().states.iter().flat_map(|state| &state.resources);
    resources.flat_map(|resource| &resource.bindings).map(|binding| &*binding.provider)
}

/// Each name without a source, once for each folder. What only the state names counts for the module that had it.
fn unsourced(top: Node<'_>) -> Vec<(Node<'_>, Name)> {
    let mut names: Vec<(Node<'_>, Name)> = Vec::new();
    for node in top.all() {
        let passed = node.caller().into_iter().flat_map(|(_, call)| &call.passed).map(|it| &it.child.reference);
        let used = node.module().mentioned().chain(passed).map(|reference| &reference.name);
        names.extend(used.chain(node.module().requirements.iter().map(|it| &it.name)).map(|name| (node, name.clone())));
    }
    for addr in bindings(top).filter(|addr| addr.provider.is_legacy()).collect::<BTreeSet<_>>() {
        names.push((top.find(&addr.module).unwrap_or(top), addr.provider.kind().into()));
    }
    let mut seen = BTreeSet::new();
    names.retain(|(node, name)| {
        node.module().requirement(name).is_none_or(|requirement| requirement.source.is_none())
            && seen.insert((node.folder_id(), name.clone()))
    });
    names
}

/// The source to write for `name`: `None` if the implied one is right. The error holds the rivals, if there are any.
fn source(top: Node<'_>, name: &str) -> Result<Option<String>, Vec<String>> {
    let requirements = top.all().flat_map(|node| &node.module().requirements);
    let mut known: BTreeMap<ProviderSource, String> = BTreeMap::new();
    for requirement in requirements {
        if let Some((source, written)) = requirement.source.as_ref().zip(requirement.written_source())
            && (requirement.name == name || source.kind == name)
        {
            known.entry(source.short()).or_insert_with(|| written.to_owned());
        }
    }
    if known.is_empty() {
        let recorded = bindings(top).filter_map(|addr| match &addr.provider {
            ProviderType::Qualified(source) if !source.is_legacy() => Some(source),
            _ => None,
        });
        let found = top.root().locked.iter().chain(recorded).filter(|it| it.kind == name && !it.is_legacy());
        known.extend(found.map(|source| (source.short(), source.short().to_string())));
    }
    match known.first_key_value() {
        None if ProviderSource::is_hashicorps(name) => Ok(None),
        Some((source, written)) if known.len() == 1 => {
            Ok((*source != ProviderSource::implied(name)).then(|| written.clone()))
        }
        _ => Err(known.into_values().collect()),
    }
}

fn location(node: Node<'_>, name: &str) -> Option<Location> {
    let module = node.module();
    let block = module.providers.iter().find(|provider| provider.reference.name == name);
    let resource = || module.resources().find(|(_, resource)| resource.uses().name == name);
    (block.map(|provider| provider.block.location()))
        .or_else(|| resource().map(|(file, resource)| file.at(resource.header)))
        .or_else(|| module.requirement(name).map(|it| it.block.file.at(it.entry.name_span)))
}

fn blocker(node: Node<'_>, name: &str, summary: String) -> Diagnostic {
    let root = node.project.show_folder(node.top().folder_id());
    let blocker = Diagnostic::new(Code::UnknownProvider, summary).in_file(&node.module().dir).why(format!(
        "{} would take it for hashicorp/{name}, so the root {root} and its state were left as they are.",
        node.target()
    ));
    location(node, name).into_iter().fold(blocker, Diagnostic::at)
}

fn unknown(node: Node<'_>, name: &str, rivals: &[String]) -> Diagnostic {
    let summary = match (rivals.is_empty(), location(node, name)) {
        (false, _) => format!("the provider {name} could be any of {}", list(rivals)),
        (true, Some(_)) => format!("the source of the provider {name} is not known"),
        (true, None) => format!("the source of the provider {name}, which the state names, is not known"),
    };
    // One entry in a shared module serves all its roots.
    let home = node.project.paths.name(&if node.is_downloaded() { node.top() } else { node }.module().dir);
    blocker(node, name, summary).next(format!(
        "Add `{name} = {{ source = \"OWNER/{name}\" }}` to required_providers in {home}, then plan again."
    ))
}

/// Returns the blocker, if it cannot. `declared` has what earlier roots gave to shared modules.
fn declare(
    draft: &mut Draft<'_>,
    node: Node<'_>,
    name: &Name,
    source: String,
    declared: &mut BTreeMap<(FolderId, Name), String>,
) -> Option<Diagnostic> {
    let (project, folder) = (draft.project, node.folder_id());
    match declared.get(&(folder, name.clone())) {
        Some(earlier) if earlier.eq_ignore_ascii_case(&source) => return None,
        Some(earlier) => return Some(unknown(node, name, &[earlier.clone(), source])),
        None => {}
    }
    let at = location(node, name).or_else(|| Some(node.module().files().next()?.at(Default::default())));
    let can_change = !node.is_downloaded() && draft.can_require(folder) && project.target_of(folder).has_expressions();
    let Some(at) = at.filter(|at| can_change && draft.admits(folder, at)) else {
        let summary = format!("{} needs the source of {name}, and cannot be changed now", project.show_folder(folder));
        return Some(blocker(node, name, summary).next(format!(
            "Resolve the other blockers, or have that module declare `{name} = {{ source = \"{source}\" }}` in required_providers."
        )));
    };
    let title = format!("Declare {name} as {source} in {}", project.show_folder(folder));
    let step = draft.step(Step::new(Migration::DeclareAlias, node.root_id, title).of(folder).at(at));
    draft.require(step, folder, name).source = Some(source.clone());
    declared.insert((folder, name.clone()), source);
    None
}
