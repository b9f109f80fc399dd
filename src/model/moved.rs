//! The one interpreter of `moved`: where the engine takes an object before it plans.

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::folder::FolderId;
use super::tree::Node;
use crate::addr::{Address, InstanceKey, ModuleInstance, ModulePath, Relocation, Target};
use crate::config::{Declared, Repetition};

/// A `moved` block at one place in a tree. It acts in every instance of that module.
#[derive(Clone, Copy)]
pub struct Statement<'p> {
    pub node: Node<'p>,
    pub relocation: &'p Relocation,
    /// `None` for a move that is made in some other way.
    pub block: Option<&'p Declared>,
    /// How many calls lead from the root to `node`.
    depth: usize,
}

impl Statement<'_> {
    /// Both ends as the root sees them, with no keys on the calls that lead to the block's module.
    pub fn absolute(&self) -> Relocation {
        let module = self.node.instance();
        Relocation { from: self.relocation.from.inside(&module), to: self.relocation.to.inside(&module) }
    }

    /// Why the engine is too old for it.
    pub fn unsupported(&self) -> Option<String> {
        let (node, relocation) = (self.node, self.relocation);
        let kinds = [&relocation.from, &relocation.to].map(|end| end.resource.as_ref().map(|addr| &addr.kind));
        let enters_a_package = |end: &Address| {
            let calls = end.module.0.len() - usize::from(end.resource.is_none());
            let path = ModulePath(end.module.path().0[..calls].to_vec());
            node.declaring(end).is_some() && node.find(&path).is_none_or(Node::is_downloaded) && !node.is_downloaded()
        };
        if !node.target().has_moved_blocks() {
            Some("it came with 1.1".into())
        } else if kinds[0] != kinds[1] && node.target() < Target::terraform(1, 8) {
            Some("its two ends are of different types".into())
        } else if node.target() < Target::terraform(1, 3)
            && [&relocation.from, &relocation.to].into_iter().any(enters_a_package)
        {
            Some("before 1.3 it cannot reach into a module from another source".into())
        } else {
            None
        }
    }

    /// `address` must be in or below this statement's module.
    pub fn apply(&self, address: &Address) -> Option<Address> {
        let module = ModuleInstance(address.module.0.get(..self.depth)?.to_vec());
        Some(self.relocation.apply(&address.below(self.depth))?.inside(&module))
    }
}

/// Statements by their `from`: its block, and its last key.
#[derive(Default)]
struct Sources(FxHashMap<(Address, Option<InstanceKey>), Vec<usize>>);

impl Sources {
    fn add(&mut self, end: &Address, statement: usize) {
        self.0.entry((end.without_keys(), end.last_key().cloned())).or_default().push(statement);
    }

    /// The statements that may concern `address`, the most specific first: an instance before its resource, and
    /// a resource before its module.
    fn around(&self, address: &Address) -> Vec<usize> {
        let mut found = Vec::new();
        for enclosing in address.enclosing() {
            let block = enclosing.without_keys();
            if let Some(key) = enclosing.last_key() {
                found.extend(self.0.get(&(block.clone(), Some(key.clone()))).into_iter().flatten());
            }
            found.extend(self.0.get(&(block, None)).into_iter().flatten());
        }
        found
    }
}

/// Every `moved` block in one root's tree.
pub struct Moves<'p> {
    top: Node<'p>,
    statements: Vec<Statement<'p>>,
    sources: Sources,
    /// The same by their `to`.
    destinations: Sources,
    /// The blocks that some statement names, each with the instances of its module that it is named in. The engine
    /// implies no move there.
    named: FxHashMap<Address, FxHashSet<ModuleInstance>>,
    /// The calls that some statement reaches into. OpenTofu implies no move for these either.
    entered: FxHashSet<Address>,
    /// Where each statement's `to` ends up, unless a statement on the way would act twice. With these, the addresses
    /// of a chain of thousands are not each followed to its end. Made on first use.
    landings: OnceLock<FxHashMap<Address, Address>>,
}

/// The statements that act on an address, one after the other.
struct Route {
    /// The position of each statement, and the address that it gives.
    steps: Vec<(usize, Address)>,
    /// A statement would have acted twice.
    has_repeat: bool,
}

impl<'p> Moves<'p> {
    pub fn of(top: Node<'p>) -> Self {
        Self::in_modules(top, top.all())
    }

    /// Those of some of the tree's modules.
    pub fn in_modules(top: Node<'p>, nodes: impl IntoIterator<Item = Node<'p>>) -> Self {
        let mut moves = Self::none(top);
        for node in nodes {
            for moved in &node.module().history.moved {
                moves.add(node, &moved.relocation, Some(&moved.block));
            }
        }
        moves
    }

    /// As if each folder had these blocks, and no others.
    pub fn listed(top: Node<'p>, relocations: impl IntoIterator<Item = &'p (FolderId, Relocation)>) -> Self {
        let mut moves = Self::none(top);
        for (folder, relocation) in relocations {
            for node in top.project.instances_in(top.root_id, *folder) {
                moves.add(node, relocation, None);
            }
        }
        moves
    }

