//! Looks for a configuration that the provider accepts, near one that it refuses.

use super::config::{self, Path};
use super::planning::{Object, Refusal};
use super::{Probe, arguments};
use crate::catalogue::{Field, Schema, Shape};
use crate::protocol::value::Value;

/// How many refusals, one after the other, are worked through.
const MOST_ROUNDS: usize = 4;
/// How many configurations are tried for one refusal.
const MOST_CANDIDATES: usize = 40;
/// How many of an argument's listed values are tried.
const MOST_CHOICES: usize = 6;

impl<'a> Probe<'a, '_> {
    /// Creates an object of this configuration, or of one with other arguments in and above the block at `block`.
    /// The field at `kept` stays as it is.
    pub(super) fn create_with_repairs(
        &mut self,
        mut config: Value,
        block: &[String],
        kept: Option<&[String]>,
    ) -> Option<Object> {
        let mut seen: Vec<Refusal> = Vec::new();
        let mut refusal = match self.create(config.clone()) {
            Ok(object) => return Some(object),
            Err(refusal) => refusal,
        };
        for _ in 0..MOST_ROUNDS {
            seen.push(refusal.clone());
            let mut next = None;
            for candidate in self.candidates(&config, block, kept, &refusal) {
                match self.create(candidate.clone()) {
                    Ok(object) => return Some(object),
                    // Another refusal may mean that the first is dealt with.
                    Err(other) if !other.is_empty() && !seen.contains(&other) => {
                        _ = next.get_or_insert((candidate, other))
                    }
                    Err(_) => {}
                }
            }
            let Some(next) = next else { break };
            (config, refusal) = next;
        }
        self.note(kept.unwrap_or(block), &seen[0]);
        None
    }

    pub(super) fn note(&self, path: &[String], refusal: &str) {
        if self.is_verbose {
            let words: Vec<&str> = refusal.split_whitespace().take(50).collect();
            eprintln!("  {}.{}: {}", self.subject.name, path.join("."), words.join(" "));
        }
    }

    /// Each differs in one argument. Those that the refusal names come first, and alone if an argument is `kept`.
    fn candidates(&self, config: &Value, block: &[String], kept: Option<&[String]>, refusal: &str) -> Vec<Value> {
        let words = refusal.to_lowercase().replace(['_', ' '], "");
        let is_named = |path: &Path| path.last().is_some_and(|name| words.contains(&name.replace('_', "")));
        let mut fields = self.fields_around(block);
        fields.retain(|(path, _)| !kept.unwrap_or(block).starts_with(path));
        fields.sort_by_key(|(path, _)| !is_named(path));
        let mut candidates = Vec::new();
        for (path, field) in fields {
            let current = self.get(config, &path);
            let is_set = *current != config::absent(field);
            let choices = match &field.shape {
                Shape::Value(value_type) if is_named(&path) || is_set => {
                    let samples = self.samples(&path, value_type);
                    if samples.is_enum || is_named(&path) { samples.values.len().min(MOST_CHOICES) } else { 0 }
                }
                _ if is_set => 0,
                _ => usize::from(is_named(&path) || (kept.is_none() && path.starts_with(block))),
            };
            let mut values: Vec<Value> = (0..choices).map(|index| self.sample(&path, field, index)).collect();
            if is_set && is_named(&path) && !field.flags.required {
                values.push(config::absent(field));
            }
            values.retain(|value| value != current);
            candidates.extend(values.into_iter().map(|value| self.with(config, &path, value)));
        }
        candidates.truncate(MOST_CANDIDATES);
        candidates
    }

    /// The arguments of the block, and of each block that it is in.
    fn fields_around(&self, block: &[String]) -> Vec<(Path, &'a Field)> {
        let mut fields = Vec::new();
        for depth in (0..=block.len()).rev() {
            let nested = self.field(&block[..depth]).and_then(Field::nested);
            let schema: &Schema = nested.map_or(self.subject.schema, |nested| &nested.schema);
            fields.extend(arguments(schema, depth == 0).map(|(name, it)| (config::child(&block[..depth], name), it)));
        }
        fields
    }
}
