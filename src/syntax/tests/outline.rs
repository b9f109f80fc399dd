//! Leaving out the values of resources changes nothing else that is read.

use super::*;

const TEXT: &str = r#"
resource "a" "b" {
  first    = "${var.a}-x"
  count    = var.on && !local.off ? length(["a", 1, -2]) : (3 + 4) * 5
  provider = aws.regional[each.key]
  tags     = merge({ for k, v in var.m : k => v... if v != null }, { "a" = true, b : c.*.d[0] }, list...)
  text     = <<-EOT
    %{ for x in y ~} ${x} %{ if z }\n%{ else }$${a}%{ endif } %{ endfor }
  EOT
  dynamic "rule" {
    for_each = provider::a::b(c[*].d, "\u00e9 ${e["f"]}")
    content { port = rule.value }
  }
}
output "o" {
  value = [a.b.id]
}
"#;

fn places(body: &Body) -> Vec<(String, crate::source::Span)> {
    let mut found = Vec::from_iter(body.attributes.iter().map(|it| (it.name.to_string(), it.span())));
    for block in &body.blocks {
        found.push((format!("{} {:?}", block.kind, block.labels), block.span));
        found.extend(places(&block.body));
    }
    found
}

#[test]
fn what_the_summary_of_a_file_needs_is_built() {
    let [all, some] = [Values::All, Values::OutsideResources].map(|it| parse_hcl_with(TEXT, it).unwrap().body.blocks);
    for name in ["first", "provider"] {
        assert_eq!(some[0].body.value(name), all[0].body.value(name));
    }
    assert_eq!(some[0].body.value("tags").unwrap().kind, ExprKind::Null);
    assert_eq!(some[1], all[1]);
}

#[test]
fn a_damaged_file_has_the_same_error_or_else_the_same_places() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut errors = 0;
    for _ in 0..5000 {
        let mut text = TEXT.to_owned();
        let start = random.usize(..text.len() - 3);
        let piece = random.choice(["", "", "\"", "${", "}", "(", "]", "?", "\n", ",", ".", "\\", "%{ endif }", "a"]);
        text.replace_range(start..start + random.usize(..3), piece.unwrap());
        let read = |values| parse_hcl_with(&text, values).map(|document| places(&document.body));
        assert_eq!(read(Values::OutsideResources), read(Values::All), "{text}");
        errors += usize::from(read(Values::All).is_err());
    }
    assert!((1000..4000).contains(&errors), "{errors}");
}
