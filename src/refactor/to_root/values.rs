//! The values that `.tfvars` files give to the variables that move. Each goes to the destination's file of the same name.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::luggage::Luggage;
use super::route::Route;
use crate::addr::Name;
use crate::config::{Format, InputKind, Inputs, Variable};
use crate::diagnostic::{Code, Diagnostic, list};
use crate::edit::{self, Edit};
use crate::model::{Node, Symbol, relative};
use crate::refactor::mv::rename::respell;
use crate::rewrite::draft::hcl::{self, Style};
use crate::rewrite::{FileEdit, Job, Stop, expression};
use crate::source::{Source, Span};
use crate::syntax::{self, Attribute, json_edit};

/// The files that set a variable of `top`: the auto-loaded one that wins, under an empty name, and each other one.
fn setters<'p>(top: Node<'p>, name: &str) -> BTreeMap<String, (&'p Inputs, &'p Attribute)> {
    let mut found = BTreeMap::new();
    for inputs in &top.root().inputs {
        let Some(value) = inputs.values.iter().rfind(|value| value.name == name) else { continue };
        let is_auto_loaded = inputs.kind == InputKind::AutoLoaded;
        let file = if is_auto_loaded { String::new() } else { relative(&inputs.source.path, &top.module().dir) };
        found.insert(file, (&**inputs, value));
    }
    found
}

fn texts(top: Node<'_>, name: &str) -> BTreeMap<String, String> {
    setters(top, name).into_iter().map(|(file, (_, it))| (file, expression::printed(&it.value))).collect()
}

/// Whether both roots declare the variable alike, and their files give it the same values.
pub fn is_same_variable(route: Route<'_>, name: &str) -> bool {
    let describe = |top: Node<'_>| {
        let variable = top.module().variable(name)?;
        let mut values = texts(top, name);
        if let Some(default) = variable.default() {
            values.entry(String::new()).or_insert_with(|| expression::printed(default.expr));
        }
        let fallback = variable.fallback().map(|it| expression::printed(it.expr));
        Some((variable.kind(), variable.is_sensitive(), variable.is_ephemeral(), fallback, values))
    };
    describe(route.source) == describe(route.destination)
}

/// Whether the destination's files set this name to something else, though no variable has it.
pub fn has_other_values(route: Route<'_>, name: &str) -> bool {
    let wanted = texts(route.source, name);
    texts(route.destination, name).iter().any(|(file, value)| wanted.get(file) != Some(value))
}

pub fn carry(job: &mut Job<'_>, route: Route<'_>, luggage: &Luggage) -> Result<(), Stop> {
    let mut added: BTreeMap<PathBuf, Vec<Addition<'_>>> = BTreeMap::new();
    for (old, new) in luggage.variables() {
        check_readable(route.source, old)?;
        if luggage.present.contains(&Symbol::Variable(old.clone())) {
            continue;
        }
        let there = setters(route.destination, new);
        for (file, (inputs, value)) in setters(route.source, old) {
            if !there.contains_key(&file) {
                let name = relative(&inputs.source.path, &route.source.module().dir);
                let path = route.destination.module().dir.join(name);
                added.entry(path).or_default().push(Addition { inputs, value, name: new });
            }
        }
    }
    let mut files = Vec::new();
    for (path, additions) in added {
        files.push(with_added(route.destination, path, additions)?);
    }
    // Other roots may have the file that a link leads to.
    for inputs in route.source.root().inputs.iter().filter(|inputs| !is_link(route.source, &inputs.source.path)) {
        files.extend(without(inputs, |name| luggage.leaving.contains(&Symbol::Variable(name.clone()))));
    }
    job.messages.extend(unseen_values(route, luggage));
    job.edit(|draft, step| {
        draft.step_mut(step).files.append(&mut files);
        Ok(())
    })
}

struct Addition<'a> {
    inputs: &'a Inputs,
    value: &'a Attribute,
    name: &'a Name,
}

fn is_link(top: Node<'_>, path: &Path) -> bool {
    top.folder().links.iter().any(|name| path.starts_with(top.module().dir.join(name.as_str())))
}

fn check_readable(top: Node<'_>, name: &str) -> Result<(), Stop> {
    let is_in_doubt = |inputs: &&Arc<Inputs>| !inputs.is_complete && inputs.source.text.contains(name);
    let Some(inputs) = top.root().inputs.iter().find(is_in_doubt) else { return Ok(()) };
    Err(Diagnostic::new(Code::CannotMove, format!("a file that could not be read may set var.{name}"))
        .in_file(&inputs.source.path)
        .why("Its value would not go along.")
        .next("Correct the file, then run this again.")
        .into())
}

