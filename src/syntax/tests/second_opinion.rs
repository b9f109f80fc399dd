//! hcl-edit reads the same files, and must find the same blocks, arguments and expressions at the same places. It
//! refuses some valid files, and says nothing about those.

use std::ops::Range;
use std::path::Path;

use hcl_edit::Span as _;
use hcl_edit::expr::Expression;
use hcl_edit::structure;

use crate::syntax::{Body, Expr, ExprKind, parse_hcl};

/// A word for each block, argument and expression, with its place, in the order of the file.
type Outline = Vec<(Range<usize>, String)>;

fn our_body(body: &Body, outline: &mut Outline) {
    for attribute in &body.attributes {
        outline.push((attribute.name_span.range(), format!("{} =", attribute.name)));
        our_expression(&attribute.value, outline);
    }
    for block in &body.blocks {
        outline.push((block.span.range(), format!("{} {}", block.kind, block.labels.join(" "))));
        our_body(&block.body, outline);
    }
}

fn our_expression(expr: &Expr, outline: &mut Outline) {
    let (word, parts): (String, Vec<&Expr>) = match &expr.kind {
        ExprKind::Tuple(items) => ("tuple".into(), items.iter().collect()),
        ExprKind::Object(members) => ("object".into(), members.iter().map(|member| &member.value).collect()),
        ExprKind::Call(call) => ("call".into(), call.arguments.iter().collect()),
        ExprKind::Conditional(operands) => ("?".into(), operands.iter().collect()),
        ExprKind::Binary(operator, operands) => ((*operator).into(), operands.iter().collect()),
        ExprKind::Parens(inner) => ("()".into(), vec![inner]),
        ExprKind::For(each) => (format!("for {}", each.value_name), vec![&each.collection, &each.value]),
        _ => ("other".into(), Vec::new()),
    };
    outline.push((expr.span.range(), word));
    for part in parts {
        our_expression(part, outline);
    }
}

fn their_body(body: &structure::Body, outline: &mut Outline) {
    for attribute in body.attributes() {
        outline.push((attribute.key.span().unwrap(), format!("{} =", attribute.key.as_str())));
        their_expression(&attribute.value, outline);
    }
    for block in body.blocks() {
        let labels: Vec<&str> = block.labels.iter().map(|label| label.as_str()).collect();
        outline.push((block.span().unwrap(), format!("{} {}", block.ident.as_str(), labels.join(" "))));
        their_body(&block.body, outline);
    }
}

fn their_expression(expr: &Expression, outline: &mut Outline) {
    let (word, parts): (String, Vec<&Expression>) = match expr {
        Expression::Array(items) => ("tuple".into(), items.iter().collect()),
        Expression::Object(members) => ("object".into(), members.iter().map(|(_, value)| value.expr()).collect()),
        Expression::FuncCall(call) => ("call".into(), call.args.iter().collect()),
        Expression::Conditional(it) => ("?".into(), vec![&it.cond_expr, &it.true_expr, &it.false_expr]),
        Expression::BinaryOp(it) => (it.operator.as_str().into(), vec![&it.lhs_expr, &it.rhs_expr]),
        Expression::Parenthesis(inner) => ("()".into(), vec![inner.inner()]),
        Expression::ForExpr(it) => {
            (format!("for {}", it.intro.value_var.as_str()), vec![&it.intro.collection_expr, &it.value_expr])
        }
        _ => ("other".into(), Vec::new()),
    };
    outline.push((expr.span().unwrap_or_default(), word));
    for part in parts {
        their_expression(part, outline);
    }
}

/// The files of a case are in one text, each after a line such as `-- main.tf --`.
fn texts_in(path: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(path).unwrap_or_default();
    match path.extension().and_then(|ending| ending.to_str()) {
        Some("tf" | "tofu" | "tfvars" | "hcl") => vec![text],
        Some("case") => {
            text.split("\n-- ").filter_map(|file| Some(format!("{}\n", file.split_once(".tf --\n")?.1))).collect()
        }
        _ => Vec::new(),
    }
}

/// `TFMIGRATE_CORPUS` names another folder to read.
#[test]
fn hcl_edit_reads_the_same_structure() {
    let folder = std::env::var("TFMIGRATE_CORPUS").unwrap_or_else(|_| env!("CARGO_MANIFEST_DIR").into());
    let mut compared = 0;
    for entry in ignore::Walk::new(folder).flatten() {
        for text in texts_in(entry.path()) {
            let Ok(theirs) = hcl_edit::parser::parse_body(&text) else { continue };
            let Ok(ours) = parse_hcl(&text) else { panic!("only hcl-edit reads {}", entry.path().display()) };
            let mut outlines = [Outline::new(), Outline::new()];
            our_body(&ours.body, &mut outlines[0]);
            their_body(&theirs, &mut outlines[1]);
            let difference = outlines[0].iter().zip(&outlines[1]).find(|(ours, theirs)| ours != theirs);
            assert_eq!(difference, None, "in {}:\n{text}", entry.path().display());
            assert_eq!(outlines[0].len(), outlines[1].len());
            compared += 1;
        }
    }
    println!("{compared} files compared");
    assert!(compared > 100);
}
