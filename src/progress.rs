//! One line on stderr while work goes on, if that is a terminal. It leaves nothing behind.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressState, ProgressStyle};

/// Work that ends sooner than this shows nothing, rather than a flicker.
const QUIET: Duration = Duration::from_millis(300);

/// Shows `doing`, and how many of `total` are done if that is known, until the result is dropped.
pub fn start(doing: &'static str, total: Option<usize>) -> ProgressBar {
    let line = move |state: &ProgressState, out: &mut dyn std::fmt::Write| {
        let seconds = state.elapsed().as_secs();
        let _ = match total {
            _ if state.elapsed() < QUIET => Ok(()),
            Some(total) => write!(out, "{doing}: {} of {total} ({seconds}s)", state.pos()),
            None => write!(out, "{doing} ({seconds}s)"),
        };
    };
    let style = ProgressStyle::with_template("{line}").unwrap_or_else(|_| ProgressStyle::default_spinner());
    let bar = ProgressBar::new_spinner().with_style(style.with_key("line", line)).with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
}
