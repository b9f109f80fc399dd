//! The provider configurations that moving blocks use, and what the destination calls them.

use std::collections::BTreeSet;

use super::dependencies::{Dependencies, gist};
use super::route::{Route, label};
use crate::addr::{Mode, ProviderRef};
use crate::catalogue::evidence::Place;
use crate::catalogue::settings::place_in;
use crate::config::{Bearing, Declared, Unknown};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Moves, Node, Symbol};
use crate::refactor::carry::{MovedBlocks, local_name};
use crate::refactor::mv::rename::Names;
use crate::rewrite::Stop;
use crate::rewrite::expression::respell;
use crate::rewrite::names::{Taken, joined};

/// The configurations of the root `top` that one of its resources or calls uses.
pub fn used_by(top: Node<'_>, symbol: &Symbol) -> BTreeSet<ProviderRef> {
    let mut used = BTreeSet::new();
    match symbol {
        Symbol::Call(name) => {
            let Some((call, child)) = top.call(name) else { return used };
            used.extend(call.passed.iter().map(|passed| passed.parent.reference.clone()));
            add_used_below(top, child, &mut used);
        }
        _ => used.extend(symbol.block_in(top.module()).and_then(|block| block.summary()).map(|it| it.uses())),
    }
    used.retain(|reference| reference.name != "terraform");
    used
}

fn add_used_below(top: Node<'_>, node: Option<Node<'_>>, used: &mut BTreeSet<ProviderRef>) {
    let Some(node) = node else {
        // A module that was not read may use any default.
        let blocks = top.module().providers.iter().map(|provider| &provider.reference);
        used.extend(blocks.filter(|reference| reference.is_default()).cloned());
        return;
    };
    for reference in &node.module().used {
        let binding = node.resolve(reference);
        if binding.node().is_some_and(Node::is_root) {
            used.extend(binding.reference());
        }
    }
    for (_, child) in node.calls() {
        add_used_below(top, child, used);
    }
}

/// Between units, the providers that Terragrunt generates must be known, and be the same in both.
pub fn check_generated(route: Route<'_>, dependencies: &Dependencies) -> Result<(), Stop> {
    let Some((source, destination)) = route.units() else { return Ok(()) };
    let is_hidden = |unknown: &&Unknown| matches!(unknown.bears_on, Bearing::Generated(_));
    let hidden = source.unknowns.iter().chain(&destination.unknowns).find(is_hidden).map(|unknown| unknown.at.clone());
    for symbol in dependencies.names.keys() {
        let Symbol::Provider(reference) = symbol else { continue };
        let block = route.source.module().provider(reference).map(|provider| provider.block.base());
        let generated = block.filter(|block| !block.file.is_on_disk());
        let is_unknown = |block: &&Declared| block.references().iter().any(|(_, it)| it.root == "terragrunt");
        let doubtful = generated.filter(|block| is_unknown(block) || !dependencies.present.contains(symbol));
        if let Some(at) = hidden.clone().or(doubtful.map(Declared::location)) {
            let summary = format!("nothing shows that {} has the same provider {reference}", route.destination_name());
            let blocker = Diagnostic::new(Code::Terragrunt, summary)
                .at(at)
                .why("Terragrunt generates it. With other settings, the engine would look for the objects in another region or account.")
                .next("Have both units generate the same block from literals and plain locals, then run this again.");
            return Err(blocker.into());
        }
    }
    Ok(())
}

/// Whether an object in a state of `top` may be relying on `reference`, other than those of the `chosen` blocks.
fn has_objects(top: Node<'_>, reference: &ProviderRef, chosen: &Names) -> bool {
    let kind = top.source_of(&reference.name).kind;
    let moves = Moves::of(top);
    let leaving: BTreeSet<_> = chosen.keys().filter_map(Symbol::address).collect();
    let relies_on_it = |(state, resource): (&crate::state::State, &crate::state::Resource)| {
        let mut providers = resource.bindings.iter().map(|binding| &binding.provider);
        resource.addr.mode == Mode::Managed
            && providers.any(|it| it.module.is_root() && it.alias == reference.alias && it.provider.kind() == kind)
            && state.addresses_of(resource).iter().any(|it| !leaving.contains(&moves.follow(it).outermost()))
    };
    !top.root().has_read_every_state() || top.root().resources().any(relies_on_it)
}

