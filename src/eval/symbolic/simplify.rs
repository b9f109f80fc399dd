//! Operators, templates and selection. Each simplifies only in ways that keep the value and its type.

use super::facts::Fact;
use super::laws::Law;
use super::reader::Reader;
use super::term::{CHOOSE, JOIN, OR_DEFAULT, SELECT, Term, TermId, Terms};
use crate::config::Type;

/// Past this a nested template stays nested, or text that doubles at each step would fill the memory.
const MAX_FLAT: usize = 4096;

impl Terms {
    pub fn operate(&mut self, operator: &str, operands: Vec<TermId>) -> TermId {
        let simplified = self.fold(operator, &operands).or_else(|| match (operator, &operands[..]) {
            (CHOOSE, &[condition, then, otherwise]) => self.chosen(condition, then, otherwise),
            ("==" | "!=", &[value, null] | &[null, value]) if self.is_null(null) && self.is_constant(null) => {
                Some(self.null_test(operator, value))
            }
            _ => None,
        });
        simplified.unwrap_or_else(|| self.apply(operator, operands))
    }

    fn chosen(&mut self, condition: TermId, then: TermId, otherwise: TermId) -> Option<TermId> {
        let (chosen, other) = self.settled(condition, then, otherwise)?;
        if self.keeps_its_type(chosen, other) && self.lends_no_mark(other) {
            return Some(self.by(Law::SettledConditional, chosen));
        }
        let converted = self.convert(&self.collection_of_strings(other)?, chosen);
        Some(self.by(Law::ConversionByConditional, converted))
    }

    fn null_test(&mut self, operator: &str, value: TermId) -> TermId {
        let operands = vec![self.without_conversions(value), self.null()];
        let test = match self.nullness(value) {
            Fact::No if self.lends_no_mark(value) && !self.surely_fails(value) => {
                self.intern(Term::Bool(operator == "!="))
            }
            _ => self.apply(operator, operands),
        };
        self.by(Law::NullTest, test)
    }

    /// Those that keep a null and the marks. A set takes the marks of its elements, and an object can drop some.
    pub(super) fn without_conversions(&self, id: TermId) -> TermId {
        match &self[id] {
            Term::Convert(kind, inner) if kind.is_primitive() || self.lends_no_mark(*inner) => {
                self.without_conversions(*inner)
            }
            _ => id,
        }
    }

    /// The result that a literal condition picks, and the other.
    pub(super) fn settled(&self, condition: TermId, then: TermId, otherwise: TermId) -> Option<(TermId, TermId)> {
        match self[condition] {
            Term::Bool(true) => Some((then, otherwise)),
            Term::Bool(false) => Some((otherwise, then)),
            _ => None,
        }
    }

    /// `0` for `x && false ? 1 : 0`. It has lost the marks of `x`, which a `count` does not mind.
    pub(super) fn short_circuited(&self, count: TermId) -> TermId {
        let Some(&[condition, then, otherwise]) = self.operands(count, CHOOSE) else { return count };
        match self.truth(condition) {
            Some(holds) => self.short_circuited(if holds { then } else { otherwise }),
            None => count,
        }
    }

    /// The value of a condition but for its marks.
    fn truth(&self, condition: TermId) -> Option<bool> {
        if let Term::Bool(flag) = self[condition] {
            return Some(flag);
        }
        match self[condition].as_apply().filter(|_| self.size(condition) < Self::MAX_FOLDED)? {
            ("&&", &[left, right]) => match (self.truth(left), self.truth(right)) {
                (Some(false), _) | (_, Some(false)) => Some(false),
                (left, right) => left.and(right),
            },
            (test @ ("==" | "!="), &[value, null]) if self.is_null(null) && self.never_null(value) => {
                Some(test == "!=")
            }
            _ => None,
        }
    }

    /// Both results of a conditional are converted to one type: `true ? 1 : "a"` is `"1"`.
    fn keeps_its_type(&self, chosen: TermId, other: TermId) -> bool {
        let kind = self.type_of(chosen);
        let is_simple = matches!(kind, Type::Number | Type::Bool);
        let has_no_type = self[other] == Term::Null || self.is_failure(other);
        *kind == Type::String || has_no_type || (is_simple && kind == self.type_of(other))
    }

    /// The type of `tolist([""])` or `tomap({ key = "" })`, to which a conditional converts its other result.
    pub(super) fn collection_of_strings(&self, id: TermId) -> Option<Type> {
        let Term::Convert(kind, inner) = &self[id] else { return None };
        let [only] = self[*inner].children()[..] else { return None };
        self.as_text(only)?;
        match (kind, &self[*inner]) {
            (Type::List(_), Term::Tuple(_)) => Some(Type::List(Box::new(Type::String))),
            (Type::Map(_), Term::Object(_)) => Some(Type::Map(Box::new(Type::String))),
            _ => None,
        }
    }

