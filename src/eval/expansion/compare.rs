//! Whether a value of one commit is that of another.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::text::{Piece, pieces};
use crate::addr::Address;
use crate::catalogue::attributes::is_unique;
use crate::eval::concrete::{Form, Operator, Value};

/// Of several parts, the greatest is that of the whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sameness {
    Same,
    Unknown,
    Differs,
}

impl Sameness {
    fn of(is_same: bool) -> Self {
        if is_same { Self::Same } else { Self::Differs }
    }

    /// For a result that may be the same although what it is made of is not.
    fn doubted(self) -> Self {
        self.min(Self::Unknown)
    }
}

/// These give another result for other arguments.
#[rustfmt::skip]
const ONE_TO_ONE: &[&str] = &[
    "base64encode", "base64sha256", "cidrsubnet", "filebase64", "filebase64sha256", "filemd5", "filesha1", "filesha256",
    "format", "jsonencode", "md5", "sha1", "sha256", "sha512", "urlencode", "uuidv5", "yamlencode",
];

/// Whether an object of the older commit is one of the newer.
type AreOneObject<'a> = dyn Fn(&Address, &Address) -> Sameness + 'a;

pub struct Comparison<'a> {
    objects: Box<AreOneObject<'a>>,
    known: RefCell<FxHashMap<(u64, u64), Sameness>>,
}

impl<'a> Comparison<'a> {
    pub fn new(objects: impl Fn(&Address, &Address) -> Sameness + 'a) -> Self {
        Self { objects: Box::new(objects), known: RefCell::default() }
    }

    /// As a provider sees them: `80` is `"80"`, a list is a tuple, and a member that is null is not there.
    pub fn values(&self, old: &Value, new: &Value) -> Sameness {
        match (old, new) {
            (Value::Symbol(was), Value::Symbol(is)) if was == is && !was.reads_objects => Sameness::Same,
            (Value::Symbol(was), Value::Symbol(is)) => {
                let pair = (was.digest, is.digest);
                let known = self.known.borrow().get(&pair).copied();
                let sameness = known.unwrap_or_else(|| self.symbols(old, new));
                self.known.borrow_mut().insert(pair, sameness);
                sameness
            }
            (Value::Symbol(_), _) => self.with_known(old, new, &|symbol| self.values(symbol, new)),
            (_, Value::Symbol(_)) => self.with_known(new, old, &|symbol| self.values(old, symbol)),
            (Value::Null(_), _) | (_, Value::Null(_)) => Sameness::of(old.is_null() && new.is_null()),
            (Value::Set(..), _) | (_, Value::Set(..)) => self.sets(old, new),
            _ => self.shapes(old, new),
        }
    }

    fn shapes(&self, old: &Value, new: &Value) -> Sameness {
        if let (Some(were), Some(are)) = (old.as_sequence(), new.as_sequence()) {
            return if were.len() == are.len() { self.in_order(were, are) } else { Sameness::Differs };
        }
        if let (Some(were), Some(are)) = (old.as_members(), new.as_members()) {
            let names = were.keys().chain(are.keys().filter(|name| !were.contains_key(*name)));
            let of_member =
                |name| self.values(were.get(name).unwrap_or(&Value::NULL), are.get(name).unwrap_or(&Value::NULL));
            return names.map(of_member).max().unwrap_or(Sameness::Same);
        }
        Sameness::of(old.text().is_ok() && old.text() == new.text())
    }

    fn in_order(&self, were: &[Value], are: &[Value]) -> Sameness {
        were.iter().zip(are).map(|(was, is)| self.values(was, is)).max().unwrap_or(Sameness::Same)
    }

    /// Of two collections whose order does not matter.
    pub fn sets(&self, old: &Value, new: &Value) -> Sameness {
        let (Some(were), Some(are)) = (old.as_sequence(), new.as_sequence()) else {
            return if old.is_unknown() || new.is_unknown() { self.values(old, new) } else { Sameness::Differs };
        };
        match self.unmatched(were, are) {
            (gone, added) if gone.is_empty() && added.is_empty() => Sameness::Same,
            (gone, added) if gone.is_empty() || added.is_empty() => Sameness::Differs,
            (gone, added) => {
                let differs = |was: &&Value| added.iter().all(|is| self.values(was, is) == Sameness::Differs);
                if gone.iter().any(differs) { Sameness::Differs } else { Sameness::Unknown }
            }
        }
    }

