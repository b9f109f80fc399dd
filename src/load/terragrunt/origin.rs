//! A digest of what an unknown value is made from, so that two commits can tell whether it may differ.
//!
//! It covers the whole expression, with each local, each file that is read and each dependency in place of its name. Where
//! only one member of a value is wanted, the others are left out as far as the text shows which they are.

use std::collections::BTreeSet;
use std::path::Path;

use path_clean::PathClean;
use rustc_hash::FxHashMap;

use super::evaluate::Scope;
use crate::eval::concrete::Value;
use crate::model::relative;
use crate::syntax::{self, Expr, ExprKind, Step};

/// Locals and files are followed this far, which ends a cycle of them.
const MAX_DEPTH: usize = 64;

/// The functions whose first argument is the path of a file that they read.
const READ_A_FILE: &[&str] =
    &["file", "templatefile", "read_terragrunt_config", "read_tfvars_file", "sops_decrypt_file"];

/// The way to a part of a value. `None` is a key that is not known.
type Selection<'e> = [Option<&'e str>];

/// Of `expr` in `scope`, or of one `member` of it. `merged` are the files of the unit.
pub(super) fn of(scope: &Scope<'_>, merged: &[Scope<'_>], expr: &Expr, member: Option<&str>) -> String {
    let selection = Vec::from_iter(member.map(Some));
    Origins { merged, known: FxHashMap::default(), depth: 0 }.of(scope, expr, &selection)
}

pub(super) fn digest(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..16].to_owned()
}

struct Origins<'a, 'r> {
    merged: &'a [Scope<'r>],
    /// By where the expression is in memory, and the selection.
    known: FxHashMap<(*const Expr, String), String>,
    depth: usize,
}

impl Origins<'_, '_> {
    fn of(&mut self, scope: &Scope<'_>, expr: &Expr, selection: &Selection<'_>) -> String {
        let key = (std::ptr::from_ref(expr), format!("{selection:?}"));
        if let Some(known) = self.known.get(&key) {
            return known.clone();
        }
        if self.depth >= MAX_DEPTH {
            return String::new();
        }
        self.depth += 1;
        let value = selected(&scope.value(expr), selection);
        let origin = digest(&value.unwrap_or_else(|| self.made_from(scope, expr.unwrapped(), selection)));
        self.depth -= 1;
        self.known.insert(key, origin.clone());
        origin
    }

    fn made_from(&mut self, scope: &Scope<'_>, expr: &Expr, selection: &Selection<'_>) -> String {
        let narrowed = match (&expr.kind, selection) {
            (ExprKind::Traversal(base, steps), _) => self.traversal(scope, base, steps, selection),
            (ExprKind::Object(members), [Some(name), rest @ ..])
                if members.iter().all(|it| it.key.as_str().is_some()) =>
            {
                Some(expr.member(name).map(|member| self.of(scope, &member.value, rest)).unwrap_or_default())
            }
            (ExprKind::Call(call), _) if !call.expands => self.call(scope, &call.name, &call.arguments, selection),
            _ => None,
        };
        narrowed.unwrap_or_else(|| self.as_written(scope, expr))
    }

    fn as_written(&mut self, scope: &Scope<'_>, expr: &Expr) -> String {
        syntax::print(expr, &mut |inner| (!std::ptr::eq(inner, expr)).then(|| self.of(scope, inner, &[])))
    }

    fn traversal(&mut self, scope: &Scope<'_>, base: &Expr, steps: &[Step], more: &Selection<'_>) -> Option<String> {
        let selection: Vec<Option<&str>> = steps.iter().map(Step::name).chain(more.iter().copied()).collect();
        let mut text = match (&base.kind, &selection[..]) {
            (ExprKind::Variable(root), rest) if root == "local" => self.local(scope, rest),
            (ExprKind::Variable(root), rest) if root == "include" => self.included(scope, rest),
            (ExprKind::Variable(root), [Some(label), rest @ ..]) if root == "dependency" => {
                format!("{} {rest:?}", self.dependency(scope, label))
            }
            (ExprKind::Variable(_), _) => return None,
            _ => self.of(scope, base, &selection),
        };
        for key in steps.iter().filter(|step| step.name().is_none()).filter_map(Step::key) {
            text += &self.of(scope, key, &[]);
        }
        // A value that is not taken apart gives one digest for all its members.
        let attributes = steps.iter().skip(usize::from(matches!(base.kind, ExprKind::Variable(_))));
        Some(attributes.fold(text, |text, step| text + step.name().unwrap_or(if step.is_splat() { "*" } else { "?" })))
    }

