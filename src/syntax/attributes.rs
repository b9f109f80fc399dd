//! The arguments of a body. A call or a `locals` block can have thousands, so long lists are searched through an index.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::ast::Attribute;
use crate::source::Name;

/// Up to this many are found faster by comparing each name.
const SHORT: usize = 32;

/// In the order that they are written.
#[derive(Clone, Default)]
pub struct Attributes {
    list: Vec<Attribute>,
    /// Made by the first search of a long list. It is boxed because nearly every body does without it.
    positions: OnceLock<Box<Positions>>,
}

#[derive(Clone)]
struct Positions(FxHashMap<Name, usize>);

impl Attributes {
    /// Terraform 0.11 allows repeats, and the last wins.
    pub fn named(&self, name: &str) -> Option<&Attribute> {
        if self.list.len() <= SHORT {
            return self.list.iter().rfind(|attribute| attribute.name == name);
        }
        let positions = self.positions.get_or_init(|| {
            let names = self.list.iter().map(|attribute| attribute.name.clone());
            Box::new(Positions(names.zip(0..).collect()))
        });
        Some(&self.list[*positions.0.get(name)?])
    }
}

impl Deref for Attributes {
    type Target = Vec<Attribute>;

    fn deref(&self) -> &Vec<Attribute> {
        &self.list
    }
}

impl DerefMut for Attributes {
    fn deref_mut(&mut self) -> &mut Vec<Attribute> {
        self.positions.take();
        &mut self.list
    }
}

impl FromIterator<Attribute> for Attributes {
    fn from_iter<I: IntoIterator<Item = Attribute>>(attributes: I) -> Self {
        Self { list: Vec::from_iter(attributes), positions: OnceLock::new() }
    }
}

impl<'a> IntoIterator for &'a Attributes {
    type Item = &'a Attribute;
    type IntoIter = std::slice::Iter<'a, Attribute>;

    fn into_iter(self) -> Self::IntoIter {
        self.list.iter()
    }
}

impl PartialEq for Attributes {
    fn eq(&self, other: &Self) -> bool {
        self.list == other.list
    }
}

impl fmt::Debug for Attributes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.list.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use crate::syntax::parse_hcl;

    #[test]
    fn a_long_list_is_searched_as_a_short_one_also_after_a_change() {
        let text: String = (0..100).map(|number| format!("a{} = \"{number}\"\n", number % 50)).collect();
        let mut body = parse_hcl(&text).unwrap().body;
        assert_eq!(body.value("a7").unwrap().as_str(), Some("57"));
        assert!(body.value("a50").is_none());
        body.attributes.remove(57);
        assert_eq!(body.value("a7").unwrap().as_str(), Some("7"));
        assert_eq!(body.value("a8").unwrap().as_str(), Some("58"));
    }
}
