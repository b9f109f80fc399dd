//! Where a state is: the type of its backend, and the settings that tell it from other states.

use std::fmt;
use std::path::Path;

use path_clean::PathClean;

use crate::addr::Name;
use crate::config::Backend;
use crate::model::relative;
use crate::syntax::Expr;

/// What one setting says of where the state is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Role {
    /// Which store, such as a bucket. A backend block without it is partial.
    Store,
    /// The same, for a setting that has this default.
    StoreOr(&'static str),
    /// Which state in the store. A backend block without it is partial.
    State,
    StateOr(&'static str),
    /// Where the workspaces other than the default one are.
    WorkspacesOr(&'static str),
}

/// A setting in a nested block has a dot in its name.
fn locating_settings(backend: &str) -> Option<&'static [(&'static str, Role)]> {
    use Role::{State, StateOr, Store, StoreOr, WorkspacesOr};
    Some(match backend {
        "local" => &[("path", StateOr("terraform.tfstate")), ("workspace_dir", WorkspacesOr("terraform.tfstate.d"))],
        "s3" => &[("bucket", Store), ("key", State), ("workspace_key_prefix", WorkspacesOr("env:"))],
        "gcs" => &[("bucket", Store), ("prefix", State)],
        "cos" | "oss" => &[("bucket", Store), ("prefix", State), ("key", StateOr("terraform.tfstate"))],
        "oci" => &[("namespace", Store), ("bucket", Store), ("key", State)],
        "azurerm" | "azure" => &[("storage_account_name", Store), ("container_name", Store), ("key", State)],
        "consul" | "etcd" | "manta" => &[("path", State)],
        "etcdv3" => &[("prefix", State)],
        "artifactory" => &[("repo", Store), ("subpath", State)],
        "swift" => &[("container", State)],
        "http" => &[("address", State)],
        "pg" => &[("conn_str", Store), ("schema_name", StateOr("terraform_remote_state"))],
        "kubernetes" => &[("namespace", StoreOr("default")), ("secret_suffix", State)],
        "remote" => &[
            ("hostname", StoreOr("app.terraform.io")),
            ("organization", Store),
            ("workspaces.name", StateOr("")),
            ("workspaces.prefix", StateOr("")),
        ],
        "atlas" => &[("name", State)],
        _ => return None,
    })
}

pub const UNKNOWN_PART: &str = "…";

/// One setting, as far as the files show it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Setting {
    Unset,
    Known(Name),
    /// With [`UNKNOWN_PART`] for each part that is not known.
    InPart(Name),
    Unknown,
}

impl Setting {
    /// `text` works out an expression, if it can.
    pub fn of(written: Option<&Expr>, text: impl Fn(&Expr) -> Option<Name>) -> Self {
        match written {
            Some(expr) => text(expr).map_or(Self::Unknown, Self::Known),
            None => Self::Unset,
        }
    }
}

/// Whether two locations are one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    No,
    /// The files do not rule it out.
    Possible,
    /// Both have the same key, in a store that is not known.
    SameKey,
    Sure,
}

impl Match {
    /// What holds for all of several readers at once.
    pub fn of_all(matches: impl IntoIterator<Item = Self>) -> Self {
        let both = |one: Self, other: Self| if one == other { one } else { one.min(other).max(Self::Possible) };
        matches.into_iter().reduce(both).unwrap_or(Self::No)
    }
}

