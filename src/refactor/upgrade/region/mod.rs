//! Replaces the aliases that differ from the default configuration only in their region by an argument.

mod aliases;
mod edits;
mod objects;

use self::aliases::Alias;
use super::constraints;
use super::scope::Scope;
use super::states::StateEdits;
use crate::catalogue::rules::{RegionArgument, Rule};
use crate::model::Renamed;
use crate::rewrite::{Job, Stop};

pub type RegionRule = (&'static Rule, &'static RegionArgument);

pub fn run(
    job: &mut Job<'_>,
    scope: &Scope<'_>,
    (rule, region): RegionRule,
    states: &mut StateEdits,
) -> Result<(), Stop> {
    let project = job.project();
    let mut going: Vec<Alias<'_>> = Vec::new();
    for top in scope.roots().map(|top| project.top(top.root_id)) {
        // The states name types and blocks as they were before any rule.
        let before = scope.before.top(top.root_id);
        let users = objects::users(before);
        for alias in aliases::candidates(top, (rule, region), &mut job.messages) {
            let objects = || objects::find(before, &users, &alias, (rule, region));
            match aliases::obstacle(scope, &alias, (rule, region)).map_or_else(objects, |it| Err(Box::new(it))) {
                Ok(objects) => {
                    objects.record(states);
                    going.push(alias);
                }
                Err(blocker) => job.messages.push(*blocker),
            }
        }
    }
    let Some(first) = going.first() else { return Ok(()) };
    job.enter(first.top);
    let details = going
        .iter()
        .map(|alias| format!("{} of {}", alias.provider.reference, project.paths.name(&alias.top.module().dir)));
    job.begin(format!("{}: {}", rule.id, rule.summary()), details.collect(), None);
    let plan = edits::Plan::new(&project, &going, region);
    job.edit(|draft, step| {
        plan.add_regions(draft, step);
        Ok(())
    })?;
    job.edit(|draft, step| {
        plan.remove_aliases(draft, step);
        Ok(())
    })?;
    job.edit(|draft, step| {
        plan.folders().for_each(|folder| constraints::require(draft, step, folder, rule));
        Ok(())
    })?;
    job.claim.provider_upgrade.get_or_insert_default().region = Some((rule.provider, region));
    for (folder, from) in plan.removed {
        job.claim.providers.push(Renamed { folder, to: crate::addr::ProviderRef::default_of(from.name.clone()), from });
    }
    Ok(())
}
