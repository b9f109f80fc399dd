//! The part of Terraform's plugin protocol that is needed to ask a provider for a plan, or to stand in for one.
//!
//! The rehearsal serves it, and `catalogue/` at the top of the repository, which includes these files, calls it.
//! What only one of them needs is with that one.

pub mod messages;
pub mod value;
