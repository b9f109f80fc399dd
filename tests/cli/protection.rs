//! Text keeps its protection.

use crate::repo::Repo;

const COUNTED: &str = "variable \"tokens\" {}\n\nresource \"terraform_data\" \"t\" {\n  count = length(split(\",\", var.tokens))\n  input = split(\",\", var.tokens)[count.index]\n}";
const TWO: &str = "variable \"pw\" {}\n\nresource \"terraform_data\" \"db\" {\n  input = var.pw\n}\n\nresource \"terraform_data\" \"o\" {}";

#[test]
fn no_part_of_an_ignored_value_becomes_a_key() {
    let repo = Repo::new(&format!(
        "-- .gitignore --\n*.tfvars\n-- main.tf --\n{COUNTED}\n-- terraform.tfvars --\ntokens = \"hunter2,letmein\""
    ));
    repo.commit();
    let before = repo.files();
    for format in ["text", "json", "markdown", "diff"] {
        repo.run(&format!("for-each terraform_data.t --format {format}"))
            .exits(3)
            .says("protected-text")
            .hides("hunter2");
    }
    assert_eq!(repo.files(), before);
    // Git stores a file that was added with --force.
    repo.git("add -f terraform.tfvars");
    repo.commit();
    repo.run("for-each terraform_data.t").exits(0);
}

#[test]
fn encrypted_text_moves_only_to_an_encrypted_file() {
    let repo = Repo::new(
        "-- .gitattributes --\nsecrets.tf filter=git-crypt\n-- secrets.tf --\nlocals {\n  password = \"hunter2\"\n}\n\
         -- main.tf --\nresource \"terraform_data\" \"db\" {\n  input = local.password\n}",
    );
    repo.commit();
    let run = repo.run("extract terraform_data.db --into module.db").exits(3).says("protected-text").hides("hunter2");
    assert!(run.stdout.contains(".gitattributes"), "{}", run.stdout);
    repo.write(".gitattributes", "secrets.tf filter=git-crypt\nmodules/db/* filter=git-crypt\n");
    repo.run("extract terraform_data.db --into module.db").exits(0);
}

#[test]
fn what_a_plain_file_says_too_is_no_secret() {
    let repo = Repo::new(
        "-- .gitignore --\n*.tfvars\n-- terraform.tfvars --\nenv = \"production\"\n-- main.tf --\nvariable \"env\" {}\n\
         resource \"terraform_data\" \"db\" {\n  input = \"production\"\n}",
    );
    repo.run("extract terraform_data.db --into module.db").exits(0);
}

#[cfg(unix)]
#[test]
fn a_new_file_of_values_is_as_private_as_its_source() {
    use std::os::unix::fs::PermissionsExt;
    let repo = Repo::new(&format!("-- app/.gitignore --\n*.tfvars\n-- app/main.tf --\n{TWO}"));
    repo.write("app/terraform.tfvars", "\u{feff}pw = \"hunter2\"\r\n");
    std::fs::set_permissions(repo.path("app/terraform.tfvars"), PermissionsExt::from_mode(0o600)).unwrap();
    repo.run("mv -C app terraform_data.db --to-root ../data").exits(0).hides("hunter2");
    assert_eq!(repo.read("data/terraform.tfvars"), "pw = \"hunter2\"\r\n");
    assert_eq!(repo.path("data/terraform.tfvars").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(repo.read("data/.gitignore"), "/terraform.tfvars*\n");
    repo.run("undo").exits(0);
    assert!(!repo.path("data").exists());
}

#[test]
fn a_backup_that_git_would_store_goes_beside_the_journal() {
    let repo = Repo::copy_of("examples/quickstart");
    repo.write(".gitignore", "terraform.tfstate\n");
    repo.migrate("");
    let backups = |dir: &str| {
        let names = std::fs::read_dir(repo.path(dir)).unwrap().map(|entry| entry.unwrap().file_name());
        names.filter(|name| name.to_string_lossy().ends_with(".backup")).count()
    };
    assert_eq!((backups(""), backups(".tfmigrate/backups")), (0, 1));
}
