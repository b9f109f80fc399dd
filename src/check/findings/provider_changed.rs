//! `provider-changed`: an object that stays would be managed somewhere else.
//!
//! A configuration that is only edited is judged by where it says that objects are, since most edits are to tags or
//! credentials. One that takes another's place must be shown to be the same.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::super::diff::{Basis, Diff, Kept};
use super::spelling::is_respelled;
use super::{Cause, Finding, with_place};
use crate::addr::ProviderRef;
use crate::catalogue::SettingRole;
use crate::catalogue::settings::{self, LOCATING, OFTEN_IMPLIED, OVERRIDABLE, SHOWN, names_a_role};
use crate::diagnostic::{Code, Diagnostic, Severity, list};
use crate::eval::concrete::{Members, Operator, Value};
use crate::eval::expansion::{Comparison, Expansion, Object, Piece, Sameness, pieces};
use crate::model::{Binding, Node};
use crate::source::Location;

pub(super) const WHY: &str =
    "The engine would look for each object there, forget it while it keeps running, and create another.";

/// What is found of the configurations that one object has in the two versions.
#[derive(Clone, Default)]
struct Change {
    /// The settings that say another place, in words.
    moved: Vec<String>,
    /// The settings that cannot be shown to be the same.
    doubted: BTreeSet<String>,
    is_one_configuration: bool,
}

/// One object's configuration, in one version.
struct Configuration<'p> {
    binding: Binding<'p>,
    settings: Members,
    /// Whether the object's own arguments say where it is.
    is_overridden: bool,
    /// Whether the object is the same one from every region.
    is_global: bool,
}

impl<'p> Configuration<'p> {
    fn of(expansion: &Expansion<'p>, object: &Object<'p>, reference: &ProviderRef) -> Option<Self> {
        let (binding, key) = expansion.provider_of(object, reference);
        let mut settings = expansion.settings(object, &binding, key.as_ref())?.as_members()?.clone();
        if sets_location(object) {
            let arguments = expansion.arguments(object);
            settings
                .extend(OVERRIDABLE.iter().filter_map(|name| Some(((*name).into(), arguments.get(*name)?.clone()))));
        }
        Some(Self { binding, settings, is_overridden: sets_location(object), is_global: is_global(object) })
    }
}

fn is_global(object: &Object<'_>) -> bool {
    let Some(addr) = &object.address.resource else { return false };
    object.node().known_type(addr).is_global(&addr.kind, |argument| object.block.value(argument).is_some())
}

fn sets_location(object: &Object<'_>) -> bool {
    object.block.summary().is_some_and(|resource| resource.sets_location)
}

/// The configurations that an object asks for. Of a module that was not read, those that it is passed or likely inherits.
pub fn references(object: &Object<'_>) -> Vec<ProviderRef> {
    let Some(call) = object.call else { return Vec::from_iter(object.block.summary().map(|it| it.uses())) };
    let providers = object.node().lineage().flat_map(|node| &node.module().providers).map(|it| &it.reference);
    let mut found: BTreeSet<ProviderRef> = providers.filter(|reference| reference.is_default()).cloned().collect();
    let is_named = |reference: &ProviderRef| call.source().is_some_and(|source| source.contains(&*reference.name));
    if found.iter().any(is_named) {
        found.retain(is_named);
    } else {
        // Few modules use a provider that the catalogue lacks, such as that of a database, without saying so.
        found.retain(|reference| object.node().known_provider(&reference.name).name().is_some());
    }
    found.extend(call.passed.iter().map(|passed| passed.child.reference.clone()));
    found.into_iter().collect()
}

/// What each version of one object asks for.
fn both_references(old: &Object<'_>, new: &Object<'_>) -> Vec<(ProviderRef, ProviderRef)> {
    let (were, are) = (references(old), references(new));
    match (old.call, new.call) {
        (None, None) => were.into_iter().zip(are).collect(),
        (None, Some(_)) => were.into_iter().filter(ProviderRef::is_default).map(|it| (it.clone(), it)).collect(),
        _ => BTreeSet::from_iter(were.into_iter().chain(are)).into_iter().map(|it| (it.clone(), it)).collect(),
    }
}

