//! Ctrl-C and SIGTERM cancel the work in hand, which then cleans up after itself. SIGTERM ends the shell as well.
//!
//! Ending the process before that loses no data either: it only leaves the cleaning up to the next process.
//! SIGHUP is left alone, so that `nohup` works.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::status;

/// If the work has not stopped this long after a Ctrl-C, another one ends the process.
const PATIENCE: Duration = Duration::from_secs(1);

/// SIGTERM is seldom sent twice, so it ends the process after this long whatever the work does. Docker waits for ten.
const GRACE: Duration = Duration::from_secs(5);

static IS_WAITING_FOR_INPUT: AtomicBool = AtomicBool::new(false);
static IS_PROMPTING: AtomicBool = AtomicBool::new(false);
static IS_TERMINATED: AtomicBool = AtomicBool::new(false);
static LAST_WORDS: OnceLock<Box<dyn Fn(u8) + Send + Sync>> = OnceLock::new();

/// Makes both signals set `cancel`. Call it once.
pub fn install(cancel: Arc<AtomicBool>) {
    let listener = |signals| thread::Builder::new().spawn(move || listen(signals, &cancel));
    if let Err(cause) = Signals::new([SIGINT, SIGTERM]).and_then(listener) {
        tracing::info!("cannot listen for Ctrl-C: {cause}");
    }
}

/// `last_words` gets the exit status if a signal ends the process while the work has not stopped. Call it once.
pub fn before_leaving(last_words: impl Fn(u8) + Send + Sync + 'static) {
    LAST_WORDS.get_or_init(|| Box::new(last_words));
}

fn listen(mut signals: Signals, cancel: &AtomicBool) {
    let mut asked = Instant::now();
    for signal in &mut signals {
        IS_TERMINATED.store(signal == SIGTERM, SeqCst);
        if !cancel.swap(true, SeqCst) {
            asked = Instant::now();
        }
        if asked.elapsed() > PATIENCE || IS_WAITING_FOR_INPUT.load(SeqCst) {
            leave();
        }
        if signal == SIGTERM {
            if !IS_PROMPTING.load(SeqCst) {
                thread::sleep(GRACE);
            }
            leave();
        }
    }
}

/// During `read`, which no flag could stop, either signal ends the process.
pub fn while_reading<T>(cancel: &AtomicBool, read: impl FnOnce() -> T) -> T {
    wait(&IS_WAITING_FOR_INPUT, cancel, read)
}

/// The same for SIGTERM alone. Ctrl-C is the line editor's.
pub fn while_prompting<T>(read: impl FnOnce() -> T) -> T {
    wait(&IS_PROMPTING, &IS_TERMINATED, read)
}

fn wait<T>(is_waiting: &AtomicBool, has_come: &AtomicBool, read: impl FnOnce() -> T) -> T {
    is_waiting.store(true, SeqCst);
    // The signal may have come just before.
    if has_come.load(SeqCst) {
        leave();
    }
    let input = read();
    is_waiting.store(false, SeqCst);
    input
}

/// The exit status that says which signal cancelled the work.
pub fn exit_status() -> u8 {
    if IS_TERMINATED.load(SeqCst) { status::TERMINATED } else { status::CANCELLED }
}

fn leave() -> ! {
    LAST_WORDS.get().into_iter().for_each(|last_words| last_words(exit_status()));
    std::process::exit(exit_status().into())
}
