//! What the evaluators and the rewriting ask of a provider's schema. A schema that is not known converts nothing.

use crate::addr::{Name, ResourceAddr};
use crate::catalogue::KnownType;
use crate::config::Type;
use crate::model::Node;
use crate::syntax::Block;

/// The schema of a resource, of a provider configuration, or of a block in one.
#[derive(Clone, Default)]
pub struct Schema {
    known: Option<KnownType>,
    /// The types of the nested blocks that lead here.
    path: Vec<Name>,
}

pub struct Attribute {
    /// [`Type::Any`] if it takes any value as it is.
    pub kind: Type,
    pub is_optional: bool,
    /// The provider gives it a value where the configuration does not.
    pub is_computed: bool,
    pub is_always_set: bool,
    /// Neither the schema nor an argument can mark it.
    pub is_never_sensitive: bool,
}

impl Schema {
    pub fn of_resource(node: Node<'_>, addr: &ResourceAddr) -> Self {
        Self { known: Some(node.known_type(addr)), path: Vec::new() }
    }

    pub fn of_provider(node: Node<'_>, name: &str) -> Self {
        Self { known: Some(node.known_provider(name).settings()), path: Vec::new() }
    }

    /// For a `precondition`, a `validation` or an `assert`, which is in no provider's block.
    pub fn of_condition() -> Self {
        Self::default().nested("precondition")
    }

    pub fn nested(&self, kind: &str) -> Self {
        Self { known: self.known, path: [&self.path[..], &[kind.into()]].concat() }
    }

    /// For `nested`, which is directly in `outer`. This is the schema of `outer`.
    pub fn of_block(&self, outer: &Block, nested: &Block) -> Self {
        if outer.kind == "dynamic" { self.clone() } else { self.nested(nested.yields()) }
    }

    fn path_to<'s>(&'s self, name: &'s str) -> Vec<&'s str> {
        self.path.iter().map(Name::as_str).chain([name]).collect()
    }

    /// What the argument `name` is converted to.
    pub fn type_of(&self, name: &str) -> Type {
        match &self.path_to(name)[..] {
            ["precondition", "condition"] | ["lifecycle", _, "condition"] | ["lifecycle", "enabled"] => Type::Bool,
            ["precondition", "error_message"] | ["lifecycle", _, "error_message"] => Type::String,
            ["connection", _] | ["provisioner", "connection", _] => Type::String,
            ["provisioner", "command" | "working_dir" | "source" | "destination" | "content"] => Type::String,
            path => self.known.and_then(|known| known.value_type(path)).map_or(Type::Any, |kind| Type::from(&kind)),
        }
    }

    /// `None` unless every version of the provider that may be in use has the same.
    pub fn attribute(&self, name: &str) -> Option<Attribute> {
        let (known, path) = (self.known?, self.path_to(name));
        let flags = known.agreed(&path, |field| (field.flags.required, field.flags.optional, field.flags.computed));
        let (is_required, is_optional, is_computed) = flags?;
        // Most providers declare their `id` as optional, and none lets it be set.
        let is_id = path == ["id"] && is_computed;
        let is_argument = (is_required || is_optional) && !is_id;
        Some(Attribute {
            kind: self.type_of(name),
            is_optional,
            is_computed,
            is_always_set: is_id,
            is_never_sensitive: !is_argument && self.is_sensitive(name) == Some(false),
        })
    }

    /// Whether the provider marks the attribute `name`, or a part of it.
    pub fn is_sensitive(&self, name: &str) -> Option<bool> {
        let known = self.known?;
        known
            .is_sensitive(&self.path_to(name))
            .filter(|&is_marked| is_marked || !known.provider().is_newer_than_tables())
    }

    /// Whether some version of the provider that may be in use marks an attribute of the resource.
    pub fn has_sensitive_attributes(&self) -> bool {
        self.known.is_some_and(|known| known.releases().next().is_some() && known.is_sensitive(&[]) != Some(false))
    }
}
