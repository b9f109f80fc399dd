//! The engine, in one folder of a scratch copy.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::{Engine, Installation, Scratch};
use crate::addr::Target;
use crate::model::{Node, relative};
use crate::plan::Plan;
use crate::rewrite::change::ChangeSet;

pub struct Trial<'a> {
    pub scratch: &'a Scratch,
    pub engine: &'a Engine,
    /// What `engine` is.
    pub version: Target,
    pub dir: PathBuf,
    /// The module that is tried, if its project was loaded.
    pub node: Option<Node<'a>>,
}

/// What the engine said, with the user's own paths in it.
pub struct Answer {
    pub is_success: bool,
    pub text: String,
}

impl Trial<'_> {
    pub fn command(&self, workspace: &str) -> Command {
        let mut command = self.engine.plumbing(&self.dir, Some(workspace));
        self.scratch.confine(&mut command);
        // Terragrunt's `init` would set up the real backend.
        command.env("TG_NO_AUTO_INIT", "true");
        command
    }

    /// Fails only if the engine could not be run, or on Ctrl-C.
    pub fn ask(&self, command: &mut Command) -> Result<Answer> {
        self.scratch.check()?;
        let output = command.stdin(std::process::Stdio::null()).output().context("cannot run the engine")?;
        self.scratch.check()?;
        // `validate` puts its warnings on stdout. Other commands print plans and progress there.
        let is_validating = command.get_args().any(|word| word == "validate");
        let bytes = if is_validating { [output.stdout, output.stderr].concat() } else { output.stderr };
        let text = anstream::adapter::strip_str(&String::from_utf8_lossy(&bytes)).to_string();
        Ok(Answer { is_success: output.status.success(), text: self.in_users_terms(text.trim()) })
    }

    fn in_users_terms(&self, text: &str) -> String {
        let Some(node) = self.node else { return text.to_owned() };
        let project = node.project;
        let mut pairs = Vec::new();
        for module in project.below([node.folder_id()]).into_iter().map(|id| &project.folder(id).module) {
            for real in module.entries.iter().map(|entry| module.dir.join(entry.name.as_str())) {
                let copy = self.scratch.path(&real);
                let shown = project.paths.show(&real);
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
    pub fn init(&self, installed: &Path, call: Option<&str>, flags: &[OsString]) -> Result<Answer> {
        let init = |plugins: &[OsString]| {
            self.ask(self.command("default").args(["init", "-input=false"]).args(flags).args(plugins))
        };
        let installation = Installation { scratch: self.scratch, version: self.version, dir: &self.dir };
        installation.attempt(installed, call, init, |answer| answer.is_success)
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

/// The nearest existing folder above each file that is written or moved.
pub fn folders_written(changes: &ChangeSet) -> impl Iterator<Item = PathBuf> {
    let moved = changes.moves.iter().filter(|it| !it.is_state).flat_map(|it| [&it.from, &it.to]);
    let written = changes.files.iter().map(|file| &file.path).chain(moved);
    written.filter_map(|path| path.ancestors().skip(1).find(|above| above.exists()).map(Path::to_owned))
}

/// Each selected root that the plan has a step for, or edits a module of: as it is, and as it will be.
pub fn changed_roots(plan: &Plan) -> Vec<(Node<'_>, Node<'_>)> {
    let edited: BTreeSet<_> = plan.changes.files.iter().map(|file| &file.path).collect();
    let with_steps: BTreeSet<_> = plan.steps.iter().map(|step| step.root).collect();
    let new_roots: Vec<Node<'_>> = plan.after.tops().filter(|top| top.root().is_new).collect();
    let mut roots = Vec::new();
    for before in plan.before.selected() {
        // A root that is split lives on as the new one that calls it.
        let calls_it = |top: &Node<'_>| top.folder().local_callees().any(|callee| callee == before.folder_id());
        let heir = new_roots.iter().copied().find(calls_it);
        let Some(after) = heir.or_else(|| plan.after.root_at(before.folder_id())) else { continue };
        let mut files = before.all().chain(after.all()).flat_map(|node| node.module().files());
        if with_steps.contains(&before.root_id) || files.any(|file| edited.contains(&file.source.path)) {
            roots.push((before, after));
        }
    }
    roots
}
