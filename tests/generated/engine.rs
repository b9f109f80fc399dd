//! Runs the lab's real engines, and reads what they write.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::sample::Bindings;
use crate::tree::Engine;

pub struct Lab {
    folder: PathBuf,
}

impl Lab {
    pub fn find() -> Result<Self> {
        let routes = fs::read_to_string("/proc/self/net/route")?;
        ensure!(routes.lines().count() <= 1, "there is a network: run this test under e2e/loopback");
        let default = || Some(env::home_dir()?.join(".cache/tfmigrate-lab"));
        let folder = env::var_os("TFMIGRATE_LAB").map(PathBuf::from).or_else(default).context("no home folder")?;
        ensure!(folder.join("cli.tfrc").exists(), "no lab in {}: run e2e/install-lab", folder.display());
        Ok(Self { folder })
    }

    /// Runs `init` and `apply`, and returns what they print.
    pub fn deploy(&self, engine: Engine, root: &Path) -> Result<String> {
        let plugins = format!("-plugin-dir={}", self.folder.join("plugins").display());
        let init = if engine == Engine::Terraform012 { &["init", &plugins][..] } else { &["init"] };
        Ok(self.run(engine, root, init)? + &self.run(engine, root, &["apply", "-auto-approve"])?)
    }

    fn run(&self, engine: Engine, root: &Path, args: &[&str]) -> Result<String> {
        let target = engine.target();
        let program = if engine == Engine::Tofu111 { target.into() } else { format!("terraform-{target}") };
        let mut command = assert_cmd::Command::new(self.folder.join("bin").join(&program));
        command.args(args).arg("-no-color").current_dir(root).timeout(Duration::from_secs(300));
        command.env_clear().env("PATH", env::var_os("PATH").unwrap_or_default()).env("HOME", root);
        command.envs([("CHECKPOINT_DISABLE", "1"), ("TF_IN_AUTOMATION", "1"), ("TF_INPUT", "0")]);
        // Making a key for each provider process is most of the time of a small apply.
        command.env("TF_DISABLE_PLUGIN_TLS", "1");
        if engine != Engine::Terraform012 {
            command.env("TF_CLI_CONFIG_FILE", self.folder.join("cli.tfrc"));
        }
        let output = command.output()?;
        let text = String::from_utf8([output.stdout, output.stderr].concat())?;
        ensure!(output.status.success(), "{program} {} in {}: {}\n{text}", args[0], root.display(), output.status);
        Ok(text)
    }
}

/// The provider addresses in a root's local state.
pub fn bindings(root: &Path) -> Result<Bindings> {
    #[derive(Deserialize)]
    struct State {
        resources: Vec<Resource>,
    }
    #[derive(Deserialize)]
    struct Resource {
        module: Option<String>,
        r#type: String,
        name: String,
        provider: String,
    }

    let state: State = serde_json::from_slice(&fs::read(root.join("terraform.tfstate"))?)?;
    let binding = |resource: Resource| {
        let module = resource.module.map(|module| module + ".").unwrap_or_default();
        (format!("{module}{}.{}", resource.r#type, resource.name), resource.provider)
    };
    Ok(state.resources.into_iter().map(binding).collect())
}
