//! Pieces of text that a stage deletes.

use std::sync::Arc;

use crate::config::{ConfigFile, Declared};
use crate::model::FolderId;
use crate::source::Span;

#[derive(Clone)]
pub(super) struct Cut {
    pub folder: FolderId,
    pub file: Arc<ConfigFile>,
    pub span: Span,
    /// A top-level block. Anything else is an argument, a member or an element.
    pub is_block: bool,
    /// What it is, as in `output "arn"`.
    pub label: String,
}

impl Cut {
    pub fn item(folder: FolderId, file: &Arc<ConfigFile>, span: Span, label: String) -> Self {
        Self { folder, file: Arc::clone(file), span, is_block: false, label }
    }

    pub fn block(folder: FolderId, file: &Arc<ConfigFile>, span: Span, label: String) -> Self {
        Self { is_block: true, ..Self::item(folder, file, span, label) }
    }

    /// A block with the parts that override it.
    pub fn parts(folder: FolderId, parts: &[Declared], label: &str) -> Vec<Self> {
        parts.iter().map(|part| Self::block(folder, &part.file, part.span, label.to_owned())).collect()
    }
}

/// The spans to delete so that `going` leaves a container of `total` entries: the container goes with the last.
pub(super) fn entries(container: Span, total: usize, going: Vec<Span>) -> Vec<Span> {
    if !going.is_empty() && going.len() == total { vec![container] } else { going }
}
