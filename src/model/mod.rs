//! The module trees of a project, and the resolver: which provider configuration each resource uses.

mod catalogue;
mod declared;
mod edited;
mod fault;
mod folder;
mod history;
pub mod index;
pub mod locator;
mod moved;
mod paths;
mod project;
pub mod readers;
pub mod references;
mod resolve;
mod root;
pub mod take_over;
mod tree;
mod unknown;
mod unread;

pub use fault::faults;
pub use folder::{Callee, Folder, FolderId};
pub use history::{Forgotten, History, Past};
pub use index::Declarations;
pub use moved::{Moves, Statement};
pub use paths::{Flag, Paths, relative};
pub use project::{IsIgnored, Project};
pub use references::{Referent, Role, Symbol, Use};
pub use resolve::Binding;
pub use root::{Root, RootId, Storage, TerragruntUnit};
pub use tree::Node;
pub use unknown::unknowns;
pub use unread::Unread;
