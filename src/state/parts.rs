//! Cuts a state into its resources without reading them, so that they can be read in parallel.
//!
//! Engines indent a state in one way, and no JSON string holds a line break, so the cuts are a good guess. They are
//! no more than that: the reader takes them only if the frame and every resource are valid by themselves.

use std::ops::Range;

use memchr::memmem;
use rayon::prelude::*;

const OPENING: &[u8] = b"\n  \"resources\": [";
const RESOURCE_END: &[u8] = b"\n    }";
const CLOSING: &[u8] = b"\n  ]";
/// How much one thread searches at a time.
const STRETCH_BYTES: usize = 1 << 20;

pub(super) struct Parts {
    /// What is between the brackets of `resources`.
    pub list: Range<usize>,
    /// With a comma between each two, they are the whole list.
    pub resources: Vec<Range<usize>>,
}

impl Parts {
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let start = memmem::find(bytes, OPENING)? + OPENING.len();
        let mut resources = Vec::new();
        let mut next = start;
        for end in resource_ends(bytes, start) {
            resources.push(next..end);
            if bytes[end..].starts_with(CLOSING) {
                return Some(Self { list: start..end, resources });
            }
            if bytes.get(end) != Some(&b',') {
                return None;
            }
            next = end + 1;
        }
        None
    }

    /// The state with an empty list.
    pub fn frame(&self, bytes: &[u8]) -> Vec<u8> {
        [&bytes[..self.list.start], &bytes[self.list.end..]].concat()
    }

    /// Where a value of the frame is in the state.
    pub fn place(&self, range: Range<usize>) -> Range<usize> {
        let skipped = if range.start < self.list.start { 0 } else { self.list.len() };
        range.start + skipped..range.end + skipped
    }
}

/// The place after each `RESOURCE_END` from `start` on, in order.
fn resource_ends(bytes: &[u8], start: usize) -> Vec<usize> {
    let ends_from = |from: usize| {
        // One that starts in this stretch can end in the next.
        let stretch = &bytes[from..bytes.len().min(from + STRETCH_BYTES + RESOURCE_END.len() - 1)];
        memmem::find_iter(stretch, RESOURCE_END).map(move |found| from + found + RESOURCE_END.len())
    };
    (start..bytes.len()).into_par_iter().step_by(STRETCH_BYTES).flat_map_iter(ends_from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_end_is_found_once_wherever_it_lies_between_two_stretches() {
        for at in STRETCH_BYTES - RESOURCE_END.len() - 1..=STRETCH_BYTES + 1 {
            let bytes = [&vec![b' '; at], RESOURCE_END, b"  "].concat();
            assert_eq!(resource_ends(&bytes, 0), [at + RESOURCE_END.len()]);
        }
    }
}
