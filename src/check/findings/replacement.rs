//! Whether the engine would replace an object that keeps its address: for an argument of its own, or in turn, because it
//! reads what a new or replaced object will only have once it exists.

use std::cell::{OnceCell, RefCell};

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::diff::{Basis, Diff, may_be_one};
use super::deferred_reads;
use super::spelling::{is_respelled, reads_a_one_sided_variable};
use crate::addr::{Address, Name};
use crate::catalogue::attributes::is_unique;
use crate::catalogue::settings::OVERRIDABLE;
use crate::catalogue::{self, Effect, KnownType, Nesting, Operand, ValueType};
use crate::eval::concrete::{Form, Members, Operator, Value};
use crate::eval::expansion::{Comparison, Object, Sameness};
use crate::syntax::ExprKind;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    #[default]
    No,
    /// The catalogue has no answer, for a type that holds nothing of value.
    NoAnswer,
    /// It has none for this version of the provider, and the other versions update the object in place.
    Unlikely,
    /// Only the way that a value is written differs.
    Spelling,
    Perhaps,
    Sure,
}

#[derive(Clone, Default)]
pub struct Replacement {
    pub certainty: Certainty,
    /// The arguments that are as certain as that, each by its path through nested blocks.
    pub arguments: Vec<Vec<Name>>,
    /// The new or replaced object that the first of them reads.
    pub cause: Option<Address>,
}

/// How surely a value is unknown until another object has been created, and which object that is.
type Awaited = (Certainty, Option<Address>);

pub struct Replacements<'a, 'p> {
    diff: &'a Diff<'a, 'p>,
    pub comparison: &'a Comparison<'a>,
    /// The objects of the working tree that may be an old one, although that is not sure.
    candidates: FxHashSet<&'a Address>,
    /// By the block of the working tree, the origin of its instance whose keys are not known.
    open: FxHashMap<Address, &'a Address>,
    known: RefCell<FxHashMap<Address, Replacement>>,
    awaited: RefCell<FxHashMap<u64, Awaited>>,
    changing: RefCell<FxHashMap<Address, bool>>,
    /// The objects of the working tree that are compared.
    by_outermost_block: OnceCell<FxHashMap<Address, Vec<Address>>>,
}

impl<'a, 'p> Replacements<'a, 'p> {
    pub fn new(diff: &'a Diff<'a, 'p>, comparison: &'a Comparison<'a>) -> Self {
        let candidates = diff.losses.iter().chain(&diff.migrated).flat_map(|it| it.successor.candidates()).collect();
        let open =
            diff.origins.keys().filter(|new| new.has_unknown_key()).map(|new| (new.without_keys(), new)).collect();
        let (known, awaited, changing, by_outermost_block) = Default::default();
        Self { diff, comparison, candidates, open, known, awaited, changing, by_outermost_block }
    }

    pub fn is_surely_kept(&self, new: &Object<'p>) -> bool {
        new.call.is_none() && self.of(&new.address).certainty == Certainty::No
    }

    /// Of the object at this address of the working tree, which has an origin.
    pub fn of(&self, address: &Address) -> Replacement {
        if let Some(known) = self.known.borrow().get(address) {
            return known.clone();
        }
        // An object that refers to itself finds this.
        self.known.borrow_mut().insert(address.clone(), Replacement::default());
        let replacement = self.versions_of(address).map(|(old, new)| self.compare(&old, &new)).unwrap_or_default();
        self.known.borrow_mut().insert(address.clone(), replacement.clone());
        replacement
    }

    fn versions_of(&self, address: &Address) -> Option<(Object<'p>, Object<'p>)> {
        let old = self.diff.old.find(self.diff.origins.get(address)?).declared()?;
        let new = self.diff.new.find(address).declared()?;
        (old.kind().is_some() && old.kind() == new.kind()).then_some((old, new))
    }

    fn compare(&self, old: &Object<'p>, new: &Object<'p>) -> Replacement {
        let Some(addr) = &new.address.resource else { return Replacement::default() };
        let [were, are] = self.arguments(old, new);
        let known = new.node().known_type(addr);
        let mut walk = Walk {
            replacements: self,
            known,
            in_any_version: known.provider().in_any_version().known_type(addr.mode, &addr.kind),
            siblings: &are,
            is_precious: self.diff.worth_of(old).is_precious(),
            deferred: deferred_reads::arguments(new, |block| self.has_a_change(block)),
            path: Vec::new(),
            found: Replacement::default(),
        };
        walk.members(&were, &are, Certainty::Sure);
        let mut found = walk.found;
        let (certainty, cause) = self.triggered(new);
        found.note(certainty, &["lifecycle".into(), "replace_triggered_by".into()], cause);
        found
    }

