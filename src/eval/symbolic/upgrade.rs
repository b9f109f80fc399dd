//! The older version of a root, read as the rules of a provider upgrade say.

use super::term::{Term, TermId};
use super::{Evaluated, Evaluator, Place, Scope, Settings, TooDeep};
use crate::addr::{InstanceKey, ResourceAddr};
use crate::catalogue::rules::Change;
use crate::config::{Merged, Repetition, Type};
use crate::eval::schema::Schema;
use crate::eval::upgrade::{Upgrade, changed_read, template_value, upgraded_body};
use crate::model::references::selecting_position;
use crate::model::{Node, Symbol};
use crate::syntax::{Body, Step, StepKind};

impl<'p> Evaluator<'p> {
    /// With the newer version's root.
    fn upgrade(&self) -> Option<(&'p Upgrade, Node<'p>)> {
        self.past.as_ref()?.upgrade
    }

    /// In either version.
    pub(super) fn changes_of(&self, node: Node<'_>, symbol: &Symbol) -> &'p [&'static Change] {
        self.upgrade().map_or(&[], |(upgrade, _)| upgrade.changes_of(node.folder_id(), symbol))
    }

    /// For a block of the older version that a rule has changed: what it says in the new schema's terms.
    pub(super) fn upgraded_body(&self, node: Node<'_>, block: &Merged) -> Option<Body> {
        self.upgrade().filter(|_| self.is_past(node))?;
        let changes = self.changes_of(node, &Symbol::declared_by(block.base(), "")?);
        (!changes.is_empty()).then(|| upgraded_body(block, changes))
    }

    pub(super) fn changed_instance(
        &mut self,
        place: &Place<'_>,
        addr: &ResourceAddr,
        key: Option<&InstanceKey>,
    ) -> Option<TermId> {
        self.upgrade()?;
        let is_changed = !self.changes_of(place.node, &Symbol::Resource(addr.clone())).is_empty();
        is_changed.then(|| self.instance(place, place.resource(addr, key.cloned())))
    }

    /// In an upgrade both versions are read by the newer one's schemas, so that they convert their values alike.
    pub(super) fn schema_of(&self, node: Node<'_>, addr: &ResourceAddr) -> Schema {
        match self.upgrade().and_then(|(upgrade, top)| Some((upgrade, top.find(&node.path())?))) {
            Some((upgrade, present)) => Schema::of_resource(present, &upgrade.retyped(node.folder_id(), addr)),
            None => Schema::of_resource(node, addr),
        }
    }

    pub(super) fn schema_of_provider(&self, node: Node<'_>, name: &str) -> Schema {
        Schema::of_provider(self.upgrade().and_then(|(_, top)| top.find(&node.path())).unwrap_or(node), name)
    }

    /// `steps` of `object`, if a rule gives them other names. The old names are understood in the newer version too:
    /// where a rule cannot reach a read, the command names it.
    pub(super) fn upgraded_read<'e>(
        &mut self,
        scope: &Scope<'_, 'e>,
        object: TermId,
        steps: &'e [Step],
    ) -> Result<Option<TermId>, TooDeep> {
        let Some(read) = self.changes_of_object(object).iter().find_map(|change| changed_read(change, steps)) else {
            return Ok(None);
        };
        let Some(name) = read.name else { return Ok(None) };
        let mut steps = steps.to_vec();
        steps[read.position].kind = StepKind::Attribute(name.into());
        if read.drops_index {
            steps.remove(read.position + 1);
        }
        let first = self.terms.text(steps[0].name().unwrap_or_default());
        let attribute = self.select(scope, object, first)?;
        let value = self.steps(&scope.clone(), attribute, &steps[1..])?;
        Ok(Some(match read.convert.filter(|_| self.is_past(scope.place.node)) {
            Some(function) => self.function(scope, function, vec![value]),
            None => value,
        }))
    }

    fn changes_of_object(&self, object: TermId) -> &'p [&'static Change] {
        let found = || {
            let (_, top) = self.upgrade()?;
            let Term::Instance(address) = &self.terms[self.terms.instance_behind(object)?] else { return None };
            Some(self.changes_of(top.find(&address.module.path())?, &Symbol::Resource(address.resource.clone()?)))
        };
        found().unwrap_or_default()
    }

    /// `steps` of a data source of the older version, if a function has taken its place.
    pub(super) fn replaced_data<'e>(
        &mut self,
        scope: &Scope<'_, 'e>,
        addr: &ResourceAddr,
        steps: &'e [Step],
    ) -> Option<Evaluated> {
        let node = scope.place.node;
        self.upgrade().filter(|_| self.is_past(node))?;
        let changes = self.changes_of(node, &Symbol::Resource(addr.clone()));
        let template = changes.iter().find_map(|change| change.template.as_ref())?;
        let block = node.module().resource(addr)?;
        let is_repeated = Repetition::of(block) != Repetition::Once;
        let position = selecting_position(Repetition::of(block), steps)
            .filter(|&it| steps[it].name() == Some(&template.result))?;
        let mut steps = steps.to_vec();
        steps.remove(position);
        if is_repeated && steps[0].is_splat() {
            steps.remove(0);
        }
        let value = template_value(block, template)?;
        let all = self.expr(&Scope::of(&scope.place, scope.marks), &value);
        Some(all.and_then(|all| self.steps(&scope.clone(), all, &steps)))
    }

    /// What such a data source gave, for all its instances.
    pub fn replaced_value(&mut self, place: &Place<'_>, symbol: &Symbol) -> Option<Evaluated> {
        self.upgrade()?;
        let template = self.changes_of(place.node, symbol).iter().find_map(|change| change.template.as_ref())?;
        Some(self.value(place, &template_value(symbol.block_in(place.node.module())?, template)?))
    }

    /// For a setting that takes a string.
    pub fn as_a_provider_converts(&mut self, value: TermId) -> TermId {
        self.terms.convert(&Type::String, value)
    }

    pub fn without_setting(&mut self, settings: Settings, name: &str) -> Settings {
        let Term::Object(members) = self.terms[settings.body].clone() else { return settings };
        Settings { body: self.terms.object(members.into_iter().filter(|(own, _)| own != name)), ..settings }
    }
}
