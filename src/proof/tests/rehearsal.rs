//! Gives the mutation test's damaged results to the rehearsal alone, as if the prover had passed them.

use std::path::Path;
use std::sync::Arc;

use super::mutation::Case;
use crate::engine::rehearsal::rehearse;
use crate::model::{Project, RootId};
use crate::plan::{Options, Plan, plan};
use crate::rewrite::change::{ChangeSet, FileChange};

/// The other cases start from files that no engine of today accepts, or remove a module.
const CASES: &[&str] = &["extract", "for-each", "inline", "rename"];

/// Whether the rehearsal stops the result. If it was not rehearsed, the reason.
fn is_stopped(case: &Case, after: Arc<Project>) -> Result<bool, String> {
    let sources = after.top(RootId(0)).module().files().map(|file| &file.source);
    let files = sources.map(|it| FileChange { path: it.path.clone(), before: None, after: Some(Arc::clone(it)) });
    let changes = ChangeSet { files: files.collect(), ..ChangeSet::default() };
    let plan = Plan { after, changes, claim: case.claim.clone(), ..plan(&case.before, &Options::default()).unwrap() };
    let (mut rehearsed, objections) = rehearse(&plan, None, false).unwrap();
    rehearsed.left_out.pop().map_or(Ok(!objections.is_empty()), |(_, reason)| Err(reason))
}

#[test]
#[ignore = "needs an engine; TFMIGRATE_DAMAGES says how many results of each case to try"]
fn the_rehearsal_alone_stops_damaged_results() {
    let each: usize = std::env::var("TFMIGRATE_DAMAGES").map_or(5, |number| number.parse().unwrap());
    let (mut tried, mut stopped) = (0, 0);
    for name in CASES {
        let case = Case::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("testdata/proof/{name}.txt")));
        assert_eq!(is_stopped(&case, Arc::clone(&case.after)), Ok(false), "the right result of {name}");
        let mut damages = case.damages();
        fastrand::Rng::with_seed(1).shuffle(&mut damages);
        for (damaged, description) in damages.iter().filter_map(|(source, edit)| case.damaged(source, edit)).take(each)
        {
            tried += 1;
            match is_stopped(&case, Arc::new(damaged)) {
                Ok(true) => stopped += 1,
                other => println!("{name} {description}: {other:?}"),
            }
        }
    }
    println!("{stopped} of {tried} damaged results are stopped");
    assert!(stopped * 4 >= tried * 3);
}
