//! One call for each key, with `each` and `count` replaced by what they stood for.

use super::Unrolling;
use crate::addr::InstanceKey as Key;
use crate::config::{Format, Written};
use crate::rewrite::Draft;
use crate::rewrite::draft::{Entries, StepId};
use crate::rewrite::expression::{self, Expression, literal_member, standalone, substitute};
use crate::rewrite::names;
use crate::syntax::Reference;

impl<'p> Unrolling<'p> {
    pub(super) fn write_calls(&self, draft: &mut Draft<'p>, step: StepId) {
        let (block, mut needs_local) = (self.call.block.base(), false);
        let source = &block.file.source;
        let is_repetition = |name: &str| matches!(name, "count" | "for_each");
        let mut calls = Vec::new();
        for (key, name) in &self.names {
            let mut rule = |reference: Reference<'_>| match (reference.root, reference.name(0)?) {
                ("count", "index") | ("each", "key") => Some((Expression::of_key(key), 1)),
                ("each", "value") => self.element(key, reference, &mut needs_local),
                _ => None,
            };
            let arguments = &block.body.attributes;
            let mut edits = Entries::new(arguments.iter().map(|it| (it.span(), is_repetition(&it.name)))).edits(source);
            for kept in arguments.iter().filter(|it| !is_repetition(&it.name)) {
                edits.extend(substitute::edits(block.written(&kept.value), &[], &mut rule));
            }
            calls.push((name.as_str(), edits));
        }
        let local = needs_local.then(|| format!("locals {{\n{} = {}\n}}", self.local(), standalone(self.collection)));
        draft.replace_by_copies(step, block, calls, local);
    }

    /// `each.value`, and as many of the steps after it as select from objects that are written out.
    fn element(&self, key: &Key, reference: Reference<'_>, needs_local: &mut bool) -> Option<(Expression, usize)> {
        let member = |object: Written<'p>, name: &str| Some(object.with(literal_member(object.expr, name)?));
        let (Key::Name(name), false) = (key, self.instances.is_set) else {
            return Some((Expression::of_key(key), 1));
        };
        let unwrapped = |value: Written<'_>| Expression::of(value.with(value.expr.unwrapped()));
        let index = expression::Key::index(Expression::string(name));
        if let Some(mut value) = member(self.collection, name) {
            let mut used = 1;
            while let Some(inner) = reference.name(used).and_then(|name| member(value, name)) {
                (value, used) = (inner, used + 1);
            }
            return Some((unwrapped(value), used));
        }
        if self.collection.expr.unwrapped().as_reference().is_some() || self.collection.file.format == Format::Json {
            return Some((unwrapped(self.collection).select(&index), 1));
        }
        *needs_local = true;
        Some((Expression::reference("local", &self.local()).select(&index), 1))
    }

    /// A free name for the collection, so that it is not written again in every call.
    fn local(&self) -> String {
        names::first_free(&[format!("{}_instances", self.call.name)], |name| self.node.module().local(name).is_none())
    }
}
