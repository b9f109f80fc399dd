//! A `*` in FROM matches part of a name, and fills the `*` at the same place in TO.

use regex::Regex;

use super::{Pair, Request, key};
use crate::addr::ModulePath;
use crate::model::locator::{self, Locator};
use crate::model::{Node, Symbol};
use crate::refactor::lookup;
use crate::rewrite::Stop;

/// Takes the place of a `*` while an address is parsed.
const STAND_IN: &str = "_any_name_";

/// The calls that `text` leads through and what it ends in. Names keep their `*`.
pub fn outline(text: &str) -> Option<(ModulePath, Symbol)> {
    let locator: Locator = text.replace('*', STAND_IN).parse().ok()?;
    let restore = |name: &str| name.replace(STAND_IN, "*");
    let path = ModulePath(locator.module.0.iter().map(|(name, _)| restore(name).into()).collect());
    Some((path, locator.symbol.named(&restore(locator.symbol.name()))))
}

fn parse(text: &str) -> Result<Locator, Stop> {
    text.parse().map_err(Stop::Usage)
}

/// Never empty.
pub(super) fn pairs(start: Node<'_>, request: &Request) -> Result<Vec<Pair>, Stop> {
    let mut pairs = Vec::new();
    // A key can hold a real `*`.
    let is_exact = parse(&request.from).is_ok_and(|from| from.key.is_none() || key::exists(start, &from));
    if is_exact || !request.from.contains('*') {
        pairs.push(Pair { from: parse(&request.from)?, to: parse(&request.to)? });
    } else {
        for (from, to) in matches(start, request)? {
            pairs.push(Pair { from, to: parse(&to)? });
        }
    }
    pairs.retain(|pair| pair.from != pair.to);
    if pairs.is_empty() {
        return Err(Stop::Usage("FROM and TO are the same".into()));
    }
    Ok(pairs)
}

/// What `text` names, or all that it matches. Never empty.
pub fn matching(start: Node<'_>, text: &str) -> Result<Vec<Locator>, Stop> {
    if text.contains('*') {
        let found = matches(start, &Request { from: text.to_owned(), to: String::new() })?;
        return Ok(found.into_iter().map(|(locator, _)| locator).collect());
    }
    let locator = parse(text)?;
    lookup::declaring(start, &locator)?;
    Ok(vec![locator])
}

/// As [`matching`], each with the name that `to` gives it. With no `to` it keeps its own.
pub fn renamed(start: Node<'_>, from: &str, to: Option<&str>) -> Result<Vec<(Locator, Locator)>, Stop> {
    match to {
        Some(to) if from.contains('*') => {
            let found = matches(start, &Request { from: from.to_owned(), to: to.to_owned() })?;
            found.into_iter().map(|(from, to)| Ok((from, parse(&to)?))).collect()
        }
        _ => matching(start, from)?.into_iter().map(|from| Ok((from.clone(), to.map_or(Ok(from), parse)?))).collect(),
    }
}

fn matches(start: Node<'_>, request: &Request) -> Result<Vec<(Locator, String)>, Stop> {
    let shape: Locator = request
        .from
        .replace('*', STAND_IN)
        .parse()
        .map_err(|problem: String| Stop::Usage(problem.replace(STAND_IN, "*")))?;
    if request.to.matches('*').count() > request.from.matches('*').count() {
        return Err(Stop::Usage("TO has a `*` that FROM has none to fill".into()));
    }
    let pattern = regex(&request.from)?;
    let mut found = Vec::new();
    for candidate in candidates(start, &shape) {
        let text = candidate.to_string();
        let Some(captures) = pattern.captures(&text) else { continue };
        let mut pieces = request.to.split('*');
        let mut to = pieces.next().unwrap_or_default().to_owned();
        for (position, piece) in pieces.enumerate() {
            to.extend([&captures[position + 1], piece]);
        }
        found.push((candidate, to));
    }
    if found.is_empty() {
        return Err(lookup::missing(start, &request.from));
    }
    Ok(found)
}

/// Everything of the same kind as `shape`, so that `*.*` matches resources and not `var.name`.
fn candidates(start: Node<'_>, shape: &Locator) -> Vec<Locator> {
    let mut all = locator::all_below(start, shape.module.0.len());
    all.retain(|other| std::mem::discriminant(&other.symbol) == std::mem::discriminant(&shape.symbol));
    if shape.key.is_none() {
        return all;
    }
    all.iter().flat_map(|block| key::instances(start, block)).collect()
}

fn regex(pattern: &str) -> Result<Regex, Stop> {
    let mut written = String::from("^");
    let mut is_in_key = false;
    for (position, piece) in pattern.split('*').enumerate() {
        if position > 0 {
            written.push_str(if is_in_key { "(.*)" } else { r"([^.\[]*)" });
        }
        is_in_key |= piece.contains('[');
        written.push_str(&regex::escape(piece));
    }
    Regex::new(&format!("{written}$")).map_err(|error| Stop::Usage(error.to_string()))
}
