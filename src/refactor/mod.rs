//! The operations. Each takes a `Draft` of one version of the project, and adds steps and blockers to it.

pub mod as_module;
pub mod declare;
pub mod lift;
pub mod rebind;
pub mod remote_state;
pub mod remove;
pub mod sources;
pub mod split_root;
pub mod unquote;
pub mod unroll;
pub mod versions;
