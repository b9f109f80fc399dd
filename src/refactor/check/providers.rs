//! `provider-changed`: an object that stays would be managed somewhere else.
//!
//! A configuration that is only edited is judged by where it says that objects are, since most edits are to tags or
//! credentials. One that takes another's place must be shown to be the same.

use std::collections::{BTreeMap, BTreeSet};

use super::lookup::{Lookup, location, plain};
use super::losses::{Gap, holds_objects};
use super::scenarios::{variable_sets, with_inputs};
use super::versions::Versions;
use super::whereabouts::{self, Setting};
use crate::addr::{Address, Mode, ProviderRef};
use crate::catalogue::settings::{OFTEN_IMPLIED, SHOWN};
use crate::config::Inputs;
use crate::diagnostic::{Code, Diagnostic, list};
use crate::model::{Binding, Moves, Node};
use crate::proof::{Aspect, Finding};
use crate::source::Location;

const WHY: &str = "The engine would look for each object there, forget it while it keeps running, and create another.";

pub struct Providers<'a, 'p> {
    pub versions: &'p Versions,
    pub before: Node<'p>,
    pub after: Node<'p>,
    pub lookup: &'a mut Lookup<'p>,
    pub moves: &'a Moves<'p>,
    pub gaps: &'a mut BTreeSet<Gap>,
}

/// The objects that go from one configuration to one other.
struct Switch {
    blocks: [Option<Location>; 2],
    settings: BTreeSet<String>,
    objects: BTreeSet<(Address, Address)>,
}

