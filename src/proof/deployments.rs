//! What lies outside a root's own files still fits them: its inputs, the readers of its outputs, and Terragrunt's copy.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::claim::Claim;
use super::finding::{Aspect, Finding, Verdict};
use crate::addr::Name;
use crate::config::Inputs;
use crate::eval::output_readers::OutputReaders;
use crate::model::deployments::{Match, dependencies};
use crate::model::{Deployment, Given, Node, Project, RootId};
use crate::source::Location;
use crate::syntax::{self, Expr, ExprKind, StepKind};

/// An edit to a file of values reaches every root that reads the file, and not only `roots`.
pub(super) fn compare(before: &Project, after: &Project, roots: &BTreeSet<RootId>, claim: &Claim) -> Vec<Finding> {
    let pairs = || before.tops().zip(after.tops()).filter(|(_, new)| !new.root().is_new);
    let changed = || pairs().filter(|(old, _)| roots.contains(&old.root_id));
    let lost = changed().flat_map(|(old, new)| outputs_only_in(old, new));
    let gained = changed().flat_map(|(old, new)| outputs_only_in(new, old));
    let readers = OutputReaders::new(after, &lost.map(Name::as_str).collect());
    let earlier_readers = OutputReaders::new(before, &gained.map(Name::as_str).collect());
    let mut findings = Vec::new();
    for (old, new) in pairs() {
        let id = old.root_id;
        let mut root = RootChange { old, new, claim, findings: &mut findings };
        let has_renames = claim.variables.in_folder(old.folder_id()).next().is_some();
        if has_renames || !Arc::ptr_eq(&before.roots[id.0], &after.roots[id.0]) {
            root.inputs();
        }
        if roots.contains(&id) {
            root.readers_of_lost_outputs(&readers);
            root.readers_of_new_outputs(&earlier_readers);
            root.copied_modules();
        }
    }
    findings
}

struct RootChange<'a, 'p> {
    old: Node<'p>,
    new: Node<'p>,
    claim: &'a Claim,
    findings: &'a mut Vec<Finding>,
}

impl RootChange<'_, '_> {
    fn report(&mut self, verdict: Verdict, aspect: Aspect, location: Option<Location>, summary: String) {
        let (root, culprit) = (self.old.root_id, Some(self.old.folder_id()));
        self.findings.push(Finding { root, verdict, aspect, summary, culprit, location });
    }

    /// Each variable that stays gets the same value in every deployment.
    fn inputs(&mut self) {
        let renames: BTreeMap<&Name, &Name> = self.claim.variables.in_folder(self.old.folder_id()).collect();
        let [olds, news] = [self.old, self.new].map(by_name);
        let mut reported = BTreeSet::new();
        for name in olds.keys().chain(news.keys()).collect::<BTreeSet<_>>() {
            let Some(either) = olds.get(name).or(news.get(name)) else { continue };
            let [was, is] = [&olds, &news].map(|all| all.get(name).cloned().or_else(|| without_var_files(either, all)));
            let (Some(was), Some(is)) = (was, is) else { continue };
            let now: BTreeMap<&Name, Given<'_>> = is.variables_in_files().into_iter().collect();
            for (variable, given) in was.variables_in_files() {
                let renamed = renames.get(variable).copied();
                let names = [variable, renamed.unwrap_or(variable)];
                let verdict = match (given, now.get(renamed.unwrap_or(variable))) {
                    (_, None) | (Given::Nothing, Some(Given::Nothing)) => continue,
                    (Given::Value(old, _), Some(Given::Value(new, _)))
                        if self.is_same_input(&was, [old, new], names) =>
                    {
                        continue;
                    }
                    (Given::Unknown(_), Some(Given::Unknown(_))) if renamed.is_none() => continue,
                    (Given::Unknown(_), _) | (_, Some(Given::Unknown(_))) => Verdict::Unchecked,
                    _ => Verdict::Differs,
                };
                if reported.insert(variable) {
                    let at = self.old.module().variables.get(variable).map(|block| block.location());
                    let place = if name.is_empty() { String::new() } else { format!(" with {name}") };
                    self.report(
                        verdict,
                        Aspect::Interface,
                        at,
                        format!("var.{variable} would get another value{place}"),
                    );
                }
            }
        }
    }

    /// A value that is not known is the same only as the same expression of the same file.
    fn is_same_input(&self, deployment: &Deployment<'_>, [old, new]: [&Inputs; 2], [from, to]: [&Name; 2]) -> bool {
        if let Some((was, is)) = old.attribute(from).zip(new.attribute(to)).filter(|_| old.path == new.path) {
            return self.is_same_expression(deployment, &was.value, &is.value);
        }
        let known = |value: &Expr| value.references().is_empty().then(|| printed(value));
        old.value(from).and_then(known).is_some_and(|was| Some(was) == new.value(to).and_then(known))
    }

