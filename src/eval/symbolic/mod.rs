//! Follows variables, locals and outputs to their origin, so that settings can be compared across modules.

mod expr;
mod names;
mod term;
mod unrolled;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::addr::{Name, ProviderSource};
use crate::config::{Provider, functions};
use crate::eval::symbolic::term::{Term, TermId, Terms};
use crate::model::Binding;
use crate::model::Node;
use crate::syntax::{Attribute, Block, Expr, ExprKind};

/// A value refers to itself, or is defined through more steps than any real one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooDeep;

impl TooDeep {
    pub const LIMIT: usize = 400;
}

type Evaluated = Result<TermId, TooDeep>;

/// A provider configuration's settings. Comparable only with others from the same [`Evaluator`] and root.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Settings {
    source: ProviderSource,
    body: TermId,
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

#[derive(Clone)]
struct Scope<'p, 'e> {
    node: Node<'p>,
    /// What `each.key` (or `count.index`) and `each.value` are.
    instance: Option<(TermId, TermId)>,
    bound: Vec<&'e str>,
}

impl<'p, 'e> Scope<'p, 'e> {
    fn of(node: Node<'p>) -> Self {
        Self { node, instance: None, bound: Vec::new() }
    }

    fn binding(&self, key: Option<&'e Name>, value: &'e str) -> Self {
        Self { bound: [&self.bound[..], &[key.map_or("", |key| key.as_str()), value]].concat(), ..self.clone() }
    }
}

#[derive(Default)]
pub struct Evaluator {
    terms: Terms,
    named: FxHashMap<((usize, usize), &'static str, Name), TermId>,
    depth: usize,
    minds_order: bool,
    awaited: Awaited,
    awaited_by_name: FxHashMap<((usize, usize), &'static str, Name), Awaited>,
}

/// The objects that an engine has to evaluate first. It waits for the whole of a variable, a local or an output, even
/// where only one attribute is read.
pub type Awaited = BTreeSet<TermId>;

impl Evaluator {
    /// One for which an output behind `depends_on` differs from its value. A configuration that reads such an output
    /// cannot stand in for one that does not: it could be waiting for a resource that needs it.
    pub fn minding_order() -> Self {
        Self { minds_order: true, ..Self::default() }
    }

    /// What the settings evaluated since the last call wait for, if order is minded.
    pub fn take_awaited(&mut self) -> Awaited {
        std::mem::take(&mut self.awaited)
    }

    /// `None` for a configuration that is missing.
    pub fn settings(&mut self, binding: &Binding<'_>) -> Result<Option<Settings>, TooDeep> {
        let body = match binding {
            Binding::Block { node, provider, key } => {
                let mut scope = Scope::of(*node);
                if let Some((collection, (child, key))) = provider.block.value("for_each").zip(*key) {
                    let (collection, key) = (self.expr(&scope, collection.expr)?, self.argument(child, key)?);
                    scope.instance = Some((key, self.element(collection, key)));
                }
                let attributes = provider.block.attributes().map(|(_, attribute)| attribute);
                let settings = attributes.filter(|attribute| Provider::is_setting(&attribute.name));
                self.body(&scope, settings.collect(), provider.block.blocks().map(|(_, block)| block).collect())?
            }
            Binding::Implicit { .. } => self.terms.object([]),
            Binding::Expected { alias, .. } => self.terms.intern(Term::Origin(format!("provider.{alias}"))),
            Binding::Missing => return Ok(None),
        };
        Ok(binding.source().map(|source| Settings { source, body }))
    }

    /// A setting's value, where literals alone fix it. `path` goes through nested blocks by their type.
    pub fn known(&self, settings: &Settings, path: &[&str]) -> Option<String> {
        let found = path.iter().try_fold(settings.body, |id, name| {
            // Of repeated blocks, such as a chain of roles, the last decides.
            let id = if let Term::Tuple(blocks) = &self.terms[id] { *blocks.last()? } else { id };
            let Term::Object(members) = &self.terms[id] else { return None };
            members.iter().find(|(other, _)| other == name).map(|(_, member)| *member)
        })?;
        let found =
            if let Term::Tuple(only) = &self.terms[found] { *only.first().filter(|_| only.len() == 1)? } else { found };
        self.terms.as_text(found).map(str::to_owned)
    }

    pub fn inputs(&self, settings: &Settings) -> Vec<Input<'_>> {
        let (mut inputs, mut waiting, mut seen) = (Vec::new(), vec![settings.body], rustc_hash::FxHashSet::default());
        while let Some(id) = waiting.pop() {
            match &self.terms[id] {
                _ if !seen.insert(id) => {}
                Term::Text(text) => inputs.push(Input::Text(text)),
                Term::Origin(address) => inputs.extend(address.strip_prefix("var.").map(Input::Variable)),
                Term::Tuple(items) => waiting.extend(items),
                Term::Object(members) => waiting.extend(members.iter().map(|(_, member)| member)),
                Term::Convert(_, inner) => waiting.push(*inner),
                Term::Apply(name, arguments) => {
                    let path = arguments.first().filter(|_| functions::reads_path(name) && name != "fileexists");
                    inputs.extend(path.and_then(|path| self.terms.as_text(*path)).map(Input::File));
                    waiting.extend(arguments);
                }
                _ => {}
            }
        }
        inputs
    }

    fn body<'e>(&mut self, scope: &Scope<'_, 'e>, attributes: Vec<&'e Attribute>, blocks: Vec<&'e Block>) -> Evaluated {
        let mut members = Vec::new();
        for attribute in attributes {
            let value = self.expr(scope, &attribute.value)?;
            // To a provider, null is the same as no argument.
            if self.terms[value] != Term::Null {
                members.push((attribute.name.clone(), self.terms.loosen(value)));
            }
        }
        for kind in blocks.iter().map(|block| block.yields()).collect::<BTreeSet<_>>() {
            let all = blocks.iter().filter(|block| block.yields() == kind).map(|block| self.block(scope, block));
            let mut all: Vec<_> = all.collect::<Result<_, _>>()?;
            all.retain(|&block| self.terms[block] != Term::Null);
            if !all.is_empty() {
                members.push((kind.into(), self.terms.intern(Term::Tuple(all))));
            }
        }
        Ok(self.terms.object(members))
    }

    /// Null for a `dynamic` block with nothing to repeat.
    fn block<'e>(&mut self, scope: &Scope<'_, 'e>, block: &'e Block) -> Evaluated {
        let (attributes, blocks) = (block.body.attributes.iter(), block.body.blocks.iter().collect());
        let Some((iterator, collection)) = block.iterator().zip(block.body.value("for_each")) else {
            let body = self.body(scope, attributes.collect(), blocks)?;
            let labels: Vec<_> = block.labels.iter().map(|label| self.terms.text(label)).collect();
            return Ok(if labels.is_empty() {
                body
            } else {
                self.terms.apply("{labels}", [labels, vec![body]].concat())
            });
        };
        let attributes = attributes.filter(|attribute| !matches!(attribute.name.as_str(), "for_each" | "iterator"));
        // It differs from the collection only where that is an error.
        let collection = match collection.as_call("try") {
            Some([value, Expr { kind: ExprKind::Tuple(none), .. }]) if none.is_empty() => value,
            _ => collection,
        };
        let collection = self.expr(scope, collection)?;
        let body = self.body(&scope.binding(None, iterator), attributes.collect(), blocks)?;
        Ok(match self.terms.is_empty(collection) {
            true => self.terms.intern(Term::Null),
            false => self.terms.apply("{dynamic}", vec![collection, body]),
        })
    }
}
