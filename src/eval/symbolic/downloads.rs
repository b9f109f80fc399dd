//! The engine puts a package in a folder that is named after its call. So a call that moves gets another
//! `path.module`, with the same files in it.

use crate::addr::ModulePath;
use crate::model::{Node, relative};

const DOWNLOADS: &str = ".terraform/modules/";

/// `path.module` once `init` has run, for a module of a downloaded package.
pub fn download_path(node: Node<'_>) -> Option<String> {
    let package = node.lineage().find(|above| is_fetched(*above))?;
    let (_, below) = package_and_rest(&on_disk(node))?;
    Some(format!("{DOWNLOADS}{}/{below}", package.path().0.join(".")).trim_end_matches('/').to_owned())
}

/// Where the file that will be at `path` is now.
pub(super) fn as_downloaded(top: Node<'_>, path: &str) -> Option<String> {
    let (key, below) = package_and_rest(path)?;
    let package = top.find(&ModulePath(key.split('.').map(Into::into).collect()))?;
    let (present, _) = package_and_rest(&on_disk(package))?;
    Some(format!("{DOWNLOADS}{present}/{below}"))
}

fn on_disk(node: Node<'_>) -> String {
    relative(&node.module().dir, &node.top().module().dir)
}

/// `a.b` and `c/d` for `.terraform/modules/a.b/c/d`.
fn package_and_rest(path: &str) -> Option<(String, String)> {
    let (_, inside) = path.split_once(DOWNLOADS)?;
    let (key, below) = inside.split_once('/').unwrap_or((inside, ""));
    Some((key.to_owned(), below.to_owned()))
}

fn is_fetched(node: Node<'_>) -> bool {
    let source = node.caller().and_then(|(_, call)| call.source());
    node.is_downloaded() && source.is_some_and(|source| !source.starts_with("./") && !source.starts_with("../"))
}