impl<'p> Providers<'_, 'p> {
    pub fn switched(&mut self, findings: &[Finding]) -> Vec<Diagnostic> {
        let mut switches: BTreeMap<[String; 2], Switch> = BTreeMap::new();
        for finding in findings {
            let Aspect::Provider { old, new, reference } = &finding.aspect else { continue };
            for (old, new) in self.objects(&plain(self.before, old), &plain(self.after, new), reference) {
                let sites = self.lookup.site(self.before, &old).zip(self.lookup.site(self.after, &new));
                let Some((was, is)) = sites.filter(|_| self.versions.covers(self.before, &old)) else { continue };
                let settings = whereabouts::differences(self.lookup, &was, &is, Some(reference));
                let [Some(was), Some(is)] = [&was, &is].map(|site| whereabouts::binding(site, Some(reference))) else {
                    continue;
                };
                if !settings.is_empty() {
                    let blocks = [block_of(&was), block_of(&is)];
                    let switch = Switch { blocks, settings: BTreeSet::new(), objects: BTreeSet::new() };
                    let switch = switches.entry([name_of(&was), name_of(&is)]).or_insert(switch);
                    switch.settings.extend(settings.iter().map(ToString::to_string));
                    switch.objects.insert((old, new));
                }
            }
        }
        switches.into_iter().map(|(names, switch)| self.switch_message(&names, &switch)).collect()
    }

    /// A finding about a whole module stands for each of its resources that asks for `reference`.
    fn objects(&mut self, old: &Address, new: &Address, reference: &ProviderRef) -> Vec<(Address, Address)> {
        let Some(node) = self.before.find(&old.module.path()).filter(|_| old.resource.is_none()) else {
            return Vec::from_iter(holds_objects(old).then(|| (old.clone(), new.clone())));
        };
        let place = match self.lookup.site(self.before, old) {
            Some(site) => site.call.map(|call| site.place.child(call, node, site.key)),
            None => node.is_root().then(|| crate::eval::Place::top(node)),
        };
        let Some(place) = place else { return Vec::new() };
        let mut found = Vec::new();
        for (_, resource) in
            node.module().resources().filter(|(_, it)| it.addr.mode == Mode::Managed && it.uses() == *reference)
        {
            let instances =
                node.module().resource(&resource.addr).and_then(|block| self.lookup.instances(&place, block));
            if let Some(key) = instances.and_then(|instances| instances.keys.first().cloned()) {
                let old = plain(self.before, &place.resource(&resource.addr, key));
                let new = self.moves.follow(&old);
                found.push((old, new));
            }
        }
        found
    }

    fn switch_message(&self, [was, is]: &[String; 2], switch: &Switch) -> Diagnostic {
        let describe =
            |(old, new): &(Address, Address)| if old == new { old.to_string() } else { format!("{old} (now {new})") };
        let summary =
            format!("{} would be managed through {is}, in place of {was}", list(switch.objects.iter().map(describe)));
        let mut message = Diagnostic::new(Code::ProviderChanged, summary)
            .why(format!("Their {} cannot be shown to be the same. {WHY}", list(&switch.settings)))
            .next("Pass a configuration with the old settings. To take a provider out of a module, run `tfmigrate plan` on the base.");
        if let Some((_, new)) = switch.objects.first() {
            message = self.at_object(message, new);
        }
        let labels = switch.blocks.iter().zip(["before, in the base", "now"]);
        message.labels.extend(labels.filter_map(|(block, label)| Some((block.clone()?, label.to_owned()))));
        message
    }

    /// Points at the block of `new`, and at the outermost call around it.
    fn at_object(&self, mut message: Diagnostic, new: &Address) -> Diagnostic {
        let outermost = new.enclosing().last().filter(|outermost| outermost != new);
        for address in outermost.iter().chain([new]) {
            message.labels.extend(location(self.after, address).map(|at| (at, String::new())));
        }
        message
    }

    /// The configurations that keep their name, and whose block or variables now say another place.
    pub fn edited(&mut self) -> Vec<Diagnostic> {
        let mut found = Vec::new();
        for old in self.before.all() {
            let Some(new) = self.after.find(&old.path()) else { continue };
            let blocks = old.module().providers.iter().chain(&new.module().providers);
            for reference in blocks.map(|provider| &provider.reference).collect::<BTreeSet<_>>() {
                let (was, is) = (old.resolve(reference), new.resolve(reference));
                let is_here = was.node().is_some_and(|owner| owner.id() == old.id());
                if is_here && whereabouts::is_one_configuration(&was, &is) {
                    found.extend(self.edit(&was, &is));
                }
            }
        }
        found
    }

    fn edit(&mut self, was: &Binding<'p>, is: &Binding<'p>) -> Option<Diagnostic> {
        let evaluator = &mut self.lookup.evaluator;
        let (old, new) = (evaluator.settings(was).ok()??, evaluator.settings(is).ok()??);
        let edited = whereabouts::edited(evaluator, &old, &new);
        let mut changes = BTreeMap::new();
        for (setting, terms) in &edited {
            if !setting.ends_with("role_arn") && terms.is_some_and(|(was, is)| evaluator.surely_differ(was, is)) {
                changes.insert(setting.clone(), format!("another {setting}"));
            }
        }
        // With no tfvars file in common, what the text says is all there is.
        for ((setting, was), (_, is)) in
            whereabouts::locate(evaluator, &old).into_iter().zip(whereabouts::locate(evaluator, &new))
        {
            if let Some(change) = change(&setting, &was, &is) {
                changes.insert(setting, change);
            }
        }
        let mut open = BTreeSet::new();
        for (file, settings) in self.scenarios(was, is) {
            for (setting, was, is) in settings {
                let source = file.as_ref().map(|file| format!(" with {file}")).unwrap_or_default();
                match change(&setting, &was, &is) {
                    Some(change) => _ = changes.insert(setting, change + &source),
                    None if was != is || was == Setting::Unknown => _ = open.insert(setting),
                    None => {}
                }
            }
        }
        open.retain(|setting| edited.iter().any(|(other, _)| other == setting));
        if changes.is_empty() && open.is_empty() {
            return None;
        }
        let users = self.users(was, changes.keys().all(|setting| whereabouts::is_overridable(setting)));
        if users.is_empty() {
            return None;
        }
        if changes.is_empty() {
            self.gaps.extend(open.into_iter().map(|setting| Gap::Setting(name_of(is), setting)));
            return None;
        }
        let summary = format!("{} now has {}, and still manages {}", name_of(is), list(changes.values()), list(&users));
        let message = Diagnostic::new(Code::ProviderChanged, summary)
            .why(WHY)
            .next("Keep this configuration for the objects that exist, and add one with an alias for the new place.");
        Some(match (block_of(is), block_of(was)) {
            (Some(at), _) => message.at(at),
            (None, Some(at)) => message.label(at, "in the base"),
            (None, None) => message,
        })
    }

    /// The locating settings of both versions, for each set of variables that the repository has for the root.
    #[allow(clippy::type_complexity)]
    fn scenarios(&self, was: &Binding<'p>, is: &Binding<'p>) -> Vec<(Option<String>, Vec<(String, Setting, Setting)>)> {
        let olds = variable_sets(self.before);
        let mut found = Vec::new();
        for (name, new_inputs) in variable_sets(self.after) {
            let Some(old_inputs) = olds.get(&name) else { continue };
            let locate = |top, inputs: &[&Inputs], binding| {
                let mut evaluator = with_inputs(top, inputs);
                let settings = evaluator.settings(binding).ok().flatten();
                settings.map(|settings| whereabouts::locate(&evaluator, &settings)).unwrap_or_default()
            };
            let both = locate(self.before, old_inputs, was).into_iter().zip(locate(self.after, &new_inputs, is));
            found.push((name, both.map(|((setting, was), (_, is))| (setting, was, is)).collect()));
        }
        found
    }

    /// The blocks that used `configuration`, and that the newer version still has under the same configuration.
    fn users(&self, configuration: &Binding<'p>, may_be_overridden: bool) -> Vec<Address> {
        let is_it = |binding: Binding<'_>| whereabouts::is_one_configuration(&binding, configuration);
        let mut found = Vec::new();
        for node in self.before.all() {
            for (_, resource) in node.module().resources().filter(|(_, it)| it.addr.mode == Mode::Managed) {
                let old = Address::of_resource(node.instance(), resource.addr.clone(), None);
                let new = self.moves.route(&old).0;
                let Some(home) = self.after.declaring(&new) else { continue };
                let now = new.resource.as_ref().and_then(|addr| home.module().resource(addr)?.summary());
                let follows = now
                    .is_some_and(|now| is_it(home.resolve(&now.uses())) && !(may_be_overridden && now.sets_location));
                if follows && is_it(node.resolve(&resource.uses())) {
                    found.push(old);
                }
            }
            for (call, _) in node.calls().filter(|(_, child)| child.is_none()) {
                let old = Address::of_module(node.instance().child(&call.name, None));
                let mut references =
                    call.passed.iter().map(|it| it.child.reference.clone()).chain(configuration.reference());
                if references.any(|reference| is_it(whereabouts::passed(node, call, &reference)))
                    && self.after.declaring(&self.moves.route(&old).0).is_some()
                {
                    found.push(old);
                }
            }
        }
        found.retain(|old| self.versions.covers(self.before, old));
        found
    }
}

