//! Small owned models of a configuration file and of a module.

mod call;
mod declared;
mod era;
mod file;
pub mod functions;
pub mod history;
mod ignore;
mod inputs;
mod module;
mod module_source;
mod provider;
mod requirement;
mod resource;
pub mod secrets;
mod terragrunt;
mod types;
mod variable;
mod vocabulary;

pub use call::{Call, Passed};
pub use declared::{Declared, Merged, Written};
pub use era::Era;
pub use file::{ConfigFile, FileName, Format};
pub use ignore::Ignores;
pub use inputs::{Evaluated, InputKind, Inputs};
pub use module::{Backend, Entry, Module};
pub use module_source::ModuleSource;
pub use provider::{Provider, ProviderUse};
pub use requirement::Requirement;
pub use resource::{Repetition, Resource};
pub use terragrunt::TerragruntFile;
pub use types::{Field, Type};
pub use variable::Variable;
pub use vocabulary::{Bearing, Unknown, items};
