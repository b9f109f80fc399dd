//! Test files that a lift leaves short of a provider, and the references in test and query files.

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

fn with_test(name: &str, text: &str) -> Repo {
    let repo = Repo::new(PROJECT);
    repo.write(name, text);
    repo
}

#[test]
fn a_root_that_mocks_a_provider_mocks_the_new_alias_with_the_same_data() {
    let mock = "mock_provider \"aws\" {\n  source = \"./data\"\n}\n";
    let repo = with_test("tests/main.tftest.hcl", &format!("{mock}\nrun \"all\" {{}}\n"));
    repo.migrate("").hides("test-providers");
    let added = "mock_provider \"aws\" {\n  alias  = \"eu_west_1\"\n  source = \"./data\"\n}\n";
    assert_eq!(repo.read("tests/main.tftest.hcl"), format!("{mock}\n{added}\nrun \"all\" {{}}\n"));
    repo.run("undo").exits(0);
    repo.lacks("tests/main.tftest.hcl", "alias");
}

#[test]
fn a_test_that_lacks_nothing_stays() {
    for (name, text) in [
        ("tests/main.tftest.hcl", "run \"real\" {}"),
        ("app/tests/app.tftest.hcl", &format!("{OWN}run \"alone\" {{}}")),
    ] {
        let repo = with_test(name, text);
        repo.migrate("").hides("test-providers");
        assert_eq!(repo.read(name), text);
    }
}

#[test]
fn a_modules_own_test_is_given_the_block_that_it_loses() {
    let repo = with_test("app/app.tofutest.hcl", "run \"alone\" {}\r\n");
    repo.migrate("").hides("s3cr3t");
    assert!(
        repo.read("app/app.tofutest.hcl")
            .starts_with("provider \"aws\" {\r\n  alias  = \"own\"\r\n  region = \"eu-west-1\"\r\n")
    );
}

#[test]
fn a_variable_is_written_out_only_if_every_run_gives_it_the_same_value() {
    let with_variable = |test: &str| {
        let repo = with_test("app/app.tftest.hcl", test);
        let module = repo.read("app/main.tf").replace("\"eu-west-1\"", "\"${local.area}-1\"");
        repo.write(
            "app/main.tf",
            module + "variable \"area\" {\n  default = \"eu\"\n}\nlocals {\n  area = var.area\n}\n",
        );
        repo
    };
    let run = |name: &str, area: &str| format!("run \"{name}\" {{\n  variables {{\n    area = \"{area}\"\n  }}\n}}\n");
    let repo = with_variable(&(run("a", "us") + &run("b", "us")));
    repo.migrate("");
    repo.has("app/app.tftest.hcl", "region = \"us-1\"");
    for test in [run("a", "us") + &run("b", "ap"), "run \"a\" {}\n".to_owned()] {
        let repo = with_variable(&test);
        repo.migrate("").says("warning[test-providers]").says("block for aws.own");
        assert_eq!(repo.read("app/app.tftest.hcl"), test);
    }
}

#[test]
fn a_run_with_a_map_gets_the_entry() {
    let run = "run \"alone\" {\n  module {\n    source = \"./app\"\n  }\n  providers = { aws = aws }\n}";
    let repo = with_test("tests/app.tftest.hcl", &format!("{MOCK}{run}"));
    repo.migrate("");
    repo.has("tests/app.tftest.hcl", OWN).has("tests/app.tftest.hcl", "providers = { aws = aws, aws.own = aws.own }");
}

#[test]
fn a_test_in_json_gets_a_warning_and_no_edit() {
    let test = r#"{"mock_provider": {"aws": {}}, "run": {"all": {}}}"#;
    let repo = with_test("tests/main.tftest.json", test);
    repo.migrate("").says("warning[test-providers]").says("block for aws.eu_west_1");
    assert_eq!(repo.read("tests/main.tftest.json"), test);
}

const READ_FROM_ELSEWHERE: &str =
    "-- main.tf --\nvariable \"size\" {}\nprovider \"aws\" {\n  alias = \"x\"\n}\nresource \"aws_vpc\" \"old\" {}";

#[test]
fn a_rename_reaches_a_test_in_json() {
    let test = r#"{"run": {"all": {"variables": {"size": 1}, "expect_failures": ["aws_vpc.old"],
        "assert": [{"condition": "${aws_vpc.old.id != var.size}", "error_message": "no"}]}}}"#;
    let repo = Repo::new(READ_FROM_ELSEWHERE);
    repo.write("tests/main.tftest.json", test);
    repo.run("mv aws_vpc.old aws_vpc.new").exits(0);
    repo.run("mv var.size var.width").exits(0);
    assert_eq!(repo.read("tests/main.tftest.json"), test.replace(".old", ".new").replace("size", "width"));
}

#[test]
fn a_rename_reaches_a_query() {
    let query = "list \"aws_vpc\" \"all\" {\n  provider = aws.x\n  limit    = var.size\n}\n";
    let repo = Repo::new(READ_FROM_ELSEWHERE);
    repo.write("main.tfquery.hcl", query);
    repo.run("mv provider.aws.x provider.aws.y").exits(0);
    repo.run("mv var.size var.width").exits(0);
    assert_eq!(repo.read("main.tfquery.hcl"), query.replace("aws.x", "aws.y").replace("size", "width"));
}
