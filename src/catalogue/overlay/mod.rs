//! What no probe can find, written down with a reason for each entry. All of it is model-labelled.

pub mod attributes;
pub mod evidence;
pub mod exceptions;
pub mod identity;
pub mod samples;
pub mod secrets;
pub mod settings;
pub mod stakes;
