//! The values that the variables which move are given. Each goes to the destination's `.tfvars` file of the same name,
//! or to its Terragrunt unit's `inputs`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::dependencies::Dependencies;
use super::route::Route;
use super::terragrunt;
use crate::addr::Name;
use crate::config::{Inputs, Variable};
use crate::diagnostic::{Code, Diagnostic, list};
use crate::edit::{self, Edit};
use crate::model::{Given, Node, Symbol, relative};
use crate::rewrite::inputs::Addition;
use crate::rewrite::{FileEdit, Job, Stop, expression, inputs};
use crate::source::Span;

/// Whether both roots declare the variable alike, and it has the same values in both. Two that nothing here sets, and
/// that have no default, may get any two values.
pub fn is_same_variable(route: Route<'_>, name: &str) -> bool {
    let describe = |top: Node<'_>| {
        let variable = top.module().variable(name)?;
        let values = top.comparable_values(name).filter(|values| !values.is_empty())?;
        let fallback = variable.fallback().map(|it| expression::printed(it.expr));
        Some((variable.kind(), variable.is_sensitive(), variable.is_ephemeral(), fallback, values))
    };
    describe(route.source).is_some_and(|source| describe(route.destination) == Some(source))
}

/// Whether the destination's inputs set this name to something else, though no variable has it.
pub fn has_other_values(route: Route<'_>, name: &str) -> bool {
    let wanted = route.source.comparable_values(name).unwrap_or_default();
    let is_wanted = |(file, value): (&String, &String)| wanted.get(file) == Some(value);
    route.destination.comparable_values(name).is_some_and(|values| !values.iter().all(is_wanted))
}

pub fn carry(job: &mut Job<'_>, route: Route<'_>, dependencies: &Dependencies) -> Result<(), Stop> {
    let mut to_files: BTreeMap<PathBuf, Vec<Addition<'_>>> = BTreeMap::new();
    let mut to_unit = Vec::new();
    for (old, new) in
        dependencies.variables().filter(|(old, _)| !dependencies.present.contains(&Symbol::Variable((*old).clone())))
    {
        let there = route.destination.values_of(new);
        for (label, given) in route.source.values_of(old) {
            if matches!(there.get(&label), Some(Given::Value(..))) {
                continue;
            }
            let (inputs, value) = match given {
                Given::Nothing => continue,
                Given::Value(inputs, _) => (inputs, inputs.attribute(old).ok_or_else(|| cannot_follow(inputs, old))?),
                Given::Unknown(inputs) => return Err(cannot_follow(inputs, old)),
            };
            let addition = Addition { inputs, value, name: new };
            match (route.units(), label.is_empty()) {
                (Some(_), true) => to_unit.push(addition),
                (Some((_, unit)), false) => to_files.entry(unit.dir.join(label)).or_default().push(addition),
                (None, true) => {
                    let name = relative(&inputs.path, &route.source.module().dir);
                    to_files.entry(route.destination.module().dir.join(name)).or_default().push(addition);
                }
                (None, false) => to_files.entry(route.destination.module().dir.join(label)).or_default().push(addition),
            }
        }
    }
    let mut files = Vec::new();
    for (path, additions) in to_files {
        files.push(with_added(route.destination, path, additions)?);
    }
    files.extend(without_what_leaves(route, dependencies));
    job.messages.extend(unseen_values(route, dependencies));
    job.edit(|draft, step| {
        draft.step_mut(step).files.append(&mut files);
        Ok(())
    })?;
    terragrunt::add_inputs(job, route, &to_unit)
}

pub fn cannot_follow(inputs: &Inputs, name: &str) -> Stop {
    let blocker = match inputs.is_whole_file() {
        true => Diagnostic::new(Code::CannotMove, format!("a file that could not be read may set var.{name}"))
            .next("Correct the file, then run this again."),
        false => Diagnostic::new(Code::Terragrunt, format!("the value of var.{name} is computed in the source's unit"))
            .next(
                "Write it as a literal or as a dependency's output in that unit's own `inputs`, then run this again.",
            ),
    };
    blocker.in_file(&inputs.path).why("Its value would not go along.").into()
}

