#![no_main]

use tfmigrate::fuzzing::{Values, parse_hcl, parse_hcl_with, quote, tokens};
use tfmigrate_fuzz::check_result;

libfuzzer_sys::fuzz_target!(|text: &str| {
    check_result(text, &parse_hcl(text));
    assert_eq!(parse_hcl_with(text, Values::OutsideResources).err(), parse_hcl(text).err());

    let mut end = 0;
    for token in tokens(text) {
        assert!(text[end..token.span.start()].trim_matches([' ', '\t', '\u{feff}']).is_empty());
        assert!(!text[token.span.range()].is_empty());
        end = token.span.end();
    }

    let quoted = parse_hcl(&format!("a = {}", quote(text))).unwrap();
    assert_eq!(quoted.body.attributes[0].value.as_str(), Some(text));
});
