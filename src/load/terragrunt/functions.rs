//! Terragrunt's functions, and those of Terraform that paths and templates are commonly built with.

use std::path::{Path, PathBuf};

use path_clean::PathClean;

use super::evaluate::Scope;
use super::value::Value;
use crate::load::folders::read_text;
use crate::model::relative;
use crate::syntax;

impl Scope<'_> {
    /// `None` where the result is not known.
    pub fn call(&self, name: &str, arguments: &[Value]) -> Option<Value> {
        let text = |position: usize| arguments.get(position)?.known();
        let parent = || match (text(0), &self.parents[..]) {
            (_, []) => Some(&self.dir),
            (_, [(_, only)]) => Some(only),
            (label, all) => all.iter().find(|(other, _)| Some(other.as_str()) == label).map(|(_, dir)| dir),
        };
        let beside_file = || Some(self.file.source.path.parent()?.join(text(0)?).clean());
        Some(match name {
            "get_terragrunt_dir" => Value::path(&self.dir),
            "get_original_terragrunt_dir" => Value::path(self.run.unit),
            "get_parent_terragrunt_dir" => Value::path(parent()?),
            "path_relative_to_include" => Value::text(relative(&self.dir, parent()?)),
            "path_relative_from_include" => Value::text(relative(parent()?, &self.dir)),
            "get_repo_root" => Value::path(self.run.repository?),
            "get_path_to_repo_root" => Value::text(relative(self.run.repository?, &self.dir)),
            "get_path_from_repo_root" => Value::text(relative(&self.dir, self.run.repository?)),
            "find_in_parent_folders" => {
                let name = if arguments.is_empty() { "terragrunt.hcl" } else { text(0)? };
                let found = self.dir.ancestors().skip(1).map(|dir| dir.join(name)).find(|path| path.exists());
                found.map(|path| Value::path(&path)).or_else(|| arguments.get(1).cloned())?
            }
            "read_terragrunt_config" => {
                let path = self.dir.join(text(0)?).clean();
                if !path.exists() {
                    return arguments.get(1).cloned();
                }
                Scope::new(self.run, self.run.files.get(&path).ok()?, path.parent()?).exposed()
            }
            "file" => Value::text(read_text(&beside_file()?).ok()?.trim_start_matches('\u{feff}')),
            "templatefile" => self.template_file(&beside_file()?, arguments.get(1)?)?,
            "abspath" => Value::path(&beside_file()?),
            "dirname" => Value::path(PathBuf::from(text(0)?).clean().parent()?),
            "basename" => Value::path(Path::new(Path::new(text(0)?).file_name()?)),
            "lower" => Value::text(text(0)?.to_lowercase()),
            "trimspace" => Value::text(arguments.first()?.shown().trim()),
            "trimprefix" => Value::text(text(0)?.strip_prefix(text(1)?).or(text(0))?),
            "trimsuffix" => Value::text(text(0)?.strip_suffix(text(1)?).or(text(0))?),
            // Between slashes, the pattern is a regular expression.
            "replace" if text(1)? == "/" || !text(1)?.starts_with('/') => {
                Value::text(text(0)?.replace(text(1)?, text(2).filter(|new| new.len() < 256)?))
            }
            "split" => Value::List(text(1)?.split(text(0)?).map(Value::text).collect()),
            "join" => {
                let items = arguments.get(1)?.entries()?;
                Value::text(items.iter().map(|(_, item)| item.shown()).collect::<Vec<_>>().join(text(0)?))
            }
            "format" => {
                let (mut pieces, mut values) = (text(0)?.split("%s"), arguments.iter().skip(1));
                let first = pieces.next()?.to_owned();
                let all = pieces.try_fold(first, |all, piece| Some(all + values.next()?.shown() + piece))?;
                values.next().is_none().then(|| Value::text(all))?
            }
            "merge" => {
                let maps = arguments.iter().map(Value::entries).collect::<Option<Vec<_>>>()?;
                Value::map(maps.into_iter().flatten().map(|(key, value)| (key.shown().to_owned(), value)))
            }
            "lookup" if matches!(arguments.first()?, Value::Map(_)) => {
                arguments[0].get(text(1)?).or(arguments.get(2))?.clone()
            }
            // A first argument that is known cannot have failed.
            "try" | "tolist" => arguments.first()?.clone(),
            "toset" => {
                let items = arguments.first()?.entries()?;
                let keyed = items.iter().map(|(_, item)| Some((item.known()?, item.clone())));
                Value::map(keyed.collect::<Option<Vec<_>>>()?)
            }
            _ => return None,
        })
    }

    fn template_file(&self, path: &Path, variables: &Value) -> Option<Value> {
        let text = read_text(path).ok()?;
        let heredoc = format!("<<END_OF_TEMPLATE\n{}\nEND_OF_TEMPLATE", text.trim_start_matches('\u{feff}'));
        let scope = Scope::new(self.run, self.file.clone(), &self.dir);
        let names = variables.entries().into_iter().flatten().map(|(name, value)| (name.shown().into(), value));
        scope.names.borrow_mut().extend(names);
        Some(scope.value(&syntax::parse_expression(&heredoc)?))
    }
}