    /// Without what `ignore_changes` names, and with the provider's location where only one version sets its own.
    fn arguments(&self, old: &Object<'p>, new: &Object<'p>) -> [Members; 2] {
        let mut both = [(self.diff.old, old), (self.diff.new, new)].map(|(it, object)| (*it.arguments(object)).clone());
        for name in OVERRIDABLE {
            if both[0].contains_key(name) != both[1].contains_key(name) {
                for (members, (expansion, object)) in both.iter_mut().zip([(self.diff.old, old), (self.diff.new, new)])
                {
                    if let Some(inherited) = expansion.own_settings(object).and_then(|it| it.member(name).cloned()) {
                        members.entry(name.into()).or_insert(inherited);
                    }
                }
            }
        }
        let ignored = new.ignored_changes();
        let was_ignored = old.ignored_changes();
        if was_ignored != ignored {
            // The object need not have the value that the base ignored. A state shows the one that it has.
            let deployed =
                self.diff.kept.iter().filter(|kept| kept.deployed.is_in_a_state() && kept.new.address == new.address);
            for (name, text) in deployed.flat_map(|kept| kept.deployed.recorded()) {
                if both[0].contains_key(&name) && was_ignored.iter().any(|path| path.iter().all(|it| *it == name)) {
                    both[0].insert(name, Value::string(text));
                }
            }
        }
        both.map(|members| {
            let kept = ignored.iter().fold(Value::Object(members.into()), |value, path| without(&value, path));
            kept.as_members().cloned().unwrap_or_default()
        })
    }

    fn triggered(&self, new: &Object<'p>) -> Awaited {
        let Some(ExprKind::Tuple(triggers)) = new.lifecycle("replace_triggered_by").map(|it| &it.kind) else {
            return Awaited::default();
        };
        let mut worst = Awaited::default();
        for trigger in triggers {
            let (objects, attribute) = self.diff.new.referred_to(new, trigger);
            for address in objects {
                let certainty = match &attribute {
                    Some(name) => self.attribute_changes(&address, name),
                    // To create the object that it names replaces nothing.
                    None if !self.diff.origins.contains_key(&address) => Certainty::No,
                    None => self.is_updated(&address, None).max(self.is_replaced(&address)),
                };
                worst = worst.max((certainty, Some(address)));
            }
        }
        worst
    }

    /// Whether the engine would create or update an object of a resource or a call. `block` has no keys.
    fn has_a_change(&self, block: &Address) -> bool {
        if let Some(&known) = self.changing.borrow().get(block) {
            return known;
        }
        let objects = self.by_outermost_block.get_or_init(|| {
            let mut objects: FxHashMap<Address, Vec<Address>> = FxHashMap::default();
            for new in self.diff.kept.iter().map(|kept| &kept.new).chain(&self.diff.created) {
                objects.entry(new.address.outermost()).or_default().push(new.address.clone());
            }
            objects
        });
        let mut inside =
            objects.get(&block.outermost()).into_iter().flatten().filter(|it| block.contains(&it.without_keys()));
        let has_one = inside.any(|it| self.is_replaced(it).max(self.is_updated(it, None)) == Certainty::Sure);
        self.changing.borrow_mut().insert(block.clone(), has_one);
        has_one
    }

    fn attribute_changes(&self, address: &Address, name: &str) -> Certainty {
        if !self.diff.origins.contains_key(address) {
            return Certainty::No;
        }
        let own = self.is_updated(address, Some(name)).max(self.awaits(&self.diff.new.attribute(address, name)).0);
        if self.is_computed_afresh(address, name) {
            return own.max(self.is_updated(address, None).min(Certainty::Perhaps));
        }
        own
    }

    /// Whether the provider may give the attribute another value in any update, as it does a version's number.
    fn is_computed_afresh(&self, address: &Address, name: &str) -> bool {
        let (Some(addr), Some(new)) = (&address.resource, self.diff.new.find(address).declared()) else { return false };
        let is_argument =
            new.node().known_type(addr).agreed(&[name], |field| field.flags.optional || field.flags.required);
        let is_followed = is_unique(name) || catalogue::argument_behind(&addr.kind, name).is_some();
        !is_followed && is_argument != Some(true) && new.block.value(name).is_none()
    }

