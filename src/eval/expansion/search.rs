//! `index` and `contains` of a list that is the same for each instance of a block, or in each round of a loop.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::expr::Scope;
use super::operators::failure;
use crate::eval::concrete::Value;
use crate::syntax::Expr;

/// Such a list, which is worked out once.
pub(super) struct SearchedList {
    pub value: Value,
    /// The first position of each element, if all are strings or all are numbers.
    positions: Option<FxHashMap<Value, usize>>,
}

impl SearchedList {
    fn new(value: Value) -> Self {
        let elements = value.as_sequence().unwrap_or_default();
        let is_plain = elements.iter().all(|it| matches!(it, Value::String(_)))
            || elements.iter().all(|it| matches!(it, Value::Number(_)));
        let positions = elements.iter().cloned().enumerate().rev().map(|(position, element)| (element, position));
        Self { positions: (is_plain && !elements.is_empty()).then(|| positions.collect()), value }
    }

    /// `None` where the function itself has to be asked.
    pub fn search(&self, function: &str, wanted: &Value) -> Option<Value> {
        let position = self.positions.as_ref()?.get(wanted);
        match (function, &self.value, wanted) {
            ("contains", _, Value::String(_) | Value::Number(_)) => Some(Value::Bool(position.is_some())),
            ("index", Value::Tuple(_) | Value::List(..), Value::String(_) | Value::Number(_)) => {
                Some(position.map_or_else(failure, |position| Value::count(*position)))
            }
            _ => None,
        }
    }
}

impl Scope<'_, '_> {
    /// `None` if `list` reads `each`, `count` or a name that a loop binds.
    pub(super) fn searched_list(&mut self, list: &Expr) -> Option<Rc<SearchedList>> {
        // A template's expressions are dropped after use, so their addresses do not tell them apart.
        if self.is_in_a_template_file {
            return None;
        }
        let id = std::ptr::from_ref(list);
        if let Some(known) = self.module.searched.borrow().get(&id) {
            return known.clone();
        }
        let varies = |root: &str| matches!(root, "each" | "count") || self.bound.iter().any(|(name, _)| name == root);
        let is_constant = !list.references().iter().any(|reference| varies(reference.root));
        let searched = is_constant.then(|| Rc::new(SearchedList::new(self.value(list))));
        self.module.searched.borrow_mut().insert(id, searched.clone());
        searched
    }
}
