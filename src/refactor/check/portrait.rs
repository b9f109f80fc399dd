//! What is known of one object, in the form that two are compared in.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::lookup::{Lookup, Site, plain};
use crate::addr::{Address, Mode, Name};
use crate::catalogue::identity::{self, Role};
use crate::eval::{Ingredients, TermId};
use crate::model::Node;

/// How many data sources in a row are looked through.
const MAX_SOURCES: usize = 3;

pub struct Portrait<'p> {
    pub address: Address,
    pub kind: Name,
    /// `None` for an object that only a state has.
    pub site: Option<Site<'p>>,
    /// Sorted by name.
    pub features: Vec<Feature>,
}

/// An argument. `metadata.name` and the like count as arguments of their own.
pub struct Feature {
    pub name: Name,
    pub role: Role,
    pub value: TermId,
    /// Sorted, and with plain addresses. A data source counts as what its arguments are made of.
    pub made_of: Rc<Ingredients>,
    /// It is a flag, a number or nothing at all, which unrelated objects share.
    pub is_trivial: bool,
}

impl Portrait<'_> {
    pub fn feature(&self, name: &str) -> Option<&Feature> {
        let position = self.features.binary_search_by(|feature| feature.name.as_str().cmp(name)).ok()?;
        Some(&self.features[position])
    }
}

/// Draws the objects of one version of a root.
pub struct Painter<'p> {
    top: Node<'p>,
    known: FxHashMap<TermId, Rc<Ingredients>>,
}

impl<'p> Painter<'p> {
    pub fn new(top: Node<'p>) -> Self {
        Self { top, known: FxHashMap::default() }
    }

    /// `recorded` holds the strings that a state has for the object. They stand in for what the files leave open.
    pub fn draw(
        &mut self,
        lookup: &mut Lookup<'p>,
        address: &Address,
        recorded: &[(Name, String)],
    ) -> Option<Portrait<'p>> {
        let site = lookup.site(self.top, address);
        let kind = site.as_ref().map(Site::kind).or_else(|| Some(address.resource.as_ref()?.kind.clone()))?;
        let mut arguments = site.as_ref().map(|site| lookup.arguments(site)).unwrap_or_default();
        arguments.retain(|(name, _)| !matches!(name.as_str(), "lifecycle" | "timeouts" | "source" | "version"));
        for (name, text) in recorded {
            let value = lookup.evaluator.of_text(text);
            match arguments.iter_mut().find(|(other, _)| other == name) {
                Some((_, written)) => *written = value,
                None => arguments.push((name.clone(), value)),
            }
        }
        for (outer, value) in arguments.clone().into_iter().filter(|(name, _)| name == "metadata" || name == "tags") {
            let members = lookup.evaluator.members_of(value).iter();
            let wanted = members.filter(|(name, _)| matches!(name.as_str(), "name" | "namespace" | "Name"));
            arguments.extend(wanted.map(|(name, member)| (format!("{outer}.{name}").into(), *member)));
        }
        arguments.extend(site.as_ref().and_then(|site| site.open).map(|keys| ("{instances}".into(), keys)));
        arguments.sort();

        let mut features = Vec::new();
        for (name, value) in arguments {
            let made_of = self.ingredients(lookup, value, MAX_SOURCES);
            let is_flag = |text: &str| matches!(text, "true" | "false") || text.parse::<f64>().is_ok();
            let is_empty = made_of.words.is_empty() && made_of.objects.is_empty();
            let is_trivial = is_empty || lookup.evaluator.text_of(value).is_some_and(is_flag);
            let role = identity::role(address.resource.as_ref().map(|addr| addr.kind.as_str()), &name);
            features.push(Feature { name, role, value, made_of, is_trivial });
        }
        Some(Portrait { address: address.clone(), kind, site, features })
    }

    pub fn ingredients(&mut self, lookup: &mut Lookup<'p>, value: TermId, sources: usize) -> Rc<Ingredients> {
        if let Some(known) = self.known.get(&value) {
            return Rc::clone(known);
        }
        let mut all = lookup.evaluator.ingredients(value);
        for object in std::mem::take(&mut all.objects) {
            let object = plain(self.top, &object);
            let Some(source) = object.resource.as_ref().filter(|addr| addr.mode != Mode::Managed) else {
                all.objects.push(object);
                continue;
            };
            let kind = lookup.evaluator.of_text(&source.kind);
            all.words.extend(lookup.evaluator.ingredients(kind).words);
            let Some(site) = lookup.site(self.top, &object) else { continue };
            if sources == 0 {
                continue;
            }
            for (_, argument) in lookup.arguments(&site) {
                let inner = self.ingredients(lookup, argument, sources - 1);
                all.words.extend(&inner.words);
                all.objects.extend(inner.objects.iter().cloned());
            }
        }
        all.words.sort_unstable();
        all.words.dedup();
        all.objects.sort();
        all.objects.dedup();
        Rc::clone(self.known.entry(value).or_insert(Rc::new(all)))
    }
}
