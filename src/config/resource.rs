//! What the resolver and the migrations need to know of a resource block.

use super::declared::Merged;
use super::provider::ProviderUse;
use crate::addr::{Mode, ProviderRef, ResourceAddr};
use crate::catalogue::settings;
use crate::source::Span;
use crate::syntax::{Block, SyntaxError};

/// How a resource or a module call gets its instances.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Repetition {
    Once,
    Count,
    ForEach,
}

impl Repetition {
    pub fn of(block: &Merged) -> Self {
        block.parts().iter().map(|part| Self::of_block(part)).max().unwrap_or(Self::Once)
    }

    fn of_block(block: &Block) -> Self {
        if block.body.value("for_each").is_some() {
            Self::ForEach
        } else if block.body.value("count").is_some() {
            Self::Count
        } else {
            Self::Once
        }
    }
}

#[derive(Clone, Debug)]
pub struct Resource {
    pub addr: ResourceAddr,
    pub header: Span,
    /// The whole block.
    pub span: Span,
    pub repetition: Repetition,
    /// The `provider` argument.
    pub provider: Option<Box<ProviderUse>>,
    /// It names its own region or project, so its identifier says nothing about its provider's.
    pub sets_location: bool,
    /// It has a `source_dir`, as an archive does.
    pub packs_a_folder: bool,
}

impl Resource {
    pub(super) fn read(block: &Block) -> Result<Option<Self>, SyntaxError> {
        let Some(mode) = Mode::of_keyword(&block.kind) else { return Ok(None) };
        let [kind, name] = &block.labels[..] else {
            return Err(SyntaxError {
                span: block.header(),
                message: format!("a {} block needs a type and a name", block.kind),
            });
        };
        Ok(Some(Self {
            addr: ResourceAddr { mode, kind: kind.clone(), name: name.clone() },
            header: block.header(),
            span: block.span,
            repetition: Repetition::of_block(block),
            provider: block.body.value("provider").map(ProviderUse::read).transpose()?.map(Box::new),
            sets_location: block.body.attributes.iter().any(|attribute| settings::places_the_object(&attribute.name)),
            packs_a_folder: block.body.value("source_dir").is_some(),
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
