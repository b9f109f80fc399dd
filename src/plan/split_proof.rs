//! The proof of a split: the thin root gives the unchanged folder the same inputs, and finds the same objects.
//!
//! It reads only the two versions of the project. The lift that follows has its own proof.

use crate::addr::Mode;
use crate::config::{Merged, Module};
use crate::eval::Evaluator;
use crate::model::{Node, Project, Storage};
use crate::refactor::split_root::Split;
use crate::rewrite::Refusal;
use crate::syntax::{self, Block, Expr};

pub(super) fn prove(before: &Project, after: &Project, splits: &[Split]) -> Result<(), Vec<Refusal>> {
    check(before, splits, |split| flaw(before.top(split.root), after.top(split.root), &split.call))
}

/// A state names a root's configurations by their aliases, so the thin root must have each under the name it had.
pub(super) fn prove_names(split: &Project, lifted: &Project, splits: &[Split]) -> Result<(), Vec<Refusal>> {
    check(split, splits, |Split { root, call, .. }| {
        let (old, new, mut evaluator) = (split.top(*root).call(call)?.1?, lifted.top(*root), Evaluator::default());
        let has_state = new.root().storage != Storage::Local || !new.root().states.is_empty();
        let mut references = old.module().providers.iter().map(|provider| &provider.reference).filter(|_| has_state);
        let changed = references.find(|reference| {
            let now = new.resolve_source(old.source_of(&reference.name), reference.alias.as_ref());
            evaluator.settings(&old.resolve(reference)) != evaluator.settings(&now)
        });
        changed.map(|reference| format!("the thin root would not have {reference} under that name"))
    })
}

fn check(project: &Project, splits: &[Split], flaw: impl Fn(&Split) -> Option<String>) -> Result<(), Vec<Refusal>> {
    let mut refusals = Vec::new();
    for (split, flaw) in splits.iter().filter_map(|split| Some((split, flaw(split)?))) {
        let blocker = super::proof::failure(flaw).in_file(&project.folder(split.folder).module.dir);
        refusals.extend(split.subjects.iter().map(|&subject| (subject, blocker.clone())));
    }
    if refusals.is_empty() { Ok(()) } else { Err(refusals) }
}

fn flaw(old: Node<'_>, top: Node<'_>, name: &str) -> Option<String> {
    let Some((call, Some(inner))) = top.call(name).filter(|(call, _)| call.repetition().is_none()) else {
        return Some("the thin root would not call the module once".into());
    };
    let (was, thin) = (old.module(), top.module());
    if inner.folder_id() != old.folder_id() || contents(was) != contents(inner.module()) {
        return Some("the module's own blocks would change".into());
    }
    if inner.module().backend().is_some() || backend(was) != backend(thin) {
        return Some("the backend would change".into());
    }
    if was.blocks_of("import").count() != thin.blocks_of("import").count() {
        return Some("an import block would be lost".into());
    }
    let reads = |block: &Merged, name: &str| block.value(name).map(|value| print(value.expr));
    for (variable, block) in &was.variables {
        // JSON and 0.11 write a type in quotes.
        let facts = |block: &Merged| {
            let kind = crate::config::Variable(block).kind();
            (kind, ["default", "nullable", "sensitive", "ephemeral"].map(|name| reads(block, name)))
        };
        if thin.variables.get(variable).map(facts) != Some(facts(block))
            || reads(&call.block, variable) != Some(format!("var.{variable}"))
        {
            return Some(format!("var.{variable} would change"));
        }
    }
    for (output, block) in was.outputs.iter().filter(|(_, block)| block.flag("ephemeral") != Some(true)) {
        let facts = |new: &Merged| (reads(new, "value"), new.flag("sensitive") == Some(true));
        let wanted = (Some(format!("module.{name}.{output}")), block.flag("sensitive") == Some(true));
        if thin.outputs.get(output).map(facts) != Some(wanted) {
            return Some(format!("the output {output} would change"));
        }
    }
    let prefix = format!("module.{name}.");
    let (then, now) = (moves(was, ""), [moves(thin, ""), moves(inner.module(), &prefix)].concat());
    let mut addresses = addresses(old).into_iter().filter(|address| !address.starts_with(&prefix));
    let lost = addresses.find(|address| follow(address, &now) != format!("{prefix}{}", follow(address, &then)))?;
    Some(format!("{lost} would not be found in the thin root"))
}

fn print(expr: &Expr) -> String {
    syntax::print(expr.unwrapped(), &mut |_| None)
}

fn describe(block: &Block) -> String {
    let attributes = block.body.attributes.iter().map(|it| format!("{} = {}", it.name, print(&it.value)));
    let items: Vec<String> = attributes.chain(block.body.blocks.iter().map(describe)).collect();
    format!("{} {:?} {items:?}", block.kind, block.labels)
}

/// Every block that a module may keep.
fn contents(module: &Module) -> Vec<String> {
    let blocks = module.files().flat_map(|file| &file.document().body.blocks);
    blocks.filter(|block| !matches!(block.kind.as_str(), "terraform" | "import")).map(|it| describe(it)).collect()
}

/// A local backend's paths either move with the root or lead to where they did.
fn backend(module: &Module) -> Option<String> {
    let backend = module.backend()?;
    if backend.kind() != "local" {
        return Some(describe(backend.block));
    }
    let place = |name| {
        let path = std::path::Path::new(backend.setting(name)?);
        let whole = path_clean::clean(module.dir.join(path));
        Some(if path_clean::clean(path).starts_with("..") { whole } else { path.to_owned() })
    };
    Some(format!("{:?}", ["path", "workspace_dir"].map(place)))
}

/// What the states hold and, where `moved` exists, what any state of this configuration could.
fn addresses(old: Node<'_>) -> Vec<String> {
    let module = old.module();
    let resources = module.resources().map(|(_, resource)| &resource.addr).filter(|addr| addr.mode == Mode::Managed);
    let calls = module.calls.iter().map(|call| format!("module.{}", call.name));
    let past = module.blocks_of("moved").chain(module.blocks_of("removed"));
    let past = past.filter_map(|(_, block)| block.body.value("from")).map(print).filter(|it| !it.starts_with("data."));
    let declared = resources.map(ToString::to_string).chain(calls).chain(past);
    let held = old.root().states.iter().flat_map(|state| &state.resources).filter(|it| it.addr.mode == Mode::Managed);
    let held = held.map(|resource| resource.module.path().qualify(&resource.addr));
    declared.filter(|_| old.target().has_moved_blocks()).chain(held).collect()
}

fn moves(module: &Module, prefix: &str) -> Vec<(String, String)> {
    let end = |block: &Block, name| Some(format!("{prefix}{}", print(block.body.value(name)?)));
    module.blocks_of("moved").filter_map(|(_, block)| end(block, "from").zip(end(block, "to"))).collect()
}

/// Where `moves` take an address. Each applies once, and the most specific first.
fn follow(address: &str, moves: &[(String, String)]) -> String {
    let (mut address, mut unused) = (address.to_owned(), Vec::from_iter(moves));
    unused.sort_by_key(|(from, _)| std::cmp::Reverse(from.len()));
    let applies = |address: &str, from: &str| {
        address.strip_prefix(from).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    };
    while let Some(position) = unused.iter().position(|(from, _)| applies(&address, from)) {
        let (from, to) = unused.remove(position);
        address = format!("{to}{}", &address[from.len()..]);
    }
    address
}
