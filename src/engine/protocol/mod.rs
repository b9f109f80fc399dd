//! The part of Terraform's plugin protocol that is needed to ask a provider for a plan, or to stand in for one.
//!
//! The rehearsal serves it, and `catalogue/` at the top of the repository, which includes these files, calls it.

// Each of the two uses only its side.
#![allow(dead_code)]

pub mod messages;
pub mod schema;
pub mod value;

/// The two versions differ in the names of their methods, and in one field of an attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    V5,
    V6,
}