/// Two spellings of one place are equal: `cloud` and `remote`, a default and its value, `a/../b` and `b`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct StateLocation {
    /// `None` if not even that is known.
    backend: Option<Name>,
    /// `None` is a value that is not known.
    settings: Vec<(&'static str, Role, Option<Name>)>,
    /// Those of which some text is known.
    known_in_part: Vec<(&'static str, Name)>,
}

impl StateLocation {
    /// `dir` is where the engine runs, if that is known. A local backend's relative paths start there.
    pub fn new(backend: &str, dir: Option<&Path>, setting: impl Fn(&str) -> Setting) -> Self {
        let backend = if backend == "cloud" { "remote" } else { backend };
        let mut settings = Vec::new();
        let mut known_in_part = Vec::new();
        for &(name, role) in locating_settings(backend).unwrap_or_default() {
            let value = match (setting(name), role) {
                (Setting::Known(value), _) => Some(value),
                (Setting::InPart(text), _) => {
                    known_in_part.push((name, text));
                    None
                }
                (Setting::Unset, Role::StoreOr(default) | Role::StateOr(default) | Role::WorkspacesOr(default)) => {
                    Some(default.into())
                }
                _ => None,
            };
            let value = match backend {
                "local" => value.and_then(|path| absolute(&path, dir)),
                "gcs" => value.map(|prefix| prefix.trim_matches('/').into()),
                _ => value,
            };
            settings.push((name, role, value));
        }
        Self { backend: Some(backend.into()), settings, known_in_part }
    }

    /// Of a root in `dir`. `given` has what `-backend-config` sets.
    pub fn of_root(backend: Option<Backend<'_>>, dir: Option<&Path>, given: &[(Name, Name)]) -> Self {
        Self::evaluated(backend, dir, given, |expr| Setting::of(Some(expr), |it| it.as_str().map(Name::from)))
    }

    /// The same, where `evaluate` works out a setting. OpenTofu lets one read variables and locals.
    pub fn evaluated(
        backend: Option<Backend<'_>>,
        dir: Option<&Path>,
        given: &[(Name, Name)],
        evaluate: impl Fn(&Expr) -> Setting,
    ) -> Self {
        Self::new(backend.map_or("local", Backend::kind), dir, |name| {
            if let Some((_, value)) = given.iter().rfind(|(own, _)| own == name) {
                return Setting::Known(value.clone());
            }
            backend.and_then(|backend| backend.value(name)).map_or(Setting::Unset, &evaluate)
        })
    }

    /// A setting that has other text around as many unknown parts. It names another place if those are as they were.
    pub fn edited_setting(&self, other: &Self) -> Option<&'static str> {
        let unknown_parts = |text: &str| text.matches(UNKNOWN_PART).count();
        let is_edited = |(name, own): &&(&str, Name)| {
            let mut others = other.known_in_part.iter().filter(|(other, _)| other == name);
            others.any(|(_, text)| {
                without_user(name, text) != without_user(name, own) && unknown_parts(text) == unknown_parts(own)
            })
        };
        self.known_in_part.iter().find(is_edited).map(|(name, _)| *name)
    }

    pub fn backend(&self) -> Option<&str> {
        self.backend.as_deref()
    }

    pub fn is_local(&self) -> bool {
        self.backend() == Some("local")
    }

    /// A setting that is known, and not empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        let (.., value) = self.settings.iter().find(|(own, ..)| *own == name)?;
        value.as_deref().filter(|value| !value.is_empty())
    }

    /// The setting that tells this state from the others in its store, such as S3's `key`, with its value.
    pub fn key(&self) -> Option<(&'static str, &str)> {
        let mut keys = self.settings.iter().filter(|(_, role, _)| matches!(role, Role::State | Role::StateOr(_)));
        keys.find_map(|(name, ..)| Some((*name, self.get(name)?)))
    }

    /// The value of [`Self::key`], as it is compared, if every setting that names the state in its store is known.
    pub(super) fn whole_key(&self) -> Option<String> {
        let mut naming = self.settings.iter().filter(|(_, role, _)| matches!(role, Role::State | Role::StateOr(_)));
        let (name, key) = self.key().filter(|_| naming.all(|(.., value)| value.is_some()))?;
        Some(without_user(name, key).concat())
    }

    /// The key that a root in `new` would have, where this is the state of the one in `old` and is named after that.
    pub fn key_for(&self, old: &Path, new: &Path) -> Option<(&'static str, String)> {
        // An `http` backend has more addresses, for its locks.
        let (setting, key) = self.key().filter(|(setting, _)| *setting != "address")?;
        let mut result = key.to_owned();
        let mut above = old.ancestors().skip(2).filter(|above| new.starts_with(above));
        let path_in_key = above.find(|above| with_word_replaced(key, &relative(old, above), "") != key);
        if let Some(above) = path_in_key {
            result = with_word_replaced(key, &relative(old, above), &relative(new, above));
        } else {
            for (old, new) in old.iter().rev().zip(new.iter().rev()).filter(|(old, new)| old != new) {
                result = with_word_replaced(&result, old.to_str()?, new.to_str()?);
                if result != key {
                    break;
                }
            }
        }
        (result != key).then_some((setting, result))
    }

    /// The one workspace of a `cloud` or `remote` backend that has only that.
    pub fn only_workspace(&self) -> Option<&str> {
        self.get("workspaces.name")
    }

    /// Whether the settings say in full which state is meant.
    pub fn is_complete(&self) -> bool {
        self.key().is_some() && self.settings.iter().all(|(.., value)| value.is_some())
    }

    /// Whether the root can have other states than the one that it is set up for. An unknown backend can.
    pub fn is_partial(backend: Backend<'_>) -> bool {
        let location = Self::of_root(Some(backend), Some(Path::new("/")), &[]);
        let body = &backend.block.body;
        let has_workspaces = body.blocks_of("workspaces").next().is_some() || body.value("workspaces").is_some();
        let is_lacking = |(_, role, value): &(&str, Role, Option<Name>)| {
            matches!(role, Role::Store | Role::State) && value.is_none()
        };
        match location.backend().unwrap_or_default() {
            "local" => backend.value("path").is_none(),
            "remote" if !has_workspaces => true,
            _ => location.settings.is_empty() || location.settings.iter().any(is_lacking),
        }
    }

    /// Whether the default workspace's state is at the same place in both.
    pub fn matches(&self, other: &Self) -> Match {
        let (Some(own), Some(others)) = (&self.backend, &other.backend) else { return Match::Possible };
        if own != others {
            return Match::No;
        }
        // A `cloud` block with tags has any number of workspaces, and does not name them.
        let has_keys = self.key().is_some() && other.key().is_some();
        let mut result = if has_keys { Match::Sure } else { Match::Possible };
        for ((name, role, own), (.., others)) in self.settings.iter().zip(&other.settings) {
            let of_setting = match (role, own.as_ref().zip(others.as_ref())) {
                (Role::WorkspacesOr(_), _) => Match::Sure,
                (Role::Store | Role::StoreOr(_), None) => Match::SameKey,
                (Role::State | Role::StateOr(_), _) if !has_keys => Match::Possible,
                (_, None) => Match::Possible,
                (_, Some((own, others))) if without_user(name, own) == without_user(name, others) => Match::Sure,
                (_, Some(_)) => Match::No,
            };
            result = result.min(of_setting);
        }
        result
    }

    /// Whether the other workspaces are surely at the same place too, given that the default one is.
    pub fn has_workspaces_of(&self, other: &Self) -> bool {
        let pairs = self.settings.iter().zip(&other.settings);
        pairs.filter(|((_, role, _), _)| matches!(role, Role::WorkspacesOr(_))).all(|(a, b)| a.2.is_some() && a == b)
    }

    /// Whether the other workspaces are surely at another place.
    pub fn has_other_workspaces_than(&self, other: &Self) -> bool {
        let pairs = self.settings.iter().zip(&other.settings);
        let mut places = pairs.filter(|((_, role, _), _)| matches!(role, Role::WorkspacesOr(_)));
        places.any(|(own, others)| own.2.is_some() && others.2.is_some() && own != others)
    }

    /// Whether `read` is one of the states here. It may spell out the place of a workspace: `env:/prod/app.tfstate`.
    pub fn holds(&self, read: &Self) -> Match {
        let mut plain = read.clone();
        if self.backend == read.backend && self.is_workspace_key(read.key().map_or("", |(_, key)| key)) {
            for (own, (_, role, value)) in self.settings.iter().zip(&mut plain.settings) {
                if matches!(role, Role::State | Role::StateOr(_)) {
                    value.clone_from(&own.2);
                }
            }
        }
        self.matches(&plain)
    }

    /// Whether `read` is the key under which this backend keeps one of its workspaces.
    fn is_workspace_key(&self, read: &str) -> bool {
        let Some((name, key)) = self.key() else { return false };
        match (self.backend().unwrap_or_default(), name) {
            ("local", _) => self.get("workspace_dir").is_some_and(|dir| Path::new(read).starts_with(dir)),
            ("s3", _) => {
                let Some(above) = read.strip_suffix(key).and_then(|above| above.strip_suffix('/')) else {
                    return false;
                };
                let prefix = above.rsplit_once('/').map(|(prefix, _workspace)| prefix);
                prefix == self.get("workspace_key_prefix")
            }
            ("azurerm" | "azure", _) => read.strip_prefix(key).is_some_and(|rest| rest.starts_with("env:")),
            ("consul", _) => read.strip_prefix(key).is_some_and(|rest| rest.starts_with("-env:")),
            ("remote", "workspaces.prefix") => read.starts_with(key),
            _ => false,
        }
    }
}

