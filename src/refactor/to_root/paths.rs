//! A relative path starts at the root. Where a file is read, the path is changed to lead to the same file. Where it is
//! stored in an object, it has to keep its text.

use std::path::Path;
use std::sync::Arc;

use path_clean::PathClean;

use super::route::Route;
use super::scripts::{self, Within};
use crate::catalogue::identity::path_argument;
use crate::config::{ConfigFile, functions};
use crate::diagnostic::{Code, Diagnostic};
use crate::edit::Edit;
use crate::model::{Symbol, relative};
use crate::refactor::carry::MovedBlocks;
use crate::rewrite::{Shortcut, Shortcuts, Stop};
use crate::syntax::{Block, Expr, ExprKind, Part, quote};

pub fn follow<'p>(moving: &mut MovedBlocks<'p>, route: Route<'p>, shortcuts: &Shortcuts) -> Result<(), Stop> {
    let mut all = Vec::new();
    moving.walk(&mut |file, block, expr| all.push((file, block, expr)));
    let mut done: Vec<(&Arc<ConfigFile>, &Expr)> = Vec::new();
    for (file, block, expr) in all {
        check_is_no_file(file, block, expr)?;
        if let Some(path) = read_path(block, expr)
            && let Some(edit) = rebased(file, path, route)
        {
            moving.edit(file, edit);
            done.push((file, path));
        }
        let is_done = done.iter().any(|(other, path)| Arc::ptr_eq(other, file) && path.span.contains(expr.span));
        if is_done {
            continue;
        }
        if !starts_at_the_root(block, expr) {
            scripts::check(route, file, block, expr, Within::Root)?;
            continue;
        }
        // The proof finds out whether a local ends up anywhere but in a file function.
        let is_read = match block.kind.as_str() {
            "locals" => shortcuts.allow(Shortcut::RebasePath(file.at(expr.span).into())),
            kind => matches!(kind, "data" | "provider") && expr.as_str().is_none(),
        };
        if is_read && let Some(edit) = rebased(file, expr, route) {
            moving.edit(file, edit);
            done.push((file, expr));
        } else {
            scripts::check(route, file, block, expr, Within::Root)?;
        }
    }
    for symbol in moving.names.keys() {
        if let Symbol::Call(name) = symbol
            && let Some((_, Some(module))) = route.source.call(name)
        {
            scripts::check_module(route, module)?;
        }
    }
    Ok(())
}

fn check_is_no_file(file: &ConfigFile, block: &Block, expr: &Expr) -> Result<(), Stop> {
    let path = path_argument(block.label(0)).and_then(|argument| block.body.value(argument));
    if !path.is_some_and(|path| std::ptr::eq(path, expr)) || start(expr).is_some_and(|start| !is_relative(start)) {
        return Ok(());
    }
    Err(Diagnostic::new(
        Code::CannotMove,
        format!("the file of {}.{} may be relative to the root", block.label(0), block.label(1)),
    )
    .at(file.at(expr.span))
    .why("From another root the same path names another file, and another path is a change.")
    .next("Leave this block where it is, or give it an absolute path first.")
    .into())
}

/// The path, if `expr` is a call that reads one or a path of a `terraform_remote_state`.
fn read_path<'e>(block: &Block, expr: &'e Expr) -> Option<&'e Expr> {
    if let ExprKind::Call(call) = &expr.kind {
        return if functions::reads_path(&call.name) { call.arguments.first() } else { None };
    }
    let is_local_state = block.label(0) == "terraform_remote_state"
        && block.body.value("backend").and_then(Expr::as_str) == Some("local");
    if !is_local_state {
        return None;
    }
    let config = block.body.value("config")?;
    let mut paths = ["path", "workspace_dir"].into_iter().filter_map(|name| config.member(name));
    paths.any(|member| std::ptr::eq(&member.value, expr)).then_some(expr)
}

pub fn is_own_folder(expr: &Expr) -> bool {
    let name = expr.as_reference().filter(|(root, _)| *root == "path").and_then(|(_, steps)| steps.first()?.name());
    matches!(name, Some("module" | "root" | "cwd"))
}

fn starts_at_the_root(block: &Block, expr: &Expr) -> bool {
    let is_source = block.kind == "module" && block.body.value("source").is_some_and(|it| std::ptr::eq(it, expr));
    match &expr.kind {
        ExprKind::Template(parts) if matches!(parts.first(), Some(Part::Interpolation(_, it)) if is_own_folder(it)) => {
            true
        }
        _ => {
            is_own_folder(expr)
                || (!is_source && start(expr).is_some_and(|it| it.starts_with("./") || it.starts_with("../")))
        }
    }
}

/// The literal text that a string starts with.
fn start(expr: &Expr) -> Option<&str> {
    match &expr.kind {
        ExprKind::Template(parts) => match parts.first()? {
            Part::Text(text) => Some(text),
            _ => None,
        },
        _ => expr.as_str(),
    }
}

/// Whether the engine would start `path` in the folder where it runs.
pub fn is_relative(path: &str) -> bool {
    !path.starts_with(['/', '~']) && Path::new(path).is_relative()
}

/// The edit by which `path` leads from the destination to where it led from the source, if its form shows how.
fn rebased(file: &ConfigFile, path: &Expr, route: Route<'_>) -> Option<Edit> {
    let (here, there) = (&route.source.module().dir, &route.destination.module().dir);
    let quoted = quote(&relative(here, there));
    let way_back = &quoted[1..quoted.len() - 1];
    let is_quoted = file.source[path.span].starts_with('"');
    match &path.kind {
        ExprKind::String(text) if is_relative(text) => {
            Some(Edit::replace(path.span, quote(&relative(&here.join(text.as_str()).clean(), there))))
        }
        ExprKind::Template(parts) if is_quoted => match parts.first()? {
            Part::Interpolation(span, folder) if is_own_folder(folder) => {
                Some(Edit::insert(span.end(), format!("/{way_back}")))
            }
            Part::Text(text) if is_relative(text) => Some(Edit::insert(path.span.start() + 1, format!("{way_back}/"))),
            _ => None,
        },
        _ if is_own_folder(path) => {
            Some(Edit::replace(path.span, format!("\"${{{}}}/{way_back}\"", &file.source[path.span])))
        }
        _ => None,
    }
}
