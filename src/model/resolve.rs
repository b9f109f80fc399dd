//! The resolver: which block does a module get when it asks for a provider configuration?
//!
//! Where an engine would refuse the configuration, the answer is that of the last engine that accepted it.
//! `fault` says what the target refuses.

use super::tree::Node;
use crate::addr::{Name, ProviderAddr, ProviderRef, ProviderSource, ProviderType};
use crate::config::{Passed, Provider};
use crate::syntax::Expr;

#[derive(Clone)]
pub enum Binding<'p> {
    Block {
        node: Node<'p>,
        provider: &'p Provider,
        /// Which instance of a block with `for_each`: the key, and the module whose call selects it.
        key: Option<(Node<'p>, &'p Expr)>,
    },
    /// The root's default configuration, for which it has no block. It reads the environment.
    Implicit {
        top: Node<'p>,
        source: ProviderSource,
    },
    /// An alias that the top module lists in `configuration_aliases`, for callers that cannot be seen.
    Expected {
        top: Node<'p>,
        source: ProviderSource,
        alias: Name,
    },
    Missing,
}

impl<'p> Node<'p> {
    /// The provider that a local name stands for. Before 0.13 the name is all there is.
    pub fn source_of(self, name: &str) -> ProviderSource {
        let target = self.target();
        if target.has_sources() { self.module().source_of(name) } else { ProviderSource::implied(name) }
            .on(target.flavor())
    }

    pub fn resolve(self, reference: &ProviderRef) -> Binding<'p> {
        self.resolve_source(self.source_of(&reference.name), reference.alias.as_ref())
    }

    /// As engines did before 0.13, where the same name was the same provider in every module.
    pub fn resolve_by_name(self, reference: &ProviderRef) -> Binding<'p> {
        let mut asked = (self, reference);
        while asked.0.module().provider(asked.1).is_none_or(|block| !asked.0.owns(block))
            && let Some((parent, call)) = asked.0.caller()
        {
            asked = (parent, call.passes(asked.1).map_or(asked.1, |passed| &passed.parent.reference));
        }
        asked.0.resolve(asked.1)
    }

    pub fn resolve_source(self, source: ProviderSource, alias: Option<&Name>) -> Binding<'p> {
        let is_wanted =
            |reference: &ProviderRef| reference.alias.as_ref() == alias && self.source_of(&reference.name) == source;
        let references =
            self.module().possible_names(&source).map(|name| ProviderRef { name: name.clone(), alias: alias.cloned() });
        let blocks = references.filter_map(|reference| self.module().provider(&reference));
        // Of several, the first in the files counts.
        let block = blocks.filter(|it| is_wanted(&it.reference)).min_by_key(|&it| std::ptr::from_ref(it));
        let caller = self.caller();
        let passed = caller.and_then(|(parent, call)| {
            Some((parent, call.passed.iter().rfind(|passed| is_wanted(&passed.child.reference))?))
        });
        match (block, passed, caller) {
            (Some(provider), None, _) => Binding::Block { node: self, provider, key: None },
            (Some(provider), _, _) if provider.is_configured() => Binding::Block { node: self, provider, key: None },
            (_, Some((parent, Passed { parent: value, .. })), _) => {
                match (parent.resolve(&value.reference), &value.key) {
                    (Binding::Block { node, provider, .. }, Some(key)) => {
                        Binding::Block { node, provider, key: Some((self, key)) }
                    }
                    (binding, _) => binding,
                }
            }
            // Defaults are inherited even past a `providers` map. Aliases were, by name, up to 0.11.
            (None, None, Some((parent, _))) => parent.resolve_source(source, alias),
            (None, None, None) => match alias {
                None => Binding::Implicit { top: self, source },
                Some(alias) if self.module().requirements.iter().flat_map(|entry| &entry.aliases).any(is_wanted) => {
                    Binding::Expected { top: self, source, alias: alias.clone() }
                }
                Some(_) => Binding::Missing,
            },
        }
    }

    /// Whether a block of this module is a configuration of its own here, and no proxy.
    pub fn owns(self, provider: &Provider) -> bool {
        provider.is_configured() || self.caller().is_none_or(|(_, call)| call.passes(&provider.reference).is_none())
    }
}

impl<'p> Binding<'p> {
    /// The module that holds the configuration.
    pub fn node(&self) -> Option<Node<'p>> {
        match self {
            Self::Block { node, .. } | Self::Implicit { top: node, .. } | Self::Expected { top: node, .. } => {
                Some(*node)
            }
            Self::Missing => None,
        }
    }

    pub fn source(&self) -> Option<ProviderSource> {
        match self {
            Self::Block { node, provider, .. } => Some(node.source_of(&provider.reference.name)),
            Self::Implicit { source, .. } | Self::Expected { source, .. } => Some(source.clone()),
            Self::Missing => None,
        }
    }

    /// The configuration by its own module's name for it.
    pub fn reference(&self) -> Option<ProviderRef> {
        let name = |top: &Node<'_>, source: &ProviderSource| {
            top.module().name_of(source).unwrap_or_else(|| source.kind.clone())
        };
        match self {
            Self::Block { provider, .. } => Some(provider.reference.clone()),
            Self::Implicit { top, source } => Some(ProviderRef::default_of(name(top, source))),
            Self::Expected { top, source, alias } => {
                Some(ProviderRef { name: name(top, source), alias: Some(alias.clone()) })
            }
            Self::Missing => None,
        }
    }

    /// The address that the target writes into a state, without any instance key.
    pub fn addr(&self) -> Option<ProviderAddr> {
        let (node, reference) = (self.node()?, self.reference()?);
        let provider = match node.target().has_sources() {
            true => ProviderType::Qualified(self.source()?),
            false => ProviderType::Legacy(reference.name),
        };
        Some(ProviderAddr { module: node.path(), provider, alias: reference.alias, key: None })
    }
}
