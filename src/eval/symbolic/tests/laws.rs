//! Tries each law on awkward values. Wherever the evaluator gives both sides one term, the engine must agree:
//!
//! ```text
//! e2e/loopback cargo test --offline --lib laws -- --ignored --nocapture
//! ```
//!
//! `TFMIGRATE_ENGINE` picks another of the lab's programs.

use std::fs;

use crate::eval::symbolic::laws::{LAWS, Law};
use crate::eval::symbolic::{Evaluator, Place};
use crate::eval::tests::console;
use crate::load;
use crate::model::RootId;
use crate::plan::Options;
use crate::syntax::parse_expression;

/// The default of each of the root's variables, with a type that takes it. The evaluator knows only the type.
const INPUTS: [(&str, &str); 14] = [
    ("\"a\"", "string"),
    ("\"01\"", "string"),
    ("1", "number"),
    ("true", "bool"),
    ("null", "string"),
    ("null", "list(string)"),
    ("[]", "list(string)"),
    ("[\"b\", \"a\"]", "list(string)"),
    ("[\"b\", \"a\"]", "set(string)"),
    ("[10, 2]", "set(number)"),
    ("[1, false]", "tuple([number, bool])"),
    ("{ a = 1, b = 2 }", "map(number)"),
    ("{ a = 1, b = false }", "object({ a = number, b = bool })"),
    ("{ a = \"x\" }", "map(string)"),
];

/// Expressions whose shape the evaluator sees.
const WRITTEN: [&str; 14] = [
    "\"x\"",
    "2",
    "null",
    "[]",
    "{}",
    "[\"z\", \"y\"]",
    "[var.typed_0, var.typed_2]",
    "[var.typed_2, var.typed_3]",
    "{ a = var.typed_0, b = var.typed_1 }",
    "{ a = var.typed_2, b = var.typed_3 }",
    "sensitive(var.typed_0)",
    "sensitive(var.typed_7)",
    "[sensitive(var.typed_0), var.typed_1]",
    "{ a = var.typed_0, b = sensitive(var.typed_1) }",
];

/// Expressions on which the engine fails, also where only their first member is read. No variable takes them.
const FAILING: [&str; 3] = ["{}.missing", "[var.typed_0, [][0]]", "{ a = var.typed_0, b = upper({}.missing) }"];

/// The variables of a module that gives each back as an output. `#name(A)` in an example is what one makes of `A`.
const VARIABLES: [(&str, &str); 10] = [
    ("string", "type = string"),
    ("list", "type = list(string)"),
    ("set", "type = set(string)"),
    ("map", "type = map(string)"),
    ("object", "type = object({ a = string })"),
    ("text_or_d", "type = string\ndefault = \"d\"\nnullable = false"),
    ("list_or_empty", "type = list(string)\ndefault = []\nnullable = false"),
    ("any_or_empty", "default = {}\nnullable = false"),
    ("any_or_d", "default = \"d\"\nnullable = false"),
    ("bool", "type = bool"),
];

