//! The one rewriter of expressions.
//!
//! An [`Expression`] is a tree together with its text, so what the user wrote keeps its layout and nothing is parsed
//! twice. `substitute` puts one in the place of a reference, `conversion` makes up for a variable's type and default,
//! and `simplify` writes down what has become constant. What these need to know of a value comes from `inference`.

mod block;
mod conversion;
mod inference;
mod loops;
mod selection;
mod simplify;
pub mod substitute;
mod text;
mod tree;
mod usage;

pub use block::{Adaptation, as_file, copied, spliced};
pub use conversion::Conversion;
pub use inference::Inference;
pub use loops::Loop;
pub use selection::{Key, literal_member};
pub use simplify::{chosen_result, folded};
pub use substitute::{Replacement, Site};
pub use text::{
    Slot, as_hcl, escaped_for, fitted, marked_sensitive, printed, quoted_for, replace_piece, replace_value, respell,
    standalone, type_as_hcl, value_as_hcl,
};
pub use tree::Expression;
pub use usage::Usage;
