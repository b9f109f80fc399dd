//! An object whose name goes to another address while its own stays declared, as with two `moved` blocks whose ends are
//! crossed. That is a `bad-move` where a block leads it there, and else a `missing-move` warning.

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::diff::{Diff, Kept};
use super::{Cause, Finding, provider_changed, with_place};
use crate::addr::{Address, Name};
use crate::catalogue::identity::{self, Role};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::eval::concrete::Value;
use crate::eval::expansion::{Comparison, Expansion, Object, Sameness};

const WHY: &str =
    "The engine would give the object another name, which most often replaces it, and create one with its old name.";

/// A resource's type, and the arguments that say which object it is.
type Identity = (Name, Vec<(Name, Value)>);

fn identity<'p>(expansion: &Expansion<'p>, object: &Object<'p>) -> Option<Identity> {
    let kind = object.kind().filter(|_| !object.address.has_unknown_key())?;
    let arguments = expansion.arguments(object);
    let role = |name: &Name| identity::role(Some(kind), name);
    let identifying = arguments.iter().filter(|(name, _)| matches!(role(name), Role::Name | Role::Scope));
    let identifying = identifying.map(|(name, value)| (name.clone(), value.clone())).collect();
    arguments.keys().any(|name| role(name) == Role::Name).then(|| (kind.into(), identifying))
}

pub fn find<'p>(diff: &Diff<'_, 'p>, comparison: &Comparison<'_>, explained: &mut FxHashSet<Address>) -> Vec<Finding> {
    let created_types: FxHashSet<&str> = diff.created.iter().filter_map(Object::kind).collect();
    let mut renamed = Vec::new();
    for kept in diff.kept.iter().filter(|kept| !explained.contains(&kept.deployed.old)) {
        let is_moved = kept.deployed.address != kept.new.address;
        if !is_moved && !kept.new.kind().is_some_and(|kind| created_types.contains(kind)) {
            continue;
        }
        let was = kept.deployed.object.as_ref().and_then(|old| identity(diff.old, old));
        let Some((was, is)) = was.zip(identity(diff.new, &kept.new)) else { continue };
        let is_another_name = |(name, value): &(Name, Value)| {
            let now = is.1.iter().find(|(other, _)| other == name);
            identity::role(Some(&was.0), name) == Role::Name
                && (is_moved || !identity::is_a_trigger(name))
                && now.is_some_and(|(_, now)| comparison.values(value, now) == Sameness::Differs)
        };
        if was.1.iter().any(is_another_name) {
            renamed.push((kept, was));
        }
    }
    if renamed.is_empty() {
        return Vec::new();
    }
    let mut heirs: FxHashMap<Identity, Vec<&Object<'p>>> = FxHashMap::default();
    let unpaired = diff.created.iter().filter(|new| !diff.origins.contains_key(&new.address));
    for new in renamed.iter().map(|(kept, _)| &kept.new).chain(unpaired) {
        if let Some(identity) = identity(diff.new, new) {
            heirs.entry(identity).or_default().push(new);
        }
    }
    let mut findings = Vec::new();
    for (kept, was) in renamed.iter().filter(|(kept, _)| diff.reports(&kept.deployed)) {
        let (Some([heir]), Some(old)) = (heirs.get(was).map(Vec::as_slice), &kept.deployed.object) else { continue };
        if provider_changed::place(diff, comparison, old, heir) == Sameness::Same
            && let Some(finding) = finding(diff, kept, &heir.address)
        {
            if finding.message.severity == Severity::Error {
                explained.insert(kept.deployed.old.clone());
            }
            findings.push(finding);
        }
    }
    findings
}

fn finding<'p>(diff: &Diff<'_, 'p>, kept: &Kept<'p>, heir: &Address) -> Option<Finding> {
    let (old, landing) = (&kept.deployed.old, &kept.new.address);
    if let Some(statement) = diff.moves.route(&kept.deployed.address).1.pop() {
        let at = statement.block.map(|block| block.location()).filter(|at| !diff.accepts_at(Code::BadMove, at))?;
        let summary = format!("{old} is moved to {landing}, but its name is now that of {heir}");
        let message = Diagnostic::new(Code::BadMove, summary).caused_by("swapped").at(at).why(WHY);
        let message = message.next(format!("Correct `to`: {old} looks like {heir}."));
        return Some(Finding {
            relocation: Some(statement.relocation.clone()),
            ..diff.finding(&kept.deployed, message)
        });
    }
    let message = Diagnostic::new(Code::MissingMove, format!("the name of {old} is now that of {heir}")).why(WHY).next(
        "No moved block can leave an address that is still declared. Keep the object where it was, or move it in a \
         change of its own. If this is meant, put `# tfmigrate:ignore missing-move` above this block.",
    );
    let message =
        Diagnostic { severity: Severity::Warning, ..with_place(message.caused_by("swapped"), diff.new.top, heir, "") };
    (!diff.accepts(Code::MissingMove, heir))
        .then(|| diff.finding(&kept.deployed, message).because_of(Cause::NewAddress))
}
