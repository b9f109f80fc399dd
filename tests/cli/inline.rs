//! `inline`, on shapes that real modules have.

use crate::repo::Repo;

#[track_caller]
fn inlined(arguments: &str, module: &str) -> Repo {
    let call = format!("module \"m\" {{\n  source = \"./m\"\n{arguments}\n}}");
    let repo =
        Repo::new(&format!("-- main.tf --\nvariable \"name\" {{ type = string }}\n{call}\n-- m/main.tf --\n{module}"));
    repo.run("inline module.m").exits(0).says("Checked");
    repo
}

#[test]
fn the_history_comes_along_with_its_comments_and_from_json() {
    let module = r#"
resource "a_b" "new" {}

# Until every team has applied.
moved {
  from = a_b.old
  to   = a_b.new
}
-- m/removed.tf.json --
{"removed": [{"from": "a_b.gone", "lifecycle": {"destroy": false}}]}"#;
    let repo = inlined("", module);
    repo.has("moved.tf", "# Until every team has applied. moved { from = module.m.a_b.old");
    repo.has("moved.tf", "removed { from = module.m.a_b.gone lifecycle { destroy = false } }");
}

#[test]
fn a_heredoc_can_be_the_argument_of_a_sensitive_variable() {
    let module = "variable \"key\" { sensitive = true }\nresource \"a_b\" \"c\" { text = var.key }";
    inlined("key = <<EOT\nabc\nEOT", module).has("main.tf", "sensitive(<<EOT abc EOT )");
}
