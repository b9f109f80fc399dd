//! The result loads: it has no fault that the older version lacked.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::comparison::Comparison;
use super::finding::Aspect;
use super::rules::RULES;
use super::untouched::Edits;
use crate::addr::{Address, Mode, ModulePath, Name, ResourceAddr, Target};
use crate::config::{Call, ConfigFile, ProviderUse, Repetition, Variable};
use crate::eval::validation::{self, Doubt};
use crate::eval::{Place, TooDeep};
use crate::model::{FolderId, Node, Role, Statement, Symbol, Use, faults, references};
use crate::source::{Location, Span};
use crate::syntax::Block;

/// What the engine would refuse in one folder, each with a place if it has one.
type Faults = BTreeMap<String, Option<Location>>;

/// How much of a module can hold a new fault.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    /// Its values are as they were, so only providers and new outputs can.
    Wiring,
    Whole,
}

impl<'p> Comparison<'p> {
    pub(super) fn loading(&mut self) {
        if self.is_across() {
            return;
        }
        for problem in self.after.project.tree_problems(self.after.root_id) {
            if self.before.project.tree_problems(self.before.root_id).is_empty() {
                self.differs(Aspect::Loading, self.after, problem.location().cloned(), problem.summary.clone());
            }
        }
        let examined: BTreeSet<FolderId> = self.examined.1.iter().map(|node| node.folder_id()).collect();
        let mut seen = BTreeSet::new();
        for node in self.after.all() {
            self.provider_faults(node);
            if !seen.insert(node.folder_id()) {
                continue;
            }
            if examined.contains(&node.folder_id()) {
                self.folder_faults(node, Extent::Whole);
                self.first_call(node);
                self.test_files(node);
                self.validation(node);
                self.secret_keys(node, self.formerly(node).first().copied());
            } else if self.has_changes() && self.has_other_values(node) {
                // That is a caller, or a module with no instance, which the engine loads all the same.
                self.folder_faults(node, Extent::Whole);
                self.test_files(node);
            } else if self.is_edited(node) {
                self.folder_faults(node, Extent::Wiring);
            }
        }
        if self.has_changes() {
            self.rejected_moves();
            self.removed_and_declared();
            self.provider_versions();
        }
    }

    /// Whether more than providers has changed in or below `node`.
    fn has_other_values(&self, node: Node<'p>) -> bool {
        match self.formerly(node).first() {
            Some(&old) => self.untouched.tree(old, node) != Edits::None,
            None => self.is_edited(node),
        }
    }

    /// A provider's upgrade leaves the lock file to `init -upgrade`, and says so.
    fn provider_versions(&mut self) {
        if self.claim.provider_upgrade.is_some() {
            return;
        }
        let known = self.before.unmet_providers();
        for source in self.after.unmet_providers() {
            if !known.contains(&source) {
                let summary =
                    format!("`init` would find no version of {source} that each module and the lock file admit");
                self.differs(Aspect::Loading, self.after, None, summary);
            }
        }
    }

    pub(super) fn is_edited(&self, node: Node<'_>) -> bool {
        node.project.is_edited_since(self.before.project, node.folder_id())
    }

