//! The files that a module reads as data: by a path, by the pattern of a `fileset`, or as a whole folder.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use path_clean::PathClean;
use rayon::prelude::*;

use super::{FolderId, Node, Project, references, relative};
use crate::config::functions;
use crate::source::Location;
use crate::syntax::{Block, Expr, ExprKind, Part};

/// Locals and variables are followed this far, which ends a cycle of them.
const MAX_DEPTH: usize = 16;

/// Each `fileset` that starts outside `dir`, and whose pattern may match one of `files`.
pub fn filesets_into(project: &Project, dir: &Path, files: &[PathBuf]) -> Vec<Location> {
    let mut found = Vec::new();
    for folder in project.folder_ids() {
        for file in project.folder(folder).module.files().filter(|file| file.mentions("fileset")) {
            file.document().body.walk(&mut |expr| {
                let Some([start, pattern]) = expr.as_call("fileset") else { return };
                let leads_in = |node| {
                    let start = place_of(node, start).filter(|start| !start.starts_with(dir));
                    start.is_some_and(|start| first_match(&start, pattern.as_str().unwrap_or("**"), files).is_some())
                };
                if project.instances(folder).any(leads_in) {
                    found.push(file.at(expr.span));
                }
            });
        }
    }
    found
}

/// The Terraform files that a change writes.
pub struct ChangedFiles {
    pub all: Vec<PathBuf>,
    pub added_or_deleted: Vec<PathBuf>,
}

/// A place whose value depends on a file that is written.
pub struct Reader<'f> {
    pub folder: FolderId,
    pub at: Location,
    pub file: &'f PathBuf,
}

pub fn readers_of<'f>(project: &Project, written: &'f ChangedFiles) -> Vec<Reader<'f>> {
    if written.all.is_empty() {
        return Vec::new();
    }
    project.par_folder_ids().flat_map_iter(|folder| readers_in(project, folder, written)).collect()
}

fn readers_in<'f>(project: &Project, folder: FolderId, written: &'f ChangedFiles) -> Vec<Reader<'f>> {
    let nodes = || project.instances(folder);
    let mut found = Vec::new();
    for code in project.folder(folder).module.files() {
        if code.may_read_files {
            code.document().body.walk(&mut |expr| {
                if expr.as_call("fileset").is_some() || path_read_by(expr).is_some() {
                    let read = nodes().find_map(|node| read_by_call(node, expr, written));
                    found.extend(read.map(|file| Reader { folder, at: code.at(expr.span), file }));
                }
            });
        }
        for resource in code.resources.iter().filter(|resource| resource.packs_a_folder) {
            let packed = nodes().find_map(|node| packed_by(node, code.block_of(resource), &written.all));
            found.extend(packed.map(|file| Reader { folder, at: code.at(resource.header), file }));
        }
    }
    found
}

fn read_by_call<'f>(node: Node<'_>, expr: &Expr, written: &'f ChangedFiles) -> Option<&'f PathBuf> {
    if let Some([start, pattern]) = expr.as_call("fileset") {
        let (start, pattern) = (place_of(node, start)?, pattern_of(node, pattern, MAX_DEPTH));
        let edited = || first_match(&start, &pattern, &written.all).filter(|_| reads_a_computed_path(node));
        return first_match(&start, &pattern, &written.added_or_deleted).or_else(edited);
    }
    let path = place_of(node, path_read_by(expr)?)?;
    written.all.iter().find(|file| **file == path)
}

/// The path, if `expr` calls a function that reads one file.
pub fn path_read_by(expr: &Expr) -> Option<&Expr> {
    let ExprKind::Call(call) = &expr.kind else { return None };
    let reads_one = functions::reads_path(&call.name) && !matches!(call.name.as_str(), "abspath" | "fileset");
    call.arguments.first().filter(|_| reads_one)
}

/// Whether the module, or one that it calls, may read the files that a `fileset` names.
fn reads_a_computed_path(node: Node<'_>) -> bool {
    node.all().any(|node| {
        let mut has_one = false;
        for file in node.module().files().filter(|file| file.may_read_files) {
            let is_computed = |path| place_of(node, path).is_none();
            file.document().body.walk(&mut |expr| has_one |= path_read_by(expr).is_some_and(is_computed));
        }
        has_one
    })
}

