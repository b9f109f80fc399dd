//! `check`: a plan between two commits.
//!
//! For each deployment that the change reaches (`versions`, `deployments`), `diff` expands both commits into objects and
//! applies the `moved` blocks. It passes over what the change cannot affect (`affected`, `repeated`), and follows
//! changed outputs into the roots that read them (`upstream`).
//! `pairing` finds where each lost object went, each file of `findings` looks for one kind
//! of harm, and `fix` says the sure pairs in few blocks.

mod affected;
mod conditions;
mod deployments;
mod diff;
mod findings;
mod fix;
mod moved_from;
mod pairing;
mod repeated;
mod roots;
mod stakes;
mod state;
mod upstream;
mod versions;

use std::collections::BTreeSet;
use std::path::PathBuf;

use rayon::prelude::*;

use self::deployments::Compared;
pub use self::diff::accepts;
pub use self::findings::{Cause, Finding, mendable, merged};
use self::findings::{
    bad_move, new_module_provider, not_compared, shared_state, state_moved, unit_provider, unreadable,
};
use self::fix::Losses;
pub use self::fix::{Remedy, Statement, write};
pub use self::moved_from::{has_left, moved_within_root};
pub use self::stakes::Worth;
pub use self::state::has_orphans;
pub use self::versions::{DataFiles, Versions};
use crate::addr::Address;
use crate::diagnostic::Trait;
use crate::model::RootId;

/// A resource or a call, by the folder of its module and its address there.
type Block = (PathBuf, Address);

#[derive(Default)]
pub struct Review<'p> {
    pub findings: Vec<Finding>,
    /// For each deployment that loses an object.
    losses: Vec<Losses<'p>>,
    /// The blocks of the base that some deployment has, or may have, an instance of.
    deployed: BTreeSet<Block>,
}

pub fn review<'p>(versions: &'p Versions<'p>) -> Review<'p> {
    let (modules, roots): (Vec<_>, Vec<_>) = versions.roots().partition(|&root| versions.is_module_alone(root));
    let review_all = |roots: Vec<RootId>, judged: &BTreeSet<Block>| {
        roots.into_par_iter().map(|root| review_root(versions, root, judged)).reduce(Review::default, Review::with)
    };
    let mut review = review_all(roots, &BTreeSet::new());
    // What a caller has an instance of is judged there, with that caller's inputs and moved blocks.
    let of_modules = review_all(modules, &review.deployed);
    review.findings.extend(state_moved::of_units_and_deleted_roots(versions));
    review.findings.extend(state_moved::of_backend_files(versions));
    review.findings.extend(shared_state::find(versions));
    review.findings.extend(unit_provider::find(versions));
    review.findings.extend(not_compared::of_units(versions));
    review.with(of_modules)
}

fn review_root<'p>(versions: &'p Versions<'p>, root: RootId, judged: &BTreeSet<Block>) -> Review<'p> {
    let (before, after) = (versions.in_base(root), versions.after.top(root));
    let (soundness, mut messages) = unreadable::assess(before, after);
    messages.extend(after.root().diagnostics.iter().filter(|it| it.has(Trait::OfState)).cloned());
    let mut review = Review::default();
    if soundness != unreadable::Soundness::Broken {
        let pairs = deployments::matched(versions, root);
        messages.extend(state_moved::of_root(versions, root, &pairs));
        let compared = Compared { versions, root, judged, soundness };
        review = compared.review(&pairs);
        review.findings.extend(bad_move::written(versions, root));
    }
    if soundness == unreadable::Soundness::Whole && !versions.is_module_alone(root) {
        messages.extend(new_module_provider::find(versions, before, after));
    }
    if versions.is_reported(root) {
        review.findings.extend(findings::unless_accepted(root, messages));
    }
    review
}

impl<'p> Review<'p> {
    fn with(mut self, mut other: Self) -> Self {
        self.findings.append(&mut other.findings);
        self.losses.append(&mut other.losses);
        self.deployed.extend(other.deployed);
        self
    }

    /// The blocks for the sure pairs, but for those in `barred`.
    pub fn remedies(&self, versions: &'p Versions<'p>, barred: &BTreeSet<Statement>) -> Vec<Remedy> {
        fix::plan(versions, &self.losses, barred)
    }

    /// Those of `remedies` that have done harm. `mended` is the review with all of them written.
    pub fn faulty<'r>(&self, mended: &Review<'_>, remedies: &'r [Remedy]) -> Vec<&'r Remedy> {
        let known: BTreeSet<_> = self.findings.iter().map(|it| (it.root, &it.message.summary)).collect();
        let mut faulty = Vec::new();
        for finding in mended.findings.iter().filter(|it| it.relocation.is_some()) {
            if !known.contains(&(finding.root, &finding.message.summary)) {
                let shares_an_end = |remedy: &Remedy| {
                    let own = &remedy.statement.1;
                    finding.relocation.as_ref().is_some_and(|it| it.from == own.from || it.to == own.to)
                };
                faulty.extend(suspects(remedies, finding.root, shares_an_end));
            }
        }
        for (root, _, address) in mended.lost().difference(&self.lost()) {
            let names_it = |remedy: &Remedy| {
                let ends = [&remedy.statement.1.from, &remedy.statement.1.to];
                ends.iter().any(|end| end.inside(&remedy.home).without_keys().contains(&address.without_keys()))
            };
            faulty.extend(suspects(remedies, Some(*root), names_it));
        }
        faulty
    }

    fn lost(&self) -> BTreeSet<(RootId, &str, &Address)> {
        let mut lost = BTreeSet::new();
        for of_one in &self.losses {
            lost.extend(of_one.lost.iter().map(|it| (of_one.after.root_id, of_one.deployment.as_str(), &it.old)));
        }
        lost
    }
}

/// The remedies that `is_to_blame` picks, or else all that act in `root`, or else all.
fn suspects(remedies: &[Remedy], root: Option<RootId>, is_to_blame: impl Fn(&Remedy) -> bool) -> Vec<&Remedy> {
    let blamed: Vec<_> = remedies.iter().filter(|it| is_to_blame(it)).collect();
    let local: Vec<_> = remedies.iter().filter(|it| root.is_some_and(|root| it.roots.contains(&root))).collect();
    [blamed, local].into_iter().find(|some| !some.is_empty()).unwrap_or_else(|| remedies.iter().collect())
}
