//! The schemas that stand-ins serve: the catalogue's, with whatever else the files use inferred from them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Renames;
use crate::addr::{Mode, Name, ProviderSource};
use crate::catalogue::{Field, Flags, KnownType, Nested, Nesting, Schema, Shape, Trials, ValueType};
use crate::config::{Format, Provider};
use crate::engine::rehearsal::made_up::{Reads, provider_function};
use crate::model::Node;
use crate::syntax::{Body, Step};

/// The provider that stands in for remote states and for modules that were not downloaded. No registry is asked for it.
pub const OWN_PROVIDER: &str = "tfmigrate";
pub const REMOTE_STATE: &str = "terraform_remote_state";
/// The argument by which a remote state names the root of this rehearsal that it reads.
pub const READS_ROOT: &str = "reads_root";
/// The one resource of a stand-in module, and its one argument.
pub const MODULE_TYPE: &str = "tfmigrate_module";
pub const MODULE_INPUTS: &str = "inputs";
/// Each object of a provider with settings gets this attribute, so that the engine plans a change where its provider's settings change.
pub const PROVIDER_SETTINGS: &str = "provider_settings";

const META_ARGUMENTS: &[&str] =
    &["connection", "count", "depends_on", "for_each", "lifecycle", "provider", "provisioner"];

/// Blocks that the files do not write are served down to this depth, if their names are read.
const DEEPEST_UNWRITTEN: usize = 4;

/// One provider's schemas, for the types that the files use.
#[derive(Default)]
pub struct Schemas {
    pub settings: Schema,
    pub types: BTreeMap<(Mode, Name), (Schema, KnownType)>,
    pub functions: BTreeSet<Name>,
}

impl Schemas {
    /// A retyped object must fit its new type, and a renamed attribute must be there under both names. No argument
    /// replaces an object, since the rules take away some that would.
    pub fn prepare_for_upgrade(&mut self, renames: &Renames) {
        for (old, new) in &renames.types {
            let keys = [old, new].map(|kind| (Mode::Managed, kind.clone()));
            let mut both = Schema::default();
            for (schema, _) in keys.iter().rev().filter_map(|key| self.types.get(key)) {
                both.fields.extend(schema.fields.clone());
            }
            for key in keys {
                self.types.entry(key).and_modify(|(schema, _)| *schema = both.clone());
            }
        }
        for (key, old, new) in &renames.attributes {
            let Some((schema, _)) = self.types.get_mut(key) else { continue };
            if let Some(field) = schema.fields.get(*old).filter(|field| matches!(field.shape, Shape::Value(_))) {
                let field = Field { shape: field.shape.clone(), ..untyped(true, true) };
                schema.fields.extend([old, new].map(|name| ((*name).to_owned(), field.clone())));
            }
        }
        for (_, known) in self.types.values_mut() {
            *known = KnownType::default();
        }
    }
}

/// What the files write in the blocks of one kind, and read from them by name.
#[derive(Default)]
struct Usage {
    known: KnownType,
    arguments: BTreeSet<String>,
    /// JSON does not show which of these are blocks.
    in_json: BTreeSet<String>,
    blocks: BTreeMap<String, Usage>,
    read: BTreeSet<String>,
}

#[derive(Default)]
struct ProviderUsage {
    settings: Usage,
    types: BTreeMap<(Mode, Name), Usage>,
    functions: BTreeSet<Name>,
}

/// By source, without the engine's own registry. Only `old` adds to a type that it has, so that the engine refuses an
/// argument or an attribute that only `new` has.
pub fn infer(old: &[Node<'_>], new: &[Node<'_>], reads: &Reads) -> BTreeMap<ProviderSource, Schemas> {
    let mut providers = usage(old);
    for (source, added) in usage(new) {
        let provider = providers.entry(source).or_default();
        if provider.settings.arguments.is_empty() && provider.settings.blocks.is_empty() {
            provider.settings = added.settings;
        }
        provider.functions.extend(added.functions);
        for (key, usage) in added.types {
            provider.types.entry(key).or_insert(usage);
        }
    }
    providers.remove(&ProviderSource::implied("terraform"));
    let mut all = BTreeMap::from([(ProviderSource::implied(OWN_PROVIDER), own_schemas())]);
    for (source, provider) in providers {
        let settings = provider.settings.schema(reads);
        let mut types = BTreeMap::new();
        for (key, usage) in provider.types {
            let mut schema = usage.schema_of_type(key.0, reads);
            if key.0 == Mode::Managed && !settings.fields.is_empty() {
                let field = Field { shape: Shape::Value(ValueType::String), ..untyped(false, true) };
                schema.fields.insert(PROVIDER_SETTINGS.into(), field);
            }
            types.insert(key, (schema, usage.known));
        }
        all.entry(source).or_insert(Schemas { settings, types, functions: provider.functions });
    }
    all
}

