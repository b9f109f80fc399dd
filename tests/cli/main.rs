//! The binary, as a user runs it, with no engine installed.

mod examples;
mod repo;
