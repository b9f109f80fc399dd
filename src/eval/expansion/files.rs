//! The functions that read files, on the files of one commit.

use std::path::PathBuf;

use path_clean::PathClean;
use regex::Regex;

use super::expr::Scope;
use super::operators::is_failure;
use super::text;
use crate::config::Type;
use crate::eval::concrete::{Operator, Value};
use crate::model::file_reads;
use crate::syntax;

/// With more files that a path could name, it stays unknown.
const MAX_CHOICES: usize = 256;

impl Scope<'_, '_> {
    /// `None` for another function, and where the path or the files are not known.
    pub(super) fn read_files(&self, function: &str, arguments: &[Value]) -> Option<Value> {
        if !function.starts_with("file") && function != "templatefile" {
            return None;
        }
        let files = self.expansion.given.files?;
        if let Some((Operator::Text, pieces)) = arguments.first()?.as_operation() {
            return self.read_one_of(function, pieces, arguments);
        }
        let path = self.path(arguments.first()?.as_str()?)?;
        match (function, arguments) {
            ("fileset", [_, pattern]) => {
                let mut is_empty = false;
                let names = file_reads::fileset(pattern.as_str()?, |depth| {
                    let all = files.below(&path, depth);
                    is_empty = all.is_empty();
                    all
                });
                if is_empty {
                    self.expansion.has_used_a_default.set(true);
                    (!self.expansion.given.may_lack_folders).then_some(())?;
                }
                Some(Value::set(Type::String, names?.into_iter().map(Value::string)))
            }
            ("fileexists", _) => Some(Value::Bool(files.text(&path).is_some())),
            ("file", _) => files.text(&path).map(Value::string),
            ("templatefile", [_, variables]) => Some(self.template_file(&files.text(&path)?, variables)),
            _ => Some(Value::result_of(function, [Value::string(files.text(&path)?)])),
        }
    }

    /// `file("cfg/${var.env}.yaml")` is the one of those files that the unknown pieces choose.
    fn read_one_of(&self, function: &str, pieces: &[Value], arguments: &[Value]) -> Option<Value> {
        let start = pieces.first()?.as_str().filter(|_| !matches!(function, "fileset" | "fileexists"))?;
        let dir = &start[..start.rfind('/').map_or(0, |slash| slash + 1)];
        let of_piece = |piece: &Value| piece.as_str().map_or("([^/]+)".to_owned(), regex::escape);
        let pattern = pieces.iter().map(of_piece).collect::<String>();
        let depth = pieces[1..].iter().filter_map(Value::as_str).map(|text| text.matches('/').count()).sum();
        let names = self.expansion.given.files?.below(&self.path(dir)?, depth);
        let pattern = Regex::new(&format!("^{pattern}$")).ok().filter(|_| !names.is_empty())?;
        let mut choices = Vec::new();
        for path in names.into_iter().map(|name| format!("{dir}{name}")) {
            let Some(found) = pattern.captures(&path) else { continue };
            let key: Vec<&str> = found.iter().skip(1).flatten().map(|piece| piece.as_str()).collect();
            let arguments = [&[Value::string(&path)], &arguments[1..]].concat();
            choices.push((key.join("/"), self.read_files(function, &arguments)?));
            (choices.len() <= MAX_CHOICES).then_some(())?;
        }
        let unknown: Vec<Value> = pieces.iter().filter(|piece| piece.is_unknown()).cloned().collect();
        (!choices.is_empty()).then(|| self.select(&Value::object(choices), &text::join(&Value::string("/"), &unknown)))
    }

    /// The engine runs in the root. Nothing outside the repository is part of a commit.
    fn path(&self, written: &str) -> Option<PathBuf> {
        let top = self.expansion.top;
        Some(top.module().dir.join(written).clean()).filter(|path| path.starts_with(top.project.paths.home()))
    }

    fn template_file(&self, text: &str, variables: &Value) -> Value {
        let unrendered = || Value::result_of("templatefile", [Value::string(text), variables.clone()]);
        let (Some(template), Some(members)) = (syntax::parse_template(text), variables.as_members()) else {
            return unrendered();
        };
        let mut scope = Scope { is_in_a_template_file: true, ..Scope::of_module(self.expansion, self.module) };
        scope.bound = members.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
        let value = scope.value(&template);
        if is_failure(&value) { unrendered() } else { value }
    }
}