fn own_schemas() -> Schemas {
    let schema = |arguments: &[&str], computed: &str| {
        let arguments = arguments.iter().map(|name| ((*name).to_owned(), untyped(true, false)));
        (
            Schema { fields: arguments.chain([(computed.to_owned(), untyped(false, true))]).collect() },
            KnownType::default(),
        )
    };
    let remote_state = schema(&["backend", "config", "defaults", "workspace", READS_ROOT], "outputs");
    let types = [
        ((Mode::Data, REMOTE_STATE.into()), remote_state),
        ((Mode::Managed, MODULE_TYPE.into()), schema(&[MODULE_INPUTS], "id")),
    ];
    Schemas { types: types.into(), ..Schemas::default() }
}

/// `nodes` has one node for each module.
fn usage(nodes: &[Node<'_>]) -> BTreeMap<ProviderSource, ProviderUsage> {
    let mut providers: BTreeMap<ProviderSource, ProviderUsage> = BTreeMap::new();
    for node in nodes {
        let module = node.module();
        for name in provider_names(*node) {
            providers.entry(module.source_of(name).short()).or_default().settings.known =
                node.known_provider(name).settings();
        }
        for provider in &module.providers {
            let settings =
                &mut providers.entry(module.source_of(&provider.reference.name).short()).or_default().settings;
            for part in provider.block.parts() {
                settings.add(&part.body, part.file.format, &Provider::is_setting);
            }
        }
        for file in module.files() {
            file.document().body.walk(&mut |expr| {
                if let Some((name, function)) = provider_function(expr) {
                    providers.entry(module.source_of(name).short()).or_default().functions.insert(function.into());
                }
            });
        }
        let read = attributes_read(*node);
        for (_, resource) in module.resources() {
            let addr = &resource.addr;
            let Some(block) = module.resource(addr) else { continue };
            let source = module.source_of(&block.summary().unwrap_or(resource).uses().name).short();
            let usage = providers.entry(source).or_default().types.entry((addr.mode, addr.kind.clone())).or_default();
            usage.known = node.known_type(addr);
            usage.read.extend(read.get(addr.kind.as_str()).into_iter().flatten().map(|name| (*name).to_owned()));
            for part in block.parts() {
                usage.add(&part.body, part.file.format, &|name| !META_ARGUMENTS.contains(&name));
            }
        }
    }
    providers
}

/// The local name of every provider that the engine wants for this module.
pub fn provider_names(node: Node<'_>) -> BTreeSet<&str> {
    let module = node.module();
    let mentioned = module.mentioned().map(|reference| reference.name.as_str());
    mentioned.chain(module.requirements.iter().map(|entry| entry.name.as_str())).collect()
}

/// The attributes that the module reads straight from a resource or a data source, by its type.
fn attributes_read(node: Node<'_>) -> BTreeMap<&str, BTreeSet<&str>> {
    let mut read: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for file in node.module().files() {
        file.document().body.walk(&mut |expr| {
            let (kind, after_name) = match expr.as_reference() {
                Some(("data" | "ephemeral", [kind, _, rest @ ..])) => (kind.name().unwrap_or_default(), rest),
                Some((kind, [_, rest @ ..])) => (kind, rest),
                _ => return,
            };
            let is_attribute = |step: &&Step| step.key().is_none() && !step.is_splat();
            read.entry(kind).or_default().extend(after_name.iter().find(is_attribute).and_then(Step::name));
        });
    }
    read
}

fn untyped(optional: bool, computed: bool) -> Field {
    let flags = Flags { optional, computed, ..Flags::default() };
    Field { shape: Shape::Value(ValueType::Dynamic), flags, trials: Trials::default() }
}

impl Usage {
    fn add(&mut self, body: &Body, format: Format, is_the_providers: &dyn Fn(&str) -> bool) {
        let names =
            body.attributes.iter().map(|attribute| attribute.name.to_string()).filter(|it| is_the_providers(it));
        if format == Format::Json {
            self.in_json.extend(names);
        } else {
            self.arguments.extend(names);
        }
        for block in body.blocks.iter().filter(|block| is_the_providers(block.yields())) {
            let usage = self.blocks.entry(block.yields().to_owned()).or_default();
            usage.add(&block.content().body, format, &|_| true);
        }
    }

    fn schema(&self, reads: &Reads) -> Schema {
        let none = Schema::default();
        self.adapted(self.known.newest().map_or(&none, |it| it.schema()), reads, 0)
    }

    fn schema_of_type(&self, mode: Mode, reads: &Reads) -> Schema {
        let mut schema = self.schema(reads);
        let mut computed: BTreeSet<&str> = self.read.iter().map(String::as_str).collect();
        if self.known.newest().is_none() {
            // A whole object can be passed on, and read anywhere.
            computed.extend(reads.names().map(String::as_str).filter(|name| is_attribute_name(name)).chain(["id"]));
        }
        for name in computed {
            let field = schema.fields.entry(name.to_owned()).or_insert_with(|| untyped(false, true));
            // A data source often fills in an argument that it could also have been looked up by.
            let may_be_filled =
                field.shape == Shape::Value(ValueType::Dynamic) || (mode == Mode::Data && field.nested().is_none());
            field.flags.computed |= may_be_filled && !field.flags.write_only;
        }
        schema
    }

    /// `known` with nothing required, without the blocks that the files never name, and with what else they write.
    fn adapted(&self, known: &Schema, reads: &Reads, depth_unwritten: usize) -> Schema {
        let mut schema = Schema::default();
        for (name, field) in &known.fields {
            if let Some(field) = self.adapted_field(name, field, reads, depth_unwritten) {
                schema.fields.insert(name.clone(), field);
            }
        }
        for (name, usage) in &self.blocks {
            schema.fields.entry(name.clone()).or_insert_with(|| usage.inferred_blocks(name, reads));
        }
        for name in self.arguments.iter().chain(&self.in_json) {
            schema.fields.entry(name.clone()).or_insert_with(|| untyped(true, false));
        }
        schema
    }

    fn inferred_blocks(&self, name: &str, reads: &Reads) -> Field {
        let mut schema = self.adapted(&Schema::default(), reads, 0);
        for member in reads.members(name).filter(|member| is_attribute_name(member)) {
            let computed = || Field { shape: Shape::Value(reads.likely_type(member)), ..untyped(false, true) };
            schema.fields.entry(member.clone()).or_insert_with(computed);
        }
        let nested = Nested { nesting: Nesting::List, min_items: 0, max_items: 0, schema: Arc::new(schema) };
        Field { shape: Shape::Blocks(nested), ..untyped(true, false) }
    }

    /// `None` for a block that is left out, and for a field that the files write in another form.
    fn adapted_field(&self, name: &str, field: &Field, reads: &Reads, depth_unwritten: usize) -> Option<Field> {
        let usage = self.blocks.get(name);
        let is_written = usage.is_some() || self.arguments.contains(name) || self.in_json.contains(name);
        let optional = field.is_argument() || is_written;
        let mut field =
            Field { flags: Flags { required: false, optional, deprecated: false, ..field.flags }, ..field.clone() };
        let nested = match &mut field.shape {
            Shape::Blocks(_) if self.arguments.contains(name) => return None,
            Shape::Blocks(nested) => nested,
            // The engine takes blocks for a list or a set of objects.
            Shape::Value(ValueType::List(element) | ValueType::Set(element))
                if matches!(**element, ValueType::Object(_)) =>
            {
                return Some(field);
            }
            Shape::Value(_) | Shape::Attributes(_) => return usage.is_none().then_some(field),
        };
        (nested.min_items, nested.max_items) = (0, 0);
        if self.in_json.contains(name) {
            return Some(field);
        }
        if usage.is_none() && (!reads.has(name) || depth_unwritten >= DEEPEST_UNWRITTEN) {
            return None;
        }
        let depth_unwritten = if usage.is_some() { 0 } else { depth_unwritten + 1 };
        nested.schema = Arc::new(usage.unwrap_or(&Self::default()).adapted(&nested.schema, reads, depth_unwritten));
        if nested.nesting == Nesting::Set && has_dynamic_part(&nested.schema) {
            nested.nesting = Nesting::List;
        }
        // No schema says which blocks the provider fills in, but the files read those.
        field.flags.computed = reads.has(name) && !has_dynamic_part(&nested.schema);
        Some(field)
    }
}

fn is_attribute_name(name: &str) -> bool {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_');
    is_plain && name.starts_with(|first: char| first.is_ascii_lowercase()) && !META_ARGUMENTS.contains(&name)
}

/// The engine then sends a list of such blocks with its type, and allows no set of them.
fn has_dynamic_part(schema: &Schema) -> bool {
    let is_dynamic = |field: &Field| field.shape == Shape::Value(ValueType::Dynamic);
    schema
        .fields
        .values()
        .any(|field| is_dynamic(field) || field.nested().is_some_and(|it| has_dynamic_part(&it.schema)))
}
