//! A digest of what an unknown input is made from, so that two commits can tell whether it may differ: the files that it
//! reads, its locals in any of the unit's files, and the units of its dependencies.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::evaluate::Scope;
use crate::config::TerragruntFile;
use crate::syntax::{self, Expr, Step};

/// For an input that is set by name. `merged` are the files of the unit.
pub(super) fn of_value(scope: &Scope<'_>, merged: &[Scope<'_>], expr: &Expr) -> String {
    let files = files(scope, merged);
    let mut origin = Origin::new(merged, &files);
    origin.add(&scope.file, expr, true);
    origin.digest()
}

/// For one `member` of a computed map of inputs. The map's locals hold many other values, so only what has the
/// member's name counts.
pub(super) fn of_member(scope: &Scope<'_>, merged: &[Scope<'_>], map: &Expr, member: Option<&str>) -> String {
    let files = files(scope, merged);
    let mut origin = Origin::new(merged, &files);
    origin.add(&scope.file, map, false);
    if let Some(member) = member {
        origin.add_namesakes(member);
    }
    origin.digest()
}

pub(super) fn digest(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..16].to_owned()
}

fn files(scope: &Scope<'_>, merged: &[Scope<'_>]) -> Vec<Arc<TerragruntFile>> {
    let consulted = scope.run.consulted.borrow();
    merged.iter().map(|scope| &scope.file).chain(&consulted.0).cloned().collect()
}

struct Origin<'a, 'r> {
    merged: &'a [Scope<'r>],
    files: &'a [Arc<TerragruntFile>],
    /// A set, since a local that moves to another file is the same.
    parts: BTreeSet<String>,
    seen: BTreeSet<*const Expr>,
}

impl<'a, 'r> Origin<'a, 'r> {
    fn new(merged: &'a [Scope<'r>], files: &'a [Arc<TerragruntFile>]) -> Self {
        Self { merged, files, parts: BTreeSet::new(), seen: BTreeSet::new() }
    }

    fn digest(self) -> String {
        digest(&Vec::from_iter(self.parts).join("\0"))
    }

    /// `None` for a file that was only read, as by `read_terragrunt_config`.
    fn scope_of(&self, file: &TerragruntFile) -> Option<&'a Scope<'r>> {
        self.merged.iter().find(|scope| std::ptr::eq(&*scope.file, file))
    }

    fn add(&mut self, file: &TerragruntFile, expr: &Expr, follows_locals: bool) {
        match expr.as_reference() {
            Some(("dependency", [label, ..])) => self.add_dependency(label.name().unwrap_or_default()),
            Some((root @ ("local" | "include"), steps)) if follows_locals => {
                self.add_reference(file, expr, root, steps)
            }
            _ => {
                let path = expr.as_call("file").or(expr.as_call("templatefile")).and_then(<[Expr]>::first);
                let read = path.zip(self.scope_of(file)).and_then(|(path, it)| it.possible_texts(&it.value(path)));
                let texts = read.unwrap_or_default();
                // A path changes when its unit moves, so it counts only where the text is not known.
                for (child, _) in expr.children().into_iter().skip(usize::from(!texts.is_empty())) {
                    self.add(file, child, follows_locals);
                }
                self.parts.extend(texts);
            }
        }
    }

    fn add_dependency(&mut self, label: &str) {
        let named = self.merged.iter().flat_map(Scope::dependencies).rfind(|it| it.label == label);
        let unit = named.and_then(|it| Some(it.dir?.file_name()?.to_string_lossy().into_owned()));
        self.parts.extend(unit.map(|unit| format!("dependency.{label} = {unit}")));
    }

    fn add_reference(&mut self, file: &TerragruntFile, reference: &Expr, root: &str, steps: &[Step]) {
        if let Some(value) = self.scope_of(file).and_then(|scope| scope.value(reference).to_hcl()) {
            self.parts.insert(format!("{} = {value}", printed(reference)));
            return;
        }
        let names: Vec<&str> = steps.iter().map_while(Step::name).collect();
        if let Some((name, rest)) = names.split_first().filter(|_| root == "local") {
            self.add_definition(file, name, local(file, name).map(|value| selected(value, rest)));
        }
        // As in `local.env.locals.name` and `include.root.inputs.name`.
        for pair in names.windows(2).filter(|pair| matches!(pair[0], "locals" | "inputs")) {
            self.add_namesakes(pair[1]);
        }
        for key in steps.iter().filter_map(Step::key) {
            self.add(file, key, true);
        }
    }

    /// Each local of this name in any file, and each member of this name in a local or in `inputs`.
    fn add_namesakes(&mut self, name: &str) {
        for file in self.files {
            self.add_definition(file, name, local(file, name));
            let locals = file.body.blocks_of("locals").flat_map(|block| &block.body.attributes);
            for value in locals.map(|local| &local.value).chain(file.body.value("inputs")) {
                value.walk(&mut |expr| self.add_definition(file, name, expr.member(name).map(|it| &it.value)));
            }
        }
    }

    fn add_definition(&mut self, file: &TerragruntFile, name: &str, value: Option<&Expr>) {
        if let Some(value) = value.filter(|value| self.seen.insert(std::ptr::from_ref(*value))) {
            self.parts.insert(format!("{name} = {}", printed(value)));
            self.add(file, value, true);
        }
    }
}

fn local<'f>(file: &'f TerragruntFile, name: &str) -> Option<&'f Expr> {
    file.body.blocks_of("locals").find_map(|block| block.body.value(name))
}

/// The part of an object that `names` select, as far as it is written out.
fn selected<'e>(value: &'e Expr, names: &[&str]) -> &'e Expr {
    let member = names.split_first().and_then(|(name, rest)| Some((value.unwrapped().member(name)?, rest)));
    member.map_or(value, |(member, rest)| selected(&member.value, rest))
}

fn printed(expr: &Expr) -> String {
    syntax::print(expr, &mut |_| None)
}
