//! What is read through a pattern, a search in parent folders, a data file or a dependency counts like any other value.

use crate::repo::Repo;

const BUCKETS: &str = r#"
-- module/main.tf --
variable "name" {}

variable "copies" {
  default = 1
}

resource "aws_s3_bucket" "b" {
  count  = var.copies
  bucket = "${var.name}-${count.index}"
}
-- live/root.hcl --
remote_state {
  backend = "s3"
  config  = { bucket = "states", key = "fixed" }
}

generate "provider" {
  path      = "provider.tf"
  if_exists = "overwrite"
  contents  = "provider \"aws\" { region = \"eu-west-1\" }"
}
"#;

/// A committed unit of the module, whose file ends in `rest`.
fn unit(rest: &str, files: &str) -> Repo {
    let head =
        "include {\n  path = find_in_parent_folders(\"root.hcl\")\n}\nterraform {\n  source = \"../../module\"\n}";
    let repo = Repo::new(&format!("{BUCKETS}-- live/s3/terragrunt.hcl --\n{head}\n{rest}\n{files}"));
    repo.commit();
    repo
}

fn edit(repo: &Repo, name: &str, old: &str, new: &str) {
    repo.has(name, old).write(name, repo.read(name).replace(old, new));
}

#[test]
fn a_folder_that_a_fileset_matches_is_neither_moved_nor_deleted() {
    let repo = Repo::new(
        r#"
-- main.tf --
locals {
  apps = "${path.module}/apps"
}

resource "terraform_data" "app" {
  for_each = fileset(local.apps, "*/config.yaml")
}
-- apps/api/main.tf --
resource "terraform_data" "t" {}
-- apps/api/config.yaml --
a: 1
-- apps/tool/main.tf --
resource "terraform_data" "t" {}
"#,
    );
    repo.run("mv ./apps/api ./apps/web").exits(3).says("main.tf:6");
    repo.run("prune --unused ./apps/api").exits(3).says("main.tf:6");
    repo.run("mv ./apps/tool ./apps/other").exits(0);
}

#[test]
fn a_unit_does_not_move_below_another_file_of_the_name_that_it_searches_for() {
    let inputs = "inputs = yamldecode(file(find_in_parent_folders(\"env.yaml\")))";
    let repo = unit(inputs, "-- live/env.yaml --\nname: a\n-- live/prod/env.yaml --\nname: b");
    repo.run("mv ./live/s3 ./live/prod/s3").exits(3).says("env.yaml");
    repo.run("mv ./live/s3 ./live/storage/s3").exits(0);
}

#[test]
fn check_sees_a_number_change_in_a_units_yaml() {
    let repo = unit("inputs = yamldecode(file(\"in.yaml\"))", "-- live/s3/in.yaml --\nname: a\ncopies: 2");
    edit(&repo, "live/s3/in.yaml", "2", "1");
    repo.run("check").exits(3).says("aws_s3_bucket.b[1] would be destroyed");
}

#[test]
fn check_doubts_an_unknown_input_whose_origin_has_changed() {
    let dependency = "dependency \"names\" {\n  config_path = \"../one\"\n}\n";
    let through_a_local = "locals {\n  variable = \"one\"\n  other = 1\n}\ninputs = { name = get_env(local.variable) }";
    for rest in
        [&format!("{dependency}inputs = {{ name = dependency.names.outputs.name, other = 1 }}"), through_a_local]
    {
        let repo = unit(rest, "");
        edit(&repo, "live/s3/terragrunt.hcl", "other = 1", "other = 2");
        repo.run("check --strict").exits(0).says("no findings");
        edit(&repo, "live/s3/terragrunt.hcl", "one\"", "two\"");
        repo.run("check").says("[replaces]");
    }
}

#[test]
fn a_module_that_loses_its_last_unit_is_not_compared_as_a_root() {
    let repo = unit("inputs = { name = \"a\" }", "");
    repo.write("copy/main.tf", repo.read("module/main.tf"));
    edit(&repo, "live/s3/terragrunt.hcl", "/module", "/copy");
    repo.run("check --strict").exits(0).says("no findings");
    std::fs::remove_dir_all(repo.path("live/s3")).unwrap();
    repo.run("check").exits(0).says("the unit live/s3 is gone").hides("provider-changed");
}