    /// The uses that the older version of this root makes of `node`'s folder.
    pub(super) fn formerly(&self, node: Node<'p>) -> Vec<Node<'p>> {
        let by_dir = self.old_uses.get_or_init(|| {
            let source = self.claim.transfer.iter().flat_map(|it| self.before.project.top(it.source).all());
            let mut by_dir: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for old in self.before.all().chain(source) {
                by_dir.entry(old.module().dir.as_path()).or_default().push(old);
            }
            by_dir
        });
        by_dir.get(node.module().dir.as_path()).cloned().unwrap_or_default()
    }

    fn provider_faults(&mut self, node: Node<'p>) {
        let found = faults(node);
        if found.is_empty() {
            return;
        }
        let known: BTreeSet<_> = self.formerly(node).into_iter().flat_map(faults).collect();
        for (reference, fault) in found {
            let old = self.claim.providers.any_old_name(&reference);
            if !known.contains(&(old.clone(), fault)) && !known.contains(&(reference.clone(), fault)) {
                let summary =
                    format!("{} would refuse the result: {} {fault}", node.target(), node.path().qualify(reference));
                self.differs(Aspect::Loading, node, None, summary);
            }
        }
    }

    fn folder_faults(&mut self, node: Node<'p>, extent: Extent) {
        let found = self.faults_of(node, extent);
        if found.is_empty() {
            return;
        }
        let known = self.formerly(node).first().map(|&old| self.faults_of(old, Extent::Whole)).unwrap_or_default();
        for (fault, at) in found.into_iter().filter(|(fault, _)| !known.contains_key(fault)) {
            self.differs(Aspect::Loading, node, at, format!("{} would refuse the result: {fault}", node.target()));
        }
    }

    fn faults_of(&mut self, node: Node<'p>, extent: Extent) -> Faults {
        let module = node.module();
        let mut faults = Faults::new();
        let mut uses = Vec::new();
        for file in module.files().filter(|file| file.is_on_disk()) {
            faults.extend(newer_syntax(node, file));
            let blocks = if extent == Extent::Whole { &file.document().body.blocks } else { file.blocks() };
            for block in
                blocks.iter().filter(|it| extent == Extent::Whole || matches!(it.kind.as_str(), "provider" | "output"))
            {
                uses.extend(references::in_block(file, block));
                for rule in RULES {
                    faults.extend((rule.find)(node, block).map(|span| (rule.fault.to_owned(), Some(file.at(span)))));
                }
            }
        }
        self.lost_marks(node, extent, &mut faults);
        faults.extend(unconfigured_queries(node));
        if extent == Extent::Whole {
            uses.extend(references::in_tests(node.project, node.folder_id()));
            repeated_names(node, &mut faults);
            faults.extend(unknown_remote_states(node));
            for child in node.calls().filter_map(|(_, child)| child) {
                faults.extend(self.newly_wrong_arguments(child));
            }
        }
        for found in &uses {
            faults.extend(dangling(node, found).map(|fault| (fault, Some(found.location()))));
        }
        let unreadable = module.errors.iter().map(|(at, message)| (message.clone(), Some(at.clone())));
        faults.extend(unreadable.chain(missing_folders(node)));
        faults
    }

    /// A doubt about the same argument of the same type in the older version is one that the engine has settled.
    fn validation(&mut self, node: Node<'p>) {
        let predecessors = OnceCell::new();
        let is_deployed = |symbol: &Symbol| {
            let predecessors = predecessors.get_or_init(|| self.predecessors());
            let old = symbol.address().and_then(|block| predecessors.get(&block.inside(&node.instance())));
            old.is_some_and(|old| validation::is_deployed(self.before, old))
        };
        let mut doubts = validation::doubts(node, &is_deployed);
        let source = self.claim.transfer.iter().flat_map(|transfer| self.before.project.top(transfer.source).all());
        for old in self.examined.0.iter().copied().chain(source) {
            if doubts.is_empty() {
                return;
            }
            for known in validation::doubts(old, &|_| false) {
                doubts.retain(|doubt| !is_same_doubt(doubt, &known));
            }
        }
        for doubt in doubts {
            let summary = format!("{} would refuse the result: {doubt}", node.target());
            self.differs(Aspect::Loading, node, Some(doubt.value.location()), summary);
        }
    }

    /// For each new block, an old one whose objects it gets.
    fn predecessors(&self) -> BTreeMap<Address, Address> {
        let pairs = self.successors.iter().flat_map(|(old, new)| new.iter().map(|new| (new.clone(), old.clone())));
        pairs.collect()
    }

    /// A call that did not fit its module before may still be renamed or moved, and so may the variable that it lacks.
    fn newly_wrong_arguments(&self, child: Node<'p>) -> Faults {
        let wrong = wrong_arguments(child);
        if wrong.is_empty() || self.formerly(child).into_iter().any(|old| wrong_arguments(old).len() >= wrong.len()) {
            return Faults::new();
        }
        wrong
    }

    /// An ephemeral value can pass only through a variable or an output that says so.
    fn lost_marks(&mut self, node: Node<'p>, extent: Extent, faults: &mut Faults) {
        let could_have_one = |node: Node<'_>| node.module().files().any(|it| it.may_be_ephemeral);
        if !node.lineage().chain(node.calls().filter_map(|(_, child)| child)).any(could_have_one) {
            return;
        }
        let place = self.evaluator.any_place(node);
        let module = node.module();
        let variables = module
            .variables
            .iter()
            .filter(|_| extent == Extent::Whole)
            .map(|(name, it)| (Symbol::Variable(name.clone()), it));
        for (symbol, block) in
            variables.chain(module.outputs.iter().map(|(name, it)| (Symbol::Output(name.clone()), it)))
        {
            let value = match &symbol {
                Symbol::Variable(name) => self.evaluator.variable_value(&place, name),
                _ => self.evaluator.output_value(&place, symbol.name()),
            };
            if value.is_ok_and(|value| self.evaluator.is_ephemeral(value)) && block.flag("ephemeral") != Some(true) {
                faults
                    .insert(format!("{symbol} gets an ephemeral value, and is not ephemeral"), Some(block.location()));
            }
        }
    }

    pub(super) fn rejected_moves(&mut self) {
        let routes = std::rc::Rc::clone(&self.routes);
        let known: BTreeSet<_> = routes.old.contradictions().into_iter().map(|(_, reason)| reason).collect();
        let mut rejected: Vec<_> =
            routes.new.contradictions().into_iter().filter(|(_, why)| !known.contains(why)).collect();
        let old: BTreeSet<_> = routes.old.statements().iter().map(Statement::absolute).collect();
        for statement in routes.new.statements() {
            let absolute = statement.absolute();
            if self.is_still_declared(statement)
                && !(old.contains(&absolute) && self.before.declaring(&absolute.from).is_some() && absolute.is_whole())
            {
                rejected.push((*statement, format!("{} is still declared", absolute.from)));
            } else if !old.contains(&absolute) {
                rejected.extend(statement.unsupported().map(|reason| (*statement, reason)));
            }
        }
        for (statement, reason) in rejected {
            let summary = format!("{} would refuse a moved block: {reason}", statement.node.target());
            self.differs(Aspect::Move, statement.node, statement.block.map(|block| block.location()), summary);
        }
        for node in self.examined.1.clone().into_iter().filter(|node| !node.module().history.malformed.is_empty()) {
            let known = self.formerly(node).first().map_or(0, |old| old.module().history.malformed.len());
            for (at, reason) in node.module().history.malformed.iter().skip(known) {
                self.differs(
                    Aspect::Move,
                    node,
                    Some(at.clone()),
                    format!("{} would refuse this block: {reason}", node.target()),
                );
            }
        }
    }

    fn first_instance(&mut self, node: Node<'p>) -> Result<Option<Place<'p>>, TooDeep> {
        let Some((parent, call)) = node.caller() else { return Ok(Some(Place::top(node))) };
        let Some(parent) = self.first_instance(parent)? else { return Ok(None) };
        let instances = self.evaluator.instances(&parent, &call.block)?;
        Ok(instances.keys.first().map(|key| parent.child(call, node, key.clone())))
    }

    fn is_still_declared(&mut self, statement: &Statement<'p>) -> bool {
        let Ok(Some(place)) = self.first_instance(statement.node) else { return false };
        let from = statement.relocation.from.inside(&place.instance);
        let Some(node) = self.after.declaring(&from) else { return false };
        if node.lineage().count() < from.module.0.len() + usize::from(from.resource.is_some()) {
            return false;
        }
        if statement.relocation.is_whole() {
            let parent = crate::addr::ModuleInstance(from.module.0[..node.lineage().count() - 1].to_vec());
            return matches!(self.module_at(&parent), Ok(Some(_)));
        }
        let Ok(Some(instance)) = self.instance_at(&from) else { return false };
        self.evaluator.instances(&instance.place, instance.block).is_ok_and(|it| it.decided_by.is_none())
    }
}

fn is_same_doubt(one: &Doubt<'_>, other: &Doubt<'_>) -> bool {
    one.block.named("") == other.block.named("") && one.argument == other.argument && one.reason == other.reason
}

fn dangling(node: Node<'_>, found: &Use<'_>) -> Option<String> {
    if found.role == Role::Past {
        return None;
    }
    if !found.symbol.is_declared_in(node.module()) {
        // There the engine lets it pass until the block has an element, so it is a lesser fault than elsewhere.
        let place = if is_in_dynamic_block(found.block, found.span) { ", and a dynamic block reads it" } else { "" };
        return Some(format!("{} is not declared{place}", found.symbol));
    }
    if found.role == Role::Target && found.symbol.address().is_some() {
        let address = crate::config::history::address(found.expr)?;
        return node.declaring(&address).is_none().then(|| format!("{address} is not declared"));
    }
    if found.role == Role::Trigger && !matches!(found.symbol, Symbol::Resource(_)) {
        return Some(format!("replace_triggered_by names {}, which is no resource", found.symbol));
    }
    let Symbol::Call(name) = &found.symbol else { return None };
    let (call, child) = node.call(name)?;
    // Some engines know the instances of a call only by their outputs.
    let picks_instance = found.role == Role::Value && found.rest.first().is_some_and(|step| step.key().is_some());
    if picks_instance && call.repetition().is_some() && child?.module().outputs.is_empty() {
        return Some(format!("an instance of module.{name} is read, and the module has no outputs"));
    }
    let output = found.output(call)?.name()?;
    (!child?.module().outputs.contains_key(output)).then(|| format!("module.{name} has no output {output}"))
}

fn is_in_dynamic_block(block: &Block, span: Span) -> bool {
    let mut around = block.body.blocks.iter().filter(|nested| nested.span.contains(span));
    around.any(|nested| nested.kind == "dynamic" || is_in_dynamic_block(nested, span))
}

/// Where the call of `child` does not fit its variables.
fn wrong_arguments(child: Node<'_>) -> Faults {
    let mut faults = Faults::new();
    let Some((_, call)) = child.caller() else { return faults };
    let variables = &child.module().variables;
    for (part, argument) in call.block.attributes().filter(|(_, it)| Call::is_input(&it.name)) {
        if !variables.contains_key(&argument.name) {
            let fault = format!("{} has no variable {}", child.module().dir.display(), argument.name);
            faults.insert(fault, Some(part.file.at(argument.name_span)));
        }
    }
    for (name, variable) in variables {
        if Variable(variable).default().is_none() && call.input(name).is_none() {
            faults.insert(format!("a call does not set var.{name}"), Some(call.block.location()));
        }
    }
    faults
}

fn newer_syntax(node: Node<'_>, file: &ConfigFile) -> Option<(String, Option<Location>)> {
    let marking = Target::terraform(0, 15);
    let calls_sensitive = node.target() < marking && file.source.text.contains("sensitive(");
    let floor = file.era.floor.max(calls_sensitive.then_some(marking))?.on(node.target().flavor());
    (floor > node.target()).then(|| (format!("a file has syntax of {floor}"), Some(file.at(Default::default()))))
}

fn missing_folders(node: Node<'_>) -> impl Iterator<Item = (String, Option<Location>)> {
    let is_lost = move |call: &&Call| {
        let is_local = call.source().is_some_and(|source| source.starts_with("./") || source.starts_with("../"));
        is_local && !matches!(node.folder().callee(call), crate::model::Callee::Local(_))
    };
    let lost = node.module().calls.iter().filter(is_lost);
    lost.map(|call| (format!("{} is not a module", call.source().unwrap_or_default()), Some(call.block.location())))
}

fn repeated_names(node: Node<'_>, faults: &mut Faults) {
    let mut seen = BTreeSet::new();
    for file in node.module().entries.iter().filter(|entry| !entry.is_override()).map(|entry| &entry.file) {
        let blocks = &file.document().body.blocks;
        let mut names: Vec<_> =
            references::declarations(file).into_iter().map(|(it, at)| (it.to_string(), at)).collect();
        for block in blocks {
            match block.kind.as_str() {
                "check" => names.push((format!("check.{}", block.label(0)), block.header())),
                "provider" => names.extend(Symbol::declared_by(block, "").map(|it| (it.to_string(), block.header()))),
                _ => {}
            }
        }
        for (name, span) in names {
            if !seen.insert(name.clone()) {
                faults.insert(format!("{name} is declared twice"), Some(file.at(span)));
            }
        }
    }
}

/// OpenTofu picks the key for a remote state by the address of its data source.
fn unknown_remote_states(node: Node<'_>) -> Faults {
    let mut faults = Faults::new();
    for (file, settings) in node.module().blocks_of("terraform") {
        let lists = settings.body.blocks_of("encryption").flat_map(|it| it.body.blocks_of("remote_state_data_sources"));
        for entry in lists.flat_map(|list| list.body.blocks_of("remote_state_data_source")) {
            if !reads_remote_state(node, entry.label(0)) {
                let fault = format!("the encryption settings name the remote state {}, which is gone", entry.label(0));
                faults.insert(fault, Some(file.at(entry.header())));
            }
        }
    }
    faults
}

/// `label` is `net`, `app.net` or `app.net[0]`, with a word for each call on the way.
fn reads_remote_state(top: Node<'_>, label: &str) -> bool {
    let (path, key) = label.split_once('[').map_or((label, None), |(path, key)| (path, Some(key)));
    let mut words: Vec<Name> = path.split('.').map(Name::from).collect();
    let name = words.pop().unwrap_or_default();
    let addr = ResourceAddr { mode: Mode::Data, kind: "terraform_remote_state".into(), name };
    let repetition = top.find(&ModulePath(words)).and_then(|node| node.module().repetition_of(&addr));
    repetition.is_some_and(|repetition| match key {
        None => repetition == Repetition::Once,
        Some(key) => key.starts_with('"') == (repetition == Repetition::ForEach),
    })
}

/// A query file can name the root's provider configurations, as well as its own.
fn unconfigured_queries(node: Node<'_>) -> Faults {
    let blocks =
        || node.folder().queries.iter().flat_map(|file| file.document().body.blocks.iter().map(move |it| (file, it)));
    let own: BTreeSet<Symbol> = blocks().filter_map(|(_, block)| Symbol::declared_by(block, "")).collect();
    let mut faults = Faults::new();
    for (file, list) in blocks().filter(|(_, block)| block.kind == "list") {
        let Some(Ok(used)) = list.body.value("provider").map(ProviderUse::read) else { continue };
        let is_implicit = used.reference.is_default();
        let symbol = Symbol::Provider(used.reference);
        if !is_implicit && !own.contains(&symbol) && !symbol.is_declared_in(node.module()) {
            faults.insert(format!("a query uses {symbol}, which is not declared"), Some(file.at(used.span)));
        }
    }
    faults
}
