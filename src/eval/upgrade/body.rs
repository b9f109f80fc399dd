//! An older block in the new schema's terms, as a tree. The prover compares the edited text with this.

use crate::addr::Name;
use crate::catalogue::rules::{Argument, BlocksAsValue, Change, OLD_VALUE, Template};
use crate::config::Merged;
use crate::source::Span;
use crate::syntax::{self, Attribute, Block, Body, Call, Expr, ExprKind, For, Member, StepKind};

/// No file can use these names, so they hide none.
const KEY: &str = "(key)";
const ELEMENT: &str = "(element)";

/// The arguments and nested blocks in effect, once `changes` are made.
pub fn upgraded_body(block: &Merged, changes: &[&Change]) -> Body {
    let attributes = block.attributes().map(|(_, attribute)| attribute.clone()).collect();
    let mut body = Body { attributes, blocks: block.blocks().map(|(_, nested)| nested.clone()).collect() };
    for change in changes {
        for argument in &change.arguments {
            let path: Vec<&str> = argument.from.split('.').collect();
            change_argument(&mut body, &path, argument);
            for lifecycle in body.blocks.iter_mut().filter(|nested| nested.kind == "lifecycle") {
                change_ignored(&mut lifecycle.body, &path, argument);
            }
        }
        blocks_as_values(&mut body, "", &change.blocks);
    }
    body
}

fn change_argument(body: &mut Body, path: &[&str], argument: &Argument) {
    let [name] = path else {
        for nested in body.blocks.iter_mut().filter(|nested| nested.yields() == path[0]) {
            change_argument(content_of(nested), &path[1..], argument);
        }
        return;
    };
    let Some(position) = body.attributes.iter().position(|attribute| attribute.name == name) else { return };
    let old = body.attributes.remove(position);
    let Some(to) = argument.to.as_deref() else { return };
    let span = old.span();
    let value = match &argument.value {
        _ if argument.strings => as_strings(old.value, "null"),
        Some(template) => filled(template, &old.value),
        None => old.value,
    };
    match value.kind {
        ExprKind::Object(members) if argument.block => {
            let attribute = |member: Member| {
                let name = member.key.as_str().unwrap_or_default().into();
                Attribute { name, name_span: span, value: member.value }
            };
            let body_of_block = Body { attributes: members.into_iter().map(attribute).collect(), blocks: Vec::new() };
            let (kind, labels) = (to.into(), Vec::new());
            body.blocks.push(Block { kind, labels, name_span: span, span, braces: span, body: body_of_block });
            body.blocks.sort_by_key(|nested| nested.span);
        }
        _ => body.attributes.push(Attribute { name: to.into(), name_span: old.name_span, value }),
    }
}

fn content_of(block: &mut Block) -> &mut Body {
    let is_dynamic = block.kind == "dynamic" && !block.body.blocks.is_empty();
    if is_dynamic { &mut block.body.blocks[0].body } else { &mut block.body }
}

fn change_ignored(lifecycle: &mut Body, path: &[&str], argument: &Argument) {
    let list = lifecycle.attributes.iter_mut().find(|attribute| attribute.name == "ignore_changes");
    let Some(ExprKind::Tuple(entries)) = list.map(|list| &mut list.value.kind) else { return };
    entries.retain_mut(|entry| {
        let mut parsed = entry.as_str().and_then(syntax::parse_expression);
        let is_quoted = parsed.is_some();
        let reference = parsed.as_mut().unwrap_or(entry);
        let mut names = names_in(reference);
        if names.len() < path.len() || !names.iter().zip(path).all(|(name, wanted)| **name == *wanted) {
            return true;
        }
        let Some(to) = argument.to.as_deref() else { return false };
        *names[path.len() - 1] = to.into();
        if is_quoted {
            let text = syntax::print(reference, &mut |_| None);
            entry.kind = ExprKind::String(text.into());
        }
        true
    });
}

fn names_in(reference: &mut Expr) -> Vec<&mut Name> {
    match &mut reference.kind {
        ExprKind::Variable(name) => vec![name],
        ExprKind::Traversal(base, steps) => {
            let mut names = names_in(base);
            for step in steps {
                if let StepKind::Attribute(name) = &mut step.kind {
                    names.push(name);
                }
            }
            names
        }
        _ => Vec::new(),
    }
}

/// What makes strings of the members of `value`, where that is not written out as an object.
/// `for_null` is what a null gives.
pub fn strings_template(value: &Expr, for_null: &str) -> String {
    let is_never_null = match &value.unwrapped().kind {
        ExprKind::For(_) => true,
        ExprKind::Call(call) => matches!(call.name.as_str(), "merge" | "zipmap"),
        _ => false,
    };
    let strings = "{ for k, v in value : k => tostring(v) }";
    if is_never_null { strings.to_owned() } else { format!("value == null ? {for_null} : {strings}") }
}

