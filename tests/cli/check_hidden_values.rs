//! `check`: changes whose effect hangs on a value, a file or a place that is known only in part.

use crate::check::{changed, edited, report, resource};
use crate::repo::Repo;

const PROVIDER: &str = "provider \"aws\" {\n  region = \"eu-west-1\"\n}\n";
const INCLUDE: &str = "include \"root\" {\n  path = find_in_parent_folders(\"root.hcl\")\n}\n";

fn bucket(name: &str) -> String {
    resource("aws_s3_bucket", "b", &format!("bucket = {name}"))
}

fn backend(settings: &str) -> String {
    format!("terraform {{\n  backend \"s3\" {{\n{}\n  }}\n}}\n", settings.replace("; ", "\n"))
}

fn found(repo: &Repo) -> String {
    let messages = report(repo, "")["diagnostics"].as_array().unwrap().clone();
    let name = |it: &serde_json::Value| format!("{} {}", it["severity"].as_str().unwrap(), it["id"].as_str().unwrap());
    messages.iter().map(name).collect::<Vec<_>>().join(", ")
}

/// What is found once `old` has become `new` in all of `files`.
fn after_edit(files: &str, old: &str, new: &str) -> String {
    assert!(files.contains(old), "{old}");
    found(&changed(files, &files.replace(old, new)))
}

#[test]
fn a_file_that_the_workspace_or_a_variable_chooses_is_compared() {
    let files = |chooser: &str, name: &str| {
        format!(
            "-- main.tf --\nvariable \"env\" {{}}\nlocals {{\n  c = yamldecode(file(\"cfg/${{{chooser}}}.yaml\"))\n}}\n{}\
             -- cfg/prod.yaml --\nname: one\nsize: 1\n-- cfg/dev.yaml --\nname: dev\n",
            bucket(name)
        )
    };
    assert_eq!(after_edit(&files("terraform.workspace", "local.c.name"), "name: one", "name: two"), "error replaces");
    for name in ["local.c.name", "lookup(local.c, \"name\", \"x\")", "merge({ name = \"x\" }, local.c).name"] {
        assert_eq!(after_edit(&files("var.env", name), "name: one", "name: two"), "warning replaces", "{name}");
        assert_eq!(after_edit(&files("var.env", name), "size: 1", "size: 2"), "", "{name}");
    }
}

#[test]
fn a_state_moves_though_a_part_of_its_place_is_not_known() {
    let unit = format!(
        "-- root.hcl --\nremote_state {{\n  backend = \"s3\"\n  config = {{\n    bucket = \"st-${{get_aws_account_id()}}\"\n    \
         key = \"${{get_env(\"ENV\")}}/one\"\n    encrypt = false\n  }}\n}}\n-- db/terragrunt.hcl --\n{INCLUDE}-- db/main.tf --\n{}",
        bucket("\"a\"")
    );
    assert_eq!(after_edit(&unit, "st-", "state-"), "error state-moved");
    assert_eq!(after_edit(&unit, "/one", "/two"), "error state-moved");
    assert_eq!(after_edit(&unit, "false", "true"), "");

    let tofu = format!(
        "-- main.tofu --\nvariable \"env\" {{}}\n{}{}",
        backend("bucket = \"st\"; key = \"${var.env}/one\""),
        bucket("\"a\"")
    );
    assert_eq!(after_edit(&tofu, "/one", "/two"), "error state-moved");
    assert_eq!(
        after_edit(&(tofu + "-- prod.tfvars --\nenv = \"prod\"\n"), "\"prod\"", "\"live\""),
        "error state-moved"
    );
}

#[test]
fn a_file_that_completes_a_backend_can_have_any_ending() {
    for name in ["env/prod/backend.hcl", "backend-prod.conf", "backend/prod.tfvars"] {
        let files = format!(
            "-- main.tf --\n{}{}-- {name} --\nbucket = \"st\"\nkey = \"one\"\nencrypt = false\n",
            backend(""),
            bucket("\"a\"")
        );
        assert_eq!(after_edit(&files, "\"one\"", "\"two\""), "error state-moved", "{name}");
        assert_eq!(after_edit(&files, "false", "true"), "", "{name}");
    }
}

#[test]
fn a_copy_of_a_root_must_not_keep_its_key() {
    let root = |dir: &str, key: &str| {
        format!("-- {dir}/main.tf --\n{}{}", backend(&format!("bucket = \"st\"; key = \"{key}\"")), bucket("\"a\""))
    };
    assert_eq!(found(&changed(&root("prod", "p"), &root("stage", "p"))), "warning state-moved");
    assert_eq!(found(&changed(&root("prod", "p"), &root("stage", "s"))), "");
}

#[test]
fn the_region_and_the_role_of_one_unit_are_compared() {
    let generate = "generate \"p\" {\n  path = \"p.tf\"\n  if_exists = \"overwrite\"\n  contents = <<EOF\nprovider \"aws\" {\n  \
                    region = \"${local.region}\"\n}\nEOF\n}\n";
    let unit = |name: &str, source: &str, region: &str, account: &str| {
        format!(
            "-- {name}/terragrunt.hcl --\nterraform {{\n  source = \"{source}\"\n}}\nlocals {{\n  region = \"{region}\"\n}}\n\
             iam_role = \"arn:aws:iam::{account}:role/deploy\"\n{generate}"
        )
    };
    let module = format!("-- m/main.tf --\n{}", bucket("\"a\""));
    let prod = |source| unit("prod", source, "eu-west-1", "111");
    let with_dev = prod("../m") + &unit("dev", "../m", "us-east-1", "222") + &module;
    for files in [with_dev, prod("../m") + &module, prod("git::https://example.com/m.git?ref=v1")] {
        assert_eq!(after_edit(&files, "eu-west-1", "eu-west-2"), "error provider-changed", "{files}");
        assert_eq!(after_edit(&files, "111", "333"), "error provider-changed");
        assert_eq!(after_edit(&files, "role/deploy", "role/ci"), "");
    }
}

