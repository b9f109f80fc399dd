//! What a unit gives to the variables of its root: its `inputs`, and its `extra_arguments`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use path_clean::PathClean;

use super::evaluate::Scope;
use crate::config::{Evaluated, InputKind, Inputs, TerragruntFile};
use crate::eval::concrete::{HOLE, Value};
use crate::load::inputs::var_file;
use crate::source::Span;
use crate::syntax::{Expr, ExprKind, Member};

/// Each file with the values of its `inputs`. A deep merge joins the collections that several files give to one name.
pub(super) fn evaluate(scopes: &[Scope<'_>], is_deep: bool) -> Vec<(Arc<TerragruntFile>, Arc<Evaluated>)> {
    let mut merged = Vec::new();
    for (position, scope) in scopes.iter().enumerate() {
        let source = &scope.file.source;
        let mut evaluated = Evaluated::default();
        for map in Inputs::maps_in(&scope.file.body) {
            let members = if let ExprKind::Object(members) = &map.kind { &members[..] } else { &[] };
            let is_computed = !matches!(map.kind, ExprKind::Object(_));
            for expr in members.iter().map(|member| &member.value).chain(is_computed.then_some(map)) {
                if matches!(expr.kind, ExprKind::String(_) | ExprKind::Number(_) | ExprKind::Bool(_)) {
                    continue;
                }
                let mut value = scope.value(expr);
                if is_deep && position > 0 {
                    value = without_collections(&value, is_computed);
                }
                let origin = if value.is_known() { String::new() } else { origin(scope, scopes, expr, is_computed) };
                evaluated.insert(source[expr.span].to_owned(), literal(&value, expr.span, &origin));
            }
        }
        merged.push((Arc::clone(&scope.file), Arc::new(evaluated)));
    }
    merged
}

fn without_collections(value: &Value, is_whole_map: bool) -> Value {
    match value.as_members() {
        Some(members) if is_whole_map => {
            Value::object(members.iter().map(|(name, it)| (name, without_collections(it, false))))
        }
        _ if value.kind().is_primitive() => value.clone(),
        _ => Value::UNKNOWN,
    }
}

/// A digest of what an unknown value is made from, so that two commits can tell whether it may differ: the files that
/// it reads, its locals, and the units of its dependencies. The locals of a whole map hold many other values, and are
/// left out.
fn origin(scope: &Scope<'_>, merged: &[Scope<'_>], expr: &Expr, is_whole_map: bool) -> String {
    let mut parts: Vec<String> = Vec::new();
    let mut seen = BTreeSet::new();
    let mut waiting = vec![expr];
    while let Some(expr) = waiting.pop() {
        let name = expr.as_reference().and_then(|(root, steps)| Some((root, steps.first()?.name()?)));
        match name {
            Some(("dependency", label)) => {
                let named = merged.iter().flat_map(Scope::dependencies).rfind(|it| it.label == label);
                parts.extend(named.and_then(|it| Some(it.dir?.file_name()?.to_string_lossy().into_owned())));
            }
            Some(("local", name)) if !is_whole_map => match scope.value(expr).to_hcl() {
                Some(value) => parts.push(value),
                None if seen.insert(name) => {
                    waiting.extend(scope.file.body.blocks_of("locals").find_map(|block| block.body.value(name)));
                }
                None => {}
            },
            _ => {
                let read = expr.as_call("file").or(expr.as_call("templatefile")).and_then(<[Expr]>::first);
                let texts = read.and_then(|path| scope.possible_texts(&scope.value(path))).unwrap_or_default();
                // A path changes when its unit moves, so it counts only where the text is not known.
                let children = expr.children().into_iter().map(|(child, _)| child);
                waiting.extend(children.skip(usize::from(!texts.is_empty())));
                parts.extend(texts);
            }
        }
    }
    blake3::hash(parts.join("\0").as_bytes()).to_hex()[..16].to_owned()
}

