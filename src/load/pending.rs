//! Warns of the migration files in `tfmigrate/` whose moves the configuration has made and the states have not.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::migration_files::{environment, is_migration_file};
use super::store::read_text;
use crate::addr::{Address, Relocation};
use crate::diagnostic::{Code, Diagnostic, list, shell_word};
use crate::migration_file::{Action, Candidates, FOLDER, Parsed, Side, Wildcard, pending_moves};
use crate::model::{Node, Project};
use crate::rewrite::moves::holds_objects;
use crate::source::Source;
use crate::state::{Editor, Origin, State};

/// Where this checkout notes that it has run a file, since a remote state is read only with `--remote`.
pub fn receipt(home: &Path, file: &Source) -> PathBuf {
    home.join(".tfmigrate/ran").join(&blake3::hash(file.text.as_bytes()).to_hex()[..16])
}

pub(super) fn warn(project: &mut Project) {
    let mut warnings = Vec::new();
    let mut migrated = Vec::new();
    let files = files(project.paths.home());
    let literals = literals(&files);
    let mut ends: BTreeMap<(&str, &str), Option<Rc<End<'_>>>> = BTreeMap::new();
    for parsed in &files {
        let file = &parsed.file;
        let [from, to] = [&file.from, file.to.as_ref().unwrap_or(&file.from)].map(|side| {
            let end = || End::of(project, side, &literals).map(Rc::new);
            ends.entry((&side.dir, &side.workspace)).or_insert_with(end).clone()
        });
        let (Some(from), Some(to)) = (from, to) else { continue };
        let from = from.after_pending_moves(parsed).map_or(from, Rc::new);
        for action in &file.actions {
            let mut moves = match action {
                Action::Move(relocation) => vec![relocation.clone()],
                Action::MoveMatching(wildcard) => {
                    [matches_in_state(wildcard, &from, &to), matches_in_files(wildcard, &to)].concat()
                }
                _ => continue,
            };
            moves.retain(|relocation| is_made_in_the_files(relocation, &from, &to));
            migrated.extend(moves.into_iter().map(|relocation| (from.top.root_id, relocation.from)));
        }
        let roots: Vec<_> = [from.top, to.top].into_iter().filter(|top| top.root().is_selected).collect();
        if !roots.is_empty()
            && let Some(warning) = warning(parsed, &from, &to)
        {
            warnings.extend(roots.iter().map(|top| (top.root_id, warning.clone())));
        }
    }
    for (root, address) in migrated {
        project.root_mut(root).migrated.push(address);
    }
    for (root, warning) in warnings {
        let root = project.root_mut(root);
        root.diagnostics.push(warning);
        root.has_pending_migration = true;
    }
}

/// One that cannot be read is reported when it is run.
fn files(home: &Path) -> Vec<Parsed> {
    let entries = fs::read_dir(home.join(FOLDER)).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).filter(|path| is_migration_file(path)).collect();
    paths.sort();
    let env = environment();
    let read = |path: PathBuf| Parsed::read(&Source::new(&path, read_text(&path).ok()?), &env).ok();
    paths.into_iter().filter_map(read).collect()
}

/// The pieces of text in all `xmv` patterns.
fn literals(files: &[Parsed]) -> Vec<&str> {
    let mut literals = BTreeSet::new();
    for action in files.iter().flat_map(|parsed| &parsed.file.actions) {
        if let Action::MoveMatching(wildcard) = action {
            literals.extend(wildcard.literals_of_from().chain(wildcard.literals_of_to()));
        }
    }
    literals.into_iter().filter(|literal| !literal.is_empty()).collect()
}

/// One side of a migration.
struct End<'p> {
    top: Node<'p>,
    /// `None` if it was not read.
    state: Option<Editor>,
    literals: &'p [&'p str],
    /// The state's objects, and the resources that the files declare. Each is made on first use.
    objects: OnceCell<Candidates>,
    resources: OnceCell<Candidates>,
}

