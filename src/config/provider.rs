//! Provider blocks, and references to them.

use super::declared::{Declared, Merged};
use super::ignore;
use crate::addr::ProviderRef;
use crate::source::Span;
use crate::syntax::{self, Block, Expr, StepKind, SyntaxError, TokenKind};

#[derive(Clone, Debug)]
pub struct Provider {
    pub reference: ProviderRef,
    pub block: Merged,
}

impl Provider {
    pub fn reference_of(block: &Block) -> Result<ProviderRef, SyntaxError> {
        let alias = block.body.value("alias").map(|alias| {
            // Engines evaluate it with nothing in scope, and 0.12's upgrade tool leaves it bare.
            let name = alias.unwrapped().as_str().filter(|name| syntax::is_identifier(name) || name.is_empty());
            name.ok_or_else(|| SyntaxError { span: alias.span, message: "an alias must be a name in quotes".into() })
        });
        Ok(ProviderRef {
            name: block.label(0).into(),
            alias: alias.transpose()?.filter(|alias| !alias.is_empty()).map(Into::into),
        })
    }

    /// Whether the argument called `name` is for the provider itself and not for the engine.
    pub fn is_setting(name: &str) -> bool {
        !matches!(name, "alias" | "version" | "for_each")
    }

    /// Without settings, a block is a proxy wherever a call passes it, and reads the environment elsewhere.
    pub fn is_configured(&self) -> bool {
        self.block.blocks().next().is_some()
            || self.block.attributes().any(|(_, attribute)| Self::is_setting(&attribute.name))
    }

    pub fn version(&self) -> Option<&str> {
        let version = self.block.value("version")?;
        match &version.expr.kind {
            syntax::ExprKind::Number(number) => Some(number),
            _ => version.expr.as_str(),
        }
    }

    /// The comments above, in and after its blocks.
    pub fn comments(&self) -> Vec<String> {
        let of_part = |part: &Declared| {
            let source = &part.file.source;
            let text = &source[syntax::with_comments(source, part.span)];
            let comments = syntax::tokens(text).filter(|token| token.kind == TokenKind::Comment);
            comments.map(|token| text[token.span.range()].replace("\r\n", "\n")).collect::<Vec<_>>()
        };
        self.block.parts().iter().flat_map(of_part).collect()
    }

    /// Whether a comment asks that the block be left alone.
    pub fn is_ignored(&self) -> bool {
        self.block.parts().iter().any(|part| ignore::is_left_alone(&part.file.source, part.span))
    }
}

/// A place that names a provider configuration.
#[derive(Clone, Debug)]
pub struct ProviderUse {
    pub reference: ProviderRef,
    pub span: Span,
    pub is_quoted: bool,
    /// Which instance, under OpenTofu's provider `for_each`.
    pub key: Option<Expr>,
}

impl ProviderUse {
    pub fn read(expr: &Expr) -> Result<Self, SyntaxError> {
        let read = || {
            if let Some(text) = expr.as_str() {
                // A bare object key is a string too, and is no longer than its text.
                return Some((text.parse().ok()?, expr.span.range().len() > text.len(), None));
            }
            let (name, steps) = match &expr.unwrapped().kind {
                // The null provider's name is a keyword anywhere else.
                syntax::ExprKind::Null => ("null", &[][..]),
                syntax::ExprKind::Traversal(base, steps) if base.kind == syntax::ExprKind::Null => ("null", &steps[..]),
                _ => expr.unwrapped().as_reference()?,
            };
            let (alias, key) = match steps {
                [] => (None, None),
                [alias] => (Some(alias.name()?), None),
                [alias, syntax::Step { kind: StepKind::Index(key), .. }] => (Some(alias.name()?), Some(key.clone())),
                _ => return None,
            };
            Some((ProviderRef { name: name.into(), alias: alias.map(Into::into) }, false, key))
        };
        let (reference, is_quoted, key) = read().ok_or_else(|| Self::malformed(expr.span))?;
        Ok(Self { reference, span: expr.span, is_quoted, key })
    }

    pub(super) fn malformed(span: Span) -> SyntaxError {
        SyntaxError { span, message: "expected a provider reference such as aws or aws.edge".into() }
    }
}
