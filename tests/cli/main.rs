//! The binary, as a user runs it, with no engine installed.

mod blockers;
mod examples;
mod layout;
mod lifting;
mod repo;
mod rewriting;
mod states;
