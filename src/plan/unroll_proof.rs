//! The proof of an unrolling: each new call has its instance's arguments, and every other argument keeps its value.
//!
//! It reads only the two versions of the project, and which call stands for which key.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::addr::Name;
use crate::config::Module;
use crate::eval::{Evaluator, concrete};
use crate::model::{Node, Project};
use crate::refactor::unroll::{Names, Repeated};
use crate::rewrite::Refusal;
use crate::syntax::{self, Expr};

pub(super) fn prove(before: &Project, after: &Project, repeated: &Repeated, names: &Names) -> Result<(), Vec<Refusal>> {
    let flaw = before.instances(repeated.folder).find_map(|old| match old.counterpart(after) {
        Some(new) => flaw(old, new, &repeated.call, names),
        None => Some(format!("{} would no longer be called", old.path())),
    });
    let Some(flaw) = flaw else { return Ok(()) };
    let blocker = super::proof::failure(flaw).in_file(&before.folder(repeated.folder).module.dir);
    Err(repeated.subjects.iter().map(|&subject| (subject, blocker.clone())).collect())
}

fn flaw(old: Node<'_>, new: Node<'_>, name: &str, names: &Names) -> Option<String> {
    let instances = concrete::instances(old, name).filter(|it| it.keys.iter().eq(names.iter().map(|(key, _)| key)));
    let Some((instances, (call, _))) = instances.zip(old.call(name)).filter(|_| new.call(name).is_none()) else {
        return Some(format!("module.{name} would not have the same instances"));
    };
    let mut evaluator = Evaluator::default();
    evaluator.identify(old, name, new, names);
    let map = call.block.value("for_each").filter(|_| !instances.is_set).map(|map| map.expr);
    let arguments = || call.block.attributes().filter(|(_, it)| !matches!(it.name.as_str(), "count" | "for_each"));
    for (key, single) in names {
        let is_same = new.call(single).is_some_and(|(single, _)| {
            single.block.attributes().count() == arguments().count()
                && arguments().all(|(_, argument)| {
                    let was = evaluator.meaning(old, &argument.value, &[], Some((key, map)));
                    let is = single.block.value(&argument.name).map(|is| evaluator.meaning(new, is.expr, &[], None));
                    was.is_ok() && Some(was) == is
                })
        });
        if !is_same {
            return Some(format!("the arguments of module.{name}{key} would change"));
        }
    }

    let now = all_arguments(new.module());
    for (place, values) in all_arguments(old.module()) {
        let (_, kind, labels, argument) = &place;
        for (position, (was, bound)) in values.iter().enumerate().filter(|_| !(kind == "module" && labels == name)) {
            let bound: Vec<&str> = bound.iter().map(Name::as_str).collect();
            let is_same = now.get(&place).and_then(|values| values.get(position)).is_some_and(|(is, _)| {
                match (kind.as_str(), argument.as_str()) {
                    ("moved" | "removed" | "import", "from" | "to") => is_same_address(kind, was, is, name, names),
                    (kind, "depends_on") if kind != "locals" => waits_for(was, name, names) == waits_for(is, "", names),
                    _ if print(was) == print(is) => !is.references().iter().any(|it| it.is("module", name)),
                    _ => {
                        let was = evaluator.meaning(old, was, &bound, None);
                        was.is_ok() && was == evaluator.meaning(new, is, &bound, None)
                    }
                }
            });
            if !is_same {
                return Some(format!("{argument} in {} would change", format!("{kind} {labels}").trim()));
            }
        }
    }
    None
}

/// By file, type of block, labels and name: each value in order, with the iterators in scope.
type Arguments = BTreeMap<(PathBuf, Name, String, Name), Vec<(Expr, Vec<Name>)>>;

fn all_arguments(module: &Module) -> Arguments {
    let mut all = Arguments::new();
    for file in module.files() {
        for block in &file.document().body.blocks {
            block.arguments(&mut Vec::new(), &mut |name, value, bound| {
                let place = (file.source.path.clone(), block.kind.clone(), block.labels.join("."), name.into());
                all.entry(place).or_default().push((value.clone(), bound.iter().map(|&it| it.into()).collect()));
            });
        }
    }
    all
}

fn print(expr: &Expr) -> String {
    syntax::print(expr.unwrapped(), &mut |_| None)
}

/// Only a `moved` block may still name the old call, as the new ones go on from there.
fn is_same_address(kind: &str, was: &Expr, is: &Expr, call: &str, names: &Names) -> bool {
    let (is_of_call, was, is) = (was.references().iter().any(|it| it.is("module", call)), print(was), print(is));
    let renamed =
        |(key, name): &(_, Name)| Some(format!("module.{name}{}", was.strip_prefix(&format!("module.{call}{key}"))?));
    (was == is && (kind == "moved" || !is_of_call)) || names.iter().find_map(renamed) == Some(is)
}

/// What a `depends_on` list names, with the new calls in place of `call`.
fn waits_for(list: &Expr, call: &str, names: &Names) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for (item, _) in list.children() {
        let item = item.as_str().and_then(syntax::parse_expression).unwrap_or_else(|| item.clone());
        match item.references().iter().any(|reference| reference.is("module", call)) {
            true => found.extend(names.iter().map(|(_, name)| format!("module.{name}"))),
            false => _ = found.insert(print(&item)),
        }
    }
    found
}
