//! `extract` onto a module that exists or for several folders, and `mv` through shared and repeated calls.

use crate::repo::Repo;

const SITE: &str = r#"
-- modules/site/main.tf --
data "aws_caller_identity" "current" {}

locals {
  name = "${var.project}-${var.env}"
  tags = merge({ Project = var.project, Env = var.env }, var.tags)
}

resource "aws_s3_bucket" "this" {
  bucket = "${local.name}-site-${data.aws_caller_identity.current.account_id}"
  tags   = local.tags
}

resource "aws_s3_bucket_versioning" "this" {
  count  = var.versioning ? 1 : 0
  bucket = aws_s3_bucket.this.id
  versioning_configuration {
    status = "Enabled"
  }
}

resource "aws_kms_key" "this" {
  count       = var.encrypt ? 1 : 0
  description = "Key of ${local.name}"
}

resource "aws_security_group" "this" {
  name   = local.name
  vpc_id = var.vpc_id
  dynamic "ingress" {
    for_each = var.ports
    content {
      from_port = ingress.value
      to_port   = ingress.value
      protocol  = "tcp"
    }
  }
}
-- modules/site/variables.tf --
variable "project" { type = string }
variable "env" { type = string }
variable "vpc_id" { type = string }
variable "tags" {
  type    = map(string)
  default = {}
}
variable "versioning" {
  type    = bool
  default = false
}
variable "encrypt" {
  type    = bool
  default = true
}
variable "ports" {
  type    = list(number)
  default = []
}
-- modules/site/outputs.tf --
output "arn" { value = aws_s3_bucket.this.arn }
-- prod/main.tf --
provider "aws" { region = "eu-west-1" }
data "aws_caller_identity" "me" {}
resource "aws_vpc" "main" { cidr_block = "10.0.0.0/16" }

# The public site.
resource "aws_s3_bucket" "www" {
  bucket = "shop-prod-site-${data.aws_caller_identity.me.account_id}"
  tags   = { Project = "shop", Env = "prod", Team = "web" }
}

resource "aws_s3_bucket_versioning" "www" {
  bucket = aws_s3_bucket.www.id
  versioning_configuration {
    status = "Enabled"
  }
}

resource "aws_security_group" "web" {
  name   = "shop-prod"
  vpc_id = aws_vpc.main.id
  ingress {
    from_port = 80
    to_port   = 80
    protocol  = "tcp"
  }
  ingress {
    from_port = 443
    to_port   = 443
    protocol  = "tcp"
  }
}

output "arn" { value = aws_s3_bucket.www.arn }
output "v" { value = aws_s3_bucket_versioning.www.id }
"#;

const ONTO_SITE: &str = "extract aws_s3*.* aws_security_group.web --into module.site --source ../modules/site -C prod";

#[test]
fn arguments_are_worked_out_through_locals_templates_switches_and_dynamic_blocks() {
    let repo = Repo::new(SITE);
    let module = repo.read("modules/site/main.tf");
    repo.run(ONTO_SITE).exits(0).says("aws_s3_bucket.www is the module's aws_s3_bucket.this");
    for line in ["project = \"shop\"", "Team = \"web\"", "versioning = true", "encrypt    = false", "= [80, 443]"] {
        repo.has("prod/main.tf", line);
    }
    repo.has("prod/main.tf", "# The public site.\nmodule")
        .has("prod/main.tf", "module.site.arn")
        .lacks("prod/main.tf", "data \"");
    repo.has("prod/moved.tf", "module.site.aws_s3_bucket_versioning.this[0]");
    assert_eq!(repo.read("modules/site/main.tf"), module);
}

#[test]
fn what_no_argument_makes_up_for_blocks_as_a_diff() {
    let repo = Repo::new(&SITE.replacen("\"Enabled\"", "\"Suspended\"", 1));
    let before = repo.files();
    let run = repo.run(ONTO_SITE).exits(3).says("module-differs");
    run.says("- versioning_configuration.status = \"Enabled\"")
        .says("+ versioning_configuration.status = \"Suspended\"");
    assert_eq!(repo.files(), before);
}

