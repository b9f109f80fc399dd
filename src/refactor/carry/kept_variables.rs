//! The engine validates a block that a root's variable switches off, and then it knows no variable's value. Where a
//! constant in the place of a module's variable could fail there, the caller gets a variable with that default.

use std::collections::{BTreeMap, BTreeSet};

use crate::addr::Name;
use crate::config::Variable;
use crate::edit::Edit;
use crate::eval::concrete::{self, Modules};
use crate::eval::validation;
use crate::model::{FolderId, Node, Symbol, references};
use crate::refactor::lookup;
use crate::refactor::mv::rename::Names;
use crate::rewrite::names::Taken;
use crate::rewrite::{Job, Stop, expression};

/// `locals` have taken the place of `child`'s variables, each with the name of its own. `names` are the blocks that
/// came from there. Returns the locals that have become variables.
pub fn keep(
    job: &mut Job<'_>,
    folder: FolderId,
    child: Node<'_>,
    locals: &BTreeMap<Name, Name>,
    names: &Names,
) -> Result<Vec<Name>, Stop> {
    let project = job.project();
    let node = lookup::start(&project, folder)?;
    let former: BTreeMap<&Symbol, &Symbol> = names.iter().map(|(old, new)| (new, old)).collect();
    let is_deployed = |new: &Symbol| {
        let block = former.get(new).and_then(|old| old.address());
        let mut uses = child.project.instances(child.folder_id()).filter(|it| is_same_call(*it, child));
        block.is_none_or(|block| uses.all(|it| validation::is_deployed(it.top(), &block.inside(&it.instance()))))
    };
    let doubts = validation::doubts(node, &is_deployed);
    let read =
        references::through_locals(node.module(), doubts.iter().flat_map(|it| it.value.expr.references()).collect());
    let read: BTreeSet<&str> = read.iter().filter(|it| it.root == "local").filter_map(|it| it.name(0)).collect();
    let mut taken = Taken::of(node.module());
    let mut kept = BTreeMap::new();
    for (local, original) in locals.iter().filter(|(local, _)| read.contains(local.as_str())) {
        if let Some(lines) = declaration(node, local, child, original) {
            let variable = taken.claim(&Symbol::Variable("".into()), &[local.to_string()]);
            job.add_detail(format!("{variable} is new, since a block that reads it is validated while it is off"));
            kept.insert(local.clone(), (variable, lines));
        }
    }
    if !kept.is_empty() {
        write(job, folder, &kept)?;
    }
    Ok(kept.into_keys().collect())
}

fn is_same_call(one: Node<'_>, other: Node<'_>) -> bool {
    let call = |node: Node<'_>| node.caller().map(|(parent, call)| (parent.folder_id(), call.name.clone()));
    call(one) == call(other)
}

/// The lines of a variable like `original`, with the value of `local` for its default. `None` if that is no constant.
fn declaration(node: Node<'_>, local: &str, child: Node<'_>, original: &str) -> Option<String> {
    let value = Modules::validating().value(node, node.module().local(local)?.expr);
    let block = child.module().variables.get(original)?;
    // A local that still lacks its conversion is the fault of a shortcut, and the next try has it.
    let converted = concrete::convert(&value, &Variable(block).kind()).ok()?.to_literal();
    let default = value.to_literal().filter(|default| Some(default) == converted.as_ref())?;
    let line = |name: &str| {
        let value = block.value(name)?;
        let text = if name == "type" { expression::type_as_hcl(value) } else { expression::as_hcl(value) };
        Some(format!("{name} = {text}\n"))
    };
    let above: String = ["description", "type"].into_iter().filter_map(line).collect();
    Some(format!("{above}default = {default}\n{}", line("sensitive").unwrap_or_default()))
}

fn write(job: &mut Job<'_>, folder: FolderId, kept: &BTreeMap<Name, (Symbol, String)>) -> Result<(), Stop> {
    job.edit(|draft, step| {
        for found in references::in_module(&draft.project.folder(folder).module) {
            if let Symbol::Local(name) = &found.symbol
                && let Some((variable, _)) = kept.get(name)
            {
                draft.edit(step, found.file, [Edit::replace(found.span, variable.to_string())]);
            }
        }
        Ok(())
    })?;
    job.edit(|draft, step| {
        draft.remove_locals(step, folder, &kept.keys().cloned().collect::<Vec<_>>());
        Ok(())
    })?;
    job.edit(|draft, step| {
        let blocks = kept.values().map(|(variable, lines)| format!("variable \"{}\" {{\n{lines}}}", variable.name()));
        draft.append_with_kind(step, folder, "variable", &blocks.collect::<Vec<_>>().join("\n\n"));
        Ok(())
    })
}