    /// Whether an argument changes, or any.
    fn is_updated(&self, address: &Address, only: Option<&str>) -> Certainty {
        let Some((old, new)) = self.versions_of(address) else { return Certainty::No };
        let [were, are] = self.arguments(&old, &new);
        let known = address.resource.as_ref().map(|addr| new.node().known_type(addr));
        let names = were.keys().chain(are.keys()).filter(|name| only.is_none_or(|only| only == *name));
        let of = |name: &Name| {
            let [was, is] = [&were, &are].map(|it| it.get(name).unwrap_or(&Value::NULL));
            let own = self.certainty(self.comparison.values(was, is), was, is).max(self.awaits(is).0);
            let keeps_types = known.is_some_and(|it| it.value_type(&[name]) == Some(ValueType::Dynamic));
            if keeps_types && has_another_type(was, is) { own.max(Certainty::Perhaps) } else { own }
        };
        names.map(of).max().unwrap_or_default()
    }

    /// How surely the object will be a new one.
    fn is_replaced(&self, address: &Address) -> Certainty {
        let open = self.open.get(&address.without_keys()).filter(|open| may_be_one(open, address));
        if let Some(known) = self.diff.origins.contains_key(address).then_some(address).or(open.copied()) {
            let certainty = self.of(known).certainty;
            return if certainty >= Certainty::Perhaps { certainty } else { Certainty::No };
        }
        let may_be_old = self.candidates.contains(address)
            || address.has_unknown_key() && !self.diff.created.iter().any(|new| new.address == *address)
            || self.diff.is_imported(address)
            || self.diff.is_in_unread_call(address)
            || !self.diff.old.find(address).is_absent();
        match self.diff.new.find(address).declared() {
            Some(new) if !may_be_old && new.call.is_none() && new.conditions().is_empty() => Certainty::Sure,
            Some(_) if !may_be_old => Certainty::Perhaps,
            _ => Certainty::No,
        }
    }

    fn awaits(&self, value: &Value) -> Awaited {
        let Value::Symbol(symbol) = value else {
            return value.children().map(|child| self.awaits(child)).max().unwrap_or_default();
        };
        if !symbol.reads_objects {
            return Awaited::default();
        }
        if let Some(known) = self.awaited.borrow().get(&symbol.digest) {
            return known.clone();
        }
        let of_parts = || value.parts().map(|part| self.awaits(part)).max().unwrap_or_default();
        let awaited = match &symbol.form {
            Form::Object(address) => (self.is_replaced(address), Some(address.clone())),
            Form::Operation(Operator::Select, operands) => match (operands[0].as_object(), operands[1].as_str()) {
                (Some(address), Some(attribute)) => {
                    let source =
                        address.resource.as_ref().and_then(|it| catalogue::argument_behind(&it.kind, attribute));
                    let is_updated = source.map_or(Certainty::No, |name| self.is_updated(address, Some(name)));
                    (self.is_replaced(address).max(is_updated), Some(address.clone()))
                }
                (None, None) => doubted(of_parts()),
                _ => of_parts(),
            },
            Form::Operation(Operator::Conditional | Operator::Filtered, _) => doubted(of_parts()),
            Form::Operation(Operator::Call(name), _) if matches!(name.as_str(), "try" | "coalesce" | "lookup") => {
                doubted(of_parts())
            }
            _ => of_parts(),
        };
        self.awaited.borrow_mut().insert(symbol.digest, awaited.clone());
        awaited
    }

    fn certainty(&self, sameness: Sameness, old: &Value, new: &Value) -> Certainty {
        // Nobody sets a variable yet that the change adds, so its default holds after all.
        let rests_on_a_new_variable = || {
            self.diff.basis == Basis::NoDefaults
                && [old, new].iter().any(|it| reads_a_one_sided_variable(self.diff, it))
        };
        match sameness {
            Sameness::Same => Certainty::No,
            Sameness::Differs if rests_on_a_new_variable() => Certainty::Perhaps,
            Sameness::Differs => Certainty::Sure,
            Sameness::Unknown if is_respelled(self.diff, old, new) => Certainty::Spelling,
            Sameness::Unknown => Certainty::Perhaps,
        }
    }
}

