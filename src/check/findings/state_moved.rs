//! `state-moved`: a deployment's state is now at another place, so that everything would be created again. A deployment
//! that is gone leaves its objects unmanaged.

use std::path::Path;

use super::super::deployments::Pairs;
use super::super::versions::Versions;
use super::{Finding, unless_accepted};
use crate::addr::{Mode, Name};
use crate::config::{InputKind, Inputs};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::eval::concrete::{self, Defaults, Modules};
use crate::model::deployments::{Setting, UNKNOWN_PART};
use crate::model::{Deployment, Known, Match, Node, Paths, RootId, StateLocation};
use crate::source::{Location, Source};
use crate::state::Origin;
use crate::syntax::{Expr, ExprKind, Part};

/// For the deployments that are no Terragrunt units.
pub fn of_root(versions: &Versions<'_>, root: RootId, pairs: &Pairs<'_>) -> Vec<Diagnostic> {
    let after = versions.after.top(root);
    if versions.is_module_alone(root) || !after.root().is_selected || !has_objects(versions.older(root)) {
        return Vec::new();
    }
    let paths = &after.project.paths;
    let mut messages = Vec::new();
    for (old, new) in pairs.both.iter().filter(|(old, new)| old.unit.is_none() && new.unit.is_none()) {
        // A state in the root's own folder goes along with that.
        let location = |it: &Deployment<'_>| {
            let given = it.backend_config.map_or(&[][..], |config| &config.settings);
            StateLocation::evaluated(it.top.module().backend(), Some(&after.module().dir), given, |expr| {
                setting(it, expr)
            })
        };
        if !is_known_to_be_there(new) {
            let at = after.module().backend().or(old.top.module().backend()).map(|backend| backend.location());
            let name = paths.name(&after.module().dir);
            let message = moved(paths, &name, &location(old), &location(new), at.clone());
            let message = message.or_else(|| Some(state_moved(other_workspace(&name, old, new)?, at)));
            messages.extend(message.map(|message| message.in_file(&after.module().dir)));
        }
    }
    for old in &pairs.gone {
        let path = &old.var_files[0].path;
        messages.extend(gone(versions, "the deployment with", path).map(|message| message.in_file(path)));
    }
    messages
}

/// In words, if `tfmigrate.toml` has given the deployment another workspace, and no other has the one that it had.
fn other_workspace(name: &str, old: &Deployment<'_>, new: &Deployment<'_>) -> Option<String> {
    let (was, is) = old.workspace.as_ref().zip(new.workspace.as_ref()).filter(|(was, is)| was != is)?;
    let declares = |top: Node<'_>, name: &Name| top.root().declared.iter().any(|it| it.workspace() == *name);
    let has_moved = declares(old.top, was) && !declares(new.top, was) && !declares(old.top, is);
    has_moved.then(|| format!("the state of {name} moves from the workspace {was} to {is}"))
}

fn setting(deployment: &Deployment<'_>, expr: &Expr) -> Setting {
    if let Some(text) = expr.as_str() {
        return Setting::Known(text.into());
    }
    let variables = concrete::variables(deployment, Defaults::Assumed);
    let text_of =
        |expr: &Expr| Modules::default().with_inputs(&variables).value(deployment.top, expr).stripped().0.text().ok();
    let piece = |part: &Part| match part {
        Part::Text(text) => Name::from(text.as_str()),
        Part::Interpolation(_, expr) => text_of(expr).unwrap_or(UNKNOWN_PART.into()),
        Part::If { .. } | Part::For { .. } => UNKNOWN_PART.into(),
    };
    match (text_of(expr), &expr.kind) {
        (Some(text), _) => Setting::Known(text),
        (None, ExprKind::Template(parts)) => Setting::InPart(parts.iter().map(piece).collect()),
        (None, _) => Setting::Unknown,
    }
}

