//! A downloaded module that configures a provider. `e2e/cases/reach` has `--bump`, which needs an engine.

use crate::repo::Repo;

const MANIFEST: &str = r#"{"Modules":[{"Key":"app","Source":"registry.terraform.io/acme/app/aws//core","Version":"1.0.0","Dir":".terraform/modules/app/core"}]}"#;

fn repo() -> Repo {
    Repo::new(&format!(
        "-- main.tf --\nmodule \"app\" {{\n  source  = \"acme/app/aws//core\"\n  version = \"1.0.0\"\n}}\n\
         -- .terraform/modules/modules.json --\n{MANIFEST}\n\
         -- .terraform/modules/app/LICENSE --\nKeep this.\n\
         -- .terraform/modules/app/examples/a/main.tf --\nlocals {{}}\n\
         -- .terraform/modules/app/core/provider.tf --\nprovider \"aws\" {{\n  region = \"eu-west-1\"\n}}\n\
         -- .terraform/modules/app/core/main.tf --\nmodule \"part\" {{\n  source = \"../part\"\n}}\n\
         -- .terraform/modules/app/part/main.tf --\nresource \"aws_vpc\" \"this\" {{}}"
    ))
}

#[test]
fn the_advice_to_vendor_works_as_printed_and_can_be_undone() {
    let repo = repo();
    repo.write(".terraform/modules/app/core/__init__.py", "");
    let before = repo.files();
    repo.follow("", "--vendor");
    repo.has("main.tf", "source = \"./modules/vendor/app/core\"").lacks("main.tf", "1.0.0").has("main.tf", "eu-west-1");
    repo.has("modules/vendor/app/LICENSE", "Keep").has("modules/vendor/app/VENDORED.md", "acme/app/aws//core 1.0.0");
    repo.has("modules/vendor/app/part/main.tf", "aws_vpc").has(".terraform/modules/app/core/provider.tf", "region");
    assert_eq!(repo.read("modules/vendor/app/core/__init__.py"), "");
    assert!(!repo.path("modules/vendor/app/examples").exists());
    repo.run("plan --detailed-exitcode --vendor module.app").exits(0);
    repo.run("undo").exits(0);
    assert_eq!(before, repo.files());
}

#[test]
fn a_comment_on_the_call_accepts_the_block() {
    let repo = repo();
    repo.write("main.tf", format!("# tfmigrate:ignore downloaded-module\n{}", repo.read("main.tf")));
    repo.run("plan --detailed-exitcode").exits(0);
}

#[test]
fn a_download_of_another_release_does_not_count() {
    let repo = repo();
    repo.write("main.tf", repo.read("main.tf").replace("1.0.0", "~> 2.0"));
    repo.run("plan --detailed-exitcode").exits(0).says("not-downloaded");
    repo.run("plan --vendor module.app").exits(1).says("`init`");
    repo.run("plan --bump module.nothing=1").exits(1).says("module.nothing");
}

#[test]
fn a_call_in_a_shared_module_is_vendored_for_all_its_roots() {
    let repo = Repo::new("-- wrapper/main.tf --\nmodule \"app\" {\n  source = \"acme/app/aws\"\n}");
    let download = |root: &str, region: &str| {
        let records = r#"[{"Key":"w","Dir":"../wrapper"},{"Key":"w.app","Dir":".terraform/modules/w.app"}]"#;
        repo.write(&format!("{root}/.terraform/modules/modules.json"), format!("{{\"Modules\":{records}}}"));
        let provider = format!("provider \"aws\" {{\n  region = \"{region}\"\n}}\n");
        repo.write(&format!("{root}/.terraform/modules/w.app/main.tf"), provider);
    };
    for root in ["a", "b", "c"] {
        repo.write(&format!("{root}/main.tf"), "module \"w\" {\n  source = \"../wrapper\"\n}\n");
    }
    download("b", "eu-west-1");
    download("c", "us-east-1");
    repo.blocked("--vendor module.w.module.app", "cannot-take-over").says("c has downloaded another release");
    download("c", "eu-west-1");
    repo.blocked("--vendor module.w.module.app b", "cannot-take-over").says("this run leaves it out");
    repo.follow("", "--vendor");
    repo.has("wrapper/main.tf", "./modules/vendor/app").has("a/main.tf", "eu-west-1").has("c/main.tf", "eu-west-1");
}

