//! The engine, in one folder of a scratch copy.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use path_clean::PathClean;
use serde_json::Value;

use super::{Engine, Scratch};
use crate::addr::Target;
use crate::model::{Node, relative};

const DATA_DIR: &str = ".terraform";

pub struct Trial<'a> {
    pub scratch: &'a Scratch,
    pub engine: &'a Engine,
    /// What `engine` is.
    pub version: Target,
    pub dir: PathBuf,
    /// The module that is tried.
    pub node: Node<'a>,
}

/// What the engine said, with the user's own paths in it.
pub struct Answer {
    pub is_success: bool,
    pub text: String,
}

impl Trial<'_> {
    pub fn command(&self, workspace: &str) -> Command {
        let mut command = self.engine.plumbing(&self.dir, Some(workspace));
        command.env("TF_DATA_DIR", DATA_DIR).env("TF_IN_AUTOMATION", "1").env("TF_INPUT", "0");
        // Providers leave sockets there when they are interrupted.
        command.env("TMPDIR", self.scratch.own(""));
        // The user's own cache must keep its guarantees, so only ours may be filled without checksums.
        if env::var_os("TF_PLUGIN_CACHE_DIR").is_none_or(|dir| !Path::new(&dir).is_absolute()) {
            command.env("TF_PLUGIN_CACHE_DIR", self.scratch.own("plugins"));
            command.env("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE", "1");
        }
        // Other flags for `init` set up the real backend.
        let flags = env::var("TF_CLI_ARGS_init").ok().and_then(|flags| shlex::split(&flags)).unwrap_or_default();
        let kept = flags.iter().map(String::as_str).filter(|flag| flag.starts_with("-plugin-dir="));
        command.env("TF_CLI_ARGS_init", shlex::try_join(kept).unwrap_or_default());
        command
    }

    /// Fails only if the engine could not be run, or on Ctrl-C.
    pub fn ask(&self, command: &mut Command) -> Result<Answer> {
        self.scratch.check()?;
        let output = command.stdin(std::process::Stdio::null()).output().context("cannot run the engine")?;
        self.scratch.check()?;
        // `validate` puts its warnings on stdout. Other commands print plans and progress there.
        let is_validating = command.get_args().next().is_some_and(|word| word == "validate");
        let bytes = if is_validating { [output.stdout, output.stderr].concat() } else { output.stderr };
        let text = anstream::adapter::strip_str(&String::from_utf8_lossy(&bytes)).to_string();
        Ok(Answer { is_success: output.status.success(), text: self.in_users_terms(text.trim()) })
    }

    fn in_users_terms(&self, text: &str) -> String {
        let (project, mut pairs) = (self.node.project, Vec::new());
        for module in project.below([self.node.folder_id()]).into_iter().map(|id| &project.folder(id).module) {
            for real in module.entries.iter().map(|entry| module.dir.join(entry.name.as_str())) {
                let (copy, shown) = (self.scratch.path(&real), project.paths.show(&real));
                let written = relative(&copy, &self.dir);
                pairs.extend([' ', '(', '\n'].map(|before| (format!("{before}{written}"), format!("{before}{shown}"))));
                pairs.push((copy.display().to_string(), shown));
            }
        }
        let home = project.paths.home();
        pairs.push((self.scratch.path(home).display().to_string(), home.display().to_string()));
        let (copies, shown): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        let search =
            aho_corasick::AhoCorasick::builder().match_kind(aho_corasick::MatchKind::LeftmostLongest).build(copies);
        search.map_or_else(|_| text.to_owned(), |search| search.replace_all(text, &shown))
    }

    /// Initializes with what is installed in the real folder `installed`, and downloads only if that is not enough.
    /// `call` is the name under which this folder calls the one that was installed for.
    pub fn init(&self, installed: &Path, call: Option<&str>, flags: &[&str]) -> Result<Answer> {
        let (theirs, ours) = (super::data_dir(installed), self.dir.join(DATA_DIR));
        let attempt = |plugins: &[OsString]| {
            if ours.exists() {
                fs::remove_dir_all(&ours)?;
            }
            self.copy_modules(installed, &ours, call)?;
            self.ask(self.command("default").args(["init", "-input=false"]).args(flags).args(plugins))
        };
        let plugins = self.plugin_flags(installed, &theirs);
        let offline = (!plugins.is_empty()).then(|| attempt(&plugins)).transpose()?;
        offline.filter(|answer| answer.is_success).map_or_else(|| attempt(&[]), Ok)
    }

    fn plugin_flags(&self, installed: &Path, data: &Path) -> Vec<OsString> {
        let remembered = fs::read(data.join("plugin_path")).ok();
        let remembered: Vec<PathBuf> = remembered.and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default();
        let mut dirs: Vec<PathBuf> = remembered.iter().map(|dir| installed.join(dir)).collect();
        match self.version.has_sources() {
            true => dirs.extend([data.join("providers"), data.join("plugins")]),
            // One folder for each platform.
            false => {
                dirs.extend(fs::read_dir(data.join("plugins")).into_iter().flatten().flatten().map(|it| it.path()))
            }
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
        let copy_of = |dir: &str| relative(&self.scratch.path(&installed.join(dir).clean()), &self.dir);
        let mut has_downloads = false;
        for record in records {
            let Some((key, dir)) = record["Key"].as_str().zip(record["Dir"].as_str()) else { continue };
            let inside = dir.split_once(&downloads).map(|(_, inside)| format!("{DATA_DIR}/modules/{inside}"));
            has_downloads |= inside.is_some();
            let (dir, is_top) = (inside.unwrap_or_else(|| copy_of(dir)), key.is_empty());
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
        self.scratch.write(&ours.join("modules/modules.json"), Some(&[&serde_json::to_vec(&manifest)?]))
    }
}

/// The folders that the engine reads when it loads `node`, and those that linked files are in.
pub fn folders_read(node: Node<'_>) -> impl Iterator<Item = PathBuf> {
    let project = node.project;
    project.below([node.folder_id()]).into_iter().flat_map(|id| {
        let module = &project.folder(id).module;
        let homes = module.files().filter(|file| file.is_on_disk()).filter_map(|file| file.source.path.parent());
        homes.chain([module.dir.as_path()]).map(Path::to_owned)
    })
}
