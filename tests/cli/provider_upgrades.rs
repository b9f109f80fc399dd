//! `upgrade`. The states are those that `e2e/rules --keep-states` stored.

use std::fs;

use crate::repo::{Repo, files, project_path};

/// A rule's `before/`, with its state if it has one.
fn example(id: &str) -> Repo {
    let folder = project_path("migrations/upgrade/rules").join(id);
    let repo = Repo::copy_of(folder.join("before"));
    if let Ok(state) = fs::read(folder.join("terraform.tfstate")) {
        repo.write("terraform.tfstate", state);
    }
    repo
}

pub fn requiring(provider: &str, constraint: &str) -> String {
    format!("terraform {{\n  required_providers {{\n    {provider} = {{ version = \"{constraint}\" }}\n  }}\n}}\n")
}

pub fn on_aws(constraint: &str, archive: &str) -> Repo {
    Repo::new(&format!("-- versions.tf --\n{}\n{archive}", requiring("aws", constraint)))
}

const REGION: &str = "upgrade --provider aws=6 --rule aws-region";

#[test]
fn each_rule_turns_its_before_into_its_after_once_and_undo_brings_it_back() {
    let listed = Repo::new("").run("explain").stdout;
    let rules = listed.split("Rules of `upgrade`\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let ids: Vec<&str> = rules.map(|line| line.split_whitespace().next().unwrap()).collect();
    assert_eq!(ids.len(), fs::read_dir(project_path("migrations/upgrade/rules")).unwrap().count());
    for id in ids {
        let (repo, folder) = (example(id), project_path("migrations/upgrade/rules").join(id));
        let code = || repo.files().into_iter().filter(|(name, _)| !name.ends_with(".tfstate")).collect();
        let command = fs::read_to_string(folder.join("command")).unwrap();
        repo.run(&command).exits(0).says(id).says("--verify");
        assert_eq!(files(&folder.join("after")), code(), "{id}");
        repo.run(&format!("{command} --dry-run --detailed-exitcode")).exits(0);
        repo.run("undo").exits(0);
        assert_eq!(files(&folder.join("before")), code(), "{id}");
    }
}

#[test]
fn a_type_changes_in_the_state_and_check_then_finds_nothing() {
    let repo = example("aws-s3-object");
    repo.write(".gitignore", "*.tfstate\n");
    repo.commit();
    repo.run("upgrade").exits(0);
    repo.has("terraform.tfstate", "\"type\": \"aws_s3_object\"").lacks("terraform.tfstate", "aws_s3_bucket_object");
    fs::remove_file(repo.path("terraform.tfstate")).unwrap();
    repo.run("check --base HEAD").exits(0);
    repo.write("main.tf", repo.read("main.tf").replace("# tfmigrate:moved-from rule aws-s3-object\n", ""));
    repo.run("check --base HEAD --strict").exits(3);
}

#[test]
fn a_type_changes_in_a_json_file_beside_blocks_that_keep_theirs() {
    let repo = example("aws-s3-object");
    let main = repo.read("main.tf");
    let start = main.find("resource \"aws_s3_bucket_object\" \"index\"").unwrap();
    let end = start + main[start..].find("\n}\n").unwrap() + 3;
    repo.write("main.tf", [&main[..start], &main[end..]].concat());
    let json = r#"{
  "resource": {
    "aws_s3_bucket_object": {
      "index": { "//": "The home page", "bucket": "site", "key": "index.html" },
      "copy": { "bucket": "site", "key": "${aws_s3_bucket_object.index.key}.bak" },
      "hashed": { "bucket": "site", "key": "hashed" }
    },
    "aws_s3_object": { "robots": { "bucket": "site", "key": "${sha1(jsonencode(aws_s3_bucket_object.hashed))}" } }
  }
}"#;
    repo.write("pages.tf.json", json);
    repo.write(".gitignore", "*.tfstate\n");
    repo.commit();
    repo.run("upgrade").exits(3).says("cannot change aws_s3_bucket_object.hashed").says("1 blocker needs");
    let json: serde_json::Value = serde_json::from_str(&repo.read("pages.tf.json")).unwrap();
    let [old, new] = ["aws_s3_bucket_object", "aws_s3_object"].map(|kind| json["resource"][kind].as_object().unwrap());
    assert_eq!((old.len(), new.len()), (1, 3));
    assert_eq!(new["copy"]["key"], "${aws_s3_object.index.key}.bak");
    repo.has("pages.tf.json", "The home page").lacks("terraform.tfstate", "aws_s3_bucket_object");
    fs::remove_file(repo.path("terraform.tfstate")).unwrap();
    repo.run("check --base HEAD --strict").exits(0);
}

