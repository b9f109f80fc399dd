//! Finds a state's resources in the configuration, and the provider configuration that each would get.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::addr::{Address, ModuleInstance, ProviderAddr, ProviderRef, ProviderSource, ProviderType, ResourceAddr};
use crate::config::{self, ConfigFile};
use crate::model::{Binding, Moves, Node, NodeId};
use crate::state::{Resource, State};

type Declaration<'p> = (&'p Arc<ConfigFile>, &'p config::Resource);
type Resolved<'p> = (Binding<'p>, Option<Arc<ProviderAddr>>);

#[derive(Clone)]
pub(super) struct Located<'p> {
    /// The resource's block. An orphan has none, and nor has a resource of a module that was not read.
    pub block: Option<Declaration<'p>>,
    /// `None` for a configuration inside a module that was not read.
    pub binding: Option<Binding<'p>>,
    /// `None` if the configuration is missing.
    pub addr: Option<Arc<ProviderAddr>>,
}

impl Located<'_> {
    pub fn is_orphan(&self) -> bool {
        self.block.is_none()
    }
}

pub(super) struct Locator<'p> {
    pub top: Node<'p>,
    moves: Moves<'p>,
    last: Option<(Arc<ModuleInstance>, Option<Node<'p>>)>,
    resolved: FxHashMap<(NodeId, ProviderRef), Resolved<'p>>,
}

impl<'p> Locator<'p> {
    pub fn new(top: Node<'p>) -> Self {
        Self { top, moves: Moves::of(top), last: None, resolved: FxHashMap::default() }
    }

    /// The block of `resource`, at its own address or where `moved` blocks take it.
    pub fn block(&mut self, state: &State, resource: &Resource) -> Option<(Node<'p>, Declaration<'p>)> {
        let top = self.top;
        let node = self.node_of(&resource.module);
        if let Some(found) = node.and_then(|node| declaration(node, &resource.addr)) {
            return Some(found);
        }
        if self.moves.statements().is_empty() {
            return None;
        }
        // Instances can go separate ways. The engine gives each the provider of the block that it reaches.
        state.instances(resource).into_iter().find_map(|instance| {
            let address = Address::of_resource((*resource.module).clone(), resource.addr.clone(), instance.key);
            let moved = self.moves.follow(&address);
            declaration(top.find(&moved.module.path())?, moved.resource.as_ref()?)
        })
    }

    /// Engines sort a state by module, so the next resource is mostly in the module of the last.
    fn node_of(&mut self, module: &Arc<ModuleInstance>) -> Option<Node<'p>> {
        match &self.last {
            Some((last, node)) if last == module => *node,
            _ => self.last.insert((Arc::clone(module), self.top.find(&module.path()))).1,
        }
    }

    pub fn locate(&mut self, state: &State, resource: &Resource, recorded: &ProviderAddr) -> Located<'p> {
        let Some((node, block)) = self.block(state, resource) else {
            return self.orphan_of(recorded, &resource.module);
        };
        let (binding, addr) = self.resolved.entry((node.id(), block.1.uses())).or_insert_with(|| {
            let binding = node.resolve(&block.1.uses());
            (binding.clone(), binding.addr().map(Arc::new))
        });
        Located { block: Some(block), binding: Some(binding.clone()), addr: addr.clone() }
    }

    /// An object with no block keeps its configuration: whatever its provider's module now has under that name.
    pub fn orphan(&self, recorded: &ProviderAddr) -> Located<'p> {
        self.orphan_of(recorded, &ModuleInstance::default())
    }

    fn orphan_of(&self, recorded: &ProviderAddr, instance: &ModuleInstance) -> Located<'p> {
        let resolve = |node: Node<'p>| match qualified_source(node, recorded) {
            Some(source) => node.resolve_source(source, recorded.alias.as_ref()),
            None => node.resolve(&recorded.reference()),
        };
        let path = if self.top.find(&recorded.module).is_some() {
            recorded.module.clone()
        } else {
            let module = ModuleInstance(instance.0.iter().take(recorded.module.0.len()).cloned().collect());
            let module = if module.path() == recorded.module { module } else { recorded.module.instance() };
            self.moves.landing(&Address::of_module(module)).module.path()
        };
        let mut node = self.top;
        for name in &path.0 {
            match node.call(name) {
                Some((_, Some(child))) => node = child,
                Some((_, None)) => {
                    let provider = resolve(node).addr().map_or_else(|| recorded.provider.clone(), |addr| addr.provider);
                    return Located {
                        block: None,
                        binding: None,
                        addr: Some(Arc::new(ProviderAddr { provider, ..recorded.clone() })),
                    };
                }
                None => return Located { block: None, binding: Some(Binding::Missing), addr: None },
            }
        }
        let binding = resolve(node);
        Located { block: None, addr: binding.addr().map(Arc::new), binding: Some(binding) }
    }
}

/// The provider of `addr` as `node` has it. `None` where the address or the engine knows no sources.
pub(super) fn qualified_source(node: Node<'_>, addr: &ProviderAddr) -> Option<ProviderSource> {
    let ProviderType::Qualified(source) = &addr.provider else { return None };
    if source.is_legacy() || !node.target().has_sources() {
        return None;
    }
    let declared = node.module().name_of(source).map(|name| node.source_of(&name));
    Some(declared.unwrap_or_else(|| source.short().on(node.target().flavor())))
}

fn declaration<'p>(node: Node<'p>, addr: &ResourceAddr) -> Option<(Node<'p>, Declaration<'p>)> {
    let block = node.module().resource(addr)?;
    Some((node, (&block.base().file, block.summary()?)))
}
