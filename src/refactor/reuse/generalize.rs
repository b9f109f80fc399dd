//! Where several callers share a module that is being made for them, what differs between them becomes a variable.

use std::rc::Rc;

use super::difference::{Difference, Opening, Place};
use crate::addr::Name;
use crate::config::{Call, Format, Type};
use crate::edit::Edit;
use crate::model::{FolderId, Node, Symbol};
use crate::rewrite::draft::hcl::{self, Position};
use crate::rewrite::draft::{Draft, StepId};
use crate::rewrite::expression::{Expression, Inference, Slot};
use crate::rewrite::names::{Taken, joined};
use crate::rewrite::{Shortcut, Shortcuts};
use crate::source::Span;
use crate::syntax::{self, ExprKind};

/// Gives `child` a variable for each difference that has an opening. Each of `earlier`, the folders whose calls have
/// their arguments already, passes what the module had there. Returns whether there was any.
pub fn generalize(
    draft: &mut Draft<'_>,
    step: StepId,
    child: Node<'_>,
    earlier: &[FolderId],
    differences: &[Rc<Difference>],
    shortcuts: &Shortcuts,
) -> bool {
    let mut variables = Variables { taken: Taken::of(child.module()), blocks: Vec::new(), passed: Vec::new() };
    // A word can settle the other differences too, as the next round shows.
    variables.of_words(draft, step, differences);
    if variables.blocks.is_empty() {
        variables.of_values(draft, step, child, differences, shortcuts);
    }
    if variables.blocks.is_empty() {
        return false;
    }
    draft.append_with_kind(step, child.folder_id(), "variable", &variables.blocks.join("\n\n"));
    for (_, call) in draft.project.callers(child.folder_id()).into_iter().filter(|(parent, _)| earlier.contains(parent))
    {
        let passed = variables.passed.iter().filter(|(_, value)| *value.kind() != ExprKind::Null);
        let arguments: Vec<_> =
            passed.map(|(name, value)| (name.to_string(), as_argument(value, child, call))).collect();
        draft.add_arguments(step, call, &arguments);
    }
    true
}

struct Variables {
    taken: Taken,
    blocks: Vec<String>,
    /// What the module had in the place of each.
    passed: Vec<(Name, Expression)>,
}

impl Variables {
    fn add(&mut self, wishes: &[String], value: Expression) -> Name {
        let name = Name::from(self.taken.claim(&Symbol::Variable("".into()), wishes).name());
        self.passed.push((name.clone(), value));
        name
    }

    /// For a word that is in several strings, or in one that cannot be an argument as a whole.
    fn of_words(&mut self, draft: &mut Draft<'_>, step: StepId, differences: &[Rc<Difference>]) {
        let mut words: Vec<_> = differences.iter().filter_map(|it| Some((it, it.word.as_ref()?))).collect();
        words.retain(|(_, (file, _))| file.format == Format::Hcl);
        words.sort_by_key(|(_, (file, word))| (&file.source.path, word.spans[0]));
        words.dedup_by_key(|(_, (file, word))| (&file.source.path, word.spans[0]));
        while let Some(&(first, (file, word))) = words.first() {
            let alike: Vec<_> = words.extract_if(.., |(_, (_, other))| word.is_like(other)).collect();
            let is_number = word.theirs.parse::<u64>().is_ok();
            if alike.iter().all(|(it, _)| it.opening.is_some()) && (alike.len() == 1 || is_number) {
                continue;
            }
            let role = if file.source.text[..word.spans[0].start()].ends_with('"') { "prefix" } else { "part" };
            let mut wishes: Vec<String> = wishes(first).iter().map(|name| format!("{name}_{role}")).collect();
            if word.names_an_environment() {
                wishes.splice(0..0, ["environment".to_owned(), "environment_name".to_owned()]);
            }
            let name = self.add(&wishes, Expression::string(&word.theirs));
            self.blocks.push(format!("variable \"{name}\" {{\ntype = string\n}}"));
            for (_, (file, word)) in alike {
                let edits = word.spans.iter().map(|&span| {
                    let quoted = Span::new(span.start() - 1, span.end() + 1);
                    match file.source[quoted] == *format!("\"{}\"", word.theirs) {
                        true => Edit::replace(quoted, format!("var.{name}")),
                        false => Edit::replace(span, format!("${{var.{name}}}")),
                    }
                });
                draft.edit(step, file, edits);
            }
        }
    }

