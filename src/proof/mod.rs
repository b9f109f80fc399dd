//! The one prover. It compares two versions of a project, and knows nothing of how the second was made.
//!
//! It shows that each resource keeps its instances (`objects`), its arguments and its provider settings (`values`,
//! `providers`) and its order (`order`); that each root keeps its `interface`; that the result loads (`loading`,
//! `rules`, `first_call`) and evaluates (`evaluation`); and
//! that every object in a state, seen (`states`) or not (`history`), still lands where it did.

mod claim;
mod comparison;
mod deployments;
mod effect;
mod evaluation;
mod finding;
mod first_call;
mod graph;
mod history;
mod interface;
mod loading;
mod objects;
mod order;
mod providers;
mod random_values;
mod releases;
mod rules;
mod secret_keys;
mod states;
mod test_files;
#[cfg(test)]
mod tests;
mod transfer;
mod unknowns;
mod untouched;
mod upgrade;
mod values;

use std::collections::BTreeSet;

use rayon::prelude::*;

pub use self::claim::{Assumption, Case, Claim, Orphans, StateEdit};
use self::comparison::Comparison;
pub use self::finding::{Aspect, Finding, Proof, Verdict};
pub use self::transfer::{Handover, Rewritten, Transfer};
use self::untouched::Untouched;
use crate::model::{Project, RootId};

/// Compares `roots`, each of which has the same id in both versions, with and without override files.
pub fn prove(before: &Project, after: &Project, roots: &BTreeSet<RootId>, claim: &Claim) -> Proof {
    if roots.is_empty() {
        return Proof::default();
    }
    let mut proof = compare(before, after, roots, claim);
    proof.findings.extend(deployments::compare(before, after, roots, claim));
    let plain_before = before.without_overrides();
    let plain_after = after.without_overrides();
    if plain_before.is_none() && plain_after.is_none() {
        return proof;
    }
    // The states were bound to their providers with the override files in place.
    let claim = Claim { orphans: Orphans::Later, ..claim.clone() };
    let has_overrides = |project: &Project, root| project.top(root).all().any(|node| node.module().has_overrides());
    let roots =
        roots.iter().copied().filter(|&root| has_overrides(before, root) || has_overrides(after, root)).collect();
    let plain = compare(plain_before.as_ref().unwrap_or(before), plain_after.as_ref().unwrap_or(after), &roots, &claim);
    let known: BTreeSet<String> = proof.findings.iter().map(|finding| finding.summary.clone()).collect();
    let is_news = |it: &Finding| it.stops_the_step() && !known.contains(&it.summary);
    proof.findings.extend(plain.findings.into_iter().filter(is_news));
    proof
}

fn compare(before: &Project, after: &Project, roots: &BTreeSet<RootId>, claim: &Claim) -> Proof {
    let untouched = Untouched::new(before, after);
    let within_roots = claim.transfer.as_ref().map(|transfer| transfer.within_roots(claim, before, after));
    let claim = within_roots.as_ref().unwrap_or(claim);
    let across = claim.transfer.as_ref().map(|transfer| transfer.across(before, after, &untouched));
    let compare_root = |&root: &RootId| {
        let compare_in = |case| Comparison::new(before.top(root), after.top(root), claim, case, &untouched).run();
        let cases = claim.cases.iter().filter(|case| case.root == root);
        cases.map(|case| compare_in(Some(case))).reduce(Proof::weaker).unwrap_or_else(|| compare_in(None))
    };
    let mut all = Proof::default();
    let proofs: Vec<Proof> = Vec::from_iter(roots).into_par_iter().with_max_len(8).map(compare_root).collect();
    for mut proof in proofs.into_iter().chain(across) {
        all.same += proof.same;
        all.unchecked += proof.unchecked;
        all.findings.append(&mut proof.findings);
    }
    all
}
