//! Entries of `required_providers`.

use super::declared::Declared;
use super::provider::ProviderUse;
use crate::addr::{Name, ProviderRef, ProviderSource};
use crate::syntax::{Attribute, Expr, ExprKind, SyntaxError};

#[derive(Clone, Debug)]
pub struct Requirement {
    pub name: Name,
    pub source: Option<ProviderSource>,
    pub aliases: Vec<ProviderRef>,
    /// The `terraform` block that it is in.
    pub block: Declared,
    pub entry: Attribute,
}

impl Requirement {
    pub(super) fn read(block: &Declared, entry: &Attribute) -> Result<Self, SyntaxError> {
        let member = |name| entry.value.member(name).map(|member| &member.value);
        let source = member("source").map(|source| {
            let parsed = source.as_str().unwrap_or_default().parse::<ProviderSource>();
            parsed.map_err(|error| SyntaxError { span: source.span, message: error.to_string() })
        });
        let aliases = match member("configuration_aliases") {
            None => Vec::new(),
            Some(Expr { kind: ExprKind::Tuple(items), .. }) => {
                items.iter().map(|item| Ok(ProviderUse::read(item)?.reference)).collect::<Result<_, _>>()?
            }
            Some(other) => return Err(ProviderUse::malformed(other.span)),
        };
        Ok(Self {
            name: entry.name.clone(),
            source: source.transpose()?,
            aliases,
            block: block.clone(),
            entry: entry.clone(),
        })
    }

    /// The source in the user's own spelling.
    pub fn written_source(&self) -> Option<&str> {
        self.entry.value.member("source")?.value.as_str()
    }

    /// The version constraint. Before 0.13 it is the whole entry.
    pub fn version(&self) -> Option<&Expr> {
        match self.entry.value.kind {
            ExprKind::Object(_) => self.entry.value.member("version").map(|member| &member.value),
            _ => Some(&self.entry.value),
        }
    }
}
