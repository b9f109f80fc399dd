//! What the releases cee7d79 and 2b22d8b offered, and every later one must. Nothing may be taken out of these lists.
//!
//! Their journals, of formats 1 and 2, are undone in `src/apply/tests/`.

use serde_json::Value;
use tfmigrate::{Error, Format, Migration, Options, Plan, Project, Target};

use crate::repo::Repo;

const PROJECT_FLAGS: &str = "--to 1.15 --exclude nothing --state terraform.tfstate";

#[test]
fn the_commands_and_flags_still_work_with_their_exit_codes() {
    let repo = Repo::copy_of("examples/quickstart");
    repo.write("none.tfvars", "");
    for (code, command) in [
        (0, format!("plan . {PROJECT_FLAGS} --split-root --unroll --var a=b --var-file none.tfvars")),
        (0, format!("providers . {PROJECT_FLAGS} --format tree")),
        (0, "providers --format mermaid".into()),
        (0, "plan --only unquote-references,remote-state --skip rebind-state".into()),
        (0, "plan --remove module.backups --freeze-outputs --keep-objects --no-other-states".into()),
        (0, "plan modules/backups --as-module".into()),
        (0, "explain".into()),
        (0, "completions bash".into()),
        (0, "man".into()),
        (1, "plan --no-such-flag".into()),
        (2, "plan --detailed-exitcode".into()),
        (2, "apply --dry-run --detailed-exitcode".into()),
        (3, "plan modules/backups --detailed-exitcode".into()),
        (0, "apply .".into()),
        (0, "undo .".into()),
    ] {
        repo.run(&command).exits(code);
    }
    for format in ["text", "diff", "json", "sarif", "github"] {
        repo.run(&format!("plan --format {format}")).exits(0);
    }
    // These need an engine, or a stranded object. Other tests run them.
    for command in [
        "plan --remote --verify --rebind module.old.aws=aws.ireland",
        "apply --remove module.old --run --auto-approve",
        "providers --remote",
        "validate .",
    ] {
        repo.run(&format!("{command} --help")).exits(0);
    }
}

#[test]
fn the_refactorings_and_check_still_work_with_their_exit_codes() {
    let repo = Repo::copy_of("examples/environments");
    repo.write("none.tfvars", "");
    repo.commit();
    let shared = "--to 1.15 --exclude nothing --no-other-states --var a=b --var-file none.tfvars --format markdown";
    for (code, command) in [
        (2, format!("mv aws_s3_bucket.b aws_s3_bucket.c --chdir prod --dry-run --detailed-exitcode {shared}")),
        (3, "mv aws_s3_bucket.b aws_s3_bucket.c -C prod --in-state".into()),
        (1, "mv aws_s3_bucket.none aws_s3_bucket.c -C prod".into()),
        (0, "mv aws_sqs_queue.jobs --to-root ../staging/jobs -C staging --dry-run".into()),
        (0, format!("extract aws_s3_bucket.b --into module.b --source ../b -C prod {shared}")),
        (0, format!("inline module.b -C prod {shared}")),
        (0, format!("for-each aws_sqs_queue.jobs --key main -C prod {shared}")),
        (0, format!("prune -C prod {shared}")),
        (0, format!("check . --base HEAD --strict {shared}")),
        (0, "check --chdir prod --fix --dry-run --detailed-exitcode".into()),
        (0, "undo --var a=b --var-file none.tfvars".into()),
    ] {
        repo.run(&command).exits(code);
    }
    // These need an engine or other files. Other tests run them.
    let states = "--state s --remote --backend-config a=b --each-backend-config *.tfbackend";
    for command in ["plan", "apply", "providers", "mv", "extract", "inline", "for-each", "prune", "check"] {
        repo.run(&format!("{command} {states} --help")).exits(0);
    }
    for command in
        ["apply --bump module.a=1 --vendor module.b", "for-each --keys a,b", "for-each --as a.b", "check --verify"]
    {
        repo.run(&format!("{command} --help")).exits(0);
    }
}

/// The names in the manifest's templates are those of the archive that `ci/pack` makes.
#[cfg(unix)]
#[test]
fn a_release_has_its_binary_where_cargo_binstall_looks() {
    let manifest: toml::Table = toml::from_str(include_str!("../../Cargo.toml")).unwrap();
    let target = "x86_64-unknown-linux-musl";
    let expand = |key: &str| {
        let mut text = manifest["package"]["metadata"]["binstall"][key].as_str().unwrap().to_owned();
        let version = env!("CARGO_PKG_VERSION");
        for (name, value) in [("name", "tfmigrate"), ("bin", "tfmigrate"), ("version", version), ("target", target)] {
            text = text.replace(&format!("{{ {name} }}"), value);
        }
        text.replace("{ archive-suffix }", ".tar.gz").replace("{ binary-ext }", "")
    };
    let repo = Repo::new("-- tfmigrate --\nthe binary");
    let run = |program: &std::path::Path, args: &[&str]| {
        std::process::Command::new(program).args(args).current_dir(repo.path("")).output().unwrap().stdout
    };
    run(&crate::repo::project_path("ci/pack"), &["tfmigrate", target]);
    let archive = format!("dist/{}", expand("pkg-url").rsplit('/').next().unwrap());
    assert_eq!(run("tar".as_ref(), &["-xzOf", &archive, &expand("bin-dir")]), b"the binary\n");
}

