//! One root's provider configurations and their users, ready to be drawn.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::addr::{ProviderAddr, ProviderRef};
use crate::catalogue::settings::SHOWN;
use crate::eval::Evaluator;
use crate::model::{Binding, Node, NodeId};
use crate::refactor::rebind;
use crate::source::Location;

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Kind {
    Root,
    InModule,
    /// A default with no block.
    Implicit,
    /// In the top folder's `configuration_aliases`.
    Expected,
    /// Only a state names it.
    Stranded,
}

pub(super) struct Configuration {
    pub kind: Kind,
    /// As a person would say it: `aws.edge`, or `module.cdn.aws.edge`.
    pub name: String,
    pub location: Option<Location>,
    pub places: Vec<(&'static str, String)>,
    /// The resources that need it, if it is stranded.
    pub stranded: BTreeSet<String>,
}

impl Configuration {
    fn of(binding: &Binding<'_>, evaluator: &mut Evaluator) -> Self {
        let (kind, location) = match binding {
            Binding::Block { node, provider, .. } => {
                (if node.is_root() { Kind::Root } else { Kind::InModule }, Some(provider.block.location()))
            }
            Binding::Expected { .. } => (Kind::Expected, None),
            Binding::Implicit { .. } | Binding::Missing => (Kind::Implicit, None),
        };
        let settings = evaluator.settings(binding).ok().flatten();
        let known = |path: &&[&'static str]| Some((*path.last()?, evaluator.known(settings.as_ref()?, path)?));
        let places = SHOWN.iter().filter_map(known).filter(|(_, value)| !value.is_empty()).collect();
        let name = binding.node().zip(binding.reference()).map(|(node, reference)| node.path().qualify(reference));
        Self { kind, name: name.unwrap_or_default(), location, places, stranded: BTreeSet::new() }
    }

    /// What a reader should notice about it.
    pub fn mark(&self) -> Option<&'static str> {
        match self.kind {
            Kind::Root => None,
            Kind::InModule => Some("in module"),
            Kind::Implicit => Some("no block"),
            Kind::Expected => Some("from the caller"),
            Kind::Stranded => Some("stranded"),
        }
    }

    pub fn show_places(&self) -> impl Iterator<Item = String> {
        self.places.iter().map(|(name, value)| format!("{name} {value}"))
    }
}

/// What one module gets when it asks for a configuration.
pub(super) struct Use {
    /// `None` if nothing provides it.
    pub addr: Option<ProviderAddr>,
    pub resources: usize,
}

pub(super) struct Wiring<'p> {
    pub top: Node<'p>,
    pub configurations: BTreeMap<ProviderAddr, Configuration>,
    uses: FxHashMap<NodeId, BTreeMap<ProviderRef, Use>>,
}

impl<'p> Wiring<'p> {
    pub fn of(top: Node<'p>) -> Self {
        let mut configurations = BTreeMap::new();
        let mut uses = FxHashMap::default();
        let mut evaluator = Evaluator::default();
        for node in top.all() {
            let own = node.module().providers.iter().filter(|provider| node.owns(provider));
            let mut asked: BTreeMap<ProviderRef, usize> = own.map(|provider| (provider.reference.clone(), 0)).collect();
            for (_, resource) in node.module().resources() {
                *asked.entry(resource.uses()).or_default() += 1;
            }
            let resolve = |(reference, resources): (ProviderRef, usize)| {
                let binding = node.resolve(&reference);
                let addr = binding.addr();
                if let Some(addr) = addr.as_ref().filter(|addr| !configurations.contains_key(*addr)) {
                    configurations.insert(addr.clone(), Configuration::of(&binding, &mut evaluator));
                }
                (reference, Use { addr, resources })
            };
            uses.insert(node.id(), asked.into_iter().map(resolve).collect());
        }
        for (addr, objects) in rebind::stranded(top) {
            let stranded = objects.iter().map(|(_, it)| it.module.path().qualify(&it.addr)).collect();
            let name = addr.spelled();
            let gone = Configuration { kind: Kind::Stranded, name, location: None, places: Vec::new(), stranded };
            configurations.insert(addr.clone(), gone);
        }
        Self { top, configurations, uses }
    }

    /// The configurations that a module defines or that its resources ask for, by its own names.
    pub fn uses(&self, node: Node<'_>) -> impl Iterator<Item = (&ProviderRef, &Use)> {
        self.uses.get(&node.id()).into_iter().flatten()
    }

    pub fn provider_of(&self, node: Node<'_>, reference: &ProviderRef) -> Option<&ProviderAddr> {
        self.uses.get(&node.id())?.get(reference)?.addr.as_ref()
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Configuration> {
        self.configurations.values().filter(move |configuration| configuration.kind == kind)
    }
}