    fn none(top: Node<'p>) -> Self {
        Self {
            top,
            statements: Vec::new(),
            sources: Sources::default(),
            destinations: Sources::default(),
            named: FxHashMap::default(),
            entered: FxHashSet::default(),
            landings: OnceLock::new(),
        }
    }

    fn add(&mut self, node: Node<'p>, relocation: &'p Relocation, block: Option<&'p Declared>) {
        let statement = Statement { node, relocation, block, depth: node.lineage().count() - 1 };
        let Relocation { from, to } = statement.absolute();
        self.sources.add(&from, self.statements.len());
        self.destinations.add(&to, self.statements.len());
        for end in [&from, &to].into_iter().filter(|_| node.target().implies_module_moves()) {
            self.entered.extend(end.without_keys().enclosing().skip(1));
        }
        for end in [from, to] {
            self.named.entry(end.without_keys()).or_default().insert(end.module);
        }
        self.statements.push(statement);
    }

    pub fn statements(&self) -> &[Statement<'p>] {
        &self.statements
    }

    /// Where the object at `address` is once the engine has made its moves, the implied ones too.
    pub fn follow(&self, address: &Address) -> Address {
        self.landing(&self.implied(address))
    }

    /// Where the written blocks take `address`. Each acts once, so a cycle of them ends.
    pub fn landing(&self, address: &Address) -> Address {
        if self.statements.is_empty() {
            return address.clone();
        }
        let landings = self.landings.get_or_init(|| self.landings());
        let mut route = self.walk(address, landings);
        let reached = route.steps.pop().map_or_else(|| address.clone(), |(_, next)| next);
        landings.get(&reached).cloned().unwrap_or(reached)
    }

    /// As [`Self::landing`], with the blocks that act on the way.
    pub fn route(&self, address: &Address) -> (Address, Vec<Statement<'p>>) {
        let route = self.walk(address, &FxHashMap::default());
        let statements = route.steps.iter().map(|(position, _)| self.statements[*position]).collect();
        (route.steps.last().map_or(address, |(_, next)| next).clone(), statements)
    }

    /// Ends early at an address whose landing is `known`.
    fn walk(&self, start: &Address, known: &FxHashMap<Address, Address>) -> Route {
        let mut route = Route { steps: Vec::new(), has_repeat: false };
        let mut used = FxHashSet::default();
        while !self.statements.is_empty() {
            let address = route.steps.last().map_or(start, |(_, next)| next);
            if known.contains_key(address) {
                break;
            }
            let mut step = None;
            for position in self.sources.around(address) {
                let Some(next) = self.statements[position].apply(address) else { continue };
                if used.insert(position) {
                    step = Some((position, next));
                    break;
                }
                route.has_repeat = true;
            }
            let Some(step) = step else { break };
            route.steps.push(step);
        }
        route
    }

    fn landings(&self) -> FxHashMap<Address, Address> {
        let mut landings: FxHashMap<Address, Address> = FxHashMap::default();
        let mut repeating = FxHashSet::default();
        for start in self.statements.iter().map(|statement| statement.absolute().to) {
            if repeating.contains(&start) {
                continue;
            }
            let route = self.walk(&start, &landings);
            if route.has_repeat {
                repeating.extend(route.steps.into_iter().map(|(_, next)| next));
                continue;
            }
            let reached = route.steps.last().map_or(&start, |(_, next)| next);
            let landing = landings.get(reached).unwrap_or(reached).clone();
            for address in route.steps.into_iter().map(|(_, next)| next).chain([start]) {
                landings.insert(address, landing.clone());
            }
        }
        landings
    }

    /// The address from which one block leads to `address`.
    pub fn step_back(&self, address: &Address) -> Option<Address> {
        self.destinations.around(address).into_iter().find_map(|position| {
            let statement = self.statements[position];
            let back = Relocation { from: statement.relocation.to.clone(), to: statement.relocation.from.clone() };
            Statement { relocation: &back, ..statement }.apply(address)
        })
    }

    /// Whether a block has this very `to`, which is a whole block or one instance.
    pub fn ends_at(&self, to: &Address, is_whole: bool) -> bool {
        self.destinations.around(to).into_iter().map(|position| &self.statements[position]).any(|statement| {
            statement.relocation.is_whole() == is_whole && statement.relocation.to == to.below(statement.depth)
        })
    }

    /// Whether any statement names the block at `address`, or a module around it.
    pub fn concerns(&self, address: &Address) -> bool {
        !self.named.is_empty() && address.enclosing().any(|around| self.named.contains_key(&around.without_keys()))
    }

