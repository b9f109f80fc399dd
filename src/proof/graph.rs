//! What waits for what in one version of a root, as the engine orders it. Only the part that is asked for is read.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::addr::{Address, Name, ProviderRef};
use crate::config::{Call, Declared};
use crate::model::{Binding, Node, NodeId, Role, Symbol, Use, references};

/// A step of the engine's, in all instances of one module.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Vertex {
    node: NodeId,
    step: Step,
}

impl Vertex {
    pub fn is_local(&self) -> bool {
        matches!(self.step, Step::Symbol(Symbol::Local(_)))
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Step {
    /// For a call, this is the end of everything in it.
    Symbol(Symbol),
    /// A call's `count`, `for_each` and `depends_on`, which everything in it waits for.
    Start(Name),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reason {
    Value,
    DependsOn,
    Provider,
}

type Edges = Vec<(Vertex, Reason)>;

#[derive(Default)]
pub(super) struct Graph<'p> {
    nodes: FxHashMap<NodeId, Node<'p>>,
    edges: FxHashMap<Vertex, Rc<Edges>>,
}

impl<'p> Graph<'p> {
    pub fn vertex(&mut self, node: Node<'p>, symbol: Symbol) -> Vertex {
        self.at(node, Step::Symbol(symbol))
    }

    fn at(&mut self, node: Node<'p>, step: Step) -> Vertex {
        self.nodes.insert(node.id(), node);
        Vertex { node: node.id(), step }
    }

    /// Everything that a module declares.
    pub fn vertices(&mut self, node: Node<'p>) -> Vec<Vertex> {
        let module = node.module();
        let resources = module.resources().map(|(_, resource)| Symbol::Resource(resource.addr.clone()));
        let calls = module.calls.iter().map(|call| Symbol::Call(call.name.clone()));
        let outputs = module.outputs.keys().cloned().map(Symbol::Output);
        let locals = module.local_names().cloned().map(Symbol::Local);
        let variables = module.variables.keys().cloned().map(Symbol::Variable);
        let all = resources.chain(calls).chain(outputs).chain(locals).chain(variables);
        all.map(|symbol| self.vertex(node, symbol)).collect()
    }

    /// The start of a call, and the variables that its arguments set.
    pub fn inputs_of_call(&mut self, node: Node<'p>, call: &Name) -> Vec<Vertex> {
        let mut found = vec![self.at(node, Step::Start(call.clone()))];
        if let Some((_, Some(child))) = node.call(call) {
            found
                .extend(child.module().variables.keys().map(|name| self.vertex(child, Symbol::Variable(name.clone()))));
        }
        found
    }

    pub fn node_of(&self, vertex: &Vertex) -> Node<'p> {
        self.nodes[&vertex.node]
    }

    /// The name of the call that `vertex` is the start or the end of.
    pub fn call_of(vertex: &Vertex) -> Option<&Name> {
        match &vertex.step {
            Step::Start(name) | Step::Symbol(Symbol::Call(name)) => Some(name),
            Step::Symbol(_) => None,
        }
    }

    /// The same step as `like` in `node`, if that declares it. For a call, `call` is its name there.
    pub fn twin(&mut self, like: &Vertex, node: Node<'p>, call: Option<&Name>) -> Option<Vertex> {
        let step = match (&like.step, call) {
            (Step::Start(_), Some(call)) => Step::Start(call.clone()),
            (Step::Symbol(Symbol::Call(_)), Some(call)) => Step::Symbol(Symbol::Call(call.clone())),
            (Step::Symbol(symbol), None) if symbol.is_declared_in(node.module()) => like.step.clone(),
            _ => return None,
        };
        Some(self.at(node, step))
    }

    /// The position of the first of `wanted` of which `start` waits for no vertex. The search looks nearby first, and
    /// ends once it has found one of each.
    pub fn first_unreached(&mut self, start: &Vertex, wanted: &[Vec<Vertex>]) -> Option<usize> {
        let mut unreached: BTreeSet<usize> = (0..wanted.len()).collect();
        let mut positions: FxHashMap<&Vertex, Vec<usize>> = FxHashMap::default();
        for (position, vertices) in wanted.iter().enumerate() {
            for vertex in vertices {
                positions.entry(vertex).or_default().push(position);
            }
        }
        let mut seen = FxHashSet::default();
        let mut waiting = VecDeque::from([start.clone()]);
        while let Some(vertex) = waiting.pop_front().filter(|_| !unreached.is_empty()) {
            for (next, _) in self.edges(&vertex).iter().filter(|(next, _)| seen.insert(next.clone())) {
                for position in positions.get(next).into_iter().flatten() {
                    unreached.remove(position);
                }
                waiting.push_back(next.clone());
            }
        }
        unreached.first().copied()
    }

    /// The block of a vertex that stands for objects: a resource, or a call whose module was not read.
    pub fn block(&self, vertex: &Vertex) -> Option<Address> {
        let node = self.nodes[&vertex.node];
        match &vertex.step {
            Step::Symbol(Symbol::Resource(addr)) => Some(Address::of_resource(node.instance(), addr.clone(), None)),
            Step::Symbol(Symbol::Call(name)) if node.call(name)?.1.is_none() => {
                Some(Address::of_module(node.instance().child(name, None)))
            }
            _ => None,
        }
    }

    pub fn describe(&self, vertex: &Vertex) -> (Node<'p>, String) {
        let node = self.nodes[&vertex.node];
        match &vertex.step {
            Step::Symbol(symbol) => (node, node.path().qualify(symbol)),
            Step::Start(name) => (node, node.path().child(name).to_string()),
        }
    }

    pub fn edges(&mut self, vertex: &Vertex) -> Rc<Edges> {
        if let Some(known) = self.edges.get(vertex) {
            return Rc::clone(known);
        }
        let node = self.nodes[&vertex.node];
        let mut edges = Edges::new();
        match &vertex.step {
            Step::Symbol(symbol) => self.of_symbol(node, symbol, &mut edges),
            Step::Start(name) => self.of_call(node, name, |argument| !Call::is_input(argument), &mut edges),
        }
        if let Some((parent, call)) = node.caller() {
            edges.push((self.at(parent, Step::Start(call.name.clone())), Reason::Value));
        }
        let edges = Rc::new(edges);
        self.edges.insert(vertex.clone(), Rc::clone(&edges));
        edges
    }

    fn of_symbol(&mut self, node: Node<'p>, symbol: &Symbol, edges: &mut Edges) {
        let module = node.module();
        match symbol {
            Symbol::Variable(name) => {
                let Some((parent, call)) = node.caller() else { return };
                if let Some(part) = call.block.parts().iter().rfind(|part| part.body.attribute(name).is_some()) {
                    self.of_uses(parent, references::in_argument(part, name), edges);
                }
            }
            Symbol::Local(name) => {
                let uses = module.locals_block(name).map(|block| references::in_argument(block, name));
                self.of_uses(node, uses.unwrap_or_default(), edges);
            }
            Symbol::Output(name) => self.of_blocks(node, module.outputs.get(name).map_or(&[], |it| it.parts()), edges),
            Symbol::Provider(reference) => {
                self.of_blocks(node, module.provider(reference).map_or(&[], |it| it.block.parts()), edges)
            }
            Symbol::Resource(addr) => {
                let Some(block) = module.resource(addr) else { return };
                self.of_blocks(node, block.parts(), edges);
                // A condition can read the resource that it is in.
                edges.retain(|(other, _)| other.step != Step::Symbol(symbol.clone()) || other.node != node.id());
                self.of_providers(node, block.summary().map(|resource| resource.uses()), edges);
            }
            Symbol::Call(name) => match node.call(name) {
                Some((_, Some(child))) => edges.extend(self.vertices(child).into_iter().map(|it| (it, Reason::Value))),
                Some((call, None)) => {
                    self.of_call(node, name, |_| true, edges);
                    self.of_providers(node, call.passed.iter().map(|passed| passed.parent.reference.clone()), edges);
                }
                None => {}
            },
        }
    }

    fn of_call(&mut self, node: Node<'p>, name: &str, is_wanted: impl Fn(&str) -> bool, edges: &mut Edges) {
        let Some(call) = node.module().call(name) else { return };
        for (part, argument) in call.block.attributes().filter(|(_, argument)| is_wanted(&argument.name)) {
            self.of_uses(node, references::in_argument(part, &argument.name), edges);
        }
    }

    fn of_blocks(&mut self, node: Node<'p>, parts: &'p [Declared], edges: &mut Edges) {
        for part in parts {
            self.of_uses(node, references::in_block(&part.file, part), edges);
        }
    }

    fn of_providers(&mut self, node: Node<'p>, used: impl IntoIterator<Item = ProviderRef>, edges: &mut Edges) {
        for reference in used {
            if let Binding::Block { node, provider, .. } = node.resolve(&reference) {
                edges.push((self.vertex(node, Symbol::Provider(provider.reference.clone())), Reason::Provider));
            }
        }
    }

    fn of_uses(&mut self, node: Node<'p>, uses: Vec<Use<'p>>, edges: &mut Edges) {
        for found in uses {
            let reason = if found.role == Role::Dependency { Reason::DependsOn } else { Reason::Value };
            let (node, symbol) = one_output(node, &found).unwrap_or((node, found.symbol));
            edges.push((self.vertex(node, symbol), reason));
        }
    }

    /// A vertex on a cycle that can be reached from `starts`.
    pub fn cycle(&mut self, starts: Vec<Vertex>) -> Option<Vertex> {
        let mut done = FxHashSet::default();
        let mut open = FxHashSet::default();
        let mut path: Vec<(Option<Vertex>, Vec<Vertex>)> = vec![(None, starts)];
        while let Some((vertex, ahead)) = path.last_mut() {
            let Some(next) = ahead.pop() else {
                if let Some(vertex) = vertex.take() {
                    open.remove(&vertex);
                    done.insert(vertex);
                }
                path.pop();
                continue;
            };
            if open.contains(&next) {
                return Some(next);
            }
            if !done.contains(&next) {
                open.insert(next.clone());
                let ahead = self.edges(&next).iter().map(|(vertex, _)| vertex.clone()).collect();
                path.push((Some(next), ahead));
            }
        }
        None
    }
}

/// The engine waits for just one output where the way to it is written out. Otherwise it waits for the whole call.
fn one_output<'p>(node: Node<'p>, found: &Use<'p>) -> Option<(Node<'p>, Symbol)> {
    let Symbol::Call(name) = &found.symbol else { return None };
    let (call, child) = node.call(name)?;
    let output = found.output(call)?.name()?;
    let first = found.rest.first()?;
    let is_computed = first.is_splat() || first.key().is_some_and(|key| !key.references().is_empty());
    if is_computed { None } else { Some((child?, Symbol::Output(output.into()))) }
}
