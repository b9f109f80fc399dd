//! The part of tfmigrate that reads tables.

#[path = "../../src/catalogue"]
pub mod catalogue {
    mod schema;
    #[path = "overlay/stakes.rs"]
    pub mod stakes;
    pub mod table;
    mod trials;

    pub use schema::*;
    pub use trials::*;
}
