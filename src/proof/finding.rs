//! What the prover found that is not "same".

use crate::addr::{Address, Name, ProviderRef};
use crate::model::{FolderId, RootId};
use crate::source::Location;

/// The verdict on whatever has no finding is "same".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It changes, or the two versions could not be shown to agree.
    Differs,
    /// It could not be compared, and the step could change it.
    Unchecked,
    /// It could not be compared, whatever the step does. This alone does not stop the step.
    UncheckedAnyway,
}

/// What a finding is about. An `old` address is in the older version, and a `new` one in the newer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Aspect {
    /// Nothing is declared at `new`, where the object at `old` ends up.
    Destroyed {
        old: Address,
        new: Address,
    },
    /// No object ends up at this declared address.
    Created(Address),
    /// The files do not fix the keys, and what decides them is no longer the same.
    Instances {
        old: Address,
        new: Address,
    },
    /// `reference` is the configuration as the older module asked for it.
    Provider {
        old: Address,
        new: Address,
        reference: ProviderRef,
    },
    Argument {
        old: Address,
        new: Address,
        name: Name,
    },
    /// A `depends_on` no longer holds.
    Order,
    /// A root's variable, output or backend.
    Interface,
    /// A `moved`, `removed` or `import` block no longer does its work.
    History,
    /// The engine rejects a `moved` block, or cannot carry it out.
    Move,
    /// The engine would not load the result.
    Loading,
    /// A test would no longer run as it did.
    TestFile,
    /// A root gains an output that something looks for already.
    AwaitedOutput,
    /// A local, an output, a variable or a conditional could fail, or a condition would change.
    Evaluation,
    /// An object in a state would be adopted, or would lose its provider configuration.
    State,
    /// Something that tfmigrate does not understand could bear on the change.
    Unknown,
    /// A value is defined through more steps than can be followed.
    Limit,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub root: RootId,
    pub verdict: Verdict,
    pub aspect: Aspect,
    /// One line, with no full stop.
    pub summary: String,
    /// The module that is to blame, if one stands out.
    pub culprit: Option<FolderId>,
    pub location: Option<Location>,
}

impl Finding {
    pub fn stops_the_step(&self) -> bool {
        self.verdict != Verdict::UncheckedAnyway
    }
}

/// The verdicts on some roots.
#[derive(Clone, Debug, Default)]
pub struct Proof {
    /// How many resources are the same.
    pub same: usize,
    /// How many resources could not be compared.
    pub unchecked: usize,
    pub findings: Vec<Finding>,
}

impl Proof {
    /// What holds of a root that was compared in two cases.
    pub(super) fn weaker(mut self, other: Self) -> Self {
        self.same = self.same.min(other.same);
        self.unchecked = self.unchecked.max(other.unchecked);
        for finding in other.findings {
            if self.findings.iter().all(|known| known.summary != finding.summary) {
                self.findings.push(finding);
            }
        }
        self
    }
}
