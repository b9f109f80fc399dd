//! Which roots a state can belong to. With thousands of roots and readers, asking each root about each would take long.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::location::{Match, StateLocation};
use crate::model::{Node, Project, RootId};

#[derive(Default)]
pub struct StateOwners {
    /// For each root.
    roots: Vec<OwnStates>,
    /// By a text that starts or ends the key of each of a root's states.
    by_key: FxHashMap<String, Vec<RootId>>,
}

struct OwnStates {
    locations: Vec<StateLocation>,
    /// A wrapper can give any backend to a root that has no backend block, and no state here.
    may_have_any_backend: bool,
}

impl OwnStates {
    fn of(top: Node<'_>) -> Self {
        let root = top.root();
        Self {
            locations: top.deployments().iter().filter(|it| !it.is_possible()).map(|it| it.location()).collect(),
            may_have_any_backend: top.module().backend().is_none() && root.states.is_empty() && root.units.is_empty(),
        }
    }
}

impl StateOwners {
    pub(in crate::model) fn of(project: &Project) -> Self {
        let mut owners = Self::default();
        for top in project.tops() {
            let own = OwnStates::of(top);
            for location in &own.locations {
                for key in location.whole_key().into_iter().chain(location.get("workspace_dir").map(str::to_owned)) {
                    owners.by_key.entry(key).or_default().push(top.root_id);
                }
            }
            owners.roots.push(own);
        }
        owners
    }

    /// Whether each of `reads` is a state of `root`.
    pub fn matching(&self, root: RootId, reads: &[StateLocation]) -> Match {
        let own = &self.roots[root.0];
        let best = |read: &StateLocation| match own.locations.iter().map(|own| own.holds(read)).max() {
            Some(Match::No) if own.may_have_any_backend && !read.is_local() => Match::Possible,
            best => best.unwrap_or(Match::Possible),
        };
        Match::of_all(reads.iter().map(best))
    }

    /// Where the store is not known, the key decides, unless another root has that key too.
    pub fn is_sure(&self, root: RootId, reads: &[StateLocation]) -> bool {
        match self.matching(root, reads) {
            Match::SameKey => self.with_the_key(reads).all(|other| other == root),
            certainty => certainty == Match::Sure,
        }
    }

    pub fn sure_owners(&self, reads: &[StateLocation]) -> Vec<RootId> {
        self.with_the_key(reads).filter(|&root| self.is_sure(root, reads)).collect()
    }

    fn with_the_key(&self, reads: &[StateLocation]) -> impl Iterator<Item = RootId> {
        let candidates = self.candidates(reads).unwrap_or_else(|| (0..self.roots.len()).map(RootId).collect());
        candidates.into_iter().filter(move |&root| self.matching(root, reads) >= Match::SameKey)
    }

    /// Any other root matches none of `reads`, unless [`Self::may_have_any_key`]. `None` where any root may.
    pub fn candidates(&self, reads: &[StateLocation]) -> Option<BTreeSet<RootId>> {
        let mut found = BTreeSet::new();
        for read in reads {
            // The key of a workspace has more text before or after that of the default one.
            let key = read.whole_key()?;
            let parts = key.char_indices().flat_map(|(offset, _)| [&key[..offset], &key[offset..]]);
            found.extend(parts.filter_map(|part| self.by_key.get(part)).flatten());
        }
        Some(found)
    }

    pub fn may_have_any_key(&self, root: RootId) -> bool {
        let own = &self.roots[root.0];
        own.may_have_any_backend || own.locations.is_empty() || own.locations.iter().any(|it| it.whole_key().is_none())
    }
}
