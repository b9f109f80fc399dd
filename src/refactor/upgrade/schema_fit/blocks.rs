//! The arguments and nested blocks that a block sets, and those that it leaves out.

use std::borrow::Cow;
use std::sync::Arc;

use super::values::Values;
use super::{Fault, Fitting, Misfit, Schemas};
use crate::catalogue::{Field, Flags, Nested, Nesting, Schema, Shape, Trials, ValueType};
use crate::config::{ConfigFile, Format, Merged, Provider};
use crate::refactor::upgrade::arguments::ignored_entries;
use crate::source::Location;
use crate::syntax::{Attribute, Block, Body, Expr, ExprKind};

/// What one body sets, from all the files that have a part of it.
struct Items<'b> {
    attributes: Vec<(&'b Arc<ConfigFile>, &'b Attribute)>,
    blocks: Vec<(&'b Arc<ConfigFile>, Cow<'b, Block>)>,
}

impl Items<'_> {
    fn blocks_of(&self, name: &str) -> impl Iterator<Item = &Block> {
        self.blocks.iter().map(|(_, block)| &**block).filter(move |block| block.yields() == name)
    }

    /// The same as [`Self::place_of`], without a variable that no caller gives a value, as in a general module.
    fn place_in_use(&self, name: &str, values: &Values<'_>) -> Option<Location> {
        let is_unused = self.attributes.iter().any(|(_, it)| it.name == name && !values.has_one(&it.value));
        self.place_of(name).filter(|_| !is_unused)
    }

    /// Where it is set to anything but a null.
    fn place_of(&self, name: &str) -> Option<Location> {
        let is_set = |it: &Attribute| it.name == name && it.value.unwrapped().kind != ExprKind::Null;
        let argument = self.attributes.iter().find(|(_, it)| is_set(it)).map(|(file, it)| file.at(it.name_span));
        argument.or_else(|| {
            self.blocks.iter().find(|(_, it)| it.yields() == name).map(|(file, block)| file.at(block.name_span))
        })
    }
}

pub fn of_block(block: &Merged, schemas: &Schemas, values: &Values<'_>) -> Vec<Misfit> {
    let is_provider = block.base().kind == "provider";
    let is_engines = |name: &str| match is_provider {
        true => !Provider::is_setting(name),
        false => matches!(
            name,
            "count" | "for_each" | "provider" | "depends_on" | "lifecycle" | "provisioner" | "connection"
        ),
    };
    let attributes = block.attributes().filter(|(_, it)| !is_engines(&it.name)).map(|(part, it)| (&part.file, it));
    let blocks =
        block.blocks().filter(|(_, it)| !is_engines(it.yields())).map(|(part, it)| (&part.file, Cow::Borrowed(it)));
    let items = Items { attributes: attributes.collect(), blocks: blocks.collect() };
    let schema = schemas.new.schema();
    let mut fitting = Fitting::new(schemas);
    // The engine looks for a required argument in the block itself, before it merges the overrides.
    for (file, attribute) in items.attributes.iter().filter(|(_, it)| block.base().body.attribute(&it.name).is_none()) {
        let field = schema.fields.get(attribute.name.as_str());
        if field.is_some_and(|field| field.flags.required && !matches!(field.shape, Shape::Blocks(_))) {
            fitting.report(&attribute.name, Fault::Required, block.location());
            fitting.report(&attribute.name, Fault::Required, file.at(attribute.name_span));
        }
    }
    fitting.body(items, schema, &block.location(), values);
    if is_provider {
        // A provider can take a required setting from the environment, as it must have done so far.
        let is_required = |path: &str| {
            let path = Vec::from_iter(path.split('.'));
            schemas.older.iter().any(|it| it.schema().field(&path).is_some_and(|field| field.flags.required))
        };
        fitting.found.retain(|misfit| misfit.fault != Fault::Required || !is_required(&misfit.path));
    }
    for part in block.parts() {
        for entry in ignored_entries(&part.body) {
            fitting.ignored(entry, part.file.at(entry.span));
        }
    }
    fitting.found
}

