//! Function calls, as terms.

use std::path::Path;

use path_clean::PathClean;

use super::downloads::as_downloaded;
use super::laws::Law;
use super::reader::Reader;
use super::term::{JOIN, SELECT, Term, TermId, Terms};
use super::{Evaluated, Evaluator, Marks, Paths, Scope};
use crate::config::{Type, functions};
use crate::model::{MovedDir, Node};
use crate::syntax::{Call, Expr, ExprKind};

impl Evaluator<'_> {
    pub(super) fn call<'e>(&mut self, scope: &Scope<'_, 'e>, call: &'e Call) -> Evaluated {
        if let Some(value) = guarded(call)
            && scope.marks == Marks::Ignored
        {
            let value = self.expr(scope, value)?;
            if self.drops_guard(scope.place.node, value) {
                return Ok(value);
            }
        }
        let reads_marks = matches!(call.name.as_str(), "issensitive" | "nonsensitive" | "ephemeralasnull");
        let inner = Scope { marks: if reads_marks { Marks::Kept } else { scope.marks }, ..scope.clone() };
        let mut arguments = self.all(&inner, &call.arguments)?;
        if call.expands {
            let Some(Term::Tuple(rest)) = arguments.last().map(|&last| self.terms[last].clone()) else {
                return Ok(self.terms.apply(&format!("{}...", call.name), arguments));
            };
            arguments.pop();
            arguments.extend(rest);
        }
        Ok(self.function(scope, &call.name, arguments))
    }

    /// A rewrite may put `try(..., null)` around a setting, which changes it only where it was an error. It may not
    /// take one away, so a guard that the older version has stays in both.
    fn drops_guard(&mut self, node: Node<'_>, value: TermId) -> bool {
        if self.is_past(node) {
            self.guards.insert(value);
        }
        !self.guards.contains(&value)
    }

    pub(super) fn function(&mut self, scope: &Scope<'_, '_>, name: &str, mut arguments: Vec<TermId>) -> TermId {
        if let Some((kind, value)) = self.conversion(name, &arguments) {
            return self.terms.convert(&kind, value);
        }
        if let Some(value) = self.restored(scope.place.node.top(), name, &arguments) {
            return value;
        }
        if let ("lookup", [map, key, ..]) = (name, &mut arguments[..]) {
            [*map, *key] = self.terms.under_new_name(*map, *key).unwrap_or([*map, *key]);
        }
        if let ("sensitive", &[value]) = (name, &arguments[..]) {
            return self.marked(scope.marks, value);
        }
        for (position, argument) in arguments.iter_mut().enumerate() {
            let is_path = position == 0 && functions::reads_path(name);
            *argument = self.terms.as_read(*argument, &Reader::Of(functions::parameter_type(name, position)));
            if name == "length" {
                *argument = self.terms.with_same_length(*argument);
            }
            if is_path {
                let spans_roots = matches!(self.paths, Paths::Places | Paths::Stored) || self.joint.is_some();
                let base = if spans_roots { &scope.place.node.top().module().dir } else { Path::new("") };
                let top = scope.place.node.top();
                let respell = |start: &str| match as_downloaded(top, start) {
                    Some(download) => format!("/{}", cleaned(Path::new(""), &download)),
                    None => cleaned(base, start),
                };
                *argument = self.terms.respell_path(*argument, respell);
                // What `abspath` gives is the place itself, and that does change.
                if let Some(moved) =
                    self.past_of(scope.place.node).and_then(|past| past.moved_dir).filter(|_| name != "abspath")
                {
                    *argument = self.terms.respell_path(*argument, |start| following(moved, start));
                }
                if self.joint.is_some() {
                    *argument = self.anchored(base, *argument);
                }
            }
        }
        let top = scope.place.node.top();
        if self.joint.is_some() && self.may_read_files(top, name, &arguments) {
            arguments.push(self.terms.text(&top.module().dir.to_string_lossy()));
        }
        self.terms.called(name, arguments)
    }

    /// Whether this renders a template that may read a file itself. Such a path starts at the root, wherever that is.
    fn may_read_files(&self, top: Node<'_>, function: &str, arguments: &[TermId]) -> bool {
        let literal = arguments.first().and_then(|&first| self.terms.as_text(first));
        let template = match function {
            "templatefile" if literal.is_some_and(|path| path.starts_with("/.terraform/")) => {
                let mut roots = top.project.tops();
                roots.find_map(|root| top.project.checkout.text(&root.module().dir.join(&literal?[1..])))
            }
            "templatefile" => literal.and_then(|path| top.project.checkout.text(Path::new(path))),
            "templatestring" => literal.map(str::to_owned),
            _ => return false,
        };
        template.is_none_or(|template| functions::may_read_files(&template))
    }

    /// The type that a function converts to, and what it converts. `list` and `map` are the forms before 0.15.
    fn conversion(&mut self, name: &str, arguments: &[TermId]) -> Option<(Type, TermId)> {
        let any = Box::new(Type::Any);
        Some(match (name, arguments) {
            ("tostring", &[value]) => (Type::String, value),
            ("tonumber", &[value]) => (Type::Number, value),
            ("tobool", &[value]) => (Type::Bool, value),
            ("tolist", &[value]) => (Type::List(any), value),
            ("toset", &[value]) => (Type::Set(any), value),
            ("tomap", &[value]) => (Type::Map(any), value),
            ("list", _) => (Type::List(any), self.terms.tuple(arguments.to_vec())),
            ("map", _) if arguments.len().is_multiple_of(2) => (Type::Map(any), self.terms.pairs(arguments)),
            _ => return None,
        })
    }
}

