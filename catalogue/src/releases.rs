//! The list in `providers.toml`, and the programs that it names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Listed {
    versions: Vec<String>,
    #[serde(default)]
    schemas_only: Vec<String>,
    #[serde(default)]
    config: serde_json::Map<String, serde_json::Value>,
}

/// One version of one provider.
pub struct Release {
    pub name: String,
    pub version: String,
    pub major: u32,
    pub is_probed: bool,
    pub is_newest: bool,
    /// The provider's settings. A version takes those that it has.
    pub config: serde_json::Value,
}

impl std::fmt::Display for Release {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.name, self.version)
    }
}

pub fn major(version: &str) -> Result<u32> {
    version.split('.').next().unwrap_or_default().parse().with_context(|| format!("{version} is no version"))
}

/// The releases that words such as `random` and `aws-6` name. No words name all.
pub fn chosen(words: &[String]) -> Result<Vec<Release>> {
    let list: BTreeMap<String, Listed> = toml::from_str(include_str!("../providers.toml"))?;
    let mut releases = Vec::new();
    for (name, listed) in list {
        for version in listed.schemas_only.iter().chain(&listed.versions) {
            releases.push(Release {
                name: name.clone(),
                version: version.clone(),
                major: major(version)?,
                is_probed: !listed.schemas_only.contains(version),
                is_newest: listed.versions.last() == Some(version),
                config: listed.config.clone().into(),
            });
        }
    }
    for word in words {
        ensure!(releases.iter().any(|release| release.is_called(word)), "providers.toml has no {word}");
    }
    releases.retain(|release| words.is_empty() || words.iter().any(|word| release.is_called(word)));
    Ok(releases)
}

impl Release {
    fn is_called(&self, word: &str) -> bool {
        word == self.name || word == format!("{}-{}", self.name, self.major)
    }

    fn folder(&self, lab: &Path) -> PathBuf {
        lab.join(format!("packages/terraform-provider-{}-{}", self.name, self.version))
    }

    pub fn install(&self, lab: &Path) -> Result<()> {
        if self.program(lab).is_ok() {
            return Ok(());
        }
        let mut command = Command::new("micromamba");
        command.args(["create", "-q", "-y", "--no-deps", "-c", "conda-forge", "-p"]).arg(self.folder(lab));
        command.arg(format!("terraform-provider-{}={}", self.name, self.version));
        ensure!(command.status().context("cannot run micromamba")?.success(), "cannot install {self}");
        Ok(())
    }

    /// Packages of different ages keep it in different folders.
    pub fn program(&self, lab: &Path) -> Result<PathBuf> {
        let is_program = |entry: &walkdir::DirEntry| {
            entry.file_name().to_string_lossy().starts_with("terraform-provider-")
                && entry.metadata().is_ok_and(|file| file.is_file() && file.len() > 1 << 20)
        };
        let found = walkdir::WalkDir::new(self.folder(lab)).into_iter().flatten().find(is_program);
        Ok(found.with_context(|| format!("{self} is not installed: run `install` first"))?.into_path())
    }
}
