//! What no argument makes up for, shown as a diff from the caller's block to the module's.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::blocks::Located;
use super::side::Side;
use super::solver::Solver;
use super::word::Word;
use crate::addr::Name;
use crate::config::ConfigFile;
use crate::diagnostic::{Code, Diagnostic, count};
use crate::eval::concrete;
use crate::model::{Node, Symbol};
use crate::rewrite::expression::{Expression, printed};
use crate::source::{Location, Span};
use crate::syntax::Expr;

pub struct Difference {
    /// The module's block.
    pub block: Option<Symbol>,
    /// The names that lead to it inside the block.
    pub path: Vec<Name>,
    /// The lines of the diff: the caller's, and the module's.
    lines: [Vec<String>; 2],
    at: Option<Location>,
    /// The two values, where both sides have one: the caller's, and the module's.
    values: Option<[Expr; 2]>,
    /// Set if a new variable would settle it.
    pub opening: Option<Opening>,
    /// Set if a variable for one word of a string would.
    pub word: Option<(Arc<ConfigFile>, Word)>,
}

/// Where the module could read a new variable.
pub struct Opening {
    pub file: Arc<ConfigFile>,
    pub place: Place,
    /// What the module has there now, which its present callers would pass.
    pub theirs: Expression,
    pub ours: Expression,
}

pub enum Place {
    Value(Span),
    /// The braces of a block that lacks the argument.
    Missing(Span),
}

impl Difference {
    fn new(solver: &Solver<'_, '_>, lines: [Vec<String>; 2]) -> Self {
        Self {
            block: solver.block.clone(),
            path: solver.path.clone(),
            lines,
            at: None,
            values: None,
            opening: None,
            word: None,
        }
    }

    pub fn of_values(solver: &Solver<'_, '_>, theirs: Side<'_>, ours: Side<'_>) -> Self {
        let line = |side: Side<'_>| format!("{} = {}", solver.path.join("."), printed(side.expr));
        let mut their_line = line(theirs);
        if let Some((Symbol::Variable(name), _)) = super::solver::symbol_of(theirs.expr)
            && let Some(value) = solver.value_at(&[name])
        {
            their_line += &format!("  # which elsewhere must be {}", printed(&value.tree));
        }
        Self {
            at: ours.file.map(|file| file.at(ours.expr.span)),
            word: theirs.file.cloned().zip(Word::between(theirs, ours)).filter(|_| !takes_no_variable(solver)),
            values: Some([ours.expr.clone(), theirs.expr.clone()]),
            opening: theirs.file.and_then(|file| opening(solver, file, Place::Value(theirs.expr.span), theirs, ours)),
            ..Self::new(solver, [vec![line(ours)], vec![their_line]])
        }
    }

    /// The module's block lacks the argument, which is as if it were `unset`.
    pub fn of_missing(solver: &Solver<'_, '_>, theirs: Located<'_>, ours: Side<'_>, unset: Side<'_>) -> Self {
        Self {
            at: ours.file.map(|file| file.at(ours.expr.span)),
            opening: opening(solver, theirs.file, Place::Missing(theirs.block.braces), unset, ours),
            ..Self::new(solver, [vec![format!("{} = {}", solver.path.join("."), printed(ours.expr))], Vec::new()])
        }
    }

    pub fn of_blocks(solver: &Solver<'_, '_>, theirs: &[Located<'_>], ours: &[Located<'_>]) -> Self {
        let header = |it: &Located<'_>| format!("{} ... }}", &it.file.source[it.block.header()]);
        let lines = [ours, theirs].map(|blocks| blocks.iter().map(header).collect());
        Self {
            at: ours.iter().chain(theirs).next().map(|it| it.file.at(it.block.header())),
            ..Self::new(solver, lines)
        }
    }

    /// Whether the two are one value after all, now that `child` has its arguments: `lower("A")` is `"a"`.
    pub fn is_only_in_writing(&self, parent: Node<'_>, child: Node<'_>) -> bool {
        let Some([ours, theirs]) = &self.values else { return false };
        let value = concrete::value(parent, ours);
        value.is_known() && value == concrete::value(child, theirs)
    }
}

fn takes_no_variable(solver: &Solver<'_, '_>) -> bool {
    let fixed = if matches!(solver.block, Some(Symbol::Call(_))) {
        ["source", "version"]
    } else {
        ["lifecycle", "provisioner"]
    };
    solver.path.first().is_none_or(|name| fixed.contains(&name.as_str()))
}

fn opening(
    solver: &Solver<'_, '_>,
    file: &Arc<ConfigFile>,
    place: Place,
    theirs: Side<'_>,
    ours: Side<'_>,
) -> Option<Opening> {
    let reads_only_variables = theirs.expr.references().iter().all(|reference| reference.root == "var");
    // A block cannot have a `count` for only some callers.
    let is_fixed = takes_no_variable(solver)
        || (matches!(place, Place::Missing(_)) && matches!(solver.path.last()?.as_str(), "count" | "for_each"))
        || (solver.path.len() == 1 && matches!(solver.path[0].as_str(), "count" | "for_each") && ours.file.is_none());
    (reads_only_variables && !is_fixed && solver.can_be_argument(ours.expr)).then(|| Opening {
        file: Arc::clone(file),
        place,
        theirs: theirs.expression(),
        ours: ours.expression(),
    })
}

/// One message for each block that differs.
pub fn blockers<'d>(solver: &Solver<'_, '_>, differences: impl Iterator<Item = &'d Difference>) -> Vec<Diagnostic> {
    let call = &solver.subject.call.name;
    let mut by_block: BTreeMap<&Symbol, Vec<&Difference>> = BTreeMap::new();
    for (block, difference) in differences.filter_map(|it| Some((it.block.as_ref()?, it))) {
        by_block.entry(block).or_default().push(difference);
    }
    let mut blockers = Vec::new();
    for (theirs, differences) in by_block {
        let ours = solver.pairs.iter().find(|(_, paired)| *paired == theirs).map(|(ours, _)| ours);
        let summary = match ours {
            Some(ours) => {
                format!("{ours} differs from module.{call}.{theirs} in {}", count(differences.len(), "place"))
            }
            None => format!("the module would also create module.{call}.{theirs}"),
        };
        let mut diff = String::from("No argument makes up for this. The blocks here have -, and the module has +:");
        for (sign, lines) in differences.iter().flat_map(|it| ['-', '+'].into_iter().zip(&it.lines)) {
            diff.extend(lines.iter().map(|line| format!("\n{sign} {line}")));
        }
        let at = differences.iter().find_map(|it| it.at.clone()).or_else(|| ours?.location_in(solver.caller()));
        blockers.push(blocker(summary).maybe_at(at).why(diff));
    }
    for ours in solver.subject.blocks.iter().filter(|block| !solver.pairs.contains_key(block)) {
        let blocker =
            blocker(format!("the module has no block for {ours}")).maybe_at(ours.location_in(solver.caller()));
        blockers.push(blocker.why("It has none of that type left over.").next("Leave this block out."));
    }
    blockers
}

pub fn blocker(summary: String) -> Diagnostic {
    Diagnostic::new(Code::ModuleDiffers, summary).next(
        "Give the module a variable for each difference, or make the blocks alike and apply that. Then run this again.",
    )
}