/// Whether an object would stay where it is if it moved from `old` to `new`.
pub fn place<'p>(diff: &Diff<'_, 'p>, comparison: &Comparison<'_>, old: &Object<'p>, new: &Object<'p>) -> Sameness {
    let mut sameness = Sameness::Same;
    for (was, is) in both_references(old, new) {
        let both = Configuration::of(diff.old, old, &was).zip(Configuration::of(diff.new, new, &is));
        let Some((was, is)) = both else { continue };
        let change = compare(diff, comparison, &was, &is);
        // Where the one configuration was edited, all its objects go along, and that is a finding of its own.
        let goes_along = change.is_one_configuration && !sets_location(old) && !sets_location(new);
        if !change.moved.is_empty() && !goes_along {
            return Sameness::Differs;
        }
        if !change.doubted.is_empty() && !change.is_one_configuration {
            sameness = Sameness::Unknown;
        }
    }
    sameness
}

pub fn find<'p>(diff: &Diff<'_, 'p>, comparison: &Comparison<'_>) -> Vec<Finding> {
    let (versions, root) = (diff.compared.versions, diff.compared.root);
    if versions.is_module_alone(root) && versions.has_deployed_caller(root) {
        return Vec::new();
    }
    let mut findings = Vec::new();
    let mut is_unchanged: FxHashMap<_, bool> = FxHashMap::default();
    for kept in diff.kept.iter().filter(|kept| diff.reports(&kept.deployed)) {
        let Some(old) = kept.deployed.object.as_ref().filter(|old| old.call.is_none() || kept.new.call.is_some())
        else {
            continue;
        };
        for (was, is) in both_references(old, &kept.new) {
            let has_key = |it: &Object<'_>| {
                it.block.summary().and_then(|it| it.provider.as_ref()).is_some_and(|it| it.key.is_some())
            };
            let is_ordinary = [old, &kept.new].iter().all(|it| it.call.is_none() && !sets_location(it) && !has_key(it));
            let id = is_ordinary
                .then(|| (old.address.module.clone(), kept.new.address.module.clone(), was.clone(), is.clone()));
            if id.as_ref().is_some_and(|id| is_unchanged.get(id) == Some(&true)) {
                continue;
            }
            let both = Configuration::of(diff.old, old, &was).zip(Configuration::of(diff.new, &kept.new, &is));
            let Some((was, is)) = both else { continue };
            let mut change = compare(diff, comparison, &was, &is);
            // An argument of its own that changes is a matter for `replaces`.
            if sets_location(old) && sets_location(&kept.new) && !has_other_provider(diff, comparison, old, &kept.new) {
                change = Change::default();
            }
            is_unchanged.extend(
                id.filter(|_| !is.is_global).map(|id| (id, change.moved.is_empty() && change.doubted.is_empty())),
            );
            findings.extend(finding(diff, kept, &was.binding, &is.binding, &change));
        }
    }
    findings
}

fn has_other_provider<'p>(
    diff: &Diff<'_, 'p>,
    comparison: &Comparison<'_>,
    old: &Object<'p>,
    new: &Object<'p>,
) -> bool {
    let both = diff.old.own_settings(old).zip(diff.new.own_settings(new));
    both.is_none_or(|(was, is)| comparison.values(&was, &is) != Sameness::Same)
}