#[test]
fn a_dropped_argument_leaves_its_comments() {
    let code = "resource \"aws_vpc\" \"a\" {\n  # Networking\n  enable_classiclink = false\n  \
                enable_classiclink_dns_support = false # See the audit.\n  cidr_block = \"10.0.0.0/16\"\n}\n";
    let repo = on_aws("~> 4.0", &format!("-- main.tf --\n{code}"));
    repo.run("upgrade --provider aws=5").exits(0);
    repo.has("main.tf", "{\n  # Networking\n  # See the audit.\n  cidr_block = ");
}

#[test]
fn a_pending_move_and_an_import_get_the_new_type_too() {
    let repo = example("aws-s3-object");
    let history = "moved {\n  from = aws_s3_bucket_object.index\n  to   = aws_s3_bucket_object.home\n}\n\n\
                   import {\n  to = aws_s3_bucket_object.home\n  id = \"site/index.html\"\n}\n";
    repo.write("main.tf", repo.read("main.tf").replace("\"index\"", "\"home\"").replace(".index.etag", ".home.etag"));
    repo.write("history.tf", history);
    repo.run("upgrade").exits(0);
    assert_eq!(repo.read("history.tf"), history.replace("bucket_object", "object"));
    repo.has("terraform.tfstate", "\"type\": \"aws_s3_object\",\n      \"name\": \"index\"");
}

#[test]
fn an_unread_state_stops_only_the_rules_that_edit_states() {
    for (id, command) in [("aws-s3-object", "upgrade"), ("aws-region", REGION)] {
        let repo = example(id);
        fs::remove_file(repo.path("terraform.tfstate")).unwrap();
        repo.write("backend.tf", "terraform {\n  backend \"s3\" {}\n}\n");
        repo.write("eip.tf", "resource \"aws_eip\" \"nat\" {\n  vpc = true\n}\n");
        let before = repo.read("main.tf");
        repo.run(command).exits(3).says("unread-state");
        assert_eq!(repo.read("main.tf").replace("~> 6.0", "~> 5.0"), before);
        repo.has("eip.tf", "domain = \"vpc\"");
    }
}

