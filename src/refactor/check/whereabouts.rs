//! The settings of a provider that decide where its objects are: in which region, account, project or cluster.

use std::collections::BTreeMap;

use super::lookup::{Lookup, Site};
use crate::addr::{Name, ProviderRef};
use crate::catalogue::SettingRole;
use crate::catalogue::settings::{LOCATING, OVERRIDABLE};
use crate::config::Call;
use crate::eval::{Evaluator, Settings, TermId};
use crate::model::{Binding, Node};

/// Whether two bindings are one configuration of the root, whatever has been edited in it.
pub fn is_one_configuration(old: &Binding<'_>, new: &Binding<'_>) -> bool {
    let name =
        |binding: &Binding<'_>| Some((binding.node()?.path(), binding.source()?.kind, binding.reference()?.alias));
    name(old) == name(new)
}

/// What the module of an unread `call` gets for `reference`.
pub fn passed<'p>(caller: Node<'p>, call: &Call, reference: &ProviderRef) -> Binding<'p> {
    match call.passes(reference) {
        Some(passed) => caller.resolve(&passed.parent.reference),
        None if reference.is_default() => caller.resolve(reference),
        None => Binding::Missing,
    }
}

/// Whether an object would stay with its provider if it moved from `old` to `new`.
pub fn is_kept<'p>(lookup: &mut Lookup<'p>, old: &Site<'p>, new: &Site<'p>) -> bool {
    let calls = old.call.iter().chain(&new.call);
    let mut references: Vec<_> = calls.flat_map(|call| &call.passed).map(|it| Some(&it.child.reference)).collect();
    references.extend(old.resource.is_some().then_some(None));
    references.into_iter().all(|reference| differences(lookup, old, new, reference).is_empty())
        && !are_apart(lookup, old, new)
}

/// Whether one of the two says for itself where it is, and that is surely not where the other is.
fn are_apart<'p>(lookup: &mut Lookup<'p>, old: &Site<'p>, new: &Site<'p>) -> bool {
    let sets_location = |site: &Site<'_>| site.block.summary().is_some_and(|resource| resource.sets_location);
    if !sets_location(old) && !sets_location(new) {
        return false;
    }
    let [were, are] = [old, new].map(|site| {
        let mut all = binding(site, None).and_then(|binding| settings(lookup, site, &binding)).unwrap_or_default();
        all.extend(lookup.arguments(site));
        OVERRIDABLE.map(|name| all.get(name).copied())
    });
    were.into_iter()
        .zip(are)
        .filter_map(|(was, is)| was.zip(is))
        .any(|(was, is)| lookup.evaluator.surely_differ(was, is))
}

/// The settings that cannot be shown to be the same, where an object gets another configuration. For a call,
/// `reference` says which of its providers is meant.
pub fn differences<'p>(
    lookup: &mut Lookup<'p>,
    old: &Site<'p>,
    new: &Site<'p>,
    reference: Option<&ProviderRef>,
) -> Vec<Name> {
    let (Some(was), Some(is)) = (binding(old, reference), binding(new, reference)) else { return Vec::new() };
    if is_one_configuration(&was, &is) && !is_repeated(&is) {
        return Vec::new();
    }
    let (Some(mut were), Some(mut are)) = (settings(lookup, old, &was), settings(lookup, new, &is)) else {
        return Vec::new();
    };
    for (site, settings) in [(old, &mut were), (new, &mut are)] {
        if site.resource.is_some() {
            settings
                .extend(lookup.arguments(site).into_iter().filter(|(name, _)| OVERRIDABLE.contains(&name.as_str())));
        }
    }
    let mut names: Vec<Name> = were.keys().chain(are.keys()).cloned().collect();
    names.sort();
    names.dedup();
    names.retain(|name| were.get(name) != are.get(name) && SettingRole::of(name) == SettingRole::MayLocate);
    names
}

fn is_repeated(binding: &Binding<'_>) -> bool {
    matches!(binding, Binding::Block { key: Some(_), .. })
}

pub fn binding<'p>(site: &Site<'p>, reference: Option<&ProviderRef>) -> Option<Binding<'p>> {
    match site.call {
        Some(call) => Some(passed(site.place.node, call, reference?)),
        None => Some(site.place.node.resolve(&site.block.summary()?.uses())),
    }
}

fn settings<'p>(lookup: &mut Lookup<'p>, site: &Site<'p>, binding: &Binding<'p>) -> Option<BTreeMap<Name, TermId>> {
    let body = lookup.evaluator.settings_at(&site.place, binding).ok()??.body;
    let members = lookup.evaluator.members_of(body);
    // A configuration that the caller supplies, or one with `for_each`, is known only as a whole.
    if members.is_empty() && !lookup.evaluator.ingredients(body).words.is_empty() {
        return Some(BTreeMap::from([("configuration".into(), body)]));
    }
    // Where credentials come from says nothing of where objects are.
    let is_for_signing_in = |(name, value): &&(Name, TermId)| {
        name == "endpoints" && matches!(lookup.evaluator.members_of(*value), [(service, _)] if service == "sts")
    };
    Some(members.iter().filter(|member| !is_for_signing_in(member)).cloned().collect())
}

/// One locating setting of a configuration.
#[derive(Clone, PartialEq, Eq)]
pub enum Setting {
    Unset,
    /// For a role, the account that it is in.
    Known(String),
    Unknown,
}

/// Each locating setting, by name.
pub fn locate(evaluator: &Evaluator<'_>, settings: &Settings) -> Vec<(String, Setting)> {
    let read = |path: &[&str]| {
        let Some(value) = evaluator.setting(settings, path) else {
            let is_computed = |block| path.len() > 1 && evaluator.members_of(block).is_empty();
            return if evaluator.setting(settings, &path[..1]).is_some_and(is_computed) {
                Setting::Unknown
            } else {
                Setting::Unset
            };
        };
        let text = match path {
            [_, "role_arn"] => account_of(evaluator.start_of(value)),
            _ => evaluator.text_of(value),
        };
        text.map_or(Setting::Unknown, |text| Setting::Known(text.trim_end_matches('/').to_owned()))
    };
    LOCATING.iter().map(|path| (path.join("."), read(path))).collect()
}

/// The locating settings whose terms are not the same, by name.
pub fn edited(evaluator: &Evaluator<'_>, old: &Settings, new: &Settings) -> Vec<(String, Option<(TermId, TermId)>)> {
    let mut found = Vec::new();
    for path in LOCATING {
        let (was, is) = (evaluator.setting(old, path), evaluator.setting(new, path));
        if was != is {
            found.push((path.join("."), was.zip(is)));
        }
    }
    found
}

fn account_of(arn: &str) -> Option<&str> {
    let mut parts = arn.split(':').skip(4);
    let account = parts.next()?;
    parts.next().map(|_| account)
}

pub fn is_overridable(setting: &str) -> bool {
    OVERRIDABLE.contains(&setting)
}
