//! The values of one variable in all of a root's deployments, in a form in which those of two roots can be compared.

use std::collections::BTreeMap;

use super::{Deployment, Given, TerragruntUnit};
use crate::config::{InputKind, Inputs};
use crate::model::{Node, relative};
use crate::syntax::{self, Expr, ExprKind};

impl<'p> Node<'p> {
    /// What the root's first deployment gives to `name` by itself, under an empty label, and what each `-var-file` does.
    /// A file's label is its path from the root or the unit, with no `../`. Two roots' files pair by that.
    pub fn values_of(self, name: &str) -> BTreeMap<String, Given<'p>> {
        let root = self.root();
        let bare = Deployment { unit: root.units.first(), ..Deployment::bare(self.top(), super::Known::Possible) };
        let mut values = BTreeMap::from([(String::new(), given(&bare.inputs_in_files(), name))]);
        for file in root.all_inputs().filter(|file| file.kind == InputKind::OnRequest) {
            let home = bare.unit.map(|unit| &unit.home).filter(|home| file.path.starts_with(home));
            let label = relative(&file.path, home.unwrap_or(&self.top().module().dir));
            values.insert(label.trim_start_matches("../").to_owned(), given(&[file], name));
        }
        values.retain(|_, given| !matches!(given, Given::Nothing));
        values
    }

    /// The same as texts, with the default where nothing sets it. `None` if one of them is not known.
    pub fn comparable_values(self, name: &str) -> Option<BTreeMap<String, String>> {
        let default = self.top().module().variable(name).and_then(|variable| variable.default());
        let mut texts = BTreeMap::from_iter(default.map(|it| (String::new(), syntax::print(it.expr, &mut |_| None))));
        for (label, given) in self.values_of(name) {
            let Given::Value(file, _) = given else { return None };
            texts.insert(label, comparable(file, name, self.root().units.first())?);
        }
        Some(texts)
    }
}

fn given<'p>(files: &[&'p Inputs], name: &str) -> Given<'p> {
    for file in files.iter().rev() {
        match file.value(name) {
            Some(value) => return Given::Value(file, value),
            None if file.may_hide(name) => return Given::Unknown(file),
            None => {}
        }
    }
    Given::Nothing
}

/// A text that is the same in two units only if the value is: a literal, or one that reads only dependencies' outputs.
pub fn comparable(file: &Inputs, name: &str, unit: Option<&TerragruntUnit>) -> Option<String> {
    let value = file.value(name)?;
    if value.references().is_empty() && (file.is_whole_file() || !has_call(value)) {
        return Some(syntax::print(value, &mut |_| None));
    }
    let written = &file.attribute(name).filter(|it| !has_call(&it.value))?.value;
    let mut units = Vec::new();
    for reference in written.references() {
        let label = reference.name(0).filter(|_| reference.root == "dependency")?;
        units.push(unit?.dependencies.iter().rfind(|dependency| dependency.label == label)?.dir.as_ref()?);
    }
    Some(format!("{} of {units:?}", syntax::print(written, &mut |_| None)))
}

fn has_call(expr: &Expr) -> bool {
    let mut found = false;
    expr.walk(&mut |part| found |= matches!(part.kind, ExprKind::Call(_)));
    found
}
