//! `mv` of variables, locals and outputs.

use crate::repo::Repo;

fn reading(repetition: &str, reader: &str) -> Repo {
    Repo::new(&format!(
        r#"
-- main.tf --
variable "n" {{}}
module "m" {{
  source = "./m"
  {repetition} = var.n
}}
resource "terraform_data" "reader" {{ input = {reader} }}
-- m/main.tf --
resource "terraform_data" "x" {{}}
output "id" {{ value = terraform_data.x.id }}
output "other" {{ value = terraform_data.x.output }}
"#
    ))
}

#[test]
fn an_output_is_renamed_where_a_variable_decides_the_instances() {
    for (repetition, reader) in [
        ("count", "module.m[0].id"),
        ("count", "module.m[var.n - 1].id"),
        ("count", "one(module.m[*].id)"),
        ("count", "module.m.*.id[0]"),
        ("for_each", "module.m[\"a\"].id"),
        ("for_each", "[for m in module.m : m.id]"),
        ("for_each", "{ for k, m in module.m : k => m.id }"),
        ("for_each", "values(module.m)[*].id"),
        ("for_each", "[for m in module.m : [for n in values(module.m) : \"${m.id}${n.id}\"]]"),
    ] {
        let repo = reading(repetition, reader);
        repo.run("mv output.id output.arn -C m").exits(0);
        repo.has("main.tf", &reader.replace(".id", ".arn"));
    }
}

#[test]
fn an_output_keeps_its_name_while_an_object_holds_it() {
    for reader in ["module.m", "module.m[0]", "module.m[*]", "[for m in module.m : m]"] {
        reading("count", reader).run("mv output.id output.arn -C m").exits(3);
    }
}

#[test]
fn a_variable_that_a_call_already_lacks_is_renamed() {
    let module = "variable \"a\" {}\nresource \"a_b\" \"c\" { name = var.a }";
    let repo = Repo::new(&format!("-- main.tf --\nmodule \"m\" {{ source = \"./m\" }}\n-- m/main.tf --\n{module}"));
    repo.run("mv var.a var.b -C m").exits(0);
    repo.has("m/main.tf", "name = var.b");
}

#[test]
fn a_variable_that_a_test_expects_to_fail_is_renamed() {
    let repo = Repo::new(
        "-- main.tf --\nvariable \"old\" {}\n-- a.tftest.hcl --\nrun \"a\" {\n  expect_failures = [var.old]\n}",
    );
    repo.run("mv var.old var.new").exits(0);
    repo.has("a.tftest.hcl", "[var.new]");
}
