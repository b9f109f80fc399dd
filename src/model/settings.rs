//! `tfmigrate.toml`: what a team would otherwise repeat on every command.

use std::path::PathBuf;

use serde::Deserialize;

use crate::addr::Name;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The folder that has the file.
    #[serde(skip)]
    pub top: PathBuf,
    /// Globs of roots to leave out, from `top`.
    pub exclude: Vec<String>,
    /// The name of the file that new `moved` and `removed` blocks go to.
    pub moved_file: Option<String>,
    pub check: CheckSettings,
    #[serde(rename = "deployment")]
    pub deployments: Vec<DeclaredDeployment>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CheckSettings {
    pub strict: bool,
    /// Types whose loss is an error, beside those that the catalogue lists.
    pub holds_data: TypeGlobs,
    /// Types whose loss is only a note.
    pub harmless: TypeGlobs,
}

/// Patterns of resource types, as in `"snowflake_*"`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct TypeGlobs(Vec<glob::Pattern>);

impl TryFrom<Vec<String>> for TypeGlobs {
    type Error = glob::PatternError;

    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        patterns.iter().map(|pattern| glob::Pattern::new(pattern)).collect::<Result<_, _>>().map(Self)
    }
}

impl TypeGlobs {
    pub fn has(&self, kind: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(kind))
    }
}

/// A `[[deployment]]` entry. Once it is loaded, `root` and `var_files` are absolute.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DeclaredDeployment {
    pub root: PathBuf,
    workspace: Option<String>,
    #[serde(default)]
    pub var_files: Vec<PathBuf>,
    /// Values for the engine's `-backend-config`: `NAME=VALUE`, or a file as it is named from the root.
    #[serde(default, deserialize_with = "one_or_more")]
    pub backend_config: Vec<String>,
}

impl DeclaredDeployment {
    pub fn workspace(&self) -> Name {
        self.workspace.as_deref().unwrap_or("default").into()
    }
}

fn one_or_more<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a string or a list of strings")]
    enum Strings {
        One(String),
        More(Vec<String>),
    }
    Ok(match Strings::deserialize(deserializer)? {
        Strings::One(value) => vec![value],
        Strings::More(values) => values,
    })
}

impl Settings {
    pub const FILE: &str = "tfmigrate.toml";
}
