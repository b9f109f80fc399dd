#![no_main]

use tfmigrate_fuzz::shape;
use tfmigrate_fuzz::syntax::{parse_hcl, tidy};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let tidied = tidy(text, "  ");
    assert_eq!(tidied.replace([' ', '\t'], ""), text.replace([' ', '\t'], ""));
    if let Ok(before) = parse_hcl(text)
        && before.legacy_syntax.is_none()
    {
        assert_eq!(shape(&parse_hcl(&tidied).unwrap().body), shape(&before.body));
        assert_eq!(tidy(&tidied, "  "), tidied);
    }
});