#[test]
fn a_module_that_would_create_more_blocks() {
    let repo = Repo::new(SITE);
    repo.write("modules/site/more.tf", "resource \"aws_sqs_queue\" \"more\" {}\n");
    repo.run(ONTO_SITE).exits(3).says("would also create module.site.aws_sqs_queue.more");
}

const DOWNLOADED: &str = r#"
-- main.tf --
module "first" {
  source  = "acme/queue/aws"
  version = "1.2.0"
  name    = "first"
}

resource "aws_sqs_queue" "jobs" {
  name = "jobs.fifo"
}

output "jobs" {
  value = aws_sqs_queue.jobs.arn
}
-- .terraform/modules/modules.json --
{"Modules": [{"Key": "first", "Source": "registry.terraform.io/acme/queue/aws", "Version": "1.2.0", "Dir": ".terraform/modules/first"}]}
-- .terraform/modules/first/main.tf --
variable "name" {}

variable "create" {
  default = true
}

resource "aws_sqs_queue" "this" {
  count = var.create ? 1 : 0
  name  = "${var.name}.fifo"
}

output "queue_arn" {
  value = try(aws_sqs_queue.this[0].arn, null)
}
"#;

#[test]
fn a_downloaded_module_is_used_at_its_version_and_gains_nothing() {
    let command = "extract aws_sqs_queue.jobs --into module.jobs --source acme/queue/aws";
    let repo = Repo::new(DOWNLOADED);
    repo.run(command).exits(0);
    repo.has("main.tf", "version = \"1.2.0\"\n\n  name = \"jobs\"").has("main.tf", "module.jobs.queue_arn");
    Repo::new(&DOWNLOADED.replace("jobs.arn", "jobs.url")).run(command).exits(3).says("has no output for");
    Repo::new(&DOWNLOADED.replace("modules.json", "other.json")).run(command).exits(3).says("is not downloaded");
}

const NETWORKS: &str = r#"
-- a/main.tf --
provider "aws" { region = "eu-west-1" }
variable "env" { type = string }
locals {
  prefix = "shop"
  cidr   = "10.0.0.0/16"
  tags   = { Env = var.env }
}
data "aws_availability_zones" "all" {}
resource "aws_vpc" "main" {
  cidr_block = local.cidr
  tags       = merge(local.tags, { Name = "${local.prefix}-staging" })
}
resource "aws_subnet" "private" {
  count             = 2
  vpc_id            = aws_vpc.main.id
  cidr_block        = cidrsubnet(local.cidr, 8, count.index)
  availability_zone = data.aws_availability_zones.all.names[count.index]
  tags              = { Name = "staging-private-${count.index}" }
}
output "ids" { value = aws_subnet.private[*].id }
-- b/main.tf --
provider "aws" { region = "eu-west-2" }
locals {
  prefix = "shop"
  cidr   = "10.1.0.0/16"
  tags   = { Env = "prod", Owner = "ops" }
}
data "aws_availability_zones" "all" {}
resource "aws_vpc" "main" {
  cidr_block           = local.cidr
  enable_dns_hostnames = true
  tags                 = merge(local.tags, { Name = "${local.prefix}-prod" })
}
resource "aws_subnet" "private" {
  count             = 3
  vpc_id            = aws_vpc.main.id
  cidr_block        = cidrsubnet(local.cidr, 8, count.index)
  availability_zone = data.aws_availability_zones.all.names[count.index]
  tags              = { Name = "prod-private-${count.index}" }
}
resource "aws_instance" "x" { subnet_id = aws_subnet.private[0].id }
"#;

#[test]
fn one_module_for_several_folders_has_a_variable_for_each_difference() {
    let repo = Repo::new(NETWORKS);
    let command = "extract aws_vpc.main aws_subnet.private --into module.net -C a -C b";
    repo.run(command).exits(1).says("--source");
    repo.run(&format!("{command} --source ../modules/net")).exits(0);
    repo.has("modules/net/main.tf", "prefix = \"shop\"")
        .has("modules/net/main.tf", "\"${var.environment}-private-${count.index}\"")
        .has("a/main.tf", "= \"staging\"")
        .lacks("a/main.tf", "enable_dns_hostnames")
        .has("b/main.tf", "enable_dns_hostnames = true")
        .has("b/main.tf", "module.net.private_subnet_ids[0]");
}

