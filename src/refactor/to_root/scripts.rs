//! A file or a script that a moving block names by a relative path must still be found. Such a path starts at the root,
//! and it has to keep its text, since the engine would take any other for a change.

use std::path::PathBuf;
use std::sync::Arc;

use path_clean::PathClean;

use super::paths::{is_own_folder, is_relative};
use super::route::Route;
use crate::config::{ConfigFile, Ignores};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::Node;
use crate::rewrite::Stop;
use crate::syntax::{Block, Expr, ExprKind, Part};

/// The last word of the name of an argument whose value is a path, even with no dot or slash in it.
const PATH_WORDS: [&str; 9] =
    ["chart", "context", "dir", "directory", "dockerfile", "file", "filename", "path", "source"];

/// Where a text is written.
#[derive(Clone, Copy, PartialEq)]
pub enum Within {
    Root,
    /// There `path.module` goes along with the module.
    Module,
}

pub fn check(route: Route<'_>, file: &Arc<ConfigFile>, block: &Block, expr: &Expr, within: Within) -> Result<(), Stop> {
    let is_source = block.kind == "module" && block.body.value("source").is_some_and(|it| std::ptr::eq(it, expr));
    if is_source || matches!(block.kind.as_str(), "variable" | "output") && !is_value_of(block, "default", expr) {
        return Ok(());
    }
    let checkout = &route.source.project.checkout;
    let (here, there) = (&route.source.module().dir, &route.destination.module().dir);
    for (path, is_surely_a_path) in candidates(expr, within) {
        let (old, new) = (here.join(&path).clean(), there.join(&path).clean());
        let looks_like_one = (path != "." && path.contains(['/', '.'])) || is_path_argument(block, expr);
        let is_named = is_surely_a_path || (looks_like_one && checkout.has(&old));
        if is_named && old != new && !checkout.are_alike(&old, &new) {
            let blocker = lost(route, [old, new]).at(file.at(expr.span));
            if !Ignores::default().accepts(&blocker) {
                return Err(blocker.into());
            }
        }
    }
    Ok(())
}

/// The same for every text in the local module `node`, and in those that it calls.
pub fn check_module(route: Route<'_>, node: Node<'_>) -> Result<(), Stop> {
    let below = node.project.below([node.folder_id()]).into_iter().filter(|_| !node.is_downloaded());
    for file in below.flat_map(|folder| node.project.folder(folder).module.files()) {
        for block in file.document().body.blocks.iter().filter(|block| block.kind != "terraform") {
            let mut all = Vec::new();
            block.body.walk(&mut |expr| all.push(expr));
            for expr in all {
                check(route, file, block, expr, Within::Module)?;
            }
        }
    }
    Ok(())
}

fn lost(route: Route<'_>, [old, new]: [PathBuf; 2]) -> Diagnostic {
    let [old, new] = [old, new].map(|path| route.source.project.paths.show(&path));
    Diagnostic::new(Code::RelativePath, format!("this would name {new} in place of {old}"))
        .why("A relative path starts at the root. It has to keep its text, since the engine would take any other for a change.")
        .next(format!(
            "Copy or link {old} to {new}, then run this again. If the object never needs it again, write `# tfmigrate:ignore relative-path` above the block."
        ))
}

/// Each relative path that `expr` may name, and whether its form alone shows that it is one.
fn candidates(expr: &Expr, within: Within) -> Vec<(String, bool)> {
    let mut found = Vec::new();
    match &expr.kind {
        ExprKind::String(text) => add_words(text, true, &mut found),
        ExprKind::Template(parts) => {
            for (position, part) in parts.iter().enumerate() {
                let Part::Text(text) = part else { continue };
                match position.checked_sub(1).map(|before| &parts[before]) {
                    Some(Part::Interpolation(_, folder)) if is_own_folder(folder) => {
                        let is_module = folder.references().iter().any(|it| it.is("path", "module"));
                        let (own, rest) = text.split_at(text.find(is_separator).unwrap_or(text.len()));
                        if within == Within::Root || !is_module {
                            found.push((
                                format!(".{}", whole_names(own, rest.is_empty() && position + 1 < parts.len())),
                                true,
                            ));
                        }
                        add_words(rest, false, &mut found);
                    }
                    Some(_) => add_words(&text[text.find(is_separator).unwrap_or(text.len())..], false, &mut found),
                    None => {
                        add_words(whole_names(text, parts.len() > 1 && !text.contains(is_separator)), true, &mut found)
                    }
                }
            }
        }
        _ => {}
    }
    found
}

/// Without a last name that an interpolation goes on with.
fn whole_names(path: &str, is_cut_off: bool) -> &str {
    if is_cut_off { &path[..path.rfind('/').map_or(0, |slash| slash + 1)] } else { path }
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || "\"'`=,;()|&<>@".contains(character)
}

/// A script for another machine has paths too, so only one that is all of a value counts with no file to show for it.
fn add_words(text: &str, is_start: bool, found: &mut Vec<(String, bool)>) {
    for word in text.split(is_separator).filter(|word| !word.is_empty() && is_relative(word)) {
        let is_explicit = word.starts_with("./") || word.starts_with("../");
        if word.contains(char::is_alphanumeric) || word == text {
            found.push((word.to_owned(), is_explicit && is_start && word == text));
        }
    }
}

fn is_value_of(block: &Block, name: &str, expr: &Expr) -> bool {
    block.body.value(name).is_some_and(|value| value.span.contains(expr.span))
}

fn is_path_argument(block: &Block, expr: &Expr) -> bool {
    let is_it = |name: &str| PATH_WORDS.contains(&name.rsplit('_').next().unwrap_or(name));
    let arguments = &block.body.attributes;
    let around = arguments.get(arguments.partition_point(|argument| argument.value.span.end() < expr.span.end()));
    around.is_some_and(|argument| is_it(&argument.name) && std::ptr::eq(&argument.value, expr))
        || block.body.blocks.iter().any(|nested| nested.span.contains(expr.span) && is_path_argument(nested, expr))
}
