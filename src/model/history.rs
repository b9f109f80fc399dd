//! What git remembers of provider configurations that a state still names.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::{Binding, Node, Project, RootId};
use crate::addr::ProviderAddr;

/// By the configurations that a state names and the files no longer have.
pub type History = BTreeMap<ProviderAddr, Result<Past, Forgotten>>;

/// The last version of a root that had a configuration.
#[derive(Clone)]
pub struct Past {
    /// Abbreviated.
    pub commit: String,
    /// Its only root is that version.
    pub project: Arc<Project>,
    /// A file or an input that the block read, and that is not today what it was then.
    pub lost: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Forgotten {
    NoRepository,
    GitFailed,
    Shallow,
    NeverCommitted,
}

impl Past {
    pub fn block(&self, addr: &ProviderAddr) -> Option<Binding<'_>> {
        self.project.top(RootId(0)).block_at(addr)
    }
}

impl<'p> Node<'p> {
    /// The very block that a state's address names in this tree.
    pub fn block_at(self, addr: &ProviderAddr) -> Option<Binding<'p>> {
        let (node, kind) = (self.top().find(&addr.module)?, addr.provider.kind());
        let is_kind = |name: &str| name == kind || node.source_of(name).kind == kind;
        let mut aliased = node.module().providers_aliased(addr.alias.as_ref());
        let provider = aliased.find(|provider| is_kind(&provider.reference.name) && node.owns(provider))?;
        Some(Binding::Block { node, provider, key: None })
    }
}

impl fmt::Debug for Past {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Past").field("commit", &self.commit).finish_non_exhaustive()
    }
}

impl fmt::Display for Forgotten {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoRepository => "There is no git history to recover the block from.",
            Self::GitFailed => "The history was not searched, since `git` is missing or cannot read this repository.",
            Self::Shallow => "This clone is shallow and lacks the block: `git fetch --unshallow` may bring it back.",
            Self::NeverCommitted => "The block was not found in this branch's history.",
        })
    }
}