const QUEUES: &str = r#"
-- blue/main.tf --
module "queue" {
  source = "../queue"
  limit  = 10
}
-- green/main.tf --
module "queue" {
  source = "../queue"
  limit  = 99
}

output "alarm" {
  value = module.queue.alarm_id
}
-- queue/main.tf --
variable "limit" {
  type = number
}
resource "terraform_data" "this" {}
resource "terraform_data" "alarm" {
  input = { queue = terraform_data.this.id, limit = var.limit }
}
output "alarm_id" {
  value = terraform_data.alarm.id
}
"#;

#[test]
fn a_block_leaves_and_enters_a_shared_module_only_with_every_caller() {
    let repo = Repo::new(QUEUES);
    let out = "mv module.queue.terraform_data.alarm terraform_data.alarm -C blue";
    repo.run(out).exits(3).says("also used by");
    repo.run(&format!("{out} -C green")).exits(0);
    repo.has("blue/main.tf", "limit = 10 }")
        .has("green/main.tf", "value = terraform_data.alarm.id")
        .lacks("queue/main.tf", "alarm");

    let back = "mv terraform_data.alarm module.queue.terraform_data.alarm -C blue";
    repo.run(back).exits(3).says("also used by");
    repo.run(&format!("{back} -C green")).exits(0);
    repo.has("queue/main.tf", "limit = var.limit").has("green/main.tf", "= 99").lacks("green/main.tf", "resource");
}

const FLEET: &str = r#"
-- main.tf --
locals {
  nodes = { a = { size = 1 }, b = { size = 2 } }
  zones = { a = "east", b = "west" }
}

module "node" {
  source   = "./node"
  for_each = local.nodes
  name     = each.key
}

resource "a_disk" "data" {
  for_each = local.nodes
  name     = "${each.key}-data"
  node     = module.node[each.key].id
  size     = each.value.size
  zone     = local.zones[each.key]
}

output "disk" {
  value = a_disk.data["a"].id
}
-- node/main.tf --
variable "name" {}

resource "a_node" "this" {
  name = var.name
}

output "id" {
  value = a_node.this.id
}
"#;

#[test]
fn a_block_enters_and_leaves_a_repeated_call_one_instance_for_one() {
    let repo = Repo::new(FLEET);
    repo.run("mv a_disk.data module.node.a_disk.data").exits(0);
    repo.has("moved.tf", "to   = module.node[\"b\"].a_disk.data")
        .has("main.tf", "= local.zones[each.key]")
        .has("main.tf", "module.node[\"a\"].data_disk_id")
        .has("node/main.tf", "\"${var.name}-data\"")
        .has("node/main.tf", "node = a_node.this.id");
    repo.run("mv module.node.a_disk.data a_disk.data").exits(0);
    repo.has("main.tf", "for_each = local.nodes\n\n  name = \"${each.key}-data\"")
        .has("main.tf", "value = a_disk.data[\"a\"].id");
}

#[test]
fn readers_of_all_instances_follow_a_block_into_a_repeated_call() {
    let repo = Repo::new(FLEET);
    let values = "length(a_disk.data), { for key, disk in a_disk.data : key => disk.id }, values(a_disk.data)[*].id";
    repo.write("all.tf", format!("output \"all\" {{\n  value = [{values}]\n}}\n"));
    repo.run("mv a_disk.data module.node.a_disk.data").exits(0);
    repo.has("all.tf", "length(module.node), { for key, disk in module.node : key => disk.data_disk_id }")
        .has("all.tf", "values(module.node)[*].data_disk_id");

    let repo = Repo::new(FLEET);
    repo.write("all.tf", "output \"all\" {\n  value = [for disk in a_disk.data : [disk.id, disk]]\n}\n");
    repo.run("mv a_disk.data module.node.a_disk.data").exits(3);
}

#[test]
fn a_block_that_repeats_over_the_call_enters_it() {
    let repo = Repo::new(FLEET);
    repo.write("log.tf", "resource \"a_log\" \"this\" {\n  for_each = module.node\n  node     = each.value.id\n}\n");
    repo.run("mv a_log.this module.node.a_log.this").exits(0);
    repo.has("node/log.tf", "node = a_node.this.id");
}

