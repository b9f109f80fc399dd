#![no_main]

use tfmigrate_fuzz::check_result;
use tfmigrate_fuzz::syntax::{parse_hcl, quote, tokens};

libfuzzer_sys::fuzz_target!(|text: &str| {
    check_result(text, &parse_hcl(text));

    let mut end = 0;
    for token in tokens(text) {
        assert!(text[end..token.span.start()].trim_matches([' ', '\t', '\u{feff}']).is_empty());
        assert!(!text[token.span.range()].is_empty());
        end = token.span.end();
    }

    let quoted = parse_hcl(&format!("a = {}", quote(text))).unwrap();
    assert_eq!(quoted.body.attributes[0].value.as_str(), Some(text));
});
