//! Where a block, or a read of one, does not fit a provider's schema.

use std::borrow::Cow;
use std::sync::Arc;

use super::arguments::{ignored_entries, names_of_entry};
use super::reads::Read;
use crate::catalogue::{Field, KnownType, Nesting, Schema, Shape, ValueType};
use crate::config::{ConfigFile, Format, Merged, Provider};
use crate::source::Location;
use crate::syntax::{Attribute, Block, Body, Expr, ExprKind, Step};

pub struct Misfit {
    pub at: Location,
    /// Empty for the type itself.
    pub path: String,
    pub fault: Fault,
    /// Some version's table has it.
    pub was_there: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Missing,
    ReadOnly,
    Required,
    IsBlock,
    IsArgument,
    Count,
    Type,
    Deprecated,
}

impl Fault {
    pub fn words(self) -> &'static str {
        match self {
            Self::Missing => "does not exist",
            Self::ReadOnly => "cannot be set",
            Self::Required => "is required",
            Self::IsBlock => "is a block, and no argument",
            Self::IsArgument => "is an argument, and no block",
            Self::Count => "cannot be repeated this often",
            Self::Type => "has another type",
            Self::Deprecated => "is deprecated",
        }
    }
}

type Items<'b> = (Vec<(&'b Arc<ConfigFile>, &'b Attribute)>, Vec<(&'b Arc<ConfigFile>, Cow<'b, Block>)>);

struct Fitting {
    /// In every version.
    all: KnownType,
    is_provider: bool,
    path: Vec<String>,
    found: Vec<Misfit>,
}

/// `all` is the same type in every version that has a table.
pub fn of_block(block: &Merged, schema: &Schema, all: KnownType) -> Vec<Misfit> {
    let is_provider = block.base().kind == "provider";
    let mut fitting = Fitting { all, is_provider, path: Vec::new(), found: Vec::new() };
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
    fitting.body((attributes.collect(), blocks.collect()), schema, &block.location());
    for part in block.parts() {
        for entry in ignored_entries(&part.body) {
            fitting.ignored(&names_of_entry(entry), schema, part.file.at(entry.span));
        }
    }
    fitting.found
}

/// `is_rewritten` tells whether the read is in the new version's terms already.
pub fn of_read(read: &Read<'_>, schema: &Schema, all: KnownType, is_rewritten: &dyn Fn() -> bool) -> Vec<Misfit> {
    let mut fitting = Fitting { all, is_provider: false, path: Vec::new(), found: Vec::new() };
    fitting.read(read.steps, schema, &read.file.at(read.expr.span));
    fitting.found.retain(|misfit| misfit.fault != Fault::Type || read.steps.len() > 1 || !is_rewritten());
    fitting.found
}

impl Fitting {
    fn path_to<'s>(&'s self, name: &'s str) -> Vec<&'s str> {
        self.path.iter().map(String::as_str).chain([name]).collect()
    }

    fn report(&mut self, name: &str, fault: Fault, at: Location) {
        let path = self.path_to(name);
        let was_there = self.all.releases().any(|it| it.schema().field(&path).is_some());
        self.found.push(Misfit { at, path: path.join("."), fault, was_there });
    }

    fn inside(&mut self, name: &str, check: impl FnOnce(&mut Self)) {
        self.path.push(name.to_owned());
        check(self);
        self.path.pop();
    }

    fn body(&mut self, (attributes, mut blocks): Items<'_>, schema: &Schema, header: &Location) {
        for &(file, attribute) in &attributes {
            match schema.fields.get(attribute.name.as_str()) {
                Some(Field { shape: Shape::Blocks(_), .. }) if file.format == Format::Json => {
                    blocks.extend(blocks_of_json(attribute).into_iter().map(|block| (file, Cow::Owned(block))));
                }
                field => self.argument(attribute, field, file.at(attribute.name_span)),
            }
        }
        for (file, block) in &blocks {
            self.nested_block(file, block, schema.fields.get(block.yields()));
        }
        for (name, field) in &schema.fields {
            let of_kind: Vec<&Block> =
                blocks.iter().map(|(_, block)| &**block).filter(|it| it.yields() == name).collect();
            let is_set = !of_kind.is_empty() || attributes.iter().any(|(_, it)| it.name == name);
            let written = of_kind.iter().filter(|block| block.kind != "dynamic").count() as u32;
            match &field.shape {
                Shape::Blocks(nested) if nested.min_items > 0 && !is_set => {
                    self.report(name, Fault::Required, header.clone())
                }
                Shape::Blocks(nested) if (1..written).contains(&nested.max_items) => {
                    self.report(name, Fault::Count, header.clone())
                }
                // A provider can take a required setting from the environment.
                Shape::Value(_) | Shape::Attributes(_) if field.flags.required && !is_set && !self.is_provider => {
                    self.report(name, Fault::Required, header.clone());
                }
                _ => {}
            }
        }
    }

