//! The values that one file gives to a root's variables.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::file::Format;
use crate::source::Source;
use crate::syntax::{self, Attribute, Body, Expr, ExprKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputKind {
    /// `terraform.tfvars` and `*.auto.tfvars` beside the root, which the engine reads by itself.
    AutoLoaded,
    /// Any other `.tfvars` file. It counts only where a `-var-file` names it.
    OnRequest,
    /// A Terragrunt file's `inputs`, whose values are in Terragrunt's language. Any `.tfvars` file wins over them.
    Terragrunt,
}

#[derive(Clone, Debug)]
pub struct Inputs {
    pub source: Arc<Source>,
    pub kind: InputKind,
    /// As they are written. A name's span has its quotes, if it has any.
    pub values: Vec<Attribute>,
    /// False if the file may set more than `values`: it does not parse, or computes some of the names.
    pub is_complete: bool,
}

impl Inputs {
    pub fn is_var_file(name: &str) -> bool {
        name.ends_with(".tfvars") || name.ends_with(".tfvars.json")
    }

    pub fn is_auto_loaded(name: &str) -> bool {
        let name = name.strip_suffix(".json").unwrap_or(name);
        name == "terraform.tfvars" || name.ends_with(".auto.tfvars")
    }

    pub fn of_var_file(source: Arc<Source>, kind: InputKind) -> Self {
        let document = match Format::of(&source.path) {
            Format::Json => syntax::parse_json_values(&source.text),
            Format::Hcl => syntax::parse_hcl(&source.text),
        };
        // 0.11 can write a map as a block.
        let is_complete = document.as_ref().is_ok_and(|document| document.body.blocks.is_empty());
        Self { source, kind, values: document.unwrap_or_default().body.attributes, is_complete }
    }

    /// `None` for a file with no `inputs`.
    pub fn of_terragrunt(source: &Arc<Source>, body: &Body) -> Option<Self> {
        let written = body.value("inputs")?;
        let mut inputs =
            Self { source: Arc::clone(source), kind: InputKind::Terragrunt, values: Vec::new(), is_complete: true };
        inputs.add_members(written);
        Some(inputs)
    }

    /// Takes the members of `{ a = 1 }`, also inside `merge(...)`.
    fn add_members(&mut self, expr: &Expr) {
        let expr = expr.unwrapped();
        if let Some(maps) = expr.as_call("merge") {
            for map in maps {
                self.add_members(map);
            }
            return;
        }
        let ExprKind::Object(members) = &expr.kind else {
            self.is_complete = false;
            return;
        };
        for member in members {
            match member.key.as_str() {
                Some(name) => self.values.push(Attribute {
                    name: name.into(),
                    name_span: member.key.span,
                    value: member.value.clone(),
                }),
                None => self.is_complete = false,
            }
        }
    }

    /// To sort by. The engine reads terraform.tfvars and its JSON twin, and then the other auto-loaded files by name.
    pub fn precedence(&self) -> (bool, bool) {
        let is_first = ["terraform.tfvars", "terraform.tfvars.json"].iter().any(|it| self.source.path.ends_with(it));
        (self.kind != InputKind::AutoLoaded, !is_first)
    }

    /// The value in effect for each name, where `files` are read in order.
    pub fn in_effect<'a>(files: &[&'a Self]) -> FxHashMap<&'a str, &'a Expr> {
        files.iter().flat_map(|file| &file.values).map(|value| (value.name.as_str(), &value.value)).collect()
    }

    pub fn value(&self, name: &str) -> Option<&Expr> {
        self.values.iter().rfind(|value| value.name == name).map(|attribute| &attribute.value)
    }
}