/// Pairs that the law makes equal for some `A` and `B`. `C` is a bool that the evaluator does not know.
fn examples(law: Law) -> &'static [(&'static str, &'static str)] {
    match law {
        Law::Constant => &[("upper(A)", "\"X\""), ("try(A, B)", "A"), ("A == B", "false")],
        Law::SettledConditional => &[("true ? A : B", "A"), ("false ? A : B", "B")],
        Law::ConversionByConditional => {
            &[("true ? A : tolist([\"\"])", "#list(A)"), ("true ? A : tomap({ key = \"\" })", "#map(A)")]
        }
        Law::NullTest => &[("A == null", "false"), ("#list(A) != null", "A != null"), ("#set(A) != null", "A != null")],
        Law::DefaultForNull => &[
            ("#text_or_d(A)", "A != null ? tostring(A) : \"d\""),
            ("#list_or_empty(A)", "A != null ? A : []"),
            ("#any_or_empty(A)", "A != null ? A : {}"),
            ("#any_or_empty(A)", "[A, {}][A != null ? 0 : 1]"),
            ("#any_or_d(A)", "A != null ? A : \"d\""),
        ],
        Law::NestedTemplate => &[("\"a${\"b${A}\"}${B}\"", "\"ab${A}${B}\""), ("\"${A}${\"\"}\"", "A")],
        Law::WrittenMember => &[("{ x = A, y = B }.x", "A"), ("tolist([A, B])[0]", "A"), ("#list(A)[1]", "A[1]")],
        Law::MissingMember => &[("try(A[5], B)", "B"), ("try(A.z, B)", "B")],
        Law::SelectBeforeConverting => &[("#object(A).a", "tostring(A.a)")],
        Law::ConversionToOwnType => &[("#string(A)", "A"), ("#list(A)", "A"), ("#set(A)", "A"), ("#map(A)", "A")],
        Law::RepeatedConversion => &[
            ("toset(#list(A))", "#set(A)"),
            ("tolist(#list(A))", "#list(A)"),
            ("toset(tolist(A))", "toset(A)"),
            ("tolist(A)", "#list(A)"),
            ("tomap(A)", "#map(A)"),
        ],
        Law::ConversionByMember => &[
            ("#list(A)", "tolist([tostring(A[0]), tostring(A[1])])"),
            ("#map(A)", "tomap({ a = tostring(A.a), b = tostring(A.b) })"),
        ],
        Law::FunctionOfShape => &[
            ("length([A, B])", "2"),
            ("element([A, B], 1)", "B"),
            ("lookup({ a = A }, \"a\", B)", "A"),
            ("values({ b = A, a = B })", "[B, A]"),
            ("keys({ b = A, a = B })", "[\"a\", \"b\"]"),
            ("merge({ a = A }, { b = B })", "{ a = A, b = B }"),
            ("zipmap([\"a\", \"b\"], [A, B])", "{ a = A, b = B }"),
            ("concat([A], [B])", "[A, B]"),
            ("flatten([A, B])", "flatten([B])"),
        ],
        Law::WrittenOutLoop => &[("[for x in [A, B] : x]", "[A, B]"), ("[for x in A : x]", "A"), ("A[*]", "[A]")],
        Law::ElementOfLoop => &[
            ("[for x in #list(A) : x]", "[for x in A : tostring(x)]"),
            ("[for k, x in #list(A) : [k, x]]", "[for k, x in A : [k, tostring(x)]]"),
            ("{ for k, x in #map(A) : k => upper(x) }", "{ for k, x in A : k => upper(x) }"),
            ("[for y in [for x in A : { a = x, b = B }] : y.a]", "[for y in [for x in A : { a = x }] : y.a]"),
        ],
        Law::ComputedIndex => &[
            ("{ x = A, y = B }[[\"x\", \"y\"][var.typed_2]]", "[A, B][var.typed_2]"),
            ("[{ id = A }, { id = B }][var.typed_2].id", "[A, B][var.typed_2]"),
        ],
        Law::SameKeys => &[
            ("length(#list(A))", "length(A)"),
            ("length(#map(A))", "length(A)"),
            ("keys(#map(A))", "keys(A)"),
            ("join(\",\", keys(#map(A)))", "join(\",\", keys(A))"),
        ],
        Law::ReaderConverts => &[
            ("upper(#string(A))", "upper(A)"),
            ("\"x${#string(A)}\"", "\"x${A}\""),
            ("\"x${#bool(A)}\"", "\"x${A}\""),
            ("join(\",\", #list(A))", "join(\",\", A)"),
            ("join(\",\", #set(A))", "join(\",\", A)"),
            ("length(#string(A))", "length(A)"),
        ],
        Law::ReaderConvertsElement => &[
            ("upper(#list(A)[0])", "upper(A[0])"),
            ("upper(#map(A).a)", "upper(A.a)"),
            ("upper(element(#list(A), 1))", "upper(element(A, 1))"),
            ("upper(lookup(#map(A), \"z\", \"none\"))", "upper(lookup(A, \"z\", \"none\"))"),
            ("upper(lookup(#map(A), \"a\", null))", "upper(lookup(A, \"a\", null))"),
            ("upper(merge(#map(A), B).a)", "upper(merge(A, B).a)"),
            ("join(\",\", concat(#list(A), B))", "join(\",\", concat(A, B))"),
        ],
        Law::ReaderConvertsResult => &[
            ("upper(C ? #string(A) : B)", "upper(C ? A : B)"),
            ("upper(true ? A : B)", "upper(A)"),
            ("join(\",\", true ? A : B)", "join(\",\", A)"),
            ("join(\",\", C ? B : #list(A))", "join(\",\", C ? B : A)"),
            ("upper((C ? #list(A) : B)[0])", "upper((C ? A : B)[0])"),
            ("upper((C ? #map(A) : B).a)", "upper((C ? A : B).a)"),
        ],
    }
}

fn values() -> Vec<String> {
    let variables = (0..INPUTS.len()).flat_map(|number| [format!("var.typed_{number}"), format!("local.any_{number}")]);
    variables.chain(WRITTEN.into_iter().chain(FAILING).map(str::to_owned)).collect()
}