fn compare<'p>(
    diff: &Diff<'_, 'p>,
    comparison: &Comparison<'_>,
    was: &Configuration<'p>,
    is: &Configuration<'p>,
) -> Change {
    let name = |it: &Binding<'_>| Some((it.node()?.path(), it.source()?.kind, it.reference()?.alias));
    let mut change = Change { is_one_configuration: name(&was.binding) == name(&is.binding), ..Change::default() };
    for path in LOCATING {
        let (old, new) = (setting(&was.settings, path), setting(&is.settings, path));
        let name = path.join(".");
        let noun = if names_a_role(path) { "account" } else { &name };
        match comparison.values(&old, &new) {
            Sameness::Same => {}
            _ if was.is_global && is.is_global && settings::REGIONAL.contains(&name.as_str()) => {}
            _ if old.is_null() != new.is_null() && OFTEN_IMPLIED.contains(&name.as_str()) => {}
            // Most often the resource only spells out what the environment gave it.
            Sameness::Differs if was.is_overridden != is.is_overridden && (old.is_null() || new.is_null()) => {
                change.doubted.insert(name);
            }
            Sameness::Differs if old.is_null() => {
                change.moved.push(format!("its own {noun} in place of the environment's"))
            }
            Sameness::Differs if new.is_null() => {
                change.moved.push(format!("the environment's {noun} in place of its own"))
            }
            Sameness::Differs => change.moved.push(match (old.text(), new.text()) {
                (Ok(old), Ok(new)) if SHOWN.contains(path) => format!("the {noun} {new} in place of {old}"),
                _ => format!("another {noun}"),
            }),
            Sameness::Unknown if change.is_one_configuration && is_respelled(diff, &old, &new) => {}
            Sameness::Unknown => _ = change.doubted.insert(name),
        }
    }
    if admit_no_account_in_common(&was.settings, &is.settings) {
        change.moved.push("other allowed accounts".to_owned());
    }
    if !change.is_one_configuration {
        for name in was.settings.keys().chain(is.settings.keys()) {
            let [old, new] = [was, is]
                .map(|it| it.settings.get(name).filter(|it| !is_for_signing_in(name, it)).unwrap_or(&Value::NULL));
            if SettingRole::of(name) == SettingRole::MayLocate && comparison.values(old, new) != Sameness::Same {
                change.doubted.insert(name.to_string());
            }
        }
    }
    change
}

fn admit_no_account_in_common(one: &Members, other: &Members) -> bool {
    let accounts = |settings: &Members| -> Option<BTreeSet<_>> {
        let listed = settings.get(settings::ALLOWED_ACCOUNTS)?.as_sequence().filter(|it| !it.is_empty())?;
        listed.iter().map(|account| account.text().ok()).collect()
    };
    accounts(one).zip(accounts(other)).is_some_and(|(one, other)| one.is_disjoint(&other))
}

fn is_for_signing_in(name: &str, value: &Value) -> bool {
    let members = value.children().next().and_then(Value::as_members);
    members.is_some_and(|members| members.keys().all(|service| settings::is_for_signing_in(name, service)))
}

/// Whether a configuration has any setting that says where its objects are.
pub fn says_where(settings: &Value) -> bool {
    settings.as_members().is_some_and(|settings| LOCATING.iter().any(|path| !setting(settings, path).is_null()))
}

/// Null if it is not set. Of a role, the account that it is in.
fn setting(settings: &Members, path: &[&str]) -> Value {
    let Some(mut value) = settings.get(path[0]).cloned() else { return Value::NULL };
    if let Some(name) = path.get(1) {
        value = in_last_block(&value, name);
    }
    match value.as_str() {
        _ if names_a_role(path) => account_of(&value),
        Some(text) => Value::string(text.trim_end_matches('/')),
        _ => value,
    }
}

fn in_last_block(blocks: &Value, name: &str) -> Value {
    match (blocks.as_operation(), blocks.as_sequence()) {
        (Some((Operator::Conditional, [condition, then, otherwise])), _) => {
            let [then, otherwise] = [then, otherwise].map(|it| in_last_block(it, name));
            if then == otherwise {
                then
            } else {
                Value::operation(Operator::Conditional, [condition.clone(), then, otherwise])
            }
        }
        (Some((Operator::For, [.., any])), _) => in_last_block(any, name),
        (_, Some(blocks)) => blocks.last().map_or(Value::NULL, |last| in_last_block(last, name)),
        _ if blocks.is_unknown() => Value::operation(Operator::Select, [blocks.clone(), Value::string(name)]),
        _ => blocks.member(name).cloned().unwrap_or(Value::NULL),
    }
}

