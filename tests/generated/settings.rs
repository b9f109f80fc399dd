//! Seeded provider settings, over variables whose types, defaults and marks change their arguments.

use std::fmt;

use fastrand::Rng;

/// Values that tfmigrate cannot know, since a root's variables can be set.
pub const ROOT_VALUES: &str = r#"
variable "text" {
  type    = string
  default = "01"
}
variable "secret" {
  default   = "s"
  sensitive = true
}
variable "nothing" {
  type    = string
  default = null
}
variable "number" {
  type    = number
  default = 1
}
variable "loose" { default = 1.50 }
variable "flag" { default = false }
variable "set" {
  type    = set(string)
  default = ["b", "a"]
}
variable "tuple" { default = ["b", 1, "b"] }
variable "object" { default = { a = 1, b = true, c = "z" } }
locals {
  text = "x-${var.text}"
}
"#;

/// The type that a provider's schema gives an argument.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    Text,
    Number,
    Flag,
    List,
    Map,
}

const SORTS: [Sort; 5] = [Sort::Text, Sort::Number, Sort::Flag, Sort::List, Sort::Map];

/// In a pattern `§T`, `§N`, `§F`, `§L` and `§M` stand for an expression of that sort, and `§A` for one of any.
const HOLE: char = '§';

#[rustfmt::skip]
impl Sort {
    pub fn conversion(self) -> &'static str {
        match self {
            Self::Text => "tostring(VALUE)",
            Self::Number => "tonumber(VALUE)",
            Self::Flag => "tobool(VALUE)",
            Self::List => "[for list in [VALUE] : list == null ? null : [for item in list : tostring(item)]]",
            Self::Map => "[for map in [VALUE] : map == null ? null : { for key, item in map : key => tostring(item) }]",
        }
    }

    fn constraints(self) -> &'static [&'static str] {
        match self {
            Self::Text => &["string", "string", "any"],
            Self::Number => &["number", "string", "any"],
            Self::Flag => &["bool", "string", "any"],
            Self::List => &["list(string)", "set(string)", "list(any)", "any"],
            Self::Map => &["map(string)", "map(any)", "any", "object({ a = string })", "object({ a = number, b = optional(string, 7) })"],
        }
    }

    /// Each fits all of the constraints.
    fn constants(self) -> &'static [&'static str] {
        match self {
            Self::Text => &[r#""a/b""#, r#""""#, "1", "1.50", "true", r#""01""#, r#""$${x}""#, "null"],
            Self::Number => &["0", "1", "-2", r#""01""#, "1.50", "9007199254740993", "null"],
            Self::Flag => &["true", "false", r#""true""#, r#""0""#, "null"],
            Self::List => &["[]", r#"["b", "a"]"#, "[2, 1, 10]", r#"["a", 1, "a"]"#, "null"],
            Self::Map => &["{ a = 1 }", r#"{ a = "01", b = null }"#, r#"{ a = 2, b = "y", c = true }"#, "null"],
        }
    }

    fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::Text => &["var.text", "var.secret", "var.nothing", "var.number", "var.loose", "local.text", r#"var.flag ? "a" : 2"#, r#""p-${var.text}""#],
            Self::Number => &["var.number", "var.text", "var.loose", "var.number + 1", "-var.number", "var.nothing"],
            Self::Flag => &["var.flag", "!var.flag", "var.number == 1", "var.nothing"],
            Self::List => &["var.set", "var.tuple", "[var.text, var.number]", r#"toset(["b", "a"])"#, r#"split("-", local.text)"#, "[var.secret]"],
            Self::Map => &["var.object", "{ a = var.number, b = var.nothing }", "{ a = var.text }", "tomap({ a = 1, b = 2 })", "merge(var.object, { b = 3 })"],
        }
    }

    fn patterns(self) -> &'static [&'static str] {
        match self {
            Self::Text => &[
                r#""${§T}-${§N}""#, r#""${§A}""#, r#""x${§F}""#, r#""%{ if §F }${§T}%{ endif }""#, "jsonencode(§A)", "jsonencode(§A)",
                r#""%{ for k, v in §L }${k}=${v};%{ endfor }""#, "upper(§T)", r#"join(",", §L)"#, r#"split("/", §T)[0]"#, "coalesce(§T, §T)",
                r#"format("%v", §A)"#, "(§F ? §T : §T)", "(§F ? §N : §T)", "(§F ? null : §T)", "§L[0]", "element(§L, 1)", "§M.a", r#"§M["b"]"#,
                r#"lookup(§M, "b", §T)"#, "try(§M.c, §T)", "nonsensitive(§T)", "sensitive(§T)", "concat(§L, §L)[1]",
            ],
            Self::Number => &["(§N + §N)", "(§N * §N - §N)", "(-§N)", "length(§L)", "length(§M)", "max(§N, §N)", "(§F ? §N : §N)", "§M.a", "index(§L, §T)"],
            Self::Flag => &[
                "(§T == §T)", "(§N != §N)", "(§L == §L)", "(§M == §M)", "(§A == null)", "(§A != null)", r#"(§T != "")"#, "(§N < §N)", "(§F && §F || §F)",
                "(!§F)", "contains(§L, §T)", "can(§T)", "can(§M.b)", "issensitive(§A)", "(§F ? §F : §F)", "(§F ? §N : §T)", "§N",
            ],
            Self::List => &[
                "[§T, §N]", "concat(§L, §L)", "flatten([§L, §T])", "keys(§M)", "values(§M)", "compact(§L)", "distinct(§L)", "sort(§L)", "toset(§L)",
                "[for text in §L : [text, §T][1]]", "[for k, v in §L : k]", "§L[*]", "§T[*]", "(§F ? §L : §L)", "(§F ? §L : [])", "(§F ? null : §L)",
            ],
            Self::Map => &["{ a = §T, b = §N }", "{ (§T) = §F }", "merge(§M, §M)", "merge(§M, { c = §T })", "{ for k, v in §M : k => §T }", "(§F ? §M : §M)", "(§F ? §M : {})"],
        }
    }
}

/// A provider's argument, with all that its module and its callers need for it.
pub struct Setting {
    pub sort: Sort,
    pub text: String,
    /// The module's variables and locals.
    pub declarations: String,
    /// The root's arguments.
    pub arguments: String,
    /// The variables of a module between the two, and its arguments.
    pub between: Option<(String, String)>,
    names: usize,
}

fn pick(rng: &mut Rng, choices: &'static [&'static str]) -> &'static str {
    choices[rng.usize(..choices.len())]
}

impl Setting {
    pub fn generate(rng: &mut Rng) -> Self {
        let sort = SORTS[rng.usize(..SORTS.len() + 2) % SORTS.len()];
        let between = (rng.usize(..4) == 0).then(Default::default);
        let mut setting = Self {
            sort,
            text: String::new(),
            declarations: String::new(),
            arguments: String::new(),
            between,
            names: 0,
        };
        let depth = rng.usize(..=2);
        setting.text = setting.expression(rng, sort, depth);
        setting
    }

    fn expression(&mut self, rng: &mut Rng, sort: Sort, depth: usize) -> String {
        if depth == 0 || rng.usize(..6) == 0 {
            return self.leaf(rng, sort);
        }
        let mut pieces = pick(rng, sort.patterns()).split(HOLE);
        let mut text = pieces.next().unwrap().to_owned();
        for piece in pieces {
            let position = "TNFLM".find(&piece[..1]).unwrap_or_else(|| rng.usize(..SORTS.len()));
            text += &self.expression(rng, SORTS[position], depth - 1);
            text += &piece[1..];
        }
        text
    }

    fn leaf(&mut self, rng: &mut Rng, sort: Sort) -> String {
        match rng.usize(..6) {
            0 => format!("({})", pick(rng, sort.constants())),
            1 => self.local(rng, sort),
            _ => self.variable(rng, sort),
        }
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("n{}", self.names)
    }

    /// It cannot fail, as that would stop the engine for all the other settings too.
    fn local(&mut self, rng: &mut Rng, sort: Sort) -> String {
        let value = self.variable(rng, sort);
        let name = self.name();
        let (value, step) = match rng.usize(..3) {
            0 => (format!("{{ part = {value} }}"), ".part"),
            1 => (format!("[{value}]"), "[0]"),
            _ => (value, ""),
        };
        self.declarations += &format!("locals {{\n  {name} = {value}\n}}\n");
        format!("local.{name}{step}")
    }

    fn variable(&mut self, rng: &mut Rng, sort: Sort) -> String {
        let name = self.name();
        let (block, has_default) = declaration(rng, &name, sort);
        self.declarations += &block;
        if has_default && rng.usize(..3) == 0 {
            return format!("var.{name}");
        }
        let choices = if rng.bool() { sort.constants() } else { sort.arguments() };
        self.arguments += &format!("  {name} = {}\n", pick(rng, choices));
        if let Some((variables, arguments)) = &mut self.between {
            *variables += &declaration(rng, &name, sort).0;
            *arguments += &format!("  {name} = var.{name}\n");
        }
        format!("var.{name}")
    }
}

/// A `variable` block, and whether it has a default.
fn declaration(rng: &mut Rng, name: &str, sort: Sort) -> (String, bool) {
    let mut body = format!("  type = {}\n", pick(rng, sort.constraints()));
    let has_default = rng.bool();
    if has_default {
        let default = pick(rng, sort.constants());
        body += &format!("  default = {default}\n");
        if default != "null" && rng.bool() {
            body += "  nullable = false\n";
        }
    }
    if rng.usize(..8) == 0 {
        body += "  sensitive = true\n";
    }
    (format!("variable \"{name}\" {{\n{body}}}\n"), has_default)
}

impl fmt::Display for Setting {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flat = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        writeln!(
            out,
            "{}\n  in:     {}",
            self.sort.conversion().replace("VALUE", &self.text),
            flat(&self.declarations)
        )?;
        if let Some((variables, _)) = &self.between {
            writeln!(out, "  above:  {}", flat(variables))?;
        }
        writeln!(out, "  given:  {}", flat(&self.arguments))
    }
}
