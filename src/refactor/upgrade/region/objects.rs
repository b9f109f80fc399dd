//! The objects of an alias that goes. Each gets the default configuration, and its region where the state lacks that.

use std::collections::{BTreeMap, BTreeSet};

use super::RegionRule;
use super::aliases::Alias;
use crate::addr::{Address, Mode, ProviderAddr, ProviderRef};
use crate::diagnostic::Diagnostic;
use crate::eval::upgrade::Regionality;
use crate::model::{Binding, Moves, Node, RootId};
use crate::refactor::upgrade::rule::left_alone;
use crate::refactor::upgrade::states::StateEdits;
use crate::state::Place;
use crate::state::{Resource, State};

pub struct Objects {
    root: RootId,
    argument: &'static str,
    /// In the order of the root's states.
    states: Vec<InState>,
}

struct InState {
    /// How the state names the alias.
    aliases: BTreeSet<ProviderAddr>,
    /// The resources that lack a region, each with the one that it is in.
    regions: Vec<(Address, String)>,
}

impl Objects {
    pub fn record(self, edits: &mut StateEdits) {
        for (position, InState { aliases, regions }) in self.states.into_iter().enumerate() {
            let of_state = edits.of(self.root, position);
            of_state.aliases.extend(aliases);
            of_state.attributes.extend(regions.into_iter().map(|(resource, region)| (resource, self.argument, region)));
        }
    }
}

/// What one state has of each of its root's provider blocks.
pub struct Users<'p> {
    state: &'p State,
    /// How the state names the block.
    names: BTreeMap<ProviderRef, BTreeSet<ProviderAddr>>,
    resources: BTreeMap<ProviderRef, Vec<&'p Resource>>,
}

/// For each state of the root.
pub fn users(top: Node<'_>) -> Vec<Users<'_>> {
    let routes = Moves::of(top);
    top.root().states.iter().map(|state| Users::of(top, state, &routes)).collect()
}

impl<'p> Users<'p> {
    fn of(top: Node<'p>, state: &'p State, routes: &Moves<'p>) -> Self {
        let mut users = Self { state, names: BTreeMap::new(), resources: BTreeMap::new() };
        for resource in &state.resources {
            let mut blocks = BTreeSet::new();
            for binding in &resource.bindings {
                let Some(block) = top.block_at(&binding.provider).and_then(block_of_root) else { continue };
                users.names.entry(block.clone()).or_default().insert((*binding.provider).clone());
                blocks.insert(block);
            }
            if resource.addr.mode != Mode::Managed {
                continue;
            }
            let landing = state.addresses_of(resource).first().map(|object| routes.follow(object));
            if let Some(binding) = landing.and_then(|landing| declared_binding(top, &landing)) {
                blocks = BTreeSet::from_iter(block_of_root(binding));
            }
            for block in blocks {
                users.resources.entry(block).or_default().push(resource);
            }
        }
        users
    }
}

fn declared_binding<'p>(top: Node<'p>, object: &Address) -> Option<Binding<'p>> {
    let node = top.find(&object.module.path())?;
    Some(node.resolve(&node.module().resource(object.resource.as_ref()?)?.summary()?.uses()))
}

fn block_of_root(binding: Binding<'_>) -> Option<ProviderRef> {
    let Binding::Block { node, provider, .. } = binding else { return None };
    node.is_root().then(|| provider.reference.clone())
}

pub fn find(
    top: Node<'_>,
    users: &[Users<'_>],
    alias: &Alias<'_>,
    (rule, region): RegionRule,
) -> Result<Objects, Box<Diagnostic>> {
    let mut states = Vec::new();
    for Users { state, names, resources } in users {
        let stop = |reason: String| {
            let reason = format!("in {}, {reason}", top.project.paths.show_state(state));
            let blocker = left_alone(rule, &alias.provider.reference, alias.provider.block.location(), &reason);
            Box::new(blocker.next(format!(
                "Apply once with the new {} while the alias is there, then run this again.",
                rule.provider
            )))
        };
        let names = names.get(&alias.provider.reference).cloned().unwrap_or_default();
        let ours = resources.get(&alias.provider.reference).map_or(&[][..], Vec::as_slice);
        let value = alias.known_region.clone().or_else(|| shown_region(state, ours));
        let mut lacking = Vec::new();
        for resource in ours {
            let address = Address::of_resource((*resource.module).clone(), resource.addr.clone(), None);
            match Regionality::of(region, top, &resource.addr) {
                Regionality::Global => {}
                Regionality::Bound => return Err(stop(format!("{address} takes no region of its own"))),
                Regionality::TakesRegion if has_region(state, resource, &region.name) => {}
                Regionality::TakesRegion if !is_of_newest_schema(top, state, resource) => {
                    return Err(stop(format!("{address} has an older schema, whose upgrade may drop a region")));
                }
                Regionality::TakesRegion => {
                    lacking.push((
                        address,
                        value.clone().ok_or_else(|| stop("nothing shows which region it stands for".into()))?,
                    ));
                }
            }
        }
        states.push(InState { aliases: names, regions: lacking });
    }
    Ok(Objects { root: top.root_id, argument: &region.name, states })
}

/// The one region that the objects' own identifiers name.
fn shown_region(state: &State, resources: &[&Resource]) -> Option<String> {
    let evidence = resources.iter().flat_map(|resource| state.evidence(resource));
    let mut regions: BTreeSet<String> = evidence.filter(|it| it.place == Place::Region).map(|it| it.value).collect();
    regions.pop_first().filter(|_| regions.is_empty())
}

fn has_region(state: &State, resource: &Resource, name: &str) -> bool {
    let is_set = |(own, value): &(String, String)| own == name && value != "null";
    state.instances(resource).iter().all(|object| state.attribute_texts(object).iter().any(is_set))
}

fn is_of_newest_schema(top: Node<'_>, state: &State, resource: &Resource) -> bool {
    let all = top.known_type(&resource.addr).provider().in_any_version();
    let newest = all.known_type(Mode::Managed, &resource.addr.kind).newest().map(|it| it.schema_version());
    state.instances(resource).iter().all(|object| Some(object.schema_version) == newest)
}
