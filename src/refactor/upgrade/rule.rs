//! Runs one rule: finds the blocks that it is about, sets aside those that it cannot change, and edits the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::reads::{Reads, Rewritten};
use super::scope::{Scope, Unsuited};
use super::states::StateEdits;
use super::{arguments, blocks, constraints, reads, retype, states, template};
use crate::catalogue::rules::{Change, Rule};
use crate::config::{ConfigFile, Merged};
use crate::diagnostic::{Code, Diagnostic, first_lines};
use crate::model::{FolderId, Node, Project, Symbol};
use crate::rewrite::draft::{Draft, StepId};
use crate::rewrite::{Job, Stop};
use crate::source::Location;

/// A resource, a data source or a provider configuration, with what a rule does to it.
#[derive(Clone)]
pub struct Subject {
    pub symbol: Symbol,
    pub change: &'static Change,
}

impl Subject {
    pub fn block_in<'p>(&self, node: Node<'p>) -> Option<&'p Merged> {
        self.symbol.block_in(node.module())
    }
}

/// What keeps a rule from one block: where it is, and the words that follow "since".
pub type Obstacle = (Location, String);

/// What to do about a place in a downloaded module.
pub const TAKE_A_RELEASE: &str = "Take a release of the module that suits the new version, and run `init` again.";

pub type Work = Vec<(FolderId, Vec<Subject>)>;

type Pass = fn(&mut Draft<'_>, StepId, Node<'_>, &[Subject]);

pub fn run(
    job: &mut Job<'_>,
    scope: &Scope<'_>,
    rule: &'static Rule,
    states: &mut StateEdits,
    rewritten: &mut Rewritten,
) -> Result<(), Stop> {
    if !scope.request.runs(rule) && !scope.request.needs(rule) {
        return Ok(());
    }
    let project = job.project();
    let mut work = Work::new();
    for node in scope.folders.iter().filter_map(|&folder| project.any_use(folder)) {
        let subjects = choose(job, scope, rule, node, rewritten);
        if !subjects.is_empty() {
            work.push((node.folder_id(), subjects));
        }
    }
    let Some(first) = work.first().and_then(|(folder, _)| project.first_use(*folder)) else { return Ok(()) };
    job.enter(first);
    job.begin(format!("{}: {}", rule.id, rule.summary()), details(&project, &work), None);
    // Reads come first, so that no argument's new value relies on the type that an old attribute had.
    let passes: [Pass; 5] = [reads::edit, arguments::edit, blocks::edit, template::edit_reads, template::edit_blocks];
    for pass in passes {
        job.edit(|draft, step| {
            for (folder, subjects) in &work {
                if let Some(node) = draft.project.first_use(*folder) {
                    pass(draft, step, node, subjects);
                }
            }
            Ok(())
        })?;
    }
    retype::run(job, rule, &work, states)?;
    job.edit(|draft, step| {
        work.iter().for_each(|(folder, _)| constraints::require(draft, step, *folder, rule));
        Ok(())
    })?;
    for (folder, subjects) in &work {
        for subject in subjects {
            job.claim.provider_upgrade.get_or_insert_default().add(*folder, &subject.symbol, subject.change);
        }
    }
    job.messages.extend(provider_warning(rule, first, &work[0].1));
    Ok(())
}

