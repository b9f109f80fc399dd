//! A state with other provider strings and another serial, as pieces of the original bytes.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Origin, Patch, Slot, State};
use crate::addr::ProviderAddr;

/// One provider string that becomes another. Both are JSON text, with quotes and escapes, so reversing is exact.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rebind {
    pub before: String,
    pub after: String,
    pub slots: Vec<Slot>,
}

impl Rebind {
    pub fn reversed(&self) -> Self {
        Self { before: self.after.clone(), after: self.before.clone(), slots: self.slots.clone() }
    }
}

pub struct Rewrite<'a> {
    state: &'a State,
    /// In order and apart. The serial is not among them.
    splices: Vec<(Range<usize>, &'a str)>,
    serial: String,
}

impl State {
    /// Groups new addresses by the string they replace, and drops those that change nothing. `None` if a slot is
    /// not this state's.
    pub fn rebinds(&self, addresses: &[(Slot, Arc<ProviderAddr>)]) -> Option<Vec<Rebind>> {
        let mut rebinds = Vec::new();
        let mut positions = FxHashMap::default();
        for (slot, address) in addresses {
            let before = &self.bytes[self.layout.slots.get(slot.0)?.clone()];
            let position = *positions.entry((before, address)).or_insert_with(|| {
                let before = String::from_utf8_lossy(before).into_owned();
                rebinds.push(Rebind { before, after: quote(&address.to_string()), slots: Vec::new() });
                rebinds.len() - 1
            });
            rebinds[position].slots.push(*slot);
        }
        rebinds.retain(|rebind| rebind.before != rebind.after);
        Some(rebinds)
    }

    /// `None` if a slot does not hold what its rebind expects, or is given two different strings.
    pub fn rewrite<'a>(&'a self, rebinds: &'a [Rebind], serial: u64) -> Option<Rewrite<'a>> {
        let mut splices = Vec::new();
        for rebind in rebinds {
            for slot in &rebind.slots {
                let range = self.layout.slots.get(slot.0)?;
                (&self.bytes[range.clone()] == rebind.before.as_bytes()).then_some(())?;
                splices.push((range.clone(), rebind.after.as_str()));
            }
        }
        splices.sort_by_key(|(range, _)| range.start);
        splices.dedup();
        let apart = splices.windows(2).all(|pair| pair[0].0 != pair[1].0);
        apart.then(|| Rewrite { state: self, splices, serial: serial.to_string() })
    }

    /// `None` if the patch was not made for this state. An absent state gets the serial that the patch has.
    pub fn patched<'a>(&'a self, patch: &'a Patch, serial: u64) -> Option<Rewrite<'a>> {
        Some(Rewrite { state: self, splices: patch.locate(self)?, serial: serial.to_string() })
    }

    /// With whichever of the two is not empty. `None` if both are given.
    pub fn rewritten<'a>(&'a self, rebinds: &'a [Rebind], patch: &'a Patch, serial: u64) -> Option<Rewrite<'a>> {
        match (rebinds.is_empty(), patch.is_empty()) {
            (_, true) => self.rewrite(rebinds, serial),
            (true, false) => self.patched(patch, serial),
            (false, false) => None,
        }
    }

    /// See [`Rewrite::fingerprint`].
    pub fn fingerprint(&self) -> String {
        Rewrite { state: self, splices: Vec::new(), serial: String::new() }.fingerprint()
    }
}

impl Rewrite<'_> {
    /// The new bytes, in order.
    pub fn pieces(&self) -> Vec<&[u8]> {
        self.pieces_with(self.state.layout.serial.iter().map(|range| (range.clone(), self.serial.as_str())))
    }

    /// The result, read afresh.
    pub fn parsed(&self) -> Result<State, super::StateError> {
        State::parse(self.state.origin.clone(), self.state.workspace.clone(), self.pieces().concat())
    }

    /// A hash of all but the serial, which rises even when a change is undone. For a pulled state it also leaves out
    /// the engine's version stamp and the check results, which engines print in no fixed order.
    pub fn fingerprint(&self) -> String {
        if self.state.is_absent()
            && !self.splices.is_empty()
            && let Ok(created) = self.parsed()
        {
            return created.fingerprint();
        }
        let layout = &self.state.layout;
        let restamped = match self.state.origin {
            Origin::Local(_) => &[][..],
            Origin::Remote { .. } => &layout.restamped,
        };
        let pieces = self.pieces_with(layout.serial.iter().chain(restamped).map(|range| (range.clone(), "")));
        // BLAKE3 is several times as fast on long runs of bytes as on short pieces.
        const RUN: usize = 1 << 17;
        let (mut hasher, mut run) = (blake3::Hasher::new(), Vec::with_capacity(RUN));
        for mut piece in pieces {
            while let Some((head, rest)) = piece.split_at_checked(RUN - run.len()) {
                if run.is_empty() {
                    hasher.update(head);
                } else {
                    run.extend_from_slice(head);
                    hasher.update(&run);
                    run.clear();
                }
                piece = rest;
            }
            run.extend_from_slice(piece);
        }
        hasher.update(&run).finalize().to_string()
    }

    fn pieces_with<'b>(&'b self, more: impl Iterator<Item = (Range<usize>, &'b str)>) -> Vec<&'b [u8]> {
        let mut splices: Vec<_> = more.chain(self.splices.iter().cloned()).collect();
        splices.sort_by_key(|(range, _)| range.start);
        let (mut pieces, mut done) = (Vec::with_capacity(2 * splices.len() + 1), 0);
        for (range, text) in splices {
            pieces.extend([&self.state.bytes[done..range.start], text.as_bytes()]);
            done = range.end;
        }
        pieces.push(&self.state.bytes[done..]);
        pieces
    }
}

/// A string as the engine's JSON encoder writes it, which escapes more than it must.
pub(super) fn quote(text: &str) -> String {
    let json = serde_json::Value::from(text).to_string();
    let escape = |character: char| match character {
        '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => format!("\\u{:04x}", u32::from(character)),
        _ => character.to_string(),
    };
    json.chars().map(escape).collect()
}