fn as_strings(value: Expr, for_null: &str) -> Expr {
    let ExprKind::Object(members) = &value.unwrapped().kind else {
        return filled(&strings_template(&value, for_null), &value);
    };
    let converted = |it: &Member| Member { key: it.key.clone(), value: call("tostring", vec![it.value.clone()]) };
    built(ExprKind::Object(members.iter().map(converted).collect()))
}

fn filled(template: &str, value: &Expr) -> Expr {
    let mut tree = syntax::parse_expression(template).unwrap_or_else(|| built(ExprKind::Null));
    replace(&mut tree, &|part| (part.kind == ExprKind::Variable(OLD_VALUE.into())).then(|| value.clone()));
    tree
}

fn replace(tree: &mut Expr, new: &dyn Fn(&Expr) -> Option<Expr>) {
    match new(tree) {
        Some(replacement) => *tree = replacement,
        None => tree.children_mut().into_iter().for_each(|child| replace(child, new)),
    }
}

/// `outer` is the path to `body`, with its last dot.
fn blocks_as_values(body: &mut Body, outer: &str, changes: &[BlocksAsValue]) {
    for change in changes {
        let Some(kind) = change.from.strip_prefix(outer).filter(|rest| !rest.contains('.')) else { continue };
        let blocks: Vec<Block> = body.blocks.extract_if(.., |nested| nested.yields() == kind).collect();
        let Some(name_span) = blocks.first().map(|first| first.name_span) else { continue };
        let mut lists: Vec<Expr> = Vec::new();
        for mut block in blocks {
            let content = content_of(&mut block);
            blocks_as_values(content, &format!("{}.", change.from), changes);
            let member =
                |it: &Attribute| Member { key: built(ExprKind::String(it.name.clone())), value: it.value.clone() };
            let object = built(ExprKind::Object(content.attributes.iter().map(member).collect()));
            match (block.iterator().zip(block.body.value("for_each")), lists.last_mut().map(|last| &mut last.kind)) {
                (Some((iterator, collection)), _) => {
                    lists.push(for_each(collection.clone(), [(iterator, "key"), (iterator, "value")], object, false));
                }
                (None, Some(ExprKind::Tuple(objects))) => objects.push(object),
                (None, _) => lists.push(built(ExprKind::Tuple(vec![object]))),
            }
        }
        let list = if lists.len() == 1 { lists.remove(0) } else { call("concat", lists) };
        let value = match list.kind {
            ExprKind::Tuple(mut objects) if change.single && objects.len() == 1 => objects.remove(0),
            _ if change.single => call("one", vec![list]),
            _ => list,
        };
        body.attributes.push(Attribute { name: change.to.as_deref().unwrap_or(kind).into(), name_span, value });
    }
}

/// A `for` over `collection`. In `value`, the two references stand for the key and for the element.
fn for_each(collection: Expr, [key, element]: [(&str, &str); 2], mut value: Expr, is_object: bool) -> Expr {
    let reads_key = value.references().iter().any(|reference| reference.is(key.0, key.1));
    for ((root, first), name) in [(key, KEY), (element, ELEMENT)] {
        rebind(&mut value, root, first, name);
    }
    let key_name = (reads_key || is_object).then(|| KEY.into());
    let key = is_object.then(|| built(ExprKind::Variable(KEY.into())));
    let value_name = ELEMENT.into();
    built(ExprKind::For(Box::new(For { key_name, value_name, collection, key, value, groups: false, condition: None })))
}

/// Puts `name` in the place of `root.first`.
fn rebind(tree: &mut Expr, root: &str, first: &str, name: &str) {
    for child in tree.children_mut() {
        rebind(child, root, first, name);
    }
    let is_it = tree
        .as_reference()
        .is_some_and(|(own, steps)| own == root && steps.first().and_then(|it| it.name()) == Some(first));
    if let (true, ExprKind::Traversal(base, steps)) = (is_it, &mut tree.kind) {
        base.kind = ExprKind::Variable(name.into());
        steps.remove(0);
        if steps.is_empty() {
            tree.kind = ExprKind::Variable(name.into());
        }
    }
}

/// The results of all instances of a data source that renders a file: a string, or a list or a map of them.
pub fn template_value(block: &Merged, template: &Template) -> Option<Expr> {
    let [path] = block.value(&template.text)?.expr.unwrapped().as_call("file")? else { return None };
    let variables = block.value(&template.variables).map(|written| as_strings(written.expr.clone(), "{}"));
    let rendered = call("templatefile", vec![path.clone(), variables.unwrap_or(built(ExprKind::Object(Vec::new())))]);
    Some(match (block.value("count"), block.value("for_each")) {
        (Some(count), _) => {
            for_each(call("range", vec![count.expr.clone()]), [("", ""), ("count", "index")], rendered, false)
        }
        (_, Some(all)) => for_each(all.expr.clone(), [("each", "key"), ("each", "value")], rendered, true),
        _ => rendered,
    })
}

fn call(name: &str, arguments: Vec<Expr>) -> Expr {
    built(ExprKind::Call(Box::new(Call { name: name.into(), arguments, expands: false })))
}

fn built(kind: ExprKind) -> Expr {
    Expr { span: Span::default(), kind }
}
