//! Cuts a state into its resources without reading them, so that they can be read in parallel.
//!
//! Engines indent a state in one way, and no JSON string holds a line break, so the cuts are a good guess. They are
//! no more than that: the reader takes them only if the frame and every resource are valid by themselves.

use std::ops::Range;

use memchr::memmem;

const OPENING: &[u8] = b"\n  \"resources\": [";
const RESOURCE_END: &[u8] = b"\n    }";
const CLOSING: &[u8] = b"\n  ]";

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
        for found in memmem::find_iter(&bytes[start..], RESOURCE_END) {
            let end = start + found + RESOURCE_END.len();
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