/// Whether the block can go once no block uses it.
pub fn can_leave(top: Node<'_>, reference: &ProviderRef, chosen: &Names) -> bool {
    let history = &top.module().history;
    let imports = history.imports.iter().filter_map(|import| import.provider());
    let mut named = imports.chain(history.removed.iter().filter_map(|removed| removed.provider()));
    top.module().provider(reference).is_some()
        && named.all(|it| it != *reference)
        && !has_objects(top, reference, chosen)
}

/// The destination's configuration with the same settings. With no block, a default has none.
pub fn twin(route: Route<'_>, reference: &ProviderRef) -> Option<ProviderRef> {
    let (here, there) = (route.source.module(), route.destination.module());
    let settings = |reference: &ProviderRef, module: &crate::config::Module| match module.provider(reference) {
        Some(_) => gist(&Symbol::Provider(reference.clone()), module),
        None => reference.is_default().then(String::new),
    };
    let wanted = settings(reference, here).filter(|text| !text.contains("path.") && !text.contains("file("))?;
    let name = local_name(here, &reference.name, there);
    let likely =
        [ProviderRef { name: name.clone(), alias: reference.alias.clone() }, ProviderRef::default_of(name.clone())];
    let others = there.providers.iter().map(|provider| provider.reference.clone()).filter(|other| other.name == name);
    let mut candidates = likely.into_iter().chain(others);
    // A missing block would give an aliased one the environment's settings too, but would hide that it is meant to differ.
    candidates.find(|other| {
        settings(other, there).as_ref() == Some(&wanted) && (there.provider(other).is_some() || reference.is_default())
    })
}

/// A default stays one only where nothing in the destination could be using the default that it has now.
pub fn new_name(route: Route<'_>, reference: &ProviderRef, taken: &mut Taken) -> Symbol {
    let (here, there) = (route.source.module(), route.destination.module());
    let default = ProviderRef::default_of(local_name(here, &reference.name, there));
    let is_used = Symbol::all_in(there).iter().any(|symbol| used_by(route.destination, symbol).contains(&default))
        || route.destination.all().any(|node| node.calls().any(|(_, child)| child.is_none()))
        || (!route.destination.has_nothing_yet() && has_objects(route.destination, &default, &Names::new()));
    let kind = Symbol::Provider(default);
    if reference.is_default() && !is_used && !taken.has(&kind) {
        taken.reserve(kind.clone());
        return kind;
    }
    let label = label(route.source, route.destination);
    let block = here.provider(reference).map(|provider| &provider.block);
    let text_of = |path: &[&str]| Some(block?.string(path.first()?)?.to_owned());
    let place = place_in(Place::Region, text_of).or_else(|| place_in(Place::Project, text_of));
    let wishes = match &reference.alias {
        Some(alias) => vec![alias.to_string(), joined(&[&label, alias])],
        None => place.map(|place| joined(&[&place])).into_iter().chain([label]).collect(),
    };
    taken.claim(&kind, &wishes)
}

/// Gives a block in `moving` its new name and alias.
pub fn rename<'p>(moving: &mut MovedBlocks<'p>, old: &ProviderRef, new: &ProviderRef) {
    let Some(block) = moving.module().provider(old).map(|provider| provider.block.base()) else { return };
    let source = &block.file.source;
    if old.name != new.name {
        moving.edit(&block.file, respell(source, block.name_span, &old.name, &new.name));
    }
    if old.alias == new.alias {
        return;
    }
    let Some(alias) = &new.alias else { return };
    for edit in crate::rewrite::draft::set_alias(block, alias) {
        moving.edit(&block.file, edit);
    }
}
