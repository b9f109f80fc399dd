//! Writing expressions as HCL.

use super::{Expr, ExprKind, For, Member, Part, Step, StepKind};

pub fn is_identifier(text: &str) -> bool {
    let mut characters = text.chars();
    characters.next().is_some_and(|first| first == '_' || unicode_ident::is_xid_start(first))
        && characters.all(|later| later == '-' || unicode_ident::is_xid_continue(later))
}

/// `key` as the key of an object: bare where that means the same.
pub fn member_name(key: &str) -> String {
    let is_bare = is_identifier(key) && !matches!(key, "for" | "null" | "true" | "false");
    if is_bare { key.to_owned() } else { quote(key) }
}

/// A string literal whose value is exactly `value`.
pub fn quote(value: &str) -> String {
    let mut literal = String::from('"');
    escape(value, &mut literal);
    literal.push('"');
    literal
}

fn escape(value: &str, out: &mut String) {
    for (offset, character) in value.char_indices() {
        match character {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            '$' | '%' if value[offset + 1..].starts_with('{') => out.extend([character; 2]),
            _ if character.is_control() => out.push_str(&code_point(character)),
            _ => out.push(character),
        }
    }
}

fn code_point(character: char) -> String {
    format!("\\u{:04x}", u32::from(character))
}

/// `expr` on one line, in the style of `terraform fmt`.
///
/// `replace` is asked first about each subexpression. Its text is used as it is, so it brings its own parentheses.
pub fn print(expr: &Expr, replace: &mut dyn FnMut(&Expr) -> Option<String>) -> String {
    let mut printer = Printer { out: String::new(), replace };
    printer.expr(expr);
    printer.out
}

const CONDITIONAL: u8 = 0;
const UNARY: u8 = 7;
const TERM: u8 = 8;

/// How tightly an expression holds together.
fn precedence(expr: &Expr) -> u8 {
    match &expr.kind {
        ExprKind::Conditional(_) => CONDITIONAL,
        ExprKind::Binary("||", _) => 1,
        ExprKind::Binary("&&", _) => 2,
        ExprKind::Binary("==" | "!=", _) => 3,
        ExprKind::Binary("<" | "<=" | ">" | ">=", _) => 4,
        ExprKind::Binary("+" | "-", _) => 5,
        ExprKind::Binary(..) => 6,
        ExprKind::Unary(..) => UNARY,
        _ => TERM,
    }
}

struct Printer<'a> {
    out: String,
    replace: &'a mut dyn FnMut(&Expr) -> Option<String>,
}

