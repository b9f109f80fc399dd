//! Each resource keeps its provider settings.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::comparison::Comparison;
use super::finding::{Aspect, Verdict};
use super::objects::Instance;
use crate::addr::{Address, ModuleInstance, Name, ProviderRef, ProviderSource, ProviderType};
use crate::config::{Call, Resource};
use crate::eval::{Place, Settings, TooDeep};
use crate::model::{Binding, Node};

/// A provider block, with the instance of its module.
pub(super) type ProviderBlock = (Rc<ModuleInstance>, ProviderRef);

/// A configuration, as one instance of a module gets it.
pub(super) struct Bound<'a, 'p> {
    pub place: &'a Place<'p>,
    pub binding: Binding<'p>,
}

impl<'a, 'p> Bound<'a, 'p> {
    fn by_name(place: &'a Place<'p>, reference: &ProviderRef) -> Self {
        Self { place, binding: place.node.resolve(reference) }
    }

    /// `None` unless one block in one instance of its module decides the settings.
    fn block(&self) -> Option<ProviderBlock> {
        let Binding::Block { node, provider, key: None } = &self.binding else { return None };
        Some((self.place.above(*node).instance, provider.reference.clone()))
    }
}

impl<'p> Comparison<'p> {
    /// For modules whose resources are the same text in both versions. It does not enter the calls that are `left_out`.
    pub(super) fn providers_below(
        &mut self,
        old: &Place<'p>,
        new: &Place<'p>,
        left_out: &[&Name],
    ) -> Result<(), TooDeep> {
        let module = old.node.module();
        for reference in &module.used {
            let ends = [old, new].map(|place| Address::of_module((*place.instance).clone()));
            let Some(verdict) =
                self.compare(Bound::by_name(old, reference), Bound::by_name(new, reference), reference, ends)?
            else {
                continue;
            };
            for (addr, _) in module.users_of(reference) {
                self.doubt(&old.resource(addr, None), verdict);
            }
        }
        self.provider_blocks(old, new)?;
        let left_out: FxHashSet<&Name> = left_out.iter().copied().collect();
        for (call, child) in old.node.calls().filter(|(call, _)| !left_out.contains(&call.name)) {
            match (child, new.node.call(&call.name)) {
                (Some(was), Some((now, Some(is)))) => {
                    let was = self.evaluator.any_child(old, call, was);
                    let is = self.evaluator.any_child(new, now, is);
                    self.providers_below(&was, &is, &[])?;
                }
                (_, Some((now, _))) => self.unread_call((old, call), (new, now))?,
                (_, None) => {}
            }
        }
        Ok(())
    }

    pub(super) fn provider_of(&mut self, old: &Instance<'p>, new: &Instance<'p>) -> Result<(), TooDeep> {
        if let (Some(was), Some(is)) = (old.call, new.call) {
            return self.unread_call((&old.place, was), (&new.place, is));
        }
        let (Some(was), Some(is)) = (old.block.summary(), new.block.summary()) else { return Ok(()) };
        let ends = [old.address.clone(), new.address.clone()];
        let bindings = (Bound::by_name(&old.place, &was.uses()), Bound::by_name(&new.place, &is.uses()));
        if let Some(verdict) = self.compare(bindings.0, bindings.1, &was.uses(), ends.clone())? {
            self.doubt(&old.address, verdict);
        }
        if self.selected_instance(old, was)? != self.selected_instance(new, is)? {
            let [from, to] = ends;
            let summary = format!("{from} would use another instance of {}", was.uses());
            let aspect = Aspect::Provider { old: from, new: to, reference: was.uses() };
            self.differs(aspect, old.place.node, Some(old.block.location()), summary);
        }
        Ok(())
    }

    /// The key in `provider = aws.regional[each.key]`.
    fn selected_instance(
        &mut self,
        instance: &Instance<'p>,
        resource: &Resource,
    ) -> Result<Option<crate::eval::TermId>, TooDeep> {
        let Some(key) = resource.provider.as_ref().and_then(|provider| provider.key.as_ref()) else { return Ok(None) };
        self.evaluator.value_in(&instance.place, instance.block, instance.address.last_key(), key).map(Some)
    }

