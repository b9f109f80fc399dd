//! Finds a state's resources in the configuration, and the provider configuration that each would get.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::addr::{InstanceKey, ModuleInstance, ModulePath, ProviderAddr, ProviderRef, ProviderType, ResourceAddr};
use crate::config::{self, ConfigFile};
use crate::model::{Binding, FolderId, Node};
use crate::state::Resource;
use crate::syntax;

type Declaration<'p> = (&'p Arc<ConfigFile>, &'p config::Resource);
type Endpoint = (ModulePath, Option<ResourceAddr>);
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
    /// Every `moved` block, with absolute addresses. Only the last key of a module's address is kept.
    moves: Vec<[(Endpoint, Option<InstanceKey>); 2]>,
    nodes: FxHashMap<Arc<ModuleInstance>, Option<Node<'p>>>,
    blocks: FxHashMap<FolderId, FxHashMap<&'p ResourceAddr, Declaration<'p>>>,
    resolved: FxHashMap<((usize, usize), ProviderRef), Resolved<'p>>,
}

impl<'p> Locator<'p> {
    pub fn new(top: Node<'p>) -> Self {
        let moves = top.all().flat_map(|node| {
            node.module().blocks_of("moved").filter_map(move |(_, block)| {
                let endpoint = |name| {
                    let text = syntax::print(block.body.value(name)?, &mut |_| None);
                    let (path, resource) = ResourceAddr::parse_absolute(&text).ok()?;
                    let key = text.parse().ok().and_then(|mut module: ModuleInstance| module.0.pop()?.1);
                    Some(((ModulePath([node.path().0, path.0].concat()), resource), key))
                };
                Some([endpoint("from")?, endpoint("to")?])
            })
        });
        Self {
            top,
            moves: moves.collect(),
            nodes: FxHashMap::default(),
            blocks: FxHashMap::default(),
            resolved: FxHashMap::default(),
        }
    }

    /// Where `moved` blocks take a module or a resource. Each applies once, so a cycle of them ends.
    ///
    /// `instance` has the keys of the modules of `at`, since each instance of a call can go somewhere else.
    fn moved(&self, mut at: Endpoint, instance: &ModuleInstance) -> Endpoint {
        let mut keys: Vec<_> =
            (0..at.0.0.len()).map(|depth| instance.0.get(depth).and_then(|it| it.1.clone())).collect();
        let mut unused: Vec<_> = self.moves.iter().collect();
        let applies =
            |at: &Endpoint, keys: &[Option<InstanceKey>], (from, key): &(Endpoint, Option<InstanceKey>)| match from.1 {
                Some(_) => from == at,
                None => from.0.contains(&at.0) && (key.is_none() || keys[..from.0.0.len()].last() == Some(key)),
            };
        while let Some(position) = unused.iter().position(|[from, _]| applies(&at, &keys, from)) {
            let [(from, from_key), (to, to_key)] = unused.remove(position);
            let kept = keys[..from.0.0.len()].last().cloned().flatten().filter(|_| from_key.is_none());
            let mut above = vec![None; to.0.0.len()];
            above.last_mut().into_iter().for_each(|last| *last = to_key.clone().or(kept.clone()));
            keys.splice(..from.0.0.len(), above);
            at = (ModulePath([&to.0.0[..], &at.0.0[from.0.0.len()..]].concat()), to.1.clone().or(at.1));
        }
        at
    }

    fn block(&mut self, node: Node<'p>, addr: &ResourceAddr) -> Option<(Node<'p>, Declaration<'p>)> {
        let index = || node.module().resources().map(|declaration| (&declaration.1.addr, declaration)).collect();
        Some((node, *self.blocks.entry(node.folder_id()).or_insert_with(index).get(addr)?))
    }

    pub fn locate(&mut self, resource: &Resource, recorded: &ProviderAddr) -> Located<'p> {
        let top = self.top;
        let node = *self.nodes.entry(Arc::clone(&resource.module)).or_insert_with(|| top.find(&resource.module.path()));
        let found = node.and_then(|node| self.block(node, &resource.addr)).or_else(|| {
            let (path, addr) = self.moved((resource.module.path(), Some(resource.addr.clone())), &resource.module);
            self.block(top.find(&path)?, &addr?)
        });
        let Some((node, block)) = found else { return self.orphan_of(recorded, &resource.module) };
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
        let resolve = |node: Node<'p>| match &recorded.provider {
            ProviderType::Qualified(source) if !source.is_legacy() && node.target().has_sources() => {
                let declared = node.module().name_of(source).map(|name| node.source_of(&name));
                node.resolve_source(
                    declared.unwrap_or_else(|| source.short().on(node.target().flavor())),
                    recorded.alias.as_ref(),
                )
            }
            legacy => node.resolve(&ProviderRef { name: legacy.kind().into(), alias: recorded.alias.clone() }),
        };
        let path = if self.top.find(&recorded.module).is_some() {
            recorded.module.clone()
        } else {
            self.moved((recorded.module.clone(), None), instance).0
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