    /// Whether `new` is `old`, with the new names of the outputs that it reads from dependencies.
    fn is_same_expression(&self, deployment: &Deployment<'_>, old: &Expr, new: &Expr) -> bool {
        let new_name = |read: &Expr| {
            let (label, step) = dependencies::label_and_output(read)?;
            let (unit, step) = deployment.unit.zip(step)?;
            let project = self.old.project;
            let dirs = unit.dependencies.iter().filter(|it| it.label == label).filter_map(|it| it.dir.as_deref());
            let mut read = dirs.filter_map(|dir| project.deployed_from(dir));
            let top = read.find(|&top| unit.depends_on(label, top) == Match::Sure)?;
            let old = step.name()?.into();
            let new = Some(self.claim.outputs.new_name(top.folder_id(), &old)).filter(|new| **new != old)?;
            Some((step.span, new.clone()))
        };
        let expected = syntax::print(old, &mut |part| {
            let (span, name) = new_name(part)?;
            let mut read = part.clone();
            let ExprKind::Traversal(_, steps) = &mut read.kind else { return None };
            let step = steps.iter_mut().find(|step| step.span == span)?;
            match &mut step.kind {
                StepKind::Index(key) => key.kind = ExprKind::String(name),
                other => *other = StepKind::Attribute(name),
            }
            Some(printed(&read))
        });
        expected == printed(new)
    }

    /// Nothing goes on reading or mocking an output that goes.
    fn readers_of_lost_outputs(&mut self, readers: &OutputReaders<'_>) {
        for name in outputs_only_in(self.old, self.new) {
            let is_renamed = self.claim.outputs.new_name(self.old.folder_id(), name) != name;
            let mock = || readers.of_units.of(self.new, name).first().map(|(read, _)| read.location());
            if let Some(reader) = readers.first(self.new, name).or_else(|| mock().filter(|_| is_renamed)) {
                let summary = format!("the output {name} would be gone, and is still read");
                self.report(Verdict::Differs, Aspect::Loading, Some(reader), summary);
            }
        }
    }

    /// Nothing that was there before starts to read an output that comes.
    fn readers_of_new_outputs(&mut self, readers: &OutputReaders<'_>) {
        for name in outputs_only_in(self.new, self.old) {
            if let Some(reader) = readers.first_waiting(self.old, name) {
                let summary = format!("a reader of this root's state may look for output.{name}");
                self.report(Verdict::Differs, Aspect::AwaitedOutput, Some(reader), summary);
            }
        }
    }

    /// Terragrunt runs the engine in a copy of one folder, so a local module outside that is not found.
    fn copied_modules(&mut self) {
        for unit in &self.new.root().units {
            let copied = unit.copied.as_ref().unwrap_or(&self.new.module().dir);
            let is_outside = |node: &Node<'_>| !node.is_downloaded() && !node.module().dir.starts_with(copied);
            let is_relative = |node: &Node<'_>| {
                node.caller().and_then(|(_, call)| call.source()).is_some_and(|it| it.starts_with('.'))
            };
            if self.old.all().filter(is_relative).any(|node| is_outside(&node)) {
                continue;
            }
            if let Some(outside) = self.new.all().filter(is_relative).find(is_outside) {
                let paths = &self.new.project.paths;
                let summary = format!(
                    "the Terragrunt unit {} copies only {}, and would not find {}",
                    paths.show(&unit.dir),
                    paths.show(copied),
                    paths.show(&outside.module().dir)
                );
                return self.report(Verdict::Differs, Aspect::Loading, Some(unit.at.clone()), summary);
            }
        }
    }
}

fn outputs_only_in<'p>(top: Node<'p>, other: Node<'p>) -> impl Iterator<Item = &'p Name> {
    top.module().outputs.keys().filter(move |name| !other.module().outputs.contains_key(*name))
}

/// Those that deploy the files as they are.
fn by_name(top: Node<'_>) -> BTreeMap<String, Deployment<'_>> {
    let deployments = top.deployments().into_iter().filter(|deployment| !deployment.has_other_source());
    deployments.map(|deployment| (deployment.name(), deployment)).collect()
}

/// A file that sets none of a root's variables makes no deployment, so one can come or go with a variable.
fn without_var_files<'p>(like: &Deployment<'_>, all: &BTreeMap<String, Deployment<'p>>) -> Option<Deployment<'p>> {
    let dir = |deployment: &Deployment<'_>| deployment.unit.map(|unit| unit.dir.clone());
    let found = all.values().find(|other| dir(other) == dir(like))?;
    Some(Deployment { var_files: Vec::new(), ..found.clone() })
}

fn printed(value: &Expr) -> String {
    syntax::print(value, &mut |_| None)
}
