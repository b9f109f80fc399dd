//! What only the newest engines read: `import` in a module, OpenTofu's `language`, and Terraform's own migration files.

use crate::repo::Repo;

const IMPORT_IN_A_MODULE: &str = r#"
-- main.tf --
module "logs" {
  source = "./logs"
  name   = "acme"
}
-- logs/main.tf --
variable "name" {
  type = string
}

resource "aws_s3_bucket" "b" {
  bucket = var.name
}

import {
  to = aws_s3_bucket.b
  id = var.name
}
"#;

#[test]
fn an_import_in_a_module_follows_a_rename() {
    let repo = Repo::new(IMPORT_IN_A_MODULE);
    repo.run("mv -C logs aws_s3_bucket.b aws_s3_bucket.logs").exits(0);
    repo.has("logs/main.tf", "import { to = aws_s3_bucket.logs id = var.name }");
    repo.run("mv module.logs module.audit").exits(0);
}

#[test]
fn an_import_in_a_module_is_never_lost() {
    for command in ["inline module.logs", "mv module.logs.aws_s3_bucket.b aws_s3_bucket.b"] {
        let repo = Repo::new(IMPORT_IN_A_MODULE);
        let before = repo.files();
        match repo.run(command).code {
            0 => _ = repo.has("main.tf", "import { to = aws_s3_bucket.b"),
            code => assert_eq!((code, before), (3, repo.files()), "{command}"),
        }
    }
    let repo = Repo::new(IMPORT_IN_A_MODULE);
    repo.run("prune --no-other-states").exits(0);
    repo.has("logs/main.tf", "import {");
}

#[test]
fn a_language_block_shows_that_the_engine_is_opentofu() {
    let repo = Repo::new("-- main.tf --\nlanguage {\n  edition = tofu2024\n}\n\nresource \"aws_vpc\" \"a\" {}");
    repo.run("mv aws_vpc.a aws_vpc.b").exits(0).says("OpenTofu 1.12");
}

#[test]
fn a_migration_file_of_terraforms_own_is_named_as_such() {
    let own = "from {\n  backend \"local\" {}\n}\n";
    let repo = Repo::new("-- main.tf --\nresource \"aws_vpc\" \"a\" {}");
    repo.write("state.tfmigrate.hcl", own);
    repo.write("tfmigrate/state.tfmigrate.hcl", own);
    repo.run("plan --detailed-exitcode").exits(0);
    repo.run("apply state.tfmigrate.hcl").exits(1).says("state.tfmigrate.hcl:1").says("terraform state migrate");
}
