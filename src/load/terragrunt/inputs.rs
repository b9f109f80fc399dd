//! What a unit gives to the variables of its root: its `inputs`, and its `extra_arguments`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use path_clean::PathClean;

use super::evaluate::Scope;
use super::origin;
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
            for member in members.iter().filter(|member| member.key.as_str().is_none()) {
                let origins = [&member.key, &member.value].map(|part| origin::of(scope, scopes, part, None));
                scope.run.unknown_inputs.borrow_mut().extend(origins);
            }
            for expr in members.iter().map(|member| &member.value).chain(is_computed.then_some(map)) {
                if matches!(expr.kind, ExprKind::String(_) | ExprKind::Number(_) | ExprKind::Bool(_)) {
                    continue;
                }
                let mut value = scope.value(expr);
                if is_deep && position > 0 {
                    value = without_collections(&value, is_computed);
                }
                if is_computed && value.as_members().is_none() {
                    scope.run.unknown_inputs.borrow_mut().push(origin::of(scope, scopes, map, None));
                }
                let origin = |member: Option<&str>| origin::of(scope, scopes, expr, member);
                evaluated.insert(source[expr.span].to_owned(), literal(&value, expr.span, None, &origin));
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

/// What is not known becomes a name that no module has, which ends in its origin. `within` is the outermost member that
/// the value is in.
fn literal(value: &Value, span: Span, within: Option<&str>, origin: &dyn Fn(Option<&str>) -> String) -> Expr {
    let member = |(name, value): (&crate::addr::Name, &Value)| Member {
        key: Expr { span, kind: ExprKind::String(name.clone()) },
        value: literal(value, span, within.or(Some(name)), origin),
    };
    let kind = match (value.unmarked(), value.as_sequence(), value.as_members()) {
        (Value::Null(_), ..) => ExprKind::Null,
        (Value::Bool(flag), ..) => ExprKind::Bool(*flag),
        (Value::Number(number), ..) => ExprKind::Number(number.to_string().into()),
        (Value::String(text), ..) => ExprKind::String(text.clone()),
        (_, Some(elements), _) => {
            ExprKind::Tuple(elements.iter().map(|element| literal(element, span, within, origin)).collect())
        }
        (.., Some(members)) => ExprKind::Object(members.iter().map(member).collect()),
        _ => ExprKind::Variable(format!("terragrunt_{}", origin(within)).into()),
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
        let arguments = scope.arguments(&block.body);
        let commands = words(arguments.member("commands"));
        let is_applied = commands.iter().any(|command| command == "apply" || command.contains(HOLE));
        let unknown =
            block.body.attributes.iter().filter(|it| !arguments.member(&it.name).is_some_and(Value::is_known));
        let unknown = unknown.filter(|it| it.name != "commands").map(|it| origin::of(scope, scopes, &it.value, None));
        let origin = format!("{is_applied} {:?}", Vec::from_iter(unknown));
        let mut reader = Arguments { scope, dirs, span: block.header(), origin, is_applied, found: &mut found };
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
    /// What the unknown parts of its arguments are made from.
    origin: String,
    /// It is, or may be, for the command `apply`.
    is_applied: bool,
    found: &'a mut Vec<Arc<Inputs>>,
}

impl Arguments<'_> {
    fn environment(&mut self, variables: Option<&Value>) {
        let Some(variables) = variables.filter(|variables| !variables.is_null()) else { return };
        let Some(members) = variables.as_members() else { return self.variable(HOLE, HOLE, InputKind::Environment) };
        for (name, value) in members.iter().filter_map(|(name, value)| Some((name.strip_prefix("TF_VAR_")?, value))) {
            self.variable(name, &value.sketch(), InputKind::Environment);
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
                    let (name, text) = assignment.split_once('=').unwrap_or((assignment, HOLE));
                    self.variable(name, text, InputKind::Flags);
                }
                HOLE => self.variable(HOLE, HOLE, InputKind::Flags),
                _ => {}
            }
        }
    }

    /// How the engine reads such a value depends on the variable's type, so the value is left unknown.
    fn variable(&mut self, name: &str, text: &str, kind: InputKind) {
        let mut inputs = Inputs::new(Arc::clone(&self.scope.file.source), kind);
        inputs.is_complete = !name.contains(HOLE);
        let origin =
            if text.contains(HOLE) { format!("{text} {}", self.origin) } else { format!("{text} {}", self.is_applied) };
        let origin = origin::digest(&origin);
        if !inputs.is_complete {
            self.scope.run.unknown_inputs.borrow_mut().push(origin.clone());
        }
        inputs.computed.push((name.into(), literal(&Value::UNKNOWN, self.span, None, &|_| origin.clone())));
        self.found.push(Arc::new(inputs));
    }

    fn file(&mut self, path: &str, is_required: bool) {
        if path.contains(HOLE) {
            self.scope.possible_texts(&Value::Sketch(path.into()));
            return self.variable(HOLE, HOLE, InputKind::Flags);
        }
        let store = &self.scope.run.files.store;
        let mut places = self.dirs.iter().map(|dir| dir.join(path).clean());
        let missing = places.clone().next().filter(|_| is_required);
        if let Some(path) = places.find(|path| store.has(path)).or(missing) {
            let kind = if self.is_applied { InputKind::Passed } else { InputKind::OnRequest };
            self.found.push(Arc::new(var_file(store, &path, kind)));
        }
    }
}
