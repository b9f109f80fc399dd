//! Finds what a command line names, or says what comes nearest.

use crate::addr::ModulePath;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::locator::{self, Locator};
use crate::model::{FolderId, Node, Project};
use crate::rewrite::Stop;

/// How alike two addresses must be for one to be offered in place of the other.
const LIKENESS: f64 = 0.5;

/// One use of the module that a job acts on.
pub fn start(project: &Project, folder: FolderId) -> Result<Node<'_>, Stop> {
    project.first_use(folder).ok_or_else(|| Stop::Usage(format!("no root uses {}", project.show_folder(folder))))
}

/// The module that declares `locator`.
pub fn declaring<'p>(start: Node<'p>, locator: &Locator) -> Result<Node<'p>, Stop> {
    let node = module(start, &locator.module.path())?;
    if locator.symbol.is_declared_in(node.module()) || locator.symbol.is_expected_by(node.module()) {
        return Ok(node);
    }
    Err(missing(start, &locator.to_string()))
}

/// The module at `path` below `start`, whose files must be the user's own.
pub fn module<'p>(start: Node<'p>, path: &ModulePath) -> Result<Node<'p>, Stop> {
    let mut node = start;
    for (depth, name) in path.0.iter().enumerate() {
        let reached = ModulePath(path.0[..=depth].to_vec());
        let Some((call, child)) = node.call(name) else { return Err(missing(start, &reached.to_string())) };
        let Some(child) = child.filter(|child| !child.is_downloaded()) else {
            let blocker = Diagnostic::new(Code::CannotMove, format!("{reached} is not a local module"))
                .at(call.block.location())
                .why("Its files are not in this repository, and the next `init` would undo an edit to a download.")
                .next("Copy the module into the repository and point `source` at the copy, then run this again.");
            return Err(blocker.into());
        };
        node = child;
    }
    Ok(node)
}

pub fn missing(start: Node<'_>, wanted: &str) -> Stop {
    let depth = wanted.matches("module.").count().max(1);
    let names = locator::all_below(start, depth).into_iter().map(|locator| locator.to_string());
    not_among(start, wanted, names)
}

pub fn not_among(start: Node<'_>, wanted: &str, names: impl Iterator<Item = String>) -> Stop {
    let likeness = |name: &str| {
        let is_inside = name.ends_with(&format!(".{wanted}"));
        if is_inside { 1.0 } else { strsim::normalized_damerau_levenshtein(wanted, name) }
    };
    let mut ranked: Vec<(f64, String)> = names.map(|name| (likeness(&name), name)).collect();
    ranked.retain(|(likeness, _)| *likeness >= LIKENESS);
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
    let nearest: Vec<String> = ranked.into_iter().take(3).map(|(_, name)| name).collect();
    let place = match start.project.show_folder(start.folder_id()).as_str() {
        "." => "this folder".to_owned(),
        folder => folder.to_owned(),
    };
    if nearest.is_empty() {
        return Stop::Usage(format!("{place} has no {wanted}"));
    }
    Stop::Usage(format!("{place} has no {wanted}; did you mean {}?", nearest.join(" or ")))
}
