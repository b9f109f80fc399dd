//! The comments which say that objects have followed their block in the states, though no `moved` block says so.
//!
//! ```text
//! # tfmigrate:moved-from . aws_vpc.old         from another address of the same module, or out of the state
//! # tfmigrate:moved-from ../app module.db      from another root
//! # tfmigrate:moved-from rule aws-s3-object    from the type that this rule of `upgrade` replaces
//! ```
//!
//! Only those that the change adds count. A comment that the base has too is about an earlier object of that name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use rayon::prelude::*;

use super::versions::Versions;
use crate::addr::{Address, ResourceAddr};
use crate::catalogue::rules::Rule;
use crate::config::{ConfigFile, Format, Module, Resource};
use crate::model::{Node, Project};
use crate::rewrite::in_state::MOVED_FROM;
use crate::syntax;

/// By the folder of a root, the addresses that other roots have taken from it.
pub type Taken = BTreeMap<PathBuf, Vec<Address>>;

/// What has left its address in the root's states, each with the depth of the module that it is relative to.
pub fn moved_in_state(versions: &Versions<'_>, before: Node<'_>, after: Node<'_>) -> Vec<(usize, Address)> {
    let mut found = moved_within_root(before, after);
    let taken = versions.taken_by_other_roots().get(&after.module().dir).into_iter().flatten();
    found.extend(taken.filter(|address| after.declaring(address).is_none()).map(|address| (0, address.clone())));
    found
}

/// The part of [`moved_in_state`] that has stayed in the root.
pub fn moved_within_root(before: Node<'_>, after: Node<'_>) -> Vec<(usize, Address)> {
    let mut found = Vec::new();
    for node in after.all() {
        let old = || before.find(&node.path()).map(Node::module);
        for (_, address) in added(node.module(), old).into_iter().filter(|(dir, _)| *dir == ".") {
            found.push((node.lineage().count() - 1, address.inside(&node.instance())));
        }
    }
    found
}

/// Whether `object` is at or inside one of the addresses that [`moved_in_state`] gives.
pub fn has_left(moved: &[(usize, Address)], object: &Address) -> bool {
    moved.iter().any(|(depth, from)| {
        object.module.0.len() >= *depth
            && from.below(*depth).contains(&object.below(*depth))
            && from.without_keys().contains(&object.without_keys())
    })
}

pub fn taken_by_other_roots(before: &Project, after: &Project) -> Taken {
    let modules: Vec<&Module> = after.tops().map(Node::module).collect();
    let comments = modules.par_iter().map(|module| {
        let old = || before.folders.iter().map(|folder| &folder.module).find(|old| old.dir == module.dir);
        added(module, old)
    });
    let mut taken = Taken::new();
    for (module, comments) in modules.iter().zip(comments.collect::<Vec<_>>()) {
        for (dir, address) in comments.into_iter().filter(|(dir, _)| *dir != ".") {
            taken.entry(path_clean::clean(module.dir.join(dir))).or_default().push(address);
        }
    }
    taken
}

/// The origins that the comments of `module` name, and those of its older version do not.
fn added<'p, 'o>(module: &'p Module, old: impl FnOnce() -> Option<&'o Module>) -> Vec<(&'p str, Address)> {
    let mut found = origins(module);
    if !found.is_empty() {
        let known: BTreeSet<_> = old().into_iter().flat_map(origins).collect();
        found.retain(|origin| !known.contains(origin));
    }
    found
}

/// Each is a folder, relative to the module's, and an address in it.
fn origins(module: &Module) -> Vec<(&str, Address)> {
    let mut found = Vec::new();
    for file in module.files().filter(|file| file.mentions(MOVED_FROM)) {
        for words in comments(&file.source.text) {
            // An instance's key can have a space in it, and so can the path of another root.
            match words.strip_prefix(". ").map(|address| (".", address)).or(words.rsplit_once(' ')) {
                Some(("rule", _)) | None => {}
                Some((dir, address)) => found.extend(address.trim().parse().ok().map(|address| (dir, address))),
            }
        }
        let old_addresses = file.resources.iter().filter_map(|resource| retyped(file, resource));
        found.extend(old_addresses.map(|old| (".", Address::of_resource(Default::default(), old, None))));
    }
    found
}

/// What follows the mark in each such comment.
fn comments(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| Some(line.strip_prefix(MOVED_FROM)?.trim()))
}

/// The old address of a resource whose comment names a rule. In JSON the comment is inside the block.
fn retyped(file: &ConfigFile, resource: &Resource) -> Option<ResourceAddr> {
    let text = match file.format {
        Format::Hcl => {
            &file.source.text[syntax::with_comments(&file.source, resource.span).start()..resource.span.start()]
        }
        Format::Json => &file.source[resource.span],
    };
    let ids = text
        .split(MOVED_FROM)
        .skip(1)
        .filter_map(|rest| rest.strip_prefix(" rule ")?.split(['"', '\r', '\n', ' ']).next());
    let mut changes = ids.filter_map(Rule::find).flat_map(|rule| &rule.resources);
    let (kind, _) = changes.find(|(_, change)| change.becomes.as_deref() == Some(&resource.addr.kind))?;
    Some(ResourceAddr { kind: kind.as_str().into(), ..resource.addr.clone() })
}
