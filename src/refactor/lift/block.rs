//! The text of a lifted block in the root: the module's own, comments and all, with its expressions translated.

use super::translate::{Scope, Translator, ignored_text};
use crate::addr::ProviderRef;
use crate::config::{Declared, Format, Provider};
use crate::diagnostic::Diagnostic;
use crate::edit::Edit;
use crate::eval::schema::Schema;
use crate::model::Node;
use crate::rewrite::draft::hcl::{self};
use crate::rewrite::expression::{Adaptation, Expression, Replacement, Site, Usage, spliced, standalone, substitute};
use crate::source::Span;
use crate::syntax::{self, Attribute, Block, Expr, ExprKind, quote};

type Refused = Box<Diagnostic>;

impl Translator<'_> {
    /// Edits that translate the settings of `part`, one of the blocks of `owner`'s provider, but for those in `skipped`.
    fn settings(&mut self, owner: Node<'_>, part: &Declared, skipped: &[Span]) -> Result<Vec<Edit>, Refused> {
        if !self.stays_ignored && (owner.project.is_ignored)(&part.file.source.path) {
            return Err(ignored_text(part.location()));
        }
        self.reads(&part.file);
        let schema = Schema::of_provider(owner, part.label(0));
        let mut edits = Vec::new();
        for attribute in part.body.attributes.iter().filter(|attribute| Provider::is_setting(&attribute.name)) {
            edits.extend(self.setting(Scope::of(owner), part, attribute, &schema)?);
        }
        for block in part.body.blocks.iter().filter(|block| !skipped.contains(&block.span)) {
            edits.extend(self.nested(&Scope::of(owner), part, block, &schema.of_block(part, block))?);
        }
        Ok(edits)
    }

    fn nested<'n>(
        &mut self,
        outer: &Scope<'n>,
        part: &'n Declared,
        block: &'n Block,
        schema: &Schema,
    ) -> Result<Vec<Edit>, Refused> {
        let inner = outer.binding(Vec::from_iter(block.iterator()));
        let mut edits = Vec::new();
        for attribute in &block.body.attributes {
            match (block.iterator(), attribute.name.as_str()) {
                (Some(_), "iterator") => {}
                (Some(_), "for_each") => {
                    edits.extend(self.setting(outer.clone(), part, attribute, &Schema::default())?)
                }
                _ => edits.extend(self.setting(inner.clone(), part, attribute, schema)?),
            }
        }
        for nested in &block.body.blocks {
            edits.extend(self.nested(&inner, part, nested, &schema.of_block(block, nested))?);
        }
        Ok(edits)
    }

    fn setting<'n>(
        &mut self,
        scope: Scope<'n>,
        part: &'n Declared,
        attribute: &'n Attribute,
        schema: &Schema,
    ) -> Result<Vec<Edit>, Refused> {
        let Attribute { name, value, .. } = attribute;
        let scope = Scope { whole: Some(value), ..scope };
        self.setting = name.to_string();
        self.is_collection = name == "for_each";
        let usage = Usage::of_type(&schema.type_of(name));
        let mut edits = Vec::new();
        for value in if part.file.format == Format::Json { strings(value) } else { vec![value] } {
            edits.extend(self.value(&scope, Site::whole(part.written(value), usage))?);
        }
        Ok(edits)
    }

    fn value<'n>(&mut self, scope: &Scope<'n>, site: Site<'n>) -> Result<Option<Edit>, Refused> {
        let written = site.written;
        let mut replacements = self.argument(scope, site)?;
        if replacements.is_empty() {
            return Ok(None);
        }
        let whole = substitute::rewritten(written, &replacements);
        if self.fails_while_off(scope.node, &whole.tree) {
            let absent = if self.is_collection { Expression::tuple(Vec::new()) } else { Expression::null() };
            replacements = vec![site.replace(Expression::call("try", vec![whole, absent]))];
        }
        if written.file.format == Format::Json {
            return Ok(Some(Edit::replace(written.expr.span, substitute::as_json(written, &replacements))));
        }
        // What replaces a whole string is no longer inside `"${...}"`.
        for Replacement { edit, .. } in replacements.iter_mut().filter(|it| is_outside_templates(written.expr, it.span))
        {
            *edit = Edit::replace(edit.span, hcl::argument(&edit.text, scope.node.target()));
        }
        Ok(Some(Edit::replace(written.expr.span, substitute::in_place(written, &replacements))))
    }

    /// Whether `block` is a `dynamic` one that this call gives nothing to repeat.
    fn yields_nothing(&mut self, owner: Node<'_>, part: &Declared, block: &Block) -> bool {
        let Some(collection) = block.iterator().and(block.body.value("for_each")) else { return false };
        let (scope, written) = (Scope { whole: Some(collection), ..Scope::of(owner) }, part.written(collection));
        let mark = self.exports.mark();
        self.is_collection = true;
        let replacements = self.argument(&scope, Site::whole(written, Usage::Exact)).unwrap_or_default();
        self.exports.rewind(mark);
        let text = substitute::rewritten(written, &replacements).text;
        !replacements.is_empty() && matches!(&*text, "[]" | "{}" | "tolist([])" | "toset([])" | "tomap({})")
    }

    /// The block for the root, where it is called `name`. In JSON it is the block's body.
    pub(super) fn block(
        &mut self,
        owner: Node<'_>,
        provider: &Provider,
        name: &ProviderRef,
        keeps_version: bool,
    ) -> Result<String, Refused> {
        let part = provider.block.base();
        let body = &part.body;
        let empty = body
            .blocks
            .iter()
            .filter(|block| part.file.format == Format::Hcl && self.yields_nothing(owner, part, block));
        let empty: Vec<Span> = empty.map(|block| block.span).collect();
        let mut edits = self.settings(owner, part, &empty)?;
        let repetition = owner.lineage().filter_map(Node::caller).last().and_then(|(_, call)| call.repetition());
        let for_each = repetition.filter(|_| self.is_per_instance).map(|collection| standalone(collection));
        let version = body.attribute("version").filter(|_| !keeps_version).map(|version| version.span());

        let mut added = Vec::new();
        match (body.value("alias"), &name.alias) {
            (Some(written), Some(alias)) => edits.push(Edit::replace(written.span, quote(alias))),
            (None, Some(alias)) => added.push(("alias", quote(alias))),
            (_, None) => {}
        }
        added.extend(for_each.map(|collection| ("for_each", collection)));
        Ok(Adaptation { label: &name.name, edits, added, removed: version, removed_blocks: empty }.of(part))
    }

    /// Each setting in effect, translated, by its name. A type of nested block counts as one setting.
    pub(super) fn items(&mut self, owner: Node<'_>, provider: &Provider) -> Result<Vec<(String, String)>, Refused> {
        let mut items: Vec<(String, String)> = Vec::new();
        for part in provider.block.parts() {
            let edits = self.settings(owner, part, &[])?;
            let attributes = provider.block.attributes().filter(|(_, attribute)| Provider::is_setting(&attribute.name));
            let attributes = attributes.map(|(owner, attribute)| (owner, attribute.name.as_str(), attribute.span()));
            let blocks = provider.block.blocks().map(|(owner, block): (_, &Block)| (owner, block.yields(), block.span));
            for (_, name, span) in attributes.chain(blocks).filter(|(owner, ..)| std::ptr::eq(*owner, part)) {
                let inside: Vec<Edit> = edits.iter().filter(|edit| span.contains(edit.span)).cloned().collect();
                let text = spliced(part, syntax::with_comments(&part.file.source, span), &inside);
                match items.iter_mut().find(|(other, _)| other == name) {
                    Some((_, earlier)) => *earlier = format!("{earlier}\n{text}"),
                    None => items.push((name.to_owned(), text)),
                }
            }
        }
        Ok(items)
    }
}

/// The strings of a JSON value. Its objects may be nested blocks, so they cannot be replaced whole.
fn strings(value: &Expr) -> Vec<&Expr> {
    match value.kind {
        ExprKind::Tuple(_) | ExprKind::Object(_) => {
            value.children().into_iter().flat_map(|(child, _)| strings(child)).collect()
        }
        _ => vec![value],
    }
}

fn is_outside_templates(value: &Expr, span: Span) -> bool {
    strings(value).iter().any(|string| string.span == span) || value.span == span
}
