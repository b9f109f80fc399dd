//! How the elements of a list give the keys of a `for_each`, and the expressions that follow from that.

use crate::addr::Name;
use crate::eval::concrete::Value;
use crate::syntax;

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

    /// The key of the element that `element` spells.
    pub fn key_of(&self, element: &str) -> String {
        match self {
            Self::Elements | Self::Named(_) => element.to_owned(),
            Self::Texts => format!("tostring({element})"),
            Self::Attribute(name) => format!("{element}.{name}"),
        }
    }
}

pub fn literal_list(keys: &[Name]) -> String {
    let quoted: Vec<String> = keys.iter().map(|key| syntax::quote(key)).collect();
    format!("[{}]", quoted.join(", "))
}

/// What takes the place of `count = length(LIST)`, or of `count = GUARD ? length(LIST) : 0`.
pub struct Repeat {
    /// As text that steps can follow.
    pub list: String,
    pub guard: Option<Guard>,
    pub keying: Keying,
    /// What a `for` calls one element.
    pub item: String,
}

pub struct Guard {
    /// Holds while the block is on.
    pub text: String,
    /// The list may be null or an error while the block is off, as in `var.names != null ? length(var.names) : 0`.
    pub protects_list: bool,
    /// A conditional converts the elements to one type, which changes nothing where they have one already.
    pub has_one_type: bool,
}

/// The parts of a `for` over the instances in their old order. It yields nothing while the block is off.
pub struct Walk {
    /// As in `for name in var.names`.
    pub head: String,
    pub element: String,
    /// As in ` if var.enabled`, or nothing.
    pub filter: String,
}

impl Repeat {
    /// The value of the `for_each`.
    pub fn collection(&self) -> String {
        let list = &self.list;
        let keys = self.ordered();
        match (&self.keying, &self.guard) {
            (Keying::Elements, None) => format!("toset({list})"),
            (Keying::Elements, Some(guard)) => format!("toset({} ? {list} : [])", guard.text),
            (Keying::Named(_), None) => format!("zipmap({keys}, {list})"),
            (Keying::Named(_), Some(guard)) if guard.protects_list => {
                format!("{{ for i in {} : {keys}[i] => {list}[i] }}", self.indexes(guard))
            }
            (Keying::Named(_), Some(guard)) => {
                let filter = after_keyword("if", &guard.text);
                format!("{{ for key, value in zipmap({keys}, {list}) : key => value {filter} }}")
            }
            (keying, _) => {
                let Walk { head, element, filter } = self.walk(&[]);
                format!("{{ {head} : {} => {element}{filter} }}", keying.key_of(&element))
            }
        }
    }

    /// Over [`Self::ordered`]. The name that it binds hides none of `used`.
    pub fn walk(&self, used: &[&str]) -> Walk {
        let list = self.ordered();
        let item = unused(&self.item, used);
        let (collection, filter) = match (&self.guard, &self.keying) {
            (None, _) => (list, String::new()),
            (Some(guard), keying) if !guard.protects_list || matches!(keying, Keying::Named(_)) => {
                (list, after_keyword(" if", &guard.text))
            }
            (Some(guard), _) if guard.has_one_type => (format!("({} ? {list} : [])", guard.text), String::new()),
            (Some(guard), _) => {
                let index = unused("i", used);
                let head = format!("for {index} in {}", self.indexes(guard));
                return Walk { head, element: format!("{list}[{index}]"), filter: String::new() };
            }
        };
        Walk { head: after_keyword(&format!("for {item} in"), &collection), element: item, filter }
    }

    fn indexes(&self, guard: &Guard) -> String {
        format!("range({} ? length({}) : 0)", guard.text, self.list)
    }

    /// The list that gives the keys in their old order.
    pub fn ordered(&self) -> String {
        match &self.keying {
            Keying::Named(keys) => literal_list(keys),
            _ => self.list.clone(),
        }
    }

    /// What `count.index` was.
    pub fn index(&self) -> String {
        let Self { list, item, .. } = self;
        match &self.keying {
            Keying::Elements => format!("index({list}, each.value)"),
            Keying::Texts => format!("index([for {item} in {list} : tostring({item})], each.key)"),
            Keying::Attribute(name) => format!("index({list}[*].{name}, each.key)"),
            Keying::Named(_) => format!("index({}, each.key)", self.ordered()),
        }
    }
}

/// `fmt` takes a keyword before a parenthesis for a function, and leaves no space there.
fn after_keyword(keyword: &str, text: &str) -> String {
    if text.starts_with('(') { format!("{keyword}{text}") } else { format!("{keyword} {text}") }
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
