//! The paths in a module's own files. Whatever looks like one follows, and the proof refuses where an object stores it.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::path_prefix::PathPrefix;
use crate::config::{ConfigFile, functions};
use crate::diagnostic::{Code, Diagnostic};
use crate::edit::Edit;
use crate::model::{FolderId, MovedDir, Node, Project, Symbol, references};
use crate::source::Span;
use crate::syntax::{Block, Expr, ExprKind, Part};

/// The settings of the local backend that are paths.
const STATE_PATHS: [&str; 2] = ["path", "workspace_dir"];

pub fn edits<'p>(project: &'p Project, folder: FolderId, moved: &MovedDir) -> Vec<(&'p Arc<ConfigFile>, Edit)> {
    let home = project.folder(folder);
    let roots: BTreeSet<&Path> = project.instances(folder).map(|node| node.top().module().dir.as_path()).collect();
    let mut edits = Vec::new();
    for file in home.all_files().chain(&home.tests).filter(|file| file.is_on_disk()) {
        let mut finder =
            Finder { file, dir: &home.module.dir, roots: &roots, moved, seen: BTreeSet::new(), edits: Vec::new() };
        for block in &file.document().body.blocks {
            finder.block(block);
        }
        edits.extend(finder.edits.into_iter().map(|edit| (file, edit)));
    }
    edits
}

struct Finder<'a> {
    file: &'a ConfigFile,
    dir: &'a Path,
    /// Where the engine runs when it reads the file.
    roots: &'a BTreeSet<&'a Path>,
    moved: &'a MovedDir,
    /// The strings whose start has been dealt with.
    seen: BTreeSet<Span>,
    edits: Vec<Edit>,
}

impl Finder<'_> {
    fn block(&mut self, block: &Block) {
        // A test's `run` has its `module` inside.
        for call in [block].into_iter().chain(&block.body.blocks).filter(|it| it.kind == "module") {
            if let Some(source) = call.body.value("source").filter(|source| self.seen.insert(source.span)) {
                let prefix = self
                    .start_of(source)
                    .filter(|prefix| prefix.text.starts_with("./") || prefix.text.starts_with("../"));
                self.edits.extend(prefix.and_then(|prefix| prefix.following(self.dir, self.moved)));
            }
        }
        for path in state_paths(block) {
            self.path_from_root(path);
        }
        block.arguments(&mut Vec::new(), &mut |name, value, _| {
            if !matches!(name, "description" | "error_message") {
                value.walk(&mut |expr| self.expression(expr, name));
            }
        });
    }

    fn expression(&mut self, expr: &Expr, argument: &str) {
        let is_command = argument == "command";
        match &expr.kind {
            ExprKind::Call(call) if functions::reads_path(&call.name) => {
                call.arguments.iter().take(1).for_each(|it| self.path_from_root(it))
            }
            ExprKind::Template(parts) => parts.iter().for_each(|part| self.after_interpolation(part, is_command)),
            _ => {}
        }
        if is_command && matches!(expr.kind, ExprKind::String(_) | ExprKind::Template(_)) {
            let text = &self.file.source[expr.span];
            for (offset, _) in
                text.match_indices("../").filter(|(at, _)| text[..*at].ends_with([' ', '"', '\'', '=', '\n']))
            {
                self.way_from_root(PathPrefix::at(&self.file.source, expr.span.start() + offset, true));
            }
        } else if self
            .start_of(expr)
            .is_some_and(|prefix| prefix.text.starts_with("./") || prefix.text.starts_with("../"))
        {
            self.path_from_root(expr);
        }
    }

    /// `${path.module}/../certs`.
    fn after_interpolation(&mut self, part: &Part, is_command: bool) {
        let Part::Interpolation(span, inner) = part else { return };
        let inner = inner.as_call("abspath").and_then(<[Expr]>::first).unwrap_or(inner);
        let Some(("path", [name])) = inner.as_reference() else { return };
        if !self.file.source.text[span.end()..].starts_with('/') {
            return;
        }
        let prefix = PathPrefix::at(&self.file.source, span.end() + 1, is_command);
        match name.name() {
            Some("module") => self.edits.extend(prefix.following(self.dir, self.moved)),
            _ => self.way_from_root(prefix),
        }
    }

    fn start_of(&self, expr: &Expr) -> Option<PathPrefix<'_>> {
        let is_string = matches!(expr.kind, ExprKind::String(_) | ExprKind::Template(_))
            && self.file.source[expr.span].starts_with('"');
        is_string.then(|| PathPrefix::at(&self.file.source, expr.span.start() + 1, false))
    }

    fn path_from_root(&mut self, path: &Expr) {
        let file = self.file;
        if self.start_of(path).is_some_and(|prefix| !prefix.text.starts_with(['/', '~'])) && self.seen.insert(path.span)
        {
            self.way_from_root(PathPrefix::at(&file.source, path.span.start() + 1, false));
        }
    }

    /// Where the roots that use the file disagree, the proof refuses it.
    fn way_from_root(&mut self, prefix: PathPrefix<'_>) {
        let mut edits = self.roots.iter().map(|root| prefix.following(root, self.moved));
        let first = edits.next().flatten();
        if edits.all(|edit| edit == first) {
            self.edits.extend(first);
        }
    }
}