    fn of_values(
        &mut self,
        draft: &mut Draft<'_>,
        step: StepId,
        child: Node<'_>,
        differences: &[Rc<Difference>],
        shortcuts: &Shortcuts,
    ) {
        let mut openings: Vec<_> =
            differences.iter().filter_map(|it| Some((it, it.path.last()?, it.opening.as_ref()?))).collect();
        openings.retain(|(.., opening)| opening.file.format == Format::Hcl);
        let position = |opening: &Opening| match opening.place {
            Place::Value(span) => (opening.file.source.path.clone(), span.start()),
            Place::Missing(braces) => (opening.file.source.path.clone(), braces.end()),
        };
        openings.sort_by_key(|(.., opening)| position(opening));
        // A block gains one argument in a round.
        openings.dedup_by_key(|(.., opening)| position(opening));
        let mut named: Vec<(&Name, &Opening, Name)> = Vec::new();
        for (difference, argument, opening) in openings {
            // The same two values under the same name are one setting.
            let is_same = |(name, other, _): &&(&Name, &Opening, Name)| {
                *name == argument
                    && (&other.theirs.text, &other.ours.text) == (&opening.theirs.text, &opening.ours.text)
            };
            let name = named.iter().find(is_same).map(|(.., name)| name.clone()).unwrap_or_else(|| {
                let name = self.add(&wishes(difference), opening.theirs.clone());
                self.blocks.push(declaration(&name, opening, child, shortcuts));
                name
            });
            let edits = match opening.place {
                Place::Value(span) => vec![Edit::replace(span, format!("var.{name}"))],
                Place::Missing(braces) => {
                    hcl::add_items(&opening.file.source, braces, Position::Last, &format!("{argument} = var.{name}"))
                }
            };
            draft.edit(step, &opening.file, edits);
            named.push((argument, opening, name));
        }
    }
}

/// After the argument, and then with more and more of what is around it.
fn wishes(difference: &Difference) -> Vec<String> {
    let mut path: Vec<&str> = difference.block.iter().map(Symbol::name).collect();
    path.extend(difference.path.iter().map(Name::as_str));
    let by_block = joined(&[path[0], path[path.len() - 1]]);
    let mut wishes: Vec<String> = (0..path.len()).rev().map(|start| joined(&path[start..]).to_lowercase()).collect();
    wishes.insert(1, by_block.to_lowercase());
    wishes
}

/// A caller that leaves the argument out gets null.
fn declaration(name: &str, opening: &Opening, child: Node<'_>, shortcuts: &Shortcuts) -> String {
    let sides = [Some(child), child.caller().map(|(parent, _)| parent)].into_iter().flatten();
    let values = [&opening.theirs, &opening.ours].into_iter().zip(sides);
    let (nulls, values): (Vec<_>, Vec<_>) = values.partition(|(value, _)| *value.kind() == ExprKind::Null);
    let kinds: Vec<Type> = values.into_iter().map(|(value, node)| Inference::new(node).of(&value.tree).kind).collect();
    let mut lines = String::new();
    if let Some(kind) = kinds.iter().find(|kind| kind.is_primitive())
        && shortcuts.allow(Shortcut::DeclareType(name.to_owned()))
    {
        lines += &format!("\ntype = {}", kind.keyword());
    }
    if !nulls.is_empty() {
        lines += "\ndefault = null";
    }
    format!("variable \"{name}\" {{{lines}{}}}", if lines.is_empty() { "" } else { "\n" })
}

/// `value`, which reads only variables of `child`, in the terms of one call.
fn as_argument(value: &Expression, child: Node<'_>, call: &Call) -> String {
    if value.tree.references().is_empty() {
        return value.text.clone();
    }
    syntax::print(&value.tree, &mut |expr| {
        let Some((Symbol::Variable(name), rest)) = super::solver::symbol_of(expr) else { return None };
        let given = call.input(&name).or_else(|| child.module().variable(&name)?.default())?;
        let slot = if std::ptr::eq(expr, &value.tree) { Slot::Whole } else { Slot::Operand };
        Some(super::side::Side::from(given).select(rest, |selected| selected.expression().fitted(slot).text))
    })
}
