//! The threads that all work runs on.

use std::sync::OnceLock;

use anyhow::{Result, anyhow};
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Parsing and evaluating recurse as deep as their limits allow, which is more than a default stack holds.
const STACK_BYTES: usize = 64 << 20;

/// Under a limit on the address space, each thread gets this much of it. Its stack and its heap reserve a quarter.
const SHARE_BYTES: u64 = 512 << 20;

/// Zero leaves it to rayon, which starts one for each core.
fn number() -> usize {
    let Some(limit) = crate::platform::address_space_limit() else { return 0 };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    usize::try_from(limit / SHARE_BYTES).unwrap_or(cores).clamp(1, cores)
}

pub fn run<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    static POOL: OnceLock<Result<ThreadPool, rayon::ThreadPoolBuildError>> = OnceLock::new();
    let pool = POOL.get_or_init(|| ThreadPoolBuilder::new().num_threads(number()).stack_size(STACK_BYTES).build());
    Ok(pool.as_ref().map_err(|error| anyhow!("cannot start threads: {error}"))?.install(work))
}
