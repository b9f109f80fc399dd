//! Times `load`, `plan` and `render` through the public API, with the system's allocator.
//!
//! usage: cargo bench --bench library -- DIR...

use std::time::{Duration, Instant};

use tfmigrate::{Error, Format, Options};

const RUNS: usize = 5;

fn main() -> Result<(), Error> {
    // Cargo adds `--bench` to the arguments.
    for dir in std::env::args().skip(1).filter(|argument| argument != "--bench") {
        let mut runs = Vec::new();
        for _ in 0..RUNS {
            runs.push(time(&dir)?);
        }
        runs.sort_by_key(|steps| steps.iter().sum::<Duration>());
        let [load, plan, render] = runs[RUNS / 2];
        println!("{dir}: load {load:.1?}, plan {plan:.1?}, render {render:.1?}");
    }
    Ok(())
}

fn time(dir: &str) -> Result<[Duration; 3], Error> {
    let start = Instant::now();
    let project = tfmigrate::load(dir, &Options::default())?;
    let loaded = Instant::now();
    let plan = project.plan()?;
    let planned = Instant::now();
    plan.render(Format::Diff, &mut std::io::sink())?;
    Ok([loaded - start, planned - loaded, planned.elapsed()])
}