    fn argument(&mut self, attribute: &Attribute, field: Option<&Field>, at: Location) {
        let fault = match field {
            None => Fault::Missing,
            Some(Field { shape: Shape::Blocks(_), .. }) => Fault::IsBlock,
            Some(field) if !field.is_argument() => Fault::ReadOnly,
            Some(field) if !self.fits(&attribute.name, &attribute.value, field) => Fault::Type,
            // Some providers mark a required argument to say that the whole type is deprecated.
            Some(field) if field.flags.deprecated && !field.flags.required => Fault::Deprecated,
            Some(_) => return,
        };
        self.report(&attribute.name, fault, at);
    }

    /// A value that is not written out is taken to fit unless the argument has changed its form between versions.
    fn fits(&self, name: &str, value: &Expr, field: &Field) -> bool {
        let kind = field.value_type();
        let form = Form::of(&kind);
        match (&value.unwrapped().kind, &kind) {
            (ExprKind::Null, _) | (_, ValueType::Dynamic) => true,
            (ExprKind::String(text), ValueType::Bool) => matches!(text.as_str(), "true" | "false" | "1" | "0"),
            (ExprKind::String(text), ValueType::Number) => text.parse::<f64>().is_ok(),
            (ExprKind::Number(_), ValueType::Bool) | (ExprKind::Bool(_), ValueType::Number) => false,
            (ExprKind::String(_) | ExprKind::Number(_) | ExprKind::Bool(_) | ExprKind::Template(_), _) => {
                form == Form::Primitive
            }
            (ExprKind::Tuple(_), _) => form == Form::Sequence,
            (ExprKind::Object(_), _) => form == Form::Mapping,
            _ => {
                let path = self.path_to(name);
                let versions = self.all.releases().filter_map(|it| it.schema().field(&path));
                versions.filter(|it| matches!(it.shape, Shape::Value(_))).all(|it| Form::of(&it.value_type()) == form)
            }
        }
    }

    fn nested_block(&mut self, file: &Arc<ConfigFile>, block: &Block, field: Option<&Field>) {
        let (name, at) = (block.yields(), file.at(block.header()));
        let Some(field) = field else { return self.report(name, Fault::Missing, at) };
        if field.flags.deprecated {
            self.report(name, Fault::Deprecated, at.clone());
        }
        let content = block.content();
        match &field.shape {
            Shape::Blocks(nested) => {
                let attributes = content.body.attributes.iter().map(|attribute| (file, attribute)).collect();
                let blocks = content.body.blocks.iter().map(|inner| (file, Cow::Borrowed(inner))).collect();
                self.inside(name, |this| this.body((attributes, blocks), &nested.schema, &at));
            }
            Shape::Value(_) if !field.is_argument() => self.report(name, Fault::ReadOnly, at),
            // The engine takes blocks for a list or a set of objects.
            Shape::Value(ValueType::List(element) | ValueType::Set(element))
                if matches!(**element, ValueType::Object(_)) =>
            {
                let ValueType::Object(members) = &**element else { return };
                for attribute in content.body.attributes.iter().filter(|it| !members.contains_key(it.name.as_str())) {
                    self.inside(name, |this| {
                        this.report(&attribute.name, Fault::Missing, file.at(attribute.name_span))
                    });
                }
            }
            _ => self.report(name, Fault::IsArgument, at),
        }
    }

    fn ignored(&mut self, names: &[(String, crate::source::Span)], schema: &Schema, at: Location) {
        let Some(((name, _), rest)) = names.split_first() else { return };
        let is_indexed =
            |name: &str| ["[0]", ".0"].iter().any(|index| at.source[at.span].contains(&format!("{name}{index}")));
        match schema.fields.get(name).map(Field::nested) {
            None => self.report(name, Fault::Missing, at),
            Some(Some(nested)) if nested.nesting == Nesting::Single && is_indexed(name) => {
                self.report(name, Fault::Type, at)
            }
            Some(Some(nested)) if nested.nesting != Nesting::Map => {
                self.inside(name, |this| this.ignored(rest, &nested.schema, at))
            }
            Some(_) => {}
        }
    }