    fn call(&mut self, scope: &Scope<'_>, name: &str, arguments: &[Expr], selection: &Selection<'_>) -> Option<String> {
        if matches!(name, "merge" | "try") {
            let parts = Vec::from_iter(arguments.iter().map(|argument| self.of(scope, argument, selection)));
            return Some(format!("{name}{parts:?}"));
        }
        if name == "run_cmd" {
            let parts = arguments.iter().map(|it| self.of(scope, it, &[]) + &texts_named(scope, &scope.value(it)));
            return Some(format!("{name}{:?}", Vec::from_iter(parts)));
        }
        let (path, others) = arguments.split_first().filter(|_| READ_A_FILE.contains(&name))?;
        let path = scope.value(path);
        // A path changes when its unit moves, so what counts is the text.
        let read = match path.as_str().filter(|_| name == "read_terragrunt_config") {
            Some(path) => self.in_file(&other_scope(scope, &scope.dir.join(path).clean())?, selection),
            None => scope.possible_texts(&path).filter(|texts| !texts.is_empty())?.join("\0"),
        };
        let chosen_by = if path.is_known() { others } else { arguments };
        Some(chosen_by.iter().fold(format!("{name} {read}"), |text, argument| text + &self.of(scope, argument, &[])))
    }

    /// `selection` starts with its name.
    fn local(&mut self, scope: &Scope<'_>, selection: &Selection<'_>) -> String {
        let (name, rest) = selection.split_first().unwrap_or((&None, &[]));
        let blocks = || scope.file.body.blocks_of("locals");
        if let Some(name) = name {
            let value = blocks().find_map(|block| block.body.value(name));
            return value.map(|value| self.of(scope, value, rest)).unwrap_or_default();
        }
        let mut parts = Vec::new();
        for local in blocks().flat_map(|block| &block.body.attributes) {
            parts.push(format!("{} = {}", local.name, self.of(scope, &local.value, rest)));
        }
        parts.sort();
        parts.join("\n")
    }

    /// A part of what `read_terragrunt_config` or an exposed `include` gives.
    fn in_file(&mut self, scope: &Scope<'_>, selection: &Selection<'_>) -> String {
        match selection {
            [Some("locals"), rest @ ..] => self.local(scope, rest),
            [Some("dependency"), Some(label), ..] => self.dependency(scope, label),
            [Some("inputs"), rest @ ..] => {
                scope.file.body.value("inputs").map(|it| self.of(scope, it, rest)).unwrap_or_default()
            }
            _ => format!("{} {}", scope.file.source.text.replace("\r\n", "\n"), self.local(scope, &[])),
        }
    }

    /// `selection` starts with the label of the `include`, if that has one.
    fn included(&mut self, scope: &Scope<'_>, selection: &Selection<'_>) -> String {
        let mut text = String::new();
        for block in scope.file.body.blocks_of("include") {
            let rest = match selection {
                _ if block.labels.is_empty() => selection,
                [Some(label), ..] if *label != block.label(0) => continue,
                _ => selection.get(1..).unwrap_or_default(),
            };
            let path = block.body.value("path").map(|path| scope.value(path));
            let Some(path) = path.as_ref().and_then(Value::as_str) else { continue };
            if let Ok(file) = scope.run.files.get(&scope.dir.join(path).clean()) {
                let merged = self.merged.iter().find(|it| std::sync::Arc::ptr_eq(&it.file, &file));
                text += &self.in_file(merged.unwrap_or(&Scope::new(scope.run, file, &scope.dir)), rest);
            }
        }
        text
    }

    /// The way from the unit to the one that it reads. That stays the same when both move.
    fn dependency(&self, scope: &Scope<'_>, label: &str) -> String {
        let dir = self.merged.iter().chain([scope]).rev().find_map(|scope| scope.dependency_dir(label));
        dir.map_or_else(|| label.to_owned(), |dir| relative(&dir, scope.run.unit))
    }
}

/// The texts of the files that an argument of a command names: a script, say, or what that is given to read.
fn texts_named(scope: &Scope<'_>, argument: &Value) -> String {
    let line = argument.sketch();
    let words = line.split(|it: char| it.is_whitespace() || "\"'<>|;=()".contains(it));
    let paths = BTreeSet::from_iter(words.chain([&*line]).filter(|word| !word.is_empty()));
    let texts = paths.into_iter().filter_map(|path| scope.possible_texts(&Value::Sketch(path.into())));
    Vec::from_iter(texts.flatten()).join("\0")
}

fn other_scope<'r>(scope: &Scope<'r>, path: &Path) -> Option<Scope<'r>> {
    Some(Scope::new(scope.run, scope.run.files.get(path).ok()?, path.parent()?))
}

/// The text of that part of `value`, if it is known.
fn selected(value: &Value, selection: &Selection<'_>) -> Option<String> {
    match (selection, value.as_members()) {
        ([Some(name), rest @ ..], Some(members)) => {
            members.get(*name).map_or(Some(String::new()), |it| selected(it, rest))
        }
        _ => value.to_hcl(),
    }
}
