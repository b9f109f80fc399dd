//! `not-compared`: the change touches something that the files do not decide.

use super::super::conditions::{is_implied, is_keyed_anew};
use super::super::diff::{Basis, Diff, Gap, Kept};
use super::super::roots::Unit;
use super::super::versions::Versions;
use super::state_moved::has_objects;
use super::{Finding, unless_accepted, with_place};
use crate::config::{Call, Inputs};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::eval::concrete::Value;
use crate::eval::expansion::{Comparison, Object, Sameness};
use crate::model::TerragruntUnit;

const ASK_THE_ENGINE: &str =
    "See what the engine plans. If nothing is lost, put `# tfmigrate:ignore not-compared` above the block.";

pub fn find<'p>(diff: &Diff<'_, 'p>, comparison: &Comparison<'_>) -> Vec<Finding> {
    // With the defaults left open, nearly every edit of a condition would be one.
    let has_defaults = diff.basis != Basis::NoDefaults;
    let mut found = Vec::new();
    for kept in diff.kept.iter().filter(|kept| diff.reports(&kept.deployed)) {
        let Some(old) = &kept.deployed.object else { continue };
        let block = undecided(comparison, kept);
        if let Some(block) =
            block.filter(|block| has_defaults || is_keyed_anew(comparison, &block.own_conditions(), &old.conditions()))
        {
            found.push((&kept.deployed, block.address.clone(), keys()));
        }
        let of_module = has_defaults.then(|| of_unread_module(diff, comparison, kept)).flatten();
        found.extend(of_module.map(|it| (&kept.deployed, kept.new.address.clone(), it)));
    }
    for (deployed, gap) in diff.gaps.iter().filter(|(deployed, _)| has_defaults && diff.reports(deployed)) {
        let message = match gap {
            Gap::Keys => keys(),
            Gap::Module => {
                unread_module("Blocks move objects out of a module that is not downloaded, and it may have more.")
            }
            Gap::Collision(statement, other) => {
                let message = Diagnostic::new(Code::NotCompared, format!("may not be able to move, since {other} may be there"))
                    .maybe_at(statement.block.map(|block| block.location()))
                    .why("If both exist, the engine destroys the one that it cannot move. The files do not show whether they do.");
                Diagnostic { severity: Severity::Warning, ..message }
            }
        };
        found.push((deployed, deployed.old.clone(), message));
    }
    let mut findings = Vec::new();
    for (deployed, address, message) in found {
        let now = diff.moves.route(&address).0;
        let is_declared = diff.new.top.declaring(&now).is_some();
        let message = match is_declared {
            true => with_place(message, diff.new.top, &now, ""),
            false => with_place(message, diff.old.top, &address, "in the base"),
        };
        let is_accepted = diff.accepts(Code::NotCompared, &now) || diff.accepts(Code::NotCompared, &address);
        if !is_accepted {
            findings.push(diff.finding(deployed, message).of(address.without_keys()));
        }
    }
    let is_incomplete = has_defaults && (diff.old.is_incomplete() || diff.new.is_incomplete());
    if is_incomplete && diff.compared.versions.is_reported(diff.compared.root) {
        let message = Diagnostic::new(Code::Limit, "some values are too large or too deeply nested to be compared")
            .why("The root was not compared in full.")
            .next("Shorten the chain of locals, or leave this root out with --exclude.");
        findings.push(Finding::new(diff.compared.root, message.in_file(&diff.new.top.module().dir)));
    }
    findings
}

/// For the Terragrunt units whose module is not in the repository in both versions, or whose settings are not all known.
pub fn of_units(versions: &Versions<'_>) -> Vec<Finding> {
    let paths = &versions.after.paths;
    let mut messages = Vec::new();
    for pair in &versions.units {
        let Some(new) = pair.new.filter(|(_, unit)| unit.dir.starts_with(&paths.dir)) else { continue };
        if let Some((severity, why)) = gap_in_unit(pair.old, new) {
            let summary = format!("the unit {} was not compared", paths.show(&new.1.dir));
            let message = Diagnostic::new(Code::NotCompared, summary).at(new.1.at.clone()).why(why);
            let message = if severity == Severity::Warning { message.next(ASK_THE_ENGINE) } else { message };
            messages.push(Diagnostic { severity, ..message });
        }
    }
    unless_accepted(None, messages)
}

