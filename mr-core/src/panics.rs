//! Turns a panic into a value that says what went wrong and where, so that it can be reported as any error is.
//!
//! A caught panic is not printed, unless `RUST_BACKTRACE` asks for the calls that led to it.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::{Error, ErrorKind};

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
    /// Only the hook is told a panic's place.
    static LAST_PLACE: Cell<Option<String>> = const { Cell::new(None) };
}

pub struct Panic {
    pub message: String,
    /// As in `src/main.rs:12:9`. It is unknown if the program has replaced the panic hook.
    place: Option<String>,
}

pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Panic> {
    static HOOK: Once = Once::new();
    HOOK.call_once(install_hook);
    let was_catching = IS_CATCHING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CATCHING.set(was_catching);
    outcome.map_err(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Panic { message: message.unwrap_or("no reason given").into(), place: LAST_PLACE.take() }
    })
}

fn install_hook() {
    let print = panic::take_hook();
    let wants_calls = std::env::var_os("RUST_BACKTRACE").is_some_and(|wanted| wanted != "0");
    panic::set_hook(Box::new(move |info| {
        if IS_CATCHING.get() {
            LAST_PLACE.set(info.location().map(ToString::to_string));
        }
        if wants_calls || !IS_CATCHING.get() {
            print(info);
        }
    }));
}

impl From<Panic> for Error {
    /// It blames skep. Whoever knows that the code was a user's replaces the help.
    fn from(Panic { message, place }: Panic) -> Self {
        let place = place.map_or(String::new(), |place| format!(" at {place}"));
        Self::new(ErrorKind::Panic, format!("a task panicked{place}: {message}")).with_help("this is a bug in skep")
    }
}
