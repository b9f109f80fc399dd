//! Small owned models of a configuration file and of a module.

mod call;
mod declared;
mod era;
mod file;
pub mod functions;
pub mod history;
mod module;
mod provider;
mod requirement;
mod resource;
pub mod secrets;
mod types;
mod variable;

pub use call::{Call, Passed};
pub use declared::{Declared, Merged, Written};
pub use era::Era;
pub use file::{ConfigFile, FileName, Format};
pub use history::Moved;
pub use module::{Backend, Entry, Module};
pub use provider::{Provider, ProviderUse};
pub use requirement::Requirement;
pub use resource::{Repetition, Resource};
pub use types::{Field, Type};
pub use variable::Variable;
