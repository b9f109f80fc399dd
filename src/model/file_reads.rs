//! The files that a module reads as data: by a path, by the pattern of a `fileset`, or as a whole folder.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use path_clean::PathClean;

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
                let mut starts = project.instances(folder).filter_map(|node| place_of(node, start));
                let pattern = pattern.as_str().unwrap_or("**");
                if starts.any(|start| !start.starts_with(dir) && first_match(&start, pattern, files).is_some()) {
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
    let mut found = Vec::new();
    for folder in project.folder_ids() {
        let nodes = || project.instances(folder);
        for code in project.folder(folder).module.files().filter(|code| code.may_read_code) {
            let body = &code.document().body;
            body.walk(&mut |expr| {
                let read = nodes().find_map(|node| read_by_call(node, expr, written));
                found.extend(read.map(|file| Reader { folder, at: code.at(expr.span), file }));
            });
            for block in &body.blocks {
                let packed = nodes().find_map(|node| packed_by(node, block, &written.all));
                found.extend(packed.map(|file| Reader { folder, at: code.at(block.header()), file }));
            }
        }
    }
    found
}

fn read_by_call<'f>(node: Node<'_>, expr: &Expr, written: &'f ChangedFiles) -> Option<&'f PathBuf> {
    if let Some([start, pattern]) = expr.as_call("fileset") {
        let (start, pattern) = (place_of(node, start)?, pattern_of(node, pattern)?);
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
        for file in node.module().files().filter(|file| file.mentions("file")) {
            let is_computed = |path| place_of(node, path).is_none();
            file.document().body.walk(&mut |expr| has_one |= path_read_by(expr).is_some_and(is_computed));
        }
        has_one
    })
}

/// An archive has all of its `source_dir` but its `excludes`.
fn packed_by<'f>(node: Node<'_>, block: &Block, files: &'f [PathBuf]) -> Option<&'f PathBuf> {
    let dir = place_of(node, block.body.value("source_dir").filter(|_| block.kind != "module")?)?;
    let excludes = block.body.value("excludes").map(Expr::children).unwrap_or_default();
    let is_excluded = |file: &PathBuf| {
        let mut patterns = excludes.iter().filter_map(|(pattern, _)| pattern.as_str());
        patterns.any(|pattern| first_match(&dir, pattern, std::slice::from_ref(file)).is_some())
    };
    files.iter().find(|file| file.starts_with(&dir) && !is_excluded(file))
}

/// With `*` for each part that is not written out. `None` where no part is.
fn pattern_of(node: Node<'_>, pattern: &Expr) -> Option<String> {
    let pattern = pattern.unwrapped();
    let piece = |part: &Part| if let Part::Text(text) = part { text.to_string() } else { "*".to_owned() };
    match &pattern.kind {
        ExprKind::String(text) => Some(text.to_string()),
        ExprKind::Template(parts) => Some(parts.iter().map(piece).collect()),
        _ => {
            let reference = pattern.as_reference().and(pattern.references().into_iter().next())?;
            references::definition(node, reference)?.1.expr.as_str().map(str::to_owned)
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

fn glob(pattern: &str) -> Option<GlobMatcher> {
    GlobBuilder::new(pattern).literal_separator(true).build().ok().map(|glob| glob.compile_matcher())
}

/// A pattern that is not understood matches everything.
fn first_match<'f>(start: &Path, pattern: &str, files: &'f [PathBuf]) -> Option<&'f PathBuf> {
    let pattern = pattern.trim_start_matches("./");
    let glob = glob(pattern);
    let mut in_reach = files.iter().filter(|file| file.starts_with(start) || pattern.starts_with(".."));
    in_reach.find(|file| glob.as_ref().is_none_or(|glob| glob.is_match(relative(file, start))))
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
