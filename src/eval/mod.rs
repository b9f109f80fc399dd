//! The two evaluators. The concrete one gives the engine's exact value or none. The symbolic one follows values to
//! their origin, so that two can be compared where neither is known.

#[allow(dead_code, unused_imports)]
pub mod concrete;
pub mod readers;
mod symbolic;

pub use symbolic::{
    Arguments, Awaited, Evaluator, Ingredients, Input, Instances, Joint, Past, Paths, Place, Secrecy, Settings, TermId,
    TooDeep,
};
