//! One cause gets one message.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::config::Ignores;
use crate::diagnostic::Diagnostic;

/// Drops the messages that a comment accepts, joins those of one cause, and puts the most urgent first.
pub fn tidy(mut messages: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let place = |message: &Diagnostic| message.location().map(|at| (at.source.path.clone(), at.span));
    let mut ignores = Ignores::default();
    messages.retain(|message| !ignores.accepts(message));
    messages.sort_by_cached_key(|message| (message.severity, place(message), message.code, message.summary.clone()));
    let mut seen = FxHashSet::default();
    messages.retain(|message| seen.insert((place(message), message.code, message.summary.clone())));

    let mut kept: Vec<Diagnostic> = Vec::new();
    let mut by_cause = FxHashMap::default();
    for message in messages {
        let first = match &message.cause {
            Some(cause) => *by_cause.entry((message.code, cause.clone())).or_insert(kept.len()),
            None => kept.len(),
        };
        match kept.get_mut(first) {
            Some(first) => first.also.extend(message.location().into_iter().chain(&message.also).cloned()),
            None => kept.push(message),
        }
    }
    for message in &mut kept {
        let mut seen: FxHashSet<_> = place(message).into_iter().collect();
        message.also.retain(|at| seen.insert((at.source.path.clone(), at.span)));
    }
    kept
}