/// `1` and `"1"`, or a tuple and a list, are two values to an argument that takes any type.
fn has_another_type(old: &Value, new: &Value) -> bool {
    old.is_known() && new.is_known() && !old.is_null() && !new.is_null() && old.kind() != new.kind()
}

fn doubted((certainty, cause): Awaited) -> Awaited {
    (certainty.min(Certainty::Perhaps), cause)
}

/// `value` without what is at `path`. A block can be named with its index or without.
fn without(value: &Value, path: &[Name]) -> Value {
    let Some((step, rest)) = path.split_first() else { return Value::NULL };
    match (value.as_members(), value.as_sequence(), step.parse::<usize>()) {
        (Some(members), ..) => {
            let member =
                |(name, it): (&Name, &Value)| (name.clone(), if name == step { without(it, rest) } else { it.clone() });
            Value::object(members.iter().map(member))
        }
        (_, Some(elements), Ok(index)) => Value::tuple(
            elements.iter().enumerate().map(|(at, it)| if at == index { without(it, rest) } else { it.clone() }),
        ),
        (_, Some(elements), Err(_)) => Value::tuple(elements.iter().map(|element| without(element, path))),
        _ => value.clone(),
    }
}

impl Replacement {
    fn note(&mut self, certainty: Certainty, path: &[Name], cause: Option<Address>) {
        if certainty > self.certainty {
            *self = Self { certainty, arguments: Vec::new(), cause };
        }
        if certainty == self.certainty && certainty != Certainty::No && !self.arguments.iter().any(|it| it == path) {
            self.arguments.push(path.to_vec());
        }
    }
}

/// Goes through the arguments of both versions of one object.
struct Walk<'a, 'p> {
    replacements: &'a Replacements<'a, 'p>,
    known: KnownType,
    in_any_version: KnownType,
    siblings: &'a Members,
    is_precious: bool,
    /// See [`deferred_reads::arguments`].
    deferred: FxHashMap<Name, Address>,
    path: Vec<Name>,
    found: Replacement,
}

impl Walk<'_, '_> {
    /// Nothing that is found is more certain than `limit`.
    fn members(&mut self, were: &Members, are: &Members, limit: Certainty) {
        for name in were.keys().chain(are.keys().filter(|name| !were.contains_key(*name))) {
            self.path.push(name.clone());
            self.argument(were.get(name).unwrap_or(&Value::NULL), are.get(name).unwrap_or(&Value::NULL), limit);
            self.path.pop();
        }
    }

    fn argument(&mut self, old: &Value, new: &Value, limit: Certainty) {
        let replacements = self.replacements;
        let mut sameness = replacements.comparison.values(old, new);
        let path: Vec<&str> = self.path.iter().map(Name::as_str).collect();
        if sameness == Sameness::Same
            && has_another_type(old, new)
            && self.known.value_type(&path) == Some(ValueType::Dynamic)
        {
            return self.change(&Operand::Other, &Operand::Other, limit.min(Certainty::Perhaps), None);
        }
        let (awaited, cause) = replacements.awaits(new).max(self.deferred(new));
        if sameness == Sameness::Same && awaited == Certainty::No {
            return;
        }
        if let Some(nesting) = self.known.agreed(&path, |field| field.nested().map(|it| it.nesting)).flatten()
            && let (Some(were), Some(are)) = (Blocks::of(old), Blocks::of(new))
            && nesting != Nesting::Map
        {
            return self.blocks(&were, &are, nesting, limit);
        }
        if matches!(self.known.value_type(&path), Some(ValueType::Set(_))) && !old.is_null() && !new.is_null() {
            sameness = replacements.comparison.sets(old, new);
        }
        let own = replacements.certainty(sameness, old, new);
        let cause = cause.filter(|_| awaited >= own && awaited != Certainty::No);
        // What the cloud chose cannot be the value of an object that does not exist yet.
        let is_computed = || self.known.agreed(&path, |field| field.flags.computed) == Some(true);
        let was =
            if old.is_null() && awaited == Certainty::Sure && is_computed() { Operand::Other } else { operand(old) };
        self.change(&was, &operand(new), own.max(awaited).min(limit), cause);
    }