    /// The elements of each that the other lacks.
    pub fn unmatched<'v>(&self, were: &'v [Value], are: &'v [Value]) -> (Vec<&'v Value>, Vec<&'v Value>) {
        let lacks = |position: usize, others: &[Value], is_it: &dyn Fn(&Value) -> bool| {
            !others.get(position).is_some_and(is_it) && !others.iter().any(is_it)
        };
        let is_same = |was: &Value, is: &Value| self.values(was, is) == Sameness::Same;
        let gone = were.iter().enumerate().filter(|(at, was)| lacks(*at, are, &|is| is_same(was, is)));
        let added = are.iter().enumerate().filter(|(at, is)| lacks(*at, were, &|was| is_same(was, is)));
        (gone.map(|(_, it)| it).collect(), added.map(|(_, it)| it).collect())
    }

    /// `again` compares a part of the symbol in its place.
    fn with_known(&self, symbol: &Value, known: &Value, again: &dyn Fn(&Value) -> Sameness) -> Sameness {
        match symbol.as_operation() {
            Some((Operator::Conditional, [_, then, otherwise])) => {
                let both = [again(then), again(otherwise)];
                if both[0] == both[1] { both[0] } else { Sameness::Unknown }
            }
            Some((Operator::Text, _)) => self.texts(symbol, known),
            Some((Operator::Select, [object, name])) if known.is_null() && object.as_object().is_some() => {
                if is_an_identifier(name) {
                    Sameness::Differs
                } else {
                    Sameness::Unknown
                }
            }
            _ => Sameness::Unknown,
        }
    }

    fn symbols(&self, old: &Value, new: &Value) -> Sameness {
        if let (Some(Form::Object(was)), Some(Form::Object(is))) = (old.form(), new.form()) {
            return (self.objects)(was, is);
        }
        match (old.as_operation(), new.as_operation()) {
            (Some((Operator::Text, _)), _) | (_, Some((Operator::Text, _))) => self.texts(old, new),
            (Some((Operator::AnyKey(_), _)), Some((Operator::AnyKey(_), _))) => Sameness::Same,
            (Some((operator, were)), Some((other, are))) if operator == other && were.len() == are.len() => {
                self.operations(operator, were, are)
            }
            _ => Sameness::Unknown,
        }
    }

    fn operations(&self, operator: &Operator, were: &[Value], are: &[Value]) -> Sameness {
        let is_lookup = matches!(operator, Operator::Call(name) if name == "lookup");
        let of = |position: usize| self.values(&were[position], &are[position]);
        match operator {
            Operator::Select if were[0].as_object().is_some() && is_an_identifier(&were[1]) => {
                if of(1) == Sameness::Same { of(0) } else { Sameness::Unknown }
            }
            // A member that only the newer map has is there for a key that nothing has used yet.
            _ if (*operator == Operator::Select || is_lookup) && were[0].as_members().is_some() => {
                let (Some(olds), Some(news)) = (were[0].as_members(), are[0].as_members()) else {
                    return Sameness::Unknown;
                };
                let kept = olds.iter().filter_map(|(name, was)| Some(self.values(was, news.get(name)?)));
                let kept: Vec<Sameness> = kept.collect();
                let is_whole = !kept.is_empty() && (!is_lookup || olds.len() == news.len());
                match self.in_order(&were[1..], &are[1..]) {
                    Sameness::Same if is_whole && kept.iter().all(|it| *it == Sameness::Same) => Sameness::Same,
                    Sameness::Same if is_whole && !is_lookup && kept.iter().all(|it| *it == Sameness::Differs) => {
                        Sameness::Differs
                    }
                    _ => Sameness::Unknown,
                }
            }
            Operator::Conditional if of(0) == Sameness::Same && of(1) == of(2) => of(1),
            Operator::Call(name) if ONE_TO_ONE.contains(&name.as_str()) => self.in_order(were, are),
            _ => self.in_order(were, are).doubted(),
        }
    }

    /// An unknown piece is taken not to be empty: a name that gains one is another name.
    fn texts(&self, old: &Value, new: &Value) -> Sameness {
        let (Some(were), Some(are)) = (pieces(old), pieces(new)) else { return Sameness::Differs };
        let is_same = |(was, is): &(&Piece<'_>, &Piece<'_>)| self.pieces(was, is) == Sameness::Same;
        let start = were.iter().zip(&are).take_while(is_same).count();
        let (were, are) = (&were[start..], &are[start..]);
        let end = were.iter().rev().zip(are.iter().rev()).take_while(is_same).count();
        let (were, are) = (&were[..were.len() - end], &are[..are.len() - end]);
        let differs = |ends: Option<(&Piece<'_>, &Piece<'_>)>| {
            ends.is_some_and(|(was, is)| self.pieces(was, is) == Sameness::Differs)
        };
        match (were, are) {
            ([], []) => Sameness::Same,
            ([], rest) | (rest, []) if rest.iter().all(may_be_empty) => Sameness::Unknown,
            ([], _) | (_, []) => Sameness::Differs,
            _ if differs(were.first().zip(are.first())) || differs(were.last().zip(are.last())) => Sameness::Differs,
            _ if cannot_hold(were, are) || cannot_hold(are, were) => Sameness::Differs,
            _ => Sameness::Unknown,
        }
    }

    fn pieces(&self, was: &Piece<'_>, is: &Piece<'_>) -> Sameness {
        match (was, is) {
            (Piece::Character(was), Piece::Character(is)) => Sameness::of(was == is),
            (Piece::Unknown(was), Piece::Unknown(is)) => self.values(was, is),
            _ => Sameness::Unknown,
        }
    }
}

/// An attribute that no two objects share.
fn is_an_identifier(attribute: &Value) -> bool {
    attribute.as_str().is_some_and(is_unique)
}

fn may_be_empty(piece: &Piece<'_>) -> bool {
    let Piece::Unknown(value) = piece else { return false };
    value.parts().any(|part| part.as_str() == Some("") || part.children().any(|it| it.as_str() == Some("")))
}

/// Whether `known` is all characters, and lacks those of `other`.
fn cannot_hold(known: &[Piece<'_>], other: &[Piece<'_>]) -> bool {
    let character = |piece: &Piece<'_>| if let Piece::Character(it) = piece { Some(*it) } else { None };
    let Some(text) = known.iter().map(character).collect::<Option<String>>() else { return false };
    let mut rest = text.as_str();
    for run in other.split(|piece| character(piece).is_none()) {
        let run: String = run.iter().filter_map(character).collect();
        match rest.split_once(&run) {
            Some((_, after)) => rest = after,
            None => return true,
        }
    }
    false
}