/// For the files that complete a partial backend and are not named `*.tfbackend`, such as `env/prod/backend.hcl`.
pub fn of_backend_files(versions: &Versions<'_>) -> Vec<Finding> {
    /// How many folders below its root such a file is looked for.
    const DEPTH: usize = 2;
    let is_partial = |top: &Node<'_>| top.module().backend().is_some_and(StateLocation::is_partial);
    let mut tops = versions.after.selected().filter(is_partial).peekable();
    let Some(files) = versions.files.filter(|files| tops.peek().is_some() && (files.have_changed)()) else {
        return Vec::new();
    };
    let paths = &versions.after.paths;
    let mut messages = Vec::new();
    for top in tops.filter(|top| top.root().units.is_empty() && top.root().declared.is_empty() && has_objects(*top)) {
        let dir = &top.module().dir;
        for name in files.after.below(dir, DEPTH).into_iter().filter(|name| may_complete_a_backend(name)) {
            let path = dir.join(&name);
            let (Some(was), Some(is)) = (files.before.text(&path), files.after.text(&path)) else { continue };
            let [was, is] = [was, is].map(|text| Inputs::of_var_file(Source::new(&path, text), InputKind::OnRequest));
            let [old, new] = [&was, &is].map(|file| {
                let given = file.entries().filter_map(|(name, value)| Some((name.into(), value.as_str()?.into())));
                StateLocation::of_root(top.module().backend(), Some(dir), &given.collect::<Vec<_>>())
            });
            let at = is.values.iter().next().map(|first| is.source.at(first.name_span));
            messages.extend(moved(paths, &format!("{} with {name}", paths.name(dir)), &old, &new, at));
        }
    }
    unless_accepted(None, messages)
}

fn may_complete_a_backend(path: &str) -> bool {
    let has_ending = [".hcl", ".conf", ".config", ".cfg", ".tfvars"].iter().any(|ending| path.ends_with(ending));
    has_ending && path.contains("backend") && !path.starts_with('.')
}

/// Whether the state was read where the working tree has it, and holds objects: it has been migrated already.
fn is_known_to_be_there(deployment: &Deployment<'_>) -> bool {
    let Known::Read(state) = deployment.state else { return false };
    let location = deployment.location();
    !state.resources.is_empty()
        && match &state.origin {
            Origin::Remote(_) => true,
            Origin::Local(path) => {
                location.is_local() && location.get("path").is_some_and(|own| path.as_os_str() == own)
            }
        }
}

pub(super) fn has_objects(top: Node<'_>) -> bool {
    !top.module().calls.is_empty() || top.module().resources().any(|(_, resource)| resource.addr.mode == Mode::Managed)
}

pub fn of_units_and_deleted_roots(versions: &Versions<'_>) -> Vec<Finding> {
    let paths = &versions.after.paths;
    let mut findings = Vec::new();
    for pair in &versions.units {
        let (old_top, old) = pair.old;
        let is_left_out = old_top.is_some_and(|top| !top.root().is_selected || !has_objects(top));
        if is_left_out || ![Some(pair.old), pair.new].iter().flatten().any(|(_, unit)| unit.dir.starts_with(&paths.dir))
        {
            continue;
        }
        let name = format!("the unit {}", paths.show(&old.dir));
        let Some((top, new)) = pair.new else {
            let message = gone(versions, "the unit", &old.dir);
            findings.extend(message.map(|it| Finding::new(None, it.label(old.at.clone(), "in the base"))));
            continue;
        };
        let name = if old.dir == new.dir { name } else { format!("{name}, now {},", paths.show(&new.dir)) };
        let message = moved(paths, &name, &old.location, &new.location, Some(new.at.clone())).or_else(|| {
            (old.dir != new.dir && old.location.matches(&new.location) == Match::Possible)
                .then(|| unsure(&name).at(new.at.clone()))
        });
        let is_its = |it: &Deployment<'_>| it.unit.is_some_and(|unit| unit.dir == new.dir) && is_known_to_be_there(it);
        if message.is_some() && !top.is_some_and(|top| top.deployments().iter().any(is_its)) {
            findings.extend(unless_accepted(None, Vec::from_iter(message)));
        }
    }
    for old in versions.deleted.iter().filter(|old| was_deployed(**old)) {
        let module = old.module();
        let at = module.backend().map(|backend| backend.location());
        let Some(mut message) = gone(versions, "the root", &module.dir) else { continue };
        message.labels.extend(at.map(|at| (at, "in the base".to_owned())));
        let first_file = module.files().next().map_or(&module.dir, |file| &file.source.path);
        findings.push(Finding::new(None, message.in_file(first_file)));
    }
    findings
}

