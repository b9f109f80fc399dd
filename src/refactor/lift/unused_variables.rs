//! Variables that only a lifted block read. Their arguments stay, and look as if they still did something.

use std::collections::{BTreeMap, BTreeSet};

use super::export::Exports;
use super::route::Routes;
use crate::addr::Name;
use crate::config::Provider;
use crate::diagnostic::{Code, Diagnostic, list};
use crate::model::index::reachable;
use crate::model::{Callee, FolderId, Node, Project, Symbol, Use, references};
use crate::rewrite::Draft;
use crate::syntax;

/// A warning shows this many of the arguments.
const MAX_LABELS: usize = 3;

type Dead = BTreeMap<FolderId, BTreeSet<Name>>;

pub(super) fn warn(draft: &mut Draft<'_>, routes: &Routes<'_>, exports: &Exports) {
    let project = draft.project;
    let mut dead = Dead::new();
    for folder in project.bottom_up() {
        let Some(needs) = routes.needs.get(&folder) else { continue };
        if project.root_at(folder).is_some() || project.first_use(folder).is_none() {
            continue;
        }
        let lifted: Vec<&Provider> =
            needs.iter().filter(|need| need.path.is_root()).map(|need| need.provider).collect();
        let variables = dead_variables(project, folder, &lifted, exports, &dead);
        if !variables.is_empty() {
            draft.report(warning(project, folder, &variables));
            dead.insert(folder, variables);
        }
    }
}

/// `below` has the dead variables of the modules that `folder` calls.
fn dead_variables(
    project: &Project,
    folder: FolderId,
    lifted: &[&Provider],
    exports: &Exports,
    below: &Dead,
) -> BTreeSet<Name> {
    let module = &project.folder(folder).module;
    let is_lost = |read: &Use<'_>| match read.owner() {
        Some(Symbol::Provider(reference)) => lifted.iter().any(|provider| provider.reference == reference),
        Some(Symbol::Call(name)) => match module.call(&name).map(|call| project.folder(folder).callee(call)) {
            Some(Callee::Local(callee)) => below.get(callee).is_some_and(|dead| dead.contains(read.argument)),
            _ => false,
        },
        _ => false,
    };
    let mut lost = Vec::new();
    let mut kept = Vec::new();
    let readers = module.files().filter(|file| file.mentions("var") || file.mentions("local"));
    for read in readers.flat_map(references::in_file) {
        match read.block.kind.as_str() {
            "locals" => {}
            "variable" if read.owner().as_ref() == Some(&read.symbol) => {}
            _ if is_lost(&read) => lost.push(read.symbol),
            _ => kept.push(read.symbol),
        }
    }
    for export in exports.outputs.iter().filter(|export| export.folder == folder) {
        kept.extend(named_values(&export.value.tree));
    }
    &variables_behind(project, folder, lost) - &variables_behind(project, folder, kept)
}

fn named_values(expr: &syntax::Expr) -> Vec<Symbol> {
    let named = |reference: &syntax::Reference<'_>| match (reference.root, reference.name(0)?) {
        ("var", name) => Some(Symbol::Variable(name.into())),
        ("local", name) => Some(Symbol::Local(name.into())),
        _ => None,
    };
    expr.references().iter().filter_map(named).collect()
}

/// The variables among `read`, and those that its locals read.
fn variables_behind(project: &Project, folder: FolderId, read: Vec<Symbol>) -> BTreeSet<Name> {
    let module = &project.folder(folder).module;
    // The reference index would parse every resource, which a lift otherwise never does.
    let behind = reachable(read, |symbol| match symbol {
        Symbol::Local(name) => module.local(name).map(|value| named_values(value.expr)).unwrap_or_default(),
        _ => Vec::new(),
    });
    let is_declared = |symbol: &Symbol| symbol.is_declared_in(module);
    behind.iter().filter(|it| matches!(it, Symbol::Variable(_)) && is_declared(it)).map(|it| it.name().into()).collect()
}

fn warning(project: &Project, folder: FolderId, variables: &BTreeSet<Name>) -> Diagnostic {
    let names = list(variables.iter().map(|name| format!("var.{name}")));
    let summary = format!("nothing in {} reads {names} any more", project.show_folder(folder));
    let mut warning = Diagnostic::new(Code::DeadArgument, summary)
        .why("Only the lifted provider configuration did, so a new value for the call no longer changes the provider.")
        .next("Change the root's provider block from now on. Delete each such variable and its arguments when no caller needs them.");
    let calls = project.instances(folder).filter_map(Node::caller);
    let arguments = calls.flat_map(|(_, call)| variables.iter().filter_map(|name| call.block.value(name)));
    let mut shown = BTreeSet::new();
    for argument in arguments {
        if shown.len() < MAX_LABELS && shown.insert((&argument.file.source.path, argument.expr.span)) {
            warning = warning.label(argument.location(), "this no longer does anything");
        }
    }
    let declared = variables.first().and_then(|name| project.folder(folder).module.variables.get(name));
    match declared {
        Some(variable) if shown.is_empty() => warning.at(variable.location()),
        _ => warning,
    }
}
