//! What is not understood stops the steps that it could bear on, and no others.

use crate::repo::Repo;

const MODULE: &str = "variable \"region\" {\n  default = \"m\"\n}\nprovider \"aws\" {\n  region = var.region\n}";

/// The root `live` calls the module `m`, with `inside` in the call, and the module `plain`.
fn repo(inside: &str, more: &str) -> Repo {
    Repo::new(&format!(
        "-- live/main.tf --\nmodule \"m\" {{\n  source = \"../m\"\n  {inside}\n}}\n\
         -- plain/main.tf --\nlocals {{}}\n-- m/main.tf --\n{MODULE}\n{more}"
    ))
}

#[test]
fn what_could_bear_on_a_lift_stops_it() {
    for (inside, more, named) in [
        ("lifecycle {\n    novelty = true\n  }", "", "the `lifecycle` block of module.m"),
        ("_ {\n    region = \"us-east-1\"\n  }", "", "the `_` block of module.m"),
        ("", "novelty \"x\" {}", "the `novelty` block"),
        ("", "resource \"aws_vpc\" \"x\" {\n  lifecycle {\n    novelty = 1\n  }\n}", "`novelty` in this lifecycle"),
        ("", "-- live/more.tf --\nterraform {\n  experiments = [novelty]\n}", "the experiment `novelty`"),
        ("", "-- live/more.tf.json --\n{\"novelty\": {}}", "`novelty` at the top"),
        ("", "-- live/a.tfquery.hcl --\nprovider \"aws\" {\n  alias = \"m\"\n}", "in a query file"),
        ("", "-- stack/a.tfcomponent.hcl --\ncomponent \"m\" {\n  source = \"../m\"\n}", "a stack calls"),
        ("", "-- live/terragrunt.hcl --\nnovelty = 1", "Terragrunt's `novelty`"),
        ("", "-- live/terragrunt.hcl --\nterraform {\n  exclude_from_copy = [\"main.*\"]\n}", "exclude_from_copy"),
        (
            "",
            "-- live/terragrunt.hcl --\nterraform {\n  before_hook \"a\" {\n    execute = [\"cp\", \"../p.tf\", \".\"]\n  }\n}",
            "a hook",
        ),
    ] {
        repo(inside, more).blocked("", "not-understood").says(named);
    }
}

#[test]
fn what_cannot_bear_on_a_lift_does_not_stop_it() {
    for more in [
        "-- live/more.tf --\nmodule \"plain\" {\n  source = \"../plain\"\n  lifecycle {\n    enabled = true\n  }\n}",
        "resource \"aws_vpc\" \"x\" {\n  lifecycle {\n    enabled = true\n  }\n}",
        "variable \"other\" {\n  default = 1\n  novelty = 1\n}",
        "-- other/main.tf --\nnovelty {}",
        "# tfmigrate:ignore not-understood\nnovelty {}",
        "-- live/terragrunt.hcl --\nterraform {\n  exclude_from_copy = [\"*.md\", \"examples/**\"]\n}",
    ] {
        repo("", more).migrate("");
    }
}

#[test]
fn a_caller_is_found_under_any_form_of_source() {
    let json = r#"{"locals": {"up": ".."}, "module": {"m": {"source": "${local.up}/m"}}}"#;
    repo("", &format!("-- other/main.tf.json --\n{json}")).blocked("", "unknown-module-source");
    let repo = repo("", "");
    let url = format!("file://{}", repo.path("m").to_string_lossy().replace('\\', "/"));
    repo.write("other/main.tf", format!("module \"m\" {{\n  source = \"{url}\"\n}}\n"));
    repo.migrate("");
    repo.has("other/main.tf", "providers = {");
}

#[test]
fn a_state_that_was_not_read_is_never_said_to_be_done() {
    let backend = |body: &str| Repo::new(&format!("-- main.tf --\nterraform {{\n  backend {body}\n}}"));
    backend("\"oci\" {\n    bucket = \"a\"\n  }").run("plan").says("Not read: the oci state").hides("Nothing to do.");
    backend("\"local\" {\n    path = \"${var.stage}.tfstate\"\n  }")
        .run("plan")
        .says("computed")
        .hides("Nothing to do.");
    Repo::new("-- main.tf --\nlocals {}").run("plan").says("Nothing to do.");
}
