//! What is lost with an object: by the catalogue, by `tfmigrate.toml`, and by how the base protects it.

use super::diff::Diff;
use super::state::Deployed;
use crate::catalogue::{self, Stake};
use crate::eval::expansion::Object;
use crate::model::Project;

/// A later one is worse.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Worth {
    /// `harmless` lists its type.
    Harmless,
    Other,
    /// With what it is, as in "a machine".
    Service(&'static str),
    Data(&'static str),
    /// With the argument that protects it.
    Protected(&'static str),
}

impl Worth {
    pub fn of_type(project: &Project, kind: &str) -> Self {
        let settings = &project.settings.check;
        match Stake::of(kind) {
            _ if settings.holds_data.has(kind) => Self::Data("listed under holds_data in tfmigrate.toml"),
            _ if settings.harmless.has(kind) => Self::Harmless,
            (Stake::Data, noun) => Self::Data(noun),
            (Stake::Service, noun) => Self::Service(noun),
            (Stake::Other, _) => Self::Other,
        }
    }

    pub fn is_precious(self) -> bool {
        matches!(self, Self::Data(_) | Self::Protected(_))
    }

    /// A sentence, or nothing.
    pub fn explained(self) -> String {
        match self {
            Self::Harmless => "tfmigrate.toml lists its type as harmless.".into(),
            Self::Other => String::new(),
            Self::Service(noun) => format!("It is {noun}."),
            Self::Data(noun) => format!("It is {noun}. What it holds does not come back."),
            Self::Protected(argument) => format!("The base protects it with {argument}."),
        }
    }
}

impl<'p> Diff<'_, 'p> {
    pub fn worth(&self, deployed: &Deployed<'p>) -> Worth {
        if let Some(object) = deployed.object.as_ref().filter(|object| object.call.is_none()) {
            return self.worth_of(object);
        }
        let resources = [&deployed.old].into_iter().chain(&deployed.inside).filter_map(|it| it.resource.as_ref());
        resources.map(|addr| self.worth_of_type(&addr.kind)).max().unwrap_or(Worth::Other)
    }

    /// Of a resource of the base.
    pub fn worth_of(&self, object: &Object<'p>) -> Worth {
        self.protection(object).map_or_else(|| self.worth_of_type(object.kind().unwrap_or_default()), Worth::Protected)
    }

    fn worth_of_type(&self, kind: &str) -> Worth {
        Worth::of_type(self.new.top.project, kind)
    }

    fn protection(&self, object: &Object<'p>) -> Option<&'static str> {
        let is_on = |written| self.old.value_in(object, written).flag() != Ok(false);
        if object.lifecycle("prevent_destroy").is_some_and(is_on) {
            return Some("prevent_destroy");
        }
        let is_written = |name: &str| object.block.parts().iter().any(|part| part.text().contains(name));
        let mut switches = catalogue::PROTECTING.iter().copied().filter(|name| is_written(name));
        switches.find(|name| self.old.arguments(object).get(*name).is_some_and(|value| value.flag() == Ok(true)))
    }
}
