//! One file for each kind of finding.

pub mod bad_move;
mod deferred_reads;
mod destroys;
mod missing_move;
pub mod new_module_provider;
pub mod not_compared;
pub mod provider_changed;
mod replacement;
mod replaces;
pub mod shared_state;
mod shifted;
mod spelling;
pub mod state_moved;
mod stranded;
mod swapped;
pub mod unit_provider;
pub mod unreadable;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

pub use self::missing_move::mendable;
use self::replacement::Replacements;
use self::unreadable::Soundness;
use super::diff::{Basis, Diff, blocks_to};
use super::state::Deployed;
use super::versions::Versions;
use crate::addr::{Address, Relocation};
use crate::config::Ignores;
use crate::diagnostic::{Diagnostic, list};
use crate::model::{Node, RootId};

/// One message, for one deployment. [`merged`] makes one of those that have one cause.
pub struct Finding {
    pub root: Option<RootId>,
    pub message: Diagnostic,
    /// What the summary starts with, if it lacks a subject.
    pub(super) objects: Vec<Address>,
    pub(super) deployment: Option<String>,
    /// The block of the base that it is about, without keys.
    pub(super) block: Option<Address>,
    /// The `moved` block that it is about, as that is written.
    pub(super) relocation: Option<Relocation>,
    pub cause: Cause,
    pub(super) defaults: Defaults,
    /// Whether it also holds in calls that were left out, since they have the same inputs.
    pub(super) is_repeated: bool,
}

/// What in the change brings a finding about, where that matters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// An object seems to have another address.
    NewAddress,
    /// The values that a deployment gives to a count or to arguments.
    Values,
    Other,
}

/// What the defaults of the root's variables have to do with a finding.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Defaults {
    Nothing,
    ItRestsOnThem,
    TheySwitchItOff,
}

impl Finding {
    pub fn new(root: impl Into<Option<RootId>>, message: Diagnostic) -> Self {
        let (objects, deployment, block, relocation, is_repeated) = Default::default();
        Self {
            root: root.into(),
            message,
            objects,
            deployment,
            block,
            relocation,
            cause: Cause::Other,
            defaults: Defaults::Nothing,
            is_repeated,
        }
    }

    fn because_of(self, cause: Cause) -> Self {
        Self { cause, ..self }
    }

    fn of(self, object: Address) -> Self {
        Self { objects: vec![object], ..self }
    }
}

impl<'p> Diff<'_, 'p> {
    fn finding(&self, deployed: &Deployed<'p>, message: Diagnostic) -> Finding {
        let root = self.compared.root;
        Finding {
            deployment: (!self.compared.versions.is_module_alone(root)).then(|| self.deployment.clone()),
            block: Some(deployed.old.without_keys()),
            is_repeated: !self.originals.is_empty()
                && deployed.old.enclosing().any(|around| self.originals.contains(&around.module)),
            defaults: if self.basis == Basis::NoDefaults { Defaults::TheySwitchItOff } else { Defaults::Nothing },
            ..Finding::new(root, message)
        }
    }
}

pub fn of_deployment(diff: &mut Diff<'_, '_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    // The objects that an earlier finding accounts for.
    let mut explained = FxHashSet::default();
    {
        let comparison = diff.comparison();
        let replacements = Replacements::new(diff, &comparison);
        findings.extend(shifted::find(diff, &replacements, &mut explained));
        findings.extend(bad_move::of_objects(diff, &mut explained));
        findings.extend(stranded::find(diff, &mut explained));
        if diff.compared.soundness == Soundness::Whole {
            findings.extend(swapped::find(diff, &comparison, &mut explained));
            findings.extend(provider_changed::find(diff, &comparison));
            findings.extend(replaces::find(diff, &replacements, &explained));
        }
        findings.extend(missing_move::find(diff, &explained));
        findings.extend(destroys::find(diff, &explained));
        findings.extend(not_compared::find(diff, &comparison));
    }
    // A block that is wrong is to be corrected, and not mended by another.
    diff.losses.retain(|loss| !explained.contains(&loss.deployed.old));
    findings
}

