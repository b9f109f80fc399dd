mod console;
mod generate;

use super::expr::Walk;
use super::*;
use crate::syntax::parse_expression;

/// Any other name is unknown.
#[derive(Default)]
struct Names(Members, Budget);

impl Names {
    fn of<const N: usize>(names: [(&str, Value); N]) -> Self {
        Self(names.into_iter().map(|(name, value)| (name.into(), value)).collect(), Budget::default())
    }
}

impl Environment for Names {
    fn find(&self, root: &str, _path: &[Selector]) -> Outcome<Found> {
        Ok(Found { value: self.0.get(root).ok_or(NoValue::Unknown)?.clone(), used: 0 })
    }

    fn budget(&self) -> &Budget {
        &self.1
    }
}

fn outcome(text: &str, names: &Names) -> Outcome {
    Walk::new(names).expr(&parse_expression(text).expect(text))
}

#[track_caller]
fn check(table: &[(&str, &str)]) {
    for (text, expected) in table {
        let found = match outcome(text, &Names::default()) {
            Ok(value) => value.to_hcl().unwrap_or_else(|| "unknown".into()),
            Err(_) => "error".into(),
        };
        assert_eq!(found, *expected, "{text}");
    }
}

#[test]
fn numbers_keep_every_digit() {
    check(&[
        ("117503926481750392648 + 1", "117503926481750392649"),
        (r#""${0.000002}|${1.50}|${1e3}|${007}""#, r#""0.000002|1.5|1000|7""#),
        ("7 / 2", "3.5"),
        ("-7 % 2", "-1"),
        ("floor(-2.5)", "-3"),
        ("1 / 0", "unknown"),
        ("length([1]) / length([1, 2, 3])", "unknown"),
    ]);
}

#[test]
fn results_take_the_type_that_they_share() {
    check(&[
        (r#"true ? 1 : "a""#, r#""1""#),
        (r#"true ? null : "a""#, "tostring(null)"),
        (r#"true ? [1] : ["a", "b"]"#, r#"tolist(["1"])"#),
        (r#"lookup(tomap({ a = "1" }), "b", 1)"#, r#""1""#),
        (r#"format("shard-%d", "01")"#, r#""shard-1""#),
        (r#"toset([10, "9"])"#, r#"toset(["10", "9"])"#),
        ("tolist([1]) == [1]", "false"),
        (r#""e\u0301" == "\u00e9""#, "true"),
    ]);
}

#[test]
fn a_shape_is_known_without_its_elements() {
    check(&[
        ("keys(merge({ a = x }, tomap({ b = x })))", r#"["a", "b"]"#),
        ("length(concat([x], [y]))", "2"),
        ("length(toset([x, y]))", "unknown"),
        ("length(flatten([x]))", "unknown"),
        (r#"true ? "a" : x"#, r#""a""#),
        ("true ? 1 : x", "unknown"),
    ]);
}

#[test]
fn try_moves_on_only_from_a_sure_error() {
    check(&[
        ("try({}.a, 1)", "1"),
        ("try(x.a, 1)", "unknown"),
        ("try(length([x.a]), 5)", "unknown"),
        ("can(tonumber(\"x\"))", "false"),
        ("[][0]", "error"),
    ]);
}

#[test]
fn marks_follow_values() {
    check(&[
        (r#""a${sensitive("b")}""#, r#"sensitive("ab")"#),
        ("[sensitive(1), 2][1]", "2"),
        ("issensitive(sensitive([1])[0])", "true"),
        (r#"issensitive(true ? "a" : x)"#, "unknown"),
    ]);
}

#[test]
fn a_value_that_doubles_at_each_step_is_unknown() {
    let doubled = (0..25).fold("[1]".to_owned(), |inner, _| format!("[for x in {inner} : [x, x, x, x]]"));
    check(&[(&doubled, "unknown")]);
}

#[test]
fn the_marks_of_a_null_in_an_argument_are_not_known_to_last() {
    let value = |text: &str| constant(&parse_expression(text).unwrap());
    assert!(value(r#"setintersection([one(sensitive(range(0)))], ["a"])"#).is_unknown());
    assert!(value(r#"setintersection([sensitive("a")], ["a"])"#).marks().sensitive);
}
