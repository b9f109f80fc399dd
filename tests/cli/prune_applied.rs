//! `prune --applied`, and `prune` from the top of a repository.

use crate::repo::Repo;

const FILES: &str = r#"
-- live/prod/main.tf --
terraform {
  backend "s3" {
    bucket = "states"
    key    = "prod"
  }
}

module "net" {
  source = "../../modules/net"
}

moved {
  from = module.network
  to   = module.net
}
-- modules/net/main.tf --
resource "a_net" "this" {}
-- modules/net/moved.tf --
moved {
  from = a_net.main
  to   = a_net.this
}
-- library/main.tf --
variable "name" {}

resource "a_b" "this" {}

moved {
  from = a_b.old
  to   = a_b.this
}
"#;

#[test]
fn without_states_or_a_commit_everything_stays() {
    let repo = Repo::new(FILES);
    repo.commit();
    let before = repo.files();
    repo.run("prune").exits(0).says("--applied");
    assert_eq!(repo.files(), before);
}

#[test]
fn what_was_there_at_the_commit_goes_in_every_module_that_is_not_published() {
    let repo = Repo::new(FILES);
    repo.commit();
    repo.write("live/prod/new.tf", "resource \"a_b\" \"d\" {}\n\nmoved {\n  from = a_b.c\n  to   = a_b.d\n}\n");
    repo.run("prune --applied HEAD").exits(0).says("a_b.c -> a_b.d stays").says("may be published");
    repo.lacks("live/prod/main.tf", "moved").has("live/prod/new.tf", "moved").has("library/main.tf", "moved");
    assert!(!repo.path("modules/net/moved.tf").exists());
}

#[test]
fn words_that_name_no_commit_are_not_taken_for_now() {
    let repo = Repo::new(FILES);
    repo.commit();
    repo.run("prune --applied yesteryear").exits(1).says("neither a commit");
    repo.run("prune --applied 1990-01-01").exits(1);
}

#[test]
fn a_comment_stays_with_the_block_that_a_moved_block_led_into() {
    let block = "resource \"a_b\" \"d\" {}\n";
    let moves = "moved {\n  from = a_b.b\n  to   = a_b.c\n}\nmoved {\n  from = a_b.c\n  to   = a_b.d\n}\n";
    let repo = Repo::new(FILES);
    repo.write("live/prod/new.tf", format!("# The records.\n{moves}{block}"));
    repo.commit();
    repo.run("prune --applied HEAD -C live/prod").exits(0);
    assert_eq!(repo.read("live/prod/new.tf"), format!("# The records.\n{block}"));
}
