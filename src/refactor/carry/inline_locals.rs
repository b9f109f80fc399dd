//! Puts the value of a local that a move has made in place of its references, unless it reads better with a name.

use std::collections::{BTreeMap, BTreeSet};

use crate::addr::{Mode, Name};
use crate::config::{Format, Module, Written, functions};
use crate::edit::Edit;
use crate::model::{FolderId, Referent, Role, Symbol, Use, references};
use crate::rewrite::draft::{Draft, StepId};
use crate::rewrite::expression::{Expression, Site};
use crate::rewrite::{Job, Stop};
use crate::syntax::{self, Expr, ExprKind, Part, Reference, Step};

/// Each round takes those that read none of the others, so that no text is replaced twice.
pub fn inline_locals(job: &mut Job<'_>, folder: FolderId, mut waiting: BTreeSet<Name>) -> Result<(), Stop> {
    while !waiting.is_empty() {
        let ready = job.edit(|draft, step| Ok(round(draft, step, folder, &waiting)))?;
        if ready.is_empty() {
            break;
        }
        waiting.retain(|name| !ready.contains(name));
    }
    Ok(())
}

fn round(draft: &mut Draft<'_>, step: StepId, folder: FolderId, waiting: &BTreeSet<Name>) -> BTreeSet<Name> {
    let module = &draft.project.folder(folder).module;
    let all = references::with_tests(draft.project, folder);
    let mut uses: BTreeMap<&str, Vec<&Use<'_>>> = BTreeMap::new();
    let mut ready = waiting.clone();
    for found in &all {
        if let Symbol::Local(name) = &found.symbol
            && waiting.contains(name)
        {
            uses.entry(name).or_default().push(found);
            if let Some(Symbol::Local(reader)) = found.owner() {
                ready.remove(&reader);
            }
        }
    }
    let is_legacy = !draft.project.target_of(folder).has_expressions();
    let mut gone = Vec::new();
    for name in &ready {
        let uses = uses.remove(name.as_str()).unwrap_or_default();
        if is_legacy && module.local(name).is_some_and(|value| uses.iter().any(|it| needs_a_name(value.expr, it))) {
            continue;
        }
        let Some(edits) = substitutions(module, name, &uses) else { continue };
        for (found, edit) in uses.iter().zip(edits) {
            draft.edit(step, found.file, [edit]);
        }
        gone.push(name.clone());
    }
    draft.remove_locals(step, folder, &gone);
    ready
}

/// Inside `"${...}"`, 0.11 has no collection written out, and indexes nothing but a name.
fn needs_a_name(value: &Expr, found: &Use<'_>) -> bool {
    let is_name = value.unwrapped().as_reference().is_some_and(|(_, steps)| !steps.iter().any(Step::is_splat));
    matches!(value.kind, ExprKind::Tuple(_) | ExprKind::Object(_)) || !(found.rest.is_empty() || is_name)
}

