//! No plain copy of an encrypted state is kept. A script stands in for OpenTofu and for Terragrunt.
#![cfg(unix)]

use crate::repo::{Repo, files, project_path};

/// An attribute's value, which only the state has.
const SECRET: &str = "only-in-the-state";

/// It keeps the state beside itself, and has `work/` as the folder that Terragrunt lays out.
const ENGINE: &str = r#"
here=$(dirname "$0")
[ "$1" = run ] && shift 2
case "$1 $2" in
  "version "*) echo "OpenTofu v1.11.5" ;;
  "workspace list") echo "* default" ;;
  "state pull") cat "$here/state" ;;
  "state push") cat > "$here/state" ;;
  "info print") echo "{\"working_dir\": \"$here/work\", \"terraform_binary\": \"tofu\"}" ;;
  *) exit 1 ;;
esac"#;

struct Site {
    repo: Repo,
    backend: Repo,
}

impl Site {
    /// The quickstart, with one more file, and with its state in the backend.
    fn with(name: &str, text: &str) -> Self {
        let site = Self { repo: Repo::copy_of("examples/quickstart"), backend: Repo::new("") };
        site.repo.write(name, text);
        std::fs::remove_file(site.repo.path("terraform.tfstate")).unwrap();
        let state = std::fs::read_to_string(project_path("examples/quickstart/terraform.tfstate")).unwrap();
        let secret = format!("\"attributes\": {{\"note\": \"{SECRET}\",");
        site.backend.write("state", state.replace("\"attributes\": {", &secret));
        site.backend.program("tofu", ENGINE);
        site.backend.program("terragrunt", ENGINE);
        site
    }

    fn remote() -> Self {
        Self::with("backend.tf", "terraform {\n  backend \"http\" {\n    address = \"unused\"\n  }\n}\n")
    }

    /// `encryption` is the value of `TF_ENCRYPTION`.
    fn run(&self, args: &str, encryption: &str) -> assert_cmd::assert::Assert {
        let path = format!("{}:{}", self.backend.path("").display(), std::env::var("PATH").unwrap());
        let mut command = self.repo.command(args);
        command.env("PATH", path).env("TFMIGRATE_EXEC_PATH", "tofu").env("TF_ENCRYPTION", encryption).assert()
    }

    fn migrate(&self, encryption: &str) {
        self.run("apply --remote", encryption).success();
        self.backend.lacks("state", "module.cdn.provider");
    }

    fn has_plain_copy(&self) -> bool {
        let backups = std::fs::read_dir(self.repo.path(".tfmigrate/backups")).into_iter().flatten();
        let backups = backups.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
        backups.chain(files(&self.repo.path(".tfmigrate")).into_values()).any(|text| text.contains(SECRET))
    }
}

#[test]
fn a_state_that_the_environment_encrypts_is_rebound_and_restored_with_no_copy() {
    for site in [Site::remote(), Site::with("terraform.tfvars", "")] {
        let verify = site.run("apply --remote --verify", "settings").code(1);
        assert!(String::from_utf8_lossy(&verify.get_output().stderr).contains("is encrypted"));
        site.migrate("settings");
        site.run("undo", "settings").success();
        site.backend.has("state", "module.cdn.provider");
        assert!(!site.has_plain_copy());
    }
}

#[test]
fn an_undo_keeps_no_copy_of_a_state_that_was_encrypted_after_the_apply() {
    let site = Site::remote();
    site.migrate("");
    assert!(site.has_plain_copy());
    std::fs::remove_dir_all(site.repo.path(".tfmigrate/backups")).unwrap();
    site.run("undo", "settings").success();
    assert!(!site.has_plain_copy());
}

#[test]
fn a_state_that_terragrunt_has_encrypted_gets_no_copy() {
    let local = "backend = \"local\"\n  config = { path = \"${get_terragrunt_dir()}/unit.tfstate\" }";
    let arguments = "extra_arguments \"a\" {\n    env_vars = { TF_ENCRYPTION = get_env(\"KEYS\") }\n  }";
    for (unit, is_encrypted) in [
        (format!("remote_state {{\n  {local}\n  encryption = {{ key_provider = \"pbkdf2\" }}\n}}\n"), true),
        (format!("terraform {{\n  {arguments}\n}}\n"), true),
        ("# No TF_ENCRYPTION here.\n".to_owned(), false),
    ] {
        let site = Site::with("terragrunt.hcl", &unit);
        site.migrate("");
        assert_eq!(site.has_plain_copy(), !is_encrypted, "{unit}");
    }
}

#[test]
fn an_encryption_block_that_shows_only_in_terragrunts_own_folder_counts() {
    let site = Site::with("terragrunt.hcl", "");
    site.backend.write("work/encryption.tf", "terraform {\n  encryption {}\n}\n");
    site.migrate("");
    assert!(!site.has_plain_copy());
}
