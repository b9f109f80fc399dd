//! Everything that differs between operating systems: the engine's lock, file modes and syncing folders.

#[cfg(unix)]
mod unix;
mod unnamed;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use unix::*;
pub use unnamed::{create_unnamed, give_name};
#[cfg(windows)]
pub use windows::*;

/// The mode of a file that only its owner can read.
pub const PRIVATE: u32 = 0o600;
