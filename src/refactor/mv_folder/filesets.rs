//! A `fileset` can reach into a folder by its pattern, with no path that could be edited.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use path_clean::PathClean;

use crate::model::{Node, Project, references, relative};
use crate::source::Location;
use crate::syntax::{Expr, ExprKind, Part};

/// Locals and variables are followed this far, which ends a cycle of them.
pub(super) const MAX_DEPTH: usize = 16;

/// Each `fileset` that starts outside `dir`, and whose pattern may match one of `files`.
pub fn matching(project: &Project, dir: &Path, files: &[PathBuf]) -> Vec<Location> {
    let mut found = Vec::new();
    for folder in project.folder_ids() {
        for file in project.folder(folder).module.files().filter(|file| file.mentions("fileset")) {
            file.document().body.walk(&mut |expr| {
                let Some([start, pattern]) = expr.as_call("fileset") else { return };
                let mut starts = project.instances(folder).filter_map(|node| place_of(node, start, MAX_DEPTH));
                if starts.any(|start| !start.starts_with(dir) && may_match(&start, pattern, files)) {
                    found.push(file.at(expr.span));
                }
            });
        }
    }
    found
}

fn may_match(start: &Path, pattern: &Expr, files: &[PathBuf]) -> bool {
    let pattern = pattern.as_str().unwrap_or("**").trim_start_matches("./");
    let glob = GlobBuilder::new(pattern).literal_separator(true).build().ok().map(|glob| glob.compile_matcher());
    let in_reach = files.iter().filter(|file| file.starts_with(start) || pattern.starts_with(".."));
    in_reach.map(|file| relative(file, start)).any(|name| glob.as_ref().is_none_or(|glob| glob.is_match(name)))
}

/// What `path` names in `node`, where the files fix that.
pub(super) fn place_of(node: Node<'_>, path: &Expr, depth: usize) -> Option<PathBuf> {
    let (path, root) = (path.unwrapped(), &node.top().module().dir);
    match (&path.kind, path.as_reference()) {
        (_, Some(("path", [name]))) if name.name() == Some("module") => Some(node.module().dir.clone()),
        (_, Some(("path", [_]))) => Some(root.clone()),
        (_, Some(_)) => {
            let (owner, value) = references::definition(node, path.references().into_iter().next()?)?;
            place_of(owner, value.expr, depth.checked_sub(1)?)
        }
        (ExprKind::String(text), _) => Some(root.join(text).clean()),
        (ExprKind::Template(parts), _) => match &parts[..] {
            [Part::Interpolation(_, start), Part::Text(rest)] => {
                Some(place_of(node, start, depth)?.join(rest.strip_prefix('/')?).clean())
            }
            _ => None,
        },
        _ => place_of(node, path.as_call("abspath")?.first()?, depth),
    }
}
