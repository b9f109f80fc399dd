//! Input variables.

use super::declared::{Merged, Written};
use super::types::Type;

#[derive(Clone, Copy, Debug)]
pub struct Variable<'a>(pub &'a Merged);

impl<'a> Variable<'a> {
    pub fn kind(self) -> Type {
        self.0.declared_type().clone()
    }

    pub fn default(self) -> Option<Written<'a>> {
        self.0.value("default")
    }

    /// The value that takes the place of a null, under `nullable = false`.
    pub fn fallback(self) -> Option<Written<'a>> {
        if self.0.flag("nullable") == Some(false) { self.default() } else { None }
    }

    pub fn is_sensitive(self) -> bool {
        self.0.flag("sensitive") == Some(true)
    }

    pub fn is_ephemeral(self) -> bool {
        self.0.flag("ephemeral") == Some(true)
    }
}
