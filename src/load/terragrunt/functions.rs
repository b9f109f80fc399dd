//! Terragrunt's own functions, and those of Terraform that read files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use path_clean::PathClean;

use super::evaluate::Scope;
use crate::config::Type;
use crate::eval::concrete::yaml::Scalars;
use crate::eval::concrete::{self, HOLE, NoValue, Outcome, Value};
use crate::load::data_files;
use crate::model::{file_reads, relative};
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
            "file" if first.is_none() => {
                self.possible_texts(arguments.first()?);
                return None;
            }
            "file" => Value::string(self.data_file(&self.beside_file(first?)?)?),
            "fileexists" => Value::Bool(self.exists(&self.beside_file(first?)?)),
            "fileset" => {
                let names = self.fileset(&self.beside_file(first?)?, arguments.get(1)?.as_str()?)?;
                Value::set(Type::String, names.into_iter().map(Value::string))
            }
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

    /// The unit remembers it, since what is made of the text may not be known.
    fn data_file(&self, path: &Path) -> Option<String> {
        let text = self.run.files.store.text(path).ok()?.trim_start_matches('\u{feff}').to_owned();
        self.run.data_files.borrow_mut().insert(*blake3::hash(text.replace("\r\n", "\n").as_bytes()).as_bytes());
        Some(text)
    }

    /// Reads each file that `path` can name. Only its last part may have holes, and not be all holes.
    pub(super) fn possible_texts(&self, path: &Value) -> Option<Vec<String>> {
        let sketch = path.sketch();
        let (dir, name) = sketch.rsplit_once('/').unwrap_or((".", &sketch));
        let dir = self.beside_file(dir)?;
        let pattern = Vec::from_iter(name.split(HOLE).map(globset::escape)).join("*");
        let names = self.fileset(&dir, &pattern).filter(|_| pattern != "*")?;
        Some(names.into_iter().filter_map(|name| self.data_file(&dir.join(name))).collect())
    }

    fn fileset(&self, dir: &Path, pattern: &str) -> Option<Vec<String>> {
        file_reads::fileset(pattern, |depth| {
            let mut names = BTreeSet::new();
            data_files::list(&self.run.files.store, dir, "", depth, &mut names);
            names.into_iter().collect()
        })
    }

    fn template_file(&self, path: &Path, variables: &Value) -> Option<Value> {
        let text = self.data_file(path)?;
        let template = syntax::parse_template(&text)?;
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
