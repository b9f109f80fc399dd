//! The module trees of a project, and the resolver: which provider configuration each resource uses.

mod catalogue;
mod checkout;
mod declared;
pub mod deployments;
mod edited;
mod fault;
mod folder;
mod history;
pub mod index;
pub mod locator;
mod moved;
mod paths;
mod project;
pub mod references;
mod resolve;
mod root;
mod settings;
pub mod take_over;
mod tree;
mod unknown;

pub use checkout::{Checkout, Protection};
pub use deployments::{Deployment, Given, Known, Match, StateLocation, TerragruntUnit, Unread};
pub use fault::faults;
pub use folder::{Callee, Folder, FolderId};
pub use history::{Forgotten, History, Past};
pub use index::Declarations;
pub use moved::{Moves, Statement};
pub use paths::{Flag, Paths, relative};
pub use project::{IsIgnored, Project};
pub use references::{Referent, Role, Symbol, Use};
pub use resolve::Binding;
pub use root::{Root, RootId, Storage};
pub use settings::{DeclaredDeployment, Settings};
pub use tree::Node;
pub use unknown::unknowns;
