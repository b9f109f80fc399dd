//! The checks that the targets share.

use tfmigrate::fuzzing::{Body, Document, Origin, Span, State, SyntaxError, parse_hcl, print};

pub fn read_state(bytes: &[u8]) -> Option<State> {
    State::parse(Origin::Local("terraform.tfstate".into()), "default".into(), bytes.to_vec()).ok()
}

/// A tree's debug text without its spans.
pub fn shape(tree: &impl std::fmt::Debug) -> String {
    let text = format!("{tree:?}");
    text.split("Span { start").skip(1).filter_map(|part| Some(part.split_once('}')?.1)).collect()
}

pub fn check_result(text: &str, result: &Result<Document, SyntaxError>) {
    match result {
        Ok(document) => {
            assert!(text.get(document.legacy_syntax.unwrap_or_default().range()).is_some());
            check_body(text, &document.body, Span::new(0, text.len()), document.legacy_syntax.is_some());
        }
        Err(error) => assert!(text.get(error.span.range()).is_some() && !error.message.is_empty()),
    }
}

fn check_span(text: &str, span: Span, parent: Span) {
    assert!(parent.contains(span) && text.get(span.range()).is_some_and(|written| !written.is_empty()));
}

fn check_body(text: &str, body: &Body, parent: Span, legacy: bool) {
    for attribute in &body.attributes {
        check_span(text, attribute.span(), parent);
        let printed = print(&attribute.value, &mut |inner| {
            check_span(text, inner.span, attribute.value.span);
            None
        });
        match parse_hcl(&format!("a = {printed}\n")) {
            // A name that only 0.11 has takes the text back to 0.11, where `%%{` is no escape.
            Ok(again) if again.legacy_syntax.is_some() => assert!(legacy, "{printed}"),
            Ok(again) => assert_eq!(shape(&again.body.attributes[0].value), shape(&attribute.value), "{printed}"),
            // JSON and templates in it are each allowed the full nesting, and 0.11 has names that later engines lack.
            Err(error) => assert!(legacy || error.message.contains("limit"), "{printed}: {error:?}"),
        }
    }
    for block in &body.blocks {
        check_span(text, block.span, parent);
        check_span(text, block.braces, block.span);
        assert!(text[block.braces.range()].starts_with('{') && text[block.braces.range()].ends_with('}'));
        check_body(text, &block.body, block.braces, legacy);
    }
}
