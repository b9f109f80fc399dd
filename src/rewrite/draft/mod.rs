//! Collects what a migration wants changed, and turns it into byte edits.
//!
//! Wishes that land in one place (a `providers` map, a `required_providers` block, a JSON file) are gathered first
//! and written once, so no two edits overlap. The first step to want such a place shows its diff.

mod arguments;
mod entries;
mod file;
pub mod hcl;
pub mod heading;
mod passing;
mod place;
mod requirements;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;

pub use self::arguments::set_alias;
pub use self::entries::Entries;
use self::file::FileDraft;
use super::restrictions::{Refusal, Restrictions};
use super::step::{FileEdit, Step};
use crate::addr::Name;
use crate::config::{ConfigFile, Declared, Format};
use crate::diagnostic::Diagnostic;
use crate::edit::Edit;
use crate::model::{FolderId, Project};
use crate::source::{Location, Span};
use crate::syntax::{Attribute, Block};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct StepId(usize);

/// A resource whose provider settings could not be compared, since its old configuration is not in the files.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Doubted {
    pub root: crate::model::RootId,
    pub address: String,
    /// False for one that only a state has.
    pub is_declared: bool,
}

/// What a migration came to.
#[derive(Default)]
pub struct Drafted {
    pub steps: Vec<Step>,
    pub diagnostics: Vec<Diagnostic>,
    /// If there are any, the steps are void: the plan is made again without these modules.
    pub refusals: Vec<Refusal>,
    /// Literal text that was moved and must not be shown.
    pub secrets: Vec<String>,
    pub doubted: Vec<Doubted>,
}

pub struct Draft<'p> {
    pub project: &'p Project,
    pub restrictions: &'p Restrictions,
    out: Drafted,
    /// By the bytes of the path, which compare many times as fast as its components.
    files: BTreeMap<OsString, FileDraft>,
    passing: BTreeMap<(OsString, Span), passing::Passing<'p>>,
    requirements: BTreeMap<FolderId, requirements::Requirements>,
}

impl<'p> Draft<'p> {
    pub fn new(project: &'p Project, restrictions: &'p Restrictions) -> Self {
        Self {
            project,
            restrictions,
            out: Drafted::default(),
            files: BTreeMap::new(),
            passing: BTreeMap::new(),
            requirements: BTreeMap::new(),
        }
    }

    /// Whether `folder` may take the change that `at` calls for. If not, it is refused.
    pub fn admits(&mut self, folder: FolderId, at: &Location) -> bool {
        if self.restrictions.is_refused(folder) {
            return false;
        }
        let Some(objections) = self.restrictions.objections(self.project, folder, at) else { return true };
        for blocker in objections {
            self.refuse(folder, blocker);
        }
        false
    }