fn gap_in_unit((old_top, old): Unit<'_>, (new_top, new): Unit<'_>) -> Option<(Severity, &'static str)> {
    let [was, is] = [old, new].map(|unit| &unit.at.source[unit.at.span]);
    let has_other_data = old.data_files != new.data_files;
    if old_top.is_some() && new_top.is_some() {
        let is_known = |unit: &TerragruntUnit| {
            unit.inputs().all(|it| it.is_complete) && (unit.location.is_local() || unit.location.key().is_some())
        };
        if has_other_data && !(is_known(old) && is_known(new)) {
            let why = "A file that it reads has changed, and its inputs or the key of its state cannot be worked out.";
            return Some((Severity::Warning, why));
        }
        let why = "What some of its inputs are made from has changed, and not even their names can be worked out.";
        return (old.unknown_inputs != new.unknown_inputs).then_some((Severity::Warning, why));
    }
    if old_top.is_none_or(has_objects) && are_two_modules(was, is) {
        let why = "It deploys another module, and not both are in this repository. That may have none of its objects.";
        return Some((Severity::Warning, why));
    }
    let [were, are] = [old, new].map(|unit| unit.inputs().flat_map(Inputs::entries));
    let is_edited = was != is
        || !were.eq(are)
        || old.unknown_inputs != new.unknown_inputs
        || (has_other_data && new.inputs().any(|it| !it.is_complete));
    is_edited
        .then_some((Severity::Note, "It has a new source or new inputs, and its module is not in this repository."))
}

fn keys() -> Diagnostic {
    let message = Diagnostic::new(Code::NotCompared, "may lose instances")
        .why("What decides its keys has changed, and no file gives the value of that.")
        .next(ASK_THE_ENGINE);
    Diagnostic { severity: Severity::Warning, ..message }
}

fn unread_module(why: &str) -> Diagnostic {
    Diagnostic::new(Code::NotCompared, "was not compared").why(why)
}

/// The outermost block on the way to the object that may no longer have its key.
fn undecided<'a, 'p>(comparison: &Comparison<'_>, kept: &'a Kept<'p>) -> Option<&'a Object<'p>> {
    let old = kept.deployed.object.as_ref()?.conditions();
    let is_open =
        |it: &&Object<'p>| !it.own_conditions().iter().all(|condition| is_implied(comparison, condition, &old));
    kept.new.lineage().filter(is_open).last()
}

fn of_unread_module<'p>(diff: &Diff<'_, 'p>, comparison: &Comparison<'_>, kept: &Kept<'p>) -> Option<Diagnostic> {
    let old = kept.deployed.object.as_ref()?;
    let former_call = old.lineage().find(|it| it.address == kept.new.address).and_then(|it| it.call).or(old.call);
    let sources = former_call.and_then(Call::source).zip(kept.new.call.and_then(Call::source));
    if sources.is_some_and(|(was, is)| are_two_modules(was, is)) {
        let message = unread_module("It calls another module, which is not downloaded. That may have none of its objects.")
            .next("Run `init`, or see what the engine plans. If nothing is lost, put `# tfmigrate:ignore not-compared` above the block.");
        return Some(Diagnostic { severity: Severity::Warning, ..message });
    }
    let (was, is) = match (old.call, kept.new.call) {
        (None, None) => return None,
        (Some(was), Some(is)) => (was, is),
        _ => {
            return Some(unread_module(
                "Its module is not downloaded, so the objects that go into it were not followed.",
            ));
        }
    };
    let written = |call: &'p Call| ["source", "version"].map(|name| call.block.value(name).map(|it| it.text()));
    if written(was) != written(is) {
        return Some(unread_module("Its module has another source or version, and is not here in both."));
    }
    let [were, are] = [diff.old.arguments(old), diff.new.arguments(&kept.new)].map(Value::Object);
    let is_edited = comparison.values(&were, &are) != Sameness::Same;
    is_edited.then(|| {
        unread_module("It has new inputs, and its module is not downloaded. After `init` it would be compared.")
    })
}

/// By their names, since one module is often fetched from another place: `acme/vpc/aws`, or `terraform-aws-vpc.git`.
fn are_two_modules(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|source| {
        let source = source.split('?').next().unwrap_or_default().trim_matches('"');
        // Terragrunt writes a registry's address as `tfr://HOST/acme/vpc/aws`.
        let in_registry = source.strip_prefix("tfr://").and_then(|rest| rest.split_once('/'));
        in_registry.map_or(source, |(_, address)| address).to_lowercase()
    });
    let name = |source: &str| {
        let is_in_a_registry = !source.contains([':', '.']) && source.matches('/').count() == 2;
        let name = source.rsplit('/').filter(|it| !it.is_empty()).nth(usize::from(is_in_a_registry));
        name.unwrap_or_default().split('.').next().unwrap_or_default().to_owned()
    };
    !one.contains(&name(&other)) && !other.contains(&name(&one))
}
