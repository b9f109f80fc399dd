#![no_main]

use tfmigrate::fuzzing::{parse_hcl, tidy};
use tfmigrate_fuzz::shape;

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
