//! The modules that an upgrade is about, and the provider versions that each will be used with.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use super::Request;
use crate::addr::{Constraint, Version};
use crate::catalogue::KnownProvider;
use crate::catalogue::rules::Rule;
use crate::model::{FolderId, Node, Project, RootId};

/// `--provider NAME=VERSION`.
#[derive(Clone, Copy, Debug)]
pub struct Raise {
    pub name: &'static str,
    pub lowest: Version,
    /// What an exact constraint becomes: the version that was given in full, or else that of the table.
    pub exact: Version,
    /// With the table of that major version alone.
    pub provider: KnownProvider,
}

impl FromStr for Raise {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, version) = text.split_once('=').ok_or("write it as NAME=VERSION, such as aws=6")?;
        let lowest: Version = version.parse().map_err(|error| format!("{error}"))?;
        let named = KnownProvider::all().filter_map(|provider| Some((provider.name()?, provider)));
        let known: BTreeMap<_, _> = named.filter(|(_, provider)| provider.can_be_required()).collect();
        let Some((&name, &provider)) = known.get_key_value(name.trim_start_matches("hashicorp/")) else {
            return Err(format!("the catalogue has the providers {}", Vec::from_iter(known.into_keys()).join(", ")));
        };
        let Some(release) = provider.releases().find(|release| release.version.major == lowest.major) else {
            let majors = Vec::from_iter(provider.releases().map(|release| release.version.major.to_string()));
            return Err(format!("the catalogue has these major versions of {name}: {}", majors.join(", ")));
        };
        let exact = if version.matches('.').count() == 2 { lowest } else { release.version.max(lowest) };
        Ok(Self { name, lowest, exact, provider: provider.at(release) })
    }
}

pub struct Scope<'a> {
    pub request: &'a Request,
    /// As it was read.
    pub before: &'a Project,
    /// The modules that are named, all that those call, and the folders that share a file with any of them.
    pub folders: BTreeSet<FolderId>,
    named: BTreeSet<FolderId>,
}

/// Why a rule cannot run in a module.
pub enum Unsuited<'p> {
    /// This root may use a version of the provider that does not take the result.
    Provider(Node<'p>),
    /// This root's engine is older than this release.
    Engine(Node<'p>, crate::addr::Target),
    /// For a rule about a meaning that changes: it has changed already.
    Late,
    /// The same, where the files do not say whether it has.
    MaybeLate(Node<'p>),
}

impl<'a> Scope<'a> {
    pub fn new(before: &'a Project, named: &[FolderId], request: &'a Request) -> Self {
        let roots: BTreeSet<RootId> = named.iter().flat_map(|&it| before.instances(it)).map(|it| it.root_id).collect();
        let nodes = roots.into_iter().flat_map(|root| before.top(root).all());
        let mut folders: BTreeSet<FolderId> = nodes.map(Node::folder_id).collect();
        let sharers: Vec<FolderId> = folders.iter().flat_map(|&folder| sharers(before, folder)).collect();
        folders.extend(sharers.into_iter().filter(|&folder| before.first_use(folder).is_some()));
        Self { request, before, folders, named: named.iter().copied().collect() }
    }

    /// Whether the root is one that the command is about, and not only a user of a module that it is about.
    pub fn has_root(&self, root: RootId) -> bool {
        let top = self.before.top(root);
        self.named.contains(&top.folder_id()) && top.root().is_selected
    }

    pub fn roots(&self) -> impl Iterator<Item = Node<'a>> {
        self.before.tops().filter(|top| self.has_root(top.root_id))
    }

    /// The roots that an edit to `folder` reaches.
    pub fn users(&self, folder: FolderId) -> Vec<Node<'a>> {
        self.roots_of(sharers(self.before, folder).into_iter().chain([folder]))
    }

    /// The roots that use any of `folders`.
    pub fn roots_of(&self, folders: impl Iterator<Item = FolderId>) -> Vec<Node<'a>> {
        let roots: BTreeSet<RootId> = folders.flat_map(|it| self.before.instances(it)).map(|it| it.root_id).collect();
        roots.into_iter().map(|root| self.before.top(root)).collect()
    }

    /// The oldest version of `provider` that the root may be run with, once its constraints are raised.
    pub fn lowest(&self, top: Node<'_>, provider: &str) -> Version {
        let in_use = top.versions_in_use(provider).lowest();
        let raise = self.request.providers.iter().find(|it| it.name == provider && self.has_root(top.root_id));
        raise.map_or(in_use, |raise| raise.lowest.max(in_use))
    }

    /// A shared module is edited only if the result suits every root that uses it.
    pub fn unsuited(&self, rule: &Rule, folder: FolderId) -> Option<Unsuited<'a>> {
        for top in self.users(folder) {
            if let Some(engine) = rule.needs_engine(top.target()) {
                return Some(Unsuited::Engine(top, engine));
            }
            if rule.since.is_some_and(|since| self.lowest(top, rule.provider) < since) {
                return Some(Unsuited::Provider(top));
            }
        }
        let major = rule.needed_by.filter(|_| rule.changes_meaning)?;
        let first = Version::new(major, 0, 0);
        let so_far: Vec<(Node<'a>, Constraint)> =
            self.users(folder).into_iter().map(|top| (top, top.versions_so_far(rule.provider))).collect();
        if so_far.iter().all(|(_, versions)| versions.lowest() >= first) {
            return Some(Unsuited::Late);
        }
        so_far.into_iter().find(|(_, versions)| versions.admits_from(first)).map(|(top, _)| Unsuited::MaybeLate(top))
    }
}

fn sharers(project: &Project, folder: FolderId) -> BTreeSet<FolderId> {
    project.folder(folder).module.files().flat_map(|file| project.sharers(&file.source)).copied().collect()
}
