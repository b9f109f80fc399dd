//! What JSON's keys mean. Its syntax cannot tell a block from an argument, nor a template from a reference.

/// The kinds of body that read their keys differently.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    File,
    /// Only arguments, all of them literal.
    Literals,
    /// Only arguments, all of them templates.
    Templates,
    /// Arguments and `dynamic`. Which keys are nested blocks only the provider knows.
    Settings,
    Provider,
    Dynamic,
    Module,
    Variable,
    Output,
    Terraform,
    Cloud,
    Encryption,
    RequiredProviders,
    Resource,
    Provisioner,
    Lifecycle,
    /// `moved`, `import` and `removed`.
    Refactoring,
    Check,
    /// A test file's `run`.
    Run,
}

/// How the strings in a value are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    Literal,
    Template,
    Expression,
    /// An entry of `required_providers`: literal, but for its `configuration_aliases`.
    Requirement,
}

pub enum Meaning {
    Argument(Reading),
    /// The number of labels, and the kind of body.
    Block(usize, Scope),
}

pub fn meaning(scope: Scope, key: &str) -> Meaning {
    use Meaning::{Argument, Block};
    use Scope::*;
    match (scope, key) {
        (File, "provider" | "mock_provider") => Block(1, Provider),
        (File, "module") => Block(1, Module),
        (File, "variable") => Block(1, Variable),
        (File, "output") => Block(1, Output),
        (File, "check") => Block(1, Check),
        (File, "terraform") => Block(0, Terraform),
        (File, "language") => Block(0, Literals),
        (File, "migration") => Block(2, Templates),
        (File, "run") => Block(1, Run),
        (Run, "module") => Block(0, Module),
        (File, "moved" | "import" | "removed") => Block(0, Refactoring),
        (File, "resource" | "data" | "ephemeral" | "action" | "list") | (Check, "data") => Block(2, Resource),
        (Terraform, "backend" | "state_store") => Block(1, Templates),
        (Terraform, "provider_meta") => Block(1, Literals),
        (Terraform, "cloud") => Block(0, Cloud),
        (Terraform, "encryption") => Block(0, Encryption),
        (Terraform, "required_providers") => Block(0, RequiredProviders),
        (Cloud, "workspaces") => Block(0, Literals),
        (Encryption, "key_provider" | "method") => Block(2, Templates),
        (Settings | Provider | Resource, "dynamic") => Block(1, Dynamic),
        (Dynamic, "content") => Block(0, Settings),
        (Resource | Refactoring | Module, "lifecycle") => Block(0, Lifecycle),
        (Resource | Refactoring, "provisioner") => Block(1, Provisioner),
        (File, "locals")
        | (Variable, "validation")
        | (Output | Lifecycle, "precondition")
        | (Lifecycle, "postcondition")
        | (Check | Run, "assert")
        | (File | Run, "variables")
        | (Module, "_")
        | (Resource | Refactoring | Provisioner, "connection")
        | (Encryption, "state" | "plan" | "remote_state_data_sources") => Block(0, Templates),

        (Variable | Output, "type")
        | (Module | Output | Resource, "depends_on")
        | (Resource | Refactoring, "provider")
        | (Module | Run, "providers")
        | (Run, "expect_failures")
        | (Refactoring, "from" | "to")
        | (Dynamic, "iterator")
        | (Provisioner, "when" | "on_failure")
        | (Lifecycle, "ignore_changes" | "replace_triggered_by") => Argument(Reading::Expression),
        (RequiredProviders, _) => Argument(Reading::Requirement),
        (File | Literals | Variable | Terraform | Cloud, _)
        | (Output, "description")
        | (Provider, "alias" | "version") => Argument(Reading::Literal),
        _ => Argument(Reading::Template),
    }
}
