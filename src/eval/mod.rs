//! The two evaluators. The concrete one gives the engine's exact value or none. The symbolic one follows values to
//! their origin, so that two can be compared where neither is known.

pub mod concrete;
pub mod expansion;
pub mod output_readers;
pub mod readers;
pub mod schema;
mod symbolic;
#[cfg(test)]
pub mod tests;
pub mod upgrade;
pub mod validation;

pub use symbolic::{
    Arguments, Awaited, Evaluator, Fact, Guards, Input, Joint, Known, Past, Paths, Place, Secrecy, Settings, TermId,
    TooDeep, Working, download_path,
};