/// A root with a call for each value that a variable takes. `local.any_N` hides the type of `var.typed_N`.
fn write_root(values: &[String]) -> (tempfile::TempDir, Vec<String>) {
    let folder = tempfile::tempdir().unwrap();
    let mut root =
        String::from("variable \"on\" {\ntype = bool\ndefault = true\n}\nvariable \"first\" {\ndefault = 0\n}\n");
    let mut known = Vec::new();
    for (number, (default, kind)) in INPUTS.iter().enumerate() {
        root += &format!("variable \"typed_{number}\" {{\ntype = {kind}\ndefault = {default}\n}}\n");
        root += &format!("locals {{\nany_{number} = [var.typed_{number}][var.first]\n}}\n");
    }
    for (name, lines) in VARIABLES {
        fs::create_dir(folder.path().join(name)).unwrap();
        let module = format!("variable \"v\" {{\n{lines}\n}}\noutput \"v\" {{\nvalue = var.v\n}}\n");
        fs::write(folder.path().join(name).join("main.tf"), module).unwrap();
    }
    fs::write(folder.path().join("main.tf"), &root).unwrap();
    let project = load::load(load::locate(folder.path()).unwrap(), &Options::default()).unwrap();
    let top = project.tops().find(|top| top.module().variables.contains_key("on")).unwrap();
    let inputs = Default::default();
    let concrete = crate::eval::concrete::Modules::default().with_inputs(&inputs);
    for (name, lines) in VARIABLES {
        let kind = lines.lines().find_map(|line| line.strip_prefix("type = ")).unwrap_or("any");
        let kind = crate::config::Type::read(&parse_expression(kind).unwrap());
        for (number, value) in values.iter().enumerate() {
            let given = concrete.value(top, &parse_expression(value).unwrap());
            if !FAILING.contains(&value.as_str()) && crate::eval::concrete::convert(&given, &kind).is_ok() {
                root += &format!("module \"{name}_{number}\" {{\nsource = \"./{name}\"\nv = {value}\n}}\n");
                known.push(format!("module.{name}_{number}.v"));
            }
        }
    }
    fs::write(folder.path().join("main.tf"), root).unwrap();
    (folder, known)
}

/// `None` if it has a variable that does not take its value.
fn filled(pattern: &str, values: &[String], [a, b]: [usize; 2], outputs: &[String]) -> Option<String> {
    let mut text = pattern.to_owned();
    for (name, _) in VARIABLES.iter().filter(|(name, _)| pattern.contains(&format!("#{name}(A)"))) {
        let output = format!("module.{name}_{a}.v");
        outputs.contains(&output).then_some(())?;
        text = text.replace(&format!("#{name}(A)"), &output);
    }
    let [a, b] = [a, b].map(|number| format!("({})", values[number]));
    Some(text.replace('A', &a).replace('B', &b).replace('C', "var.on"))
}

/// Each pair of expressions that a law gives one term, and the root that they are in.
fn equalities() -> (tempfile::TempDir, Vec<(Law, [String; 2])>) {
    let values = values();
    let (folder, outputs) = write_root(&values);
    let project = load::load(load::locate(folder.path()).unwrap(), &Options::default()).unwrap();
    let top = project.tops().find(|top| top.module().variables.contains_key("on")).map(|top| top.root_id);
    let place = Place::top(project.top(top.unwrap_or(RootId(0))));
    let mut found = Vec::new();
    for &law in LAWS {
        let mut evaluator = Evaluator::default();
        let before = found.len();
        for (left, right) in examples(law) {
            let others = if left.contains('B') { values.len() } else { 1 };
            for pair in (0..values.len()).flat_map(|a| (0..others).map(move |b| [a, b])) {
                let [Some(left), Some(right)] = [left, right].map(|side| filled(side, &values, pair, &outputs)) else {
                    continue;
                };
                let terms = [&left, &right].map(|side| evaluator.value(&place, &parse_expression(side).unwrap()));
                if terms[0] == terms[1] {
                    found.push((law, [left, right]));
                }
            }
        }
        assert!(evaluator.terms.laws_used.get() & 1 << law as u32 != 0, "no example needs {law:?}");
        assert!(found.len() > before, "{law:?} makes no example equal");
    }
    (folder, found)
}

#[test]
fn every_law_has_examples_that_it_makes_equal() {
    let (_, equalities) = equalities();
    let holds = |left: &str, right: &str| equalities.iter().any(|(_, sides)| *sides == [left, right]);
    assert!(holds("upper(module.list_14.v[0])", "upper((var.typed_7)[0])"));
    assert!(holds("{ x = (2), y = (null) }.x", "(2)"));
    assert!(!holds("{ x = (2), y = ({}.missing) }.x", "(2)"));
    // It is a set, or it may be one.
    assert!(!holds("upper(module.list_16.v[0])", "upper((var.typed_8)[0])"));
    assert!(!holds("upper(module.list_15.v[0])", "upper((local.any_7)[0])"));
}

#[test]
#[ignore = "needs the lab"]
fn the_engine_agrees_with_every_law() {
    let (folder, equalities) = equalities();
    // Printing shows types and marks, and JSON what a mark hides.
    let row = |side: &String| format!("try([{side}, nonsensitive(sensitive(jsonencode({side})))], \"error\")");
    let rows: Vec<String> = equalities.iter().flat_map(|(_, sides)| sides.iter().map(row)).collect();
    let printed = console(folder.path(), &rows);
    let mut differences = Vec::new();
    for ((law, [left, right]), pair) in equalities.iter().zip(printed.chunks(2)) {
        // A conditional whose results have no type in common is for `doubtful_conditional` to find.
        let is_excused = |side: &str, value: &str| value == "\"error\"," && side.contains(" ? ");
        if pair[0] != pair[1] && !is_excused(left, &pair[0]) && !is_excused(right, &pair[1]) {
            differences.push(format!("{law:?}: {left} is {} but {right} is {}", pair[0], pair[1]));
        }
    }
    println!("{} equalities from {} laws", equalities.len(), LAWS.len());
    assert!(differences.is_empty(), "{}\n{} differences", differences.join("\n"), differences.len());
}
