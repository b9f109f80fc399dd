//! The result has no new cycle, and whatever `depends_on` put in order stays in order.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::comparison::Comparison;
use super::finding::Aspect;
use super::graph::{Edge, Graph, Reason, Vertex};
use crate::addr::{Address, Mode};
use crate::model::{Node, Symbol};

/// How many of a block's edges are each tried alone, before all are searched together.
const MOST_TRIES: usize = 8;

/// A block of the older version that is waited for, and the blocks that it has become. One of those will do.
type Awaited = (Address, BTreeSet<Address>);

/// Thousands of blocks can wait for one module of thousands, so each answer is kept.
struct Waits<'p> {
    old: Graph<'p>,
    new: Graph<'p>,
    /// What each edge of the older graph makes a block wait for.
    awaited: FxHashMap<Edge, Rc<Vec<Awaited>>>,
    /// Whether a vertex of the newer graph leads to all of that.
    replaced: FxHashMap<(Edge, Vertex), bool>,
}

impl<'p> Comparison<'p> {
    pub(super) fn order(&mut self) {
        let mut old = Graph::default();
        let mut new = Graph::default();
        if let Some(vertex) = cycle(&mut new, self.after, &self.examined.1)
            && cycle(&mut old, self.before, &self.examined.0).is_none()
        {
            let (node, name) = new.describe(&vertex);
            self.differs(Aspect::Loading, node, None, format!("{name} would depend on itself"));
        }
        if !self.examined.1.is_empty()
            && let Some(data) = awaited_by_a_resource(&mut new, self.after)
            && awaited_by_a_resource(&mut old, self.before).is_none()
        {
            let summary = format!("a resource would wait for {data}, which a check reads only after every resource");
            self.differs(Aspect::Loading, self.after, None, summary);
        }
        let mentions_it = |node: Node<'_>| node.module().files().any(|file| file.mentions("depends_on"));
        if !self.examined.0.is_empty() && self.before.all().any(mentions_it) {
            let mut waits = Waits { old, new, awaited: FxHashMap::default(), replaced: FxHashMap::default() };
            for block in self.ordered_blocks() {
                self.dependencies(&block, &mut waits);
            }
        }
    }

    /// The blocks that were examined, and one resource of each module that was not. That one stands for its module,
    /// which waits as a whole for the `depends_on` of its call.
    fn ordered_blocks(&self) -> Vec<Address> {
        let mut blocks: Vec<Address> = self.successors.keys().cloned().collect();
        for child in self.examined.0.iter().flat_map(|node| node.calls()).filter_map(|(_, child)| child) {
            if let Some((_, resource)) = child.module().resources().next() {
                let block = Address::of_resource(child.instance(), resource.addr.clone(), None);
                if !self.successors.contains_key(&block) && !self.claim.removes(child.root_id, &block) {
                    blocks.push(block);
                }
            }
        }
        blocks
    }

    fn dependencies(&mut self, block: &Address, waits: &mut Waits<'p>) {
        let Some((node, start)) = vertex(&mut waits.old, self.before, block) else { return };
        let mut old_edges = Vec::new();
        for edge in waits.old.edges(&start).iter().filter(|(_, reason)| *reason != Reason::Provider) {
            let awaited = self.awaited(edge, waits);
            if !awaited.is_empty() {
                old_edges.push((edge.clone(), awaited));
            }
        }
        if old_edges.is_empty() {
            return;
        }
        for successor in self.successors_of(block) {
            let Some((_, start)) = vertex(&mut waits.new, self.after, &successor) else { continue };
            let new_edges = waits.new.edges(&start);
            let mut in_doubt: Vec<&Awaited> = Vec::new();
            for (edge, awaited) in &old_edges {
                if !waits.is_replaced(edge, awaited, &new_edges) {
                    in_doubt.extend(awaited.iter());
                }
            }
            let starts = new_edges.iter().map(|(vertex, _)| vertex.clone()).collect();
            if let Some(lost) = first_unreached(&mut waits.new, starts, &in_doubt) {
                self.differs(Aspect::Order, node, None, format!("{block} would no longer wait for {lost}"));
            }
        }
    }

    /// Blocks that are gone from the newer version are left out.
    fn awaited(&self, edge: &Edge, waits: &mut Waits<'p>) -> Rc<Vec<Awaited>> {
        if let Some(known) = waits.awaited.get(edge) {
            return Rc::clone(known);
        }
        let mut awaited = Vec::new();
        for other in explicitly_awaited(&mut waits.old, edge) {
            let successors = self.successors_of(&other);
            let is_declared = successors.iter().any(|it| self.after.declaring(it).is_some());
            if is_declared && !self.claim.removes(self.before.root_id, &other) {
                awaited.push((other, successors));
            }
        }
        Rc::clone(waits.awaited.entry(edge.clone()).or_insert(Rc::new(awaited)))
    }

    fn successors_of(&self, block: &Address) -> BTreeSet<Address> {
        match self.successors.get(block) {
            Some(known) => known.clone(),
            None => BTreeSet::from([self.routes.destination(block).without_keys()]),
        }
    }
}