/// The blocks of one module that the rule will change. The others that it is about get a message.
fn choose(
    job: &mut Job<'_>,
    scope: &Scope<'_>,
    rule: &'static Rule,
    node: Node<'_>,
    rewritten: &mut Rewritten,
) -> Vec<Subject> {
    let candidates = candidates(rule, node);
    if candidates.is_empty() || !node.module().errors.is_empty() {
        return Vec::new();
    }
    let reads = Reads::of(node, &candidates);
    let unsuited = scope.unsuited(rule, node.folder_id());
    let obstacles = Obstacles::new(node, &reads);
    let mut chosen = Vec::new();
    for subject in candidates {
        let places = places(node, &subject, &reads);
        let Some(first) = places.first() else { continue };
        let obstacle = match &unsuited {
            Some(Unsuited::Late) => continue,
            Some(unsuited) => {
                job.messages.extend(places.iter().filter_map(|at| too_early(scope, rule, unsuited, node, at)));
                continue;
            }
            // Another's module is for a person only where the new version needs the change.
            None if node.is_downloaded() && !scope.request.needs(rule) => continue,
            None if node.is_downloaded() => {
                let blocker = left_alone(rule, &subject.symbol, first.clone(), "its module is downloaded");
                job.messages.push(blocker.next(TAKE_A_RELEASE));
                continue;
            }
            None if !scope.request.runs(rule) => Some((first.clone(), "--skip names the rule".to_owned())),
            None => obstacles.first(&subject, &places),
        };
        match obstacle {
            Some((at, reason)) => job.messages.push(left_alone(rule, &subject.symbol, at, &reason)),
            None => {
                rewritten.record(&reads, &subject);
                chosen.push(subject);
            }
        }
    }
    if !chosen.iter().any(retype::needs_states) {
        return chosen;
    }
    // Such a change is right only if it reaches every state of every module that has the block, also by a link.
    let waiting = chosen.iter().filter(|subject| retype::needs_states(subject));
    let also: Vec<Location> = waiting.filter_map(|subject| subject.symbol.location_in(node.module())).collect();
    let folders = also.iter().flat_map(|at| node.project.sharers(&at.source)).copied().chain([node.folder_id()]);
    let users = scope.roots_of(BTreeSet::from_iter(folders).into_iter());
    let blockers = Vec::from_iter(users.into_iter().filter_map(|top| states::unfit(top, rule)));
    if !blockers.is_empty() {
        job.messages.extend(blockers.into_iter().map(|blocker| Diagnostic { also: also.clone(), ..blocker }));
        chosen.retain(|subject| !retype::needs_states(subject));
    }
    chosen
}

fn candidates(rule: &'static Rule, node: Node<'_>) -> Vec<Subject> {
    let mut found = Vec::new();
    for (_, resource) in node.module().resources() {
        if let Some(change) = rule.change_of(resource.addr.mode, &resource.addr.kind)
            && node.known_type(&resource.addr).provider().name() == Some(rule.provider)
        {
            found.push(Subject { symbol: Symbol::Resource(resource.addr.clone()), change });
        }
    }
    for provider in &node.module().providers {
        if let Some(change) = &rule.settings
            && node.known_provider(&provider.reference.name).name() == Some(rule.provider)
        {
            found.push(Subject { symbol: Symbol::Provider(provider.reference.clone()), change });
        }
    }
    // A block is listed again for each file that overrides it.
    let mut seen = BTreeSet::new();
    found.retain(|subject| seen.insert(subject.symbol.clone()));
    found
}

/// Where the old form is written. There may be no such place.
fn places(node: Node<'_>, subject: &Subject, reads: &Reads<'_>) -> Vec<Location> {
    let Some(block) = subject.block_in(node) else { return Vec::new() };
    if subject.change.becomes.is_some() || subject.change.template.is_some() {
        return vec![block.location()];
    }
    [arguments::places(block, subject.change), blocks::places(block, subject.change), reads.places(subject)].concat()
}

/// Finds what keeps a rule from the blocks of one module.
struct Obstacles<'r, 'p> {
    node: Node<'p>,
    reads: &'r Reads<'p>,
    /// The files that a program writes.
    generated: BTreeMap<&'p Path, &'p ConfigFile>,
    departures: retype::Departures<'p>,
}

impl<'r, 'p> Obstacles<'r, 'p> {
    fn new(node: Node<'p>, reads: &'r Reads<'p>) -> Self {
        let generated = node.module().files().filter(|file| file.generator.is_some());
        let generated = generated.map(|file| (&*file.source.path, &**file)).collect();
        Self { node, reads, generated, departures: retype::departures(node) }
    }