#[test]
fn a_block_enters_a_call_that_the_same_switch_turns_on() {
    let root = |switch: &str| {
        let call = "module \"m\" {\n  source = \"./m\"\n  count  = var.on ? 1 : 0\n}\n";
        format!("variable \"on\" {{}}\n{call}resource \"a_log\" \"a\" {{\n  count = {switch}\n}}\n")
    };
    let repo = queue_and_module(&root("var.on ? 1 : 0"), QUEUE);
    repo.run("mv a_log.a module.m.a_log.a").exits(0);
    repo.has("moved.tf", "from = a_log.a[0]\n  to   = module.m[0].a_log.a");
    repo.run("mv module.m.a_log.a a_log.b").exits(0);
    queue_and_module(&root("var.on ? 0 : 1"), QUEUE).run("mv a_log.a module.m.a_log.a").exits(3);
    queue_and_module(&root("1"), QUEUE).run("mv a_log.a module.m.a_log.a").exits(3);
}

#[test]
fn other_instances_than_the_calls_block() {
    let command = "mv a_disk.data module.node.a_disk.data";
    let more = FLEET.replace(
        "for_each = local.nodes\n  name     = \"",
        "for_each = merge(local.nodes, { c = { size = 3 } })\n  name = \"",
    );
    Repo::new(&more).run(command).exits(3);
    let fewer =
        FLEET.replace("for_each = local.nodes\n  name     = \"", "for_each = { a = { size = 1 } }\n  name = \"");
    Repo::new(&fewer).run(command).exits(3);
    Repo::new(&FLEET.replace("module.node[each.key]", "module.node[\"a\"]"))
        .run(command)
        .exits(3)
        .says("its own instance");
}

#[test]
fn a_block_that_leaves_a_repeated_call_waits_for_the_call() {
    let repo = Repo::new(FLEET);
    repo.write("node/log.tf", "resource \"a_log\" \"this\" {\n  depends_on = [a_node.this]\n}\n");
    repo.run("mv module.node.a_log.this a_log.node").exits(0);
    repo.has("log.tf", "depends_on = [module.node]");
}

/// A root with a queue, and a module `m` that has one too.
fn queue_and_module(root: &str, module: &str) -> Repo {
    Repo::new(&format!("-- main.tf --\n{root}\n-- m/main.tf --\n{module}\n"))
}

const ONTO: &str = "extract aws_sqs_queue.a --into module.m --source ./m";
const QUEUE: &str = "resource \"aws_sqs_queue\" \"a\" {}\n";

fn requiring(version: &str) -> String {
    format!("terraform {{\n  required_providers {{\n    aws = {{ version = \"{version}\" }}\n  }}\n}}\n{QUEUE}")
}

#[test]
fn a_typed_variable_takes_what_the_provider_converted_to_that_type() {
    let module = |kind: &str, argument: &str| {
        format!("variable \"v\" {{ type = {kind} }}\nresource \"aws_sqs_queue\" \"this\" {{\n  {argument}\n}}")
    };
    for (ours, kind, theirs, code) in [
        ("name = var.env", "string", "name = var.v", 0),
        ("name = \"jobs-${var.env}\"", "string", "name = \"jobs-${var.v}\"", 0),
        ("tags = { Env = var.env }", "map(string)", "tags = var.v", 0),
        ("tags = { Env = var.env }", "string", "tags = { Env = var.v }", 0),
        ("delay_seconds = var.env", "number", "delay_seconds = var.v", 0),
        ("name = var.env", "number", "name = var.v", 3),
    ] {
        let root = format!("variable \"env\" {{}}\nresource \"aws_sqs_queue\" \"a\" {{\n  {ours}\n}}");
        queue_and_module(&root, &module(kind, theirs)).run(ONTO).exits(code);
    }
}

