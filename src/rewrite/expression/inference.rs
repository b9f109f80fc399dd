//! What is known of an expression's value. The prover's evaluator answers, so the rewriting assumes no more than it.

use std::cell::RefCell;

use crate::config::Type;
use crate::eval::{Evaluator, Known, Place};
use crate::model::Node;
use crate::syntax::Expr;

/// For the expressions of one module, whoever calls it.
pub struct Inference<'p> {
    place: Place<'p>,
    evaluator: RefCell<Evaluator<'p>>,
}

impl<'p> Inference<'p> {
    pub fn new(node: Node<'p>) -> Self {
        let mut evaluator = Evaluator::for_any_caller(node);
        Self { place: evaluator.any_place(node), evaluator: RefCell::new(evaluator) }
    }

    pub fn of(&self, expr: &Expr) -> Known {
        let mut evaluator = self.evaluator.borrow_mut();
        match evaluator.value(&self.place, expr) {
            Ok(value) => evaluator.known_of(value),
            Err(_) => {
                Known { kind: Type::Any, is_null: false, is_never_null: false, is_no_set: false, is_ephemeral: false }
            }
        }
    }
}