    /// What a splat goes over, where it gives a tuple. An object is one element, and a null that is no list is none.
    pub(super) fn splatted(&self, id: TermId) -> Option<Vec<TermId>> {
        match &self[id] {
            _ if self.surely_fails(id) => None,
            Term::Tuple(items) => Some(items.clone()),
            Term::Object(_) => Some(vec![id]),
            Term::Null => Some(Vec::new()),
            Term::Convert(kind, inner) if kind.is_primitive() || matches!(kind, Type::Object(_) | Type::Map(_)) => {
                (self[*inner] == Term::Null).then(Vec::new)
            }
            _ => None,
        }
    }

    /// `value`, or `default` where that is null. Both have been converted to `kind`.
    pub fn or_default(&mut self, kind: &Type, value: TermId, default: TermId) -> TermId {
        match self.nullness(value) {
            Fact::Yes => return default,
            Fact::No => return value,
            Fact::Unknown => {}
        }
        // To compare a collection with null spreads the marks of its elements over the result.
        // And the engine drops the mark of a null that a default replaces, while a null test keeps it.
        let is_marked = matches!(self[value], Term::Sensitive(_)) && !self.ignores_marks;
        let is_whole = self.type_of(value).is_primitive() && !is_marked;
        // A plan knows the length of a tuple that it does not have yet, and not once a null test stands before it.
        let mut given = value;
        while let Term::Convert(_, inner) | Term::Sensitive(inner) = self[given] {
            given = inner;
        }
        let may_be_late_tuple = self.facts(given).reads_an_object && !self.type_of(given).is_exact();
        if (!is_whole && !self.lends_no_mark(value))
            || (may_be_late_tuple && !kind.is_primitive() && !self.ignores_marks)
        {
            return self.apply(OR_DEFAULT, vec![value, default]);
        }
        let is_set = self.null_test("!=", value);
        let own = self.type_of(value);
        let result = if kind.is_exact() || (own.is_exact() && own == self.type_of(default)) {
            let default = self.written_beside(value, default);
            self.apply(CHOOSE, vec![is_set, value, default])
        } else {
            let positions = vec![is_set, self.number(0), self.number(1)];
            let operands = vec![self.tuple(vec![value, default]), self.apply(CHOOSE, positions)];
            self.apply(SELECT, operands)
        };
        self.by(Law::DefaultForNull, result)
    }

    /// `[]` for an empty list, where a conditional will give it the type of `value`.
    fn written_beside(&self, value: TermId, default: TermId) -> TermId {
        let holds_primitives = self.type_of(value).element().is_some_and(Type::is_primitive);
        match self[default] {
            Term::Convert(_, members) if self.is_empty(members) => members,
            Term::Convert(_, members) if holds_primitives && self.is_uniform(members) => members,
            _ => default,
        }
    }

    /// The string that a template of these parts gives.
    pub fn join(&mut self, parts: Vec<TermId>) -> TermId {
        let mut flat = Vec::new();
        let mut is_sensitive = false;
        for part in parts {
            let mut part = self.as_read(part, &Reader::TEXT);
            if let Term::Sensitive(inner) = self[part] {
                is_sensitive = true;
                part = inner;
            }
            let pieces = match &self[part] {
                Term::Apply(name, pieces) if name == JOIN && pieces.len() < MAX_FLAT => {
                    self.by(Law::NestedTemplate, pieces.clone())
                }
                _ => vec![part],
            };
            for piece in pieces {
                self.append(&mut flat, piece);
            }
        }
        let joined = match flat[..] {
            [] => self.text(""),
            [only] if *self.type_of(only) == Type::String && self.never_null(only) => only,
            _ => self.apply(JOIN, flat),
        };
        if is_sensitive { self.sensitive(joined) } else { joined }
    }

    fn append(&mut self, flat: &mut Vec<TermId>, piece: TermId) {
        match (flat.last().and_then(|&last| self.as_text(last)), self.as_text(piece)) {
            (_, Some("")) => {}
            (Some(before), Some(text)) if before.len() + text.len() < 16 * MAX_FLAT => {
                let joined = self.text(&format!("{before}{text}"));
                flat.pop();
                flat.push(joined);
            }
            _ => flat.push(piece),
        }
    }

