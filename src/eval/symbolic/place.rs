//! Instances of modules and resources.

use std::rc::Rc;

use super::term::{COUNT, EACH_VALUE, ENABLED, FOR_EACH, Keys, Term, TermId};
use super::{Evaluated, Evaluator, Marks, Scope, TooDeep};
use crate::addr::{Address, InstanceKey, ModuleInstance, ResourceAddr};
use crate::config::{Call, Merged, Repetition, Type};
use crate::eval::concrete;
use crate::model::Node;

/// With more instances than this, a block is compared through one that stands for all.
const MAX_INSTANCES: usize = 10_000;

/// One instance of a module.
#[derive(Clone)]
pub struct Place<'p> {
    pub node: Node<'p>,
    pub instance: Rc<ModuleInstance>,
}

impl<'p> Place<'p> {
    pub fn top(top: Node<'p>) -> Self {
        Self { node: top, instance: Rc::default() }
    }

    /// `None` if there is no such module, or it was not read.
    pub fn at(top: Node<'p>, instance: &ModuleInstance) -> Option<Self> {
        Some(Self { node: top.find(&instance.path())?, instance: Rc::new(instance.clone()) })
    }

    pub fn child(&self, call: &Call, node: Node<'p>, key: Option<InstanceKey>) -> Self {
        Self { node, instance: Rc::new(self.instance.child(&call.name, key)) }
    }

    /// The instance of `node`, which is this module or one above it.
    pub fn above<'n>(&self, node: Node<'n>) -> Place<'n> {
        let depth = node.lineage().count() - 1;
        Place { node, instance: Rc::new(ModuleInstance(self.instance.0.iter().take(depth).cloned().collect())) }
    }

    pub fn key(&self) -> Option<&InstanceKey> {
        self.instance.0.last()?.1.as_ref()
    }

    pub fn resource(&self, addr: &ResourceAddr, key: Option<InstanceKey>) -> Address {
        Address::of_resource((*self.instance).clone(), addr.clone(), key)
    }

    pub fn call(&self, name: &str, key: Option<InstanceKey>) -> Address {
        Address::of_module(self.instance.child(name, key))
    }
}

/// The instances of one block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instances {
    pub keys: Keys,
    /// The `count` or `for_each`, where the files do not fix the keys. The one key then stands for all of them.
    pub decided_by: Option<TermId>,
}

