#![no_main]

use std::collections::BTreeMap;

use tfmigrate::fuzzing::{MigrationFile, Source};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let env = BTreeMap::from([("STAGE".to_owned(), "prod".to_owned())]);
    let name = if text.starts_with('{') { "migration.json" } else { "migration.hcl" };
    match MigrationFile::read(&Source::new(name, text), &env) {
        Ok(parsed) => {
            assert_eq!(parsed.places.len(), parsed.file.actions.len());
            let written = parsed.file.to_hcl();
            let again = MigrationFile::read(&Source::new("again.hcl", &written), &env).expect(&written);
            assert_eq!(again.file.to_hcl(), written);
        }
        Err(fault) => assert!(text.get(fault.at.span.range()).is_some() && !fault.message.is_empty()),
    }
});