    /// For the value of the present argument, if the engine puts off reading a data source that it is made of.
    fn deferred(&self, value: &Value) -> Awaited {
        let cause = self.deferred.get(&self.path[0]).filter(|_| !value.is_known());
        cause.map_or(Awaited::default(), |cause| (Certainty::Perhaps, Some(cause.clone())))
    }

    fn blocks(&mut self, were: &Blocks, are: &Blocks, nesting: Nesting, mut limit: Certainty) {
        let replacements = self.replacements;
        let (old, new) = (Value::tuple(were.deciding.clone()), Value::tuple(are.deciding.clone()));
        let numbers = [were, are].map(|it| Operand::Elements(it.bodies.len()));
        let sameness = replacements.comparison.values(&old, &new);
        if sameness != Sameness::Same {
            limit = limit.min(Certainty::Perhaps);
            let [some, none] = [Operand::Elements(1), Operand::Unset];
            let certainty = replacements.certainty(sameness, &old, &new).min(limit);
            self.change(&none, &some, certainty, None);
            self.change(&some, &none, certainty, None);
        } else if numbers[0] != numbers[1] {
            self.change(&numbers[0], &numbers[1], limit, None);
        }
        let (mut olds, mut news): (Vec<&Value>, Vec<&Value>) =
            (were.bodies.iter().collect(), are.bodies.iter().collect());
        if nesting == Nesting::Set {
            (olds, news) = replacements.comparison.unmatched(&were.bodies, &are.bodies);
            for same in are.bodies.iter().filter(|it| !news.contains(it)).collect::<Vec<_>>() {
                self.members(&members_of(Some(same)), &members_of(Some(same)), limit.min(replacements.awaits(same).0));
            }
        }
        for position in 0..olds.len().max(news.len()) {
            self.members(&members_of(olds.get(position).copied()), &members_of(news.get(position).copied()), limit);
        }
    }

    fn change(&mut self, old: &Operand, new: &Operand, certainty: Certainty, cause: Option<Address>) {
        let path: Vec<&str> = self.path.iter().map(Name::as_str).collect();
        let sibling = |name: &str| self.siblings.get(name).map_or(Operand::Unset, operand);
        let limit = match self.known.effect(&path, old, new, &sibling) {
            Some(Effect::Replace) => Certainty::Sure,
            Some(Effect::PerhapsReplace) => Certainty::Perhaps,
            Some(Effect::NoChange | Effect::Update) => Certainty::No,
            None if self.is_precious => match self.in_any_version.effect(&path, old, new, &sibling) {
                Some(effect) if effect.keeps_object() => Certainty::Unlikely,
                _ => Certainty::Perhaps,
            },
            None => Certainty::NoAnswer,
        };
        self.found.note(certainty.min(limit), &self.path, cause);
    }
}

fn members_of(body: Option<&Value>) -> Members {
    body.and_then(Value::as_members).cloned().unwrap_or_default()
}

/// The nested blocks of one type.
#[derive(Default)]
struct Blocks {
    /// Each that there may be.
    bodies: Vec<Value>,
    /// What is not known, and decides which of them there are.
    deciding: Vec<Value>,
}

impl Blocks {
    fn of(value: &Value) -> Option<Self> {
        let mut blocks = Self::default();
        blocks.add(value).map(|()| blocks)
    }

    fn add(&mut self, value: &Value) -> Option<()> {
        match (value.as_operation(), value.as_sequence()) {
            (Some((Operator::Conditional, [condition, then, otherwise])), _) => {
                self.deciding.push(condition.clone());
                self.add(then)?;
                self.add(otherwise)
            }
            (Some((Operator::For, [collection, .., any])), _) => {
                self.deciding.push(collection.clone());
                self.add(any)
            }
            (Some((Operator::Call(name), lists)), _) if name == "concat" => {
                lists.iter().try_for_each(|it| self.add(it))
            }
            (_, Some(bodies)) => bodies.iter().try_for_each(|body| self.add(body)),
            _ if value.is_null() => Some(()),
            _ => value.as_members().map(|_| self.bodies.push(value.clone())),
        }
    }
}

fn operand(value: &Value) -> Operand {
    match value.text() {
        Ok(text) => Operand::Text(text.into()),
        Err(_) if value.is_null() => Operand::Unset,
        Err(_) if value.is_unknown() => Operand::Other,
        Err(_) => Operand::Elements(value.children().count()),
    }
}