/// What is between the fourth and the fifth colon.
fn account_of(arn: &Value) -> Value {
    if let Some((Operator::Conditional, [condition, then, otherwise])) = arn.as_operation() {
        let [then, otherwise] = [then, otherwise].map(account_of);
        return if then == otherwise {
            then
        } else {
            Value::operation(Operator::Conditional, [condition.clone(), then, otherwise])
        };
    }
    let pieces = pieces(arn).unwrap_or_default();
    let fields: Vec<_> = pieces.split(|piece| matches!(piece, Piece::Character(':'))).collect();
    match fields.get(4).filter(|_| fields.len() > 5) {
        Some([Piece::Unknown(account)]) => (*account).clone(),
        Some(field) => {
            let digits = field.iter().map(|it| if let Piece::Character(digit) = it { Some(*digit) } else { None });
            digits.collect::<Option<String>>().map_or_else(|| arn.clone(), Value::string)
        }
        None => arn.clone(),
    }
}

fn finding<'p>(
    diff: &Diff<'_, 'p>,
    kept: &Kept<'p>,
    was: &Binding<'p>,
    is: &Binding<'p>,
    change: &Change,
) -> Option<Finding> {
    let (old_name, name) = (name_of(was), name_of(is));
    let mut message = if change.is_one_configuration && !change.moved.is_empty() {
        Diagnostic::new(
            Code::ProviderChanged,
            format!("would be looked for elsewhere: {name} now has {}", list(&change.moved)),
        )
        .why(WHY)
        .next("Keep this configuration for the objects that exist, and add another, with an alias, for new ones.")
    } else if change.is_one_configuration && !change.doubted.is_empty() && diff.basis != Basis::NoDefaults {
        let summary = format!("may be looked for elsewhere: the {} of {name} was edited", list(&change.doubted));
        let message = Diagnostic::new(Code::NotCompared, summary).why("The files do not fix its value.");
        Diagnostic { severity: Severity::Warning, ..message }
    } else if !change.is_one_configuration && (!change.doubted.is_empty() || !change.moved.is_empty()) {
        let settings = if change.doubted.is_empty() { list(&change.moved) } else { list(&change.doubted) };
        Diagnostic::new(Code::ProviderChanged, format!("would be managed through {name}, in place of {old_name}"))
            .why(format!("Their {settings} cannot be shown to be the same. {WHY}"))
            .next("Pass a configuration with the old settings. To take a provider out of a module, run `tfmigrate plan` on the base.")
    } else {
        return None;
    };
    let is_accepted = diff.accepts(message.code, &kept.new.address)
        || block_of(is).is_some_and(|at| diff.accepts_at(message.code, &at));
    if is_accepted {
        return None;
    }
    // A module's own callers may pass what it had.
    if diff.compared.versions.is_module_alone(diff.compared.root) {
        message.severity = Severity::Warning;
    }
    if !change.is_one_configuration || block_of(is).is_none() {
        message = with_place(message, diff.new.top, &kept.new.address.outermost(), "");
    }
    message.labels.extend(block_of(is).map(|at| (at, "now".to_owned())));
    if block_of(was) != block_of(is) {
        message.labels.extend(block_of(was).map(|at| (at, "in the base".to_owned())));
    }
    Some(diff.finding(&kept.deployed, message).of(kept.deployed.old.clone()).because_of(Cause::Values))
}

pub fn name_of(binding: &Binding<'_>) -> String {
    match (binding, binding.node().map(Node::path).zip(binding.reference())) {
        (Binding::Implicit { .. }, Some((_, reference))) => format!("the default {reference} of the environment"),
        (_, Some((path, reference))) => format!("provider {}", path.qualify(reference)),
        (_, None) => "no provider".into(),
    }
}

pub fn block_of(binding: &Binding<'_>) -> Option<Location> {
    if let Binding::Block { provider, .. } = binding { Some(provider.block.location()) } else { None }
}
