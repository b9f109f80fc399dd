//! Terragrunt's own functions, and those of Terraform that read files.

use std::path::{Path, PathBuf};

use path_clean::PathClean;

use super::evaluate::Scope;
use crate::eval::concrete::yaml::Scalars;
use crate::eval::concrete::{self, HOLE, NoValue, Outcome, Value};
use crate::model::relative;
use crate::syntax;

impl Scope<'_> {
    pub(super) fn function(&self, name: &str, arguments: &[Value]) -> Outcome {
        if let Some(value) = self.own_function(name, arguments) {
            return Ok(value);
        }
        match concrete::call(name, arguments) {
            Ok(Value::Unknown(_)) if matches!(name, "format" | "join" | "trimspace") => sketched(name, arguments),
            outcome => outcome,
        }
    }

    /// `None` where it is none of these, or the result is not known.
    fn own_function(&self, name: &str, arguments: &[Value]) -> Option<Value> {
        let first = arguments.first().and_then(Value::as_str);
        let default = || arguments.get(1).cloned();
        Some(match name {
            "get_terragrunt_dir" => path_value(&self.dir),
            "get_original_terragrunt_dir" => path_value(self.run.unit),
            "get_parent_terragrunt_dir" => path_value(self.parent(first)?),
            "path_relative_to_include" => Value::string(relative(&self.dir, self.parent(first)?)),
            "path_relative_from_include" => Value::string(relative(self.parent(first)?, &self.dir)),
            "get_repo_root" => path_value(self.run.repository?),
            "get_path_to_repo_root" => Value::string(relative(self.run.repository?, &self.dir)),
            "get_path_from_repo_root" => Value::string(relative(&self.dir, self.run.repository?)),
            "find_in_parent_folders" => {
                let name = if arguments.is_empty() { "terragrunt.hcl" } else { first? };
                let found = self.dir.ancestors().skip(1).map(|dir| dir.join(name)).find(|path| self.exists(path));
                found.map(|path| path_value(&path)).or_else(default)?
            }
            "read_terragrunt_config" => {
                let path = self.dir.join(first?).clean();
                if self.exists(&path) { self.other_file(&path)? } else { default()? }
            }
            "file" => Value::string(
                self.run.files.store.text(&self.beside_file(first?)?).ok()?.trim_start_matches('\u{feff}'),
            ),
            "templatefile" => self.template_file(&self.beside_file(first?)?, arguments.get(1)?)?,
            "yamldecode" => concrete::yaml::decode(first?, Scalars::Sure)?,
            "abspath" => path_value(&self.beside_file(first?)?),
            _ => return None,
        })
    }

    /// The folder of the included file that has this label.
    fn parent(&self, label: Option<&str>) -> Option<&Path> {
        match &self.parents[..] {
            [] => Some(&self.dir),
            [(_, only)] => Some(only),
            all => all.iter().find(|(other, _)| Some(other.as_str()) == label).map(|(_, dir)| dir.as_path()),
        }
    }

    fn exists(&self, path: &Path) -> bool {
        self.run.files.store.has(path)
    }

    fn beside_file(&self, path: &str) -> Option<PathBuf> {
        Some(self.file.source.path.parent()?.join(path).clean())
    }

    fn other_file(&self, path: &Path) -> Option<Value> {
        let scope = Scope::new(self.run, self.run.files.get(path).ok()?, path.parent()?);
        self.run.consult(&scope);
        self.run.reading(path, || scope.exposed())
    }

    fn template_file(&self, path: &Path, variables: &Value) -> Option<Value> {
        let text = self.run.files.store.text(path).ok()?;
        let heredoc = format!("<<END_OF_TEMPLATE\n{}\nEND_OF_TEMPLATE", text.trim_start_matches('\u{feff}'));
        let template = syntax::parse_expression(&heredoc)?;
        let mut scope = Scope::new(self.run, self.file.clone(), &self.dir);
        scope.names = variables.as_members().cloned().unwrap_or_default();
        self.run.reading(path, || scope.value(&template))
    }
}

fn path_value(path: &Path) -> Value {
    Value::string(path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
}

/// A function that only strings its arguments together, called with holes for those that are not known.
fn sketched(name: &str, arguments: &[Value]) -> Outcome {
    let arguments: Vec<Value> = arguments.iter().map(with_holes).collect();
    match concrete::call(name, &arguments).as_ref().map(Value::as_str) {
        Ok(Some(text)) if text.contains(HOLE) => Ok(Value::Sketch(text.into())),
        _ => Err(NoValue::Unknown),
    }
}

fn with_holes(value: &Value) -> Value {
    match value.as_sequence() {
        Some(elements) => Value::tuple(elements.iter().map(with_holes)),
        None if value.is_unknown() => Value::string(value.sketch()),
        None => value.clone(),
    }
}
