//! What the fuzz targets call, beside the public API. None of it is promised to stay.

pub use crate::addr::{
    Address, Constraint, ModuleInstance, ModulePath, ProviderAddr, ProviderRef, ProviderSource, Relocation,
    ResourceAddr, Target, Version,
};
pub use crate::apply::journal::decode as decode_journal;
pub use crate::apply::record::{Record, Turn};
pub use crate::edit::apply as apply_edits;
pub use crate::eval::concrete::constant;
pub use crate::migration_file::Parsed as MigrationFile;
pub use crate::source::{Source, Span};
pub use crate::state::{Editor, Origin, State};
pub use crate::syntax::{
    Body, Document, SyntaxError, Values, json_edit, parse_expression, parse_hcl, parse_hcl_with, parse_json, print,
    quote, tidy, tokens,
};