    /// `steps` start with a name of `schema`.
    fn read(&mut self, steps: &[Step], schema: &Schema, at: &Location) {
        let Some((name, rest)) = steps.split_first().and_then(|(first, rest)| Some((first.name()?, rest))) else {
            return;
        };
        let Some(field) = schema.fields.get(name) else { return self.report(name, Fault::Missing, at.clone()) };
        if field.flags.deprecated && !field.flags.required {
            self.report(name, Fault::Deprecated, at.clone());
        }
        let Some(nested) = field.nested() else {
            if !selects(&field.value_type(), rest) {
                self.report(name, Fault::Type, at.clone());
            }
            return;
        };
        let is_single = matches!(nested.nesting, Nesting::Single | Nesting::Group);
        let was_a_list = || {
            let path = self.path_to(name);
            self.all.releases().filter_map(|it| it.schema().field(&path)).any(|it| Form::of_field(it) == Form::Sequence)
        };
        let inner = match rest.first() {
            None if is_single && was_a_list() => return self.report(name, Fault::Type, at.clone()),
            None => return,
            Some(step) if step.is_splat() => &rest[1..=step.reach(&rest[1..])],
            Some(_) if nested.nesting == Nesting::Map => &rest[1..],
            Some(step) if is_single == step.name().is_some() && nested.nesting != Nesting::Set => {
                &rest[usize::from(!is_single)..]
            }
            Some(_) => return self.report(name, Fault::Type, at.clone()),
        };
        self.inside(name, |this| this.read(inner, &nested.schema, at));
    }
}

/// Whether a value of `kind` has what `steps` select.
fn selects(kind: &ValueType, steps: &[Step]) -> bool {
    let Some((step, rest)) = steps.split_first() else { return true };
    match (kind, step.name()) {
        // What follows a splat may select from its result.
        _ if step.is_splat() => match (kind.element(), rest.first().and_then(Step::name)) {
            (Some(element @ ValueType::Object(_)), Some(_)) if !matches!(kind, ValueType::Map(_)) => {
                selects(element, &rest[..1])
            }
            _ => true,
        },
        (ValueType::Dynamic | ValueType::Tuple(_), _) => true,
        (ValueType::Object(members), Some(name)) => members.get(name).is_some_and(|member| selects(member, rest)),
        (ValueType::Object(_), None) => !step.key().is_some_and(|key| matches!(key.kind, ExprKind::Number(_))),
        (ValueType::Map(element), _) | (ValueType::List(element), None) => selects(element, rest),
        _ => false,
    }
}

/// No conversion leads from one of these to another.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Primitive,
    Sequence,
    Mapping,
}

impl Form {
    fn of(kind: &ValueType) -> Self {
        match kind {
            ValueType::List(_) | ValueType::Set(_) | ValueType::Tuple(_) => Self::Sequence,
            ValueType::Map(_) | ValueType::Object(_) => Self::Mapping,
            _ => Self::Primitive,
        }
    }

    fn of_field(field: &Field) -> Self {
        match field.nested().map(|nested| nested.nesting) {
            Some(Nesting::List | Nesting::Set) => Self::Sequence,
            Some(_) => Self::Mapping,
            None => Self::of(&field.value_type()),
        }
    }
}

/// In JSON, an object stands for one nested block, and an array for several.
fn blocks_of_json(attribute: &Attribute) -> Vec<Block> {
    let objects = match &attribute.value.kind {
        ExprKind::Tuple(items) => items.iter().collect(),
        _ => vec![&attribute.value],
    };
    let mut blocks = Vec::new();
    for object in objects {
        let ExprKind::Object(members) = &object.kind else { continue };
        let named = members.iter().filter_map(|member| Some((member.key.as_str()?, member)));
        let arguments = named.filter(|(name, _)| !matches!(*name, "//" | "dynamic"));
        let attributes = arguments.map(|(name, it)| Attribute {
            name: name.into(),
            name_span: it.key.span,
            value: it.value.clone(),
        });
        let body = Body { attributes: attributes.collect(), blocks: Vec::new() };
        let (kind, name_span) = (attribute.name.clone(), attribute.name_span);
        blocks.push(Block { kind, labels: Vec::new(), name_span, span: attribute.span(), braces: object.span, body });
    }
    blocks
}
