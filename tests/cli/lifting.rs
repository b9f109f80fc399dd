//! Which configuration a lifted block becomes, and how it reaches its module.

use crate::repo::Repo;

const IRELAND: &str = r#"
provider "aws" {
  region = "eu-west-1"
}

resource "aws_vpc" "this" {}
"#;

/// A root with `root` and a call of a module with `module`.
fn calling(root: &str, module: &str) -> Repo {
    Repo::new(&format!("-- main.tf --\n{root}\n\nmodule \"m\" {{\n  source = \"./m\"\n}}\n-- m/main.tf --\n{module}"))
}

#[test]
fn an_identical_default_is_inherited() {
    let repo = calling("locals {\n  home = \"eu-west-1\"\n}\nprovider \"aws\" {\n  region = local.home\n}", IRELAND);
    let before = repo.read("main.tf");
    repo.migrate("").says("reusing aws");
    assert_eq!(repo.read("main.tf"), before);
    assert_eq!(repo.read("m/main.tf"), "resource \"aws_vpc\" \"this\" {}\n");
}

#[test]
fn a_variables_default_proves_nothing() {
    let repo = calling(
        "variable \"home\" {\n  default = \"eu-west-1\"\n}\nprovider \"aws\" {\n  region = var.home\n}",
        IRELAND,
    );
    repo.migrate("");
    repo.has("main.tf", r#"alias = "eu_west_1" region = "eu-west-1""#).has("main.tf", "aws = aws.eu_west_1");
}

#[test]
fn the_roots_implicit_default_is_never_replaced() {
    let repo = calling(r#"resource "aws_vpc" "root" {}"#, IRELAND);
    repo.migrate("");
    repo.has("main.tf", r#"provider "aws" { alias = "eu_west_1""#);
}

#[test]
fn a_new_alias_collides_with_nothing() {
    let repo = calling("provider \"aws\" {\n  alias = \"eu_west_1\"\n}", IRELAND);
    repo.migrate("");
    repo.has("main.tf", "aws = aws.m");
}

#[test]
fn a_configuration_that_waits_for_the_module_is_not_reused() {
    let root = "provider \"aws\" {\n  region = module.m.region\n}";
    let output = "output \"region\" {\n  value = \"eu-west-1\"\n  depends_on = [aws_vpc.this]\n}";
    let repo = calling(root, &format!("{IRELAND}{output}"));
    repo.migrate("");
    repo.has("main.tf", "aws = aws.eu_west_1");
}

#[test]
fn local_names_can_differ_between_modules() {
    let require = |name: &str, source: &str| {
        format!("terraform {{\n  required_providers {{\n    {name} = {{ source = \"{source}\" }}\n  }}\n}}\n")
    };
    let module = require("git", "integrations/github") + "provider \"git\" {\n  owner = \"a\"\n}";
    let renamed = calling(&require("hub", "integrations/github"), &module);
    renamed.migrate("");
    renamed.has("main.tf", r#"provider "hub" { alias = "m""#).has("main.tf", "git = hub.m");

    let taken = calling(&require("git", "gitlabhq/gitlab"), &module);
    taken.migrate("");
    taken
        .has("main.tf", r#"integrations-github = { source = "integrations/github" }"#)
        .has("main.tf", "git = integrations-github.m");
}

#[test]
fn versions_go_to_required_providers_from_0_13_on() {
    let root = "provider \"aws\" {\n  version = \"~> 3.0\"\n  region  = \"us-east-1\"\n}";
    let module = "terraform {\n  required_providers {\n    aws = \">= 2.0\"\n  }\n}\nprovider \"aws\" {\n  version = \"< 4.0\"\n}";
    let new = calling(root, module);
    new.migrate("--to 0.13");
    new.has("m/main.tf", r#"aws = ">= 2.0, < 4.0""#).lacks("m/main.tf", "provider \"aws\"");
    new.has("versions.tf", r#"version = "~> 3.0""#).lacks("main.tf", "version");

    let old = calling(root, module);
    old.migrate("--to 0.12");
    old.has("m/main.tf", r#"aws = ">= 2.0, < 4.0""#).has("main.tf", r#"version = "~> 3.0""#);
}

#[test]
fn a_shared_module_is_written_for_its_oldest_caller() {
    let call = "module \"m\" {\n  source = \"../m\"\n}";
    let repo = Repo::new(&format!(
        "-- old/.terraform-version --\n0.13.7\n-- old/main.tf --\n{call}\n-- new/main.tf --\n{call}\n-- m/main.tf --\nprovider \"aws\" {{\n  alias = \"x\"\n  region = \"a\"\n}}"
    ));
    repo.migrate("").says("old: Terraform 0.13 (from old/.terraform-version)");
    assert_eq!(repo.read("m/main.tf"), "provider \"aws\" {\n  alias = \"x\"\n}\n");
}

#[test]
fn an_empty_block_is_lifted_only_for_the_calls_that_do_not_pass_it() {
    let root = "provider \"aws\" {\n  region = \"a\"\n}\nmodule \"passes\" {\n  source = \"./m\"\n  providers = { aws = aws }\n}";
    let repo = calling(root, "provider \"aws\" {}\nresource \"aws_vpc\" \"this\" {}");
    repo.migrate("");
    repo.has("main.tf", "providers = { aws = aws }")
        .has("main.tf", r#"provider "aws" { alias = "m" }"#)
        .has("main.tf", "aws = aws.m");
}

#[test]
fn a_module_that_passes_its_provider_on_is_passed_it_explicitly() {
    let module = format!(
        "{IRELAND}module \"below\" {{\n  source = \"./below\"\n  providers = {{ aws = aws }}\n}}\n-- m/below/main.tf --\nresource \"aws_vpc\" \"b\" {{}}"
    );
    let repo = calling("provider \"aws\" {\n  region = \"eu-west-1\"\n}", &module);
    repo.migrate("");
    repo.has("main.tf", "providers = { aws = aws }");
}

#[test]
fn a_module_between_that_has_the_same_settings_needs_no_new_alias() {
    let module = format!(
        "provider \"aws\" {{}}\nmodule \"below\" {{\n  source = \"./below\"\n}}\n-- m/below/main.tf --\n{IRELAND}"
    );
    let repo =
        calling("provider \"aws\" {\n  region = \"eu-west-1\"\n}", &module.replacen("provider \"aws\" {}\n", "", 1));
    repo.migrate("");
    repo.lacks("m/below/main.tf", "provider").lacks("m/main.tf", "providers").lacks("main.tf", "providers");
}

#[test]
fn an_overridden_pass_keeps_the_modules_settings_and_shows_both() {
    let repo = Repo::new(&format!(
        "-- main.tf --\nprovider \"aws\" {{\n  region = \"us-east-1\"\n}}\nmodule \"m\" {{\n  source = \"./m\"\n  providers = {{ aws = aws }}\n}}\n-- m/main.tf --{IRELAND}"
    ));
    repo.migrate("--to 0.12").says("warning[overridden-provider]").says("us-east-1").says("eu-west-1");
    repo.has("main.tf", "providers = { aws = aws.eu_west_1 }");
}

#[test]
fn a_comment_leaves_one_block_alone() {
    let repo = calling("", &format!("# tfmigrate:ignore{IRELAND}provider \"google\" {{\n  project = \"p\"\n}}"));
    repo.migrate("");
    repo.has("m/main.tf", r#"region = "eu-west-1""#).lacks("m/main.tf", "google");
}

#[test]
fn what_an_override_file_changes_goes_to_an_override_file() {
    let repo = calling(
        "",
        &format!(
            "{IRELAND}-- m/override.tf --\nprovider \"aws\" {{\n  profile = \"mine\"\n}}\n-- .gitignore --\noverride.tf"
        ),
    );
    repo.migrate("");
    repo.lacks("main.tf", "mine").has("override.tf", r#"provider "aws" { alias = "eu_west_1" profile = "mine" }"#);
    assert!(!repo.path("m/override.tf").exists());
}

#[test]
fn text_of_an_ignored_file_never_reaches_a_tracked_one() {
    let overridden = format!(
        "{IRELAND}-- m/override.tf --\nprovider \"aws\" {{\n  profile = \"mine\"\n}}\n-- .gitignore --\n/m/override.tf"
    );
    calling("", &overridden).blocked("", "ignored-file");

    let module = "provider \"aws\" {\n  profile = local.who\n}\n-- m/private.tf --\nlocals {\n  who = \"mine\"\n}\n-- .gitignore --\nprivate.tf";
    let repo = calling("", module);
    repo.migrate("");
    repo.lacks("main.tf", "mine").has("m/outputs.tf", "value = local.who");
}

#[cfg(unix)]
#[test]
fn a_linked_call_gets_the_same_alias_in_every_root() {
    let provider = |region: &str| format!("provider \"aws\" {{\n  region = \"{region}\"\n}}");
    let repo = Repo::new(&format!(
        "-- common/calls.tf --\nmodule \"m\" {{\n  source = \"../m\"\n}}\n-- a/main.tf --\n{}\n-- b/main.tf --\n{}\n-- m/main.tf --{IRELAND}",
        provider("eu-west-1"),
        provider("us-east-1")
    ));
    for root in ["a", "b"] {
        std::os::unix::fs::symlink("../common/calls.tf", repo.path(root).join("calls.tf")).unwrap();
    }
    repo.migrate("");
    assert!(repo.path("a/calls.tf").is_symlink());
    assert_eq!(repo.read("common/calls.tf").matches("aws = aws.m").count(), 1);
    for root in ["a", "b"] {
        let text = repo.read(&format!("{root}/main.tf")) + &repo.read(&format!("{root}/calls.tf"));
        assert_eq!(text.matches(r#"alias  = "m""#).count(), 1, "{text}");
    }
}

#[test]
fn json_is_edited_as_json() {
    let repo = Repo::new(
        r#"
-- main.tf.json --
{
    "module": {
        "m": {"source": "./m", "where": "${var.region}"}
    },
    "variable": {"region": {}}
}
-- m/main.tf.json --
{
  "variable": {"where": {}},
  "provider": {"aws": [{"alias": "x", "region": "${var.where}", "assume_role": {"role_arn": "a-${var.where}"}}]},
  "resource": {"aws_vpc": {"this": {"provider": "aws.x"}}}
}
"#,
    );
    repo.migrate("--to 1.15");
    let json = |name| serde_json::from_str::<serde_json::Value>(&repo.read(name)).unwrap();
    let (root, module) = (json("main.tf.json"), json("m/main.tf.json"));
    let expected =
        serde_json::json!({"alias": "x", "region": "${var.region}", "assume_role": {"role_arn": "a-${var.region}"}});
    assert_eq!(root["provider"]["aws"], expected);
    assert_eq!(root["module"]["m"]["providers"]["aws.x"], "aws.x");
    assert_eq!(module["terraform"]["required_providers"]["aws"]["configuration_aliases"][0], "aws.x");
    assert!(module.get("provider").is_none());
}

#[test]
fn opentofu_reads_a_tofu_file_in_place_of_its_twin() {
    let twins = || calling("", &format!("{IRELAND}-- m/main.tofu --{}", IRELAND.replace("eu-west-1", "us-east-1")));
    let (tofu, terraform) = (twins(), twins());
    tofu.migrate("").says("OpenTofu").says("warning[hidden-file]");
    tofu.has("main.tf", "us-east-1").has("m/main.tf", "eu-west-1");
    terraform.migrate("--to 1.15");
    terraform.has("main.tf", "eu-west-1").has("m/main.tofu", "us-east-1");
}

#[test]
fn a_lift_cannot_go_without_its_declaration() {
    let repo = calling("", IRELAND);
    repo.run("apply --skip declare-alias").exits(1).says("half changed");
    repo.run("plan --detailed-exitcode --only rebind-state").exits(0);
    repo.run("plan --only nonsense").exits(1).says("lift-provider");
}

#[test]
fn a_tracked_override_does_not_go_to_an_unrelated_ignored_one() {
    let repo = Repo::new(
        r#"
-- .gitignore --
/a_override.tf
-- a_override.tf --
locals { unrelated = 2 }
-- main.tf --
locals { unrelated = 1 }
module "m" { source = "./m" }
-- m/main.tf --
provider "aws" { region = "eu" }
-- m/b_override.tf --
provider "aws" { region = "us" }
"#,
    );
    repo.migrate("--to 1.15");
    repo.has("b_override.tf", r#"region = "us""#).lacks("a_override.tf", "region");
}

#[test]
fn a_source_that_an_override_changes_is_left_alone() {
    let repo = Repo::new(
        r#"
-- main.tf --
module "m" { source = "acme/m/aws" }
-- override.tf --
module "m" { source = "./m" }
-- m/main.tf --
provider "aws" { region = "eu" }
"#,
    );
    repo.blocked("--to 1.15", "override-file");
}

#[cfg(unix)]
#[test]
fn a_block_that_a_module_links_from_its_root_asks_for_a_copy() {
    let repo = Repo::new(
        r#"
-- main.tf --
module "m" { source = "./m" }
-- provider.tf --
provider "aws" { region = "eu" }
-- m/main.tf --
resource "aws_vpc" "this" {}
"#,
    );
    std::os::unix::fs::symlink("../provider.tf", repo.path("m/provider.tf")).unwrap();
    repo.blocked("--to 1.15", "linked-file").says("a copy of the file");
}

#[test]
fn a_configuration_that_reads_part_of_a_value_that_waits_for_the_module_is_not_reused() {
    let through_output = r#"provider "aws" { region = module.m.info.region }"#;
    let through_local = r#"provider "aws" { region = local.all.region }"#;
    let through_sibling = "module \"a\" {\nsource = \"./m\"\nsettings = local.all\n}";
    for root in [through_output, through_local, through_sibling] {
        let repo = Repo::new(&format!(
            r#"
-- main.tf --
locals {{
  all = {{ region = "eu", vpc = module.m.info.id }}
}}
{root}
module "m" {{
  source   = "./m"
  settings = {{ region = "eu" }}
}}
-- m/main.tf --
variable "settings" {{}}
provider "aws" {{
  region = var.settings.region
}}
resource "aws_vpc" "this" {{}}
output "info" {{
  value = {{ region = var.settings.region, id = aws_vpc.this.id }}
}}
"#
        ));
        repo.migrate("--to 1.15");
        repo.has("main.tf", "aws = aws.m }");
    }
}

#[test]
fn an_overrides_providers_map_counts_only_from_0_13_on() {
    let map = |alias: &str| format!("  providers = {{ aws = aws.{alias} }}\n}}");
    let blocks = "provider \"aws\" {\n  alias = \"own\"\n}\nprovider \"aws\" {\n  alias = \"over\"\n}";
    let repo = Repo::new(&format!(
        "-- main.tf --\n{blocks}\nmodule \"m\" {{\n  source = \"./m\"\n{}\n-- override.tf --\nmodule \"m\" {{\n{}\n-- m/main.tf --\nresource \"aws_vpc\" \"this\" {{}}",
        map("own"),
        map("over")
    ));
    repo.run("providers --to 0.12").says("the root's aws.own");
    repo.run("providers --to 0.13").says("the root's aws.over");
    repo.write(".terraform-version", "0.12.31");
    repo.blocked("--to 1.15", "override-file");
}

#[test]
fn an_alias_says_what_sets_its_configuration_apart() {
    let alias = |root: &str, module: &str, expected: &str| {
        let repo = calling(root, module);
        repo.migrate("");
        repo.has("main.tf", &format!("alias = \"{expected}\""));
    };
    let root = "provider \"aws\" {\n  region = \"eu-west-1\"\n}";
    let block = |settings: &str| format!("provider \"aws\" {{\nregion = \"eu-west-1\"\n{settings}\n}}\n");
    alias(root, &block("assume_role {\nrole_arn = \"arn:aws:iam::222222222222:role/a\"\n}"), "account_222222222222");
    alias(root, &block("alias = \"audit\"\nprofile = \"a\""), "audit");
    alias(root, &block("profile = \"a\""), "m");
}

#[test]
fn calls_that_share_a_configuration_name_it_after_their_module() {
    let other = "module \"other\" {\n  source = \"./m\"\n}\n";
    let repo = calling(other, "provider \"aws\" {\n  profile = \"a\"\n}\n");
    repo.write("main.tf", repo.read("main.tf").replace("module \"m\"", "module \"first\""));
    repo.migrate("");
    repo.has("main.tf", "alias = \"m\"").lacks("main.tf", "aws.other").lacks("main.tf", "aws.first");
}

#[test]
fn on_0_12_a_block_with_only_a_version_is_deleted() {
    let repo = calling("", "provider \"aws\" {\n  # Newer ones fail.\n  version = \"~> 2.0\"\n}\n");
    repo.migrate("--to 0.12");
    repo.has("m/main.tf", "required_providers { # Newer ones fail. aws = \"~> 2.0\" }").lacks("main.tf", "provider");
}

#[test]
fn a_reused_block_gets_the_comments_and_a_banner_stays() {
    let module = "# -----\n# Logs\n# -----\n# By law.\nprovider \"aws\" {\n  region = \"eu-west-1\" # Dublin\n}\n";
    let repo = calling("provider \"aws\" {\n  region = \"eu-west-1\"\n}", module);
    repo.migrate("");
    repo.has("main.tf", "# By law. provider \"aws\" { # Dublin region").lacks("main.tf", "Logs");
    repo.has("m/main.tf", "# ----- # Logs # -----").lacks("m/main.tf", "By law");
}

#[test]
fn a_variable_that_only_the_lifted_block_read_is_named() {
    let module = "variable \"home\" {\n  default = \"eu\"\n}\nvariable \"team\" {\n  default = \"a\"\n}\n\
                  provider \"aws\" {\n  region  = var.home\n  profile = var.team\n}\noutput \"team\" {\n  value = var.team\n}\n";
    calling("", module).migrate("").says("warning[dead-argument]: nothing in m reads var.home any more");
}

#[test]
fn a_local_of_the_root_that_has_the_value_is_used() {
    let local = "locals {\n  NAME = \"cc-${terraform.workspace}\"\n}\n";
    let module = local.replace("NAME", "budget") + "provider \"aws\" {\n  profile = local.budget\n}\n";
    let repo = calling(&local.replace("NAME", "cost_centre"), &module);
    repo.migrate("");
    repo.has("main.tf", "profile = local.cost_centre");
}

#[test]
fn an_alias_does_not_repeat_its_providers_name() {
    let repo = calling("", "provider \"aws\" {\n  profile = \"a\"\n}\n");
    repo.write("main.tf", repo.read("main.tf").replace("module \"m\"", "module \"aws-audit\""));
    repo.migrate("");
    repo.has("main.tf", "aws = aws.audit");
}

#[test]
fn a_title_between_short_rules_is_a_banner_too() {
    let repo = calling("", "# === DNS ===\n# By law.\nprovider \"aws\" {\n  profile = \"a\"\n}\n");
    repo.migrate("");
    repo.has("main.tf", "# By law. provider").lacks("main.tf", "DNS").has("m/main.tf", "# === DNS ===");
}