impl Fitting<'_> {
    fn body(&mut self, mut items: Items<'_>, schema: &Schema, header: &Location, values: &Values<'_>) {
        for (file, attribute) in std::mem::take(&mut items.attributes) {
            match schema.fields.get(attribute.name.as_str()) {
                Some(Field { shape: Shape::Blocks(_), .. })
                    if file.format == Format::Json && can_be_blocks(&attribute.value) =>
                {
                    let blocks = blocks_of_json(attribute);
                    items.blocks.extend(blocks.into_iter().map(|block| (file, Cow::Owned(block))));
                }
                field => {
                    if let Some(fault) = self.fault_of(attribute, field, values) {
                        self.report(&attribute.name, fault, file.at(attribute.name_span));
                    }
                    items.attributes.push((file, attribute));
                }
            }
        }
        for (file, block) in &items.blocks {
            self.nested_block(file, block, schema.fields.get(block.yields()), values);
        }
        for (name, field) in schema.fields.iter().filter(|(_, it)| it.flags.required || it.nested().is_some()) {
            if let Some(fault) = presence_fault(&items, name, field) {
                self.report(name, fault, header.clone());
            }
        }
        self.combinations(&items, header, values);
        self.defaults(&items, schema, header);
    }

    fn fault_of(&self, attribute: &Attribute, field: Option<&Field>, values: &Values<'_>) -> Option<Fault> {
        let Some(field) = field else { return Some(Fault::Missing) };
        if matches!(field.shape, Shape::Blocks(_)) {
            return Some(Fault::IsBlock);
        }
        if !field.is_argument() {
            return Some(Fault::ReadOnly);
        }
        if !values.fits(&attribute.value, field, &self.older(&attribute.name)) {
            return Some(Fault::Type);
        }
        for (_, breaks) in &self.schemas.breaks {
            let path = self.path_to(&attribute.name).join(".");
            let (refused, start) = (breaks.refused.get(&path), breaks.starts.get(&path));
            if refused.is_none() && start.is_none() {
                continue;
            }
            let is_refused = |text: &str| {
                refused.is_some_and(|refused| refused.iter().any(|it| it == text))
                    || start.is_some_and(|start| !text.is_empty() && !text.starts_with(start))
            };
            if let Some(value) = values.find(&attribute.value, is_refused) {
                return Some(Fault::Refused(value));
            }
        }
        // Some providers mark a required argument to say that the whole type is deprecated.
        (field.flags.deprecated && !field.flags.required).then_some(Fault::Deprecated)
    }

    fn nested_block(&mut self, file: &Arc<ConfigFile>, block: &Block, field: Option<&Field>, values: &Values<'_>) {
        let (name, at) = (block.yields(), file.at(block.header()));
        let Some(field) = field else { return self.report(name, Fault::Missing, at) };
        if field.flags.deprecated {
            self.report(name, Fault::Deprecated, at.clone());
        }
        let schema = match &field.shape {
            Shape::Blocks(nested) => Arc::clone(&nested.schema),
            Shape::Value(_) if !field.is_argument() => return self.report(name, Fault::ReadOnly, at),
            Shape::Value(kind) => match as_blocks(kind) {
                Some(schema) => Arc::new(schema),
                None => return self.report(name, Fault::IsArgument, at),
            },
            _ => return self.report(name, Fault::IsArgument, at),
        };
        let body = &block.content().body;
        let attributes = body.attributes.iter().map(|attribute| (file, attribute)).collect();
        let blocks = body.blocks.iter().map(|inner| (file, Cow::Borrowed(inner))).collect();
        self.inside(name, |this| this.body(Items { attributes, blocks }, &schema, &at, values));
    }

    /// The last name of `path`, if that is the path of something in this body.
    fn own_name(&self, path: &'static str) -> Option<&'static str> {
        let name = path.rsplit('.').next()?;
        (self.path_to(name).join(".") == path).then_some(name)
    }

    fn combinations(&mut self, items: &Items<'_>, header: &Location, values: &Values<'_>) {
        for (_, breaks) in &self.schemas.breaks {
            for names in &breaks.one_of {
                let is_unset = |path: &'static String| self.own_name(path).filter(|it| items.place_of(it).is_none());
                if let [first, others @ ..] = &names[..]
                    && let Some(first) = is_unset(first)
                    && others.iter().all(|other| is_unset(other).is_some())
                {
                    self.report(first, Fault::NoneOf(others), header.clone());
                }
            }
            let may_hold = |(path, _): &(&'static String, _)| {
                let is_it = |attribute: &Attribute| self.own_name(path) == Some(&attribute.name);
                items.attributes.iter().any(|(_, it)| is_it(it) && values.may_hold(&it.value))
            };
            let switched_on: Vec<_> = breaks.needs_if_true.iter().filter(may_hold).collect();
            for (path, others) in breaks.needs.iter().chain(switched_on) {
                let Some((name, at)) = self.own_name(path).and_then(|it| Some((it, items.place_in_use(it, values)?)))
                else {
                    continue;
                };
                for other in others.iter().filter(|other| items.place_of(other).is_none()) {
                    self.report(name, Fault::Needs(other), at.clone());
                }
            }
            for (path, others) in &breaks.conflicts {
                let Some((name, at)) = self.own_name(path).and_then(|it| Some((it, items.place_in_use(it, values)?)))
                else {
                    continue;
                };
                for other in others.iter().filter(|other| items.place_in_use(other, values).is_some()) {
                    self.report(name, Fault::Conflicts(other), at.clone());
                }
            }
        }
    }

    /// The tables have the default of each argument that replaces the object. The others that matter are written down.
    fn defaults(&mut self, items: &Items<'_>, schema: &Schema, header: &Location) {
        if !self.schemas.is_changing() {
            return;
        }
        let mut changed = std::collections::BTreeMap::new();
        for (name, _) in schema.fields.iter().filter(|(_, field)| field.trials.default.is_some()) {
            let field = self.schemas.new.schema().field(&self.path_to(name));
            let Some(default) = field.and_then(|field| field.trials.default.as_deref()) else { continue };
            if self.older(name).iter().any(|old| old.trials.default.as_ref().is_some_and(|old| old != default)) {
                changed.insert(name.as_str(), default);
            }
        }
        for (path, default) in self.schemas.coming_breaks().flat_map(|breaks| &breaks.defaults) {
            changed.extend(self.own_name(path).map(|name| (name, default.as_str())));
        }
        for (name, default) in changed.into_iter().filter(|(name, _)| items.place_of(name).is_none()) {
            self.report(name, Fault::Default(default), header.clone());
        }
    }
}

