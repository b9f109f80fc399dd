//! Fails a chosen change to the disk, on this thread only.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Write};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// Nothing reaches the disk from then on.
    Kill,
    /// No file can grow from then on.
    DiskFull,
    /// Only that one step fails.
    Glitch,
}

thread_local! {
    static ARMED: Cell<Option<(Fault, usize)>> = const { Cell::new(None) };
    static STEPS: Cell<usize> = const { Cell::new(0) };
}

/// Runs `action` with `fault` at step `at`. `None` if the action has fewer steps.
pub fn inject<T>(fault: Fault, at: usize, action: impl FnOnce() -> T) -> Option<T> {
    STEPS.set(0);
    ARMED.set(Some((fault, at)));
    let result = action();
    ARMED.set(None);
    (STEPS.get() > at).then_some(result)
}

pub fn step() -> io::Result<()> {
    let step = STEPS.replace(STEPS.get() + 1);
    match ARMED.get() {
        Some((fault, at)) if step == at || (step > at && fault == Fault::Kill) => {
            Err(io::ErrorKind::StorageFull.into())
        }
        _ => Ok(()),
    }
}

/// The middle of a write is a step of its own.
pub fn tear(mut file: &File, pieces: &[&[u8]]) -> io::Result<()> {
    let (bytes, room) = (pieces.concat(), file.metadata()?.len() as usize);
    if let Err(error) = step() {
        return file.write_all(&bytes[..bytes.len() / 2]).and(Err(error));
    }
    if matches!(ARMED.get(), Some((Fault::DiskFull, at)) if STEPS.get() > at) && bytes.len() > room {
        return file.write_all(&bytes[..room]).and(Err(io::ErrorKind::StorageFull.into()));
    }
    Ok(())
}