/// The value in `try(VALUE, null)` or `try(VALUE, [])`.
fn guarded(call: &Call) -> Option<&Expr> {
    let [value, fallback] = &call.arguments[..] else { return None };
    let is_nothing = fallback.kind == ExprKind::Null || fallback.kind == ExprKind::Tuple(Vec::new());
    (call.name == "try" && !call.expands && is_nothing).then_some(value)
}

/// The start of a file's path in the one spelling that all of its spellings share.
fn cleaned(base: &Path, start: &str) -> String {
    if start.starts_with('~') || start.starts_with('/') && base.as_os_str().is_empty() {
        return start.to_owned();
    }
    // What follows the last slash can be half a name.
    let (folder, rest) = match start.rsplit_once('/') {
        _ if start.ends_with("..") || start.ends_with("/.") || start == "." => (start, ""),
        Some(split) => split,
        None => (".", start),
    };
    format!("{}/{rest}", base.join(folder).clean().display())
}

/// A `cleaned` start of a path, once a folder has moved.
fn following(moved: &MovedDir, start: &str) -> String {
    match start.rsplit_once('/') {
        Some((_, rest)) if !rest.is_empty() && Path::new(start) == moved.from => moved.to.display().to_string(),
        Some((folder, rest)) => format!("{}/{rest}", moved.apply(Path::new(folder)).display()),
        None => start.to_owned(),
    }
}

impl Terms {
    /// A file's path with its literal start respelled.
    pub(super) fn respell_path(&mut self, path: TermId, respell: impl Fn(&str) -> String) -> TermId {
        let mut parts = self.operands(path, JOIN).map_or(vec![path], <[TermId]>::to_vec);
        let Some(start) = self.as_text(parts[0]).map(respell) else { return path };
        parts[0] = self.text(&start);
        self.join(parts)
    }

    pub(super) fn called(&mut self, name: &str, arguments: Vec<TermId>) -> TermId {
        let call = (name.into(), arguments, self.ignores_marks);
        if let Some(&known) = self.memo.calls.get(&call) {
            return known;
        }
        let (_, arguments, _) = &call;
        let simplified = self.fold(name, arguments).or_else(|| {
            let restructured = self.restructure(name, arguments)?;
            Some(self.by(Law::FunctionOfShape, restructured))
        });
        let result = simplified.unwrap_or_else(|| self.apply(name, arguments.clone()));
        self.memo.calls.insert(call, result);
        result
    }

