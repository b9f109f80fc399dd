//! Compares the evaluator with `terraform console` on generated expressions. It needs the lab:
//!
//! ```text
//! TFMIGRATE_EXPRESSIONS=5000 e2e/loopback cargo test --offline --lib console -- --ignored --nocapture
//! ```
//!
//! `TFMIGRATE_SEED` picks other expressions, and `TFMIGRATE_ENGINE` another of the lab's programs.

use std::{env, fs};

use fastrand::Rng;

use super::generate::{self, Sort};
use super::{Names, outcome};
use crate::config::Type;
use crate::eval::concrete::{Environment, Marks, NoValue, Value, constant, convert};
use crate::syntax::parse_expression;

const BATCH: usize = 1_000;

/// The evaluator is not told the locals, and must not go wrong for it.
const PRELUDE: &str = r#"
variable "secret" {
  default   = "s"
  sensitive = true
}
variable "passing" {
  default   = "p"
  ephemeral = true
}
locals {
  hidden_text   = "a"
  hidden_number = 1
  hidden_flag   = false
  hidden_list   = toset(["b", "1"])
  hidden_map    = tomap({ a = "1" })
}
"#;

struct Case {
    text: String,
    /// The block of the variable that it reads, if it is only that.
    declaration: String,
    /// Part of it was unknown, so the value is the one that the engine has if it does not fail.
    may_fail: bool,
    /// `None` for an error.
    value: Option<Value>,
}

#[test]
#[ignore = "needs the lab"]
fn generated_expressions_have_the_consoles_value() {
    let setting = |name, default| env::var(name).map_or(default, |text| text.parse().unwrap());
    let wanted = setting("TFMIGRATE_EXPRESSIONS", 1_000) as usize;
    let mut rng = Rng::with_seed(setting("TFMIGRATE_SEED", 0));
    let mut cases = Vec::new();
    let mut unknown = 0;
    while cases.len() < wanted {
        let case = if cases.len() % 10 == 9 { conversion(&mut rng, cases.len()) } else { Some(expression(&mut rng)) };
        match case {
            Some(case) if case.value.as_ref().is_none_or(|value| value.stripped().0.to_hcl().is_some()) => {
                cases.push(case)
            }
            Some(_) => unknown += 1,
            None => {}
        }
    }
    let differences: Vec<String> = cases.chunks(BATCH).flat_map(differences).collect();
    let errors = cases.iter().filter(|case| case.value.is_none()).count();
    println!("{} values and {errors} errors compared; {unknown} more were unknown", wanted - errors);
    assert!(differences.is_empty(), "{}\n{} differences", differences.join("\n"), differences.len());
    assert!(unknown < wanted, "most expressions were unknown");
}

fn expression(rng: &mut Rng) -> Case {
    let depth = rng.usize(1..=3);
    let text = generate::expression(rng, Sort::Any, depth);
    let secret = Value::string("s").marked(Marks::SENSITIVE);
    let passing = Value::string("p").marked(Marks { sensitive: false, ephemeral: true });
    let names = Names::of([("var", Value::object([("secret", secret), ("passing", passing)]))]);
    let value = match outcome(&text, &names) {
        Err(NoValue::Error) => None,
        outcome => Some(outcome.unwrap_or(Value::UNKNOWN)),
    };
    Case { text, declaration: String::new(), may_fail: names.budget().has_met_unknown(), value }
}

/// A variable whose default fits its type. One that does not would stop the whole batch.
fn conversion(rng: &mut Rng, number: usize) -> Option<Case> {
    let depth = rng.usize(1..=2);
    let constraint = generate::constraint(rng, depth);
    let default = generate::literal(rng, depth);
    let kind = Type::read(&parse_expression(&constraint).unwrap());
    let value = convert(&constant(&parse_expression(&default).unwrap()), &kind).ok()?;
    let declaration = format!("variable \"v{number}\" {{\n  type = {constraint}\n  default = {default}\n}}\n");
    value.is_known().then(|| Case { text: format!("var.v{number}"), declaration, may_fail: false, value: Some(value) })
}

fn differences(cases: &[Case]) -> Vec<String> {
    let mut differences = Vec::new();
    let printed = console(cases);
    assert_eq!(printed.len(), 2 * cases.len());
    for (case, pair) in cases.iter().zip(printed.chunks(2)) {
        let is_excused = pair[0] == "\"error\"," && case.may_fail;
        if pair[0] != pair[1] && !is_excused {
            differences
                .push(format!("{}{}\n  engine: {}\n  ours:   {}", case.declaration, case.text, pair[0], pair[1]));
        }
    }
    differences
}

/// Two rows for each case, which must print alike. Printing shows marks, `==` the type, and JSON what a mark hides.
fn rows(case: &Case) -> [String; 2] {
    let text = &case.text;
    let Some(value) = &case.value else { return [format!("try([{text}], \"error\")"), "\"error\"".into()] };
    let bare = value.stripped().0.to_hcl().unwrap();
    if value.all_marks().ephemeral {
        let marked = if value.all_marks().sensitive { "var.secret" } else { "var.passing" };
        return [format!("try([jsonencode({text})], \"error\")"), format!("[{marked}]")];
    }
    let shown = |inner: String| format!("nonsensitive(sensitive({inner}))");
    let is_equal = shown(format!("({text}) == {bare}"));
    let json = shown(format!("jsonencode({text})"));
    let our_json = crate::syntax::quote(&value.to_json().unwrap());
    [
        format!("try([{text}, {is_equal}, {json}], \"error\")"),
        format!("[{}, true, {our_json}]", value.to_hcl().unwrap()),
    ]
}

/// What the engine prints for each row, on one line.
fn console(cases: &[Case]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let declarations: String = cases.iter().map(|case| case.declaration.as_str()).collect();
    fs::write(folder.path().join("main.tf"), format!("{PRELUDE}{declarations}")).unwrap();
    crate::eval::tests::console(folder.path(), &cases.iter().flat_map(rows).collect::<Vec<_>>())
}
