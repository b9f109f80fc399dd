//! The list of what tfmigrate understands in a configuration file, or knows to be harmless. Whatever else a file holds
//! is an [`Unknown`], and nothing that it could bear on is vouched for.
//!
//! The list covers the schemas of Terraform 1.17 and OpenTofu 1.13. The arguments of resources and providers are the
//! provider's business, and are compared as they are written.

use std::sync::Arc;

use super::provider::Provider;
use crate::addr::{Mode, Name, ProviderRef, ResourceAddr};
use crate::source::{Location, Source, Span};
use crate::syntax::{Block, Body, ExprKind};

/// Something in a file that could change what an engine does, in a way that tfmigrate cannot tell.
#[derive(Clone, Debug)]
pub struct Unknown {
    pub at: Location,
    /// A phrase such as "the `lifecycle` block of module.app".
    pub what: String,
    pub bears_on: Bearing,
}

/// The part of a module that an [`Unknown`] could affect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Bearing {
    Resource(ResourceAddr),
    /// The configuration, and so whatever uses it.
    Provider(ProviderRef),
    /// The call's instances and arguments, and so everything in the module that it calls.
    Call(Name),
    /// The value that a call gives to one variable of its module.
    Argument {
        call: Name,
        variable: Name,
    },
    /// The variable's value, and so whatever reads it.
    Variable(Name),
    /// The output's value, and so whatever reads it.
    Output(Name),
    /// A file that is generated into the root, with as much of its text as is known. It is taken to configure providers,
    /// and to name nothing but what that text shows.
    Generated(std::sync::Arc<str>),
    /// Anything in the module, or in those that it calls.
    Module,
}

/// The names of arguments and nested blocks, which JSON and 0.11 do not always tell apart.
type Words = &'static [&'static str];

/// `atlas` is 0.11's, and `language` only says which engines may read the module.
const TOP_LEVEL: Words = &["atlas", "locals"];
const LANGUAGE: Words = &["compatible_with", "edition", "experiments"];
#[rustfmt::skip]
const TERRAFORM: Words = &[
    "backend", "cloud", "encryption", "experiments", "language", "provider_meta", "required_providers",
    "required_version", "state_store",
];
/// Each became an ordinary part of the language.
#[rustfmt::skip]
const EXPERIMENTS: Words = &[
    "config_driven_move", "ephemeral_values", "module_variable_optional_attrs", "preconditions_postconditions",
    "provider_sensitive_attrs", "template_string_func", "variable_validation", "variable_validation_crossref",
];
const REQUIREMENT: Words = &["configuration_aliases", "source", "version"];
const VARIABLE: Words =
    &["const", "default", "deprecated", "description", "ephemeral", "nullable", "sensitive", "type", "validation"];
#[rustfmt::skip]
const OUTPUT: Words = &[
    "depends_on", "deprecated", "description", "ephemeral", "postcondition", "precondition", "sensitive", "type", "value",
];
/// OpenTofu's `enabled` decides whether the one instance exists, and changes neither its address nor its provider.
#[rustfmt::skip]
const LIFECYCLE: Words = &[
    "action_trigger", "create_before_destroy", "destroy", "enabled", "ignore_changes", "postcondition", "precondition",
    "prevent_destroy", "replace_triggered_by",
];
const MOVED: Words = &["from", "to"];
const IMPORT: Words = &["for_each", "id", "identity", "provider", "to"];
const REMOVED: Words = &["connection", "from", "lifecycle", "provisioner"];
const CHECK: Words = &["assert", "data"];
/// Engines keep these for themselves in a provider block. `_` holds settings that are named like one of them.
const RESERVED_IN_PROVIDER: Words = &["_", "count", "depends_on", "lifecycle", "locals"];
const RESERVED_IN_CALL: Words = &["_", "lifecycle", "locals", "provider"];

/// What is not on the list in a file's `body`.
pub(super) fn unknowns(source: &Arc<Source>, body: &Body) -> Vec<Unknown> {
    let mut reader = Reader { source, found: Vec::new() };
    for attribute in &body.attributes {
        reader.add(attribute.name_span, format!("`{}` at the top of a file", attribute.name), Bearing::Module);
    }
    for block in &body.blocks {
        reader.block(block);
    }
    reader.found
}