    /// [`Self::admits`], for changes that can wait until the folder's blockers are gone.
    pub fn admits_unhurried(&mut self, folder: FolderId, at: &Location) -> bool {
        !self.restrictions.is_stalled(self.project, folder) && self.admits(folder, at)
    }

    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.out.diagnostics.push(diagnostic);
    }

    pub fn doubt(&mut self, resource: Doubted) {
        self.out.doubted.push(resource);
    }

    pub fn refuse(&mut self, subject: FolderId, blocker: Diagnostic) {
        self.out.refusals.push((subject, blocker));
    }

    /// Whether this draft is void already.
    pub fn has_refusals(&self) -> bool {
        self.refusals() > 0
    }

    pub fn refusals(&self) -> usize {
        self.out.refusals.len()
    }

    pub fn hide(&mut self, secrets: impl IntoIterator<Item = String>) {
        self.out.secrets.extend(secrets);
    }

    /// A step that ends up with nothing to do is dropped.
    pub fn step(&mut self, step: Step) -> StepId {
        self.out.steps.push(step);
        StepId(self.out.steps.len() - 1)
    }

    pub fn step_mut(&mut self, id: StepId) -> &mut Step {
        &mut self.out.steps[id.0]
    }

    fn file(&mut self, file: &Arc<ConfigFile>) -> &mut FileDraft {
        self.files.entry(file.source.path.clone().into()).or_insert_with(|| FileDraft::of(file))
    }

    /// Edits that leave the layout around them as it is. In JSON they can only change a value.
    pub fn edit(&mut self, step: StepId, file: &Arc<ConfigFile>, edits: impl IntoIterator<Item = Edit>) {
        self.file(file).edits.extend(edits.into_iter().map(|edit| (step, edit)));
    }

    /// Puts comment lines above a block. JSON has no place for them.
    pub fn add_comments(&mut self, step: StepId, block: &Declared, comments: &[String]) {
        if block.file.format == Format::Hcl {
            self.edit(step, &block.file, hcl::add_comments(&block.file.source, block.span, comments));
        }
    }

    /// Removes a top-level block, with its comments.
    pub fn remove_block(&mut self, step: StepId, file: &Arc<ConfigFile>, block: Span) {
        self.file(file).removed.push((step, block));
    }

    /// Removes an argument, a nested block, or a member of an object.
    pub fn remove_item(&mut self, step: StepId, file: &Arc<ConfigFile>, item: Span) {
        match file.format {
            Format::Hcl => self.edit(step, file, [hcl::remove_item(&file.source, item)]),
            Format::Json => self.file(file).removed.push((step, item)),
        }
    }

    /// Removes an argument with the comments above it.
    pub fn remove_commented(&mut self, step: StepId, file: &Arc<ConfigFile>, item: Span) {
        self.remove_item(step, file, Span::new(file.with_comments(item).start(), item.end()));
    }

    /// Removes these locals of `folder`, and each `locals` block that has no others.
    pub fn remove_locals(&mut self, step: StepId, folder: FolderId, names: &[Name]) {
        let names: BTreeSet<&Name> = names.iter().collect();
        for (file, block) in self.project.folder(folder).module.blocks_of("locals") {
            let all = &block.body.attributes;
            if !all.is_empty() && all.iter().all(|local| names.contains(&local.name)) {
                self.remove_block(step, file, block.span);
            } else {
                self.remove_arguments(step, file, block, &names);
            }
        }
    }

    /// Removes these arguments of a block, with their comments.
    pub fn remove_arguments(&mut self, step: StepId, file: &Arc<ConfigFile>, block: &Block, names: &BTreeSet<&Name>) {
        let is_apart = |a: &Attribute, b: &Attribute| {
            block.body.blocks.iter().any(|nested| a.span().to(b.span()).contains(nested.span))
        };
        // Neighbours go as one, so that no blank line is left over between them.
        for run in
            block.body.attributes.chunk_by(|a, b| names.contains(&a.name) == names.contains(&b.name) && !is_apart(a, b))
        {
            match run {
                [first, ..] if !names.contains(&first.name) => {}
                [first, .., last] if file.format == Format::Hcl => {
                    self.remove_commented(step, file, first.span().to(last.span()));
                }
                _ => run.iter().for_each(|argument| self.remove_commented(step, file, argument.span())),
            }
        }
    }

    /// Has each heading of the file go, whose blocks this draft all removes.
    pub fn remove_emptied_headings(&mut self, file: &Arc<ConfigFile>) {
        self.file(file).drops_headings = true;
    }

    /// Adds `value` at `path` below the JSON object or array at `within`.
    pub fn set_json(&mut self, step: StepId, file: &Arc<ConfigFile>, within: Span, path: &[&str], value: String) {
        self.file(file).json.push((step, (within, path.iter().map(|key| (*key).to_owned()).collect(), value)));
    }

    pub fn finish(mut self) -> Drafted {
        let maps: Vec<_> = std::mem::take(&mut self.passing).into_par_iter().map(|(_, it)| it.change()).collect();
        for change in maps {
            change.write(&mut self);
        }
        for (folder, wanted) in std::mem::take(&mut self.requirements) {
            wanted.write(&mut self, folder);
        }
        let files = Vec::from_iter(self.files).into_par_iter().with_max_len(16);
        let edits: Vec<_> = files.flat_map_iter(|(path, file)| by_step(path.into(), file)).collect();
        for (step, edit) in edits {
            self.out.steps[step.0].files.push(edit);
        }
        self.out.steps.retain(|step| !step.is_empty());
        self.out
    }
}

/// Each step's share of a file's edits.
fn by_step(path: PathBuf, file: FileDraft) -> BTreeMap<StepId, FileEdit> {
    let base = file.base.as_ref().map(|base| Arc::clone(&base.source));
    let mut shares = BTreeMap::new();
    for (step, edit) in file.into_edits() {
        let new = || FileEdit { path: path.clone(), base: base.clone(), edits: Vec::new() };
        shares.entry(step).or_insert_with(new).edits.push(edit);
    }
    shares
}
