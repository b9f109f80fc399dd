//! Files as people save them, and what is on disk.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fastrand::Rng;

use crate::tree::chance;

pub const BYTE_ORDER_MARK: char = '\u{feff}';

/// One top-level block with its comment, and no line end after it.
pub struct Piece {
    pub text: String,
    /// No migration has a reason to change it.
    pub is_fixed: bool,
}

pub struct File {
    pub path: String,
    pub text: String,
    pub pieces: Vec<Piece>,
}

impl File {
    pub fn saved(rng: &mut Rng, path: String, mut pieces: Vec<Piece>) -> Self {
        let line_end = if chance(rng, 15) { "\r\n" } else { "\n" };
        let indent = if chance(rng, 15) { "\t" } else { "  " };
        for piece in &mut pieces {
            piece.text = piece.text.replace("\n    ", &format!("\n{indent}{indent}"));
            piece.text = piece.text.replace("\n  ", &format!("\n{indent}")).replace('\n', line_end);
        }
        let mut text = pieces.iter().map(|piece| piece.text.as_str()).collect::<Vec<_>>().join(&line_end.repeat(2));
        if chance(rng, 10) {
            text.insert(0, BYTE_ORDER_MARK);
        }
        if chance(rng, 80) {
            text += line_end;
        }
        Self { path, text, pieces }
    }

    pub fn write(&self, top: &Path) -> Result<()> {
        let path = top.join(&self.path);
        fs::create_dir_all(path.parent().unwrap_or(top))?;
        Ok(fs::write(path, &self.text)?)
    }
}

/// The text of every file below `top`, but for hidden ones such as the journal.
pub fn snapshot(top: &Path) -> Result<BTreeMap<PathBuf, String>> {
    let mut files = BTreeMap::new();
    for entry in ignore::WalkBuilder::new(top).standard_filters(false).hidden(true).build() {
        let path = entry?.into_path();
        if path.is_file() {
            files.insert(path.strip_prefix(top)?.to_owned(), fs::read_to_string(&path)?);
        }
    }
    Ok(files)
}
