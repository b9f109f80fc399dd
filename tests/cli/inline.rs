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

#[test]
fn what_a_constant_argument_decides_is_written_out() {
    let module = r#"
variable "name" { type = string }
variable "create" { default = true }
variable "fifo" { default = false }
variable "rules" {
  type    = list(string)
  default = []
}
resource "a_b" "key" {}
resource "a_b" "queue" {
  count = var.create ? 1 : 0
  name  = var.fifo ? "${var.name}.fifo" : var.name
  alias = "${var.name}-q${var.fifo ? ".fifo" : ""}"
  rules = [for rule in var.rules : upper(rule)]
  key   = var.fifo ? a_b.key.id : null

  dynamic "ingress" {
    for_each = var.rules
    content { rule = ingress.value }
  }

  dynamic "egress" {
    for_each = var.fifo ? [1] : []
    content {}
  }
}"#;
    let repo = inlined("name = var.name", module);
    repo.has("main.tf", "locals { m_fifo = false }");
    repo.has(
        "main.tf",
        r#"{ count = 1 name = var.name alias = "${var.name}-q" rules = [] key = local.m_fifo ? a_b.key.id : null }"#,
    );
}

const OPTIONAL: &str = r#"
variable "domain" {
  type    = string
  default = null
}
resource "a_b" "zone" {}

# Only with a domain.
resource "a_b" "certificate" {
  count = var.domain != null ? 1 : 0
  name  = "www.${var.domain}"
  zone  = a_b.zone.id
}
resource "a_b" "proof" {
  count       = length(a_b.certificate)
  certificate = a_b.certificate[0].id
}
resource "a_b" "site" {
  certificate = try(a_b.certificate[0].id, "none")
  proofs      = a_b.proof[*].id
}"#;

