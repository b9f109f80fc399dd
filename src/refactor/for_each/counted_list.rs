//! Finds the list that a `count` measures.

use super::counted::MAX_DEPTH;
use super::keying::own_elements;
use super::{Subject, keys};
use crate::addr::Name;
use crate::config::{Module, Type, Written};
use crate::eval::concrete::{self, Instances, Members, Modules, Value};
use crate::model::{Referent, Symbol};
use crate::rewrite::Stop;
use crate::rewrite::expression::{Expression, printed};
use crate::syntax::{Expr, Step, StepKind};

/// What a number that is only handed on comes from: `local.size`, or `length(a.b)`, which is the `count` of `a.b`.
/// `None` if it is not handed on.
pub fn origin<'m>(module: &'m Module, subject: &Symbol, number: &Expr) -> Option<Written<'m>> {
    let mut found = definition(module, subject, number)?;
    for _ in 0..MAX_DEPTH {
        let Some(further) = definition(module, subject, found.expr) else { break };
        found = further;
    }
    Some(found)
}

fn definition<'m>(module: &'m Module, subject: &Symbol, number: &Expr) -> Option<Written<'m>> {
    let number = number.unwrapped();
    if let Some(("local", [name])) = number.as_reference() {
        return module.local(name.name()?);
    }
    let [measured] = number.as_call("length")? else { return None };
    let (root, steps) = measured.unwrapped().as_reference()?;
    let (Referent::Symbol(other), rest) = Referent::of(root, steps)? else { return None };
    let is_attribute = |step: &Step| matches!(step.kind, StepKind::Attribute(_));
    let takes_all = rest.split_first().is_none_or(|(first, rest)| first.is_splat() && rest.iter().all(is_attribute));
    if !takes_all || !reads_elsewhere(module, subject, &other) {
        return None;
    }
    other.block_in(module)?.value("count")
}

/// Whether `subject` waits for `other` even without its `count`.
fn reads_elsewhere(module: &Module, subject: &Symbol, other: &Symbol) -> bool {
    let Some(block) = subject.block_in(module) else { return false };
    let wanted = Referent::Symbol(other.clone());
    block.base().references().into_iter().any(|(argument, read)| {
        argument != "count" && Referent::of(read.root, read.steps).is_some_and(|(referent, _)| referent == wanted)
    })
}

/// The list that `size` measures. For a fixed number, that is the list of the given keys.
pub fn list_of(subject: Subject<'_>, size: Written<'_>, given: &[Name]) -> Result<Expression, Stop> {
    if let Some([measured]) = size.expr.as_call("length") {
        let list = as_indexed(subject, size.with(measured.unwrapped()));
        return in_order(subject, list);
    }
    let Some(instances) = Instances::of_count(&concrete::value(subject.node, size.expr)) else {
        let blocker = subject
            .blocker("has a count that is neither the length of a list nor a fixed number")
            .at(size.location())
            .why("Nothing says which key each index would get.")
            .next("Write the count as `length(LIST)`, apply that, and run this again.");
        return Err(blocker.into());
    };
    if instances.keys.len() == given.len() {
        return Ok(Expression::strings(given));
    }
    if !given.is_empty() {
        return Err(keys::wrong_number(subject, instances.keys.len(), given.len()));
    }
    let blocker = subject
        .blocker("has a count that is not the length of a list")
        .at(size.location())
        .why("Nothing says which key each index would get.")
        .next(format!("Name a key for each of its {} instances, in order, with --keys.", instances.keys.len()));
    Err(blocker.into())
}

/// `length` takes more than lists. A set has no indexes, and a map is counted by its keys.
fn in_order(subject: Subject<'_>, measured: Written<'_>) -> Result<Expression, Stop> {
    let collection = Expression::of(measured);
    match type_of(subject, measured.expr) {
        Type::Set(_) => Ok(Expression::call("tolist", vec![collection])),
        Type::Map(_) | Type::Object(_) => Ok(Expression::call("keys", vec![collection])),
        Type::String => {
            let blocker = subject
                .blocker("counts the characters of a string")
                .at(measured.location())
                .why("Nothing says which key each index would get.")
                .next("Write the count as `length(LIST)`, apply that, and run this again.");
            Err(blocker.into())
        }
        _ => Ok(collection),
    }
}

/// As it is declared, or else as the defaults of the root's variables make it.
fn type_of(subject: Subject<'_>, expr: &Expr) -> Type {
    let defaults = Members::new();
    for node in subject.node.project.instances(subject.node.folder_id()) {
        for modules in [Modules::default(), Modules::default().with_inputs(&defaults)] {
            let kind = match modules.value(node, expr).unmarked() {
                Value::Unknown(kind) => kind.clone(),
                known => known.kind(),
            };
            if !matches!(kind, Type::Any | Type::Other(_)) {
                return kind;
            }
        }
    }
    Type::Any
}

/// A block that counts a map or a set reads it as `keys(MAP)[count.index]`, and then that is the list.
fn as_indexed<'p>(subject: Subject<'p>, measured: Written<'p>) -> Written<'p> {
    let mut all = Vec::new();
    for part in subject.block.parts() {
        part.body.walk(&mut |expr| all.push(part.written(expr)));
    }
    let elements = own_elements(measured.expr);
    if all.iter().map(|it| printed(it.expr)).any(|text| elements.iter().any(|it| text.starts_with(&it.text))) {
        return measured;
    }
    let text = printed(measured.expr);
    let listing =
        |function| all.iter().find(|it| matches!(it.expr.as_call(function), Some([inner]) if printed(inner) == text));
    ["keys", "sort", "tolist", "values"].into_iter().find_map(listing).copied().unwrap_or(measured)
}
