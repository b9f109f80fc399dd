//! Addresses and engine versions. Each is a type with one parser and one printer.

mod address;
mod constraint;
mod key;
mod module;
mod provider;
mod resource;
mod scan;
mod target;

pub use address::{Address, Relocation, Relocations};
pub use constraint::Constraint;
pub use key::InstanceKey;
pub use module::{ModuleInstance, ModulePath};
pub use provider::{ProviderAddr, ProviderRef, ProviderSource, ProviderType};
pub use resource::{Mode, ResourceAddr};
pub use target::{Flavor, Target, Version};

pub use crate::source::Name;

/// Text that is not the address or version it should be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Malformed {
    text: String,
    expected: &'static str,
}

impl Malformed {
    fn new(text: &str, expected: &'static str) -> Self {
        Self { text: text.to_owned(), expected }
    }
}

impl std::fmt::Display for Malformed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}` is not {}", self.text.escape_debug(), self.expected)
    }
}

impl std::error::Error for Malformed {}