/// The settings of a local backend, or of a `terraform_remote_state` that reads one.
pub fn state_paths(block: &Block) -> Vec<&Expr> {
    let is_reader = block.label(0) == "terraform_remote_state"
        && block.body.value("backend").and_then(Expr::as_str) == Some("local");
    let holders = block
        .body
        .blocks
        .iter()
        .filter(|it| (it.kind == "backend" && it.label(0) == "local") || (is_reader && it.kind == "config"));
    let mut paths: Vec<&Expr> =
        holders.flat_map(|holder| STATE_PATHS.map(|name| holder.body.value(name))).flatten().collect();
    if let Some(config) = block.body.value("config").filter(|_| is_reader) {
        paths.extend(STATE_PATHS.iter().filter_map(|name| Some(&config.member(name)?.value)));
    }
    paths
}

/// What the proof cannot see: a state whose place is made from the folder, and paths that inputs give.
pub fn obstacles(top: Node<'_>, moved: &MovedDir) -> Vec<Diagnostic> {
    let mut blockers = Vec::new();
    let module = top.module();
    if let Some(backend) = module.backend().filter(|it| it.kind() != "local" && module.dir.starts_with(&moved.from)) {
        let read = references::in_block(&backend.parent.file, backend.parent).into_iter().map(|found| found.symbol);
        let locals = top.project.index(top.folder_id()).behind(read, |symbol| matches!(symbol, Symbol::Local(_)));
        let mut used: Vec<_> = backend.block.references().into_iter().map(|(_, reference)| reference).collect();
        used.extend(locals.iter().filter_map(|it| module.local(it.name())).flat_map(|value| value.expr.references()));
        if used.iter().any(|reference| reference.root == "path") {
            blockers.push(state_follows_folder(&top.project.paths.name(&module.dir)).at(backend.location()));
        }
    }
    if let Some(backend) = module.backend().filter(|it| it.kind() == "local") {
        let given = top.root().backend_configs.iter().flat_map(|it| &it.settings).chain(&top.root().initialized);
        let mut paths = given.filter(|(name, _)| STATE_PATHS.contains(&name.as_str()));
        if paths.any(|(_, path)| moved.misleads(&module.dir, Path::new(path.as_str()))) {
            blockers.push(state_follows_folder(&top.project.paths.name(&module.dir)).at(backend.location()));
        }
    }
    for file in top.root().inputs.iter().filter(|file| file.is_whole_file()) {
        for value in file.values.iter().filter(|value| module.variables.contains_key(&value.name)) {
            let mut is_left_behind = false;
            value.value.walk(&mut |expr| {
                let is_path = expr.as_str().is_some_and(|text| text.starts_with("./") || text.starts_with("../"));
                is_left_behind |= is_path
                    && PathPrefix::at(&file.source, expr.span.start() + 1, false)
                        .following(&module.dir, moved)
                        .is_some();
            });
            if is_left_behind {
                let blocker = Diagnostic::new(
                    Code::CannotMove,
                    format!("var.{} has a path that would lead elsewhere", value.name),
                )
                .at(file.source.at(value.name_span))
                .why("The proof does not follow a root's inputs, so it cannot tell whether an object stores the path.")
                .next("Write the path where it is read, starting with `${path.module}/`, then run this again.");
                blockers.push(blocker);
            }
        }
    }
    blockers
}

pub fn state_follows_folder(name: &str) -> Diagnostic {
    Diagnostic::new(Code::CannotMove, format!("the place of the state of {name} depends on its folder"))
        .why("From the new folder the engine would find no state, and create everything again.")
        .next("Pin it first: write the key that it has now as a literal, in a backend or a `remote_state` block of its own.")
}
