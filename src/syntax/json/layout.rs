//! New JSON, written in the style of the file that it goes into.

use super::tree::{self, Node, Shape};

/// JSON that is not in the file yet.
pub enum New {
    Scalar(String),
    Object(Vec<NewEntry>),
    Array(Vec<NewEntry>),
}

/// A member, or with no key an element.
pub type NewEntry = (Option<String>, New);

impl New {
    pub fn parse(text: &str) -> Self {
        tree::parse(text).map_or_else(|_| Self::Scalar(text.into()), |node| Self::copy(text, &node))
    }

    fn copy(text: &str, node: &Node) -> Self {
        let entries = node
            .entries
            .iter()
            .map(|entry| (entry.key.map(|_| entry.name(text).into()), Self::copy(text, &entry.value)));
        match node.shape {
            Shape::Object => Self::Object(entries.collect()),
            Shape::Array => Self::Array(entries.collect()),
            _ => Self::Scalar(text[node.span.range()].into()),
        }
    }

    /// `self` inside one object for each key of `path`.
    pub fn under(self, path: &[String]) -> Self {
        path.iter().rev().fold(self, |inner, key| Self::Object(vec![(Some(key.clone()), inner)]))
    }

    /// Adds `value` at `path`, or appends it to what is there.
    pub fn set(&mut self, path: &[String], value: New) {
        match (self, path) {
            (Self::Object(members), [key, rest @ ..]) => set_member(members, key, rest, value),
            (Self::Array(elements), _) => elements.push((None, value.under(path))),
            (only, _) => {
                let first = std::mem::replace(only, Self::Array(Vec::new()));
                *only = Self::Array(vec![(None, first), (None, value.under(path))]);
            }
        }
    }
}

pub fn set_member(members: &mut Vec<NewEntry>, key: &str, rest: &[String], value: New) {
    match members.iter_mut().rfind(|(name, _)| name.as_deref() == Some(key)) {
        Some((_, existing)) => existing.set(rest, value),
        None => members.push((Some(key.into()), value.under(rest))),
    }
}

pub struct Layout<'a> {
    /// One level of indentation. A one-line file has none.
    pub unit: Option<&'a str>,
    newline: &'static str,
    /// After a colon, and after a comma within a line.
    space: &'static str,
}

/// The indentation of the line that a value starts on, or `None` to keep the value on that line.
pub type Margin<'a> = Option<&'a str>;

impl<'a> Layout<'a> {
    pub fn of(text: &'a str, root: &Node) -> Self {
        let unit = text[root.span.range()].lines().skip(1).map(indentation).find(|indent| !indent.is_empty());
        let unit = unit.or(text[root.span.range()].contains('\n').then_some("  "));
        let first_member = std::iter::successors(root.entries.first(), |entry| entry.value.entries.first())
            .find_map(|entry| Some(entry.key?.end()..entry.value.span.start()));
        let spaced = first_member.map_or(unit.is_some(), |colon| !text[colon].ends_with(':'));
        Self { unit, newline: if text.contains("\r\n") { "\r\n" } else { "\n" }, space: if spaced { " " } else { "" } }
    }

    /// The margin one level in.
    pub fn deeper(&self, margin: Margin) -> Option<String> {
        Some(format!("{}{}", margin?, self.unit?))
    }

    /// Starts a line at `margin`, if there is one.
    pub fn line(&self, margin: Margin) -> String {
        margin.map(|margin| format!("{}{margin}", self.newline)).unwrap_or_default()
    }

    /// `entries`, each after a comma.
    pub fn following(&self, entries: &[NewEntry], margin: Margin) -> String {
        let gap = if margin.is_some() { self.line(margin) } else { self.space.into() };
        entries.iter().map(|entry| format!(",{gap}{}", self.entry(entry, margin))).collect()
    }

    /// What goes between the brackets of a container that holds `entries` and starts on a line at `margin`.
    pub fn inside(&self, entries: &[NewEntry], margin: Margin) -> String {
        let [first, rest @ ..] = entries else { return String::new() };
        let inner = self.deeper(margin);
        let inner = inner.as_deref();
        [self.line(inner), self.entry(first, inner), self.following(rest, inner), self.line(margin)].concat()
    }

    fn entry(&self, (key, value): &NewEntry, margin: Margin) -> String {
        let key = key.as_deref().map(|key| format!("{}:{}", serde_json::Value::from(key), self.space));
        key.unwrap_or_default() + &self.value(value, margin)
    }

    pub fn value(&self, value: &New, margin: Margin) -> String {
        match value {
            New::Scalar(text) => text.clone(),
            New::Object(members) => format!("{{{}}}", self.inside(members, margin)),
            New::Array(elements) => format!("[{}]", self.inside(elements, margin)),
        }
    }
}

pub fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