    /// An object of keys and values in turn.
    pub(super) fn pairs(&mut self, flat: &[TermId]) -> TermId {
        let mut members = Vec::new();
        for pair in flat.chunks(2) {
            let key = self.as_read(pair[0], &Reader::TEXT);
            match self.as_text(key) {
                Some(name) => members.push((name.into(), pair[1])),
                None => return self.apply("{}", flat.to_vec()),
            }
        }
        self.object(members)
    }

    pub(super) fn may_be_list(&self, id: TermId) -> bool {
        !matches!(self.type_of(id), Type::Set(_) | Type::Map(_)) && !matches!(self[id], Term::Object(_))
    }

    /// Whether both are the same attribute of instances of one block, which are taken to be marked alike.
    fn are_one_attribute(&self, one: TermId, other: TermId) -> bool {
        let attribute = |id| {
            let (base, key) = match self.operands(id, SELECT) {
                Some(&[base, key]) => (base, Some(key)),
                _ => (id, None),
            };
            let Term::Instance(address) = &self[base] else { return None };
            Some((address.without_keys(), key))
        };
        (one == other && self.type_of(one).is_primitive())
            || attribute(one).is_some_and(|it| Some(it) == attribute(other))
    }

    /// The functions that need only the shape of a collection, and not the values in it.
    fn restructure(&mut self, name: &str, arguments: &[TermId]) -> Option<TermId> {
        match (name, arguments) {
            ("try", _) => Some(self.first_that_works(arguments)),
            _ if arguments.iter().any(|&argument| self.surely_fails(argument)) => None,
            ("length", &[collection]) => {
                let length = self.entries(collection)?.len();
                Some(self.number(length))
            }
            ("keys" | "values", &[object]) if matches!(self[object], Term::Object(_)) => {
                let (keys, values) = self.entries(object)?.into_iter().unzip();
                Some(self.tuple(if name == "keys" { keys } else { values }))
            }
            ("lookup", &[object, key, ..]) => self.member(object, key),
            ("element", &[list, index]) if self.may_be_list(list) => {
                let entries = self.entries(list)?;
                if entries.is_empty() {
                    return Some(self.failure());
                }
                let picked = entries[self.as_index(index)?.checked_rem(entries.len())?].1;
                let is_alike =
                    |&(_, other): &(TermId, TermId)| self.lends_no_mark(other) || self.are_one_attribute(other, picked);
                entries.iter().all(is_alike).then_some(picked)
            }
            ("zipmap", &[keys, values]) if self.may_be_list(values) => {
                let keys = self.entries(keys)?;
                let values = self.entries(values).filter(|values| values.len() == keys.len())?;
                let members = keys.iter().zip(values).map(|(key, value)| Some((self.as_text(key.1)?.into(), value.1)));
                let members: Vec<_> = members.collect::<Option<_>>()?;
                Some(self.object(members))
            }
            ("merge", _) => {
                let mut merged = Vec::new();
                for &argument in arguments {
                    let Term::Object(members) = &self[argument] else { return None };
                    merged.extend_from_slice(members);
                }
                Some(self.object(merged))
            }
            ("flatten", &[lists]) => {
                let Term::Tuple(mut items) = self[lists].clone() else { return None };
                items.retain(|&item| !(self.is_empty(item) && self.may_be_list(item)));
                let lists = self.tuple(items);
                Some(self.apply(name, vec![lists]))
            }
            ("concat", _) if arguments.iter().all(|&argument| self.size(argument) < Self::MAX_FOLDED) => {
                // Only lists alone are converted to one type.
                arguments.iter().find(|&&argument| matches!(self[argument], Term::Tuple(_)))?;
                let mut joined = Vec::new();
                for &argument in arguments {
                    if !matches!(self[argument], Term::Tuple(_) | Term::Convert(Type::List(_), _)) {
                        return None;
                    }
                    joined.extend(self.entries(argument)?.into_iter().map(|(_, item)| item));
                }
                Some(self.tuple(joined))
            }
            _ => None,
        }
    }
}