/// A new cycle passes through a provider, or through a module that was examined.
fn cycle<'p>(graph: &mut Graph<'p>, top: Node<'p>, examined: &[Node<'p>]) -> Option<Vertex> {
    let mut starts = Vec::new();
    for node in top.all() {
        for provider in &node.module().providers {
            starts.push(graph.vertex(node, Symbol::Provider(provider.reference.clone())));
        }
    }
    for &node in examined {
        let module = node.module();
        let resources = module.resources().map(|(_, resource)| Symbol::Resource(resource.addr.clone()));
        let values =
            module.local_names().cloned().map(Symbol::Local).chain(module.outputs.keys().cloned().map(Symbol::Output));
        starts.extend(resources.chain(values).map(|symbol| graph.vertex(node, symbol)));
        for child in node.calls().filter_map(|(_, child)| child) {
            starts.extend(
                child.module().variables.keys().map(|name| graph.vertex(child, Symbol::Variable(name.clone()))),
            );
        }
    }
    graph.cycle(starts)
}

/// A data source of a `check` that a resource waits for, as it does for all of a call. In an apply, that is a cycle.
fn awaited_by_a_resource<'p>(graph: &mut Graph<'p>, top: Node<'p>) -> Option<String> {
    let mut scoped = FxHashSet::default();
    for node in top.all() {
        let checks = node.module().files().flat_map(|file| &file.blocks).filter(|block| block.kind == "check");
        let data = checks.flat_map(|check| check.body.blocks_of("data"));
        scoped.extend(data.filter_map(|data| Some(graph.vertex(node, Symbol::declared_by(data, "")?))));
    }
    if scoped.is_empty() {
        return None;
    }
    let mut waiting = Vec::new();
    for node in top.all() {
        let managed = node.module().resources().filter(|(_, resource)| resource.addr.mode == Mode::Managed);
        waiting.extend(managed.map(|(_, resource)| graph.vertex(node, Symbol::Resource(resource.addr.clone()))));
    }
    let mut seen = FxHashSet::default();
    while let Some(vertex) = waiting.pop() {
        if scoped.contains(&vertex) {
            return Some(graph.describe(&vertex).1);
        }
        waiting.extend(graph.edges(&vertex).iter().map(|(next, _)| next.clone()).filter(|it| seen.insert(it.clone())));
    }
    None
}

fn vertex<'p>(graph: &mut Graph<'p>, top: Node<'p>, block: &Address) -> Option<(Node<'p>, Vertex)> {
    let node = top.declaring(block)?;
    let symbol = match &block.resource {
        Some(addr) => Symbol::Resource(addr.clone()),
        None => Symbol::Call(block.module.0.last()?.0.clone()),
    };
    Some((node, graph.vertex(node, symbol)))
}

impl Waits<'_> {
    /// Whether one of `new_edges` alone waits for all that `old` did. Only the kinds that many blocks share are tried.
    fn is_replaced(&mut self, old: &Edge, awaited: &[Awaited], new_edges: &[Edge]) -> bool {
        if awaited.len() == 1 {
            return false;
        }
        let shared = new_edges.iter().filter(|(vertex, reason)| *reason == old.1 || vertex.is_start_of_call());
        for (vertex, _) in shared.take(MOST_TRIES) {
            let is_enough = || first_unreached(&mut self.new, vec![vertex.clone()], &Vec::from_iter(awaited)).is_none();
            if *self.replaced.entry((old.clone(), vertex.clone())).or_insert_with(is_enough) {
                return true;
            }
        }
        false
    }
}

/// The nearest blocks that `edge` leads to by way of a `depends_on`.
fn explicitly_awaited(graph: &mut Graph<'_>, edge: &Edge) -> BTreeSet<Address> {
    let mut found = BTreeSet::new();
    let mut seen = FxHashSet::default();
    let mut waiting = vec![(edge.0.clone(), edge.1 == Reason::DependsOn)];
    while let Some((vertex, is_explicit)) = waiting.pop() {
        match graph.block(&vertex) {
            Some(block) if is_explicit => _ = found.insert(block),
            None if seen.insert((vertex.clone(), is_explicit)) => {
                for (next, reason) in graph.edges(&vertex).iter().filter(|(_, reason)| *reason != Reason::Provider) {
                    waiting.push((next.clone(), is_explicit || *reason == Reason::DependsOn));
                }
            }
            _ => {}
        }
    }
    found
}

/// The first of `awaited` that none of `starts` is or waits for. The search looks nearby first, and ends once it has all.
fn first_unreached<'a>(graph: &mut Graph<'_>, starts: Vec<Vertex>, awaited: &[&'a Awaited]) -> Option<&'a Address> {
    let mut unreached: BTreeSet<&Address> = awaited.iter().map(|(old, _)| old).collect();
    let mut predecessors: FxHashMap<&Address, Vec<&Address>> = FxHashMap::default();
    for (old, successors) in awaited {
        for successor in successors {
            predecessors.entry(successor).or_default().push(old);
        }
    }
    let mut seen: FxHashSet<Vertex> = starts.iter().cloned().collect();
    let mut waiting = VecDeque::from(starts);
    while let Some(vertex) = waiting.pop_front().filter(|_| !unreached.is_empty()) {
        for old in graph.block(&vertex).and_then(|block| predecessors.get(&block)).into_iter().flatten() {
            unreached.remove(old);
        }
        let next = graph.edges(&vertex);
        waiting.extend(next.iter().map(|(next, _)| next.clone()).filter(|next| seen.insert(next.clone())));
    }
    unreached.first().copied()
}
