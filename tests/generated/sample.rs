//! A generated tree on disk, and running one check over a range of seeds.

use std::collections::BTreeMap;
use std::env;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use fastrand::Rng;
use rayon::prelude::*;
use serde::Deserialize;
use tempfile::TempDir;

use crate::files::File;
use crate::hcl;
use crate::tree::{Engine, Provider, Tree};

const ENGINES: [Engine; 4] = [Engine::Terraform012, Engine::Terraform013, Engine::Terraform115, Engine::Tofu111];

/// Provider addresses by resource address.
pub type Bindings = BTreeMap<String, String>;

pub struct Sample {
    pub tree: Tree,
    pub files: Vec<File>,
    folder: TempDir,
}

impl Sample {
    fn generate(seed: u64, provider: Provider) -> Result<Self> {
        let mut rng = Rng::with_seed(seed);
        let tree = Tree::generate(&mut rng, ENGINES[(seed % 4) as usize], provider);
        let files = hcl::render(&mut rng, &tree);
        let folder = TempDir::with_prefix(format!("tfmigrate-tree-{seed}-"))?;
        files.iter().try_for_each(|file| file.write(folder.path()))?;
        Ok(Self { tree, files, folder })
    }

    pub fn top(&self) -> &Path {
        self.folder.path()
    }

    pub fn roots(&self) -> impl Iterator<Item = String> {
        (0..self.tree.roots.len()).map(hcl::root_path)
    }

    /// Runs the binary, which must exit 0, and returns its standard output.
    pub fn tfmigrate(&self, args: &[&str]) -> Result<String> {
        let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_tfmigrate"));
        let output = command.args(args).current_dir(self.top()).timeout(Duration::from_secs(120)).output()?;
        let (stdout, stderr) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
        ensure!(output.status.success(), "tfmigrate {}: {}\n{stdout}{stderr}", args.join(" "), output.status);
        Ok(stdout)
    }

    pub fn apply(&self) -> Result<()> {
        self.tfmigrate(&["apply", "--to", self.tree.engine.target()]).map(drop)
    }

    /// The resolver's answer, by root.
    pub fn resolved(&self) -> Result<BTreeMap<String, Bindings>> {
        #[derive(Deserialize)]
        struct Report {
            roots: Vec<Root>,
        }
        #[derive(Deserialize)]
        struct Root {
            path: String,
            resources: Vec<Resource>,
        }
        #[derive(Deserialize)]
        struct Resource {
            address: String,
            provider: String,
        }

        let json = self.tfmigrate(&["providers", "--format", "json", "--to", self.tree.engine.target()])?;
        let roots = serde_json::from_str::<Report>(&json)?.roots.into_iter();
        Ok(roots
            .map(|root| (root.path, root.resources.into_iter().map(|r| (r.address, r.provider)).collect()))
            .collect())
    }
}

fn number(variable: &str, default: u64) -> u64 {
    env::var(variable).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{variable} is not a number")))
}

/// Checks `trees` trees, unless the environment gives another number, and reports every seed that fails.
pub fn check_trees(provider: Provider, trees: u64, check: impl Fn(&Sample) -> Result<()> + Sync) {
    let (first, trees) = (number("TFMIGRATE_SEED", 0), number("TFMIGRATE_TREES", trees));
    assert!(trees > 0, "TFMIGRATE_TREES is 0");
    let failure = |seed| {
        let sample = Sample::generate(seed, provider).unwrap();
        let error = check(&sample).err()?;
        let engine = sample.tree.engine.target();
        Some(format!("seed {seed} ({provider:?}, {engine}), kept in {}: {error:#}", sample.folder.keep().display()))
    };
    let failures: Vec<String> = (first..first + trees).into_par_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{} of {trees} trees failed\n\n{}", failures.len(), failures.join("\n\n"));
}
