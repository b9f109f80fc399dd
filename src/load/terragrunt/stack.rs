//! The units that `terragrunt stack generate` makes of a `terragrunt.stack.hcl`. What it has generated is not read.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use path_clean::PathClean;

use super::evaluate::{Files, Run, Scope};
use super::unit::{Code, Origin, Unit, code};
use super::{STACK_FILE, UNIT_FILES};
use crate::eval::concrete::{HOLE, Members, Value};
use crate::source::{Location, Source, Span};
use crate::syntax::Block;

/// Stacks nest a few levels deep. One that goes on past this includes itself.
const MAX_DEPTH: usize = 16;

pub(super) struct Stacks<'a> {
    pub files: &'a Files,
    pub repository: Option<&'a Path>,
}

impl Stacks<'_> {
    pub fn units_of(&self, path: &Path) -> Vec<Unit> {
        let mut units = Vec::new();
        self.expand(path, path.parent().unwrap_or(path), Value::UNKNOWN, 0, &mut units);
        units
    }

    /// `dir` is where the stack at `path` is run, or is generated to.
    fn expand(&self, path: &Path, dir: &Path, values: Value, depth: usize, units: &mut Vec<Unit>) {
        let start = Source::new(path, "").at(Span::default());
        let file = match self.files.get(path) {
            Ok(file) if depth < MAX_DEPTH => file,
            Ok(_) => return units.push(Unit::unknown(dir, start, "its stack includes itself".into())),
            Err(reason) => {
                return units.push(Unit::unknown(dir, start, format!("its stack cannot be read ({reason})")));
            }
        };
        let run = Run::new(self.files, self.repository, dir);
        let mut scope = Scope::new(&run, Arc::clone(&file), dir);
        scope.names.insert("values".into(), values.clone());
        for block in &file.body.blocks {
            let at = file.source.at(block.header());
            let arguments = scope.arguments(&block.body);
            if block.kind == "include" {
                match arguments.member("path").and_then(Value::as_str) {
                    Some(included) => self.expand(&dir.join(included).clean(), dir, values.clone(), depth + 1, units),
                    None => units.push(Unit::unknown(dir, at, "the path of this include is computed".into())),
                }
            } else if block.kind == "unit" || block.kind == "stack" {
                self.add(&scope, block, at, depth, units);
            }
        }
    }

    fn add(&self, scope: &Scope<'_>, block: &Block, at: Location, depth: usize, units: &mut Vec<Unit>) {
        let arguments = scope.arguments(&block.body);
        let source = arguments.member("source").map_or(HOLE.into(), Value::sketch);
        let Some(dir) = generated_dir(scope, block) else {
            return units.push(Unit::unknown(&scope.dir, at, "the path of this part of its stack is computed".into()));
        };
        let name = if block.kind == "stack" { STACK_FILE } else { UNIT_FILES[0] };
        let template = match code(&source, scope.file.source.path.parent().unwrap_or(&scope.dir)) {
            Code::Local { dir, .. } => Some(dir.join(name)),
            // A repository often names its own catalogue by its address.
            Code::Remote(within) => {
                let own = self.repository.map(|top| top.join(within).join(name));
                own.filter(|file| self.files.store.has(file))
            }
            Code::Own | Code::Unknown(_) => {
                return units.push(Unit::unknown(&dir, at, "its source is computed".into()));
            }
        };
        let values = arguments.member("values").cloned().unwrap_or_else(|| Value::object(Members::new()));
        if block.kind == "unit" {
            let autoinclude =
                scope.file.autoinclude(block.label(0)).map(|file| (Arc::new(file), names_in_autoinclude(scope)));
            let origin = Origin { file: template, dir, values, autoinclude };
            units.push(Unit::read(origin, self.files, self.repository));
            return;
        }
        if let Some(template) = template {
            self.expand(&template, &dir, values, depth + 1, units);
        }
        if block.body.blocks_of("autoinclude").next().is_some() {
            units.push(Unit::unknown(&dir, at, "an autoinclude block changes this stack".into()));
        }
    }
}

fn generated_dir(scope: &Scope<'_>, block: &Block) -> Option<PathBuf> {
    let path = scope.value(block.body.value("path")?);
    let is_direct = match block.body.value("no_dot_terragrunt_stack") {
        Some(flag) => scope.value(flag).flag().ok()?,
        None => false,
    };
    Some(scope.dir.join(if is_direct { "." } else { ".terragrunt-stack" }).join(path.as_str()?).clean())
}

/// An `autoinclude` block reads its stack's locals and values, and the paths of the stack's parts.
fn names_in_autoinclude(scope: &Scope<'_>) -> Members {
    let mut names = scope.names.clone();
    names.extend(scope.exposed().member("locals").map(|locals| ("local".into(), locals.clone())));
    for kind in ["unit", "stack"] {
        let path_of =
            |block| generated_dir(scope, block).map_or(Value::UNKNOWN, |dir| Value::string(dir.to_string_lossy()));
        let parts =
            scope.file.body.blocks_of(kind).map(|block| (block.label(0), Value::object([("path", path_of(block))])));
        names.insert(kind.into(), Value::object(parts));
    }
    names
}
