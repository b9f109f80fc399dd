//! `init` in a scratch copy, with the providers and modules that the real folder has.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use path_clean::PathClean;
use serde_json::Value;

use super::Scratch;
use super::scratch::DATA_DIR;
use crate::addr::Target;
use crate::model::relative;

pub struct Installation<'a> {
    pub scratch: &'a Scratch,
    pub version: Target,
    /// In the copy.
    pub dir: &'a Path,
}

impl Installation<'_> {
    /// Runs `init` with what is installed in the real folder `installed`, and downloads only if that is not enough.
    /// `call` is the name under which this folder calls the one that was installed for.
    pub fn attempt<T>(
        &self,
        installed: &Path,
        call: Option<&str>,
        init: impl Fn(&[OsString]) -> Result<T>,
        is_success: impl Fn(&T) -> bool,
    ) -> Result<T> {
        let ours = self.dir.join(DATA_DIR);
        let attempt = |plugins: &[OsString]| {
            if ours.exists() {
                fs::remove_dir_all(&ours)?;
            }
            self.copy_modules(installed, &ours, call)?;
            init(plugins)
        };
        let plugins = self.plugin_flags(installed, &super::data_dir(installed));
        if !plugins.is_empty() {
            let offline = attempt(&plugins)?;
            if is_success(&offline) {
                return Ok(offline);
            }
        }
        attempt(&[])
    }

    fn plugin_flags(&self, installed: &Path, data: &Path) -> Vec<OsString> {
        let remembered = fs::read(data.join("plugin_path")).ok();
        let remembered: Vec<PathBuf> = remembered.and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default();
        let mut dirs: Vec<PathBuf> = remembered.iter().map(|dir| installed.join(dir)).collect();
        if self.version.has_sources() {
            dirs.extend([data.join("providers"), data.join("plugins")]);
        } else if let Ok(platforms) = fs::read_dir(data.join("plugins")) {
            dirs.extend(platforms.flatten().map(|platform| platform.path()));
        }
        let flag = |dir: PathBuf| ["-plugin-dir=".as_ref(), dir.as_os_str()].into_iter().collect();
        dirs.into_iter().filter(|dir| dir.is_dir()).map(flag).collect()
    }

    /// The engine downloads a module again unless the manifest also lists each call above it.
    fn copy_modules(&self, installed: &Path, ours: &Path, call: Option<&str>) -> Result<()> {
        let theirs = super::data_dir(installed);
        let manifest = fs::read(theirs.join("modules/modules.json")).ok();
        let Some(mut manifest) = manifest.and_then(|it| serde_json::from_slice::<Value>(&it).ok()) else {
            return Ok(());
        };
        let Some(records) = manifest.get_mut("Modules").and_then(Value::as_array_mut) else { return Ok(()) };
        let downloads = format!("{}/modules/", theirs.file_name().unwrap_or_default().to_string_lossy());
        let copy_of = |dir: &str| relative(&self.scratch.path(&installed.join(dir).clean()), self.dir);
        let mut has_downloads = false;
        for record in records {
            let Some((key, dir)) = record["Key"].as_str().zip(record["Dir"].as_str()) else { continue };
            let inside = dir.split_once(&downloads).map(|(_, inside)| format!("{DATA_DIR}/modules/{inside}"));
            has_downloads |= inside.is_some();
            let dir = inside.unwrap_or_else(|| copy_of(dir));
            let is_top = key.is_empty();
            if let Some(call) = call {
                record["Key"] = if is_top { call.to_owned() } else { format!("{call}.{key}") }.into();
                if is_top {
                    record["Source"] = if dir == ".." { "../".into() } else { dir.as_str().into() };
                }
            }
            record["Dir"] = dir.into();
        }
        if !has_downloads {
            return Ok(());
        }
        self.scratch.copy(&theirs.join("modules"), &ours.join("modules"))?;
        self.scratch.write(&ours.join("modules/modules.json"), &serde_json::to_vec(&manifest)?)
    }
}