/// An archive has all of its `source_dir` but its `excludes`.
fn packed_by<'f>(node: Node<'_>, block: &Block, files: &'f [PathBuf]) -> Option<&'f PathBuf> {
    let dir = place_of(node, block.body.value("source_dir")?)?;
    let excludes = block.body.value("excludes").map(Expr::children).unwrap_or_default();
    let is_excluded = |file: &PathBuf| {
        let mut patterns = excludes.iter().filter_map(|(pattern, _)| pattern.as_str());
        patterns.any(|pattern| first_match(&dir, pattern, std::slice::from_ref(file)).is_some())
    };
    files.iter().find(|file| file.starts_with(&dir) && !is_excluded(file))
}

/// With `*` for each part that is not written out. Where no part is, it can match any file.
fn pattern_of(node: Node<'_>, pattern: &Expr, depth: usize) -> String {
    let pattern = pattern.unwrapped();
    let piece = |part: &Part| if let Part::Text(text) = part { text.to_string() } else { "*".to_owned() };
    match &pattern.kind {
        ExprKind::String(text) => text.to_string(),
        ExprKind::Template(parts) => parts.iter().map(piece).collect(),
        _ => {
            let reference = pattern.as_reference().and(pattern.references().into_iter().next());
            match reference.and_then(|reference| references::definition(node, reference)) {
                Some((owner, value)) if depth > 0 => pattern_of(owner, value.expr, depth - 1),
                _ => "**".to_owned(),
            }
        }
    }
}

/// What `fileset` gives. `below` lists the files down to so many folders deep.
pub fn fileset(pattern: &str, below: impl FnOnce(usize) -> Vec<String>) -> Option<Vec<String>> {
    /// How many folders down `**` looks.
    const DEEPEST: usize = 32;
    let pattern = pattern.trim_start_matches("./");
    let glob = glob(pattern)?;
    let mut names = below(if pattern.contains("**") { DEEPEST } else { pattern.matches('/').count() });
    names.retain(|name| glob.is_match(name));
    (!pattern.contains("..")).then_some(names)
}

/// As `fileset` has it, where `*` does not match a `/`.
pub fn glob(pattern: &str) -> Option<GlobMatcher> {
    GlobBuilder::new(pattern).literal_separator(true).build().ok().map(|glob| glob.compile_matcher())
}

/// A pattern that is not understood matches everything.
fn first_match<'f>(start: &Path, pattern: &str, files: &'f [PathBuf]) -> Option<&'f PathBuf> {
    let pattern = pattern.trim_start_matches("./");
    let glob = LazyCell::new(|| glob(pattern));
    let mut in_reach = files.iter().filter(|file| file.starts_with(start) || pattern.starts_with(".."));
    in_reach.find(|file| (*glob).as_ref().is_none_or(|glob| glob.is_match(relative(file, start))))
}

/// What `path` names in `node`, where the files fix that.
pub fn place_of(node: Node<'_>, path: &Expr) -> Option<PathBuf> {
    place_within(node, path, MAX_DEPTH)
}

fn place_within(node: Node<'_>, path: &Expr, depth: usize) -> Option<PathBuf> {
    let (path, root) = (path.unwrapped(), &node.top().module().dir);
    match (&path.kind, path.as_reference()) {
        (_, Some(("path", [name]))) if name.name() == Some("module") => Some(node.module().dir.clone()),
        (_, Some(("path", [_]))) => Some(root.clone()),
        (_, Some(_)) => {
            let (owner, value) = references::definition(node, path.references().into_iter().next()?)?;
            place_within(owner, value.expr, depth.checked_sub(1)?)
        }
        (ExprKind::String(text), _) => Some(root.join(text).clean()),
        (ExprKind::Template(parts), _) => match &parts[..] {
            [Part::Interpolation(_, start), Part::Text(rest)] => {
                Some(place_within(node, start, depth)?.join(rest.strip_prefix('/')?).clean())
            }
            _ => None,
        },
        _ => place_within(node, path.as_call("abspath")?.first()?, depth),
    }
}
