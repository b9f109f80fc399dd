//! `.tftest.hcl` files that a lift leaves short of a provider.

use crate::repo::Repo;

const PROJECT: &str = r#"
-- main.tf --
module "app" {
  source = "./app"
}
-- app/main.tf --
provider "aws" {
  alias  = "own"
  region = "eu-west-1"
  token  = "s3cr3t-Value"
}

resource "aws_vpc" "this" {
  provider = aws.own
}
"#;
const MOCK: &str = "mock_provider \"aws\" {}\n";
const OWN: &str = "mock_provider \"aws\" {\n  alias = \"own\"\n}\n";

/// What to do next, if the test file gets a warning.
fn advice(name: &str, text: &str) -> Option<String> {
    let repo = Repo::new(PROJECT);
    repo.write(name, text);
    let report: serde_json::Value =
        serde_json::from_str(&repo.migrate("--format json").hides("s3cr3t").stdout).unwrap();
    let warning = report["diagnostics"].as_array()?.iter().find(|message| message["id"] == "test-providers")?;
    assert_eq!(warning["file"], name);
    Some(warning["next"].as_str()?.to_owned())
}

#[test]
fn a_root_that_mocks_a_provider_is_told_to_mock_the_new_alias() {
    let next = advice("tests/main.tftest.hcl", &format!("{MOCK}run \"all\" {{}}")).unwrap();
    assert_eq!(next, "Add this to the file:\nmock_provider \"aws\" {\n  alias = \"app_own\"\n}");
    assert_eq!(advice("tests/main.tftest.hcl", "run \"real\" {}"), None);
}

#[test]
fn a_modules_own_test_is_given_the_block_that_it_loses() {
    let next = advice("app/app.tofutest.hcl", "run \"alone\" {}").unwrap();
    assert!(next.contains("provider \"aws\" {\n  alias  = \"own\"\n  region = \"eu-west-1\"\n"), "{next}");
    assert_eq!(advice("app/tests/app.tftest.hcl", &format!("{OWN}run \"alone\" {{}}")), None);
}

#[test]
fn a_run_with_a_map_is_told_the_entry() {
    let run = "run \"alone\" {\n  module {\n    source = \"./app\"\n  }\n  providers = { aws = aws }\n}";
    let next = advice("tests/app.tftest.hcl", &format!("{MOCK}{OWN}{run}")).unwrap();
    assert_eq!(next, "Add `aws.own = aws.own` to the providers of run \"alone\".");
    assert_eq!(advice("tests/app.tftest.hcl", &format!("{MOCK}{}", run.replace("aws = aws", "aws.own = aws"))), None);
}
