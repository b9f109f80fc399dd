#![no_main]

use tfmigrate::fuzzing::{constant, parse_expression};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some(expr) = parse_expression(text) else { return };
    let value = constant(&expr);
    // A value can be nested more deeply than a file may be, and then its text is not read.
    if let Some(written) = value.to_hcl()
        && let Some(again) = parse_expression(&written).map(|expr| constant(&expr))
        && again.is_known()
    {
        assert_eq!(again, value, "{written}");
    }
});
