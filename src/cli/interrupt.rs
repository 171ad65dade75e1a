//! Ctrl-C cancels the work in hand, which then cleans up after itself.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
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
        if !cancel.swap(true, SeqCst) {
            asked = Instant::now();
        }
        if asked.elapsed() > PATIENCE || IS_WAITING_FOR_INPUT.load(SeqCst) {
            leave();
        }
    });
    if let Err(cause) = installed {
        tracing::info!("Ctrl-C will end the process at once: {cause}");
    }
}

/// During `read`, which no flag could stop, Ctrl-C ends the process.
pub fn while_reading<T>(cancel: &AtomicBool, read: impl FnOnce() -> T) -> T {
    IS_WAITING_FOR_INPUT.store(true, SeqCst);
    // It may have come just before.
    if cancel.load(SeqCst) {
        leave();
    }
    let input = read();
    IS_WAITING_FOR_INPUT.store(false, SeqCst);
    input
}

fn leave() -> ! {
    std::process::exit(status::CANCELLED.into())
}
