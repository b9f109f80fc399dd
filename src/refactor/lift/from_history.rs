//! Puts one block of an earlier version of a tree into its root's terms.

use super::export::Exports;
use super::translate::Translator;
use crate::addr::ProviderRef;
use crate::config::Provider;
use crate::model::Node;

pub struct Revived {
    /// In JSON, the block's body.
    pub text: String,
    /// It holds a literal that a module took as sensitive.
    pub has_secret: bool,
}

/// `None` if the block reads something that has a value only inside a module. `today` is the root as it is now.
pub fn revive(owner: Node<'_>, provider: &Provider, name: &ProviderRef, today: Node<'_>) -> Option<Revived> {
    let mut exports = Exports::default();
    let mut translator = Translator::new(&mut exports);
    translator.lasting_calls = Some(today.module().calls.iter().map(|call| call.name.clone()).collect());
    let text = translator.block(owner, provider, name, !owner.target().has_sources()).ok()?;
    let (has_secret, is_per_instance) = (!translator.secrets.is_empty(), translator.is_per_instance);
    (exports.outputs.is_empty() && !is_per_instance).then_some(Revived { text, has_secret })
}
