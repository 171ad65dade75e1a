//! Ctrl-C cancels the work in hand, which then cleans up after itself.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::session::status;

/// If the work has not stopped this long after a Ctrl-C, another one ends the process. That loses no data either: it
/// only leaves the cleaning up to the next process.
const PATIENCE: Duration = Duration::from_secs(1);

static IS_WAITING_FOR_INPUT: AtomicBool = AtomicBool::new(false);

/// Makes Ctrl-C set `cancel`. Call it once.
pub fn install(cancel: Arc<AtomicBool>) {
    let mut asked = Instant::now();
    let installed = ctrlc::set_handler(move || {
        if !cancel.swap(true, Ordering::Relaxed) {
            asked = Instant::now();
        }
        if asked.elapsed() > PATIENCE || IS_WAITING_FOR_INPUT.load(Ordering::Relaxed) {
            std::process::exit(status::CANCELLED.into());
        }
    });
    if let Err(cause) = installed {
        tracing::info!("Ctrl-C will end the process at once: {cause}");
    }
}

/// During `read`, which no flag could stop, Ctrl-C ends the process.
pub fn while_reading<T>(read: impl FnOnce() -> T) -> T {
    IS_WAITING_FOR_INPUT.store(true, Ordering::Relaxed);
    let input = read();
    IS_WAITING_FOR_INPUT.store(false, Ordering::Relaxed);
    input
}
