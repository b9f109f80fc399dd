//! The paths in Terragrunt's files. Each is read once for every unit that has the file, and all must agree.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use path_clean::PathClean;

use super::path_prefix::PathPrefix;
use super::paths::state_follows_folder;
use crate::config::TerragruntFile;
use crate::diagnostic::{Code, Diagnostic};
use crate::edit::Edit;
use crate::model::{MovedDir, Project, TerragruntUnit, relative};
use crate::refactor::carry::local_source;
use crate::rewrite::FileEdit;
use crate::source::{Source, Span};
use crate::syntax::{Body, Expr, ExprKind, Part};

/// The functions whose result has the unit's own folder in it.
const OWN_FOLDER: [&str; 8] = [
    "path_relative_to_include",
    "path_relative_from_include",
    "get_terragrunt_dir",
    "get_original_terragrunt_dir",
    "get_path_from_repo_root",
    "get_path_to_repo_root",
    "get_working_dir",
    "get_terraform_source",
];

/// What each unit would have in the place of one path. `None` leaves it.
type Wishes = BTreeSet<Option<(Span, String)>>;

pub fn edits(project: &Project, moved: &MovedDir, blockers: &mut Vec<Diagnostic>) -> Vec<FileEdit> {
    let mut wanted: BTreeMap<(&Path, Span), (&Arc<Source>, Wishes)> = BTreeMap::new();
    for unit in project.units().map(|(_, unit)| unit) {
        let reader = Reader { project, unit, moved };
        blockers.extend(reader.obstacles());
        for file in unit.files() {
            for argument in program_arguments(&file.body) {
                if reader.has_bare_way_up(&file.source[argument.span]) {
                    blockers.push(cannot_follow(&file.source, argument.span, "It starts wherever the program runs."));
                }
                for (span, edit) in reader.edits_in_argument(file, argument) {
                    let known = wanted.entry((&file.source.path, span)).or_insert((&file.source, BTreeSet::new()));
                    known.1.insert(edit.map(|edit| (edit.span, edit.text)));
                }
            }
            for (path, is_source) in paths_in(&file.body) {
                match reader.edit(file, path, is_source) {
                    Some(edit) => {
                        let known =
                            wanted.entry((&file.source.path, path.span)).or_insert((&file.source, BTreeSet::new()));
                        known.1.insert(edit.map(|edit| (edit.span, edit.text)));
                    }
                    None if reader.may_concern(&file.source[path.span], is_source) => {
                        blockers.push(cannot_follow(
                            &file.source,
                            path.span,
                            "It is computed in a way that tfmigrate does not follow.",
                        ));
                    }
                    None => {}
                }
            }
        }
    }
    let mut by_file: BTreeMap<&Path, (&Arc<Source>, Vec<Edit>)> = BTreeMap::new();
    for ((path, span), (source, edits)) in wanted {
        match Vec::from_iter(edits).as_slice() {
            [None] => {}
            [Some((span, text))] => {
                by_file.entry(path).or_insert((source, Vec::new())).1.push(Edit::replace(*span, text))
            }
            _ => {
                blockers.push(cannot_follow(source, span, "The units that share this file would need different paths."))
            }
        }
    }
    by_file.into_values().map(|(source, edits)| FileEdit::realigned(source, edits)).collect()
}

fn cannot_follow(source: &Arc<Source>, span: Span, why: &str) -> Diagnostic {
    Diagnostic::new(Code::Terragrunt, "this path cannot follow the folder")
        .at(source.at(span))
        .why(why)
        .next("Start it with `${get_repo_root()}/`, then run this again.")
}