    /// A module that was not read may use whatever it is passed, and any default that it inherits.
    fn unread_call<'a>(
        &mut self,
        (old, was): (&'a Place<'p>, &'p Call),
        (new, is): (&'a Place<'p>, &'p Call),
    ) -> Result<(), TooDeep> {
        let passed = was.passed.iter().chain(&is.passed).map(|passed| passed.child.reference.clone());
        let mut wanted: BTreeSet<(ProviderRef, Option<ProviderSource>)> = passed.map(|slot| (slot, None)).collect();
        for node in old.node.lineage().chain(new.node.lineage()) {
            for provider in node.module().providers.iter().filter(|provider| provider.reference.is_default()) {
                // A default is inherited by its source, whatever the modules between call that.
                let source = node.source_of(&provider.reference.name);
                let is_by_source = !self.claim.is_upgrade && !self.is_gaining_sources;
                wanted.insert((provider.reference.clone(), is_by_source.then_some(source)));
            }
        }
        for (reference, source) in wanted {
            let given = |place: &'a Place<'p>, call: &Call| match (call.passes(&reference), &source) {
                (Some(passed), _) => Bound::by_name(place, &passed.parent.reference),
                (None, Some(source)) => Bound { place, binding: place.node.resolve_source(source.clone(), None) },
                _ if reference.is_default() => Bound::by_name(place, &reference),
                _ => Bound { place, binding: Binding::Missing },
            };
            let ends = [old.call(&was.name, None), new.call(&is.name, None)];
            self.region_of_unread_call([given(old, was), given(new, is)], was)?;
            self.compare(given(old, was), given(new, is), &reference, ends)?;
        }
        Ok(())
    }

    /// Blocks count even where nothing uses them: an orphan in a state that was not read may.
    pub(super) fn provider_blocks(&mut self, old: &Place<'p>, new: &Place<'p>) -> Result<(), TooDeep> {
        let (was, is) = (old.node.module(), new.node.module());
        let declared = was.providers.iter().map(|provider| &provider.reference);
        let gained = is.providers.iter().map(|provider| &provider.reference);
        let is_new = old.node.root().is_new || old.node.has_nothing_yet();
        let gained = gained.filter(|it| it.is_default() && was.provider(it).is_none() && !is_new);
        for reference in declared.chain(gained).filter(|reference| !was.used.contains(reference)) {
            let renamed = self.claim.providers.new_name(old.node.folder_id(), reference);
            // In a removal, such a block is there for the modules that go.
            let is_excused = old.node.is_root() && (self.is_across() || self.is_provider_free(reference));
            let is_dropped = self.claim.dropped_providers.contains(&(old.node.folder_id(), reference.clone()));
            if self.claim.removed.is_empty() && !is_excused && !is_dropped {
                let ends = [old, new].map(|place| Address::of_module((*place.instance).clone()));
                self.compare(Bound::by_name(old, reference), Bound::by_name(new, renamed), reference, ends)?;
            }
        }
        Ok(())
    }

    /// Reports a difference, and returns the verdict unless that is "same".
    fn compare(
        &mut self,
        mut old: Bound<'_, 'p>,
        new: Bound<'_, 'p>,
        reference: &ProviderRef,
        [from, to]: [Address; 2],
    ) -> Result<Option<Verdict>, TooDeep> {
        if self.is_gaining_sources {
            old.binding = old.place.node.resolve_by_name(reference);
        }
        let pair = old.block().zip(new.block());
        if pair.as_ref().is_some_and(|pair| self.same_providers.contains(pair)) {
            return Ok(None);
        }
        let name = old.place.node.path().qualify(reference);
        let at =
            if let Binding::Block { provider, .. } = &old.binding { Some(provider.block.location()) } else { None };
        let culprit = old.binding.node().unwrap_or(old.place.node);
        let (verdict, aspect, summary) = match self.are_same(&old, &new) {
            Ok(Some(true)) => {
                self.same_providers.extend(pair);
                return Ok(None);
            }
            Ok(Some(false)) => {
                let aspect = Aspect::Provider { old: from, new: to, reference: reference.clone() };
                (Verdict::Differs, aspect, format!("the settings of {name} would change"))
            }
            Ok(None) => (Verdict::UncheckedAnyway, Aspect::Loading, missing(old.place.node, reference)),
            Err(TooDeep) => (Verdict::Unchecked, Aspect::Limit, format!("the settings of {name} cannot be followed")),
        };
        self.report(verdict, aspect, culprit, at, summary);
        Ok(Some(verdict))
    }

    /// `None` if there was no configuration to keep.
    pub(super) fn are_same(&mut self, old: &Bound<'_, '_>, new: &Bound<'_, '_>) -> Result<Option<bool>, TooDeep> {
        let Some(was) = self.evaluator.settings_at(old.place, &old.binding)? else { return Ok(None) };
        let Some(is) = self.evaluator.settings_at(new.place, &new.binding)? else { return Ok(Some(false)) };
        let [was, is] = [was, is].map(|settings| match self.region_argument() {
            // Each object's own region is compared instead.
            Some(region) => self.evaluator.without_setting(settings, &region.name),
            None => settings,
        });
        Ok(Some(was.has_values_of(&is) && self.is_same_provider(&was, &is)))
    }

    /// A name from before 0.13 can stand for any source of that name that the files, the lock file or a state has.
    fn is_same_provider(&self, was: &Settings, is: &Settings) -> bool {
        let source = is.source.short();
        if was.source.short() == source {
            return true;
        }
        let is_forgotten = self.claim.is_upgrade && self.before.root().lacks_implied_source(&was.source.kind);
        if !(self.is_gaining_sources || is_forgotten) || was.source.short() != ProviderSource::implied(&was.source.kind)
        {
            return false;
        }
        let root = self.before.root();
        let name = &was.source.kind;
        let entries = self.before.all().flat_map(|node| &node.module().requirements);
        let declared =
            entries.filter_map(|it| it.source.as_ref().filter(|source| it.name == name || source.kind == name));
        let bindings = root.resources().flat_map(|(_, resource)| &resource.bindings);
        let recorded = bindings.filter_map(|binding| match &binding.provider.provider {
            ProviderType::Qualified(source) => Some(source),
            ProviderType::Legacy(_) => None,
        });
        let mut known = declared.chain(root.locked.iter().chain(recorded).filter(|source| source.kind == name));
        known.any(|known| known.short() == source)
    }
}

/// Names the entry of a `providers` map that leads nowhere, if that is the cause.
fn missing(node: Node<'_>, reference: &ProviderRef) -> String {
    if let Some((parent, call)) = node.caller()
        && let Some(passed) = call.passes(reference)
    {
        return missing(parent, &passed.parent.reference);
    }
    format!("{} is configured nowhere", node.path().qualify(reference))
}
