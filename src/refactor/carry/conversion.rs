//! A variable does things to its argument: it puts its default in place of a null, converts and marks. Where the
//! variable goes, an expression does them.

use crate::config::{Call, Type, Variable};
use crate::eval::Evaluator;
use crate::model::Node;
use crate::rewrite::expression::{Conversion, Expression, Inference, Usage};
use crate::rewrite::{Shortcut, Shortcuts};

/// As [`received`], for an argument whose references have been edited in its text.
pub fn received_text(child: Node<'_>, name: &str, given: String, shortcuts: &Shortcuts) -> String {
    Expression::read(&given).map_or(given, |given| received(child, name, given, shortcuts).text)
}

/// What `var.NAME` of `child` is, when its argument or else its default is `given`.
pub fn received(child: Node<'_>, name: &str, given: Expression, shortcuts: &Shortcuts) -> Expression {
    let Some((variable, (parent, call))) = child.module().variable(name).zip(child.caller()) else { return given };
    if changes_nothing(parent, call, child, name) {
        return given;
    }
    let conversion = Conversion::new(variable.kind(), variable.fallback().map(Expression::of));
    let facts = Inference::new(parent);
    let write = |usage| {
        let value = conversion.applied(given.clone(), &[], usage, &facts)?;
        let needs_mark = variable.is_sensitive() && value.tree.as_call("sensitive").is_none();
        Some(if needs_mark { Expression::call("sensitive", vec![value]) } else { value })
    };
    let name = child.path().qualify(name);
    // A reader that wants a string converts by itself, and most are such readers. Few mind the type of a null.
    let plain = write(Usage::Elements).filter(|plain| plain.text != given.text);
    let Some(exact) = write(Usage::Exact).or(plain.clone()).filter(|exact| exact.text != given.text) else {
        return given;
    };
    let as_given = shortcuts.allow(Shortcut::OmitConversion(name.clone()));
    let plain = plain.filter(|plain| plain.text != exact.text && shortcuts.allow(Shortcut::OmitTypes(name)));
    if as_given { given } else { plain.unwrap_or(exact) }
}

/// What the output `name` of `child` gives, when `value` is written for it. From Terraform 1.15 on it can have a type.
pub fn handed_out(child: Node<'_>, name: &str, value: String) -> String {
    let converted = || {
        let kind = Variable(child.module().outputs.get(name)?).kind();
        let given = Expression::read(&value).filter(|_| kind != Type::Any)?;
        let (parent, _) = child.caller()?;
        Conversion::new(kind, None).applied(given, &[], Usage::Exact, &Inference::new(parent))
    };
    converted().map_or_else(|| value.clone(), |converted| converted.text)
}

fn changes_nothing(parent: Node<'_>, call: &Call, child: Node<'_>, name: &str) -> bool {
    let mut evaluator = Evaluator::for_any_caller(parent);
    let outside = evaluator.any_place(parent);
    let inside = evaluator.any_child(&outside, call, child);
    let Some(given) = call.input(name).or_else(|| child.module().variable(name)?.default()) else { return true };
    evaluator.value(&outside, given.expr) == evaluator.variable_value(&inside, &name.into())
}
