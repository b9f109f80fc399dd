//! Makes every reference read the same objects, in the same order, under their new keys.

use std::collections::BTreeMap;

use super::keying::{Keying, Repeat, at};
use crate::addr::{InstanceKey, Name};
use crate::config::{Written, history};
use crate::edit::Edit;
use crate::model::{FolderId, Referent, Role, Symbol, Use, references};
use crate::rewrite::draft::{Draft, StepId};
use crate::rewrite::expression::{Expression, printed, replace_piece};
use crate::source::Span;
use crate::syntax::{Expr, Step};

/// Marks a place in text. No expression has it.
const HOLE: &str = "\0";

/// What read one of the blocks in `keys` reads that instance of `to`.
pub fn of_single(draft: &mut Draft<'_>, step: StepId, folder: FolderId, keys: &BTreeMap<&Symbol, &str>, to: &Symbol) {
    for found in references::with_tests(draft.project, folder) {
        if let Some(key) = keys.get(&found.symbol) {
            redirect_to_key(draft, step, &found, to, key);
        }
    }
}

/// What read a block with one instance reads the instance `key` of `to`.
pub fn redirect_to_key(draft: &mut Draft<'_>, step: StepId, found: &Use<'_>, to: &Symbol, key: &str) {
    let is_whole_dependency = found.role == Role::Dependency && found.rest.is_empty();
    let text = match found.role {
        Role::Past | Role::Target => return,
        // An entry in quotes cannot have a key.
        _ if is_whole_dependency && (*to == found.symbol || found.expr.as_str().is_some()) => to.to_string(),
        _ => format!("{to}{}", InstanceKey::string(key)),
    };
    draft.edit(step, found.file, [replace_piece(found.file, found.span, &text)]);
}

/// The readers of a block that had a `count`.
pub struct Indexed {
    pub repeat: Repeat,
    /// Set where the module's own files write the keys out.
    pub written_keys: Option<Vec<Name>>,
}

impl Indexed {
    pub fn redirect(&self, draft: &mut Draft<'_>, step: StepId, found: &Use<'_>) {
        let pieces = match (found.role, found.rest.first()) {
            (Role::Past | Role::Target, _) | (Role::Dependency | Role::Trigger, None) => return,
            (Role::Dependency, Some(first)) if self.written_key(first).is_none() => {
                vec![(Span::new(first.span.start(), found.expr.span.end()), String::new())]
            }
            (_, Some(first)) if !first.is_splat() => self.one(found, first),
            _ => self.all(found),
        };
        let edits: Vec<Edit> = pieces.iter().map(|(span, text)| replace_piece(found.file, *span, text)).collect();
        draft.edit(step, found.file, edits);
    }

    /// `a.b[0]` becomes `a.b["web"]`, and `a.b[n]` becomes `a.b[LIST[n]]`.
    fn one(&self, found: &Use<'_>, index: &Step) -> Vec<(Span, String)> {
        let Some(position) = index.key() else { return Vec::new() };
        if !reads_again(found, position) {
            return vec![(index.span, self.selector(found, index, position))];
        }
        // The position stays where it is, since it has edits of its own.
        let key = self.repeat.keying.key_of(at(self.repeat.ordered(), Expression::name(HOLE))).text;
        let (before, after) = key.split_once(HOLE).unwrap_or_default();
        vec![
            (Span::new(index.span.start(), position.span.start()), format!("[{before}")),
            (Span::new(position.span.end(), index.span.end()), format!("{after}]")),
        ]
    }

    /// In a block that was converted earlier, `index(LIST, each.value)` is the position of that block's own key.
    fn own_key(&self, found: &Use<'_>, position: &Expr) -> Option<String> {
        if printed(&self.repeat.index().tree) != printed(position) {
            return None;
        }
        let is_element = self.repeat.keying == Keying::Elements && found.role != Role::Trigger;
        Some(if is_element { "[each.value]" } else { "[each.key]" }.to_owned())
    }

