//! What the rules have left for a person. With `--provider` that is all that the new version refuses or reads otherwise.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::constraints;
use super::indirect::{Flows, uses_of};
use super::reads::{Read, Rewritten};
use super::rule::TAKE_A_RELEASE;
use super::schema_fit::{self, Fault, Misfit, Schemas, Values};
use super::scope::{Raise, Scope, Unsuited};
use crate::addr::{Constraint, Mode, ResourceAddr};
use crate::catalogue::rules::Rule;
use crate::catalogue::{KnownProvider, KnownType, TypeInRelease};
use crate::config::{Merged, Type};
use crate::diagnostic::{Code, Diagnostic, list};
use crate::model::{Node, Project, Symbol, Use, references};
use crate::source::Location;
use crate::syntax::ExprKind;

pub fn find(project: &Project, scope: &Scope<'_>, rewritten: &Rewritten) -> Vec<Diagnostic> {
    let nodes: Vec<Node<'_>> = scope.folders.iter().filter_map(|&folder| project.any_use(folder)).collect();
    nodes.into_par_iter().flat_map_iter(|node| Module::new(node, scope, rewritten).leftovers()).collect()
}

struct Module<'a, 'p> {
    node: Node<'p>,
    scope: &'a Scope<'a>,
    rewritten: &'a Rewritten,
    /// Without those of a version that this module's roots are past. Each has the oldest major version in use so far.
    raises: Vec<(&'a Raise, u32)>,
    values: Values<'p>,
    flows: Flows<'p>,
    found: Vec<Diagnostic>,
}

impl<'a, 'p> Module<'a, 'p> {
    fn new(node: Node<'p>, scope: &'a Scope<'a>, rewritten: &'a Rewritten) -> Self {
        let users = scope.users(node.folder_id());
        let mut raises = Vec::new();
        for raise in &scope.request.providers {
            let so_far = users.iter().map(|top| top.versions_so_far(raise.name).lowest().major).min();
            if users.iter().any(|top| scope.lowest(*top, raise.name).major <= raise.lowest.major) {
                raises.push((raise, so_far.unwrap_or_default()));
            }
        }
        let (values, flows) = (Values::new(node), Flows::default());
        Self { node, scope, rewritten, raises, values, flows, found: Vec::new() }
    }

    fn leftovers(mut self) -> Vec<Diagnostic> {
        if self.node.is_downloaded() && self.raises.is_empty() {
            return Vec::new();
        }
        let module = self.node.module();
        if !module.errors.is_empty() {
            return module.errors.iter().map(|(at, message)| Diagnostic::unreadable(at.clone(), message)).collect();
        }
        let mut uses = references::in_module(module);
        uses.sort_by(|a, b| a.symbol.cmp(&b.symbol));
        for (_, resource) in module.resources().filter(|(_, it)| it.addr.mode != Mode::Action) {
            let own = uses_of(&uses, &Symbol::Resource(resource.addr.clone()));
            if let Some(block) = module.resource(&resource.addr) {
                self.resource(&resource.addr, block, own);
            }
        }
        for provider in module.providers.iter().filter(|provider| provider.is_configured()) {
            self.provider(&provider.reference.name, &provider.block);
        }
        for (raise, _) in self.raises.clone() {
            self.constraints(raise);
        }
        self.test_providers();
        self.unread_calls();
        if self.node.is_downloaded() {
            self.found = self.found.into_iter().map(|found| found.next(TAKE_A_RELEASE)).collect();
        }
        // Several resources can go into the value that one place reads.
        let mut seen = BTreeSet::new();
        let key = |it: &Diagnostic| (it.summary.clone(), it.location().map(|at| (at.source.path.clone(), at.span)));
        self.found.retain(|found| seen.insert(key(found)));
        self.found
    }

    fn provider(&mut self, name: &str, block: &Merged) {
        let known = self.node.known_provider(name);
        if let Some(new) = self.table_of(known).settings().newest() {
            let schemas = self.schemas("", new, known.in_any_version().settings());
            let misfits = schema_fit::of_block(block, &schemas, &self.values);
            self.report(known, &format!("the {name} provider"), misfits);
        }
    }

    /// No rule edits the provider blocks of test files.
    fn test_providers(&mut self) {
        let node = self.node;
        let tests = node.folder().tests.iter().filter(|_| !node.is_downloaded());
        for block in tests.flat_map(Merged::each_in).filter(|block| block.base().kind == "provider") {
            self.provider(block.base().label(0), &block);
        }
    }

    fn raise_of(&self, provider: KnownProvider) -> Option<&'a Raise> {
        self.raises.iter().map(|(raise, _)| *raise).find(|raise| Some(raise.name) == provider.name())
    }

    fn schemas(&self, kind: &str, new: &'static TypeInRelease, all: KnownType) -> Schemas {
        let raise = self.raises.iter().find(|(raise, _)| Some(raise.name) == all.provider().name());
        Schemas::new(kind, new, all, raise.map(|(_, so_far)| *so_far))
    }