#[test]
fn regional_objects_get_their_region_in_the_state_also_without_a_block() {
    let repo = example("aws-region");
    let main = repo.read("main.tf");
    let edge = &main[main.find("resource \"aws_cloudwatch").unwrap()..main.find("resource \"aws_iam").unwrap()];
    repo.write("main.tf", main.replace(edge, ""));
    repo.run(REGION).exits(0);
    let state: serde_json::Value = serde_json::from_str(&repo.read("terraform.tfstate")).unwrap();
    let region_of = |name: &str| {
        let resource = state["resources"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
        assert_eq!(resource["provider"], "provider[\"registry.terraform.io/hashicorp/aws\"]");
        resource["instances"][0]["attributes"]["region"].as_str()
    };
    assert_eq!(
        ["edge", "copy", "trail", "deployer"].map(region_of),
        [Some("us-east-1"), Some("us-east-1"), None, None]
    );
}

#[test]
fn a_region_from_a_variable_is_read_from_the_objects_own_identifiers() {
    let repo = example("aws-region");
    repo.write("main.tf", repo.read("main.tf").replace("\"us-east-1\"", "var.edge") + "\nvariable \"edge\" {}\n");
    repo.run(REGION).exits(0);
    repo.has("main.tf", "replica_region = var.edge").has("terraform.tfstate", "\"region\": \"us-east-1\"");
}

#[test]
fn an_alias_stays_where_a_region_cannot_stand_for_it() {
    for (extra, code, reason) in [
        (
            "resource \"aws_rolesanywhere_profile\" \"a\" {\n  provider = aws.us\n  name = \"a\"\n}",
            3,
            "takes no region",
        ),
        ("data \"aws_vpc_peering_connection\" \"a\" {\n  provider = aws.us\n}", 3, "takes no region"),
        (
            "resource \"aws_route53_zone\" \"a\" {\n  provider = aws.us\n  name = \"a\"\n  vpc {\n    vpc_id = \"a\"\n  }\n}",
            3,
            "takes no region",
        ),
        ("module \"far\" {\n  source = \"acme/far/aws\"\n  providers = { aws = aws.us }\n}", 3, "was not read"),
        ("import {\n  to = aws_cloudwatch_log_group.edge\n  id = \"edge\"\n}", 3, "default region"),
        ("variable \"r\" {}\ndata \"aws_vpc\" \"a\" {\n  provider = aws.us\n  region = var.r\n}", 3, "may be null"),
    ] {
        let repo = example("aws-region");
        repo.write("extra.tf", extra);
        repo.run(REGION).exits(code).says(reason);
        repo.has("main.tf", "alias  = \"us\"").has("terraform.tfstate", "].us\"");
    }
    for (setting, reason) in
        [("\"us-east-1\"\n  profile = \"edge\"", "more than its region"), ("\"us-gov-west-1\"", "partition")]
    {
        let repo = example("aws-region");
        repo.write("main.tf", repo.read("main.tf").replace("\"us-east-1\"", setting));
        repo.run(REGION).exits(0).says(reason);
        repo.has("main.tf", "provider = aws.us");
    }
}

#[test]
fn a_rule_waits_for_the_version_in_use_which_a_lock_file_gives() {
    let repo = on_aws(
        ">= 5.0",
        "-- main.tf --\ndata \"aws_region\" \"a\" {}\noutput \"a\" {\n  value = data.aws_region.a.name\n}",
    );
    repo.run("upgrade").exits(0).says("later-rule").says("--provider aws=6");
    repo.run("upgrade --rule aws-region-name").exits(3);
    repo.has("main.tf", "a.name");
    repo.write(".terraform.lock.hcl", "provider \"registry.terraform.io/hashicorp/aws\" {\n  version = \"6.2.0\"\n}\n");
    repo.run("upgrade").exits(0);
    repo.has("main.tf", "a.region");
}

#[test]
fn a_shared_module_gets_only_what_suits_every_root() {
    let root = format!("{}\nmodule \"net\" {{\n  source = \"../net\"\n}}", requiring("aws", "~> 5.0"));
    let module = "data \"aws_region\" \"a\" {}\nresource \"aws_eip\" \"a\" {\n  vpc  = true\n  tags = { a = data.aws_region.a.name }\n}";
    let versions = requiring("aws", ">= 4.0, < 6.0");
    let repo =
        Repo::new(&format!("-- a/main.tf --\n{root}\n-- b/main.tf --\n{root}\n-- net/main.tf --\n{versions}{module}"));
    repo.run("upgrade a --provider aws=6").exits(0);
    repo.has("a/main.tf", "~> 6.0").has("b/main.tf", "~> 5.0").has("net/main.tf", "\">= 5.0.0, < 7.0.0\"");
    repo.has("net/main.tf", "domain = \"vpc\"").has("net/main.tf", "a.name");
    repo.run("upgrade b --provider aws=6").exits(0);
    repo.has("net/main.tf", "\">= 6.0.0, < 7.0.0\"").has("net/main.tf", "a.region");
}

#[test]
fn a_databases_id_is_rewritten_only_where_it_surely_meant_the_identifier() {
    let code = "-- main.tf --\nresource \"aws_db_instance\" \"a\" {\n  instance_class = \"a\"\n}\noutput \"a\" {\n  value = aws_db_instance.a.id\n}";
    for (constraint, exit, read) in [("~> 4.0", 0, "a.identifier\n"), ("~> 5.0", 0, "a.id\n"), (">= 4.0", 3, "a.id\n")]
    {
        let repo = on_aws(constraint, code);
        repo.run("upgrade --provider aws=6").exits(exit);
        repo.has("main.tf", read);
    }
}

#[test]
fn a_read_through_another_value_is_named() {
    let archive = r#"-- main.tf --
resource "aws_db_instance" "a" {
  instance_class = "a"
}
locals {
  all = { first = aws_db_instance.a }
}
module "alarm" {
  source = "./alarm"
  db     = local.all.first
  other  = { id = 1 }
}
-- alarm/main.tf --
variable "db" {}
variable "other" {}
output "harmless" {
  value = [var.other.id, var.db.arn]
}
output "changes" {
  value = var.db.id
}"#;
    let run = on_aws("~> 4.0", archive).run("upgrade --provider aws=5").exits(3);
    run.says("alarm/main.tf:7").says("1 blocker needs");
}

#[test]
fn whatever_the_new_schema_refuses_is_listed() {
    for (code, words) in [
        ("resource \"aws_simpledb_domain\" \"a\" {}", "aws_simpledb_domain does not exist"),
        ("resource \"aws_instance\" \"a\" {\n  cpu_core_count = 1\n}", "cpu_core_count of aws_instance does not exist"),
        (
            "resource \"aws_instance\" \"a\" {\n  lifecycle {\n    ignore_changes = [cpu_core_count]\n  }\n}",
            "does not exist",
        ),
        (
            "resource \"aws_launch_template\" \"a\" {\n  dynamic \"elastic_gpu_specifications\" {\n    for_each = []\n    content {}\n  }\n}",
            "does not exist",
        ),
        ("resource \"aws_eip\" \"a\" {}\noutput \"a\" {\n  value = aws_eip.a.vpc\n}", "vpc of aws_eip does not exist"),
        ("data \"aws_ami\" \"a\" {\n  most_recent = \"yes\"\n}", "has another type"),
        (
            "resource \"aws_elasticache_replication_group\" \"a\" {\n  replication_group_id = \"a\"\n}",
            "description of aws_elasticache_replication_group is required",
        ),
        ("provider \"aws\" {\n  endpoints {\n    iotevents = \"a\"\n  }\n}", "endpoints.iotevents of the aws provider"),
        ("module \"a\" {\n  source = \"acme/a/aws\"\n}", "module.a was not read"),
        ("resource \"aws_eip\" \"a\" {\n  vpc = true\n  domain = \"vpc\"\n}", "it sets domain too"),
    ] {
        let repo = on_aws("~> 5.0", &format!("-- main.tf --\n{code}"));
        repo.run("upgrade --provider aws=6").exits(3).says(words).says("main.tf:");
        repo.has("versions.tf", "~> 6.0");
    }
}

#[test]
fn json_override_and_windows_files_follow() {
    let repo = on_aws(
        "~> 5.0",
        r#"-- main.tf.json --
{
  "data": { "aws_region": { "a": {} } },
  "resource": { "aws_eip": { "a": { "vpc": true, "tags": { "a": "${data.aws_region.a.name}" }, "lifecycle": { "ignore_changes": ["vpc"] } } } }
}
-- a_override.tf --
resource "aws_eip" "a" {
  vpc = false
}"#,
    );
    repo.write("b.tf", "\u{feff}resource \"aws_eip\" \"b\" {\r\n\tvpc = true\r\n}");
    repo.run("upgrade --provider aws=6").exits(0);
    repo.has("main.tf.json", r#""domain": "vpc""#)
        .has("main.tf.json", "a.region}")
        .has("main.tf.json", r#"["domain"]"#);
    repo.has("a_override.tf", "domain = null").has("b.tf", "{\r\n\tdomain = \"vpc\"\r\n}");
}

#[test]
fn a_template_that_a_function_would_render_otherwise_stays() {
    let data = |body: &str| format!("data \"template_file\" \"a\" {{\n{body}\n}}\n");
    let secret = "variable \"s\" {\n  sensitive = true\n}\n";
    for (code, reason) in [
        (data("template = \"$${a}\""), "not the text of one file"),
        (data("template = file(\"a\")\nvars = { \"a.b\" = 1 }"), "no variable called \"a.b\""),
        (
            data("template = file(\"a\")\nvars = merge(local.a, {})") + "locals {\n  a = { \"1st\" = 1 }\n}",
            "no variable called \"1st\"",
        ),
        (data("template = file(\"a\")\ndepends_on = []"), "no such argument"),
        (data("template = file(\"a\")\nvars = { a = var.s }") + secret, "sensitive"),
        (
            data("template = file(\"a\")") + "output \"a\" {\n  value = data.template_file.a.id\n}",
            "more of it than rendered",
        ),
    ] {
        let repo = Repo::new(&format!("-- main.tf --\n{code}"));
        repo.run("upgrade").exits(3).says(reason);
        repo.has("main.tf", "data \"template_file\"");
    }
}

#[test]
fn templates_with_keys_that_read_each_other_become_locals() {
    let repo = Repo::new(
        r#"-- main.tf --
variable "hosts" {
  type = map(number)
}

locals {
  host = "taken"
}

data "template_file" "host" {
  for_each = var.hosts
  template = file("host.tpl")
  vars     = { name = each.key, port = each.value }
}

data "template_file" "unread" {
  template = file("unread.tpl")
}

data "template_file" "all" {
  template = file("all.tpl")
  vars     = merge({ first = data.template_file.host["a"].rendered }, var.hosts)
}

resource "terraform_data" "a" {
  input = data.template_file.all.rendered
}"#,
    );
    repo.run("upgrade").exits(0);
    repo.has("main.tf", "host_rendered = { for key, value in var.hosts : key => templatefile(\"host.tpl\"");
    repo.has("main.tf", "first = local.host_rendered[\"a\"] }").has("main.tf", "input = local.all\n");
}

#[test]
fn null_resources_of_several_modules_each_get_a_moved_block() {
    let call = |name: &str| format!("module \"{name}\" {{\n  source = \"./{name}\"\n}}\n");
    let module = |name: &str| format!("-- {name}/main.tf --\nresource \"null_resource\" \"{name}\" {{}}\n");
    let repo = Repo::new(&format!("-- main.tf --\n{}{}{}{}", call("a"), call("b"), module("a"), module("b")));
    repo.run("upgrade --rule null-resource").exits(0).says("2. Record 1 move").says("3. Record 1 move");
    repo.has("a/moved.tf", "terraform_data.a").has("b/moved.tf", "terraform_data.b");
}

#[test]
fn null_resources_need_an_engine_that_moves_between_types() {
    example("null-resource").run("upgrade --rule null-resource --to 1.5").exits(3).says("needs Terraform 1.9");
    example("null-resource").run("upgrade --dry-run --detailed-exitcode").exits(0);
}

#[test]
fn a_root_with_no_constraint_gets_one_and_old_splats_fit_the_schema() {
    let code = "resource \"aws_eip\" \"a\" {\n  count = 2\n}\noutput \"a\" {\n  value = aws_eip.a.*.id[0]\n}";
    let repo = Repo::new(&format!("-- main.tf --\n{code}"));
    repo.run("upgrade --provider aws=6").exits(0);
    repo.has("versions.tf", "\">= 6.0\"");
}

#[test]
fn each_deprecated_place_is_in_the_json() {
    let bucket = |name: &str| format!("resource \"aws_s3_bucket\" \"{name}\" {{\n  acl = \"private\"\n}}\n");
    let run = on_aws("~> 5.0", &format!("-- main.tf --\n{}{}", bucket("a"), bucket("b")))
        .run("upgrade --format json")
        .exits(0);
    let message = &serde_json::from_str::<serde_json::Value>(&run.stdout).unwrap()["diagnostics"][0];
    assert_eq!(
        (&message["id"], &message["line"], &message["also"][0]["line"]),
        (&"deprecated".into(), &2.into(), &5.into())
    );
}

#[test]
fn a_null_resource_stays_where_the_move_would_change_something() {
    let secret =
        "variable \"s\" {\n  sensitive = true\n}\nresource \"null_resource\" \"b\" {\n  triggers = { a = var.s }\n}";
    let whole = |value: &str| {
        format!(
            "resource \"null_resource\" \"b\" {{}}\nlocals {{\n  b = null_resource.b\n}}\nresource \"terraform_data\" \"r\" {{\n  input = {value}\n}}"
        )
    };
    for (code, reason) in [
        (secret.to_owned(), "may be sensitive"),
        (whole("sha1(jsonencode(null_resource.b))"), "all its attributes"),
        (whole("[local.b]"), "all its attributes"),
    ] {
        Repo::new(&format!("-- main.tf --\n{code}")).run("upgrade --rule null-resource").exits(3).says(reason);
    }
    let trigger = "local.b.id\n  lifecycle {\n    replace_triggered_by = [null_resource.b.triggers]\n  }";
    Repo::new(&format!("-- main.tf --\n{}", whole(trigger))).run("upgrade --rule null-resource").exits(0);
}

#[test]
fn an_object_that_goes_whole_into_a_template_is_named() {
    let code = "resource \"aws_eip\" \"a\" {}\noutput \"a\" {\n  value = templatefile(\"a\", { eip = aws_eip.a })\n}";
    on_aws("~> 5.0", &format!("-- main.tf --\n{code}")).run("upgrade --provider aws=6").exits(3).says("all attributes");
}

#[test]
fn a_block_on_one_line_is_opened_for_a_nested_one() {
    let repo = on_aws("~> 4.0", "-- main.tf --\ndata \"aws_subnet_ids\" \"s\" { vpc_id = \"vpc-1\" }");
    repo.run("upgrade").exits(0).hides("legacy-syntax");
    repo.has("main.tf", "\"s\" {\n  filter {\n    name   = \"vpc-id\"\n");
}

#[test]
fn helm_keeps_comments_and_names_what_still_takes_a_list() {
    let with = |old: &str, new: &str| {
        let repo = example("helm-attributes");
        repo.write("main.tf", repo.read("main.tf").replace(old, new));
        repo
    };
    let command = "upgrade --provider helm=3";
    let repo = with("for_each = var.settings", "for_each = var.settings # from the caller");
    repo.run(command).exits(0);
    repo.has("main.tf", "# from the caller");
    with("[0].revision", "[0]").run(command).exits(0);
    with("[0].revision", "").run(command).exits(3).says("has another type");
    let ignored = "chart = \"./chart\"\n  lifecycle {\n    ignore_changes = [postrender[0].args]\n  }";
    with("chart = \"./chart\"", ignored).run(command).exits(3).says("postrender of helm_release has another type");
}

#[test]
fn a_mistyped_rule_or_version_is_a_usage_error() {
    let repo = example("aws-eip-domain");
    repo.run("upgrade --rule eip").exits(1).says("aws-eip-domain");
    repo.run("upgrade --provider aws=9").exits(1).says("3, 4, 5, 6");
    repo.run("upgrade --provider aws").exits(1).says("NAME=VERSION");
}

#[test]
fn a_comment_that_the_base_has_excuses_no_later_loss() {
    let block = |kind: &str| format!("resource \"{kind}\" \"a\" {{\n  bucket = \"a\"\n  key    = \"{kind}\"\n}}\n");
    let retyped = format!("# tfmigrate:moved-from rule aws-s3-object\n{}", block("aws_s3_object"));
    let repo = Repo::new(&format!("-- main.tf --\n{retyped}\n{}", block("aws_s3_bucket_object")));
    repo.commit();
    repo.write("main.tf", retyped);
    repo.run("check --base HEAD").says("aws_s3_bucket_object.a").says("destroy");
}

#[test]
fn a_mock_that_would_go_stale_keeps_its_rule_from_running() {
    let repo = example("aws-region-name");
    let mock = |values: &str| {
        format!("mock_provider \"aws\" {{\n  mock_data \"aws_region\" {{\n    defaults = {{ {values} }}\n  }}\n}}\n")
    };
    repo.write("a.tftest.hcl", mock("name = \"x\""));
    repo.run("upgrade --provider aws=6 --dry-run").says("by their old names");
    repo.write("a.tftest.hcl", mock("name = \"x\", region = \"x\""));
    repo.run("upgrade --provider aws=6").exits(0);
}

#[test]
fn a_lock_file_of_the_old_version_is_left_to_init() {
    let repo = on_aws(
        "~> 5.0",
        "-- main.tf --\ndata \"aws_region\" \"a\" {}\noutput \"a\" { value = data.aws_region.a.name }\n",
    );
    let lock = "provider \"registry.terraform.io/hashicorp/aws\" {\n  version = \"5.31.0\"\n}\n";
    repo.write(".terraform.lock.hcl", lock);
    repo.run("upgrade --provider aws=6").exits(0).says("init -upgrade");
    repo.has("main.tf", "data.aws_region.a.region");
    assert_eq!(repo.read(".terraform.lock.hcl"), lock);
}

#[test]
fn a_template_is_read_before_a_function_takes_it_over() {
    let upgrade = |template: &str| {
        let repo =
            Repo::new("-- main.tf --\ndata \"template_file\" \"a\" {\n  template = file(\"${path.module}/a.tpl\")\n}");
        repo.write("a.tpl", template);
        repo.run("upgrade")
    };
    for template in ["${n}", "${upper(n)}", "${length(n)}\n", "list(${n})"] {
        upgrade(template).exits(0);
    }
    upgrade("${length(n)}").exits(3).says("may not be a string");
    upgrade("${join(\",\", list(n))}\n").exits(3).says("calls list()");
}

#[test]
fn a_template_gets_no_variables_for_a_null() {
    let data = "data \"template_file\" \"a\" {\n  template = file(\"a\")\n  vars = var.v\n}";
    let repo = Repo::new(&format!("-- main.tf --\nvariable \"v\" {{ type = map(string) }}\n{data}"));
    repo.run("upgrade").exits(0);
    repo.has("main.tf", "var.v == null ? {} :");
}

#[test]
fn a_region_that_is_looked_up_by_name_gets_no_second_one() {
    let repo = example("aws-region");
    let alias = repo.read("main.tf").lines().find(|line| line.contains("provider = aws.")).unwrap().to_owned();
    repo.write("lookup.tf", format!("data \"aws_region\" \"a\" {{\n{alias}\n  name = \"us-west-2\"\n}}\n"));
    repo.run(REGION).exits(3).says("lookup.tf:1");
    repo.lacks("lookup.tf", "region =");
}

#[test]
fn blocks_that_become_a_list_are_indented_in_a_file_that_is_not_formatted() {
    let release = "resource \"helm_release\" \"a\" {\n  name = \"a\"\n  chart   = \"a\"\n  set {\n    name  = \"a\"\n    value = \"b\"\n  }\n}";
    let repo = Repo::new(&format!("-- main.tf --\n{release}\n-- versions.tf --\n{}", requiring("helm", "~> 2.0")));
    repo.run("upgrade --provider helm=3").exits(0);
    repo.has("main.tf", "  set = [\n    {\n      name  = \"a\"\n      value = \"b\"\n    },\n  ]\n");
}
