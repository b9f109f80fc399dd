//! Reading, locking and writing states: local ones directly, and all others through the engine.

mod local;
mod lock;
mod remote;

pub use local::{current_workspace, initialized, local_states, read_local};
pub use lock::{LockError, StateLock};
pub use remote::{pull, pull_all, push, workspaces};

const DEFAULT_WORKSPACE: &str = "default";