/// What is not known becomes a name that no module has, which ends in its `origin`.
fn literal(value: &Value, span: Span, origin: &str) -> Expr {
    let member = |(name, value): (&crate::addr::Name, &Value)| Member {
        key: Expr { span, kind: ExprKind::String(name.clone()) },
        value: literal(value, span, origin),
    };
    let kind = match (value.unmarked(), value.as_sequence(), value.as_members()) {
        (Value::Null(_), ..) => ExprKind::Null,
        (Value::Bool(flag), ..) => ExprKind::Bool(*flag),
        (Value::Number(number), ..) => ExprKind::Number(number.to_string().into()),
        (Value::String(text), ..) => ExprKind::String(text.clone()),
        (_, Some(elements), _) => {
            ExprKind::Tuple(elements.iter().map(|element| literal(element, span, origin)).collect())
        }
        (.., Some(members)) => ExprKind::Object(members.iter().map(member).collect()),
        _ => ExprKind::Variable(format!("terragrunt_{origin}").into()),
    };
    Expr { span, kind }
}

/// A relative path starts where the engine runs, which has the files of both `dirs`: the unit's and its source's.
pub(super) fn of_extra_arguments(scopes: &[Scope<'_>], dirs: &[&Path]) -> Vec<Arc<Inputs>> {
    let mut blocks = BTreeMap::new();
    for (position, scope) in scopes.iter().enumerate() {
        let all = scope.file.body.blocks_of("terraform").flat_map(|block| block.body.blocks_of("extra_arguments"));
        blocks.extend(all.map(|block| (block.label(0), ((position, block.span), scope, block))));
    }
    let mut blocks = Vec::from_iter(blocks.into_values());
    blocks.sort_by_key(|(order, ..)| *order);
    let mut found = Vec::new();
    for (_, scope, block) in blocks {
        let mut reader = Arguments { scope, dirs, span: block.header(), found: &mut found };
        let arguments = scope.arguments(&block.body);
        reader.environment(arguments.member("env_vars"));
        reader.flags(&words(arguments.member("arguments")));
        for path in words(arguments.member("required_var_files")) {
            reader.file(&path, true);
        }
        for path in words(arguments.member("optional_var_files")) {
            reader.file(&path, false);
        }
    }
    found
}

/// With holes. A list that is not known is one hole.
fn words(list: Option<&Value>) -> Vec<String> {
    match list.filter(|list| !list.is_null()).map(Value::as_sequence) {
        Some(Some(elements)) => elements.iter().map(|element| element.sketch().into()).collect(),
        Some(None) => vec![HOLE.to_owned()],
        None => Vec::new(),
    }
}

/// Reads one `extra_arguments` block.
struct Arguments<'a> {
    scope: &'a Scope<'a>,
    dirs: &'a [&'a Path],
    span: Span,
    found: &'a mut Vec<Arc<Inputs>>,
}

impl Arguments<'_> {
    fn environment(&mut self, variables: Option<&Value>) {
        let Some(variables) = variables.filter(|variables| !variables.is_null()) else { return };
        let Some(members) = variables.as_members() else { return self.variable(HOLE, InputKind::Environment) };
        for name in members.keys().filter_map(|name| name.strip_prefix("TF_VAR_")) {
            self.variable(name, InputKind::Environment);
        }
    }

    fn flags(&mut self, words: &[String]) {
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let (flag, joined) = word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
            match flag.trim_start_matches('-') {
                "var-file" => self.file(joined.or_else(|| words.next()).unwrap_or(HOLE), true),
                "var" => {
                    let assignment = joined.or_else(|| words.next()).unwrap_or(HOLE);
                    self.variable(assignment.split('=').next().unwrap_or(HOLE), InputKind::Flags);
                }
                HOLE => self.variable(HOLE, InputKind::Flags),
                _ => {}
            }
        }
    }

    /// How the engine reads such a value depends on the variable's type, so the value is left unknown.
    fn variable(&mut self, name: &str, kind: InputKind) {
        let mut inputs = Inputs::new(Arc::clone(&self.scope.file.source), kind);
        inputs.is_complete = !name.contains(HOLE);
        inputs.computed.push((name.into(), literal(&Value::UNKNOWN, self.span, "")));
        self.found.push(Arc::new(inputs));
    }

    fn file(&mut self, path: &str, is_required: bool) {
        if path.contains(HOLE) {
            return self.variable(HOLE, InputKind::Flags);
        }
        let store = &self.scope.run.files.store;
        let mut places = self.dirs.iter().map(|dir| dir.join(path).clean());
        let missing = places.clone().next().filter(|_| is_required);
        if let Some(path) = places.find(|path| store.has(path)).or(missing) {
            self.found.push(Arc::new(var_file(store, &path, InputKind::Passed)));
        }
    }
}
