//! For `check`: what the engine destroys, and what it replaces at a loss, where the files alone did not show that.

use anyhow::{Result, anyhow, ensure};

use super::attempt::Seen;
use super::states;
use super::subjects::Root;
use crate::addr::{Address, InstanceKey, Target};
use crate::check::{self, Worth};
use crate::config::{Ignores, Merged};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::engine::changes::Changes;
use crate::model::deployments::Known;
use crate::plan::Plan;
use crate::source::Location;

/// An error is the reason why what was seen says nothing of the real deployment.
pub fn findings(plan: &Plan, root: &Root<'_>, engine: Target, seen: &Seen) -> Result<Vec<Diagnostic>> {
    let after = seen.after.as_ref();
    let after = after.map_err(|error| anyhow!("{engine} cannot plan the new files on stand-ins: {error}"))?;
    let top = root.new_top();
    let mut ignores = Ignores::default();
    let moved_in_state = check::moved_within_root(root.old_top(), top);
    let mut findings = Vec::new();
    for pending in seen.before.added_in(after).into_iter().filter(|pending| pending.destroys) {
        let Ok(address) = pending.address.parse::<Address>() else { continue };
        let Some(resource) = &address.resource else { continue };
        let is_deleted = pending.action == "delete";
        let (code, verb) = if is_deleted { (Code::Destroys, "destroys") } else { (Code::Replaces, "replaces") };
        let worth = Worth::of_type(top.project, &resource.kind);
        let least = if is_deleted { Worth::Harmless } else { Worth::Other };
        let is_meant = top.removal_of(&address).is_some() || check::accepts(top, &mut ignores, code, &address);
        // The files alone show every block that is gone.
        let Some(declared) = states::block_of(top, &address) else { continue };
        let is_moved = check::has_left(&moved_in_state, &address) || has_followed(root, after, &address);
        if worth <= least || is_meant || is_moved || has_a_finding(plan, declared) {
            continue;
        }
        let block = address.below(root.depth()).without_keys();
        let has_new_key = pending.recorded.parse::<Address>().is_ok_and(|old| keys(&old) != keys(&address));
        ensure!(
            !(is_deleted && has_new_key),
            "the keys that {block} is moved to rest on real values, and the rehearsal has made-up ones"
        );
        let summary = format!("in the rehearsal of {}, {engine} {verb} an object of {block}", root.name());
        let why = "The engine deployed the base on stand-in providers, and then planned the change.";
        let finding = Diagnostic::new(code, summary)
            .at(declared.location())
            .why(format!("{why} {}", worth.explained()).trim_end())
            .next(format!("If it is meant, write `# tfmigrate:ignore {}` above the block.", code.id()));
        let severity = if worth.is_precious() { Severity::Error } else { Severity::Warning };
        findings.push(Diagnostic { severity, ..finding });
    }
    findings.dedup_by(|a, b| a.summary == b.summary);
    Ok(findings)
}

/// Whether the real state was read, and its objects of this block are all where the new files want them. They have then
/// been moved in the state.
fn has_followed(root: &Root<'_>, after: &Changes, object: &Address) -> bool {
    let Known::Read(real) = root.after.state else { return false };
    let block = object.without_keys();
    let real_objects: Vec<Address> = real.addresses().into_iter().filter(|it| it.without_keys() == block).collect();
    let declared = after.declared();
    !real_objects.is_empty() && !real_objects.contains(object) && real_objects.iter().all(|it| declared.contains(it))
}

fn keys(address: &Address) -> Vec<&InstanceKey> {
    address.module.0.iter().filter_map(|(_, key)| key.as_ref()).chain(&address.key).collect()
}

/// Whether the comparison of the files has already found something at this block.
fn has_a_finding(plan: &Plan, block: &Merged) -> bool {
    let findings = plan.diagnostics.iter().filter(|found| found.code.severity() != Severity::Note);
    findings.flat_map(|found| &found.labels).any(|(at, _)| is_in(block, at))
}

fn is_in(block: &Merged, at: &Location) -> bool {
    block.parts().iter().any(|part| part.file.source.path == at.source.path && part.span.contains(at.span))
}
