//! What a major version of a provider changes that no schema shows and no rule mends. Each provider has a file of them.
//!
//! The combinations and the values come from the providers' own complaints in `e2e/leftovers`, and from their upgrade
//! guides. The reads and the defaults come from the guides. All of it is model-labelled.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::Deserialize;

/// By the major version, and then by the type as an address spells it.
type File = BTreeMap<String, BTreeMap<String, Breaks>>;

static FILES: [(&str, &str, OnceLock<File>); 3] = [
    ("aws", include_str!("aws.toml"), OnceLock::new()),
    ("azurerm", include_str!("azurerm.toml"), OnceLock::new()),
    ("google", include_str!("google.toml"), OnceLock::new()),
];

/// Those of one type. Each key is a dotted path through nested blocks.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Breaks {
    /// The values that an argument no longer takes.
    pub refused: BTreeMap<String, Vec<String>>,
    /// What the text of an argument must now start with.
    pub starts: BTreeMap<String, String>,
    /// The arguments beside it that must be set with it.
    pub needs: BTreeMap<String, Vec<String>>,
    /// Those that must be set while it is true.
    pub needs_if_true: BTreeMap<String, Vec<String>>,
    /// The arguments beside it that cannot be set with it.
    pub conflicts: BTreeMap<String, Vec<String>>,
    /// Lists of arguments in one block. One argument of each list must be set.
    pub one_of: Vec<Vec<String>>,
    /// What a read of it gives now, in words that follow "is".
    pub reads: BTreeMap<String, String>,
    /// The new default of an argument.
    pub defaults: BTreeMap<String, String>,
}

impl Breaks {
    pub fn of(provider: &str, major: u32, kind: &str) -> Option<&'static Self> {
        file_of(provider)?.get(&major.to_string())?.get(kind)
    }
}

fn file_of(provider: &str) -> Option<&'static File> {
    let (_, text, file) = FILES.iter().find(|(name, ..)| *name == provider)?;
    Some(file.get_or_init(|| toml::from_str(text).expect("the built-in files are tested")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::addr::Mode;
    use crate::catalogue::KnownProvider;

    #[test]
    fn every_name_is_in_the_schema_of_its_version() {
        let mut unknown = Vec::new();
        for provider in KnownProvider::all() {
            for (major, types) in provider.name().and_then(file_of).into_iter().flatten() {
                let release = provider.releases().find(|it| it.version.major.to_string() == *major).unwrap();
                for (kind, breaks) in types {
                    let (mode, name) =
                        kind.strip_prefix("data.").map_or((Mode::Managed, &**kind), |it| (Mode::Data, it));
                    let mut paths =
                        Vec::from_iter(breaks.refused.keys().chain(breaks.one_of.iter().flatten()).cloned());
                    paths
                        .extend(breaks.reads.keys().chain(breaks.defaults.keys()).chain(breaks.starts.keys()).cloned());
                    for (path, others) in breaks.needs.iter().chain(&breaks.needs_if_true).chain(&breaks.conflicts) {
                        let above = &path[..path.rfind('.').map_or(0, |dot| dot + 1)];
                        paths.extend(others.iter().map(|other| format!("{above}{other}")).chain([path.clone()]));
                    }
                    let known = provider.at(release).known_type(mode, name);
                    paths.retain(|path| known.value_type(&Vec::from_iter(path.split('.'))).is_none());
                    unknown.extend(paths.into_iter().map(|path| format!("{major} {kind}.{path}")));
                }
            }
        }
        assert_eq!(unknown, [""; 0]);
    }
}