impl Evaluator<'_> {
    /// The instance of `node` that stands for all its instances.
    pub fn any_place<'p>(&mut self, node: Node<'p>) -> Place<'p> {
        let Some((parent, call)) = node.caller() else { return Place::top(node) };
        let parent = self.any_place(parent);
        self.any_child(&parent, call, node)
    }

    /// The instance that stands for all that `call` makes at `place`.
    pub fn any_child<'p>(&mut self, place: &Place<'p>, call: &Call, child: Node<'p>) -> Place<'p> {
        let key = self.any_key(place, &call.block);
        place.child(call, child, key)
    }

    fn any_key(&mut self, place: &Place<'_>, block: &Merged) -> Option<InstanceKey> {
        let kind = match Repetition::of(block) {
            Repetition::Once => return None,
            Repetition::Count if block.is_optional() => return Some(InstanceKey::Index(0)),
            Repetition::Count => Type::Number,
            Repetition::ForEach => Type::String,
        };
        let number = place.instance.0.iter().map(|(_, key)| self.terms.keys_in(key)).max().unwrap_or(0);
        let key = self.terms.intern(Term::Key(number));
        let key = self.terms.convert(&kind, key);
        Some(self.terms.as_key(key))
    }

    /// The instances of a resource or a call that is declared at `place`.
    pub fn instances(&mut self, place: &Place<'_>, block: &Merged) -> Result<Instances, TooDeep> {
        let repetition = Repetition::of(block);
        if repetition == Repetition::Once {
            return Ok(Instances { keys: Rc::new([None]), decided_by: None });
        }
        let collection = self.collection(place, block)?;
        if let Some(keys) = self.known_keys(repetition, collection) {
            return Ok(Instances { keys, decided_by: None });
        }
        // Any value that gives the same keys will do.
        let decided_by = match repetition {
            Repetition::Count => self.terms.convert(&Type::Number, collection),
            _ => self.terms.with_same_keys(collection),
        };
        Ok(Instances { keys: Rc::new([self.any_key(place, block)]), decided_by: Some(decided_by) })
    }

    /// OpenTofu's `enabled`, unless it surely holds.
    pub fn enabled(&mut self, place: &Place<'_>, block: &Merged) -> Result<Option<TermId>, TooDeep> {
        let Some(written) = block.enabled() else { return Ok(None) };
        let condition = self.value(place, written.expr)?;
        let condition = self.terms.convert(&Type::Bool, condition);
        Ok((self.terms[condition] != Term::Bool(true)).then_some(condition))
    }

    fn known_keys(&mut self, repetition: Repetition, collection: TermId) -> Option<Keys> {
        if let Some(known) = self.terms.memo.keys.get(&(repetition, collection)) {
            return known.clone();
        }
        let keys: Option<Keys> = self.keys(repetition, collection).map(|keys| keys.into_iter().map(Some).collect());
        self.terms.memo.keys.insert((repetition, collection), keys.clone());
        keys
    }

    fn keys(&mut self, repetition: Repetition, collection: TermId) -> Option<Vec<InstanceKey>> {
        if repetition == Repetition::Count {
            let count = self.terms.convert(&Type::Number, self.terms.short_circuited(collection));
            return Some(concrete::Instances::of_count(&self.terms.value(count)?)?.keys);
        }
        let entries = self.terms.entries(collection).filter(|entries| entries.len() <= MAX_INSTANCES)?;
        entries.into_iter().map(|(key, _)| Some(InstanceKey::string(self.terms.as_text(key)?))).collect()
    }

    /// The value of a block's `count` or `for_each`.
    fn collection(&mut self, place: &Place<'_>, block: &Merged) -> Evaluated {
        let Some(written) = block.repetition() else { return Ok(self.terms.null()) };
        let definition = super::Definition::Repetition(std::ptr::from_ref(written.expr) as usize);
        self.remembered(place, Marks::Kept, definition, |this| this.expr(&Scope::of(place, Marks::Kept), written.expr))
    }

    /// What the arguments of one instance of `block` see.
    pub(super) fn scope_of<'p, 'e>(
        &mut self,
        place: &Place<'p>,
        block: &Merged,
        key: Option<&InstanceKey>,
        marks: Marks,
    ) -> Result<Scope<'p, 'e>, TooDeep> {
        let mut scope = Scope::of(place, marks);
        let Some(key) = key else { return Ok(scope) };
        let key = self.terms.of_key(key);
        let mut element = key;
        if Repetition::of(block) == Repetition::ForEach {
            let collection = match (marks, block.repetition()) {
                (Marks::Ignored, Some(written)) => self.expr(&scope, written.expr)?,
                _ => self.collection(place, block)?,
            };
            element = self.element(&scope, collection, key)?;
        }
        scope.instance = Some((key, element));
        Ok(scope)
    }

    /// `each.value` for `key`.
    pub(super) fn element(&mut self, scope: &Scope<'_, '_>, collection: TermId, key: TermId) -> Evaluated {
        if matches!(self.terms.type_of(collection), Type::Set(_)) {
            return Ok(key);
        }
        let is_map = matches!(self.terms[collection], Term::Object(_) | Term::Convert(Type::Map(_), _));
        if is_map && self.terms.as_text(key).is_some() {
            return self.select(scope, collection, key);
        }
        let keys = self.terms.without_elements(collection, true);
        let plain = self.terms.apply(EACH_VALUE, vec![keys, key]);
        self.element_in(scope, collection, true, [key, plain])
    }

    /// The value of a whole block, given that of each instance: a tuple under `count`, an object under `for_each`.
    pub(super) fn gather(
        &mut self,
        place: &Place<'_>,
        block: &Merged,
        mut value_of: impl FnMut(&mut Self, Option<InstanceKey>) -> Evaluated,
    ) -> Evaluated {
        let instances = self.instances(place, block)?;
        let mut values = Vec::new();
        for key in instances.keys.iter() {
            values.push(value_of(self, key.clone())?);
        }
        Ok(match (instances.decided_by, Repetition::of(block)) {
            (Some(count), Repetition::Count) => self.terms.apply(COUNT, vec![count, values[0]]),
            (Some(collection), _) => self.terms.apply(FOR_EACH, vec![collection, values[0]]),
            (None, Repetition::Once) => match self.enabled(place, block)? {
                Some(condition) if self.terms[condition] == Term::Bool(false) => self.terms.null(),
                Some(condition) => self.terms.apply(ENABLED, vec![condition, values[0]]),
                None => values[0],
            },
            (None, Repetition::Count) => self.terms.tuple(values),
            (None, Repetition::ForEach) => {
                let names = instances.keys.iter().filter_map(|key| Some(key.as_ref()?.as_name()?.into()));
                self.terms.object(names.zip(values))
            }
        })
    }
}
