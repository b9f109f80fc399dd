//! Replaces a data source that renders a file by a local that calls `templatefile`.

use std::collections::BTreeSet;

use super::reads::{Read, Reads};
use super::rule::{Obstacle, Subject};
use super::values::{self, Texts};
use crate::catalogue::rules::Template;
use crate::config::{Format, Merged, Repetition, Type, functions};
use crate::edit::Edit;
use crate::model::{Node, Role, Symbol, file_reads};
use crate::rewrite::draft::{Draft, StepId, hcl};
use crate::rewrite::expression::{self, Inference, Slot};
use crate::rewrite::names::{Taken, first_free};
use crate::syntax::{self, Expr, ExprKind, Part};

pub fn obstacle(node: Node<'_>, subject: &Subject, reads: &Reads<'_>) -> Option<Obstacle> {
    let (template, block) = subject.change.template.as_ref().zip(subject.block_in(node))?;
    let base = block.base();
    if block.parts().len() > 1
        || base.file.format == Format::Json
        || base.file.outline.binary_search(&base.span).is_err()
    {
        return Some((block.location(), "it is written in JSON, overridden, or inside a check".into()));
    }
    let known = [template.text.as_str(), &template.variables, "count", "for_each"];
    let other = base.body.attributes.iter().find(|it| !known.contains(&it.name.as_str())).map(|it| it.name_span);
    if let Some(span) = other.or(base.body.blocks.first().map(|nested| nested.header())) {
        return Some((base.file.at(span), "a local can have no such argument or block".into()));
    }
    let Some(path) = path(block, template) else {
        return Some((block.location(), "its template is not the text of one file".into()));
    };
    let files = node.project.instances(node.folder_id()).filter_map(|instance| file_reads::place_of(instance, path));
    let mut texts = BTreeSet::from_iter(files).into_iter().filter_map(|file| node.project.checkout.text(&file));
    if let Some(reason) = texts.find_map(|text| rendered_otherwise(&text)) {
        return Some((base.file.at(path.span), reason));
    }
    if let Some(variables) = block.value(&template.variables)
        && let Some(key) = odd_key(node, variables.expr)
    {
        return Some((variables.location(), format!("templatefile takes no variable called {}", syntax::quote(key))));
    }
    for found in reads.uses_of(subject) {
        let read = Read::of(found, block).filter(|read| read.steps[0].name() == Some(&template.result));
        let has_steps_in_splat = read.as_ref().is_some_and(|read| read.steps.len() > 1 && !read.is_plain_value);
        if found.role != Role::Value || read.is_none() || has_steps_in_splat {
            return Some((found.location(), format!("this uses more of it than {}", template.result)));
        }
    }
    values::may_be_sensitive(node, &subject.symbol, block).then(|| {
        (block.location(), "a variable of it may be sensitive, which the function would pass on to its result".into())
    })
}

/// Why `templatefile` may not give what the provider gave for this template.
fn rendered_otherwise(text: &str) -> Option<String> {
    let Some(template) = syntax::parse_template(text) else { return Some("its template does not parse".into()) };
    let mut lost = None;
    template.walk(&mut |expr| {
        if let ExprKind::Call(call) = &expr.kind
            && matches!(call.name.as_str(), "list" | "map" | "templatefile")
        {
            lost = Some(format!("its template calls {}(), which the engine has no longer or not there", call.name));
        }
    });
    // The function gives the value of a lone interpolation as it is, and the provider gave its text.
    let is_text = |value: &Expr| match &value.unwrapped().kind {
        ExprKind::Call(call) => functions::result_type(&call.name) == Type::String,
        other => matches!(other, ExprKind::Variable(_) | ExprKind::String(_) | ExprKind::Template(_)),
    };
    let is_lone = matches!(&template.kind, ExprKind::Template(parts)
        if matches!(&parts[..], [Part::Interpolation(_, value)] if !is_text(value)));
    lost.or(is_lone.then(|| "its template is one interpolation, whose value may not be a string".into()))
}

