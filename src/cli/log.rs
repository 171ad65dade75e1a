//! `SKEP_LOG`: logs on stderr, without secrets.

use std::io::{self, Write};
use std::sync::{Mutex, OnceLock, PoisonError};

use crate::session::Redactor;

/// The environment variable that turns logs on: `error`, `warn`, `info`, `debug` or `trace`.
const LEVEL: &str = "SKEP_LOG";

/// That of the running statement, once logs are on.
static REDACTOR: OnceLock<Mutex<Redactor>> = OnceLock::new();

pub fn install() {
    if let Some(level) = std::env::var(LEVEL).ok().and_then(|level| level.parse::<tracing::Level>().ok()) {
        let redactor = REDACTOR.get_or_init(Mutex::default);
        tracing_subscriber::fmt().with_max_level(level).with_writer(move || Stderr(redactor)).init();
    }
}

pub fn redact_with(redactor: &Redactor) {
    if let Some(current) = REDACTOR.get() {
        *current.lock().unwrap_or_else(PoisonError::into_inner) = redactor.clone();
    }
}

struct Stderr(&'static Mutex<Redactor>);

impl Write for Stderr {
    /// Each event comes in one call.
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let masked = self.0.lock().unwrap_or_else(PoisonError::into_inner).text(&String::from_utf8_lossy(event));
        io::stderr().write_all(masked.as_bytes()).map(|()| event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