/// What has become of one setting, if it surely says another place.
fn change(setting: &str, was: &Setting, is: &Setting) -> Option<String> {
    let noun = if setting.ends_with("role_arn") { "account" } else { setting };
    let is_shown = SHOWN.iter().any(|path| path.join(".") == *setting);
    match (was, is) {
        (Setting::Known(was), Setting::Known(is)) if was == is => None,
        (Setting::Known(was), Setting::Known(is)) if is_shown => Some(format!("the {noun} {is} in place of {was}")),
        (Setting::Known(_), Setting::Known(_)) => Some(format!("another {noun}")),
        _ if OFTEN_IMPLIED.contains(&setting) => None,
        (Setting::Known(_), Setting::Unset) => Some(format!("the environment's {noun} in place of its own")),
        (Setting::Unset, Setting::Known(_)) => Some(format!("its own {noun} in place of the environment's")),
        _ => None,
    }
}

pub fn name_of(binding: &Binding<'_>) -> String {
    match (binding, binding.node().zip(binding.reference())) {
        (Binding::Implicit { .. }, Some((_, reference))) => format!("the default {reference} of the environment"),
        (_, Some((node, reference))) => format!("provider {}", node.path().qualify(reference)),
        (_, None) => "no provider".into(),
    }
}

pub fn block_of(binding: &Binding<'_>) -> Option<Location> {
    if let Binding::Block { provider, .. } = binding { Some(provider.block.location()) } else { None }
}
