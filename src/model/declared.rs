//! What a tree's blocks say of an address, whatever its keys.

use super::resolve::Binding;
use super::tree::Node;
use crate::addr::{Address, ProviderAddr};
use crate::config::history::{Import, Removed};

impl<'p> Node<'p> {
    /// Every `import` block of this node's tree, with its `to` as the root sees it. From Terraform 1.16 on, a module can
    /// have them too. Such a block acts in every instance of its module, so those calls have no keys here.
    pub fn imports(self) -> impl Iterator<Item = (&'p Import, Address)> {
        self.all().flat_map(Self::own_imports)
    }

    /// Those of this one module.
    pub fn own_imports(self) -> impl Iterator<Item = (&'p Import, Address)> {
        self.module().history.imports.iter().map(move |it| (it, it.to.inside(&self.instance())))
    }

    /// The node, at or below this one, that declares the block at `address`.
    pub fn declaring(self, address: &Address) -> Option<Self> {
        let mut node = self;
        let calls = &address.module.0;
        for (depth, (name, _)) in calls.iter().enumerate() {
            let (_, child) = node.call(name)?;
            let is_last = address.resource.is_none() && depth + 1 == calls.len();
            match child {
                Some(child) if !is_last => node = child,
                // A module that was not read may declare anything.
                _ => return Some(node),
            }
        }
        node.module().resource(address.resource.as_ref()?).map(|_| node)
    }

    /// What the engine would write in place of `recorded` for the resource at `address`, in the form that `recorded` has.
    /// `None` if no block that was read tells, or if it takes the engine to tell the instance of the provider.
    pub fn provider_for(self, address: &Address, recorded: &ProviderAddr) -> Option<ProviderAddr> {
        let node = self.find(&address.module.path())?;
        let declared = node.module().resource(address.resource.as_ref()?)?.summary()?;
        let binding = node.resolve(&declared.uses());
        if recorded.key.is_some() || matches!(binding, Binding::Block { key: Some(_), .. }) {
            return None;
        }
        Some(ProviderAddr { provider: recorded.provider.clone(), ..binding.addr()? })
    }

    /// The `removed` block that covers the object at `address`.
    pub fn removal_of(self, address: &Address) -> Option<&'p Removed> {
        let address = address.without_keys();
        let mut node = self;
        for depth in 0..=address.module.0.len() {
            let inside = address.below(depth);
            if let Some(removed) = node.module().history.removal_of(&inside) {
                return Some(removed);
            }
            node = node.call(&inside.module.0.first()?.0)?.1?;
        }
        None
    }
}
