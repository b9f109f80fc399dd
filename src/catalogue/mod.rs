//! All that is known of providers. No other folder names a provider's type, argument or setting.
//!
//! The tables hold schemas, and what real providers planned for sample changes; `catalogue/` at the top of the
//! repository makes them. The overlay is written. An answer of `None` means "not known", and is never to be taken as safe.

pub mod breaks;
mod effect;
mod known_type;
mod overlay;
mod provider;
pub mod rules;
mod schema;
mod table;
#[cfg(test)]
mod tests;
mod trials;

pub use effect::Operand;
pub use known_type::{KnownType, TypeInRelease};
pub use overlay::exceptions::{Exception, argument_behind};
pub use overlay::samples::{made_up_text, made_up_type};
pub use overlay::secrets::is_secret_attribute;
pub use overlay::settings::SettingRole;
pub use overlay::stakes::{PROTECTING, Stake};
pub use overlay::{attributes, evidence, identity, settings};
pub use provider::KnownProvider;
pub use schema::{Field, Flags, Nested, Nesting, Schema, Shape, ValueType};
pub use trials::{Effect, Trials};
