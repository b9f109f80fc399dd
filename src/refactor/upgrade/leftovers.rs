//! What the rules have left for a person. With `--provider` that is all that the new version refuses or reads otherwise.

use rayon::prelude::*;

use super::reads::Read;
use super::schema_fit::{self, Fault, Misfit};
use super::scope::{Raise, Scope, Unsuited};
use super::{constraints, indirect};
use crate::addr::{Constraint, Mode, ResourceAddr};
use crate::catalogue::rules::Rule;
use crate::catalogue::{KnownProvider, KnownType};
use crate::config::Merged;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Node, Project, Symbol, Use, references};
use crate::source::Location;

pub fn find(project: &Project, scope: &Scope<'_>) -> Vec<Diagnostic> {
    let nodes: Vec<Node<'_>> = scope.folders.iter().filter_map(|&folder| project.first_use(folder)).collect();
    nodes.into_par_iter().flat_map_iter(|node| Module::new(node, scope).leftovers()).collect()
}

struct Module<'a, 'p> {
    node: Node<'p>,
    scope: &'a Scope<'a>,
    /// The roots that use it, as they were read.
    users: Vec<Node<'a>>,
    /// Without those of a version that this module's roots are past.
    raises: Vec<&'a Raise>,
    found: Vec<Diagnostic>,
}

impl<'a, 'p> Module<'a, 'p> {
    fn new(node: Node<'p>, scope: &'a Scope<'a>) -> Self {
        let users = scope.users(node.folder_id());
        let is_ahead =
            |raise: &&Raise| users.iter().any(|top| scope.lowest(*top, raise.name).major <= raise.lowest.major);
        let raises = scope.request.providers.iter().filter(is_ahead).collect();
        Self { node, scope, users, raises, found: Vec::new() }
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
            let symbol = Symbol::Resource(resource.addr.clone());
            let start = uses.partition_point(|found| found.symbol < symbol);
            let own = &uses[start..start + uses[start..].partition_point(|found| found.symbol == symbol)];
            if let Some(block) = module.resource(&resource.addr) {
                self.resource(&resource.addr, block, own);
            }
        }
        for provider in module.providers.iter().filter(|provider| provider.is_configured()) {
            let known = self.node.known_provider(&provider.reference.name);
            if let Some(new) = self.table_of(known).settings().newest() {
                let misfits = schema_fit::of_block(&provider.block, new.schema(), known.in_any_version().settings());
                self.report(known, &format!("the {} provider", provider.reference.name), misfits);
            }
        }
        for raise in self.raises.clone() {
            self.constraints(raise);
        }
        self.unread_calls();
        self.found
    }

    fn raise_of(&self, provider: KnownProvider) -> Option<&'a Raise> {
        self.raises.iter().copied().find(|raise| Some(raise.name) == provider.name())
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
        let mut misfits = schema_fit::of_block(block, new.schema(), all);
        for read in uses.iter().filter_map(|found| Read::of(found, block)).chain(Read::of_self(block)) {
            let is_rewritten = || !self.was_read_whole(addr, &read);
            misfits.extend(schema_fit::of_read(&read, new.schema(), all, &is_rewritten));
        }
        self.report_for(addr, block, &kind, misfits);
        if let Some(raise) = self.raise_of(provider) {
            self.indirect_reads(raise, addr, all, uses, &kind);
        }
    }

    /// Whether the files, as they were read, took all of this attribute anywhere while an older version may be in use.
    fn was_read_whole(&self, addr: &ResourceAddr, read: &Read<'_>) -> bool {
        let Some(raise) = self.raise_of(self.node.known_type(addr).provider()) else { return false };
        let is_older = |top: &Node<'_>| top.versions_so_far(raise.name).lowest().major < raise.lowest.major;
        let text = &read.file.source[read.expr.span];
        let is_whole_in =
            |old: &str| old.match_indices(text).any(|(start, _)| !old[start + text.len()..].starts_with(['[', '.']));
        let mut files = self.scope.before.folder(self.node.folder_id()).module.files();
        self.users.iter().any(is_older)
            && files.any(|old| old.source.path == read.file.source.path && is_whole_in(&old.source.text))
    }

    /// A provider that only shares a table, as a beta does, has more than the table.
    fn report_for(&mut self, addr: &ResourceAddr, block: &Merged, kind: &str, mut misfits: Vec<Misfit>) {
        let provider = self.node.known_type(addr).provider();
        let source = block.summary().map(|summary| self.node.source_of(&summary.uses().name));
        if source.is_some_and(|source| Some(source.kind.as_str()) != provider.name()) {
            misfits.retain(|misfit| misfit.was_there);
        }
        self.report(provider, kind, misfits);
    }

    fn report(&mut self, provider: KnownProvider, kind: &str, misfits: Vec<Misfit>) {
        let raise = self.raise_of(provider);
        for Misfit { at, path, fault, .. } in misfits {
            let subject = if path.is_empty() { kind.to_owned() } else { format!("{path} of {kind}") };
            match (fault, raise) {
                (Fault::Deprecated, _) if self.node.is_downloaded() => {}
                (Fault::Deprecated, _) => self.found.push(deprecated(&subject, at)),
                (fault, Some(raise)) => {
                    self.found.push(for_a_person(raise, format!("{subject} {}", fault.words()), at))
                }
                (_, None) => {}
            }
        }
    }

    fn indirect_reads(&mut self, raise: &Raise, addr: &ResourceAddr, all: KnownType, uses: &[Use<'p>], kind: &str) {
        let Some(new) = raise.provider.known_type(addr.mode, &addr.kind).newest() else { return };
        let older = all.releases().filter(|it| it.release.version < new.release.version);
        let names = older.flat_map(|it| it.schema().fields.keys());
        let mut names: Vec<&str> =
            names.filter(|name| !new.schema().fields.contains_key(*name)).map(String::as_str).collect();
        for rule in Rule::all().iter().filter(|rule| self.scope.request.needs(rule) && rule.provider == raise.name) {
            if let Some(change) = rule.change_of(addr.mode, &addr.kind)
                && !matches!(self.scope.unsuited(rule, self.node.folder_id()), Some(Unsuited::Late))
            {
                names.extend(change.attributes.iter().map(|attribute| attribute.from.as_str()));
            }
        }
        let is_older = |top: &Node<'_>| top.versions_so_far(raise.name).lowest().major < raise.lowest.major;
        let previous = all.releases().rfind(|it| it.release.version < new.release.version);
        let has_changed = previous.is_some_and(|old| !old.schema().fields.keys().eq(new.schema().fields.keys()));
        if (has_changed || !names.is_empty()) && self.users.iter().any(is_older) {
            for at in indirect::taken_whole(self.node, uses, all) {
                self.found.push(for_a_person(
                    raise,
                    format!("this may take all attributes of {kind}, which change"),
                    at,
                ));
            }
        }
        for at in indirect::reads(self.node, uses, &names) {
            self.found.push(for_a_person(
                raise,
                format!("this may read an attribute of {kind} that is gone or has changed"),
                at,
            ));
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
                self.found
                    .push(blocker.next("Take a release of the module that admits the version, or edit the generator."));
            }
        }
    }

    fn unread_calls(&mut self) {
        let Some(raise) = self.raises.first() else { return };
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