#[test]
fn a_module_that_the_root_could_not_load_is_refused() {
    queue_and_module(&requiring("~> 6.0"), &requiring("~> 5.0")).run(ONTO).exits(3).says("no version of hashicorp/aws");

    let locked = queue_and_module(&requiring("~> 6.0"), &requiring(">= 6.5"));
    locked
        .write(".terraform.lock.hcl", "provider \"registry.terraform.io/hashicorp/aws\" {\n  version = \"6.1.0\"\n}\n");
    locked.run(ONTO).exits(3).says("no version of hashicorp/aws");
    queue_and_module(&requiring("~> 6.0"), &requiring(">= 6.5")).run(ONTO).exits(0);

    let older = format!("terraform {{\n  required_version = \"~> 1.5.0\"\n}}\n{QUEUE}");
    queue_and_module(QUEUE, &older).run(ONTO).exits(3).says("requires another version");

    Repo::new(&format!("-- main.tf --\n{QUEUE}-- m/main.tofu --\n{QUEUE}")).run(ONTO).exits(3).says("would not read");
}

#[test]
fn a_shared_module_pins_a_provider_only_as_all_its_callers_do() {
    for (other, is_pinned) in [("6.1.0", true), ("6.2.0", false)] {
        let repo = Repo::new(&format!("-- a/main.tf --\n{}-- b/main.tf --\n{}", requiring("6.1.0"), requiring(other)));
        repo.run("extract aws_sqs_queue.a --into module.m --source ../m -C a -C b").exits(0);
        assert_eq!(repo.read("m/versions.tf").contains("6.1.0"), is_pinned);
    }
}

#[test]
fn a_move_into_a_module_joins_that_modules_own_moves_at_their_start() {
    let moved = "moved {\n  from = aws_sqs_queue.old\n  to   = aws_sqs_queue.a\n}";
    let repo = queue_and_module(QUEUE, &format!("{QUEUE}{moved}"));
    repo.run(ONTO).exits(0);
    repo.has("moved.tf", "to   = module.m.aws_sqs_queue.old");
}

#[test]
fn a_module_may_ask_who_its_provider_is_and_read_nothing_else() {
    queue_and_module(QUEUE, &format!("{QUEUE}data \"aws_partition\" \"this\" {{}}")).run(ONTO).exits(0);
    queue_and_module(QUEUE, &format!("{QUEUE}data \"aws_vpc\" \"this\" {{}}")).run(ONTO).exits(3);
}

#[test]
fn undo_keeps_a_module_that_has_gained_a_caller() {
    let repo = Repo::new(&format!("-- main.tf --\n{QUEUE}"));
    repo.run("extract aws_sqs_queue.a --into module.m").exits(0);
    repo.write("z.tf", "module \"z\" {\n  source = \"./modules/m\"\n}\n");
    repo.run("undo").exits(3).says("z.tf calls modules/m");
}

#[test]
fn a_modules_conditions_and_case_functions_are_worked_out_for_literals() {
    let module = |condition: &str| {
        format!(
            "variable \"v\" {{\n  validation {{\n    condition     = {condition}\n    error_message = \"No.\"\n  }}\n}}\n\
             resource \"aws_sqs_queue\" \"this\" {{\n  name = lower(var.v)\n}}"
        )
    };
    for (name, condition, code) in [
        ("10.0.0.0/16", "can(cidrhost(var.v, 0))", 0),
        ("10.0.0.0/16", "cidrsubnet(var.v, 8, 2) == \"10.0.2.0/24\"", 0),
        ("jobs", "can(cidrhost(var.v, 0))", 3),
        ("jobs", "var.v == \"\"", 3),
        ("Jobs", "var.v != \"\"", 3),
    ] {
        let root = format!("resource \"aws_sqs_queue\" \"a\" {{\n  name = \"{name}\"\n}}");
        queue_and_module(&root, &module(condition)).run(ONTO).exits(code);
    }
}

#[test]
fn very_many_blocks_are_paired_by_their_literals() {
    let queue =
        |label: String, number: usize| format!("resource \"aws_sqs_queue\" \"{label}\" {{ name = \"q{number}\" }}\n");
    let ours = String::from_iter((0..120).map(|number| queue(format!("old{number}"), number)));
    let theirs = String::from_iter((0..120).map(|number| queue(format!("this{number}"), 119 - number)));
    let repo = queue_and_module(&ours, &theirs);
    repo.run("extract aws_sqs_queue.* --into module.m --source ./m").exits(0);
    repo.has("moved.tf", "from = aws_sqs_queue.old0\n  to   = module.m.aws_sqs_queue.this119");
}