/// One edit for each use. `None` if the local is to stay.
fn substitutions(module: &Module, name: &str, uses: &[&Use<'_>]) -> Option<Vec<Edit>> {
    let value = module.local(name)?;
    let line = module.locals_block(name)?.body.attribute(name)?.span();
    let has_comment = syntax::with_comments(&value.file.source, line) != line;
    let readers = uses.iter().filter(|found| found.role == Role::Value).count();
    if !uses.is_empty() && (has_comment || is_random(value.expr) || (readers > 1 && !is_short(value.expr))) {
        return None;
    }
    uses.iter().map(|found| substitution(module, value, found)).collect()
}

/// Even one reader can be evaluated for many instances, and each would get another value.
fn is_random(value: &Expr) -> bool {
    let mut found = false;
    value.walk(&mut |expr| found |= functions::RANDOM.iter().any(|name| expr.as_call(name).is_some()));
    found
}

/// A reference or a literal, which can be repeated.
fn is_short(expr: &Expr) -> bool {
    let expr = expr.unwrapped();
    match &expr.kind {
        ExprKind::Template(parts) => {
            matches!(&parts[..], [Part::Interpolation(_, base), Part::Text(_)] if is_path(base))
        }
        // `uuid()` and `timestamp()` would give each reader a value of its own.
        ExprKind::Call(_) => false,
        _ => expr.as_reference().is_some() || expr.children().is_empty(),
    }
}

fn is_path(expr: &Expr) -> bool {
    expr.as_reference().is_some_and(|(root, _)| root == "path")
}

fn substitution(module: &Module, value: Written<'_>, found: &Use<'_>) -> Option<Edit> {
    let value = if value.text().starts_with("<<") { value } else { value.with(value.expr.unwrapped()) };
    if found.role == Role::Dependency {
        return dependency(module, value, found);
    }
    if found.block.kind == "data" && reads_an_argument(module, value.expr) {
        return None;
    }
    let site = Site::of_use(found);
    let (root, steps) = found.expr.as_reference()?;
    let is_whole = site.parent.is_none() && found.rest.is_empty();
    let needs_its_name = match value.text() {
        _ if value.expr.references().is_empty() && needs_a_reference(site, found) => true,
        text if found.file.format == Format::Json => text.contains(['"', '\n', '\\']),
        text if text.contains('\n') => !is_whole,
        _ => site.interpolation().is_some() && value.expr.kind == ExprKind::Null,
    };
    let reference = Reference { expr: found.expr, root, steps };
    (!needs_its_name).then(|| site.replace_start(reference, 1, Expression::verbatim(value)).edit)
}

/// Whether `value` reads what a resource's block sets, which the engine knows before the resource exists. A data source
/// that names the resource itself is read only after that has been applied.
fn reads_an_argument(module: &Module, value: &Expr) -> bool {
    value.references().iter().any(|reference| match Referent::of(reference.root, reference.steps) {
        Some((Referent::Symbol(Symbol::Resource(addr)), rest)) if addr.mode == Mode::Managed => {
            let attribute = rest.iter().find_map(Step::name);
            module.resource(&addr).zip(attribute).is_some_and(|(block, name)| block.value(name).is_some())
        }
        _ => false,
    })
}

/// `true ? a : b` and `[][0]` would say less than the name does, and the engine refuses a condition of constants.
fn needs_a_reference(site: Site<'_>, found: &Use<'_>) -> bool {
    let is_operand = match site.parent.map(|parent| &parent.kind) {
        Some(ExprKind::Unary(..) | ExprKind::Binary(..)) => true,
        Some(ExprKind::Conditional(operands)) => std::ptr::eq(&operands[0], found.expr),
        _ => false,
    };
    let is_template = site.parent.and_then(|it| it.as_call("templatestring")).is_some();
    is_operand
        || is_template
        || !found.rest.is_empty()
        || (found.argument == "condition" && found.block.kind != "locals")
}

/// An entry of `depends_on` becomes what the value waits for.
fn dependency(module: &Module, value: Written<'_>, found: &Use<'_>) -> Option<Edit> {
    let mut entries = Vec::new();
    for reference in value.expr.references() {
        let Some((Referent::Symbol(symbol), rest)) = Referent::of(reference.root, reference.steps) else {
            continue;
        };
        let call = if let Symbol::Call(name) = &symbol { module.call(name) } else { None };
        let output = call
            .filter(|call| call.repetition().is_none())
            .and_then(|call| references::output_step(call, rest)?.name());
        let entry = output.map_or_else(|| symbol.to_string(), |output| format!("{symbol}.{output}"));
        if !entries.contains(&entry) {
            entries.push(entry);
        }
    }
    let is_bare = found.file.format == Format::Hcl && found.expr.as_str().is_none();
    match entries.len() {
        0 if is_bare => Some(crate::rewrite::draft::hcl::remove_item(&found.file.source, found.expr.span)),
        1 => Some(Edit::replace(if is_bare { found.expr.span } else { found.span }, entries.concat())),
        _ if is_bare => Some(Edit::replace(found.expr.span, entries.join(", "))),
        _ => None,
    }
}
