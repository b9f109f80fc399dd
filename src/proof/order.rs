//! The result has no new cycle, and whatever `depends_on` put in order stays in order.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::comparison::Comparison;
use super::finding::Aspect;
use super::graph::{Graph, Reason, Vertex};
use super::objects::Caller;
use crate::addr::{Address, Mode, Name, ResourceAddr};
use crate::config::Resource;
use crate::model::{Node, Symbol};

/// By an old call and a new local: whether that waits for all that the call had.
type Covered = FxHashMap<(Vertex, Vertex), bool>;

impl<'p> Comparison<'p> {
    pub(super) fn order(&mut self) {
        let mut old = Graph::default();
        let mut new = Graph::default();
        if let Some(vertex) = cycle(&mut new, self.after, &self.examined.1, &self.changed_calls(|it| it.new))
            && cycle(&mut old, self.before, &self.examined.0, &self.changed_calls(|it| it.old.place.node)).is_none()
        {
            let (node, name) = new.describe(&vertex);
            self.differs(Aspect::Loading, node, None, format!("{name} would depend on itself"));
        }
        if self.has_changes()
            && let Some(data) = awaited_by_a_resource(&mut new, self.after)
            && awaited_by_a_resource(&mut old, self.before).is_none()
        {
            let summary = format!("a resource would wait for {data}, which a check reads only after every resource");
            self.differs(Aspect::Loading, self.after, None, summary);
        }
        let mentions_it = |node: Node<'_>| node.module().files().any(|file| file.mentions("depends_on"));
        if self.has_changes() && self.after.all().any(mentions_it) {
            self.later_reads();
        }
        if !self.has_changes() || !self.before.all().any(mentions_it) || self.keeps_every_edge(&mut old, &mut new) {
            return;
        }
        for block in self.ordered_blocks() {
            self.dependencies(&block, &mut old, &mut new);
        }
    }

