//! Names new configurations after what sets each apart from the others of its provider in one folder.

use rustc_hash::{FxHashMap, FxHashSet};

use super::route::{Fingerprint, Need};
use crate::addr::{Name, ProviderRef};
use crate::catalogue::evidence::Place;
use crate::catalogue::settings::place_in;
use crate::config::Call;
use crate::eval::{Evaluator, Settings};
use crate::rewrite::names::words;
use crate::syntax::is_identifier;

/// An account or a project with a longer name does not make a short alias.
const MAX_PLACE_BYTES: usize = 24;

/// A configuration that a call needs.
pub(super) struct AliasRequest<'a> {
    pub call: &'a Call,
    /// The name of the folder that the call reaches.
    pub folder: String,
    pub need: &'a Need<'a>,
    pub fingerprint: Fingerprint,
    /// See [`places`].
    pub places: Vec<String>,
}

/// For each call and slot, its aliases from best to worst. The last may need a number.
pub(super) type Aliases = FxHashMap<(Name, ProviderRef), Vec<String>>;

/// `existing` has the [`places`] of the folder's own configurations, by their provider.
pub(super) fn choose(requests: &[AliasRequest<'_>], existing: &FxHashSet<(Name, String)>) -> Aliases {
    let mut calls: FxHashMap<&Fingerprint, FxHashSet<&Name>> = FxHashMap::default();
    for request in requests {
        calls.entry(&request.fingerprint).or_default().insert(&request.call.name);
    }
    let candidates = |request: &AliasRequest<'_>| {
        let is_shared = calls[&request.fingerprint].len() > 1;
        request.candidates(if is_shared { &request.folder } else { &request.call.name })
    };
    let mut bearers: FxHashMap<(Name, String), FxHashSet<&Fingerprint>> = FxHashMap::default();
    for request in requests {
        for alias in candidates(request) {
            bearers.entry((request.need.slot.name.clone(), alias)).or_default().insert(&request.fingerprint);
        }
    }
    let mut aliases = Aliases::default();
    for request in requests {
        let mut names = candidates(request);
        let last = names.pop();
        names.retain(|alias| {
            let key = (request.need.slot.name.clone(), alias.clone());
            bearers[&key].len() == 1 && !existing.contains(&key)
        });
        names.extend(last);
        aliases.insert((request.call.name.clone(), request.need.slot.clone()), names);
    }
    aliases
}

impl AliasRequest<'_> {
    /// `user` is the call's name, or the module's if several calls share the configuration.
    fn candidates(&self, user: &str) -> Vec<String> {
        let slot = self.need.slot.alias.as_deref();
        let mut names = self.places.clone();
        names.extend(self.need.provider.reference.alias.as_deref().map(str::to_owned));
        names.push(self.as_alias([user]));
        names.extend(slot.map(str::to_owned));
        names.push(self.as_alias([user].into_iter().chain(slot)));
        names
    }

    /// For `module.grafana_dashboards` it is `grafana.dashboards`, which says no word twice.
    fn as_alias<'a>(&self, parts: impl IntoIterator<Item = &'a str>) -> String {
        let whole = words(parts);
        let shorter = words(whole.split('_').filter(|word| self.need.slot.name != *word));
        [shorter, whole.clone()]
            .into_iter()
            .find(|name| is_identifier(name))
            .unwrap_or_else(|| words(["module", &whole]))
    }
}

/// The region, the account and the project as aliases, where each is the same literal in every place of a call.
pub(super) fn places(evaluator: &Evaluator<'_>, fingerprint: &Fingerprint) -> Vec<String> {
    let mut places = Vec::new();
    for (place, prefix) in [(Place::Region, ""), (Place::Account, "account_"), (Place::Project, "")] {
        let read = |settings: &Settings| place_in(place, |path| evaluator.known(settings, path));
        let values: FxHashSet<Option<String>> = fingerprint.iter().map(|settings| read(settings.as_ref()?)).collect();
        if let [Some(value)] = &Vec::from_iter(values)[..] {
            places.push(words([format!("{prefix}{value}").as_str()]));
        }
    }
    places.retain(|place| is_identifier(place) && place.len() <= MAX_PLACE_BYTES);
    places
}