    /// An attribute or an element.
    pub fn select(&mut self, base: TermId, key: TermId) -> TermId {
        let [base, key] = self.under_new_name(base, key).unwrap_or([base, key]);
        if self.lacks(base, key) {
            let failure = self.failure();
            return self.by(Law::MissingMember, failure);
        }
        match self[base] {
            _ if self.surely_fails(base) => return self.apply(SELECT, vec![base, key]),
            Term::Sensitive(inner) => {
                let selected = self.select(inner, key);
                return self.sensitive(selected);
            }
            Term::Convert(Type::List(_) | Type::Map(_), inner) if self.is_uniform(inner) => {
                if let Some(member) = self.member(inner, key) {
                    return self.by(Law::WrittenMember, member);
                }
            }
            Term::Convert(ref kind, inner) => {
                let field = self.as_text(key).and_then(|name| kind.field(name));
                if let Some(kind) = field.filter(|field| field.default.is_none()).map(|field| field.kind.clone()) {
                    let selected = self.select(inner, key);
                    let converted = self.convert(&kind, selected);
                    return self.by(Law::SelectBeforeConverting, converted);
                }
            }
            _ => {}
        }
        if let Some(member) = self.member(base, key) {
            return self.by(Law::WrittenMember, member);
        }
        let picked = self.select_in_pick(base, key).or_else(|| self.select_in_members(base, key));
        match picked.or_else(|| self.select_in_splat(base, key)) {
            Some(picked) => self.by(Law::ComputedIndex, picked),
            None => self.apply(SELECT, vec![base, key]),
        }
    }

    /// What `key` selects from a tuple or an object that is written out.
    pub(super) fn member(&self, collection: TermId, key: TermId) -> Option<TermId> {
        match &self[collection] {
            Term::Tuple(items) => items.get(self.as_index(key)?).copied(),
            Term::Object(members) => {
                let name = self.as_text(key)?;
                let position = members.binary_search_by(|(other, _)| other.as_str().cmp(name)).ok()?;
                Some(members[position].1)
            }
            _ => None,
        }
    }

    /// Whether the members of a tuple or an object have one type already, so that making it a list or a map
    /// converts none of them.
    pub(super) fn is_uniform(&self, collection: TermId) -> bool {
        if !matches!(self[collection], Term::Tuple(_) | Term::Object(_)) {
            return false;
        }
        let compare = || self[collection].children().windows(2).all(|pair| self.have_one_type(pair[0], pair[1]));
        *self.memo.is_uniform.borrow_mut().entry(collection).or_insert_with(compare)
    }

    fn have_one_type(&self, a: TermId, b: TermId) -> bool {
        match (&self[a], &self[b]) {
            (Term::Object(ones), Term::Object(others)) => {
                let is_alike =
                    |(one, other): (&(_, TermId), &(_, TermId))| one.0 == other.0 && self.have_one_type(one.1, other.1);
                a == b || (ones.len() == others.len() && ones.iter().zip(others).all(is_alike))
            }
            _ => a == b || (self.type_of(a) == self.type_of(b) && self.type_of(a).is_exact()),
        }
    }

    /// Each key and element in the order that `for` takes them, where the collection's shape is known.
    pub fn entries(&mut self, collection: TermId) -> Option<Vec<(TermId, TermId)>> {
        let collection = self.list_or_nothing(collection).unwrap_or(collection);
        let shape = match self[collection] {
            _ if self.surely_fails(collection) => return None,
            Term::Convert(Type::Set(_), inner) => return self.set_entries(inner),
            Term::Convert(Type::List(_) | Type::Map(_), inner) => inner,
            _ => collection,
        };
        let keys: Vec<TermId> = match self[shape].clone() {
            Term::Tuple(items) => (0..items.len()).map(|index| self.number(index)).collect(),
            Term::Object(members) => members.iter().map(|(name, _)| self.text(name)).collect(),
            _ => return None,
        };
        Some(keys.into_iter().map(|key| (key, self.select(collection, key))).collect())
    }

    /// The result of `ON ? LIST : []`, where `ON` is settled. The conditional converts no element of a list.
    fn list_or_nothing(&self, id: TermId) -> Option<TermId> {
        let Term::Apply(name, operands) = &self[id] else { return None };
        let (CHOOSE, &[condition, list, nothing]) = (name.as_str(), &operands[..]) else { return None };
        if !matches!(self[list], Term::Convert(Type::List(_), _)) || self[nothing] != Term::Tuple(Vec::new()) {
            return None;
        }
        let (chosen, other) = self.settled(condition, list, nothing)?;
        self.lends_no_mark(other).then_some(chosen)
    }

    fn set_entries(&self, members: TermId) -> Option<Vec<(TermId, TermId)>> {
        let Term::Tuple(items) = &self[members] else { return None };
        items.iter().map(|&item| self.as_text(item).map(|_| (item, item))).collect()
    }
}
