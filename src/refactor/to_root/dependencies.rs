//! What the chosen blocks need: variables, locals, data sources and provider configurations, at any depth.
//!
//! None of these holds an object, so both roots can have one. Each is copied, unless the destination has the same
//! already, and it leaves the source if nothing that stays needs it.

use std::collections::{BTreeMap, BTreeSet};

use super::route::{Route, label};
use super::{cross_reads, providers, values};
use crate::addr::{Mode, Name};
use crate::config::{Module, functions};
use crate::model::index::reachable;
use crate::model::{Role, Symbol};
use crate::refactor::carry::MovedBlocks;
use crate::refactor::mv::rename::Names;
use crate::rewrite::expression;
use crate::rewrite::names::{Taken, joined};
use crate::syntax::{Block, Expr, ExprKind};

pub struct Dependencies {
    pub chosen: Names,
    /// The chosen blocks and all that they need, each with its name in the destination.
    pub names: Names,
    /// Those of `names` that the destination has already.
    pub present: BTreeSet<Symbol>,
    /// Those of `names` that the source loses.
    pub leaving: BTreeSet<Symbol>,
}

/// What each thing in the source reads. Under `None` is what `check` blocks, tests and the like read.
type Reads = BTreeMap<Option<Symbol>, BTreeSet<Symbol>>;

impl Dependencies {
    pub fn pack(route: Route<'_>, chosen: Names) -> Self {
        let moving = MovedBlocks::new(route.source, chosen.clone()).with_imports();
        let reads = reads(route, &moving);
        let mut taken = Taken::of(route.destination.module());
        for new in chosen.values() {
            taken.reserve(new.clone());
        }
        let dependencies = Self { names: chosen.clone(), chosen, present: BTreeSet::new(), leaving: BTreeSet::new() };
        let mut collector = Collector { route, reads: &reads, taken, seen: BTreeSet::new(), dependencies };
        for block in moving.names.keys() {
            collector.add_needs_of(block);
        }
        let mut dependencies = collector.dependencies;
        let kept = dependencies.kept(route, &moving, &reads);
        dependencies.leaving = dependencies.names.keys().filter(|symbol| !kept.contains(symbol)).cloned().collect();
        dependencies
    }

    /// What the source still needs.
    fn kept(&self, route: Route<'_>, moving: &MovedBlocks<'_>, reads: &Reads) -> BTreeSet<Symbol> {
        let must_stay = |symbol: &Symbol| match symbol {
            _ if !self.names.contains_key(symbol) || !moving.can_leave(symbol) => true,
            Symbol::Provider(reference) => !providers::can_leave(route.source, reference, &self.chosen),
            _ => false,
        };
        let all = Symbol::all_in(route.source.module()).into_iter().chain(self.names.keys().cloned());
        let mut waiting: Vec<Symbol> = all.filter(must_stay).collect();
        waiting.extend(reads.get(&None).into_iter().flatten().cloned());
        waiting.retain(|symbol| !self.chosen.contains_key(symbol));
        reachable(waiting, |symbol| {
            let read = reads.get(&Some(symbol.clone())).into_iter().flatten();
            read.filter(|it| !self.chosen.contains_key(it)).cloned().collect()
        })
    }

    /// What has to be written in the destination.
    pub fn written(&self) -> Names {
        let mut names = self.names.clone();
        names.retain(|old, _| !self.present.contains(old));
        names
    }

    pub fn variables(&self) -> impl Iterator<Item = (&Name, &Name)> {
        self.names.iter().filter_map(|pair| match pair {
            (Symbol::Variable(old), Symbol::Variable(new)) => Some((old, new)),
            _ => None,
        })
    }
}

fn reads(route: Route<'_>, moving: &MovedBlocks<'_>) -> Reads {
    let mut reads = Reads::new();
    let first = moving.names.keys().next();
    for found in moving.uses.iter().filter(|found| found.role != Role::Target) {
        // The destination has its own outputs' values at hand.
        if cross_reads::output_read(found, route.source, route.destination).is_some() {
            continue;
        }
        let owner = match found.owner() {
            // An `import` block that goes along. What it reads is as good as read by a chosen block.
            None if moving.carries(found) => first.cloned(),
            owner => owner,
        };
        reads.entry(owner).or_default().insert(found.symbol.clone());
    }
    for symbol in Symbol::all_in(route.source.module()) {
        let used = providers::used_by(route.source, &symbol).into_iter().map(Symbol::Provider);
        reads.entry(Some(symbol)).or_default().extend(used);
    }
    reads
}