#[test]
fn a_block_that_a_constant_argument_switches_off_is_left_out() {
    let repo = inlined("", OPTIONAL);
    repo.has("main.tf", r#""zone" {} resource "a_b" "site" { certificate = "none" proofs = [] }"#);
    repo.lacks("main.tf", "locals").lacks("moved.tf", "certificate");
}

#[test]
fn no_order_rests_on_a_block_that_is_left_out() {
    let calls = r#"
resource "a_b" "first" {}
module "m" {
  source     = "./m"
  depends_on = [a_b.first]
}
resource "a_b" "last" {
  depends_on = [module.m]
}"#;
    let repo = Repo::new(&format!("-- main.tf --{calls}\n-- m/main.tf --{OPTIONAL}"));
    repo.run("inline module.m").exits(0).says("a_b.certificate is left out").says("a_b.proof is left out");
    repo.lacks("main.tf", "count").has("main.tf", "depends_on = [a_b.zone, a_b.site]");
}

#[test]
fn an_argument_that_the_engine_would_not_validate_stays_a_variable() {
    let repo = Repo::new(&format!("-- main.tf --\nmodule \"m\" {{ source = \"./m\" }}\n-- m/main.tf --{OPTIONAL}"));
    repo.run("mv module.m.a_b.certificate a_b.certificate").exits(0).says("var.m_domain is new");
    repo.has("main.tf", "\"www.${var.m_domain}\"").has("variables.tf", "default = null");
}

#[test]
fn one_false_term_switches_a_block_off_and_nothing_of_it_is_left() {
    let module = r#"
variable "name" {}
variable "domain" { default = null }
resource "a_b" "record" {
  count = var.name != "" && var.domain != null ? 1 : 0
  zone  = var.domain
}
resource "a_b" "site" {
  record     = join("", a_b.record.*.id)
  depends_on = [a_b.record]
}"#;
    let repo = inlined("name = var.name", module);
    repo.has("main.tf", r#""site" { record = "" }"#).lacks("main.tf", "count");
}

#[test]
fn a_for_each_can_take_its_keys_from_an_argument_that_is_computed() {
    let cases = [
        ("set(string)", "var.all", r#"concat(["a"], split(",", var.name))"#, "each.value"),
        ("list(string)", "toset(var.all)", r#"[for part in split(",", var.name) : "a-${part}"]"#, "each.key"),
        ("map(string)", "var.all", r#"merge(jsondecode(var.name), { a = "b" })"#, "each.value"),
        (
            "map(object({ id = string }))",
            "var.all",
            "{ for id in jsondecode(var.name) : id => { id = id } }",
            "each.value.id",
        ),
        (
            "map(object({ id = string, tags = optional(map(string)) }))",
            "var.all",
            "{ a = { id = var.name } }",
            "each.value",
        ),
    ];
    for (kind, collection, argument, value) in cases {
        let resource = format!("resource \"a_b\" \"c\" {{\n  for_each = {collection}\n  name = {value}\n}}");
        inlined(&format!("all = {argument}"), &format!("variable \"all\" {{ type = {kind} }}\n{resource}"));
    }
}

#[test]
fn a_set_that_may_hold_numbers_is_not_taken_for_one_of_strings() {
    let module = "variable \"all\" { type = set(string) }\nresource \"a_b\" \"c\" { for_each = var.all }";
    let call = "variable \"ports\" {}\nmodule \"m\" {\n  source = \"./m\"\n  all = var.ports\n}";
    let repo = Repo::new(&format!("-- main.tf --\n{call}\n-- m/main.tf --\n{module}"));
    repo.run("inline module.m").exits(0);
    repo.has("main.tf", "for_each = toset(true ? var.ports : tolist([\"\"]))");
}

#[test]
fn a_function_that_the_engine_lacks_is_not_written() {
    let module = "variable \"key\" { sensitive = true }\nresource \"a_b\" \"c\" { text = var.key }";
    let call = "module \"m\" {\n  source = \"./m\"\n  key = \"k\"\n}";
    let repo = Repo::new(&format!("-- main.tf --\n{call}\n-- m/main.tf --\n{module}"));
    repo.run("inline module.m --to 0.14").exits(3).says("a file has syntax of Terraform 0.15");
}

#[test]
fn a_collection_of_unknown_type_is_converted_to_strings_as_its_variable_did() {
    for (kind, reader, expected) in [
        ("list(string)", "for_each = toset(var.all)", "true ? a_b.x.all : tolist([\"\"])"),
        ("set(string)", "json = jsonencode(var.all)", "toset(true ? a_b.x.all : tolist([\"\"]))"),
        ("map(string)", "json = jsonencode(var.all)", "true ? a_b.x.all : tomap({ key = \"\" })"),
    ] {
        let module = format!("variable \"all\" {{ type = {kind} }}\nresource \"a_b\" \"c\" {{ {reader} }}");
        inlined("all = a_b.x.all\n}\nresource \"a_b\" \"x\" {", &module).has("main.tf", expected);
    }
}

#[test]
fn an_object_from_a_local_is_converted_attribute_by_attribute() {
    let module = r#"
variable "net" { type = object({ port = string, zone = optional(string, "a") }) }
resource "a_b" "c" { json = jsonencode(var.net) }"#;
    let repo = inlined("net = local.net\n}\nlocals {\nnet = { port = length(var.name), more = 1 }", module);
    repo.has("main.tf", "port = tostring(local.net.port) zone = \"a\"");
}

#[test]
fn a_downloaded_module_inherits_a_provider_by_its_source_and_not_by_its_name() {
    let repo = Repo::new(
        r#"
-- main.tf --
terraform {
  required_providers {
    ec = { source = "elastic/ec" }
  }
}
provider "ec" { region = "a" }
module "m" { source = "./m" }
-- m/main.tf --
module "far" { source = "acme/far/aws" }
"#,
    );
    repo.run("inline module.m").exits(0);
}

#[test]
fn a_type_is_not_written_where_no_reader_minds_it() {
    let module = r#"
variable "log" { type = object({ bucket = optional(string), keys = optional(object({ prefix = string })) }) }
variable "more" {
  type    = list(string)
  default = []
}
resource "a_b" "x" {}
resource "a_b" "c" {
  bucket = var.log.bucket == null ? "logs" : var.log.bucket
  keyed  = var.log.keys != null
  all    = flatten([a_b.x.all, var.more])
  dynamic "log" {
    for_each = var.log[*]
    content { keys = var.log.keys[*] }
  }
}"#;
    let repo = inlined("log = {}", module);
    repo.has("main.tf", "m_log = { bucket = null, keys = null }").has("main.tf", "flatten([a_b.x.all, []])");
}

#[test]
fn a_default_in_place_of_a_sensitive_null_does_not_become_sensitive() {
    for kind in ["", "type = string"] {
        let repo = Repo::new(&format!(
            "-- m/main.tf --\nvariable \"a\" {{\n  {kind}\n  default = \"a\"\n  nullable = false\n}}\n\
             resource \"terraform_data\" \"a\" {{\n  input = var.a\n}}\n\
             -- main.tf --\nvariable \"s\" {{\n  {kind}\n  default = null\n  sensitive = true\n}}\n\
             module \"m\" {{\n  source = \"./m\"\n  a = var.s\n}}"
        ));
        repo.run("inline module.m").exits(3).says("input of module.m.terraform_data.a would change");
    }
}

#[test]
fn a_data_source_does_not_come_to_wait_for_the_resource_whose_argument_it_reads() {
    let inlined = |attribute: &str| {
        let repo = Repo::new(&format!(
            "-- main.tf --\nresource \"a_b\" \"u\" {{\n  name = \"k\"\n}}\n\
             module \"m\" {{\n  source = \"./m\"\n  n      = a_b.u.{attribute}\n}}\n\
             -- m/main.tf --\nvariable \"n\" {{}}\ndata \"a_c\" \"d\" {{\n  name = var.n\n}}"
        ));
        repo.run("inline module.m").exits(0);
        repo
    };
    inlined("name").has("main.tf", "n = a_b.u.name").has("main.tf", "name = local.m_n");
    inlined("id").has("main.tf", "name = a_b.u.id");
}

#[test]
fn a_loop_that_gains_a_default_stays_a_loop() {
    let module = "variable \"rules\" {\n  type = map(object({ port = number, cidr = optional(string, \"x\") }))\n}\n\
                  resource \"terraform_data\" \"a\" {\n  for_each = var.rules\n  input    = each.value.cidr\n}";
    let repo = inlined("rules = { for n in [\"a\", var.name] : n => { port = 80 } }", module);
    assert_eq!(repo.read("main.tf").matches("for n in").count(), 1);
    let repo =
        inlined("rules = { for n in local.names : n => { port = 80 } }\n}\nlocals {\nnames = [\"a\", \"b\"]", module);
    assert_eq!(repo.read("main.tf").matches("for n in").count(), 1);
}

#[test]
fn a_counted_block_gets_an_alias_of_the_null_provider() {
    let module = "resource \"null_resource\" \"a\" {\n  count = 2\n}";
    let repo = inlined("providers = { null = null.own }\n}\nprovider \"null\" {\nalias = \"own\"", module);
    repo.has("main.tf", "provider = null.own");
}

#[test]
fn many_blocks_that_waited_for_the_call_wait_for_one_local() {
    let inlined = |count: usize| {
        let block = |name: String, body: &str| format!("resource \"terraform_data\" \"{name}\" {{{body}}}\n");
        let waiting: String = (0..count).map(|it| block(format!("w{it}"), "\n  depends_on = [module.app]\n")).collect();
        let inside: String = (0..count).map(|it| block(format!("r{it}"), "")).collect();
        let repo = Repo::new(&format!(
            "-- main.tf --\nmodule \"app\" {{\n  source = \"./app\"\n}}\n{waiting}-- app/main.tf --\n{inside}"
        ));
        repo.run("inline module.app").exits(0);
        repo
    };
    inlined(2).has("main.tf", "depends_on = [terraform_data.r0, terraform_data.r1]");
    let many = inlined(11);
    many.has("main.tf", "app_resources = [ terraform_data.r0, terraform_data.r1,");
    assert_eq!(many.read("main.tf").matches("depends_on = [local.app_resources]").count(), 11);
}
