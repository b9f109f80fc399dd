//! The rules of `upgrade`: what providers have renamed, replaced or reshaped. Each provider has a file of them.
//!
//! `docs/provider-upgrades.md` describes the format.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::addr::{Mode, Target, Version};

const FILES: &[(&str, &str)] = &[
    ("aws", include_str!("aws.toml")),
    ("azurerm", include_str!("azurerm.toml")),
    ("helm", include_str!("helm.toml")),
    ("kubernetes", include_str!("kubernetes.toml")),
    ("null", include_str!("null.toml")),
    ("template", include_str!("template.toml")),
];

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let mut rules = Vec::new();
    for &(provider, text) in FILES {
        let file: RuleFile = toml::from_str(text).expect("the built-in rules are tested");
        rules.extend(file.rule.into_iter().map(|rule| Rule { provider, ..rule }));
    }
    rules
});

/// In a rule's expressions, this name stands for the value as it was.
pub const OLD_VALUE: &str = "value";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleFile {
    rule: Vec<Rule>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub id: String,
    #[serde(skip)]
    pub provider: &'static str,
    /// Its first sentence is its summary.
    pub about: String,
    /// The first version of the provider that takes the result.
    #[serde(default, deserialize_with = "version")]
    pub since: Option<Version>,
    /// The first major version that refuses the old form, or gives it another meaning.
    pub needed_by: Option<u32>,
    /// From `needed_by` on the old form is valid and means something else, so there it is left alone.
    #[serde(default)]
    pub changes_meaning: bool,
    /// The oldest engines that take the result.
    #[serde(default, deserialize_with = "engines")]
    pub engines: Vec<Target>,
    /// It runs only when it is named.
    #[serde(default)]
    pub optional: bool,
    pub tested: Tested,
    /// What the next plan will show, though the edit is right.
    pub warning: Option<String>,
    #[serde(default)]
    pub resources: BTreeMap<String, Change>,
    #[serde(default)]
    pub data: BTreeMap<String, Change>,
    /// For the `provider` block.
    pub settings: Option<Change>,
    pub region: Option<RegionArgument>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tested {
    /// The example is deployed with the old provider, and the new one plans no change.
    Deployed,
    /// The engine's `validate` passes, before on the old provider and after on the new.
    Validated,
}

/// What becomes of the blocks of one type.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Change {
    /// The new type.
    pub becomes: Option<String>,
    /// The provider takes a `moved` block for that. Otherwise the type is changed in the state.
    pub moved: bool,
    pub arguments: Vec<Argument>,
    /// Where reads change otherwise than by an argument's new name.
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<BlocksAsValue>,
    pub template: Option<Template>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Argument {
    /// With the nested blocks around it, as in `assume_role.duration_seconds`.
    pub from: String,
    /// Its new last name. With none it is dropped.
    pub to: Option<String>,
    /// An expression for its new value.
    pub value: Option<String>,
    /// The provider made a string of each member, and the new argument does not.
    #[serde(default)]
    pub strings: bool,
    /// `to` is a nested block, whose arguments `value` gives as an object.
    #[serde(default)]
    pub block: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attribute {
    pub from: String,
    /// With none, a read of it keeps the rule from that block.
    pub to: Option<String>,
    /// The function that gives a read of the whole its old type.
    pub convert: Option<String>,
    /// It was a list of one object, and is that object now.
    #[serde(default)]
    pub single: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BlocksAsValue {
    /// With the nested blocks around it.
    pub from: String,
    /// The argument, if that has another name.
    pub to: Option<String>,
    /// It takes one object, and not a list of them.
    #[serde(default)]
    pub single: bool,
}

/// A data source that does what `templatefile` does, by the names of its arguments and of its result.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Template {
    pub text: String,
    pub variables: String,
    pub result: String,
}

/// A setting of the provider that each resource can take as an argument.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RegionArgument {
    pub name: String,
    /// Types that lack the argument, and are the same from every region. A last `*` stands for any ending.
    pub global: Vec<String>,
    /// Those among the global types that have an argument or an attribute which takes the provider's region.
    pub bound: Vec<String>,
    /// The same, where that is in a nested block of this kind.
    pub bound_by_block: BTreeMap<String, String>,
    /// For a type, the other arguments that choose a region. A block that has one cannot take this argument too.
    pub chosen_by: BTreeMap<String, Vec<String>>,
    /// Types where the argument of this name means something else.
    pub other_meaning: Vec<String>,
    /// How the regions start that are apart from the usual ones. The argument cannot lead from one set to another.
    pub partitions: Vec<String>,
}

fn version<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Version>, D::Error> {
    String::deserialize(deserializer)?.parse().map(Some).map_err(serde::de::Error::custom)
}

fn engines<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<Target>, D::Error> {
    let names = Vec::<String>::deserialize(deserializer)?;
    names.iter().map(|name| name.parse().map_err(serde::de::Error::custom)).collect()
}

impl Rule {
    /// In the order in which they run.
    pub fn all() -> &'static [Self] {
        &RULES
    }

    pub fn find(id: &str) -> Option<&'static Self> {
        Self::all().iter().find(|rule| rule.id == id)
    }

    pub fn change_of(&self, mode: Mode, kind: &str) -> Option<&Change> {
        match mode {
            Mode::Managed => self.resources.get(kind),
            Mode::Data => self.data.get(kind),
            Mode::Ephemeral | Mode::Action => None,
        }
    }

    pub fn summary(&self) -> String {
        let text = self.about.trim().replace('\n', " ");
        text.split(". ").next().unwrap_or_default().trim_end_matches('.').to_owned()
    }

    /// The oldest release of `target`'s engine that takes the result, if `target` is older.
    pub fn needs_engine(&self, target: Target) -> Option<Target> {
        let of_flavor = self.engines.iter().find(|oldest| oldest.flavor() == target.flavor());
        let oldest = of_flavor.copied().unwrap_or(Target::terraform(0, 12));
        (target < oldest).then_some(oldest)
    }
}

impl Change {
    /// Each attribute whose reads change: its path, and its new last name if it has one.
    pub fn renamed_attributes(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        let own = self.attributes.iter().map(|it| (it.from.as_str(), it.to.as_deref()));
        let is_renamed = |it: &&Argument| it.to.is_some() && it.value.is_none() && !it.strings;
        own.chain(self.arguments.iter().filter(is_renamed).map(|it| (it.from.as_str(), it.to.as_deref())))
    }
}

impl RegionArgument {
    pub fn is_global(&self, kind: &str) -> bool {
        self.global.iter().any(|it| it.strip_suffix('*').map_or(it == kind, |start| kind.starts_with(start)))
    }

    pub fn partition_of(&self, region: &str) -> Option<&str> {
        self.partitions.iter().map(String::as_str).find(|start| region.starts_with(start))
    }
}
