//! The part of Terraform's plugin protocol that is needed to ask a provider for a plan, or to stand in for one.

pub mod messages;
pub mod schema;
pub mod value;

/// The two versions differ in the names of their methods, and in one field of an attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    V5,
    V6,
}
