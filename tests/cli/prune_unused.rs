//! `prune --unused`.

use crate::repo::Repo;

const TWO_ROOTS: &str = r#"
-- live/a/main.tf --
variable "zone" {}

variable "colour" {}

module "queue" {
  source = "../../modules/queue"

  zone  = var.zone
  shade = var.colour
}

output "id" {
  value = module.queue.id
}
-- live/a/terraform.tfvars --
zone   = "b"
colour = "red"
-- live/a/prod.tfvars --
colour = "blue"
-- live/b/main.tf --
module "queue" {
  source = "../../modules/queue"
  zone   = "c"
  shade  = "none"
}
-- modules/queue/main.tf --
variable "zone" {}

variable "shade" {}

locals {
  first  = upper(local.second)
  second = var.shade
  spare  = 1
}

resource "a_queue" "this" {
  zone = var.zone
}

output "id" {
  value = a_queue.this.id
}

output "banner" {
  value = local.first
}
"#;

#[test]
fn a_name_limits_it_to_that_and_what_it_leaves_unused() {
    let repo = Repo::new(TWO_ROOTS);
    repo.run("prune --unused output.id var.shade -C modules/queue")
        .exits(0)
        .says("Something that stays reads it")
        .says("Nothing to do");
    repo.run("prune --unused output.banner -C modules/queue").exits(0);
    repo.has("modules/queue/main.tf", "locals { spare = 1 }").lacks("modules/queue/main.tf", "shade");
    repo.lacks("live/a/main.tf", "colour").lacks("live/b/main.tf", "shade");
    assert_eq!(repo.read("live/a/terraform.tfvars"), "zone = \"b\"\n");
    assert_eq!(repo.read("live/a/prod.tfvars"), "", "a pipeline may name the file");
}

#[test]
fn an_output_stays_while_a_caller_takes_the_whole_module_or_a_test_reads_it() {
    let readers = [
        ("live/b/all.tf", "output \"all\" {\n  value = module.queue\n}\n"),
        (
            "modules/queue/a.tftest.hcl",
            "run \"a\" {\n  assert {\n    condition = output.banner != \"\"\n    error_message = \"x\"\n  }\n}\n",
        ),
    ];
    for (name, text) in readers {
        let repo = Repo::new(TWO_ROOTS);
        repo.write(name, text);
        repo.run("prune --unused").exits(0);
        repo.has("modules/queue/main.tf", "banner").lacks("modules/queue/main.tf", "spare");
    }
}

#[test]
fn a_module_that_may_be_published_keeps_its_interface() {
    let repo = Repo::new(
        "-- main.tf --\nvariable \"legacy\" {}\n\nlocals {\n  dead = 1\n}\n\noutput \"id\" {\n  value = 1\n}\n\
         -- examples/basic/main.tf --\nmodule \"m\" {\n  source = \"../..\"\n  legacy = 1\n}",
    );
    repo.run("prune --unused").exits(0).says("may be published");
    repo.has("main.tf", "legacy").has("main.tf", "output").lacks("main.tf", "dead");
}

#[test]
fn an_alias_goes_only_if_no_block_names_it_and_every_state_was_read() {
    let repo = Repo::new(
        "-- main.tf --\nlocals {\n  far = \"x\"\n}\n\nprovider \"a\" {\n  alias = \"far\"\n  region = local.far\n}\n\n\
         provider \"a\" {\n  alias = \"near\"\n}\n\nresource \"a_vm\" \"this\" {\n  provider = a.near\n}\n\
         -- backend.tf --\nterraform {\n  backend \"s3\" {}\n}",
    );
    repo.run("prune --unused").exits(0).says("Nothing to do");
    repo.write("backend.tf", "terraform {\n  backend \"local\" {}\n}\n");
    repo.run("prune --unused --no-other-states").exits(0);
    repo.lacks("main.tf", "far").has("main.tf", "alias = \"near\"");
}

#[test]
fn a_data_source_goes_only_when_it_is_named() {
    let repo = Repo::new(
        "-- main.tf --\nlocals {\n  name = \"a\"\n}\n\ndata \"a_b\" \"idle\" {\n  name = local.name\n}\n\ndata \"a_b\" \"read\" {}\n\noutput \"id\" {\n  value = data.a_b.read.id\n}\n",
    );
    repo.run("prune --unused").exits(0).says("nothing reads data.a_b.idle");
    repo.run("prune --unused data.a_b.idle data.a_b.read").exits(0).says("data.a_b.read stays");
    repo.lacks("main.tf", "idle").lacks("main.tf", "locals").has("main.tf", "\"read\"");
}

#[test]
fn the_heading_of_a_tfvars_file_stays() {
    let code =
        "terraform {\n  backend \"s3\" {}\n}\nvariable \"a\" {}\nvariable \"b\" {}\noutput \"b\" { value = var.b }";
    for (gap, left) in [("", "# Production\nb = 2\n"), ("\n", "b = 2\n")] {
        let repo = Repo::new(&format!("-- main.tf --\n{code}\n-- prod.tfvars --\n# Production\na = 1\n{gap}b = 2\n"));
        repo.run("prune --unused").exits(0);
        assert_eq!(repo.read("prod.tfvars"), left);
    }
}
