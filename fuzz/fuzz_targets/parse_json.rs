#![no_main]

use tfmigrate::fuzzing::{Span, apply_edits, json_edit, parse_json};
use tfmigrate_fuzz::{check_result, shape};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let result = parse_json(text);
    check_result(text, &result);
    let Ok(before) = result else { return };

    // The text's length picks the blocks to remove.
    let (removed, kept): (Vec<_>, Vec<_>) =
        before.body.blocks.iter().enumerate().partition(|(index, _)| (text.len() >> (index % 4)) & 1 == 1);
    let removed: Vec<Span> = removed.iter().map(|(_, block)| block.span).collect();
    let provider = (Span::default(), vec!["provider".into(), "aws".into()], r#"{"alias": "\u0001new"}"#.to_owned());
    let edited = apply_edits(text, &json_edit::change(text, &removed, &[provider.clone(), provider])).unwrap();

    let after = parse_json(&edited).unwrap();
    let (new, old): (Vec<_>, Vec<_>) = after
        .body
        .blocks
        .iter()
        .partition(|block| block.body.value("alias").and_then(|alias| alias.as_str()) == Some("\u{1}new"));
    assert!(new.len() >= 2, "{edited}");
    if new.len() == 2 {
        assert_eq!(shape(&old), shape(&kept.iter().map(|(_, block)| block).collect::<Vec<_>>()), "{edited}");
    }
});