    /// That of the version which is asked for, or else of the newest that may be in use.
    fn table_of(&self, provider: KnownProvider) -> KnownProvider {
        let newest = || provider.releases().next_back().map(|release| provider.at(release));
        self.raise_of(provider).map(|raise| raise.provider).or_else(newest).unwrap_or_default()
    }

    fn resource(&mut self, addr: &ResourceAddr, block: &'p Merged, uses: &[Use<'p>]) {
        let provider = self.node.known_type(addr).provider();
        let all = provider.in_any_version().known_type(addr.mode, &addr.kind);
        let kind = format!("{}{}", if addr.mode == Mode::Data { "data." } else { "" }, addr.kind);
        let Some(new) = self.table_of(provider).known_type(addr.mode, &addr.kind).newest() else {
            let misfit = Misfit {
                at: block.location(),
                path: String::new(),
                fault: Fault::Missing,
                was_there: all.newest().is_some(),
            };
            return self.report_for(addr, block, &kind, vec![misfit]);
        };
        let schemas = self.schemas(&kind, new, all);
        let mut misfits = schema_fit::of_block(block, &schemas, &self.values);
        for found in uses {
            let Some(read) = Read::of(found, block) else { continue };
            let is_harmless = |misfit: &Misfit| match misfit.fault {
                Fault::Type => self.rewritten.has(self.node.folder_id(), &found.symbol, &read),
                Fault::Sensitive => takes_a_secret(found),
                _ => false,
            };
            misfits.extend(schema_fit::of_read(&read, &schemas).into_iter().filter(|misfit| !is_harmless(misfit)));
        }
        for read in Read::of_self(block) {
            misfits.extend(schema_fit::of_read(&read, &schemas).into_iter().filter(|it| it.fault != Fault::Sensitive));
        }
        self.report_for(addr, block, &kind, misfits);
        if let Some(raise) = self.raise_of(provider) {
            self.whole_objects(raise, addr, &schemas, uses, &kind);
            self.parts_of_attributes(raise, block, &schemas, uses, &kind);
        }
    }

    /// A provider that only shares a table, as a beta does, has more than the table. Nothing is known of that part.
    fn report_for(&mut self, addr: &ResourceAddr, block: &Merged, kind: &str, mut misfits: Vec<Misfit>) {
        let provider = self.node.known_type(addr).provider();
        let source = block.summary().map(|summary| self.node.source_of(&summary.uses().name));
        if let Some(source) = source.filter(|source| Some(source.kind.as_str()) != provider.name()) {
            for misfit in misfits.extract_if(.., |misfit| !misfit.was_there) {
                let note = self.raise_of(provider).map(|raise| not_known(raise, &source.kind, &misfit, kind));
                self.found.extend(note);
            }
        }
        self.report(provider, kind, misfits);
    }

    fn report(&mut self, provider: KnownProvider, kind: &str, misfits: Vec<Misfit>) {
        let raise = self.raise_of(provider);
        for misfit in misfits {
            let subject = subject_of(&misfit, kind);
            let Misfit { at, fault, .. } = misfit;
            match (&fault, raise) {
                (Fault::Deprecated, _) if self.node.is_downloaded() => {}
                (Fault::Deprecated, _) => self.found.push(deprecated(&subject, at)),
                (Fault::Default(_), Some(raise)) => self.found.push(other_default(raise, &subject, &fault, at)),
                (_, Some(raise)) => self.found.push(for_a_person(raise, format!("{subject} {fault}"), at)),
                (_, None) => {}
            }
        }
    }

    /// Follows the uses that take a resource, or one of its instances, as a whole.
    fn whole_objects(&mut self, raise: &Raise, addr: &ResourceAddr, schemas: &Schemas, uses: &[Use<'p>], kind: &str) {
        let carriers = Flows::whole(self.node, uses);
        if carriers.is_empty() {
            return;
        }
        let mut names = schemas.changed_names(None);
        let mut silent = Vec::new();
        for rule in Rule::all().iter().filter(|rule| self.scope.request.needs(rule) && rule.provider == raise.name) {
            if let Some(change) = rule.change_of(addr.mode, &addr.kind)
                && !matches!(self.scope.unsuited(rule, self.node.folder_id()), Some(Unsuited::Late))
            {
                let attributes = change.attributes.iter().map(|attribute| attribute.from.clone());
                names.extend(attributes.clone());
                silent.extend(attributes.filter(|_| rule.changes_meaning));
            }
        }
        // A reader elsewhere gets an error for an attribute that is gone, and none for one that means something else.
        if !silent.is_empty() {
            for at in self.flows.exported(self.node, &carriers, schemas.all) {
                let summary = format!("this output gives its readers another {} of {kind}", list(&silent));
                self.found.push(for_a_person(raise, summary, at));
            }
        }
        if schemas.is_changing() && (schemas.has_other_attributes() || !names.is_empty()) {
            for at in self.flows.taken_whole(self.node, &carriers, schemas.all) {
                self.found.push(for_a_person(
                    raise,
                    format!("this may take all attributes of {kind}, which change"),
                    at,
                ));
            }
        }
        self.name_reads(raise, &carriers, &names, kind);
    }

    /// Follows the reads that take nested blocks as a whole, as in `for rule in aws_x.a.rule : rule.gone`.
    fn parts_of_attributes(&mut self, raise: &Raise, block: &Merged, schemas: &Schemas, uses: &[Use<'p>], kind: &str) {
        for found in uses {
            let Some(read) = Read::of(found, block).filter(|read| read.is_value) else { continue };
            let path = Vec::from_iter(read.steps.iter().filter_map(|step| step.name()));
            let Some(attribute) = path.first() else { continue };
            let names = schemas.changed_names(Some(attribute));
            let is_plain = || schemas.all.value_type(&path).is_some_and(|kind| !Type::from(&kind).has_objects());
            if !names.is_empty() && !is_plain() {
                self.name_reads(raise, std::slice::from_ref(found), &names, kind);
            }
        }
    }

    fn name_reads(&mut self, raise: &Raise, carriers: &[Use<'p>], names: &BTreeSet<String>, kind: &str) {
        for at in self.flows.reads(self.node, carriers, names) {
            let summary = format!("this may read an attribute of {kind} that is gone or has changed");
            self.found.push(for_a_person(raise, summary, at));
        }
    }

    /// Those that could not be raised, as in a download or a generated file.
    fn constraints(&mut self, raise: &Raise) {
        for written in constraints::written_in(self.node, raise.name) {
            let constraint = written.expr.as_str().and_then(|text| text.parse::<Constraint>().ok());
            if constraint.is_none_or(|constraint| !constraint.admits_major_from(raise.lowest)) {
                let blocker = Diagnostic::new(
                    Code::NotUpgraded,
                    format!("this constraint does not admit {} {}", raise.name, raise.lowest.major),
                )
                .at(written.location())
                .why("It is in a module that is downloaded, or in a file that is generated, so it was not edited.");
                self.found.push(blocker.next("Edit what generates it."));
            }
        }
    }

    fn unread_calls(&mut self) {
        let Some((raise, _)) = self.raises.first() else { return };
        for (call, _) in self.node.calls().filter(|(_, child)| child.is_none()) {
            let blocker = Diagnostic::new(Code::NotUpgraded, format!("module.{} was not read", call.name))
                .at(call.block.location())
                .caused_by("unread")
                .why(format!(
                    "It may use what {} {} no longer has, or admit only older versions.",
                    raise.name, raise.lowest.major
                ));
            self.found.push(blocker.next("Run `init` or `get` in the root, and then this command again."));
        }
    }
}

/// Whether the engine accepts a sensitive value there, and it goes no further.
fn takes_a_secret(found: &Use<'_>) -> bool {
    match found.block.kind.as_str() {
        "output" => found.block.body.value("sensitive").is_some_and(|it| it.kind == ExprKind::Bool(true)),
        "resource" | "data" | "provider" => found.argument != "for_each",
        _ => false,
    }
}

fn subject_of(misfit: &Misfit, kind: &str) -> String {
    if misfit.path.is_empty() { kind.to_owned() } else { format!("{} of {kind}", misfit.path) }
}

fn not_known(raise: &Raise, provider: &str, misfit: &Misfit, kind: &str) -> Diagnostic {
    let summary = format!("it is not known whether {provider} {} has {}", raise.lowest.major, subject_of(misfit, kind));
    Diagnostic::new(Code::NotInCatalogue, summary)
        .at(misfit.at.clone())
        .caused_by(provider)
        .why(format!("The catalogue has the schemas of {}, and only {provider} has this.", raise.name))
        .next("Run the engine's `validate` after `init -upgrade`.")
}

fn other_default(raise: &Raise, subject: &str, fault: &Fault, at: Location) -> Diagnostic {
    Diagnostic::new(Code::ProviderUpdates, format!("in {} {}, {subject} {fault}", raise.name, raise.lowest.major))
        .at(at)
        .caused_by(subject)
        .why("This block does not set it, so the next plan may update or replace its objects.")
        .next("Set the argument to the value that the objects have now.")
}

fn for_a_person(raise: &Raise, summary: String, at: Location) -> Diagnostic {
    Diagnostic::new(Code::NotInSchema, format!("in {} {}, {summary}", raise.name, raise.lowest.major))
        .at(at)
        .why("No rule makes this change, or it depends on what you want.")
        .next(format!("Change it by hand, as the upgrade guide of {} {} says.", raise.name, raise.lowest.major))
}

fn deprecated(subject: &str, at: Location) -> Diagnostic {
    Diagnostic::new(Code::Deprecated, format!("{subject} is deprecated"))
        .at(at)
        .caused_by(subject)
        .why("It still works, and a later major version of the provider may drop it.")
        .next("The provider's documentation says what takes its place.")
}
