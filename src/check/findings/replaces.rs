//! `replaces`: an argument changes that forces a replacement. No message shows a value.

use rustc_hash::FxHashSet;

use super::super::diff::{Basis, Diff, Kept};
use super::super::stakes::Worth;
use super::replacement::{Certainty, Replacement, Replacements};
use super::{Cause, Finding, sentences};
use crate::addr::{Address, Name};
use crate::diagnostic::{Code, Diagnostic, Severity, list};
use crate::eval::expansion::Object;
use crate::source::Location;

pub fn find<'p>(
    diff: &Diff<'_, 'p>,
    replacements: &Replacements<'_, 'p>,
    explained: &FxHashSet<Address>,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for kept in diff.kept.iter().filter(|kept| kept.new.call.is_none() && !explained.contains(&kept.deployed.old)) {
        let worth = diff.worth(&kept.deployed);
        if worth <= Worth::Other || !diff.reports(&kept.deployed) {
            continue;
        }
        let replacement = replacements.of(&kept.new.address);
        let severity = match (replacement.certainty, worth.is_precious()) {
            (Certainty::Sure, true) => Severity::Error,
            (Certainty::Sure, false) => Severity::Warning,
            // With the defaults left open, a value that moves into a variable would be one.
            _ if diff.basis == Basis::NoDefaults => continue,
            (Certainty::Perhaps, true) => Severity::Warning,
            (Certainty::Spelling | Certainty::Unlikely, true) => Severity::Note,
            _ => continue,
        };
        if !diff.accepts(Code::Replaces, &kept.new.address) {
            let message = Diagnostic { severity, ..message(kept, &replacement, worth) };
            findings.push(diff.finding(&kept.deployed, message).of(kept.new.address.clone()).because_of(Cause::Values));
        }
    }
    findings
}

fn message(kept: &Kept<'_>, replacement: &Replacement, worth: Worth) -> Diagnostic {
    let arguments = list(replacement.arguments.iter().map(|path| path.join(".")));
    let (summary, how) = match replacement.certainty {
        Certainty::Sure => (
            format!("would be replaced, for a change of {arguments}"),
            "The engine would destroy the object and create another.",
        ),
        Certainty::Perhaps => (
            format!("may be replaced, for a change of {arguments}"),
            "That hangs on a value that the files do not give, or on what the provider makes of it.",
        ),
        Certainty::Unlikely => (
            format!("has a change of {arguments}"),
            "The catalogue has no answer for this version of the provider. Other versions make that change in place.",
        ),
        _ => {
            (format!("has another expression for {arguments}"), "If its value is another too, the object is replaced.")
        }
    };
    let cause = replacement.cause.as_ref().map(|it| format!("The value comes from {it}, which is new or changes too."));
    let mut message = Diagnostic::new(Code::Replaces, summary)
        .at(kept.new.block.location())
        .why(sentences([cause.as_deref().unwrap_or_default(), how, &worth.explained()]))
        .next("Keep the old value, or list the argument in ignore_changes. If this is meant, put `# tfmigrate:ignore replaces` above the block.");
    for path in &replacement.arguments {
        message.labels.extend(place_of(&kept.new, path).map(|at| (at, "this changes".to_owned())));
    }
    message
}

/// Where the argument is written, if its line can hold no secret.
fn place_of(object: &Object<'_>, path: &[Name]) -> Option<Location> {
    let names: Vec<&str> = path.iter().map(Name::as_str).collect();
    if object.node().known_type(object.address.resource.as_ref()?).is_sensitive(&names) != Some(false) {
        return None;
    }
    let attribute =
        object.block.attributes().find(|(_, it)| it.name == names[0]).map(|(part, it)| part.file.at(it.name_span));
    attribute.or_else(|| {
        object.block.blocks().find(|(_, it)| it.yields() == names[0]).map(|(part, it)| part.file.at(it.header()))
    })
}