impl<'p> End<'p> {
    fn of(project: &'p Project, side: &Side, literals: &'p [&'p str]) -> Option<Self> {
        let dir = dunce::canonicalize(project.paths.home().join(&side.dir)).ok()?;
        let top = project.deployed_from(&dir)?;
        let root = top.root();
        let is_its = |state| root.unit_of(state).is_none_or(|unit| unit.dir == dir);
        let found = root.states.iter().find(|state| state.workspace == side.workspace && is_its(state));
        let absent = || Arc::new(State::absent(Origin::Local(dir.clone()), "".into()));
        let state = found.cloned().or_else(|| root.has_read_every_state().then(absent));
        Some(Self::new(top, state.as_ref().map(Editor::new), literals))
    }

    fn new(top: Node<'p>, state: Option<Editor>, literals: &'p [&'p str]) -> Self {
        Self { top, state, literals, objects: OnceCell::new(), resources: OnceCell::new() }
    }

    /// This side once the `moved` blocks that the file lists have acted. `None` if they have nothing to do.
    fn after_pending_moves(&self, parsed: &Parsed) -> Option<Self> {
        let moves = pending_moves::to_make(self.state.as_ref()?, &parsed.file.pending_moves, &parsed.file.actions);
        let mut state = self.state.as_ref().filter(|_| !moves.is_empty())?.clone();
        // A conflict is reported when the file is run.
        let _ = state.relocate(&moves);
        Some(Self::new(self.top, Some(state), self.literals))
    }

    fn objects(&self) -> &Candidates {
        self.objects.get_or_init(|| {
            let objects = self.state.iter().flat_map(|state| state.instances(&Address::default()));
            Candidates::new(objects.filter(holds_objects).collect(), self.literals)
        })
    }

    fn resources(&self) -> &Candidates {
        self.resources.get_or_init(|| {
            let mut declared = Vec::new();
            for node in self.top.all() {
                let resources = node.module().resources();
                declared.extend(resources.map(|(_, it)| Address::of_resource(node.instance(), it.addr.clone(), None)));
            }
            declared.retain(holds_objects);
            Candidates::new(declared, self.literals)
        })
    }

    fn holds(&self, address: &Address) -> Option<bool> {
        Some(!self.state.as_ref()?.instances(address).is_empty())
    }
}

fn warning(parsed: &Parsed, from: &End<'_>, to: &End<'_>) -> Option<Diagnostic> {
    let paths = &from.top.project.paths;
    let may_be_pending = parsed.file.to.is_some() && !receipt(paths.home(), &parsed.header.source).exists();
    let mut waiting = Vec::new();
    let mut is_sure = false;
    for action in &parsed.file.actions {
        let is_made = |relocation: &Relocation| is_made_in_the_files(relocation, from, to);
        match action {
            Action::Move(relocation) => {
                let is_pending = from.holds(&relocation.from).or_else(|| to.holds(&relocation.to).map(|has| !has));
                if is_made(relocation) && is_pending.unwrap_or(may_be_pending) {
                    waiting.push(relocation.from.to_string());
                    is_sure |= is_pending.is_some();
                }
            }
            Action::MoveMatching(wildcard) if from.state.is_some() => {
                for relocation in matches_in_state(wildcard, from, to).into_iter().filter(is_made) {
                    waiting.push(relocation.from.to_string());
                    is_sure = true;
                }
            }
            Action::MoveMatching(wildcard) if may_be_pending => {
                let may_wait = |it: &Relocation| is_made(it) && to.holds(&it.to) != Some(true);
                if matches_in_files(wildcard, to).iter().any(may_wait) {
                    waiting.push(format!("what matches {}", wildcard.from));
                }
            }
            _ => {}
        }
    }
    if waiting.is_empty() {
        return None;
    }
    let name = paths.in_repository(&parsed.header.source.path);
    let mut next = format!("Run `tfmigrate apply {}` at the top of the repository first.", shell_word(&name));
    if !is_sure {
        next += " If that is done, delete the file. --remote reads the states and tells.";
    }
    let summary = if is_sure { format!("{name} has not been run") } else { format!("{name} may not have been run") };
    let why = format!("Until it is, the engine would destroy {} and create it anew.", list(waiting));
    Some(Diagnostic::new(Code::PendingMigration, summary).at(parsed.header.clone()).why(why).next(next))
}

/// The moves that an `xmv` would make now.
fn matches_in_state(wildcard: &Wildcard, from: &End<'_>, to: &End<'_>) -> Vec<Relocation> {
    let mut objects = from.objects().with(wildcard.literals_of_from());
    if from.top.root_id == to.top.root_id {
        objects.retain(|object| !wildcard.has_given(object));
    }
    objects.iter().filter_map(|object| wildcard.move_of(object)?.ok()).collect()
}

/// The moves of an `xmv` that would end at a resource which the destination declares. They need no state.
fn matches_in_files(wildcard: &Wildcard, to: &End<'_>) -> Vec<Relocation> {
    to.resources().with(wildcard.literals_of_to()).into_iter().filter_map(|block| wildcard.move_to(block)).collect()
}

fn is_made_in_the_files(relocation: &Relocation, from: &End<'_>, to: &End<'_>) -> bool {
    let is_same_block =
        from.top.root_id == to.top.root_id && relocation.from.without_keys() == relocation.to.without_keys();
    to.top.declaring(&relocation.to).is_some() && (is_same_block || from.top.declaring(&relocation.from).is_none())
}
