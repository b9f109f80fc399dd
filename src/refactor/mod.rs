//! The operations. Each takes a `Draft` of one version of the project, and adds steps and blockers to it.

pub mod as_module;
mod carry;
pub mod declare;
pub mod extract;
pub mod for_each;
pub mod forget;
pub mod inline;
pub mod lift;
pub mod lookup;
pub mod migration_file;
pub mod mv;
pub mod mv_folder;
pub mod operation;
pub mod prune;
pub mod prune_unused;
pub mod rebind;
pub mod remote_state;
pub mod remove;
pub mod sources;
pub mod split_root;
pub mod take_over;
pub mod test_files;
pub mod to_file;
pub mod to_root;
pub mod unquote;
pub mod unroll;
pub mod versions;
