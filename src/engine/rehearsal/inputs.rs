//! The values of a root's variables in one deployment: those that its files give, and made-up ones for the rest.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::made_up::FOR_INPUTS;
use super::stand_in::{Cloud, Outputs};
use super::subjects::{Root, Subject};
use crate::addr::Name;
use crate::config::secrets::Scanner;
use crate::config::{Module, Variable};
use crate::eval::concrete;
use crate::model::Node;
use crate::model::deployments::{Deployment, Given, dependencies};
use crate::plan::Plan;

/// Text that is shorter than this turns up in messages by chance.
const SHORTEST_HIDDEN: usize = 6;

const HIDDEN: &str = "(hidden)";

/// As the engine quotes a value, or the name of a function's parameter.
static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""((?:[^"\\]|\\.)*)"( parameter)?"#).expect("the pattern is valid"));

#[derive(Clone, Default, PartialEq)]
pub struct Variables(BTreeMap<Name, Input>);

#[derive(Clone, PartialEq)]
enum Input {
    /// As JSON, from a file that tfmigrate edits when it renames the variable.
    InFile(String),
    /// As JSON, from the command line or made up.
    Other(String),
    /// As `TF_VAR_` has it, for the engine to read by the variable's type.
    Environment(OsString),
}

impl Variables {
    /// For each root, before and after. A variable that is renamed, or that goes to the other root, keeps its value.
    pub fn before_and_after(plan: &Plan, subject: &Subject<'_>, cloud: &Cloud) -> (Vec<Self>, Vec<Self>) {
        let mut olds = Vec::new();
        let mut news = Vec::new();
        for root in &subject.roots {
            let of_source = olds.first().map(Self::without_files).unwrap_or_default();
            let name_in_source = |name: &Name| carried(plan, root, name).unwrap_or_else(|| name.clone());
            let mut old = Self::of(&root.before, cloud, name_in_source, &[&of_source]);
            // Between two commits, the files alone say what the values are.
            let kept = if plan.check.is_some() { Self::default() } else { old.clone() };
            let mut new = Self::of(&root.after, cloud, |name| old_name(plan, root, name), &[&kept, &of_source]);
            if root.caller.is_some() {
                old.add_defaults(root.before.top.module());
                new.add_defaults(root.after.top.module());
            }
            olds.push(old);
            news.push(new);
        }
        (olds, news)
    }

    /// Sets each variable of `top` that its Terragrunt unit takes from a `dependency` on the root `other`.
    pub fn read_dependency(&mut self, top: Node<'_>, other: Node<'_>, outputs: &Outputs) {
        for name in top.module().variables.keys() {
            let Some((output, may_be_null)) = dependencies::output_given(top, name, other) else { continue };
            let value = outputs.get(output).map(|output| output["value"].to_string());
            if let Some(json) = value.or(may_be_null.then(|| "null".to_owned())) {
                self.0.insert(name.clone(), Input::Other(json));
            }
        }
    }

    /// A made-up caller sets every variable.
    fn add_defaults(&mut self, module: &Module) {
        for name in module.variables.keys() {
            let default = module.variable(name).and_then(Variable::default);
            if let Some(json) = default.and_then(|it| concrete::constant(it.expr).to_json()) {
                self.0.entry(name.clone()).or_insert(Input::Other(json));
            }
        }
    }

    /// `old_name` gives the name that a variable had, and `earlier` the values that the old names had.
    fn of(deployment: &Deployment<'_>, cloud: &Cloud, old_name: impl Fn(&Name) -> Name, earlier: &[&Self]) -> Self {
        let in_files: BTreeMap<_, _> = deployment.variables_in_files().into_iter().collect();
        let mut values = BTreeMap::new();
        for (name, given) in deployment.variables() {
            let old = old_name(name);
            let had = earlier.iter().find_map(|variables| variables.0.get(&old));
            let input = match (json_of(given), had) {
                // The user is told to rename such a value, and no file shows whether that happens.
                (_, Some(input @ (Input::Other(_) | Input::Environment(_)))) => Some(input.clone()),
                (Some(json), _) if in_files.get(name).and_then(|given| json_of(*given)).as_ref() == Some(&json) => {
                    Some(Input::InFile(json))
                }
                (Some(json), _) => Some(Input::Other(json)),
                (None, Some(Input::InFile(_))) => None,
                (None, None) => env::var_os(format!("TF_VAR_{old}")).map(Input::Environment).or_else(|| {
                    let variable = deployment.top.module().variable(name).filter(|it| it.default().is_none())?;
                    let value_type = cloud.reads.type_of_variable(&old, &variable.kind(), cloud.is_lenient);
                    Some(Input::Other(cloud.reads.value(&old, &value_type, FOR_INPUTS).to_string()))
                }),
            };
            values.extend(input.map(|input| (name.clone(), input)));
        }
        Self(values)
    }

    /// Those that no file gives.
    fn without_files(&self) -> Self {
        Self(
            self.0
                .iter()
                .filter(|(_, input)| !matches!(input, Input::InFile(_)))
                .map(|(name, it)| (name.clone(), it.clone()))
                .collect(),
        )
    }

    pub fn var_file(&self) -> String {
        let members = self.0.iter().filter_map(|(name, input)| match input {
            Input::InFile(json) | Input::Other(json) => {
                Some(format!("{}:{json}", serde_json::Value::from(name.as_str())))
            }
            Input::Environment(_) => None,
        });
        format!("{{{}}}", members.collect::<Vec<_>>().join(","))
    }

    pub fn environment(&self) -> impl Iterator<Item = (String, &OsString)> {
        self.0.iter().filter_map(|(name, input)| match input {
            Input::Environment(text) => Some((format!("TF_VAR_{name}"), text)),
            Input::InFile(_) | Input::Other(_) => None,
        })
    }

    /// The engine's message about the root `top`, without any text of an input. Any of them can be a secret, and so can
    /// a value that is made from one. So a quoted value is shown only if the configuration has each of its words.
    pub fn hidden_in(&self, message: &str, top: Node<'_>) -> String {
        let is_in_files = |word: &str| top.all().flat_map(|node| node.module().files()).any(|file| file.mentions(word));
        let message = self.without_texts(message, top.module());
        let shown = QUOTED.replace_all(&message, |quoted: &Captures<'_>| {
            let names_a_parameter = quoted.get(2).is_some();
            let mut words = quoted[1].split(|character: char| !character.is_alphanumeric());
            match names_a_parameter || quoted[1] == *HIDDEN || words.all(is_in_files) {
                true => quoted[0].to_owned(),
                false => format!("\"{HIDDEN}\""),
            }
        });
        shown.into_owned()
    }

    fn without_texts(&self, message: &str, root: &Module) -> String {
        let mut texts = Vec::new();
        for name in root.variables.keys().filter(|name| Scanner::default().is_secret_name(name)) {
            let default = root.variable(name).and_then(Variable::default);
            texts.extend(default.and_then(|it| it.expr.as_str()).map(str::to_owned));
        }
        for input in self.0.values() {
            match input {
                Input::InFile(json) | Input::Other(json) => {
                    add_texts(&serde_json::from_str(json).unwrap_or_default(), &mut texts)
                }
                Input::Environment(text) => {
                    let text = text.to_string_lossy();
                    texts.extend(text.split('"').chain([&*text]).map(str::to_owned));
                }
            }
        }
        texts.retain(|text| text.len() >= SHORTEST_HIDDEN);
        texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
        texts.iter().fold(message.to_owned(), |message, text| message.replace(text, HIDDEN))
    }
}

fn old_name(plan: &Plan, root: &Root<'_>, name: &Name) -> Name {
    let renamed = plan.claim.variables.iter().find(|it| it.folder == root.before.top.folder_id() && it.to == *name);
    renamed.map(|it| it.from.clone()).or_else(|| carried(plan, root, name)).unwrap_or_else(|| name.clone())
}

/// The source root's variable that this one of the destination stands for.
fn carried(plan: &Plan, root: &Root<'_>, name: &Name) -> Option<Name> {
    let transfer = plan.transfer.as_ref().filter(|transfer| transfer.destination == root.before.top.root_id)?;
    transfer.variables.iter().find(|(_, new)| new == name).map(|(old, _)| old.clone())
}

fn json_of(given: Given<'_>) -> Option<String> {
    match given {
        Given::Value(_, expr) => concrete::constant(expr).to_json(),
        Given::Nothing | Given::Unknown(_) => None,
    }
}

fn add_texts(json: &serde_json::Value, texts: &mut Vec<String>) {
    let elements = json.as_array().into_iter().flatten();
    for inner in elements.chain(json.as_object().into_iter().flat_map(|members| members.values())) {
        add_texts(inner, texts);
    }
    texts.extend(json.as_str().map(str::to_owned));
}
