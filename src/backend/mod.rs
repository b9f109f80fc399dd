//! Reading, locking and writing states: local ones directly, and all others through the engine.

mod connection;
mod local;
mod lock;
mod remote;
mod settings;

pub use connection::{Connection, Connections, engine_of};
pub use local::{LocalPlaces, ReadError, current_workspace, initialized, local_places, local_states, read_local};
pub use lock::{LockError, StateLock};
pub use remote::{is_encrypted_by_environment, pull_all};
pub use settings::settings_in;

const DEFAULT_WORKSPACE: &str = "default";
