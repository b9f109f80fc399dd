//! The places where one folder is used.

use std::ops::Range;

use crate::addr::Target;
use crate::model::root::RootId;

#[derive(Clone, Default)]
pub(super) struct Instances {
    /// Each by its root and its position in that root's tree, in order.
    pub nodes: Vec<(RootId, usize)>,
    /// The first root that the folder is.
    pub own_root: Option<RootId>,
    pub oldest_target: Option<Target>,
}

impl Instances {
    /// It must come after all that are there.
    pub fn add(&mut self, root: RootId, index: usize, target: Target) {
        self.nodes.push((root, index));
        self.note_target(target);
        if index == 0 {
            self.own_root.get_or_insert(root);
        }
    }

    /// Where in `nodes` those of `root` are.
    pub fn of_root(&self, root: RootId) -> Range<usize> {
        self.nodes.partition_point(|(other, _)| *other < root)..self.nodes.partition_point(|(other, _)| *other <= root)
    }

    /// Gives `root` other nodes. Its own folder stays the same.
    pub fn replace(&mut self, root: RootId, indexes: &[usize], target_of: impl Fn(RootId) -> Target) {
        self.nodes.splice(self.of_root(root), indexes.iter().map(|&index| (root, index)));
        if !indexes.is_empty() {
            return self.note_target(target_of(root));
        }
        // Most often the next user has the same target, and then the others need not be asked.
        if !self.nodes.iter().any(|&(other, _)| Some(target_of(other)) == self.oldest_target) {
            self.oldest_target = self.nodes.iter().map(|&(other, _)| target_of(other)).min();
        }
    }

    fn note_target(&mut self, target: Target) {
        self.oldest_target = Some(self.oldest_target.map_or(target, |oldest| oldest.min(target)));
    }
}