/// The name and the place of each argument and nested block.
pub fn items(body: &Body) -> impl Iterator<Item = (&str, Span)> {
    let attributes = body.attributes.iter().map(|attribute| (attribute.name.as_str(), attribute.name_span));
    attributes.chain(body.blocks.iter().map(|block| (block.kind.as_str(), block.header())))
}

struct Reader<'a> {
    source: &'a Arc<Source>,
    found: Vec<Unknown>,
}

impl Reader<'_> {
    fn add(&mut self, span: Span, what: String, bears_on: Bearing) {
        self.found.push(Unknown { at: self.source.at(span), what, bears_on });
    }

    fn block(&mut self, block: &Block) {
        let name = || Name::from(block.label(0));
        match block.kind.as_str() {
            "resource" | "data" | "ephemeral" | "action" => self.resource(block),
            "module" => self.call(block),
            "provider" => self.provider(block),
            "terraform" => self.settings(block, TERRAFORM),
            "language" => self.settings(block, LANGUAGE),
            "variable" => self.allow(block, VARIABLE, || Bearing::Variable(name())),
            "output" => self.allow(block, OUTPUT, || Bearing::Output(name())),
            "moved" => self.allow(block, MOVED, || Bearing::Module),
            "import" => self.allow(block, IMPORT, || Bearing::Module),
            "removed" => self.allow(block, REMOVED, || Bearing::Module),
            "check" => self.allow(block, CHECK, || Bearing::Module),
            kind if TOP_LEVEL.contains(&kind) => {}
            kind => self.add(block.header(), format!("the `{kind}` block"), Bearing::Module),
        }
    }

    fn allow(&mut self, block: &Block, known: Words, bears_on: impl Fn() -> Bearing) {
        for (name, span) in items(&block.body).filter(|(name, _)| !known.contains(name)) {
            self.add(span, format!("`{name}` in this {} block", block.kind), bears_on());
        }
    }

    fn resource(&mut self, block: &Block) {
        let (Some(mode), [kind, name]) = (Mode::of_keyword(&block.kind), &block.labels[..]) else { return };
        for lifecycle in block.body.blocks_of("lifecycle") {
            let addr = || ResourceAddr { mode, kind: kind.clone(), name: name.clone() };
            self.allow(lifecycle, LIFECYCLE, || Bearing::Resource(addr()));
        }
    }

    fn call(&mut self, block: &Block) {
        let call = block.label(0);
        let only_enables =
            |nested: &Block| nested.kind == "lifecycle" && items(&nested.body).all(|(name, _)| name == "enabled");
        for nested in block.body.blocks.iter().filter(|nested| nested.kind != "providers" && !only_enables(nested)) {
            let bears_on = if RESERVED_IN_CALL.contains(&nested.kind.as_str()) {
                Bearing::Call(call.into())
            } else {
                // 0.11 can write a map as a block.
                Bearing::Argument { call: call.into(), variable: nested.kind.clone() }
            };
            self.add(nested.header(), format!("the `{}` block of module.{call}", nested.kind), bears_on);
        }
    }

    fn provider(&mut self, block: &Block) {
        let Ok(reference) = Provider::reference_of(block) else { return };
        for (name, span) in items(&block.body).filter(|(name, _)| RESERVED_IN_PROVIDER.contains(name)) {
            self.add(span, format!("`{name}` in the provider {reference}"), Bearing::Provider(reference.clone()));
        }
    }

    fn settings(&mut self, block: &Block, known: Words) {
        self.allow(block, known, || Bearing::Module);
        if let Some(ExprKind::Tuple(experiments)) = block.body.value("experiments").map(|list| &list.kind) {
            for experiment in experiments {
                let name = self.source[experiment.span].trim_matches('"');
                if !EXPERIMENTS.contains(&name) {
                    self.add(experiment.span, format!("the experiment `{name}`"), Bearing::Module);
                }
            }
        }
        for entry in block.body.blocks_of("required_providers").flat_map(|entries| &entries.body.attributes) {
            let ExprKind::Object(members) = &entry.value.kind else { continue };
            for member in members {
                let key = member.key.as_str().unwrap_or_default();
                if key != "//" && !REQUIREMENT.contains(&key) {
                    self.add(
                        member.key.span,
                        format!("`{key}` in the requirement for {}", entry.name),
                        Bearing::Module,
                    );
                }
            }
        }
    }
}
