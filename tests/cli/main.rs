//! The binary, as a user runs it, with no engine installed.

mod blockers;
mod engine_checks;
mod examples;
mod formats;
mod layout;
mod lifting;
mod manual;
mod monorepo;
mod remove;
mod repo;
mod rewriting;
mod states;
mod stranded;
mod upgrades;
