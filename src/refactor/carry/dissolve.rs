//! Puts the value of a local that a move has made in place of its references, unless it reads better with a name.

use std::collections::{BTreeMap, BTreeSet};

use crate::addr::Name;
use crate::config::{Format, Module, Written};
use crate::edit::Edit;
use crate::model::{FolderId, Referent, Role, Symbol, Use, references};
use crate::rewrite::draft::{Draft, StepId};
use crate::rewrite::expression::{self, Slot};
use crate::rewrite::{Job, Stop};
use crate::source::Span;
use crate::syntax::{self, Expr, ExprKind, Part, Step};

/// Each round takes those that read none of the others, so that no text is replaced twice.
pub fn dissolve(job: &mut Job<'_>, folder: FolderId, mut waiting: BTreeSet<Name>) -> Result<(), Stop> {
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
    let mut all = references::in_module(module);
    all.extend(references::in_tests(draft.project, folder));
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
    if !uses.is_empty() && (has_comment || (readers > 1 && !is_short(value.expr))) {
        return None;
    }
    uses.iter().map(|found| substitution(module, value, found)).collect()
}

/// A reference or a literal, which can be repeated.
fn is_short(expr: &Expr) -> bool {
    let expr = expr.unwrapped();
    match &expr.kind {
        ExprKind::Template(parts) => {
            matches!(&parts[..], [Part::Interpolation(_, base), Part::Text(_)] if is_path(base))
        }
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
    let written = value.text();
    let is_plain = !written.contains(['"', '\n', '\\']);
    let (slot, place) = surroundings(found);
    // `true ? a : b` and `[][0]` would say less than the name does.
    let is_constant = value.expr.references().is_empty();
    if (is_constant && matches!(slot, Slot::Operand | Slot::Base)) || (found.file.format == Format::Json && !is_plain) {
        return None;
    }
    match place {
        Place::Argument if found.rest.is_empty() => Some(Edit::replace(found.span, written)),
        _ if written.contains('\n') => None,
        Place::Interpolation(..) if value.expr.kind == ExprKind::Null => None,
        Place::Interpolation(span, template) if found.rest.is_empty() => {
            let spliced = spliced(value, span, template, found);
            Some(spliced.unwrap_or_else(|| Edit::replace(found.span, written)))
        }
        _ => Some(Edit::replace(found.span, expression::fitted(written.to_owned(), value.expr, slot))),
    }
}

/// `"a-${"b"}"` as `"a-b"`, wherever that cannot make a new `${` or `%{`.
fn spliced(value: Written<'_>, interpolation: Span, template: &Expr, found: &Use<'_>) -> Option<Edit> {
    let source = &found.file.source;
    let content = expression::template_content(value.expr, value.text())?;
    let is_quoted = source[template.span].starts_with('"');
    let is_alone = template.unwrapped().span != template.span;
    let is_safe = (is_quoted || !(content.contains('\\') || content.is_empty() || content.starts_with(' ')))
        && !(is_alone && matches!(value.expr.kind, ExprKind::Number(_)))
        && !source[template.span].contains('~')
        && !content.contains('~')
        && expression::stays_text(&source.text[..interpolation.start()], content);
    is_safe.then(|| Edit::replace(interpolation, content))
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

enum Place<'e> {
    /// The reference is all of an argument's value.
    Argument,
    /// It is all that is inside this `${...}` of this template.
    Interpolation(Span, &'e Expr),
    Other,
}

fn surroundings<'e>(found: &Use<'e>) -> (Slot, Place<'e>) {
    let is_it = |expr: &Expr| std::ptr::eq(expr, found.expr);
    let mut parent = None;
    found.block.body.walk(&mut |expr| {
        if expr.span.contains(found.expr.span) && expr.children().iter().any(|(child, _)| is_it(child)) {
            parent = Some(expr);
        }
    });
    let (slot, place) = match parent.map(|parent| (parent, &parent.kind)) {
        None => (Slot::Whole, Place::Argument),
        Some((_, ExprKind::Unary(..) | ExprKind::Binary(..))) => (Slot::Operand, Place::Other),
        Some((_, ExprKind::Conditional(operands))) if is_it(&operands[0]) => (Slot::Operand, Place::Other),
        Some((_, ExprKind::Object(members))) if members.iter().any(|it| is_it(&it.key)) => (Slot::Key, Place::Other),
        Some((template, ExprKind::Template(parts))) => {
            let span = parts.iter().find_map(|part| match part {
                Part::Interpolation(span, inner) if is_it(inner) => Some(*span),
                _ => None,
            });
            (Slot::Whole, span.map_or(Place::Other, |span| Place::Interpolation(span, template)))
        }
        Some(_) => (Slot::Whole, Place::Other),
    };
    (if found.rest.is_empty() { slot } else { Slot::Base }, place)
}