/// A folder that nothing called may also have been a module, or an example.
fn was_deployed(top: Node<'_>) -> bool {
    let (root, module) = (top.root(), top.module());
    let has_local_state =
        !top.is_an_example() && (root.evidence.is_some() || module.providers.iter().any(|it| it.is_configured()));
    root.is_selected && root.units.is_empty() && has_objects(top) && (module.backend().is_some() || has_local_state)
}

fn moved(
    paths: &Paths,
    name: &str,
    old: &StateLocation,
    new: &StateLocation,
    at: Option<Location>,
) -> Option<Diagnostic> {
    let show = |location: &StateLocation| match location.get("path").filter(|_| location.is_local()) {
        Some(path) => format!("local:{}", paths.show(Path::new(path))),
        None => location.to_string(),
    };
    let summary = match old.matches(new) {
        _ if old == new => return None,
        // What differs may hold a password.
        Match::No if show(old) == show(new) => format!("the state of {name} moves to another {} store", show(new)),
        Match::No => format!("the state of {name} moves from {} to {}", show(old), show(new)),
        Match::Sure if old.has_other_workspaces_than(new) => {
            format!("the states of the workspaces of {name} move within {}", show(new))
        }
        Match::Possible if old.key().is_some() && new.key().is_none() => return Some(unsure(name).maybe_at(at)),
        _ => format!("the state of {name} moves to another {}", old.edited_setting(new)?),
    };
    Some(state_moved(summary, at))
}

fn state_moved(summary: String, at: Option<Location>) -> Diagnostic {
    Diagnostic::new(Code::StateMoved, summary)
        .maybe_at(at)
        .why("A fresh checkout would find no state there, and the engine would create every object again.")
        .next("Keep the old place. Or move the state with `init -migrate-state`, and put `# tfmigrate:ignore state-moved` above this block.")
}

fn unsure(name: &str) -> Diagnostic {
    let message = Diagnostic::new(Code::NotCompared, format!("the state of {name} may now be at another place"))
        .why("The files do not say where it is.")
        .next("If it has not moved, put `# tfmigrate:ignore not-compared` above this block.");
    Diagnostic { severity: Severity::Warning, ..message }
}

/// Nothing is left of it to put a comment on. So one that names its path accepts this, wherever it is.
fn gone(versions: &Versions<'_>, what: &str, path: &Path) -> Option<Diagnostic> {
    let project = &versions.after;
    let comment = format!("tfmigrate:ignore {} {}", Code::StateMoved.id(), project.paths.in_repository(path));
    let of_modules = project.folders.iter().flat_map(|folder| folder.module.files()).map(|file| &file.source);
    let of_units = project.units().flat_map(|(_, unit)| unit.files()).map(|file| &file.source);
    let has_comment =
        |text: &str| text.split(&comment).skip(1).any(|rest| rest.chars().next().is_none_or(char::is_whitespace));
    if of_modules.chain(of_units).any(|source| has_comment(&source.text)) {
        return None;
    }
    let message = Diagnostic::new(Code::StateMoved, format!("{what} {} is gone", project.paths.show(path)))
        .why("Whatever it has deployed keeps running, unmanaged.")
        .next(format!(
            "Destroy or move its objects first. If that is done, put this line in any other root or unit:\n# {comment}"
        ));
    Some(Diagnostic { severity: Severity::Warning, ..message })
}
