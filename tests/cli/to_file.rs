//! `mv --to-file`.

use crate::repo::Repo;

const MAIN: &str = r#"
-- main.tf --
terraform {
  required_version = ">= 1.5"
}

locals {
  # In gigabytes.
  size = 20
  name = "shop"
}

# --- Storage ---

resource "a_db" "orders" {
    size=local.size   # not tidy
}

resource "a_bucket" "logs" {}

# --- Compute ---

resource "a_vm" "web" {
  name   = local.name
  script = <<-EOT
    start
  EOT
}
"#;

#[test]
fn blocks_keep_their_bytes_and_take_their_heading_along() {
    let repo = Repo::new(MAIN);
    repo.run("mv a_bucket.logs 'a_db.*' local.size --to-file storage.tf").exits(0);
    let expected = "locals {\n  # In gigabytes.\n  size = 20\n}\n\n# --- Storage ---\n\nresource \"a_db\" \"orders\" {\n    \
                    size=local.size   # not tidy\n}\n\nresource \"a_bucket\" \"logs\" {}\n";
    assert_eq!(repo.read("storage.tf"), expected);
    repo.lacks("main.tf", "Storage").has("main.tf", "locals { name = \"shop\" } # --- Compute ---");

    repo.run("mv terraform locals a_vm.web --to-file storage.tf").exits(0);
    assert!(!repo.path("main.tf").exists());
    repo.has("storage.tf", "\"logs\" {} terraform {");
}

#[test]
fn a_new_file_has_the_line_ends_of_its_source_and_a_heredoc_keeps_its_own() {
    let repo = Repo::new(MAIN);
    repo.write("main.tf", repo.read("main.tf").replace('\n', "\r\n"));
    repo.write("unix.tf", "# Empty.\n");
    repo.run("mv a_vm.web --to-file unix.tf").exits(3).says("line ends");
    repo.run("mv a_vm.web --to-file web.tf").exits(0);
    assert!(!repo.read("web.tf").replace("\r\n", "").contains('\n'));
}

#[test]
fn a_file_that_is_not_always_read_takes_no_block() {
    let repo = Repo::new(MAIN);
    for file in ["override.tf", "../other.tf", "notes.txt", "a.tf.json"] {
        repo.run(&format!("mv a_vm.web --to-file {file}")).exits(1).says("--to-file takes");
    }
    repo.run("mv a_vm.web --to-file web.tofu").exits(3).says("Terraform and OpenTofu");
    repo.write(".gitignore", "local.tf\n");
    repo.run("mv a_vm.web --to-file local.tf").exits(3).says("local.tf cannot take blocks");
}

#[test]
fn a_files_name_stands_for_all_its_blocks() {
    let text = "# Versions.\nterraform {}\n\nresource \"a_b\" \"c\" {}\n";
    let repo = Repo::new(&format!("-- backend.tf --\nterraform {{}}\n-- old.tf --\n{text}"));
    repo.run("mv old.tf --to-file new.tf").exits(0);
    assert_eq!(repo.read("new.tf"), text);
    assert!(!repo.path("old.tf").exists() && repo.path("backend.tf").exists());
}

#[test]
fn a_folders_only_file_goes_once_it_has_another() {
    for (command, new) in [("mv terraform_data.a --to-file x.tf", "x.tf"), ("forget terraform_data.a", "removed.tf")] {
        let repo = Repo::new("-- main.tf --\nresource \"terraform_data\" \"a\" {}\n");
        let before = repo.files();
        repo.run(command).exits(0);
        assert_eq!(repo.files().into_keys().collect::<Vec<_>>(), [new]);
        repo.run("undo").exits(0);
        assert_eq!(repo.files(), before);
    }
}
