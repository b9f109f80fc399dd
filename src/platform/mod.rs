//! Everything that differs between operating systems: the engine's lock, file modes and syncing folders.

mod large_files;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use large_files::{create_unnamed, give_name, start_saving};
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// The mode of a file that only its owner can read.
pub const PRIVATE: u32 = 0o600;
