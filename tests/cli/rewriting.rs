//! A block's expressions, in the root's terms.

use crate::repo::Repo;

/// Lifts a block with the setting `region = SETTING` out of a module with `declarations`, called with `arguments`.
fn lift(arguments: &str, declarations: &str, setting: &str) -> Repo {
    let repo = Repo::new(&format!(
        r#"
-- main.tf --
variable "text" {{
  type = string
}}
variable "anything" {{}}
provider "aws" {{
  profile = "root"
}}
module "m" {{
  source = "./modules/m"
  {arguments}
}}
-- modules/m/main.tf --
{declarations}
provider "aws" {{
  region = {setting}
}}
resource "aws_vpc" "this" {{}}
"#
    ));
    repo.migrate("--to 1.15");
    repo
}

#[track_caller]
fn becomes(arguments: &str, declarations: &str, setting: &str, expected: &str) {
    lift(arguments, declarations, setting).has("main.tf", &format!("region = {expected} }}"));
}

fn variable(body: &str) -> String {
    format!("variable \"x\" {{\n{body}\n}}")
}

#[test]
fn precedence_is_kept() {
    let x = variable("");
    becomes("x = 1 + var.anything", &x, "var.x * 2", "(1 + var.anything) * 2");
    becomes(
        r#"x = var.anything ? "a" : "b""#,
        &x,
        r#"var.x == "a" ? 1 : 2"#,
        r#"(var.anything ? "a" : "b") == "a" ? 1 : 2"#,
    );
    becomes("x = var.anything[*].id", &x, "var.x[0]", "(var.anything[*].id)[0]");
    becomes("x = -1", &x, "length(terraform.workspace) - var.x", "length(terraform.workspace) - (-1)");
    becomes("x = var.text", &x, "{ (var.x) = 1 }", "{ (var.text) = 1 }");
}