#[test]
fn check_runs_where_every_unit_has_a_remote_source() {
    let repo = unit("", "");
    std::fs::remove_dir_all(repo.path("module")).unwrap();
    edit(&repo, "live/s3/terragrunt.hcl", "../../module", "tfr:///acme/bucket/aws?version=1.0.0");
    repo.commit();
    edit(&repo, "live/root.hcl", "fixed", "other");
    repo.run("check").exits(3).says("error[state-moved]");
}

#[test]
fn a_tfvars_file_that_no_longer_sets_anything_is_still_a_deployment() {
    let root =
        "variable \"name\" {\n  default = \"dev\"\n}\nresource \"aws_s3_bucket\" \"b\" {\n  bucket = var.name\n}";
    let repo = Repo::new(&format!("-- main.tf --\n{root}\n-- prod.tfvars --\nname = \"prod\""));
    repo.commit();
    edit(&repo, "prod.tfvars", "name", "# name");
    repo.run("check").exits(3).says("error[replaces]").hides("is gone");
}

#[test]
fn check_reads_the_rows_of_a_csv_file() {
    let keys = "{ for row in csvdecode(file(\"b.csv\")) : row.name => row }";
    let root = format!("resource \"aws_s3_bucket\" \"b\" {{\n  for_each = {keys}\n  bucket = each.key\n}}");
    let repo = Repo::new(&format!("-- main.tf --\n{root}\n-- b.csv --\nname,note\r\na,\"x, y\"\r\nb,2"));
    repo.commit();
    edit(&repo, "b.csv", "b,2\n", "");
    repo.run("check").exits(3).says("aws_s3_bucket.b[\"b\"] would be destroyed");
}

#[test]
fn a_trigger_can_change_with_a_type_or_with_a_computed_attribute() {
    let typed = "variable \"v\" {\n  default = 1 # old\n}\nresource \"terraform_data\" \"t\" {\n  input = var.v\n}";
    let computed = "resource \"aws_ssm_parameter\" \"t\" {\n  value = \"1\" # old\n}";
    for (blocks, trigger, new) in [
        (typed, "terraform_data.t", "\n  type = string"),
        (computed, "aws_ssm_parameter.t.version", "\n  tier = \"x\""),
    ] {
        let database =
            format!("resource \"aws_db_instance\" \"d\" {{\nlifecycle {{\nreplace_triggered_by = [{trigger}]\n}}\n}}");
        let repo = Repo::new(&format!("-- main.tf --\n{blocks}\n{database}"));
        repo.commit();
        edit(&repo, "main.tf", " # old", new);
        repo.run("check --strict").exits(3).says("aws_db_instance.d may be replaced");
    }
}

#[test]
fn comments_inside_a_block_outlive_its_replacement_by_a_call() {
    let own = "resource \"terraform_data\" \"x\" {\n  # See the runbook.\n  input = \"a#b\" # Not b.\n}";
    let module = "variable \"i\" {}\nresource \"terraform_data\" \"t\" {\n  input = var.i\n}";
    let repo = Repo::new(&format!("-- main.tf --\n{own}\n-- m/main.tf --\n{module}"));
    repo.run("extract terraform_data.x --into module.m --source ./m").exits(0);
    repo.has("main.tf", "# See the runbook. # Not b. module \"m\" {");
}

#[test]
fn forget_takes_away_the_roots_import_of_a_modules_resource() {
    let root = "module \"m\" {\n  source = \"./m\"\n}\nimport {\n  to = module.m.aws_vpc.a\n  id = \"x\"\n}";
    let repo = Repo::new(&format!("-- main.tf --\n{root}\n-- m/main.tf --\nresource \"aws_vpc\" \"a\" {{}}"));
    repo.run("forget module.m.aws_vpc.a").exits(0);
    repo.lacks("main.tf", "import");
}

