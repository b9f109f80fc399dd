//! How the elements of a list give the keys of a `for_each`, and the expressions that follow from that.

use crate::addr::Name;
use crate::eval::concrete::Value;
use crate::rewrite::expression::{Expression, Key, Loop, Slot};
use crate::syntax::{self, Expr};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Keying {
    /// The elements are strings, and are the keys.
    Elements,
    /// Each key is its element as a string. The element keeps its type.
    Texts,
    /// The elements are objects, and this attribute is the key.
    Attribute(Name),
    /// The user has named the keys, in order.
    Named(Vec<Name>),
}

impl Keying {
    /// The part of `element` that is its key. `None` where the elements do not give the keys.
    pub fn key_in<'v>(&self, element: &'v Value) -> Option<&'v Value> {
        match self {
            Self::Elements | Self::Texts => Some(element),
            Self::Attribute(name) => element.member(name),
            Self::Named(_) => None,
        }
    }

    pub fn key_of(&self, element: Expression) -> Expression {
        match self {
            Self::Elements | Self::Named(_) => element,
            Self::Texts => Expression::call("tostring", vec![element]),
            Self::Attribute(name) => element.followed_by(&[Key::named(name)]),
        }
    }
}

/// `list[position]`, which stays so even where the list is written out.
pub fn at(list: Expression, position: Expression) -> Expression {
    list.followed_by(&[Key::index(position)])
}

/// The two ways to write the instance's element of `list`.
pub fn own_elements(list: &Expr) -> [Expression; 2] {
    let list = Expression::of_tree(list).fitted(Slot::Base);
    let index = Expression::reference("count", "index");
    [at(list.clone(), index.clone()), Expression::call("element", vec![list, index])]
}

/// What takes the place of `count = length(LIST)`, or of `count = GUARD ? length(LIST) : 0`.
pub struct Repeat {
    /// In parentheses if steps could not follow it otherwise.
    pub list: Expression,
    pub guard: Option<Guard>,
    pub keying: Keying,
    /// What a `for` calls one element.
    pub item: String,
}

pub struct Guard {
    /// Holds while the block is on.
    pub condition: Expression,
    /// The list may be null or an error while the block is off, as in `var.names != null ? length(var.names) : 0`.
    pub protects_list: bool,
    /// A conditional converts the elements to one type, which changes nothing where they have one already.
    pub has_one_type: bool,
}

impl Guard {
    /// `GUARD ? LIST : []`
    fn or_nothing(&self, list: Expression) -> Expression {
        Expression::conditional(self.condition.clone(), list, Expression::tuple(Vec::new()))
    }

    /// `range(GUARD ? length(LIST) : 0)`
    fn indexes(&self, list: Expression) -> Expression {
        let length = Expression::call("length", vec![list]);
        Expression::call("range", vec![Expression::conditional(self.condition.clone(), length, Expression::number(0))])
    }
}

impl Repeat {
    /// The value of the `for_each`.
    pub fn collection(&self) -> Expression {
        let list = self.list.clone();
        let by_name = || Expression::call("zipmap", vec![self.ordered(), self.list.clone()]);
        match (&self.keying, &self.guard) {
            (Keying::Elements, None) => Expression::call("toset", vec![list]),
            (Keying::Elements, Some(guard)) => Expression::call("toset", vec![guard.or_nothing(list)]),
            (Keying::Named(_), None) => by_name(),
            (Keying::Named(_), Some(guard)) if guard.protects_list => {
                let each = Loop::over(guard.indexes(list.clone()), "i");
                each.into_object(at(self.ordered(), Expression::name("i")), at(list, Expression::name("i")))
            }
            (Keying::Named(_), Some(guard)) => {
                let condition = Some(guard.condition.clone());
                let each = Loop { key_name: Some("key".into()), condition, ..Loop::over(by_name(), "value") };
                each.into_object(Expression::name("key"), Expression::name("value"))
            }
            (keying, _) => {
                let (each, element) = self.in_old_order(&[]);
                each.into_object(keying.key_of(element.clone()), element)
            }
        }
    }

    /// A `for` over [`Self::ordered`] that yields nothing while the block is off, and its element. The name that it
    /// binds hides none of `used`.
    pub fn in_old_order(&self, used: &[&str]) -> (Loop, Expression) {
        let list = self.ordered();
        let item = unused(&self.item, used);
        let each = match &self.guard {
            None => Loop::over(list, &item),
            Some(guard) if !guard.protects_list || matches!(self.keying, Keying::Named(_)) => {
                Loop { condition: Some(guard.condition.clone()), ..Loop::over(list, &item) }
            }
            Some(guard) if guard.has_one_type => Loop::over(guard.or_nothing(list).in_parentheses(), &item),
            Some(guard) => {
                let index = unused("i", used);
                return (Loop::over(guard.indexes(list.clone()), &index), at(list, Expression::name(&index)));
            }
        };
        (each, Expression::name(&item))
    }

    /// The list that gives the keys in their old order.
    pub fn ordered(&self) -> Expression {
        match &self.keying {
            Keying::Named(keys) => Expression::strings(keys),
            _ => self.list.clone(),
        }
    }

    /// What `count.index` was.
    pub fn index(&self) -> Expression {
        let list = self.ordered();
        let keys = match &self.keying {
            Keying::Elements | Keying::Named(_) => list,
            Keying::Texts => Loop::over(list, &self.item).into_tuple(self.keying.key_of(Expression::name(&self.item))),
            Keying::Attribute(name) => list.followed_by(&[Key::splat(), Key::named(name)]),
        };
        let own = Expression::reference("each", if self.keying == Keying::Elements { "value" } else { "key" });
        Expression::call("index", vec![keys, own])
    }
}

fn unused(wish: &str, used: &[&str]) -> String {
    let mut name = wish.to_owned();
    while used.contains(&name.as_str()) {
        name.push('_');
    }
    name
}

/// `tier` for `tiers`. A name that could hide something, or that is no plural, gives `item`.
pub fn item_of(list_name: &str) -> String {
    const RESERVED: [&str; 12] =
        ["var", "local", "module", "data", "each", "count", "path", "self", "terraform", "for", "in", "if"];
    let word = list_name.rsplit(['_', '-']).next().unwrap_or_default();
    let singular = match word.strip_suffix("ies") {
        Some(stem) => format!("{stem}y"),
        None if word.ends_with("sses") => word[..word.len() - 2].to_owned(),
        None => word.strip_suffix('s').filter(|stem| !stem.ends_with('s')).unwrap_or_default().to_owned(),
    };
    if syntax::is_identifier(&singular) && !RESERVED.contains(&singular.as_str()) { singular } else { "item".into() }
}
