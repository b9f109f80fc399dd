//! Conversions, in one form for all the ways to write them.

use super::laws::Law;
use super::term::{Term, TermId, Terms};
use crate::config::Type;

impl Terms {
    /// The value that a variable of type `kind` holds when it is given `value`.
    pub fn convert(&mut self, kind: &Type, value: TermId) -> TermId {
        if *kind == Type::Any || self.is_failure(value) {
            return value;
        }
        // A null that has lost its type on its way through a state gets one again.
        if let Some(&[stored]) = self.operands(value, super::term::UNTYPED_IF_NULL).filter(|_| kind.is_primitive()) {
            return self.convert(kind, stored);
        }
        // `tolist` of a `set(string)` is a conversion to `list(string)`.
        let own_element = self.type_of(value).element().filter(|element| element.is_exact());
        if let (Some(Type::Any), Some(element)) = (kind.element(), own_element) {
            return self.convert(&kind.of_element(element.clone()), value);
        }
        if self.type_of(value) == kind {
            return self.by(Law::ConversionToOwnType, value);
        }
        if let Some(folded) = self.fold_conversion(kind, value) {
            return folded;
        }
        if let Term::Sensitive(inner) = self[value] {
            let converted = self.convert(kind, inner);
            return self.sensitive(converted);
        }
        if let Some(converted) = self.converted_again(kind, value) {
            return self.by(Law::RepeatedConversion, converted);
        }
        match self.converted_by_member(kind, value) {
            Some(converted) => self.by(Law::ConversionByMember, converted),
            None => self.intern(Term::Convert(kind.clone(), value)),
        }
    }

    fn converted_again(&mut self, kind: &Type, value: TermId) -> Option<TermId> {
        let Term::Convert(first, inner) = self[value].clone() else { return None };
        let is_same_collection = first.element().is_some() && first.keyword() == kind.keyword();
        let is_list_for_set = matches!((&first, kind), (Type::List(_), Type::Set(_)));
        if is_same_collection && kind.element() == Some(&Type::Any) {
            return Some(value);
        }
        let keeps_elements = first.element() == Some(&Type::Any) && self.is_uniform(inner);
        let has_same_elements = first.element() == kind.element() && first.is_exact();
        // A set of numbers has fewer elements once `"01"` and `"1"` are one, and another order.
        let goes_first = is_list_for_set || (is_same_collection && !matches!(first, Type::Set(_)));
        (goes_first && (keeps_elements || has_same_elements)).then(|| self.convert(kind, inner))
    }

    fn converted_by_member(&mut self, kind: &Type, value: TermId) -> Option<TermId> {
        let members = match (kind, self[value].clone()) {
            _ if self.is_empty(value) => return None,
            (Type::List(element) | Type::Set(element), Term::Tuple(items)) => {
                let items = items.into_iter().map(|item| self.convert(element, item)).collect();
                self.tuple(items)
            }
            (Type::Map(element), Term::Object(mut members)) => {
                for (_, member) in &mut members {
                    *member = self.convert(element, *member);
                }
                self.object(members)
            }
            _ => return None,
        };
        Some(self.intern(Term::Convert(kind.of_element(Type::Any), members)))
    }
}