#[test]
fn an_edit_to_a_local_of_unknown_value_is_seen_wherever_it_is() {
    let locals = "locals {\n  name = \"${get_env(\"A\")}/one\"\n  other = \"${get_env(\"A\")}/red\"\n}";
    let env = "locals {\n  env = read_terragrunt_config(find_in_parent_folders(\"env.hcl\"))\n}";
    let object = "locals {\n  all = { name = \"${get_env(\"A\")}/one\", other = \"${get_env(\"A\")}/red\" }\n}";
    for (file, rest) in [
        ("live/s3/terragrunt.hcl", format!("{locals}\ninputs = {{ name = local.name }}")),
        ("live/s3/terragrunt.hcl", format!("{locals}\ninputs = {{ name = file(local.name) }}")),
        ("live/s3/terragrunt.hcl", format!("{object}\ninputs = {{ name = local.all.name }}")),
        ("live/s3/terragrunt.hcl", format!("{object}\ninputs = local.all")),
        ("live/env.hcl", format!("{env}\ninputs = {{ name = local.env.locals.name }}")),
        ("live/env.hcl", format!("{env}\ninputs = local.env.locals")),
        ("live/env.hcl", format!("{}\ninputs = {{ name = local.env.name }}", env.replace("))", ")).locals"))),
        ("live/env.hcl", format!("{env}\ninputs = merge(local.env.locals, {{ copies = 1 }})")),
    ] {
        let repo = unit(&rest, &format!("-- live/env.hcl --\n{locals}"));
        edit(&repo, file, "/red", "/blue");
        assert_eq!(repo.run("check --strict").code, 0, "{rest}");
        edit(&repo, file, "/one", "/two");
        assert!(repo.run("check").stdout.contains("aws_s3_bucket.b"), "{rest}");
    }
}

#[test]
fn a_units_template_gains_no_line_break() {
    let repo = unit("inputs = { name = \"logs-a\" }", "");
    repo.write("live/s3/name.tpl", "logs-${suffix}");
    edit(&repo, "live/s3/terragrunt.hcl", "\"logs-a\"", "templatefile(\"name.tpl\", { suffix = \"a\" })");
    repo.run("check --strict").exits(0);
}

#[test]
fn an_edit_to_a_value_in_extra_arguments_is_seen() {
    for setting in [
        "env_vars = { TF_VAR_name = \"one\" }",
        "arguments = [\"-var\", \"name=one\"]",
        "env_vars = { TF_VAR_name = get_env(\"A\", \"one\") }",
    ] {
        let repo = unit("", "");
        let arguments = format!("extra_arguments \"a\" {{\n commands = [\"apply\"]\n {setting}\n}}\n  source");
        edit(&repo, "live/s3/terragrunt.hcl", "source", &arguments);
        repo.commit();
        edit(&repo, "live/s3/terragrunt.hcl", "one", "two");
        repo.run("check").says("aws_s3_bucket.b");
    }
}

#[test]
fn an_edit_to_inputs_whose_names_are_unknown_is_not_passed_in_silence() {
    let by_stage =
        "locals {\n  all = { dev = { name = \"one\" } }\n  other = \"red\"\n}\ninputs = local.all[get_env(\"A\")]";
    let repo = unit(by_stage, "");
    edit(&repo, "live/s3/terragrunt.hcl", "red", "blue");
    repo.run("check --strict").exits(0);
    edit(&repo, "live/s3/terragrunt.hcl", "one", "two");
    repo.run("check").says("warning[not-compared]");
}

#[test]
fn a_dependency_on_another_unit_of_the_same_name_may_give_another_value() {
    let reads =
        "dependency \"vpc\" {\n  config_path = \"../dev/vpc\"\n}\ninputs = { name = dependency.vpc.outputs.id }";
    let repo = unit(reads, "-- live/dev/vpc/terragrunt.hcl --\n-- live/prod/vpc/terragrunt.hcl --\n");
    edit(&repo, "live/s3/terragrunt.hcl", "../dev/vpc", "../prod/vpc");
    repo.run("check").says("aws_s3_bucket.b");
}

#[test]
fn an_edit_to_a_file_that_a_command_names_is_seen() {
    for arguments in [
        r#""cat", "name.txt""#,
        r#""--terragrunt-quiet", "${get_terragrunt_dir()}/name.txt""#,
        r#""sh", "-c", "tr -d x <./name.txt | head -1""#,
    ] {
        let repo = unit(&format!("inputs = {{ name = run_cmd({arguments}) }}"), "-- live/s3/name.txt --\none");
        repo.write("live/s3/other.txt", "one");
        repo.run("check --strict").exits(0);
        edit(&repo, "live/s3/name.txt", "one", "two");
        assert!(repo.run("check").stdout.contains("aws_s3_bucket.b"), "{arguments}");
    }
}
