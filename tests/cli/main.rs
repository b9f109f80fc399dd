//! The binary, as a user runs it, with no engine installed.

mod as_module;
mod blockers;
mod clutter;
mod downloaded;
mod engine_checks;
mod examples;
mod formats;
mod imports;
mod in_state;
mod layout;
mod lifting;
mod manual;
mod migration_files;
mod monorepo;
mod remove;
mod repo;
mod rewriting;
mod split_root;
mod states;
mod stranded;
mod terragrunt;
mod test_files;
mod unknowns;
mod unroll;
mod upgrades;
