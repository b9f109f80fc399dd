//! `for-each --as` with a block that has a `for_each` already.

use crate::repo::Repo;

const QUEUES: &str = r#"
-- main.tf --
locals {
  queues = {
    mail = {
      delay = 5
      team  = "web"
    }
  }
}

resource "aws_sqs_queue" "all" {
  for_each      = local.queues
  name          = "app-${each.key}"
  delay_seconds = each.value.delay
  tags          = { team = each.value.team }
}

# For the batch.
resource "aws_sqs_queue" "jobs" {
  name          = "app-jobs"
  delay_seconds = 60
  tags          = { team = "data" }
}

output "jobs" {
  value = aws_sqs_queue.jobs.id
}
"#;

const JOIN: &str = "for-each aws_sqs_queue.jobs --as aws_sqs_queue.all";

#[test]
fn a_block_becomes_an_entry_of_the_map() {
    let repo = Repo::new(QUEUES);
    repo.run(JOIN).exits(0);
    repo.has(
        "main.tf",
        "    }\n    # For the batch.\n    jobs = {\n      delay = 60\n      team  = \"data\"\n    }\n  }\n",
    );
    repo.has("main.tf", "value = aws_sqs_queue.all[\"jobs\"].id").lacks("main.tf", "\"aws_sqs_queue\" \"jobs\"");
    repo.has("moved.tf", "to   = aws_sqs_queue.all[\"jobs\"]");
}

#[test]
fn a_block_becomes_an_element_of_the_set() {
    let user = |name: &str, body: &str| format!("resource \"aws_iam_user\" \"{name}\" {{\n{body}\n}}\n");
    let all = user("all", "  for_each = toset([\"ann\"])\n  name     = each.value");
    let repo = Repo::new(&format!("-- main.tf --\n{all}\n# Bob is away.\n{}", user("bob", "  name = \"bob\"")));
    repo.run("for-each aws_iam_user.bob --as aws_iam_user.all --keys ann").exits(1).says("has the key \"ann\" already");
    repo.run("for-each aws_iam_user.bob --as aws_iam_user.all").exits(0);
    assert_eq!(repo.read("main.tf"), format!("# Bob is away.\n{}", all.replace("\"ann\"", "\"ann\", \"bob\"")));
}

#[test]
fn it_blocks_where_the_object_or_a_reader_of_the_collection_would_change() {
    let follower = "resource \"aws_sns_topic\" \"all\" {\n  for_each = local.queues\n  name     = each.key\n}\n";
    let reader = "output \"all\" {\n  value = keys(aws_sqs_queue.all)\n}\n";
    for text in [QUEUES.replace("app-jobs", "jobs"), QUEUES.to_owned() + follower, QUEUES.to_owned() + reader] {
        let repo = Repo::new(&text);
        let files = repo.files();
        repo.run(JOIN).exits(3);
        assert_eq!(repo.files(), files);
    }
}
