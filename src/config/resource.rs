//! What the resolver and the migrations need to know of a resource block.

use super::provider::ProviderUse;
use crate::addr::{Mode, ProviderRef, ResourceAddr};
use crate::source::Span;
use crate::syntax::{Block, SyntaxError};

#[derive(Clone, Debug)]
pub struct Resource {
    pub addr: ResourceAddr,
    pub header: Span,
    /// The `provider` argument.
    pub provider: Option<Box<ProviderUse>>,
    /// It names its own region or project, so its identifier says nothing about its provider's.
    pub sets_location: bool,
}

impl Resource {
    pub(super) fn mode_of(block: &Block) -> Option<Mode> {
        match block.kind.as_str() {
            "resource" => Some(Mode::Managed),
            "data" => Some(Mode::Data),
            "ephemeral" => Some(Mode::Ephemeral),
            "action" => Some(Mode::Action),
            _ => None,
        }
    }

    pub(super) fn read(block: &Block) -> Result<Option<Self>, SyntaxError> {
        let Some(mode) = Self::mode_of(block) else { return Ok(None) };
        let [kind, name] = &block.labels[..] else {
            return Err(SyntaxError {
                span: block.header(),
                message: format!("a {} block needs a type and a name", block.kind),
            });
        };
        let is_location = |name: &str| matches!(name, "region" | "project" | "project_id" | "subscription_id");
        Ok(Some(Self {
            addr: ResourceAddr { mode, kind: kind.clone(), name: name.clone() },
            header: block.header(),
            provider: block.body.value("provider").map(ProviderUse::read).transpose()?.map(Box::new),
            sets_location: block.body.attributes.iter().any(|attribute| is_location(&attribute.name)),
        }))
    }

    /// The configuration that it asks for.
    pub fn uses(&self) -> ProviderRef {
        match &self.provider {
            Some(provider) => provider.reference.clone(),
            None => ProviderRef::default_of(self.addr.implied_provider()),
        }
    }
}
