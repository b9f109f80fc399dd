//! What a step says of itself. The prover takes everything else to be meant to stay.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::transfer::{Rewritten, Transfer};
use crate::addr::{Address, ModuleInstance, ModulePath, Name, ProviderAddr, ProviderRef, Relocation};
use crate::eval::concrete::PublicAttributes;
use crate::eval::upgrade::Upgrade;
use crate::model::{FolderId, MovedDir, Project, Renames, RootId};
use crate::source::Span;
use crate::state::{Slot, State};
use crate::syntax::Expr;

/// Folders are those of the older version. What a claim says of a folder holds for every use of it.
#[derive(Clone, Default)]
pub struct Claim {
    /// The moves that no `moved` block makes: those of data sources, and those that are written into the states.
    pub moves: Vec<(FolderId, Relocation)>,
    /// The module calls that go, with their objects.
    pub removed: Vec<(RootId, ModulePath)>,
    /// The blocks and instances that go while their objects keep running, each with the module that it is in.
    pub forgotten: BTreeSet<(RootId, ModulePath, Address)>,
    /// Provider configurations that go, since nothing uses them.
    pub dropped_providers: BTreeSet<(FolderId, ProviderRef)>,
    /// The `moved`, `removed` and `import` blocks that, on the user's word, each state that was not read has absorbed.
    pub absorbed: BTreeSet<(PathBuf, Span)>,
    /// A folder moves, with all that is in it.
    pub moved_dir: Option<MovedDir>,
    /// Outputs that go, or that lose a part, with the removed modules.
    pub released: BTreeSet<(FolderId, Name)>,
    /// Set if references to the removed modules become the values that the states hold.
    pub frozen: Option<Arc<PublicAttributes>>,
    /// The variables of a root that get another name.
    pub variables: Renames<Name>,
    /// The outputs of a root that get another name.
    pub outputs: Renames<Name>,
    /// Provider configurations that get another name.
    pub providers: Renames<ProviderRef>,
    /// A root that has cases is compared once for each.
    pub cases: Vec<Case>,
    /// The step is right only for the states that were read, so it is unchecked unless those are all.
    pub trusts_states: bool,
    /// The step says in the target's terms what the files meant to the older engine that has run them so far.
    pub is_upgrade: bool,
    pub states: Vec<StateEdit>,
    pub orphans: Orphans,
    /// Blocks go to another root.
    pub transfer: Option<Transfer>,
    /// Rules have put blocks in the terms of a newer provider.
    pub provider_upgrade: Option<Upgrade>,
    /// The states that those rules have edited.
    pub upgraded_states: Vec<Rewritten>,
    /// Filled in by the prover: the blocks of each root that another comparison accounts for.
    pub elsewhere: BTreeSet<(RootId, Address)>,
}

/// One way that a root is deployed, where values or moves differ between its states.
#[derive(Clone, Debug)]
pub struct Case {
    pub root: RootId,
    /// The one state that it is about. `None` is about all of them.
    pub state: Option<Arc<State>>,
    /// Values that the files do not fix, and that the state or the user vouches for.
    pub assumptions: Vec<Assumption>,
    /// As [`Claim::moves`], in this case only.
    pub moves: Vec<(FolderId, Relocation)>,
}

/// In one module, `expr` has the value of `value`. That is made of literals, and of bare names that stand for
/// anything: `[first, second]` is any list of two.
#[derive(Clone, Debug)]
pub struct Assumption {
    pub module: ModulePath,
    /// `None` for the instance that stands for all.
    pub instance: Option<ModuleInstance>,
    pub expr: Expr,
    pub value: Expr,
}

/// What is written into one state.
#[derive(Clone, Debug)]
pub struct StateEdit {
    pub state: Arc<State>,
    pub rebinds: Vec<(Slot, Arc<ProviderAddr>)>,
    /// The old and the new address of each object that moves.
    pub moves: BTreeMap<Address, Address>,
}

/// Objects with no block are destroyed through the provider configuration that the state names.
#[derive(Clone, Default)]
pub enum Orphans {
    /// They keep the configurations that they have in the older version.
    #[default]
    Kept,
    /// They keep those that they had in this version, which came before both.
    KeptSince(Arc<Project>),
    /// A later step of the same plan rebinds them, and is proved to.
    Later,
}

impl Claim {
    pub fn removes(&self, root: RootId, address: &Address) -> bool {
        self.is_elsewhere(root, address)
            || self.forgets(root, address)
            || (!self.removed.is_empty() && self.removes_module(root, &address.module.path()))
    }

    pub fn forgets(&self, root: RootId, address: &Address) -> bool {
        if self.forgotten.is_empty() {
            return false;
        }
        let path = address.module.path();
        (0..=path.0.len()).any(|depth| {
            let module = ModulePath(path.0[..depth].to_vec());
            address.below(depth).containers().any(|gone| self.forgotten.contains(&(root, module.clone(), gone)))
        })
    }

    pub(super) fn is_elsewhere(&self, root: RootId, address: &Address) -> bool {
        !self.elsewhere.is_empty() && self.elsewhere.contains(&(root, address.outermost()))
    }

    pub fn removes_module(&self, root: RootId, path: &ModulePath) -> bool {
        self.removed.iter().any(|(from, gone)| *from == root && gone.contains(path))
            || (!self.forgotten.is_empty() && self.forgets(root, &Address::of_module(path.instance())))
            || (!self.elsewhere.is_empty() && self.is_elsewhere(root, &Address::of_module(path.instance())))
    }
}