fn with_added(top: Node<'_>, path: PathBuf, mut additions: Vec<Addition<'_>>) -> Result<FileEdit, Stop> {
    let project = top.project;
    let existing = top.root().inputs.iter().find(|inputs| inputs.source.path == path);
    let origin = &additions[0].inputs.source;
    let problem = if existing.is_some_and(|inputs| !inputs.is_complete) {
        Some(("could not be read", "Correct it"))
    } else if is_link(top, &path) {
        Some(("is a link, which other roots may have too", "Set the variable there by hand"))
    } else {
        None
    };
    if let Some((problem, remedy)) = problem {
        return Err(Diagnostic::new(Code::CannotMove, format!("{} {problem}", project.paths.show(&path)))
            .in_file(&path)
            .why(format!("It would have to take the value of var.{}.", additions[0].name))
            .next(format!("{remedy}, then run this again."))
            .into());
    }
    additions.sort_by_key(|addition| addition.value.name_span);
    let base = existing.map(|inputs| Arc::clone(&inputs.source));
    let old = base.as_ref().map_or("", |base| base.text.as_str());
    let new = match Format::of(&path) {
        Format::Json => json_with(if old.is_empty() { "{\n}\n" } else { old }, &additions),
        Format::Hcl => hcl_with(old, Style::of(base.as_ref().unwrap_or(origin)), &additions),
    };
    Ok(rewritten(path, base, new))
}

fn json_with(text: &str, additions: &[Addition<'_>]) -> String {
    let member = |it: &Addition<'_>| {
        (Span::default(), vec![it.name.to_string()], it.inputs.source[it.value.value.span].to_owned())
    };
    let edits = json_edit::change(text, &[], &additions.iter().map(member).collect::<Vec<_>>());
    edit::apply(text, &edits).unwrap_or_else(|_| text.to_owned())
}

fn hcl_with(text: &str, style: Style, additions: &[Addition<'_>]) -> String {
    let mut text = text.to_owned();
    for Addition { inputs, value, name } in additions {
        let source = &inputs.source;
        let renamed = respell(source, value.name_span, &value.name, name);
        let line = edit::splice(&source.text, syntax::with_comments(source, value.span()), [&renamed]);
        let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        let added = format!("{gap}{}\n", line.unwrap_or_default());
        text += &added.replace("\r\n", "\n").replace('\n', style.newline);
    }
    text
}

fn without(inputs: &Inputs, is_gone: impl Fn(&Name) -> bool) -> Option<FileEdit> {
    let source = &inputs.source;
    let runs = inputs.values.chunk_by(|a, b| is_gone(&a.name) == is_gone(&b.name)).filter(|run| is_gone(&run[0].name));
    let edits: Vec<Edit> = match Format::of(&source.path) {
        Format::Json => json_edit::change(&source.text, &runs.flatten().map(Attribute::span).collect::<Vec<_>>(), &[]),
        Format::Hcl => {
            let span = |run: &[Attribute]| syntax::with_comments(source, run[0].span()).to(run[run.len() - 1].span());
            runs.map(|run| hcl::remove_item(source, span(run))).collect()
        }
    };
    let mut text = edit::apply(&source.text, &edits).ok().filter(|text| *text != source.text)?;
    while text.ends_with("\n\n") || text.ends_with("\n\r\n") {
        text.truncate(text[..text.len() - 1].trim_end_matches('\r').len());
    }
    Some(rewritten(source.path.clone(), Some(Arc::clone(source)), text))
}

/// A file that `terraform fmt` would leave alone stays so.
fn rewritten(path: PathBuf, base: Option<Arc<Source>>, text: String) -> FileEdit {
    let old = base.as_ref().map_or("", |base| base.text.as_str());
    let is_tidy = Format::of(&path) == Format::Hcl && syntax::tidy(old, "  ") == old;
    let text = if is_tidy { syntax::tidy(&text, "  ") } else { text };
    let edits = vec![Edit::replace(Span::new(0, old.len()), text)];
    FileEdit { path, base, edits }
}

/// A variable that no auto-loaded file sets can get its value from the environment or the command line.
fn unseen_values(route: Route<'_>, luggage: &Luggage) -> Option<Diagnostic> {
    let mut open: Vec<(&Name, &Name)> = luggage.variables().collect();
    open.retain(|(old, _)| !setters(route.source, old).contains_key(""));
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
