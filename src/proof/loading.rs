//! The result loads: it has no fault that the older version lacked.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::comparison::Comparison;
use super::finding::Aspect;
use super::validation::failing_arguments;
use crate::addr::{Address, Target};
use crate::config::{Call, ConfigFile, Variable};
use crate::eval::{Place, TooDeep};
use crate::model::{FolderId, Node, Role, Statement, Symbol, Use, faults, references};
use crate::source::Location;
use crate::syntax::{self, Block, Expr, Step};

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
                self.secret_keys(node, self.formerly(node).first().copied());
            } else if self.is_edited(node) {
                self.folder_faults(node, Extent::Wiring);
            }
        }
        if !self.examined.1.is_empty() {
            self.rejected_moves();
        }
    }

    fn is_edited(&self, node: Node<'_>) -> bool {
        let id = node.folder_id().0;
        self.before.project.folders.get(id).is_none_or(|old| !Arc::ptr_eq(old, &node.project.folders[id]))
    }

    /// The uses that the older version of this root makes of `node`'s folder.
    fn formerly(&self, node: Node<'p>) -> Vec<Node<'p>> {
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
            let old = self.claim.providers.iter().find(|it| it.to == reference).map_or(&reference, |it| &it.from);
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
            let blocks = if extent == Extent::Whole { &file.document().body.blocks } else { &file.blocks };
            for block in
                blocks.iter().filter(|it| extent == Extent::Whole || matches!(it.kind.as_str(), "provider" | "output"))
            {
                uses.extend(references::in_block(file, block));
                literal_templates(file, block, &mut faults);
                restricted_references(file, block, &mut faults);
            }
        }
        self.lost_marks(node, extent, &mut faults);
        if extent == Extent::Whole {
            uses.extend(references::in_tests(node.project, node.folder_id()));
            repeated_names(node, &mut faults);
            faults.extend(failing_arguments(node).into_iter().map(|(fault, at)| (fault, Some(at))));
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
                rejected.extend(unsupported(statement).map(|reason| (*statement, reason)));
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

fn unsupported(statement: &Statement<'_>) -> Option<String> {
    let (node, relocation) = (statement.node, statement.relocation);
    let kinds = [&relocation.from, &relocation.to].map(|end| end.resource.as_ref().map(|addr| &addr.kind));
    let enters_a_package = |end: &Address| {
        let calls = end.module.0.len() - usize::from(end.resource.is_none());
        let path = crate::addr::ModulePath(end.module.path().0[..calls].to_vec());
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

fn dangling(node: Node<'_>, found: &Use<'_>) -> Option<String> {
    if found.role == Role::Past {
        return None;
    }
    if !found.symbol.is_declared_in(node.module()) {
        return Some(format!("{} is not declared", found.symbol));
    }
    if found.role == Role::Target {
        let address = crate::config::history::address(found.expr)?;
        return node.declaring(&address).is_none().then(|| format!("{address} is not declared"));
    }
    if found.role == Role::Trigger && !matches!(found.symbol, Symbol::Resource(_)) {
        return Some(format!("replace_triggered_by names {}, which is no resource", found.symbol));
    }
    let Symbol::Call(name) = &found.symbol else { return None };
    let (call, child) = node.call(name)?;
    let output = found.output(call)?.name()?;
    (!child?.module().outputs.contains_key(output)).then(|| format!("module.{name} has no output {output}"))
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
    for entry in node.module().entries.iter().filter(|entry| !entry.is_override()) {
        for block in &entry.file.document().body.blocks {
            let locals = block.body.attributes.iter().map(|local| local.name.as_str());
            let names: Vec<&str> = if block.kind == "locals" { locals.collect() } else { vec![""] };
            for symbol in names.into_iter().filter_map(|name| Symbol::declared_by(block, name)) {
                if !seen.insert(symbol.clone()) {
                    faults.insert(format!("{symbol} is declared twice"), Some(entry.file.at(block.header())));
                }
            }
        }
    }
}

/// `templatestring` takes a reference to its template, and refuses one that is written out.
fn literal_templates(file: &ConfigFile, block: &Block, faults: &mut Faults) {
    if !file.source[block.span].contains("templatestring") {
        return;
    }
    block.body.walk(&mut |expr| {
        if let Some([template, ..]) = expr.as_call("templatestring")
            && template.as_reference().is_none()
        {
            faults.insert("templatestring is not given a reference".into(), Some(file.at(template.span)));
        }
    });
}

/// Two places of a resource take only some references.
fn restricted_references(file: &ConfigFile, block: &Block, faults: &mut Faults) {
    let is_key = |text: &str| matches!(text, "each.key" | "count.index");
    let triggers = block.body.blocks_of("lifecycle").filter_map(|it| it.body.value("replace_triggered_by"));
    for reference in triggers.flat_map(Expr::references) {
        for key in reference.steps.iter().filter_map(Step::key) {
            if !key.references().is_empty() && !is_key(&syntax::print(key, &mut |_| None)) {
                faults.insert("an index in replace_triggered_by is computed".into(), Some(file.at(key.span)));
            }
        }
    }
    let is_at_destroy = |provisioner: &&Block| {
        let when = provisioner.body.value("when");
        when.is_some_and(|when| when.as_str().or(when.as_reference().map(|(word, _)| word)) == Some("destroy"))
    };
    for (argument, reference) in block.body.blocks_of("provisioner").filter(is_at_destroy).flat_map(Block::references) {
        let is_allowed = matches!(reference.root, "self" | "path" | "terraform" | "tofu")
            || is_key(&file.source[reference.prefix(1)])
            || matches!(argument, "when" | "on_failure");
        if !is_allowed {
            let fault = "a provisioner that runs at destroy reads more than its own resource and key";
            faults.insert(fault.into(), Some(file.at(reference.expr.span)));
        }
    }
}
