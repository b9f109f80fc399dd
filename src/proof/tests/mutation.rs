//! Takes right results, damages each in every place, and requires that the prover calls none of that "same".
//!
//! Everything in the cases of `testdata/proof` bears on some object, so any damage is harmful, but on the lines that
//! say `# harmless`. Those show what the promise leaves out.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::damage::Damage;
use crate::addr::Relocation;
use crate::edit::{self, Edit};
use crate::load;
use crate::model::{Project, RootId};
use crate::plan::Options;
use crate::proof::{Claim, Finding, prove};
use crate::source::Source;

/// Writes the files of one version, whose lines start with `-- VERSION path --` or `-- both path --`.
fn load_version(case: &str, version: &str, dir: &Path, options: &Options) -> Project {
    fs::remove_dir_all(dir).ok();
    for file in case.split("\n-- ").skip(1) {
        let (header, text) = file.split_once(" --\n").unwrap();
        let (versions, name) = header.split_once(' ').unwrap();
        if versions == version || versions == "both" {
            fs::create_dir_all(dir.join(name).parent().unwrap()).unwrap();
            fs::write(dir.join(name), format!("{text}\n")).unwrap();
        }
    }
    load::load(load::locate(dir).unwrap(), options).unwrap()
}

/// A case's first lines can say `removes ADDRESS`, `moves FROM TO` and `upgrades`.
fn claim(case: &str, before: &Project) -> Claim {
    let mut claim = Claim::default();
    for line in case.lines().take_while(|line| !line.starts_with("-- ")) {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["removes", module] => claim.removed.push((RootId(0), module.parse().unwrap())),
            ["moves", from, to] => {
                let relocation = Relocation { from: from.parse().unwrap(), to: to.parse().unwrap() };
                claim.moves.push((before.top(RootId(0)).folder_id(), relocation));
            }
            ["upgrades"] => claim.is_upgrade = true,
            _ => {}
        }
    }
    claim
}

fn objections(before: &Project, after: &Project, claim: &Claim) -> Vec<String> {
    let proof = prove(before, after, &BTreeSet::from([RootId(0)]), claim);
    proof.findings.into_iter().filter(Finding::stops_the_step).map(|finding| finding.summary).collect()
}

fn is_marked_harmless(source: &Source, edit: &Edit) -> bool {
    let start = edit.span.start();
    source.text[source.line_start(start)..source.line_end(start)].contains("# harmless")
}

/// A right result, in a scratch folder.
pub(super) struct Case {
    scratch: tempfile::TempDir,
    pub before: Arc<Project>,
    pub after: Arc<Project>,
    pub claim: Claim,
}

impl Case {
    pub fn read(path: &Path) -> Self {
        let case = fs::read_to_string(path).unwrap().replace("\r\n", "\n");
        let scratch = tempfile::tempdir().unwrap();
        let options = Options { to: "1.15".parse().ok(), ..Options::default() };
        let [before, after] = ["before", "after"]
            .map(|version| Arc::new(load_version(&case, version, &scratch.path().join("root"), &options)));
        Self { claim: claim(&case, &before), scratch, before, after }
    }

    pub fn damages(&self) -> Vec<(&Arc<Source>, Edit)> {
        let mut random = fastrand::Rng::with_seed(9);
        let mut damages = Vec::new();
        let used: BTreeSet<_> = self.after.top(RootId(0)).all().map(|node| node.folder_id()).collect();
        for file in used.into_iter().flat_map(|folder| self.after.folder(folder).module.files()) {
            let edits =
                Damage::of(file, &mut random).into_iter().filter(|edit| !is_marked_harmless(&file.source, edit));
            damages.extend(edits.map(|edit| (&file.source, edit)));
        }
        damages
    }

    /// The damaged result and a description of it, if it still parses.
    pub fn damaged(&self, source: &Source, edit: &Edit) -> Option<(Project, String)> {
        let text = edit::apply(&source.text, [edit]).unwrap();
        crate::syntax::parse_hcl(&text).ok()?;
        let files = BTreeMap::from([(source.path.clone(), Some(Source::new(&source.path, text)))]);
        let (path, line) = (source.path.strip_prefix(self.scratch.path()), source.position(edit.span.start()).0);
        Some((self.after.with_files(&files), format!("{path:?}:{line}: {:?} -> {:?}", &source[edit.span], edit.text)))
    }
}

/// How many damaged results still parse, and a description of each that the prover passed.
fn survivors(case: &Case) -> (usize, Vec<String>) {
    assert_eq!(objections(&case.before, &case.after, &case.claim), [""; 0], "the right result is refused");
    let judge = |(source, edit): &(&Arc<Source>, Edit)| {
        let (damaged, description) = case.damaged(source, edit)?;
        Some(objections(&case.before, &damaged, &case.claim).is_empty().then_some(description))
    };
    let verdicts: Vec<Option<String>> = case.damages().par_iter().filter_map(judge).collect();
    (verdicts.len(), verdicts.into_iter().flatten().collect())
}

#[test]
fn no_harmful_damage_is_called_same() {
    let mut total = 0;
    let mut passed = Vec::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/proof")).unwrap() {
        let path = entry.unwrap().path();
        println!("{}", path.display());
        let (tried, survivors) = survivors(&Case::read(&path));
        total += tried;
        passed.extend(survivors.into_iter().map(|survivor| format!("{:?} {survivor}", path.file_name())));
    }
    println!("{total} damaged results");
    assert!(total > 500, "only {total} damaged results");
    assert!(passed.is_empty(), "called the same:\n{}", passed.join("\n"));
}
