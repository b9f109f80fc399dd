//! Seeded expressions. Most have the sort of value that their place wants, so that few are simply errors.

use fastrand::Rng;

#[derive(Clone, Copy)]
pub enum Sort {
    Text,
    Number,
    Flag,
    List,
    Map,
    Any,
}

/// In a pattern `§T`, `§N`, `§F`, `§L`, `§M` and `§A` stand for an expression of that sort.
const HOLE: char = '§';

#[rustfmt::skip]
const TEXT_LEAVES: &[&str] = &[
    r#""a""#, r#""b""#, r#""c""#, r#""""#, r#""1""#, r#""01""#, r#""true""#, r#""0""#, r#""2.50""#, r#""eu-west-1""#,
    r#""a/b/c.txt""#, r#"" A b\n""#, r#""e\u0301""#, r#""\u00e9""#, r#""<a&b>""#, r#""$${x}""#, r#""x,y,,z""#,
    r#""\U0001F1E9\U0001F1EA日本""#, r#""/""#, r#""1e3""#, "tostring(null)", "var.secret", "var.passing", "local.hidden_text",
];
#[rustfmt::skip]
const TEXTS: &[&str] = &[
    r#""${§T}-${§N}""#, r#""${§T}${§T}""#, r#""${§A}""#, r#""x${§F}""#, r#""${§T}\u0301""#,
    r#""%{ if §F }${§T}%{ else }n%{ endif }""#, r#""%{ for k, v in §L }${k}=${v};%{ endfor }""#,
    r#""%{ for k, v in §M } ${k} %{~ endfor }""#, "tostring(§A)", "tostring(§N)", "lower(§T)", "upper(§T)", "title(§T)",
    "trimspace(§T)", "chomp(§T)", "trim(§T, §T)", "trimprefix(§T, §T)", "trimsuffix(§T, §T)", "strrev(§T)",
    r#"cidrhost("10.1.2.3/${8 * §N}", §N)"#, r#"cidrsubnet("10.1.2.3/${§N}", §N, §N)"#, r#"cidrnetmask("10.0.0.0/${§N}")"#,
    "substr(§T, §N, §N)", "substr(§T, -1, 1)", "join(§T, §L)", "join(§T, §L, §L)", "basename(§T)", "dirname(§T)",
    "base64encode(§T)", "base64decode(base64encode(§T))", "replace(§T, §T, §T)", r#"replace(§T, "/[a-c]+/", §T)"#,
    r#"replace(§T, "/(\\w)-?(\\d*)/", "$2$1")"#, r#"replace(§T, "/b*/", "-")"#, r#"regex("[a-z]+", §T)"#,
    r#"format("%s-%d", §T, §N)"#, r#"format("%03d|%-4s|%5s", §N, §T, §A)"#, r#"format("%d", §T)"#, r#"format("%v", §A)"#,
    r#"format("%q %t%%", §T, §F)"#, r#"format("%05s", §T)"#, "jsonencode(§A)", "coalesce(§T, §T)", "coalesce(§A, §T)",
    "(§F ? §T : §T)", "(§F ? §N : §T)", "(§F ? §T : §F)", "(§F ? null : §T)",
];
#[rustfmt::skip]
const NUMBER_LEAVES: &[&str] = &[
    "0", "1", "2", "3", "1", "0", "10", "-1", "0.1", "0.2", "1.50", "007", "1e3", "2.5e-7", "117503926481750392648",
    "1e200", "9007199254740993", "-2.5", "tonumber(null)", "local.hidden_number",
];
#[rustfmt::skip]
const NUMBERS: &[&str] = &[
    "(§N + §N)", "(§N - §N)", "(§N * §N)", "(§N / §N)", "(§N % §N)", "(-§N)", "(§N + §T)", "(§N / 3)", "tonumber(§T)",
    "length(§L)", "length(§M)", "length(§T)", "abs(§N)", "floor(§N)", "ceil(§N)", "min(§N, §N)", "max(§N, §N, §N)",
    "sum([§N, §N])", "sum(§L)", "max(§L...)", "index(§L, §A)", "(§F ? §N : §N)", "(length(§L) / length(§T))",
];
const FLAG_LEAVES: &[&str] = &["true", "false", "true", "false", r#""true""#, "local.hidden_flag"];
#[rustfmt::skip]
const FLAGS: &[&str] = &[
    "(§A == §A)", "(§T == §T)", "(§N != §N)", "(§L == §L)", "(§M != §M)", "(§A == null)", "(§N < §N)", "(§N >= §N)",
    "(§F && §F)", "(§F || §F)", "(!§F)", "tobool(§T)", "contains(§L, §A)", "contains(§L, §T)", "can(§A)", "can(§T)",
    "can(§N)", "can(§L)", "can(§M)", "startswith(§T, §T)", "endswith(§T, §T)", "strcontains(§T, §T)",
    "alltrue([§F, §F])", "anytrue(§L)", "issensitive(§A)", "(§F ? §F : §F)",
];
#[rustfmt::skip]
const LIST_LEAVES: &[&str] = &[
    "[]", r#"["b", "a"]"#, r#"["a", "a", ""]"#, "[2, 1, 10]", r#"[1, "a"]"#, r#"toset(["c", "a"])"#, "tolist([1, 2])",
    r#"tolist(["a", null])"#, r#"[{ a = 1 }, { a = "x" }]"#, r#"[["a"], []]"#, "local.hidden_list", "range(0)",
];
#[rustfmt::skip]
const LISTS: &[&str] = &[
    "[§A]", "[§T, §T]", "[§N, §N, §N]", "[§A, §A]", "[§M, §M]", "[§L, §L]", "[§F, §T]", "tolist(§L)", "toset(§L)",
    "tolist(§L)", "toset(§L)", "concat(§L, §L)", "concat(tolist(§L), tolist(§L))", "flatten(§L)", "flatten([§L, §A])",
    "keys(§M)", "values(§M)", "compact(§L)", "distinct(§L)", "sort(§L)", "slice(§L, 0, 1)", "slice(§L, §N, §N)",
    "split(§T, §T)", "range(§N)", "range(§N, §N)", "range(§N, 3, 0.5)", "setunion(§L, §L)", "setintersection(§L, §L)",
    "setsubtract(§L, §L)", "setproduct(§L, §L)", "coalescelist(§L, §L)", r#"formatlist("%s:%s", §L, §T)"#,
    r#"regexall("[a-z]", §T)"#, r#"regex("(a)|(\\d)", §T)"#, r#"regexall("(?P<n>\\d)", §T)"#, "[for x in §L : x]",
    "[for k, x in §L : [k, x] if §F]", "[for k, x in §M : k if x != §A]", "§L[*]", "§A[*]", "§L[*].a", "(§L.*.a)",
    "(§F ? §L : §L)", "(§F ? §L : [])", "(§F ? §L : null)",
];
#[rustfmt::skip]
const MAP_LEAVES: &[&str] = &[
    "{}", r#"{ a = "x", b = "y" }"#, r#"{ a = 1, c = "z" }"#, r#"tomap({ a = "1", b = "2" })"#, "tomap({ a = 1 })",
    "{ a = null }", r#"{ a = ["x"], b = ["x", "y"] }"#, "local.hidden_map",
];
#[rustfmt::skip]
const MAPS: &[&str] = &[
    "{ a = §A }", "{ a = §A, b = §A }", "{ b = §T, a = §N }", "{ (§T) = §A, a = §T }", "{ a = §L, c = §L }",
    "{ a = §M, b = §M }", "tomap(§M)", "tomap(§M)", "merge(§M, §M)", "merge(§M, null, §M)", "merge(tomap(§M), tomap(§M))",
    "merge(§L...)", "zipmap(§L, §L)", "zipmap([§T, §T], [§A, §A])", "transpose(§M)", "{ for k, x in §M : k => [x] }",
    "{ for x in §L : x => §A }", "{ for k, x in §L : §T => x... }", "(§F ? §M : §M)", "(§F ? §M : {})", "(§F ? null : §M)",
];
#[rustfmt::skip]
const ANYTHING: &[&str] = &[
    "§T", "§T", "§N", "§N", "§F", "§L", "§L", "§M", "§M", "null", "§L[0]", "§L[§N]", "§M[§T]", "§M.a", "element(§L, §N)",
    r#"lookup(§M, "a", §A)"#, "lookup(§M, §T, §N)", r#"lookup(§M, "b")"#, "one(§L)", "try(§A, §A)", "try(§M.c, §T)",
    "sensitive(§A)", "nonsensitive(sensitive(§A))", "jsondecode(jsonencode(§A))", "coalesce(§A, §A)", "(§F ? §A : §A)",
];

pub fn expression(rng: &mut Rng, sort: Sort, depth: usize) -> String {
    let (leaves, patterns) = match sort {
        Sort::Text => (TEXT_LEAVES, TEXTS),
        Sort::Number => (NUMBER_LEAVES, NUMBERS),
        Sort::Flag => (FLAG_LEAVES, FLAGS),
        Sort::List => (LIST_LEAVES, LISTS),
        Sort::Map => (MAP_LEAVES, MAPS),
        Sort::Any => (&ANYTHING[..10], ANYTHING),
    };
    let choices = if depth == 0 || rng.usize(..5) == 0 { leaves } else { patterns };
    let pattern = choices[rng.usize(..choices.len())];
    let inner_depth = if pattern.chars().count() == 2 { depth } else { depth.saturating_sub(1) };
    let mut pieces = pattern.split(HOLE);
    let mut text = pieces.next().unwrap().to_owned();
    for piece in pieces {
        let sort = match &piece[..1] {
            "T" => Sort::Text,
            "N" => Sort::Number,
            "F" => Sort::Flag,
            "L" => Sort::List,
            "M" => Sort::Map,
            _ => Sort::Any,
        };
        let inner = if rng.usize(..40) == 0 { "sensitive(§)" } else { "§" };
        text += &inner.replace(HOLE, &expression(rng, sort, inner_depth));
        text += &piece[1..];
    }
    text
}

/// A type constraint.
pub fn constraint(rng: &mut Rng, depth: usize) -> String {
    if depth == 0 {
        return ["string", "string", "number", "bool", "any"][rng.usize(..5)].to_owned();
    }
    let inner = constraint(rng, depth - 1);
    match rng.usize(..7) {
        0 | 1 => format!("list({inner})"),
        2 => format!("set({inner})"),
        3 => format!("map({inner})"),
        4 => format!("tuple([{inner}, string])"),
        5 => format!("object({{ a = {inner}, b = optional(number, \"2\") }})"),
        _ => format!("object({{ a = optional({inner}), c = optional(object({{ d = optional(string, 1) }}), {{}}) }})"),
    }
}

/// A literal that may fit a constraint of that depth.
pub fn literal(rng: &mut Rng, depth: usize) -> String {
    if depth == 0 || rng.usize(..12) == 0 {
        return ["1", r#""1""#, r#""0""#, "2", r#""x""#, "true", "null"][rng.usize(..7)].to_owned();
    }
    let count = rng.usize(..3);
    let parts: Vec<String> = (0..count).map(|_| literal(rng, depth - 1)).collect();
    if rng.bool() {
        return format!("[{}]", parts.join(", "));
    }
    let members: Vec<String> = ["a", "b"].iter().zip(parts).map(|(key, part)| format!("{key} = {part}")).collect();
    format!("{{ {} }}", members.join(", "))
}
