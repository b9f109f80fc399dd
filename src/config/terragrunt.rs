//! A file in Terragrunt's language.

use std::sync::Arc;

use crate::addr::Name;
use crate::source::Source;
use crate::syntax::{self, Body};

#[derive(Debug)]
pub struct TerragruntFile {
    pub source: Arc<Source>,
    pub body: Body,
    /// Set if `body` is only the `autoinclude` block of the stack's `unit` of this name.
    pub autoinclude_of: Option<Name>,
}

impl TerragruntFile {
    /// An error has the line, and what is wrong there.
    pub fn parse(source: Arc<Source>) -> Result<Self, String> {
        match syntax::parse_hcl(&source.text) {
            Ok(document) => Ok(Self { source, body: document.body, autoinclude_of: None }),
            Err(error) => Err(format!("line {}: {}", source.at(error.span).line(), error.message)),
        }
    }

    /// The `autoinclude` block that this stack file has for one of its units.
    pub fn autoinclude(&self, unit: &str) -> Option<Self> {
        let block = self.body.blocks_of("unit").find(|block| block.label(0) == unit)?;
        let body = block.body.blocks_of("autoinclude").next()?.body.clone();
        Some(Self { source: Arc::clone(&self.source), body, autoinclude_of: Some(unit.into()) })
    }

    /// The same part of the file, once that has other text.
    pub fn with_source(&self, source: Arc<Source>) -> Option<Self> {
        let whole = Self::parse(source).ok()?;
        match &self.autoinclude_of {
            Some(unit) => whole.autoinclude(unit),
            None => Some(whole),
        }
    }
}
