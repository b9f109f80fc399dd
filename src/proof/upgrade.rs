//! What a provider upgrade must keep besides the arguments: each object's region, and all else in the states.

use super::comparison::Comparison;
use super::finding::{Aspect, Verdict};
use super::objects::Instance;
use super::providers::Bound;
use super::transfer::Rewritten;
use crate::addr::{Address, Mode, ResourceAddr};
use crate::catalogue::rules::{Change, RegionArgument};
use crate::config::Call;
use crate::eval::upgrade::Regionality;
use crate::eval::{Place, TermId, TooDeep};
use crate::model::{Binding, Node, Symbol};
use crate::state::{self, Resource, State};

impl<'p> Comparison<'p> {
    pub(super) fn has_change(&self, instance: &Instance<'_>, is_it: impl Fn(&Change) -> bool) -> bool {
        let (Some(upgrade), Some(addr)) = (&self.claim.provider_upgrade, &instance.address.resource) else {
            return false;
        };
        upgrade.changes_of(instance.place.node.folder_id(), &Symbol::Resource(addr.clone())).iter().any(|it| is_it(it))
    }

    /// The argument that stands for a setting, if the step claims to have moved one.
    pub(super) fn region_argument(&self) -> Option<&'static RegionArgument> {
        Some(self.claim.provider_upgrade.as_ref()?.region?.1)
    }

    pub(super) fn regionality(&self, node: Node<'_>, addr: &ResourceAddr) -> Regionality {
        match self.claim.provider_upgrade.as_ref().and_then(|upgrade| upgrade.region) {
            Some((provider, region)) if node.known_type(addr).provider().name() == Some(provider) => {
                Regionality::of(region, node, addr)
            }
            _ => Regionality::Bound,
        }
    }

    /// The rest of the provider's settings has been compared without this one.
    pub(super) fn region(&mut self, old: &Instance<'p>, new: &Instance<'p>) -> Result<(), TooDeep> {
        let Some(region) = self.region_argument() else { return Ok(()) };
        let is_same = match (self.region_of(old, &region.name)?, self.region_of(new, &region.name)?) {
            ([None, setting], [Some(own), _]) => setting == Some(own),
            ([Some(was), _], [Some(is), _]) if self.evaluator.known_of(was).is_never_null => was == is,
            (was, is) => was == is,
        };
        if !is_same {
            let summary = format!("the region of {} would change", old.address);
            let name = region.name.as_str().into();
            let aspect = Aspect::Argument { old: old.address.clone(), new: new.address.clone(), name };
            self.differs(aspect, old.place.node, Some(old.block.location()), summary);
        }
        Ok(())
    }

    /// Its own argument, and its provider's setting.
    fn region_of(&mut self, instance: &Instance<'p>, name: &str) -> Result<[Option<TermId>; 2], TooDeep> {
        let (Some(addr), Some(summary)) = (&instance.address.resource, instance.block.summary()) else {
            return Ok([None, None]);
        };
        let regionality = self.regionality(instance.place.node, addr);
        if regionality == Regionality::Global {
            return Ok([None, None]);
        }
        let arguments = self.evaluator.arguments(&instance.place, addr, instance.block, instance.address.last_key())?;
        let own = arguments.iter().find(|(argument, _)| argument == name && regionality == Regionality::TakesRegion);
        let setting = self.region_setting(&instance.place, &instance.place.node.resolve(&summary.uses()))?;
        Ok([own.map(|(_, value)| *value), setting])
    }

    /// `None` too if the step claims nothing of regions.
    pub(super) fn region_setting(
        &mut self,
        place: &Place<'_>,
        binding: &Binding<'_>,
    ) -> Result<Option<TermId>, TooDeep> {
        let Some(region) = self.region_argument() else { return Ok(None) };
        let settings = self.evaluator.settings_at(place, binding)?;
        Ok(settings.and_then(|settings| self.evaluator.setting(&settings, &[&region.name])))
    }

    /// Nothing in a module that was not read can have got a region of its own.
    pub(super) fn region_of_unread_call(&mut self, [old, new]: [Bound<'_, '_>; 2], call: &Call) -> Result<(), TooDeep> {
        if self.region_setting(old.place, &old.binding)? != self.region_setting(new.place, &new.binding)? {
            let summary = format!("the region of module.{} would change", call.name);
            self.differs(Aspect::Interface, old.place.node, Some(call.block.location()), summary);
        }
        Ok(())
    }

    pub(super) fn upgraded_states(&mut self) {
        let root = self.before.root();
        let loses_alias = self.region_argument().is_some()
            && self.before.module().providers.iter().any(|it| self.after.module().provider(&it.reference).is_none());
        if loses_alias && !root.has_read_every_state() {
            let summary = "the region would be written only into the states that were read".into();
            self.report(Verdict::Unchecked, Aspect::State, self.before, None, summary);
        }
        for state in &root.states {
            let rewritten = self.claim.upgraded_states.iter().find(|it| std::sync::Arc::ptr_eq(&it.before, state));
            match rewritten {
                Some(Rewritten { before, after }) => self.same_objects(before, after),
                None if loses_alias => self.same_objects(state, state),
                None => {}
            }
        }
    }

    /// An edit keeps the order of the resources. Types and providers are checked with the moves and the rebinds.
    fn same_objects(&mut self, before: &State, after: &State) {
        if before.resources.len() != after.resources.len() {
            return self.differs(Aspect::State, self.before, None, "a state would gain or lose a resource".into());
        }
        for (was, is) in before.resources.iter().zip(&after.resources) {
            let (were, are) = (before.instances(was), after.instances(is));
            let is_kept = |(old, new)| self.is_same_object((before, was, old), (after, is, new));
            let is_same = was.module == is.module && was.addr.name == is.addr.name && were.len() == are.len();
            if !is_same || !were.iter().zip(&are).all(is_kept) {
                let address = Address::of_resource((*was.module).clone(), was.addr.clone(), None);
                self.differs(
                    Aspect::State,
                    self.before,
                    None,
                    format!("{address} would not keep its place in the state"),
                );
            }
        }
    }

    /// Only a region that it lacked is new, and it has one if its provider's no longer says where it is.
    fn is_same_object(
        &self,
        (before, was, old): (&State, &Resource, &state::Instance),
        (after, is, new): (&State, &Resource, &state::Instance),
    ) -> bool {
        let region = self.region_argument().map(|region| region.name.as_str());
        let lacks_region = |(name, value): &(String, String)| Some(name.as_str()) == region && value == "null";
        let [mut were, mut are] = [before.attribute_texts(old), after.attribute_texts(new)];
        were.retain(|attribute| !lacks_region(attribute));
        let has_region = are.iter().any(|it| Some(it.0.as_str()) == region && !lacks_region(it));
        are.retain(|it| Some(it.0.as_str()) != region || were.iter().any(|(name, _)| *name == it.0));
        let keeps_provider = was.bindings.iter().zip(&is.bindings).all(|(old, new)| old.provider == new.provider);
        let needs_region = !keeps_provider
            && was.addr.mode == Mode::Managed
            && self.regionality(self.after, &was.addr) != Regionality::Global;
        old.key == new.key && were == are && (has_region || !needs_region)
    }
}