/// The provider ignores a variable that no template can name, and the function refuses it.
fn odd_key<'e, 'p: 'e>(node: Node<'p>, variables: &'e Expr) -> Option<&'e str> {
    values::parts_behind(node, variables).into_iter().find_map(|part| {
        let ExprKind::Object(members) = &part.kind else { return None };
        members.iter().filter_map(|member| member.key.as_str()).find(|key| !syntax::is_identifier(key))
    })
}

fn path<'b>(block: &'b Merged, template: &Template) -> Option<&'b Expr> {
    match block.value(&template.text)?.expr.unwrapped().as_call("file")? {
        [path] => Some(path),
        _ => None,
    }
}

/// Each data source with its local. Both passes come to the same names.
fn locals<'s>(node: Node<'_>, subjects: &'s [Subject]) -> Vec<(&'s Subject, &'static Template, Symbol)> {
    let mut taken = None;
    let mut found = Vec::new();
    for subject in subjects {
        let Some(template) = &subject.change.template else { continue };
        let name = subject.symbol.name();
        let wishes = [name.to_owned(), format!("{name}_{}", template.result)];
        let local = taken.get_or_insert_with(|| Taken::of(node.module())).claim(&Symbol::Local("".into()), &wishes);
        found.push((subject, template, local));
    }
    found
}

pub fn edit_reads(draft: &mut Draft<'_>, step: StepId, node: Node<'_>, subjects: &[Subject]) {
    let locals = locals(node, subjects);
    if locals.is_empty() {
        return;
    }
    let reads = Reads::of(node, subjects);
    for (subject, _, local) in locals {
        let Some(block) = subject.block_in(node) else { continue };
        for (found, read) in reads.uses_of(subject).iter().filter_map(|it| Some((it, Read::of(it, block)?))) {
            let mut edits = vec![Edit::replace(found.span, local.to_string()), Edit::delete(read.steps[0].span)];
            if Repetition::of(block) != Repetition::Once && found.rest[0].is_splat() {
                edits.push(Edit::delete(found.rest[0].span));
            }
            draft.edit(step, found.file, edits);
        }
    }
}

pub fn edit_blocks(draft: &mut Draft<'_>, step: StepId, node: Node<'_>, subjects: &[Subject]) {
    let facts = Inference::new(node);
    for (subject, template, local) in locals(node, subjects) {
        let Some(block) = subject.block_in(node) else { continue };
        let Some(value) = value(block, template, &facts) else { continue };
        let base = block.base();
        let values = Vec::from_iter(base.body.attributes.iter().map(|attribute| attribute.value.span));
        let comments = Texts { file: &base.file, renames: &[] }.comments(base.braces, &values);
        let text = format!("locals {{\n{comments}{} = {value}\n}}", local.name());
        draft.edit(step, &base.file, [Edit::replace(base.span, hcl::Style::of(&base.file.source).blocks(&text))]);
    }
}

fn value(block: &Merged, template: &Template, facts: &Inference<'_>) -> Option<String> {
    let base = block.base();
    let references = base.references();
    let all = || references.iter().map(|(_, reference)| *reference);
    let name = |wish: &str| {
        let is_free = |name: &str| {
            !base.text().contains(&format!("for {name}"))
                && !base.text().contains(&format!(", {name} in"))
                && all().all(|it| it.root != name)
        };
        first_free(&[wish.to_owned()], is_free)
    };
    let [index, key, element] = ["index", "key", "value"].map(name);
    let mut renames = values::renames(all(), ("count", "index"), &index);
    renames.extend(values::renames(all(), ("each", "key"), &key));
    renames.extend(values::renames(all(), ("each", "value"), &element));
    let texts = Texts { file: &base.file, renames: &renames };
    let variables =
        block.value(&template.variables).map_or("{}".to_owned(), |it| texts.as_strings(it.expr, "{}", facts));
    let call = format!("templatefile({}, {variables})", texts.of(path(block, template)?));
    Some(match (block.value("count"), block.value("for_each")) {
        (Some(count), _) => format!("[for {index} in range({}) : {call}]", texts.of(count.expr.unwrapped())),
        (_, Some(all)) => {
            let collection = expression::fitted(texts.of(all.expr), all.expr, Slot::Operand);
            format!("{{ for {key}, {element} in {collection} : {key} => {call} }}")
        }
        _ => call,
    })
}
