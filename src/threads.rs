//! The threads that all work runs on.

use std::sync::OnceLock;

use anyhow::{Result, anyhow};
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Parsing and evaluating recurse as deep as their limits allow, which is more than a default stack holds.
const STACK_BYTES: usize = 64 << 20;

pub fn run<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    static POOL: OnceLock<Result<ThreadPool, rayon::ThreadPoolBuildError>> = OnceLock::new();
    let pool = POOL.get_or_init(|| ThreadPoolBuilder::new().stack_size(STACK_BYTES).build());
    Ok(pool.as_ref().map_err(|error| anyhow!("cannot start threads: {error}"))?.install(work))
}