#[test]
fn an_input_counts_although_an_unknown_map_may_override_it() {
    let files = format!(
        "-- terragrunt.hcl --\ninputs = merge({{ name = \"one\", other = \"1\" }}, yamldecode(sops_decrypt_file(\"s.yaml\")))\n\
         -- main.tf --\nvariable \"name\" {{}}\nvariable \"other\" {{}}\n{}",
        bucket("var.name")
    );
    assert_eq!(after_edit(&files, "one", "two"), "warning replaces");
    assert_eq!(after_edit(&files, "\"1\"", "\"2\""), "");
}

#[test]
fn other_keys_matter_also_where_the_default_is_empty() {
    let repeated =
        resource("aws_s3_bucket", "b", "for_each = { for x in var.all : x.name => x }; bucket = each.value.name");
    let files = format!("-- main.tf --\nvariable \"all\" {{ default = [] }}\n{repeated}");
    assert_eq!(after_edit(&files, "x.name => x", "x.id => x"), "warning not-compared");
    assert_eq!(after_edit(&files, "=> x", "=> x if x.enabled"), "warning not-compared");
    assert_eq!(after_edit(&files, "x in var.all : x.name => x", "y in var.all : y.name => y"), "");
}

#[test]
fn a_file_of_values_that_set_nothing_was_a_deployment_too() {
    let files = format!(
        "-- main.tf --\nvariable \"name\" {{ default = \"a\" }}\n{}-- env/prod.tfvars --\n# none\n",
        bucket("var.name")
    );
    assert_eq!(after_edit(&files, "# none", "name = \"b\""), "error replaces");
}

#[test]
fn a_name_that_comes_from_the_folder_changes_with_it() {
    for (name, expected) in
        [("basename(path.cwd)", "error replaces"), ("basename(abspath(path.root))", "error replaces"), ("\"a\"", "")]
    {
        let main = format!("{}{}", backend("bucket = \"st\"; key = \"k\""), bucket(name));
        let repo = changed(&format!("-- live/a/main.tf --\n{main}"), &format!("-- live/b/main.tf --\n{main}"));
        std::fs::remove_dir_all(repo.path("live/a")).unwrap();
        assert_eq!(found(&repo), expected, "{name}");
    }
}

#[test]
fn another_part_of_an_unknown_value_is_no_mere_spelling() {
    let sources = "data \"aws_availability_zones\" \"a\" {}\nmodule \"j\" { source = \"x/kms/aws\" }\nmodule \"k\" { source = \"x/kms/aws\" }\n";
    for (old, new) in [
        ("data.aws_availability_zones.a.names[0]", "data.aws_availability_zones.a.names[1]"),
        ("module.j.name", "module.k.name"),
    ] {
        assert_eq!(found(&edited(&(bucket(old) + sources), &(bucket(new) + sources))), "warning replaces", "{old}");
    }
}

#[test]
fn another_module_is_more_than_another_place_to_fetch_one() {
    let files = format!("-- main.tf --\n{PROVIDER}module \"a\" {{\n  source = \"x/rds/aws\"\n}}\n");
    assert_eq!(after_edit(&files, "x/rds/aws", "x/s3/aws"), "warning not-compared");
    assert_eq!(
        after_edit(&files, "x/rds/aws", "git::https://example.com/terraform-aws-rds.git?ref=v1"),
        "note not-compared"
    );
}

#[test]
fn a_key_that_is_new_replaces_what_had_the_clouds_own() {
    let database = |key: &str| resource("aws_db_instance", "d", &format!("identifier = \"d\"; {key}"));
    let keyed = database("kms_key_id = aws_kms_key.k.arn") + &resource("aws_kms_key", "k", "");
    assert_eq!(found(&edited(&database(""), &keyed)), "error replaces");
}

#[test]
fn blocks_that_the_engine_cannot_read_are_errors() {
    let removed = |from: &str, destroy: &str| {
        format!("removed {{\n  from = {from}\n  lifecycle {{\n    destroy = {destroy}\n  }}\n}}\n")
    };
    let forgotten = removed("aws_s3_bucket.b", "false");
    let base = format!("-- main.tf --\n{}", bucket("\"a\""));
    let after = |base: &str, main: &str| found(&changed(base, &format!("-- main.tf --\n{main}")));
    assert_eq!(after(&base, &forgotten), "");
    assert_eq!(after(&format!("{base}-- .terraform-version --\n1.5.7\n"), &forgotten), "error bad-move");
    assert!(after(&base, &removed("aws_s3_bucket.b", "var.destroy")).contains("error bad-move"));
    assert_eq!(after(&base, &(bucket("\"a\"") + &removed("data.aws_region.a", "false"))), "error bad-move");
}