/// Each path that Terragrunt itself follows, and whether it is a `source`.
fn paths_in(body: &Body) -> Vec<(&Expr, bool)> {
    let mut paths = Vec::new();
    let mut waiting: Vec<_> = body.blocks.iter().collect();
    while let Some(block) = waiting.pop() {
        waiting.extend(&block.body.blocks);
        for attribute in &block.body.attributes {
            match (block.kind.as_str(), attribute.name.as_str()) {
                ("terraform", "source") => paths.push((&attribute.value, true)),
                ("dependency", "config_path") | ("include", "path") => paths.push((&attribute.value, false)),
                ("dependencies", "paths") | ("extra_arguments", "required_var_files" | "optional_var_files") => {
                    match &attribute.value.kind {
                        ExprKind::Tuple(items) => paths.extend(items.iter().map(|item| (item, false))),
                        _ => paths.push((&attribute.value, false)),
                    }
                }
                _ => {}
            }
        }
    }
    body.walk(&mut |expr| {
        let ExprKind::Call(call) = &expr.kind else { return };
        let reads = ["read_terragrunt_config", "read_tfvars_file", "sops_decrypt_file"].contains(&call.name.as_str());
        if reads || crate::config::functions::reads_path(&call.name) {
            paths.extend(call.arguments.first().map(|path| (path, false)));
        }
    });
    paths
}

/// The strings that Terragrunt hands to the engine or to a hook.
fn program_arguments(body: &Body) -> Vec<&Expr> {
    let mut strings = Vec::new();
    let blocks = body.blocks_of("terraform").flat_map(|block| &block.body.blocks);
    for attribute in blocks.flat_map(|block| &block.body.attributes) {
        if matches!(attribute.name.as_str(), "arguments" | "execute" | "working_dir" | "env_vars") {
            attribute.value.walk(&mut |expr| {
                if matches!(expr.kind, ExprKind::String(_) | ExprKind::Template(_)) {
                    strings.push(expr);
                }
            });
        }
    }
    strings
}

struct Reader<'a> {
    project: &'a Project,
    unit: &'a TerragruntUnit,
    moved: &'a MovedDir,
}

