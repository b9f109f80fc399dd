//! Each instance keeps its arguments.

use std::path::PathBuf;

use super::comparison::Comparison;
use super::finding::Aspect;
use super::objects::Instance;
use crate::addr::{Mode, Name};
use crate::eval::{Arguments, Evaluator, Paths, TooDeep, readers};

impl<'p> Comparison<'p> {
    pub(super) fn arguments(&mut self, old: &Instance<'p>, new: &Instance<'p>) -> Result<(), TooDeep> {
        let mut changed = changed_arguments(&mut self.evaluator, old, new)?;
        if self.has_stored_paths && old.address.resource.as_ref().is_some_and(|addr| addr.mode == Mode::Managed) {
            let as_written = self.evaluator.with_paths(Paths::Stored, |it| changed_arguments(it, old, new))?;
            changed.extend(as_written.into_iter().filter(is_stored));
        }
        if let Some(moved) = &self.claim.moved_dir {
            let by_place = self.evaluator.with_paths(Paths::Places, |it| changed_arguments(it, old, new))?;
            changed.retain(|name| is_stored(name) || by_place.contains(name));
            if let [Some(was), Some(is)] = [old, new].map(local_state_read) {
                changed.retain(|name| name != "config");
                changed.extend((moved.apply(&was) != is).then(|| "config".into()));
            }
        }
        if let Some((region, addr)) = self.region_argument().zip(old.address.resource.as_ref())
            && self.regionality(old.place.node, addr) == crate::eval::upgrade::Regionality::TakesRegion
        {
            changed.retain(|name| *name != region.name);
        }
        for name in changed {
            let at = old.block.value(&name).map_or_else(|| old.block.location(), |value| value.location());
            let summary = format!("{name} of {} would change", old.address);
            let aspect = Aspect::Argument { old: old.address.clone(), new: new.address.clone(), name };
            self.differs(aspect, old.place.node, Some(at), summary);
        }
        Ok(())
    }
}

fn is_stored(argument: &Name) -> bool {
    !matches!(argument.as_str(), "provisioner" | "connection" | "lifecycle")
}

fn local_state_read(instance: &Instance<'_>) -> Option<PathBuf> {
    instance.address.resource.as_ref().filter(|addr| addr.is_remote_state())?;
    readers::local_file_read(instance.place.node, instance.block.base())
}

fn changed_arguments(
    evaluator: &mut Evaluator<'_>,
    old: &Instance<'_>,
    new: &Instance<'_>,
) -> Result<Vec<Name>, TooDeep> {
    let were = arguments_of(evaluator, old)?;
    let are = arguments_of(evaluator, new)?;
    let gone = were.iter().filter(|argument| !are.contains(argument));
    let come = are.iter().filter(|argument| !were.contains(argument));
    let mut names: Vec<Name> = gone.chain(come).map(|(name, _)| name.clone()).collect();
    names.sort();
    names.dedup();
    Ok(names)
}

fn arguments_of(evaluator: &mut Evaluator<'_>, instance: &Instance<'_>) -> Result<Arguments, TooDeep> {
    let key = instance.address.last_key();
    match (&instance.address.resource, instance.call) {
        (Some(addr), _) => evaluator.arguments(&instance.place, addr, instance.block, key),
        (None, Some(call)) => evaluator.inputs_of(&instance.place, call, key),
        (None, None) => Ok(Arguments::new()),
    }
}