/// Whether the file is the root's alone. Others can have one that is linked, included, or outside its folder.
fn is_own(top: Node<'_>, inputs: &Inputs) -> bool {
    let mut homes = top.root().units.iter().map(|unit| &unit.home).chain([&top.module().dir]);
    inputs.path == inputs.source.path && homes.any(|home| inputs.path.starts_with(home))
}

fn with_added(top: Node<'_>, path: PathBuf, additions: Vec<Addition<'_>>) -> Result<FileEdit, Stop> {
    let project = top.project;
    let existing = top.root().all_inputs().find(|inputs| inputs.path == path);
    let is_linked = top.folder().links.iter().any(|name| path.starts_with(top.module().dir.join(name.as_str())));
    let problem = match existing {
        Some(inputs) if !inputs.is_complete => Some(("could not be read", "Correct it")),
        _ if is_linked || existing.is_some_and(|inputs| !is_own(top, inputs)) => {
            Some(("is a link, which other roots may have too", "Set the variable there by hand"))
        }
        _ => None,
    };
    if let Some((problem, remedy)) = problem {
        return Err(Diagnostic::new(Code::CannotMove, format!("{} {problem}", project.paths.show(&path)))
            .in_file(&path)
            .why(format!("It would have to take the value of var.{}.", additions[0].name))
            .next(format!("{remedy}, then run this again."))
            .into());
    }
    Ok(inputs::with_added(existing, path, additions))
}

fn without_what_leaves(route: Route<'_>, dependencies: &Dependencies) -> Vec<FileEdit> {
    let is_gone = |name: &Name| dependencies.leaving.contains(&Symbol::Variable(name.clone()));
    let mut by_file: BTreeMap<&PathBuf, (&Inputs, Vec<Edit>)> = BTreeMap::new();
    for inputs in route.source.root().all_inputs().filter(|inputs| is_own(route.source, inputs)) {
        by_file
            .entry(&inputs.path)
            .or_insert((inputs, Vec::new()))
            .1
            .extend(inputs::removals(inputs, |value| is_gone(&value.name)));
    }
    let mut files = Vec::new();
    for (inputs, edits) in by_file.into_values().filter(|(_, edits)| !edits.is_empty()) {
        let Ok(mut text) = edit::apply(&inputs.source.text, &edits) else { continue };
        while text.ends_with("\n\n") || text.ends_with("\n\r\n") {
            text.truncate(text[..text.len() - 1].trim_end_matches('\r').len());
        }
        let whole = Edit::replace(Span::new(0, inputs.source.text.len()), text);
        files.push(FileEdit::realigned(&Arc::clone(&inputs.source), vec![whole]));
    }
    files
}

/// A variable that no auto-loaded file sets can get its value from the environment or the command line.
fn unseen_values(route: Route<'_>, dependencies: &Dependencies) -> Option<Diagnostic> {
    let mut open: Vec<(&Name, &Name)> = dependencies.variables().collect();
    open.retain(|(old, _)| !matches!(route.source.values_of(old).get(""), Some(Given::Value(..))));
    let (first, _) = open.first()?;
    let describe = |(old, new): &(&Name, &Name)| {
        if old == new { format!("var.{new}") } else { format!("var.{new} (var.{old} in {})", route.source_name()) }
    };
    let names = list(open.iter().map(describe));
    let Variable(block) = route.source.module().variable(first)?;
    let warning = Diagnostic::new(Code::UnseenUsers, format!("{names} may be set where tfmigrate cannot see"))
        .at(block.location())
        .why("The blocks that moved stay as they are only if they get the values that they got before.")
        .next(format!(
            "Give {} the `TF_VAR_` variables, `-var` and `-var-file` flags and workspace variables that {} gets.",
            route.destination_name(),
            route.source_name()
        ));
    Some(warning)
}
