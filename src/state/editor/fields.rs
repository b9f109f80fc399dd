//! A JSON object whose members keep their order and their text.

use serde::de::DeserializeOwned;

use crate::state::json::Members;
use crate::state::rewrite::quote;

#[derive(Clone, Default)]
pub(super) struct Fields(Vec<(String, String)>);

impl Fields {
    pub fn parse(text: &[u8]) -> Self {
        let members: Members = serde_json::from_slice(text).unwrap_or_default();
        Self(members.0.into_iter().map(|(name, value)| (name.into_owned(), value.get().to_owned())).collect())
    }

    pub fn raw(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.raw(name)?).ok()
    }

    /// `value` is JSON. A new member goes last.
    pub fn set(&mut self, name: &str, value: String) {
        self.set_at(self.0.len(), name, value);
    }

    /// For members that are sorted by name.
    pub fn set_in_order(&mut self, name: &str, value: String) {
        self.set_at(self.0.partition_point(|(key, _)| key.as_str() < name), name, value);
    }

    pub fn set_at(&mut self, position: usize, name: &str, value: String) {
        match self.0.iter_mut().rfind(|(key, _)| key == name) {
            Some((_, old)) => *old = value,
            None => self.0.insert(position.min(self.0.len()), (name.to_owned(), value)),
        }
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|(key, _)| key != name);
    }

    pub fn from_members(members: impl IntoIterator<Item = (String, String)>) -> Self {
        Self(members.into_iter().collect())
    }
}

/// How a state is laid out. OpenTofu writes one line.
#[derive(Clone)]
pub(super) struct Style {
    line_end: &'static str,
    indent: String,
}

impl Style {
    pub fn of(bytes: &[u8]) -> Self {
        let Some(first_key) = memchr::memchr(b'"', bytes) else {
            return Self { line_end: "\n", indent: "  ".to_owned() };
        };
        let start = String::from_utf8_lossy(&bytes[..first_key]);
        match start.rsplit_once('\n') {
            Some((before, indent)) if indent.trim().is_empty() => {
                Self { line_end: if before.ends_with('\r') { "\r\n" } else { "\n" }, indent: indent.to_owned() }
            }
            _ => Self { line_end: "", indent: String::new() },
        }
    }

    /// What comes before something that is nested `depth` deep.
    pub fn line(&self, depth: usize) -> String {
        format!("{}{}", self.line_end, self.indent.repeat(depth))
    }

    pub fn object(&self, fields: &Fields, depth: usize) -> String {
        let space = if self.line_end.is_empty() { "" } else { " " };
        let members: Vec<String> =
            fields.0.iter().map(|(name, value)| format!("{}:{space}{value}", quote(name))).collect();
        format!("{{{}}}", self.items(&members, depth))
    }

    pub fn array(&self, items: &[String], depth: usize) -> String {
        format!("[{}]", self.items(items, depth))
    }

    /// What is between the brackets.
    pub fn items(&self, items: &[String], depth: usize) -> String {
        if items.is_empty() {
            return String::new();
        }
        let inner = self.line(depth + 1);
        format!("{inner}{}{}", items.join(&format!(",{inner}")), self.line(depth))
    }
}
