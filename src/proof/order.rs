//! The result has no new cycle, and whatever `depends_on` put in order stays in order.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::comparison::Comparison;
use super::finding::Aspect;
use super::graph::{Graph, Reason, Vertex};
use crate::addr::Address;
use crate::model::{Node, Symbol};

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
        let mentions_it = |node: Node<'_>| node.module().files().any(|file| file.mentions("depends_on"));
        if !self.examined.0.is_empty() && self.before.all().any(mentions_it) {
            for block in self.ordered_blocks() {
                self.dependencies(&block, &mut old, &mut new);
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

    fn dependencies(&mut self, block: &Address, old: &mut Graph<'p>, new: &mut Graph<'p>) {
        let Some((node, start)) = vertex(old, self.before, block) else { return };
        let mut awaited = explicitly_awaited(old, start);
        awaited.retain(|other| !self.claim.removes(node.root_id, other));
        if awaited.is_empty() {
            return;
        }
        for successor in self.successors_of(block) {
            let Some((_, start)) = vertex(new, self.after, &successor) else { continue };
            let reached = all_awaited(new, start);
            let is_kept = |other: &&Address| {
                let successors = self.successors_of(other);
                successors.iter().all(|it| self.after.declaring(it).is_none())
                    || successors.iter().any(|it| reached.contains(it))
            };
            if let Some(lost) = awaited.iter().find(|other| !is_kept(other)) {
                self.differs(Aspect::Order, node, None, format!("{block} would no longer wait for {lost}"));
            }
        }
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

fn vertex<'p>(graph: &mut Graph<'p>, top: Node<'p>, block: &Address) -> Option<(Node<'p>, Vertex)> {
    let node = top.declaring(block)?;
    let symbol = match &block.resource {
        Some(addr) => Symbol::Resource(addr.clone()),
        None => Symbol::Call(block.module.0.last()?.0.clone()),
    };
    Some((node, graph.vertex(node, symbol)))
}

/// The nearest blocks that `start` waits for by way of a `depends_on`.
fn explicitly_awaited(graph: &mut Graph<'_>, start: Vertex) -> BTreeSet<Address> {
    let mut found = BTreeSet::new();
    let mut seen = FxHashSet::default();
    let mut waiting = vec![(start, false)];
    while let Some((vertex, was_explicit)) = waiting.pop() {
        for (next, reason) in graph.edges(&vertex).into_iter().filter(|(_, reason)| *reason != Reason::Provider) {
            let is_explicit = was_explicit || reason == Reason::DependsOn;
            match graph.block(&next) {
                Some(block) if is_explicit => _ = found.insert(block),
                None if seen.insert((next.clone(), is_explicit)) => waiting.push((next, is_explicit)),
                _ => {}
            }
        }
    }
    found
}

fn all_awaited(graph: &mut Graph<'_>, start: Vertex) -> BTreeSet<Address> {
    let mut seen = FxHashSet::default();
    let mut waiting = vec![start];
    while let Some(vertex) = waiting.pop() {
        for (next, _) in graph.edges(&vertex) {
            if seen.insert(next.clone()) {
                waiting.push(next);
            }
        }
    }
    seen.iter().filter_map(|vertex| graph.block(vertex)).collect()
}
