//! `provider-changed` for what only one Terragrunt unit shows: its `iam_role`, and the providers that it generates.
//!
//! A root has only the settings on which all its units agree, and a unit whose module is not here has no root.

use std::collections::BTreeMap;

use super::super::roots::Unit;
use super::super::versions::Versions;
use super::state_moved::has_objects;
use super::{Finding, provider_changed, unless_accepted};
use crate::addr::ProviderRef;
use crate::catalogue::settings::{self, LOCATING, SHOWN};
use crate::config::Provider;
use crate::diagnostic::{Code, Diagnostic, list};
use crate::eval::concrete::HOLE;
use crate::model::{Node, TerragruntUnit};
use crate::syntax::{self, Block, Body};

type Settings = BTreeMap<(ProviderRef, &'static [&'static str]), String>;

pub fn find(versions: &Versions<'_>) -> Vec<Finding> {
    let paths = &versions.after.paths;
    let mut messages = Vec::new();
    for pair in &versions.units {
        let Some((top, new)) = pair.new.filter(|(_, unit)| unit.dir.starts_with(&paths.dir)) else { continue };
        if pair.old.0.is_some_and(|top| !top.root().is_selected || !has_objects(top)) {
            continue;
        }
        let mut changes = changed_settings(pair.old, (top, new));
        changes.extend(changed_role(top, pair.old.1, new));
        if !changes.is_empty() {
            let (unit, changes) = (paths.show(&new.dir), list(changes));
            let summary = format!("the objects of the unit {unit} would be looked for elsewhere: it now has {changes}");
            let message = Diagnostic::new(Code::ProviderChanged, summary)
                .at(new.at.clone())
                .why(provider_changed::WHY)
                .next("Keep the old setting for this unit, and add another unit for the new place.");
            messages.push(message);
        }
    }
    unless_accepted(None, messages)
}

fn changed_settings((old_top, old): Unit<'_>, (top, new): Unit<'_>) -> Vec<String> {
    if old.generated_providers == new.generated_providers {
        return Vec::new();
    }
    let (were, are) = (locating_settings(old), locating_settings(new));
    let mut changes = Vec::new();
    for (setting, was) in &were {
        let Some(is) = are.get(setting).filter(|is| *is != was) else { continue };
        let (reference, path) = setting;
        let is_in_the_root = |top: Option<Node<'_>>| {
            let provider = top.and_then(|top| top.module().provider(reference));
            provider.is_some_and(|provider| text_at(&provider.block.base().body, path).is_some())
        };
        if is_in_the_root(old_top) && is_in_the_root(top) {
            continue;
        }
        let noun = if settings::names_a_role(path) { "account".to_owned() } else { path.join(".") };
        changes.push(match SHOWN.contains(path) {
            true => format!("the {noun} {is} in place of {was}"),
            false => format!("another {noun}"),
        });
    }
    changes
}

/// Those that are known. Of a role, the account that it is in.
fn locating_settings(unit: &TerragruntUnit) -> Settings {
    let mut found = Settings::new();
    for text in &unit.generated_providers {
        let document = syntax::parse_hcl(&text.replace(HOLE, "${terragrunt}")).unwrap_or_default();
        for block in document.body.blocks_of("provider") {
            let Ok(reference) = Provider::reference_of(block) else { continue };
            for &path in LOCATING {
                let text = text_at(&block.body, path);
                let place = if settings::names_a_role(path) { text.and_then(settings::account_in) } else { text };
                found.extend(place.map(|place| ((reference.clone(), path), place.to_owned())));
            }
        }
    }
    found
}

fn text_at<'b>(body: &'b Body, path: &[&str]) -> Option<&'b str> {
    match path {
        [name] => body.value(name)?.as_str(),
        [kind, rest @ ..] => text_at(&body.blocks.iter().rfind(|block: &&Block| block.kind == *kind)?.body, rest),
        [] => None,
    }
}

/// Where a provider assumes a role of its own, the unit's only signs in.
fn changed_role(top: Option<Node<'_>>, old: &TerragruntUnit, new: &TerragruntUnit) -> Option<String> {
    let [was, is] = [old, new].map(|unit| unit.iam_role.as_deref().and_then(settings::account_in));
    let (was, is) = was.zip(is).filter(|(was, is)| was != is && !was.contains(HOLE) && !is.contains(HOLE))?;
    let own = top.into_iter().flat_map(|top| &top.module().providers).map(|provider| provider.block.base().text());
    let mut texts = own.chain(new.generated_providers.iter().map(String::as_str));
    (!texts.any(settings::assumes_a_role)).then(|| format!("the account {is} in place of {was}"))
}