struct Collector<'p, 'r> {
    route: Route<'p>,
    reads: &'r Reads,
    taken: Taken,
    seen: BTreeSet<Symbol>,
    dependencies: Dependencies,
}

impl Collector<'_, '_> {
    fn add_needs_of(&mut self, symbol: &Symbol) {
        for need in self.reads.get(&Some(symbol.clone())).into_iter().flatten() {
            let can_be_copied = match need {
                Symbol::Resource(addr) => addr.mode != Mode::Managed && need.is_declared_in(self.route.source.module()),
                Symbol::Variable(_) | Symbol::Local(_) => need.is_declared_in(self.route.source.module()),
                Symbol::Provider(_) => true,
                Symbol::Call(_) | Symbol::Output(_) => false,
            };
            if can_be_copied && !self.dependencies.chosen.contains_key(need) && self.seen.insert(need.clone()) {
                self.add_needs_of(need);
                self.add(need);
            }
        }
    }

    fn add(&mut self, symbol: &Symbol) {
        let name = match self.twin(symbol) {
            Some(twin) => {
                self.dependencies.present.insert(symbol.clone());
                twin
            }
            None => self.new_name(symbol),
        };
        self.dependencies.names.insert(symbol.clone(), name);
    }

    /// What in the destination has the same value.
    fn twin(&self, symbol: &Symbol) -> Option<Symbol> {
        let (here, there) = (self.route.source.module(), self.route.destination.module());
        let is_there =
            |need: &Symbol| self.dependencies.present.contains(need) && self.dependencies.names[need] == *need;
        let mut needs = self.reads.get(&Some(symbol.clone())).into_iter().flatten();
        let reads_the_same = needs.all(|need| need == symbol || is_there(need));
        let is_same = match symbol {
            Symbol::Variable(name) => values::is_same_variable(self.route, name),
            _ if !reads_the_same => false,
            Symbol::Provider(reference) => return providers::twin(self.route, reference).map(Symbol::Provider),
            _ => {
                gist(symbol, there).is_some_and(|text| gist(symbol, here) == Some(text))
                    && !reads_its_folder(symbol, here)
            }
        };
        is_same.then(|| symbol.clone())
    }

    fn new_name(&mut self, symbol: &Symbol) -> Symbol {
        if let Symbol::Provider(reference) = symbol {
            return providers::new_name(self.route, reference, &mut self.taken);
        }
        if let Symbol::Variable(name) = symbol
            && values::has_other_values(self.route, name)
        {
            self.taken.reserve(symbol.clone());
        }
        let prefixed = joined(&[&label(self.route.source, self.route.destination), symbol.name()]);
        self.taken.claim(symbol, &[symbol.name().to_owned(), prefixed])
    }
}

/// Whether the same text can mean another file in another root.
fn reads_its_folder(symbol: &Symbol, module: &Module) -> bool {
    let takes_a_path = |name: &str| matches!(name.rsplit('_').next(), Some("path" | "file" | "filename" | "dir"));
    let mut values: Vec<&Expr> = Vec::from_iter(module.local(symbol.name()).map(|local| local.expr));
    let mut found = false;
    if let Some(block) = symbol.block_in(module) {
        values.clear();
        block.base().arguments(&mut Vec::new(), &mut |name, value, _| {
            found |= takes_a_path(name);
            values.push(value);
        });
    }
    for value in values {
        value.walk(&mut |expr| {
            found |= match &expr.kind {
                ExprKind::Call(call) => functions::reads_path(&call.name),
                ExprKind::Object(members) => members.iter().filter_map(|it| it.key.as_str()).any(takes_a_path),
                _ => matches!(expr.as_reference(), Some(("path", _))),
            };
        });
    }
    found
}

/// What a local, a data source or a provider says, whatever its layout. `None` if that is not written in one place.
pub fn gist(symbol: &Symbol, module: &Module) -> Option<String> {
    if let Symbol::Local(name) = symbol {
        return module.local(name).map(|value| expression::printed(value.expr));
    }
    let [block] = symbol.block_in(module)?.parts() else { return None };
    Some(block_gist(block))
}

fn block_gist(block: &Block) -> String {
    let is_setting = |name: &str| block.kind != "provider" || !matches!(name, "alias" | "version");
    let settings = block.body.attributes.iter().filter(|it| is_setting(&it.name));
    let mut lines: Vec<String> =
        settings.map(|it| format!("{} = {}\n", it.name, expression::printed(&it.value))).collect();
    lines.sort();
    lines.extend(block.body.blocks.iter().map(|it| format!("{} {:?} {{\n{}}}\n", it.kind, it.labels, block_gist(it))));
    lines.concat()
}