#[test]
fn literals_melt_into_templates_unless_that_would_start_an_interpolation() {
    let x = variable("");
    becomes(r#"x = "eu""#, &x, r#""${var.x}-west-1""#, r#""eu-west-1""#);
    becomes(r#"x = "${var.text}-a""#, &x, r#""b-${var.x}""#, r#""b-${var.text}-a""#);
    becomes(r#"x = "a$""#, &x, r#""${var.x}{b}""#, r#""${"a$"}{b}""#);
    becomes(r#"x = "$${a}""#, &x, r#""b-${var.x}""#, r#""b-$${a}""#);
    becomes("x = <<-EOT\n    a\"b\n  EOT", &x, "trimspace(var.x)", r#""a\"b""#);
}

#[test]
fn a_type_converts_the_argument() {
    becomes(r#"x = "012""#, &variable("type = number"), r#""a${var.x}""#, r#""a12""#);
    becomes(
        "x = var.anything",
        &variable("type = string"),
        r#"var.x == "1" ? "a" : "b""#,
        r#"tostring(var.anything) == "1" ? "a" : "b""#,
    );
    becomes(
        "x = var.text",
        &variable("type = string"),
        r#"var.x == "1" ? "a" : "b""#,
        r#"var.text == "1" ? "a" : "b""#,
    );
    becomes("x = var.anything", &variable("type = string"), "var.x", "var.anything");
    becomes("x = var.text", &variable("type = bool"), r#"var.x ? "a" : "b""#, r#"tobool(var.text) ? "a" : "b""#);
    becomes(r#"x = ["b", "a", "b"]"#, &variable("type = set(string)"), r#"join("", var.x)"#, r#""ab""#);
    becomes(
        "x = var.anything",
        &variable("type = list(string)"),
        "var.x[0]",
        r#"(true ? var.anything : tolist([""]))[0]"#,
    );
    becomes(r#"x = { a = "b" }"#, &variable("type = map(string)"), r#"var.x["a"]"#, r#""b""#);
}

#[test]
fn a_conversion_that_no_function_makes_is_left_to_the_module() {
    let repo = lift("x = var.anything", &variable("type = map(number)"), "var.x.a");
    repo.has("main.tf", "region = module.m.x_a").has("modules/m/outputs.tf", "value = var.x.a sensitive = true");
}

#[test]
fn optional_attributes_get_their_defaults() {
    let x = variable(
        r#"type = object({ name = string, region = optional(string, "eu-west-1"), zone = optional(string) })"#,
    );
    becomes(r#"x = { name = "a" }"#, &x, "var.x.region", r#""eu-west-1""#);
    becomes(r#"x = { name = "a", region = null }"#, &x, "var.x.region", r#""eu-west-1""#);
    becomes(r#"x = { name = "a" }"#, &x, "var.x.zone", "null");
    becomes(
        r#"x = { name = "a", region = var.text }"#,
        &x,
        "var.x.region",
        r#"var.text != null ? var.text : "eu-west-1""#,
    );
    becomes("x = var.anything", &x, "var.x.name", "var.anything.name");
    becomes("x = var.anything", &x, "var.x.region", "module.m.x_region");
}

#[test]
fn null_gives_way_to_the_default_only_where_it_is_not_allowed() {
    let strict = variable("default = \"d\"\nnullable = false");
    becomes("x = null", &strict, "var.x", r#""d""#);
    becomes("x = var.text", &strict, "var.x", r#"var.text != null ? var.text : "d""#);
    becomes("x = null", &variable("default = \"d\""), "var.x", "null");
    becomes("", &variable("default = \"d\""), "var.x", r#""d""#);
}

#[test]
fn a_sensitive_variable_stays_sensitive_and_unseen() {
    let x = variable("sensitive = true");
    becomes(r#"x = "hunter2""#, &x, "var.x", r#"sensitive("hunter2")"#);
    becomes("x = var.text", &x, "nonsensitive(var.x)", "nonsensitive(sensitive(var.text))");
    becomes(r#"x = """#, &x, "var.x", r#""""#);
}

#[test]
fn bound_names_are_neither_replaced_nor_captured() {
    let x = variable("");
    becomes(r#"x = "a""#, &x, "[for var in [{ x = 1 }] : var.x][0]", "[for var in [{ x = 1 }] : var.x][0]");
    becomes("x = aws_vpc.root.id", &x, r#"[for aws_vpc in ["a"] : "${aws_vpc}${var.x}"][0]"#, "module.m.x");
    becomes(
        r#"x = ["a"]"#,
        &x,
        r#""%{for item in var.x}${item}%{endfor}""#,
        r#""%{for item in ["a"]}${item}%{endfor}""#,
    );
}

#[test]
fn path_module_names_the_same_file_and_keeps_its_text_elsewhere() {
    becomes("", "", r#"file("${path.module}/region")"#, r#"file("${path.module}/modules/m/region")"#);
    becomes(
        "",
        r#"locals { path = "${path.module}/region" }"#,
        "file(local.path)",
        r#"file("${path.module}/modules/m/region")"#,
    );
    becomes("", "", "path.module", r#""modules/m""#);
    becomes("x = path.module", &variable(""), "var.x", "path.module");
}

#[test]
fn a_guarded_read_is_exported_with_its_guard() {
    let repo = lift("", "", r#"try(aws_vpc.this[0].region, "us-east-1")"#);
    repo.has("modules/m/outputs.tf", r#"value = try(aws_vpc.this[0].region, "us-east-1")"#);
}

#[test]
fn an_existing_output_is_used_unless_it_waits_for_something() {
    becomes("", "output \"region\" {\nvalue = aws_vpc.this.region\n}", "aws_vpc.this.region", "module.m.region");
    let waits = "output \"region\" {\nvalue = aws_vpc.this.region\ndepends_on = [aws_vpc.this]\n}";
    becomes("", waits, "aws_vpc.this.region", "module.m.vpc_region");
}

#[test]
fn an_optional_call_is_read_through_its_one_instance() {
    becomes("count = var.anything ? 1 : 0", "", "aws_vpc.this.region", "try(module.m[0].vpc_region, null)");
    becomes("count = 1\nx = var.anything[count.index]", &variable(""), "var.x", "var.anything[0]");
}

#[test]
fn an_ephemeral_value_needs_an_ephemeral_output() {
    lift("", "", "ephemeral.vault_token.this.value").has("modules/m/outputs.tf", "ephemeral = true");
}

#[test]
fn a_dynamic_block_keeps_its_iterator_and_its_collection_is_not_sensitive() {
    let repo = Repo::new(
        r#"
-- main.tf --
module "m" {
  source = "./m"
}
-- m/main.tf --
data "vault_roles" "all" {}
resource "vault_role" "this" {
  count = 2
}
provider "aws" {
  dynamic "assume_role" {
    for_each = data.vault_roles.all.names
    iterator = role
    content {
      role_arn = "${vault_role.this[role.key].arn}/${role.value}"
    }
  }
}
"#,
    );
    repo.migrate("--to 1.15");
    repo.has("main.tf", "for_each = module.m.roles_names")
        .has("main.tf", r#"role_arn = "${module.m.role[role.key].arn}/${role.value}""#)
        .has("m/outputs.tf", "value = data.vault_roles.all.names }");
}

#[test]
fn a_module_between_exports_its_own_resources_so_the_one_below_can_be_deleted() {
    let repo = Repo::new(
        r#"
-- main.tf --
module "platform" {
  source = "./platform"
}
-- platform/main.tf --
resource "aws_eks_cluster" "this" {}

module "apps" {
  source = "../apps"
  count  = 3
  host   = aws_eks_cluster.this.endpoint
}
-- apps/main.tf --
variable "host" {}

provider "kubernetes" {
  host = var.host
}
"#,
    );
    repo.migrate("--to 1.15");
    repo.has("main.tf", "host = module.platform.cluster_endpoint")
        .has("platform/outputs.tf", "aws_eks_cluster.this.endpoint");
    assert!(!repo.path("apps/outputs.tf").exists());
}

#[test]
fn locals_that_double_at_each_step_are_exported() {
    let locals: String = (1..60).map(|n| format!("l{n} = \"${{local.l{0}}}${{local.l{0}}}\"\n", n - 1)).collect();
    becomes("", &format!("locals {{\nl0 = \"a\"\n{locals}}}"), "local.l59", "module.m.l59");
}

#[test]
fn terraform_0_11_gets_its_own_syntax() {
    let repo = Repo::new(
        r#"
-- main.tf --
variable "env" {}

module "m" {
  source  = "./m"
  profile = "${var.env}"
  ids     = ["1", "2"]
}
-- m/main.tf --
variable "profile" {}

variable "ids" {
  type = "list"
}

provider "aws" {
  alias               = "own"
  profile             = "${var.profile}"
  allowed_account_ids = "${var.ids}"
  region              = "${element(var.ids, 0)}"
  token               = "${file("${path.module}/token")}"
}
"#,
    );
    repo.migrate("").says("Terraform 0.11");
    repo.has("main.tf", r#"profile = "${var.env}" allowed_account_ids = ["1", "2"] region = "${module.m.ids}""#)
        .has("main.tf", r#""${file("${path.module}/m/token")}""#)
        .has("main.tf", r#""aws.own" = "aws.own""#)
        .has("m/main.tf", r#"provider "aws" { alias = "own" }"#)
        .has("m/outputs.tf", r#"value = "${element(var.ids, 0)}""#);
}

#[test]
fn an_object_is_exported_member_by_member() {
    becomes("", "", "{ host = aws_vpc.this.id, port = 1 }", "{ host = module.m.vpc_id, port = 1 }");
}

#[test]
fn only_the_part_of_a_collection_that_is_read_is_written() {
    let regions = "variable \"x\" {}\nlocals {\nregions = { prod = \"eu\", dev = \"us\" }\n}";
    becomes(r#"x = "prod""#, regions, "local.regions[var.x]", r#""eu""#);
    becomes(r#"x = ["a", var.text]"#, &variable("type = list(string)"), "var.x[1]", "var.text");
    let accounts = variable("type = map(object({ id = string }))");
    becomes("x = var.anything", &accounts, "var.x[terraform.workspace].id", "var.anything[terraform.workspace].id");
    let nested = variable("type = object({ a = optional(object({ b = optional(string, \"z\") }), {}) })");
    becomes("x = {}", &nested, "var.x.a.b", r#""z""#);
}

#[test]
fn list_functions_need_no_output() {
    let list = variable("type = list(string)");
    becomes("x = var.anything", &list, r#"join(",", var.x)"#, r#"join(",", var.anything)"#);
    becomes(
        "x = var.anything",
        &list,
        r#"concat(["a"], var.x)"#,
        r#"concat(["a"], (true ? var.anything : tolist([""])))"#,
    );
    becomes(r#"x = split(",", var.text)"#, &list, "element(var.x, 0)", r#"element(split(",", var.text), 0)"#);
}

#[test]
fn a_choice_that_the_call_settles_leaves_its_result() {
    let x = variable("default = \"\"");
    becomes("", &x, r#"var.x != "" ? var.x : "eu""#, r#""eu""#);
    becomes(r#"x = "us""#, &x, r#"var.x != "" ? var.x : "eu""#, r#""us""#);
    let role = "\"eu\"\n# Only in CI.\ndynamic \"assume_role\" {\nfor_each = var.x == null ? [] : [1]\ncontent {\nrole_arn = var.x.arn\n}\n}";
    becomes("", &variable("default = null"), role, r#""eu""#);
}

#[test]
fn a_default_is_not_chosen_between_objects_of_different_types() {
    let x = variable("type = object({ a = optional(string) })\ndefault = {}\nnullable = false");
    becomes("x = var.anything", &x, "var.x.a", "module.m.x_a");
}

#[test]
fn an_optional_calls_arguments_cannot_fail_while_it_is_off() {
    let (x, count) = (variable(""), "count = var.anything != null ? 1 : 0");
    becomes(&format!("{count}\nx = aws_vpc.a[0].id"), &x, "var.x", "try(aws_vpc.a[0].id, null)");
    becomes(&format!("{count}\nx = var.anything"), &x, "var.x.region", "try(var.anything.region, null)");
    becomes(&format!("{count}\nx = var.text"), &x, r#""${var.x}-1""#, r#""${var.text}-1""#);
}

#[test]
fn the_literal_part_of_a_sensitive_template_is_unseen() {
    let repo = Repo::new(
        r#"
-- main.tf --
module "m" {
  source = "./m"
  x      = "hunter2-${terraform.workspace}"
}
-- m/main.tf --
variable "x" {
  sensitive = true
}
provider "aws" {
  region = var.x
}
"#,
    );
    repo.migrate("--to 1.15").hides("hunter2");
}

#[test]
fn optional_attributes_are_followed_through_several_levels() {
    let repo = Repo::new(
        r#"
-- main.tf --
variable "settings" {
  type = object({ region = string, role = optional(string) })
}
module "outer" {
  source   = "./outer"
  settings = var.settings
}
-- outer/main.tf --
variable "settings" {
  type = object({ region = string, role = optional(string, "admin") })
}
module "inner" {
  source   = "../inner"
  settings = var.settings
}
-- inner/main.tf --
variable "settings" {
  type = object({ region = string, role = optional(string, "other"), retries = optional(number, 2) })
}
provider "aws" {
  region      = var.settings.region
  profile     = var.settings.role
  max_retries = var.settings.retries
}
"#,
    );
    repo.migrate("--to 1.15");
    repo.has("main.tf", r#"region = var.settings.region profile = var.settings.role != null ? var.settings.role : "admin" max_retries = 2"#);
}

#[test]
fn a_providers_function_is_required_in_the_root() {
    let time = "terraform {\nrequired_providers {\ntime = { source = \"hashicorp/time\" }\n}\n}";
    lift("", time, r#"provider::time::rfc3339_parse("a").year"#).has("versions.tf", "hashicorp/time");
}

#[test]
fn a_map_is_never_indexed_inside_an_interpolation_for_0_11() {
    let repo = Repo::new(
        r#"
-- main.tf --
module "m" {
  source = "./m"
}
-- m/main.tf --
variable "regions" {
  default = { prod = "eu" }
}
provider "aws" {
  region = "${var.regions[terraform.workspace]}"
}
"#,
    );
    repo.migrate("--to 0.11");
    repo.has("main.tf", r#"region = "${module.m.regions_region}""#);
}

#[test]
fn lookups_are_worked_out_and_lists_keep_their_brackets_for_0_11() {
    let repo = Repo::new(
        r#"
-- main.tf --
module "m" {
  source = "./m"
  stage  = "prod"
  ids    = ["1"]
}
-- m/main.tf --
variable "stage" {}
variable "ids" {
  type = "list"
}
variable "regions" {
  default = { prod = "eu" }
}
provider "aws" {
  region              = "${lookup(var.regions, var.stage)}"
  allowed_account_ids = ["${var.ids}"]
}
"#,
    );
    repo.migrate("--to 0.11");
    repo.has("main.tf", r#"region = "eu" allowed_account_ids = ["${module.m.ids}"]"#);
}
