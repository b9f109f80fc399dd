//! Callers that cannot be followed: a broken file, a computed `source`, or a stack. Each could be calling a module
//! that is about to change.

use std::collections::BTreeSet;
use std::path::Path;

use path_clean::PathClean;

use super::folders::Folders;
use crate::config::{Call, Ignores, Module};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{FolderId, Paths};
use crate::source::{Location, Source, Span};
use crate::syntax::{ExprKind, Part};

/// How many locals a computed source is followed through.
const MAX_STEPS: usize = 16;

type Suspects = Vec<(FolderId, Diagnostic)>;

/// Fills in `Folder::suspects`.
///
/// A broken file that `is_left_out` holds nothing back, and gets a warning if a module that it names changes.
pub(super) fn record(folders: &mut Folders, paths: &Paths, is_left_out: impl Fn(&Path) -> bool) {
    for index in 0..folders.all.len() {
        let module = &folders.all[index].module;
        let mut suspects = of_broken_files(folders, module, paths, &is_left_out);
        for call in module.calls.iter().filter(|call| call.source().is_none()) {
            suspects.extend(of_computed_source(folders, module, call));
        }
        folders.all[index].suspects.extend(suspects);
    }
    for (id, blocker) in of_stacks(folders) {
        folders.all[id.0].suspects.push((id, blocker));
    }
    let mut ignores = Ignores::default();
    for folder in &mut folders.all {
        folder.suspects.retain(|(_, message)| !ignores.accepts(message));
    }
}

/// The folders whose relative paths are quoted in `source`, each with the place: all that can be known of the calls
/// in a file that is not understood.
fn named_in(folders: &Folders, dir: &Path, source: &std::sync::Arc<Source>) -> Vec<(FolderId, Location)> {
    let mut named = Vec::new();
    let mut start = 0;
    for piece in source.text.split(['"', '\n', '\r']) {
        if (piece.starts_with("./") || piece.starts_with(".."))
            && let Some(id) = folders.resolve(&dir.join(piece).clean()).and_then(|dir| folders.find(&dir))
        {
            named.push((id, source.at(Span::new(start, start + piece.len()))));
        }
        start += piece.len() + 1;
    }
    named
}

fn of_broken_files(folders: &Folders, module: &Module, paths: &Paths, is_left_out: impl Fn(&Path) -> bool) -> Suspects {
    let mut suspects = Suspects::new();
    let mut seen = BTreeSet::new();
    for (location, message) in module.errors.iter().filter(|(location, _)| seen.insert(&location.source.path)) {
        let path = &location.source.path;
        for (id, at) in named_in(folders, &module.dir, &location.source) {
            let name = paths.show(&folders.all[id.0].module.dir);
            let summary = format!("{} calls {name}, and was not changed with it", paths.show(path));
            let warning = Diagnostic::new(Code::UnreadCaller, summary)
                .at(at)
                .why("The file does not parse, and is excluded or ignored by git.");
            let blocker = Diagnostic::unreadable(location.clone(), message).next(paths.way_past(path));
            suspects.push((id, if is_left_out(path) { warning } else { blocker }));
        }
    }
    suspects
}

fn of_stacks(folders: &Folders) -> Suspects {
    let mut suspects = Suspects::new();
    for path in &folders.stacks {
        let (Some(dir), Ok(text)) = (path.parent(), folders.store.text(path)) else { continue };
        for (id, at) in named_in(folders, dir, &Source::new(path, text)) {
            let blocker = Diagnostic::new(
                Code::NotUnderstood,
                "a stack calls this module, and tfmigrate does not read stacks",
            )
            .at(at)
            .why("The stack's component would not be changed with the module.")
            .next("Write `# tfmigrate:ignore not-understood` above the component to go ahead, and change it by hand.");
            suspects.push((id, blocker));
        }
    }
    suspects
}

fn of_computed_source(folders: &Folders, module: &Module, call: &Call) -> Suspects {
    let start = fixed_text(module, call, End::First).unwrap_or_default();
    let is_local = start.is_empty() || start.starts_with(['.', '/']) || start.starts_with("file:");
    if !is_local {
        return Suspects::new();
    }
    let end = fixed_text(module, call, End::Last).unwrap_or_default().replace("//", "/");
    let end = end.trim_start_matches(['.', '/']).trim_end_matches('/');
    let summary = format!("the source of module.{} is computed, and could be a module that would change", call.name);
    let blocker = Diagnostic::new(Code::UnknownSource, summary)
        .at(call.block.location())
        .why("A caller that is not migrated with its module would silently get other provider settings.")
        .next("Write the source as a plain string for this migration, then plan again.");
    let mut suspects = Suspects::new();
    for (id, folder) in folders.all.iter().enumerate() {
        let other = &folder.module;
        let is_root_below = other.dir.starts_with(&module.dir) && other.backend().is_some();
        if other.dir != module.dir && !is_root_below && other.dir.to_string_lossy().ends_with(end) {
            suspects.push((FolderId(id), blocker.clone()));
        }
    }
    suspects
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    First,
    Last,
}

/// The text at one end of a computed `source`, as far as literals and locals show. A default shows only whether the
/// source is a path.
fn fixed_text(module: &Module, call: &Call, end: End) -> Option<String> {
    let mut expr = call.block.value("source")?.expr;
    for _ in 0..MAX_STEPS {
        expr = match (&expr.unwrapped().kind, expr.unwrapped().as_reference()) {
            (ExprKind::String(text), _) => return Some(text.to_string()),
            (ExprKind::Template(parts), _) => match if end == End::Last { parts.last()? } else { parts.first()? } {
                Part::Text(text) => return Some(text.to_string()),
                Part::Interpolation(_, inner) => inner,
                _ => return None,
            },
            (_, Some(("local", [name]))) => module.local(name.name()?)?.expr,
            (_, Some(("var", [name]))) if end == End::First => module.variable(name.name()?)?.default()?.expr,
            _ => return None,
        };
    }
    None
}
