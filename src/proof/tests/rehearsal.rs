//! Gives the mutation test's damaged results to the rehearsal alone, as if the prover had passed them. The engine on real
//! providers says which of them it must stop.

use std::path::Path;
use std::process::Output;
use std::sync::Arc;
use std::{env, fs};

use super::mutation::Case;
use crate::engine::rehearsal::rehearse;
use crate::eval::tests::{engine, lab};
use crate::model::{Project, RootId};
use crate::plan::{Options, Plan, plan};
use crate::rewrite::change::{ChangeSet, FileChange};

/// The other cases of `testdata/proof` need a cloud, or start from files that no engine of today accepts.
const CASES: &[&str] = &["proof/for-each", "proof/inline", "rehearsal/extract", "rehearsal/rename"];

/// Whether the rehearsal stops the result. If it was not rehearsed, the reason.
fn is_stopped(case: &Case, after: Arc<Project>) -> Result<bool, String> {
    let sources = after.top(RootId(0)).module().files().map(|file| &file.source);
    let files = sources.map(|it| FileChange { path: it.path.clone(), before: None, after: Some(Arc::clone(it)) });
    let changes = ChangeSet { files: files.collect(), ..ChangeSet::default() };
    let plan = Plan { after, changes, claim: case.claim.clone(), ..plan(&case.before, &Options::default()).unwrap() };
    let (mut rehearsed, objections) = rehearse(&plan, None, false).unwrap();
    rehearsed.left_out.pop().map_or(Ok(!objections.is_empty()), |(_, reason)| Err(reason))
}

/// A case's old files, deployed on real providers with nothing of tfmigrate's.
struct RealDeployment(tempfile::TempDir);

impl RealDeployment {
    fn of(before: &Project) -> Self {
        let deployment = Self(tempfile::tempdir().unwrap());
        deployment.write(before);
        for words in ["init", "apply -auto-approve"] {
            let output = deployment.run(words);
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        }
        deployment
    }

    fn write(&self, project: &Project) {
        let top = project.top(RootId(0));
        for file in top.all().flat_map(|node| node.module().files()) {
            let path = self.0.path().join(file.source.path.strip_prefix(&top.module().dir).unwrap());
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, &file.source.text).unwrap();
        }
    }

    fn run(&self, words: &str) -> Output {
        let mut command = engine(self.0.path());
        command.env("TF_CLI_CONFIG_FILE", lab().join("cli.tfrc")).env("TF_INPUT", "0").env("TF_VAR_port", "8080");
        command.args(words.split(' ')).output().unwrap()
    }

    /// Whether the engine refuses these files, or plans anything but moves and new outputs.
    fn objects_to(&self, after: &Project) -> bool {
        self.write(after);
        if !self.run("get").status.success() || !self.run("plan -out=plan").status.success() {
            return true;
        }
        let plan: serde_json::Value = serde_json::from_slice(&self.run("show -json plan").stdout).unwrap();
        let mut objects = plan["resource_changes"].as_array().into_iter().flatten();
        let mut outputs = plan["output_changes"].as_object().into_iter().flat_map(|all| all.values());
        objects.any(|object| object["mode"] == "managed" && object["change"]["actions"][0] != "no-op")
            || outputs.any(|output| output["actions"][0] != "no-op" && output["actions"][0] != "create")
    }
}

#[test]
#[ignore = "needs the lab; TFMIGRATE_DAMAGES says how many results of each case to try"]
fn the_rehearsal_alone_stops_damaged_results() {
    let each: usize = env::var("TFMIGRATE_DAMAGES").map_or(5, |number| number.parse().unwrap());
    let (mut tried, mut harmful, mut stopped, mut stopped_wrongly) = (0, 0, 0, 0);
    for name in CASES {
        let case = Case::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("testdata/{name}.txt")));
        let real = RealDeployment::of(&case.before);
        assert!(!real.objects_to(&case.after), "the right result of {name}");
        assert_eq!(is_stopped(&case, Arc::clone(&case.after)), Ok(false), "the right result of {name}");
        let mut damages = case.damages();
        fastrand::Rng::with_seed(1).shuffle(&mut damages);
        for (damaged, description) in damages.iter().filter_map(|(source, edit)| case.damaged(source, edit)).take(each)
        {
            let is_harmful = real.objects_to(&damaged);
            let verdict = is_stopped(&case, Arc::new(damaged));
            if verdict != Ok(is_harmful) {
                println!("{name} {description}: the engine objects: {is_harmful}; the rehearsal: {verdict:?}");
            }
            tried += 1;
            harmful += usize::from(is_harmful);
            stopped += usize::from(is_harmful && verdict == Ok(true));
            stopped_wrongly += usize::from(!is_harmful && verdict == Ok(true));
        }
    }
    println!(
        "The engine objects to {harmful} of {tried}. The rehearsal stops {stopped} of those, and {stopped_wrongly} others."
    );
    assert!(stopped * 10 >= harmful * 9 && stopped_wrongly == 0);
}
