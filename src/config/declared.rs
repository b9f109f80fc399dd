//! Blocks with the file that they are in, and the way override files merge into them.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use smallvec::{SmallVec, smallvec};

use super::file::{ConfigFile, Format};
use super::resource::Resource;
use super::types::Type;
use crate::source::Location;
use crate::syntax::{Attribute, Block, Expr, ExprKind};

/// A top-level block of one file.
#[derive(Clone, Debug)]
pub struct Declared {
    pub file: Arc<ConfigFile>,
    pub is_override: bool,
    pub(super) position: Position,
}

/// Where a file keeps a block.
#[derive(Clone, Copy, Debug)]
pub(super) enum Position {
    Block(usize),
    Resource(usize),
}

impl Deref for Declared {
    type Target = Block;

    fn deref(&self) -> &Block {
        match self.position {
            Position::Block(index) => &self.file.blocks()[index],
            Position::Resource(index) => self.file.block_of(&self.file.resources[index]),
        }
    }
}

impl Declared {
    pub fn location(&self) -> Location {
        self.file.at(self.summary().map_or_else(|| self.header(), |resource| resource.header))
    }

    /// The block as it is written.
    pub fn text(&self) -> &str {
        &self.file.source[self.summary().map_or_else(|| self.span, |resource| resource.span)]
    }

    fn summary(&self) -> Option<&Resource> {
        match self.position {
            Position::Block(_) => None,
            Position::Resource(index) => Some(&self.file.resources[index]),
        }
    }

    pub fn written<'a>(&'a self, expr: &'a Expr) -> Written<'a> {
        Written { file: &self.file, expr }
    }
}

/// An expression with the file that it is in.
#[derive(Clone, Copy, Debug)]
pub struct Written<'a> {
    pub file: &'a Arc<ConfigFile>,
    pub expr: &'a Expr,
}

impl<'a> Written<'a> {
    pub fn location(self) -> Location {
        self.file.at(self.expr.span)
    }

    pub fn text(self) -> &'a str {
        &self.file.source[self.expr.span]
    }

    /// Another expression of the same file.
    pub fn with(self, expr: &'a Expr) -> Self {
        Self { expr, ..self }
    }
}

/// A block and the blocks that override it, in the order that they apply. Never empty.
#[derive(Clone, Debug)]
pub struct Merged {
    parts: SmallVec<[Declared; 1]>,
    /// Made on first use.
    declared_type: OnceLock<Box<Type>>,
}

impl Merged {
    pub(super) fn new(base: Declared) -> Self {
        Self { parts: smallvec![base], declared_type: OnceLock::new() }
    }

    /// The blocks of a file that nothing overrides, such as a test. Resources and data sources are left out.
    pub fn each_in(file: &Arc<ConfigFile>) -> impl Iterator<Item = Self> {
        let declared =
            |index| Declared { file: Arc::clone(file), is_override: false, position: Position::Block(index) };
        (0..file.blocks().len()).map(declared).map(Self::new)
    }

    pub(super) fn push(&mut self, part: Declared) {
        self.parts.push(part);
    }

    pub fn base(&self) -> &Declared {
        &self.parts[0]
    }

    /// For a resource: what is known of each part without parsing its file.
    pub fn summaries(&self) -> impl DoubleEndedIterator<Item = &Resource> {
        self.parts.iter().filter_map(Declared::summary)
    }

    /// For a resource: the last part that has a `provider`, else its own block.
    pub fn summary(&self) -> Option<&Resource> {
        self.summaries().rfind(|part| part.provider.is_some()).or_else(|| self.summaries().next())
    }

    /// The block, if it is in HCL and nothing overrides it. Only then is its text all that there is to rewrite.
    pub fn sole_hcl_block(&self) -> Option<&Declared> {
        Some(self.base()).filter(|block| self.parts.len() == 1 && block.file.format == Format::Hcl)
    }

    pub fn parts(&self) -> &[Declared] {
        &self.parts
    }

    pub fn location(&self) -> Location {
        self.base().location()
    }

    pub fn value(&self, name: &str) -> Option<Written<'_>> {
        self.parts.iter().rev().find_map(|part| Some(part.written(part.body.value(name)?)))
    }

    /// The `type` of a variable or an output.
    pub(super) fn declared_type(&self) -> &Type {
        self.declared_type.get_or_init(|| Box::new(self.value("type").map_or(Type::Any, |kind| Type::read(kind.expr))))
    }

    pub fn string(&self, name: &str) -> Option<&str> {
        self.value(name)?.expr.as_str()
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.value(name)?.expr.as_flag()
    }

    /// The `count` or `for_each` argument.
    pub fn repetition(&self) -> Option<Written<'_>> {
        self.value("for_each").or_else(|| self.value("count"))
    }

    /// OpenTofu's `enabled`, which is in the `lifecycle` block.
    pub fn enabled(&self) -> Option<Written<'_>> {
        let mut parts = self.parts.iter().rev();
        parts.find_map(|part| {
            Some(part.written(part.body.blocks_of("lifecycle").find_map(|it| it.body.value("enabled"))?))
        })
    }

    /// Whether it has a `count` that is never more than one, as in `var.enabled ? 1 : 0`.
    pub fn is_optional(&self) -> bool {
        fn at_most_one(count: &Expr) -> bool {
            match &count.unwrapped().kind {
                ExprKind::Number(number) => matches!(number.as_str(), "0" | "1"),
                ExprKind::Conditional(operands) => operands[1..].iter().all(at_most_one),
                _ => false,
            }
        }
        self.value("count").is_some_and(|count| at_most_one(count.expr))
    }

    /// The arguments in effect: an override replaces the one of its name.
    pub fn attributes(&self) -> impl Iterator<Item = (&Declared, &Attribute)> {
        let all =
            self.parts.iter().flat_map(|part| part.body.attributes.iter().map(move |attribute| (part, attribute)));
        // Only 0.11 and JSON can repeat a name within one block.
        let file = &self.base().file;
        let has_no_repeats = self.parts.len() == 1 && file.format == Format::Hcl && file.era.legacy_syntax.is_none();
        all.filter(move |(_, attribute)| {
            has_no_repeats || self.value(&attribute.name).is_some_and(|it| std::ptr::eq(it.expr, &attribute.value))
        })
    }

    /// The nested blocks in effect: an override replaces all of its type.
    pub fn blocks(&self) -> impl Iterator<Item = (&Declared, &Block)> {
        self.parts.iter().enumerate().flat_map(move |(index, part)| {
            let is_replaced = move |block: &Block| {
                self.parts[index + 1..]
                    .iter()
                    .flat_map(|later| &later.body.blocks)
                    .any(|later| later.yields() == block.yields())
            };
            part.body.blocks.iter().filter(move |block| !is_replaced(block)).map(move |block| (part, block))
        })
    }
}