    fn first(&self, subject: &Subject, places: &[Location]) -> Option<Obstacle> {
        let block = subject.block_in(self.node)?;
        let mut edited = places.to_vec();
        if subject.change.becomes.is_some() || subject.change.template.is_some() {
            edited.extend(self.reads.uses_of(subject).iter().map(|found| found.location()));
        }
        for at in edited {
            if let Some(generator) = self.generated.get(&*at.source.path).and_then(|file| file.generator) {
                return Some((at, format!("{generator} writes this")));
            }
        }
        arguments::obstacle(block, subject.change)
            .or_else(|| blocks::obstacle(block, subject.change))
            .or_else(|| self.reads.obstacle(subject))
            .or_else(|| retype::obstacle(self.node, subject, &self.departures))
            .or_else(|| template::obstacle(self.node, subject, self.reads))
    }
}

pub fn left_alone(rule: &Rule, what: impl std::fmt::Display, at: Location, reason: &str) -> Diagnostic {
    Diagnostic::new(Code::NotUpgraded, format!("{} cannot change {what}, since {reason}", rule.id))
        .at(at)
        .why(format!("{}.", rule.summary()))
        .next(format!("Make the change by hand; `tfmigrate explain {}` shows it.", rule.id))
}

/// It needs a person if the command asks for the rule, by its name or by a version.
fn too_early(
    scope: &Scope<'_>,
    rule: &Rule,
    unsuited: &Unsuited<'_>,
    node: Node<'_>,
    at: &Location,
) -> Option<Diagnostic> {
    let is_asked_for = scope.request.names(rule) || scope.request.needs(rule);
    let root = |top: &Node<'_>| scope.before.paths.name(&top.module().dir);
    let (summary, next) = match unsuited {
        _ if node.is_downloaded() && !scope.request.needs(rule) => return None,
        Unsuited::Provider(top) => {
            let since = rule.since?;
            let version =
                if since.minor == 0 { since.major.to_string() } else { format!("{}.{}", since.major, since.minor) };
            (
                format!("{} needs {} {version}, and {} may use an older version", rule.id, rule.provider, root(top)),
                format!(
                    "Run `tfmigrate upgrade --provider {}={version}` in a folder that holds that root.",
                    rule.provider
                ),
            )
        }
        Unsuited::Engine(top, engine) => (
            format!("{} needs {engine}, and {} is for {}", rule.id, root(top), top.target()),
            "Upgrade the engine first, or name the one that you use with --to.".to_owned(),
        ),
        Unsuited::MaybeLate(top) if is_asked_for => (
            format!(
                "the meaning of this changed in {} {}, and {} may have the new one already",
                rule.provider,
                rule.needed_by?,
                root(top)
            ),
            format!("Check which meaning is wanted; `tfmigrate explain {}` has both.", rule.id),
        ),
        Unsuited::MaybeLate(_) | Unsuited::Late => return None,
    };
    let code = if is_asked_for { Code::NotUpgraded } else { Code::LaterRule };
    Some(
        Diagnostic::new(code, summary)
            .at(at.clone())
            .caused_by(&rule.id)
            .why(format!("{}.", rule.summary()))
            .next(next),
    )
}

fn details(project: &Project, work: &Work) -> Vec<String> {
    let mut lines = Vec::new();
    for (folder, subjects) in work {
        let place = if work.len() > 1 {
            format!(" in {}", project.paths.name(&project.folder(*folder).module.dir))
        } else {
            String::new()
        };
        lines.extend(subjects.iter().map(|subject| format!("{}{place}", subject.symbol)));
    }
    first_lines(lines.into_iter())
}

fn provider_warning(rule: &Rule, node: Node<'_>, subjects: &[Subject]) -> Option<Diagnostic> {
    let warning = Diagnostic::new(Code::ProviderUpdates, format!("the next plan will not be empty after {}", rule.id))
        .why(rule.warning.as_ref()?)
        .next("Read that plan, and apply it at a time that suits.");
    Some(warning.maybe_at(subjects.first().and_then(|subject| subject.symbol.location_in(node.module()))))
}