/// Who signs in says nothing of where a state is.
fn without_user<'v>(setting: &str, value: &'v str) -> Vec<&'v str> {
    if !matches!(setting, "conn_str" | "address") {
        return vec![value];
    }
    let place = value.rsplit('@').next().filter(|_| value.contains("://")).unwrap_or(value);
    place.split([' ', '&', '?']).filter(|part| !part.starts_with("password=")).collect()
}

fn with_word_replaced(text: &str, old: &str, new: &str) -> String {
    let mut result = String::new();
    let mut end = 0;
    for (start, _) in text.match_indices(old) {
        let (before, after) = (&text[..start], &text[start + old.len()..]);
        if !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric) {
            result += &format!("{}{new}", &text[end..start]);
            end = start + old.len();
        }
    }
    result + &text[end..]
}

fn absolute(path: &str, dir: Option<&Path>) -> Option<Name> {
    let path = if Path::new(path).is_absolute() { Path::new(path).clean() } else { dir?.join(path).clean() };
    Some(path.to_string_lossy().into())
}

/// For people, as in `s3:states/prod.tfstate`. It shows no secret, and leaves out defaults and what is not known.
impl fmt::Display for StateLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = Vec::new();
        for (name, role, _) in &self.settings {
            match (*name, role, self.get(name)) {
                ("conn_str", ..) | (_, Role::WorkspacesOr(_), _) | (.., None) => {}
                (_, Role::StoreOr(default) | Role::StateOr(default), Some(value)) if value == *default => {}
                // An address can hold a password before its host, and a token after its path.
                ("address", _, Some(address)) => {
                    parts.extend(address.split('?').next().and_then(|it| it.rsplit('@').next()))
                }
                (.., Some(value)) => parts.push(value),
            }
        }
        let backend = self.backend().unwrap_or("an unknown backend");
        if parts.is_empty() { f.write_str(backend) } else { write!(f, "{backend}:{}", parts.join("/")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(backend: &str, settings: &[(&str, &str)]) -> StateLocation {
        StateLocation::new(backend, Some(Path::new("/live/app")), |name| {
            match settings.iter().find(|it| it.0 == name) {
                Some((_, "?")) => Setting::Unknown,
                Some((_, value)) => Setting::Known((*value).into()),
                None => Setting::Unset,
            }
        })
    }

    #[test]
    fn two_spellings_of_one_place_are_equal() {
        let hcp = [("organization", "acme"), ("workspaces.name", "net")];
        assert_eq!(at("cloud", &hcp), at("remote", &[hcp[0], hcp[1], ("hostname", "app.terraform.io")]));
        assert_eq!(at("local", &[]), at("local", &[("path", "../app/./terraform.tfstate")]));
        assert_eq!(at("gcs", &[("bucket", "b"), ("prefix", "a/")]), at("gcs", &[("bucket", "b"), ("prefix", "a")]));
    }

    #[test]
    fn a_password_is_no_part_of_a_place() {
        let matches = |one, other| at("pg", &[("conn_str", one)]).matches(&at("pg", &[("conn_str", other)]));
        assert_eq!(matches("postgres://u:a@h/db", "postgres://u:b@h/db"), Match::Sure);
        assert_eq!(matches("host=h password=a", "host=h password=b"), Match::Sure);
        assert_eq!(matches("postgres://u:a@h/db", "postgres://u:a@h/other"), Match::No);
    }

    #[test]
    fn a_reader_finds_a_workspace_by_its_whole_key() {
        let root = at("s3", &[("bucket", "b"), ("key", "app.tfstate")]);
        let read = |bucket, key| root.holds(&at("s3", &[("bucket", bucket), ("key", key)]));
        assert_eq!(read("b", "env:/prod/app.tfstate"), Match::Sure);
        assert_eq!(read("b", "prod/app.tfstate"), Match::No);
        assert_eq!(read("c", "app.tfstate"), Match::No);
        assert_eq!(read("?", "app.tfstate"), Match::SameKey);
        assert_eq!(read("b", "?"), Match::Possible);
    }

    #[test]
    fn a_cloud_block_with_tags_may_hold_any_workspace_of_its_organization() {
        let tagged = at("cloud", &[("organization", "acme")]);
        let read =
            |organization| tagged.holds(&at("remote", &[("organization", organization), ("workspaces.name", "x")]));
        assert_eq!((read("acme"), read("other")), (Match::Possible, Match::No));
    }

    #[test]
    fn a_new_root_gets_a_key_with_its_own_name() {
        let key_for = |key, old, new| {
            let location = at("s3", &[("bucket", "b"), ("key", key)]);
            location.key_for(Path::new(old), Path::new(new)).map(|(_, key)| key)
        };
        assert_eq!(key_for("live/app/x.tfstate", "/r/live/app", "/r/live/db/eu").unwrap(), "live/db/eu/x.tfstate");
        assert_eq!(key_for("app-prod", "/r/app/prod", "/r/db/prod").unwrap(), "db-prod");
        assert_eq!(key_for("app.tfstate", "/r/app", "/r/db").unwrap(), "db.tfstate");
        assert_eq!(key_for("apples.tfstate", "/r/app", "/r/db"), None);
    }

    #[test]
    fn a_location_is_shown_with_no_secret() {
        assert_eq!(at("s3", &[("bucket", "b"), ("key", "a/x.tfstate")]).to_string(), "s3:b/a/x.tfstate");
        assert_eq!(at("pg", &[("conn_str", "postgres://u:secret@h/db")]).to_string(), "pg");
        assert_eq!(at("http", &[("address", "https://u:secret@host/prod?token=secret")]).to_string(), "http:host/prod");
    }
}