    /// A block that gains `count` takes its object to `[0]`, and one that loses it takes `[0]` back. That happens only
    /// where the object's present address is declared, and no `moved` block names it, not even one long applied.
    fn implied(&self, address: &Address) -> Address {
        let mut implied = address.clone();
        let mut node = self.top;
        for (depth, (name, key)) in address.module.0.iter().enumerate() {
            let Some((call, child)) = node.call(name) else { return implied };
            if node.target().implies_module_moves() {
                let block = Address::of_module(ModuleInstance(address.module.0[..=depth].to_vec()));
                implied.module.0[depth].1 = self.implied_key(&block, Repetition::of(&call.block), key);
            }
            let Some(child) = child else { return implied };
            node = child;
        }
        if let Some(repetition) = address.resource.as_ref().and_then(|addr| node.module().repetition_of(addr)) {
            implied.key = self.implied_key(address, repetition, &address.key);
        }
        implied
    }

    fn implied_key(&self, block: &Address, repetition: Repetition, key: &Option<InstanceKey>) -> Option<InstanceKey> {
        let implied = match (repetition, key) {
            (Repetition::Count, None) => Some(InstanceKey::Index(0)),
            (Repetition::Once, Some(InstanceKey::Index(0))) => None,
            _ => return key.clone(),
        };
        if self.is_named(block) || self.entered.contains(&block.without_keys()) { key.clone() } else { implied }
    }

    /// A statement about `module.a[1].b.c` does not name `module.a[0].b.c`.
    fn is_named(&self, block: &Address) -> bool {
        let Some(modules) = self.named.get(&block.without_keys()) else { return false };
        let may_be_it = |module: &ModuleInstance| {
            let mut keys = module.0.iter().zip(&block.module.0).map(|(named, own)| (&named.1, &own.1));
            keys.all(|(named, own)| {
                named.is_none() || named == own || matches!(own, None | Some(InstanceKey::Unknown(_)))
            })
        };
        block.resource.is_none() || modules.contains(&block.module) || modules.iter().any(may_be_it)
    }

    /// The statements that the engine rejects whatever is declared, each with the reason.
    pub fn contradictions(&self) -> Vec<(Statement<'p>, String)> {
        let mut found = Vec::new();
        let mut by_source = FxHashMap::default();
        let mut by_destination = FxHashMap::default();
        let mut in_cycles = FxHashSet::default();
        for &statement in &self.statements {
            let relocation = statement.absolute();
            let (from, to, is_whole) = (&relocation.from, &relocation.to, relocation.is_whole());
            let other_to = by_source.entry((from.clone(), is_whole)).or_insert_with(|| to.clone());
            let other_from = by_destination.entry((to.clone(), is_whole)).or_insert_with(|| from.clone());
            if from == to {
                found.push((statement, format!("it moves {from} to itself")));
            } else if other_to != to {
                found.push((statement, format!("another block moves {from} to {other_to}")));
            } else if other_from != from {
                found.push((statement, format!("another block moves {other_from} to {to}")));
            } else if self.is_in_cycle(&relocation, &mut in_cycles) {
                found.push((statement, format!("other blocks lead from {to} back to {from}")));
            } else if let Some(outer) = self.repeated_by(&relocation) {
                found.push((statement, format!("it and the block for {} would each have to come first", outer.from)));
            }
        }
        found
    }

    /// A block that moves all of what `inner` leaves, to all of where it arrives. The engine takes that for a cycle.
    fn repeated_by(&self, inner: &Relocation) -> Option<Relocation> {
        // A block in a module acts in every instance of it, and so in the one that `inner` names.
        let around = self.sources.around(&inner.from).into_iter().filter_map(|position| {
            let Statement { relocation, depth, .. } = self.statements[position];
            let module = ModuleInstance(inner.from.module.0.get(..depth)?.to_vec());
            Some(Relocation { from: relocation.from.inside(&module), to: relocation.to.inside(&module) })
        });
        let holds = |outer: &Relocation, end: &Address, other: &Address| {
            let is_inside = end.enclosing().count() < other.enclosing().count();
            end.contains(other) && (is_inside || (outer.is_whole() && !inner.is_whole()))
        };
        let only_changes_keys = |outer: &Relocation| outer.from.without_keys() == outer.to.without_keys();
        around
            .filter(|outer| !only_changes_keys(outer) || inner.from.module != inner.to.module)
            .find(|outer| holds(outer, &outer.from, &inner.from) && holds(outer, &outer.to, &inner.to))
    }

    /// `known` has the moves of the cycles that were found before.
    fn is_in_cycle(&self, relocation: &Relocation, known: &mut FxHashSet<Relocation>) -> bool {
        if known.contains(relocation) {
            return true;
        }
        if self.landings.get_or_init(|| self.landings()).contains_key(&relocation.to) {
            return false;
        }
        let steps = self.walk(&relocation.to, &FxHashMap::default()).steps;
        let Some(last) = steps.iter().position(|(_, next)| *next == relocation.from) else { return false };
        let mut from = relocation.to.clone();
        for (_, to) in steps.into_iter().take(last + 1) {
            known.insert(Relocation { from: std::mem::replace(&mut from, to.clone()), to });
        }
        true
    }
}
