//! How two values relate where they are not the same term: what they are made of, and whether they must differ.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::Evaluator;
use super::term::{COUNT, FOR_EACH, JOIN, SELECT, Term, TermId};
use crate::addr::{Address, Name};
use crate::eval::concrete;
use crate::syntax::Expr;

/// What a value is made of, whatever is done with it. `"${var.env}-logs"` is made of `var.env` and `logs`.
#[derive(Clone, Debug, Default)]
pub struct Ingredients {
    /// The hash of each word of its literals, and of each root variable that it reads.
    pub words: Vec<u64>,
    /// The instances that it reads any attribute of.
    pub objects: Vec<Address>,
}

impl Evaluator<'_> {
    pub fn ingredients(&self, value: TermId) -> Ingredients {
        let mut found = Ingredients::default();
        let mut waiting = vec![value];
        let mut seen = FxHashSet::default();
        while let Some(id) = waiting.pop() {
            if !seen.insert(id) {
                continue;
            }
            let term = &self.terms[id];
            match term {
                Term::Text(text) | Term::Number(text) => {
                    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
                    found.words.extend(words.map(|word| FxBuildHasher.hash_one(word)));
                }
                Term::Bool(flag) => found.words.push(FxBuildHasher.hash_one(flag.to_string().as_str())),
                Term::Origin(name) => found.words.push(FxBuildHasher.hash_one(name.as_str())),
                Term::Instance(address) => found.objects.push(address.clone()),
                // `id`, `name` and `arn` are all ways to name one resource.
                Term::Apply(name, operands) if name == SELECT && self.is_resource(operands[0]) => {
                    waiting.push(operands[0]);
                }
                _ => waiting.extend(term.children()),
            }
        }
        found
    }

    fn is_resource(&self, value: TermId) -> bool {
        match &self.terms[value] {
            Term::Instance(address) => {
                address.resource.as_ref().is_some_and(|it| it.mode == crate::addr::Mode::Managed)
            }
            Term::Apply(name, operands) if name == SELECT => {
                matches!(&self.terms[operands[0]], Term::Apply(name, _) if name == COUNT || name == FOR_EACH)
            }
            _ => false,
        }
    }

    fn unmarked(&self, value: TermId) -> TermId {
        if let Term::Sensitive(inner) = self.terms[value] { inner } else { value }
    }

    /// The value as a string, where literals fix it.
    pub fn text_of(&self, value: TermId) -> Option<&str> {
        match &self.terms[self.unmarked(value)] {
            Term::Text(text) | Term::Number(text) => Some(text),
            _ => None,
        }
    }

    /// A template's literal start, or all of a string.
    pub fn start_of(&self, value: TermId) -> &str {
        self.pieces(value).first().and_then(|&first| self.text_of(first)).unwrap_or_default()
    }

    /// Takes the root's variable `name` to be set to `value`, if that is a constant. Nothing may have read it yet.
    pub fn set_variable(&mut self, name: &str, value: &Expr) {
        let variable = self.terms.origin(format!("var.{name}"));
        if let Some(value) = self.terms.of_value(&concrete::constant(value)) {
            self.terms.assume(variable, value);
        }
    }

    /// As [`Self::set_variable`], for `terraform.workspace`.
    pub fn set_workspace(&mut self, name: &str) {
        let workspace = self.terms.origin("terraform.workspace");
        let name = self.terms.text(name);
        self.terms.assume(workspace, name);
    }

    pub fn of_text(&mut self, text: &str) -> TermId {
        self.terms.text(text)
    }

    /// The members of an object that is written out, or of the last of some nested blocks.
    pub fn members_of(&self, value: TermId) -> &[(Name, TermId)] {
        match &self.terms[value] {
            Term::Object(members) => members,
            Term::Tuple(blocks) => blocks.last().map_or(&[], |&last| self.members_of(last)),
            _ => &[],
        }
    }

    /// Whether the two differ in every workspace: `"${var.env}-a"` and `"${var.env}-b"` do, and so do `[1]` and `[2]`.
    pub fn surely_differ(&self, one: TermId, other: TermId) -> bool {
        let [one, other] = [one, other].map(|value| self.unmarked(value));
        match (&self.terms[one], &self.terms[other]) {
            _ if one == other => false,
            (Term::Tuple(ones), Term::Tuple(others)) if ones.len() == 1 && others.len() == 1 => {
                self.surely_differ(ones[0], others[0])
            }
            (Term::Object(ones), Term::Object(others)) => ones.iter().any(|(name, one)| {
                let found = others.binary_search_by(|(other, _)| other.cmp(name));
                found.is_ok_and(|position| self.surely_differ(*one, others[position].1))
            }),
            (Term::Tuple(_) | Term::Convert(..), Term::Tuple(_) | Term::Convert(..))
                if self.terms.is_constant(one) && self.terms.is_constant(other) =>
            {
                let words = |value| self.ingredients(value).words.into_iter().collect::<FxHashSet<_>>();
                words(one) != words(other)
            }
            _ => self.templates_differ(&self.pieces(one), &self.pieces(other)),
        }
    }

    fn pieces(&self, value: TermId) -> Vec<TermId> {
        match &self.terms[self.unmarked(value)] {
            Term::Apply(name, pieces) if name == JOIN => pieces.clone(),
            _ => vec![value],
        }
    }

    fn templates_differ(&self, mut ones: &[TermId], mut others: &[TermId]) -> bool {
        while !ones.is_empty() && ones.first() == others.first() {
            (ones, others) = (&ones[1..], &others[1..]);
        }
        while !ones.is_empty() && ones.last() == others.last() {
            (ones, others) = (&ones[..ones.len() - 1], &others[..others.len() - 1]);
        }
        let text = |piece: Option<&TermId>| piece.and_then(|&piece| self.text_of(piece)).unwrap_or_default();
        let starts = [text(ones.first()), text(others.first())];
        let ends = [text(ones.last()), text(others.last())];
        let is_literal = |pieces: &[TermId]| pieces.iter().all(|&piece| self.text_of(piece).is_some());
        if is_literal(ones) && is_literal(others) {
            return starts[0] != starts[1];
        }
        let starts_agree = starts[0].starts_with(starts[1]) || starts[1].starts_with(starts[0]);
        let ends_agree = ends[0].ends_with(ends[1]) || ends[1].ends_with(ends[0]);
        !starts_agree || !ends_agree
    }
}
