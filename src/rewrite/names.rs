//! The one giver of names: what a new variable, output, local, alias, call or file is called.

use std::collections::{BTreeMap, BTreeSet};

use crate::addr::ResourceAddr;
use crate::catalogue::identity::noun;
use crate::config::{Call, Module};
use crate::model::{Referent, Symbol};
use crate::syntax::{self, Expr, ExprKind, Reference, Step};

/// Last attributes that say less than the one before them, as in `certificate_authority[0].data`.
const VAGUE: [&str; 5] = ["data", "value", "result", "output", "outputs"];

/// Labels that say nothing about their block.
const GENERIC: [&str; 7] = ["main", "this", "default", "current", "available", "selected", "all"];

/// The first of `wishes` that is free, or else the last of them with a number.
pub fn first_free(wishes: &[String], is_free: impl FnMut(&str) -> bool) -> String {
    let mut next = FIRST_NUMBER;
    first_free_from(&mut next, wishes, is_free)
}

/// The name without a number counts as the first.
const FIRST_NUMBER: usize = 2;

/// `next` is the number to try first, and is left at the one after the last that was tried.
fn first_free_from(next: &mut usize, wishes: &[String], mut is_free: impl FnMut(&str) -> bool) -> String {
    let last = wishes.last().map_or("value", String::as_str);
    let numbered = std::iter::repeat_with(|| {
        *next += 1;
        format!("{last}_{}", *next - 1)
    });
    wishes.iter().cloned().chain(numbered).find(|name| is_free(name)).unwrap_or_default()
}

/// For each stem that has needed a number, the next one to try.
#[derive(Default)]
pub struct Numbers(BTreeMap<String, usize>);

impl Numbers {
    /// As [`first_free`], where no name that was taken becomes free again.
    pub fn first_free(&mut self, wishes: &[String], is_free: impl FnMut(&str) -> bool) -> String {
        let stem = wishes.last().cloned().unwrap_or_default();
        first_free_from(self.0.entry(stem).or_insert(FIRST_NUMBER), wishes, is_free)
    }
}

/// The names that a module has, or has been promised.
pub struct Taken {
    names: BTreeSet<Symbol>,
    /// By the kind of symbol, which is one with no name.
    numbers: BTreeMap<Symbol, Numbers>,
}

impl Taken {
    pub fn of(module: &Module) -> Self {
        Self { names: Symbol::all_in(module).into_iter().collect(), numbers: BTreeMap::new() }
    }

    /// Also the names that its `moved`, `removed` and `import` blocks have.
    pub fn with_history(module: &Module) -> Self {
        let mut taken = Self::of(module);
        for address in module.history.addresses().map(crate::addr::Address::outermost) {
            let call = address.module.0.first().map(|(name, _)| Symbol::Call(name.clone()));
            taken.names.extend(call.or(address.resource.map(Symbol::Resource)));
        }
        taken
    }

    pub fn reserve(&mut self, symbol: Symbol) {
        self.names.insert(symbol);
    }

    pub fn has(&self, symbol: &Symbol) -> bool {
        self.names.contains(symbol)
    }

    /// `kind` under the first of `wishes` that is free, or else under the last with a number.
    pub fn claim(&mut self, kind: &Symbol, wishes: &[String]) -> Symbol {
        let is_allowed = |name: &str| !matches!(kind, Symbol::Variable(_)) || Call::can_be_variable(name);
        let is_free = |name: &str| is_allowed(name) && !self.names.contains(&kind.named(name));
        let symbol = kind.named(&self.numbers.entry(kind.named("")).or_default().first_free(wishes, is_free));
        self.names.insert(symbol.clone());
        symbol
    }
}

/// Names for `attribute` of `symbol`, or for all of it, the best first: `vpc_id` for `aws_vpc.main.id`.
pub fn for_value(symbol: &Symbol, attribute: Option<&str>, is_plural: bool) -> Vec<String> {
    let attribute = attribute.unwrap_or_default();
    let wishes = match symbol {
        Symbol::Resource(addr) => for_resource(addr, attribute),
        Symbol::Call(name) if attribute.contains('_') => vec![attribute.to_owned(), joined(&[name, attribute])],
        Symbol::Call(name) => vec![joined(&[name, attribute])],
        _ if attribute.is_empty() => return vec![symbol.name().to_owned(), format!("{}_value", symbol.name())],
        _ => vec![joined(&[symbol.name(), attribute])],
    };
    let finish = |name: String| if is_plural && !name.ends_with('s') { plural(&name) } else { name };
    wishes.into_iter().map(finish).collect()
}