/// Marks the findings that do not hold where the defaults are not known.
pub fn note_defaults(findings: &mut [Finding], without_defaults: &[Finding]) {
    let general: FxHashSet<_> = without_defaults.iter().map(|it| (it.message.code, &it.block)).collect();
    for finding in findings.iter_mut().filter(|it| it.cause == Cause::Values) {
        if !general.contains(&(finding.message.code, &finding.block)) {
            finding.defaults = Defaults::ItRestsOnThem;
        }
    }
}

/// For messages whose places are all in the working tree.
pub fn unless_accepted(root: impl Into<Option<RootId>> + Copy, mut messages: Vec<Diagnostic>) -> Vec<Finding> {
    let mut ignores = Ignores::default();
    messages.retain(|message| !ignores.accepts(message));
    messages.into_iter().map(|message| Finding::new(root, message)).collect()
}

/// Points at the block of `address`, or else at the innermost call around it.
fn with_place(message: Diagnostic, top: Node<'_>, address: &Address, label: &str) -> Diagnostic {
    let Some(at) = blocks_to(top, address).last().map(|block| block.location()) else {
        return if message.labels.is_empty() { message.in_file(&top.module().dir) } else { message };
    };
    let is_shown = message.labels.iter().any(|(other, _)| other.span == at.span && other.source.text == at.source.text);
    if is_shown { message } else { message.label(at, label) }
}

fn sentences<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}

/// One message for each cause, the most urgent first, with the roots that it was found in.
pub fn merged(versions: &Versions<'_>, findings: Vec<Finding>) -> Vec<(Diagnostic, BTreeSet<RootId>)> {
    let mut causes: BTreeMap<_, Vec<Finding>> = BTreeMap::new();
    for finding in findings {
        let message = &finding.message;
        let place = message.location().map(|at| (at.source.path.clone(), at.span)).ok_or(message.path.clone());
        let cause = message.cause.clone().unwrap_or_else(|| message.summary.clone());
        causes.entry((message.severity, place, message.code, cause)).or_default().push(finding);
    }
    causes.into_values().map(|alike| merge(versions, alike)).collect()
}

fn merge(versions: &Versions<'_>, mut alike: Vec<Finding>) -> (Diagnostic, BTreeSet<RootId>) {
    let defaults = alike.iter().map(|it| it.defaults).min();
    // Where the object is known to exist, it is of no interest that it may exist elsewhere.
    alike.retain(|it| it.defaults != Defaults::TheySwitchItOff || defaults == Some(Defaults::TheySwitchItOff));
    let mut message = Diagnostic { cause: None, ..alike[0].message.clone() };
    let objects: BTreeSet<&Address> = alike.iter().flat_map(|it| &it.objects).collect();
    if !objects.is_empty() {
        message.summary = format!("{} {}", list(objects), message.summary);
    }
    let names: BTreeSet<&str> = alike.iter().filter_map(|it| it.deployment.as_deref()).collect();
    let folder = message.location().and_then(|at| at.source.path.parent()).map(|dir| versions.after.paths.show(dir));
    let mut holds_in = String::new();
    if names.iter().any(|name| !name.is_empty() && Some(*name) != folder.as_deref()) {
        let names = names.iter().map(|name| if name.is_empty() { "the current folder" } else { name });
        holds_in = format!("This is so in {}.", list(names));
    }
    let of_defaults = match defaults {
        Some(Defaults::ItRestsOnThem) => {
            "That rests on the defaults of variables, which TF_VAR_ or a caller can replace."
        }
        Some(Defaults::TheySwitchItOff) => {
            "A default switches this block off, but TF_VAR_, a caller or a generated file can switch it on."
        }
        _ => "",
    };
    let is_repeated = alike.iter().any(|it| it.is_repeated);
    let of_repeats =
        if is_repeated { "It is also so in further calls of the module, which have the same inputs." } else { "" };
    message.why = sentences([message.why.as_str(), &holds_in, of_repeats, of_defaults]);
    (message, alike.iter().filter_map(|it| it.root).filter(|&root| versions.is_reported(root)).collect())
}
