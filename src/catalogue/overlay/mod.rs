//! What no probe can find, written down with a reason for each entry. All of it is model-labelled.

pub mod exceptions;
pub mod stakes;
