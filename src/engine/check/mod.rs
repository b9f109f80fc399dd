//! Asks the real engine, in a scratch copy, about a module or about a plan.

mod rehearsal;
pub mod settled;
pub mod validate;
pub mod verify;

use std::path::Path;

use anyhow::Result;

use crate::addr::Target;
use crate::engine::Engine;
use crate::model::Node;

/// The engine for a module, and what it is. A version manager chooses by the real folder.
fn engine_for(node: Node<'_>, dir: &Path) -> Result<(Engine, Target)> {
    let engine = Engine::find(Some(node.target().flavor()))?;
    let version = engine.version(dir)?;
    Ok((engine, version))
}
