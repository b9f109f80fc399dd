//! Operators, templates, selection and conversion. Each simplifies only in ways that keep the value and its type.

use super::loosen::Reader;
use super::term::{CHOOSE, JOIN, SELECT, Term, TermId, Terms};
use crate::config::Type;

/// Past this a nested template stays nested, or text that doubles at each step would fill the memory.
const MAX_FLAT: usize = 4096;

impl Terms {
    pub fn operate(&mut self, operator: &str, operands: Vec<TermId>) -> TermId {
        if let Some(folded) = self.fold(operator, &operands) {
            return folded;
        }
        match (operator, &operands[..]) {
            (CHOOSE, &[condition, then, otherwise]) => {
                if let Some((chosen, other)) = self.settled(condition, then, otherwise)
                    && self.keeps_its_type(chosen, other)
                {
                    return chosen;
                }
                if let Some((chosen, other)) = self.settled(condition, then, otherwise)
                    && let Some(kind) = self.collection_of_strings(other)
                {
                    return self.convert(&kind, chosen);
                }
            }
            ("==" | "!=", &[a, b]) if self.is_only_null(a, b) || self.is_only_null(b, a) => {
                return self.intern(Term::Bool(operator == "!="));
            }
            _ => {}
        }
        self.apply(operator, operands)
    }

    fn is_only_null(&self, one: TermId, other: TermId) -> bool {
        self.is_null(one) && self.never_null(other)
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
        match &self[count] {
            Term::Apply(name, operands) if name == CHOOSE && self.is_surely_false(operands[0]) => operands[2],
            _ => count,
        }
    }

    fn is_surely_false(&self, condition: TermId) -> bool {
        match &self[condition] {
            Term::Apply(name, operands) if name == "&&" && self.size(condition) < Self::MAX_FOLDED => {
                operands.iter().any(|&operand| self.is_surely_false(operand))
            }
            term => *term == Term::Bool(false),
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
    fn collection_of_strings(&self, id: TermId) -> Option<Type> {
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
            Term::Tuple(items) => Some(items.clone()),
            Term::Object(_) => Some(vec![id]),
            Term::Null => Some(Vec::new()),
            Term::Convert(kind, inner) if kind.is_primitive() || matches!(kind, Type::Object(_) | Type::Map(_)) => {
                (self[*inner] == Term::Null).then(Vec::new)
            }
            _ => None,
        }
    }

    /// `value`, or `fallback` where that is null.
    pub fn or_else(&mut self, value: TermId, fallback: TermId) -> TermId {
        if self.is_null(value) {
            return fallback;
        }
        if self.never_null(value) {
            return value;
        }
        let null = self.null();
        let is_set = self.apply("!=", vec![value, null]);
        self.apply(CHOOSE, vec![is_set, value, fallback])
    }

    /// The string that a template of these parts gives.
    pub fn join(&mut self, parts: Vec<TermId>) -> TermId {
        let mut flat = Vec::new();
        let mut is_sensitive = false;
        for part in parts {
            let mut part = self.loosen(part, Reader::Text);
            if let Term::Sensitive(inner) = self[part] {
                is_sensitive = true;
                part = inner;
            }
            let pieces = match &self[part] {
                Term::Apply(name, pieces) if name == JOIN && pieces.len() < MAX_FLAT => pieces.clone(),
                _ => vec![part],
            };
            for piece in pieces {
                self.append(&mut flat, piece);
            }
        }
        let joined = match flat[..] {
            [] => self.text(""),
            [only] if *self.type_of(only) == Type::String => only,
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
        if self.lacks(base, key) {
            return self.failure();
        }
        match self[base] {
            Term::Sensitive(inner) => {
                let selected = self.select(inner, key);
                return self.sensitive(selected);
            }
            Term::Convert(Type::List(_) | Type::Map(_), inner) if self.is_uniform(inner) => {
                if let Some(member) = self.member(inner, key) {
                    return member;
                }
            }
            Term::Convert(ref kind, inner) => {
                let field = self.as_text(key).and_then(|name| kind.field(name));
                if let Some(kind) = field.filter(|field| field.default.is_none()).map(|field| field.kind.clone()) {
                    let selected = self.select(inner, key);
                    return self.convert(&kind, selected);
                }
            }
            _ => {}
        }
        let known = self.member(base, key).or_else(|| self.select_in_pick(base, key));
        known.or_else(|| self.select_in_members(base, key)).unwrap_or_else(|| self.apply(SELECT, vec![base, key]))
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
    fn is_uniform(&self, collection: TermId) -> bool {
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
        self.settled(condition, list, nothing).map(|(chosen, _)| chosen)
    }

    fn set_entries(&self, members: TermId) -> Option<Vec<(TermId, TermId)>> {
        let Term::Tuple(items) = &self[members] else { return None };
        items.iter().map(|&item| self.as_text(item).map(|_| (item, item))).collect()
    }

    /// The value that a variable of type `kind` holds when it is given `value`.
    pub fn convert(&mut self, kind: &Type, value: TermId) -> TermId {
        if *kind == Type::Any || self.type_of(value) == kind || self.is_failure(value) {
            return value;
        }
        if let Some(folded) = self.fold_conversion(kind, value) {
            return folded;
        }
        let collection = any_collection(kind);
        match (kind, self[value].clone()) {
            (_, Term::Sensitive(inner)) => {
                let converted = self.convert(kind, inner);
                self.sensitive(converted)
            }
            (_, Term::Convert(_, inner)) if self.is_null(inner) => self.convert(kind, inner),
            (Type::Set(_), Term::Convert(Type::List(element), inner))
                if collection.as_ref() == Some(kind) && *element == Type::String =>
            {
                self.convert(&Type::Set(element), inner)
            }
            (_, Term::Convert(first, inner)) if Some(&first) == collection.as_ref() => self.convert(kind, inner),
            (_, Term::Convert(first, _))
                if collection.as_ref() == Some(kind) && any_collection(&first) == collection =>
            {
                value
            }
            (Type::List(element) | Type::Set(element), Term::Tuple(items)) if !items.is_empty() => {
                let items = items.into_iter().map(|item| self.convert(element, item)).collect();
                let items = self.tuple(items);
                self.intern(Term::Convert(collection.unwrap_or(Type::Any), items))
            }
            (Type::Map(element), Term::Object(members)) if !members.is_empty() && !element.is_exact_object() => {
                let members: Vec<_> =
                    members.into_iter().map(|(name, member)| (name, self.convert(element, member))).collect();
                let members = self.object(members);
                self.intern(Term::Convert(collection.unwrap_or(Type::Any), members))
            }
            _ => self.intern(Term::Convert(kind.clone(), value)),
        }
    }
}

/// `list(any)` for a list, and so on.
pub(super) fn any_collection(kind: &Type) -> Option<Type> {
    let any = Box::new(Type::Any);
    match kind {
        Type::List(_) => Some(Type::List(any)),
        Type::Set(_) => Some(Type::Set(any)),
        Type::Map(_) => Some(Type::Map(any)),
        _ => None,
    }
}
