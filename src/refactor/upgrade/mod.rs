//! `upgrade`: follows what providers have deprecated or removed, by the rules of the catalogue.
//!
//! Each kind of change has a file here. A block that a rule cannot change stays as it is, and gets a message.

mod arguments;
mod blocks;
mod constraints;
mod indirect;
mod leftovers;
mod mocks;
mod reads;
mod region;
mod retype;
mod rule;
mod schema_fit;
mod scope;
mod states;
mod template;
mod values;

use self::reads::Rewritten;
pub use self::scope::Raise;
use self::scope::Scope;
use self::states::StateEdits;
use super::operation::{Operation, Reach};
use crate::catalogue::rules::Rule;
use crate::diagnostic::list;
use crate::model::FolderId;
use crate::rewrite::{Job, Migration, Stop};

#[derive(Debug, Default)]
pub struct Request {
    pub providers: Vec<Raise>,
    /// With none, every rule that is not optional runs.
    pub rules: Vec<String>,
    pub skipped: Vec<String>,
}

impl Operation for Request {
    fn migration(&self) -> Migration {
        Migration::Upgrade
    }

    fn reach(&self) -> Reach {
        Reach { is_recursive: true, has_callees: true, ..Reach::default() }
    }

    fn run(&self, job: &mut Job<'_>) -> Result<(), Stop> {
        self.run_in_all(job, &[job.folder])
    }

    fn run_in_all(&self, job: &mut Job<'_>, folders: &[FolderId]) -> Result<(), Stop> {
        self.check(job)?;
        let before = job.project();
        let scope = Scope::new(&before, folders, self);
        job.claim.provider_upgrade = Some(Default::default());
        constraints::raise(job, &scope)?;
        let mut states = StateEdits::default();
        let mut rewritten = Rewritten::default();
        for rule in Rule::all() {
            match &rule.region {
                Some(argument) if self.runs(rule) => region::run(job, &scope, (rule, argument), &mut states)?,
                Some(_) => {}
                None => rule::run(job, &scope, rule, &mut states, &mut rewritten)?,
            }
        }
        states.write(job, &before)?;
        let left = leftovers::find(&job.project(), &scope, &rewritten);
        job.messages.extend(left);
        Ok(())
    }
}

impl Request {
    fn check(&self, job: &Job<'_>) -> Result<(), Stop> {
        if let Some(id) = self.rules.iter().chain(&self.skipped).find(|id| Rule::find(id).is_none()) {
            let ids = Vec::from_iter(Rule::all().iter().map(|rule| rule.id.as_str()));
            return Err(Stop::Usage(format!("no rule is called {id}; the rules are {}", ids.join(", "))));
        }
        let twice =
            self.providers.iter().filter(|it| self.providers.iter().filter(|other| other.name == it.name).count() > 1);
        match list(twice.map(|it| it.name).take(1)) {
            _ if job.in_state => {
                Err(Stop::Usage("upgrade takes no --in-state: each rule knows how its objects follow".into()))
            }
            name if !name.is_empty() => Err(Stop::Usage(format!("--provider names {name} twice"))),
            _ => Ok(()),
        }
    }

    fn names(&self, rule: &Rule) -> bool {
        self.rules.contains(&rule.id)
    }

    /// Whether a version that `--provider` names refuses the old form.
    fn needs(&self, rule: &Rule) -> bool {
        let is_that_new = |raise: &Raise| rule.needed_by.is_some_and(|major| major <= raise.lowest.major);
        self.providers.iter().any(|raise| raise.name == rule.provider && is_that_new(raise))
    }

    fn runs(&self, rule: &Rule) -> bool {
        let is_automatic = self.rules.is_empty() && !rule.optional;
        !self.skipped.contains(&rule.id) && (is_automatic || self.names(rule) || self.needs(rule))
    }
}