    /// With a `depends_on`, a data source is read only in the apply whenever what it names has a change. Its readers then
    /// plan with unknown values, and can be replaced.
    fn later_reads(&mut self) {
        let has_depends_on = |node: Node<'_>, addr: &ResourceAddr| {
            let calls = node.lineage().filter_map(Node::caller).map(|(_, call)| &call.block);
            calls.chain(node.module().resource(addr)).any(|block| block.value("depends_on").is_some())
        };
        for node in self.examined.0.clone() {
            for addr in node.module().resources().map(|(_, resource)| &resource.addr) {
                if addr.mode != Mode::Data || has_depends_on(node, addr) {
                    continue;
                }
                let block = Address::of_resource(node.instance(), addr.clone(), None);
                let waits = |new: &Address| {
                    self.after.declaring(new).zip(new.resource.as_ref()).is_some_and(|(at, it)| has_depends_on(at, it))
                };
                if self.successors_of(&block).iter().any(waits) {
                    let summary =
                        format!("{block} would get a depends_on, and could then be read only during an apply");
                    self.differs(Aspect::Order, node, node.module().resource(addr).map(|it| it.location()), summary);
                }
            }
        }
    }

    /// Whether everything in the examined modules still waits for all that it directly did. The other modules are as
    /// they were, so then no order is lost, and the long search from each block is not needed.
    fn keeps_every_edge(&self, old: &mut Graph<'p>, new: &mut Graph<'p>) -> bool {
        let mut vertices = Vec::new();
        for &node in &self.examined.0 {
            vertices.extend(old.vertices(node));
            for call in &node.module().calls {
                vertices.extend(old.inputs_of_call(node, &call.name));
            }
        }
        for (node, call) in self.changed_calls(|caller| caller.old.place.node) {
            vertices.push(old.vertex(node, Symbol::Call(call.clone())));
            vertices.extend(old.inputs_of_call(node, call));
        }
        let mut covered = Covered::default();
        for vertex in vertices {
            for start in self.counterparts(&vertex, old, new) {
                let mut edges = awaited_by(&vertex, old);
                edges.retain(|edge| !self.is_covered(edge, &start, &mut covered, old, new));
                let awaited = self.nearest_counterparts(edges, old, new);
                if new.first_unreached(&start, &awaited).is_some() {
                    return false;
                }
            }
        }
        true
    }

    /// Whether `start` waits for a local that waits for all of the call `awaited`, which is gone. Many blocks can wait
    /// for one call of many resources, so each answer is kept.
    fn is_covered(
        &self,
        awaited: &Vertex,
        start: &Vertex,
        known: &mut Covered,
        old: &mut Graph<'p>,
        new: &mut Graph<'p>,
    ) -> bool {
        if Graph::call_of(awaited).is_none() {
            return false;
        }
        let edges = new.edges(start);
        let mut locals = edges.iter().filter(|(next, reason)| *reason == Reason::DependsOn && next.is_local());
        locals.any(|(local, _)| {
            *known.entry((awaited.clone(), local.clone())).or_insert_with(|| {
                let blocks = self.nearest_counterparts(vec![awaited.clone()], old, new);
                new.first_unreached(local, &blocks).is_none()
            })
        })
    }

    /// Each call, once, by which a module that was not examined leads to a change. `version` picks the old or the new.
    fn changed_calls(&self, version: impl Fn(&Caller<'p>) -> Node<'p>) -> Vec<(Node<'p>, &'p Name)> {
        let mut calls = Vec::new();
        for caller in &self.callers {
            calls.extend(caller.calls.iter().map(|&call| (version(caller), call)));
        }
        calls.sort_by_key(|(node, call)| (node.id(), *call));
        calls.dedup_by_key(|(node, call)| (node.id(), *call));
        calls
    }

    /// What each of `waiting` has become. For a value that is gone, what that waited for counts.
    fn nearest_counterparts(
        &self,
        mut waiting: Vec<Vertex>,
        old: &mut Graph<'p>,
        new: &mut Graph<'p>,
    ) -> Vec<Vec<Vertex>> {
        let mut found = Vec::new();
        let mut seen = FxHashSet::default();
        while let Some(vertex) = waiting.pop() {
            if !seen.insert(vertex.clone()) {
                continue;
            }
            let counterparts = self.counterparts(&vertex, old, new);
            if !counterparts.is_empty() {
                found.push(counterparts);
            } else if old.block(&vertex).is_none() {
                waiting.extend(awaited_by(&vertex, old));
            }
        }
        found
    }

    /// What a vertex of the older version has become. The instances of one block can have gone to several.
    fn counterparts(&self, vertex: &Vertex, old: &Graph<'p>, new: &mut Graph<'p>) -> Vec<Vertex> {
        if let Some(block) = old.block(vertex) {
            return self.successor_vertices(&block, new);
        }
        let (module, call) = (old.node_of(vertex).instance(), Graph::call_of(vertex));
        let module = call.map(|call| module.child(call, None)).unwrap_or(module);
        let mut path = self.routes.destination(&Address::of_module(module)).module.path();
        let call = call.and_then(|_| path.0.pop());
        let node = self.after.find(&path).filter(|node| call.as_ref().is_none_or(|call| node.call(call).is_some()));
        Vec::from_iter(node.and_then(|node| new.twin(vertex, node, call.as_ref())))
    }

    /// None for a block that is gone.
    fn successor_vertices(&self, block: &Address, new: &mut Graph<'p>) -> Vec<Vertex> {
        if self.claim.removes(self.before.root_id, block) {
            return Vec::new();
        }
        self.successors_of(block).iter().filter_map(|it| Some(vertex(new, self.after, it)?.1)).collect()
    }

    /// The blocks of the modules that were examined and of their callers, and one resource of each other module that
    /// these call. That one stands for its module, which waits as a whole for the `depends_on` of its call.
    fn ordered_blocks(&self) -> BTreeSet<Address> {
        let block =
            |node: Node<'_>, resource: &Resource| Address::of_resource(node.instance(), resource.addr.clone(), None);
        let callers = || self.callers.iter().map(|caller| caller.old.place.node);
        let mut blocks = BTreeSet::new();
        for node in callers() {
            blocks.extend(node.module().resources().map(|(_, resource)| block(node, resource)));
            let unread = node.calls().filter(|(_, child)| child.is_none());
            blocks.extend(unread.map(|(call, _)| Address::of_module(node.instance().child(&call.name, None))));
        }
        for child in
            self.examined.0.iter().copied().chain(callers()).flat_map(Node::calls).filter_map(|(_, child)| child)
        {
            blocks.extend(child.module().resources().next().map(|(_, resource)| block(child, resource)));
        }
        blocks.retain(|block| !self.claim.removes(self.before.root_id, block));
        blocks.extend(self.successors.keys().cloned());
        blocks
    }

    fn dependencies(&mut self, block: &Address, old: &mut Graph<'p>, new: &mut Graph<'p>) {
        let Some((node, start)) = vertex(old, self.before, block) else { return };
        let mut awaited = Vec::new();
        let mut successors = Vec::new();
        for other in explicitly_awaited(old, start) {
            let vertices = self.successor_vertices(&other, new);
            if !vertices.is_empty() {
                awaited.push(other);
                successors.push(vertices);
            }
        }
        for start in self.successor_vertices(block, new) {
            if let Some(lost) = new.first_unreached(&start, &successors) {
                self.differs(Aspect::Order, node, None, format!("{block} would no longer wait for {}", awaited[lost]));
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

/// What `vertex` directly waits for, but for its provider.
fn awaited_by(vertex: &Vertex, graph: &mut Graph<'_>) -> Vec<Vertex> {
    let edges = graph.edges(vertex);
    edges.iter().filter(|(_, reason)| *reason != Reason::Provider).map(|(next, _)| next.clone()).collect()
}

/// A new cycle passes through a provider, through a module that was examined, or into one of `calls`.
fn cycle<'p>(
    graph: &mut Graph<'p>,
    top: Node<'p>,
    examined: &[Node<'p>],
    calls: &[(Node<'p>, &Name)],
) -> Option<Vertex> {
    let mut starts = Vec::new();
    for &(node, call) in calls {
        starts.extend(graph.inputs_of_call(node, call));
    }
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
        for call in &module.calls {
            starts.extend(graph.inputs_of_call(node, &call.name));
        }
    }
    graph.cycle(starts)
}

/// A data source of a `check` that a resource waits for, as it does for all of a call. In an apply, that is a cycle.
fn awaited_by_a_resource<'p>(graph: &mut Graph<'p>, top: Node<'p>) -> Option<String> {
    let mut scoped = FxHashSet::default();
    for node in top.all() {
        let checks = node.module().files().flat_map(|file| file.blocks()).filter(|block| block.kind == "check");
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

/// The nearest blocks that `start` waits for by way of a `depends_on`.
fn explicitly_awaited(graph: &mut Graph<'_>, start: Vertex) -> BTreeSet<Address> {
    let mut found = BTreeSet::new();
    let mut seen = FxHashSet::default();
    let mut waiting = vec![(start, false)];
    while let Some((vertex, was_explicit)) = waiting.pop() {
        for (next, reason) in graph.edges(&vertex).iter().filter(|(_, reason)| *reason != Reason::Provider) {
            let is_explicit = was_explicit || *reason == Reason::DependsOn;
            if !seen.insert((next.clone(), is_explicit)) {
                continue;
            }
            match graph.block(next) {
                Some(block) if is_explicit => _ = found.insert(block),
                Some(_) => {}
                None => waiting.push((next.clone(), is_explicit)),
            }
        }
    }
    found
}
