//! The arguments of resources and providers, with their nested blocks.

use std::collections::BTreeSet;

use super::expr::MAX_UNROLLED;
use super::place::Place;
use super::reader::Reader;
use super::term::{Term, TermId};
use super::{Evaluated, Evaluator, Marks, Paths, Scope, TooDeep};
use crate::addr::{InstanceKey, Name, ResourceAddr};
use crate::config::{Call, Merged};
use crate::eval::schema::Schema;
use crate::syntax::{Attribute, Block, Body};

/// Each argument that is set and each type of nested block, by name and in that order.
pub type Arguments = Vec<(Name, TermId)>;

/// The arguments and the nested blocks in effect, or those that a provider upgrade makes of them.
pub(super) fn items<'b>(block: &'b Merged, upgraded: Option<&'b Body>) -> (Vec<&'b Attribute>, Vec<&'b Block>) {
    match upgraded {
        Some(body) => (body.attributes.iter().collect(), body.blocks.iter().collect()),
        None => (block.attributes().map(|(_, it)| it).collect(), block.blocks().map(|(_, it)| it).collect()),
    }
}

impl Evaluator<'_> {
    /// What one instance of a resource asks for. How it gets its instances, its provider and its order are left out.
    pub fn arguments(
        &mut self,
        place: &Place<'_>,
        addr: &ResourceAddr,
        block: &Merged,
        key: Option<&InstanceKey>,
    ) -> Result<Arguments, TooDeep> {
        let scope = self.scope_of(place, block, key, Marks::Kept)?;
        let upgraded = self.upgraded_body(place.node, block);
        let (mut attributes, blocks) = items(block, upgraded.as_ref());
        attributes.retain(|it| !matches!(it.name.as_str(), "count" | "for_each" | "provider" | "depends_on"));
        let schema = self.schema_of(place.node, addr);
        let own = self.changed_instance(place, addr, key);
        let outer = std::mem::replace(&mut self.own, own);
        let arguments = self.members(&scope, &schema, attributes, blocks);
        self.own = outer;
        let mut arguments = arguments?;
        if addr.is_remote_state() {
            self.modern_remote_state(&mut arguments);
            self.anchor_state_paths(place.node, &mut arguments);
        }
        arguments.sort();
        Ok(arguments)
    }

    /// The value of each argument that the engine evaluates for one instance of `block`, as it is written.
    pub fn written_values(
        &mut self,
        place: &Place<'_>,
        block: &Merged,
        key: Option<&InstanceKey>,
    ) -> Result<Vec<TermId>, TooDeep> {
        let scope = self.scope_of(place, block, key, Marks::Kept)?;
        let upgraded = self.upgraded_body(place.node, block);
        let (mut attributes, mut blocks) = items(block, upgraded.as_ref());
        attributes.retain(|it| !matches!(it.name.as_str(), "provider" | "providers" | "depends_on"));
        while let Some(nested) = blocks.pop() {
            match nested.kind.as_str() {
                "provisioner" | "connection" => {}
                "dynamic" => attributes.extend(nested.body.attribute("for_each")),
                _ => {
                    attributes.extend(nested.body.attributes.iter().filter(|it| it.name != "ignore_changes"));
                    blocks.extend(&nested.body.blocks);
                }
            }
        }
        self.all(&scope, attributes.into_iter().map(|attribute| &attribute.value))
    }

    /// The conversions that the engine makes of one instance's arguments, to hand them to the provider.
    pub fn conversions(
        &mut self,
        place: &Place<'_>,
        addr: &ResourceAddr,
        block: &Merged,
        key: Option<&InstanceKey>,
    ) -> Result<Vec<TermId>, TooDeep> {
        let scope = self.scope_of(place, block, key, Marks::Kept)?;
        let (mut attributes, blocks) = items(block, None);
        attributes.retain(|it| !matches!(it.name.as_str(), "count" | "for_each" | "provider" | "depends_on"));
        let mut waiting = vec![(self.schema_of(place.node, addr), attributes, blocks)];
        let mut found = Vec::new();
        while let Some((schema, attributes, blocks)) = waiting.pop() {
            for attribute in attributes {
                let value = self.expr(&scope, &attribute.value)?;
                self.terms.implied_conversions(&schema.type_of(&attribute.name), value, &mut found);
            }
            for nested in blocks {
                if !matches!(nested.kind.as_str(), "dynamic" | "lifecycle" | "provisioner" | "connection") {
                    let body = &nested.body;
                    waiting.push((
                        schema.nested(&nested.kind),
                        Vec::from_iter(&body.attributes),
                        Vec::from_iter(&body.blocks),
                    ));
                }
            }
        }
        Ok(found)
    }

    /// The condition and the message of a `validation`, a `precondition` or an `assert`.
    pub fn condition(&mut self, place: &Place<'_>, block: &Block) -> Evaluated {
        let schema = Schema::of_condition();
        self.body(&Scope::of(place, Marks::Kept), &schema, block.body.attributes.iter().collect(), Vec::new())
    }

    /// What one instance of a call gives to a module that was not read, with its source and version.
    pub fn inputs_of(
        &mut self,
        place: &Place<'_>,
        call: &Call,
        key: Option<&InstanceKey>,
    ) -> Result<Arguments, TooDeep> {
        let scope = self.scope_of(place, &call.block, key, Marks::Kept)?;
        let mut arguments = Vec::new();
        for (_, attribute) in call.block.attributes() {
            if Call::is_input(&attribute.name) || matches!(attribute.name.as_str(), "source" | "version") {
                arguments.push((attribute.name.clone(), self.expr(&scope, &attribute.value)?));
            }
        }
        if let Some(enabled) = self.enabled(place, &call.block)? {
            arguments.push(("lifecycle".into(), enabled));
        }
        // A source that is computed can be a path, which starts at the folder of its call.
        if call.source().is_none() {
            arguments.push(("source".into(), self.terms.text(&place.node.module().dir.to_string_lossy())));
        }
        arguments.sort();
        Ok(arguments)
    }

    pub(super) fn body<'e>(
        &mut self,
        scope: &Scope<'_, 'e>,
        schema: &Schema,
        attributes: Vec<&'e Attribute>,
        blocks: Vec<&'e Block>,
    ) -> Evaluated {
        let members = self.members(scope, schema, attributes, blocks)?;
        Ok(self.terms.object(members))
    }

    fn members<'e>(
        &mut self,
        scope: &Scope<'_, 'e>,
        schema: &Schema,
        attributes: Vec<&'e Attribute>,
        blocks: Vec<&'e Block>,
    ) -> Result<Arguments, TooDeep> {
        let mut members = Vec::new();
        for attribute in attributes {
            let mut value = self.expr(scope, &attribute.value)?;
            if attribute.name == "replace_triggered_by" {
                value = self.triggers(value);
            }
            let reader = Reader::Of(schema.type_of(&attribute.name));
            value = self.minding(scope.marks, |this| this.terms.as_read(value, &reader));
            // To a provider, null is the same as no argument.
            if self.terms[value] != Term::Null {
                members.push((attribute.name.clone(), value));
            }
        }
        for kind in blocks.iter().map(|block| block.yields()).collect::<BTreeSet<_>>() {
            let mut all = Vec::new();
            for block in blocks.iter().filter(|block| block.yields() == kind) {
                let schema = schema.nested(kind);
                all.extend(match kind {
                    "provisioner" | "connection" => self.unstored(scope, &schema, block)?,
                    _ => self.block(scope, &schema, block)?,
                });
            }
            if !all.is_empty() {
                members.push((kind.into(), self.terms.tuple(all)));
            }
        }
        Ok(members)
    }

    /// No state holds a provisioner's arguments, so their marks do not count, and a path counts by where it leads.
    fn unstored<'e>(
        &mut self,
        scope: &Scope<'_, 'e>,
        schema: &Schema,
        block: &'e Block,
    ) -> Result<Vec<TermId>, TooDeep> {
        let scope = Scope { marks: Marks::Ignored, ..scope.clone() };
        let paths = if self.paths == Paths::Written { Paths::Downloaded } else { self.paths };
        self.with_paths(paths, |this| this.block(&scope, schema, block))
    }

    /// A whole resource triggers through each of its instances, whatever their keys and their order.
    fn triggers(&mut self, list: TermId) -> TermId {
        let Term::Tuple(mut entries) = self.terms[list].clone() else { return list };
        for entry in &mut entries {
            // An entry names an attribute, whose type does not matter.
            if let Term::Convert(_, attribute) = self.terms[*entry] {
                *entry = attribute;
            }
            if matches!(self.terms[*entry], Term::Tuple(_) | Term::Object(_)) {
                let mut instances = self.terms[*entry].children();
                instances.sort();
                *entry = self.terms.tuple(instances);
            }
        }
        self.terms.tuple(entries)
    }

    /// The blocks that one block yields. A `dynamic` block yields one for each element, where those are known.
    fn block<'e>(&mut self, scope: &Scope<'_, 'e>, schema: &Schema, block: &'e Block) -> Result<Vec<TermId>, TooDeep> {
        let mut attributes: Vec<&Attribute> = block.body.attributes.iter().collect();
        let blocks: Vec<&Block> = block.body.blocks.iter().collect();
        let Some((iterator, collection)) = block.iterator().zip(block.body.value("for_each")) else {
            let body = self.body(scope, schema, attributes, blocks)?;
            if block.labels.is_empty() {
                return Ok(vec![body]);
            }
            return Ok(vec![self.terms.apply(&format!("{:?}", block.labels), vec![body])]);
        };
        let collection = self.expr(scope, collection)?;
        if self.terms.is_empty(collection) {
            return Ok(Vec::new());
        }
        attributes.retain(|attribute| !matches!(attribute.name.as_str(), "for_each" | "iterator"));
        if let ([], [content]) = (&attributes[..], &block.body.blocks[..])
            && let Some(blocks) = self.repeated(scope, schema, iterator, content, collection)?
        {
            return Ok(blocks);
        }
        let inner = scope.binding(None, iterator, None);
        let mut parts = self.all(&inner, attributes.into_iter().map(|attribute| &attribute.value))?;
        for content in blocks {
            parts.extend(self.block(&inner, schema, content)?);
        }
        let body = self.terms.tuple(parts);
        let body = self.terms.intern(Term::Binder(body));
        Ok(vec![self.terms.apply("{dynamic}", vec![collection, body])])
    }

    /// The `content` of a `dynamic` block for each element of `collection`, if literals fix how many there are.
    fn repeated<'e>(
        &mut self,
        scope: &Scope<'_, 'e>,
        schema: &Schema,
        iterator: &'e str,
        content: &'e Block,
        collection: TermId,
    ) -> Result<Option<Vec<TermId>>, TooDeep> {
        let Some(entries) = self.terms.entries(collection) else { return Ok(None) };
        let rounds = scope.rounds.saturating_mul(entries.len());
        if rounds > MAX_UNROLLED || !self.terms.is_closed(collection) {
            return Ok(None);
        }
        let mut blocks = Vec::new();
        for (key, value) in entries {
            let entry = self.terms.object([("key".into(), key), ("value".into(), value)]);
            let inner = Scope { rounds, ..scope.binding(None, iterator, Some((key, entry))) };
            blocks.extend(self.block(&inner, schema, content)?);
        }
        Ok(Some(blocks))
    }
}