impl Printer<'_> {
    fn put(&mut self, text: &str) {
        self.out.push_str(text);
    }

    fn replaced(&mut self, expr: &Expr) -> bool {
        (self.replace)(expr).map(|text| self.put(&text)).is_some()
    }

    fn expr(&mut self, expr: &Expr) {
        self.operand(expr, CONDITIONAL);
    }

    fn operand(&mut self, expr: &Expr, least: u8) {
        if !self.replaced(expr) {
            self.unreplaced(expr, precedence(expr) < least);
        }
    }

    fn unreplaced(&mut self, expr: &Expr, in_parentheses: bool) {
        self.put(if in_parentheses { "(" } else { "" });
        match &expr.kind {
            ExprKind::Null => self.put("null"),
            ExprKind::Bool(value) => self.put(if *value { "true" } else { "false" }),
            ExprKind::Number(text) | ExprKind::Variable(text) => self.put(text),
            ExprKind::String(value) => self.put(&quote(value)),
            ExprKind::Template(parts) => self.template(parts),
            ExprKind::Tuple(elements) => self.list("[", elements, "]"),
            ExprKind::Object(members) => self.object(members),
            ExprKind::Traversal(base, steps) => {
                self.operand(base, TERM);
                self.steps(steps, matches!(base.kind, ExprKind::Number(_)));
            }
            ExprKind::Call(call) => {
                self.put(&call.name);
                self.list("(", &call.arguments, if call.expands { "...)" } else { ")" });
            }
            ExprKind::Parens(inner) => self.list("(", std::slice::from_ref(inner), ")"),
            ExprKind::Unary(operator, operand) => {
                self.put(operator);
                self.operand(operand, UNARY);
            }
            ExprKind::Binary(operator, operands) => {
                self.operand(&operands[0], precedence(expr));
                self.out.extend([" ", operator, " "]);
                self.operand(&operands[1], precedence(expr) + 1);
            }
            ExprKind::Conditional(choice) => {
                self.operand(&choice[0], CONDITIONAL + 1);
                self.after(" ? ", &choice[1]);
                self.after(" : ", &choice[2]);
            }
            ExprKind::For(source) => self.for_expr(source),
        }
        self.put(if in_parentheses { ")" } else { "" });
    }

    fn after(&mut self, text: &str, expr: &Expr) {
        self.put(text);
        self.expr(expr);
    }

    fn list(&mut self, open: &str, elements: &[Expr], close: &str) {
        self.put(open);
        for (index, element) in elements.iter().enumerate() {
            self.after(if index == 0 { "" } else { ", " }, element);
        }
        self.put(close);
    }

    fn object(&mut self, members: &[Member]) {
        self.put("{");
        for (index, Member { key, value }) in members.iter().enumerate() {
            self.put(if index == 0 { " " } else { ", " });
            if !self.replaced(key) {
                match &key.kind {
                    ExprKind::String(name) if is_identifier(name) && name != "for" => self.put(name),
                    kind => self.unreplaced(key, matches!(kind, ExprKind::Variable(_))),
                }
            }
            self.after(" = ", value);
        }
        self.put(if members.is_empty() { "}" } else { " }" });
    }

    fn steps(&mut self, steps: &[Step], mut after_digits: bool) {
        let mut in_splat = false;
        for step in steps {
            // After `.*`, `.0` indexes each element and `[0]` the whole result. Only `.0` ends where its key does.
            let dotted_index = matches!(&step.kind, StepKind::Index(key)
                if in_splat && matches!(key.kind, ExprKind::Number(_)) && key.span.end() == step.span.end());
            // `0.1` and `0.e1` would be read as one number.
            let joins = dotted_index || step.name().is_some_and(|name| is_exponent(name.as_bytes()));
            self.put(if after_digits && joins { " " } else { "" });
            match &step.kind {
                StepKind::Attribute(name) => self.out.extend([".", name]),
                StepKind::Index(key) if dotted_index => self.after(".", key),
                StepKind::Index(key) => self.list("[", std::slice::from_ref(key), "]"),
                StepKind::AttributeSplat => self.put(".*"),
                StepKind::FullSplat => self.put("[*]"),
            }
            in_splat = dotted_index
                || step.kind == StepKind::AttributeSplat
                || (in_splat && matches!(step.kind, StepKind::Attribute(_)));
            after_digits = dotted_index;
        }
    }

    fn loop_header(&mut self, key_name: Option<&str>, value_name: &str, collection: &Expr) {
        self.put("for ");
        if let Some(key_name) = key_name {
            self.out.extend([key_name, ", "]);
        }
        self.put(value_name);
        self.after(" in ", collection);
    }

    fn for_expr(&mut self, source: &For) {
        self.put(if source.key.is_some() { "{ " } else { "[" });
        self.loop_header(source.key_name.as_deref(), &source.value_name, &source.collection);
        self.put(" : ");
        if let Some(key) = &source.key {
            self.expr(key);
            self.put(" => ");
        }
        self.expr(&source.value);
        self.put(if source.groups { "..." } else { "" });
        if let Some(condition) = &source.condition {
            self.after(" if ", condition);
        }
        self.put(if source.key.is_some() { " }" } else { "]" });
    }

    fn template(&mut self, parts: &[Part]) {
        self.put("\"");
        match parts {
            // The stripped space keeps the result a string.
            [Part::Interpolation(_, expr), Part::Text(text)] if text.is_empty() => {
                self.after("${", expr);
                self.put("~} ");
            }
            _ => self.parts(parts),
        }
        self.put("\"");
    }

    fn parts(&mut self, parts: &[Part]) {
        for part in parts {
            match part {
                Part::Text(text) => escape(text, &mut self.out),
                Part::Interpolation(_, expr) => {
                    self.marker('$', "");
                    self.expr(expr);
                }
                Part::If { condition, then, otherwise } => {
                    self.marker('%', "if ");
                    self.expr(condition);
                    self.put("}");
                    self.parts(then);
                    if !otherwise.is_empty() {
                        self.marker('%', "else}");
                        self.parts(otherwise);
                    }
                    self.marker('%', "endif");
                }
                Part::For { key_name, value_name, collection, body } => {
                    self.marker('%', "");
                    self.loop_header(key_name.as_deref(), value_name, collection);
                    self.put("}");
                    self.parts(body);
                    self.marker('%', "endfor");
                }
            }
            self.put(if matches!(part, Part::Text(_)) { "" } else { "}" });
        }
    }

    /// Text that ends in the marker's own sign would escape it.
    fn marker(&mut self, sign: char, keyword: &str) {
        if self.out.ends_with(sign) {
            self.out.pop();
            self.put(&code_point(sign));
        }
        self.out.extend([sign, '{']);
        self.put(keyword);
    }
}

fn is_exponent(name: &[u8]) -> bool {
    matches!(name, [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'-', b'0'..=b'9', ..])
}
