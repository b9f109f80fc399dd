mod expressions;
mod formatting;
mod json;
mod legacy;
mod outline;
mod refusals;
mod second_opinion;

use super::*;

/// The value of the only argument of a file that needs no 0.11.
fn value(written: &str) -> Expr {
    let mut document = parse_hcl(&format!("a = {written}\n")).unwrap_or_else(|error| panic!("{written}: {error:?}"));
    assert_eq!((document.legacy_syntax, document.body.attributes.len()), (None, 1), "{written}");
    document.body.attributes.remove(0).value
}

fn printed(expr: &Expr) -> String {
    print(expr, &mut |_| None)
}

/// A body on one line, arguments first.
fn outline(body: &Body) -> String {
    let attributes =
        body.attributes.iter().map(|attribute| format!("{} = {}", attribute.name, printed(&attribute.value)));
    let blocks =
        body.blocks.iter().map(|block| format!("{}{:?} {{{}}}", block.kind, block.labels, outline(&block.body)));
    attributes.chain(blocks).collect::<Vec<_>>().join("; ")
}

/// The text at the span of each subexpression, parents first.
fn spans<'a>(text: &'a str, expr: &Expr) -> Vec<&'a str> {
    let mut found = Vec::new();
    print(expr, &mut |inner| {
        found.push(&text[inner.span.range()]);
        None
    });
    found
}
