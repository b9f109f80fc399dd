//! `--unroll`.

use crate::repo::Repo;

const SITE: &str = r#"
-- site/main.tf --
variable "region" {}

provider "aws" {
  region = var.region
}

resource "aws_vpc" "main" {}

output "id" {
  value = aws_vpc.main.id
}
"#;

/// A root that calls `site` with `arguments`, and goes on with `rest`.
fn site(arguments: &str, rest: &str) -> Repo {
    Repo::new(&format!("-- main.tf --\nmodule \"site\" {{\n  source = \"./site\"\n{arguments}\n}}\n\n{rest}{SITE}"))
}

const TWO: &str = "for_each = toset([\"b\", \"a\"])\nregion = \"eu-${each.value}-1\"";

#[test]
fn every_kind_of_reference_keeps_its_value() {
    let repo = site(
        TWO,
        r#"resource "aws_eip" "x" {
  one        = module.site["a"].id
  dotted     = "${module.site.b.id}!"
  chosen     = module.site[terraform.workspace].id
  all        = [for site in values(module.site) : site.id]
  shadowed   = [for module in [] : module.site]
  depends_on = [module.site]
}

import {
  to = module.site["b"].aws_vpc.main
  id = "vpc-1"
}
-- more.tf.json --
{"output": {"a": {"value": "id ${module.site[\"a\"].id}", "depends_on": ["module.site"]}}}"#,
    );
    repo.blocked("", "per-instance");
    repo.migrate("--unroll");
    repo.has("main.tf", "alias = \"eu_a_1\" region = \"eu-a-1\"")
        .has("main.tf", "one = module.site_a.id dotted = \"${module.site_b.id}!\"")
        .has("main.tf", "{ a = module.site_a, b = module.site_b }[terraform.workspace].id")
        .has("main.tf", "values({ a = module.site_a, b = module.site_b })")
        .has("main.tf", "[for module in [] : module.site] depends_on = [module.site_a, module.site_b]")
        .has("main.tf", "to = module.site_b.aws_vpc.main")
        .has("more.tf.json", r#""id ${module.site_a.id}", "depends_on": ["module.site_a", "module.site_b"]"#)
        .has("moved.tf", "from = module.site[\"b\"] to = module.site_b");
}

#[test]
fn count_becomes_a_tuple() {
    let repo = site(
        "count = length(local.regions)\nregion = local.regions[count.index]",
        "locals {\n  regions = [\"a\", \"b\"]\n  ids = module.site[*].id\n  last = module.site[1].id\n}",
    );
    repo.migrate("--unroll");
    repo.has("main.tf", "region = local.regions[1]")
        .has("main.tf", "ids = [module.site_0, module.site_1][*].id last = module.site_1.id");
}

#[test]
fn keys_are_worked_out_from_literals_and_locals() {
    let locals = "variable \"x\" {}\nlocals {\n  base = { a = var.x, b = \"2\" }\n}";
    for (collection, keys) in [
        ("merge(local.base, { c = 1 })", "a b c"),
        ("toset(keys(local.base))", "a b"),
        ("{ for n in range(3) : \"n${n}\" => n if n != 1 }", "n0 n2"),
        ("toset(flatten([for k, v in local.base : [k, upper(k)]]))", "A B a b"),
        ("setsubtract(split(\",\", \"a,b\"), [\"a\"])", "b"),
        ("{ \"x.y\" = 1, \"x-y\" = 2 }", "x_y x_y_2"),
    ] {
        let repo = site(&format!("for_each = {collection}\nregion = each.value"), locals);
        repo.migrate("--unroll");
        let text = repo.read("main.tf");
        let calls = text.lines().filter_map(|line| line.strip_prefix("module \"site_")?.strip_suffix("\" {"));
        assert_eq!(calls.collect::<Vec<_>>().join(" "), keys, "{collection}");
    }
}

#[test]
fn a_root_variables_default_fixes_nothing() {
    let repo = site("for_each = var.all\nregion = each.value", "variable \"all\" {\n  default = { a = \"b\" }\n}");
    repo.blocked("--unroll", "per-instance").says("do not fix its keys").hides("--unroll");
}

#[test]
fn a_call_that_the_lift_can_serve_stays() {
    let same = site("for_each = toset([\"a\"])\nregion = \"eu-west-1\"", "");
    same.migrate("--unroll");
    same.has("main.tf", "for_each = toset");
    let tofu = site(TWO, "");
    tofu.migrate("--unroll --to tofu-1.11");
    tofu.has("main.tf", "aws.site[each.key]");
}

#[test]
fn a_whole_module_keeps_its_value_when_the_lift_adds_outputs() {
    let repo = site(TWO, "output \"all\" {\n  value = module.site\n}");
    repo.write("site/db.tf", "provider \"postgresql\" {\n  host = aws_vpc.main.arn\n}\n");
    repo.migrate("--unroll");
    repo.has("main.tf", "host = module.site_b.vpc_arn")
        .has("main.tf", "value = { a = { id = module.site_a.id }, b = { id = module.site_b.id } }");
}

#[test]
fn calls_are_unrolled_between_and_in_json() {
    let repo = Repo::new(&format!(
        r#"-- main.tf --
module "all" {{
  source   = "./all"
  for_each = {{ x = {{ area = "eu" }}, y = {{ area = "us" }} }}
  area     = each.value.area
}}
-- all/main.tf.json --
{{
  "variable": {{"area": {{}}}},
  "module": {{
    "site": {{"source": "../site", "count": 2, "region": "${{var.area}}-${{count.index}}"}}
  }}
}}{SITE}"#
    ));
    repo.migrate("--unroll");
    repo.has("main.tf", "alias = \"us_1\" region = \"us-1\"").lacks("all/main.tf.json", "count");
}

#[test]
fn each_instance_in_a_state_is_rebound_to_its_own_provider() {
    let repo = site("for_each = toset([\"a\", \"b\"])\nregion = each.key", "");
    let resource = |key: &str| {
        format!(
            r#"{{"module": "module.site[\"{key}\"]", "mode": "managed", "type": "aws_vpc", "name": "main",
"provider": "module.site.provider[\"registry.terraform.io/hashicorp/aws\"]", "instances": [{{"attributes": {{"id": "{key}"}}}}]}}"#
        )
    };
    let head = r#""version": 4, "terraform_version": "1.5.7", "serial": 1, "lineage": "x""#;
    repo.write("terraform.tfstate", format!("{{{head}, \"resources\": [{}, {}]}}", resource("a"), resource("b")));
    repo.blocked("--unroll --to 1.0", "per-instance").says("state mv 'module.site[\"b\"]' module.site_b");
    repo.migrate("--unroll");
    repo.has("terraform.tfstate", r#".a", "instances": [{"attributes": {"id": "a"}"#)
        .has("terraform.tfstate", r#".b", "instances": [{"attributes": {"id": "b"}"#);
}
