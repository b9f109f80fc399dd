//! Moving an expression across a module's boundary: replacing its references, and keeping its value where a variable's
//! type or default used to act on it.

mod block;
pub mod conversion;
mod fold;
mod key;
pub mod substitute;
mod text;
mod usage;

pub use block::copied;
pub use fold::{folded, may_settle};
pub use key::{Key, literal_member};
pub use text::{
    Replacements, Slot, as_hcl, escaped_for, fitted, marked_sensitive, printed, quoted_for, replaced, standalone,
    stays_text, template_content,
};
pub use usage::Usage;
