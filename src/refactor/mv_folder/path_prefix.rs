//! One relative path, as it must be written once the folder has moved.

use std::path::Path;

use path_clean::PathClean;

use crate::edit::Edit;
use crate::model::{MovedDir, relative};
use crate::source::{Source, Span};

/// The literal text at the start of a path: `../certs/` in `"../certs/${var.name}.pem"`.
#[derive(Clone, Copy)]
pub struct PathPrefix<'s> {
    pub text: &'s str,
    start: usize,
}

impl<'s> PathPrefix<'s> {
    /// Before an interpolation, only whole names count.
    pub fn at(source: &'s Source, start: usize, ends_at_space: bool) -> Self {
        let rest = &source.text[start..];
        let is_end = |it: char| "\"$%\\\n".contains(it) || (ends_at_space && (it.is_whitespace() || "';".contains(it)));
        let (text, after) = rest.split_at(rest.find(is_end).unwrap_or(rest.len()));
        let is_cut = after.starts_with(['$', '%']);
        Self { text: if is_cut { &text[..text.rfind('/').map_or(0, |slash| slash + 1)] } else { text }, start }
    }

    /// The edit by which it leads from `new_base` to where it led from `old_base`. `None` if it does already.
    pub fn rebased(self, old_base: &Path, new_base: &Path, moved: &MovedDir) -> Option<Edit> {
        let wanted = moved.apply(&old_base.join(self.text).clean());
        if self.text.is_empty() || new_base.join(self.text).clean() == wanted {
            return None;
        }
        let mut text = relative(&wanted, new_base);
        if self.text.starts_with("./") || self.text.starts_with("../") {
            text = crate::refactor::carry::local_source(&wanted, new_base);
        }
        if self.text.ends_with('/') && !text.ends_with('/') {
            text.push('/');
        }
        Some(self.replaced(&text))
    }

    /// For a path that starts in `base`, wherever that goes.
    pub fn following(self, base: &Path, moved: &MovedDir) -> Option<Edit> {
        self.rebased(base, &moved.apply(base), moved)
    }

    pub fn replaced(self, text: &str) -> Edit {
        let quoted = crate::syntax::quote(text);
        Edit::replace(Span::new(self.start, self.start + self.text.len()), &quoted[1..quoted.len() - 1])
    }
}
