//! What the rules of a provider upgrade say that the older files mean in the new version's terms.

mod body;

use rustc_hash::FxHashMap;

pub use self::body::{strings_template, template_value, upgraded_body};
use crate::addr::ResourceAddr;
use crate::catalogue::rules::{Change, RegionArgument};
use crate::model::{FolderId, Node, Symbol};
use crate::syntax::{ExprKind, Step};

/// The blocks that rules have changed.
#[derive(Clone, Default)]
pub struct Upgrade {
    /// A resource that gets another type is here under both addresses.
    changes: FxHashMap<(FolderId, Symbol), Vec<&'static Change>>,
    /// Set if aliases have given way to this argument, with the provider that has it.
    pub region: Option<(&'static str, &'static RegionArgument)>,
}

impl Upgrade {
    pub fn add(&mut self, folder: FolderId, symbol: &Symbol, change: &'static Change) {
        self.changes.entry((folder, symbol.clone())).or_default().push(change);
        if let (Symbol::Resource(addr), Some(kind)) = (symbol, &change.becomes) {
            let new = Symbol::Resource(ResourceAddr { kind: kind.as_str().into(), ..addr.clone() });
            self.changes.entry((folder, new)).or_default().push(change);
        }
    }

    pub fn changes_of(&self, folder: FolderId, symbol: &Symbol) -> &[&'static Change] {
        self.changes.get(&(folder, symbol.clone())).map_or(&[], Vec::as_slice)
    }

    /// The address that a resource of the older version has in the newer one.
    pub fn retyped(&self, folder: FolderId, addr: &ResourceAddr) -> ResourceAddr {
        let kind = self.changes_of(folder, &Symbol::Resource(addr.clone())).iter().find_map(|it| it.becomes.as_deref());
        ResourceAddr { kind: kind.map_or(addr.kind.clone(), Into::into), ..addr.clone() }
    }
}

/// How a resource type stands to the argument that overrides its provider's region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Regionality {
    TakesRegion,
    Global,
    /// It may depend on its provider's region, and has no argument for that.
    Bound,
}

impl Regionality {
    /// By the newest table, since the rule runs only where the provider has the argument.
    pub fn of(region: &RegionArgument, node: Node<'_>, addr: &ResourceAddr) -> Self {
        let provider = node.known_type(addr).provider().in_any_version();
        let newest = provider.releases().next_back().map(|release| provider.at(release));
        let known = newest.map(|newest| newest.known_type(addr.mode, &addr.kind)).unwrap_or_default();
        let has_block = |kind: &String| {
            node.module().resource(addr).is_some_and(|it| it.blocks().any(|(_, nested)| nested.yields() == kind))
        };
        let mut choosing = region.chosen_by.get(addr.kind.as_str()).into_iter().flatten();
        if choosing.any(|name| node.module().resource(addr).is_some_and(|block| block.value(name).is_some())) {
            return Self::Bound;
        }
        let is_listed = region.other_meaning.iter().chain(&region.bound).any(|kind| *kind == addr.kind);
        match known.agreed(&[&region.name], |field| field.flags.optional) {
            _ if is_listed || region.bound_by_block.get(addr.kind.as_str()).is_some_and(has_block) => Self::Bound,
            Some(true) => Self::TakesRegion,
            None if known.newest().is_some() && region.is_global(&addr.kind) => Self::Global,
            _ => Self::Bound,
        }
    }
}

/// What a change does to one read.
pub struct ChangedRead<'c> {
    /// Among the steps, that of the attribute.
    pub position: usize,
    /// `None` if the attribute has no successor.
    pub name: Option<&'c str>,
    /// The function that goes around the whole reference.
    pub convert: Option<&'c str>,
    /// The `[0]` after the attribute goes.
    pub drops_index: bool,
}

/// `steps` start at one instance of a resource.
pub fn changed_read<'c>(change: &'c Change, steps: &[Step]) -> Option<ChangedRead<'c>> {
    let (from, name, position) =
        change.renamed_attributes().find_map(|(from, to)| Some((from, to, position_of(from, steps)?)))?;
    let attribute = change.attributes.iter().find(|it| it.from == from);
    let next = steps.get(position + 1);
    let is_first = |step: &Step| step.key().is_some_and(|key| key.kind == ExprKind::Number("0".into()));
    let drops_index = attribute.is_some_and(|it| it.single) && next.is_some_and(is_first);
    let convert = attribute.and_then(|it| it.convert.as_deref()).filter(|_| next.is_none());
    (name != steps[position].name() || drops_index || convert.is_some()).then_some(ChangedRead {
        position,
        name,
        convert,
        drops_index,
    })
}

/// Where `steps` reach the end of a dotted path. Indexes and splats between its names are passed over.
pub fn position_of(path: &str, steps: &[Step]) -> Option<usize> {
    steps.first()?.name()?;
    let mut named = steps.iter().enumerate().filter_map(|(position, step)| Some((position, step.name()?)));
    let mut last = None;
    for name in path.split('.') {
        last = Some(named.next().filter(|(_, found)| *found == name)?.0);
    }
    last
}
