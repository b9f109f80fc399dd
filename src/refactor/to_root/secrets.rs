//! Secrets that cross between roots. The engine prints a root's outputs, and a remote state gives them with no marks.

use std::collections::BTreeSet;

use crate::addr::Mode;
use crate::config::Type;
use crate::edit::Edit;
use crate::eval::schema::Schema;
use crate::eval::{Evaluator, Place, Secrecy};
use crate::model::{Node, Symbol, Use, references};
use crate::rewrite::expression::Expression;
use crate::syntax::{Expr, Step};

/// What a root keeps from view, whether or not the engine marks it.
pub struct Secrets<'p> {
    pub top: Node<'p>,
    /// The references that are in a call of `sensitive`.
    marked: BTreeSet<*const Expr>,
    /// The locals that lead to a reader which hides its value.
    locals: BTreeSet<Symbol>,
}

impl<'p> Secrets<'p> {
    pub fn of(top: Node<'p>) -> Self {
        let mut secrets = Self { top, marked: BTreeSet::new(), locals: BTreeSet::new() };
        for file in top.module().files().filter(|file| file.mentions("sensitive")) {
            file.document().body.walk(&mut |expr| {
                if expr.as_call("sensitive").is_some() {
                    secrets.marked.extend(expr.references().iter().map(|it| std::ptr::from_ref(it.expr)));
                }
            });
        }
        let is_local = |symbol: &Symbol| matches!(symbol, Symbol::Local(_));
        let mut hidden = references::in_module(top.module());
        hidden.retain(|found| is_local(&found.symbol) && secrets.hides_its_value(found));
        secrets.locals = top.project.index(top.folder_id()).behind(hidden.into_iter().map(|it| it.symbol), is_local);
        secrets
    }

    pub fn secrecy(&self, evaluator: &mut Evaluator<'_>, expr: &Expr) -> Secrecy {
        let value = evaluator.value(&Place::top(self.top), expr);
        value.and_then(|value| evaluator.secrecy(self.top, value)).unwrap_or(Secrecy::Unknown)
    }

    /// Whether the reader treats the value as a secret, or the value may be a copy of one.
    pub fn is_kept_from_view(&self, evaluator: &mut Evaluator<'_>, found: &Use<'_>) -> bool {
        self.hides_its_value(found)
            || found.owner().is_some_and(|owner| self.locals.contains(&owner))
            || self.may_copy_a_secret(evaluator, found)
    }

    /// Whether the use is in `sensitive()`, or in an output, a variable's value or an argument that is sensitive.
    fn hides_its_value(&self, found: &Use<'_>) -> bool {
        match found.owner() {
            _ if self.marked.contains(&std::ptr::from_ref(found.expr)) => true,
            Some(Symbol::Output(_)) => found.block.body.value("sensitive").and_then(Expr::as_flag) == Some(true),
            Some(Symbol::Call(call)) => {
                let variable = self.top.call(&call).and_then(|(_, child)| child?.module().variable(found.argument));
                variable.is_some_and(|variable| variable.is_sensitive())
            }
            Some(Symbol::Resource(addr)) => {
                Schema::of_resource(self.top, &addr).is_sensitive(found.argument) == Some(true)
            }
            _ => false,
        }
    }

    /// An attribute of any type can hold an argument without its mark, as `output` of a `terraform_data` does.
    fn may_copy_a_secret(&self, evaluator: &mut Evaluator<'_>, found: &Use<'_>) -> bool {
        let (Symbol::Resource(addr), Some(name)) = (&found.symbol, found.rest.iter().find_map(Step::name)) else {
            return false;
        };
        let is_of_any_type = Schema::of_resource(self.top, addr).attribute(name).is_some_and(|it| it.kind == Type::Any);
        let whole = Expression::of_symbol(&found.symbol).tree;
        addr.mode == Mode::Managed && is_of_any_type && self.secrecy(evaluator, &whole) != Secrecy::None
    }

    /// For `edits` that have `found` read a value of which only parts are sensitive: marks the part that it selects, if
    /// that may be one of them.
    pub fn marking_the_part(&self, evaluator: &mut Evaluator<'_>, found: &Use<'_>, mut edits: Vec<Edit>) -> Vec<Edit> {
        let span = found.expr.span;
        let selects = edits.iter().all(|edit| edit.span != span);
        if selects && matches!(self.secrecy(evaluator, found.expr), Secrecy::Whole | Secrecy::Unknown) {
            edits.extend([Edit::insert(span.start(), "sensitive("), Edit::insert(span.end(), ")")]);
        }
        edits
    }
}
