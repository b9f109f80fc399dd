//! Any change to a state's bytes, in a form that can be reversed exactly.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Origin, State};
use crate::addr::{Address, Name};

/// Which state is meant.
pub type StateId = (Origin, Name);

/// It can hold attribute values, so it is stored only for a local state.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Patch {
    /// In order and apart.
    pub(super) splices: Vec<Splice>,
    /// The states that objects come from. This one must be written before them.
    #[serde(skip)]
    pub sources: Vec<StateId>,
    /// The old and the new address of each object that moves within the state.
    #[serde(skip)]
    pub moved: BTreeMap<Address, Address>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Splice {
    /// The digits of the serial are not counted, since their number changes.
    pub at: usize,
    pub before: String,
    pub after: String,
}

impl Patch {
    pub fn is_empty(&self) -> bool {
        self.splices.is_empty()
    }

    /// Adds a replacement after all the others, less what its two sides share.
    pub(super) fn replace(&mut self, state: &State, range: Range<usize>, after: &str) {
        let before = String::from_utf8_lossy(&state.bytes[range.clone()]);
        let start = shared(before.chars(), after.chars());
        let end = shared(before[start..].chars().rev(), after[start..].chars().rev());
        if start == before.len() && start == after.len() {
            return;
        }
        let at = range.start + start;
        let digits = state.layout.serial.as_ref().filter(|serial| serial.start < at).map_or(0, Range::len);
        self.splices.push(Splice {
            at: at - digits,
            before: before[start..before.len() - end].to_owned(),
            after: after[start..after.len() - end].to_owned(),
        });
    }

    pub fn reversed(&self) -> Self {
        let mut splices = Vec::new();
        let mut added = 0;
        let mut removed = 0;
        for Splice { at, before, after } in &self.splices {
            let at = at.saturating_add(added).saturating_sub(removed);
            splices.push(Splice { at, before: after.clone(), after: before.clone() });
            added += after.len();
            removed += before.len();
        }
        Self { splices, ..Self::default() }
    }

    /// The places in `state`. `None` if one does not hold what the patch expects.
    pub(super) fn locate(&self, state: &State) -> Option<Vec<(Range<usize>, &str)>> {
        let mut located = Vec::new();
        let mut done = 0;
        for Splice { at, before, after } in &self.splices {
            let digits = state.layout.serial.as_ref().filter(|serial| serial.start <= *at).map_or(0, Range::len);
            let start = at.checked_add(digits)?;
            let range = start..start.checked_add(before.len())?;
            let is_clear = |other: &Range<usize>| range.end <= other.start || other.end <= range.start;
            let fits = start >= done && state.bytes.get(range.clone()) == Some(before.as_bytes());
            if !fits || !state.layout.serial.iter().chain(&state.layout.restamped).all(is_clear) {
                return None;
            }
            done = range.end;
            located.push((range, after.as_str()));
        }
        Some(located)
    }
}

/// How many bytes two runs of characters start with in common.
fn shared(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
}

/// Leaves out the text, which holds secrets.
impl std::fmt::Debug for Patch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Patch({} splices)", self.splices.len())
    }
}
