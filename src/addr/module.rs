//! Paths through module calls.

use std::fmt;
use std::str::FromStr;

use super::scan::Scanner;
use super::{InstanceKey, Malformed, Name};

/// The calls from a root to a module, as in `module.a.module.b`. Empty for the root.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModulePath(pub Vec<Name>);

impl ModulePath {
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn child(&self, call: &str) -> Self {
        Self(self.0.iter().cloned().chain([call.into()]).collect())
    }

    /// The same calls, with no keys.
    pub fn instance(&self) -> ModuleInstance {
        ModuleInstance(self.0.iter().map(|call| (call.clone(), None)).collect())
    }

    /// Whether `other` is this module or is below it.
    pub fn contains(&self, other: &Self) -> bool {
        other.0.starts_with(&self.0)
    }

    /// `item` as an address inside this module.
    pub fn qualify(&self, item: impl fmt::Display) -> String {
        if self.is_root() { item.to_string() } else { format!("{self}.{item}") }
    }
}

impl fmt::Display for ModulePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.instance().fmt(f)
    }
}

impl FromStr for ModulePath {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        let instance: ModuleInstance = text.parse()?;
        if instance.0.iter().any(|(_, key)| key.is_some()) {
            return Err(Malformed::new(text, "the address of a whole module call: leave out the key in brackets"));
        }
        Ok(instance.path())
    }
}

/// One instance of a module, as in `module.a["x"].module.b[0]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleInstance(pub Vec<(Name, Option<InstanceKey>)>);

impl ModuleInstance {
    pub fn child(&self, call: &str, key: Option<InstanceKey>) -> Self {
        let mut steps = self.0.clone();
        steps.push((call.into(), key));
        Self(steps)
    }

    pub fn path(&self) -> ModulePath {
        ModulePath(self.0.iter().map(|(call, _)| call.clone()).collect())
    }
}

impl fmt::Display for ModuleInstance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (call, key)) in self.0.iter().enumerate() {
            write!(f, "{}module.{call}", if index == 0 { "" } else { "." })?;
            if let Some(key) = key {
                key.fmt(f)?;
            }
        }
        Ok(())
    }
}

impl FromStr for ModuleInstance {
    type Err = Malformed;

    fn from_str(text: &str) -> Result<Self, Malformed> {
        let mut scanner = Scanner(text);
        match scanner.modules() {
            Some(steps) if scanner.is_done() && !steps.is_empty() => Ok(Self(steps)),
            _ => Err(Malformed::new(text, "a module address such as module.network")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_may_hold_anything() {
        let text = r#"module.a["x\"].module.y"].module.b[0]"#;
        let instance: ModuleInstance = text.parse().unwrap();
        assert_eq!(instance.to_string(), text);
        assert_eq!(instance.path().to_string(), "module.a.module.b");
    }

    #[test]
    fn malformed_paths_are_refused() {
        for text in ["", "a", "module.", "module.a.", "module.a.b", "module.a[0]", "module.a[", "module.a[\""] {
            assert!(text.parse::<ModulePath>().is_err(), "{text}");
        }
    }
}