#[test]
fn every_id_is_still_explained() {
    let ids = "split-root unroll as-module lift-provider declare-alias rebind-state unquote-references remote-state \
        remove-module syntax-error missing-module module-cycle unknown-module-source limit unreadable-state \
        outside-caller downloaded-module generated-file terragrunt-unit ignored-file override-file linked-file \
        mixed-engines root-and-module cannot-split per-instance whole-module-reference missing-provider \
        unknown-provider-source stranded-objects state-contradiction module-in-use cannot-freeze shared-call \
        prevent-destroy stale-dependency unread-state proof-failed overridden-provider required-version newer-target \
        unchecked-rebind test-providers hidden-file legacy-syntax needs-remove interface-changed new-root upgrade-note \
        retire-key not-downloaded remote-backend terragrunt-state \
        add-moved mv extract inline for-each prune mv-to-root missing-move bad-move provider-changed stranded \
        new-module-provider not-understood upgrade-stop cannot-take-over ambiguous-output name-taken cannot-move \
        cannot-repeat would-change destroys dead-argument older-state published-module unread-caller moved-objects \
        unchecked lost-checks unseen-users late-keys pending-migration relative-path dropped-order not-compared \
        run-init kept apply-order";
    let listing = Repo::new("").run("explain").exits(0).stdout;
    for id in ids.split_whitespace() {
        assert!(listing.split_whitespace().any(|word| word == id), "{id} is gone");
    }
}

/// Each of `fields` is `name:type`.
#[track_caller]
fn has_fields(object: &Value, fields: &str) {
    for (name, expected) in fields.split(' ').map(|field| field.split_once(':').unwrap()) {
        let found = match &object[name] {
            Value::Null => "nothing",
            Value::Bool(_) => "bool",
            Value::Number(_) => "number",
            Value::String(_) => "text",
            Value::Array(_) => "list",
            Value::Object(_) => "object",
        };
        assert_eq!(found, expected, "{name} in {object}");
    }
}

#[test]
fn the_json_reports_keep_their_fields() {
    let repo = Repo::copy_of("examples/quickstart");
    let report = |command: &str| serde_json::from_str::<Value>(&repo.run(command).exits(0).stdout).unwrap();
    let plan = report("plan --format json");
    assert_eq!(plan["format_version"], 1);
    has_fields(&plan, "applied:bool");
    has_fields(&plan["summary"], "steps:number files:number states:number blockers:number resources_checked:number");
    has_fields(&plan["summary"], "resources_unchecked:number");
    has_fields(&plan["roots"][0]["states"], "read:list unread:list");
    has_fields(&plan["roots"][0]["states"]["read"][0], "path:text key:nothing workspace:text");
    has_fields(&plan["roots"][0], "path:text target:text changes:bool blockers:list");
    has_fields(&plan["steps"][0], "migration:text root:text title:text details:list file:text line:number files:list");
    has_fields(&plan["diagnostics"][0], "id:text severity:text summary:text why:text next:text file:text line:number");

    let providers = report("providers --format json");
    assert_eq!(providers["format_version"], 1);
    let root = &providers["roots"][0];
    has_fields(root, "path:text target:text");
    has_fields(&root["configurations"][0], "address:text kind:text file:text line:number settings:object");
    has_fields(&root["resources"][0], "address:text provider:text");
}

#[test]
fn the_library_keeps_its_api() -> Result<(), Box<dyn std::error::Error>> {
    use Migration::*;
    let repo = Repo::copy_of("examples/quickstart");
    let target: Target = "1.15".parse()?;
    assert_eq!((target.to_string().as_str(), LiftProvider.id()), ("Terraform 1.15", "lift-provider"));
    let mut options = Options::default();
    options.to = Some(target);
    options.state = Some(repo.path("terraform.tfstate"));
    options.exclude = vec!["nothing".to_owned()];
    options.only = vec![SplitRoot, Unroll, LiftProvider, DeclareAlias, RebindState, UnquoteReferences, RemoteState];
    options.skip = vec![AsModule, RemoveModule, AddMoved, Mv, Extract, Inline, ForEach, Prune, MvToRoot];
    options.backend_config = Vec::<String>::new();
    options.each_backend_config = Vec::<String>::new();
    options.no_other_states = false;
    options.remote = false;
    options.split_root = true;
    options.unroll = true;
    options.as_module = false;

    let project: Project = tfmigrate::load(repo.path(""), &options.clone())?;
    let plan: Plan = project.plan()?;
    assert!(plan.has_changes() && !plan.is_blocked());
    for format in [Format::Text, Format::Diff, Format::Json, Format::Sarif, Format::Github, Format::Markdown] {
        let mut out = Vec::new();
        plan.render(format, &mut out)?;
        assert!(String::from_utf8(out)?.contains("main.tf"), "{format:?}");
    }
    plan.apply()?;
    repo.run("plan --detailed-exitcode").exits(0);
    let stale: Error = plan.apply().unwrap_err();
    assert!(stale.needs_person(), "{stale}");
    Ok(())
}