/// Has git apply the patch that vendors the module.
fn vendor_by_patch(repo: &Repo) {
    repo.commit();
    repo.write("vendor.patch", repo.run("plan --vendor module.app --format diff").exits(0).stdout);
    repo.git("apply vendor.patch");
}

#[test]
fn a_patch_keeps_carriage_returns_that_end_no_line() {
    let repo = repo();
    repo.write(".terraform/modules/app/core/data.bin", "a\rb\nc\r");
    vendor_by_patch(&repo);
    assert_eq!(repo.read("modules/vendor/app/core/data.bin"), "a\rb\nc\r");
}

#[cfg(unix)]
#[test]
fn a_vendored_program_stays_executable() {
    use std::os::unix::fs::PermissionsExt;
    let vendor_directly = |repo: &Repo| _ = repo.run("apply --vendor module.app").exits(0);
    for vendor in [vendor_directly, vendor_by_patch] {
        let repo = repo();
        repo.program(".terraform/modules/app/core/run.sh", "true");
        vendor(&repo);
        let is_executable = |name| repo.path(name).metadata().unwrap().permissions().mode() & 0o100 != 0;
        assert!(is_executable("modules/vendor/app/core/run.sh") && !is_executable("modules/vendor/app/LICENSE"));
    }
}

/// Two roots share a call, git ignores their downloads, and the engine fetches a release that has no provider block.
#[cfg(unix)]
#[test]
fn a_call_that_roots_share_is_bumped_from_downloads_that_git_ignores() {
    let repo = Repo::new(
        "-- .gitignore --\n.terraform\n-- wrapper/main.tf --\nmodule \"app\" {\n  source  = \"acme/app/aws\"\n  version = \"1.0.0\"\n}",
    );
    for root in ["a", "b"] {
        let records =
            r#"[{"Key":"w","Dir":"../wrapper"},{"Key":"w.app","Version":"1.0.0","Dir":".terraform/modules/w.app"}]"#;
        repo.write(&format!("{root}/.terraform/modules/modules.json"), format!("{{\"Modules\":{records}}}"));
        let module = "locals {\n  region = \"eu-west-1\"\n}\nprovider \"aws\" {\n  region = local.region\n}\nresource \"aws_vpc\" \"a\" {}\n";
        repo.write(&format!("{root}/.terraform/modules/w.app/main.tf"), module);
        repo.write(&format!("{root}/main.tf"), "module \"w\" {\n  source = \"../wrapper\"\n}\n");
    }
    repo.program(
        "engine",
        r#"case $1 in
get) mkdir -p .terraform/modules/app; echo 'resource "aws_vpc" "a" {}' >.terraform/modules/app/main.tf ;;
*) echo 'Terraform v1.5.7' ;;
esac"#,
    );
    let with_engine = |args: &str| {
        let output = repo.command(args).env("TFMIGRATE_EXEC_PATH", repo.path("engine")).output().unwrap();
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()
    };
    repo.run("plan a").says("`tfmigrate apply --bump module.w.module.app=VERSION`");
    let refusal = with_engine("apply a --bump module.w.module.app=2.0.0");
    assert!(refusal.contains("`tfmigrate apply --bump module.w.module.app=2.0.0` to change it for all"), "{refusal}");
    let applied = with_engine("apply --bump module.w.module.app=2.0.0");
    assert!(applied.contains("Applied") && !applied.contains("blocked["), "{applied}");
    repo.has("wrapper/main.tf", "2.0.0")
        .has("a/main.tf", "region = \"eu-west-1\"")
        .has("b/main.tf", "region = \"eu-west-1\"");
}

#[test]
fn a_copy_that_git_would_ignore_is_refused_with_a_cure() {
    let repo = repo();
    repo.write(".gitignore", ".terraform\nvendor/\n");
    repo.run("apply --vendor module.app").exits(1).says("`!**/modules/vendor/`");
    repo.write(".gitignore", ".terraform\nvendor/\n!**/modules/vendor/\n");
    repo.run("apply --vendor module.app").exits(0);
}