fn presence_fault(items: &Items<'_>, name: &str, field: &Field) -> Option<Fault> {
    let is_set = items.place_of(name).is_some();
    let Shape::Blocks(Nested { nesting, min_items, max_items, .. }) = field.shape else {
        return (field.flags.required && !is_set).then_some(Fault::Required);
    };
    let written = items.blocks_of(name).filter(|block| block.kind != "dynamic").count() as u32;
    let is_open = items.blocks_of(name).any(|block| block.kind == "dynamic");
    let most = if matches!(nesting, Nesting::Single | Nesting::Group) { 1 } else { max_items };
    if min_items > 0 && !is_set {
        return Some(Fault::Required);
    }
    ((1..written).contains(&most) || (written > 0 && written < min_items && !is_open)).then_some(Fault::Count)
}

/// The engine takes blocks for a list or a set of objects. Each member can then be left out.
fn as_blocks(kind: &ValueType) -> Option<Schema> {
    let (ValueType::List(element) | ValueType::Set(element)) = kind else { return None };
    let ValueType::Object(members) = &**element else { return None };
    let flags = Flags { optional: true, ..Flags::default() };
    let field = |kind: &ValueType| Field { shape: Shape::Value(kind.clone()), flags, trials: Trials::default() };
    Some(Schema { fields: members.iter().map(|(name, kind)| (name.clone(), field(kind))).collect() })
}

/// In JSON, an object stands for one nested block, and an array for several.
fn blocks_of_json(attribute: &Attribute) -> Vec<Block> {
    let block = |object| block_of_json(&attribute.name, attribute, object);
    objects_in(&attribute.value).into_iter().map(block).collect()
}

fn can_be_blocks(value: &Expr) -> bool {
    match &value.kind {
        ExprKind::Tuple(items) => items.iter().all(can_be_blocks),
        kind => matches!(kind, ExprKind::Object(_) | ExprKind::Null),
    }
}

fn objects_in(value: &Expr) -> Vec<&Expr> {
    match &value.kind {
        ExprKind::Tuple(items) => items.iter().flat_map(objects_in).collect(),
        ExprKind::Object(_) => vec![value],
        _ => Vec::new(),
    }
}

fn members_of(object: &Expr) -> Vec<Attribute> {
    let ExprKind::Object(members) = &object.kind else { return Vec::new() };
    let named = members.iter().filter_map(|member| Some((member.key.as_str()?, member)));
    let arguments = named.filter(|(name, _)| *name != "//");
    arguments
        .map(|(name, it)| Attribute { name: name.into(), name_span: it.key.span, value: it.value.clone() })
        .collect()
}

fn block_of_json(kind: &str, written: &Attribute, object: &Expr) -> Block {
    let (dynamic, attributes): (Vec<_>, Vec<_>) = members_of(object).into_iter().partition(|it| it.name == "dynamic");
    let mut blocks = Vec::new();
    for labelled in dynamic.iter().flat_map(|it| objects_in(&it.value)).flat_map(members_of) {
        for content in objects_in(&labelled.value).into_iter().filter_map(|it| it.member("content")) {
            // It stands for its own `content`.
            let block =
                |object| Block { labels: vec![labelled.name.clone()], ..block_of_json("dynamic", &labelled, object) };
            blocks.extend(objects_in(&content.value).into_iter().map(block));
        }
    }
    let (name_span, span, body) =
        (written.name_span, written.span(), Body { attributes: attributes.into_iter().collect(), blocks });
    Block { kind: kind.into(), labels: Vec::new(), name_span, span, braces: object.span, body }
}