/// Names for the value of `expr`, the best first. `argument` is the one that reads it.
pub fn for_expression(expr: &Expr, argument: &str) -> Vec<String> {
    let mut read: Vec<Option<(Symbol, Option<&str>)>> = sources(expr).into_iter().map(subject).collect();
    read.dedup();
    let Some((symbol, attribute)) = read.iter().flatten().next() else { return vec![joined(&[argument])] };
    let name = for_value(symbol, *attribute, false).remove(0);
    let best = if read.len() == 1 { name.clone() } else { joined(&[&for_value(symbol, None, false)[0], argument]) };
    vec![best, joined(&[&name, argument])]
}

/// The references that a value is made of. A condition only chooses.
fn sources(value: &Expr) -> Vec<Reference<'_>> {
    match &value.unwrapped().kind {
        ExprKind::Conditional(operands) => operands[1..].iter().flat_map(sources).collect(),
        _ => value.references(),
    }
}

/// What a reference reads, and the attribute that says most about it.
fn subject(reference: Reference<'_>) -> Option<(Symbol, Option<&str>)> {
    let (Referent::Symbol(symbol), rest) = Referent::of(reference.root, reference.steps)? else { return None };
    Some((symbol, rest.iter().filter_map(Step::name).rfind(|attribute| !VAGUE.contains(attribute))))
}

fn for_resource(addr: &ResourceAddr, attribute: &str) -> Vec<String> {
    let kind = addr.kind.split_once('_').map_or(addr.kind.as_str(), |(_, kind)| kind);
    let full = joined(&[kind, &addr.name, attribute]);
    let is_generic = GENERIC.contains(&addr.name.as_str());
    let short = match noun(kind) {
        _ if addr.kind == "terraform_remote_state" && attribute.contains('_') => attribute.to_owned(),
        None if is_generic && attribute.contains('_') => attribute.to_owned(),
        None => joined(&[&addr.name, attribute]),
        Some(noun) if is_generic => joined(&[noun, attribute]),
        Some(noun) => joined(&[&addr.name, noun, attribute]),
    };
    vec![short, full]
}

/// The words of `parts` in snake case, each once.
pub fn joined(parts: &[&str]) -> String {
    let name = words(parts.iter().copied());
    if syntax::is_identifier(&name) { name } else { format!("_{name}") }
}

/// As [`joined`], but the result can be empty, or start with a digit.
pub fn words<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let mut words: Vec<&str> = Vec::new();
    for part in parts {
        let known = words.clone();
        let is_new = |word: &&str| !word.is_empty() && !known.contains(word);
        words.extend(part.split(|c: char| !c.is_alphanumeric()).filter(is_new));
    }
    words.join("_")
}

fn plural(name: &str) -> String {
    match name.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o']) => format!("{stem}ies"),
        _ => format!("{name}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::locator::Locator;

    #[test]
    fn a_name_says_what_the_value_is() {
        let cases = [
            ("aws_vpc.main", "id", false, "vpc_id"),
            ("aws_subnet.private", "id", true, "private_subnet_ids"),
            ("aws_s3_bucket.logs", "bucket", false, "logs_bucket"),
            ("aws_cloudwatch_log_group.app", "arn", false, "app_log_group_arn"),
            ("data.aws_caller_identity.current", "account_id", false, "account_id"),
            ("terraform_data.api-key", "id", false, "api_key_id"),
            ("module.network", "vpc_id", false, "vpc_id"),
            ("module.queue", "url", false, "queue_url"),
        ];
        for (symbol, attribute, is_plural, expected) in cases {
            let symbol = symbol.parse::<Locator>().unwrap().symbol;
            assert_eq!(for_value(&symbol, Some(attribute), is_plural)[0], expected);
        }
    }
}