/// A root that calls `mid`, which calls `leaf` with `arguments`. `more` is the rest of `mid`.
fn two_levels(arguments: &str, more: &str) -> Repo {
    Repo::new(&format!(
        "-- main.tf --\nmodule \"m\" {{\n  source = \"./mid\"\n}}\n\
         -- leaf/main.tf --\nresource \"terraform_data\" \"x\" {{}}\noutput \"id\" {{\n  value = terraform_data.x.id\n}}\n\
         -- mid/main.tf --\nmodule \"l\" {{\n  source = \"../leaf\"\n{arguments}\n}}\n{more}"
    ))
}

fn reader(value: &str) -> String {
    format!("resource \"terraform_data\" \"w\" {{\n  input = {value}\n}}")
}

#[test]
fn an_output_does_not_take_a_name_that_a_caller_asks_for_in_vain() {
    let repo = two_levels("", &reader("try(module.l.x_id, \"none\")"));
    repo.run("mv output.id output.x_id -C leaf").exits(3).says("would change");
    repo.run("mv output.id output.other -C leaf").exits(0);
}

#[test]
fn the_name_after_a_splat_of_a_map_of_modules_is_a_key() {
    let repo = two_levels("for_each = toset([\"blue\"])", &reader("module.l[*].blue.id"));
    repo.run("prune --unused").exits(0);
    repo.has("leaf/main.tf", "output \"id\"").run("mv output.id output.z -C leaf").exits(3);
}

#[test]
fn nothing_moves_to_an_address_that_a_caller_has_removed() {
    let repo = two_levels("", "removed {\n  from = module.l.terraform_data.z\n}");
    repo.run("mv terraform_data.x terraform_data.z -C leaf").exits(3).says("both declared and removed");
}

#[test]
fn a_renamed_output_follows_in_a_mock_two_levels_above() {
    let test = "override_module {\n  target  = module.m.module.l\n  outputs = { id = \"k\" }\n}\nrun \"a\" {}";
    let repo = two_levels("", &format!("-- a.tftest.hcl --\n{test}"));
    repo.run("mv output.id output.z -C leaf").exits(0);
    repo.has("a.tftest.hcl", "outputs = { z = \"k\" }");
}

#[cfg(unix)]
#[test]
fn a_variable_is_renamed_in_roots_that_share_a_file_of_values_at_once_or_in_turn() {
    for commands in [&["-C envs/*"][..], &["-C envs/a", "-C envs/b"]] {
        let root = format!("variable \"n\" {{}}\n{}", reader("var.n"));
        let repo = Repo::new(&format!(
            "-- common.tfvars --\nn = 1\n-- envs/a/main.tf --\n{root}\n-- envs/b/main.tf --\n{root}"
        ));
        for name in ["a", "b"] {
            std::os::unix::fs::symlink("../../common.tfvars", repo.path(&format!("envs/{name}/a.auto.tfvars")))
                .unwrap();
        }
        for folders in commands {
            repo.run(&format!("mv var.n var.k {folders}")).exits(0);
        }
        assert_eq!(repo.read("common.tfvars"), "k = 1\n");
    }
}

#[test]
fn outputs_of_several_roots_are_renamed_each_in_its_own_readers() {
    let mut files = String::new();
    for name in ["a", "b", "c"] {
        let state = format!("bucket = \"states\", key = \"{name}\"");
        let backend = format!("terraform {{\n  backend \"s3\" {{\n{}\n  }}\n}}", state.replace(", ", "\n"));
        files += &format!("-- {name}/base/main.tf --\n{backend}\noutput \"old\" {{\n  value = 1\n}}\n");
        let data =
            format!("data \"terraform_remote_state\" \"base\" {{\n  backend = \"s3\"\n  config = {{ {state} }}\n}}");
        files +=
            &format!("-- {name}/app/main.tf --\n{data}\n{}\n", reader("data.terraform_remote_state.base.outputs.old"));
    }
    let repo = Repo::new(&files);
    repo.run("mv output.old output.new -C a/base -C c/base").exits(0);
    repo.has("a/app/main.tf", "outputs.new").has("b/app/main.tf", "outputs.old").has("c/app/main.tf", "outputs.new");
}
