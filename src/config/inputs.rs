//! The values that one file gives to a root's variables.

use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::file::Format;
use crate::addr::Name;
use crate::source::Source;
use crate::syntax::{self, Attribute, Attributes, Body, Expr, ExprKind};

/// In the order in which the engine reads them. A later one wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum InputKind {
    /// A Terragrunt file's `inputs`, whose values are in Terragrunt's language.
    Terragrunt,
    /// The `TF_VAR_` variables that a unit's `extra_arguments` set.
    Environment,
    /// `terraform.tfvars` and `*.auto.tfvars` beside the root, which the engine reads by itself.
    AutoLoaded,
    /// A file that a unit's `extra_arguments` name.
    Passed,
    /// The `-var` flags in a unit's `extra_arguments`.
    Flags,
    /// Any other `.tfvars` file. It counts only where a `-var-file` names it.
    OnRequest,
}

#[derive(Clone, Debug)]
pub struct Inputs {
    pub source: Arc<Source>,
    /// Where the root finds it. That is not the source's path if it is a link.
    pub path: PathBuf,
    pub kind: InputKind,
    /// What it sets by name, as that is written. A name's span has its quotes, if it has any.
    pub values: Attributes,
    /// What it sets through a computed map or a flag, where no name is written that could be edited.
    pub computed: Vec<(Name, Expr)>,
    /// False if the file may set still more: it does not parse, or some of the names are not known.
    pub is_complete: bool,
    evaluated: Arc<Evaluated>,
}

/// The values of a Terragrunt file's expressions in one unit, by their text. So they still hold once the file is edited.
/// A map whose keys are known is an object, even if some of its values are not known.
pub type Evaluated = FxHashMap<String, Expr>;

impl Inputs {
    pub fn is_var_file(name: &str) -> bool {
        name.ends_with(".tfvars") || name.ends_with(".tfvars.json")
    }

    pub fn is_auto_loaded(name: &str) -> bool {
        let name = name.strip_suffix(".json").unwrap_or(name);
        name == "terraform.tfvars" || name.ends_with(".auto.tfvars")
    }

    /// One that sets nothing yet.
    pub fn new(source: Arc<Source>, kind: InputKind) -> Self {
        let path = source.path.clone();
        let (values, computed, evaluated) = Default::default();
        Self { source, path, kind, values, computed, is_complete: true, evaluated }
    }

    /// One that may set anything.
    pub fn unknown(source: Arc<Source>, kind: InputKind) -> Self {
        Self { is_complete: false, ..Self::new(source, kind) }
    }

    pub fn of_var_file(source: Arc<Source>, kind: InputKind) -> Self {
        let document = match Format::of(&source.path) {
            Format::Json => syntax::parse_json_values(&source.text),
            Format::Hcl => syntax::parse_hcl(&source.text),
        };
        // 0.11 can write a map as a block.
        let is_complete = document.as_ref().is_ok_and(|document| document.body.blocks.is_empty());
        Self { values: document.unwrap_or_default().body.attributes, is_complete, ..Self::new(source, kind) }
    }

    /// The maps that make up a Terragrunt file's `inputs`: each argument of a `merge`, or else the one value.
    pub fn maps_in(body: &Body) -> Vec<&Expr> {
        let mut maps = Vec::new();
        let mut waiting = Vec::from_iter(body.value("inputs"));
        while let Some(expr) = waiting.pop() {
            match expr.unwrapped().as_call("merge") {
                Some(arguments) => waiting.extend(arguments.iter().rev()),
                None => maps.push(expr.unwrapped()),
            }
        }
        maps
    }

    /// One of those maps.
    pub fn of_terragrunt(source: &Arc<Source>, map: &Expr, evaluated: &Arc<Evaluated>) -> Self {
        let mut inputs =
            Self { evaluated: Arc::clone(evaluated), ..Self::new(Arc::clone(source), InputKind::Terragrunt) };
        if let ExprKind::Object(members) = &map.kind {
            for member in members {
                let Some(name) = member.key.as_str() else {
                    inputs.is_complete = false;
                    continue;
                };
                inputs.values.push(Attribute {
                    name: name.into(),
                    name_span: member.key.span,
                    value: member.value.clone(),
                });
            }
        } else if let Some(ExprKind::Object(members)) = evaluated.get(&source[map.span]).map(|value| &value.kind) {
            let named = members.iter().filter_map(|member| Some((member.key.as_str()?.into(), member.value.clone())));
            inputs.computed = named.collect();
        } else {
            inputs.is_complete = false;
        }
        inputs
    }

    /// Whether all of its source is a list of values.
    pub fn is_whole_file(&self) -> bool {
        matches!(self.kind, InputKind::AutoLoaded | InputKind::Passed | InputKind::OnRequest)
    }

    /// To sort by. The engine reads terraform.tfvars and its JSON twin, and then the other auto-loaded files by name.
    pub fn precedence(&self) -> (InputKind, bool, Option<&std::ffi::OsStr>) {
        if self.kind != InputKind::AutoLoaded {
            return (self.kind, false, None);
        }
        let is_first = ["terraform.tfvars", "terraform.tfvars.json"].iter().any(|name| self.path.ends_with(name));
        (self.kind, !is_first, self.path.file_name())
    }

    /// Each name that it sets, with the value. That is a literal wherever it could be worked out.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Expr)> {
        let written = self.values.iter().map(|it| (it.name.as_str(), self.worked_out(&it.value)));
        written.chain(self.computed.iter().map(|(name, value)| (name.as_str(), value)))
    }

    fn worked_out<'a>(&'a self, written: &'a Expr) -> &'a Expr {
        if self.evaluated.is_empty() {
            return written;
        }
        self.evaluated.get(&self.source[written.span]).unwrap_or(written)
    }

    /// Where it sets `name` in so many words.
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.values.named(name)
    }

    pub fn value(&self, name: &str) -> Option<&Expr> {
        match self.attribute(name) {
            Some(attribute) => Some(self.worked_out(&attribute.value)),
            None => self.computed.iter().rfind(|(own, _)| own == name).map(|(_, value)| value),
        }
    }

    /// Whether it may set `name` with nothing to show for it. A file of values has to spell the name.
    pub fn may_hide(&self, name: &str) -> bool {
        let is_unreadable = self.source.text.is_empty() || self.source.text.contains('\0');
        !self.is_complete && (!self.is_whole_file() || is_unreadable || self.source.text.contains(name))
    }
}