impl Reader<'_> {
    fn is_moved(&self) -> bool {
        self.unit.dir.starts_with(&self.moved.from)
    }

    /// `None` if the path's form is not understood, and `Some(None)` if it stays as it is.
    fn edit(&self, file: &TerragruntFile, path: &Expr, is_source: bool) -> Option<Option<Edit>> {
        let source = &file.source;
        if path.as_call("find_in_parent_folders").is_some() {
            return Some(None);
        }
        let (base, start) = match &path.kind {
            ExprKind::Template(parts) if !matches!(parts.first(), Some(Part::Text(_))) => {
                let Part::Interpolation(span, base) = parts.first()? else { return None };
                let slashes = source.text[span.end()..].starts_with('/').then_some(1)?;
                (self.base(file, base)?, span.end() + slashes)
            }
            ExprKind::String(_) | ExprKind::Template(_) if source[path.span].starts_with('"') => {
                let text = &source[path.span][1..];
                if text.starts_with(['/', '~']) || text.contains(':') || (is_source && !text.starts_with('.')) {
                    return Some(None);
                }
                (self.unit.dir.clone(), path.span.start() + 1)
            }
            _ => return None,
        };
        let prefix = PathPrefix::at(source, start, false);
        let is_whole = source.text[start + prefix.text.len()..].starts_with('"');
        if !is_whole
            && self.moved.from.starts_with(base.join(prefix.text.trim_start_matches('/')).clean())
            && self.may_concern("", is_source)
        {
            return None;
        }
        Some(if is_source { self.source_edit(prefix, &base) } else { prefix.following(&base, self.moved) })
    }

    /// For each path in `"-var-file=${get_terragrunt_dir()}/../a.tfvars"`, where it starts and how it changes.
    fn edits_in_argument(&self, file: &TerragruntFile, argument: &Expr) -> Vec<(Span, Option<Edit>)> {
        let ExprKind::Template(parts) = &argument.kind else { return Vec::new() };
        let mut edits = Vec::new();
        for part in parts {
            if let Part::Interpolation(span, base) = part
                && let Some(base) = self.base(file, base).filter(|_| file.source.text[span.end()..].starts_with('/'))
            {
                edits.push((*span, PathPrefix::at(&file.source, span.end() + 1, true).following(&base, self.moved)));
            }
        }
        edits
    }

    fn has_bare_way_up(&self, argument: &str) -> bool {
        let has_another_parent = self.is_moved() && self.moved.from.parent() != self.moved.to.parent();
        has_another_parent && ["\"../", "=../", " ../"].iter().any(|start| argument.contains(start))
    }

    /// Terragrunt copies all that is before the `//`, so that has to hold the module still.
    fn source_edit(&self, prefix: PathPrefix<'_>, base: &Path) -> Option<Edit> {
        let Some((outer, inner)) = prefix.text.split_once("//").or_else(|| Some(("", prefix.text.strip_prefix('/')?)))
        else {
            return prefix.following(base, self.moved);
        };
        let new_base = self.moved.apply(base);
        let module = self.moved.apply(&base.join(outer).join(inner).clean());
        let copied = self.moved.apply(&base.join(outer).clean());
        if new_base.join(outer).clean() == copied && copied.join(inner).clean() == module {
            return None;
        }
        let copied = copied.ancestors().find(|above| module.starts_with(above))?;
        let start = match outer {
            "" if copied == new_base => "/".to_owned(),
            _ if outer.starts_with('.') => format!("{}//", local_source(copied, &new_base).trim_end_matches('/')),
            _ => format!("{}//", relative(copied, &new_base)),
        };
        Some(prefix.replaced(&format!("{start}{}", relative(&module, copied))))
    }

    /// The folder that an interpolation at the start of a path stands for.
    fn base(&self, file: &TerragruntFile, expr: &Expr) -> Option<PathBuf> {
        let ExprKind::Call(call) = &expr.kind else { return None };
        let folder_of = |file: &TerragruntFile| Some(file.source.path.parent()?.to_owned());
        match (call.name.as_str(), &call.arguments[..]) {
            ("get_repo_root" | "get_path_to_repo_root", []) => self.project.paths.git.clone(),
            ("get_terragrunt_dir" | "get_original_terragrunt_dir", []) => Some(self.unit.dir.clone()),
            ("get_parent_terragrunt_dir", _) if file.source.path.parent() != Some(&self.unit.home) => folder_of(file),
            ("get_parent_terragrunt_dir", _) => match &self.unit.merged[..] {
                [(parent, _), _] => folder_of(parent),
                _ => None,
            },
            ("dirname", [found]) => {
                let name =
                    found.as_call("find_in_parent_folders")?.first().map_or(Some("terragrunt.hcl"), Expr::as_str)?;
                let above = |dir: &PathBuf| self.unit.dir.starts_with(dir) && *dir != self.unit.dir;
                self.unit
                    .files()
                    .filter(|it| it.source.path.ends_with(name))
                    .filter_map(|it| folder_of(it))
                    .filter(above)
                    .max()
            }
            _ => None,
        }
    }

    /// Whether a path that was not understood could start in the folder, or lead into it.
    fn may_concern(&self, text: &str, is_source: bool) -> bool {
        let from = &self.moved.from;
        let name = from.file_name().unwrap_or_default().to_string_lossy();
        if is_source {
            let deploys_it = |top: crate::model::Node<'_>| {
                top.module().dir.starts_with(from) && top.root().units.iter().any(|it| it.dir == self.unit.dir)
            };
            return !self.unit.is_release && (self.is_moved() || self.project.tops().any(deploys_it));
        }
        let depends_on_it =
            self.unit.dependencies.iter().any(|it| it.dir.as_ref().is_some_and(|dir| dir.starts_with(from)));
        self.is_moved() || depends_on_it || text.contains(&format!("/{name}"))
    }

    /// What a unit that moves would get otherwise than now.
    fn obstacles(&self) -> Vec<Diagnostic> {
        let (unit, paths) = (self.unit, &self.project.paths);
        let mut blockers = Vec::new();
        let name = paths.name(&unit.dir);
        let changes = |why: &str| {
            Diagnostic::new(Code::Terragrunt, format!("the unit {name} would change with its folder"))
                .why(why)
                .next("Write what it has now as a literal in the unit, then run this again.")
        };
        if unit.home != unit.dir && (unit.home.starts_with(&self.moved.from) || self.is_moved()) {
            blockers.push(
                changes("A stack generates it, and tfmigrate does not rewrite a stack's paths.").at(unit.at.clone()),
            );
        }
        if !self.is_moved() {
            return blockers;
        }
        let merged = || unit.merged.iter().map(|(file, _)| file);
        let state = merged().rev().find_map(|file| Some((file, file.body.blocks_of("remote_state").next()?)));
        if let Some((file, block)) = state {
            let moves_along = unit.local_state().is_some_and(|path| path.starts_with(&unit.dir));
            if !moves_along && self.reads_own_folder(&block.body) {
                blockers.push(state_follows_folder(&name).at(file.source.at(block.header())));
            }
        }
        for file in merged() {
            let generated = file.body.blocks_of("generate").cloned().collect();
            let inputs = file
                .body
                .attributes
                .iter()
                .filter(|it| matches!(it.name.as_str(), "inputs" | "generate" | "remote_state"));
            if self.reads_own_folder(&Body { attributes: inputs.cloned().collect(), blocks: generated }) {
                blockers
                    .push(changes("An input or a generated file is made from its path.").in_file(&file.source.path));
            }
        }
        let new_dir = self.moved.apply(&unit.dir);
        let is_above =
            |path: &Path, dir: &Path| path.parent().is_some_and(|folder| dir.starts_with(folder) && folder != dir);
        for file in unit.files().map(|file| &file.source.path).filter(|path| is_above(path, &unit.dir)) {
            let found = self.moved.apply(file);
            let mut all =
                self.project.units().map(|(_, unit)| unit).flat_map(TerragruntUnit::files).map(|it| &it.source.path);
            let is_nearer = |other: &PathBuf| {
                other.file_name() == found.file_name()
                    && is_above(other, &new_dir)
                    && other.components().count() > found.components().count()
            };
            if !is_above(&found, &new_dir) || all.any(|other| !other.starts_with(&self.moved.from) && is_nearer(other))
            {
                blockers.push(
                    changes("From the new folder, `find_in_parent_folders` would not find this file.").in_file(file),
                );
            }
        }
        for file in merged() {
            file.body.walk(&mut |expr| {
                let Some(arguments) = expr.as_call("find_in_parent_folders") else { return };
                let name = arguments.first().map_or(Some("terragrunt.hcl"), Expr::as_str);
                if blockers.is_empty() && name.is_some_and(|name| !self.finds_the_same(name)) {
                    let why = "From the new folder, `find_in_parent_folders` would find another file.";
                    blockers.push(changes(why).at(file.source.at(expr.span)));
                }
            });
        }
        blockers
    }

    /// Whether the nearest file of this name above the unit is the same one after the move.
    fn finds_the_same(&self, name: &str) -> bool {
        let (checkout, moved) = (&self.project.checkout, self.moved);
        let back = MovedDir { from: moved.to.clone(), to: moved.from.clone() };
        let above = |dir: &Path| -> Vec<PathBuf> { dir.ancestors().skip(1).map(|it| it.join(name)).collect() };
        let before = above(&self.unit.dir).into_iter().find(|path| checkout.has(path));
        let mut former_places = above(&moved.apply(&self.unit.dir)).into_iter().map(|path| back.apply(&path));
        before == former_places.find(|path| checkout.has(path))
    }

    /// Whether `body` has the unit's folder in a value, itself or through a local of any of the unit's files.
    fn reads_own_folder(&self, body: &Body) -> bool {
        let locals: Vec<_> = self
            .unit
            .files()
            .flat_map(|file| file.body.blocks_of("locals"))
            .flat_map(|it| &it.body.attributes)
            .collect();
        let mut waiting: Vec<&Expr> = body.attributes.iter().map(|it| &it.value).collect();
        for block in &body.blocks {
            block.arguments(&mut Vec::new(), &mut |_, value, _| waiting.push(value));
        }
        let mut seen = BTreeSet::new();
        while let Some(expr) = waiting.pop() {
            match (&expr.kind, expr.as_reference()) {
                (ExprKind::Call(call), _) if OWN_FOLDER.contains(&call.name.as_str()) => return true,
                // What a file holds does not depend on the way to it.
                (ExprKind::Call(call), _) if call.name == "file" || call.name.starts_with("read_") => {}
                (_, Some(("local" | "include", steps))) => {
                    let names: Vec<&str> =
                        steps.iter().filter_map(|step| step.name()).filter(|name| seen.insert(*name)).collect();
                    waiting.extend(locals.iter().filter(|it| names.contains(&it.name.as_str())).map(|it| &it.value));
                }
                _ => waiting.extend(expr.children().into_iter().map(|(child, _)| child)),
            }
        }
        false
    }
}
