//! Migrates seeded, generated module trees through the binary.
//!
//! The property tests need no engine. The differential test needs the lab, and a namespace with only loopback:
//!
//! ```text
//! e2e/install-lab
//! TFMIGRATE_TREES=300 e2e/loopback cargo test --offline --test generated -- --ignored
//! ```
//!
//! `TFMIGRATE_TREES` is the number of trees for each test, and `TFMIGRATE_SEED` the first seed. A tree that fails is
//! kept on disk, and the failure gives its seed and folder. `values` has the engine compare lifted settings.

mod differential;
mod engine;
mod files;
mod hcl;
mod properties;
mod sample;
mod settings;
mod tree;
mod values;
