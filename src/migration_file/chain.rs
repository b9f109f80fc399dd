//! The actions of all files in order, and whether an earlier run has done one of them.

use super::Action;
use crate::addr::{Address, Relocation};
use crate::source::Location;
use crate::state::Editor;

/// One action, with the positions of its states.
pub struct Task<'a> {
    pub action: &'a Action,
    pub at: &'a Location,
    pub from: usize,
    /// The same as `from`, but for a `multi_state` migration.
    pub to: usize,
}

/// The tasks that come after one, and the states as they are before it.
#[derive(Clone, Copy)]
pub struct Chain<'a> {
    pub later: &'a [Task<'a>],
    pub editors: &'a [Editor],
}

impl Chain<'_> {
    /// Whether an object that goes to `address` is there already, or wherever the later tasks take it.
    pub(super) fn has_arrived(self, state: usize, address: &Address) -> bool {
        if !self.editors[state].instances(address).is_empty() {
            return true;
        }
        for (position, task) in self.later.iter().enumerate().filter(|(_, task)| task.from == state) {
            let rest = Chain { later: &self.later[position + 1..], ..self };
            if let Action::Forget(addresses) = task.action
                && addresses.iter().any(|forgotten| forgotten.contains(address))
            {
                return true;
            }
            let Some(relocation) = task.move_of(address) else { continue };
            if let Some(next) = relocation.apply(address) {
                return rest.has_arrived(task.to, &next);
            }
            // A later move takes only a part of it.
            if address.contains(&relocation.from) && !self.editors[task.to].instances(&relocation.to).is_empty() {
                return true;
            }
        }
        false
    }

    /// Whether the object at `address` is the one that a later task brings there, as after `mv b c` and `mv a b`.
    pub(super) fn has_refilled(self, state: usize, address: &Address) -> bool {
        for (position, task) in self.later.iter().enumerate().filter(|(_, task)| task.to == state) {
            let Action::Move(relocation) = task.action else { continue };
            if relocation.to != *address {
                continue;
            }
            // In a swap, the later move's source is empty only because an earlier one has yet to fill it.
            let is_filled_first =
                self.later[..position].iter().any(|earlier| earlier.brings(task.from, &relocation.from));
            let rest = Chain { later: &self.later[position + 1..], ..self };
            let is_vacant = self.editors[task.from].instances(&relocation.from).is_empty();
            return !is_filled_first && (is_vacant || rest.has_refilled(task.from, &relocation.from));
        }
        false
    }

    pub(super) fn imports(self, state: usize, address: &Address) -> bool {
        self.later
            .iter()
            .any(|task| task.to == state && matches!(task.action, Action::Import { to, .. } if to == address))
    }
}

impl Task<'_> {
    fn move_of(&self, address: &Address) -> Option<Relocation> {
        match self.action {
            Action::Move(relocation) => {
                let concerns = relocation.from.resource == address.resource
                    || relocation.from.resource.is_none()
                    || address.resource.is_none();
                concerns.then(|| relocation.clone())
            }
            Action::MoveMatching(wildcard) => wildcard.move_of(address)?.ok(),
            _ => None,
        }
    }

    fn brings(&self, state: usize, address: &Address) -> bool {
        match self.action {
            _ if self.to != state => false,
            Action::Move(relocation) => relocation.to.contains(address),
            Action::Import { to, .. } => to == address,
            Action::MoveMatching(_) => true,
            Action::Forget(_) | Action::ReplaceProvider { .. } => false,
        }
    }
}
