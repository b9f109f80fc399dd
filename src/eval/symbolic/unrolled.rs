//! Compares expressions across a repeated call and the single calls that replace it.

use super::{Evaluator, Scope, TooDeep};
use crate::addr::InstanceKey as Key;
use crate::addr::Name;
use crate::eval::symbolic::term::{Term, TermId};
use crate::model::Node;
use crate::syntax::Expr;

/// What an expression stands for. Comparable only with others from the same [`Evaluator`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Meaning(TermId);

/// One instance of a call: its key, and the map that `each.value` is from unless that is the key.
pub type Instance<'a> = (&'a Key, Option<&'a Expr>);

impl Evaluator {
    /// Takes each output of an instance of `old`'s `call` to be the same as that of the call of `new` that is named for it.
    pub fn identify(&mut self, old: Node<'_>, call: &str, new: Node<'_>, names: &[(Key, Name)]) {
        let child = old.call(call).and_then(|(_, child)| child);
        let (mut items, mut members) = (Vec::new(), Vec::new());
        for (key, name) in names {
            let outputs = child.iter().flat_map(|child| child.module().outputs.keys());
            let origin =
                |output: &Name| (output.clone(), self.terms.intern(Term::Origin(format!("{call}{key}.{output}"))));
            let outputs: Vec<_> = outputs.map(origin).collect();
            let instance = self.terms.object(outputs);
            self.named.insert((new.id(), "module", name.clone()), instance);
            match key {
                Key::Index(_) | Key::Unknown(_) => items.push(instance),
                Key::Name(key) => members.push((key.clone(), instance)),
            }
        }
        let whole = if members.is_empty() { self.terms.intern(Term::Tuple(items)) } else { self.terms.object(members) };
        self.named.insert((old.id(), "module", call.into()), whole);
    }

    /// `bound` holds the iterators of the `dynamic` blocks around `expr`.
    pub fn meaning<'e>(
        &mut self,
        node: Node<'_>,
        expr: &'e Expr,
        bound: &[&'e str],
        instance: Option<Instance<'e>>,
    ) -> Result<Meaning, TooDeep> {
        let mut scope = Scope { bound: bound.to_vec(), ..Scope::of(node) };
        if let Some((key, map)) = instance {
            let key = match key {
                Key::Index(_) | Key::Unknown(_) => self.terms.intern(Term::Number(key.literal().into())),
                Key::Name(name) => self.terms.text(name),
            };
            let map = map.map(|map| self.expr(&scope, map)).transpose()?;
            scope.instance = Some((key, map.map_or(key, |map| self.terms.select(map, key))));
        }
        self.expr(&scope, expr).map(Meaning)
    }
}
