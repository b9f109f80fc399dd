//! Ctrl-C while an engine runs.
//!
//! The terminal sends it to the engine too, which then needs time to save its state and release its lock.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use anyhow::{Context, ensure};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

struct Signals {
    /// True while nothing defers a signal, so that it ends the process as usual.
    fatal: Arc<AtomicBool>,
    received: Arc<AtomicBool>,
    deferrals: Mutex<usize>,
}

static SIGNALS: LazyLock<Option<Signals>> = LazyLock::new(|| {
    let signals = Signals { fatal: Arc::new(true.into()), received: Arc::default(), deferrals: Mutex::new(0) };
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, Arc::clone(&signals.fatal)).ok()?;
        flag::register(signal, Arc::clone(&signals.received)).ok()?;
    }
    Some(signals)
});

/// While one of these lives, Ctrl-C makes engine calls fail instead of ending the process, so that values are dropped.
pub struct DeferInterrupts(&'static Signals);

impl DeferInterrupts {
    pub fn new() -> anyhow::Result<Self> {
        let signals = SIGNALS.as_ref().context("cannot handle Ctrl-C")?;
        let mut deferrals = signals.deferrals.lock().unwrap_or_else(PoisonError::into_inner);
        *deferrals += 1;
        signals.fatal.store(false, Ordering::SeqCst);
        Ok(Self(signals))
    }

    /// Fails once an interrupt has come.
    pub fn check(&self) -> anyhow::Result<()> {
        ensure!(!self.0.received.load(Ordering::SeqCst), "interrupted");
        Ok(())
    }
}

impl Drop for DeferInterrupts {
    fn drop(&mut self) {
        let mut deferrals = self.0.deferrals.lock().unwrap_or_else(PoisonError::into_inner);
        *deferrals -= 1;
        self.0.fatal.store(*deferrals == 0, Ordering::SeqCst);
    }
}
