//! Module calls.

use super::declared::{Declared, Merged, Written};
use super::provider::ProviderUse;
use crate::addr::{Name, ProviderRef};
use crate::source::Span;
use crate::syntax::{Expr, ExprKind, SyntaxError};

#[derive(Clone, Debug)]
pub struct Call {
    pub name: Name,
    pub block: Merged,
    /// The `providers` map in effect. An override replaces it whole.
    pub passed: Vec<Passed>,
    pub(super) keeps_own_map: bool,
    source: Option<Name>,
}

/// An entry of a `providers` map.
#[derive(Clone, Debug)]
pub struct Passed {
    pub child: ProviderUse,
    pub parent: ProviderUse,
}

impl Passed {
    /// The braces and the entries of this block's own `providers` map, which 0.11 may write as a block.
    pub fn read(call: &Declared) -> Result<Option<(Span, Vec<Self>)>, SyntaxError> {
        let entry =
            |key: &Expr, value: &Expr| Ok(Self { child: ProviderUse::read(key)?, parent: ProviderUse::read(value)? });
        if let Some(block) = call.body.blocks_of("providers").last() {
            let entries = block.body.attributes.iter().map(|attribute| {
                entry(
                    &Expr { span: attribute.name_span, kind: ExprKind::String(attribute.name.clone()) },
                    &attribute.value,
                )
            });
            return Ok(Some((block.braces, entries.collect::<Result<_, _>>()?)));
        }
        match call.body.value("providers") {
            None => Ok(None),
            Some(Expr { span, kind: ExprKind::Object(members) }) => Ok(Some((
                *span,
                members.iter().map(|member| entry(&member.key, &member.value)).collect::<Result<_, _>>()?,
            ))),
            Some(other) => Err(SyntaxError { span: other.span, message: "providers must be a map in braces".into() }),
        }
    }
}

impl Call {
    pub(super) fn new(name: Name, block: Declared, passed: Vec<Passed>) -> Self {
        let block = Merged::new(block);
        Self { name, source: written_source(&block), block, passed, keeps_own_map: false }
    }

    pub(super) fn add_override(&mut self, block: Declared, passed: Option<Vec<Passed>>) {
        self.block.push(block);
        self.source = written_source(&self.block);
        if let Some(passed) = passed {
            self.passed = passed;
        }
    }

    /// Whether the argument called `name` sets a variable of the module.
    pub fn is_input(name: &str) -> bool {
        !matches!(
            name,
            "source" | "version" | "providers" | "count" | "for_each" | "depends_on" | "ignore_nested_deprecations"
        )
    }

    /// Whether the engine lets a module have a variable of this name.
    pub fn can_be_variable(name: &str) -> bool {
        Self::is_input(name) && !matches!(name, "lifecycle" | "locals" | "provider" | "_")
    }

    /// The argument that sets the variable `name`.
    pub fn input(&self, name: &str) -> Option<Written<'_>> {
        if Self::is_input(name) { self.block.value(name) } else { None }
    }

    /// `None` when it is computed.
    pub fn source(&self) -> Option<&str> {
        self.source.as_deref()
    }

    pub fn passes(&self, child: &ProviderRef) -> Option<&Passed> {
        self.passed.iter().rfind(|passed| passed.child.reference == *child)
    }

    /// The block whose `providers` map is in effect.
    pub fn passing_block(&self) -> &Declared {
        let has_map = |part: &&Declared| !self.keeps_own_map && matches!(Passed::read(part), Ok(Some(_)));
        self.block.parts().iter().rfind(has_map).unwrap_or(self.block.base())
    }

    /// The call as engines before 0.13 merge it: they ignore a `providers` map in an override file.
    pub(super) fn keep_own_map(&mut self) {
        self.keeps_own_map = true;
        self.passed = Passed::read(self.block.base()).ok().flatten().map(|(_, passed)| passed).unwrap_or_default();
    }

    pub fn repetition(&self) -> Option<Written<'_>> {
        self.block.repetition()
    }

    pub fn is_optional(&self) -> bool {
        self.block.is_optional()
    }
}

fn written_source(call: &Merged) -> Option<Name> {
    call.value("source")?.expr.unwrapped().as_str().map(Name::from)
}
