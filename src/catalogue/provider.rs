//! The built-in tables, and which of them speak for a provider.

use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use super::known_type::{KnownType, TypeInRelease};
use super::table::{PROVIDER, Table};
use crate::addr::{Constraint, Mode, Name, ProviderSource, Version};

const TABLES: &[(&str, &[u8])] = include!("tables/index.rs");

/// The provider that is part of the engine.
const BUILT_IN: &str = "terraform";

static PROVIDERS: LazyLock<Vec<Tables>> = LazyLock::new(|| {
    let all = TABLES.iter().copied().chain([(BUILT_IN, &[][..])]);
    all.map(|(name, bytes)| Tables { name, bytes, opened: OnceLock::new(), types: Mutex::default() }).collect()
});

/// A version of a provider that has a table. It speaks for its whole major version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Release {
    pub version: Version,
    /// Otherwise only its schemas are known.
    pub is_probed: bool,
}

/// One provider's table, with what has been read from it so far.
struct Tables {
    name: &'static str,
    bytes: &'static [u8],
    opened: OnceLock<Option<(Table<'static>, Vec<Release>)>>,
    types: Mutex<FxHashMap<Name, &'static [TypeInRelease]>>,
}

impl Tables {
    fn open(&self) -> Option<&(Table<'static>, Vec<Release>)> {
        let read = || {
            let table = match self.name {
                BUILT_IN => Table::written("1.15.5", include_str!("overlay/builtin.txt")),
                _ => Table::read(self.bytes)?,
            };
            let release = |&(text, is_probed): &(&str, bool)| Some(Release { version: text.parse().ok()?, is_probed });
            let releases = table.releases.iter().map(release).collect::<Option<_>>()?;
            Some((table, releases))
        };
        self.opened.get_or_init(read).as_ref()
    }

    fn releases(&self) -> &[Release] {
        self.open().map_or(&[], |(_, releases)| releases)
    }

    /// Every entry of this name. They are kept for the rest of the run.
    fn entries(&'static self, name: &str) -> &'static [TypeInRelease] {
        let lock = || self.types.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(entries) = lock().get(name) {
            return entries;
        }
        let Some((table, releases)) = self.open() else { return &[] };
        let mut entries = Vec::new();
        for entry in table.entries_of(name) {
            let release = releases.iter().find(|release| release.version.major == entry.major);
            entries.extend(release.map(|release| TypeInRelease::new(*release, entry)));
        }
        lock().entry(name.into()).or_insert_with(|| entries.leak())
    }
}

/// A set of major versions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Majors(u128);

impl Majors {
    fn of(releases: impl IntoIterator<Item = Release>) -> Self {
        Self(releases.into_iter().map(|release| 1 << release.version.major).sum())
    }
}

/// The tables that speak for one provider in one root. There may be none.
#[derive(Clone, Copy, Default)]
pub struct KnownProvider {
    tables: Option<&'static Tables>,
    majors: Majors,
    is_newer: bool,
}

impl std::fmt::Debug for KnownProvider {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} {:?}", self.name(), self.majors)
    }
}

impl KnownProvider {
    /// The tables of the major versions that `constraint` admits. A locked version is a constraint too.
    pub fn find(source: &ProviderSource, constraint: &Constraint) -> Self {
        let Some(tables) = Self::table_name(source).and_then(|name| PROVIDERS.iter().find(|it| it.name == name)) else {
            return Self::default();
        };
        let is_admitted = |release: &Release| constraint.admits_major_from(Version::new(release.version.major, 0, 0));
        let majors = Majors::of(tables.releases().iter().copied().filter(is_admitted));
        let newest = tables.releases().last().map(|release| release.version);
        let is_newer = newest.is_some_and(|newest| {
            !constraint.admits(Version::new(0, 0, 0))
                && !constraint.admits(newest)
                && constraint.bounds().all(|bound| bound >= newest)
        });
        Self { tables: Some(tables), majors, is_newer }
    }

    /// Every provider that has a table, in all its versions.
    pub fn all() -> impl Iterator<Item = Self> {
        PROVIDERS.iter().map(|tables| Self::find(&ProviderSource::implied(tables.name), &Constraint::default()))
    }

    pub fn name(self) -> Option<&'static str> {
        self.tables.map(|tables| tables.name)
    }

    /// The oldest is first.
    pub fn releases(self) -> impl DoubleEndedIterator<Item = Release> {
        let all = self.tables.map_or(&[][..], Tables::releases);
        all.iter().copied().filter(move |release| self.admits(*release))
    }

    pub(super) fn admits(self, release: Release) -> bool {
        self.majors.0 & Majors::of([release]).0 != 0
    }

    /// The same provider, with only this release's table.
    pub fn at(self, release: Release) -> Self {
        Self { majors: Majors::of([release]), ..self }
    }

    /// The same provider, with all its tables.
    pub fn in_any_version(self) -> Self {
        Self { majors: Majors::of(self.tables.map_or(&[][..], Tables::releases).iter().copied()), ..self }
    }

    /// False for the provider that is part of the engine.
    pub fn can_be_required(self) -> bool {
        self.name() != Some(BUILT_IN)
    }

    /// Whether the version in use is newer than every table, so that it may have changed since.
    pub fn is_newer_than_tables(self) -> bool {
        self.is_newer
    }

    pub fn known_type(self, mode: Mode, name: &str) -> KnownType {
        let keyword = match mode {
            Mode::Managed => "resource",
            Mode::Data => "data",
            Mode::Ephemeral => "ephemeral",
            Mode::Action => "action",
        };
        self.entry(keyword, name)
    }

    /// The arguments of its `provider` block.
    pub fn settings(self) -> KnownType {
        self.entry(PROVIDER, PROVIDER)
    }

    fn entry(self, keyword: &'static str, name: &str) -> KnownType {
        KnownType::new(self.tables.map_or(&[], |tables| tables.entries(name)), keyword, self)
    }

    /// The names of its resource types and data sources, sorted. This reads the whole table.
    pub fn type_names(self) -> Vec<&'static str> {
        let entries = self.tables.and_then(Tables::open).into_iter().flat_map(|(table, _)| table.entries());
        let is_chosen = |major| self.releases().any(|release| release.version.major == major);
        let mut names: Vec<_> =
            entries.filter(|it| it.keyword != PROVIDER && is_chosen(it.major)).map(|it| it.name).collect();
        names.dedup();
        names
    }

    /// A fork or a private copy can differ in anything, so only the registries' own addresses have a table.
    pub fn table_name(source: &ProviderSource) -> Option<&str> {
        if *source == ProviderSource::implied(BUILT_IN) {
            return Some(BUILT_IN);
        }
        let is_official =
            source.short().host.is_none() && matches!(source.namespace.as_str(), "hashicorp" | "opentofu");
        match source.kind.as_str() {
            _ if !is_official => None,
            // It is generated from the same source, with more types and arguments.
            "google-beta" => Some("google"),
            name => Some(name),
        }
    }
}
