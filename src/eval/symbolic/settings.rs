//! The settings of a provider configuration.

use rustc_hash::FxHashSet;

use super::place::Place;
use super::term::{FOR_EACH, Term, TermId};
use super::{Evaluated, Evaluator, Marks, Scope, TooDeep};
use crate::addr::ProviderSource;
use crate::config::{Provider, functions};
use crate::model::{Binding, Node};
use crate::syntax::Expr;

/// Comparable only with others from the same [`Evaluator`] and root.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Settings {
    pub source: ProviderSource,
    pub body: TermId,
}

impl Settings {
    /// Whether the two are the same but for the provider's source.
    pub fn has_values_of(&self, other: &Self) -> bool {
        self.body == other.body
    }
}

/// Something that settings are made of, and that can stand for a value outside the configuration.
#[derive(Clone, Copy)]
pub enum Input<'t> {
    /// A variable of the root.
    Variable(&'t str),
    /// The path of a file that a function reads.
    File(&'t str),
    /// Any literal, which the provider may take as a path.
    Text(&'t str),
}

impl Evaluator<'_> {
    /// The settings for whichever instance. `None` for a configuration that is missing.
    pub fn settings(&mut self, binding: &Binding<'_>) -> Result<Option<Settings>, TooDeep> {
        let innermost = match binding {
            Binding::Block { key: Some((child, _)), .. } => Some(*child),
            _ => binding.node(),
        };
        let Some(node) = innermost else { return Ok(None) };
        let place = self.any_place(node);
        self.settings_at(&place, binding)
    }

    /// The settings that the module at `place` gets through `binding`.
    pub fn settings_at(&mut self, place: &Place<'_>, binding: &Binding<'_>) -> Result<Option<Settings>, TooDeep> {
        let body = match binding {
            Binding::Block { node, provider, key } => self.configured(place, *node, provider, *key)?,
            Binding::Implicit { .. } => self.terms.object([]),
            Binding::Expected { alias, .. } => self.terms.origin(format!("provider.{alias}")),
            Binding::Missing => return Ok(None),
        };
        Ok(binding.source().map(|source| Settings { source, body }))
    }

    fn configured(
        &mut self,
        place: &Place<'_>,
        owner: Node<'_>,
        provider: &Provider,
        key: Option<(Node<'_>, &Expr)>,
    ) -> Evaluated {
        let mut scope = Scope::of(&place.above(owner), Marks::Ignored);
        let mut repeated_over = None;
        if let Some(collection) = provider.block.value("for_each") {
            let collection = self.expr(&scope, collection.expr)?;
            let key = match key {
                Some((child, key)) => self.passed_key(&place.above(child), key)?,
                None => {
                    repeated_over = Some(collection);
                    self.terms.origin("the key that each resource selects")
                }
            };
            scope.instance = Some((key, self.element(&scope, collection, key)?));
        }
        let upgraded = self.upgraded_body(owner, &provider.block);
        let (mut attributes, blocks) = super::bodies::items(&provider.block, upgraded.as_ref());
        attributes.retain(|attribute| Provider::is_setting(&attribute.name));
        let schema = self.schema_of_provider(owner, &provider.reference.name);
        let body = self.body(&scope, &schema, attributes, blocks)?;
        Ok(match repeated_over {
            Some(collection) => self.terms.apply(FOR_EACH, vec![collection, body]),
            None => body,
        })
    }

    /// The key in `providers = { aws = aws.regional[each.key] }`, for the instance `child` of that call.
    fn passed_key(&mut self, child: &Place<'_>, key: &Expr) -> Evaluated {
        let scope = match child.node.caller() {
            Some((parent, call)) => self.scope_of(&child.above(parent), &call.block, child.key(), Marks::Ignored)?,
            None => Scope::of(child, Marks::Ignored),
        };
        self.expr(&scope, key)
    }

    /// A setting's value, where literals alone fix it. `path` goes through nested blocks by their type.
    pub fn known(&self, settings: &Settings, path: &[&str]) -> Option<String> {
        let mut found = self.setting(settings, path)?;
        if let Term::Tuple(items) = &self.terms[found] {
            let [only] = items[..] else { return None };
            found = only;
        }
        self.terms.as_text(found).map(str::to_owned)
    }

    /// `None` if the setting is not set.
    pub fn setting(&self, settings: &Settings, path: &[&str]) -> Option<TermId> {
        let mut found = settings.body;
        for name in path {
            // Of repeated blocks, such as a chain of roles, the last decides.
            if let Term::Tuple(blocks) = &self.terms[found] {
                found = *blocks.last()?;
            }
            let Term::Object(members) = &self.terms[found] else { return None };
            found = members.iter().find(|(other, _)| other == name)?.1;
        }
        Some(found)
    }

    pub fn inputs(&self, settings: &Settings) -> Vec<Input<'_>> {
        let mut inputs = Vec::new();
        let mut waiting = vec![settings.body];
        let mut seen = FxHashSet::default();
        while let Some(id) = waiting.pop() {
            if !seen.insert(id) {
                continue;
            }
            match &self.terms[id] {
                Term::Text(text) => inputs.push(Input::Text(text)),
                Term::Origin(address) => inputs.extend(address.strip_prefix("var.").map(Input::Variable)),
                Term::Apply(name, arguments) if functions::reads_path(name) && name != "fileexists" => {
                    inputs.extend(arguments.first().and_then(|path| self.terms.as_text(*path)).map(Input::File));
                }
                _ => {}
            }
            waiting.extend(self.terms[id].children());
        }
        inputs
    }
}
