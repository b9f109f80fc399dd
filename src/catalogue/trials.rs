//! What a real provider planned for sample changes to one argument.

use serde::{Deserialize, Serialize};

/// What a change does to an existing object. A later one is worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Effect {
    #[serde(rename = "S")]
    NoChange,
    #[serde(rename = "U")]
    Update,
    /// It depends on something that is not known: the values, another argument, or what the cloud chose.
    #[serde(rename = "P")]
    PerhapsReplace,
    #[serde(rename = "R")]
    Replace,
}

impl Effect {
    pub fn keeps_object(self) -> bool {
        self <= Self::Update
    }

    /// The effect of a change that has one of these two.
    pub fn either(self, other: Self) -> Self {
        if self == other || (self.keeps_object() && other.keeps_object()) {
            self.max(other)
        } else {
            Self::PerhapsReplace
        }
    }
}

/// Each is `None` where the trial does not apply, was not made, or was refused.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Trials {
    /// From one value to another. For nested blocks, from one block to two and back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<Effect>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set: Option<Effect>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unset: Option<Effect>,
    /// From unset to `false`, `0`, `""` or an empty collection.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zero: Option<Effect>,
    /// To the same text in the other letter case.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub case: Option<Effect>,
    /// To the same JSON in another layout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub json: Option<Effect>,
    /// To a greater number, or more elements. It is kept only where the direction matters, as is `shrink`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grow: Option<Effect>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shrink: Option<Effect>,
    /// From the first value to the second, where that matters.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pairs: Vec<(String, String, Effect)>,
    /// What the provider fills in, as text. It is kept only for arguments that can replace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
    /// The default is the setting of this name in the provider's configuration.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inherits: Option<String>,
}

impl Trials {
    /// Every trial was made, and none replaced the object.
    pub fn in_place() -> Self {
        Self { change: Some(Effect::Update), set: Some(Effect::Update), unset: Some(Effect::Update), ..Self::default() }
    }

    pub fn can_replace(&self) -> bool {
        [self.change, self.set, self.unset].into_iter().flatten().any(|effect| !effect.keeps_object())
    }
}
