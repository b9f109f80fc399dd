//! What the objects' own identifiers say about a configuration that they would be bound to.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use super::settings::{self, Values};
use crate::addr::ProviderSource;
use crate::eval::concrete::Defaults;
use crate::eval::concrete::Members;
use crate::model::{Binding, Node};
use crate::state::{Place, Resource, State};

/// Where a configuration puts its objects, as far as that is known.
pub(super) type Places = BTreeMap<Place, String>;

/// One state of a root.
pub(super) struct RootState<'p> {
    pub top: Node<'p>,
    pub state: &'p State,
    defaults: Defaults,
    variables: OnceCell<Members>,
    /// The root's configurations that already have an object which shows its account.
    accounts: OnceCell<Vec<(ProviderSource, Values, String)>>,
}

/// What one resource's identifiers say about a configuration.
pub(super) enum Agreement {
    /// They name an owner, and every place that they name is the configuration's.
    Confirms(BTreeSet<Place>),
    Contradicts(Conflict),
    /// Nothing is contradicted, but the objects could still be someone else's.
    Open,
}

pub(super) struct Conflict {
    pub place: Place,
    pub found: String,
    pub configured: String,
}

/// Whether a resource's block names its own region or project, so that only its account is the provider's.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Placement {
    ByProvider,
    Own,
}

impl<'p> RootState<'p> {
    pub fn new(top: Node<'p>, state: &'p State) -> Self {
        Self { top, state, defaults: Defaults::Unknown, variables: OnceCell::new(), accounts: OnceCell::new() }
    }

    /// For an engine that is given no variable but those in the files.
    pub fn assuming_defaults(&self) -> Self {
        Self { defaults: Defaults::Assumed, ..Self::new(self.top, self.state) }
    }

    pub fn values(&self, binding: &Binding<'_>) -> Values {
        Values::of(binding, self.variables.get_or_init(|| settings::variables(self.top, self.state, self.defaults)))
    }

    /// Settings seldom name their account. The objects of a configuration with the same credentials do.
    pub fn places(&self, binding: &Binding<'_>) -> Places {
        let values = self.values(binding);
        let mut places = values.places();
        let source = binding.source();
        let known = self.accounts.get_or_init(|| self.find_accounts()).iter();
        let alike =
            known.filter(|(other, theirs, _)| Some(other) == source.as_ref() && values.has_credentials_of(theirs));
        let accounts: BTreeSet<&String> = alike.map(|(.., account)| account).collect();
        if let [account] = Vec::from_iter(accounts)[..] {
            places.entry(Place::Account).or_insert_with(|| account.clone());
        }
        places
    }

    fn find_accounts(&self) -> Vec<(ProviderSource, Values, String)> {
        let mut accounts = Vec::new();
        let mut settled = BTreeSet::new();
        for resource in &self.state.resources {
            let Some(addr) = resource.bindings.first().map(|slot| &*slot.provider) else { continue };
            if !addr.module.is_root() || settled.contains(addr) {
                continue;
            }
            let found = self.state.evidence(resource).into_iter().find(|it| it.place == Place::Account);
            let Some(evidence) = found else { continue };
            settled.insert(addr);
            let binding = self.top.resolve(&addr.reference());
            if let Some(source) = binding.source() {
                accounts.push((source, self.values(&binding), evidence.value));
            }
        }
        accounts
    }

    pub fn agreement(&self, resource: &Resource, placement: Placement, places: &Places) -> Agreement {
        if places.is_empty() {
            return Agreement::Open;
        }
        let mut confirmed = BTreeSet::new();
        let mut is_open = false;
        for evidence in self.state.evidence(resource) {
            if placement == Placement::Own && evidence.place != Place::Account {
                continue;
            }
            match places.get(&evidence.place) {
                None => is_open = true,
                Some(value) if value.eq_ignore_ascii_case(&evidence.value) => _ = confirmed.insert(evidence.place),
                Some(value) => {
                    let conflict = Conflict { place: evidence.place, found: evidence.value, configured: value.clone() };
                    return Agreement::Contradicts(conflict);
                }
            }
        }
        let names_an_owner = confirmed.iter().any(|place| *place != Place::Region);
        if names_an_owner && !is_open { Agreement::Confirms(confirmed) } else { Agreement::Open }
    }
}