    fn selector(&self, found: &Use<'_>, index: &Step, position: &Expr) -> String {
        if let Some(key) = self.written_key(index) {
            return InstanceKey::string(key).to_string();
        }
        if let Some(selector) = self.own_key(found, position) {
            return selector;
        }
        self.selector_of(at(self.repeat.ordered(), written(found, position)))
    }

    /// What picks the instance of `element`.
    fn selector_of(&self, element: Expression) -> String {
        format!("[{}]", self.repeat.keying.key_of(element))
    }

    fn written_key(&self, index: &Step) -> Option<&Name> {
        let InstanceKey::Index(position) = history::key(index.key()?) else { return None };
        self.written_keys.as_ref()?.get(usize::try_from(position).ok()?)
    }

    /// `a.b[*].id` becomes `[for item in LIST : a.b[item].id]`, since a map is in key order.
    fn all(&self, found: &Use<'_>) -> Vec<(Span, String)> {
        let (each, after) = match found.rest {
            [splat, rest @ ..] => rest.split_at(splat.reach(rest)),
            [] => (found.rest, found.rest),
        };
        let splat = found.rest.first().map_or(Span::at(found.span.end()), |splat| splat.span);
        let end = each.last().map_or(splat.end(), |last| last.span.end());
        if let Some(pieces) = self.one_of_all(found, splat, end, after) {
            return pieces;
        }
        let start = Span::at(found.span.start());
        if found.rest.is_empty() && call_around(found, "length").is_some() {
            return Vec::new();
        }
        if let Some([_only]) = self.written_keys.as_deref() {
            return vec![(start, "values(".into()), (Span::at(found.span.end()), ")".into())];
        }
        let used: Vec<&str> = found.expr.references().iter().map(|reference| reference.root).collect();
        let (in_order, element) = self.repeat.in_old_order(&used);
        let key = self.selector_of(element);
        let opening = (start, format!("[{}", in_order.opening()));
        let closing = format!("{}]", in_order.closing());
        if each.is_empty() {
            return vec![opening, (splat, key + &closing)];
        }
        vec![opening, (splat, key), (Span::at(end), closing)]
    }

    /// `a.b.*.id[n]` and `element(a.b[*].id, n)` read one instance.
    fn one_of_all(&self, found: &Use<'_>, splat: Span, end: usize, after: &[Step]) -> Option<Vec<(Span, String)>> {
        if let Some(index) = after.first() {
            let position = index.key().filter(|position| !reads_again(found, position))?;
            let selector = self.selector(found, index, position);
            return Some(vec![(splat, selector), (index.span, String::new())]);
        }
        let call = call_around(found, "element")?;
        let [_, position] = call.as_call("element")? else { return None };
        if reads_again(found, position) {
            return None;
        }
        let element = Expression::call("element", vec![self.repeat.ordered(), written(found, position)]);
        let selector = self.own_key(found, position).unwrap_or_else(|| self.selector_of(element));
        Some(vec![
            (Span::new(call.span.start(), found.span.start()), String::new()),
            (splat, selector),
            (Span::new(end, call.span.end()), String::new()),
        ])
    }
}

/// Whether the position of an instance reads the block too, as in `a.b[length(a.b[*].id) - 1]`.
fn reads_again(found: &Use<'_>, position: &Expr) -> bool {
    let subject = Referent::Symbol(found.symbol.clone());
    let mut referents = position.references().into_iter().filter_map(|read| Referent::of(read.root, read.steps));
    referents.any(|(referent, _)| referent == subject)
}

fn written(found: &Use<'_>, expr: &Expr) -> Expression {
    Expression::of(Written { file: found.file, expr })
}

/// The call of `function` whose first argument is this reference.
pub fn call_around<'m>(found: &Use<'m>, function: &str) -> Option<&'m Expr> {
    let around = *found.enclosing().first()?;
    std::ptr::eq(around.as_call(function)?.first()?, found.expr).then_some(around)
}
