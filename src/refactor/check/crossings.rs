//! An object that keeps a declared address, while its name goes to another address.
//!
//! Two `moved` blocks with their ends crossed do that. So does a block that is copied to `old`, while the original is
//! edited into the new object. Nothing is gone, and yet the engine would replace the object.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::lookup::{Lookup, Site, location, plain};
use super::losses::{Trial, holds_objects};
use super::whereabouts;
use crate::addr::{Address, InstanceKey, Name};
use crate::catalogue::identity::{Role, role};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::eval::Arguments;
use crate::model::Moves;
use crate::proof::{Aspect, Finding};

const WHY: &str =
    "The engine goes by the address. It would rename or replace the object, and make another under its name.";

/// These are edited in order to have the object replaced.
const TRIGGERS: [&str; 3] = ["keepers", "triggers", "triggers_replace"];

/// The object at `old` lands on `landing`, and `heir` is what now describes it.
pub struct Crossing {
    pub old: Address,
    landing: Address,
    heir: Address,
}

pub fn find<'p>(trial: &Trial<'p>, lookup: &mut Lookup<'p>, findings: &[Finding]) -> Vec<Crossing> {
    let renamed = renamed(trial, lookup, findings);
    if renamed.is_empty() {
        return Vec::new();
    }
    let mut by_identity: FxHashMap<_, Vec<(&Address, Site<'p>)>> = FxHashMap::default();
    for new in renamed.iter().map(|(_, landing)| landing).chain(&trial.created) {
        if let Some(site) = lookup.site(trial.after, new).filter(|_| !new.has_unknown_key()) {
            by_identity.entry(identity(lookup, &site)).or_default().push((new, site));
        }
    }
    let mut crossings = Vec::new();
    for (old, landing) in &renamed {
        let Some(was) = lookup.site(trial.before, old) else { continue };
        let Some([(heir, is)]) = by_identity.get(&identity(lookup, &was)).map(Vec::as_slice) else { continue };
        if !is_a_shift(landing, heir) && whereabouts::differences(lookup, &was, is, None).is_empty() {
            crossings.push(Crossing { old: old.clone(), landing: landing.clone(), heir: (*heir).clone() });
        }
    }
    crossings
}

/// Each object that surely gets another name, with the address that it lands on.
fn renamed<'p>(trial: &Trial<'p>, lookup: &mut Lookup<'p>, findings: &[Finding]) -> BTreeSet<(Address, Address)> {
    let mut renamed = BTreeSet::new();
    for finding in findings {
        let Aspect::Argument { old, new, name } = &finding.aspect else { continue };
        let Some(resource) = &old.resource else { continue };
        let is_its_name = role(Some(&resource.kind), name) == Role::Name && !TRIGGERS.contains(&name.as_str());
        if !is_its_name || !holds_objects(old) || old.has_unknown_key() {
            continue;
        }
        let new = plain(trial.after, new);
        let mut value = |top, address| {
            let site = lookup.site(top, address)?;
            lookup.arguments(&site).into_iter().find(|(other, _)| other == name).map(|(_, value)| value)
        };
        let values = value(trial.before, old).zip(value(trial.after, &new));
        if values.is_some_and(|(was, is)| lookup.evaluator.surely_differ(was, is)) {
            renamed.insert((old.clone(), new));
        }
    }
    renamed
}

/// A resource's type, and the arguments that say which object it is.
fn identity<'p>(lookup: &mut Lookup<'p>, site: &Site<'p>) -> (Name, Arguments) {
    let kind = site.kind();
    let mut arguments = lookup.arguments(site);
    arguments.retain(|(name, _)| matches!(role(Some(&kind), name), Role::Name | Role::Scope));
    arguments.sort_by(|a, b| a.0.cmp(&b.0));
    (kind, arguments)
}

/// A list that has shifted under a `count` gets a message of its own.
fn is_a_shift(landing: &Address, heir: &Address) -> bool {
    let mut keys = landing.module.0.iter().map(|(_, key)| key).chain([&landing.key]);
    landing.without_keys() == heir.without_keys() && keys.any(|key| matches!(key, Some(InstanceKey::Index(_))))
}

/// An error where a `moved` block leads the object there. With none, the names may have changed hands on purpose.
pub fn message(trial: &Trial<'_>, moves: &Moves<'_>, Crossing { old, landing, heir }: &Crossing) -> Diagnostic {
    if let Some(block) = moves.route(old).1.last().and_then(|statement| statement.block) {
        let summary = format!("{old} is moved to {landing}, but its name is now that of {heir}");
        return Diagnostic::new(Code::BadMove, summary)
            .at(block.location())
            .why(WHY)
            .next(format!("Correct `to`: {old} looks like {heir}."));
    }
    let message = Diagnostic::new(Code::MissingMove, format!("the name of {old} is now that of {heir}"))
        .maybe_at(location(trial.after, heir))
        .why(WHY)
        .next(
            "No moved block can leave an address that is still declared. Keep the object where it was, or move it in a \
             change of its own. If this is meant, put `# tfmigrate:ignore missing-move` above this block.",
        );
    Diagnostic { severity: Severity::Warning, ..message }
}
