//! A walk over the instances of a call whose keys the files do not fix. In `[for m in module.app : m.id]`, `m` is taken
//! as an object of outputs, so that the result has only the outputs that are read, and none of their names.

use super::term::{COUNT, FOR_EACH, Term, TermId, Terms};

pub(super) struct Walk {
    /// The collection with null for each instance.
    pub keys: TermId,
    pub element: TermId,
}

impl Terms {
    /// `None` for any other collection. `name` tells this walk's element from that of a walk around it.
    pub(super) fn walk_instances(&mut self, collection: TermId, name: &str) -> Option<Walk> {
        let Term::Apply(function, operands) = self[collection].clone() else { return None };
        match (function.as_str(), &operands[..]) {
            ("values", &[instances]) if self.is_by_name(instances) => {
                let walk = self.walk_instances(instances, name)?;
                Some(Walk { keys: self.apply(&function, vec![walk.keys]), ..walk })
            }
            (COUNT | FOR_EACH, &[decided_by, instance]) => {
                let Term::Object(mut outputs) = self[instance].clone() else { return None };
                for (_, value) in &mut outputs {
                    *value = self.apply(&format!("{{element of {name}}}"), vec![*value]);
                }
                let null = self.null();
                Some(Walk { keys: self.apply(&function, vec![decided_by, null]), element: self.object(outputs) })
            }
            _ => None,
        }
    }

    /// The instances of a call, with the output that `key` names in place of each.
    pub(super) fn output_of_each(&mut self, instances: TermId, key: TermId) -> Option<TermId> {
        let Term::Apply(function, operands) = &self[instances] else { return None };
        let (COUNT | FOR_EACH, &[decided_by, instance]) = (function.as_str(), &operands[..]) else {
            return None;
        };
        self.as_text(key)?;
        let output = self.member(instance, key)?;
        Some(self.apply(&function.clone(), vec![decided_by, output]))
    }

    /// Whether `value` is all the instances of a `for_each`. That is an object, which a splat takes as one element.
    pub(super) fn is_by_name(&self, value: TermId) -> bool {
        matches!(&self[value], Term::Apply(function, _) if function == FOR_EACH)
    }
}
